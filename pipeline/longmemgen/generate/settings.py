"""The `[generation]` table of `longmemgen.toml`."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from longmemgen.corpus.records import KINDS, MAX_FACTS, Record

# LongMemEval's 500 questions, with its 30 abstentions counted apart from their types.
PAPER_SHARES = dict(zip(KINDS, (64, 56, 30, 121, 72, 127, 30), strict=True))

Rounds = Annotated[int, Field(ge=1, le=10)]


class GenerationSettings(Record):
    shares: dict[str, NonNegativeInt] = PAPER_SHARES
    min_rounds: Rounds = 4
    max_rounds: Rounds = 8
    background_words: int = Field(250, ge=20, le=2000)
    reply_words: int = Field(300, ge=20, le=2000)
    max_facts: int = Field(12, ge=2, le=MAX_FACTS)
    period: tuple[date, date] = (date(2023, 1, 1), date(2023, 12, 31))
    life_years: float = Field(2, ge=1, le=3)
    # "auto" is self-chat with a server, and one call for a session with batch files.
    sessions: Literal["auto", "turns", "whole"] = "auto"
    takes: int = Field(2, ge=1, le=10)
    oversample: float = Field(1, ge=1, le=100)
    failures_per_item: int = Field(8, ge=1, le=1000)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if unknown := sorted(set(self.shares) - set(KINDS)):
            raise ValueError(f"shares names {unknown[0]!r}; use {', '.join(KINDS)}")
        if not any(self.shares.values()):
            raise ValueError("shares must give some kind a share above 0")
        if self.min_rounds > self.max_rounds:
            raise ValueError("min_rounds is above max_rounds; set both")
        if not 1900 <= self.period[0].year <= 9000 or (self.period[1] - self.period[0]).days < 150:
            raise ValueError("period is a first and a last day, at least 150 days apart and after 1900")
        return self
