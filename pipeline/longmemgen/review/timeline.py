"""A life from its first day to its last: events, sessions, and the questions that rest on each fact."""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any

from longmemgen.corpus.lives import Life
from longmemgen.corpus.ready import life_sessions, planned_sessions
from longmemgen.corpus.store import Store
from longmemgen.generate.life_table import told_facts
from longmemgen.review.lookup import answer_of
from longmemgen.shapes.derive import near_misses

_WITHIN_A_DAY = ("event", "session", "filler", "question")


def timeline(
    store: Store, life: Life, unseen: Callable[[str], bool]
) -> list[tuple[str, list[dict[str, Any]]]]:
    """Entries by month. Items that are `unseen` wait for a blind opinion, so their state is left out."""
    entries: list[dict[str, Any]] = []
    for event in life.events:
        cause = life.events[event.cause].text if event.cause is not None else None
        entries.append({"what": "event", "day": event.day, "text": event.text, "cause": cause})
    resting = defaultdict(list)
    for item in store.questions(life.id):
        question, misses = item.record, near_misses(item.record)
        asked = {
            "id": question.id,
            "text": question.text,
            "state": None if unseen(question.id) else item.state,
        }
        more = {"answer": answer_of(question), "shape": question.shape}
        entries.append({"what": "question", "day": question.asked or life.end, **asked, **more})
        for fact in question.facts if asked["state"] != "rejected" else ():
            resting[fact.key].append(asked | {"fails": misses.get(fact.key)})
    written, told = life_sessions(store, life.id), {fact.key for fact in told_facts(store, life.id)}
    for name, facts in planned_sessions(store, life.id).items():
        state = None if unseen(name) else written[name].state if name in written else "unwritten"
        rows = [{"fact": f, "told": f.key in told or not state, "questions": resting[f.key]} for f in facts]
        entries.append(
            {"what": "session", "day": facts[0].told or life.start, "id": name, "state": state, "facts": rows}
        )
    for filler in store.filler(life.id):
        chat = filler.record
        about = {"id": chat.id, "text": chat.turns[0].content, "state": filler.state}
        entries.append({"what": "filler", "day": chat.day or life.start, **about})
    entries.sort(key=lambda entry: (entry["day"], _WITHIN_A_DAY.index(entry["what"])))
    return [(month, list(own)) for month, own in groupby(entries, key=lambda entry: f"{entry['day']:%B %Y}")]
