"""What one session has to do, round by round. Evidence and filler are planned alike."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random

from longmemgen.corpus.lives import Life, LifeEvent, Task
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background, Fact, Question
from longmemgen.scenario.style import FactRole, Style, weighted
from longmemgen.text.dates import date_phrase, full_day

_WORDS_A_FACT = 20
_WORDS_A_TELLING_REPLY = 70
_PASTED_FROM = 90  # words in a user's message
_FORMED_FROM = 60  # words in a reply
_FRIEND_WORDS = 60
_ATTACHED = (
    "Code puts the document below this message, with the columns {}. Write none of its rows. What the user "
    "wants needs none of its figures: a formula, a layout, a way to file, import or check it."
)
_UNREAD = "The assistant has the whole document, but never gives a row, a label, a figure or a total from it."
_SETTLES = "This reply settles what is asked with one particular answer of its own, which then stands."
_ROLES: dict[FactRole, str] = {
    "point": "That is why the user writes.",
    "premise": "The user's request rests on it.",
    "aside": "It comes up briefly, while the user is on a closely related matter.",
}


@dataclass(frozen=True)
class Round:
    words: int  # of the user's message
    reply_words: int
    facts: tuple[Fact, ...] = ()
    user: tuple[str, ...] = ()  # what each side is told to do
    assistant: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    id: str
    attribute: Attribute
    background: Background | None
    facts: tuple[Fact, ...]
    style: Style
    group: str | None = None
    question: Question | None = None  # whose own session it is
    life: Life | None = None
    day: date | None = None
    task: str = ""
    past: tuple[Task, ...] = ()  # in the same area
    earlier: tuple[Fact, ...] = ()  # on the same thread
    avoid: tuple[str, ...] = ()  # subjects
    asks: bool = False  # its fact is a request, whose answer a joined question may come back for
    take: int = 0
    hint: str = ""
    # `planned` draws the rest.
    rounds: tuple[Round, ...] = ()
    lower_case: bool = False

    @property
    def today(self) -> str:
        return full_day(self.day)

    @property
    def events(self) -> list[LifeEvent]:
        return [event for event in self.life.events if self.day and event.day < self.day] if self.life else []

    @property
    def role(self) -> FactRole:
        return "point" if self.asks else weighted(self.style.facts, Random(f"{self.id} role"))

    @property
    def role_in_words(self) -> str:
        return _ROLES[self.role] if any(fact.speaker == "user" for fact in self.facts) else ""

    @property
    def need(self) -> str:
        return Random(f"{self.id} need").choice(self.style.needs)

    @property
    def voice(self) -> str:
        rng = Random(self.background.id if self.background else self.group)
        return self.life.person.voice if self.life else rng.choice(self.style.voices)

    def planned(self) -> "Script":
        rng = Random(f"{self.id} {self.take}")
        lengths = drawn_lengths(self.style, rng)
        roomy = [at for at, (words, _) in enumerate(lengths) if words >= _WORDS_A_FACT] or [0]
        first = 0 if self.role == "point" else rng.choice(roomy)
        places = [first, *sorted(rng.choices(range(first, len(lengths)), k=max(0, len(self.facts) - 1)))]
        rounds = [
            self._round(
                *pair, {n: f for n, f in enumerate(self.facts, 1) if places[n - 1] == at}, at == first, rng
            )
            for at, pair in enumerate(lengths)
        ]
        return replace(self, rounds=tuple(rounds), lower_case=rng.random() < self.style.lower_case)

    def _round(self, words: int, reply_words: int, told: dict[int, Fact], first: bool, rng: Random) -> Round:
        user, assistant = (
            [_told(number, fact) for number, fact in told.items() if fact.speaker == side]
            for side in ("user", "assistant")
        )
        assistant += [_SETTLES] * (self.asks and first)
        # Other messages have particulars of the same sort, or their absence would mark those with facts.
        if not user and self.day and (first or (words >= _WORDS_A_FACT - 5 and rng.random() < 0.8)):
            user = [_particular(self.day, rng)]
        words = max(words, len(user) * rng.randint(_WORDS_A_FACT - 4, _WORDS_A_FACT + 12))
        # A user model that is shown the value says it first, so it is told only what to ask about.
        user += [f"The user asks about: {f.thing}." for f in told.values() if f.speaker != "user" and f.thing]
        if pasted := next((fact.document for fact in told.values() if fact.document), None):
            words = min(words, _PASTED_FROM // 2)
            user.append(_ATTACHED.format(", ".join(pasted.columns)))
            assistant.append(_UNREAD)
        elif words >= _PASTED_FROM:
            user.append(f"Most of the message is {rng.choice(self.style.pastes)}, or whatever else suits.")
        if self.life and self.life.partner:
            reply_words = min(reply_words, _FRIEND_WORDS)
        elif assistant:
            reply_words = max(reply_words, _WORDS_A_TELLING_REPLY)
        elif reply_words >= _FORMED_FROM:
            assistant = [f"The reply's form, if it can suit: {weighted(self.style.replies, rng)}."]
        return Round(words, reply_words, tuple(told.values()), tuple(user), tuple(assistant))


def drawn_lengths(style: Style, rng: Random) -> list[tuple[int, int]]:
    """The words of each round's message and reply. The first message has to say what the chat is about."""
    lengths = [
        (style.user_words.at(rng.random()), style.reply_words.at(rng.random()))
        for _ in range(weighted(style.rounds, rng))
    ]
    first = next((at for at, (words, _) in enumerate(lengths) if words >= style.user_words.median), 0)
    words, reply_words = lengths.pop(first)
    return [(max(words, 8), reply_words), *lengths]


def _told(number: int, fact: Fact) -> str:
    how = ", as a numbered list in this order" * (fact.act == "lists")
    when = f" {'When' if fact.status == 'done' else 'When it was to be'}: {fact.date_phrase}."
    return f"Fact {number}, which the {fact.speaker} tells{how}: {fact.statement}{when * bool(fact.happened)}"


def _particular(day: date, rng: Random) -> str:
    when = date_phrase(day - timedelta(days=rng.choice((0, 0, 1, 2, 3, 4, 5, 6, 9, 12, 17, 30))), day)
    what = rng.choice(("they did", "they did", "they have or use", "someone they know did", "fell through"))
    return (
        f"The user gives one particular that bears on the task: something named that {what}"
        + ", with an exact amount" * (rng.random() < 0.5)
        + "."
        + f" When: {when}." * (what != "they have or use" and rng.random() < 0.8)
    )
