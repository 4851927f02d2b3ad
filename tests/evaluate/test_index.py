import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import bm25s
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.evaluate.systems.events import Event
from longmemgen.evaluate.systems.rankers import BM25Ranker
from tests.support.chat_server import ChatServer
from tests.support.cli import SHARED, needs_shared
from tests.support.evaluation import lines, on, pet, prompt_of
from tests.support.instances import chat, write

WORDS = st.sampled_from(["Running", "runs", "the", "café", "I", "it's", "5k", "x_y", "—", "shoes,", "SHOE"])
TEXTS = st.lists(WORDS, max_size=8).map(" ".join)


@given(st.lists(TEXTS, max_size=5), st.lists(TEXTS, min_size=1, max_size=3))
def test_scores_are_those_of_plain_bm25s_for_every_query(keys, queries):
    keys = [*keys, "running shoes"]
    options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False, "return_ids": False}
    reference = bm25s.BM25()
    reference.index(bm25s.tokenize(keys, **options), show_progress=False)
    search = BM25Ranker().index(keys)
    for query in queries:
        expected = reference.get_scores(bm25s.tokenize(query, **options)[0] or ["unknown"])
        assert search(query) == pytest.approx(expected, rel=1e-5)


@pytest.fixture
def retrieve(run, tmp_path):
    def invoke(questions, *flags):
        result = run(
            "retrieve", write(tmp_path / "d.json", *questions), "--out", tmp_path / "run", "--json", *flags
        )
        recalled = tmp_path / "run" / "recalled.jsonl"
        return result, lines(recalled) if recalled.exists() else []

    return invoke


def reworded():
    """No word of the question is in the evidence, and both questions have the same sessions."""
    first = pet("cat", question="Which feline lives here?")
    second = pet("cat", question_id="again", question=first["question"])
    second["haystack_sessions"] = first["haystack_sessions"]
    second["haystack_dates"][0] = "2023/04/01 (Sat) 10:00"
    return [first, second]


def takes_notes(body):
    return {
        "notes": ["The user has a feline.", "It is Biscuit."] if "Biscuit" in prompt_of(body) else ["Chat."]
    }


def test_round_values_find_the_labelled_round_and_keep_its_reply(retrieve):
    question = pet("cat")
    question["haystack_sessions"][3][:0] = chat("Something else first.", False)
    result, (line,) = retrieve([question], "--value", "round", "--budget", 45)
    assert result.json["turn"]["recall_all@1"] == 1
    assert line["items"][0]["text"] == "user: My cat is called Biscuit.\nassistant: Noted."


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (("--value", "summary"), "The user has a feline. It is Biscuit."),
        (("--value", "fact"), "The user has a feline."),
        (("--expand", "summary"), "user: My cat is called Biscuit.\nassistant: Noted."),
        (("--expand", "keyphrases"), "user: My cat is called Biscuit.\nassistant: Noted."),
        (("--expand", "facts", "--value", "round"), "user: My cat is called Biscuit.\nassistant: Noted."),
    ],
)
def test_notes_find_what_words_miss_and_each_session_is_read_once(retrieve, flags, text):
    with ChatServer(takes_notes) as server:
        result, (line, _) = retrieve(reworded(), *flags, *on(server))
    assert result.json["recall_all@1"] == 1 and text in [item["text"] for item in line["items"]]
    assert len(server.requests) == 8 and result.json["tokens"]["memory"]["prompt"] > 0


def test_without_notes_the_reworded_question_is_missed(retrieve):
    assert retrieve(reworded())[0].json["recall_all@1"] == 0


def test_unusable_notes_are_counted(retrieve):
    with ChatServer(lambda body: "sorry" if "Biscuit" in prompt_of(body) else {"notes": []}) as server:
        result, _ = retrieve([pet("cat")], "--expand", "facts", *on(server))
    assert (
        result.json["unusable_notes"] == 1 and "unusable" in result.err and result.json["recall_all@1"] == 1
    )


@pytest.mark.parametrize(("period", "kept"), [("2023-03-05", 1), (None, 8), ("1999-01-01", 8)])
def test_time_aware_query_keeps_values_by_the_dates_of_their_events(retrieve, period, kept):
    def reply(body):
        if "Today is" in prompt_of(body):
            return {"start": period, "end": period}
        return {"events": [{"what": "got a cat", "days_ago": 60}] if "Biscuit" in prompt_of(body) else []}

    with ChatServer(reply) as server:
        result, (line,) = retrieve([pet("cat")], "--time-aware", *on(server))
    assert len(line["items"]) == kept and result.json["recall_all@1"] == 1


@pytest.mark.parametrize(
    ("fields", "day"),
    [
        ({"weekday": "tuesday"}, date(2023, 1, 3)),
        ({"month": 12, "day": 25}, date(2022, 12, 25)),
        ({"month": 2, "day": 1}, date(2023, 2, 1)),
        ({"month": 2, "day": 31}, None),
        ({"days_ago": 10**12}, None),
    ],
)
def test_event_is_dated_from_the_day_it_was_told(fields, day):
    assert Event(what="", **fields).happened(date(2023, 1, 10)) == day


def test_default_embedder_finds_a_paraphrase(retrieve):
    assert retrieve(reworded(), "--retriever", "dense")[0].json["recall_all@1"] == 1


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.texts += body["input"]
            vectors = [
                [3.0, 0.0] if "cat" in text or "feline" in text else [1.0, 9.0] for text in body["input"]
            ]
            data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
            self.send_response(200 if body["model"] == "tiny" else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield (
            server.texts,
            ("--retriever", "dense", "--embeddings-url", f"http://127.0.0.1:{server.server_port}/v1"),
        )
        server.shutdown()


def test_endpoint_embeds_each_text_once(retrieve, endpoint):
    texts, flags = endpoint
    assert retrieve(reworded(), *flags, "--embedder", "tiny")[0].json["recall_all@1"] == 1
    assert len(texts) == len(set(texts)) == 9


def test_endpoint_that_refuses_stops_the_run_with_advice(retrieve, endpoint):
    result, recalled = retrieve(reworded(), *endpoint[1], "--embedder", "other")
    assert (result.code, recalled) == (1, []) and "--embedder" in result.err


@pytest.mark.parametrize("flags", [("--system", "full", "--value", "round"), ("--embedder", "x")])
def test_options_that_would_do_nothing_are_refused(retrieve, flags):
    assert retrieve([pet("cat")], *flags)[0].code == 2


@needs_shared
def test_bm25_by_session_reaches_its_recall_on_real_histories(run, tmp_path):
    dataset = SHARED / "longmemeval" / "s_half.json.xz"
    result = run("retrieve", dataset, "--out", tmp_path / "run", "--budget", 1, "--json").json
    assert result["scored"] == 237 and result["recall_all@5"] >= 0.80
