"""Have a model say whether each answer is right. Only a plain yes is a yes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from longmemgen.corpus.hashing import digest
from longmemgen.evaluate.gold import Gold
from longmemgen.evaluate.journal import open_journal
from longmemgen.evaluate.models import Connection, ModelChoice
from longmemgen.evaluate.records import Label, Response, Setup, Spent
from longmemgen.evaluate.results import read_responses
from longmemgen.evaluate.runs import gold_for
from longmemgen.llm.model import Ask, BadReply

_TRIES = 3
_VERDICT = re.compile(r"""[\s*_`"']*(yes|no)[\s*_`"'.!]*""", re.IGNORECASE)
_KINDS = {
    "temporal-reasoning": "temporal",
    "temporal": "temporal",
    "knowledge-update": "update",
    "single-session-preference": "preference",
}
_PROMPTS = [f"evaluate/judge_{kind}" for kind in ("fact", "temporal", "update", "preference", "abstention")]


@dataclass(frozen=True)
class Judgement:
    label: bool | None
    problem: str | None = None
    spent: Spent | None = None


@dataclass(frozen=True)
class Judge:
    model: ModelChoice
    reply_tokens: int = 64

    def setup(self) -> Setup:
        return {"judge": self.model.name, "judge_prompt": self.model.prompts.fingerprint(*_PROMPTS)}

    async def decide(self, connection: Connection, gold: Gold, hypothesis: str, seed: int = 0) -> Judgement:
        if not hypothesis.strip():
            return Judgement(False)
        kind = "abstention" if gold.abstention else _KINDS.get(gold.question_type, "fact")
        # As a JSON string, a response cannot close its quotes and go on as part of the prompt.
        values = {
            "question": gold.question,
            "answer": gold.answer,
            "response": orjson.dumps(hypothesis).decode(),
        }
        model, meter = connection.metered()
        for attempt in range(_TRIES):
            given: dict[str, object] = {**values, "again": attempt > 0}
            sampling = (seed * _TRIES + attempt, self.reply_tokens, 0.3 if attempt > 1 else 0)
            try:
                reply = await model.say(Ask(f"evaluate/judge_{kind}", "judge", given, *sampling, tries=1))
            except BadReply as error:
                problem = str(error) + ("; raise --reply-tokens" if error.code == "truncated" else "")
                continue
            if (label := parse_verdict(reply)) is not None:
                return Judgement(label, None, meter.take())
            problem = f"the judge said {reply[:200]!r}, which is neither yes nor no"
        return Judgement(None, problem, meter.take())


def parse_verdict(reply: str) -> bool | None:
    match = _VERDICT.fullmatch(reply)
    return match[1].lower() == "yes" if match else None


class _JudgedLine(Response):
    graded: str = ""  # a hash of what the judge saw, so that a changed answer or gold is judged again


async def judge_file(
    judge: Judge,
    answers: Path,
    dataset: Path | None,
    key: Path | None,
    out: Path,
    progress: Callable[[], None],
) -> dict[str, Any]:
    golds = gold_for(answers, dataset, key)
    responses = read_responses(answers, golds)
    answered = [(gold, responses[gold.question_id]) for gold in golds if gold.question_id in responses]
    graded = {
        gold.question_id: digest(gold.question, gold.answer, gold.question_type, response.hypothesis)
        for gold, response in answered
    }
    setups = [_without_judge(response.setup) for _, response in answered]
    setup = (setups[0] if all(each == setups[0] for each in setups) else {}) | judge.setup()
    with open_journal(
        out, _JudgedLine, setup, lambda old: old.graded == graded.get(old.question_id)
    ) as journal:
        async with judge.model.connect(out.with_name("calls.db")) as connection:

            async def work(pair: tuple[Gold, Response]) -> None:
                (gold, response), name = pair, pair[0].question_id
                # An earlier judge's failure leaves an answer that can be judged.
                if response.hypothesis is None or (response.error and not response.hypothesis):
                    verdict = Judgement(None, response.error or "there is no hypothesis")
                else:
                    seed = journal.failures.get(name, 0)
                    verdict = await judge.decide(connection, gold, response.hypothesis, seed)
                journal.write(_line(name, response, verdict, judge, graded[name]))
                progress()

            await connection.for_each((p for p in answered if p[0].question_id not in journal.done), work)
    return {
        "questions": len(golds),
        "judged": len(answered) - len(journal.failed),
        "resumed": len(journal.done),
        "failed": journal.failed,
        "missing": [gold.question_id for gold in golds if gold.question_id not in responses],
        "out": out,
        "setup": setup,
    }


def _without_judge(setup: Setup) -> Setup:
    return {name: value for name, value in setup.items() if not name.startswith("judge")}


def _line(name: str, response: Response, verdict: Judgement, judge: Judge, graded: str) -> _JudgedLine:
    return _JudgedLine(
        question_id=name,
        hypothesis=response.hypothesis or "",
        autoeval_label=Label(model=judge.model.name, label=verdict.label),
        error=verdict.problem,
        setup=_without_judge(response.setup) | judge.setup(),
        trace=response.trace,
        spent=response.spent | ({"judge": verdict.spent} if verdict.spent else {}),
        graded=graded,
    )
