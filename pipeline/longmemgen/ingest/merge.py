"""Merge a snapshot's items by content. Workspaces with one seed give the same ids to different things."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from longmemgen.corpus import ids
from longmemgen.corpus.decisions import Decision
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.lives import Chapter
from longmemgen.corpus.ready import case_of
from longmemgen.corpus.records import Background, Question, Session, Verification
from longmemgen.corpus.store import Item, Store
from longmemgen.corpus.store.items import Content
from longmemgen.corpus.store.staging import StagingStore, content_key, parent_of


class Merge:
    """What the workspace holds already, and new ids for the rest where theirs are taken.

    A family is a life, a question or a group of filler, with all that belongs to it. It is taken or left
    whole, since gold rests on all its parts.
    """

    def __init__(self, records: Iterable[Content], seen: StagingStore) -> None:
        """Parents must come before what belongs to them."""
        self.held: set[str] = set()
        self._family: dict[str, str] = {}
        self._stems: defaultdict[str, dict[str, str]] = defaultdict(dict)  # new by old, for each family
        self._backgrounds: dict[str, str] = {}
        self._hashes: dict[str, str] = {}  # new by old
        self._verifications: list[str] = []
        for record in records:
            self._place(record, seen)

    def _place(self, record: Content, seen: StagingStore) -> None:
        parent = parent_of(record)
        family = self._family.get(parent, parent) if parent else getattr(record, "group", None) or record.id
        self._family[record.id] = family
        twin = None if parent else seen.with_content(record)
        if twin or parent in self.held:
            self.held.add(record.id)
        elif seen.holds(record.id) or (isinstance(record, Question) and seen.holds(record.public_id)):
            stem = _stem(record)
            self._stems[family].setdefault(stem, digest(stem, content_key(record), length=10))
        if isinstance(record, Background):
            self._backgrounds[record.id] = twin or self._renamed(record.id, family)

    def record(self, record: Content) -> Content:
        """The record under the ids that it has in the workspace."""
        family = self._family.get(record.id, "")
        names = ["id", "question_id", "life", "thread"]
        if not getattr(record, "imported_id", None):
            names.append("group")
        changes: dict[str, Any] = {
            name: self._renamed(old, family) for name in names if (old := getattr(record, name, None))
        }
        if isinstance(record, Question) and record.background_id:
            changes["background_id"] = self._backgrounds.get(record.background_id, record.background_id)
        if isinstance(record, Chapter):
            changes["storylines"] = record.model_dump()["storylines"]
            for wanted in (each for line in changes["storylines"] for each in line["questions"]):
                wanted["stem"] = self._renamed(wanted["stem"], family)
        if isinstance(record, Verification):
            self._verifications.append(changes["id"])
        if all(getattr(record, name) == value for name, value in changes.items()):
            return record
        moved = record.model_validate(record.model_dump() | changes)
        self._hashes[record.content_hash()] = moved.content_hash()
        return moved

    def item_id(self, old: str) -> str:
        return self._renamed(old, self._family.get(old, ""))

    def decision(self, decision: Decision, edit: Content | None) -> Decision:
        """A decision holds for one hash, and ids are hashed. Give an item's record first, then its log."""
        changes = {
            "item_id": self.item_id(decision.item_id),
            "content_hash": self._hashes.get(decision.content_hash, decision.content_hash),
        }
        if edit and (moved := self.record(edit)) != edit:
            changes |= {
                "body": moved.model_dump_json(exclude_defaults=True),
                "body_hash": moved.content_hash(),
            }
        return decision.model_copy(update=changes)

    def keep_verified(self, store: Store) -> None:
        """A verification that held before the ids changed still holds."""
        before = {new: old for old, new in self._hashes.items()}

        def was(item: Item[Any]) -> Item[Any]:
            return replace(item, hash=before.get(item.hash, item.hash))

        for item in filter(None, map(store.find, self._verifications if before else ())):
            case = case_of(store, store.get(item.record.question_id))
            old = replace(case, question=was(case.question), evidence=tuple(map(was, case.evidence)))
            if old.basis == item.record.basis:
                store.put(item.record.model_copy(update={"basis": case.basis}), item.flags, item.recipe)

    def _renamed(self, name: str, family: str) -> str:
        for old, new in self._stems.get(family, {}).items():
            if old in name:
                name = re.sub(rf"(?<![^_/]){re.escape(old)}(?![^_/])", new, name, count=1)
        return name


def _stem(record: Content) -> str:
    """The part of a record's id that the ids of its relatives repeat."""
    if isinstance(record, Question):
        return ids.question_stem(record.id)
    if isinstance(record, Session | Verification) and (parent := parent_of(record)):
        return ids.question_stem(parent)
    if isinstance(record, Session):
        grouped = record.group and record.id.startswith(f"{record.group}_")
        return (record.group if grouped and record.group else record.id).removeprefix(f"{record.source}_")
    return record.id.removeprefix(f"{type(record).__name__.lower()}_").partition("_")[0]
