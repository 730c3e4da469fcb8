"""Observations as arrays. The environments and live agents both get theirs from here."""

from functools import cache, lru_cache
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from clients.common.paths import HEIGHT, NEIGHBOURS, WIDTH, walk
from clients.observation import ACTIONS, BONUS, DIRECTIONS, DOT, Ghost, Observation, Player

Arrays = dict[str, NDArray[Any]]

PLANES: Final = ("wall", "dot", "bonus", "pellet", "ghost", "scared ghost", "me", "rival")
OTHER_PLANES: Final = [index for index, name in enumerate(PLANES) if name != "me"]
CENTRED_PLANES: Final = (*(PLANES[index] for index in OTHER_PLANES), "ghost soon", "way to a dot")
TILES: Final = WIDTH * HEIGHT
GHOST_PLANE, SCARED_PLANE, MY_PLANE, RIVAL_PLANE = (index * TILES for index in range(4, 8))
# For bytes.translate, which turns a maze into one plane faster than numpy can.
MARK_TABLES: Final = [
    bytes(chr(code) in marks for code in range(256)) for marks in ("#-", ".", "*", "o")
]
ROUTE_STEPS: Final = 4
CROP: Final = 9  # the side of the centred view
WARNING_TICKS: Final = 2
WAY_NUMBERS: Final[dict[str | None, int]] = {None: 4} | {w: n for n, w in enumerate(DIRECTIONS)}
NO_PLAYER: Final = Player(0, None, 0, 0, 0, 0, False)


def to_arrays(seen: Observation) -> Arrays:
    """What an environment would give the player in `seen.seat`. docs/training.md has the layout."""
    omen_in, next_curse = seen.omen or (0, seen.curse)
    timers = [seen.length - seen.tick, omen_in, *seen.pellet_waits.values()]
    players = (seen.me, *(seen.rivals + seen.mates or [NO_PLAYER]))
    rows = [
        (*divmod(p.tile, WIDTH), WAY_NUMBERS[p.heading], p.score, p.out, p.safe, p.frozen, p.it)
        for p in players
    ]
    arrays: Arrays = {
        "observation": planes_of(seen),
        "players": np.array(rows, np.int32),
        "ghosts": ghost_table(seen.ghosts).copy(),
        "timers": np.array(timers, np.int32),
        "curse": curse_table(seen.curse, next_curse).copy(),
        "action_mask": action_mask(*seen.valid_actions).copy(),
    }
    if seen.mode == "brawl":
        arrays["power"] = np.array([player.power for player in players], np.int32)
    return arrays


def flat(seen: Observation) -> NDArray[np.float32]:
    """Every array end to end, in the order of their names."""
    parts = [array.ravel() for _, array in sorted(to_arrays(seen).items())]
    return np.concatenate(parts, dtype=np.float32)


def centred(seen: Observation) -> NDArray[np.float32]:
    """The planes around the player, in the order of CENTRED_PLANES."""
    planes = np.zeros((len(CENTRED_PLANES), TILES), np.uint8)
    planes[:-2] = planes_of(seen).reshape(len(PLANES), TILES)[OTHER_PLANES]
    for ghost in seen.ghosts:
        if ghost.scared <= WARNING_TICKS:
            planes[-2, seen.ghost_tile(ghost, WARNING_TICKS)] = 1
    # Without this, a player with no dot in sight could only wander.
    ways = (way for tile, _, way in walk(seen.maze, seen.me.tile) if seen.maze[tile] in DOT + BONUS)
    if way := next(ways, None):
        planes[-1, NEIGHBOURS[seen.me.tile][way]] = 1
    return planes.take(tiles_around(seen.me.tile), axis=1).astype(np.float32)


@cache
def tiles_around(tile: int) -> NDArray[np.intp]:
    """The edges wrap, as the tunnel does."""
    offsets = np.arange(CROP) - CROP // 2
    rows, columns = (tile // WIDTH + offsets) % HEIGHT, (tile + offsets) % WIDTH
    return np.add.outer(rows * WIDTH, columns)


def planes_of(seen: Observation) -> NDArray[np.uint8]:
    planes = bytearray(maze_planes(seen.maze))
    for ghost in seen.ghosts:
        planes[(SCARED_PLANE if ghost.scared else GHOST_PLANE) + ghost.tile] = 1
    me = seen.me
    planes[MY_PLANE + me.tile] = not me.out
    for rival in seen.rivals:
        planes[RIVAL_PLANE + rival.tile] |= not rival.out
    return np.ndarray((len(PLANES), HEIGHT, WIDTH), np.uint8, planes)


@lru_cache(maxsize=1)  # as for the next, each seat of a tick asks for the same
def maze_planes(maze: str) -> bytes:
    return b"".join([*map(maze.encode().translate, MARK_TABLES), bytes(4 * TILES)])


@lru_cache(maxsize=1)
def ghost_table(ghosts: tuple[Ghost, ...]) -> NDArray[np.int32]:
    rows = [
        (*divmod(g.tile, WIDTH), g.tenths, g.scared, g.home, *way_numbers(g.route[:ROUTE_STEPS]))
        for g in ghosts
    ]
    return np.array(rows, np.int32)


@cache
def way_numbers(ways: str) -> tuple[int, ...]:
    return tuple(WAY_NUMBERS[way] for way in ways)


@cache
def curse_table(curse: str, next_curse: str) -> NDArray[np.int32]:
    return np.array([way_numbers(curse), way_numbers(next_curse)], np.int32)


@cache
def action_mask(*valid: str) -> NDArray[np.int8]:
    return np.array([action in valid for action in ACTIONS], np.int8)
