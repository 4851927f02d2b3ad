"""What filling an order should take, worked out before any call is made.

Prompts are rendered and measured. Replies and retries come from the workspace's own calls where it has
enough of them, and otherwise from the settings.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from longmemgen.corpus.records import Background, Fact, Question, Role, Turn
from longmemgen.generate import backgrounds, reading
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.plan import Planner
from longmemgen.generate.questions import ABSTENTION_PROMPT
from longmemgen.llm.cache import Usage
from longmemgen.llm.calls import ModelRole

_CHARACTERS_PER_TOKEN = 4.1
_TOKENS_PER_WORD = 1.3
_TOKENS_PER_MESSAGE = 5
_ENOUGH_CALLS = 10
# What SmolLM3-3B needs. A stronger model needs fewer, so a first estimate errs on the high side.
_DRAFTS_PER_QUESTION = 1.5
_TRIES_PER_TURN = 1.2
_USER_TURN_WORDS = 28
_TOKENS_PER_FACT = 28
_TOKENS_PER_QUESTION = 22


@dataclass
class _Tally:
    calls: float = 0
    prompt_tokens: float = 0
    output_tokens: float = 0


def estimate(planner: Planner, usage: Mapping[str, Usage] | None = None) -> dict[ModelRole, Usage]:
    """`usage` is what the workspace has spent so far, by prompt. Reviewers' rejections are not foreseen."""
    bill = _Bill(planner, usage or {})
    context, plan = planner.context, planner.questions
    needed: set[str] = set()

    spare = context.settings.oversample if context.order.review == "human" else 1
    drafts = _drafts_per_question(planner)
    for slot in plan.unstarted:
        blueprint = plan.blueprint(slot)
        bill.draft(blueprint, drafts, with_question=True)
        bill.sessions(blueprint.size / spare, blueprint.speaker, read=True)
    last = max((slot.position for slot in plan.unstarted), default=-1)
    redrafts = range(last + 1, last + 1 + round(len(plan.unstarted) * (drafts - 1)))
    needed.update(
        context.schedule.attribute_at(at)[1] for at in (*(s.position for s in plan.unstarted), *redrafts)
    )

    for item in context.store.questions():
        if item.state == "pending" and item.record.origin == "generated" and context.stands(item):
            bill.sessions(len(item.record.facts) / spare, "user", read=True)
    for job in planner.evidence.unstarted:
        bill.sessions(1, job.script.fact.speaker, read=True)

    short = planner.filler.short
    for position, blueprint in islice(planner.filler.groups(), short):
        if short <= 0:
            break
        needed.add(context.schedule.attribute_at(position)[1])
        bill.draft(blueprint, 1, with_question=False)
        bill.sessions(min(short, blueprint.size), blueprint.speaker, read=False)
        short -= blueprint.size

    bill.backgrounds(sum(not context.has_background(each) for each in needed))
    bill.stand_ins(sum(each.short for each in planner.stand_ins.values()))
    return bill.total()


def _drafts_per_question(planner: Planner) -> float:
    kept = sum(item.record.origin == "generated" for item in planner.context.store.questions())
    failed = sum(stage == "questions" for stage, _ in planner.context.rejected.values())
    return (kept + failed) / kept if kept >= _ENOUGH_CALLS else _DRAFTS_PER_QUESTION


def _text(words: float) -> str:
    """Text that measures as many tokens as this many real words."""
    return "words" + " word" * round(words * _TOKENS_PER_WORD * _CHARACTERS_PER_TOKEN / 5)


class _Bill:
    def __init__(self, planner: Planner, usage: Mapping[str, Usage]) -> None:
        self._prompts, self._settings = planner.prompts, planner.context.settings
        self._measured = {name: used for name, used in usage.items() if used.calls >= _ENOUGH_CALLS}
        self._tallies: dict[ModelRole, _Tally] = {}
        self._drafts: dict[tuple[str, int, bool], float] = defaultdict(float)
        self._sessions: dict[tuple[Role, bool], float] = defaultdict(float)
        self._fact = Fact(key=1, statement=_text(12), value="value")
        self._background_words = self._words(backgrounds.PROMPT, self._settings.background_words)
        self._reply_words = self._words("chat/assistant", self._settings.reply_words)
        self._user_words = self._words("chat/user", _USER_TURN_WORDS)
        self._values: dict[str, object] = {
            "attribute": next(iter(planner.context.ontology.attributes.values())),
            "background": Background(id="", attribute="", text=_text(self._background_words)),
            "question": Question(
                id="-",
                type="multi-session",
                text=_text(12),
                facts=(self._fact, self._fact.model_copy(update={"key": 2})),
                free_answer="",
            ),
            "words": self._settings.reply_words,
            "seed": 0,
            "serial": 0,
            "unit": "days",
            "hint": "",
            "source": "tasks",
            "speaker": "user",
        }

    def backgrounds(self, count: float) -> None:
        self._add("background", backgrounds.PROMPT, count, self._background_words * _TOKENS_PER_WORD)

    def draft(self, blueprint: Blueprint, count: float, *, with_question: bool) -> None:
        self._drafts[blueprint.prompt, blueprint.size, with_question] += count
        if blueprint.abstention and with_question:
            self._add("question", ABSTENTION_PROMPT, count, _TOKENS_PER_QUESTION + 8)

    def sessions(self, count: float, speaker: Role, *, read: bool) -> None:
        self._sessions[speaker, read] += count

    def stand_ins(self, count: float) -> None:
        for share, turns in self._rounds():
            calls = count * share * _TRIES_PER_TURN
            self._add("stand_in", "chat/stand_in", calls, self._user_words * _TOKENS_PER_WORD, turns=turns)
            self._reply("stand_in", calls, turns)

    def total(self) -> dict[ModelRole, Usage]:
        for (prompt, size, with_question), count in self._drafts.items():
            tokens = size * _TOKENS_PER_FACT + with_question * _TOKENS_PER_QUESTION
            self._add("question", prompt, count, tokens, size=size)
        rounds = (self._settings.min_rounds + self._settings.max_rounds) / 2
        for (speaker, read), count in self._sessions.items():
            telling = (speaker == "user") / rounds
            for share, turns in self._rounds():
                calls, said_tokens = count * share * _TRIES_PER_TURN, self._user_words * _TOKENS_PER_WORD
                self._add("user", "chat/disclose", calls * telling, said_tokens, turns=turns, fact=self._fact)
                self._add("user", "chat/user", calls * (1 - telling), said_tokens, turns=turns, fact=None)
                self._reply("assistant", calls, turns)
            said = _text(rounds * (self._user_words if speaker == "user" else self._reply_words))
            self._add("checker", reading.PROMPT, count * read, 16, messages=[said])
        return {
            role: Usage(round(each.calls), round(each.prompt_tokens), round(each.output_tokens))
            for role, each in self._tallies.items()
            if round(each.calls)
        }

    def _rounds(self) -> list[tuple[float, list[Turn]]]:
        """For each round: the share of sessions that reach it, and the turns before it."""
        lengths = range(self._settings.min_rounds, self._settings.max_rounds + 1)
        one = [Turn(role="user", content=_text(self._user_words))]
        one.append(Turn(role="assistant", content=_text(self._reply_words)))
        return [(sum(n > done for n in lengths) / len(lengths), one * done) for done in range(lengths[-1])]

    def _reply(self, role: ModelRole, calls: float, turns: list[Turn]) -> None:
        tokens = self._reply_words * _TOKENS_PER_WORD
        self._add(role, "chat/assistant", calls, tokens, message=_text(self._user_words), fact=None)
        self._tallies[role].prompt_tokens += calls * _tokens([turn.content for turn in turns])

    def _add(
        self, role: ModelRole, prompt: str, calls: float, output_tokens: float, **values: object
    ) -> None:
        messages = self._prompts.render(prompt, **self._values | values)
        tally = self._tallies.setdefault(role, _Tally())
        tally.calls += calls
        tally.prompt_tokens += calls * (_tokens([each.content for each in messages]) + _TOKENS_PER_MESSAGE)
        tally.output_tokens += calls * output_tokens

    def _words(self, prompt: str, otherwise: float) -> float:
        used = self._measured.get(prompt)
        return used.output_tokens / used.calls / _TOKENS_PER_WORD if used else otherwise


def _tokens(messages: list[str]) -> float:
    return sum(len(message) / _CHARACTERS_PER_TOKEN + _TOKENS_PER_MESSAGE for message in messages)
