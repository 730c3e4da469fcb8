"""Ratings from results: a Bradley-Terry fit, which takes all the games at once, in no order."""

import math
from collections.abc import Sequence
from statistics import geometric_mean
from typing import Final, NamedTuple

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
