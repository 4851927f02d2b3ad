"""The sessions of a life that are likeliest to hold a stray fact on a question."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest

from longmemgen.corpus.ready import Case
from longmemgen.corpus.records import Session
from longmemgen.text.values import content_words

CLOSEST = 2


class ClosestSessions:
    def __init__(self, sessions: Iterable[Session]) -> None:
        self._read = [
            (
                session,
                content_words(" ".join(turn.content for turn in session.turns if turn.role == "user")),
                {each.fact.kind for each in session.tellings},
            )
            for session in sessions
        ]
        self._holders = Counter(word for _, words, _ in self._read for word in words)

    def to(self, case: Case) -> tuple[Session, ...]:
        """None is on the question's own thread, whose other facts could stand in for one that is left out."""
        question = case.question.record
        asked, own = content_words(question.text), {fact.kind for fact in question.facts}
        scored = (
            (sum(10**6 // self._holders[word] for word in asked & words), session)
            for session, words, kinds in self._read
            if not kinds & own and session.day and question.asked and session.day < question.asked
        )
        return tuple(session for _, session in nlargest(CLOSEST, scored, key=lambda pair: pair[0]))
