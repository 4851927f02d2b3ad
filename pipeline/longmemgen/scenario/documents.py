"""The text of a pasted document. Code writes its rows, so they cost a model nothing."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from random import Random

from longmemgen.corpus.records import Document, Entry, Fact, Session, Turn
from longmemgen.text.languages import number_in, short_day_in

_OTHER_ROWS = (70, 100)
DOCUMENT_TOKENS = 1700  # for estimates
_LEFT_OUT = "\n\n[The pasted document is here. Its rows need no checking.]"


def drawn_amount(low: Decimal, high: Decimal, places: int, rng: Random) -> Decimal:
    least, most = sorted(max(1, int(each.scaleb(places))) for each in (low, high))
    return Decimal(rng.randint(least, most)).scaleb(-places)


def rows_of(document: Document, language: str) -> list[tuple[Entry, tuple[str, ...]]]:
    """Its own entries, among others that follow from its seed, each with its cells."""
    rng, days = Random(document.seed), (document.until - document.since).days + 1
    others = [
        Entry(
            day=document.since + timedelta(days=rng.randrange(days)),
            label=usual.label,
            amount=drawn_amount(usual.low, usual.high, document.places, rng),
        )
        for usual in rng.choices(document.usual, k=rng.randint(*_OTHER_ROWS) if document.usual else 0)
    ]
    entries = sorted([*document.entries, *others], key=lambda entry: (entry.day, rng.random()))
    return [
        (
            each,
            (short_day_in(each.day, language), each.label, number_in(each.amount, language, document.places)),
        )
        for each in entries
    ]


@lru_cache(maxsize=512)  # each pass over a life looks for these in its sessions
def rendered(document: Document, language: str) -> str:
    rows = (cells for _, cells in rows_of(document, language))
    return "\n".join(" | ".join(row) for row in (document.columns, *rows))


def attachment(fact: Fact) -> str:
    """What follows the user's own words in the turn that tells a fact."""
    return f"\n\n{rendered(fact.document, fact.language)}" if fact.document else ""


def lacks_document(text: str, fact: Fact) -> bool:
    return bool(fact.document) and " ".join(attachment(fact).split()) not in " ".join(text.split())


def without_documents(session: Session) -> Sequence[Turn]:
    turns = session.turns
    for text in filter(None, (attachment(each.fact) for each in session.tellings)):
        turns = tuple(
            turn.model_copy(update={"content": turn.content.replace(text, _LEFT_OUT)}) for turn in turns
        )
    return turns
