"""A loopback proxy between memory systems and their model server. It counts tokens and enforces the caps."""

import asyncio
import re
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from time import perf_counter
from typing import Any, Self, TypeVar

import aiohttp
import orjson
from aiohttp import web
from yarl import URL

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.store.calls import CallCache, StoredCall, Usage, usage
from longmemgen.evaluate.models import ModelChoice
from longmemgen.evaluate.records import Spent
from longmemgen.llm.dialect import as_configured
from longmemgen.llm.embed import Embedder
from longmemgen.llm.faults import ADVICE, CapReached
from longmemgen.llm.limits import Pacer, SpendingCap

T = TypeVar("T")

STAND_IN_KEY = "longmemgen"
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LIMIT_BY_ROUTE = dict(zip(("completions", "chat/completions", "responses"), _LIMITS, strict=True))
_REPLY_TOKENS = 4096  # under a cap, for a request that sets no limit
_BYTES_A_TOKEN = 3  # fewer than real text takes
_HOP_BY_HOP = {"host", "content-length", "connection", "accept-encoding", "transfer-encoding"}
_CUT_OFF = re.compile(rb'"finish_reason": ?"length"|"reason": ?"max_output_tokens"')  # streams too
_FATAL = {401: "Check the key", 402: "Check the account's credit", 404: "Check --base-url and --model"}


@dataclass(eq=False)
class Account:
    secret: str  # in its address, so that no other user of the machine can spend the key
    upstream: str | None
    spent: Spent | None = None


class ModelProxy:
    """It runs on a thread of its own. It embeds locally, unless `embeddings_url` names a server."""

    def __init__(self, model: ModelChoice, calls: Path, embedder: str, embeddings_url: str | None) -> None:
        self.model, self._calls, self._limits = model, calls, model.settings.limits
        self._embedder = Embedder(embedder)
        self._embeddings_url = embeddings_url and embeddings_url.rstrip("/").removesuffix("/embeddings")
        self._accounts: dict[str, Account] = {}
        self._stopped: LongmemgenError | None = None
        self._turns, self._counting = count(), Lock()
        self._reached = False  # after that, a refused connection is an outage, which is waited out
        self.requests = 0
        if self._limits.max_cost is not None and model.served.cost(0, 0) is None:
            raise BadInput(
                f"A cost cap needs the prices of {model.name}. Set input_price and output_price, "
                "for a million tokens, under [model] in longmemgen.toml."
            )

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self._wait(self._finish())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def open_account(self, upstream: str | None) -> Account:
        account = Account(secrets.token_hex(16), upstream)
        self._accounts[account.secret] = account
        return account

    def close_account(self, account: Account) -> None:
        self._accounts.pop(account.secret, None)

    def url_of(self, account: Account) -> str:
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/{account.secret}/v1"

    def take(self, account: Account) -> Spent | None:
        with self._counting:
            spent, account.spent = account.spent, None
        return spent

    def totals(self) -> dict[str, float] | None:
        if "_cap" not in vars(self):
            return None
        spent = self._cap.spent
        return {"calls": spent.calls, "prompt": spent.prompt_tokens, "output": spent.output_tokens}

    def raise_if_stopped(self) -> None:
        """A library may swallow the proxy's refusal, so the run asks."""
        if self._stopped:
            raise self._stopped

    def require_room(self, prompt: int, output: int) -> None:
        async def check() -> None:
            async with self._cap.hold(self._usage(prompt, output)):
                pass

        self._wait(check())

    def report(self, account: Account, prompt: int, output: int) -> None:
        async def record() -> None:
            self._record(account, "reported", self.model.name, prompt, output, 0.0, cut=False)

        self._wait(record())

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    @cached_property
    def _cache(self) -> CallCache:
        return CallCache(self._calls)

    @cached_property
    def _cap(self) -> SpendingCap:
        spent = sum(usage(self._cache.db).values(), Usage())
        unpriced = sum(usage(self._cache.db, unpriced=True).values(), Usage())
        cost = self.model.served.cost(unpriced.prompt_tokens, unpriced.output_tokens)
        return SpendingCap(self._limits, spent + Usage(cost=cost or 0))

    async def _start(self) -> None:
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{secret}/v1/{route:.+}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._pace = Pacer(self._limits.requests_per_minute), Pacer(self._limits.tokens_per_minute)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=self._limits.concurrency or 0),
            timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=self._limits.timeout or 1800),
            trust_env=True,
        )

    async def _finish(self) -> None:
        await self._runner.cleanup()
        await self._session.close()
        if "_cache" in vars(self):
            self._cache.close()

    async def _serve(self, request: web.Request) -> web.Response:
        account, route = self._accounts.get(request.match_info["secret"]), request.match_info["route"]
        if account is None:
            return _refusal(403, "This system object's work has ended.")
        raw, body = await request.read(), None
        with suppress(orjson.JSONDecodeError):
            body = orjson.loads(raw)
        try:
            self.raise_if_stopped()
            if not isinstance(body, dict):
                return await self._forward(request, account, route, raw, None)
            self.requests += 1
            if (
                route == "embeddings"
                and body.get("model") == self._embedder.model
                and not self._embeddings_url
            ):
                return await self._embed(body.get("input"))
            return await self._metered(request, account, route, body)
        except LongmemgenError as error:
            self._stopped = self._stopped or error
            return _refusal(402 if isinstance(error, CapReached) else 400, str(error))
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, aiohttp.ClientConnectorError) and not self._reached:
                self._stopped = LongmemgenError(
                    f"The memory system's model server at {error.host}:{error.port} cannot be reached. "
                    f"{ADVICE['unreachable']}."
                )
                return _refusal(400, str(self._stopped))
            return _refusal(
                502, f"The model server gave no reply ({type(error).__name__}). Check --base-url."
            )

    async def _embed(self, given: object) -> web.Response:
        texts = [given] if isinstance(given, str) else given
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            return _refusal(400, "The input must be text, not token ids.")
        vectors = (await asyncio.to_thread(self._embedder.embed, texts)).tolist()
        data = [{"object": "embedding", "index": n, "embedding": each} for n, each in enumerate(vectors)]
        used = {"prompt_tokens": 0, "total_tokens": 0}
        return web.json_response(
            {"object": "list", "model": self._embedder.model, "data": data, "usage": used}
        )

    async def _metered(
        self, request: web.Request, account: Account, route: str, body: dict[str, Any]
    ) -> web.Response:
        if route == "chat/completions" and body.get("model") == self.model.name:
            body = as_configured(body, self.model.served)
        limit = max((body[name] for name in _LIMITS if isinstance(body.get(name), int)), default=0)
        if route in _LIMIT_BY_ROUTE and not limit and self.model.capped:
            limit = body[_LIMIT_BY_ROUTE[route]] = _REPLY_TOKENS
        if body.get("stream") and route.endswith("completions") and "stream_options" not in body:
            body["stream_options"] = {"include_usage": True}
        raw, started = orjson.dumps(body), perf_counter()
        most = self._usage(
            len(raw) // _BYTES_A_TOKEN, limit * (n if isinstance(n := body.get("n"), int) else 1)
        )
        async with self._cap.hold(most):
            await self._pace[0].take(1)
            await self._pace[1].take(most.tokens)
            response = await self._forward(request, account, route, raw, body.get("model"))
            used = (0, 0)
            if response.status == 200:
                assert isinstance(response.body, bytes)
                guess = (
                    most.prompt_tokens,
                    0 if route == "embeddings" else len(response.body) // _BYTES_A_TOKEN,
                )
                used = _tokens_in(response.body) or guess
                cut = bool(_CUT_OFF.search(response.body))
                self._record(account, route, str(body.get("model")), *used, perf_counter() - started, cut)
            self._pace[1].refund(most.tokens - sum(used))
        return response

    async def _forward(
        self, request: web.Request, account: Account, route: str, raw: bytes, model: object
    ) -> web.Response:
        servers = self.model.served.base_url
        upstream = account.upstream or servers[next(self._turns) % len(servers)]
        base = URL(self._embeddings_url if route == "embeddings" and self._embeddings_url else upstream)
        headers = {
            name.lower(): value for name, value in request.headers.items() if name.lower() not in _HOP_BY_HOP
        }
        key = self.model.settings.key(self.model.role)
        if headers.get("authorization", STAND_IN_KEY).removeprefix("Bearer ") == STAND_IN_KEY:
            headers["authorization"] = f"Bearer {key or 'none'}"
            headers |= {"api-key": key} if base.query else {}  # Azure's
        url = (base / route).with_query({**base.query, **request.query})
        async with self._session.request(
            request.method, url, data=raw, headers=headers, allow_redirects=False
        ) as reply:
            content, self._reached = await reply.read(), True
        content = content.replace(key.encode(), b"[key]") if key and reply.status != 200 else content
        if reply.status in _FATAL and model == self.model.name:
            raise LongmemgenError(
                f"{base.origin()} answered the memory system with {reply.status}: "
                f"{content[:300].decode(errors='replace')}. {_FATAL[reply.status]}, then run it again."
            )
        kept = {
            name: reply.headers[name] for name in ("Content-Type", "Retry-After") if name in reply.headers
        }
        return web.Response(status=reply.status, body=content, headers=kept)

    def _usage(self, prompt: int, output: int) -> Usage:
        return Usage(1, prompt, output, self.model.served.cost(prompt, output) or 0)

    def _record(
        self,
        account: Account,
        route: str,
        model: str,
        prompt: int,
        output: int,
        seconds: float,
        cut: bool,
    ) -> None:
        """Only the counts are stored. A cached reply would hide the system's latency."""
        cost = self.model.served.cost(prompt, output)
        self._cap.spent += self._usage(prompt, output)
        about = secrets.token_hex(16), self.model.role, f"system/{route}", model
        self._cache.put([StoredCall(*about, prompt, output, cost, seconds, None, "")])
        spent = Spent(model=model, prompt_tokens=prompt, output_tokens=output, cost=cost, cut_off=cut)
        with self._counting:
            account.spent = account.spent + spent if account.spent else spent


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)


def _tokens_in(content: bytes) -> tuple[int, int] | None:
    """The usage of a reply, or of the last event of a stream that has one."""
    events = [line[5:] for line in content.splitlines() if line.startswith(b"data:")]
    for part in reversed(events or [content]):
        with suppress(orjson.JSONDecodeError, AttributeError, KeyError, TypeError, ValueError):
            reply = orjson.loads(part)
            used = reply.get("usage") or reply["response"]["usage"]
            prompt = int(used.get("prompt_tokens", used.get("input_tokens")))
            output = int(used.get("completion_tokens") or used.get("output_tokens") or 0)
            return prompt, max(output, int(used.get("total_tokens") or 0) - prompt)  # with hidden thinking
    return None
