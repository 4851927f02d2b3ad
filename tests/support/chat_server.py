"""A scripted OpenAI-compatible server on loopback.

    with ChatServer(lambda body: "yes") as server:
        run("judge", ..., "--base-url", server.url, "--model", server.model)

The reply function gets the request's JSON body. It returns the reply's text, a dict to send as JSON text,
a `Completion`, an `Http` response, `DROP` or `HANG`. It may be async.
"""

import asyncio
import inspect
import json
import threading
from dataclasses import dataclass, field

from aiohttp import web

DROP, HANG = object(), object()


@dataclass
class Completion:
    content: str | None
    finish_reason: str = "stop"
    extra: dict = field(default_factory=dict)  # more fields of the message
    usage: dict | None = None


@dataclass
class Http:
    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


def error(status, message, code=None, headers=None):
    return Http(status, json.dumps({"error": {"message": message, "code": code}}), headers or {})


def schema_of(body):
    wanted = body.get("response_format") or {}
    return wanted.get("json_schema", wanted).get("schema")


class ChatServer:
    """`requests` holds every body received, `answered` those given a completion, `peak` the most at once."""

    def __init__(
        self, reply, *, models=("scripted",), key=None, latency=0.0, owner="tests", keep=True, port=0
    ):
        self.reply, self.models, self.key, self.latency, self.owner = reply, models, key, latency, owner
        self.model, self.port = models[0], port
        self.requests, self.answered, self.keep = [], [], keep
        self.active = self.peak = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def routes(self):
        return [web.post("/v1/chat/completions", self._chat), web.get("/v1/models", self._list)]

    async def _start(self):
        app = web.Application(client_max_size=1 << 28)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _list(self, request):
        return web.json_response({"data": [{"id": name, "owned_by": self.owner} for name in self.models]})

    async def _chat(self, request):
        body = await request.json()
        self.last = request
        if self.keep:
            self.requests.append(body)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            due = self._loop.time() + self.latency
            reply = self._refusal(request, body) or self.reply(body)
            reply = await reply if inspect.isawaitable(reply) else reply
            await asyncio.sleep(3600 if reply is HANG else due - self._loop.time())
        finally:
            self.active -= 1
        if reply is DROP:
            request.transport.abort()
            return web.Response()
        if isinstance(reply, Http):
            return web.Response(
                status=reply.status, text=reply.body, headers=reply.headers, content_type="application/json"
            )
        if self.keep:
            self.answered.append(body)
        return web.json_response(completion(body, reply))

    def _refusal(self, request, body):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return error(401, f"Incorrect API key provided: {given}", "invalid_api_key")
        if body["model"] not in self.models:
            return error(404, f"The model `{body['model']}` does not exist.", "model_not_found")
        return None


def completion(body, reply):
    if not isinstance(reply, Completion):
        reply = Completion(reply if isinstance(reply, str) else json.dumps(reply))
    prompt = sum(len(message["content"]) for message in body["messages"]) // 4
    output = len(reply.content or "") // 4 + 1
    message = {"role": "assistant", "content": reply.content, **reply.extra}
    return {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": reply.usage
        or {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output},
    }
