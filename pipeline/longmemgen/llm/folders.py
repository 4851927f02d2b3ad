"""Where things that can be made again are kept: embeddings, model servers and Prefect's records."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    folder = Path(os.environ.get("LONGMEMGEN_CACHE") or user_cache_path("longmemgen")).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
