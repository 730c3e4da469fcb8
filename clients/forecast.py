"""Where the ghosts are likely to be, further ahead than the routes that they announce."""

from collections import defaultdict
from functools import lru_cache
from typing import Final

from clients import paths
from clients.observation import Ghost, Observation
from clients.paths import NEIGHBOURS

Chances = dict[int, float]  # by tile
TILE_TENTHS: Final = 10
PURPOSE: Final = 4.0  # the odds on a turn that nears a player, or that flees one when scared
LEAST_CHANCE: Final = 0.04  # anything less likely is not followed


@lru_cache(maxsize=2)
def corridors(bare_maze: str) -> tuple[tuple[int, ...], ...]:
    """For each tile, the open ones beside it."""
    return tuple(
        tuple(to for to in near.values() if bare_maze[to] not in paths.SOLID) for near in NEIGHBOURS
    )


def forecast(seen: Observation, ghost: Ghost, ticks: int) -> list[Chances]:
    """Its tile now, and after each of that many ticks."""
    usual, slow = seen.ghost_speeds
    slow_until = 0 if seen.me.power else ghost.scared  # a big player slows no ghost
    tenths, steps = ghost.tenths, []
    for tick in range(ticks + 1):
        if tick >= max(ghost.home, 1):
            tenths += slow if tick < slow_until else usual
        steps.append((tenths + TILE_TENTHS // 2) // TILE_TENTHS)
    trail = likely_trail(seen, ghost, steps[-1], fleeing=slow_until > 0)
    return [trail[step] for step in steps]


def likely_trail(seen: Observation, ghost: Ghost, steps: int, fleeing: bool) -> list[Chances]:
    """Its tile after each step: first its route, then every way on, as it never turns back."""
    route = [ghost.origin]
    for way in ghost.route:
        route.append(NEIGHBOURS[route[-1]][way])
    trail = [{tile: 1.0} for tile in route]
    maze = paths.bare(seen.maze)
    beside = corridors(maze)
    fields = [paths.distances(maze, player.tile) for player in seen.players if not player.gone]
    to_prey = min(fields, key=lambda field: field.get(route[-1], 0))
    moves = {(route[-2], route[-1]): 1.0}
    while len(trail) <= steps:
        following: dict[tuple[int, int], float] = defaultdict(float)
        tiles: Chances = defaultdict(float)
        for (last, tile), chance in moves.items():
            ways = [to for to in beside[tile] if to != last]
            odds = [PURPOSE if (to_prey[to] > to_prey[tile]) == fleeing else 1.0 for to in ways]
            for to, odd in zip(ways, odds, strict=True):
                if (share := chance * odd / sum(odds)) >= LEAST_CHANCE:
                    following[tile, to] += share
                    tiles[to] += share
        moves = following
        trail.append(tiles)
    return trail
