"""What a wrong answer gave instead, by the question's facts."""

from collections.abc import Iterator
from contextlib import suppress

from longmemgen.corpus.records import Fact
from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.judging.by_code import fact_table, verdict_by_code
from longmemgen.shapes import SHAPES, FactTable, NotDerivable
from longmemgen.text.values import holds, same


def mistake_in(gold: Gold, reply: str) -> str | None:
    """A forgotten value is one that the user took back, and a stale one has been replaced."""
    if (table := fact_table(gold)) is None or gold.facts is None:
        return None
    missed = {each.fact.key for each in gold.facts.near_misses}
    answers = [at for at, fact in enumerate(table.passing) if same(fact.value, gold.answer or "")]
    replaced = table.passing[: answers[-1]] if answers and gold.question_type == "knowledge-update" else []
    found = set()
    for fact in (each for each in table.facts if each.act == "tells"):
        status, failures = table.status(fact), table.failures(fact)
        if status == "withdrawn":
            kind = "forgotten"
        elif status == "corrected" or fact in replaced:
            kind = "stale"
        elif fact.key in missed:
            kind = "near_miss"
        else:
            continue
        wrong = [fact.value, *(_answer_with(fact, table) if failures else ())]
        if any(_gave(gold, value, reply) for value in wrong if not holds(gold.answer or "", value)):
            found.add(kind)
    return next((kind for kind in ("forgotten", "stale", "near_miss") if kind in found), None)


def _gave(gold: Gold, value: str, reply: str) -> bool:
    plain = {"answer": value, "facts": None, "abstention": False, "question_type": "untyped"}
    verdict = verdict_by_code(gold.model_copy(update=plain), reply)
    return holds(reply, value) if verdict is None else verdict


def _answer_with(fact: Fact, table: FactTable) -> Iterator[str]:
    """The answer of a reader who took this fact to count, as in a sum or a count."""
    where = table.query.where
    met = {"kind": where.kind or fact.kind, "owner": where.owner or fact.owner, "status": where.status}
    counted = fact.model_copy(update=met | ({"happened": where.since} if where.since else {}))
    rest = [each for each in table.facts if each is not fact and each.replaces != fact.key]
    with suppress(NotDerivable):
        yield SHAPES[table.query.operation].answer(FactTable([*rest, counted], table.query, table.asked)).text
