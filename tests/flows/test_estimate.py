import asyncio
import json

import pytest

from longmemgen.llm.calls import Reply
from longmemgen.llm.transport import Transport
from tests.support.generation import configured
from tests.support.writer import write


@pytest.fixture
def generate(run, tmp_path, monkeypatch):
    """A model that spoils a fifth of its tables, called without HTTP so that large orders are quick."""

    async def send(_, request, attempt):
        await asyncio.sleep(0)
        messages = [{"role": each.role, "content": each.content} for each in request.messages]
        text = write({"messages": messages, "seed": request.seed})
        if request.role == "question" and request.seed % 5 == 0:
            text = json.dumps({"facts": []})
        return Reply(text, "scripted", len(str(messages)) // 4, len(text) // 4)

    async def no_listing(*_):
        return []

    monkeypatch.setattr(Transport, "send", send)
    monkeypatch.setattr(Transport, "models", no_listing)

    def go(questions, *more):
        order = ("--questions", questions, "--fillers", questions, "--stand-ins", questions // 10, *more)
        return run(
            "generate", *order, "--review=auto", "--seed=0", "--no-prefect", "--json", "--workspace", tmp_path
        ).json

    return go


@pytest.mark.parametrize(
    ("sessions", "pilot", "full"),
    [
        ("turns", (30,), (100,)),
        ("whole", (30,), (100,)),
        ("whole", (30, "--lives", 1), (90, "--lives", 3)),
    ],
)
def test_after_a_pilot_the_estimate_is_within_a_tenth_and_in_its_range(
    generate, tmp_path, sessions, pilot, full
):
    configured(tmp_path, generation=f'sessions = "{sessions}"')
    blind = generate(*pilot, "--estimate")
    assert (blind["measured"], blind["calls"]) == (
        0,
        pytest.approx(generate(*pilot)["made"]["calls"], rel=0.3),
    )
    quote = generate(*full, "--estimate")
    made = generate(*full)["made"]
    print({name: round(quote[name] / made[name], 3) for name in made if name != "cost"}, quote["measured"])
    for name in ("calls", "prompt_tokens", "output_tokens"):
        assert quote[name] == pytest.approx(made[name], rel=0.1)
        assert 0.6 * made[name] < quote["low"][name] < made[name] < quote["high"][name] < 1.5 * made[name]
    assert generate(*full, "--estimate")["calls"] == 0
