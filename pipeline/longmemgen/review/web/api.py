"""What the page's routes do. One request at a time may be in here."""

from typing import Any

from longmemgen.corpus.decisions import Purpose, ReviewerKind
from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ontology import Ontology
from longmemgen.corpus.records import Question
from longmemgen.corpus.store import Conflict, Item
from longmemgen.corpus.store.leases import Leases
from longmemgen.corpus.workspace import Workspace
from longmemgen.review import queues, stats
from longmemgen.review.index import QueueEntry, QueueIndex
from longmemgen.review.lookup import question_of, resolve
from longmemgen.review.session import ReviewSession, checks_of, require_unchanged, reviewer_named
from longmemgen.review.views import how_answered, remark, view
from longmemgen.review.web import messages
from longmemgen.review.web.pages import Pages
from longmemgen.shapes.derive import gold_answer

PageReply = dict[str, Any]
_COMING_UP = 8


class PageApi:
    def __init__(self, workspace: Workspace, kind: ReviewerKind = "person") -> None:
        self.kind = kind
        self.ontology = Ontology.load(workspace.root)
        self.pages = Pages(self.ontology)
        self.store = workspace.store()
        self.index = QueueIndex(self.store, follow=True)
        # A lease is not worth a wait for the disk, as a decision is, so leases have their own connection.
        self.leases = Leases(workspace.store(durable=False))

    def close(self) -> None:
        self.leases.store.close()
        self.store.close()

    def open(self, asked: messages.OpenRequest) -> PageReply:
        return self._screen(asked, asked.id)

    def decide(self, asked: messages.DecideRequest) -> PageReply:
        with self.store.transaction():
            item = self._review(asked).decide(self._as_seen(asked), asked.action, asked.reason)
            saved = self._saved(item)
        return self._screen(asked, None, past=asked.id) | saved

    def edit(self, asked: messages.EditRequest) -> PageReply:
        with self.store.transaction():
            item = self._review(asked).edit(self._as_seen(asked), asked.changes, accept=asked.accept)
            saved = self._saved(item)
        return self._screen(asked, None if asked.accept else asked.id, past=asked.id) | saved

    def write(self, asked: messages.DraftRequest) -> PageReply:
        item = self._review(asked).write_question(asked.changes, self._like(asked), accept=asked.accept)
        return self._screen(asked, item.record.id) | self._saved(item)

    def undo(self, asked: messages.UndoRequest) -> PageReply:
        review = self._review(asked)
        if asked.seq == "skip":
            self.leases.unskip(review.reviewer.name, asked.id)
            return self._screen(asked, asked.id)
        with self.store.transaction():
            item = self.store.get(asked.id)
            if [each.seq for each in self.store.standing(asked.id).applied[-1:]] != [asked.seq]:
                raise Conflict(
                    f"That decision on {asked.id} has been replaced since, so it cannot be undone."
                )
            saved = self._saved(review.undo(item))
        return self._screen(asked, asked.id) | saved

    def skip(self, asked: messages.ItemRequest) -> PageReply:
        self.leases.skip(self._review(asked).reviewer.name, self.store.get(asked.id).record.id)
        return self._screen(asked, None, past=asked.id)

    def hold(self, asked: messages.ItemRequest) -> PageReply:
        self.leases.hold(self._review(asked).reviewer.name, asked.id)
        return {}

    def release(self, asked: messages.ItemRequest) -> PageReply:
        self.leases.release(self._review(asked).reviewer.name, asked.id)
        return {}

    def preview(self, asked: messages.DraftRequest) -> PageReply:
        """The answer and the flags that unsaved changes would give."""
        review = self._review(asked)
        shown: PageReply = {"problem": None, "answer": None, "how": None, "quote": None, "flags": []}
        try:
            if asked.new:
                record: Any = review.draft_question(asked.changes, self._like(asked))
            else:
                record = review.revise(resolve(self.store, asked.id or "").record, asked.changes)
        except BadInput as error:
            return {"html": self.pages.render("preview", **shown | {"problem": str(error)})}
        if isinstance(record, Question):
            shown |= {"answer": gold_answer(record), "how": how_answered(record)}
        else:
            shown |= {"quote": record.span and record.span.quote}
        flags = checks_of(self.store, record)
        shown["flags"] = [flag.model_dump() | {"before_edit": False} for flag in flags]
        return {"html": self.pages.render("preview", **shown)}

    def stats(self, asked: messages.PageRequest) -> PageReply:
        self.index.refresh()
        html = self.pages.render("stats", tables=stats.tables(stats.figures(self.index)))
        return {"item": None, "html": html} | self._surroundings(asked, [], 0)

    def _screen(self, asked: messages.PageRequest, item_id: str | None, past: str | None = None) -> PageReply:
        """An item, or else the next that nobody holds, with all that the page shows around it."""
        name, filters = self._review(asked).reviewer.name, asked.filters
        # Choosing and taking the lease under one write lock keeps two servers from choosing alike.
        with self.leases.store.transaction():
            self.index.refresh()
            held, members = self.leases.held_by_others(name), queues.members(self.index, filters, name)
            item = resolve(self.store, item_id) if item_id else None
            away = {*held, *asked.passed, past, item and item.record.id}
            free = [entry for entry in members if entry.id not in away]
            skipped = self.leases.skipped(name)
            coming = queues.first(self.index, free, filters.queue, name, _COMING_UP + 1, skipped)
            if item is None and coming:
                item = self.store.get(coming.pop(0).id)
            self.leases.hold(name, item.record.id if item else None)
            if item:
                purpose = queues.purpose_of(self.index, self.index.find(item.record.id), filters, name)
                shown = self._item(item, purpose, held.get(item.record.id))
            else:
                taken = sum(entry.id in held for entry in members)
                html = self.pages.render("empty", filters=filters, held=taken, passed=len(members) - taken)
                shown = {"item": None, "html": html}
        return shown | self._surroundings(asked, coming[:_COMING_UP], len(members))

    def _item(self, item: Item[Any], purpose: Purpose, holder: str | None) -> PageReply:
        shown = view(self.store, item, blind=purpose != "review")
        seen = {name: shown[name] for name in ("id", "what", "hash", "state", "attribute", "record")}
        return {
            "item": seen | {"seq": self.store.last_seq(shown["id"]), "purpose": purpose},
            "html": self.pages.render(shown["what"], item=shown, purpose=purpose, holder=holder),
        }

    def _surroundings(self, asked: messages.PageRequest, coming: list[QueueEntry], total: int) -> PageReply:
        name, progress = self._review(asked).reviewer.name, queues.progress(self.index)
        counted: tuple[queues.Queue, ...] = ("questions", "sessions", "disagreements")
        return {
            "side": self.pages.render("side", progress=progress, coming=coming, total=total),
            "counts": {q: len(queues.members(self.index, queues.Filters(queue=q), name)) for q in counted},
            "flags": sorted(+self.index.flags),
        }

    def _saved(self, item: Item[Any]) -> PageReply:
        item_id = item.record.id
        seq, note = self.store.last_seq(item_id), remark(self.store, item)
        return {"saved": {"id": item_id, "state": item.state, "seq": seq, "note": note}}

    def _as_seen(self, asked: messages.ChangeRequest) -> Item[Any]:
        if (item := self.store.find(asked.id)) is None:
            raise Conflict(f"{asked.id} was removed after you opened it.")
        require_unchanged(self.store, item, asked.hash, asked.seq)
        return resolve(self.store, asked.id)

    def _like(self, asked: messages.DraftRequest) -> Question | None:
        return question_of(self.store, resolve(self.store, asked.id).record) if asked.id else None

    def _review(self, asked: messages.PageRequest) -> ReviewSession:
        # On a server that was started for a model, nobody passes for a person.
        reviewer = reviewer_named(asked.reviewer, asked.kind if self.kind == "person" else self.kind)
        if isinstance(asked, messages.ChangeRequest):
            return ReviewSession(self.store, self.ontology, reviewer, asked.purpose, asked.seconds)
        return ReviewSession(self.store, self.ontology, reviewer)
