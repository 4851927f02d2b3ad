"""Whether the filler reaches a length, and what to do if it does not."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from math import ceil

from longmemgen.corpus import ids
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.layout import Arranger, HistorySpec
from longmemgen.history.mix import capacity, how_to_get
from longmemgen.history.sampler import available

_MARGIN = 1.25  # some new sessions will come after a question's day, or conflict with it


def own_length(arranger: Arranger, spec: HistorySpec) -> int:
    """That of the sessions that a history must hold."""
    if arranger.settings.session_count:
        return len(spec.anchors) + len(spec.needs.first)
    return spec.evidence_tokens + sum(arranger.tokens[at] for at in spec.needs.first)


def require_whole_lives(arranger: Arranger, specs: Sequence[HistorySpec]) -> None:
    if not (length := arranger.settings.length):
        return
    least, name = max((own_length(arranger, spec), spec.name) for spec in specs)
    if least > length[0]:
        raise BadInput(
            "A blind shared history holds all of its person's sessions, since a choice of them would point "
            f"to the evidence. Those of {name} take {least:,} {length[1]}. Give no length, or a longer one."
        )


def require_room(arranger: Arranger, specs: Sequence[HistorySpec], workspace: Workspace) -> None:
    if arranger.settings.length is None:
        return
    wanted, unit = arranger.settings.length
    longest, spec = _shortest(arranger, specs, wanted)
    if longest >= wanted:
        return
    table, shares = arranger.table, arranger.settings.shares
    counts = available(table, spec.needs)
    draws, share = capacity(counts, table.mix)
    name, held = list(shares)[share], sum(map(len, table.shares[share].values()))
    if spec.life and name == ids.SIMULATED:
        have = f"{spec.name} can draw on {counts[share]} of its person's sessions"
    else:
        whom = "the questions of" if arranger.settings.shared else "question"
        have = f"of its {held} sessions, {counts[share]} are free of conflict with {whom} {spec.name}"
    needed = max(draws, 1) * wanted / max(longest, 1) / 100
    more = (
        _to_lengthen_lives(workspace, lacking) if spec.life and each == ids.SIMULATED else how_to_get(each)
        for (each, percent), count in zip(shares.items(), counts, strict=True)
        if (lacking := needed * percent - count) > 0 or each == name
    )
    mix = _roomiest_mix(arranger, specs)
    reaches = (
        all(mix) and _shortest(replace(arranger, table=replace(table, mix=mix)), specs, wanted)[0] >= wanted
    )
    raise BadInput(
        f"The filler pool is too small for {wanted} {unit}: the longest possible history is {longest} "
        f"{unit}. At the mix {_as_typed(shares, table.mix)}, {name} filler runs out first: {have}. "
        f"Run the same build with {f'`--mix {_as_typed(shares, mix)}`, or with ' * reaches}"
        f"`--{unit} {longest}`. Or first get more, with {', and with '.join(dict.fromkeys(more))}."
    )


def _as_typed(sources: Iterable[str], mix: Sequence[int]) -> str:
    return ",".join(f"{source}={percent}" for source, percent in zip(sources, mix, strict=True))


def _roomiest_mix(arranger: Arranger, specs: Sequence[HistorySpec]) -> tuple[int, ...]:
    """The percentages at which all the sources run out together, or as nearly as can be."""
    counts = list(map(min, zip(*(available(arranger.table, spec.needs) for spec in specs), strict=True)))
    seats = sorted((-count / seat, at) for at, count in enumerate(counts) for seat in range(1, 101))[:100]
    return tuple(sum(at == share for _, at in seats) for share in range(len(counts)))


def _to_lengthen_lives(workspace: Workspace, lacking: float) -> str:
    with workspace.store() as store:
        held = [sum(1 for _ in store.filler(life.record.id)) for life in store.lives()]
    fillers = len(held) * (max(held) + ceil(max(lacking, 1) * _MARGIN))
    where = shlex.quote(str(workspace.root))
    return f"`longmemgen generate --lives {len(held)} --fillers {fillers} --workspace {where}`"


def _shortest(arranger: Arranger, specs: Sequence[HistorySpec], enough: int) -> tuple[int, HistorySpec]:
    least = [0, *accumulate(sorted(arranger.tokens))]  # the fewest tokens that so many sessions have
    return min(((_reach(arranger, spec, enough, least), spec) for spec in specs), key=lambda pair: pair[0])


def _reach(arranger: Arranger, spec: HistorySpec, enough: int, least: Sequence[int]) -> int:
    """The longest history that it can have, or any length that is `enough`."""
    table, needs = arranger.table, spec.needs
    draws = capacity(available(table, needs), table.mix)[0]
    if arranger.settings.session_count:
        return own_length(arranger, spec) + draws - table.turns_spared(needs, draws)
    total = spec.evidence_tokens
    if total + least[max(draws - needs.spared, 0)] >= enough:
        return enough
    for _, session in arranger.filler(spec, arranger.timeline(spec)):
        if (total := total + arranger.tokens[session]) >= enough:
            break
    return total
