"""Brawl between CPUs: how often they bite, whether a lead is safe, and whether corners are fair."""

import argparse
from collections import Counter
from multiprocessing import Pool

from bench.report import report
from game import CORNERS, SECOND, Cpu, winner_of
from grid import new_round, winner

LEAD_TICK = 60 * SECOND


def play(seed, levels):
    """One round's counts. The first level takes each seat in turn."""
    seats = len(levels)
    round_, first, counts = new_round(seed, seats, "brawl"), seed % seats, Counter()
    cpus = [Cpu(round_, seat, levels[(seat - first) % seats]) for seat in range(seats)]
    while not round_.over:
        counts.update(event.kind for event in round_.step([cpu.steer() for cpu in cpus]))
        if round_.tick == LEAD_TICK:
            leader = winner_of(round_.places())
    won = winner(round_)
    counts["led"] = leader is not None
    counts["lost the lead"] = leader is not None and round_.places()[leader] > 1
    counts["first won"] = won == first
    counts["points"] = sum(player.score for player in round_.players) // seats
    if won is not None:
        counts["corner", round_.players[won].start] = counts["decided"] = 1
    return counts


def measure(pool, rounds, seats):
    def total(levels):
        return sum(pool.starmap(play, [(seed, levels) for seed in range(rounds)]), Counter())

    equal, unequal = total(["normal"] * seats), total(["hard"] + ["normal"] * (seats - 1))
    corners = CORNERS[: 2 if seats == 2 else 4]  # three players draw theirs by lot
    shares = [equal["corner", corner] / equal["decided"] for corner in corners]
    return {
        "bites": round(equal["bitten"] / rounds, 1),
        "comebacks": round(equal["lost the lead"] / equal["led"], 3),
        "stronger_wins": round(unequal["first won"] / rounds, 3),
        "corner_bias_points": round(100 * max(abs(s - 1 / len(corners)) for s in shares), 1),
        "mean_score": round(equal["points"] / rounds),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    rounds = parser.parse_args().rounds
    with Pool() as pool:
        rows = {f"{seats} players": measure(pool, rounds, seats) for seats in (2, 3, 4)}
    report(rows, **rows["2 players"])


if __name__ == "__main__":
    main()
