"""Jinja templates, with everything that users and models wrote escaped."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from longmemgen.corpus import ids
from longmemgen.corpus.decisions import STATES
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.records import (
    KINDS,
    MAX_FACTS,
    QUESTION_TYPES,
    Act,
    Derivation,
    Fact,
    Status,
    TimeUnit,
)
from longmemgen.corpus.workspace import shipped
from longmemgen.review.session import WRONG_GOLD
from longmemgen.shapes import SHAPES

# The number keys reject with these, so they stay in this order. A session's reason is its next take's hint.
REASONS = {
    "question": (
        WRONG_GOLD,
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
            shapes=[
                (kind, [each for each in SHAPES.values() if each.type == kind]) for kind in QUESTION_TYPES
            ],
            no_query=Derivation(operation="lookup").model_dump(mode="json"),
            no_fact={name: field.default for name, field in Fact.model_fields.items()}
            | {"key": None, "statement": "", "value": ""},
            statuses=get_args(Status),
            acts=get_args(Act),
            units=get_args(TimeUnit),
            is_abstention=ids.is_abstention,
            reasons=REASONS,
            states=STATES,
            types=QUESTION_TYPES,
        )

    def render(self, name: str, **values: Any) -> str:
        return self._jinja.get_template(f"{name}.html").render(**values)


def marked(text: str, quotes: Iterable[str], exact: bool = False) -> list[tuple[str, bool]]:
    """Split a text into runs, each with whether to highlight it. Templates escape the runs."""
    patterns = [re.escape(quote) for quote in sorted(filter(None, quotes), key=len, reverse=True)]
    if not patterns:
        return [(text, False)]
    # Labels are exact, and there once each. Values in a background are whole words in any letter case.
    pattern = f"({'|'.join(patterns)})" if exact else rf"(?i)(?<!\w)({'|'.join(patterns)})(?!\w)"
    runs = re.split(pattern, text, maxsplit=len(patterns) * exact)
    return [(run, bool(place % 2)) for place, run in enumerate(runs)]


def turn_named(flag: dict[str, Any]) -> int | None:
    match = re.search(r"\b[Tt]urn (\d+)", flag["message"])
    return int(match[1]) if match else None
