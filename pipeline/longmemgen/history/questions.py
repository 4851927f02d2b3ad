"""Which of a workspace's ready questions go into a build or a release."""

from collections.abc import Sequence

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import Case
from longmemgen.corpus.workspace import Workspace


def choose(
    workspace: Workspace, ready: Sequence[Case], origin: str | None, names: Sequence[str] = ()
) -> list[Case]:
    chosen = [case for case in ready if origin in (None, "all", case.question.record.origin)]
    if names:
        records = [case.question.record for case in chosen]
        known = {name: each.id for each in records for name in (each.public_id, each.id)}
        if missing := [name for name in names if name not in known]:
            raise BadInput(_why_not(workspace, missing[0], ready))
        wanted = {known[name] for name in names}
        chosen = [case for case in chosen if case.question.record.id in wanted]
    if not chosen:
        kind = "" if origin in (None, "all") else f"{origin} "
        raise BadInput(
            f"{workspace.root} has no {kind}question that is ready. Add some with `longmemgen generate` or "
            "`longmemgen import longmemeval`; `longmemgen status` shows what is waiting for review."
        )
    if origin is None and len({case.question.record.origin for case in chosen}) > 1:
        raise BadInput(
            f"{workspace.root} has both generated and imported questions. "
            "Choose with --origin generated, --origin imported or --origin all."
        )
    return chosen


def _why_not(workspace: Workspace, name: str, ready: Sequence[Case]) -> str:
    for question in (case.question.record for case in ready):
        if name in (question.id, question.public_id):
            return f"Question {name} is {question.origin}, so --origin leaves it out."
    with workspace.store() as store:
        if any(name in (item.record.id, item.record.public_id) for item in store.questions()):
            return f"Question {name} has not passed review. See `longmemgen review show {name}`."
    return f"No question has the id {name!r}. See `longmemgen review list`."
