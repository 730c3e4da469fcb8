"""A final: the best entries play a series, until one cannot be caught."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from clients.common.console import listed
from clients.league.entries import Entrant
from clients.league.fixtures import Fixture, Played


@dataclass
class FinalSeries:
    finalists: tuple[Entrant, ...]
    best_of: int
    games: list[Played] = field(default_factory=list)
    packed_replays: list[bytes] = field(default_factory=list)  # one for each game

    def fixtures(self, seed: int) -> list[Fixture]:
        """Each on a new maze, with everyone one seat further on."""
        turns = (number % len(self.finalists) for number in range(self.best_of))
        return [
            Fixture(number + 1, seed + number, self.finalists[turn:] + self.finalists[:turn])
            for number, turn in enumerate(turns)
        ]

    @property
    def wins(self) -> list[int]:
        return [sum(each in played.winners for played in self.games) for each in self.finalists]

    @property
    def totals(self) -> list[int]:
        """Each one's scores added up, but for games that it forfeited."""
        totals = dict.fromkeys(self.finalists, 0)
        for played in self.games:
            for seat, entrant in enumerate(played.fixture.entrants):
                totals[entrant] += 0 if seat in played.forfeits else played.scores[seat]
        return list(totals.values())

    @property
    def is_over(self) -> bool:
        games_left = self.best_of - len(self.games)
        most, next_most, *_ = sorted(self.wins, reverse=True)
        return games_left == 0 or most - next_most > games_left

    @property
    def champions(self) -> list[str]:
        """By wins, then by total score. Several, if that leaves them level."""
        merits = list(zip(self.wins, self.totals, strict=True))
        best = max(merits)
        return [each.name for n, each in enumerate(self.finalists) if merits[n] == best]

    @property
    def summary(self) -> str:
        if len(self.champions) > 1:
            return f"{listed(self.champions)} share the title."
        most = max(self.wins)
        if self.wins.count(most) == 1:
            return f"{self.champions[0]} wins the final, {as_tally(self.wins)}."
        level = [total for n, total in enumerate(self.totals) if self.wins[n] == most]
        return f"{self.champions[0]} wins the final on total score, {as_tally(level)}."


def as_tally(counts: Sequence[int]) -> str:
    return " to ".join(map(str, sorted(counts, reverse=True)))
