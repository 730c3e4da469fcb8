"""The loopback relay and the real `hle` do together what other tests count on."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from launcher import fetch, tunnel_to
from relay import VISITOR_ADDRESS

LARGE = "".join(f"{number:07}\n" for number in range(200_000))  # over hle's 1 MB for one message


class Echo(BaseHTTPRequestHandler):
    """Answers with the request's headers, or for /large with that. /login sets a cookie."""

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.send_response(200)
        if self.path == "/login":
            self.send_header("Set-Cookie", "pass=first; Path=/")
        self.end_headers()
        self.wfile.write((LARGE if self.path == "/large" else json.dumps(headers)).encode())


@pytest.fixture
def port():
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_a_response_comes_in_chunks(relay, port, tmp_path):
    with tunnel_to(port, relay, tmp_path):
        assert fetch(f"{relay.visitor_url}/large", Cookie=relay.cookie) == LARGE
    assert relay.received["http_response_chunk"] > 1
    assert relay.received["http_response"] == 0


def test_without_chunks_a_large_response_comes_in_fragments(relay, port, tmp_path):
    relay.capabilities = ["fragmentation"]
    with tunnel_to(port, relay, tmp_path):
        assert fetch(f"{relay.visitor_url}/large", Cookie=relay.cookie) == LARGE
    assert relay.received["fragment"] > 1
    assert relay.received["http_response"] == 1


def test_a_public_tunnel_forwards_as_a_proxy_and_replays_cookies(relay, port, tmp_path):
    relay.gate = "open"
    with tunnel_to(port, relay, tmp_path):
        first = json.loads(fetch(f"{relay.visitor_url}/login"))
        second = json.loads(fetch(relay.visitor_url))
        third = json.loads(fetch(relay.visitor_url, Cookie=f"{relay.cookie}; mine=1"))
    assert first["host"] == f"127.0.0.1:{port}"
    assert first["x-forwarded-for"] == VISITOR_ADDRESS
    assert f"https://{first['x-forwarded-host']}" == relay.public_url
    assert [seen.get("cookie") for seen in (first, second, third)] == [None, "pass=first", "mine=1"]
