"""Who is on whose side. A side is a team, or without teams one player."""

from collections.abc import Sequence


def sides_of(teams: Sequence[int], players: int) -> list[list[int]]:
    """The seats of each side. `teams` has each seat's team, or is empty."""
    if not teams:
        return [[seat] for seat in range(players)]
    return [[seat for seat in range(players) if teams[seat] == team] for team in sorted(set(teams))]


def side_of(teams: Sequence[int], seat: int) -> list[int]:
    """That seat and its team-mates."""
    return [other for other, team in enumerate(teams) if team == teams[seat]] or [seat]


def side_total(teams: Sequence[int], points: Sequence[int], seat: int) -> int:
    if not teams:
        return points[seat]
    return sum(points[member] for member in side_of(teams, seat))


def side_totals(teams: Sequence[int], points: Sequence[int]) -> list[int]:
    """One for each side."""
    return [sum(points[seat] for seat in side) for side in sides_of(teams, len(points))]
