"""Evenings of Classic among CPUs, in teams and duels with head starts: does everyone win some?

Neither teams nor a head start change how a round of Classic is played. So each round is played
once, and its scores are then tallied under each arrangement by the game's own code.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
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
DUELS = (("easy", "normal"), ("easy", "hard"))


def cpus_of(levels):
    return tuple(Seat(name=f"CPU {seat}", level=level) for seat, level in enumerate(levels))


def mixed_levels(size):
    """Spread evenly from the weakest to the strongest."""
    levels = list(SKILLS)
    return tuple(levels[round(seat * (len(levels) - 1) / (size - 1))] for seat in range(size))


def scores_of(seed, levels, idle_seat=None):
    play = Play(Match(seed, seats=cpus_of(levels)), [])
    if idle_seat is not None:
        play.cpus[idle_seat].steer = lambda: "stop"
    while not play.round.over:
        play.step()
    return [player.score for player in play.round.players]


def tally(tallies, scores, teams=()):
    """As a room would, with a head start in teams and duels. Returns the winners and the margin."""
    match = Match(0, seats=cpus_of(["normal"] * len(scores)), teams=tuple(teams))
    if teams or len(scores) == 2:
        match = replace(match, head_starts=tallies.head_starts(match, range(1, len(scores) + 1)))
    play = Play(match, [])
    round_ = play.round
    round_.tick = play.clock = match.rules.round_ticks
    round_.over = True
    for player, points in zip(round_.players, scores, strict=True):
        player.score += points
    totals = {side: round_.side_score(seat) for seat, side in enumerate(round_.sides)}
    best, second, *_ = sorted(totals.values(), reverse=True)
    return tallies.add(play, play.outcome(0), ENDLESS).outcome.winners, (best - second) / best


def evenings_of(rounds, in_teams):
    """For each evening, each round's winners and margin. Nobody's strength is known at first."""
    for first in range(0, len(rounds), ROUNDS_AN_EVENING):
        tallies, rng, results = Tallies(), random.Random(first), []
        for scores in rounds[first : first + ROUNDS_AN_EVENING]:
            strengths = [tallies.strength_of(n + 1) for n in range(len(scores))]
            results.append(tally(tallies, scores, pick_teams(strengths, rng) if in_teams else ()))
        yield results


def measure_evenings(rounds, in_teams):
    evenings, seats = list(evenings_of(rounds, in_teams)), range(len(rounds[0]))
    shares = [[fmean(seat in won for won, _ in each) for seat in seats] for each in evenings]
    by_seat = [fmean(each) for each in zip(*shares, strict=True)]
    return {
        "first_seat_wins": round(by_seat[0], 3),
        "fewest_wins": round(min(by_seat), 3),
        "most_wins": round(max(by_seat), 3),
        "fewest_in_an_evening": round(fmean(map(min, shares)), 3),
        "median_margin": round(median(margin for each in evenings for _, margin in each), 3),
    }


def smaller_sides_share(rounds):
    results = (result for evening in evenings_of(rounds, in_teams=True) for result in evening)
    return round(fmean(0 < len(won) < len(rounds[0]) / 2 for won, _ in results), 3)


def wins_a_series(rounds, number, seat, thrown=None):
    """Whether that seat wins a first to 3, after up to five rounds together that night."""
    tallies, wins, upcoming = Tallies(), Counter(), islice(cycle(rounds), number, None)
    for scores in islice(upcoming, number % 6):
        tally(tallies, scores)
    opening = next(upcoming)
    wins.update(tally(tallies, thrown or opening)[0])
    while max(wins.values(), default=0) < 3:
        wins.update(tally(tallies, next(upcoming))[0])
    return wins[seat] == 3


def measure_throwing(rounds, thrown_by_seat):
    """The share of series won by playing each round out, and by sitting still in the first."""
    shares = {}
    for seat, name in enumerate(("weaker", "stronger")):
        for label, openings in (("honest", [None]), ("throwing", thrown_by_seat[seat])):
            cases = zip(range(len(rounds)), cycle(openings))
            won = fmean(wins_a_series(rounds, number, seat, thrown) for number, thrown in cases)
            shares[f"{name}_{label}"] = round(won, 2)
    return shares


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


def play_everything(count, sizes):
    """Each group's scores by round, the thrown duels', and how the starts compare."""
    groups = [*map(mixed_levels, sizes), *DUELS, ("normal",) * 3, ("normal",) * 5]
    with Pool() as pool:

        def rounds_of(levels, idle_seat=None, count=count):
            return pool.starmap(scores_of, [(seed, levels, idle_seat) for seed in range(count)])

        played = {levels: rounds_of(levels) for levels in groups}
        thrown = [rounds_of(DUELS[0], seat, ROUNDS_AN_EVENING) for seat in (0, 1)]
        means = map(fmean, zip(*pool.map(play_equals, range(count)), strict=True))
    names = ("inner_score", "corner_score", "refills", "scarce_share")
    return played, thrown, {name: round(mean, 2) for name, mean in zip(names, means, strict=True)}


def judge(played, thrown, starts, sizes):
    rows = {
        f"{size} {label}": measure_evenings(played[mixed_levels(size)], in_teams)
        for label, in_teams in (("in teams", True), ("without teams", False))
        for size in sizes
    }
    duels = {" against ".join(pair): measure_evenings(played[pair], False) for pair in DUELS}
    smaller = {size: smaller_sides_share(played[("normal",) * size]) for size in (3, 5)}
    throwing = measure_throwing(played[DUELS[0]], thrown)
    print(f"Eight equal CPUs: {starts}")
    print(f"The smaller team of so many equals wins: {smaller}")
    print(f"Series won, with a head start: {throwing}")
    summary = {
        "weaker_duellist_wins": min(duel["first_seat_wins"] for duel in duels.values()),
        "smaller_side_wins": max(smaller.values(), key=lambda share: abs(share - 0.45)),
    }
    report(rows | duels, **rows[f"{sizes[-1]} in teams"], **summary, **starts, **throwing)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evenings", type=int, default=10)
    parser.add_argument("--only", type=int, choices=SIZES, help="one size of group")
    options = parser.parse_args()
    sizes = [options.only] if options.only else SIZES
    judge(*play_everything(options.evenings * ROUNDS_AN_EVENING, sizes), sizes)


if __name__ == "__main__":
    main()
