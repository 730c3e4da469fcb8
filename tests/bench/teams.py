"""Evenings of Classic among CPUs, in teams and duels with head starts: does everyone win some?"""

import argparse
import random
from collections import Counter
from dataclasses import replace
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
ENDLESS = 10**6  # a series, so that rounds among CPUs alone are tallied
SIZES = range(FEWEST_FOR_TEAMS, max(SEAT_COUNTS) + 1)


def cpus_of(levels):
    return tuple(Seat(name=f"CPU {seat}", level=level) for seat, level in enumerate(levels))


def mixed_group(size):
    """Spread evenly from the weakest level to the strongest."""
    levels = list(SKILLS)
    return cpus_of(levels[round(seat * (len(levels) - 1) / (size - 1))] for seat in range(size))


def play_out(match, idle_seat=None):
    play = Play(match, [])
    if idle_seat is not None:
        play.cpus[idle_seat].steer = lambda: "stop"
    while not play.round.over:
        play.step()
    return play


def play_next(tallies, match, evened=True, idle_seat=None):
    """As a room would: with the head starts that it knows of, and adding to what it knows."""
    if evened:
        contenders = range(1, len(match.seats) + 1)
        match = replace(match, head_starts=tallies.head_starts(match, contenders))
    play = play_out(match, idle_seat)
    return play.round, tallies.add(play, play.outcome(counted_ticks=0), ENDLESS).outcome.winners


def margin_of(round_):
    """The gap between the two best sides, over the winners' score."""
    scores = {side: round_.side_score(seat) for seat, side in enumerate(round_.sides)}
    best, second, *_ = sorted(scores.values(), reverse=True)
    return (best - second) / best


def play_evening(evening, seats, in_teams):
    """Each round and its winners. Nobody's strength is known at first."""
    tallies, rng, size = Tallies(), random.Random(evening), len(seats)
    for seed in range(evening * ROUNDS_AN_EVENING, (evening + 1) * ROUNDS_AN_EVENING):
        strengths = [tallies.strength_of(n + 1) for n in range(size)]
        teams = tuple(pick_teams(strengths, rng)) if in_teams else ()
        yield play_next(tallies, Match(seed, seats=seats, teams=teams), in_teams or size == 2)


def wins_and_margins(evening, seats, in_teams):
    rounds = list(play_evening(evening, seats, in_teams))
    wins = Counter(seat for _, winners in rounds for seat in winners)
    shares = [wins[seat] / ROUNDS_AN_EVENING for seat in range(len(seats))]
    return shares, [margin_of(round_) for round_, _ in rounds]


def smaller_sides_share(evening, size):
    rounds = play_evening(evening, cpus_of(["normal"] * size), in_teams=True)
    return fmean(0 < len(winners) < size / 2 for _, winners in rounds)


def wins_a_series(number, levels, thrower, throws):
    """Whether that seat wins a first to 3, after `number % 6` rounds together that night."""
    tallies, wins, seeds = Tallies(), Counter(), iter(range(100 * number, 100 * number + 100))
    for _ in range(number % 6):
        play_next(tallies, Match(next(seeds), seats=cpus_of(levels)))
    idle_seat = thrower if throws else None
    while max(wins.values(), default=0) < 3:
        wins.update(
            play_next(tallies, Match(next(seeds), seats=cpus_of(levels)), True, idle_seat)[1]
        )
        idle_seat = None
    return wins[thrower] == 3


def measure_throwing(pool, series):
    """The share of series won by playing each round out, and by sitting still in the first."""
    rows = {}
    for name, thrower in (("weaker", 0), ("stronger", 1)):
        for label, throws in (("honest", False), ("throwing", True)):
            cases = [(number, ("easy", "normal"), thrower, throws) for number in range(series)]
            rows[f"{name}_{label}"] = round(fmean(pool.starmap(wins_a_series, cases)), 2)
    return rows


def measure_evenings(pool, evenings, seats, in_teams):
    played = pool.starmap(wins_and_margins, [(n, seats, in_teams) for n in range(evenings)])
    by_evening = [shares for shares, _ in played]
    by_seat = [fmean(shares) for shares in zip(*by_evening, strict=True)]
    return {
        "fewest_wins": round(min(by_seat), 3),
        "first_seat_wins": round(by_seat[0], 3),
        "most_wins": round(max(by_seat), 3),
        "fewest_in_an_evening": round(fmean(map(min, by_evening)), 3),
        "median_margin": round(median(each for _, margins in played for each in margins), 3),
    }


def play_equals(seed):
    """The mean score from an inner start and from a corner, how often the dots came back, and
    the share of the round for which under a tenth of them were left."""
    play, refills, scarce = Play(Match(seed, seats=cpus_of(["normal"] * max(SIZES))), []), 0, 0
    round_ = play.round
    while not round_.over:
        play.step()
        refills += sum(event.kind == "refill" for event in round_.events)
        scarce += 10 * round_.dots.bit_count() < round_.all_dots.bit_count()
    inner = [player.score for player in round_.players if player.start in INNER_STARTS]
    corner = [player.score for player in round_.players if player.start not in INNER_STARTS]
    return fmean(inner), fmean(corner), refills, scarce / round_.tick


def measure_starts(pool, rounds):
    means = map(fmean, zip(*pool.map(play_equals, range(rounds)), strict=True))
    names = ("inner_score", "corner_score", "refills", "scarce_share")
    return {name: round(mean, 2) for name, mean in zip(names, means, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evenings", type=int, default=10)
    parser.add_argument("--only", type=int, choices=SIZES, help="one size of group")
    options = parser.parse_args()
    sizes, evenings = [options.only] if options.only else SIZES, options.evenings
    with Pool() as pool:
        rows = {
            f"{size} {label}": measure_evenings(pool, evenings, mixed_group(size), in_teams)
            for label, in_teams in (("in teams", True), ("without teams", False))
            for size in sizes
        }
        duels = {
            f"easy against {level}": measure_evenings(
                pool, evenings, cpus_of(["easy", level]), False
            )
            for level in ("normal", "hard")
        }
        smaller = {
            size: round(
                fmean(pool.starmap(smaller_sides_share, [(n, size) for n in range(evenings)])), 3
            )
            for size in (3, 5)
        }
        starts = measure_starts(pool, evenings * ROUNDS_AN_EVENING)
        throwing = measure_throwing(pool, 12 * evenings)
    print(f"Eight equal CPUs: {starts}")
    print(f"The smaller team of so many equals wins: {smaller}")
    print(f"Series won, with a head start: {throwing}")
    summary = {
        "weaker_duellist_wins": min(duel["first_seat_wins"] for duel in duels.values()),
        "smaller_side_wins": max(smaller.values(), key=lambda share: abs(share - 0.45)),
    }
    report(rows | duels, **rows[f"{sizes[-1]} in teams"], **summary, **starts, **throwing)


if __name__ == "__main__":
    main()
