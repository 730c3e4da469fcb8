"""Ten minutes of churn and bad clients beside one steady duel: is anything left behind?"""

import argparse
import asyncio
import random
import sys
import tempfile
import time

import psutil

from bench.crowd import Visitor, timing
from bench.report import report
from game import SECOND, RoomRules, allow_many_sockets
from harness import Server
from wire import frame, message

ARRIVALS_A_SECOND = 20
REQUESTS = [
    message("solo"),
    message("cpu", level="hard"),
    message("mode", mode="tag"),
    message("chat", text="hello"),
    message("profile", name="Churn", picture="A" * 4096),
    message("records"),
    message("leave"),
    message("queue"),
    frame("[" * 3000),
    frame("x" * 9000),
    message("input", steer="U") * 3000,
    frame("", opcode=9) * 20_000,
]


async def visit(port, rng):
    """Does a few things, good or bad, then leaves, vanishes or stops reading."""
    if rng.random() < 0.1:
        _, idler = await asyncio.open_connection("127.0.0.1", port)
        idler.write(rng.choice([b"", b"GET / HT", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"]))
        await asyncio.sleep(12)
        idler.close()
        return
    room = rng.choice([rng.randrange(30), rng.randrange(10**9)])
    visitor = await Visitor.join(port, room, rounds=99)
    for _ in range(rng.randrange(4)):
        await asyncio.sleep(0.2 + rng.random() * 6)
        if not visitor.transport.is_closing():
            visitor.transport.write(rng.choice(REQUESTS))
    if rng.random() < 0.2:
        visitor.transport.pause_reading()
        await asyncio.sleep(5)
    visitor.transport.abort()


def snapshot(server):
    process = psutil.Process(server.process.pid)
    files = process.num_fds()  # first, or the health check's own socket may be counted
    health = server.health()
    counts = {key: health[key] for key in ("rooms_in_memory", "sockets", "tasks")}
    return {"rss_mb": round(process.memory_info().rss / 1e6, 1), "files": files, **counts}


async def soak(server, minutes, last_wait):
    rng, rows = random.Random(1), {"start": snapshot(server)}
    duel = [await Visitor.join(server.port, "steady", rounds=10**6) for _ in range(2)]
    async with asyncio.TaskGroup() as visits:
        for minute in range(1, minutes + 1):
            end = time.monotonic() + 60
            while time.monotonic() < end:
                visits.create_task(visit(server.port, random.Random(rng.random())))
                await asyncio.sleep(1 / ARRIVALS_A_SECOND)
            rows[f"minute {minute}"] = await asyncio.to_thread(snapshot, server)
    assert not any(player.done.done() for player in duel), "the steady duel was dropped"
    for player in duel:
        player.transport.abort()
    await asyncio.sleep(last_wait)
    rows["end"] = snapshot(server)
    return rows, timing(duel)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument(
        "--forget-seconds",
        type=int,
        default=RoomRules.memory_ticks // SECOND,
        help="for which the server remembers an absent visitor, and so the last wait",
    )
    options = parser.parse_args()
    minutes, rules = options.minutes, {"memory_ticks": options.forget_seconds * SECOND}
    allow_many_sockets()
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", 5, rules=rules) as server,
    ):
        rows, steady = asyncio.run(soak(server, minutes, options.forget_seconds + 10))
        errors, replays = server.errors, len(list(server.data.glob("replays/*")))
    left = {key: rows["end"][key] - rows["start"][key] for key in list(rows["end"])[1:]}
    growth = rows[f"minute {minutes}"]["rss_mb"] - rows[f"minute {(minutes + 1) // 2}"]["rss_mb"]
    print(f"The steady duel: {steady}. Rounds saved: {replays}.")
    report(rows, second_half_growth_mb=round(growth, 1), leftover=left, rounds=replays, **steady)
    sys.exit(errors[:2000] or any(left.values()))


if __name__ == "__main__":
    main()
