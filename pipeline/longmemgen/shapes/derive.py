"""Gold answers, computed from facts. No model has a say here."""

from collections.abc import Sequence
from datetime import date

from longmemgen.corpus.records import Derivation, Fact, Question
from longmemgen.shapes import SHAPES, NotDerivable

__all__ = ["NotDerivable", "derive", "gold_answer"]


def gold_answer(question: Question) -> str:
    """The free answer if there is one, else the derived one."""
    if question.free_answer is not None:
        return question.free_answer
    assert question.derivation is not None  # Question's validator requires one or the other
    return derive(question.derivation, question.facts, question.asked)


def derive(derivation: Derivation, facts: Sequence[Fact], asked: date | None) -> str:
    if (shape := SHAPES.get(derivation.operation)) is None:
        raise NotDerivable(f"{derivation.operation!r} is no shape; use one of {', '.join(SHAPES)}")
    fewest, most = shape.facts
    if len(facts) < fewest or (most and len(facts) > most):
        wanted = f"{'exactly' if fewest == most else 'at least'} {fewest} fact{'s' * (fewest > 1)}"
        raise NotDerivable(f"{derivation.operation} needs {wanted}, not {len(facts)}")
    return shape.answer(facts, derivation, asked)
