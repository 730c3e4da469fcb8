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
from game import FILES_PATH, MAX_MESSAGE_BYTES, allow_many_sockets
from harness import Server
from wire import frame, message, upgrade_request

PIN = "1234567"  # longer than any guess
HELLO = message("hello", version=1)


def page_request(host, path="/"):
    """A browser's. Any host but localhost makes it a stranger's, who has not given the PIN."""
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode()


# What each socket sends, a step at a time, waiting for an answer to each.
FLOODS = {
    "pin-page": lambda _: [page_request("game.test")],
    "pin-guesses": lambda number: [page_request("game.test", f"/?pin={number:06}")],
    "pages": lambda _: [page_request("localhost")],
    "scripts": lambda _: [page_request("localhost", f"{FILES_PATH}/script?part=0")],
    "joins": lambda room: [upgrade_request(room), HELLO],
    "inputs": lambda room: [upgrade_request(room), HELLO, message("input", steer="U") * 999],
    "pings": lambda room: [upgrade_request(room), HELLO, frame("", opcode=9) * 5000],
}
# What the first answer must hold, or the flood is not reaching what it is named for.
FIRST_ANSWERS = {
    "pin-page": b"Enter the PIN",
    "pin-guesses": b"That PIN is wrong",
    "pages": b'id="config"',
    "scripts": b"Parts: ",
}


async def check_aim(port, name):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        writer.write(FLOODS[name](0)[0])
        await reader.readuntil(FIRST_ANSWERS.get(name, b"101 Switching Protocols"))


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


def flood(port, name, at_once, seconds):
    """Returns how many connections it made."""
    rooms, end = count(), time.monotonic() + seconds

    async def all_at_once():
        await asyncio.gather(
            *(keep_flooding(port, FLOODS[name], rooms, end) for _ in range(at_once))
        )

    asyncio.run(all_at_once())
    return next(rooms)


async def measure(port, name, at_once, seconds):
    await check_aim(port, name)
    duel = [await Visitor.join(port, "steady") for _ in range(2)]
    with ProcessPoolExecutor(1) as other_process:
        made = await asyncio.wrap_future(other_process.submit(flood, port, name, at_once, seconds))
    assert not any(player.done.done() for player in duel), "the duel was dropped"
    return {**timing(duel), "connections_per_s": made // seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=100, help="at once; HLE allows 100")
    parser.add_argument("--seconds", type=int, default=20, choices=range(2, 81), metavar="N")
    parser.add_argument("--only", nargs="+", choices=FLOODS, default=list(FLOODS))
    options, rows = parser.parse_args(), {}
    allow_many_sockets()
    for name in options.only:
        with (
            tempfile.TemporaryDirectory() as data,
            Server(data, "--lan", "--listen", "127.0.0.1", "--pin", PIN) as server,
        ):
            rows[name] = asyncio.run(measure(server.port, name, options.sockets, options.seconds))
            assert server.errors == ""
    gaps = {key: max(row[key] for row in rows.values()) for key in ("max_gap_ms", "p99_gap_ms")}
    report(rows, **gaps, ticks_per_s=min(row["ticks_per_s"] for row in rows.values()))


if __name__ == "__main__":
    main()
