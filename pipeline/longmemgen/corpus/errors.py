"""Failures that the command line reports as one message and an exit code."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LongmemgenError(Exception):
    """A check or a run failed. The message says what happened and what to do."""

    exit_code = 1


class BadInput(LongmemgenError):
    """A file, flag or setting is wrong. The message names the place and the fix."""

    exit_code = 2


def describe(error: ValidationError, limit: int = 3) -> str:
    """Say in one line which fields failed validation, and why."""
    parts = []
    for problem in error.errors()[:limit]:
        place = ".".join(str(step) for step in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown key; remove it or correct its spelling"
        parts.append(f"{place}: {message}" if place else message)
    if error.error_count() > limit:
        parts.append(f"and {error.error_count() - limit} more")
    return "; ".join(parts)
