"""The routes of the review page."""

import mimetypes
import sqlite3
import threading
from collections.abc import Callable
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

from longmemgen.corpus.errors import LongmemgenError, describe
from longmemgen.corpus.store import Conflict
from longmemgen.corpus.workspace import shipped
from longmemgen.review.web import messages
from longmemgen.review.web.guard import Access, Guard, refusal
from longmemgen.review.web.room import Reply, Room

_CALLS: dict[str, tuple[type[BaseModel], Callable[[Room, Any], Reply]]] = {
    "open": (messages.Open, Room.open),
    "decide": (messages.Decide, Room.decide),
    "edit": (messages.Edit, Room.edit),
    "write": (messages.Draft, Room.write),
    "preview": (messages.Draft, Room.preview),
    "undo": (messages.Undo, Room.undo),
    "skip": (messages.About, Room.skip),
    "hold": (messages.About, Room.hold),
    "release": (messages.About, Room.release),
    "stats": (messages.Visit, Room.stats),
}


def create_app(room: Room, access: Access, *, reviewer: str = "", suggested: str = "") -> FastAPI:
    """Without `reviewer`, the page asks for a name and offers `suggested`."""
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(Guard, access=access)
    # Some systems register .js as plain text, and browsers then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/assets", StaticFiles(directory=shipped("review") / "assets"))
    one_at_a_time = threading.Lock()

    def call(method: Callable[[Room, Any], Reply], asked: BaseModel) -> bytes:
        with one_at_a_time:
            return orjson.dumps(method(room, asked))

    @app.get("/")
    def page() -> HTMLResponse:
        return HTMLResponse(room.pages.render("page", reviewer=reviewer, suggested=suggested, kind=room.kind))

    @app.post("/api/{name}")
    async def api(name: str, request: Request) -> Response:
        if name not in _CALLS:
            return refusal(404, "There is no such call. Reload the page.")
        shape, method = _CALLS[name]
        try:
            asked = shape.model_validate_json(await request.body())
            return Response(await run_in_threadpool(call, method, asked), media_type="application/json")
        except ValidationError as error:
            return refusal(400, f"The request is not valid: {describe(error)}.")
        except LongmemgenError as error:
            return refusal(409 if isinstance(error, Conflict) else 400, str(error))
        except sqlite3.DatabaseError as error:
            return refusal(503, f"The store failed: {error}. Check the disk, then try again.")

    return app
