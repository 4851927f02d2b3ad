"""Review's figures, and the same as tables of text for the terminal and the page."""

from dataclasses import dataclass

from longmemgen.corpus.reviewed import ReviewFigures, review_figures
from longmemgen.review.index import QueueIndex
from longmemgen.review.queues import OVERLAP, progress


@dataclass(frozen=True)
class FigureTable:
    title: str
    columns: list[str]
    rows: list[list[object]]
    when_empty: str = ""


def figures(index: QueueIndex) -> ReviewFigures:
    found = review_figures(index.store)
    for what in ("question", "session"):
        found[f"{what}s"]["queued"] = len(index.entries(what, "pending"))
    return found | {"overlap": index.store.meta(OVERLAP, 0), "quotas": progress(index)}


def tables(found: ReviewFigures) -> list[FigureTable]:
    work = ["Reviewed", "Kept", "Yield", "Edit rate", "Seconds per item"]
    queues = [(name.capitalize(), found[name]) for name in ("questions", "sessions")]
    return [
        FigureTable(
            "Queues",
            ["Queue", "Waiting", "Disputed", "Accepted by a person", "by a model", "by checks or import"],
            [[name, q["queued"], q["states"]["disputed"], *q["accepted_by"].values()] for name, q in queues],
        ),
        FigureTable("Work", ["Queue", *work], [[name, *_work(queue)] for name, queue in queues]),
        FigureTable(
            "Reviewers",
            ["Reviewer", *work],
            [[f"{each['name']} ({each['kind']})", *_work(each)] for each in found["reviewers"]],
            "No person or model has made a decision yet.",
        ),
        FigureTable(
            "Agreement",
            ["Reviewers", "Items", "Agreed", "Cohen's kappa"],
            _agreement(found["agreement"]),
            "No second opinions yet. `review serve --overlap 0.1` asks for one on a tenth of the items.",
        ),
        FigureTable(
            "Spot check",
            ["Accepted items", "Checked", "Errors", "Error rate", "Wilson 95% interval"],
            _spot(found["spot_check"]),
            "No accepted item has had a spot check yet.",
        ),
        FigureTable(
            "Quotas",
            ["Generated questions", "Quota", "Accepted", "Ready to build"],
            [[q["kind"], q["quota"] or "-", q["accepted"], q["ready"]] for q in found["quotas"]],
        ),
    ]


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _work(each: ReviewFigures) -> list[object]:
    rates = [_shown(each["yield"], ".0%"), _shown(each["edit_rate"], ".0%")]
    return [each["reviewed"], each["kept"], *rates, _shown(each["seconds_per_item"], ".1f")]


def _agreement(found: ReviewFigures) -> list[list[object]]:
    named = [(" and ".join(pair["reviewers"]), pair) for pair in found["pairs"]]
    if len(named) > 1:
        named.append(("All pairs", found))
    return [[name, each["items"], each["agreed"], _shown(each["kappa"], ".2f")] for name, each in named]


def _spot(found: ReviewFigures) -> list[list[object]]:
    named = {"Any error, in questions and sessions": found, "Wrong gold, in questions": found["wrong_gold"]}
    return [
        [name, each["checked"], each["errors"], f"{each['error_rate']:.1%}", _interval(*each["ci95"])]
        for name, each in named.items()
        if each["checked"]
    ]


def _interval(low: float, high: float) -> str:
    return f"{low:.1%} to {high:.1%}"
