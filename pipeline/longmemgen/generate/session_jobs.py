"""The jobs that write sessions: evidence, filler in groups like it, and stand-ins for public chats."""

from dataclasses import dataclass, replace
from random import Random

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.records import Fact, Flag, Rejected, Session, Source, Turn
from longmemgen.generate.cues import cue
from longmemgen.generate.jobs import Drafted, Job, Outcome, all_of, token_limit
from longmemgen.generate.questions import TableJob
from longmemgen.generate.scripts import Script, message_lengths
from longmemgen.generate.session_checks import check_session, check_turn, pasted
from longmemgen.generate.sessions import best_turn, reply_ask, whole_chat, write_session
from longmemgen.llm.model import Ask, BadReply, Model
from longmemgen.text.values import holds

READ_PROMPT = "sessions/read"
STAND_IN_PROMPTS = ("sessions/errand_whole", "sessions/errand_user", "sessions/reply")


class _Stray(BaseModel):
    quote: str
    subject: str = ""


class _Strays(BaseModel):
    strays: list[_Stray]


@dataclass(frozen=True)
class EvidenceJob(Job):
    stage = "evidence"
    script: Script
    tracked: tuple[str, ...] = ()  # a life's subjects, which the session is read back against

    async def write(self, model: Model) -> Outcome:
        script, drafts, failure = self.script, list[Drafted](), BadReply("empty")
        for take in range(script.take, script.take + self.settings.takes):
            try:
                session = await write_session(replace(script, take=take), self.settings, model)
            except BadReply as error:
                failure = error
                continue
            flags = [*check_session(session, script.question), *pasted(session)]
            flags = flags or await self._strays(session, model)
            drafts.append(Drafted(session, tuple(flags)))
            if not flags:
                break
            faults = " ".join(flag.message for flag in flags[:6])
            script = replace(script, hint=f"{self.script.hint} An earlier try was refused: {faults}".strip())
        if not drafts:
            raise failure
        best = min(drafts, key=lambda each: len(each.flags))
        # Counting every take that was tried lets a reviewer's next one start from a fresh seed.
        return [replace(best, record=best.record.model_copy(update={"take": take}))]

    async def _strays(self, session: Session, model: Model) -> list[Flag]:
        if not (life := self.script.life):
            return []  # the verify stage reads all that a lone question rests on
        turns = [turn for turn in session.turns if turn.role == "user" or life.partner]
        values = {"life": life, "subjects": self.tracked, "events": self.script.events}
        values |= {"facts": self.script.facts, "turns": turns}
        try:
            found = await model.ask(
                Ask(READ_PROMPT, "checker", values, seed_from(session.id), 400, 0.0), _Strays
            )
        except BadReply as error:
            return [Flag(code="unread", message=f"The session was not read for stray facts: {error}.")]
        planned = [each.span.quote for each in session.tellings if each.span]
        return [
            Flag(
                code="extra-fact", message=f"{stray.quote!r} was not planned, and bears on {stray.subject!r}."
            )
            for stray in found.strays
            if not any(holds(quote, stray.quote) and holds(stray.quote, quote) for quote in planned)
        ]


@dataclass(frozen=True)
class LifeFillerJob(EvidenceJob):
    stage = "filler"

    async def write(self, model: Model) -> Outcome:
        """Nobody reviews filler, so a flag rejects it."""
        [best] = await super().write(model)
        return [
            self.reject(self.name, best.flags, best.record)
            if isinstance(best, Drafted) and best.flags
            else best
        ]


@dataclass(frozen=True)
class FillerJob(TableJob):
    """Sessions for a question that is never asked, so that filler comes in groups like evidence."""

    stage = "filler"
    numbers: tuple[int, ...] = ()

    @property
    def makes(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_{number}" for number in self.numbers)

    async def write(self, model: Model) -> Outcome:
        facts, _ = await self.draft(model, [])
        return await all_of(
            self._session(name, tuple(fact for fact in facts if fact.session == number), model)
            for name, number in zip(self.makes, self.numbers, strict=True)
        )

    async def _session(self, name: str, facts: tuple[Fact, ...], model: Model) -> Drafted | Rejected:
        script = Script(name, self.attribute, self.background, facts, self.name, day=facts[0].told)
        try:
            return _checked(self, await write_session(script, self.settings, model))
        except BadReply as error:
            return self.bad_reply(name, error)


@dataclass(frozen=True)
class StandInJob(Job):
    """A task request or a knowledge chat, with nothing personal in it."""

    stage = "stand-ins"
    source: Source

    async def write(self, model: Model) -> Outcome:
        seed, rng, words = seed_from(self.name), Random(self.name), self.settings.reply_words
        lists = ("tasks", "settings") if self.source == "tasks" else ("angles", "subjects")
        lengths = message_lengths(rng.randint(self.settings.min_rounds, self.settings.max_rounds), rng)
        values = {
            "source": self.source,
            "cue": " ".join(cue(name, rng) for name in lists),
            "voice": cue("voices", rng),
        }
        turns: list[Turn] = []
        if self.settings.sessions == "whole":
            limit = sum(token_limit(length + words) for length in lengths)
            ask = Ask(
                STAND_IN_PROMPTS[0], "stand_in", values | {"lengths": lengths, "words": words}, seed, limit
            )
            turns = await whole_chat(ask, len(lengths), model)
        for length in lengths[len(turns) // 2 :]:
            ask = Ask(
                STAND_IN_PROMPTS[1],
                "stand_in",
                values | {"turns": turns, "length": length},
                0,
                token_limit(length),
            )
            turns.append(await best_turn(ask, seed, turns, model, _faults))
            turns.append(
                await best_turn(
                    replace(reply_ask(turns, words), role="stand_in"), seed, turns, model, _faults
                )
            )
            if any(map(_faults, turns[-2:])):
                break  # the checks will reject it, so the rest would be wasted
        name = model.backend.model_name("stand_in")
        return [_checked(self, Session(id=self.name, source=self.source, turns=tuple(turns), model=name))]


def _faults(turn: Turn) -> int:
    return len(check_turn(0, turn, (), None))


def _checked(job: Job, session: Session) -> Drafted | Rejected:
    """Nobody reviews filler, so a flag rejects it."""
    flags = check_session(session, None)
    return job.reject(session.id, flags, session) if flags else Drafted(session)
