"""Dated histories of any length."""
