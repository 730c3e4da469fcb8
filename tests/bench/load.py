"""The real server under many duels, beside a bare websockets server under the same traffic.

Rooms arrive in two waves, so that half of them start, end and rematch while the rest are in play.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path
from statistics import median_low

import psutil

from bench.crowd import Visitor, timing
from bench.report import report
from game import allow_many_sockets, verify_replay
from harness import Server

# Rooms, watchers and seats.
CASES = {
    "20": (20, 0, 2),
    "200": (200, 0, 2),
    "500": (500, 0, 2),
    "watchers": (1, 100, 2),
    "four": (100, 0, 4),
}
WAVE_SECONDS = 5
IDLE_SECONDS = 5


def cpu_seconds(process):
    """Of all its threads."""
    return sum(process.cpu_times()[:2])


async def drive(port, pid, rooms, watchers, seats, seconds=None):
    """Plays until every room has had a round and a rematch, or for `seconds`."""
    process, players = psutil.Process(pid), []
    empty = peak = process.memory_info().rss
    cpu_before = cpu_seconds(process)
    psutil.cpu_times_percent()  # the next call covers the time from here
    for wave in (range(0, rooms, 2), range(1, rooms, 2)):
        for _ in range(seats):
            players += await asyncio.gather(
                *(Visitor.join(port, room, seats=seats) for room in wave)
            )
        await asyncio.sleep(WAVE_SECONDS)
    crowd = players + [await Visitor.join(port, 0, watch=True) for _ in range(watchers)]
    finished = asyncio.gather(*(visitor.done for visitor in crowd))
    for _ in range(seconds or 240):
        await asyncio.wait([finished], timeout=1)
        peak = max(peak, process.memory_info().rss)
    cpu = cpu_seconds(process) - cpu_before
    assert seconds or all(finished.result()), "a client was dropped"
    for visitor in crowd:
        visitor.transport.abort()
    frames = sum(player.frames for player in players)
    return players, {
        "us_per_room_tick": round(1e6 * cpu / (frames / seats)),
        "bytes_per_s": round(10 * sum(player.bytes for player in players) / frames),
        "kb_per_room": round((peak - empty) / 1000 / rooms),
        **timing(crowd),
        "stolen_percent": getattr(psutil.cpu_times_percent(), "steal", 0),  # by other machines
    }


def confirm(path):
    return verify_replay(path.read_text()).over


def measure(rooms, watchers, seats, round_seconds):
    with tempfile.TemporaryDirectory() as data:
        with Server(data, "--round-seconds", round_seconds) as server:
            players, row = asyncio.run(
                drive(server.port, server.process.pid, rooms, watchers, seats)
            )
            assert server.errors == ""
        files = [Path(data, "replays", name) for name in set().union(*(p.replays for p in players))]
        with Pool() as pool:
            row["replays"] = sum(pool.map(confirm, files))
    assert row["replays"] == 2 * rooms
    row["mazes"] = len(set().union(*(player.mazes for player in players)))
    size = round(sum(p.frame_bytes for p in players) / sum(p.frames for p in players))
    command = [sys.executable, Path(__file__).with_name("floor.py"), str(size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bare:
        try:
            port = int(bare.stdout.readline())
            _, floor = asyncio.run(drive(port, bare.pid, rooms, watchers, seats, round_seconds))
        finally:
            bare.kill()
    ratio = round(row["us_per_room_tick"] / floor["us_per_room_tick"], 2)
    return {
        "cpu_vs_floor": ratio,
        **row,
        "floor_us": floor["us_per_room_tick"],
        "floor_p99_ms": floor["p99_gap_ms"],
        "floor_max_ms": floor["max_gap_ms"],
    }


def median_of(runs):
    """Each figure's median, and the range of the ratio."""
    ratios = [run["cpu_vs_floor"] for run in runs]
    medians = {key: median_low(run[key] for run in runs) for key in runs[0]}
    return medians | {"cpu_range": f"{min(ratios)} to {max(ratios)}"}


def idle_cpu_percent():
    with tempfile.TemporaryDirectory() as data, Server(data) as server:
        return psutil.Process(server.process.pid).cpu_percent(IDLE_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, help="one case, of about 5 minutes a run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--round-seconds", type=int, default=90, choices=range(10, 91), metavar="N")
    options = parser.parse_args()
    allow_many_sockets()
    rows = {
        name: median_of([measure(*case, options.round_seconds) for _ in range(options.runs)])
        for name, case in CASES.items()
        if options.only in (None, name)
    }
    idle = idle_cpu_percent()
    print(f"An empty server uses {idle} % of a core.")
    report(rows, sideways=True, **rows[options.only or "200"], idle_cpu_percent=idle)


if __name__ == "__main__":
    main()
