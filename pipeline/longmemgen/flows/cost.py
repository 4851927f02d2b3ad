"""What a run should cost, before anything is spent."""

from dataclasses import dataclass
from typing import Any

from longmemgen.flows.generate import Run
from longmemgen.generate.estimate import estimate
from longmemgen.generate.plan import Planner
from longmemgen.llm.cache import usage
from longmemgen.llm.prompts import Prompts


@dataclass(frozen=True)
class Line:
    model: str
    calls: int
    prompt_tokens: int
    output_tokens: int
    cost: float | None


def quote(run: Run) -> dict[str, Line]:
    """By role. It changes nothing in the workspace."""
    prompts = Prompts.load(run.workspace.root)
    with run.workspace.store() as store:
        # Planning drops drafts whose prompts have changed, which only a real run may do.
        store.db.execute("BEGIN IMMEDIATE")
        try:
            roles = estimate(Planner(run.workspace, store, prompts, run.order), usage(store.db, "prompt"))
        finally:
            store.db.rollback()
    lines = {}
    for role, used in roles.items():
        settings, tokens = run.settings.roles[role], (used.prompt_tokens, used.output_tokens)
        lines[str(role)] = Line(settings.model, used.calls, *tokens, settings.cost(*tokens))
    return lines


def total(lines: dict[str, Line]) -> dict[str, Any]:
    """The cost is None unless every role has prices."""
    sums = {
        name: sum(getattr(line, name) for line in lines.values())
        for name in ("calls", "prompt_tokens", "output_tokens")
    }
    costs = [line.cost for line in lines.values() if line.cost is not None]
    cost = sum(costs) if len(costs) == len(lines) else None
    return {**sums, "tokens": sums["prompt_tokens"] + sums["output_tokens"], "cost": cost}
