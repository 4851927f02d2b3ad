"""Verdicts that need no model: on numbers, dates, names, orders and abstentions. In doubt there is none."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

from longmemgen.evaluate.gold import Gold
from longmemgen.formats.locomo import accepted_answers
from longmemgen.shapes import SHAPES, FactTable, GoldAnswer, NotDerivable
from longmemgen.text.dates import MONTHS, long_day
from longmemgen.text.quantities import NUMBER, Quantity, in_one_unit, parse_quantity, with_digits
from longmemgen.text.values import content_words, holds, same, tokens

_MOST_WORDS = 60  # a longer reply may hold the gold in passing, and settle on something else
_MOST_WORDS_IN_A_NAME = 5
_REFUSAL = re.compile(
    r"""(?:\bnot|n['’]t|\bnever|\bcannot|\bunable\ to)\ (?:\w+\ ){0,2}?
        (?:know|mention|recall|remember|say|said|tell|told|specif|provide|determine|find|information|record)
    |\bno\ (?:\w+\ )?(?:information|mention|record|idea)|\bnot\ sure\b|^\W*unknown\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_GOES_ON = re.compile(
    r"\b(?:but|however|though|although|probably|likely|perhaps|maybe|guess|assum\w+)\b", re.I
)
_DOUBT = re.compile(r"\b(?:not|no|never|or|but|instead|than|least|most|over|under|each|per)\b|n['’]t\b", re.I)
_CONCLUDES = re.compile(r"\b(?:answer(?: is\b|:)|therefore,|in conclusion,)", re.IGNORECASE)
_ORDERED = re.compile(r"\border\b|\bsequence\b|earliest to latest|first to last", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*(?:;|,? (?:and )?then |,? and |, |->|→)\s*")
_NUMERIC_DAY = re.compile(r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)\b")
_DAY = re.compile(rf"\b({'|'.join(MONTHS).lower()}) (\d\d?)\b(?: (\d{{4}}))?")


def verdict_by_code(gold: Gold, reply: str) -> bool | None:
    if not (reply := _NUMERIC_DAY.sub(_in_words, reply.strip())):
        return False
    table = fact_table(gold)
    typed = table and _typed(table, gold)
    if table and typed and typed.form in ("withheld", "rubric"):
        own = SHAPES[table.query.operation].accepts(table, reply)
        if own is not None or not gold.abstention:
            return own
    if gold.question_type == "single-session-preference":
        return None
    if len(reply.split()) > _MOST_WORDS:
        return _of_conclusion(gold, reply)
    if gold.abstention:
        return _abstains(reply)
    answers = accepted_answers(gold.answer or "")
    if any(same(reply.rstrip("."), answer) and tokens(reply)[:1] != ("no",) for answer in answers):
        return True
    if _REFUSAL.search(reply):
        values = any(content_words(answer) & content_words(reply) for answer in answers)
        return None if values or _GOES_ON.search(reply) or _REFUSAL.search(gold.answer or "") else False
    if table and typed and typed.form not in ("amount", "date"):
        return SHAPES[table.query.operation].accepts(table, reply)
    verdicts = {_gives(gold, answer.strip().rstrip("."), reply) for answer in answers}
    return True if True in verdicts else None if None in verdicts or not verdicts else False


def _of_conclusion(gold: Gold, reply: str) -> bool | None:
    """Only a yes, since the steps to the gold also count as right, and they lie before the conclusion."""
    *before, last = _CONCLUDES.split(reply.replace("*", ""))
    short = before and len(last.split()) <= _MOST_WORDS
    return verdict_by_code(gold, last.strip(" \n:,")) or None if short else None


def fact_table(gold: Gold) -> FactTable | None:
    facts = gold.facts
    if not (facts and facts.derivation and facts.derivation.operation in SHAPES):
        return None
    return FactTable([each.fact for each in facts.facts], facts.derivation, facts.asked)


def _typed(table: FactTable, gold: Gold) -> GoldAnswer | None:
    """None where the dataset's answer is not the derived one: a reviewer's, or an earlier release's."""
    with suppress(NotDerivable):
        typed = SHAPES[table.query.operation].answer(table)
        return typed if typed.text == gold.answer else None
    return None


def _in_words(day: re.Match[str]) -> str:
    try:
        return long_day(date(*map(int, day.groups())))
    except ValueError:
        return day[0]


def _abstains(reply: str) -> bool | None:
    if _REFUSAL.search(reply):
        return None if _GOES_ON.search(reply) else True
    amount = parse_quantity(reply.rstrip("."))
    if amount and not amount.amount:
        return None  # none at all may be a way to reject the premise
    bare = len(reply.split()) <= _MOST_WORDS_IN_A_NAME and (amount or reply.istitle())
    return (
        False
        if bare and not _DOUBT.search(reply) and tokens(reply) not in (("none",), ("nothing",))
        else None
    )


def _gives(gold: Gold, answer: str, reply: str) -> bool | None:
    if answer.title() in ("Yes", "No"):
        return GoldAnswer(answer.title(), "choice").given_by(reply)
    if _DOUBT.search(reply):
        return None
    if wanted := _DAY.fullmatch(" ".join(tokens(_NUMERIC_DAY.sub(_in_words, answer))).removeprefix("on ")):
        return _gives_day(wanted, reply)
    if quantity := parse_quantity(answer):
        return _gives_amount(gold, quantity, reply)
    parts = tuple(filter(None, _SEPARATOR.split(answer)))
    if not parts or any(len(part.split()) > _MOST_WORDS_IN_A_NAME for part in parts):
        return None
    if len(parts) > 1:
        return _gives_list(parts, reply, ordered=bool(_ORDERED.search(gold.question)))
    return _gives_name(gold, answer, reply)


def _gives_day(wanted: re.Match[str], reply: str) -> bool | None:
    days = set(_DAY.findall(" ".join(tokens(reply))))
    if len(days) != 1:
        return None
    month, day, year = days.pop()
    return (month, int(day)) == (wanted[1], int(wanted[2])) and year in ("", wanted[3] or year)


def _gives_amount(gold: Gold, wanted: Quantity, reply: str) -> bool | None:
    given = parse_quantity(reply.rstrip("."))
    if given is None or in_one_unit([wanted, given]) is None:
        if len(new := _numbers(reply) - (_numbers(gold.question) - {wanted.amount})) != 1:
            return None
        given = wanted.of(new.pop())
        bare = re.fullmatch(NUMBER, with_digits(reply).rstrip("."))
        if wanted.lesser or (wanted.dimension and not bare and not holds(reply, str(given))):
            return None
    if (both := in_one_unit([wanted, given])) is None:
        return None
    gap = abs(both[0].amount - both[1].amount)
    # As for the model judge, a count of days, weeks or months may be off by one.
    forgiven = gold.question_type.startswith("temporal") and both[0].dimension in ("day", "week", "month")
    if gap <= (1 if forgiven else 0):
        return True
    rounded = wanted.amount % 1 and gap < 1
    return None if rounded or wanted.dimension != given.dimension else False


def _numbers(text: str) -> set[Decimal]:
    return {Decimal(number.replace(",", "")) for number in re.findall(NUMBER, with_digits(text))}


def _gives_list(parts: tuple[str, ...], reply: str, *, ordered: bool) -> bool | None:
    said = [each for each in _SEPARATOR.split(reply.rstrip(".")) if each]
    places = [next((at for at, part in enumerate(parts) if same(each, part)), None) for each in said]
    if None not in places:  # it is a list of the same things, and nothing else
        return places == list(range(len(parts))) if ordered else len(set(places)) == len(parts)
    if len(said) > len(parts):
        return None
    return GoldAnswer("; ".join(parts), "order" if ordered else "list", parts).given_by(reply) or None


def _gives_name(gold: Gold, answer: str, reply: str) -> bool | None:
    known = set(tokens(f"{answer} {gold.question}"))
    words = re.findall(r"[^\W\d_]+", reply)
    names = [
        w for w in words[len(words) > 2 :] if w[0].isupper() and w != "I" and not known.issuperset(tokens(w))
    ]
    if holds(reply, answer):
        # The question may offer the answer beside its rival, and a list of guesses settles on none.
        rivals = (
            " or " in gold.question or (names and answer[0].isupper()) or len(_SEPARATOR.split(reply)) > 1
        )
        return None if rivals else True
    # Another proper name is wrong, unless it could be a short form of this one.
    starts = {word[:2] for word in tokens(answer)}
    other = names and not any(word.isupper() or word[:2].casefold() in starts for word in names)
    shares = content_words(answer) & content_words(reply)
    return (
        False
        if other and answer.istitle() and not shares and len(words) <= 2 * _MOST_WORDS_IN_A_NAME
        else None
    )
