#!/usr/bin/env python3
"""Pac-Man Duel: two players race for the dots of one maze. This file is the whole game.

    python game.py          then open http://localhost:19265; --help lists the options

The server owns the truth. Ten times a second it moves everything one tick and sends the
result. A page only says which way its player steers, and draws what it is told.

The file reads like a small package. Each section has one job and uses only those above it:

    rules      every number of the game
    maze       seed in, frozen maze out
    round      one tick of play: players, ghosts and modes; no clock, no I/O
    rival      the CPU player
    room       who sits, who watches and what starts next; plain synchronous calls
    protocol   every message, parsed and built
    replay     the replay format, and checking a file against the rules
    store      records and replays on disk, written off the tick
    page       HTML, CSS, a pure JS core and a JS shell, as plain strings
    access     who gets in
    server     the only async code: HTTP, sockets, limits, one ticker for all rooms
    main       arguments and wiring

A key press, from finger to screen:

    1. page      Controls turns held keys into a steer. Live.steer stamps it with the first
                 tick not yet drawn, and sends it.
    2. protocol  dispatch validates it, and Room.steer files it in the player's SteeringPlan.
    3. server    Hub.run_ticker reaches that tick, and Room.tick calls Round.step.
    4. protocol  FrameWriter turns the round into a frame for everyone in the room.
    5. page      Timeline files the frame. Painter has already drawn the move: a page runs a
                 little ahead of the server, and predict fills the gap (docs/netcode.md).

Three habits hold throughout. Time is a tick number: a timer is the tick at which it ends.
A tile is one integer, row * WIDTH + column. A set of tiles is one integer too, a bit for
each tile, so a whole breadth-first frontier advances in a few shifts.

To add a ghost or a mode, write one subclass in the round section and list it in GHOSTS or
MODES. The page learns names, colours and numbers from the server.
"""

from __future__ import annotations

import argparse
import asyncio
import base64
import hashlib
import html
import io
import json
import logging
import math
import os
import random
import re
import secrets
import signal
import socket
import sqlite3
import sys
import time
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from itertools import count, cycle, islice, pairwise, permutations, product
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple, NoReturn, Protocol, TypeVar, cast
from urllib.parse import parse_qsl, urlencode, urlsplit

# Read on import. A developer's localhost can carry more cookies than the default 8 KB.
os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", "65536")

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.protocol import State

log: Final = logging.getLogger("pacman")

# ==================================================================================================
# RULES: every number of the game. Durations are in ticks.
# ==================================================================================================

SECOND: Final = 10  # ticks
TICK_INTERVAL: Final = 1 / SECOND
FRAME_RATE: Final = 15  # what a page draws unless "Smooth" is on

ROUND_TICKS: Final = 90 * SECOND
COUNTDOWN_TICKS: Final = 3 * SECOND
URGENT_TICKS: Final = 10 * SECOND
SOLO_WAIT_TICKS: Final = 10 * SECOND
HIDDEN_WAIT_TICKS: Final = 10 * SECOND  # how long a duel waits for a hidden page
RESULT_TICKS: Final = 6 * SECOND  # how long a result stays up when someone is waiting to play
GRACE_TICKS: Final = 5 * SECOND  # to come back after a drop
MEMORY_TICKS: Final = 60 * SECOND  # how long a room remembers someone whose network went
IDLE_TICKS: Final = 30 * SECOND  # of doing nothing in a seat that someone is waiting for

DOT_POINTS: Final = 1
BONUS_POINTS: Final = 10
GHOST_POINTS: Final = 20
CAUGHT_PENALTY: Final = 5

OUT_TICKS: Final = 3 * SECOND
SAFE_TICKS: Final = 2 * SECOND
PELLET_RETURN_TICKS: Final = 30 * SECOND
POWER_TICKS: Final = 8 * SECOND
POWER_WARNING_TICKS: Final = 2 * SECOND

TILE_TENTHS: Final = 10  # ghost speeds are tenths of a tile a tick; a player's is all ten
GHOST_SPEED: Final = 8
SCARED_SPEED: Final = 5
GHOST_ROUTE_STEPS: Final = 4  # committed in advance, so that a page can draw ahead of the server
GHOST_RELEASE_TICKS: Final = SECOND  # between ghosts leaving the house
GHOST_REST_TICKS: Final = 2 * SECOND  # in the house after a restart
STUCK_TICKS: Final = 5 * SECOND
STUCK_TILES: Final = 4
AMBUSH_TILES: Final = 4
PATROL_SIGHT_TILES: Final = 5
MOOD_TICKS: Final = 10 * SECOND

TAG_FREEZE_TICKS: Final = SECOND
TAG_CATCH_UP: Final = 0.6  # of the runner's score, paid to the first IT at the first touch
CURSE_TICKS: Final = 15 * SECOND
CURSE_WARNING_TICKS: Final = 3 * SECOND

INPUT_LEAD_TICKS: Final = SECOND  # the furthest ahead that an input may be stamped
INPUT_BACKLOG_TICKS: Final = 3  # the longest that a press waits behind earlier ones

# Limits, well above what a real group brings. docs/limits.md says what happens past each.
MAX_ROOMS: Final = 600
MAX_ROOM_VISITORS: Final = 128
MAX_SOCKETS: Final = 2000
MAX_HANDSHAKES: Final = 512  # connections that have not become WebSockets
MAX_MESSAGE_BYTES: Final = 8 * 1024
MAX_UNREAD_BYTES: Final = 256 * 1024
MAX_NAME_LENGTH: Final = 20
MAX_ROOM_NAME_LENGTH: Final = 24
MAX_CHAT_LENGTH: Final = 200
MAX_DATABASE_BYTES: Final = 64 * 10**6
MAX_REPLAYS_BYTES: Final = 500 * 10**6
MAX_REPLAY_BYTES: Final = 16 * 10**6  # one file; the longest round makes about 5 MB
MAX_ROUND_SECONDS: Final = 3600
PICTURE_SIDE: Final = 32  # pixels, three bytes each
PING_TICKS: Final = SECOND
SILENCE_TICKS: Final = 27  # a connection this quiet is dead
HANDSHAKE_SECONDS: Final = 5

# Rates: how many at once, then how many a second.
MESSAGE_RATE: Final = (120, 60.0)
BYTE_RATE: Final = (16 * 1024, 8 * 1024.0)
CHAT_RATE: Final = (5, 0.5)
LOOKUP_RATE: Final = (10, 2.0)  # room lists, records and profile changes
DOWNLOAD_RATE: Final = (200, 30.0)  # pages and replays, everyone together
GUESS_RATE_EACH: Final = (5, 1 / 600)
GUESS_RATE_OVERALL: Final = (20, 1 / 180)  # 1 % of the six-digit PINs in three weeks

# ==================================================================================================
# MAZE: seed in, frozen maze out.
# ==================================================================================================

WIDTH: Final = 31
HEIGHT: Final = 27
CENTRE: Final = WIDTH * HEIGHT // 2
STARTS: Final = (WIDTH + 1, WIDTH * HEIGHT - WIDTH - 2)
CORNERS: Final = (*STARTS, 2 * WIDTH - 2, WIDTH * HEIGHT - 2 * WIDTH + 1)
HOUSE_SPOTS: Final = (CENTRE - 3, CENTRE - 1, CENTRE + 1, CENTRE + 3)

DIRECTIONS: Final = ("U", "R", "D", "L")
OFFSETS: Final = {"U": (0, -1), "R": (1, 0), "D": (0, 1), "L": (-1, 0)}
OPPOSITE: Final = {"U": "D", "R": "L", "D": "U", "L": "R"}
# NEIGHBOURS[tile][direction]. Edges wrap, which only a tunnel lets anyone notice.
NEIGHBOURS: Final = tuple(
    {way: (y + dy) % HEIGHT * WIDTH + (x + dx) % WIDTH for way, (dx, dy) in OFFSETS.items()}
    for y in range(HEIGHT)
    for x in range(WIDTH)
)
WEST_EDGE: Final = sum(1 << y * WIDTH for y in range(HEIGHT))
EAST_EDGE: Final = WEST_EDGE << WIDTH - 1

WALL, HOUSE, FLOOR, DOT, BONUS, PELLET = "#- .*o"


def tiles_in(tiles: int) -> Iterator[int]:
    """The members of a set of tiles, lowest first."""
    while tiles:
        lowest = tiles & -tiles
        yield lowest.bit_length() - 1
        tiles ^= lowest


def beside(tiles: int) -> int:
    """The tiles next to any of `tiles`, walls included and tunnels ignored."""
    return tiles << 1 | tiles >> 1 | tiles << WIDTH | tiles >> WIDTH


class Maze:
    """A layout in the characters of --print-maze, and the paths through it."""

    def __init__(self, layout: str) -> None:
        self.layout: Final = layout
        self.walkable: Final = self.tiles_of(FLOOR + DOT + BONUS + PELLET + "12")
        self._west_mouths: Final = self.walkable & WEST_EDGE
        self._east_mouths: Final = self.walkable & EAST_EDGE

    def rows(self) -> list[str]:
        return [self.layout[start : start + WIDTH] for start in range(0, len(self.layout), WIDTH)]

    def tiles_of(self, marks: str) -> int:
        """The set of tiles that carry any of these marks."""
        bits = {ord(mark): "01"[mark in marks] for mark in set(self.layout)}
        return int(self.layout.translate(bits)[::-1], 2)

    def is_open(self, tile: int, way: str) -> bool:
        return self.layout[NEIGHBOURS[tile][way]] not in (WALL, HOUSE)

    def exits(self, tile: int) -> list[str]:
        return [way for way, to in NEIGHBOURS[tile].items() if self.layout[to] not in (WALL, HOUSE)]

    def spread(self, tiles: int) -> int:
        """The walkable tiles one step away from any of `tiles`."""
        near = beside(tiles)
        if west := tiles & self._west_mouths:
            near |= west << WIDTH - 1
        if east := tiles & self._east_mouths:
            near |= east >> WIDTH - 1
        return near & self.walkable

    def ripples(self, source: int, blocked: int = 0) -> Iterator[int]:
        """The sets of tiles 0, 1, 2... steps along corridors from the set `source`."""
        unseen, ring = self.walkable & ~(source | blocked), source
        while ring:
            yield ring
            ring = self.spread(ring) & unseen
            unseen ^= ring

    def ways_towards(self, target: int, tile: int, ways: list[str]) -> list[str]:
        """Those of `ways` out of `tile` that reach the set `target` soonest, never turning back."""
        doors = sum(1 << NEIGHBOURS[tile][way] for way in ways)
        for ring in self.ripples(target, blocked=1 << tile):
            if ring & doors:
                return [way for way in ways if ring >> NEIGHBOURS[tile][way] & 1]
        return ways


# The classic look comes from designing walls, not corridors. Corridors start as a full lattice
# around small blocks of wall, and closing one joins two blocks into a larger piece. Every change
# is mirrored into all four quarters, so the seats are equal.

LATTICE_COLUMNS: Final = (1, 4, 7, 10, 13, 17)  # of the top-left quarter, and one past its edge
LATTICE_ROWS: Final = (1, 4, 7, 10, 13)
TUNNEL_ROWS: Final = (7, 10, 13)
PLAZAS: Final = ((14, 2, 15, 3), (14, 5, 15, 6), (5, 11, 6, 13))
LARGEST_PIECE_TILES: Final = 27  # about four blocks
LARGEST_SPUR_TILES: Final = 12  # a piece joined to the outer wall
JUNCTION_RANGE: Final = range(34, 45)  # these two are the ranges of the arcade mazes
LOOP_RANGE: Final = range(21, 25)
PELLET_STEPS: Final = slice(8, 14)  # from the nearest corner
MAZE_ATTEMPTS: Final = 200


def box(left: int, top: int, right: int, bottom: int) -> int:
    """The set of tiles in a rectangle, edges included."""
    row = (1 << right + 1) - (1 << left)
    return sum(row << y * WIDTH for y in range(top, bottom + 1))


def mirrored(tiles: int) -> int:
    """A set of tiles with its images in the other three quarters."""
    for tile in tiles_in(tiles):
        y, x = divmod(tile, WIDTH)
        for column, row in product((x, WIDTH - 1 - x), (y, HEIGHT - 1 - y)):
            tiles |= 1 << row * WIDTH + column
    return tiles


QUARTER: Final = box(0, 0, WIDTH // 2, HEIGHT // 2)
OFF_THE_AXES: Final = box(1, 1, 12, 11)  # far enough from their own mirror images
INTERIOR: Final = box(1, 1, WIDTH - 2, HEIGHT - 2)
OUTER_CORRIDOR: Final = INTERIOR ^ box(2, 2, WIDTH - 3, HEIGHT - 3)
HOUSE_BLOCK: Final = box(11, 11, 19, 15)
HOUSE_FLOOR: Final = box(12, 12, 18, 14) | box(15, 11, 15, 15)
CROSSINGS: Final = mirrored(sum(box(x, y, x, y) for x, y in product(LATTICE_COLUMNS, LATTICE_ROWS)))
# The stretches between crossings, each with its mirror images.
STRETCHES: Final = tuple(
    mirrored(stretch)
    for stretch in (
        *(box(a + 1, y, b - 1, y) for a, b in pairwise(LATTICE_COLUMNS) for y in LATTICE_ROWS),
        *(box(x, a + 1, x, b - 1) for a, b in pairwise(LATTICE_ROWS) for x in LATTICE_COLUMNS[:-1]),
    )
    if not stretch & HOUSE_BLOCK
)


def generate_maze(seed: int) -> Maze:
    """The same seed always gives the same maze."""
    rng = random.Random(seed)
    for _ in range(MAZE_ATTEMPTS):
        row = rng.choice(TUNNEL_ROWS)
        mouths, plazas = mirrored(1 << row * WIDTH), mirrored(box(*rng.choice(PLAZAS)))
        corridors = carve_corridors(rng, mouths, plazas)
        if not looks_classic(corridors):
            continue
        bare = Maze(paint({FLOOR: corridors | plazas}))
        if sum(bare.ripples(1 << STARTS[0])) == bare.walkable:
            return furnish(bare, rng, dots=corridors ^ mouths)
    raise RuntimeError(f"seed {seed} gave no valid maze in {MAZE_ATTEMPTS} attempts")


def carve_corridors(rng: random.Random, mouths: int, plazas: int) -> int:
    """Close stretches of the lattice, in random order, wherever the result stays good."""
    corridors = CROSSINGS & ~HOUSE_BLOCK | sum(STRETCHES) | mouths
    for stretch in rng.sample(STRETCHES, len(STRETCHES)):
        trial, closed = corridors ^ stretch, stretch & QUARTER
        if stretch & beside(plazas) or min(exit_counts(beside(closed) & CROSSINGS, trial)) < 2:
            continue
        piece = wall_piece(closed, INTERIOR & ~(trial | plazas))
        largest = LARGEST_SPUR_TILES if piece & OUTER_CORRIDOR else LARGEST_PIECE_TILES
        if piece.bit_count() <= largest:
            corridors = trial
    return corridors


def exit_counts(tiles: int, corridors: int) -> list[int]:
    return [(beside(1 << tile) & corridors).bit_count() for tile in tiles_in(tiles)]


def wall_piece(part: int, walls: int) -> int:
    """The whole piece of wall that `part` belongs to."""
    while (grown := part | beside(part) & walls) != part:
        part = grown
    return part


def looks_classic(corridors: int) -> bool:
    junctions = [count for count in exit_counts(CROSSINGS & corridors, corridors) if count > 2]
    loops = sum(junctions) // 2 - len(junctions) + 1
    return len(junctions) in JUNCTION_RANGE and loops in LOOP_RANGE


def furnish(bare: Maze, rng: random.Random, dots: int) -> Maze:
    """Pellets lie a short run from the corners. Bonus dots lie where it costs something to go:
    four by the ghost house, and four as far as can be from every other prize."""

    def pick(source: int, steps: slice) -> int:
        """Four mirrored dots at one of these distances from `source`."""
        rings = [ring & dots & OFF_THE_AXES for ring in bare.ripples(source)]
        choices = sum([ring for ring in rings if ring][steps])
        return mirrored(1 << rng.choice(list(tiles_in(choices))))

    corners = mirrored(1 << STARTS[0])
    pellets = pick(corners, PELLET_STEPS)
    risky = pick(HOUSE_BLOCK, slice(1))
    remote = pick(corners | pellets | risky, slice(-1, None))
    items = {DOT: dots, BONUS: risky | remote, PELLET: pellets}
    return Maze(paint({FLOOR: bare.walkable, **items, "1": 1 << STARTS[0], "2": 1 << STARTS[1]}))


def paint(layers: dict[str, int]) -> str:
    """A layout from sets of tiles by their marks, later ones on top."""
    marks = [WALL] * (WIDTH * HEIGHT)
    for mark, tiles in {HOUSE: HOUSE_FLOOR, **layers}.items():
        for tile in tiles_in(tiles):
            marks[tile] = mark
    return "".join(marks)


# ==================================================================================================
# ROUND: one tick of play. No clock, no I/O: the same seed and inputs give the same round.
# ==================================================================================================

STOP: Final = "stop"
ONWARD: Final = "onward"  # keep going, with no turn in mind
STEERS: Final = (*DIRECTIONS, STOP, ONWARD)
NOBODY: Final = -1


class Event(NamedTuple):
    """Something that happened in a tick. docs/protocol.md lists the kinds."""

    kind: str
    seat: int = NOBODY
    tile: int = CENTRE
    points: int = 0


@dataclass(slots=True)
class Player:
    seat: int
    tile: int
    previous: int  # the tile of a tick ago
    heading: str | None = None
    score: int = 0
    out_until: int = 0
    safe_until: int = 0
    frozen_until: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind
    points: Counter[str] = field(default_factory=Counter)  # where the score came from

    def move(self, maze: Maze, steer: str) -> None:
        """One tile: the steered way if it is open, else onward if that is."""
        if steer == STOP:
            return
        for way in (steer, self.heading):
            if way in OFFSETS and maze.is_open(self.tile, way):
                self.tile, self.heading = NEIGHBOURS[self.tile][way], way
                return

    def ahead(self, maze: Maze, steps: int) -> int:
        """The tile that many steps onward, or the last before a wall."""
        scout = Player(self.seat, self.tile, self.tile, self.heading)
        for _ in range(steps):
            scout.move(maze, ONWARD)
        return scout.tile


def touching(one: Player, other: Player | Ghost) -> bool:
    """On one tile, or just past each other."""
    return one.tile == other.tile or (one.tile == other.previous and one.previous == other.tile)


class Ghost:
    """A ghost is `tenths` of the way from `origin` along `route`, on whichever tile is nearer.

    It decides a few steps early and then keeps to them, so a page needs no ghost logic to
    draw the near future. A subclass only says where it wants to go.
    """

    name: ClassVar[str]
    colour: ClassVar[str]

    def __init__(self, game: Round, spot: int, home_until: int) -> None:
        self.resting = False  # after a restart, when pellets do not affect it
        self._place(game, spot, home_until)

    def target(self, game: Round) -> int:
        """The set of tiles to head for, the nearest first. Empty to wander."""
        raise NotImplementedError

    def restart(self, game: Round) -> None:
        self.resting = True
        self._place(game, CENTRE, game.tick + GHOST_REST_TICKS)

    def _place(self, game: Round, spot: int, home_until: int) -> None:
        self.tile = self.previous = self.origin = self.route_end = spot
        self.tenths = self.scared_until = 0
        self.home_until = self.haunt_since = home_until
        self.haunt = {spot}  # the few tiles it has kept to since `haunt_since`
        self.route = ""
        to_the_door = "R" * (CENTRE - spot) + "L" * (spot - CENTRE)
        for way in to_the_door + game.rng.choice("UD") * 3 + game.rng.choice("LR"):
            self._commit(way)

    def move(self, game: Round) -> None:
        self.previous = self.tile
        if game.tick < self.home_until:
            return
        self.resting = False
        self.tenths += SCARED_SPEED if game.tick < self.scared_until else GHOST_SPEED
        if self.tenths >= TILE_TENTHS:
            self.tenths -= TILE_TENTHS
            self.origin, self.route = NEIGHBOURS[self.origin][self.route[0]], self.route[1:]
            if len(self.route) < GHOST_ROUTE_STEPS:
                self._commit(self._choose(game))
        past_halfway = 2 * self.tenths >= TILE_TENTHS
        self.tile = NEIGHBOURS[self.origin][self.route[0]] if past_halfway else self.origin
        self.haunt.add(self.tile)
        if len(self.haunt) > STUCK_TILES:
            self.haunt, self.haunt_since = {self.tile}, game.tick

    def _commit(self, way: str) -> None:
        self.route += way
        self.route_end = NEIGHBOURS[self.route_end][way]

    def _choose(self, game: Round) -> str:
        """The step after the last committed one. Ghosts never turn back."""
        ways = game.maze.exits(self.route_end)
        ways.remove(OPPOSITE[self.route[-1]])
        if len(ways) == 1:
            return ways[0]
        scared = game.tick < self.scared_until
        if target := game.prey_tiles() if scared else self.target(game):
            closer = game.maze.ways_towards(target, self.route_end, ways)
            ways = ([way for way in ways if way not in closer] or ways) if scared else closer
        return game.rng.choice(ways)


class Chaser(Ghost):
    """Goes for the nearest player."""

    name, colour = "red", "#ff3b45"

    def target(self, game: Round) -> int:
        return game.prey_tiles()


class Ambusher(Ghost):
    """Aims down the corridor, ahead of the nearest player."""

    name, colour = "pink", "#ff8ad8"

    def target(self, game: Round) -> int:
        prey = game.nearest_prey(self.tile)
        return 1 << prey.ahead(game.maze, AMBUSH_TILES) if prey else 0


class Patroller(Ghost):
    """Wanders until a player comes close."""

    name, colour = "blue", "#4d8dff"

    def target(self, game: Round) -> int:
        in_sight = sum(islice(game.maze.ripples(1 << self.tile), PATROL_SIGHT_TILES + 1))
        return in_sight & game.prey_tiles()


class Waverer(Ghost):
    """Chases for a while, then makes for a corner, a different one each time."""

    name, colour = "orange", "#ffa53b"

    def target(self, game: Round) -> int:
        turn, scattering = divmod(game.tick // MOOD_TICKS, 2)
        return 1 << game.corners[turn % len(CORNERS)] if scattering else game.prey_tiles()


GHOSTS: Final = (Chaser, Ambusher, Patroller, Waverer)


class Mode:
    """The classic rules. Another mode overrides what it changes."""

    name: ClassVar[str] = "classic"
    summary: ClassVar[str] = "Eat the most dots, and stay clear of the ghosts."
    fewest_players: ClassVar[int] = 1

    def __init__(self, game: Round) -> None:
        self.game = game
        self.it = NOBODY  # the seat that cannot score
        self.scramble: dict[str, str] = {}  # where each steered direction really leads

    def after_tick(self) -> None:
        """Runs once everything has moved and collided."""

    def status(self) -> dict[str, object]:
        """What pages should know. Emit an event whenever it changes."""
        return {}


class Tag(Mode):
    name = "tag"
    summary = "IT cannot score. Touch your rival to pass it on."
    fewest_players = 2

    def __init__(self, game: Round) -> None:
        super().__init__(game)
        self.it = game.rng.choice(game.players).seat
        self.passed_on = False

    def after_tick(self) -> None:
        game = self.game
        hunter, runner = game.players[self.it], game.players[1 - self.it]
        able = game.tick >= max(hunter.out_until, hunter.frozen_until, runner.safe_until)
        if able and self._within_reach(hunter, runner):
            self.it = runner.seat
            runner.frozen_until = game.tick + TAG_FREEZE_TICKS + 1
            game.events.append(Event("tag", runner.seat, runner.tile))
            if not self.passed_on:  # the first runner had a full maze and a long start
                self.passed_on = True
                game.award(hunter, "catch-up", round(runner.score * TAG_CATCH_UP))

    @staticmethod
    def _within_reach(hunter: Player, runner: Player) -> bool:
        """Sprites are wider than a tile, so players on neighbouring tiles are touching."""
        return hunter.tile == runner.tile or runner.tile in NEIGHBOURS[hunter.tile].values()

    def status(self) -> dict[str, object]:
        return {"it": self.it}


class Cursed(Mode):
    name = "cursed"
    summary = f"Every {CURSE_TICKS // SECOND} s your directions are scrambled. Read the compass."

    def __init__(self, game: Round) -> None:
        super().__init__(game)
        self.curse = "".join(DIRECTIONS)  # where U, R, D and L lead
        self.omen: tuple[int, str] | None = None  # the next curse holds after this tick

    def after_tick(self) -> None:
        game = self.game
        due = game.tick + CURSE_WARNING_TICKS
        if due % CURSE_TICKS == 0 and due < game.length:
            orders = ["".join(order) for order in permutations(DIRECTIONS)][1:]
            self.omen = (due, game.rng.choice([order for order in orders if order != self.curse]))
            game.events.append(Event("omen"))
        elif self.omen and game.tick == self.omen[0]:
            self.curse, self.omen = self.omen[1], None
            self.scramble = dict(zip(DIRECTIONS, self.curse, strict=True))
            game.events.append(Event("curse"))

    def status(self) -> dict[str, object]:
        return {"curse": self.curse, "omen": self.omen}


MODES: Final = {mode.name: mode for mode in (Mode, Tag, Cursed)}


class Round:
    """Everything in play. `step` is the only thing that changes it."""

    def __init__(
        self, seed: int, players: int = 2, mode: str = Mode.name, length: int = ROUND_TICKS
    ) -> None:
        self.seed, self.length, self.tick = seed, length, 0
        self.maze = generate_maze(seed)
        self.rng = random.Random(f"round {seed}")
        self.events: list[Event] = []
        self.all_dots = self.dots = self.maze.tiles_of(DOT + BONUS)
        self.pellets = dict.fromkeys(
            tiles_in(self.maze.tiles_of(PELLET)), 0
        )  # tile: tick it is back
        self.players = [Player(seat, STARTS[seat], STARTS[seat]) for seat in range(players)]
        self.corners = self.rng.sample(CORNERS, len(CORNERS))
        spots = cycle(self.rng.sample(HOUSE_SPOTS, len(HOUSE_SPOTS)))
        self.ghosts = [
            ghost(self, next(spots), home_until=order * GHOST_RELEASE_TICKS)
            for order, ghost in enumerate(GHOSTS)
        ]
        self.mode = MODES[mode](self)

    @property
    def over(self) -> bool:
        return self.tick >= self.length

    def leader(self) -> int | None:
        """The seat that is ahead in a duel."""
        first, last = self.players[0].score, self.players[-1].score
        return None if first == last else int(last > first)

    def step(self, inputs: Sequence[str]) -> list[Event]:
        """Advance one tick, given a steer for each player."""
        self.tick += 1
        self.events = []
        for player, steer in zip(self.players, inputs, strict=True):
            self._move(player, steer)
        for ghost in self.ghosts:
            ghost.move(self)
        present = [player for player in self.players if self.tick >= player.out_until]
        self._eat(present)
        self._collide(present)
        self._restart_stuck_ghosts()
        self.mode.after_tick()
        return self.events

    def award(self, player: Player, kind: str, points: int) -> None:
        points = max(points, -player.score)
        player.score += points
        player.counts[kind] += 1
        player.points[kind] += points
        self.events.append(Event(kind, player.seat, player.tile, points))

    def prey_tiles(self) -> int:
        """Where the players are that ghosts may hunt: those neither out nor safe."""
        return sum({1 << player.tile for player in self.players if self.tick >= player.safe_until})

    def nearest_prey(self, tile: int) -> Player | None:
        prey = [player for player in self.players if self.tick >= player.safe_until]
        if len(prey) > 1:
            wanted = self.prey_tiles()
            ring = next((ring for ring in self.maze.ripples(1 << tile) if ring & wanted), wanted)
            prey = [player for player in prey if ring >> player.tile & 1]
        return self.rng.choice(prey) if prey else None

    def _move(self, player: Player, steer: str) -> None:
        player.previous = player.tile
        if self.tick == player.out_until:
            player.tile = player.previous = STARTS[player.seat]
            player.heading = None
        elif self.tick > player.out_until and self.tick >= player.frozen_until:
            player.move(self.maze, self.mode.scramble.get(steer, steer))

    def _eat(self, players: list[Player]) -> None:
        """Nothing is removed until both have eaten, so what both reach scores for both."""
        eaten = 0
        for player in players:
            if self.dots >> player.tile & 1 and player.seat != self.mode.it:
                eaten |= 1 << player.tile
                if self.maze.layout[player.tile] == BONUS:
                    self.award(player, "bonus", BONUS_POINTS)
                else:
                    self.award(player, "dot", DOT_POINTS)
        self.dots ^= eaten
        if not self.dots:
            self.dots = self.all_dots
            self.events.append(Event("refill"))
        for player in [p for p in players if self.pellets.get(p.tile, self.tick + 1) <= self.tick]:
            self.pellets[player.tile] = self.tick + PELLET_RETURN_TICKS
            self.award(player, "pellet", 0)
            for ghost in self.ghosts:
                if not ghost.resting:
                    ghost.scared_until = self.tick + POWER_TICKS

    def _collide(self, players: list[Player]) -> None:
        meetings = [(p, ghost) for ghost in self.ghosts for p in players if touching(p, ghost)]
        eaten: list[Ghost] = []
        for player, ghost in meetings:
            if self.tick < ghost.scared_until:
                self.award(player, "ghost", 0 if player.seat == self.mode.it else GHOST_POINTS)
                eaten.append(ghost)
            elif self.tick >= player.safe_until:
                player.tile = ghost.tile  # running head-on into a ghost does not get past it
                player.out_until = self.tick + OUT_TICKS
                player.safe_until = player.out_until + SAFE_TICKS
                self.award(player, "caught", -CAUGHT_PENALTY)
        for ghost in dict.fromkeys(eaten):
            ghost.restart(self)

    def _restart_stuck_ghosts(self) -> None:
        for ghost in self.ghosts:
            if self.tick - ghost.haunt_since >= STUCK_TICKS:
                self.events.append(Event("stuck", tile=ghost.tile))
                ghost.restart(self)


# ==================================================================================================
# RIVAL: the CPU player. It reads a round and returns a steer, as a person would.
# ==================================================================================================


@dataclass(frozen=True)
class Skill:
    caution: int  # how many steps ahead it watches for ghosts
    ambition: int  # how far it will go for a prize, past nearer dots
    ponder_ticks: int  # the longest that it stops to think at a junction
    muddle_ticks: int  # how long it steers as before when a curse falls


SKILLS: Final = {
    "easy": Skill(caution=1, ambition=2, ponder_ticks=10, muddle_ticks=20),
    "normal": Skill(caution=3, ambition=6, ponder_ticks=4, muddle_ticks=10),
    "hard": Skill(caution=5, ambition=14, ponder_ticks=1, muddle_ticks=3),
}


class Rival:
    def __init__(self, game: Round, seat: int, level: str) -> None:
        self.game, self.me, self.level, self.skill = game, game.players[seat], level, SKILLS[level]
        self.rng = random.Random(f"rival {game.seed} {seat}")  # not the round's: replays lack it
        self.bonuses = game.maze.tiles_of(BONUS)
        self.scramble: dict[str, str] = {}  # the curse as it has learnt it
        self.ponder_until = 0

    def steer(self) -> str:
        game = self.game
        if self.me.tile != self.me.previous and len(game.maze.exits(self.me.tile)) > 2:
            self.ponder_until = game.tick + self.rng.randint(0, self.skill.ponder_ticks)
        if game.tick < max(self.me.out_until, self.ponder_until):
            return STOP
        if game.tick % CURSE_TICKS >= self.skill.muddle_ticks:
            self.scramble = game.mode.scramble
        way = self._first_step(self._safe_path())
        return next((key for key, leads in self.scramble.items() if leads == way), way)

    def _safe_path(self) -> list[int]:
        """Rings of tiles that it can reach before any threat. The last holds its goal."""
        maze, skill = self.game.maze, self.skill
        dots, prizes = self._wishes()
        danger = self._threats()
        seen, rings, to_a_dot = 1 << self.me.tile, [1 << self.me.tile], None
        while not (to_a_dot and len(rings) > skill.ambition):
            danger = danger | maze.spread(danger) if len(rings) <= skill.caution else 0
            ring = maze.spread(rings[-1]) & ~(seen | danger)
            if not ring:
                break
            if ring & prizes:
                return [*rings, ring & prizes]
            if ring & dots and not to_a_dot:
                to_a_dot = [*rings, ring & dots]
            seen |= ring
            rings.append(ring)
        # Boxed in, it runs as far as it can: a dot on the way may be a trap.
        return to_a_dot if to_a_dot and len(rings) > skill.caution else rings

    def _first_step(self, rings: list[int]) -> str:
        if len(rings) == 1:
            return STOP
        trail = rings[-1]
        for ring in reversed(rings[1:-1]):
            trail = self.game.maze.spread(trail) & ring
        ways = [way for way, tile in NEIGHBOURS[self.me.tile].items() if trail >> tile & 1]
        return self.me.heading if self.me.heading in ways else self.rng.choice(ways)

    def _wishes(self) -> tuple[int, int]:
        """The tiles that will do, and those worth a detour."""
        game = self.game
        if game.mode.it == self.me.seat:
            runner = game.players[1 - self.me.seat]
            return 1 << runner.tile | 1 << runner.ahead(game.maze, self.skill.caution), 0
        edible = {1 << ghost.tile for ghost in game.ghosts if not self._fears(ghost)}
        pellets = sum(1 << tile for tile, back in game.pellets.items() if back <= game.tick)
        return game.dots, game.dots & self.bonuses | (sum(edible) or pellets)

    def _threats(self) -> int:
        game = self.game
        if game.tick + self.skill.caution < self.me.safe_until:
            return 0
        tiles = {ghost.tile for ghost in game.ghosts if self._fears(ghost)}
        if game.mode.it == 1 - self.me.seat:
            tiles.add(game.players[game.mode.it].tile)
        return sum(1 << tile for tile in tiles)

    def _fears(self, ghost: Ghost) -> bool:
        return ghost.scared_until <= self.game.tick + self.skill.caution


# ==================================================================================================
# ROOM: who sits, who watches and what starts next. Synchronous; a seat outlives its connection.
# ==================================================================================================

CHAT_HISTORY: Final = 30


class Refusal(Exception):
    """Something asked for cannot be done. `code` is for programs, the message for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Allowance:
    """A token bucket. The caller supplies the time, in seconds."""

    def __init__(self, rate: tuple[int, float]) -> None:
        self.burst, self.per_second = rate
        self.full_at = -math.inf

    def wait(self, now: float, cost: float = 1) -> float:
        """Seconds until `cost` can be spent."""
        return max(0.0, self.full_at - now - (self.burst - cost) / self.per_second)

    def spend(self, now: float, cost: float = 1) -> bool:
        if self.wait(now, cost):
            return False
        self.full_at = max(self.full_at, now) + cost / self.per_second
        return True


class SteeringPlan:
    """A player's steers by tick. Each press gets a tick of its own, so no tap is lost.

    The page keeps the same plan to predict from; a test holds the two to the same answers.
    """

    def __init__(self) -> None:
        self.changes = [(-math.inf, -math.inf, STOP)]  # stamp, the tick it falls due, steer

    def add(self, steer: str, stamp: int) -> None:
        changes = [change for change in self.changes if change[0] <= stamp]
        _, last_due, last_steer = changes[-1]
        if steer != last_steer:
            free = last_due + (last_steer in DIRECTIONS)
            due = min(max(stamp, free), stamp + INPUT_BACKLOG_TICKS)
            changes = [*(change for change in changes if change[1] < due), (stamp, due, steer)]
        self.changes = changes

    def take(self, tick: int) -> str:
        """The steer for this tick. Earlier ticks are forgotten."""
        while len(self.changes) > 1 and self.changes[1][1] <= tick:
            del self.changes[0]
        return self.changes[0][2]


@dataclass(frozen=True)
class Profile:
    key: str = ""  # a hash of the browser's token; empty keeps no records
    name: str = ""
    picture: str = ""  # raw pixels in base64
    bot: bool = False


@dataclass(eq=False)
class Visitor:
    """One tab or program. Whoever shows its ticket is this visitor, on any connection."""

    id: int
    profile: Profile
    ticket: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    ready: bool = True  # the page is in view
    wants_seat: bool = True
    waits_for_friend: bool = False
    wants_rematch: bool = False
    dropped_at: int | None = None
    forget_at: int = 0
    last_seat: int = 0
    seated_at: int = 0
    idle_ticks: int = 0
    ping_ms: int | None = None
    wins: int = 0
    tally_with_cpu: list[int] = field(default_factory=lambda: [0, 0])
    plan: SteeringPlan = field(default_factory=SteeringPlan)
    chatter: Allowance = field(default_factory=lambda: Allowance(CHAT_RATE))

    @property
    def connected(self) -> bool:
        return self.dropped_at is None


class ChatLine(NamedTuple):
    author: int
    profile: Profile
    text: str


class Result(NamedTuple):
    reason: str  # time, left, dropped or idle
    winner: int | None
    headline: str
    tally: list[int]


class Receipt(NamedTuple):
    """What the store made of a finished round."""

    bests: Sequence[int | None] = ()  # by seat
    replay: str | None = None
    problem: str = ""


class Contest:
    """A round with the people in it, from the countdown to the result."""

    def __init__(self, game: Round, entrants: list[Visitor], cpu_level: str | None) -> None:
        self.game, self.entrants = game, entrants
        self.rival = Rival(game, 1, cpu_level) if cpu_level else None
        self.kind = "cpu" if cpu_level else ("solo", "duel")[len(entrants) - 1]
        self.clock = -COUNTDOWN_TICKS  # the round's tick, once it is past zero
        self.inputs: list[str] = []
        self.result: Result | None = None
        self.receipt: Receipt | None = None
        for visitor in entrants:
            visitor.plan, visitor.wants_rematch = SteeringPlan(), False

    def step(self) -> None:
        self.clock += 1
        self.inputs = [visitor.plan.take(self.clock) for visitor in self.entrants]
        if self.clock > 0:
            if self.rival:
                self.inputs.append(self.rival.steer())
            self.game.step(self.inputs)

    def finish(self, reason: str, quitters: Collection[Visitor] = ()) -> None:
        """Those who quit lose, whatever the score."""
        winner = self.game.leader()
        if quitters:
            stayed = [seat for seat, who in enumerate(self.entrants) if who not in quitters]
            winner = 1 if self.rival else next(iter(stayed), None)
        if self.kind == "solo":
            headline = "YOUR SCORE"
        elif winner is None:
            headline = "NOBODY WINS" if quitters else "TIE"
        else:
            headline = f"PLAYER {winner + 1} WINS"
        self.result = Result(reason, winner, headline, self._count_win(winner))

    def _count_win(self, winner: int | None) -> list[int]:
        if self.rival:
            if winner is not None:
                self.entrants[0].tally_with_cpu[winner] += 1
            return list(self.entrants[0].tally_with_cpu)
        if winner is not None:
            self.entrants[winner].wins += 1
        return [visitor.wins for visitor in self.entrants]


class Room:
    """Two seats, a queue, and one contest at a time.

    The caller ticks it, calls `start_round` when it is `due`, and hands each result a
    receipt with `publish`. It sets `changed` whenever there may be news for its visitors.
    """

    def __init__(self, name: str, seeds: Iterator[int], length: int = ROUND_TICKS) -> None:
        self.name, self.seeds, self.length = name, seeds, length
        self.now = 0
        self.mode = Mode.name
        self.visitors: list[Visitor] = []  # in the order of the queue, absent ones included
        self.seats: list[Visitor | None] = [None, None]
        self.contest: Contest | None = None
        self.due = self.changed = False
        self.cpu_level: str | None = None  # for the round that is due
        self.waited = 0  # ticks spent in this lobby or on this result
        self.chat: deque[ChatLine] = deque(maxlen=CHAT_HISTORY)
        self._ids = count(1)

    # ---- What it looks like

    @property
    def phase(self) -> str:
        if self.contest is None:
            return "lobby"
        if self.contest.result is None:
            return "countdown" if self.contest.clock < 0 else "playing"
        return "result" if self.contest.receipt else "saving"

    def seated(self) -> list[Visitor]:
        return [visitor for visitor in self.seats if visitor]

    def queue(self) -> list[Visitor]:
        return [v for v in self.visitors if v.wants_seat and v.connected and v not in self.seats]

    def playing(self) -> list[Visitor]:
        return self.contest.entrants if self.contest and not self.contest.result else []

    def patience(self) -> int | None:
        """How many ticks this lobby or result lasts before it moves on by itself, if it does."""
        seated = self.seated()
        if self.contest:
            newcomer = any(visitor not in self.contest.entrants for visitor in seated)
            return RESULT_TICKS if self.phase == "result" and (newcomer or self.queue()) else None
        if len(seated) == 2:
            return 0 if all(visitor.ready for visitor in seated) else HIDDEN_WAIT_TICKS
        if seated and not seated[0].waits_for_friend and MODES[self.mode].fewest_players == 1:
            return SOLO_WAIT_TICKS
        return None

    # ---- Coming and going

    def holder_of(self, ticket: str) -> Visitor | None:
        return next((v for v in self.visitors if secrets.compare_digest(v.ticket, ticket)), None)

    def enter(self, profile: Profile, ticket: str = "", wants_seat: bool = True) -> Visitor:
        """A newcomer, or the holder of `ticket` back again."""
        visitor = self.holder_of(ticket)
        if visitor is None:
            if len(self.visitors) >= MAX_ROOM_VISITORS:
                self._forget_one()
            visitor = Visitor(next(self._ids), profile, wants_seat=wants_seat)
            self.visitors.append(visitor)
        visitor.profile, visitor.dropped_at = profile, None
        self._fill_seats()
        return visitor

    def drop(self, visitor: Visitor, on_purpose: bool = False) -> None:
        """The connection is gone. Only a player in a round keeps the seat, for the grace period."""
        visitor.dropped_at = self.now
        visitor.forget_at = self.now + (GRACE_TICKS if on_purpose else MEMORY_TICKS)
        self.steer(visitor, STOP)
        if visitor not in self.playing():
            self._stand(visitor)
        self.changed = True

    def leave(self, visitor: Visitor, reason: str = "left") -> None:
        """Give up the seat or the place in the queue, and watch."""
        visitor.wants_seat = False
        if self.contest and visitor in self.playing():
            self._finish(self.contest, reason, [visitor])
        self._stand(visitor)

    def join_queue(self, visitor: Visitor) -> None:
        if not visitor.wants_seat:
            visitor.wants_seat = True
            self._send_to_back(visitor)

    # ---- What visitors ask for

    def steer(self, visitor: Visitor, steer: str, stamp: int | None = None) -> None:
        """However it is stamped, an input only chooses the steer of a tick still to come."""
        if self.contest and visitor in self.playing():
            soonest = self.contest.clock + 1
            stamp = soonest if stamp is None else stamp
            visitor.plan.add(steer, min(max(stamp, soonest), soonest + INPUT_LEAD_TICKS))

    def play_alone(self, visitor: Visitor, cpu_level: str | None = None) -> None:
        self._require_seat_between_rounds(visitor)
        if len(self.seated()) == 2:
            raise Refusal("not-now", "Another player is here, so the next round is a duel.")
        if not cpu_level and MODES[self.mode].fewest_players > 1:
            raise Refusal("not-now", "This mode needs two: play the CPU, or wait for a friend.")
        self.due, self.cpu_level = True, cpu_level

    def duel_now(self, visitor: Visitor) -> None:
        """Abandon a solo or CPU round for the player who has arrived."""
        alone = self.contest and self.contest.entrants == [visitor] and self.phase != "saving"
        if not (alone and visitor in self.seats and all(self.seats)):
            raise Refusal("not-now", "Nobody is waiting for your round to end.")
        self._open_lobby()

    def rematch(self, visitor: Visitor) -> None:
        self._require_seat_between_rounds(visitor)
        if not self.contest or self.patience() is not None:
            raise Refusal("not-now", "There is no rematch now: the next round starts by itself.")
        if self.contest.kind != "duel":
            self.play_alone(visitor, self.contest.rival.level if self.contest.rival else None)
            return
        visitor.wants_rematch = True
        self.due = all(seated and seated.wants_rematch for seated in self.seats)

    def choose_mode(self, visitor: Visitor, mode: str) -> None:
        self._require_seat_between_rounds(visitor)
        if mode != self.mode:
            self.mode, self.due = mode, False
            for seated in self.seated():
                seated.wants_rematch = False  # nobody is held to a mode they did not accept
            if not self.contest:
                self.waited = 0

    def say(self, visitor: Visitor, text: str) -> ChatLine:
        if not visitor.chatter.spend(self.now / SECOND):
            raise Refusal("chat-rate", "That is a lot of chat. Wait a moment, then send it again.")
        self.chat.append(ChatLine(visitor.id, visitor.profile, text))
        return self.chat[-1]

    def _require_seat_between_rounds(self, visitor: Visitor) -> None:
        if visitor not in self.seats:
            raise Refusal("not-now", "Only a seated player can do that.")
        if self.phase not in ("lobby", "result"):
            raise Refusal("not-now", "Wait until this round is over.")

    # ---- Time passing

    def tick(self) -> None:
        self.now += 1
        if self.contest and not self.contest.result:
            self._play(self.contest)
        else:
            self._wait()
        if self.now % SECOND == 0:
            self._forget_absentees()
            self._unseat_idlers()

    def start_round(self) -> Contest:
        """Separate from `tick`, so that the caller can spread out the cost of many mazes."""
        entrants = self.seated()
        self.seats = [*entrants, None][:2]  # a lone player is Player 1
        level = self.cpu_level if len(entrants) == 1 else None
        game = Round(next(self.seeds), 2 if level else len(entrants), self.mode, self.length)
        self.contest = Contest(game, entrants, level)
        self.due, self.cpu_level, self.changed = False, None, True
        return self.contest

    def publish(self, contest: Contest, receipt: Receipt) -> None:
        """Show a result. It was held back until now so that what is shown is already saved."""
        contest.receipt, self.changed = receipt, True

    def _play(self, contest: Contest) -> None:
        contest.step()
        self.changed |= contest.clock == 0
        drops = {v: v.dropped_at for v in contest.entrants if v.dropped_at is not None}
        out_of_grace = drops and self.now >= max(drops.values()) + GRACE_TICKS
        if out_of_grace or (contest.game.over and len(drops) == 2):
            self._finish(contest, "dropped", drops)
        elif contest.game.over:
            self._finish(contest, "time")

    def _finish(self, contest: Contest, reason: str, quitters: Collection[Visitor] = ()) -> None:
        contest.finish(reason, quitters)
        self.waited, self.changed = 0, True
        for visitor in contest.entrants:
            if not visitor.connected:
                self._stand(visitor)

    def _wait(self) -> None:
        patience = self.patience()
        if self.phase == "result" or (patience and any(v.ready for v in self.seated())):
            self.waited += 1
            self.changed |= patience is not None and self.waited % SECOND == 0
        if patience is None or self.waited < patience:
            return
        if not self.contest:
            self.due = True
            return
        if self.contest.result and self.seats == self.contest.entrants:
            self._send_to_back(self._yielder(self.contest.entrants, self.contest.result.winner))
        self._open_lobby()

    @staticmethod
    def _yielder(pair: list[Visitor], winner: int | None) -> Visitor:
        """The loser, or after a tie whoever has sat longer."""
        if winner is None:
            return min(pair, key=lambda visitor: (visitor.seated_at, visitor.id))
        return pair[1 - winner]

    def _open_lobby(self) -> None:
        self.contest, self.waited, self.due, self.changed = None, 0, False, True
        for visitor in self.seated():
            if not visitor.connected:
                self._stand(visitor)

    def _unseat_idlers(self) -> None:
        for visitor in self.seated():
            in_the_way = self.queue() or (self.playing() == [visitor] and all(self.seats))
            could_act = visitor in self.playing() or not self.playing()
            visitor.idle_ticks = visitor.idle_ticks + SECOND if in_the_way and could_act else 0
            if visitor.idle_ticks > IDLE_TICKS:
                self.leave(visitor, "idle")

    def _forget_absentees(self) -> None:
        self.visitors = [
            v for v in self.visitors if v.connected or v in self.seats or self.now < v.forget_at
        ]

    def _forget_one(self) -> None:
        absentee = next((v for v in self.visitors if not v.connected and v not in self.seats), None)
        if absentee is None:
            raise Refusal("full", f"This room is full ({MAX_ROOM_VISITORS} visitors).")
        self.visitors.remove(absentee)

    # ---- Seats

    def _send_to_back(self, visitor: Visitor) -> None:
        self.visitors.remove(visitor)
        self.visitors.append(visitor)
        self._stand(visitor)

    def _stand(self, visitor: Visitor) -> None:
        if visitor in self.seats:
            visitor.last_seat = self.seats.index(visitor)
            visitor.wants_rematch = False
            self._set_seat(visitor.last_seat, None)
        self._fill_seats()

    def _fill_seats(self) -> None:
        self.changed = True
        for visitor in self.queue()[: self.seats.count(None)]:
            visitor.seated_at, visitor.idle_ticks = self.now, 0
            taken = self.seats[visitor.last_seat] is not None
            self._set_seat(visitor.last_seat ^ taken, visitor)

    def _set_seat(self, seat: int, visitor: Visitor | None) -> None:
        """Whatever was about to start was meant for other people."""
        self.seats[seat], self.due, self.cpu_level = visitor, False, None
        if not self.contest:
            self.waited = 0


# ==================================================================================================
# PROTOCOL: every message, parsed and built. docs/protocol.md describes them for client authors.
# ==================================================================================================

PROTOCOL_VERSION: Final = 1
MAIN_ROOM: Final = "main"
PEOPLE_LISTED: Final = 16
ROOMS_LISTED: Final = 30
SECRET_PATTERN: Final = re.compile(r"[A-Za-z0-9_-]{16,128}")
PICTURE_PATTERN: Final = re.compile(f"[A-Za-z0-9+/]{{{PICTURE_SIDE**2 * 4}}}")
# Control codes, lone surrogates, and the marks that reorder the text around them.
UNSAFE_TEXT: Final = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

Json = dict[str, Any]
Value = TypeVar("Value")

encode: Final = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

# ---- From clients


class Message:
    """A JSON object from a client. Each getter returns a valid value or raises Refusal."""

    def __init__(self, text: str | bytes) -> None:
        try:
            self.fields = json.loads(text)
        except (ValueError, RecursionError):
            self.fields = None
        if not isinstance(self.fields, dict):
            raise Refusal("bad-message", "A message must be one JSON object.")

    def get(self, name: str, kind: type[Value], default: Value | None = None) -> Value:
        """With no default the field is required."""
        value = self.fields.get(name)
        value = default if value is None else value
        if type(value) is not kind:
            wanted = {"str": "a string", "int": "an integer", "bool": "true or false"}
            raise Refusal("bad-message", f'"{name}" must be {wanted[kind.__name__]}.')
        return value

    def choice(self, name: str, options: Collection[str]) -> str:
        if (value := self.get(name, str)) not in options:
            raise Refusal("bad-message", f'"{name}" must be one of: {", ".join(options)}.')
        return value

    def matching(self, name: str, pattern: re.Pattern[str], description: str) -> str:
        if (value := self.get(name, str, "")) and not pattern.fullmatch(value):
            raise Refusal("bad-message", f'"{name}" must be {description}.')
        return value

    def secret(self, name: str) -> str:
        return self.matching(name, SECRET_PATTERN, "16 to 128 letters, digits, - or _")

    def words(self, name: str, longest: int) -> str:
        """What a person typed, as one tidy line that is safe on a page or a terminal."""
        text = " ".join(UNSAFE_TEXT.sub(" ", self.get(name, str, "")).split())
        if len(text := unicodedata.normalize("NFC", text)) > longest:
            raise Refusal(
                "too-long", f"That {name} is too long: the limit is {longest} characters."
            )
        return text

    def profile(self, key: str, bot: bool) -> Profile:
        pixels = f"{PICTURE_SIDE} x {PICTURE_SIDE} RGB pixels in base64"
        picture = self.matching("picture", PICTURE_PATTERN, pixels)
        return Profile(key, self.words("name", MAX_NAME_LENGTH), picture, bot)


class Hello(NamedTuple):
    profile: Profile
    ticket: str
    wants_seat: bool
    ready: bool


def parse_hello(text: str | bytes) -> Hello:
    message = Message(text)
    if message.get("type", str) != "hello":
        raise Refusal("bad-message", 'The first message must be a "hello".')
    if (version := message.get("version", int)) != PROTOCOL_VERSION:
        raise Refusal(
            "version",
            f"This server speaks protocol version {PROTOCOL_VERSION}, and the client speaks "
            f"{version}. Update the older one.",
        )
    token = message.secret("token")
    key = token and hashlib.sha256(token.encode()).hexdigest()
    return Hello(
        message.profile(key, message.get("bot", bool, False)),
        message.secret("ticket"),
        wants_seat=not message.get("watch", bool, False),
        ready=message.get("ready", bool, True),
    )


def parse_room_name(typed: str) -> str:
    """Letter case, width and spacing do not matter: "Game Night" is game-night."""
    name = "-".join(unicodedata.normalize("NFKC", typed).casefold().split()) or MAIN_ROOM
    if len(name) > MAX_ROOM_NAME_LENGTH:
        raise Refusal("bad-room", f"A room's name has at most {MAX_ROOM_NAME_LENGTH} characters.")
    if not all(letter in "-_" or unicodedata.category(letter)[0] in "LMN" for letter in name):
        raise Refusal("bad-room", "A room's name may hold only letters, digits, spaces, - and _.")
    return name


class Desk(Protocol):
    """The requests that reach beyond one room's state."""

    def pong(self, ping: int) -> None: ...
    def announce(self, text: str) -> None: ...
    def change_profile(self, profile: Profile) -> None: ...
    def list_rooms(self) -> None: ...
    def show_records(self) -> None: ...


def dispatch(text: str | bytes, room: Room, visitor: Visitor, desk: Desk) -> None:  # noqa: C901
    """Do what one message asks. A connection can only ever speak for its own visitor."""
    message = Message(text)
    kind = message.get("type", str)
    match kind:
        case "input":
            stamp = message.get("tick", int, -COUNTDOWN_TICKS)
            room.steer(visitor, message.choice("steer", STEERS), stamp)
        case "pong":
            desk.pong(message.get("id", int))
        case "ready":
            visitor.ready = message.get("ready", bool)
        case "solo":
            room.play_alone(visitor)
        case "cpu":
            room.play_alone(visitor, message.choice("level", SKILLS))
        case "wait":
            visitor.waits_for_friend = True
        case "duel":
            room.duel_now(visitor)
        case "rematch":
            room.rematch(visitor)
        case "mode":
            room.choose_mode(visitor, message.choice("mode", MODES))
        case "leave":
            room.leave(visitor)
        case "queue":
            room.join_queue(visitor)
        case "chat":
            if said := message.words("text", MAX_CHAT_LENGTH):
                desk.announce(encode(chat_view(room.say(visitor, said))))
        case "profile":
            desk.change_profile(message.profile(visitor.profile.key, visitor.profile.bot))
        case "rooms":
            desk.list_rooms()
        case "records":
            desk.show_records()
        case _:
            raise Refusal("bad-message", 'That "type" is not part of the protocol.')
    if kind not in ("pong", "rooms", "ready"):  # which a page sends with nobody at it
        visitor.idle_ticks = 0
    room.changed |= kind not in ("input", "pong", "rooms")


# ---- To clients


def rules_view() -> Json:
    """What a client needs in order to draw, predict and explain the game."""
    return {
        "tick_ms": 1000 // SECOND,
        "frame_rate": FRAME_RATE,
        "round_ticks": ROUND_TICKS,
        "urgent_ticks": URGENT_TICKS,
        "out_ticks": OUT_TICKS,
        "safe_ticks": SAFE_TICKS,
        "power_ticks": POWER_TICKS,
        "power_warning_ticks": POWER_WARNING_TICKS,
        "pellet_return_ticks": PELLET_RETURN_TICKS,
        "ghost_rest_ticks": GHOST_REST_TICKS,
        "ghost_speed": GHOST_SPEED,
        "scared_speed": SCARED_SPEED,
        "input_backlog_ticks": INPUT_BACKLOG_TICKS,
        "silence_ticks": SILENCE_TICKS,
        "points": {
            "dot": DOT_POINTS,
            "bonus": BONUS_POINTS,
            "ghost": GHOST_POINTS,
            "caught": -CAUGHT_PENALTY,
        },
        "ghosts": [{"name": ghost.name, "colour": ghost.colour} for ghost in GHOSTS],
        "modes": [
            {"name": mode.name, "summary": mode.summary, "solo": mode.fewest_players == 1}
            for mode in MODES.values()
        ],
        "levels": list(SKILLS),
        "name_length": MAX_NAME_LENGTH,
        "chat_length": MAX_CHAT_LENGTH,
        "picture_side": PICTURE_SIDE,
        "replay_bytes": MAX_REPLAY_BYTES,
    }


def status_view(game: Round) -> Json:
    """The parts of a round that seldom change. Each timer is the tick at which it ends."""
    return {
        "out": [player.out_until for player in game.players],
        "safe": [player.safe_until for player in game.players],
        "frozen": [player.frozen_until for player in game.players],
        "scared": [ghost.scared_until for ghost in game.ghosts],
        "home": [ghost.home_until for ghost in game.ghosts],
        "pellets": list(game.pellets.values()),
        **game.mode.status(),
    }


class FrameWriter:
    """Builds a round's frames: `[tick, players, ghosts, eaten]`, and news when there is any.

    Frames are nearly all the traffic, so they are flat arrays, formatted directly.
    """

    def __init__(self, game: Round) -> None:
        self.game = game
        self.status = status_view(game)

    def latest(self, clock: int) -> str:
        """The frame for the tick just played. Call it once for each tick."""
        eaten: list[int] = []
        events: list[Event] = []
        for event in self.game.events:
            if event.kind in ("dot", "bonus"):
                eaten.append(event.tile)
            if event.kind != "dot":
                events.append(event)
        if not events:
            return self._format(clock, eaten, {})
        before, self.status = self.status, status_view(self.game)
        news = {key: value for key, value in self.status.items() if value != before[key]}
        return self._format(clock, eaten, {**news, "events": events})

    def whole(self, clock: int) -> Any:
        """A frame that needs no earlier one, as data."""
        eaten = list(tiles_in(self.game.all_dots ^ self.game.dots))
        return json.loads(self._format(clock, eaten, status_view(self.game)))

    def _format(self, clock: int, eaten: list[int], news: Json) -> str:
        players = ",".join([f"{player.tile},{player.score}" for player in self.game.players])
        ghosts = ",".join([f'{g.origin},{g.tenths},"{g.route}"' for g in self.game.ghosts])
        tail = f",{encode(news)}" if news else ""
        return f"[{clock},[{players}],[{ghosts}],[{','.join(map(str, eaten))}]{tail}]"


def players_view(contest: Contest) -> list[Json]:
    people = [(visitor.profile.name, visitor.profile.bot) for visitor in contest.entrants]
    if contest.rival:
        people.append((f"CPU ({contest.rival.level})", True))
    return [{"name": name, "bot": bot} for name, bot in people]


def setup_view(contest: Contest, frames: FrameWriter) -> Json:
    """All that is needed to follow a round from here on. It opens a replay too."""
    return {
        "mode": contest.game.mode.name,
        "length": contest.game.length,
        "maze": contest.game.maze.rows(),
        "players": players_view(contest),
        "state": frames.whole(contest.clock),
    }


def round_view(contest: Contest, frames: FrameWriter) -> Json:
    return {
        "type": "round",
        "ids": [visitor.id for visitor in contest.entrants],
        "pictures": [visitor.profile.picture for visitor in contest.entrants],
        **setup_view(contest, frames),
    }


def score_view(game: Round) -> Json:
    return {
        "scores": [player.score for player in game.players],
        "breakdown": [
            {kind: [times, player.points[kind]] for kind, times in player.counts.items()}
            for player in game.players
        ],
    }


def result_view(contest: Contest, result: Result) -> Json:
    return {"kind": contest.kind, **result._asdict(), **score_view(contest.game)}


def room_view(room: Room, problem: str) -> Json:
    contest, patience, queue = room.contest, room.patience(), room.queue()
    watchers = [
        visitor for visitor in room.visitors if visitor.connected and not visitor.wants_seat
    ]
    people = [*room.seated(), *queue, *watchers]
    shown = None
    if contest and contest.result and contest.receipt:
        shown = {**result_view(contest, contest.result), **contest.receipt._asdict()}
    return {
        "type": "room",
        "phase": room.phase,
        "mode": room.mode,
        "seats": [visitor and visitor.id for visitor in room.seats],
        "queue": [visitor.id for visitor in queue],
        "crowd": len(people),
        "people": [person_view(visitor) for visitor in people[:PEOPLE_LISTED]],
        "starts_in": None if patience is None else max(0, -((room.waited - patience) // SECOND)),
        "result": shown,
        "problem": problem,
    }


def person_view(visitor: Visitor) -> Json:
    return {
        "id": visitor.id,
        "name": visitor.profile.name,
        "bot": visitor.profile.bot,
        "wins": visitor.wins,
        "connected": visitor.connected,
        "ready": visitor.ready,
        "rematch": visitor.wants_rematch,
    }


def welcome_view(room: Room, visitor: Visitor) -> Json:
    return {
        "type": "welcome",
        "version": PROTOCOL_VERSION,
        "id": visitor.id,
        "ticket": visitor.ticket,
        "room": room.name,
        "rules": rules_view(),
        "chat": [chat_view(line) for line in room.chat],
    }


def chat_view(line: ChatLine) -> Json:
    """`voice` stays the same across visits, for muting, and tells nothing of the token."""
    voice = line.profile.key[:12] or f"guest-{line.author}"
    name, text = line.profile.name, line.text
    return {"type": "chat", "id": line.author, "voice": voice, "name": name, "text": text}


def ping_view(room: Room) -> Json:
    players = room.contest.entrants if room.contest else []
    return {"type": "ping", "id": room.now, "ms": [visitor.ping_ms for visitor in players]}


def rooms_view(rooms: Iterable[Room]) -> Json:
    listed = [
        {"name": room.name, "crowd": sum(v.connected for v in room.visitors), "mode": room.mode}
        for room in islice(rooms, ROOMS_LISTED)
    ]
    return {"type": "rooms", "rooms": listed}


def records_view(boards: dict[str, list[Json]], problem: str) -> Json:
    return {"type": "records", "boards": boards, "problem": problem}


def error_view(refusal: Refusal) -> Json:
    return {"type": "error", "code": refusal.code, "message": str(refusal)}


# ==================================================================================================
# REPLAY: a round as JSON Lines, and checking such a file against the rules (docs/replays.md).
# ==================================================================================================

REPLAY_FORMAT: Final = "pacman-duel-replay"
REPLAY_VERSION: Final = 1


class Recording:
    """A replay in the making. It reuses the frames that were sent, so it costs one append."""

    def __init__(self, contest: Contest, frames: FrameWriter) -> None:
        self.contest = contest
        header = {"format": REPLAY_FORMAT, "version": REPLAY_VERSION, "seed": contest.game.seed}
        setup = {**setup_view(contest, frames), "state": frames.whole(0)}
        self.lines = bytearray(f"{encode(header | setup)}\n".encode())

    def add(self, frame: str) -> None:
        inputs = '","'.join(self.contest.inputs)
        self.lines += f'{{"inputs":["{inputs}"],"state":{frame}}}\n'.encode()

    def close(self, result: Result) -> bytearray:
        self.lines += f"{encode({'result': result_view(self.contest, result)})}\n".encode()
        return self.lines


class BadReplay(Exception):
    """The file is not a whole, true replay. The message says why."""


def replay_lines(text: str) -> list[tuple[int, Json]]:
    """The header, the ticks and the result, each with its line number."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    records: list[tuple[int, Json]] = []
    for number, line in lines:
        try:
            records.append((number, Message(line).fields))
        except Refusal:
            if records and number != lines[-1][0]:
                raise BadReplay(f"line {number} is damaged: it is not a JSON object") from None
            break
    if not records and REPLAY_FORMAT in text[:40]:
        raise BadReplay("it was cut short, or its first line is damaged")
    if not records or records[0][1].get("format") != REPLAY_FORMAT:
        raise BadReplay("it is not a Pac-Man Duel replay")
    if records[0][1].get("version") != REPLAY_VERSION:
        raise BadReplay(f"it is not in format version {REPLAY_VERSION}; a newer game may open it")
    if len(records) < max(2, len(lines)) or "result" not in records[-1][1]:
        raise BadReplay(f"it was cut short: line {lines[-1][0]} is the last, and is not a result")
    return records


def verify_replay(text: str) -> Round:
    """Play a replay's inputs again. Returns the finished round, or raises BadReplay."""
    (number, header), *ticks, (last_number, last) = replay_lines(text)
    match header:
        case {
            "seed": int(seed),
            "mode": str(mode),
            "length": int(length),
            "players": list(who),
        } if mode in MODES and MODES[mode].fewest_players <= len(who) <= 2:
            game = Round(seed, len(who), mode, length)
        case _:
            raise BadReplay(f"line {number} lacks a valid seed, mode, length or players")
    frames = FrameWriter(game)
    if (header.get("maze"), header.get("state")) != (game.maze.rows(), frames.whole(0)):
        raise BadReplay(f"line {number} differs: this seed gives another maze or start")
    for number, record in ticks:
        inputs = record.get("inputs")
        valid = isinstance(inputs, list) and all(steer in STEERS for steer in inputs)
        if not valid or len(record["inputs"]) != len(who) or game.over:
            raise BadReplay(f"line {number} differs: it is not a tick of this round")
        game.step(record["inputs"])
        if json.loads(frame := frames.latest(game.tick)) != record.get("state"):
            raise BadReplay(f"line {number} differs: these inputs give {frame}")
    verify_result(game, last["result"], last_number)
    return game


def verify_result(game: Round, result: object, number: int) -> None:
    expected = score_view(game)
    if isinstance(result, dict) and result.get("reason") == "time":
        if not game.over:
            raise BadReplay(f"it was cut short: {game.length - game.tick} ticks are missing")
        expected["winner"] = game.leader()
    for key, value in expected.items():
        if not isinstance(result, dict) or result.get(key, "") != value:
            raise BadReplay(f"line {number} differs: the round gives {key} {encode(value)}")


# ==================================================================================================
# STORE: records and replays on disk. Every call blocks, so the server makes them from a thread.
# ==================================================================================================

SCHEMA_VERSION: Final = 1
SCHEMA: Final = (
    "CREATE TABLE profiles (key TEXT PRIMARY KEY, name TEXT, picture TEXT, bot INTEGER)",
    """CREATE TABLE records (
        key TEXT REFERENCES profiles, mode TEXT, best INTEGER, replay TEXT, wins INTEGER,
        PRIMARY KEY (mode, key)
    )""",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
ADD_SCORE: Final = """
    INSERT INTO records VALUES (:key, :mode, :points, :replay, :won)
    ON CONFLICT (mode, key) DO UPDATE SET
        replay = CASE WHEN :points > best THEN :replay ELSE replay END,
        best = max(best, :points),
        wins = wins + :won
"""
LEADERBOARD: Final = """
    SELECT rank, name, picture, bot, best, wins, replay, key = :key AS you
    FROM (
        SELECT *, row_number() OVER (ORDER BY best DESC, wins DESC, rowid) AS rank
        FROM records WHERE mode = :mode
    ) JOIN profiles USING (key)
    WHERE rank <= 10 OR key = :key ORDER BY rank
"""
LOCK_WAIT_SECONDS: Final = 0.5
DISK_BLOCK_BYTES: Final = 4096
REPLAY_NAME: Final = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}\.jsonl")


class Score(NamedTuple):
    profile: Profile
    points: int
    won: bool


class FinishedRound(NamedTuple):
    mode: str
    scores: list[Score]  # empty if the round does not count
    replay: bytearray


class RecordBook:
    """Bests and wins, in SQLite. A file that it cannot use is left exactly as it is."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(
        self, rounds: list[tuple[FinishedRound, str | None]], profiles: Iterable[Profile]
    ) -> list[list[int | None]]:
        """One transaction. Returns each round's personal bests, by seat."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._open() as db, db:
            db.execute("BEGIN IMMEDIATE")
            self._prepare(db)
            for profile in profiles:
                change = "UPDATE profiles SET name = :name, picture = :picture WHERE key = :key"
                db.execute(change, vars(profile))
            return [
                [self._add_score(db, finished.mode, score, replay) for score in finished.scores]
                for finished, replay in rounds
            ]

    def boards(self, key: str) -> dict[str, list[Json]]:
        """Each mode's top ten, and the row of the profile `key`."""
        with self._open() as db:
            db.row_factory = sqlite3.Row
            return {
                mode: [dict(row) for row in db.execute(LEADERBOARD, {"mode": mode, "key": key})]
                for mode in MODES
            }

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, LOCK_WAIT_SECONDS, isolation_level=None)) as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
                raise sqlite3.DatabaseError("the file is from a newer version of the game")
            yield db

    @staticmethod
    def _prepare(db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("the file is damaged")
        if db.execute("PRAGMA user_version").fetchone()[0] == 0:
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("the file is some other program's database")
            for statement in SCHEMA:
                db.execute(statement)
        page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
        db.execute(f"PRAGMA max_page_count = {MAX_DATABASE_BYTES // page_bytes}")

    @staticmethod
    def _add_score(
        db: sqlite3.Connection, mode: str, score: Score, replay: str | None
    ) -> int | None:
        if not score.profile.key:
            return None
        row = {**vars(score.profile), **score._asdict(), "mode": mode, "replay": replay}
        db.execute("REPLACE INTO profiles VALUES (:key, :name, :picture, :bot)", row)
        db.execute(ADD_SCORE, row)
        best = db.execute("SELECT best FROM records WHERE key = :key AND mode = :mode", row)
        return int(best.fetchone()[0])


class ReplayShelf:
    """A folder of replays. Nothing on it is ever deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: int | None = None  # bytes, counted when first needed

    def add(self, replay: bytearray) -> str:
        """Returns the file's name. A crash leaves at most a `.part` file."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        if self.used is None or self.used >= MAX_REPLAYS_BYTES:  # the host may have made room
            sizes = (path.stat().st_size for path in self.folder.iterdir())
            self.used = sum(max(size, DISK_BLOCK_BYTES) for size in sizes)
        if self.used >= MAX_REPLAYS_BYTES:
            raise OSError(
                f"the replays folder holds {MAX_REPLAYS_BYTES // 10**6} MB; move some away"
            )
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.jsonl"
        part = self.folder / f"{name}.part"
        try:
            with part.open("wb") as file:
                file.write(replay)
                file.flush()
                os.fsync(file.fileno())
            part.replace(self.folder / name)
        finally:
            part.unlink(missing_ok=True)
        self.used += max(len(replay), DISK_BLOCK_BYTES)
        return name

    def read(self, name: str) -> bytes:
        if not REPLAY_NAME.fullmatch(name):
            raise FileNotFoundError(name)
        return (self.folder / name).read_bytes()


class Store:
    """Saves what it can. A failure never stops play: it becomes a `problem` to show."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records = RecordBook(folder / "records.sqlite3")
        self.replays = ReplayShelf(folder / "replays")
        self.problem = ""
        self._problems: dict[str, str] = {}

    def save(self, rounds: list[FinishedRound], profiles: Iterable[Profile] = ()) -> list[Receipt]:
        names: list[str | None] = [None] * len(rounds)
        bests: list[list[int | None]] = [[] for _ in rounds]
        for index, finished in enumerate(rounds):
            with self._reporting("Replays"):
                names[index] = self.replays.add(finished.replay)
        with self._reporting("Records"):
            bests = self.records.add(list(zip(rounds, names, strict=True)), profiles)
        return [Receipt(*saved, self.problem) for saved in zip(bests, names, strict=True)]

    def leaderboards(self, key: str) -> tuple[dict[str, list[Json]], str]:
        try:
            return self.records.boards(key), self.problem
        except sqlite3.Error as error:
            return {}, f"Records cannot be read: {error}."

    @contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
            self._problems.pop(what, None)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error  # visitors need not see host paths
            problem = f"{what} are not being saved: {cause}."
            if self._problems.get(what) != problem:
                log.warning("%s The game goes on. The data folder is %s", problem, self.folder)
            self._problems[what] = problem
        self.problem = " ".join(self._problems.values())


# ==================================================================================================
# PAGE: HTML, CSS, a pure JS core and a JS shell. Python adds nothing but one JSON config.
# ==================================================================================================

PAGE_HTML: Final = r"""<!doctype html><title>Pac-Man Duel</title>{{config}}"""
GATE_HTML: Final = r"""{{message}}"""
PAGE_CSS: Final = r""""""
CORE_JS: Final = r""""""
SHELL_JS: Final = r""""""

PAGE_SCRIPT: Final = CORE_JS + SHELL_JS


def fill(template: str, **slots: str) -> bytes:
    """One pass, so that nothing put in a slot is read as a slot."""
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: slots[slot[1]], template).encode()


def render_page(config: Json) -> bytes:
    escaped = json.dumps(config).replace("<", r"\u003c")
    return fill(PAGE_HTML, css=PAGE_CSS, script=PAGE_SCRIPT, config=escaped)


def render_gate(message: str, room: str = "", asks_for_pin: bool = False) -> bytes:
    """The small page for a visitor who cannot come in yet."""
    form = "" if asks_for_pin else "hidden"
    return fill(
        GATE_HTML, css=PAGE_CSS, message=html.escape(message), room=html.escape(room), form=form
    )


def content_security_policy() -> str:
    """Nothing runs or loads but the page's own script and style."""
    script, style = (
        base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        for source in (PAGE_SCRIPT, PAGE_CSS)
    )
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; "
        "connect-src 'self'; img-src data: blob:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )


# ==================================================================================================
# ACCESS: who gets in, and the link that invites them. The page shows the PIN (docs/access.md).
# ==================================================================================================

LOOPBACK_HOST: Final = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?", re.IGNORECASE)
LOOPBACK_ADDRESS: Final = re.compile(r"127\..*|::1")


def tidy_pin(typed: str) -> str:
    """People type "123 456", "123-456" and full-width digits."""
    return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", typed))


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


@dataclass(frozen=True)
class Invitation:
    port: int
    url: str  # empty when only this computer can play
    pin: str
    tunnelled: bool  # whether visitors come through a tunnel of the host's choosing

    @property
    def local_url(self) -> str:
        return f"http://localhost:{self.port}"

    @property
    def behind_hle(self) -> bool:
        return f".{urlsplit(self.url).hostname}".endswith(".hle.world")

    @property
    def trusts_loopback(self) -> bool:
        """Another tunnel may make strangers look local, and have no gate of its own."""
        return self.behind_hle or not (self.tunnelled and self.pin)

    def link(self, room: str = MAIN_ROOM, with_pin: bool = False) -> str:
        """HLE asks for the PIN on a page of its own, so its links never carry one."""
        pin = self.pin if with_pin and not self.behind_hle else ""
        query = room_query(room, pin)
        return (self.url or self.local_url) + (query and f"/{query}")


def room_query(room: str, pin: str = "") -> str:
    pairs = {"room": "" if room == MAIN_ROOM else room, "pin": pin}
    query = urlencode({key: value for key, value in pairs.items() if value})
    return query and f"?{query}"


def qr_code(text: str) -> Any:
    """A segno QR code, or None without that optional package."""
    try:
        import segno
    except ImportError:
        return None
    return segno.make_qr(text, mask=2)  # choosing the best mask takes most of the time


class Caller(NamedTuple):
    """What one HTTP request says about who sent it."""

    address: str
    host: str
    origin: str | None
    cookies: str
    pin: str
    page_key: str


class Gate:
    def __init__(self, invitation: Invitation) -> None:
        self.invitation = invitation
        self.page_key = secrets.token_urlsafe(16)
        # Cookies ignore ports, so the name carries it: two games on one host keep their own.
        self.cookie = f"pacman_{invitation.port}={secrets.token_urlsafe(32)}"
        self.all_guesses = Allowance(GUESS_RATE_OVERALL)
        self.guesses: dict[str, Allowance] = {}

    def check_socket(self, caller: Caller) -> None:
        """Another site must not use the host's browser as a way in. Programs send no Origin."""
        if caller.origin is None:
            return
        host = caller.host.lower()
        if caller.origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal("origin", "This socket was opened by another site.")
        if not same_secret(caller.page_key, self.page_key):  # HLE rewrites Origin to match
            raise Refusal("origin", "This socket was not opened by the game's page. Reload it.")

    def admit(self, caller: Caller, now: float) -> None:
        """Returns only if the caller may come in."""
        local = LOOPBACK_ADDRESS.fullmatch(caller.address) and LOOPBACK_HOST.fullmatch(caller.host)
        if local and self.invitation.trusts_loopback:
            return
        if any(same_secret(cookie.strip(), self.cookie) for cookie in caller.cookies.split(";")):
            return
        if not self.invitation.pin:
            raise Refusal("closed", "This game is open only on the computer that hosts it.")
        if not (pin := tidy_pin(caller.pin)):
            raise Refusal("pin", "Enter the PIN that the host sent you.")
        self._check_guess(caller.address, pin, now)

    def _check_guess(self, address: str, pin: str, now: float) -> None:
        """Past the limit even the right PIN waits, or guessing could simply go on."""
        own = self.guesses.get(address) or Allowance(GUESS_RATE_EACH)
        if wait := max(own.wait(now), self.all_guesses.wait(now)):
            raise Refusal("rate", f"Too many wrong PINs. Try again in {math.ceil(wait / 60)} min.")
        if not same_secret(pin, self.invitation.pin):
            own.spend(now)
            self.all_guesses.spend(now)
            self.guesses = {key: old for key, old in self.guesses.items() if old.full_at > now}
            self.guesses[address] = own
            raise Refusal("pin", "That PIN is wrong. Check it with the host.")


# ==================================================================================================
# SERVER: the only async code. HTTP, sockets, limits, and one ticker for all rooms.
# ==================================================================================================

SHORTEST_SLEEP: Final = 0.005  # an overloaded ticker still lets sockets be read
START_BUDGET: Final = 0.02  # seconds of each tick that may go on starting rounds
SAVE_WAIT_TICKS: Final = 5 * SECOND  # before a result is shown unsaved
READ_SLICE_BYTES: Final = 4096
HEADER_BYTE_COST: Final = 1 / 8
GOODBYE_SECONDS: Final = 0.5

# ---- Connections


class Socket(ServerConnection):
    """A connection that is counted from its first byte, and cannot make anyone else wait."""

    def __init__(self, *args: Any, hub: Hub, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hub = hub
        self.intake = Allowance(BYTE_RATE)
        self.dismissed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        handshakes = self.hub.handshakes
        handshakes[self] = None
        if len(handshakes) > MAX_HANDSHAKES:  # the oldest goes, so idlers cannot block the door
            oldest = next(iter(handshakes))
            del handshakes[oldest]
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.hub.handshakes.pop(self, None)
        self.hub.sockets.discard(self)

    def data_received(self, data: bytes) -> None:
        """Charged before parsing: one read can hold tens of thousands of tiny frames."""
        for start in range(0, len(data), READ_SLICE_BYTES):
            piece = data[start : start + READ_SLICE_BYTES]
            cost = len(piece) * (HEADER_BYTE_COST if self.request is None else 1)
            if not self.intake.spend(time.monotonic(), cost):
                limit = f"{MAX_MESSAGE_BYTES} bytes a message, {BYTE_RATE[1]:.0f} a second"
                self.dismiss(Refusal("rate", f"Too much data: the limit is {limit}."))
                self.transport.pause_reading()
                return
            super().data_received(piece)

    def post(self, view: Json) -> None:
        """Send without waiting."""
        broadcast([self], encode(view))

    def dismiss(self, refusal: Refusal) -> None:
        """Say why, and close without waiting for an answer."""
        if self.dismissed:
            return
        log.debug("dismissed a connection: %s", refusal.code)
        self.dismissed = True
        if self.protocol.state is State.OPEN:
            self.post(error_view(refusal))
            self.protocol.fail(1001 if refusal.code == "stopped" else 1008, refusal.code)
            self.send_data()
        self.loop.call_later(GOODBYE_SECONDS, self.transport.abort)


class Link:
    """One visitor's socket at a table. It is the protocol's Desk."""

    def __init__(self, connection: Socket, table: Table, visitor: Visitor) -> None:
        self.connection, self.table, self.visitor = connection, table, visitor
        self.hub = table.hub
        self.heard_at = table.room.now
        self.messages, self.lookups = Allowance(MESSAGE_RATE), Allowance(LOOKUP_RATE)
        self.reading: asyncio.Task[None] | None = None

    def receive(self, text: str | bytes) -> None:
        self.heard_at = self.table.room.now
        if not self.messages.spend(time.monotonic()):
            raise Refusal(
                "rate", f"Too many messages: the limit is {MESSAGE_RATE[1]:.0f} a second."
            )
        try:
            dispatch(text, self.table.room, self.visitor, self)
        except Refusal as refusal:
            self.connection.post(error_view(refusal))
        except Exception:
            self.table.fail()

    def pong(self, ping: int) -> None:
        if (sent := self.table.pings.get(ping)) is not None:
            self.visitor.ping_ms = round((time.monotonic() - sent) * 1000)

    def announce(self, text: str) -> None:
        self.table.announce(text)

    def change_profile(self, profile: Profile) -> None:
        self._charge_lookup()
        self.visitor.profile = profile
        self.hub.scribe.update(profile)

    def list_rooms(self) -> None:
        self._charge_lookup()
        self.connection.post(rooms_view(t.room for t in self.hub.tables.values() if t.links))

    def show_records(self) -> None:
        self._charge_lookup()
        if self.reading is None or self.reading.done():  # else the answer is on its way
            self.reading = asyncio.create_task(self._read_records())

    async def _read_records(self) -> None:
        found = await asyncio.to_thread(self.hub.store.leaderboards, self.visitor.profile.key)
        self.connection.post(records_view(*found))

    def _charge_lookup(self) -> None:
        if not self.lookups.spend(time.monotonic()):
            raise Refusal("busy", "Too many requests at once. Wait a moment, then try again.")


# ---- Rooms


class Broadcast:
    """One contest on the air: its frames, and its recording until that is handed in."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.frames = FrameWriter(contest.game)
        self.recording: Recording | None = Recording(contest, self.frames)


class Table:
    """A room and the sockets around it."""

    def __init__(self, hub: Hub, room: Room) -> None:
        self.hub, self.room = hub, room
        self.links: dict[Socket, Link] = {}
        self.on_air: Broadcast | None = None
        self.pings: dict[int, float] = {}  # when the last few were sent
        self.last_view = ""
        self.unsaved_ticks = 0

    def announce(self, text: str) -> None:
        broadcast(self.links, text)

    def attach(self, connection: Socket, hello: Hello) -> Link:
        visitor = self.room.enter(hello.profile, hello.ticket, hello.wants_seat)
        visitor.ready = hello.ready
        for stale in [old for old, link in self.links.items() if link.visitor is visitor]:
            del self.links[stale]
            stale.dismiss(Refusal("replaced", "This seat is now played from another connection."))
        link = self.links[connection] = Link(connection, self, visitor)
        connection.post(welcome_view(self.room, visitor))
        if self.on_air and self.room.contest:
            connection.post(round_view(self.on_air.contest, self.on_air.frames))
        connection.post(room_view(self.room, self.hub.store.problem))
        self.last_view = ""  # the newcomer has seen another
        log.debug("visitor %d entered room %a", visitor.id, self.room.name)
        return link

    def detach(self, connection: Socket, on_purpose: bool = False) -> None:
        if link := self.links.pop(connection, None):
            self.room.drop(link.visitor, on_purpose)
            log.debug("visitor %d dropped from room %a", link.visitor.id, self.room.name)

    def tick(self) -> None:
        in_play = self.room.playing()
        self.room.tick()
        if not self.room.contest:
            self.on_air = None
        elif self.on_air:
            if in_play:
                self._send_frame(self.on_air)
            if result := self.on_air.contest.result:
                self._hand_in(self.on_air, result)
        self._check_links()
        self._send_news()

    def start_round(self) -> None:
        self.on_air = Broadcast(self.room.start_round())
        self.announce(encode(round_view(self.on_air.contest, self.on_air.frames)))
        self._send_news()
        log.debug("room %a started seed %d", self.room.name, self.on_air.contest.game.seed)

    def fail(self) -> None:
        """Call from an `except`. The room's state is suspect, so its visitors get a fresh one."""
        log.exception("Room %a hit an error and was reset.", self.room.name)
        self.hub.tables.pop(self.room.name, None)
        while self.links:
            fault = Refusal("fault", "The round ended because of an error in the game. Sorry!")
            self.links.popitem()[0].dismiss(fault)

    def _send_frame(self, on_air: Broadcast) -> None:
        frame = on_air.frames.latest(on_air.contest.clock)
        self.announce(frame)
        if on_air.recording and on_air.contest.clock > 0:
            on_air.recording.add(frame)

    def _hand_in(self, on_air: Broadcast, result: Result) -> None:
        contest, publish = on_air.contest, partial(self.room.publish, on_air.contest)
        if on_air.recording:
            replay, on_air.recording, self.unsaved_ticks = on_air.recording.close(result), None, 0
            if contest.clock > 0:
                self.hub.scribe.submit(finished_round(contest, result, replay), publish)
            else:
                publish(Receipt())
        self.unsaved_ticks += 1
        if not contest.receipt and self.unsaved_ticks > SAVE_WAIT_TICKS:
            publish(Receipt(problem="This round is not saved yet: the host's disk is slow."))

    def _check_links(self) -> None:
        """Pings are messages, not WebSocket pings, which a tunnel would answer for the page."""
        now = self.room.now
        for silent in [c for c, link in self.links.items() if now - link.heard_at >= SILENCE_TICKS]:
            self.detach(silent)
            silent.dismiss(Refusal("silent", "Nothing was heard from you. Answer each ping."))
        if now % PING_TICKS == 0:
            self.pings[now] = time.monotonic()
            self.pings.pop(now - 3 * PING_TICKS, None)
            self.announce(encode(ping_view(self.room)))
            for connection in self.links:
                if connection.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
                    connection.transport.abort()

    def _send_news(self) -> None:
        if self.room.changed:
            self.room.changed = False
            view = encode(room_view(self.room, self.hub.store.problem))
            if view != self.last_view:
                self.announce(view)
            self.last_view = view


def finished_round(contest: Contest, result: Result, replay: bytearray) -> FinishedRound:
    """Only rounds of standard length count, and only beating someone else is a win."""
    game, profiles = contest.game, [visitor.profile for visitor in contest.entrants]
    contested = len({profile.key for profile in profiles}) == 2
    scores = [
        Score(profile, player.score, won=contested and player.seat == result.winner)
        for profile, player in zip(profiles, game.players, strict=False)
    ]
    return FinishedRound(game.mode.name, scores if game.length == ROUND_TICKS else [], replay)


class Scribe:
    """Feeds the store from a thread, a batch at a time, so that no write delays a tick."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rounds: list[tuple[FinishedRound, Callable[[Receipt], None]]] = []
        self.profiles: dict[str, Profile] = {}
        self.writing: asyncio.Task[None] | None = None

    def submit(self, finished: FinishedRound, on_saved: Callable[[Receipt], None]) -> None:
        self.rounds.append((finished, on_saved))
        self._wake()

    def update(self, profile: Profile) -> None:
        self.profiles[profile.key] = profile
        self._wake()

    def _wake(self) -> None:
        if self.writing is None or self.writing.done():
            self.writing = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while self.rounds or self.profiles:
            rounds, profiles, self.rounds, self.profiles = self.rounds, self.profiles, [], {}
            batch = [finished for finished, _ in rounds]
            receipts = await asyncio.to_thread(self.store.save, batch, profiles.values())
            for (_, on_saved), receipt in zip(rounds, receipts, strict=True):
                on_saved(receipt)


class Hub:
    """Every room and socket, and the ticker that drives them."""

    def __init__(self, store: Store, seed: int | None, round_ticks: int) -> None:
        self.store, self.seed, self.round_ticks = store, seed, round_ticks
        self.scribe = Scribe(store)
        self.tables: dict[str, Table] = {}
        self.handshakes: dict[Socket, None] = {}  # oldest first
        self.sockets: set[Socket] = set()
        self.occupied = asyncio.Event()
        self.ticks = 0
        self.tick_seconds: deque[float] = deque([0.0], maxlen=10 * SECOND)

    async def run_ticker(self) -> None:
        """A fixed rate: each sleep is the interval less the time since the tick was due."""
        while await self.occupied.wait():
            due = time.monotonic()
            while self.tables:
                started = time.monotonic()
                if started - due > TICK_INTERVAL:  # a stall or a laptop's sleep: do not catch up
                    due = started
                self.tick()
                self.tick_seconds.append(time.monotonic() - started)
                elapsed = time.monotonic() - due
                await asyncio.sleep(max(TICK_INTERVAL - elapsed, SHORTEST_SLEEP))
                due += TICK_INTERVAL
            self.occupied.clear()

    def tick(self) -> None:
        """Rounds in play first. New ones then start for as long as their budget lasts."""
        self.ticks += 1
        for name, table in list(self.tables.items()):
            if table.room.visitors:
                self._guarded(table, table.tick)
            else:
                del self.tables[name]
        deadline = time.monotonic() + START_BUDGET
        for table in [table for table in self.tables.values() if table.room.due]:
            self._guarded(table, table.start_round)
            if time.monotonic() > deadline:
                break

    @staticmethod
    def _guarded(table: Table, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception:
            table.fail()

    async def serve_socket(self, plain: ServerConnection) -> None:
        connection, table = cast(Socket, plain), None
        self.handshakes.pop(connection, None)
        try:
            if len(self.sockets) >= MAX_SOCKETS:
                raise Refusal("full", f"The server is full ({MAX_SOCKETS} connections).")
            self.sockets.add(connection)
            name = parse_room_name(query_of(cast(Request, connection.request)).get("room", ""))
            hello = parse_hello(await asyncio.wait_for(connection.recv(), HANDSHAKE_SECONDS))
            table = self._table_for(name, hello.ticket)
            link = table.attach(connection, hello)
            async for text in connection:
                if not connection.dismissed:
                    link.receive(text)
            table.detach(connection, on_purpose=not connection.dismissed)
        except Refusal as refusal:
            connection.dismiss(refusal)
        except TimeoutError:
            connection.dismiss(Refusal("silent", f"No hello came in {HANDSHAKE_SECONDS} s."))
        except ConnectionClosed:
            pass
        except Exception:
            log.exception("A connection hit an error.")
        finally:
            self.sockets.discard(connection)
            if table:
                table.detach(connection)

    def _table_for(self, name: str, ticket: str) -> Table:
        """An empty room lingers only for those who may come back. Anyone else starts afresh."""
        table = self.tables.get(name)
        if table and (not self._deserted(table) or table.room.holder_of(ticket)):
            return table
        if not table and len(self.tables) >= MAX_ROOMS:
            spare = next((key for key, old in self.tables.items() if self._deserted(old)), None)
            if spare is None:
                raise Refusal("full", f"The server is full ({MAX_ROOMS} rooms). Join an open one.")
            del self.tables[spare]
        seeds = iter(partial(secrets.randbits, 48), None) if self.seed is None else count(self.seed)
        table = self.tables[name] = Table(self, Room(name, seeds, self.round_ticks))
        self.occupied.set()
        return table

    @staticmethod
    def _deserted(table: Table) -> bool:
        return not table.links and not (table.on_air and table.on_air.recording)

    async def close(self) -> None:
        for connection in list(self.sockets):
            connection.dismiss(Refusal("stopped", "The host stopped the game."))
        for connection in list(self.handshakes):
            connection.transport.abort()
        if self.scribe.writing:
            await self.scribe.writing


# ---- HTTP

STATUS_OF_REFUSAL: Final = {
    "bad-request": HTTPStatus.BAD_REQUEST,
    "bad-room": HTTPStatus.BAD_REQUEST,
    "not-found": HTTPStatus.NOT_FOUND,
    "rate": HTTPStatus.TOO_MANY_REQUESTS,
}


def query_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.path.partition("?")[2]))


def caller_of(connection: ServerConnection, request: Request) -> Caller:
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) > 1 or len(origins) > 1:
        raise Refusal("bad-request", "The request repeats its Host or Origin header.")
    query = query_of(request)
    return Caller(
        address=(connection.remote_address or ("",))[0],
        host="".join(hosts),
        origin=origins[0] if origins else None,
        cookies=";".join(request.headers.get_all("Cookie")),
        pin=query.get("pin", ""),
        page_key=query.get("key", ""),
    )


class Site:
    """Answers HTTP on the socket's port. Everything but /healthz lies behind the gate."""

    def __init__(self, hub: Hub, invitation: Invitation) -> None:
        self.hub, self.invitation, self.gate = hub, invitation, Gate(invitation)
        self.run = secrets.token_hex(4)  # lets a page tell that the server has restarted
        self.downloads = Allowance(DOWNLOAD_RATE)
        self.backdrop = generate_maze(secrets.randbits(48)).rows()
        self.headers = {
            "Content-Security-Policy": content_security_policy(),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
            "Connection": "close",
        }

    async def handle(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the WebSocket handshake go ahead."""
        path = request.path.partition("?")[0]
        try:
            response = await self._route(path, caller_of(connection, request), request)
        except Refusal as refusal:
            log.debug("refused %.40a: %s", path, refusal.code)
            response = self._refusal(refusal, path, query_of(request).get("room", ""))
        except Exception:
            log.exception("A request hit an error.")  # the library's own log is switched off
            raise
        if response and getattr(request, "method", "GET") == "HEAD":  # 13.x knows only GET
            response.body = b""
        return response

    async def _route(self, path: str, caller: Caller, request: Request) -> Response | None:
        if path == "/healthz":
            return self._respond(encode(self._health()).encode(), "application/json")
        if path == "/ws":
            self.gate.check_socket(caller)
        self.gate.admit(caller, time.monotonic())
        if path == "/ws":
            return None
        if path != "/" and not path.startswith("/replays/"):
            raise Refusal("not-found", "There is no such page.")
        if not self.downloads.spend(time.monotonic()):
            raise Refusal("rate", "The server is busy. Try again in a moment.")
        if path != "/":
            return await self._replay(path.removeprefix("/replays/"))
        room = parse_room_name(query_of(request).get("room", ""))
        return self._let_in(room) if caller.pin else self._respond(render_page(self._config(room)))

    def _let_in(self, room: str) -> Response:
        """Swap the PIN in the address bar for a cookie."""
        response = self._respond(b"", status=HTTPStatus.SEE_OTHER)
        response.headers["Location"] = f"/{room_query(room)}"
        response.headers["Set-Cookie"] = f"{self.gate.cookie}; Path=/; HttpOnly; SameSite=Lax"
        return response

    async def _replay(self, name: str) -> Response:
        try:
            replay = await asyncio.to_thread(self.hub.store.replays.read, name)
        except OSError:
            raise Refusal("not-found", "The host no longer has that replay.") from None
        return self._respond(replay, "application/jsonl")

    def _config(self, room: str) -> Json:
        invitation = self.invitation
        link = invitation.link(room, with_pin=True)
        code = qr_code(link) if invitation.url else None
        return {
            "version": PROTOCOL_VERSION,
            "replay": {"format": REPLAY_FORMAT, "version": REPLAY_VERSION},
            "run": self.run,
            "key": self.gate.page_key,
            "room": room,
            "main_room": MAIN_ROOM,
            "url": invitation.link(room),
            "link": link,
            "pin": invitation.pin,
            "shared": bool(invitation.url),
            "qr": ["".join(map(str, row)) for row in code.matrix] if code else [],
            "backdrop": self.backdrop,
            "length": self.hub.round_ticks,
            "rules": rules_view(),
        }

    def _health(self) -> Json:
        hub = self.hub
        return {
            "game": "pacman-duel",
            "run": self.run,
            "rooms": sum(bool(table.links) for table in hub.tables.values()),
            "rooms_in_memory": len(hub.tables),
            "rounds": sum(bool(table.room.playing()) for table in hub.tables.values()),
            "sockets": len(hub.sockets),
            "tasks": len(asyncio.all_tasks()),
            "ticks": hub.ticks,
            "mean_tick_ms": round(1000 * sum(hub.tick_seconds) / len(hub.tick_seconds), 2),
            "worst_tick_ms": round(1000 * max(hub.tick_seconds), 2),
        }

    def _refusal(self, refusal: Refusal, path: str, room: str) -> Response:
        status = STATUS_OF_REFUSAL.get(refusal.code, HTTPStatus.FORBIDDEN)
        if path != "/":
            return self._respond(encode(error_view(refusal)).encode(), "application/json", status)
        asks = refusal.code in ("pin", "rate") and bool(self.invitation.pin)
        return self._respond(render_gate(str(refusal), room, asks), status=status)

    def _respond(
        self, body: bytes, kind: str = "text/html", status: HTTPStatus = HTTPStatus.OK
    ) -> Response:
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        return Response(status.value, status.phrase, Headers(self.headers | own), body)


async def run_server(listener: socket.socket, site: Site, on_ready: Callable[[], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    hub, loop = site.hub, asyncio.get_running_loop()
    ticker = asyncio.create_task(hub.run_ticker())
    for number in (signal.SIGINT, signal.SIGTERM):  # Windows has no loop.add_signal_handler
        signal.signal(
            number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(ticker.cancel)
        )
    async with serve(
        hub.serve_socket,
        sock=listener,
        backlog=MAX_HANDSHAKES,
        create_connection=cast(type[ServerConnection], partial(Socket, hub=hub)),
        process_request=site.handle,
        compression=None,  # frames are smaller than what deflate would keep for each socket
        max_size=MAX_MESSAGE_BYTES,
        open_timeout=2 * HANDSHAKE_SECONDS,  # it covers sending the page to a slow phone too
        ping_interval=None,
        server_header=None,
        logger=logging.Logger("websockets", logging.CRITICAL),  # 13.x calls each page an error
    ) as server:
        on_ready()
        try:
            with suppress(asyncio.CancelledError):
                await ticker
        finally:
            server.server.close()
            await hub.close()


# ==================================================================================================
# MAIN: arguments and wiring.
# ==================================================================================================

DEFAULT_PORT: Final = 19265


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {UNSAFE_TEXT.sub(' ', message)} (see --help)\n")


def number_between(lowest: int, highest: int) -> Callable[[str], int]:
    def whole_number(typed: str) -> int:
        with suppress(ValueError):
            if lowest <= int(typed) <= highest:
                return int(typed)
        raise argparse.ArgumentTypeError(f"must be a whole number from {lowest} to {highest}")

    return whole_number


def pin_option(typed: str) -> str:
    if not re.fullmatch("[0-9]{4,8}", pin := tidy_pin(typed)):
        raise argparse.ArgumentTypeError("must be 4 to 8 digits")
    return pin


def url_option(typed: str) -> str:
    url = typed.strip().rstrip("/")
    if not re.fullmatch(r"(?i)https?://([\w.-]{1,253}|\[[0-9a-f:]+\])(:[0-9]{1,5})?", url):
        raise argparse.ArgumentTypeError("must look like https://example.com, with no path")
    urlsplit(url)  # argparse reports its ValueError, such as for a bad IPv6 address
    return url


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = OneLineParser(description="Host a two-player Pac-Man race.", allow_abbrev=False)
    add = parser.add_argument
    add("--url", type=url_option, default=None, help="the public address to show, of a tunnel")
    add("--pin", type=pin_option, default=None, help="the PIN that visitors need")
    add("--port", type=number_between(0, 65535), default=DEFAULT_PORT, help="default %(default)s")
    add("--lan", action="store_true", help="share on the local network, behind a PIN")
    add("--seed", type=number_between(0, 2**52), help="each room's first maze; random by default")
    add(
        "--round-seconds",
        type=number_between(1, MAX_ROUND_SECONDS),
        default=ROUND_TICKS // SECOND,
        metavar="N",
        help="default %(default)s; other lengths set no records",
    )
    add("--data", default="~/.pacman-duel", metavar="DIR", help="default %(default)s")
    add("--print-maze", action="store_true", help="print the maze for --seed, and exit")
    add("--verify", type=Path, metavar="FILE", help="play a replay's inputs again, and exit")
    add("--verbose", action="store_true", help="log connections and rounds")
    return parser.parse_args(arguments)


def verify_file(path: Path) -> None:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_REPLAY_BYTES + 1)
        if len(text) > MAX_REPLAY_BYTES:
            raise BadReplay(f"it is not a replay: none is over {MAX_REPLAY_BYTES // 10**6} MB")
        game = verify_replay(text)
    except (OSError, BadReplay) as error:
        sys.exit(f"Cannot confirm {str(path)!r}: {getattr(error, 'strerror', error)}.")
    scores = " to ".join(str(player.score) for player in game.players)
    print(f"Confirmed: {game.tick} ticks of {game.mode.name} give the score {scores}.")


def listen(port: int, lan: bool) -> socket.socket:
    try:
        listener = socket.create_server(("0.0.0.0" if lan else "127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        sys.exit(f"Cannot listen on port {port}: {cause}. Choose another with --port.")
    # Accepted sockets inherit this. asyncio sets it only on listeners that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def allow_many_sockets() -> None:
    """macOS starts a process with room for only 256 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * (MAX_SOCKETS + MAX_HANDSHAKES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard % 2**63), hard))


def lan_address() -> str:
    """The address that this machine routes from. Connecting a UDP socket sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(("192.0.2.1", 9))
        except OSError:
            return socket.gethostname()  # a network with no way out
        return str(probe.getsockname()[0])


def invite(options: argparse.Namespace, port: int) -> Invitation:
    url, pin = options.url or "", options.pin or ""
    if options.lan:
        url, pin = url or f"http://{lan_address()}:{port}", pin or f"{secrets.randbelow(10**6):06}"
    return Invitation(port, url, pin, tunnelled=bool(options.url))


def print_banner(invitation: Invitation) -> None:
    own_query = "" if invitation.trusts_loopback else f"/{room_query(MAIN_ROOM, invitation.pin)}"
    print("Pac-Man Duel is running. Ctrl+C stops it.\n")
    print(f"  Play here: {invitation.local_url}{own_query}")
    if invitation.url:
        print(f"  Share this URL: {invitation.url}")
    if invitation.pin:
        print(f"  PIN: {invitation.pin}")
    print()
    if invitation.url and (code := qr_code(invitation.link(with_pin=True))):
        code.terminal(out=sys.stdout, compact=True, border=2)
    sys.stdout.flush()


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_options(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has the QR code's blocks
    if options.verify:
        verify_file(options.verify)
    elif options.print_maze:
        seed = secrets.randbits(48) if options.seed is None else options.seed
        print("\n".join(generate_maze(seed).rows()))
    else:
        with suppress(KeyboardInterrupt):
            host(options)


def host(options: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.DEBUG if options.verbose else logging.WARNING)
    allow_many_sockets()
    listener = listen(options.port, options.lan)
    invitation = invite(options, listener.getsockname()[1])
    store = Store(Path(os.path.expanduser(options.data)))  # noqa: PTH111 (this one never raises)
    store.save([])  # tells the host now if nothing can be saved
    site = Site(Hub(store, options.seed, options.round_seconds * SECOND), invitation)
    asyncio.run(run_server(listener, site, partial(print_banner, invitation)))


if __name__ == "__main__":
    main()
