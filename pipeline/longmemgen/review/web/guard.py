"""Keep other machines, other sites and oversized requests out."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 4 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    token: str | None = None
    names: frozenset[str] = frozenset()  # host names to answer to, beside localhost

    def answers_to(self, host: str) -> bool:
        """Another site can point its own name at this machine, so names are checked. It cannot an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if is_loopback(name) or name in self.names:
                return True
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self.token is not None

    def is_token(self, offered: str | None) -> bool:
        return bool(self.token and offered and secrets.compare_digest(offered.encode(), self.token.encode()))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        early = self._early_answer(Request(scope)) if scope["type"] == "http" else None
        await (early or self.app)(scope, receive, send_with_headers)

    def _early_answer(self, request: Request) -> Response | None:
        headers = request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self.access.answers_to(host):
            return refusal(403, "This server does not answer to that name. Start it with --allow-host NAME.")
        if origin is not None and origin.lower() not in (f"http://{host}".lower(), f"https://{host}".lower()):
            return refusal(403, "Requests from other sites are refused.")
        if self.access.token and (answer := self._without_token(request)):
            return answer
        if request.method in ("GET", "HEAD"):
            return None
        # A form on another site cannot send this type.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refusal(415, "Send application/json.")
        length = headers.get("content-length", "")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            return refusal(413, f"Send a Content-Length of at most {MAX_REQUEST_BYTES >> 20} MB.")
        return None

    def _without_token(self, request: Request) -> Response | None:
        # Cookies ignore ports, so two servers on one machine need two names.
        cookie = f"longmemgen_review_{(request.scope.get('server') or ('', 0))[1]}"
        if request.method == "GET" and self.access.is_token(token := request.query_params.get("token")):
            # The token moves into a cookie, out of the address bar and of links that reviewers share.
            rest = request.url.remove_query_params("token").query
            response = RedirectResponse(f"/?{rest}" if rest else "/", 303)
            response.set_cookie(cookie, token or "", httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.access.is_token(request.cookies.get(cookie)) or self.access.is_token(bearer):
            return None
        return refusal(401, "Open the link with the token, which `review serve` printed.")
