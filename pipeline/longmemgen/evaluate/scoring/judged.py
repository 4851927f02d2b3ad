"""A dataset's questions beside the verdicts on one run's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.records import QUESTION_TYPES
from longmemgen.evaluate.gold import Gold, file_hash
from longmemgen.evaluate.records import Response
from longmemgen.evaluate.results import is_error_message, read_responses
from longmemgen.evaluate.runs import gold_for
from longmemgen.evaluate.scoring.recall import evidence_shown
from longmemgen.evaluate.scoring.stats import Rate
from longmemgen.formats.locomo import CATEGORIES
from longmemgen.formats.result_files import Fields

_NO_VERDICTS = "Run `longmemgen judge` on it first, or name its column with `score --field verdict=NAME`."


@dataclass(frozen=True)
class JudgedRun:
    """A dataset's questions, and the responses to them by question id."""

    golds: Sequence[Gold]
    responses: Mapping[str, Response]
    dataset: Path | None = None  # where `golds` were read, if not from the run
    notes: Sequence[str] = ()  # from reading the file

    @property
    def has_verdicts(self) -> bool:
        return any(response.autoeval_label for response in self.responses.values())

    def outcomes(self) -> pl.DataFrame:
        """A row for each question. `cause` is what a wrong answer is put down to."""
        pairs = [(gold, self.responses.get(gold.question_id)) for gold in self.golds]
        rows = [(g.question_type, g.abstention, bool(r and r.verdict), _cause(g, r)) for g, r in pairs]
        return pl.DataFrame(
            rows, {"type": str, "abstention": bool, "correct": bool, "cause": str}, orient="row"
        )

    def answered(self) -> Rate:
        """Accuracy without the questions that have no line, no verdict, or an error message for an answer."""
        lines = (each for each in self.responses.values() if not is_error_message(each))
        return Rate.of(
            pl.Series([each.verdict for each in lines if each.verdict is not None], dtype=pl.Boolean)
        )

    def missing(self) -> list[str]:
        return [gold.question_id for gold in self.golds if gold.question_id not in self.responses]

    def failed(self) -> list[str]:
        """The questions that have a line but no verdict."""
        return [name for name, response in self.responses.items() if response.verdict is None]

    def setup(self) -> dict[str, list[str | int]]:
        """Every value that each setting has in the file; more than one means that runs were mixed."""
        values: dict[str, dict[str | int, None]] = {}
        for response in self.responses.values():
            judge = response.autoeval_label and response.autoeval_label.model
            for name, value in {**response.setup, **({"judge": judge} if judge else {})}.items():
                values.setdefault(name, {})[value] = None
        return {name: sorted(found, key=str) for name, found in values.items()}

    def warnings(self) -> list[str]:
        setup = self.setup()
        messages = [
            f"The file mixes runs: its {name} is {' and '.join(map(str, found))}."
            for name, found in setup.items()
            if len(found) > 1
        ]
        if self.dataset and "dataset" in setup and file_hash(self.dataset) not in setup["dataset"]:
            messages.append(f"The run was made on a dataset with another hash than {self.dataset}.")
        return [*self.notes, *messages]


def accuracy(outcomes: pl.DataFrame) -> Rate:
    return Rate.of(outcomes["correct"])


def by_type(outcomes: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """LongMemEval's types first, then LoCoMo's, then any others."""
    groups = {name: group for (name,), group in outcomes.group_by("type", maintain_order=True)}
    return {name: groups[name] for name in (*QUESTION_TYPES, *CATEGORIES.values(), *groups) if name in groups}


def _cause(gold: Gold, response: Response | None) -> str:
    if response is None or response.verdict is None:
        return "no_verdict"
    if gold.abstention:  # there was nothing to retrieve
        return "reading"
    if response.trace is None or response.trace.sessions is None or not gold.evidence:
        return "unknown"
    return "reading" if evidence_shown(gold, response.trace) else "retrieval"


def read_judged(
    paths: Sequence[Path],
    dataset: Path | None,
    key: Path | None,
    *,
    need_verdicts: bool = True,
    fields: Fields | None = None,
) -> list[JudgedRun]:
    """Read files of verdicts on the same questions: the dataset's, or else those of their runs."""
    sets = [gold_for(path, dataset, key) for path in (paths[:1] if dataset else paths)]
    golds = list({gold.real_id: gold for each in reversed(sets) for gold in each}.values())
    runs = []
    for number, path in enumerate(paths):
        own = sets[0 if dataset else number]
        real = {gold.question_id: gold.real_id for gold in own}
        notes: list[str] = []
        found = {real[name]: each for name, each in read_responses(path, own, fields, notes).items()}
        # By real id, since two blind builds give one question different opaque ids.
        responses = {gold.question_id: found[gold.real_id] for gold in golds if gold.real_id in found}
        runs.append(JudgedRun(golds, responses, dataset, notes))
        if need_verdicts and not runs[-1].has_verdicts:
            raise BadInput(" ".join([f"{path} has no autoeval_label on any line.", *notes, _NO_VERDICTS]))
    return runs
