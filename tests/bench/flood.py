"""One duel, while another process floods the server as fast as it can."""

import argparse
import asyncio
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from itertools import count

from bench.crowd import Visitor, timing
from bench.report import report
from game import MAX_MESSAGE_BYTES, allow_many_sockets
from harness import Server
from wire import frame, message, upgrade_request

SECONDS = 20
HELLO = message("hello", version=1)
# What each socket sends, a step at a time, waiting for an answer to each.
FLOODS = {
    "pages": lambda _: [b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"],
    "joins": lambda room: [upgrade_request(room), HELLO],
    "inputs": lambda room: [upgrade_request(room), HELLO, message("input", steer="U") * 999],
    "pings": lambda room: [upgrade_request(room), HELLO, frame("", opcode=9) * 5000],
}


async def keep_flooding(port, script, rooms, end):
    """One socket at a time, each reconnecting as soon as it is answered, whatever the others do."""
    while time.monotonic() < end:
        with suppress(ConnectionError):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with closing(writer):
                for payload in script(next(rooms) // 2):
                    writer.write(payload)
                    answer = await reader.read(65536)
                # A flood is over once it is refused.
                while len(payload) > MAX_MESSAGE_BYTES and answer and b'"error"' not in answer:
                    answer = await reader.read(65536)


def flood(port, name, at_once):
    """Returns how many connections it made."""
    rooms, end = count(), time.monotonic() + SECONDS

    async def all_at_once():
        await asyncio.gather(
            *(keep_flooding(port, FLOODS[name], rooms, end) for _ in range(at_once))
        )

    asyncio.run(all_at_once())
    return next(rooms)


async def measure(port, name, at_once):
    duel = [await Visitor.join(port, "steady") for _ in range(2)]
    with ProcessPoolExecutor(1) as other_process:
        made = await asyncio.wrap_future(other_process.submit(flood, port, name, at_once))
    assert not any(player.done.done() for player in duel), "the duel was dropped"
    return {"connections_per_s": made // SECONDS, **timing(duel)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=100, help="at once; HLE allows 100")
    at_once = parser.parse_args().sockets
    allow_many_sockets()
    rows = {}
    for name in FLOODS:
        with tempfile.TemporaryDirectory() as data, Server(data) as server:
            rows[name] = asyncio.run(measure(server.port, name, at_once))
            assert server.errors == ""
    report(rows, ticks_per_s=min(row["ticks_per_s"] for row in rows.values()))


if __name__ == "__main__":
    main()
