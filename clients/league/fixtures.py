"""Who plays whom on which maze, and what came of it."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, cycle
from pathlib import Path
from typing import NamedTuple

from clients.common.console import listed
from clients.common.sides import side_of, side_total, sides_of
from clients.league.bot_runner import Forfeit
from clients.league.entries import Entrant


class Fixture(NamedTuple):
    number: int
    seed: int
    entrants: tuple[Entrant, ...]  # by seat
    teams: tuple[int, ...] = ()  # by seat, if it has them


class Played(NamedTuple):
    fixture: Fixture
    scores: list[int]
    places: list[int]
    finished: bool  # whether it ran to its end
    forfeits: dict[int, Forfeit]  # by seat
    breakdown: Sequence[Mapping[str, Sequence[int]]]  # by seat, each kind's times and points
    printers: frozenset[str] = frozenset()  # the names of those who printed
    replay: Path | None = None

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.fixture.entrants]

    @property
    def winners(self) -> list[Entrant]:
        """Those of the side that beat all the others, if one did, but for any who forfeited."""
        first = [seat for seat, place in enumerate(self.places) if place == 1]
        if any(self.are_rivals(first[0], seat) for seat in first):
            return []
        return [self.fixture.entrants[seat] for seat in first]

    @property
    def sides(self) -> list[list[int]]:
        return sides_of(self.fixture.teams, len(self.scores))

    def are_rivals(self, one: int, other: int) -> bool:
        return other not in side_of(self.fixture.teams, one)

    def side_score(self, seat: int) -> int:
        return side_total(self.fixture.teams, self.scores, seat)

    @property
    def summary(self) -> str:
        forfeits = [f"{self.names[seat]} {each.cause}." for seat, each in self.forfeits.items()]
        winners = [entrant.name for entrant in self.winners]
        victory = f"{listed(winners)} {'win' if len(winners) > 1 else 'wins'}"
        if not self.finished:
            return " ".join([f"{victory} by forfeit." if winners else "Nobody wins.", *forfeits])
        stayed = [side for side in self.sides if not set(side) <= set(self.forfeits)]
        scores = sorted((self.side_score(side[0]) for side in stayed), reverse=True)
        outcome = f"{victory if winners else 'A tie'}, {' to '.join(map(str, scores))}."
        return " ".join([outcome, *forfeits])


def schedule(entrants: Sequence[Entrant], seats: int, games: int, seed: int) -> list[Fixture]:
    """At least `games`, in whole mazes. On each, everyone plays as often, and from every seat."""
    fixtures: list[Fixture] = []
    while len(fixtures) < games:
        for lineup in lineups(entrants, seats, random.Random(seed)):
            for turn in range(seats):
                fixtures.append(Fixture(len(fixtures) + 1, seed, lineup[turn:] + lineup[:turn]))
        seed += 1
    return fixtures


def lineups(
    entrants: Sequence[Entrant], seats: int, rng: random.Random
) -> list[tuple[Entrant, ...]]:
    """Every pair. Larger groups soon outnumber the bots: then, neighbours in a random ring."""
    count, ring = len(entrants), rng.sample(entrants, len(entrants))
    if seats > 2 and math.comb(count, seats) > count:
        return [tuple((ring * 2)[start : start + seats]) for start in range(count)]
    return list(combinations(ring, seats))


def in_teams(fixtures: Sequence[Fixture]) -> list[Fixture]:
    """Each group goes through all its ways of splitting in two before it repeats one."""
    halves: dict[frozenset[Entrant], Iterator[tuple[Entrant, ...]]] = {}
    split = []
    for fixture in fixtures:
        if (group := frozenset(fixture.entrants)) not in halves:
            halves[group] = cycle(halves_of(fixture.entrants, random.Random(fixture.seed)))
        half = next(halves[group])
        split.append(fixture._replace(teams=tuple(int(e not in half) for e in fixture.entrants)))
    return split


def halves_of(group: Sequence[Entrant], rng: random.Random) -> list[tuple[Entrant, ...]]:
    """One team of each split, in a random order."""
    halves = list(combinations(group, len(group) // 2))
    if len(group) % 2 == 0:  # each split is there twice, once for either team
        halves = [half for half in halves if group[0] in half]
    return rng.sample(halves, len(halves))
