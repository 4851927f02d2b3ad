"""The rows that the terminal and the HTML report both show."""

from longmemgen.audit.probes import BLIND_PROBES, BM25_PROBES, FAIR_POSITION, Probe, ProbeRate
from longmemgen.audit.run import Audit

PROBE_COLUMNS = ["Probe", "Picks", "Multi", "Chance", "Single", "Chance", ""]
NO_PROBES = "No history has both known evidence and filler, so the probes have nothing to measure."


def verdict(audit: Audit) -> str:
    errors = {name for code in audit.errors for name in audit.details[code]}
    warned = {name for code in audit.warnings for name in audit.details[code]}
    counts = f"Questions: {audit.instances}. With errors: {len(errors)}. With warnings: {len(warned)}."
    exposing = [name for name, probe in audit.probes.items() if _remark(probe)]
    return f"{counts} Probes that warn: {', '.join(exposing)}." if exposing else counts


def has_filler(audit: Audit) -> bool:
    """Whether any history has both evidence and something to hide it in."""
    return audit.probes["position"].questions > 0


def probe_legend(audit: Audit) -> str:
    twin = audit.probes["twin"]
    return (
        "How often five sessions, picked without reading the question, hold all the evidence. "
        f"Multi: the {twin.questions} questions with several evidence sessions. "
        f"Single: the {twin.single.questions if twin.single else 0} with one."
    )


def probe_rows(audit: Audit) -> list[list[object]]:
    rows: list[list[object]] = []
    for name, picks in BLIND_PROBES.items():
        probe = audit.probes[name]
        rows.append([name, picks, *_percents(probe), *_percents(probe.single), _remark(probe)])
    return rows


def other_probes(audit: Audit) -> list[str]:
    position, lines = audit.probes["position"], []
    if position.score is not None:
        unfair = " Warning: outside {} to {}.".format(*FAIR_POSITION) if position.warning else ""
        lines.append(f"Mean evidence position: {position.score:.2f} (chance 0.50).{unfair}")
    for name, label in BM25_PROBES.items():
        if questions := audit.probes[name].questions:
            score, chance = _percents(audit.probes[name])
            lines.append(f"{label}: recall_all@5 {score} (chance {chance}) on {questions} questions.")
    return lines


def _percents(rate: ProbeRate | None) -> list[str]:
    if not rate or not rate.questions:
        return ["-", "-"]
    return [f"{share or 0:.1%}" for share in (rate.score, rate.chance)]


def _remark(probe: Probe) -> str:
    return "warning" if probe.warning or (probe.single and probe.single.warning) else ""
