"""What a question shape is, and the registry of them."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import ClassVar

from longmemgen.corpus.records import Derivation, Fact, Question, QuestionType
from longmemgen.text.values import content_words

SHAPES: dict[str, "Shape"] = {}


class NotDerivable(ValueError):
    """The facts do not give one answer. The message says why."""


class Shape:
    """A subclass registers itself by name. Its docstring tells reviewers how the answer follows."""

    name: str
    types: tuple[QuestionType, ...] = ()  # that it is drafted for, from `prompts/questions/NAME.j2`
    sizes: ClassVar[dict[int, int]] = {1: 1}  # how often it is drafted with each number of facts
    facts: tuple[int, int | None] = (1, None)  # the fewest and the most
    form = ""  # a pattern for what the question must ask
    fields: tuple[str, ...] = ()  # of the derivation, which the editor shows
    named = False  # a value only names its thing, so fewer words do as well
    computed = False  # no session may state the answer
    abstains = True  # a false premise leaves it without an answer

    def __init_subclass__(cls) -> None:
        SHAPES[cls.name] = cls()

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    def describe(self, derivation: Derivation) -> str:
        text = (self.__doc__ or "").rstrip(".").format(unit=derivation.unit)
        return text[:1].lower() + text[1:]

    def answer(self, facts: Sequence[Fact], derivation: Derivation, asked: date | None) -> str:
        raise NotImplementedError

    def secrets(self, question: Question, answer: str) -> list[str]:
        """What the question must not say."""
        values = [fact.value for fact in question.facts]
        return [answer] if "temporal-reasoning" in self.types else [answer, *values]

    def faults(self, question: Question, derivation: Derivation) -> Iterator[tuple[str, str]]:
        """A flag's code and message for each way in which the wording does not fit."""
        if not re.search(self.form.format(unit=derivation.unit), question.text, re.IGNORECASE):
            yield "wrong-form", f"The question does not ask for what {self.name} computes."
        for fact in question.facts if "temporal-reasoning" in self.types else ():
            if not content_words(fact.value) & content_words(question.text):
                yield "wrong-form", f"The question does not name {fact.value!r}."
