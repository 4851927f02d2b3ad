"""A whole memory system, to copy: it recalls the turns that share the most words with the question."""

import re

from longmemgen.evaluate import Memory, Question, Session


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


class KeywordMemory:
    def reset(self) -> None:
        self.entries: list[tuple[set[str], Memory]] = []

    def add(self, session: Session) -> None:
        for number, turn in enumerate(session.turns):
            if turn.role == "user":
                self.entries.append((words(turn.content), Memory(turn.content, session.id, [number])))

    def recall(self, question: Question) -> list[Memory]:
        wanted = words(question.text)
        ranked = sorted(self.entries, key=lambda entry: len(entry[0] & wanted), reverse=True)
        return [memory for held, memory in ranked if held & wanted]
