"""How each two bots did against each other, and their closest game."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

from clients.league.fixtures import Played


def meetings_in(played: Played) -> Iterator[tuple[int, int]]:
    """Each two rivals' seats. Two who both forfeited have shown nothing about each other."""
    for one, other in combinations(range(len(played.places)), 2):
        if played.are_rivals(one, other) and not {one, other} <= played.forfeits.keys():
            yield one, other


@dataclass
class Pairing:
    closest: Played
    packed_replay: bytes
    margin: tuple[bool, int, int]  # of the closest game: the less, the better to watch
    wins: Counter[str] = field(default_factory=Counter)  # by name: games placed above the other
    ties: int = 0


class Pairings:
    """Keeps one replay for each two bots, as a class's whole league would fill the memory."""

    def __init__(self) -> None:
        self.by_names: dict[frozenset[str], Pairing] = {}

    def add(self, played: Played, packed_replay: bytes) -> None:
        names, places = played.names, played.places
        for one, other in meetings_in(played):
            was_forfeited = one in played.forfeits or other in played.forfeits
            gap = abs(played.side_score(one) - played.side_score(other))
            margin = was_forfeited, gap, played.fixture.number
            pairing = self.by_names.setdefault(
                frozenset((names[one], names[other])), Pairing(played, packed_replay, margin)
            )
            if margin < pairing.margin:
                pairing.closest, pairing.packed_replay = played, packed_replay
                pairing.margin = margin
            if places[one] == places[other]:
                pairing.ties += 1
            else:
                pairing.wins[names[one if places[one] < places[other] else other]] += 1
