"""How many batches stand between a run and its end, if nothing has to be asked again."""

from collections.abc import Collection

from longmemgen.generate import backgrounds, questions
from longmemgen.generate.plan import Planner
from longmemgen.generate.session_jobs import READ_PROMPT
from longmemgen.generate.workload import (
    ANSWER,
    COMPARE,
    ERRAND_USER,
    ERRAND_WHOLE,
    OUTLINE,
    PERSON,
    REPLY,
    USER,
    WHOLE,
)

_SESSION = (WHOLE, USER, REPLY, ERRAND_WHOLE, ERRAND_USER)


def round_trips(planner: Planner, prompts: Collection[str], turns_taken: int = 0) -> int:
    """From the earliest step that has a call among `prompts`. Its chats have taken so many turns."""
    order, settings = planner.context.order, planner.context.settings
    start = [(PERSON,), (OUTLINE,)] if order.lives else [(backgrounds.PROMPT,)]
    steps: list[tuple[str, ...]] = [*start, (questions.PROMPT, backgrounds.PROMPT), _SESSION]
    steps += [(READ_PROMPT,)] if order.lives else []
    steps += [(ANSWER,), (COMPARE,)] if order.questions else []
    first = next((at for at, step in enumerate(steps) if any(name in prompts for name in step)), len(steps))
    left = len(steps) - first
    if settings.sessions == "turns" and _SESSION in steps[first:]:
        left += max(0, 2 * settings.max_rounds - 1 - turns_taken * (steps[first] == _SESSION))
    return max(left, bool(prompts))
