"""The maze as coloured characters, two columns to a tile.

Corridors lie on every third row. In a short window each still gets a line, so that sprites have
faces and turns are exact, and the rows between share lines as half blocks: 19 lines in all.
"""

from functools import cache
from typing import Final

from rich.segment import Segment
from rich.style import Style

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

# Each is one of the 256 standard colours, so terminals without true colour show the same.
BLACK, WHITE = "#000000", "#ffffff"
BIG: Final = "#d70000"
PLAYER_COLOURS: Final = ("#ffff00", "#00ff87", "#00d7ff", "#d7afff")
GROUND: Final = {WALL: "#000087", HOUSE: "#303030"}
MOUTHS: Final = {"U": "\\/", "R": " <", "D": "/\\", "L": "> ", None: "()"}
ITEMS: Final = {
    BONUS: ("◆ ", f"bold #00ffff on {BLACK}"),
    PELLET: ("● ", f"bold {WHITE} on {BLACK}"),
}
PRIZE: Final = ("$$", f"bold {BLACK} on #ff87ff")
DOTS: Final = {(True, True): ": ", (True, False): "˙ ", (False, True): ". "}
DOT_STYLE: Final = f"#ffd7af on {BLACK}"
SCARED: Final = ("~~", f"bold #000087 on {WHITE}")
RECOVERING: Final = ("~~", f"bold {WHITE} on #8700ff")


def draw_maze(seen: Observation, rules: Json, lines: tuple[Line, ...]) -> list[list[Segment]]:
    figures: dict[tuple[int, int], list[Cell]] = {}
    line_of = {row: index for index, line in enumerate(lines) for row in line}
    for tile, cell in sprites(seen, rules):
        figures.setdefault((line_of[tile // WIDTH], tile % WIDTH), []).append(cell)
    picture = []
    for index, (upper, lower) in enumerate(lines):
        cells: list[Cell] = []
        for column, marks in enumerate(zip(row(seen, upper), row(seen, lower), strict=True)):
            cells += share(figures.get((index, column)) or [scenery(*marks, upper == lower)])
        picture.append(list(Segment.simplify(Segment(text, Style.parse(s)) for text, s in cells)))
    return picture


def row(seen: Observation, number: int) -> str:
    return seen.maze[number * WIDTH : (number + 1) * WIDTH] if 0 <= number < HEIGHT else " " * WIDTH


def share(cells: list[Cell]) -> list[Cell]:
    """Two sprites in one place get a column each, so that neither hides the other."""
    return cells if len(cells) == 1 else [(text.strip()[0], style) for text, style in cells[:2]]


@cache
def scenery(upper: str, lower: str, one_tile: bool) -> Cell:
    if item := ITEMS.get(upper) or ITEMS.get(lower):
        return item
    if DOT in (upper, lower):
        return "· " if one_tile else DOTS[upper == DOT, lower == DOT], DOT_STYLE
    top, bottom = GROUND.get(upper, BLACK), GROUND.get(lower, BLACK)
    if top == BLACK:
        return "  " if bottom == BLACK else "▄▄", f"{bottom} on {BLACK}"
    return "██" if top == bottom else "▀▀", f"{top} on {bottom}"


def sprites(seen: Observation, rules: Json) -> list[tuple[int, Cell]]:
    """Tiles and what is on them, the most important first."""
    found = []
    for seat, player in enumerate(seen.players):
        colour, face = PLAYER_COLOURS[seat], "IT" if player.it else MOUTHS[player.heading]
        if len(seen.players) > 2 and not player.it:
            face = f"{seat + 1}{face.strip()[0]}"  # so that colour is not all that tells them apart
        if player.power:
            found.append((player.tile, (face, f"bold {colour} on {BIG}")))
        elif player.out:
            found.append((player.tile, ("xx", f"bold {colour} on {BLACK}")))
        else:
            blink = " reverse" if player.safe % 4 >= 2 else ""
            found.append((player.tile, (face, f"bold {BLACK} on {colour}{blink}")))
    for ghost, look in zip(seen.ghosts, rules["ghosts"], strict=True):
        found.append((ghost.tile, ghost_cell(ghost, look["colour"], rules["power_warning_ticks"])))
    if seen.prize is not None:
        found.append((seen.prize, PRIZE))
    return sorted(found, key=lambda sprite: sprite[1][0] == "xx")


def ghost_cell(ghost: Ghost, colour: str, warning_ticks: int) -> Cell:
    if not ghost.scared:
        return hunter_cell(colour)
    return RECOVERING if ghost.scared <= warning_ticks and ghost.scared % 4 >= 2 else SCARED


def hunter_cell(colour: str) -> Cell:
    return "°°", f"bold {BLACK} on {colour}"
