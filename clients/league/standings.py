"""A league's table, from its games."""

import math
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import Final, NamedTuple

from clients.common.console import width_of
from clients.league.entries import Entrant
from clients.league.fixtures import Played
from clients.league.pairings import meetings_in
from clients.observation import Json

# ---- Ratings: a Bradley-Terry fit, which takes all the games at once, in no order

AVERAGE: Final = 1000
ELO_SCALE: Final = 400 / math.log(10)  # a lead of 400 is odds of ten to one
TOLERANCE: Final = 1e-11
MOST_ROUNDS: Final = 10_000


class Rating(NamedTuple):
    value: float
    error: float  # the standard error, taking the others as known


def ratings_of(points: Sequence[Sequence[float]]) -> list[Rating]:
    """`points[a][b]` is how often a finished above b, a tie counting as a half."""
    bots = range(len(points))
    # Each bot is lent one tie, spread over its rivals, or an unbeaten one would be off the scale.
    lent = 0.5 / (len(points) - 1)
    padded = [[0.0 if a == b else points[a][b] + lent for b in bots] for a in bots]
    strengths = fit_strengths(padded)
    return [
        Rating(
            AVERAGE + ELO_SCALE * math.log(strengths[bot]),
            ELO_SCALE / math.sqrt(information(bot, padded, strengths)),
        )
        for bot in bots
    ]


def fit_strengths(points: Sequence[Sequence[float]]) -> list[float]:
    """The most likely strengths, if a beats b with the chance a / (a + b)."""
    bots = range(len(points))
    strengths = [1.0 for _ in bots]
    for _ in range(MOST_ROUNDS):
        before = strengths.copy()
        for a in bots:
            totals = [strengths[a] + strengths[b] for b in bots]
            upsets_made = sum(points[a][b] * strengths[b] / totals[b] for b in bots)
            strengths[a] = upsets_made / sum(points[b][a] / totals[b] for b in bots)
        middle = geometric_mean(strengths)
        strengths = [strength / middle for strength in strengths]
        if all(math.isclose(strengths[bot], before[bot], rel_tol=TOLERANCE) for bot in bots):
            break
    return strengths


def information(bot: int, points: Sequence[Sequence[float]], strengths: Sequence[float]) -> float:
    """Games tell most about a bot when they are against its equals."""
    total = 0.0
    for rival, strength in enumerate(strengths):
        chance = strengths[bot] / (strengths[bot] + strength)
        total += (points[bot][rival] + points[rival][bot]) * chance * (1 - chance)
    return total


# ---- The table

COLUMNS: Final = {
    "games": "games",
    "wins": "wins",
    "ties": "ties",
    "forfeits": "forfeits",
    "mean_score": "mean score",
    "rating": "rating",
    "uncertainty": "±",
}
USUAL_KINDS: Final = ("dot", "bonus", "ghost", "caught")  # a mode's own awards follow them
EQUAL_TO_DIGITS: Final = 4  # ratings that differ by less differ only by the fit's rounding


def table_of(entrants: Sequence[Entrant], games: Sequence[Played]) -> list[Json]:
    """A row for each entrant, best first: by rating, then wins, then mean score."""
    by_name = sorted(entrants, key=lambda entrant: entrant.name)
    kinds, merits, rows = kinds_paid_in(games), [], []
    for entrant, rating in zip(by_name, ratings_of(points_among(by_name, games)), strict=True):
        row = row_of(entrant, games, kinds)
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


def kinds_paid_in(games: Sequence[Played]) -> list[str]:
    """Those that gave or cost anyone points, which a pellet never does."""
    breakdowns = (breakdown for played in games for breakdown in played.breakdown)
    paid = {kind for each in breakdowns for kind, (_, points) in each.items() if points}
    return [kind for kind in USUAL_KINDS if kind in paid] + sorted(paid.difference(USUAL_KINDS))


def mean_points(seats: Sequence[tuple[Played, int]], kind: str) -> float:
    points = [played.breakdown[seat].get(kind, (0, 0))[1] for played, seat in seats]
    return round(fmean(points), 1) or 0.0  # never -0.0


def row_of(entrant: Entrant, games: Sequence[Played], kinds: Sequence[str]) -> Json:
    own = [(g, g.fixture.entrants.index(entrant)) for g in games if entrant in g.fixture.entrants]
    stayed = [(played, seat) for played, seat in own if seat not in played.forfeits]
    wins = sum(entrant in played.winners for played, _ in stayed)
    whole = [(played, seat) for played, seat in stayed if played.finished]
    scores = [played.scores[seat] for played, seat in whole]
    worst = worst_loss_of(entrant, games)
    return {
        "name": entrant.name,
        "games": len(own),
        "wins": wins,
        "ties": sum(played.places[seat] == 1 for played, seat in stayed) - wins,
        "forfeits": len(own) - len(stayed),
        "mean_score": round(fmean(scores), 1) if scores else None,
        "mean_points": {kind: mean_points(whole, kind) for kind in kinds} if whole else None,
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
    return in_columns({"name": "name", **COLUMNS}, table)


def points_as_text(table: Sequence[Json]) -> str:
    """A table of its own, as one with both would be too wide for a terminal."""
    rows = [{"name": row["name"], **(row["mean_points"] or {})} for row in table]
    kinds = {kind: kind for row in rows for kind in row}
    return in_columns(kinds | {"name": "mean points"}, rows)


def in_columns(headings: Json, table: Sequence[Json]) -> str:
    """Each row's name, and then its value for each other key of `headings`."""
    lines, keys = [headings, *table], [key for key in headings if key != "name"]
    names = [line["name"] for line in lines]
    rows = [["-" if line.get(key) is None else str(line[key]) for key in keys] for line in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widest = max(map(width_of, names))
    return "\n".join(
        "  ".join([name + " " * (widest - width_of(name)), *map(str.rjust, cells, widths)])
        for name, cells in zip(names, rows, strict=True)
    )
