"""How many times faster than real time a league plays, as the command, on one core."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bench.report import report
from clients.offline import ROUND_SECONDS

TRIVIAL = 'import random\n\n\ndef policy(seen):\n    return random.choice("URDL")\n'


def measure(bots, games):
    """CPU time is of all its processes, starting up included, as last seen while they ran."""
    command = [sys.executable, "-m", "clients.arena", *bots, "--games", str(games), "--json"]
    started, used = time.monotonic(), {}
    with tempfile.TemporaryFile() as output:
        league = psutil.Popen([*command, "--jobs", "1"], stdout=output, stderr=subprocess.DEVNULL)
        while league.poll() is None:
            try:
                used |= {p.pid: sum(p.cpu_times()[:2]) for p in [league, *league.children(True)]}
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        wall, cpu = time.monotonic() - started, sum(used.values())
        output.seek(0)
        played = json.load(output)["games"]
    if any(any(each["forfeits"]) for each in played):
        sys.exit("A bot forfeited, so the games were not whole.")
    return {
        "games": len(played),
        "wall_s": round(wall, 1),
        "cpu_s": round(cpu, 1),
        "times_real_time": round(len(played) * ROUND_SECONDS / wall),
        "by_cpu_time": round(len(played) * ROUND_SECONDS / cpu),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=40)
    games = parser.parse_args().games
    if sys.platform == "linux":  # elsewhere it is one core by turns, as each waits for the next
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        (trivial := Path(folder, "trivial.py")).write_text(TRIVIAL)
        rows = {
            "two trivial bots": measure([trivial, trivial], games),
            "greedy, hard": measure(["greedy", "hard"], games),
        }
    report(rows, times_real_time=rows["two trivial bots"]["times_real_time"])


if __name__ == "__main__":
    main()
