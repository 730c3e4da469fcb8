"""Brawl between CPUs: how often they bite, whether a lead is safe, and whether corners are fair."""

import argparse
from collections import Counter
from multiprocessing import Pool

from bench.report import report
from game import CORNERS, SECOND, WIDTH, Cpu, winner_of
from grid import new_round, winner

LEAD_TICK = 60 * SECOND


def middle_seat(round_):
    """Of three players, the one with a rival along both of its walls."""
    places = [divmod(player.start, WIDTH) for player in round_.players]
    rows, columns = zip(*places, strict=True)
    return [rows.count(row) == columns.count(column) == 2 for row, column in places].index(True)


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
    if seats == 3:
        counts["middle won"] = won == middle_seat(round_)
    return counts


def fairness(counts, seats):
    """Three draw their corners by lot, so there the question is what the worst draw costs."""
    if seats == 3:
        handicap = 1 / seats - counts["middle won"] / counts["decided"]
        return {"middle_handicap_points": round(100 * handicap, 1)}
    shares = [counts["corner", corner] / counts["decided"] for corner in CORNERS[:seats]]
    return {"corner_bias_points": round(100 * max(abs(share - 1 / seats) for share in shares), 1)}


def measure(pool, rounds, seats):
    def total(levels):
        return sum(pool.starmap(play, [(seed, levels) for seed in range(rounds)]), Counter())

    equal, unequal = total(["normal"] * seats), total(["hard"] + ["normal"] * (seats - 1))
    return {
        "bites": round(equal["bitten"] / rounds, 1),
        "comebacks": round(equal["lost the lead"] / equal["led"], 3),
        "stronger_wins": round(unequal["first won"] / rounds, 3),
        **fairness(equal, seats),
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
