"""No player can be taken for another, or for anything else in the maze, by colour."""

from itertools import combinations, product

import numpy as np
import pytest

from assets import colours_in_the_page
from game import GHOSTS

# On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity.
SIGHTS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
# Ottosson's OKLab, times 100, in which about 2 is just noticeable.
TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
TO_OKLAB = [[21.05, 79.36, -0.41], [197.80, -242.86, 45.06], [2.59, 78.28, -80.87]]
PLAYERS = colours_in_the_page("COLOURS")
OTHERS = [
    *colours_in_the_page("WALL_COLOURS"),
    *colours_in_the_page("POWER_COLOUR"),
    *(ghost.colour for ghost in GHOSTS),
]


def as_seen(colour, sight):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return TO_OKLAB @ np.cbrt(TO_CONES @ np.clip(SIGHTS[sight] @ linear, 0, 1))


@pytest.mark.parametrize("sight", SIGHTS)
def test_each_players_colour_is_far_from_every_other(sight):
    assert len(PLAYERS) == 8 < len(OTHERS)
    for one, other in [*combinations(PLAYERS, 2), *product(PLAYERS, OTHERS)]:
        difference = np.linalg.norm(as_seen(one, sight) - as_seen(other, sight))
        assert difference >= (12 if sight == "normal" else 7.5), (one, other)
