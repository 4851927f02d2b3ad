"""From a workspace and settings to the work of one build, with every reason to refuse it checked first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.callbacks import OnProgress, OpenModel
from longmemgen.history.index import CorpusIndex
from longmemgen.history.languages import require_questions_in
from longmemgen.history.layout import Arranger, HistorySpec
from longmemgen.history.mix import require_sources
from longmemgen.history.pool import BuildCorpus, FillerPool, ReadyQuestion, load
from longmemgen.history.questions import buildable, fault
from longmemgen.history.room import own_length, require_room, require_whole_lives
from longmemgen.history.settings import BuildSettings
from longmemgen.history.specs import Measures, SpecMaker

_TOO_LONG = "its sessions do not fit in this length. Ask for a longer one"


@dataclass(frozen=True)
class BuildPlan:
    settings: BuildSettings
    corpus: BuildCorpus
    subjects: list[ReadyQuestion]  # those that a history of any length may hold
    left_out: dict[str, str]  # why, by question
    arranger: Arranger
    work: list[tuple[HistorySpec, list[ReadyQuestion]]]  # each history, with the questions that it serves
    look_alikes: str  # a hash, for the manifest

    @property
    def pool(self) -> FillerPool:
        return self.corpus.pool

    @property
    def language(self) -> str:
        return self.subjects[0].language


def make_plan(
    workspace: Workspace,
    settings: BuildSettings,
    progress: OnProgress | None = None,
    open_model: OpenModel | None = None,
) -> BuildPlan:
    corpus = load(workspace, filler=not settings.oracle)
    subjects, left_out = buildable(workspace, corpus, settings)
    require_questions_in(subjects[0].language, (each.question for each in subjects), workspace)
    lives: defaultdict[str | None, list[ReadyQuestion]] = defaultdict(list)
    if settings.shared:
        wanted = {each.question.life for each in subjects}
        for each in corpus.subjects:
            if each.question.life in wanted and not fault(each, corpus, shared=True):
                lives[each.question.life].append(each)
    screened = [each for life in lives.values() for each in life] or subjects
    measures = Measures()
    if not settings.oracle:
        require_sources(settings.shares, {entry.source for entry in corpus.pool.entries})
        measures = _measure(workspace, corpus, screened, settings, progress, open_model)

    maker = SpecMaker(corpus, measures, settings)
    if settings.shared:
        specs = [maker.for_life(life) for life in lives.values()]
        require_whole_lives(maker.arranger, specs)
        require_room(maker.arranger, specs, workspace)
        own = ([each for each in subjects if each.question.life == spec.name] for spec in specs)
        work = [(spec, list(maker.held(spec, each))) for spec, each in zip(specs, own, strict=True)]
        work = [(spec, held) for spec, held in work if held]
    else:
        specs = [maker.for_question(each) for each in subjects]
        work = _fitting(maker.arranger, specs, subjects)
        require_room(maker.arranger, [spec for spec, _ in work], workspace)
    built = {each.key for _, held in work for each in held}
    too_long = [each.question.id for each in subjects if each.key not in built]
    if not work:
        raise BadInput(f"The sessions of question {too_long[0]} do not fit in this length. Ask for more.")
    likeness = measures.likeness
    look_alikes = digest(
        likeness.neighbours, likeness.likeness, likeness.siblings, [spec.needs.links for spec in specs]
    )
    left_out |= dict.fromkeys(too_long, _TOO_LONG)
    return BuildPlan(settings, corpus, subjects, left_out, maker.arranger, work, look_alikes)


def _measure(
    workspace: Workspace,
    corpus: BuildCorpus,
    subjects: Sequence[ReadyQuestion],
    settings: BuildSettings,
    progress: OnProgress | None,
    open_model: OpenModel | None,
) -> Measures:
    index = CorpusIndex(workspace, corpus, progress)
    excluded = _known_conflicts(workspace, subjects, corpus)
    try:
        tokens = index.tokens(settings.tokenizer)
    except LongmemgenError as error:
        # A build by sessions only reports tokens, so a Hub that is out of reach does not stop it.
        if settings.token_budget or isinstance(error, BadInput):
            raise
        tokens = [], {}
    likeness = index.likeness()
    screened, replies = index.exclusions(settings), index.reply_exclusions(settings)
    for name, sessions in excluded.items():
        sessions.update(screened.get(name, ()), replies.get(name, ()))
    if settings.screen == "model":
        for name, more in index.verdicts(excluded, settings, open_model).items():
            excluded[name].update(more)
    return Measures(excluded, likeness, *tokens, index.forms())


def _known_conflicts(
    workspace: Workspace, subjects: Sequence[ReadyQuestion], corpus: BuildCorpus
) -> dict[str, set[int]]:
    overlapping: dict[str | None, frozenset[str]] = {None: frozenset()}
    if attributes := {
        each.question.attribute for each in subjects if each.question.attribute and not each.life
    }:
        from longmemgen.corpus.ontology import Ontology

        ontology = Ontology.load(workspace.root)
        overlapping |= {attribute: ontology.conflicts(attribute) for attribute in attributes}
    return {
        each.key: corpus.unsafe(each)
        if each.life
        else corpus.pool.conflicts(each, overlapping[each.question.attribute or None])
        for each in subjects
    }


def _fitting(
    arranger: Arranger, specs: Sequence[HistorySpec], subjects: Sequence[ReadyQuestion]
) -> list[tuple[HistorySpec, list[ReadyQuestion]]]:
    """A preset or a life does without the questions that are too long. A length that is chosen must fit."""
    work = [(spec, [each]) for spec, each in zip(specs, subjects, strict=True)]
    if arranger.settings.length is None:
        return work
    wanted, unit = arranger.settings.length
    fitting = [pair for pair in work if own_length(arranger, pair[0]) <= wanted]
    bound = [spec for spec in specs if not (fitting and (spec.life or arranger.settings.preset))]
    least, name = max(((own_length(arranger, spec), spec.name) for spec in bound), default=(0, ""))
    if least > wanted:
        raise BadInput(
            f"The evidence of question {name} alone takes {least:,} {unit}. "
            f"Ask for --{unit} {least} or more, or for --preset oracle."
        )
    return fitting
