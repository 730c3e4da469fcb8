"""What a client trusts, and what it says when there is no secure connection."""

import json
import threading
from contextlib import contextmanager

import certifi
import pytest
from websockets.sync.server import serve as serve_sockets

from clients.live.address import Problem, parse_address
from clients.live.connection import Connection, tls_context
from relay import make_certificate

WELCOME = {"rules": {"team_names": []}, "type": "welcome", "ticket": "t", "invite": ""}


@pytest.fixture(autouse=True)
def python_without_roots(tmp_path, monkeypatch):
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.setenv(name, str(tmp_path / "none"))
    tls_context.cache_clear()
    yield
    tls_context.cache_clear()


@contextmanager
def secure_port(certificate):
    def welcome(socket):
        socket.send(json.dumps(WELCOME))
        list(socket)

    context = make_certificate(certificate, certificate.with_suffix(".key"))
    with serve_sockets(welcome, "127.0.0.1", 0, ssl=context) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


def join(url):
    with Connection(parse_address(url)) as connection:
        return connection.receive()[0]


def test_a_python_with_no_roots_trusts_certifis_but_only_for_the_right_name(tmp_path, monkeypatch):
    monkeypatch.setattr(certifi, "where", lambda: str(tmp_path / "site.pem"))
    with secure_port(tmp_path / "site.pem") as port:
        assert join(f"https://127.0.0.1:{port}") == WELCOME
        with pytest.raises(Problem, match=r"certificate was refused \(Hostname mismatch"):
            join(f"https://localhost:{port}")


def test_a_certificate_that_nobody_signed_is_named_as_the_cause(tmp_path):
    with secure_port(tmp_path / "site.pem") as port, pytest.raises(Problem) as refusal:
        join(f"https://127.0.0.1:{port}")
    assert refusal.match(r"its certificate was refused \(self.signed certificate\)\.$")


def test_https_to_a_plain_game_points_to_http(serve):
    with pytest.raises(Problem, match="A LAN link starts with http://"):
        join(f"https://127.0.0.1:{serve().port}")
