"""The rules of question and session ids. They are LongMemEval's, whose scripts read meaning from them.

`answer_` starts the id of evidence, `_abs` ends that of an abstention question, filler starts with the name
of its source unless it is simulated, and siblings differ in a last `_N`.
"""

import re
from collections.abc import Iterable

from longmemgen.corpus.errors import BadInput

SIMULATED = "simulated"
BUILT_IN_SOURCES = ("sharegpt", "ultrachat", "tasks", "knowledge")
# Ids like chat_1 to chat_900 share a stem without being about one thing.
LARGEST_FAMILY = 24

_MARKS = re.compile(r"answer_?|_abs(?=_|$)", re.IGNORECASE)
_SIBLING = re.compile(r"(.+)_\d+")
_SOURCE_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


def is_abstention(question_id: str) -> bool:
    return question_id.endswith("_abs")


def question_stem(question_id: str) -> str:
    """What a question shares with its abstention twin."""
    return question_id.removesuffix("_abs")


def question_id(stem: str, *, abstention: bool) -> str:
    """The id of a question or of its twin. `stem` may be either's id."""
    return question_stem(stem) + ("_abs" if abstention else "")


def as_evidence(session_id: str) -> str:
    return f"answer_{session_id}"


def as_filler(session_id: str) -> str:
    return session_id.removeprefix("answer_")


def marks_evidence(session_id: str) -> bool:
    """LongMemEval's scripts take any id that holds "answer" for evidence."""
    return "answer" in session_id


def unmarked(session_id: str) -> str:
    """Drop all that tells of evidence or abstention, wherever it stands."""
    while (shorter := _MARKS.sub("", session_id)) != session_id:
        session_id = shorter
    return session_id


def source_name(typed: str) -> str:
    """Check the name that a user gives to a source of filler. It starts ids, and names a share of the mix."""
    name = typed.strip().lower()
    if not _SOURCE_NAME.fullmatch(name) or unmarked(name) != name:
        raise BadInput(
            f"{typed[:60]!r} cannot name a source of filler. Start with a letter, use up to 40 of a-z, 0-9, "
            "'-' and '_', and leave out 'answer' and '_abs', which mark evidence."
        )
    return name


def filler_id(source: str, stem: str) -> str:
    return stem if source == SIMULATED else f"{source}_{stem}"


def source_of(session_id: str, named: Iterable[str] = ()) -> str:
    """The source that an id starts with, evidence or not. `named` are known beside the built-in ones."""
    name = as_filler(session_id.lower())
    fitting = (source for source in (*BUILT_IN_SOURCES, *named) if name.startswith(f"{source}_"))
    return max(fitting, key=len, default=SIMULATED)


def group_of(session_id: str, named: Iterable[str] = ()) -> str | None:
    """The stem that `85a1be56_1` shares with `85a1be56_2`, or one piece of a ShareGPT chat with the next."""
    match = _SIBLING.fullmatch(session_id)
    return match[1] if match and match[1].lower() not in (*BUILT_IN_SOURCES, *named) else None


def family(session_id: str, group: str | None = None, named: Iterable[str] = ()) -> str:
    """Shared by sessions written from one set of facts, abstention twins included."""
    name = unmarked(group or session_id)
    return name if group else group_of(name, named) or name
