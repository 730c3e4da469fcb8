"""A connection to a game, as docs/protocol.md describes it.

A thread of its own reads the socket, answers pings and comes back after a drop, so whoever uses
it may be as slow as they like.
"""

import json
import logging
import queue
import re
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from typing import Final, Self

import certifi
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from clients.live.address import Address, Problem
from clients.observation import Json

VERSION: Final = 1
SILENCE_SECONDS: Final = 3  # pings come every second, so this much silence is a dead link
RETURN_SECONDS: Final = 30  # spent trying to come back after a drop
RETRY_SECONDS: Final = 0.25
ACCIDENT: Final = 4000  # a close code; 1000 would mean leaving on purpose
FINAL_ERRORS: Final = ("rate", "removed", "replaced", "stopped")  # these close the socket for good
# What OpenSSL's versions call an answer in plain HTTP.
NOT_TLS: Final = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")
CONTROL_CODES: Final = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Unreachable(Problem):
    """The game did not answer, which may pass."""


def parse(text: str | bytes) -> Json:
    """A frame becomes a message too. No host, however odd, gets control codes to the terminal."""

    def printable(fields: Json) -> Json:
        return {k: CONTROL_CODES.sub(" ", v) if type(v) is str else v for k, v in fields.items()}

    match json.loads(text, object_hook=printable):
        case list(frame):
            return {"type": "frame", "frame": frame}
        case {"type": str()} as message:
            return dict(message)
    raise ValueError("not a message of the game")


@cache
def tls_context() -> ssl.SSLContext:
    """It trusts certifi's roots as well as Python's, of which python.org's for macOS has none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def why_not_secure(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate was refused ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLEOFError) or error.reason in NOT_TLS:
        return "it did not answer in HTTPS. A LAN link starts with http://"
    return f"the handshake failed ({error.reason or error})"


def explain(address: Address, error: Exception) -> Problem:
    """Why joining failed."""
    if isinstance(error, InvalidStatus):
        with suppress(ValueError, KeyError):
            refusal = parse(bytes(error.response.body or b""))
            hint = " Give it with --pin." if refusal["code"] == "pin" and not address.pin else ""
            return Problem(refusal["message"] + hint)
    if isinstance(error, ConnectionRefusedError):
        return Unreachable(f"Nothing is listening at {address}. Is the game running?")
    if isinstance(error, TimeoutError | ConnectionClosed | EOFError):
        return Unreachable(f"No answer came from {address}.")
    if isinstance(error, ssl.SSLError):
        return Unreachable(f"{address} gave no secure connection: {why_not_secure(error)}.")
    if isinstance(error, OSError):
        return Unreachable(f"Cannot reach {address}: {error.strerror or error}.")
    return Unreachable(
        f"{address} answered, but not as the game. If this is an HLE link, that was its PIN page, "
        "which only a browser can pass: use a browser, or the host's LAN link."
    )


class Connection:
    """`with Connection(address, name=...)` joins, or raises Problem. The keywords go in `hello`."""

    def __init__(self, address: Address, **hello: object) -> None:
        self.address, self.hello = address, hello
        self._inbox: queue.SimpleQueue[Json | Problem] = queue.SimpleQueue()
        self._leaving = threading.Event()
        self._socket: ClientConnection

    def __enter__(self) -> Self:
        threading.Thread(target=self._read, args=[self._join()], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self.send("leave")  # or the rival would wait for a return
        self.send("bye")
        self._socket.close()

    def send(self, kind: str, **fields: object) -> None:
        """What is sent during a drop is lost: by the return it would be stale."""
        with suppress(ConnectionClosed):
            self._socket.send(json.dumps({"type": kind, **fields}))

    def receive(self, timeout: float = 0.2) -> list[Json]:
        """Everything that has come, waiting up to `timeout` for the first.

        A drop shows as `{"type": "dropped"}`, and the return as a new `welcome`.
        Raises Problem once the connection is gone for good.
        """
        messages: list[Json] = []
        with suppress(queue.Empty):
            while not isinstance(message := self._inbox.get(not messages, timeout), Problem):
                messages.append(message)
            raise message
        return messages

    def _join(self) -> ExitStack:
        """Returns what closes the socket."""
        try:
            with ExitStack() as stack:
                websocket = self._open(stack)
                with suppress(ConnectionClosed):  # a refusal may be waiting to be read
                    websocket.send(json.dumps({"type": "hello", "version": VERSION, **self.hello}))
                answer = parse(websocket.recv(SILENCE_SECONDS))
                if answer["type"] == "error":
                    raise Problem(answer["message"])
                if "team_names" not in answer["rules"]:
                    raise Problem("The host runs an older Pac-Man Duel. This needs 1.2 or newer.")
                self._socket, self.hello["ticket"] = websocket, answer["ticket"]
                # With this, other people's wrong PINs cannot shut it out after a drop.
                self.address = self.address._replace(invite=answer["invite"])
                self._inbox.put(answer)
                return stack.pop_all()
        # websockets 13 cannot parse a chunked page, and says so with NotImplementedError.
        except (OSError, EOFError, WebSocketException, ValueError, KeyError, RuntimeError) as error:
            raise explain(self.address, error) from error

    def _open(self, stack: ExitStack) -> ClientConnection:
        """Given a socket, every version of websockets ignores proxies and follows no redirect."""
        address = self.address
        plain = socket.create_connection((address.host, address.port), SILENCE_SECONDS)
        stack.enter_context(plain)
        plain.settimeout(None)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return stack.enter_context(
            connect(
                address.socket_url,
                sock=plain,
                ssl=tls_context() if address.secure else None,
                open_timeout=SILENCE_SECONDS,
                close_timeout=RETRY_SECONDS,
                logger=logging.Logger("websockets", logging.CRITICAL),
            )
        )

    def _read(self, link: ExitStack) -> None:
        try:
            while True:
                with link:
                    self._relay()
                    self._socket.close(ACCIDENT)
                if self._leaving.is_set():
                    return
                self._inbox.put({"type": "dropped"})
                link = self._come_back()
        except Problem as problem:
            self._inbox.put(problem)

    def _relay(self) -> None:
        """Until the link drops."""
        with suppress(ConnectionClosed, TimeoutError, ValueError):
            while not self._leaving.is_set():
                message = parse(self._socket.recv(SILENCE_SECONDS))
                if message["type"] == "ping":
                    self.send("pong", id=message["id"])
                elif message["type"] == "error" and message["code"] in FINAL_ERRORS:
                    raise Problem(message["message"])
                self._inbox.put(message)

    def _come_back(self) -> ExitStack:
        deadline = time.monotonic() + RETURN_SECONDS
        while time.monotonic() < deadline and not self._leaving.wait(RETRY_SECONDS):
            with suppress(Unreachable):
                return self._join()
        raise Problem(f"The connection to {self.address} was lost, and did not come back.")
