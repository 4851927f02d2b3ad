"""Builds that need no download."""

import json

from longmemgen.corpus import filler
from longmemgen.history.build import build
from longmemgen.history.settings import BuildSettings
from longmemgen.text.dates import parse_stamp
from tests.support.corpus import make_turns

# Every word and every run of punctuation is one token.
_TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
}


def offline(workspace):
    tokenizer = workspace.root / "tokenizer.json"
    tokenizer.write_text(json.dumps(_TOKENIZER))
    settings = f'[build]\nscreen = "words"\ntokenizer = {json.dumps(str(tokenizer))}\n'
    (workspace.root / "longmemgen.toml").write_text(settings)
    return workspace


def built(workspace, out, **settings):
    build(workspace, out, BuildSettings.of(workspace, **settings))
    return json.loads(out.read_text())


def text_of(session):
    return tuple(turn["content"] for turn in session)


def dated(history):
    """Each session as its date, id and text."""
    texts = map(text_of, history["haystack_sessions"])
    return list(zip(history["haystack_dates"], history["haystack_session_ids"], texts, strict=True))


def filler_of(history):
    return [(name, text) for _, name, text in dated(history) if name not in history["answer_session_ids"]]


def moments(history):
    return [parse_stamp(each) for each in (*history["haystack_dates"], history["question_date"])]


def add_chats(workspace, source, count):
    """Imported filler of one source."""
    chats = {f"{source}_{n}": make_turns(f"{source} chat {n}") for n in range(count)}
    rows = [
        filler.Filler(name, source, None, filler.text_digest(turns), filler.turns_json(turns))
        for name, turns in chats.items()
    ]
    filler.folder(workspace).mkdir(exist_ok=True)
    with workspace.store() as store:
        filler.register(store, [filler.write_part(filler.folder(workspace), rows)])
