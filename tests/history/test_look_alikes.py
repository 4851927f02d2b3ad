"""Evidence must not be the only sessions of a history that resemble each other."""

from collections import Counter
from random import Random

from longmemgen.corpus.records import Session, Turn
from longmemgen.corpus.workspace import Workspace
from tests.support.building import built, filler_of, offline
from tests.support.corpus import add, word
from tests.support.instances import chat, record, write


def on_topic(topic, take):
    """Shares half of its words with the other takes of its topic, and none with other topics."""
    shared, own = Random(topic), Random(f"{topic}/{take}")
    return " ".join([f"topic{topic}", *(word(rng) for rng in (shared, own) for _ in range(10))])


def test_filler_comes_in_groups_as_alike_as_the_evidence(run, tmp_path):
    workspace = offline(Workspace.open_or_create(tmp_path / "workspace"))
    question = record(size=3, evidence=(0, 1, 2))
    question["haystack_sessions"] = [chat(on_topic(999, take), True) for take in range(3)]
    run("import", "longmemeval", write(tmp_path / "in.json", question), "--workspace", workspace.root)
    with workspace.store(durable=False) as store, store.transaction():
        for n in range(300):  # no id is a sibling of another, so only the words can tie them
            add(store, Session(id=f"chat{n}", turns=[Turn(role="user", content=on_topic(n // 3, n))]))

    for seed in range(3):
        [history] = built(workspace, tmp_path / "h.json", sessions=33, mix="0/0/100", seed=seed)
        topics = Counter(text[0].split()[0] for _, text in filler_of(history))
        # Thirty sessions drawn one by one would hold a whole topic in about one history in ten.
        assert list(topics.values()).count(3) >= 7


def test_each_evidence_session_draws_filler_of_its_form(run, tmp_path):
    def said(name, words):
        rng = Random(name)
        return " ".join(word(rng) for _ in range(words))

    workspace = offline(Workspace.open_or_create(tmp_path / "workspace"))
    question = record(size=2, evidence=(0, 1))
    question["haystack_sessions"] = [chat(said("short", 150), True), chat(said("long", 1500), True)]
    run("import", "longmemeval", write(tmp_path / "in.json", question), "--workspace", workspace.root)
    with workspace.store(durable=False) as store, store.transaction():
        for n in range(330):  # one in eleven is long, and those differ more among themselves
            text = said(n, 10 + n if n % 11 else 600 + 6 * n)
            add(store, Session(id=f"chat{n}", turns=[Turn(role="user", content=text), Turn(**chat("")[1])]))

    builds = (built(workspace, tmp_path / "h.json", sessions=12, mix="0/0/100", seed=n) for n in range(8))
    long = [len(text[0].split()) > 500 for [history] in builds for _, text in filler_of(history)]
    assert sum(long) > len(long) / 5
