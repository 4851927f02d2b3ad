"""Prefect flows. No other package imports prefect."""

import os

# Prefect reads these on import, here and in local workers. A kill would orphan its temporary server.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "false")
