"""What a workspace holds, and what waits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from longmemgen.corpus.filler import filler_counts
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import QUESTION_TYPES
from longmemgen.corpus.store import Store, contents
from longmemgen.corpus.store.calls import Usage, usage
from longmemgen.corpus.workspace import Workspace
from longmemgen.ingest.batch import IMPORTS_KEY

_COLUMNS: dict[str, Any] = {
    "type": str,
    "origin": str,
    "state": str,
    "ready": bool,
    "abstention": bool,
    **dict.fromkeys(("evidence", "pending", "disputed", "unwritten"), int),  # counts of its sessions
}


def status(workspace: Workspace) -> dict[str, Any]:
    with workspace.store() as store, store.transaction(write=False):
        spent = usage(store.db)
        total = sum(spent.values(), Usage())
        items = pl.DataFrame(contents.tallies(store), {"kind": str, "state": str, "n": int}, orient="row")
        return {
            "workspace": str(workspace.root),
            "attributes": len(Ontology.load(workspace.root).attributes),
            "backgrounds": items.filter(kind="background")["n"].sum(),
            **_questions(store),
            "sessions": _filler(store),
            "rejections": _rejections(store, int(items.filter(state="rejected")["n"].sum())),
            "tokens": {
                "total": total.tokens,
                **asdict(total),
                "by_role": {role: each.tokens for role, each in spent.items()},
            },
            "imports": store.meta(IMPORTS_KEY, []),
        }


def _questions(store: Store) -> dict[str, Any]:
    table = pl.DataFrame(list(_question_rows(store)), _COLUMNS, orient="row")
    ready, waiting = table.filter("ready"), table.filter(~pl.col("ready"), pl.col("state") != "rejected")
    return {
        "questions": {name: ready.filter(type=name).height for name in QUESTION_TYPES},
        "abstention": ready["abstention"].sum(),
        "origins": {name: ready.filter(origin=name).height for name in ("generated", "imported")},
        "evidence": ready["evidence"].sum(),
        "queues": {
            "questions": waiting.filter(state="pending").height,
            "sessions": waiting["pending"].sum(),
            "disputed": waiting.filter(state="disputed").height + int(waiting["disputed"].sum()),
            "unwritten": waiting.filter(state="accepted", origin="generated")["unwritten"].sum(),
        },
    }


def _question_rows(store: Store) -> Iterator[tuple[object, ...]]:
    for case in cases(store):
        question, states = case.question.record, Counter(each.state for each in case.evidence)
        unwritten = len(case.missing) + states["rejected"] + states["retake"]
        yield (
            *(question.type, question.origin, case.question.state, case.ready, question.abstention),
            *(len(case.evidence), states["pending"], states["disputed"], unwritten),
        )


def _filler(store: Store) -> dict[str, int]:
    counts = filler_counts(store)
    counts.update(item.record.source for item in store.filler() if item.state == "accepted")
    return {"sharegpt": 0, "ultrachat": 0, "simulated": 0, **dict(sorted(counts.items()))}


def _rejections(store: Store, in_review: int) -> dict[str, Any]:
    rejects = [reject for reject, _ in store.rejects()]
    reasons = Counter(code for reject in rejects for code in sorted({flag.code for flag in reject.flags}))
    return {"checks": len(rejects), "review": in_review, "reasons": dict(reasons.most_common())}
