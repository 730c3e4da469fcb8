"""A tick as an RGB picture in the page's colours, for videos."""

import math
from functools import cache, lru_cache
from typing import Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from clients.common.engine import game
from clients.common.looks import BACKGROUND, COLOURS, TEAMS
from clients.common.paths import HEIGHT, WIDTH, bare
from clients.common.sides import side_totals
from clients.observation import BONUS, DOT, PELLET, WALL, Ghost, Observation, Player

SHRINK: Final = 2  # drawn larger and then reduced, which smooths the edges
TILE: Final = 16 * SHRINK  # video codecs want sides that 16 divides
BAR: Final = 2 * TILE  # for the scores, above the maze
WHITE, NEON, WALL_FILL, SCARED = "#f4f4ff", "#5b73ff", "#11164d", "#2430e0"
FOOD: Final = {DOT: (0.12, "#ffe0bd"), BONUS: (0.38, "#ffb81c")}  # radius in tiles, colour
PELLET_COLOUR: Final = "#b5ffd0"
ANGLES: Final = {"R": 0, "D": 90, "L": 180, "U": 270, None: 0}

Point = tuple[float, float]
Pen = ImageDraw.ImageDraw


def picture_of(seen: Observation) -> NDArray[np.uint8]:
    image = walls(bare(seen.maze)).copy()
    pen = ImageDraw.Draw(image)
    for tile, mark in enumerate(seen.maze):
        if mark in FOOD:
            disc(pen, centre_of(tile), *FOOD[mark])
        elif mark == PELLET:
            draw_pellet(pen, centre_of(tile))
    for seat, player in enumerate(seen.players):
        if not player.out:
            if seen.teams:
                draw_plate(
                    pen, centre_of(player.tile), seen.teams[seat], 1.2 if player.power else 0.9
                )
            draw_player(pen, player, COLOURS[seat], seen.tick)
    for ghost, kind in zip(seen.ghosts, game.GHOSTS, strict=True):
        draw_ghost(pen, ghost, SCARED if ghost.scared else kind.colour)
    draw_scores(pen, seen)
    return np.array(image.reduce(SHRINK))


@lru_cache(maxsize=8)
def walls(maze: str) -> Image.Image:
    """Blurring rounds the corners. The neon line follows one level of the blur."""
    solid = np.array([mark == WALL for mark in maze]).reshape(HEIGHT, WIDTH)
    mask = Image.fromarray(np.kron(solid, np.full((TILE, TILE), 255, np.uint8)))
    depth = np.array(mask.filter(ImageFilter.GaussianBlur(TILE / 4)))
    image = Image.new("RGB", (WIDTH * TILE, BAR + HEIGHT * TILE), BACKGROUND)
    for colour, level in (NEON, 185), (WALL_FILL, 218):
        image.paste(colour, (0, BAR), Image.fromarray(depth > level))
    return image


def centre_of(tile: int) -> Point:
    row, column = divmod(tile, WIDTH)
    return (column + 0.5) * TILE, BAR + (row + 0.5) * TILE


def offset(point: Point, right: float, down: float) -> Point:
    """In tiles."""
    return point[0] + right * TILE, point[1] + down * TILE


def box(centre: Point, radius: float) -> list[Point]:
    return [offset(centre, -radius, -radius), offset(centre, radius, radius)]


def disc(pen: Pen, centre: Point, radius: float, colour: str) -> None:
    pen.ellipse(box(centre, radius), colour)


def draw_pellet(pen: Pen, centre: Point) -> None:
    rays = [(0.2 if n % 2 else 0.62, n * math.pi / 4) for n in range(8)]
    pen.polygon([offset(centre, r * math.cos(a), r * math.sin(a)) for r, a in rays], PELLET_COLOUR)


def draw_plate(pen: Pen, centre: Point, team: int, radius: float) -> None:
    """The team's shape, around one of its players."""
    outline = (pen.ellipse, pen.rectangle)[team]
    outline(box(centre, radius), outline=TEAMS[team].colour, width=TILE // 8)


def draw_player(pen: Pen, player: Player, colour: str, tick: int) -> None:
    centre, radius = centre_of(player.tile), 1.0 if player.power else 0.66
    facing, gape = ANGLES[player.heading], (45, 25, 6, 25)[tick % 4]
    pen.pieslice(box(centre, radius), facing + gape, facing - gape, colour)
    if player.it:
        pen.ellipse(box(centre, radius + 0.25), outline=WHITE, width=TILE // 8)


def draw_ghost(pen: Pen, ghost: Ghost, colour: str) -> None:
    right, down = game.OFFSETS[ghost.route[0]]
    centre = offset(centre_of(ghost.origin), right * ghost.tenths / 10, down * ghost.tenths / 10)
    pen.pieslice(box(centre, 0.66), 180, 360, colour)
    hem = [offset(centre, 0.66 - 0.22 * n, 0.42 if n % 2 else 0.66) for n in range(7)]
    pen.polygon([offset(centre, -0.66, 0), offset(centre, 0.66, 0), *hem], colour)
    for side in (-0.27, 0.27):
        eye = offset(centre, side, -0.12)
        disc(pen, eye, 0.12 if ghost.scared else 0.21, WHITE)
        if not ghost.scared:
            disc(pen, offset(eye, right / 10, down / 10), 0.1, BACKGROUND)


def draw_scores(pen: Pen, seen: Observation) -> None:
    """Each side's, with the time left in the middle."""
    colours = [team.colour for team in TEAMS] if seen.teams else COLOURS
    labels = list(zip(map(str, side_totals(seen.teams, seen.scores)), colours, strict=False))
    if seen.teams:
        labels = [(f"{TEAMS[n].name} {text}", colour) for n, (text, colour) in enumerate(labels)]
    seconds = seen.seconds(seen.length - seen.tick)
    labels.insert((len(labels) + 1) // 2, (f"{seconds // 60}:{seconds % 60:02}", WHITE))
    width = WIDTH * TILE / len(labels)
    for place, (text, colour) in enumerate(labels):
        pen.text((width * (place + 0.5), BAR / 2), text, colour, font(width), anchor="mm")


@cache
def font(label_width: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Small enough for four digits, and a gap."""
    return ImageFont.load_default(min(1.4 * TILE, label_width / 3))
