"""A language model reads the filler that came closest to being screened out."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.history.pool import FillerPool
from longmemgen.llm.faults import NotCached
from longmemgen.llm.model import Ask, BadReply, Model

if TYPE_CHECKING:
    from longmemgen.history.screen import BarredTopic, Screen, ScreenedBlock

PROMPT = "history/conflict"
SESSIONS = 40  # read for each question
_STATEMENTS = 3  # shown of each session
_FLOOR = 0.35  # below this score, a statement is on another topic


class Candidate(NamedTuple):
    score: float
    statements: list[str]  # the closest first


Candidates = dict[int, Candidate]  # by session


class ScreenVerdict(BaseModel):
    model_config = ConfigDict(title="Verdict")  # cached calls are keyed by the schema

    verdict: Literal["bears", "unrelated"]


def closest(reading: "ScreenedBlock", column: int) -> Candidates:
    """The sessions of a block that touch on one question's topic."""
    scores, found = reading.scores[:, column], Candidates()
    for row in sorted(np.flatnonzero(scores >= _FLOOR), key=lambda row: -scores[row]):
        said = found.setdefault(int(reading.owners[row]), Candidate(scores[row], [])).statements
        if len(said) < _STATEMENTS:
            said.append(reading.sentences[row])
    return found


def candidates(screen: "Screen", pool: FillerPool, known_out: Sequence[set[int]]) -> list[Candidates]:
    """For each of the screen's questions, the sessions that scored highest and yet stayed in."""
    best = [Candidates() for _ in known_out]
    offset = 0
    for reading in screen.read(map(pool.turns, range(len(pool)))):
        for column, out in enumerate(known_out):
            new = [(offset + row, each) for row, each in closest(reading, column).items()]
            kept = [*best[column].items(), *(pair for pair in new if pair[0] not in out)]
            best[column] = dict(sorted(kept, key=lambda pair: -pair[1].score)[:SESSIONS])
        offset += reading.sessions
    return best


async def bears_on(model: Model, topic: "BarredTopic", statements: Sequence[str]) -> bool | None:
    """None where the model gives no usable verdict."""
    values: dict[str, object] = {"question": topic.question, "facts": topic.facts, "statements": statements}
    try:
        reply = await model.ask(Ask(PROMPT, "checker", values, max_tokens=24, temperature=0), ScreenVerdict)
    except BadReply:
        return None
    return reply.verdict == "bears"


def judge(
    topics: Sequence["BarredTopic"],
    candidates: Sequence[Candidates],
    open_model: Callable[[], AbstractAsyncContextManager[Model]],
    progress: Callable[[str, int, int], None],
) -> list[list[int]]:
    """The candidates to exclude for each topic. One without a verdict goes too, since filler is cheap."""
    pairs = [(n, session) for n, sessions in enumerate(candidates) for session in sessions]
    verdicts: dict[tuple[int, int], bool | None] = {}

    async def one(model: Model, n: int, session: int) -> None:
        with suppress(NotCached):  # the others must ask too, to be in the same batch
            verdicts[n, session] = await bears_on(model, topics[n], candidates[n][session].statements)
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
