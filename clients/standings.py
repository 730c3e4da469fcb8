"""A league's table, from its games."""

from collections.abc import Sequence
from statistics import fmean
from typing import Final

from clients.console import width_of
from clients.entries import Entrant
from clients.fixtures import Played
from clients.observation import Json
from clients.pairings import meetings_in
from clients.ratings import ratings_of

COLUMNS: Final = {
    "games": "games",
    "wins": "wins",
    "ties": "ties",
    "forfeits": "forfeits",
    "mean_score": "mean score",
    "rating": "rating",
    "uncertainty": "±",
}
EQUAL_TO_DIGITS: Final = 4  # ratings that differ by less differ only by the fit's rounding


def table_of(entrants: Sequence[Entrant], games: Sequence[Played]) -> list[Json]:
    """A row for each entrant, best first: by rating, then wins, then mean score."""
    by_name = sorted(entrants, key=lambda entrant: entrant.name)
    merits, rows = [], []
    for entrant, rating in zip(by_name, ratings_of(points_among(by_name, games)), strict=True):
        row = row_of(entrant, games)
        merits.append((round(rating.value, EQUAL_TO_DIGITS), row["wins"], row["mean_score"] or 0))
        rows.append(row | {"rating": round(rating.value), "uncertainty": round(rating.error)})
    for row, merit in zip(rows, merits, strict=True):
        row["rank"] = 1 + sum(other > merit for other in merits)
    return sorted(rows, key=lambda row: row["rank"])


def points_among(entrants: Sequence[Entrant], games: Sequence[Played]) -> list[list[float]]:
    """How often each finished above each rival. A game counts once, however many there are."""
    index = {entrant: number for number, entrant in enumerate(entrants)}
    points = [[0.0 for _ in entrants] for _ in entrants]
    for played in games:
        places, seated = played.places, [index[each] for each in played.fixture.entrants]
        for one, other in meetings_in(played):
            share = 0.5 if places[one] == places[other] else float(places[one] < places[other])
            points[seated[one]][seated[other]] += share
            points[seated[other]][seated[one]] += 1 - share
    rivals = max(map(most_rivals_in, games), default=1)
    return [[total / rivals for total in row] for row in points]


def most_rivals_in(played: Played) -> int:
    return len(played.places) - min(map(len, played.sides))


def row_of(entrant: Entrant, games: Sequence[Played]) -> Json:
    own = [(g, g.fixture.entrants.index(entrant)) for g in games if entrant in g.fixture.entrants]
    stayed = [(played, seat) for played, seat in own if seat not in played.forfeits]
    wins = sum(entrant in played.winners for played, _ in stayed)
    scores = [played.scores[seat] for played, seat in stayed if played.finished]
    worst = worst_loss_of(entrant, games)
    return {
        "name": entrant.name,
        "games": len(own),
        "wins": wins,
        "ties": sum(played.places[seat] == 1 for played, seat in stayed) - wins,
        "forfeits": len(own) - len(stayed),
        "mean_score": round(fmean(scores), 1) if scores else None,
        "worst_loss": worst and str(worst.replay),
    }


def worst_loss_of(entrant: Entrant, games: Sequence[Played]) -> Played | None:
    """Of the games that were saved."""
    losses = {}
    for played in games:
        if played.replay and entrant in played.fixture.entrants:
            seat = played.fixture.entrants.index(entrant)
            if played.places[seat] > 1:
                best = max(map(played.side_score, range(len(played.scores))))
                losses[played.side_score(seat) - best, played.fixture.number] = played
    return losses[min(losses)] if losses else None


def as_text(table: Sequence[Json]) -> str:
    names = ["name", *(row["name"] for row in table)]
    rows = [list(COLUMNS.values())]
    rows += [["-" if row[key] is None else str(row[key]) for key in COLUMNS] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widest = max(map(width_of, names))
    return "\n".join(
        "  ".join([name + " " * (widest - width_of(name)), *map(str.rjust, cells, widths)])
        for name, cells in zip(names, rows, strict=True)
    )
