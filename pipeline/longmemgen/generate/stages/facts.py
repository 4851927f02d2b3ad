"""The facts of each thread, and the questions on them. `tables.py` does the wording."""

from collections import Counter
from collections.abc import Iterator

from longmemgen.corpus.lives import Thread
from longmemgen.corpus.records import Question
from longmemgen.generate import sizes, tables
from longmemgen.generate.jobs import Drafted, Outcome
from longmemgen.generate.lives.short import ShortLife
from longmemgen.generate.lives.state import LifeState
from longmemgen.generate.stages.stage import Stage, Work
from longmemgen.generate.tables import TableJob


class Facts(Stage[LifeState, TableJob]):
    """Word the facts and the questions that code has planned."""

    name = "questions"

    def due(self, life: LifeState) -> Iterator[TableJob]:
        context, background_id = life.context, life.background_id if isinstance(life, ShortLife) else None
        for name, blueprint, attribute, subject, people in life.planned_threads():
            if life.record or background_id in context.backgrounds:
                recipe, who = context.recipe((tables.PROMPT,), background_id), (life.background, life.record)
                yield TableJob(name, recipe, context.settings, blueprint, attribute, *who, subject, people)

    def save(self, life: LifeState, job: TableJob, outcome: Outcome) -> None:
        context = life.context
        context.store.remove(job.name)  # an earlier draft, from a prompt that has since changed
        for result in outcome:
            record = result.record if isinstance(result, Drafted) else None
            if isinstance(record, Thread):
                context.store.put(record, recipe=job.recipe)  # progress counts its questions
            else:
                context.save(self.name, result, job.recipe)
            if isinstance(record, Question):
                context.drafts.add(record, life.rank)

    def cost(self, life: LifeState) -> Iterator[Work]:
        threads = Counter(case.question.record.thread for case in life.cases)
        for case in {case.question.record.thread: case for case in life.cases}.values():
            question = case.question.record
            if life.record and not question.thread:
                continue  # a detail
            calls = sizes.table(life, len(life.table_of(question)), threads[question.thread])
            yield Work([calls], done=True, times=life.useful)
        for plan in life.foreseen:
            yield Work([sizes.table(life, len(plan.rows), len(plan.questions))], items=len(plan.questions))
