import json

import pytest

from longmemgen.llm.calls import Message, Request
from longmemgen.llm.replies import read_reply


def read(content, finish="stop", role="user", **message):
    body = {"choices": [{"message": {"content": content, **message}, "finish_reason": finish}]}
    request = Request(role, "prompt", (Message("user", "Tell me about your dog."),), 50, 0, 0)
    return read_reply(json.dumps(body).encode(), request.role, 1, "model", 0)


@pytest.mark.parametrize(
    "content",
    [
        "Rex is three.",
        "<think>\nA dog, then.\n</think>\n\nRex is three.",
        "A dog, then.</think>Rex is three.",
        "[THINK]Hm[/THINK]Rex is three.",
        "<|channel|>analysis<|message|>Hm<|end|><|channel|>final<|message|>Rex is three.",
        [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Rex is three."}],
    ],
)
def test_thinking_is_removed(content):
    reply = read(content)
    assert (reply.text, reply.problem) == ("Rex is three.", None)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (read("Rex is", "length"), "truncated"),
        (read("<think>A dog, then"), "truncated"),
        (read("<think>A dog.</think> "), "empty"),
        (read(None, reasoning_content="A dog."), "empty"),
        (read(None, refusal="No."), "refused"),
        (read("Rex", "content_filter"), "refused"),
        (read("I'm sorry, but I can't help with that."), "refused"),
        (read("I cannot fulfill this request."), "refused"),
    ],
)
def test_an_unusable_reply_is_marked(reply, problem):
    assert reply.problem == problem


def test_ordinary_apologies_and_a_readers_refusal_are_data():
    assert read("I can't help but love my dog.").problem is None
    assert read("Sorry, I can't remember the breed.").problem is None
    assert read("I'm sorry, but I can't help with that.", role="reader").problem is None


def test_tokens_are_estimated_when_the_server_gives_no_count():
    reply = read("Rex is three years old.")
    assert reply.prompt_tokens > 0 < reply.output_tokens
