"""The guards, on an app in this process: no request leaves it."""

import socket
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from longmemgen.review.web.api import PageApi
from longmemgen.review.web.app import create_app
from longmemgen.review.web.guard import MAX_REQUEST_BYTES
from longmemgen.review.web.server import access_for

ASK = {"reviewer": "r1"}


@pytest.fixture
def client_for(workspace):
    with closing(PageApi(workspace)) as api:
        yield lambda access: TestClient(create_app(api, access), base_url="http://127.0.0.1:8765")


@pytest.fixture
def client(client_for):
    return client_for(access_for("127.0.0.1", None, ()))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.test:8765"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_the_page_itself_may_call(client, headers, status):
    assert client.post("/api/open", json=ASK, headers=headers).status_code == status


def test_any_address_but_loopback_gets_a_token():
    assert access_for("127.0.0.1", None, ()).token is None
    assert access_for("0.0.0.0", None, ()).token
    assert access_for("127.0.0.1", None, ["review.test"]).token


def test_with_a_token_nothing_is_served_until_the_link_is_opened(client_for):
    access = access_for("127.0.0.1", None, ["review.test"])
    client = client_for(access)
    for path in ("/", "/?token=wrong", "/?token=é", "/assets/main.js"):
        assert client.get(path).status_code == 401
    assert client.post("/api/open", json=ASK).status_code == 401
    landed = client.get(f"/?token={access.token}&id=tank")
    assert (landed.status_code, landed.url.query) == (200, b"id=tank")
    assert client.post("/api/open", json=ASK).status_code == 200
    bearer = {"Authorization": f"Bearer {access.token}"}
    assert client.get("/", headers={"Host": "review.test", **bearer}).status_code == 200
    assert client.get("/", headers={"Host": "other.test", **bearer}).status_code == 403


def test_the_page_may_load_nothing_from_elsewhere(client):
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[" * 10_000, 400),
        (b'{"reviewer": " "}', 400),
        (b'{"reviewer": "r1", "id": "nope"}', 400),
        (b" " * (MAX_REQUEST_BYTES + 1), 413),
    ],
    ids=["cut", "deep", "nameless", "unknown", "huge"],
)
def test_a_bad_request_gets_a_message(client, body, status):
    reply = client.post("/api/open", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, list(reply.json())) == (status, ["error"])


def test_a_port_in_use_is_explained(review):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in review("serve", "--port", taken.getsockname()[1], code=2).err
