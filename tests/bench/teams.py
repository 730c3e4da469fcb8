"""Evenings among CPUs, in teams and duels with the head start on: does everyone win some?

Each round is set up, played and tallied by the game's own code.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from multiprocessing import Pool
from statistics import fmean

from bench.report import report
from game import (
    INNER_STARTS,
    MODES,
    MOST_SEATS,
    SKILLS,
    Match,
    Play,
    Seat,
    Tallies,
    head_starts_for,
    pick_teams,
)

ROUNDS_AN_EVENING = 20
ENDLESS = 10**6  # a series, so that rounds among CPUs alone are tallied
DUELS = (("easy", "normal"), ("easy", "hard"))
EQUALS = (("normal",) * 3, ("normal",) * 5)
SHUFFLED = [name for name, mode in MODES.items() if mode.allows_cpus()]


def match_of(seed, levels, mode="classic"):
    seats = (Seat(name=f"CPU {seat}", level=level) for seat, level in enumerate(levels))
    return Match(seed, mode, tuple(seats))


def mixed_levels(size):
    """Spread evenly from the weakest to the strongest."""
    levels = list(SKILLS)
    return tuple(levels[round(seat * (len(levels) - 1) / (size - 1))] for seat in range(size))


def played(match, idle_seat=None):
    play = Play(match, [])
    if idle_seat is not None:
        play.cpus[idle_seat].steer = lambda: "stop"
    while not play.round.over:
        play.step()
    return play


def arranged(match, tallies, rng=None):
    """As a room would. The CPUs stand for people, so each has a level of its own."""
    standings = [tallies.standings.get(seat + 1) for seat in range(len(match.seats))]
    pairs = zip(standings, match.seats, strict=True)
    usual = [each.usual_score(match.mode, seat.level) for each, seat in pairs if each]
    if len(match.seats) > 2:
        match = replace(match, teams=tuple(pick_teams([1] * len(match.seats), rng)))
    return replace(match, head_starts=head_starts_for(match, usual)) if usual else match


def evening(seed, levels, mode):
    """Each round's winners. Nobody's usual score is known at first."""
    tallies, rng, winners, last = Tallies(), random.Random(seed), [], None
    for number in range(seed, seed + ROUNDS_AN_EVENING):
        others = [it for it in SHUFFLED if it != last and (MODES[it].teams or len(levels) == 2)]
        last = rng.choice(others) if mode == "shuffle" else mode
        play = played(arranged(match_of(number, levels, last), tallies, rng))
        winners.append(tallies.add(play, play.outcome(0), ENDLESS).outcome.winners)
    return winners


def measure_mode(pool, seeds, mode, sizes):
    def winners_of(levels):
        evenings = pool.starmap(evening, [(seed, levels, mode) for seed in seeds])
        return [winners for each in evenings for winners in each]

    def shares(levels):
        rounds = winners_of(levels)
        return [round(fmean(seat in won for won in rounds), 3) for seat in range(len(levels))]

    figures = {" against ".join(levels): shares(levels)[0] for levels in DUELS}
    if mode == "shuffle" or MODES[mode].teams:
        for levels in EQUALS:
            smaller = fmean(0 < len(won) < len(levels) / 2 for won in winners_of(levels))
            figures[f"smaller side of {len(levels)}"] = round(smaller, 3)
        figures |= {f"fewest wins of {size}": min(shares(mixed_levels(size))) for size in sizes}
    return figures


def duel_scores(seed, idle_seat):
    return [player.score for player in played(match_of(seed, DUELS[0]), idle_seat).round.players]


def tally(tallies, scores):
    """A head start changes nothing in play, so a duel's scores serve under any."""
    play = Play(arranged(match_of(0, DUELS[0]), tallies), [])
    play.round.tick = play.clock = play.match.rules.round_ticks
    play.round.over = True
    for player, points in zip(play.round.players, scores, strict=True):
        player.score += points
    return tallies.add(play, play.outcome(0), ENDLESS).outcome.winners


def wins_a_series(rounds, number, seat, thrown=None):
    """Whether that seat wins a first to 3, after up to five rounds together that night."""
    tallies, wins, upcoming = Tallies(), Counter(), islice(cycle(rounds), number, None)
    for scores in islice(upcoming, number % 6):
        tally(tallies, scores)
    opening = next(upcoming)
    wins.update(tally(tallies, thrown or opening))
    while max(wins.values(), default=0) < 3:
        wins.update(tally(tallies, next(upcoming)))
    return wins[seat] == 3


def measure_throwing(pool, seeds):
    """The share of series won by playing each round out, and by all but sitting out the first."""
    rounds, shares = pool.starmap(duel_scores, [(seed, None) for seed in seeds]), {}
    for seat, name in enumerate(("weaker", "stronger")):
        thrown = pool.starmap(duel_scores, [(seed, seat) for seed in seeds[:ROUNDS_AN_EVENING]])
        for label, openings in (("honest", [None]), ("throwing", thrown)):
            cases = zip(range(len(rounds)), cycle(openings))
            won = fmean(wins_a_series(rounds, number, seat, first) for number, first in cases)
            shares[f"{name}_{label}"] = round(won, 2)
    return shares


def play_equals(seed):
    """The mean score from an inner start and from a corner, how often the dots came back, and
    the share of the round for which under a tenth of them were left."""
    play, refills, scarce = Play(match_of(seed, ["normal"] * MOST_SEATS), []), 0, 0
    round_ = play.round
    while not round_.over:
        play.step()
        refills += sum(event.kind == "refill" for event in round_.events)
        scarce += 10 * round_.dots.bit_count() < round_.all_dots.bit_count()
    inner = [player.score for player in round_.players if player.start in INNER_STARTS]
    corner = [player.score for player in round_.players if player.start not in INNER_STARTS]
    return fmean(inner), fmean(corner), refills, scarce / round_.tick


def measure_starts(pool, seeds):
    means = map(fmean, zip(*pool.map(play_equals, seeds), strict=True))
    names = ("inner_score", "corner_score", "refills", "scarce_share")
    return {name: round(mean, 2) for name, mean in zip(names, means, strict=True)}


def summary_of(classic):
    def of(words):
        return [share for name, share in classic.items() if words in name]

    return {
        "weaker_duellist_wins": min(of("against")),
        "smaller_side_wins": max(of("smaller"), key=lambda share: abs(share - 0.45)),
        "fewest_wins": min(of("fewest")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evenings", type=int, default=10)
    parser.add_argument("--seed", type=int, default=80_000, help="the first")
    parser.add_argument("--only", type=int, choices=range(3, MOST_SEATS + 1), help="one size")
    options = parser.parse_args()
    sizes = [options.only] if options.only else [3, 4, MOST_SEATS]
    seeds = range(options.seed, options.seed + options.evenings * ROUNDS_AN_EVENING)
    with Pool() as pool:
        rows = {
            mode: measure_mode(pool, seeds[::ROUNDS_AN_EVENING], mode, sizes)
            for mode in ("classic", "brawl", "tag", "shuffle")
        }
        others = measure_throwing(pool, seeds) | measure_starts(pool, seeds)
    print(others)
    report(rows, sideways=True, **summary_of(rows["classic"]), **others)


if __name__ == "__main__":
    main()
