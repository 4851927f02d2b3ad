"""The share of filler that each source gives, and the order in which they take turns."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import STAND_IN_FOR

# A mix of the usual sources is always kept as their three numbers, however it was written.
Mix = tuple[int, int, int] | dict[str, int]
USUAL = ("sharegpt", "ultrachat", ids.SIMULATED)

_FORM = (
    "give whole percentages that add up to 100, by source like wildchat=50,simulated=50, "
    "or as ShareGPT/UltraChat/simulated like 25/25/50"
)


def parse_mix(value: object) -> Mix:
    if isinstance(value, str):
        words = re.split(r"\s*[/,;:]\s*|\s+", re.sub(r"\s*=\s*", "=", " ".join(value.split())))
        pairs = [word.partition("=")[::2] for word in words] if "=" in value else _usual(words)
    else:
        pairs = list(value.items()) if isinstance(value, Mapping) else _usual(value)
    percents = [str(percent).removesuffix("%") for _, percent in pairs]
    if not all(each.isdecimal() and len(each) <= 3 for each in percents) or sum(map(int, percents)) != 100:
        raise ValueError(_FORM)
    try:
        names = [ids.source_name(str(name)) for name, _ in pairs]
    except BadInput as error:
        raise ValueError(str(error).removesuffix(".")) from None
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{twice[0]} is there twice")
    named = {name: share for name, share in sorted(zip(names, map(int, percents), strict=True)) if share}
    first, second, third = (named.get(name, 0) for name in USUAL)
    return (first, second, third) if first + second + third == 100 else named


def _usual(percents: object) -> list[tuple[str, str]]:
    if not isinstance(percents, list | tuple) or len(percents) != len(USUAL):
        raise ValueError(_FORM)
    return list(zip(USUAL, percents, strict=True))


def shares_of(mix: Mix) -> dict[str, int]:
    return mix if isinstance(mix, dict) else {n: share for n, share in zip(USUAL, mix, strict=True) if share}


def drawn_for(name: str, shares: Mapping[str, int]) -> list[str]:
    """The sources behind one share. A stand-in is drawn only when its real corpus has run out."""
    return [name, *(each for each, real in STAND_IN_FOR.items() if real == name and each not in shares)]


def require_sources(shares: Mapping[str, int], present: set[str]) -> None:
    """Refuse a misspelt name before the pool is indexed, which can take minutes."""
    if unknown := sorted(shares.keys() - {*present, *USUAL}):
        raise BadInput(
            f"The mix names {unknown[0]}, but the workspace's filler is {', '.join(sorted(present))}. "
            f"Correct the name, or get some with {how_to_get(unknown[0])}."
        )


def how_to_get(name: str) -> str:
    if name == ids.SIMULATED:
        return "`longmemgen generate --fillers N` or `longmemgen import longmemeval FILE --only filler`"
    if name in USUAL:
        return "`make fillers`, or `longmemgen import sharegpt FILE` and `longmemgen import ultrachat FILE`"
    if name in STAND_IN_FOR:
        return "`longmemgen generate --stand-ins N`"
    return f"`longmemgen import chats FILE --as {name}`"


@cache
def turn_order(mix: tuple[int, ...]) -> tuple[int, ...]:
    """The share that each of 100 draws goes to. Every prefix keeps each share within one of its quota."""
    counts, order = [0] * len(mix), []
    for total in range(1, 101):
        allowed = [share for share, percent in enumerate(mix) if 100 * counts[share] < total * percent]
        # Balinski and Young's quota method: of those not yet ahead, the one that falls behind soonest.
        share = min(allowed, key=lambda each: (counts[each] + 1) / mix[each])
        counts[share] += 1
        order.append(share)
    return tuple(order)


def capacity(counts: Sequence[int], mix: tuple[int, ...]) -> tuple[int, int]:
    """How much filler these counts give at this mix, and the share that then runs out."""
    order = turn_order(mix)
    ends = []
    for share, (count, percent) in enumerate(zip(counts, mix, strict=True)):
        rounds, rest = divmod(count, percent)
        ends.append((100 * rounds + [at for at, each in enumerate(order) if each == share][rest], share))
    return min(ends)
