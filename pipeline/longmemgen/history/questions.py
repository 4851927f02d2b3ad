"""Which of a workspace's ready questions go into a build or a release."""

from collections.abc import Sequence
from itertools import pairwise

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ready import Case
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.pool import BuildCorpus, ReadyQuestion
from longmemgen.history.settings import BuildSettings
from longmemgen.history.timeline import MOST_EVIDENCE
from longmemgen.shapes.derive import NotDerivable

_EARLY = "it is asked before the end of its life, which only `build --shared` without --format can do"
_NO_LIFE = "it belongs to no life, and so to no shared history"


def choose(
    workspace: Workspace, ready: Sequence[Case], origin: str | None, names: Sequence[str] = ()
) -> list[Case]:
    chosen = [case for case in ready if origin in (None, "all", case.question.record.origin)]
    if names:
        records = [case.question.record for case in chosen]
        known = {name: each.id for each in records for name in (each.public_id, each.id)}
        if missing := [name for name in names if name not in known]:
            raise BadInput(_why_not(workspace, missing[0], ready))
        wanted = {known[name] for name in names}
        chosen = [case for case in chosen if case.question.record.id in wanted]
    if not chosen:
        kind = "" if origin in (None, "all") else f"{origin} "
        raise BadInput(
            f"{workspace.root} has no {kind}question that is ready. Add some with `longmemgen generate` or "
            "`longmemgen import longmemeval`; `longmemgen status` shows what is waiting for review."
        )
    if origin is None and len({case.question.record.origin for case in chosen}) > 1:
        raise BadInput(
            f"{workspace.root} has both generated and imported questions. "
            "Choose with --origin generated, --origin imported or --origin all."
        )
    return chosen


def buildable(
    workspace: Workspace, corpus: BuildCorpus, settings: BuildSettings
) -> tuple[list[ReadyQuestion], dict[str, str]]:
    """The questions that the settings ask for, and why each of the rest of those is left out."""
    if settings.shared and not any(each.life for each in corpus.subjects):
        raise BadInput(
            f"--shared writes a history for each life, and {workspace.root} has none with a question that is "
            "ready. Make one with `longmemgen generate --lives 1 --questions N`."
        )
    origin = settings.origin or ("generated" if settings.shared else None)
    cases = choose(workspace, [each.case for each in corpus.subjects], origin, settings.questions)
    wanted = {case.question.record.id for case in cases}
    chosen: dict[str, ReadyQuestion] = {}
    left_out = {}
    for each in (each for each in corpus.subjects if each.question.id in wanted):
        name, problem = each.question.id, fault(each, corpus, settings)
        if other := chosen.get(each.question.public_id):
            problem = f"would have the same id in the file as {other.question.id}"
        if problem:
            left_out[name] = f"it {problem}. Correct it with `longmemgen review edit {name}`"
        elif reason := _unsuited(each, settings):
            left_out[name] = reason
        elif len(chosen) != settings.limit:
            chosen[each.question.public_id] = each
    if not chosen:
        name, reason = next(iter(left_out.items()))
        raise BadInput(f"Question {name} cannot be built: {reason}.")
    return list(chosen.values()), left_out


def fault(subject: ReadyQuestion, corpus: BuildCorpus, settings: BuildSettings) -> str | None:
    """What keeps a question out of any history."""
    try:
        subject.answer_in(settings.layout)
    except NotDerivable as error:
        return f"has no gold answer: {error}"
    if life := subject.life:
        lost = [each.id for each in subject.sessions if each.id not in corpus.places[life.record.id]]
        return f"rests on {lost[0]}, which repeats a session or follows the life's end" if lost else None
    if (count := len(subject.sessions)) > MOST_EVIDENCE:
        return f"has {count} evidence sessions, and a history holds at most {MOST_EVIDENCE}"
    days = [day for day in (*map(subject.case.anchor, subject.sessions), subject.question.asked) if day]
    for earlier, later in pairwise(days):
        if later < earlier:
            return f"has evidence on {earlier}, but what must follow it is dated {later}"
    if days and not 1000 <= days[0].year <= days[-1].year < 9999:
        return "has a date outside the years 1000 to 9998"
    return None


def _unsuited(subject: ReadyQuestion, settings: BuildSettings) -> str | None:
    if not subject.life:
        return _NO_LIFE if settings.shared else None
    early = subject.question.asked and subject.question.asked < subject.life.record.end
    return _EARLY if early and not settings.dates_questions else None


def _why_not(workspace: Workspace, name: str, ready: Sequence[Case]) -> str:
    for question in (case.question.record for case in ready):
        if name in (question.id, question.public_id):
            return f"Question {name} is {question.origin}, so --origin leaves it out."
    with workspace.store() as store:
        if any(name in (item.record.id, item.record.public_id) for item in store.questions()):
            return f"Question {name} has not passed review. See `longmemgen review show {name}`."
    return f"No question has the id {name!r}. See `longmemgen review list`."
