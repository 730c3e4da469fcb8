"""The real server under many rooms, beside a bare websockets server under the same traffic.

Rooms arrive in two waves, so that half of them start, end and rematch while the rest are in play.
"""

import argparse
import asyncio
import py_compile
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from multiprocessing import Pool
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import psutil

from bench.crowd import Visitor, timing
from bench.report import report
from game import allow_many_sockets, verify_replay
from harness import ROOT, Server
from wire import message

WAVE_SECONDS = 5
IDLE_SECONDS = 5
LONGEST_RUN_SECONDS = 240
WORST_OF_ALL_RUNS = ("max_gap_ms", "floor_max_ms", "against_max_ms", "stolen_percent")


class Case(NamedTuple):
    rooms: int
    people: int = 2
    cpus: int = 0
    watchers: int = 0

    @property
    def seats(self):
        return self.people + self.cpus

    def leaders_requests(self):
        seats = message("seats", count=self.seats) if self.seats > 2 else b""
        return seats + (message("cpu", level="hard") if self.cpus else b"")


CASES = {
    "20": Case(20),
    "200": Case(200),
    "500": Case(500),
    "watchers": Case(1, watchers=100),
    "four": Case(100, people=4),
    "eight": Case(50, people=8),
    "cpu": Case(200, people=1, cpus=1),
    "seven-cpus": Case(50, people=1, cpus=7),
}


def cpu_seconds(process):
    """Of all its threads."""
    return sum(process.cpu_times()[:2])


async def fill_rooms(port, rooms, case):
    players = []
    for requests in [case.leaders_requests()] + [b""] * (case.people - 1):
        players += await asyncio.gather(
            *(Visitor.join(port, room, requests=requests) for room in rooms)
        )
    return players


async def drive(port, pid, case, seconds=None):
    """Plays until every room has had a round and a rematch, or for `seconds`.

    CPU time counts from the last arrival, so that handshakes do not pad the floor's shorter run.
    """
    process = psutil.Process(pid)
    empty = peak = process.memory_info().rss
    players = await fill_rooms(port, range(0, case.rooms, 2), case)
    await asyncio.sleep(WAVE_SECONDS)
    players += await fill_rooms(port, range(1, case.rooms, 2), case)
    crowd = players + [await Visitor.join(port, 0, watch=True) for _ in range(case.watchers)]
    cpu_before, frames_before = cpu_seconds(process), sum(player.frames for player in players)
    psutil.cpu_times_percent()  # the next call covers the time from here
    finished = asyncio.gather(*(visitor.done for visitor in crowd))
    for _ in range(seconds or LONGEST_RUN_SECONDS):
        await asyncio.wait([finished], timeout=1)
        peak = max(peak, process.memory_info().rss)
    cpu, frames = cpu_seconds(process) - cpu_before, sum(player.frames for player in players)
    assert seconds or (finished.done() and all(finished.result())), "a client did not finish"
    for visitor in crowd:
        visitor.transport.abort()
    return players, {
        "us_per_room_tick": round(1e6 * cpu * case.people / (frames - frames_before), 1),
        "bytes_per_s": round(10 * sum(player.bytes for player in players) / frames),
        "kb_per_room": round((peak - empty) / 1000 / case.rooms),
        **timing(crowd),
        "stolen_percent": getattr(psutil.cpu_times_percent(), "steal", 0),  # by other machines
    }


def run_game(folder, data, case, round_seconds):
    with Server(data, "--round-seconds", round_seconds, folder=folder) as server:
        players, row = asyncio.run(drive(server.port, server.process.pid, case))
        assert server.errors == ""
    return players, row


def seats_in_replay(path):
    round_ = verify_replay(path.read_text())
    return len(round_.players) if round_.over else 0


def measure_game(case, round_seconds):
    """Its figures, and the mean size of its frames."""
    with tempfile.TemporaryDirectory() as data:
        players, row = run_game(ROOT, data, case, round_seconds)
        files = [Path(data, "replays", name) for name in set().union(*(p.replays for p in players))]
        with Pool() as pool:
            row["replays"] = pool.map(seats_in_replay, files).count(case.seats)
    assert row["replays"] == 2 * case.rooms, "a round was cut short, or had a seat empty"
    row["mazes"] = len(set().union(*(player.mazes for player in players)))
    return row, round(sum(p.frame_bytes for p in players) / sum(p.frames for p in players))


def measure_floor(case, frame_bytes, seconds):
    program = Path(__file__).with_name("floor.py")
    command = [sys.executable, program, str(frame_bytes), str(case.people)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bare:
        try:
            _, floor = asyncio.run(drive(int(bare.stdout.readline()), bare.pid, case, seconds))
        finally:
            bare.kill()
    return {
        "floor_us": floor["us_per_room_tick"],
        "floor_p99_ms": floor["p99_gap_ms"],
        "floor_max_ms": floor["max_gap_ms"],
    }


@contextmanager
def game_at(commit):
    """A folder that holds that commit's game.py."""
    source = subprocess.check_output(["git", "show", f"{commit}:game.py"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.py").write_bytes(source)
        # As today's is. Compiling at the start leaves free memory, which would hide a room's.
        py_compile.compile(Path(folder, "game.py"))
        yield Path(folder)


def measure_commit(commit, case, round_seconds):
    with game_at(commit) as folder:
        _, row = run_game(folder, folder / "data", case, round_seconds)
    return {
        "against_us": row["us_per_room_tick"],
        "against_bytes_per_s": row["bytes_per_s"],
        "against_kb_per_room": row["kb_per_room"],
        "against_max_ms": row["max_gap_ms"],
    }


def measure(case, round_seconds, commit, commit_goes_first):
    other = measure_commit(commit, case, round_seconds) if commit and commit_goes_first else {}
    row, frame_bytes = measure_game(case, round_seconds)
    if commit and not commit_goes_first:
        other = measure_commit(commit, case, round_seconds)
    floor = measure_floor(case, frame_bytes, round_seconds)
    ratios = {"cpu_vs_floor": round(row["us_per_room_tick"] / floor["floor_us"], 2)}
    if commit:
        ratios["cpu_vs_against"] = round(row["us_per_room_tick"] / other["against_us"], 3)
    return ratios | row | floor | other


def summary_of(runs):
    """Each figure's median or worst, and the range of each ratio."""
    values = {key: [run[key] for run in runs] for key in runs[0]}
    summary = {
        key: max(each) if key in WORST_OF_ALL_RUNS else median_low(each)
        for key, each in values.items()
    }
    for name, ratio in (("cpu_range", "cpu_vs_floor"), ("against_range", "cpu_vs_against")):
        if ratio in values:
            summary[name] = f"{min(values[ratio])} to {max(values[ratio])}"
    return summary


def idle_cpu_percent():
    with tempfile.TemporaryDirectory() as data, Server(data) as server:
        return psutil.Process(server.process.pid).cpu_percent(IDLE_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--round-seconds", type=int, default=90, choices=range(10, 91), metavar="N")
    parser.add_argument(
        "--against", metavar="COMMIT", help="also play each two-seat case on that commit's game.py"
    )
    options, rows = parser.parse_args(), {}
    allow_many_sockets()
    for name in options.only:
        case = CASES[name]
        commit = options.against if case.seats == 2 else None
        rows[name] = summary_of(
            [
                measure(case, options.round_seconds, commit, commit_goes_first=run % 2 == 1)
                for run in range(options.runs)
            ]
        )
    idle = idle_cpu_percent()
    print(f"An empty server uses {idle} % of a core.")
    report(rows, sideways=True, **rows.get("200", rows[options.only[0]]), idle_cpu_percent=idle)


if __name__ == "__main__":
    main()
