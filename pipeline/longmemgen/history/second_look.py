"""A language model reads the filler that came closest to being screened out."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.history.pool import Pool, Subject
from longmemgen.llm.model import Ask, BadReply, Model

if TYPE_CHECKING:
    from longmemgen.history.screen import Screen

PROMPT = "history/conflict"
_SESSIONS = 40  # read for each question
_STATEMENTS = 3  # shown of each session
_FLOOR = 0.35  # below this score, a statement is on another topic

Candidates = dict[int, list[str]]  # a session's closest statements


class Verdict(BaseModel):
    verdict: Literal["bears", "unrelated"]


def near_misses(screen: "Screen", pool: Pool, known_out: Sequence[set[int]]) -> list[Candidates]:
    """For each of the screen's questions, the sessions that scored highest and yet stayed in."""
    best: list[list[tuple[float, int, list[str]]]] = [[] for _ in known_out]
    offset = 0
    for reading in screen.read(map(pool.turns, range(len(pool)))):
        for column, kept in enumerate(best):
            scores = reading.scores[:, column]
            found: dict[int, tuple[float, int, list[str]]] = {}
            for row in sorted(np.flatnonzero(scores >= _FLOOR), key=lambda row: -scores[row]):
                if (session := offset + int(reading.owners[row])) not in known_out[column]:
                    found.setdefault(session, (-scores[row], session, []))[2].append(reading.sentences[row])
            kept[:] = sorted([*kept, *found.values()])[:_SESSIONS]
        offset += reading.sessions
    return [{session: said[:_STATEMENTS] for _, session, said in kept} for kept in best]


async def bears_on(
    model: Model, question: str, facts: Sequence[str], statements: Sequence[str]
) -> bool | None:
    """None where the model gives no usable verdict."""
    values = {"question": question, "facts": facts, "statements": statements}
    try:
        reply = await model.ask(Ask(PROMPT, "checker", dict(values), max_tokens=24, temperature=0), Verdict)
    except BadReply:
        return None
    return reply.verdict == "bears"


def judge(
    subjects: Sequence[Subject],
    candidates: Sequence[Candidates],
    open_model: Callable[[], AbstractAsyncContextManager[Model]],
    progress: Callable[[str, int, int], None],
) -> list[list[int]]:
    """The candidates to exclude for each subject. One without a verdict goes too, since filler is cheap."""
    from longmemgen.history.screen import Watch

    watches = [Watch.of(each.question.text, each.known_answer, each.sessions) for each in subjects]
    pairs = [(n, session) for n, sessions in enumerate(candidates) for session in sessions]
    verdicts: dict[tuple[int, int], bool | None] = {}

    async def one(model: Model, n: int, session: int) -> None:
        watch = watches[n]
        verdicts[n, session] = await bears_on(model, watch.question, watch.facts, candidates[n][session])
        progress("Asking the model", len(verdicts), len(pairs))

    async def every() -> None:
        async with open_model() as model, asyncio.TaskGroup() as tasks:
            for pair in pairs:
                tasks.create_task(one(model, *pair))

    try:
        asyncio.run(every())
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    if 2 * (unread := list(verdicts.values()).count(None)) > len(pairs):
        raise LongmemgenError(
            f"The model gave no usable verdict on {unread} of {len(pairs)} sessions. "
            "Name another with --model, or build with `--screen embeddings`."
        )
    return [[at for at in each if verdicts[n, at] is not False] for n, each in enumerate(candidates)]
