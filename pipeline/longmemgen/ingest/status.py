"""What a workspace holds, and what waits."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from longmemgen.corpus.filler import filler_counts
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.ready import cases
from longmemgen.corpus.records import QUESTION_TYPES
from longmemgen.corpus.store import Store
from longmemgen.corpus.workspace import Workspace
from longmemgen.ingest.batch import IMPORTS_KEY
from longmemgen.llm.cache import Usage, usage


def status(workspace: Workspace) -> dict[str, Any]:
    with workspace.store() as store, store.transaction(write=False):
        spent = usage(store.db)
        total = sum(spent.values(), Usage())
        return {
            "workspace": str(workspace.root),
            "attributes": len(Ontology.load(workspace.root).attributes),
            "backgrounds": store.db.execute(
                "SELECT count(*) FROM items WHERE class = 'background'"
            ).fetchone()[0],
            **_questions(store),
            "sessions": _filler(store),
            "rejections": _rejections(store),
            "tokens": {
                "total": total.tokens,
                **asdict(total),
                "by_role": {role: each.tokens for role, each in spent.items()},
            },
            "imports": store.meta(IMPORTS_KEY, []),
        }


def _questions(store: Store) -> dict[str, Any]:
    by_type = dict.fromkeys(QUESTION_TYPES, 0)
    origins = {"generated": 0, "imported": 0}
    queues = {"questions": 0, "sessions": 0, "disputed": 0, "unwritten": 0}
    abstention = evidence = 0
    for case in cases(store):
        question, states = case.question.record, Counter(each.state for each in case.evidence)
        if case.ready:
            by_type[question.type] += 1
            origins[question.origin] += 1
            abstention += question.abstention
            evidence += len(case.evidence)
        elif case.question.state != "rejected":
            queues["questions"] += case.question.state == "pending"
            queues["sessions"] += states["pending"]
            queues["disputed"] += (case.question.state == "disputed") + states["disputed"]
            if case.question.state == "accepted" and question.origin == "generated":
                queues["unwritten"] += len(case.missing) + states["rejected"] + states["retake"]
    return {
        "questions": by_type,
        "abstention": abstention,
        "origins": origins,
        "evidence": evidence,
        "queues": queues,
    }


def _filler(store: Store) -> dict[str, int]:
    counts = filler_counts(store)
    counts.update(item.record.source for item in store.filler() if item.state == "accepted")
    return {"sharegpt": 0, "ultrachat": 0, "simulated": 0, **dict(sorted(counts.items()))}


def _rejections(store: Store) -> dict[str, Any]:
    rejects = [reject for reject, _ in store.rejects()]
    reasons = Counter(code for reject in rejects for code in sorted({flag.code for flag in reject.flags}))
    return {
        "checks": len(rejects),
        "review": store.db.execute("SELECT count(*) FROM items WHERE state = 'rejected'").fetchone()[0],
        "reasons": dict(reasons.most_common()),
    }
