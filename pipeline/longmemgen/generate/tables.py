"""The model words a planned fact table and its questions. Code fills in the amounts, derives and checks."""

import re
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from longmemgen.corpus.errors import describe
from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Life, Pointer, Thread
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import ME, Background, Derivation, Fact, Flag, Question, Text, Twin, Words
from longmemgen.generate.amounts import with_drawn_amount
from longmemgen.generate.blueprints import Blueprint
from longmemgen.generate.documents import Bounds, DocumentDraft, filled_document
from longmemgen.generate.jobs import Drafted, Job, Outcome
from longmemgen.generate.question_checks import check_facts, check_question
from longmemgen.llm.model import Ask, BadReply, Model, with_lengths
from longmemgen.shapes.derive import bearing_on, evidence_keys, shape_of
from longmemgen.shapes.sketch import KIND, OTHER, SIMILAR_KIND, Query, Row
from longmemgen.text.dates import MONTHS
from longmemgen.text.languages import ENGLISH, same_language

PROMPT = "facts/thread"
_STATUS = {"cancelled": "CALLED OFF: it was to happen and did not.", "planned": "ONLY AN IDEA for some day."}


class _FactDraft(BaseModel):
    # A model that has settled on the value writes a statement that holds it; the reverse often fails.
    thing: Words = ""
    value: Words = ""
    low: float | None = Field(None, ge=0, le=10**12)
    high: float | None = Field(None, ge=0, le=10**12)
    statement: Text
    count: int = 1


class _QuestionDraft(BaseModel):
    text: Text
    premise: Words = ""


class _TableDraft(BaseModel):
    kind: Text
    similar_kind: Words = ""
    other_person: Words = ""
    facts: list[_FactDraft]
    questions: list[_QuestionDraft] = []
    phrases: list[Text] = []


class _TableWithDocument(_TableDraft):
    document: DocumentDraft


@dataclass(frozen=True)
class TableJob(Job):
    """One question with its own facts or, with `life`, a thread and its questions."""

    blueprint: Blueprint
    attribute: Attribute
    background: Background | None = None
    life: Life | None = None
    subject: str = ""
    people: tuple[str, ...] = ()

    async def write(self, model: Model) -> Outcome:
        tries: list[tuple[int, Outcome]] = []
        problems: list[str] = []
        for _ in range(self.settings.takes):
            facts, drafted, several = await self.draft(model, problems)
            questions = [each for each in drafted if isinstance(each, Question)]
            shared = check_facts(facts)
            flags = {
                each.id: list(dict.fromkeys([*shared, *check_question(each), *_miscounted(each, several)]))
                for each in questions
            }
            outcome: Outcome = [
                self.reject(each.id, flags[each.id], each) if flags[each.id] else Drafted(each)
                for each in questions
            ]
            if self.life:
                thread = Thread(
                    id=self.name,
                    life=self.life.id,
                    attribute=self.attribute.path,
                    subject=self.subject,
                    facts=facts,
                    pointers=tuple(each for each in drafted if isinstance(each, Pointer)),
                )
                outcome.append(self.reject(self.name, shared) if shared else Drafted(thread))
            tries.append((len(shared) + sum(map(bool, flags.values())), outcome))
            if not tries[-1][0]:
                break
            problems = [self._renumbered(flag) for flag in shared] + [
                f"Question {number}, {each.text!r}: {self._renumbered(flag)}"
                for number, each in enumerate(questions, 1)
                for flag in flags[each.id]
                if flag not in shared
            ]
        return min(tries, key=lambda pair: pair[0])[1]

    def ask(self, problems: list[str]) -> Ask:
        rows, briefs = self.blueprint.rows, [query.brief for query in self._queries()]
        values = {
            "attribute": self.attribute,
            "background": self.background,
            "life": self.life,
            "subject": self.subject,
            "people": self.people,
            "about": self.blueprint.about,
            "guide": next((shape_of(each.query.derivation).guide for each in self.blueprint.questions), ""),
            "pastes": self._pastes,
            "rows": [_described(row, rows) for row in rows],
            "briefs": briefs,
            "phrases": self._phrases(),
            "problems": problems[:20],
        }
        limit = 600 + 160 * len(rows) + 120 * len(briefs) + 1200 * self._pastes
        return Ask(PROMPT, "question", values, seed_from(self.name), limit, 0.7)

    @property
    def _pastes(self) -> bool:
        return any(row.fact.document for row in self.blueprint.rows)

    async def draft(
        self, model: Model, problems: list[str]
    ) -> tuple[tuple[Fact, ...], list[Question | Pointer], set[int]]:
        """Also the keys of facts that tell of more things than was planned. Raises BadReply."""
        rows, queries = len(self.blueprint.rows), len(self._queries())
        shape = with_lengths(
            _TableWithDocument if self._pastes else _TableDraft,
            "Table",
            facts=rows,
            questions=queries,
            phrases=len(self._phrases()),
        )
        draft = await model.ask(self.ask(problems), shape)
        try:
            facts, names = self._facts(draft)
            several = {
                fact.key for fact, words in zip(facts, draft.facts, strict=True) if words.count > fact.count
            }
            return facts, self._questions(draft, facts, names, model.backend.model_name("question")), several
        except ValidationError as error:
            raise BadReply("malformed", describe(error)) from None

    def _queries(self) -> list[Query]:
        own = [each.query for each in self.blueprint.questions if not each.repeats and each.query.brief]
        return [*own, *(query.twin for query in own if query.twin)]

    def _phrases(self) -> list[str]:
        """The gold's fixed words, where they need translating."""
        own = (phrase for query in self._queries() for phrase in shape_of(query.derivation).phrases)
        return [] if same_language(self.settings.scenario.language, ENGLISH) else list(dict.fromkeys(own))

    def _renumbered(self, flag: Flag) -> str:
        offset = self.blueprint.rows[0].fact.key - 1
        return re.sub(r"(?<=[Ff]act )\d+", lambda key: str(int(key[0]) - offset), flag.message)

    def _facts(self, draft: _TableDraft) -> tuple[tuple[Fact, ...], dict[str, str]]:
        """Also the words that took each placeholder's place."""
        kind = self.subject or draft.kind  # in a life, subjects were chosen together so as not to overlap
        names = {
            KIND: kind,
            SIMILAR_KIND: f"{draft.similar_kind} (not {kind})",
            OTHER: draft.other_person or "another",
        }
        rng, amounts, facts = Random(self.blueprint.seed), dict[int, Decimal](), dict[int, Fact]()
        language, labels = self.settings.scenario.language, dict[str, tuple[str, Bounds]]()
        for row, words in zip(self.blueprint.rows, draft.facts, strict=True):
            plan, value, statement = row.fact, _bare(words.value), words.statement
            if row.measured:
                bounds = words.low, words.high
                value, statement = with_drawn_amount(row, value, statement, bounds, language, amounts, rng)
            if plan.thing:
                names.setdefault(
                    plan.thing, facts[row.thing_is].value if row.thing_is else _bare(words.thing) or value
                )
            if plan.value.startswith("<"):
                names.setdefault(plan.value, value)
            filled: dict[str, Any] = {
                name: names.get(text, text)
                for name, text in plan
                if name in ("kind", "owner", "thing", "value")
            }
            filled["thing"] = "" if plan.thing == plan.value else filled["thing"]
            labels[plan.thing] = filled["thing"], (words.low, words.high)
            if plan.document and isinstance(draft, _TableWithDocument):
                filled["document"] = filled_document(plan.document, draft.document, labels, language, rng)
            facts[plan.key] = Fact.model_validate(
                plan.model_dump() | filled | {"statement": statement, "language": language}
            )
        return tuple(facts.values()), names

    def _questions(
        self, draft: _TableDraft, facts: tuple[Fact, ...], names: dict[str, str], model: str
    ) -> list[Question | Pointer]:
        worded = {id(query): words for query, words in zip(self._queries(), draft.questions, strict=True)}
        phrases = dict(zip(self._phrases(), draft.phrases, strict=True))
        if any(slot not in new for own, new in phrases.items() for slot in re.findall(r"{\d}", own)):
            raise BadReply("malformed", "a phrase has lost its {0} or {1}")
        questions: list[Question | Pointer] = []
        for plan in self.blueprint.questions:
            if not plan.query.brief:
                query = _named(plan.query.derivation, names, phrases)
                questions.append(Pointer(id=plan.id, derivation=query, asked=plan.asked))
                continue
            words, twin = worded[id(plan.query)], plan.query.twin
            question = Question(
                id=plan.id,
                type=plan.type,
                text=f"{words.text}\n{plan.query.appendix}",
                attribute=self.attribute.path,
                background_id=self.background.id if self.background else None,
                facts=() if self.life else facts,
                derivation=_named(plan.query.derivation, names, phrases, words.premise),
                asked=plan.asked,
                model=model,
                twin=Twin(text=worded[id(twin)].text, derivation=_named(twin.derivation, names, phrases))
                if twin
                else None,
                life=self.life.id if self.life else None,
                thread=self.name if self.life else None,
            )
            if self.life:
                question = question.model_copy(update={"facts": bearing_on(question, facts, names.values())})
            questions.append(question)
        return questions


def _described(row: Row, rows: tuple[Row, ...]) -> str:
    fact, offset = row.fact, rows[0].fact.key - 1
    first = next(each.fact.key for each in rows if each.fact.thing == fact.thing)
    thing = "a new thing" if first == fact.key else f"the thing of fact {first - offset}"
    if row.thing_is:
        thing = f"the value of fact {row.thing_is - offset} as the thing"
    value = "an amount as the value" if row.measured else "a value"
    if fact.value == fact.thing or not fact.value.startswith("<"):
        value = "no value" if fact.value == fact.thing else f'the value "{fact.value}"'
    day = fact.happened
    parts = [
        "The assistant speaks." if fact.speaker == "assistant" else "",
        "OTHER PERSON, not the user." if fact.owner != ME else "",
        "SIMILAR KIND, not the kind." if fact.kind != KIND else "",
        _STATUS.get(fact.status, ""),
        f"{row.note[0].upper()}{row.note[1:]}.",
        f"Give {thing if fact.thing else 'no thing'}, and {value}.",
        f"({('Early', 'Mid', 'Late', 'Late')[day.day // 10]} {MONTHS[day.month - 1]} {day.year})"
        if day
        else "",
    ]
    return " ".join(part for part in parts if part)


def _bare(words: str) -> str:
    return re.sub(r"(?<!\.\w)\.$", "", words)


def _named(
    query: Derivation, names: dict[str, str], phrases: dict[str, str], premise: str = ""
) -> Derivation:
    where = query.where
    words = {"kind": names[where.kind], "owner": names.get(where.owner, where.owner)}
    where = where.model_copy(update=words | {"things": tuple(names[thing] for thing in where.things)})
    filled = {"where": where, "marks": tuple(names.get(mark, mark) for mark in query.marks)}
    own = tuple((phrase, phrases[phrase]) for phrase in shape_of(query).phrases if phrase in phrases)
    return query.model_copy(
        update=filled | {"phrases": own, "premise": _bare(premise) if query.like else None}
    )


def _miscounted(question: Question, several: set[int]) -> list[Flag]:
    query = question.derivation
    counted = (
        evidence_keys(query, question.facts, question.asked) if query and shape_of(query).counts else set()
    )
    return [
        Flag(code="several-in-one", message=f"Fact {key} tells of several things, and is counted as one.")
        for key in sorted(counted & several)
    ]
