"""How a question's evidence fared: whether it reached the reader, word for word or as a system's notes."""

from collections.abc import Mapping, Sequence

from longmemgen.evaluate.budget import Delivery, SourceSession
from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.protocol import Session
from longmemgen.evaluate.records import EvidenceFate

_WORST_FIRST: tuple[EvidenceFate, ...] = ("not_retrieved", "lost_in_extraction", "unknown", "shown")
_FEWEST_WORDS = 2  # that a note must share with a turn, to have kept anything of it


def evidence_fate(
    gold: Gold, delivery: Delivery, sources: Mapping[str, SourceSession]
) -> EvidenceFate | None:
    held = {source.name: source.session for source in sources.values() if source.name in gold.evidence}
    fates = {
        _fate(gold, name, held[name], delivery) if name in held else "not_retrieved" for name in gold.evidence
    }
    return next((fate for fate in _WORST_FIRST if fate in fates), None)


def _fate(gold: Gold, name: str, session: Session, delivery: Delivery) -> EvidenceFate:
    labelled, quoted = gold.evidence[name], delivery.trace.shown.get(name)
    if quoted and set(labelled) <= set(quoted):
        return "shown"
    own = [memory.text for memory in delivery.notes if session.id in memory.session_ids]
    unsourced = [memory.text for memory in delivery.notes if not memory.session_ids]
    if not own and not unsourced:
        return "not_retrieved"
    from longmemgen.text.values import content_words, holds  # slow to load, and needed only here

    told = "\n".join(session.turns[number].content for number in labelled)
    values = [
        value for value in _values(gold, name) if (gold.facts and gold.facts.facts) or holds(told, value)
    ]

    def kept_by(texts: Sequence[str]) -> bool:
        return bool(values) and all(any(holds(text, value) for text in texts) for value in values)

    if kept_by([*own, *unsourced]) or (
        told.strip() and any(told.strip() in text for text in (*own, *unsourced))
    ):
        return "shown"
    if not own:
        return "unknown"  # it may never have been noted, or just not found
    if all(any(text.strip() in turn.content for turn in session.turns) for text in own):
        return "not_retrieved"  # they are other passages of the session
    if kept_by([*own, *(memory.text for memory in delivery.cut_off if session.id in memory.session_ids)]):
        return "not_retrieved"
    unrelated = told and len(content_words(told) & content_words(" ".join(own))) < _FEWEST_WORDS
    return "lost_in_extraction" if values or unrelated else "unknown"


def _values(gold: Gold, name: str) -> list[str]:
    """Those of the session's facts. A dataset without facts has only its answer to look for."""
    if gold.facts and gold.facts.facts:
        return [part for each in gold.facts.evidence if each.session_id == name for part in each.fact.parts]
    return [gold.answer] if gold.answer else []
