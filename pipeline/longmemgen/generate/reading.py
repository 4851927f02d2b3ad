"""A model reads a finished session for anything else that bears on its question."""

from typing import Literal

from pydantic import BaseModel

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.records import Flag, Question, Session
from longmemgen.llm.model import Ask, BadReply, Model
from longmemgen.text.values import content_words

PROMPT = "chat/read"


class _Finding(BaseModel):
    verdict: Literal["none", "extra", "contradiction"]
    quote: str


async def read_session(session: Session, question: Question, model: Model) -> list[Flag]:
    speaker = session.fact.speaker if session.fact else "user"
    said = [turn.content for turn in session.turns if turn.role == speaker]
    values = {"question": question, "speaker": speaker, "messages": said}
    try:
        finding = await model.ask(Ask(PROMPT, "checker", values, seed_from(session.id), 200, 0.0), _Finding)
    except BadReply as error:
        return [Flag(code="unread", message=f"The session was not read for extra facts: {error}.")]
    if finding.verdict == "none" or _only_restates(finding.quote, question):
        return []
    code = "extra-fact" if finding.verdict == "extra" else "contradiction"
    return [Flag(code=code, message=f"A model found this, which may change the answer: {finding.quote!r}")]


def _only_restates(quote: str, question: Question) -> bool:
    """Small models often report the very facts that they were given as known."""
    known = " ".join(f"{fact.statement} {fact.date_phrase or ''}" for fact in question.facts)
    return set() < content_words(quote) <= content_words(f"{known} by the way")
