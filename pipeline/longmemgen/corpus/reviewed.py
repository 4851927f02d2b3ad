"""Who reviewed what, how well they agree, and how many errors remain: arithmetic on the decision log."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import NormalDist, median
from typing import Any

from longmemgen.corpus.decisions import STATES, Decision
from longmemgen.corpus.store import Store

Figures = dict[str, Any]
Draft = tuple[str, str]  # an item's id and the hash of one draft of it; a session may have several takes


def review_figures(store: Store, only: Collection[str] | None = None) -> Figures:
    """Figures for the whole store, or for the items with these store ids. Undone decisions do not count."""
    with store.transaction(write=False):
        query = "SELECT id, class, state, decided_by FROM items WHERE class IN ('question', 'evidence')"
        rows = [row for row in store.db.execute(query) if only is None or row[0] in only]
        classes = {row[0]: row[1] for row in rows}
        drafts = _by_draft([each for each in store.decisions() if each.item_id in classes])
    figures: Figures = {}
    for name, item_class in (("questions", "question"), ("sessions", "evidence")):
        own = [row for row in rows if row[1] == item_class]
        accepted_by = Counter(row[3] for row in own if row[2] == "accepted")
        figures[name] = {
            "states": {state: sum(row[2] == state for row in own) for state in STATES},
            "accepted_by": {kind: accepted_by[kind] for kind in ("person", "model", "check")},
            **_work([log for (item_id, _), log in drafts.items() if classes[item_id] == item_class]),
        }
    logs = list(drafts.values())
    return figures | {"reviewers": _reviewers(logs), "agreement": _agreement(logs), "spot_check": _spot(logs)}


def cohen_kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """None where it is undefined: with no pairs, or when every verdict is the same."""
    if len({verdict for pair in pairs for verdict in pair}) < 2:
        return None
    first, second = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    return (sum(a == b for a, b in pairs) / len(pairs) - by_chance) / (1 - by_chance)


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's 95% score interval for a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre, reach = share * size + z * z / 2, z * math.sqrt(share * (1 - share) * size + z * z / 4)
    low, high = (centre - reach) / (size + z * z), (centre + reach) / (size + z * z)
    return (0.0 if share == 0 else low), (1.0 if share == 1 else high)


def _by_draft(log: Sequence[Decision]) -> dict[Draft, list[Decision]]:
    """People's and models' decisions, grouped by the draft that they go back to through any edits."""
    undone = {each.undoes for each in log}
    origin: dict[Draft, Draft] = {}
    drafts = defaultdict(list)
    for each in log:
        if each.action != "undo" and each.seq not in undone and each.reviewer.kind != "check":
            seen = (each.item_id, each.content_hash)
            drafts[draft := origin.get(seen, seen)].append(each)
            if each.body_hash:
                origin[each.item_id, each.body_hash] = draft
    return drafts


def _work(logs: Iterable[Sequence[Decision]], *, blind_too: bool = False) -> Figures:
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


def _reviewers(logs: Iterable[Sequence[Decision]]) -> list[Figures]:
    shares = defaultdict(list)
    for log in logs:
        for who in {each.reviewer for each in log}:
            shares[who.name, who.kind].append([each for each in log if each.reviewer == who])
    return [
        {"name": name, "kind": kind, **_work(own, blind_too=True)}
        for (name, kind), own in sorted(shares.items())
    ]


def _agreement(logs: Iterable[Sequence[Decision]]) -> Figures:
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

    def measured(verdicts: list[tuple[bool, bool]]) -> Figures:
        agreed = sum(one == other for one, other in verdicts)
        return {"items": len(verdicts), "agreed": agreed, "kappa": cohen_kappa(verdicts)}

    by_pair = [{"reviewers": list(names), **measured(verdicts)} for names, verdicts in sorted(pairs.items())]
    return measured([pair for verdicts in pairs.values() for pair in verdicts]) | {"pairs": by_pair}


def _spot(logs: Iterable[Sequence[Decision]]) -> Figures:
    """An accepted item is an error if its spot check did not keep it as it was."""
    checks = [found for log in logs if (found := next((d for d in log if d.purpose == "spot"), None))]
    errors = sum(each.action != "accept" or each.body is not None for each in checks)
    return {
        "checked": len(checks),
        "errors": errors,
        "error_rate": errors / len(checks) if checks else None,
        "ci95": list(wilson(errors / len(checks), len(checks))) if checks else None,
    }
