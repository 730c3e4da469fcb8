"""How many times faster than real time a league plays, as the command, on one core.

With --boss: how often the boss beats `greedy`, and how long its moves take.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil

from bench.report import report
from clients.agent import greedy
from clients.common.engine import game
from clients.common.offline import MODES, ROUND_SECONDS, OfflineRound, seat_for
from clients.observation import Tracker
from clients.policy import boss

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


def boss_game(mode, seed, seat, move_seconds):
    """Returns its score and greedy's, and adds each move's time by the wall clock to the list."""
    offline = OfflineRound(game.Match(seed, mode, (seat_for(0, ""), seat_for(1, ""))))
    tracker = Tracker(offline.setup)
    while not offline.round.over:
        seen, started = tracker.observe(seat), time.perf_counter()
        steers = {seat: boss.policy(seen)}
        move_seconds.append(time.perf_counter() - started)
        steers[1 - seat] = greedy(tracker.observe(1 - seat))
        tracker.advance(json.loads(offline.step(steers)))
    return offline.round.players[seat].score, offline.round.players[1 - seat].score


def measure_boss(mode, games):
    """The arena's own mazes, each from both seats."""
    move_seconds = []
    scores = [boss_game(mode, *divmod(number, 2), move_seconds) for number in range(games)]
    return {
        "games": games,
        "wins": sum(own > other for own, other in scores),
        "mean_score": round(fmean(own for own, _ in scores)),
        "greedys": round(fmean(other for _, other in scores)),
        "mean_move_ms": round(1000 * fmean(move_seconds), 1),
        "worst_move_ms": round(1000 * max(move_seconds), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, help="default 40, or 200 with --boss")
    parser.add_argument("--boss", nargs="*", choices=MODES, metavar="MODE", help="default classic")
    options = parser.parse_args()
    if options.boss is None:
        report_speed(options.games or 40)
    else:
        modes = options.boss or ["classic"]
        report({mode: measure_boss(mode, options.games or 200) for mode in modes})


def report_speed(games):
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
