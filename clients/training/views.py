"""The forms that an environment's observation can take, and the space of each."""

from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np
from gymnasium import spaces

from clients.arrays import (
    CENTRED_PLANES,
    CROP,
    PLANES,
    ROUTE_STEPS,
    centred,
    flat,
    planes_of,
    to_arrays,
)
from clients.common.engine import game
from clients.observation import ACTIONS, HEIGHT, WIDTH, Observation

VIEWS: Final[dict[str, Callable[[Observation], Any]]] = {
    "dict": to_arrays,
    "flat": flat,
    "planes": planes_of,
    "centred": centred,
}
MOST_POINTS: Final = 10**6


def space_of(view: str, length: int, mode: str, players: int) -> spaces.Space[Any]:
    if view == "centred":
        return spaces.Box(0, 1, (len(CENTRED_PLANES), CROP, CROP), np.float32)
    whole = dict_space(length, mode, players)
    if view == "flat":
        highest = [box.high.ravel() for _, box in sorted(whole.items())]
        return spaces.Box(0, np.concatenate(highest, dtype=np.float32), dtype=np.float32)
    return whole["observation"] if view == "planes" else spaces.Dict(list(whole.items()))


def dict_space(length: int, mode: str, players: int) -> dict[str, spaces.Box]:
    def table(highest: Sequence[object]) -> spaces.Box:
        return spaces.Box(0, np.array(highest, np.int32), dtype=np.int32)

    place, ticks = [HEIGHT - 1, WIDTH - 1], game.Rules.pellet_return_ticks  # the longest timer
    rows = max(players, 2)
    boxes = {
        "observation": spaces.Box(0, 1, (len(PLANES), HEIGHT, WIDTH), np.uint8),
        "players": table([[*place, 4, MOST_POINTS, ticks, ticks, ticks, 1]] * rows),
        "ghosts": table([[*place, 9, ticks, ticks, *[3] * ROUTE_STEPS]] * len(game.GHOSTS)),
        "timers": table([length, *[ticks] * 5]),
        "curse": table([[3] * 4] * 2),
        "action_mask": spaces.Box(0, 1, (len(ACTIONS),), np.int8),
    }
    if mode == "brawl":
        boxes["power"] = table([ticks] * rows)
    return boxes
