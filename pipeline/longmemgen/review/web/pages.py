"""Jinja templates, with everything that users and models wrote escaped."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from longmemgen.corpus import ids
from longmemgen.corpus.decisions import STATES
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.records import KINDS, MAX_FACTS, QUESTION_TYPES, Derivation
from longmemgen.corpus.workspace import shipped
from longmemgen.shapes import SHAPES

# The number keys reject with these, so they stay in this order. A session's reason is its next take's hint.
REASONS = {
    "question": (
        "The answer is wrong or not the only one",
        "It can be answered without the history",
        "It is too vague",
        "Nobody would ask it this way",
        "It repeats another question",
        "It does not test its type",
    ),
    "session": (
        "State the fact exactly, with its date",
        "Leave out anything else that bears on the question",
        "Mention the fact in passing, while asking for something else",
        "Keep the user and the assistant in their roles",
        "Write the user's turns in plain, everyday words",
        "Do not repeat earlier turns",
    ),
}


class Pages:
    def __init__(self, ontology: Ontology) -> None:
        self._jinja = Environment(
            loader=FileSystemLoader(shipped("review") / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        by_category = groupby(ontology.attributes.values(), key=lambda attribute: attribute.category)
        self._jinja.filters.update(marked=marked, turn_named=turn_named)
        self._jinja.globals.update(
            categories=[(name, [each.path for each in members]) for name, members in by_category],
            attributes=ontology.attributes,
            kinds=KINDS,
            max_facts=MAX_FACTS,
            shapes=SHAPES.values(),
            derivation_fields=Derivation.model_json_schema()["properties"],
            is_abstention=ids.is_abstention,
            reasons=REASONS,
            states=STATES,
            types=QUESTION_TYPES,
        )

    def render(self, name: str, **values: Any) -> str:
        return self._jinja.get_template(f"{name}.html").render(**values)


def marked(text: str, quotes: Iterable[str], most: int = 0) -> list[tuple[str, bool]]:
    """Split a text into runs, each with whether to highlight it. Templates escape the runs."""
    patterns = [re.escape(quote) for quote in sorted(filter(None, quotes), key=len, reverse=True)]
    if not patterns:
        return [(text, False)]
    # One quote is a label, which is exact. Values in a background are whole words in any letter case.
    pattern = f"({patterns[0]})" if most else rf"(?i)(?<!\w)({'|'.join(patterns)})(?!\w)"
    return [(run, bool(place % 2)) for place, run in enumerate(re.split(pattern, text, maxsplit=most))]


def turn_named(flag: dict[str, Any]) -> int | None:
    match = re.search(r"\b[Tt]urn (\d+)", flag["message"])
    return int(match[1]) if match else None
