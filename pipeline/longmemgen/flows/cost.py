"""What a run should cost, before anything is spent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longmemgen.corpus.store.calls import usage
from longmemgen.corpus.store.rehearsal import rehearsal
from longmemgen.corpus.workspace import Workspace
from longmemgen.flows.generation import only_one
from longmemgen.generate.plan import Order, Planner
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import ClientSettings


@dataclass(frozen=True)
class RoleCost:
    model: str
    calls: int
    prompt_tokens: int
    output_tokens: int
    cost: float | None


@contextmanager
def _rehearsed(order: Order, root: Path) -> Iterator[Planner]:
    """Planning drops drafts whose prompts have changed, which only a real run may do."""
    workspace, prompts = Workspace.open_or_create(root), Prompts.load(root)
    with workspace.store() as store, rehearsal(store):
        yield Planner(workspace, store, prompts, order)


def has_work(order: Order, root: Path) -> bool:
    with only_one(Workspace.open_or_create(root)), _rehearsed(order, root) as planner:
        return planner.take() is not None


def quote(order: Order, root: Path, models: ClientSettings) -> dict[str, RoleCost]:
    """By role. It changes nothing in the workspace."""
    from longmemgen.generate.estimate import estimate

    with _rehearsed(order, root) as planner:
        roles = estimate(planner, usage(planner.store.db, "prompt"))
    lines = {}
    for role, used in roles.items():
        settings, tokens = models.roles[role], (used.prompt_tokens, used.output_tokens)
        lines[str(role)] = RoleCost(settings.model, used.calls, *tokens, settings.cost(*tokens))
    return lines


def total(lines: dict[str, RoleCost]) -> dict[str, Any]:
    """The cost is None unless every role has prices."""
    sums = {
        name: sum(getattr(line, name) for line in lines.values())
        for name in ("calls", "prompt_tokens", "output_tokens")
    }
    costs = [line.cost for line in lines.values() if line.cost is not None]
    cost = sum(costs) if len(costs) == len(lines) else None
    return {**sums, "tokens": sums["prompt_tokens"] + sums["output_tokens"], "cost": cost}
