"""Prefect flows. No other package imports prefect."""
