"""A league's table, from its games."""

from collections.abc import Sequence
from statistics import fmean
from typing import Final

from openskill.models import PlackettLuce

from clients.engine import game
from clients.league import Entrant, Played
from clients.observation import Json

COLUMNS: Final = {
    "name": "name",
    "games": "games",
    "wins": "wins",
    "ties": "ties",
    "forfeits": "forfeits",
    "mean_score": "mean score",
    "rating": "rating",
    "uncertainty": "±",
}


def table_of(entrants: Sequence[Entrant], games: Sequence[Played]) -> list[Json]:
    """A row for each entrant, best first."""
    model = PlackettLuce(tau=0.0)  # a program's skill does not drift
    ratings = {entrant: model.rating() for entrant in entrants}
    for played in games:
        seated = played.fixture.entrants
        teams = model.rate([[ratings[each]] for each in seated], [*map(float, played.places)])
        ratings |= {each: rating for each, [rating] in zip(seated, teams, strict=True)}
    return [
        row_of(entrant, games) | {"rating": round(r.mu, 1), "uncertainty": round(r.sigma, 1)}
        for entrant, r in sorted(ratings.items(), key=lambda item: -item[1].mu)
    ]


def row_of(entrant: Entrant, games: Sequence[Played]) -> Json:
    own = [(g, g.fixture.entrants.index(entrant)) for g in games if entrant in g.fixture.entrants]
    stayed = [(played, seat) for played, seat in own if seat not in played.forfeits]
    wins = sum(game.winner_of(played.places) == seat for played, seat in stayed)
    scores = [played.scores[seat] for played, seat in stayed if played.finished]
    losses = [(g, seat) for g, seat in own if g.replay and g.places[seat] > 1]
    worst = min(
        losses, key=lambda loss: loss[0].scores[loss[1]] - max(loss[0].scores), default=None
    )
    return {
        "name": entrant.name,
        "games": len(own),
        "wins": wins,
        "ties": sum(played.places[seat] == 1 for played, seat in stayed) - wins,
        "forfeits": len(own) - len(stayed),
        "mean_score": round(fmean(scores), 1) if scores else None,
        "worst_loss": worst and str(worst[0].replay),
    }


def as_text(table: Sequence[Json]) -> str:
    rows = [list(COLUMNS.values())]
    rows += [["-" if row[key] is None else str(row[key]) for key in COLUMNS] for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def game_view(played: Played) -> Json:
    return {
        "seed": played.fixture.seed,
        "players": [entrant.name for entrant in played.fixture.entrants],
        "scores": played.scores,
        "places": played.places,
        "forfeits": [
            played.forfeits[seat].cause if seat in played.forfeits else None
            for seat in range(len(played.places))
        ],
        "replay": played.replay and str(played.replay),
    }
