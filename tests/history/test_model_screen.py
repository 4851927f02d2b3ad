import json

import numpy as np
import pytest

from longmemgen.corpus.records import Session, Turn
from tests.support.batch import answer_folder
from tests.support.building import built, filler_of
from tests.support.chat_server import ChatServer
from tests.support.corpus import add
from tests.support.instances import chat, record, write


class NearButNotOver:
    """Puts remarks on the flat close enough to be read, and too far for the embeddings to exclude them."""

    def __init__(self, _):
        pass

    def embed(self, texts):
        cosines = np.array([1 if "rent" in text else 0.33 * ("flat" in text) for text in texts], np.float32)
        owned = np.array(["mortgage" in text for text in texts])
        return np.stack([cosines, np.sqrt(1 - cosines**2) * ~owned, owned], axis=1).astype(np.float32)


@pytest.mark.parametrize("batch", [False, True])
def test_the_model_excludes_what_it_says_bears_on_the_answer_and_is_asked_once(
    run, workspace, tmp_path, monkeypatch, batch
):
    monkeypatch.setattr("longmemgen.history.index.Embedder", NearButNotOver)
    source = record(size=1, evidence=(0,), question="What is my monthly rent?", answer="$900")
    source["haystack_sessions"] = [chat("My rent is $900.", True)]
    run("import", "longmemeval", write(tmp_path / "in.json", source), "--workspace", workspace.root)
    said = {"cost": "My flat sets me back $1,250.", "paint": "I am repainting my flat."}
    said["implied"] = "My mortgage is paid off."  # only the model's own example comes near it
    with workspace.store() as store:
        for name, text in said.items():
            add(store, Session(id=name, turns=[Turn(role="user", content=text)]))

    def ever_used(*flags):
        used = set()
        for seed in range(4):
            wanted = ("--sessions", 45, "--origin", "imported", "--mix", "0/0/100", "--seed", seed, *flags)
            done = run("build", *wanted, "--out", tmp_path / "h.json", "--workspace", workspace.root)
            while done.code == 3:
                answer_folder(tmp_path / "batch", reply)
                done = run("build", *wanted, "--out", tmp_path / "h.json", "--workspace", workspace.root)
            assert done.code == 0, done.err
            used |= {name for name, _ in filler_of(json.loads((tmp_path / "h.json").read_text())[0])}
        return used & set(said)

    def reply(body):
        asked = body["messages"][-1]["content"]
        if "Remarks" not in asked:
            return {"remarks": ["I took out a mortgage."]}
        return {"verdict": "bears" if "sets me back" in asked or "paid off" in asked else "unrelated"}

    assert ever_used("--screen", "embeddings") == set(said)
    if batch:
        assert ever_used("--screen", "model", "--batch", tmp_path / "batch", "--model", "large") == {"paint"}
        return
    with ChatServer(reply) as server:
        assert ever_used("--screen", "model", "--base-url", server.url, "--model", server.model) == {"paint"}
    assert len(server.answered) == 4
    with ChatServer(lambda _: {"verdict": "unrelated"}, models=("small",)) as server:
        flags = ("--screen", "model", "--base-url", server.url, "--model", "small", "--origin", "imported")
        flags += ("--sessions", 45, "--mix", "0/0/100")
        done = run("build", *flags, "--out", tmp_path / "h.json", "--workspace", workspace.root)
    assert done.code == 1 and "no usable examples for 1 of 1" in done.err


def test_the_assistants_turns_are_screened_for_a_question_about_what_it_said(run, workspace, tmp_path):
    def asked(reply, **label):
        return [{"role": "user", "content": "Any ideas?"}, {"role": "assistant", "content": reply, **label}]

    source = record(
        size=1, evidence=(0,), question="Which romantic restaurant in Rome was it?", answer="Roscioli"
    )
    source["haystack_sessions"] = [asked("For a romantic dinner in Rome, book Roscioli.", has_answer=True)]
    run("import", "longmemeval", write(tmp_path / "in.json", source), "--workspace", workspace.root)
    said = {"rival": "The most romantic restaurant in Rome is Aroma.", "forum": "In Rome, see the Forum."}
    with workspace.store() as store:
        for name, text in said.items():
            add(store, Session(id=name, turns=asked(text)))
    wanted = {"sessions": 45, "origin": "imported", "mix": "0/0/100"}
    builds = (built(workspace, tmp_path / "h.json", seed=seed, **wanted) for seed in range(6))
    assert {name for [history] in builds for name, _ in filler_of(history)} & set(said) == {"forum"}
