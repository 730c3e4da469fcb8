"""CPU rivals against each other: strength, fairness of the seats, and how lively rounds are."""

import argparse
from collections import Counter
from itertools import pairwise
from multiprocessing import Pool
from statistics import quantiles

from bench.report import report
from game import SKILLS, Cpu
from grid import new_round, winner

PAIRINGS = [
    *(("classic", stronger, weaker) for weaker, stronger in pairwise(SKILLS)),
    ("classic", "easy", "easy"),
    ("classic", "normal", "normal"),
    ("classic", "hard", "hard"),
    ("tag", "easy", "easy"),
    ("tag", "normal", "normal"),
    ("tag", "hard", "hard"),
    ("cursed", "normal", "normal"),
]


def play(seed, mode, levels):
    """One round's counts. Unequal rivals swap seats from seed to seed."""
    side = seed % 2 if levels[0] != levels[1] else 0
    game = new_round(seed, mode=mode)
    first_it = game.mode.status().get("it")
    rivals = [Cpu(game, seat, levels[seat ^ side]) for seat in (0, 1)]
    counts = Counter()
    while not game.over:
        counts.update(event.kind for event in game.step([rival.steer() for rival in rivals]))
    counts["decided"] = winner(game) is not None
    counts["won"] = winner(game) == side
    counts["it won"] = first_it is not None and winner(game) == first_it
    counts["points"] = sum(player.score for player in game.players)
    return counts


def measure(pool, rounds, mode, *levels):
    total = sum(pool.starmap(play, [(seed, mode, levels) for seed in range(rounds)]), Counter())
    row = {"rounds": rounds}
    if levels[0] == levels[1]:
        row["first_seat_wins"] = round(total["won"] / total["decided"], 3)
    else:
        row["stronger_wins"] = round(total["won"] / rounds, 3)
    row["mean_score"] = round(total["points"] / rounds / 2)
    for key, kind in (("deaths", "caught"), ("ghosts_eaten", "ghost"), ("refills", "refill")):
        row[key] = round(total[kind] / rounds, 1)
    if mode == "tag":
        row["swaps"] = round(total["tag"] / rounds, 1)
        row["first_it_wins"] = round(total["it won"] / total["decided"], 3)
    return row


def arcade_run(seed, level):
    game = new_round(seed, 1, "arcade")
    cpu = Cpu(game, 0, level)
    while not game.over:
        game.step([cpu.steer()])
    return game.mode.level(), game.mode.lives > 0


def measure_arcade(pool, runs, level):
    levels, outlasted = zip(
        *pool.starmap(arcade_run, [(seed, level) for seed in range(runs)]), strict=True
    )
    middle = "/".join(f"{quartile:g}" for quartile in quantiles(levels))
    return {
        "rounds": runs,
        "level_quartiles": middle,
        "top_level": max(levels),
        "unended": sum(outlasted),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--mode", help="only this mode's pairings")
    options = parser.parse_args()
    with Pool() as pool:
        rows = {
            f"{mode}: {one} v {other}": measure(pool, options.rounds, mode, one, other)
            for mode, one, other in PAIRINGS
            if options.mode in (None, mode)
        }
        for level in ("easy", "normal", "hard") if options.mode in (None, "arcade") else ():
            rows[f"arcade: {level}"] = measure_arcade(pool, options.rounds // 5, level)
    report(rows)


if __name__ == "__main__":
    main()
