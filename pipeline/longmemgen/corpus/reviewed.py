"""Who reviewed what, how well they agree, and how many errors remain: arithmetic on the decision log."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import median
from typing import Any

from longmemgen.corpus.decisions import STATES, Decision
from longmemgen.corpus.statistics import cohen_kappa, wilson
from longmemgen.corpus.store import Store

ReviewFigures = dict[str, Any]
DraftKey = tuple[str, str]  # an item's id and the hash of one draft of it; a session may have several takes


def review_figures(store: Store, only: Collection[str] | None = None) -> ReviewFigures:
    """Figures for the whole store, or for the items with these store ids. Undone decisions do not count."""
    with store.transaction(write=False):
        states = {"questions": store.states("question"), "sessions": store.states("evidence")}
        drafts = _by_draft(store.decisions())
    figures: ReviewFigures = {}
    logs = []
    for name, every in states.items():
        items = {item_id: row for item_id, row in every.items() if only is None or item_id in only}
        counts = Counter(state for state, _ in items.values())
        accepted_by = Counter(kind for state, kind in items.values() if state == "accepted")
        own = [log for (item_id, _), log in drafts.items() if item_id in items]
        logs += own
        figures[name] = {
            "states": {state: counts[state] for state in STATES},
            "accepted_by": {kind: accepted_by[kind] for kind in ("person", "model", "check")},
            **_work(own),
        }
    return figures | {"reviewers": _reviewers(logs), "agreement": _agreement(logs), "spot_check": _spot(logs)}


def _by_draft(log: Sequence[Decision]) -> dict[DraftKey, list[Decision]]:
    """People's and models' decisions, grouped by the draft that they go back to through any edits."""
    undone = {each.undoes for each in log}
    origin: dict[DraftKey, DraftKey] = {}
    drafts = defaultdict(list)
    for each in log:
        if each.action != "undo" and each.seq not in undone and each.reviewer.kind != "check":
            seen = (each.item_id, each.content_hash)
            drafts[draft := origin.get(seen, seen)].append(each)
            if each.body_hash:
                origin[each.item_id, each.body_hash] = draft
    return drafts


def _work(logs: Iterable[Sequence[Decision]], *, blind_too: bool = False) -> ReviewFigures:
    reviewed = kept = edited = 0
    times = []
    for log in logs:
        if verdicts := [each for each in log if each.is_verdict and (blind_too or each.purpose == "review")]:
            reviewed += 1
            kept += verdicts[-1].action == "accept"
            edited += verdicts[-1].action == "accept" and any(each.body for each in log)
            own = [each.seconds for each in log if each.reviewer == verdicts[0].reviewer]
            if timed := [seconds for seconds in own if seconds is not None]:
                times.append(sum(timed))
    return {
        "reviewed": reviewed,
        "kept": kept,
        "yield": kept / reviewed if reviewed else None,
        "edited": edited,
        "edit_rate": edited / kept if kept else None,
        "seconds_per_item": round(median(times), 1) if times else None,
    }


def _reviewers(logs: Iterable[Sequence[Decision]]) -> list[ReviewFigures]:
    shares = defaultdict(list)
    for log in logs:
        for who in {each.reviewer for each in log}:
            shares[who.name, who.kind].append([each for each in log if each.reviewer == who])
    return [
        {"name": name, "kind": kind, **_work(own, blind_too=True)}
        for (name, kind), own in sorted(shares.items())
    ]


def _agreement(logs: Iterable[Sequence[Decision]]) -> ReviewFigures:
    """Each blind second opinion against the verdict that stood before it, as kept or not kept."""
    pairs = defaultdict(list)
    for log in logs:
        verdicts = [each for each in log if each.is_verdict and each.purpose != "spot"]
        for place, second in enumerate(verdicts):
            earlier = [each for each in verdicts[:place] if each.reviewer.name != second.reviewer.name]
            if second.purpose == "overlap" and earlier:
                one, other = sorted((earlier[-1], second), key=lambda each: each.reviewer.name)
                names = (one.reviewer.name, other.reviewer.name)
                pairs[names].append((one.action == "accept", other.action == "accept"))

    def measured(verdicts: list[tuple[bool, bool]]) -> ReviewFigures:
        agreed = sum(one == other for one, other in verdicts)
        return {"items": len(verdicts), "agreed": agreed, "kappa": cohen_kappa(verdicts)}

    by_pair = [{"reviewers": list(names), **measured(verdicts)} for names, verdicts in sorted(pairs.items())]
    return measured([pair for verdicts in pairs.values() for pair in verdicts]) | {"pairs": by_pair}


def _spot(logs: Iterable[Sequence[Decision]]) -> ReviewFigures:
    """An accepted item is an error if its spot check did not keep it as it was."""
    checks = [found for log in logs if (found := next((d for d in log if d.purpose == "spot"), None))]
    errors = sum(each.action != "accept" or each.body is not None for each in checks)
    return {
        "checked": len(checks),
        "errors": errors,
        "error_rate": errors / len(checks) if checks else None,
        "ci95": list(wilson(errors / len(checks), len(checks))) if checks else None,
    }
