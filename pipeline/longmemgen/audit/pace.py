"""Where the pace of a history's sessions changes. Filler that is fitted between fixed days turns there."""

from itertools import pairwise

import numpy as np

from longmemgen.text.bm25 import Floats

_SHORTEST_RUN = 3  # gaps
_LEAST_GAIN = 8  # in log-likelihood; an even pace seldom gives as much


def turning_points(minutes: Floats, most: int) -> list[int]:
    """The sessions that best cut the gaps into runs with one rate each, by binary segmentation.

    Picks that no clear change takes go to the neighbours of those, since a cut can be a session off.
    """
    elapsed = np.concatenate([[0], np.cumsum(np.abs(np.diff(minutes)).clip(min=1))])
    cuts = [0, len(minutes) - 1]
    for _ in range(most):
        runs = [(start, end) for start, end in pairwise(sorted(cuts)) if end - start >= 2 * _SHORTEST_RUN]
        gain, at = max((_best_cut(elapsed, start, end) for start, end in runs), default=(0, 0))
        if not runs or (gain < _LEAST_GAIN and len(cuts) > 2):
            break
        cuts.append(at)
    return list(dict.fromkeys(at + step for step in (0, -1, 1, -2, 2) for at in cuts[2:]))[:most]


def _best_cut(elapsed: Floats, start: int, end: int) -> tuple[float, int]:
    """The gain in log-likelihood, for gaps that are exponential, and the session that gives it."""
    at = np.arange(start + _SHORTEST_RUN, end - _SHORTEST_RUN + 1)
    spans = (start, end), (start, at), (at, end)
    whole, before, after = ((b - a) * np.log((elapsed[b] - elapsed[a]) / (b - a)) for a, b in spans)
    gains = whole - before - after
    return float(gains.max()), int(at[gains.argmax()])
