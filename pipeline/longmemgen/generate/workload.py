"""The size of each kind of job, by prompt, if it passes at the first try."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from longmemgen.corpus.records import Derivation, Fact
from longmemgen.generate import backgrounds, life_jobs, questions, session_jobs, sessions, verify
from longmemgen.generate.closest import CLOSEST
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.calls import ModelRole
from longmemgen.shapes import FactTable

PERSON, OUTLINE = life_jobs.PROMPTS
WHOLE, USER, REPLY = sessions.PROMPTS
ERRAND_WHOLE, ERRAND_USER, _ = session_jobs.STAND_IN_PROMPTS
ANSWER, COMPARE = verify.PROMPTS

_TOKENS_A_WORD = 1.35
_USER_WORDS = 50
_PROFILE = 350  # tokens, with the events so far
_FACT = 55  # as a session is told of it
_MOST_NEAR_MISSES = 4
_COMPARED = 0.3  # of the checker's answers, code cannot judge this share


@dataclass
class Load:
    items: float = 0  # what the calls make; they measure how far a pilot can be trusted
    calls: float = 0
    prompt_tokens: float = 0
    output_tokens: float = 0


class Workload:
    """Each method adds `share` jobs. The figures are the shipped prompts' sizes in tokens."""

    def __init__(self, settings: GenerationSettings, *, life: bool, friend: bool) -> None:
        self.loads: dict[tuple[ModelRole, str], Load] = defaultdict(Load)
        self._settings, self._life, self._friend = settings, life, friend
        words = settings.background_words
        self._background = _TOKENS_A_WORD * (min(words, backgrounds.WORDS_IN_A_LIFE) if life else words)
        self._lengths = range(settings.min_rounds, settings.max_rounds + 1)
        self._rounds = sum(self._lengths) / len(self._lengths)
        self._said = _TOKENS_A_WORD * _USER_WORDS
        self._reply = _TOKENS_A_WORD * min(settings.reply_words, sessions.FRIEND_WORDS if friend else 10**6)

    def person(self, share: float) -> None:
        self._add("background", PERSON, share, 1, 380, 300 + 220 * self._settings.life_years)

    def outline(self, share: float, storylines: int) -> None:
        self._add("background", OUTLINE, share, 1, 350 + _PROFILE + 60 * storylines, 25 * storylines)

    def background(self, share: float) -> None:
        self._add("background", backgrounds.PROMPT, share, 1, 140 + self._life * _PROFILE, self._background)

    def table(self, share: float, facts: int, asked: int) -> None:
        about = _PROFILE if self._life else self._background
        shown = 640 + about + 30 * facts + 35 * asked
        self._add("question", questions.PROMPT, share, 1, shown, 30 + 40 * facts + 35 * asked)

    def session(self, share: float, facts: float) -> None:
        setting = 330 + self._background + self._life * _PROFILE
        if self._settings.sessions == "whole":
            self._whole("user", WHOLE, share, setting + 130 + _FACT * facts)
        else:
            self._turns("user", USER, "assistant", share, setting + _FACT * facts / self._rounds)
        if self._life:
            read = self._rounds * (self._said + self._friend * self._reply)
            self._add("checker", session_jobs.READ_PROMPT, share, 1, 350 + _PROFILE + read + 25 * facts, 15)

    def stand_in(self, share: float) -> None:
        if self._settings.sessions == "whole":
            self._whole("stand_in", ERRAND_WHOLE, share, 250)
        else:
            self._turns("stand_in", ERRAND_USER, "stand_in", share, 220)

    def verification(
        self, share: float, facts: Sequence[Fact], query: Derivation, asked: date | None, twin: bool
    ) -> None:
        """`facts` are the whole table's. The checker reads all sessions, then none, then all but one."""
        table, testable = FactTable(facts, query, asked), query.operation != "absent"
        chats, needed = (len({f.session or f.key for f in some}) for some in (table.facts, table.passing))
        if self._life:
            chats = min(chats, needed + _MOST_NEAR_MISSES) + CLOSEST
        left_out = testable * min(verify.MOST_LEFT_OUT, needed)
        calls, trials = 1 + testable + left_out, 1 + twin
        read = (chats + left_out * (chats - 1)) * self._rounds * (self._said + self._reply + 8)
        self._add(
            "checker", ANSWER, share, trials * calls, trials * (220 * calls + read), trials * calls * 90
        )
        compared = trials * _COMPARED
        self._add("checker", COMPARE, share, compared, compared * 170, compared * 8)

    def _whole(self, role: ModelRole, prompt: str, share: float, setting: float) -> None:
        output = self._rounds * (self._said + self._reply + 10)
        self._add(role, prompt, share, 1, setting + 15 * self._rounds, output)

    def _turns(self, role: ModelRole, prompt: str, replier: ModelRole, share: float, setting: float) -> None:
        rounds = self._rounds
        earlier = (
            sum(n * (n - 1) / 2 for n in self._lengths) / len(self._lengths) * (self._said + self._reply)
        )
        self._add(role, prompt, share, rounds, rounds * setting + earlier, rounds * self._said)
        self._add(replier, REPLY, share, rounds, rounds * (60 + self._said) + earlier, rounds * self._reply)

    def _add(
        self, role: ModelRole, prompt: str, share: float, calls: float, shown: float, output: float
    ) -> None:
        load = self.loads[role, prompt]
        load.items += share
        load.calls += share * calls
        load.prompt_tokens += share * shown
        load.output_tokens += share * output
