"""What makes a question worth a reviewer's time."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from longmemgen.corpus.records import Derivation, Fact, Flag, Question
from longmemgen.shapes import SHAPES, FactTable, NotDerivable
from longmemgen.shapes.derive import derive, gold_answer
from longmemgen.text.dates import MONTHS, long_day, out_of_season
from longmemgen.text.quantities import parse_quantity
from longmemgen.text.values import content_words, holds, past_dates, same

FIRST_PERSON = re.compile(r"\b(?:I|(?i:i(?='|’| )|me|my|mine|we|us|our))\b")
_ABOUT_THE_READER = re.compile(
    r"\b(?:your|the user|facts? \d|(?:did|have|are|were) you|do you(?! (?:know|rem|rec)))", re.I
)
_YES_OR_NO = re.compile(r"(?:did|do|does|is|are|was|were|have|has|am) (?!you\b)", re.I)
_INCIDENTAL_NUMBER = re.compile(r"\b(?:one|two|first|second)\b", re.I)
_MAX_VALUE_WORDS = 8


def check_question(question: Question) -> list[Flag]:
    """Imported questions have no facts to check against, so they pass."""
    if question.origin == "imported":
        return []
    flags = [*check_facts(question.facts), *_voice(question)]
    try:
        answer = gold_answer(question)
        if question.twin and derive(question.twin.derivation, question.facts, question.asked) == answer:
            raise NotDerivable("the question and its opposite have the same answer")
    except NotDerivable as error:
        return [*flags, Flag(code="facts-disagree", message=f"No answer follows from the facts: {error}.")]
    return flags + [Flag(code=code, message=message) for code, message in _wording(question, answer)]


def check_facts(facts: Sequence[Fact]) -> list[Flag]:
    faults = [fault for fact in facts for fault in _fact(fact)]
    for one, other in permutations(facts, 2):
        own = (one.value, one.thing)
        if holds(one.statement, other.value) and not any(holds(words, other.value) for words in own):
            faults.append(("facts-overlap", f"Fact {one.key} also states {other.value!r}."))
        elif one.key < other.key and one.kind and _twice(one, other):
            faults.append(("facts-overlap", f"Facts {one.key} and {other.key} both have {one.value!r}."))
    return [Flag(code=code, message=message) for code, message in faults]


def _twice(one: Fact, other: Fact) -> bool:
    """Two facts that give one detail could be mistaken for each other."""
    return bool(one.thing and other.thing) and not parse_quantity(one.value) and same(one.value, other.value)


def _fact(fact: Fact) -> Iterator[tuple[str, str]]:
    name = f"Fact {fact.key}"
    for words in (*fact.parts, *[str(fact.count)] * (fact.count > 1)):
        if not holds(fact.statement, words):
            yield "value-not-stated", f"{name} does not say {words!r}."
        if len(words.split()) > _MAX_VALUE_WORDS:
            yield "value-too-long", f"{name}'s value is too long to check an answer by."
    if fact.thing and fact.act != "lists" and not content_words(fact.thing) & content_words(fact.statement):
        yield "value-not-stated", f"{name} does not name {fact.thing!r}."
    if fact.speaker == "user" and not fact.kind and not FIRST_PERSON.search(fact.statement):
        yield "not-first-person", f"{name} is not in the user's voice."
    if fact.happened:
        for date in past_dates(fact.statement, (fact.value, fact.thing)):
            yield "stray-date", f"{name} says {date!r}, beside the date that it has."
        if feast := out_of_season(fact.statement, fact.happened):
            yield "wrong-season", f"{name} has {feast} in {MONTHS[fact.happened.month - 1]}."


def _voice(question: Question) -> Iterator[Flag]:
    if question.type in ("single-session-assistant", "single-session-preference"):
        wrong = not (FIRST_PERSON.search(question.text) or re.search(r"\byou", question.text))
    else:
        to_friend = question.shape == "who_said"
        wrong = not FIRST_PERSON.search(question.text) or bool(
            _ABOUT_THE_READER.search(question.text) and not to_friend
        )
    if wrong:
        yield Flag(code="not-first-person", message="The user would not ask this about themselves.")


def _wording(question: Question, answer: str) -> Iterator[tuple[str, str]]:
    text, query, shape = question.text, question.derivation, SHAPES.get(question.shape or "")
    if text.count("?") != 1:
        yield "not-specific", "It must be exactly one question."
    if not shape or not query:
        if " or " not in text and holds(text, answer):
            yield "answer-in-question", f"The question already says {answer!r}."
        return
    table = FactTable(question.facts, query, question.asked)
    gold = shape.answer(table)
    days = list(_day_words(query))
    bare = re.sub(rf"(?:{'|'.join(MONTHS)})\b[ \d,]*|\d{{4}}", "", text) if days else text
    details = [
        fact.value for fact in shape.evidence(table) if fact.thing or not (query.marks or query.where.things)
    ]
    secrets = [] if shape.offers else [answer] if shape.type == "temporal-reasoning" else [answer, *details]
    if shape.name != "contradiction" and gold.form != "choice":
        bare = _INCIDENTAL_NUMBER.sub("_", bare) if answer in ("1", "2") else bare
        for told in [secret for secret in secrets if holds(bare, secret)][:1]:
            yield "answer-in-question", f"The question already says {told!r}."
    stated = content_words(" ".join(f"{fact.statement} {fact.kind}" for fact in question.facts))
    # A request for advice may share no word with the preference that should shape the reply.
    if gold.form not in ("rubric", "withheld") and not content_words(text) & stated and not query.where.kind:
        yield "not-specific", "The question names nothing that its facts are about."
    if _YES_OR_NO.match(text) and " or " not in text and gold.form not in ("choice", "withheld", "rubric"):
        yield "not-specific", "A yes or no could be guessed."
    if not question.abstention:
        yield from (
            ("wrong-form", f"The question does not say {words!r}.")
            for words in days
            if not holds(text, words)
        )
    if not days and gold.form != "rubric":
        for date in past_dates(text, [fact.name for fact in question.facts]):
            yield "stray-date", f"The facts' dates do not back the question's {date!r}."
    if not question.abstention and question.type not in (shape.type, *shape.other_types):
        yield "wrong-type", f"A question answered by {shape.label} is of the type {shape.type}."
    yield from shape.faults(question, table)


def _day_words(query: Derivation) -> Iterator[str]:
    """What a question must say of the days in its query."""
    if query.day:
        yield long_day(query.day)
    for day in filter(None, (query.where.since, query.where.until)):
        yield from (MONTHS[day.month - 1], str(day.year))
