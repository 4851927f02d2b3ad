"""What one session has to do, round by round. Evidence and filler are planned alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random

from longmemgen.corpus.lives import Life, LifeEvent
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Fact, Question
from longmemgen.generate.cues import cue
from longmemgen.generate.session_checks import must_say
from longmemgen.generate.settings import GenerationSettings
from longmemgen.text.dates import date_phrase, full_day

_PLAIN_WORDS = (25, 85)
_WORDS_A_FACT = 22


@dataclass(frozen=True)
class Round:
    words: int  # of the user's message
    facts: tuple[Fact, ...] = ()
    user: tuple[str, ...] = ()  # what each side is told to do
    assistant: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    id: str
    attribute: Attribute
    background: Background | None
    facts: tuple[Fact, ...]
    group: str | None = None
    question: Question | None = None  # whose own session it is
    life: Life | None = None
    day: date | None = None
    earlier: tuple[Fact, ...] = ()  # on the same threads
    avoid: tuple[str, ...] = ()  # subjects
    take: int = 0
    hint: str = ""
    # `planned` draws the rest.
    rounds: tuple[Round, ...] = ()
    need: str = ""
    voice: str = ""

    @property
    def today(self) -> str:
        return full_day(self.day)

    @property
    def events(self) -> list[LifeEvent]:
        return [event for event in self.life.events if self.day and event.day < self.day] if self.life else []

    def planned(self, settings: GenerationSettings) -> "Script":
        rng = Random(f"{self.id} {self.take}")
        size = rng.randint(settings.min_rounds, settings.max_rounds)
        # Lengths are drawn before facts are placed, so the longest message is no likelier than another to
        # hold one.
        words = message_lengths(size, rng)
        places = rng.sample(range(size), size)
        asides = [] if self.facts else places[: rng.randint(1, 3)]
        rounds = []
        for number in range(size):
            facts = tuple(fact for at, fact in enumerate(self.facts) if places[at % size] == number)
            user, assistant = _lines(facts)
            if self.day and number in asides:
                user = (_aside(self.day, rng),)
            rounds.append(Round(max(words[number], _WORDS_A_FACT * len(user) + 10), facts, user, assistant))
        voice = (
            self.life.person.voice
            if self.life
            else cue("voices", Random(self.background.id if self.background else self.group))
        )
        return replace(self, rounds=tuple(rounds), need=cue("needs", rng), voice=voice)


def message_lengths(rounds: int, rng: Random) -> list[int]:
    return [5 * round(rng.triangular(*_PLAIN_WORDS, 35) / 5) for _ in range(rounds)]


def _lines(facts: Sequence[Fact]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    user, assistant = [], []
    for fact in facts:
        kept = must_say(fact) + [fact.thing] * (bool(fact.thing) and fact.speaker == "user")
        when = f" {'When' if fact.status == 'done' else 'When it was to be'}: {fact.date_phrase}." * bool(
            fact.date_phrase
        )
        line = f"{fact.statement}{when} Keep " + ", ".join(f'"{words}"' for words in kept) + "."
        if fact.speaker == "user":
            user.append(f"The user mentions in passing: {line}")
            continue
        assistant.append(
            f"The reply says{', as a numbered list in this order' * (fact.act == 'lists')}: {line}"
        )
        if fact.thing:  # a user model that is shown the value says it first
            user.append(f"The user brings up this, and asks for suggestions: {fact.thing}.")
    return tuple(user), tuple(assistant)


def _aside(day: date, rng: Random) -> str:
    """Filler has dated asides too, or their absence would mark it."""
    when = date_phrase(day - timedelta(days=rng.choice((0, 1, 2, 3, 4, 5, 6, 9, 12, 17, 30))), day)
    return (
        "The user mentions in passing one small, named thing of your invention, off the chat's "
        "matter but in its "
        f'area{", with an amount" * (rng.random() < 0.5)}. When: "{when}".'
    )
