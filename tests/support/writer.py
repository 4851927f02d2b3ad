"""A scripted model that plays every role in generation well enough to pass the checks.

Its reply depends on the request alone, so that runs can be compared: `ChatServer(write)`.
"""

import json
import re
from random import Random

from longmemgen.llm.calls import Reply
from tests.support.corpus import word


def write(body):
    """Answer a chat-completions request body."""
    messages = body["messages"]
    system = messages[0]["content"]
    last = messages[-1]["content"]
    rng = Random(json.dumps([[m["content"] for m in messages[1:]], body.get("seed")]))
    filler = " ".join(word(rng) for _ in range(8))
    if "You check a memory test" in system:
        return json.dumps({"verdict": "none", "quote": ""})
    if "Make a question unanswerable" in system:
        *_, old = ["thing", *re.findall(r"\b(?:[bdfgklmnprtvz][aeiou]){3}\b", last)]
        return json.dumps({"old": old, "new": word(rng)})
    if "You write test questions" in system:
        return json.dumps(_draft(system, last.splitlines()[-1], rng))
    if told := re.search(r"(?:Mention|word for word): (.*?)\)?$", last):
        return f"What about {filler}? {told[1]}"
    if last.startswith("Cue:"):
        return f"What about {filler}?"
    return f"I wonder about {filler}."


def _draft(system, request, rng):
    size = int(match[0]) if (match := re.match(r"\d", request)) else 1 if request.startswith("One") else 2
    thing, *names = (word(rng) for _ in range(size + 1))
    listed = " and ".join(names)
    named = [(f"I took my {thing} to {name}.", name) for name in names]
    prices = [
        (f"I paid ${n} for {name}.", f"${n}") for n, name in zip((97, 31, 11, 5, 2, 1), names, strict=False)
    ]
    if asked := re.search(r'"(How many \w+ (?:ago|passed between))"', request):
        facts, question = named, f"{asked[1]} my trips to {listed}?"
    elif "events" in request:
        facts, question = named, f"In what order did I go to {listed}?"
    elif "advice" in request:
        facts, question = (
            [(f"Try the {names[0]} {thing}.", names[0])],
            f"Which {thing} did you suggest to me?",
        )
    elif '"in total"' in system:
        facts, question = prices, f"How much did I pay in total for {listed}?"
    elif "the larger first" in system:
        facts, question = prices, f"How much more did I pay for {' than '.join(names)}?"
    elif '"How many" of that sort' in system:
        facts, question = named, f"How many places did I take my {thing} to?"
    else:
        facts, question = named, f"Where is my {thing} now?"
    return {"facts": [{"statement": said, "value": value} for said, value in facts], "question": question}


class ScriptedBackend:
    """`write`, or any such function, as a backend without a server or a cache."""

    def __init__(self, reply=write):
        self.reply, self.requests = reply, []

    def model_name(self, role):
        return "scripted"

    async def complete(self, request):
        self.requests.append(request)
        messages = [{"role": each.role, "content": each.content} for each in request.messages]
        reply = self.reply({"messages": messages, "seed": request.seed, "prompt": request.prompt})
        return reply if isinstance(reply, Reply) else Reply(reply, "scripted")
