"""The maze as coloured characters, two columns to a tile.

Corridors lie on every third row. In a short window each still gets a line, so that sprites have
faces and turns are exact, and the rows between share lines as half blocks: 19 lines in all.
Colour only ever repeats what the characters say, so nothing is lost without it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Final, NamedTuple

from rich.segment import Segment
from rich.style import Style

from clients.common.looks import COLOURS, TEAMS
from clients.observation import (
    BONUS,
    DOT,
    HEIGHT,
    HOUSE,
    PELLET,
    WALL,
    WIDTH,
    Ghost,
    Json,
    Observation,
)

Cell = tuple[str, str]  # two characters, and their style
Line = tuple[int, int]  # the maze rows in its upper and lower half

COLUMNS: Final = 2 * WIDTH
TALL: Final = tuple((row, row) for row in range(HEIGHT))
SHORT: Final = tuple(
    line for row in range(0, HEIGHT + 1, 3) for line in ((row - 1, row), (row + 1, row + 1))
)[:-1]

WALL_STYLE: Final = "#4444ff"
COLOURLESS_WALL_STYLE: Final = "dim"  # or walls would be as bright as the players beside them
WALLS: Final = {(True, True): "██", (True, False): "▀▀", (False, True): "▄▄"}  # by their halves
DOTS: Final = {(True, True): ": ", (True, False): "˙ ", (False, True): ". "}
DOT_STYLE: Final = "#ffdcc0"
HOUSE_FLOOR: Final = ("--", "#8a8a8a")
ITEMS: Final = {BONUS: ("◆ ", "bold #ffb81c"), PELLET: ("● ", "bold #7dffb0")}
PRIZE: Final = ("$$", "bold reverse #ff87ff")
SCARED: Final = ("~~", "bold reverse #ffffff")
RECOVERING: Final = ("~~", "bold #ffffff")
MOUTHS: Final = {"U": "v", "R": "<", "D": "^", "L": ">", None: " "}
OWN_MARK, HUNTER, OUT = "@!x"


class Cast(NamedTuple):
    """What a round's frames do not say about its players."""

    looks: Sequence[int]
    own_seat: int | None  # None while watching


def draw_maze(
    seen: Observation, cast: Cast, rules: Json, lines: tuple[Line, ...], wall_style: str
) -> list[list[Segment]]:
    figures: dict[tuple[int, int], list[Cell]] = {}
    line_of = {row: index for index, line in enumerate(lines) for row in line}
    for tile, cell in sprites(seen, cast, rules):
        figures.setdefault((line_of[tile // WIDTH], tile % WIDTH), []).append(cell)
    picture = []
    for index, (upper, lower) in enumerate(lines):
        cells: list[Cell] = []
        for column, marks in enumerate(zip(row(seen, upper), row(seen, lower), strict=True)):
            ground = scenery(*marks, upper == lower, wall_style)
            cells += share(figures.get((index, column)) or [ground])
        picture.append(list(Segment.simplify(Segment(text, Style.parse(s)) for text, s in cells)))
    return picture


def row(seen: Observation, number: int) -> str:
    return seen.maze[number * WIDTH : (number + 1) * WIDTH] if 0 <= number < HEIGHT else " " * WIDTH


def share(cells: list[Cell]) -> list[Cell]:
    """Two sprites in one place get a column each, so that neither hides the other."""
    return cells if len(cells) == 1 else [(text[0], style) for text, style in cells[:2]]


@cache
def scenery(upper: str, lower: str, one_tile: bool, wall_style: str) -> Cell:
    if item := ITEMS.get(upper) or ITEMS.get(lower):
        return item
    if DOT in (upper, lower):
        return "· " if one_tile else DOTS[upper == DOT, lower == DOT], DOT_STYLE
    if WALL in (upper, lower):
        return WALLS[upper == WALL, lower == WALL], wall_style
    return HOUSE_FLOOR if HOUSE in (upper, lower) else ("  ", "none")


def sprites(seen: Observation, cast: Cast, rules: Json) -> list[tuple[int, Cell]]:
    """Tiles and what is on them, the most important first: no crowd hides oneself or a ghost."""
    seats = [seat for seat, player in enumerate(seen.players) if not player.gone]
    seats.sort(key=lambda seat: (bool(seen.players[seat].out), seat != cast.own_seat))
    players = [(seen.players[seat].tile, player_cell(seen, cast, seat)) for seat in seats]
    others = [
        (ghost.tile, ghost_cell(ghost, look["colour"], rules["power_warning_ticks"]))
        for ghost, look in zip(seen.ghosts, rules["ghosts"], strict=True)
    ]
    if seen.prize is not None:
        others.append((seen.prize, PRIZE))
    return players[:1] + others + players[1:]


def mark_of(seat: int, own_seat: int | None) -> str:
    return OWN_MARK if seat == own_seat else str(seat + 1)


def player_cell(seen: Observation, cast: Cast, seat: int) -> Cell:
    """Who it is, and then what most needs saying of it."""
    player, colour = seen.players[seat], COLOURS[cast.looks[seat]]
    is_mate = cast.own_seat is not None and seen.is_mate(seat)
    if player.out:
        sign = OUT
    elif player.it or (player.power and not is_mate):
        sign = HUNTER
    else:
        sign = TEAMS[seen.teams[seat]].shape if seen.teams else MOUTHS[player.heading]
    is_solid = not player.out and player.safe % 4 < 2  # it blinks while safe
    style = f"bold reverse {colour}" if is_solid else f"bold {colour}"
    return mark_of(seat, cast.own_seat) + sign, style


def ghost_cell(ghost: Ghost, colour: str, warning_ticks: int) -> Cell:
    if not ghost.scared:
        return hunter_cell(colour)
    return RECOVERING if ghost.scared <= warning_ticks and ghost.scared % 4 >= 2 else SCARED


def hunter_cell(colour: str) -> Cell:
    return "°°", f"bold reverse {colour}"
