"""What makes a question worth a reviewer's time."""

import re
from collections.abc import Iterator
from itertools import permutations

from longmemgen.corpus.records import Fact, Flag, Question
from longmemgen.shapes import SHAPES
from longmemgen.shapes.derive import NotDerivable, gold_answer
from longmemgen.text.values import PAST_DATE, content_words, holds

FIRST_PERSON = re.compile(r"\b(?:I|(?i:me|my|mine|we|our))\b")
_ABOUT_THE_READER = re.compile(
    r"\b(?:your|the user|(?:did|have|are|were) you|do you(?! (?:know|rem|rec)))", re.I
)
_YES_OR_NO = re.compile(r"(?:did|do|does|is|are|was|were|have|has|am) (?!you\b)", re.I)
_MAX_VALUE_WORDS = 8


def check_question(question: Question) -> list[Flag]:
    """Imported questions have no facts to check against, so they pass."""
    if question.origin == "imported":
        return []
    flags = [flag for fact in question.facts for flag in check_fact(fact)]
    for one, other in permutations(question.facts, 2):
        if holds(one.statement, other.value):
            flags.append(Flag(code="facts-overlap", message=f"Fact {one.key} also states {other.value!r}."))
    try:
        flags += _gives_answer_away(question, gold_answer(question))
    except NotDerivable as error:
        flags.append(Flag(code="facts-disagree", message=f"No answer follows from the facts: {error}."))
    return [*flags, *_voice(question), *_specific(question), *_form(question)]


def check_fact(fact: Fact) -> Iterator[Flag]:
    if not holds(fact.statement, fact.value):
        yield Flag(code="value-not-stated", message=f"Fact {fact.key} does not say {fact.value!r}.")
    if len(fact.value.split()) > _MAX_VALUE_WORDS:
        yield Flag(
            code="value-too-long", message=f"Fact {fact.key}'s value is too long to check an answer by."
        )
    if fact.speaker == "user" and not FIRST_PERSON.search(fact.statement):
        yield Flag(code="not-first-person", message=f"Fact {fact.key} is not in the user's voice.")
    if fact.happened and (date := PAST_DATE.search(fact.statement)):
        yield Flag(
            code="stray-date", message=f"Fact {fact.key} says {date[0]!r}, beside the date that it has."
        )


def _operation(question: Question) -> str:
    derived = question.derivation and (question.free_answer is None or question.abstention)
    return question.derivation.operation if question.derivation and derived else "free"


def _gives_answer_away(question: Question, answer: str) -> Iterator[Flag]:
    shape = SHAPES.get(_operation(question))
    secrets = shape.secrets(question, answer) if shape else [] if " or " in question.text else [answer]
    if told := next((secret for secret in secrets if holds(question.text, secret)), None):
        yield Flag(code="answer-in-question", message=f"The question already says {told!r}.")


def _voice(question: Question) -> Iterator[Flag]:
    asks_the_assistant = question.type in ("single-session-assistant", "single-session-preference")
    if asks_the_assistant:
        wrong = not (FIRST_PERSON.search(question.text) or re.search(r"\byou\b", question.text))
    else:
        wrong = not FIRST_PERSON.search(question.text) or bool(_ABOUT_THE_READER.search(question.text))
    if wrong:
        yield Flag(code="not-first-person", message="The user would not ask this about themselves.")


def _specific(question: Question) -> Iterator[Flag]:
    asked_about = content_words(question.text)
    stated = content_words(" ".join(fact.statement for fact in question.facts))
    # A request for advice may share no word with the preference that should shape the reply.
    related = asked_about & stated or not stated or _operation(question) in ("rubric", "absent")
    if not asked_about or not related:
        yield Flag(code="not-specific", message="The question names nothing that its facts are about.")
    if question.text.count("?") != 1:
        yield Flag(code="not-specific", message="It must be exactly one question.")
    elif _YES_OR_NO.match(question.text) and " or " not in question.text:
        yield Flag(code="not-specific", message="A yes or no could be guessed.")
    period = PAST_DATE.search(question.text)
    if period and _operation(question) not in ("rubric", "free"):
        yield Flag(code="stray-date", message=f"The facts' dates do not back the question's {period[0]!r}.")


def _form(question: Question) -> Iterator[Flag]:
    if question.derivation and (shape := SHAPES.get(_operation(question))):
        yield from (
            Flag(code=code, message=text) for code, text in shape.faults(question, question.derivation)
        )
