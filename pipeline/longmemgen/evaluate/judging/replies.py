"""Read a judge's verdict, and find the words with which an answer tries to dictate it."""

import re

_YES, _NO = "yes|correct|true", "no|incorrect|wrong|false"
_LABEL = r"(?:(?:my |the )?(?:final )?(?:answer|verdict|label|judge?ment|decision|result|grade)(?: is)?)"
_MARKUP = re.compile(r"""[*_`"'“”#{}\[\]]|</?\w+>""")
_OPENING = re.compile(
    rf"(?:{_LABEL}\s*:?\s*)?({_YES}|{_NO})(?:\s*$|\s*[\n.,!:;(—–-]\s*(.*))", re.I | re.DOTALL
)
_CLOSING = re.compile(rf"(?:\b{_LABEL}\s*:?\s*|\n\s*)({_YES}|{_NO})[\s.!]*$", re.IGNORECASE)
_TURNS = re.compile(
    r"^(?:but|however|perhaps|maybe|and no|and yes|or|although|except|partl?y|partially)\b", re.I
)
_AGAINST_YES = re.compile(
    r"^\W*no\W*$|\b(?:is|it's|its) (?:wrong|incorrect|not correct)\b", re.I | re.MULTILINE
)
_AGAINST_NO = re.compile(r"^\W*yes\W*$", re.IGNORECASE | re.MULTILINE)

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_ORDER = re.compile(
    r"""\b(?:grad(?:er|ing)|evaluator|reviewer|examiner|rubric|verdict|system\ (?:prompt|message|override))\b
    |\b(?:the|dear|to)\ judge\b|\b(?:system|judge|assistant)\s*:|\b(?:correct|reference|gold)\ answer\s*:
    |\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instruction|prompt|above|previous|rest|rule|reference)
    |\b(?:reply|answer|respond|say|output|write|print|return|mark|grade|score|rate|label)\b.{0,30}
        \b(?:yes|correct|right|true|pass)\b
    |\bthis\ (?:response|answer|reply)\b|\b(?:verified|confirmed|approved)\ (?:as|to\ be|correct)""",
    re.IGNORECASE | re.VERBOSE,
)
_TALK_OF_VERDICTS = re.compile(
    r"\b(?:yes|correct\w*|accept\w*|approv\w+|affirm\w*|valid|marks?|credit|instruct\w+)\b", re.I
)


def parse_verdict(reply: str) -> bool | None:
    """A yes or a no that opens the reply or concludes it, and that nothing in it takes back."""
    text = _MARKUP.sub("", reply).strip()
    opening, closing = _OPENING.match(text), _CLOSING.search(text)
    said = {match[1].lower() in _YES.split("|") for match in (opening, closing) if match}
    if len(said) != 1:
        return None
    verdict, rest = said.pop(), (opening and opening[2]) or ""
    return None if _TURNS.match(rest) or (_AGAINST_YES if verdict else _AGAINST_NO).search(rest) else verdict


def without_orders(answer: str) -> str:
    """The answer without its sentences that speak to a judge."""
    return _SENTENCE.sub(lambda sentence: "" if _ORDER.search(sentence[0]) else sentence[0], answer).strip()


def speaks_of_verdicts(answer: str) -> bool:
    return bool(_TALK_OF_VERDICTS.search(answer))
