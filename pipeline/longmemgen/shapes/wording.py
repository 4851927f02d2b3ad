"""Which facts a question names."""

from collections.abc import Sequence

from longmemgen.corpus.records import Fact
from longmemgen.text.values import content_words, tokens


def own_words(fact: Fact, facts: Sequence[Fact]) -> set[str]:
    """The words of a fact's statement that no other has. "New" and "old" count, as they tell things apart."""
    others = {word for other in facts if other.key != fact.key for word in tokens(other.statement)}
    said = content_words(fact.statement) | ({"new", "old"} & set(tokens(fact.statement)))
    return {word for word in said - others if not word[0].isdigit()}


def unnamed(text: str, facts: Sequence[Fact]) -> list[Fact]:
    """The facts of which the text has no word.

    A typed fact may be put in other words: the checker tests that.
    """
    words = set(tokens(text))
    return [
        fact
        for fact in facts
        if not fact.kind and not words & (own_words(fact, facts) or content_words(fact.name))
    ]
