from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import count, cycle, islice

from longmemgen.corpus.records import Fact, Question
from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.catalogue.derived.simulated import Simulated
from longmemgen.shapes.shape import Faults
from longmemgen.shapes.sketch import Query, Sketch, naming
from longmemgen.shapes.table import FactTable, NotDerivable
from longmemgen.text.languages import day_in, weekday_in

_SLOTS = 6  # the first never works, or it could be guessed, and each of the others is right as often
_WORKDAYS = 5
_HOURS = (time(8, 30), time(9, 15), time(11, 30), time(13, 15), time(14, 30), time(16, 30), time(17, 15))
_NOON = time(12)


class Request(Simulated):
    """The first of the offered slots that breaks none of the user's limits that still hold."""

    name = "request"
    subjects = (
        "one sort of appointment or meeting that the user books again and again, and the limits that "
        "passing circumstances put on its day and hour",
    )
    guide = (
        "Facts 1 to 4 are limits on booking this sort of appointment, and on nothing else. Each holds for "
        "just as long as its own circumstance does, which has no set end. The four circumstances are "
        "unrelated, and none makes the user busy in general: think of who gives the lift, covers the desk "
        "or has the key. Weekdays and hours belong in these statements. Nobody says that a limit is over."
    )
    fields = ("marks",)
    offers = True
    weight = per_thread = 2

    def plan(self, sketch: Sketch) -> Query:
        if not sketch.rows:
            self._thread(sketch)
        table, turn = sketch.table(), sketch.serial % self.per_thread
        rules, ended = table.that("rules"), _ended(table)
        # The one that nearly ended comes first, so that it always matters.
        near = {key for fact in table.facts for key in fact.refers}
        live = sorted(
            (rule for rule in rules if rule.key not in ended), key=lambda rule: rule.key not in near
        )
        freed = [rule for rule in rules if rule.key in ended]
        wanted = [[rule] for rule in islice(cycle(live), sketch.evenly(range(1, _SLOTS)))] + [freed]
        offered = _openings(sketch, sketch.asked + timedelta(days=2 + 35 * turn))
        slots = [
            next(slot for slot in offered if _broken(rules, slot, sketch.language) == broken)
            for broken in wanted
        ]
        slots += islice(offered, 2, 2 + 3 * (_SLOTS - len(slots)), 3)
        brief = (
            f"Ask, for {('the next such appointment', 'another, with a purpose of its own')[turn]}, which "
            "is the earliest of the offered slots that works for the user, so as to book it. Code lists the "
            "slots below your text, so give none, and mention no limit or circumstance."
        )
        listed = "\n".join(f"- {_in_words(slot, sketch.language)}" for slot in slots)
        query = self.query(brief, marks=tuple(slot.isoformat(" ", "minutes") for slot in slots))
        return Query(query.derivation, query.brief, appendix=listed)

    def _thread(self, sketch: Sketch) -> None:
        rng = sketch.rng
        limits = [
            ("on this weekday", weekday_in(day, sketch.language)) for day in rng.sample(range(_WORKDAYS), 3)
        ]
        hour = rng.choice((10, 11, 15, 16))
        limits.append((f"to start {'before' if hour < _NOON.hour else 'after'} this hour", f"{hour}:00"))
        rules = [
            sketch.add(
                f"for as long as a circumstance (the thing) lasts, none is {limit} (the value, "
                "written just as it is given)",
                before=sketch.at(0.6),
                act="rules",
                value=value,
            )
            for limit, value in limits
        ]
        over, lasting = rng.sample(rules, 2)
        aside = "It is in other words than there, with no word of the appointments, the limit or its value"
        sketch.add(
            f"news (the thing) that leaves no doubt that the circumstance of {naming(sketch, [over])} is "
            f"over for good. {aside}",
            on=sketch.free_day(sketch.at(0.65)),
            act="triggers",
            refers=(over.key,),
        )
        sketch.add(
            f"news (the thing) that the circumstance of {naming(sketch, [lasting])} nearly ended, and goes "
            f"on after all. {aside}",
            after=sketch.at(0.65),
            act="triggers",
            status="cancelled",
            refers=(lasting.key,),
        )

    def answer(self, table: FactTable) -> GoldAnswer:
        return GoldAnswer(_in_words(_tried(table)[-1], table.language), "name")

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        rules, ended = table.that("rules"), _ended(table)
        met = dict.fromkeys(rule for slot in _tried(table) for rule in _broken(rules, slot, table.language))
        return [*met, *(ended[rule.key] for rule in met if rule.key in ended)]

    def needed(self, table: FactTable) -> Sequence[Fact]:
        """Without the news, a reader who finds no other slot might still pick the right one."""
        live, tried = _live(table), _tried(table)
        alone = (_broken(live, slot, table.language) for slot in tried)
        others = any(not _broken(table.that("rules"), slot, table.language) for slot in _slots(table))
        news = [fact for fact in self.evidence(table) if fact.act == "triggers" and others]
        return [*(rules[0] for rules in alone if len(rules) == 1), *news]

    def faults(self, question: Question, table: FactTable) -> Faults:
        for words in (_in_words(slot, table.language) for slot in _slots(table)):
            if words not in question.text:
                yield "facts-disagree", f"The question does not offer {words!r}."


def _openings(sketch: Sketch, first: date) -> Iterator[datetime]:
    for day in (first + timedelta(days=n) for n in count()):
        for hour in sorted(sketch.rng.sample(_HOURS, 3)) if day.weekday() < _WORKDAYS else ():
            yield datetime.combine(day, hour)


def _in_words(slot: datetime, language: str) -> str:
    return f"{weekday_in(slot.weekday(), language)}, {day_in(slot.date(), language)}, {slot:%H:%M}"


def _slots(table: FactTable) -> list[datetime]:
    try:
        return sorted(datetime.strptime(mark.strip(), "%Y-%m-%d %H:%M") for mark in table.query.marks)
    except ValueError:
        raise NotDerivable("each mark must be a slot, written like 2023-05-20 14:30") from None


def _ended(table: FactTable) -> dict[int, Fact]:
    return {key: fact for fact in table.that("triggers") for key in fact.refers}


def _live(table: FactTable) -> list[Fact]:
    return [rule for rule in table.that("rules") if rule.key not in _ended(table)]


def _tried(table: FactTable) -> list[datetime]:
    """The slots up to the first that works."""
    slots, live = _slots(table), _live(table)
    for at, slot in enumerate(slots):
        if not _broken(live, slot, table.language):
            return slots[: at + 1]
    raise NotDerivable("none of the slots works")


def _broken(rules: Sequence[Fact], slot: datetime, language: str) -> list[Fact]:
    return [rule for rule in rules if _bars(rule, slot, language)]


def _bars(rule: Fact, slot: datetime, language: str) -> bool:
    """An hour of the morning is the earliest start, and one of the afternoon is the latest."""
    weekdays = [weekday_in(day, language).casefold() for day in range(7)]
    if rule.value.casefold() in weekdays:
        return weekdays[slot.weekday()] == rule.value.casefold()
    try:
        limit = time.fromisoformat(rule.value.zfill(5))
    except ValueError:
        raise NotDerivable(f"{rule.value!r} is neither a weekday nor an hour such as 15:00") from None
    return slot.time() < limit if limit < _NOON else slot.time() > limit
