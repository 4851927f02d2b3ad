"""When things happened. The model reports what the user said, and code works out the day."""

from contextlib import suppress
from datetime import date, timedelta

from pydantic import BaseModel

from longmemgen.text.dates import WEEKDAYS

_SLACK = timedelta(days=2)  # "two weeks ago" is seldom exact


class Event(BaseModel):
    """It holds no date of the session, so one reading serves every history that the session is in."""

    what: str
    days_ago: int | None = None
    weekday: str | None = None
    month: int | None = None
    day: int | None = None
    year: int | None = None

    def happened(self, told: date) -> date | None:
        with suppress(ValueError, OverflowError):
            if self.month:
                day = date(self.year or told.year, self.month, self.day or 15)
                # Without a year, a day far ahead is last year's; a near one is a plan.
                return day if self.year or (day - told).days < 90 else day.replace(year=day.year - 1)
            if self.weekday:
                back = (told.weekday() - WEEKDAYS.index(self.weekday.strip().title())) % 7
                return told - timedelta(days=back or 7)
            if self.days_ago is not None:
                return told - timedelta(days=self.days_ago)
        return None


class Events(BaseModel):
    events: list[Event]


class Period(BaseModel):
    """The days that a question is about. Both are None if it names none."""

    start: date | None
    end: date | None

    def holds(self, day: date) -> bool:
        return not (self.start and self.start - day > _SLACK) and not (self.end and day - self.end > _SLACK)
