"""One duel, while another process floods the server as fast as it can."""

import asyncio
import socket
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

from bench.crowd import Visitor, timing
from bench.report import report
from game import allow_many_sockets
from harness import Server
from wire import frame, message, upgrade_request

SECONDS = 20
HELLO = message("hello", version=1)
# How many sockets at once, and what each sends, a step at a time, waiting for an answer to each.
FLOODS = {
    "none": (0, lambda _: []),
    "pages": (400, lambda _: [b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"]),
    "joins": (400, lambda room: [upgrade_request(room), HELLO]),
    "inputs": (40, lambda room: [upgrade_request(room), HELLO, message("input", steer="U") * 999]),
    "pings": (40, lambda room: [upgrade_request(room), HELLO, frame("", opcode=9) * 5000]),
}


def flood(port, name):
    """Returns how many connections it made."""
    (at_once, script), rooms, end = FLOODS[name], count(), time.monotonic() + SECONDS
    while at_once and time.monotonic() < end:
        with ExitStack() as stack:
            opened = (socket.create_connection(("127.0.0.1", port), 20) for _ in range(at_once))
            sockets = [stack.enter_context(plain) for plain in opened]
            for step in zip(*(script(next(rooms) // 2) for _ in sockets), strict=True):
                send_and_await(sockets, step)
    time.sleep(max(0, end - time.monotonic()))
    return next(rooms)


def send_and_await(sockets, payloads):
    for plain, payload in zip(sockets, payloads, strict=True):
        with suppress(ConnectionError):
            plain.sendall(payload)
    for plain in sockets:
        with suppress(ConnectionError):
            plain.recv(65536)


async def measure(port, name):
    duel = [await Visitor.join(port, "steady") for _ in range(2)]
    with ProcessPoolExecutor(1) as other_process:
        made = await asyncio.wrap_future(other_process.submit(flood, port, name))
    assert not any(player.done.done() for player in duel), "the duel was dropped"
    return {"connections_per_s": made // SECONDS, **timing(duel)}


def main():
    allow_many_sockets()
    rows = {}
    for name in FLOODS:
        with tempfile.TemporaryDirectory() as data, Server(data) as server:
            rows[name] = asyncio.run(measure(server.port, name))
            assert server.errors == ""
    report(rows, ticks_per_s=min(row["ticks_per_s"] for row in rows.values()))


if __name__ == "__main__":
    main()
