"""Replies as providers send them, from their documentation and from users' bug reports."""

import json

import pytest

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.llm.calls import Message
from longmemgen.llm.faults import CapReached
from tests.support.calls import SCHEMA, in_turn, request, requests, spent
from tests.support.chat_server import ChatServer, Completion, Http, error


def http(status, body):
    return Http(status, json.dumps(body))


def failure(status, message, **fields):
    return http(status, {"error": {"message": message, **fields}})


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("temperature", failure(400, "`temperature` is deprecated for this model.")),
        ("temperature", failure(400, "invalid temperature: only 1 is allowed for this model")),
        ("seed", http(400, [{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}])),
        ("seed", http(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"]}]})),
        ("max_tokens", failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")),
    ],
)
def test_a_refused_parameter_is_given_up_once_and_said(ask, warnings, name, refusal):
    with ChatServer(lambda body: refusal if name in body else "fine") as server:
        assert [reply.text for reply in ask(server, *requests(5), concurrency=1)] == ["fine"] * 5
    assert len(server.requests) == 6
    assert [f"`{name}`" in warning for warning in warnings] == [True]


MODERATED = 'openai/gpt-4o requires moderation on OpenAI. Your input was flagged for "violence".'
FLAGGED = {"reasons": ["violence"], "flagged_input": "Hello", "provider_name": "OpenAI"}
GROQ = "Failed to generate JSON. Please adjust your prompt. See 'failed_generation' for more details."


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (failure(403, MODERATED, code=403, metadata=FLAGGED), "refused"),
        (failure(200, MODERATED, code=403, metadata=FLAGGED), "refused"),
        (http(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "refused"),
        (failure(400, "The response was filtered.", code="content_filter"), "refused"),
        (failure(400, GROQ, code="json_validate_failed", failed_generation="{context length"), "malformed"),
        (Completion("Rex is", "RECITATION"), "refused"),
        *(
            (Completion("Rex is", reason), "truncated")
            for reason in ("insufficient_system_resource", "abort", "repetition", "tool_calls", "unheard_of")
        ),
    ],
)
def test_a_fault_of_one_prompt_fails_that_call_alone_and_is_not_paid_for_again(ask, reply, problem):
    with ChatServer(lambda body: reply if "Hello 1" in str(body) else "{}") as server:
        for _ in range(2):
            replies = ask(server, *requests(3, schema=SCHEMA))
            assert [each.problem for each in replies] == [None, problem, None]
    assert [body["response_format"]["type"] for body in server.requests] == ["json_schema"] * 3


@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", None])
def test_each_word_for_finished_is_accepted(ask, reason):
    with ChatServer(lambda _: Completion("Rex is three.", reason)) as server:
        assert ask(server)[0].problem is None


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, "prompt is too long: 213462 tokens > 200000 maximum"),
        failure(400, "Your input exceeds the context window of this model."),
        failure(
            400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)"
        ),
        http(400, {"error": "This model's maximum prompt length is 131072 but the request contains 537812"}),
        failure(400, "Please reduce the length of the messages or completion."),
        failure(400, "the request exceeds the available context size, try increasing it"),
        http(400, {"message": "Input is too long for requested model."}),
        failure(400, "Your request exceeded model token limit: 262144"),
        failure(200, "This endpoint's maximum context length is 8192 tokens.", code=400),
        Http(413),
    ],
)
def test_each_providers_too_long_fails_one_call(ask, warnings, reply):
    with ChatServer(lambda _: reply) as server:
        assert ask(server, request(schema=SCHEMA))[0].problem == "truncated"
    assert (len(server.requests), "too long" in warnings[0]) == (1, True)


def test_a_prompt_that_ollama_cut_is_noticed_and_not_stored(ask, warnings):
    long = request(messages=(Message("user", "We walked the dog along the river. " * 900),))
    cut = Completion("A guess.", usage={"prompt_tokens": 4096, "completion_tokens": 3})
    whole = Completion("The river.", usage={"prompt_tokens": 7210, "completion_tokens": 3})
    with ChatServer(in_turn(cut, whole)) as server:
        assert ask(server, long)[0].problem == "truncated"
        assert ask(server, long)[0].text == "The river."
    assert "read only 4,096" in warnings[0]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "Provider returned error", "metadata": {"raw": "out of GPUs"}}},
        {"choices": [{"message": {"content": "Rex"}, "error": {"code": 502, "message": "out of GPUs"}}]},
    ],
)
def test_an_error_inside_a_success_keeps_its_message(ask, body):
    with ChatServer(lambda _: http(200, body)) as server, pytest.raises(LongmemgenError, match="out of GPUs"):
        ask(server, retries=1)


def test_azure_gets_its_version_and_its_key(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "azure-0123456789")
    with ChatServer(lambda _: "hi") as server:
        assert ask(server, base_url=f"{server.url}/chat/completions?api-version=2024-10-21")[0].text == "hi"
        with pytest.raises(BadInput, match="OPENAI_API_KEY"):
            ask(server, base_url=f"{server.url}?api-version=1&key=secret")
    assert server.last.path_qs == "/v1/chat/completions?api-version=2024-10-21"
    assert server.last.headers["api-key"] == "azure-0123456789"


def reasoner(needs, out_of_room):
    def reply(body):
        if (limit := body["max_tokens"]) < needs:
            return out_of_room(limit)
        return Completion(
            "yes", usage={"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10 + needs}
        )

    return reply


def used(limit):
    details = {"reasoning_tokens": limit}
    return {"prompt_tokens": 9, "completion_tokens": limit, "completion_tokens_details": details}


@pytest.mark.parametrize(
    "out_of_room",
    [
        lambda limit: Completion("", "length", usage=used(limit)),
        lambda limit: Completion("ye", "length", usage=used(limit)),
        lambda _: Completion(None, "length", {"reasoning_content": "Let me see"}),
        lambda _: Completion("<think>Let me see", "length"),
        lambda _: http(200, {"choices": [{"finish_reason": "length", "index": 0}]}),
        lambda _: error(
            400, "Could not finish the message because max_tokens or model output limit was reached."
        ),
    ],
)
def test_a_reasoning_model_gets_room_and_later_runs_start_with_it(ask, warnings, tmp_path, out_of_room):
    with ChatServer(reasoner(3000, out_of_room)) as server:
        assert [(reply.text, reply.output_tokens) for reply in ask(server)] == [("yes", 3001)]
        assert [reply.text for reply in ask(server, *requests(3))] == ["yes"] * 3
    assert [body["max_tokens"] for body in server.requests] == [20, 2068, *[16404] * 3]
    assert spent(tmp_path).calls == 5
    assert "thinking_tokens" in warnings[0]


def test_endless_thinking_is_paid_for_once_until_it_is_given_more_room(ask):
    with ChatServer(reasoner(20_000, lambda limit: Completion("", "length", usage=used(limit)))) as server:
        assert ask(server)[0].problem == ask(server)[0].problem == "truncated"
        assert ask(server, thinking_tokens=30_000)[0].text == "yes"
    assert len(server.requests) == 4


@pytest.mark.parametrize("extra", [{"max_tokens": 2800}, {"max_completion_tokens": 2800}, {"n": 140}, {}])
def test_neither_a_limit_in_extra_body_nor_hidden_thinking_defeats_the_cap(ask, tmp_path, extra):
    reply = Completion("yes", usage={"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 2809})
    with ChatServer(lambda _: reply, latency=0.01) as server, pytest.raises(CapReached):
        ask(server, *requests(16), extra_body=extra, max_tokens=16_000)
    assert 8_000 < spent(tmp_path).tokens == 2809 * len(server.requests) <= 16_000
    assert not {"max_tokens", "max_completion_tokens"} <= set(server.requests[0])
