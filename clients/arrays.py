"""Observations as arrays. The environments and live agents both get theirs from here."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from clients.observation import ACTIONS, DIRECTIONS, HEIGHT, WIDTH, Observation, Player

Arrays = dict[str, NDArray[Any]]

PLANES: Final = ("wall", "dot", "bonus", "pellet", "ghost", "scared ghost", "me", "rival")
TILES: Final = WIDTH * HEIGHT
GHOST_PLANE, SCARED_PLANE, MY_PLANE, RIVAL_PLANE = (index * TILES for index in range(4, 8))
# For bytes.translate, which turns a maze into one plane faster than numpy can.
MARK_TABLES: Final = [
    bytes(chr(code) in marks for code in range(256)) for marks in ("#-", ".", "*", "o")
]
ROUTE_STEPS: Final = 4
WAY_NUMBERS: Final[dict[str | None, int]] = {None: 4} | {w: n for n, w in enumerate(DIRECTIONS)}
NO_PLAYER: Final = Player(0, None, 0, 0, 0, 0, False)


def to_arrays(seen: Observation) -> Arrays:
    """What an environment would give the player in `seen.seat`. docs/clients.md has the layout."""
    return arrays_by_seat(seen, [seen.seat])[0]


def arrays_by_seat(seen: Observation, seats: Iterable[int]) -> list[Arrays]:
    """The work that seats have in common is done once. They share no memory."""
    planes, ghosts = shared_planes(seen), ghost_table(seen)
    omen_in, next_curse = seen.omen or (0, seen.curse)
    timers = np.array([seen.length - seen.tick, omen_in, *seen.pellet_waits.values()], np.int32)
    rows = [
        (*divmod(p.tile, WIDTH), WAY_NUMBERS[p.heading], p.score, p.out, p.safe, p.frozen, p.it)
        for p in (*seen.players, NO_PLAYER)[:2]
    ]
    return [
        {
            "observation": with_players(planes, seen, seat),
            "players": np.array((rows[seat], rows[1 - seat]), np.int32),
            "ghosts": ghosts.copy(),
            "timers": timers.copy(),
            "curse": curse_table(seen.curse, next_curse).copy(),
            "action_mask": action_mask(*seen._replace(seat=seat).valid_actions).copy(),
        }
        for seat in seats
    ]


def shared_planes(seen: Observation) -> bytearray:
    maze = seen.maze.encode()
    planes = bytearray().join([*map(maze.translate, MARK_TABLES), bytes(4 * TILES)])
    for ghost in seen.ghosts:
        planes[(SCARED_PLANE if ghost.scared else GHOST_PLANE) + ghost.tile] = 1
    return planes


def with_players(shared: bytearray, seen: Observation, seat: int) -> NDArray[np.uint8]:
    planes = shared.copy()
    for other, player in enumerate(seen.players):
        planes[(MY_PLANE if other == seat else RIVAL_PLANE) + player.tile] = not player.out
    return np.ndarray((len(PLANES), HEIGHT, WIDTH), np.uint8, planes)


def ghost_table(seen: Observation) -> NDArray[np.int32]:
    rows = [
        (*divmod(g.tile, WIDTH), g.tenths, g.scared, g.home, *way_numbers(g.route[:ROUTE_STEPS]))
        for g in seen.ghosts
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
