"""Check an instance against the facts that its build recorded."""

from collections.abc import Iterator
from itertools import pairwise

from longmemgen.audit.findings import Finding, quoted
from longmemgen.corpus.records import in_session_order
from longmemgen.formats.longmemeval import Instance
from longmemgen.formats.sidecars import QuestionFacts
from longmemgen.shapes.derive import NotDerivable, derive


def check_derivation(instance: Instance, recorded: QuestionFacts) -> Iterator[Finding]:
    if not recorded.derived:
        return
    if recorded.derivation is None:
        yield Finding("answer-not-derived", "the answer is marked as derived, but has no derivation")
        return
    try:
        gold = derive(recorded.derivation, [each.fact for each in recorded.facts], recorded.asked)
    except NotDerivable as error:
        yield Finding("answer-not-derived", str(error))
    else:
        if gold != instance.answer:
            yield Finding(
                "answer-not-derived", f"the facts give {quoted(gold)}, not {quoted(instance.answer)}"
            )


def check_spans(instance: Instance, recorded: QuestionFacts) -> Iterator[Finding]:
    """Needs an instance whose lists are of equal length."""
    evidence = {instance.session_ids[at]: instance.sessions[at] for at in instance.evidence_positions()}
    for located in recorded.facts:
        name, span = located.session_id, located.span
        if name not in evidence:
            yield Finding("evidence-missing", f"{name} holds a fact, but is not among the evidence")
        elif span and not any(span.quote in turn["content"] for turn in evidence[name][span.turn :][:1]):
            yield Finding("span-not-in-turn", f"{quoted(span.quote)} is not in turn {span.turn} of {name}")


def check_anchors(instance: Instance, recorded: QuestionFacts) -> Iterator[Finding]:
    """Needs an instance whose lists are of equal length, and whose dates can be read."""
    if recorded.asked and (day := instance.asked_at().date()) != recorded.asked:
        yield Finding("dates-contradict-facts", f"the question is dated {day}, not {recorded.asked}")
    if not recorded.facts:
        return
    times = dict(zip(instance.session_ids, instance.session_times(), strict=True))
    present = {each.fact: each.session_id for each in recorded.facts if each.session_id in times}
    for fact, name in present.items():
        if fact.told and times[name].date() != fact.told:
            yield Finding("dates-contradict-facts", f"{name} is dated {times[name].date()}, not {fact.told}")
    # Only an update depends on which session comes first; other answers follow from the days above.
    if recorded.derivation and recorded.derivation.operation == "latest":
        for older, newer in pairwise(present[fact] for fact in in_session_order(list(present))):
            if older != newer and times[older] >= times[newer]:
                yield Finding("dates-contradict-facts", f"{older} must come before {newer}")
