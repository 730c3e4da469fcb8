"""Evenings of Classic among CPUs of mixed skill, in teams and without: does everyone win some?"""

import argparse
import random
from collections import Counter
from multiprocessing import Pool
from statistics import fmean, median

from bench.report import report
from game import (
    FEWEST_FOR_TEAMS,
    INNER_STARTS,
    SEAT_COUNTS,
    SKILLS,
    Match,
    Play,
    Seat,
    Tallies,
    pick_teams,
)

ROUNDS_AN_EVENING = 20
SIZES = range(FEWEST_FOR_TEAMS, max(SEAT_COUNTS) + 1)


def cpus_of(levels):
    return tuple(Seat(name=f"CPU {seat}", level=level) for seat, level in enumerate(levels))


def mixed_group(size):
    """Spread evenly from the weakest level to the strongest."""
    levels = list(SKILLS)
    return cpus_of(levels[round(seat * (len(levels) - 1) / (size - 1))] for seat in range(size))


def play_out(match):
    play = Play(match, [])
    while not play.round.over:
        play.step()
    return play


def margin_of(round_):
    """The gap between the two best sides, over the winners' score."""
    scores = {side: round_.side_score(seat) for seat, side in enumerate(round_.sides)}
    best, second, *_ = sorted(scores.values(), reverse=True)
    return (best - second) / best


def play_evening(evening, size, in_teams):
    """Each seat's wins, and each round's margin. Nobody's strength is known at first."""
    seats, tallies, rng = mixed_group(size), Tallies(), random.Random(evening)
    wins, margins = Counter(), []
    for seed in range(evening * ROUNDS_AN_EVENING, (evening + 1) * ROUNDS_AN_EVENING):
        teams = (
            pick_teams([tallies.strength_of(n + 1) for n in range(size)], rng) if in_teams else ()
        )
        play = play_out(Match(seed, seats=seats, teams=tuple(teams)))
        wins.update(tallies.add(play, play.outcome(counted_ticks=0), 0).outcome.winners)
        margins.append(margin_of(play.round))
    return [wins[seat] / ROUNDS_AN_EVENING for seat in range(size)], margins


def measure_evenings(pool, evenings, size, in_teams):
    played = pool.starmap(play_evening, [(number, size, in_teams) for number in range(evenings)])
    by_evening = [shares for shares, _ in played]
    by_seat = [fmean(shares) for shares in zip(*by_evening, strict=True)]
    return {
        "fewest_wins": round(min(by_seat), 3),
        "most_wins": round(max(by_seat), 3),
        "fewest_in_an_evening": round(fmean(map(min, by_evening)), 3),
        "median_margin": round(median(each for _, margins in played for each in margins), 3),
    }


def play_equals(seed):
    """The mean score from an inner start and from a corner, and how often the dots came back."""
    play, refills = Play(Match(seed, seats=cpus_of(["normal"] * max(SIZES))), []), 0
    while not play.round.over:
        play.step()
        refills += sum(event.kind == "refill" for event in play.round.events)
    inner = [player.score for player in play.round.players if player.start in INNER_STARTS]
    corner = [player.score for player in play.round.players if player.start not in INNER_STARTS]
    return fmean(inner), fmean(corner), refills


def measure_starts(pool, rounds):
    inner, corner, refills = map(fmean, zip(*pool.map(play_equals, range(rounds)), strict=True))
    return {
        "inner_score": round(inner),
        "corner_score": round(corner),
        "refills": round(refills, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evenings", type=int, default=10)
    parser.add_argument("--only", type=int, choices=SIZES, help="one size of group")
    options = parser.parse_args()
    sizes = [options.only] if options.only else SIZES
    with Pool() as pool:
        rows = {
            f"{size} {label}": measure_evenings(pool, options.evenings, size, in_teams)
            for label, in_teams in (("in teams", True), ("without teams", False))
            for size in sizes
        }
        starts = measure_starts(pool, options.evenings * ROUNDS_AN_EVENING)
    print(f"Eight equal CPUs: {starts}")
    report(rows, **rows[f"{sizes[-1]} in teams"], **starts)


if __name__ == "__main__":
    main()
