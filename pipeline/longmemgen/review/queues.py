"""Which items a reviewer is offered, and in what order."""

import heapq
import math
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, Literal

from longmemgen.corpus.decisions import Purpose, State
from longmemgen.corpus.records import KINDS, Record
from longmemgen.review.index import QueueEntry, QueueIndex

Queue = Literal["questions", "sessions", "disagreements", "spot"]
OVERLAP = "review_overlap"  # the store's meta key for the share of items that get a second opinion

_PRIOR_VERDICTS = 4  # a trait's own record outweighs the prior after this many verdicts
_FLAG_PRIOR = 0.25  # until then, a flagged item is taken to be kept a quarter as often as others


class Filters(Record):
    queue: Queue = "questions"
    state: State | Literal["all"] = "pending"
    type: str = ""
    attribute: str = ""
    flag: str = ""  # a code, "any" or "none"

    def admit(self, entry: QueueEntry) -> bool:
        flagged = self.flag in entry.flags or self.flag == ("any" if entry.flags else "none")
        return (
            self.type in ("", entry.type, entry.kind)
            and (flagged or not self.flag)
            and (not self.attribute or f"/{self.attribute.lower()}/" in f"/{entry.attribute.lower()}/")
        )


def progress(index: QueueIndex) -> list[dict[str, Any]]:
    quotas = index.store.meta("quotas", {})
    return [
        {
            "kind": kind,
            "quota": quotas.get(kind, 0),
            "accepted": index.accepted[kind],
            "ready": index.ready[kind],
        }
        for kind in KINDS
    ]


def members(index: QueueIndex, filters: Filters, reviewer: str) -> list[QueueEntry]:
    """What a queue holds for this reviewer, in no order."""
    what = filters.queue.removesuffix("s")
    if filters.queue == "disagreements":
        found = index.entries("question", "disputed") + index.entries("session", "disputed")
    elif filters.queue == "spot":
        accepted = index.entries("question", "accepted") + index.entries("session", "accepted")
        found = [entry for entry in accepted if not _spot_checked(entry)]
    else:
        found = index.entries(what) if filters.state == "all" else index.entries(what, filters.state)
        if filters.state == "pending" and (share := index.store.meta(OVERLAP, 0)):
            decided = index.entries(what, "accepted", "rejected", "retake")
            shared = (each for each in decided if each.overlap_draw < share)
            found += [each for each in shared if _wants_second_opinion(each, reviewer)]
    if filters.type or filters.flag or filters.attribute:
        return [entry for entry in found if filters.admit(entry)]
    return found


def purpose_of(index: QueueIndex, entry: QueueEntry | None, filters: Filters, reviewer: str) -> Purpose:
    """Whether this reviewer, coming from this queue, is to see the item blind."""
    if entry is None:
        return "review"
    if filters.queue == "spot":
        return "spot" if entry.state == "accepted" and not _spot_checked(entry) else "review"
    shared = filters.state == "pending" and entry.overlap_draw < index.store.meta(OVERLAP, 0)
    return "overlap" if shared and _wants_second_opinion(entry, reviewer) else "review"


def first(
    index: QueueIndex,
    entries: list[QueueEntry],
    queue: Queue,
    reviewer: str,
    count: int,
    skipped: Collection[str] = (),
) -> list[QueueEntry]:
    """The likeliest keepers of the kinds still short of their quota, with skipped items last."""
    if queue == "spot":
        # In random order, so that those checked so far are a fair sample. One's own work comes last.
        def at_random(entry: QueueEntry) -> tuple[bool, bool, float]:
            own = any(each.reviewer.name == reviewer for each in entry.opinions)
            return entry.id in skipped, own, entry.spot_draw

        return heapq.nsmallest(count, entries, key=at_random)
    done = "ready" if queue == "sessions" else "accepted"
    short = {each["kind"] for each in progress(index) if each[done] < each["quota"]}
    weight = _trait_weights(index)

    def by_promise(entry: QueueEntry) -> tuple[bool, bool, bool, float, str, str]:
        return (
            entry.id in skipped,
            entry.state == "pending",  # second opinions first, or a long queue would never reach them
            entry.kind not in short,
            -sum(map(weight, entry.traits)),
            entry.question_id,
            entry.id,
        )

    return heapq.nsmallest(count, entries, key=by_promise)


def _trait_weights(index: QueueIndex) -> Callable[[str], float]:
    """Naive Bayes on the verdicts so far: how a trait shifts the log-odds that an item is kept."""

    def rate(trait: str, prior: float) -> float:
        kept, dropped = index.verdicts[trait, True], index.verdicts[trait, False]
        return (kept + _PRIOR_VERDICTS * prior) / (kept + dropped + _PRIOR_VERDICTS)

    @cache
    def weight(trait: str) -> float:
        what, group, _ = trait.split(" ", 2)
        base = rate(what, 0.5)
        own = rate(trait, base * (_FLAG_PRIOR if group == "flag" else 1))
        return round(math.log(own / (1 - own)) - math.log(base / (1 - base)), 9)

    return weight


def _spot_checked(entry: QueueEntry) -> bool:
    return any(each.purpose == "spot" for each in entry.opinions)


def _wants_second_opinion(entry: QueueEntry, reviewer: str) -> bool:
    names = {each.reviewer.name for each in entry.opinions}
    return len(names) == 1 and reviewer not in names and entry.state != "disputed"
