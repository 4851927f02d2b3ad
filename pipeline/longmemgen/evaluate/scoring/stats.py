"""Rates with their intervals, and the paired test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean, harmonic_mean

from longmemgen.corpus.statistics import wilson

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Rate":
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def ci95(self) -> tuple[float, float] | None:
        return wilson(self.hits / self.total, self.total) if self.total else None

    def as_accuracy(self) -> dict[str, object]:
        return {"total": self.total, "correct": self.hits, "accuracy": self.value, "ci95": self.ci95}

    def as_rate(self) -> dict[str, object]:
        return {"total": self.total, "count": self.hits, "rate": self.value, "ci95": self.ci95}


def mean_of_rates(rates: Sequence[Rate]) -> tuple[float, tuple[float, float]]:
    """The unweighted mean, with Wilson's interval at the sample size that its weights amount to (Kish's)."""
    mean = fmean(rate.hits / rate.total for rate in rates)
    return mean, wilson(mean, len(rates) * harmonic_mean([rate.total for rate in rates]))


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value: how often fair coins split the disagreements at least this unevenly."""
    from scipy.stats import binomtest  # it takes a second to load, and only `compare` needs it

    return float(binomtest(only_a, only_a + only_b).pvalue) if only_a + only_b else 1.0


def paired_difference(only_a: int, only_b: int, total: int) -> tuple[float, float]:
    """Agresti and Min's 95% interval for accuracy A minus accuracy B on the same questions."""
    a, b, size = only_a + 0.5, only_b + 0.5, total + 2
    reach = _Z * sqrt(a + b - (a - b) ** 2 / size) / size
    return max(-1.0, (a - b) / size - reach), min(1.0, (a - b) / size + reach)
