"""Who plays whom on which maze, and what came of it."""

import math
import random
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from clients.bot_runner import Forfeit
from clients.engine import game
from clients.entries import Entrant


class Fixture(NamedTuple):
    number: int
    seed: int
    entrants: tuple[Entrant, ...]  # by seat


class Played(NamedTuple):
    fixture: Fixture
    scores: list[int]
    places: list[int]
    finished: bool  # whether it ran to its end
    forfeits: dict[int, Forfeit]  # by seat
    printers: frozenset[str] = frozenset()  # the names of those who printed
    replay: Path | None = None

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.fixture.entrants]

    @property
    def winner(self) -> Entrant | None:
        seat = game.winner_of(self.places)
        return None if seat is None else self.fixture.entrants[seat]

    @property
    def summary(self) -> str:
        forfeits = [f"{self.names[seat]} {each.cause}." for seat, each in self.forfeits.items()]
        if not self.finished:
            outcome = f"{self.winner.name} wins by forfeit." if self.winner else "Nobody wins."
            return " ".join([outcome, *forfeits])
        stayed = [score for seat, score in enumerate(self.scores) if seat not in self.forfeits]
        scores = " to ".join(map(str, sorted(stayed, reverse=True)))
        outcome = f"{self.winner.name} wins" if self.winner else "A tie"
        return " ".join([f"{outcome}, {scores}.", *forfeits])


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
    """Every group there is, or if there are more groups than pairs, neighbours in a random ring."""
    count, ring = len(entrants), rng.sample(entrants, len(entrants))
    if math.comb(count, seats) > math.comb(count, 2):
        return [tuple((ring * 2)[start : start + seats]) for start in range(count)]
    return list(combinations(ring, seats))
