#!/usr/bin/env python3
"""Pac-Man Duel: two players race for the dots of one maze. This file is the whole game.

    python game.py          then open http://localhost:19265; --help lists the options

The server owns the truth. Ten times a second it moves everything one tick and sends the
result. A page only says which way its player steers, and draws what it is told.

The file reads like a small package. Each section has one job and uses only those above it:

    rules      every number of the game
    limits     how much anyone may ask for, and the Refusal that says no
    maze       seed in, frozen maze out
    round      one tick of play: players, ghosts and modes; no clock, no I/O
    rival      the CPU player
    room       who sits, who watches and what starts next; plain synchronous calls
    protocol   every message, parsed and built
    replay     the replay format, and checking a file against the rules
    store      records and replays on disk, written off the tick
    page       HTML, CSS, a pure JS core and a JS shell, as plain strings; over half the file
    access     who gets in
    wire       one WebSocket, metered; from here down the code is async
    server     joins sockets to rooms; one ticker drives them all
    site       HTTP on the same port: the page, replays and /healthz
    main       arguments and wiring

A key press, from finger to screen:

    1. page      Devices hears the key, and Controls turns what is held into a steer.
                 Live.steer stamps it with the first tick not yet drawn; App.steer sends it.
    2. server    Link.receive passes it to the protocol's dispatch, which validates it.
    3. room      Room.steer files it in the player's SteeringPlan, under its tick.
    4. round     Hub.run_ticker reaches that tick, and Round.step moves the player.
    5. protocol  FrameWriter turns the round into a frame, which Table.announce sends to all.
    6. page      Timeline files the frame. Stage.show has already drawn the move: a page runs a
                 little ahead of the server, and predict fills the gap (docs/netcode.md).

Three habits hold throughout. Time is a tick number: a timer is the tick at which it ends.
A tile is one integer, row * WIDTH + column. A set of tiles is one integer too, a bit for
each tile, so a whole breadth-first frontier advances in a few shifts.

To add a ghost or a mode, write one direct subclass of Ghost or Mode beside the others.
Nothing else changes: the page learns names, looks and numbers from the server.
"""

from __future__ import annotations

import argparse
import asyncio
import base64
import gc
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
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from itertools import chain, count, cycle, islice, pairwise, permutations, product
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple, NoReturn, Protocol, TypeVar, cast
from urllib.parse import parse_qsl, urlencode, urlsplit

# Read on import. A developer's localhost can carry more cookies than the default 8 KB.
os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", "65536")

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import DATA_OPCODES, Frame, Opcode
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

# ==================================================================================================
# LIMITS: how much anyone may ask for, well above what a real group brings (docs/limits.md).
# ==================================================================================================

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
DOWNLOAD_RATE: Final = (200, 30.0)  # replays, everyone together
QR_RATE: Final = (20, 5.0)  # past it pages come without one: a reload is never refused
GUESS_RATE_EACH: Final = (5, 1 / 600)
GUESS_RATE_OVERALL: Final = (20, 1 / 180)  # 1 % of the six-digit PINs in three weeks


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
        self._exits: Final = [""] * len(layout)

    def rows(self) -> list[str]:
        return [self.layout[start : start + WIDTH] for start in range(0, len(self.layout), WIDTH)]

    def tiles_of(self, marks: str) -> int:
        """The set of tiles that carry any of these marks."""
        bits = {ord(mark): "01"[mark in marks] for mark in set(self.layout)}
        return int(self.layout.translate(bits)[::-1], 2)

    def is_open(self, tile: int, way: str) -> bool:
        return self.layout[NEIGHBOURS[tile][way]] not in (WALL, HOUSE)

    def exits(self, tile: int) -> str:
        """The open ways, as letters. Remembered, since ghosts ask at every step."""
        if not self._exits[tile]:
            self._exits[tile] = "".join(way for way in DIRECTIONS if self.is_open(tile, way))
        return self._exits[tile]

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

    def ways_towards(self, target: int, tile: int, ways: str) -> str:
        """Those of `ways` out of `tile` that reach the set `target` soonest, never turning back."""
        doors = sum(1 << NEIGHBOURS[tile][way] for way in ways)
        for ring in self.ripples(target, blocked=1 << tile):
            if ring & doors:
                return "".join(way for way in ways if ring >> NEIGHBOURS[tile][way] & 1)
        return ways


# ---- Generating one
#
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


# ---- Ghosts. Each direct subclass joins every round, in the order written.


class Ghost:
    """A ghost is `tenths` of the way from `origin` along `route`, on whichever tile is nearer.

    It decides a few steps early and then keeps to them, so a page needs no ghost logic to
    draw the near future. A subclass only says where it wants to go.
    """

    name: ClassVar[str]
    colour: ClassVar[str]
    # So that none is told by colour alone: an SVG path, and where its eyes are, both in tiles.
    hat: ClassVar[str] = ""
    eyes: ClassVar[tuple[float, ...]] = (-0.27, 0.27)

    def __init__(self, game: Round, spot: int, home_until: int) -> None:
        self._place(game, spot, home_until)

    def target(self, game: Round) -> int:
        """The set of tiles to head for, the nearest first. Empty to wander."""
        raise NotImplementedError

    def restart(self, game: Round) -> None:
        self._place(game, CENTRE, game.tick + GHOST_REST_TICKS)

    def is_resting(self, tick: int) -> bool:
        """Waiting at the centre after a restart, where pellets do not affect it."""
        return self.origin == CENTRE and tick < self.home_until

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
        self.tenths += SCARED_SPEED if game.tick < self.scared_until else GHOST_SPEED
        if self.tenths >= TILE_TENTHS:
            self.tenths -= TILE_TENTHS
            self.origin, self.route = NEIGHBOURS[self.origin][self.route[0]], self.route[1:]
        past_halfway = 2 * self.tenths >= TILE_TENTHS
        self.tile = NEIGHBOURS[self.origin][self.route[0]] if past_halfway else self.origin
        if len(self.route) < GHOST_ROUTE_STEPS:
            self._commit(self._choose(game))
        self.haunt.add(self.tile)
        if len(self.haunt) > STUCK_TILES:
            self.haunt, self.haunt_since = {self.tile}, game.tick

    def _commit(self, way: str) -> None:
        self.route += way
        self.route_end = NEIGHBOURS[self.route_end][way]

    def _choose(self, game: Round) -> str:
        """The step after the last committed one. Ghosts never turn back."""
        ways = game.maze.exits(self.route_end).replace(OPPOSITE[self.route[-1]], "")
        if len(ways) == 1:
            return ways
        scared = game.tick < self.scared_until
        if target := game.prey_tiles() if scared else self.target(game):
            closer = game.maze.ways_towards(target, self.route_end, ways)
            away = "".join(way for way in ways if way not in closer)
            ways = (away or ways) if scared else closer
        return game.rng.choice(ways)


class Chaser(Ghost):
    """Goes for the nearest player."""

    name, colour = "red", "#ff3b45"
    hat = "M-.62 -.3L-.66 -.92L-.2 -.62ZM.62 -.3L.66 -.92L.2 -.62Z"  # horns

    def target(self, game: Round) -> int:
        return game.prey_tiles()


class Ambusher(Ghost):
    """Aims down the corridor, ahead of the nearest player."""

    name, colour = "pink", "#ff8ad8"
    hat = "M.36 -.68L-.06 -1.08L-.12 -.62ZM.36 -.68L.9 -.78L.66 -.32Z"  # a bow

    def target(self, game: Round) -> int:
        prey = game.nearest_prey(self.tile)
        return 1 << prey.ahead(game.maze, AMBUSH_TILES) if prey else 0


class Patroller(Ghost):
    """Wanders until a player comes close."""

    name, colour = "blue", "#4d8dff"
    hat, eyes = "M-.05 -.6V-.85A.13 .13 0 1 1 .05 -.85V-.6Z", (0,)  # an aerial

    def target(self, game: Round) -> int:
        in_sight = sum(islice(game.maze.ripples(1 << self.tile), PATROL_SIGHT_TILES + 1))
        return in_sight & game.prey_tiles()


class Waverer(Ghost):
    """Chases for a while, then makes for a corner, a different one each time."""

    name, colour = "orange", "#ffa53b"
    hat = "M-.35 -.55L-.3 -.92L-.12 -.72L0 -1L.12 -.72L.3 -.92L.35 -.55Z"  # a crest

    def target(self, game: Round) -> int:
        turn, scattering = divmod(game.tick // MOOD_TICKS, 2)
        return 1 << game.corners[turn % len(CORNERS)] if scattering else game.prey_tiles()


GHOSTS: Final = tuple(Ghost.__subclasses__())

# ---- Modes. Each direct subclass is offered in the lobby, and has its own records.


class Mode:
    """The classic rules. Another mode overrides what it changes."""

    name: ClassVar[str] = "classic"
    summary: ClassVar[str] = "Eat the most. Dodge the ghosts."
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
    summary = "IT cannot score. A touch passes it on."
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
    summary = f"Directions scramble every {CURSE_TICKS // SECOND} s."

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


MODES: Final = {Mode.name: Mode} | {mode.name: mode for mode in Mode.__subclasses__()}

# ---- The round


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
        # Each pellet's tile, and the tick from which it is there.
        self.pellets = dict.fromkeys(tiles_in(self.maze.tiles_of(PELLET)), 0)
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
        self._eat_dots(present)
        self._eat_pellets(present)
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

    def _eat_dots(self, players: list[Player]) -> None:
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

    def _eat_pellets(self, players: list[Player]) -> None:
        for player in [p for p in players if self.pellets.get(p.tile, math.inf) <= self.tick]:
            self.pellets[player.tile] = self.tick + PELLET_RETURN_TICKS
            self.award(player, "pellet", 0)
            for ghost in self.ghosts:
                if not ghost.is_resting(self.tick):
                    ghost.scared_until = self.tick + POWER_TICKS

    def _collide(self, players: list[Player]) -> None:
        meetings = [(p, ghost) for ghost in self.ghosts for p in players if touching(p, ghost)]
        if not meetings:
            return
        eaten: list[Ghost] = []  # restarted last, so that a ghost both reach scores for both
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
AT_ONCE: Final = -COUNTDOWN_TICKS  # a stamp that is always already past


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
    heard_at: int = 0
    dropped_at: int | None = None
    expected: bool = False  # absent by accident, so likely to be back
    last_seat: int | None = None
    seated_order: int = 0
    idle_ticks: int = 0
    ping_ms: int | None = None
    wins: int = 0
    tally_with_cpu: list[int] = field(default_factory=lambda: [0, 0])
    plan: SteeringPlan = field(default_factory=SteeringPlan)
    chatter: Allowance = field(default_factory=lambda: Allowance(CHAT_RATE))

    @property
    def connected(self) -> bool:
        return self.dropped_at is None

    def gone_for(self, now: int) -> int:
        return 0 if self.dropped_at is None else now - self.dropped_at


class ChatLine(NamedTuple):
    author: int
    profile: Profile
    text: str


class Result(NamedTuple):
    reason: str  # time, left, dropped or idle
    winner: int | None
    headline: str
    tally: list[int]


class Score(NamedTuple):
    profile: Profile
    points: int
    won: bool


class Receipt(NamedTuple):
    """What the store made of a finished round."""

    bests: Sequence[int | None] = ()  # by seat
    replay: str | None = None
    problem: str = ""


def headline_for(game: Round, winner: int | None, forfeited: bool = False) -> str:
    if len(game.players) == 1:
        return "YOUR SCORE"
    if winner is None:
        return "NOBODY WINS" if forfeited else "TIE"
    return f"PLAYER {winner + 1} WINS"


class Contest:
    """A round with the people in it, from the countdown to the result."""

    def __init__(self, game: Round, entrants: list[Visitor], cpu_level: str | None) -> None:
        self.game, self.entrants = game, entrants
        self.rival = Rival(game, 1, cpu_level) if cpu_level else None
        self.kind = "cpu" if cpu_level else ("solo", "duel")[len(entrants) - 1]
        self.clock = -COUNTDOWN_TICKS  # the round's tick, once it is past zero
        self.inputs: list[str] = []
        self.too_late: set[Visitor] = set()  # who stayed away past the grace period
        self.result: Result | None = None
        self.receipt: Receipt | None = None
        for visitor in entrants:
            visitor.plan = SteeringPlan()
            visitor.wants_rematch = visitor.waits_for_friend = False

    def step(self) -> None:
        self.clock += 1
        self.inputs = [visitor.plan.take(self.clock) for visitor in self.entrants]
        if self.clock > 0:
            if self.rival:
                self.inputs.append(self.rival.steer())
            self.game.step(self.inputs)

    def finish(self, reason: str, quitters: Collection[Visitor] = ()) -> Result:
        """Those who quit lose, whatever the score."""
        winner = self.game.leader()
        if quitters:
            stayed = [seat for seat, who in enumerate(self.entrants) if who not in quitters]
            winner = 1 if self.rival else next(iter(stayed), None)
        headline = headline_for(self.game, winner, forfeited=bool(quitters))
        self.result = Result(reason, winner, headline, self._count_win(winner))
        return self.result

    def scores_to_record(self, result: Result) -> list[Score]:
        """Only rounds of standard length count, and only beating someone else is a win."""
        if self.game.length != ROUND_TICKS:
            return []
        contested = len({visitor.profile.key for visitor in self.entrants}) == 2
        return [
            Score(visitor.profile, player.score, won=contested and player.seat == result.winner)
            for visitor, player in zip(self.entrants, self.game.players, strict=False)
        ]

    def yielder(self, result: Result) -> Visitor:
        """Who makes way after a duel: the loser, or after a tie whoever has sat longer."""
        if result.winner is None:
            return min(self.entrants, key=lambda visitor: visitor.seated_order)
        return self.entrants[1 - result.winner]

    def _count_win(self, winner: int | None) -> list[int]:
        if self.rival:
            if winner is not None:
                self.entrants[0].tally_with_cpu[winner] += 1
            return list(self.entrants[0].tally_with_cpu)
        if winner is not None:
            self.entrants[winner].wins += 1
        return [visitor.wins for visitor in self.entrants]


class Roster:
    """Who is here: two seats, a queue, the watchers, and absentees who may come back."""

    def __init__(self, on_reseat: Callable[[], None]) -> None:
        self.on_reseat = on_reseat
        self.visitors: list[Visitor] = []  # in the order of the queue
        self.seats: list[Visitor | None] = [None, None]
        self._ids, self._sittings = count(1), count(1)

    def seated(self) -> list[Visitor]:
        return [visitor for visitor in self.seats if visitor]

    def queue(self) -> list[Visitor]:
        return [v for v in self.visitors if v.wants_seat and v.connected and v not in self.seats]

    def watchers(self) -> list[Visitor]:
        return [
            visitor for visitor in self.visitors if visitor.connected and not visitor.wants_seat
        ]

    def crowd(self) -> int:
        return sum(visitor.connected for visitor in self.visitors)

    def holder_of(self, ticket: str) -> Visitor | None:
        return next((v for v in self.visitors if secrets.compare_digest(v.ticket, ticket)), None)

    def add(self, profile: Profile, wants_seat: bool) -> Visitor:
        if len(self.visitors) >= MAX_ROOM_VISITORS:
            if not (absentees := self._absentees()):
                raise Refusal("full", f"This room is full ({MAX_ROOM_VISITORS} visitors).")
            self.visitors.remove(absentees[0])
        self.visitors.append(Visitor(next(self._ids), profile, wants_seat=wants_seat))
        return self.visitors[-1]

    def forget_absentees(self, now: int) -> None:
        for visitor in self._absentees():
            if visitor.gone_for(now) >= (MEMORY_TICKS if visitor.expected else GRACE_TICKS):
                self.visitors.remove(visitor)

    def send_to_back(self, visitor: Visitor) -> None:
        self.visitors.remove(visitor)
        self.visitors.append(visitor)

    def stand(self, visitor: Visitor) -> None:
        """Its seat, if it has one, goes to whoever is next."""
        if visitor in self.seats:
            visitor.last_seat, visitor.wants_rematch = self.seats.index(visitor), False
            self.seats[visitor.last_seat] = None
            self.on_reseat()
        self.fill_seats()

    def unseat_the_absent(self) -> None:
        for visitor in self.seated():
            if not visitor.connected:
                self.stand(visitor)

    def fill_seats(self) -> None:
        for visitor in self.queue()[: self.seats.count(None)]:
            visitor.seated_order, visitor.idle_ticks = next(self._sittings), 0
            self.seats[self._best_free_seat(visitor)] = visitor
            self.on_reseat()

    def _best_free_seat(self, visitor: Visitor) -> int:
        """The one it had, else one that nobody is about to come back to."""
        free = [seat for seat, holder in enumerate(self.seats) if holder is None]
        claimed = {absentee.last_seat for absentee in self.visitors if absentee.expected}
        return min(free, key=lambda seat: (seat != visitor.last_seat, seat in claimed))

    def _absentees(self) -> list[Visitor]:
        return [v for v in self.visitors if not v.connected and v not in self.seats]


class Room:
    """What starts next, and when. Its phases are lobby, countdown, playing, saving and result.

    The caller ticks it, calls `start_round` when it is `due`, and hands each result a
    receipt with `publish`. It sets `changed` whenever there may be news for its visitors.
    """

    def __init__(self, name: str, seeds: Iterator[int], length: int = ROUND_TICKS) -> None:
        self.name, self.seeds, self.length = name, seeds, length
        self.now = 0
        self.mode = Mode.name
        self.roster = Roster(on_reseat=self._call_off_start)
        self.contest: Contest | None = None
        self.due = self.changed = False
        self.cpu_level: str | None = None  # for the round that is due
        self.waited = 0  # ticks spent in this lobby or on this result
        self.chat: deque[ChatLine] = deque(maxlen=CHAT_HISTORY)

    @property
    def phase(self) -> str:
        if self.contest is None:
            return "lobby"
        if self.contest.result is None:
            return "countdown" if self.contest.clock < 0 else "playing"
        return "result" if self.contest.receipt else "saving"

    def playing(self) -> list[Visitor]:
        return self.contest.entrants if self.contest and not self.contest.result else []

    def patience(self) -> int | None:
        """How many ticks this lobby or result lasts before it moves on by itself, if it does."""
        seated = self.roster.seated()
        if self.contest:
            moves_on = self.phase == "result" and self._others_wait(self.contest)
            return RESULT_TICKS if moves_on else None
        if len(seated) == 2:
            return 0 if all(visitor.ready for visitor in seated) else HIDDEN_WAIT_TICKS
        if seated and not seated[0].waits_for_friend and MODES[self.mode].fewest_players == 1:
            return SOLO_WAIT_TICKS
        return None

    def _others_wait(self, contest: Contest) -> bool:
        newcomer = any(visitor not in contest.entrants for visitor in self.roster.seated())
        return newcomer or bool(self.roster.queue())

    # ---- What visitors do

    def enter(self, profile: Profile, ticket: str = "", wants_seat: bool = True) -> Visitor:
        """A newcomer, or the holder of `ticket` back again."""
        visitor = self.roster.holder_of(ticket) or self.roster.add(profile, wants_seat)
        visitor.profile, visitor.heard_at = profile, self.now
        visitor.dropped_at, visitor.expected, self.changed = None, False, True
        self.steer(visitor, STOP)  # an old connection may have missed a key going up
        self.roster.fill_seats()
        return visitor

    def drop(self, visitor: Visitor, on_purpose: bool = False) -> None:
        """The connection is gone. Only a player in a round keeps the seat, for the grace period."""
        visitor.dropped_at, visitor.expected, self.changed = self.now, not on_purpose, True
        self.steer(visitor, STOP)
        if visitor not in self.playing():
            self.roster.stand(visitor)

    def leave(self, visitor: Visitor) -> None:
        """Give up the seat or the place in the queue, and watch."""
        if self.contest and visitor in self.playing():
            self._finish(self.contest, "left", [visitor])
            if self.roster.seated() == [visitor]:
                return  # with nobody to watch, this only ends the round
        visitor.wants_seat = False
        self.roster.stand(visitor)

    def join_queue(self, visitor: Visitor) -> None:
        if not visitor.wants_seat:
            visitor.wants_seat = True
            self.roster.send_to_back(visitor)
            self.roster.fill_seats()

    def steer(self, visitor: Visitor, steer: str, stamp: int = AT_ONCE) -> None:
        """However it is stamped, an input only chooses the steer of a tick still to come."""
        if self.contest and visitor in self.playing():
            soonest = self.contest.clock + 1
            visitor.plan.add(steer, min(max(stamp, soonest), soonest + INPUT_LEAD_TICKS))

    def play_alone(self, visitor: Visitor, cpu_level: str | None = None) -> None:
        self._require_seat_between_rounds(visitor)
        if all(self.roster.seats):
            raise Refusal("not-now", "Another player is here, so the next round is a duel.")
        if not cpu_level and MODES[self.mode].fewest_players > 1:
            raise Refusal("not-now", "This mode needs two: play the CPU, or wait for a friend.")
        self.due, self.cpu_level = True, cpu_level

    def duel_now(self, visitor: Visitor) -> None:
        """Abandon a solo or CPU round for the player who has arrived."""
        alone = self.contest and self.contest.entrants == [visitor] and self.phase != "saving"
        if not (alone and visitor in self.roster.seats and all(self.roster.seats)):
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
        keen = [seated for seated in self.roster.seated() if seated.wants_rematch]
        if len(keen) == 2 and all(seated.ready for seated in keen):
            self.due = True
        elif len(keen) == 2:
            self._open_lobby()  # which calls the hidden player, and waits

    def choose_mode(self, visitor: Visitor, mode: str) -> None:
        self._require_seat_between_rounds(visitor)
        if mode != self.mode:
            self.mode = mode
            self._call_off_start()
            for seated in self.roster.seated():
                seated.wants_rematch = False

    def say(self, visitor: Visitor, text: str) -> ChatLine:
        if not visitor.chatter.spend(self.now / SECOND):
            raise Refusal("chat-rate", "That is a lot of chat. Wait a moment, then send it again.")
        self.chat.append(ChatLine(visitor.id, visitor.profile, text))
        return self.chat[-1]

    def _require_seat_between_rounds(self, visitor: Visitor) -> None:
        if visitor not in self.roster.seats:
            raise Refusal("not-now", "Only a seated player can do that.")
        if self.phase not in ("lobby", "result"):
            raise Refusal("not-now", "Wait until this round is over.")

    def _call_off_start(self) -> None:
        """Whatever was about to start was agreed by other people, or for another mode."""
        self.due, self.cpu_level, self.changed = False, None, True
        if not self.contest:
            self.waited = 0

    # ---- Time passing

    def tick(self) -> None:
        self.now += 1
        if self.contest and not self.contest.result:
            self._play(self.contest)
        else:
            self._wait()
        if self.now % SECOND == 0:
            self.roster.forget_absentees(self.now)
            self._unseat_idlers()

    def start_round(self) -> Contest:
        """Separate from `tick`, so that the caller can spread out the cost of many mazes."""
        entrants, level = self.roster.seated(), self.cpu_level
        self.roster.seats = [*entrants, None][:2]  # a lone player is Player 1
        game = Round(next(self.seeds), 2 if level else len(entrants), self.mode, self.length)
        self.contest = Contest(game, entrants, level)
        self.due, self.cpu_level, self.changed = False, None, True
        return self.contest

    def publish(self, contest: Contest, receipt: Receipt) -> None:
        """Show a result. It was held back until now so that what is shown is already saved."""
        contest.receipt, self.changed = receipt, True

    def _play(self, contest: Contest) -> None:
        """Nothing is decided while anyone may still come back, even once the time is up."""
        if not contest.game.over:
            contest.step()
        self.changed |= contest.clock == 0
        absent = [visitor for visitor in contest.entrants if not visitor.connected]
        for visitor in absent:
            if visitor.gone_for(self.now) >= GRACE_TICKS:
                contest.too_late.add(visitor)
        if contest.too_late and contest.too_late.issuperset(absent):
            self._finish(contest, "dropped", contest.too_late)
        elif contest.game.over and not absent:
            self._finish(contest, "time")

    def _finish(self, contest: Contest, reason: str, quitters: Collection[Visitor] = ()) -> None:
        result = contest.finish(reason, quitters)
        self.waited, self.changed = 0, True
        if contest.kind == "duel":  # now, or a reload would jump the queue
            self.roster.send_to_back(contest.yielder(result))
        self.roster.unseat_the_absent()

    def _wait(self) -> None:
        patience = self.patience()
        if patience is None:
            self.waited = 0
            return
        if self.contest or any(visitor.ready for visitor in self.roster.seated()):
            self.waited += 1
            self.changed |= self.waited % SECOND == 0
        if self.waited >= patience:
            self._move_on()

    def _move_on(self) -> None:
        """From the lobby to a round, or from a result to the lobby, where the winner stays."""
        if not self.contest:
            self.due = True
            return
        if self.contest.result and self.roster.seats == self.contest.entrants:
            yielder = self.contest.yielder(self.contest.result)
            self.roster.send_to_back(yielder)
            self.roster.stand(yielder)
        self._open_lobby()

    def _open_lobby(self) -> None:
        self.contest = None
        self._call_off_start()
        self.roster.unseat_the_absent()

    def _unseat_idlers(self) -> None:
        for visitor in self.roster.seated():
            visitor.idle_ticks = visitor.idle_ticks + SECOND if self._holds_up(visitor) else 0
        idlers = [visitor for visitor in self.roster.seated() if visitor.idle_ticks > IDLE_TICKS]
        if idlers and self.contest and self.playing():
            self._finish(self.contest, "idle", idlers)  # together, so that neither seat is favoured
        for visitor in idlers:
            self.leave(visitor)

    def _holds_up(self, visitor: Visitor) -> bool:
        """Whether someone is waiting for this player to play, to finish or to answer."""
        if self.contest and self.playing():
            return visitor in self.playing() and self._others_wait(self.contest)
        asked = not visitor.wants_rematch and any(v.wants_rematch for v in self.roster.seated())
        return asked or bool(self.roster.queue())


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
        if len(text) > longest:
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
    visitor.heard_at = room.now
    message = Message(text)
    kind = message.get("type", str)
    match kind:
        case "input":
            stamp = message.get("tick", int, AT_ONCE)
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
        "ghosts": [
            {"name": ghost.name, "colour": ghost.colour, "hat": ghost.hat, "eyes": ghost.eyes}
            for ghost in GHOSTS
        ],
        "modes": [
            {"name": mode.name, "summary": mode.summary, "solo": mode.fewest_players == 1}
            for mode in MODES.values()
        ],
        "levels": list(SKILLS),
        "name_length": MAX_NAME_LENGTH,
        "room_name_length": MAX_ROOM_NAME_LENGTH,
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
    contest, patience, roster = room.contest, room.patience(), room.roster
    queue = roster.queue()
    people = [*roster.seated(), *queue, *roster.watchers()]
    shown = starts_in = None
    if patience is not None:
        starts_in = max(0, math.ceil((patience - room.waited) / SECOND))
    if contest and contest.result and contest.receipt:
        shown = {**result_view(contest, contest.result), **contest.receipt._asdict()}
    return {
        "type": "room",
        "phase": room.phase,
        "mode": room.mode,
        "seats": [visitor and visitor.id for visitor in roster.seats],
        "queue": [visitor.id for visitor in queue],
        "crowd": len(people),
        "people": [person_view(visitor) for visitor in people[:PEOPLE_LISTED]],
        "starts_in": starts_in,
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
        {"name": room.name, "crowd": room.roster.crowd(), "mode": room.mode}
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
PACK_BYTES: Final = 8192


class Recording:
    """A replay in the making. It reuses the frames that were sent, and keeps them compressed,
    as they would otherwise be most of a room's memory."""

    def __init__(self, contest: Contest, frames: FrameWriter) -> None:
        self.contest = contest
        header = {"format": REPLAY_FORMAT, "version": REPLAY_VERSION, "seed": contest.game.seed}
        setup = {**setup_view(contest, frames), "state": frames.whole(0)}
        self.lines = bytearray(f"{encode(header | setup)}\n".encode())
        self.packed: list[bytes] = []

    def add(self, frame: str) -> None:
        inputs = '","'.join(self.contest.inputs)
        self.lines += f'{{"inputs":["{inputs}"],"state":{frame}}}\n'.encode()
        if len(self.lines) > PACK_BYTES:
            packer = zlib.compressobj(1, wbits=10, memLevel=3)  # the default clears 256 KB first
            self.packed.append(packer.compress(self.lines) + packer.flush())
            self.lines.clear()

    def close(self, result: Result) -> Iterator[bytes]:
        """The file in pieces, which are unpacked only as the store's thread asks for them."""
        self.lines += f"{encode({'result': result_view(self.contest, result)})}\n".encode()
        return chain(map(zlib.decompress, self.packed), [bytes(self.lines)])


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
        expected |= {"winner": game.leader(), "headline": headline_for(game, game.leader())}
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
        FROM records WHERE mode = :mode AND best + wins > 0
    ) JOIN profiles USING (key)
    WHERE rank <= 10 OR key = :key ORDER BY rank
"""
LOCK_WAIT_SECONDS: Final = 0.5
DISK_BLOCK_BYTES: Final = 4096
REPLAY_NAME: Final = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}\.jsonl")


class FinishedRound(NamedTuple):
    mode: str
    scores: list[Score]  # empty if the round does not count
    replay: Iterable[bytes]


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

    def add(self, replay: Iterable[bytes]) -> str:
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
                size = file.write(b"".join(replay))
                file.flush()
                os.fsync(file.fileno())
            part.replace(self.folder / name)
        finally:
            part.unlink(missing_ok=True)
        self.used += max(size, DISK_BLOCK_BYTES)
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

# ---- HTML

PAGE_HTML: Final = r"""<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
  <meta name="theme-color" content="#0a0a0a">
  <title>Pac-Man Duel</title>
  <link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'
    viewBox='0 0 16 16'%3E%3Cpath d='M7 8l7-4a7 7 0 1 0 0 8z' fill='%23ffe135'/%3E%3C/svg%3E">
  <style>{{css}}</style>
</head>
<body class="game menu">
  <header id="share">
    <p id="share-text">
      <span class="url">Share this URL: <b id="url"></b></span>
      <span>PIN: <b id="pin"></b></span>
    </p>
    <button id="copy-link">Copy</button>
    <button id="share-link">Share</button>
  </header>

  <section id="scoreboard" aria-label="Scoreboard">
    <div id="seat0" class="seat seat0">
      <bdi id="name0" class="name">Player 1</bdi>
      <b id="score0" role="group" aria-label="Player 1 score">0</b>
      <small id="ping0" title="Ping"></small>
    </div>
    <div class="clock">
      <b id="time" role="timer" aria-label="Time left"></b>
      <div id="compass" role="group" aria-label="Where each direction leads" hidden>
        <i id="compassU"></i><i id="compassL"></i><i id="compassR"></i><i id="compassD"></i>
      </div>
    </div>
    <div id="seat1" class="seat seat1">
      <bdi id="name1" class="name">Player 2</bdi>
      <b id="score1" role="group" aria-label="Player 2 score">0</b>
      <small id="ping1" title="Ping"></small>
    </div>
  </section>

  <main id="stage">
    <div id="field">
      <canvas id="walls" aria-hidden="true"></canvas>
      <canvas id="actors" role="img" aria-label="The maze"></canvas>
      <div id="marks" aria-hidden="true">
        <span id="label0" class="label seat0"></span><span id="label1" class="label seat1"></span>
      </div>
      <p id="banner"></p>
    </div>
  </main>

  <section id="card" class="panel" aria-labelledby="headline" hidden>
    <div>
      <h1 id="headline"></h1>
      <p id="verdict"></p>
      <ul id="seats">
        <li class="seat0"><b>Player 1</b><bdi id="sitter0"></bdi></li>
        <li class="seat1"><b>Player 2</b><bdi id="sitter1"></bdi></li>
      </ul>
      <table id="breakdown" aria-label="Where the points came from"></table>
      <ul id="people" aria-label="In this room, with rounds won"></ul>
      <div id="invite">
        <canvas id="qr" role="img" aria-label="QR code of the link"></canvas>
        <p id="invite-hint" class="dim"></p>
      </div>
    </div>
    <div>
      <p id="prospect"></p>
      <div class="row actions">
        <button id="rematch" data-send="rematch" class="primary">Rematch</button>
        <button id="solo" data-send="solo" class="primary">Start Solo</button>
        <button id="sit" data-send="queue" class="primary">Join in</button>
        <button id="wait" data-send="wait">Wait for a friend</button>
      </div>
      <div id="cpu-row" class="row">
        <button id="cpu">Play the CPU</button>
        <select id="level" aria-label="CPU level"></select>
      </div>
      <div id="modes" class="row" role="group" aria-label="Mode"></div>
      <p id="mode-summary" class="dim"></p>
      <p id="problem" class="problem"></p>
      <div class="row links">
        <button id="watch-last">Watch replay</button>
        <button id="open-records" data-send="records">Records</button>
        <button id="open-rooms" data-send="rooms">Rooms</button>
      </div>
      <p id="other-rooms" class="dim"></p>
    </div>
  </section>

  <div id="outage" class="panel" role="alert" hidden>
    <p id="outage-text"></p>
    <button id="reload">Reload</button>
  </div>

  <div id="notice">
    <div class="toasts" role="status"></div>
    <p id="notice-text" role="status"></p>
    <button id="duel" data-send="duel" class="primary" hidden>Start duel now</button>
  </div>

  <section id="replay-bar" aria-labelledby="replay-title" hidden>
    <p id="replay-title" class="dim"></p>
    <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Scores over time">
      <polyline id="line0" class="seat0"/><polyline id="line1" class="seat1"/>
    </svg>
    <input id="seek" type="range" aria-label="Seek">
    <div class="row">
      <button id="pause">Pause</button>
      <select id="speed" aria-label="Speed">
        <option value="0.5">½×</option><option value="1" selected>1×</option>
        <option value="2">2×</option><option value="4">4×</option>
      </select>
      <a id="download" class="button">Download</a>
      <button id="close-replay">Close</button>
    </div>
  </section>

  <nav id="tools" aria-label="Tools">
    <button id="sound"></button>
    <button id="open-options">Options</button>
  </nav>
  <p id="keys" class="dim">Steer with WASD or the arrow keys</p>
  <div id="pad" role="group" aria-label="D-pad">
    <button id="padU" aria-label="Up">▲</button>
    <button id="padL" aria-label="Left">◀&#xfe0e;</button>
    <button id="padR" aria-label="Right">▶&#xfe0e;</button>
    <button id="padD" aria-label="Down">▼</button>
  </div>
  <nav id="company" aria-label="Company">
    <button id="open-chat" aria-expanded="false">Chat</button>
    <button id="leave" data-send="leave" hidden>Leave</button>
    <button id="just-watch" data-send="leave" hidden>Only watch</button>
    <button id="join" data-send="queue" class="primary" hidden>Join in</button>
  </nav>

  <aside id="chat" class="panel" aria-label="Chat" hidden>
    <header><h2>Chat</h2><button id="close-chat">Close</button></header>
    <ul id="chat-log"></ul>
    <div id="emotes" class="row"></div>
    <form id="chat-form" class="row">
      <input id="chat-text" aria-label="Chat message" autocomplete="off" enterkeyhint="send">
      <button>Send</button>
    </form>
  </aside>

  <dialog id="rooms" class="panel" aria-label="Rooms">
    <header><h2>Rooms</h2><form method="dialog"><button>Close</button></form></header>
    <p>You are in <b><bdi id="room-name"></bdi></b>.</p>
    <ul id="room-list"></ul>
    <form class="row" action="/">
      <input id="new-room" name="room" aria-label="Room name" placeholder="New room" required
        pattern="[\p{L}\p{M}\p{N} _\-]+" title="Letters, digits, spaces, - and _">
      <button class="primary">Open</button>
    </form>
    <div class="toasts" role="status"></div>
  </dialog>

  <dialog id="records" class="panel" aria-label="Records">
    <header><h2>Records</h2><form method="dialog"><button>Close</button></form></header>
    <div id="boards"></div>
    <button id="choose-replay-file">Open a replay file</button>
    <input id="replay-file" type="file" hidden>
    <div class="toasts" role="status"></div>
  </dialog>

  <dialog id="options" class="panel" aria-label="Options">
    <header><h2>Options</h2><form method="dialog"><button>Close</button></form></header>
    <form method="dialog">
      <label class="row">Name <input id="name" autocomplete="nickname" dir="auto"></label>
    </form>
    <div class="row">
      <span id="portrait"></span>
      <button id="choose-photo">Choose a picture</button>
      <button id="drop-picture">Remove</button>
    </div>
    <input id="photo" type="file" accept="image/*" hidden>
    <label><input id="smooth" type="checkbox" role="switch"> Smooth
      <small class="dim">Draw at the display's full rate.</small></label>
    <label><input id="keepGoing" type="checkbox" role="switch"> Keep going
      <small class="dim">Run on after you let go, as in the arcade.</small></label>
    <div class="toasts" role="status"></div>
  </dialog>

  <div id="toasts" class="toasts" role="status"></div>
  <p id="announcer" role="alert"></p>
  <script id="config" type="application/json">{{config}}</script>
  <script>{{script}}</script>
</body>
</html>
"""

GATE_HTML: Final = r"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pac-Man Duel</title>
<link rel="icon" href="data:,">
<style>{{css}}</style>
<main id="gate" class="panel">
  <h1 class="seat0">PAC-MAN DUEL</h1>
  <p role="alert">{{message}}</p>
  <form class="row" action="/" {{form}}>
    <input name="room" type="hidden" value="{{room}}">
    <input name="pin" aria-label="PIN" placeholder="PIN" inputmode="numeric" autocomplete="off"
      required autofocus>
    <button class="primary">Play</button>
  </form>
  <p {{home}}><a href="/">Go to the main room</a></p>
</main>
</html>
"""

# ---- CSS

PAGE_CSS: Final = r"""
/* The script sets these classes on the body:
     menu       a lobby or a result is showing, not a round or a replay
     steering   this visitor is playing
     touch      the screen is touched, so a player gets the d-pad
     urgent     the round is nearly over
     settling   a round has just ended under a thumb that was steering */

/* ---- Basics */

:root {
  color-scheme: dark;
  --yellow: #ffe135;
  --cyan: #22e4f5;
  --neon: #4a5cff;
  --alarm: #ff5560;
  --dim: #9aa1c9;
  --arcade: ui-monospace, "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
* {
  box-sizing: border-box;
  margin: 0;
  min-width: 0;
}
[hidden],
p:empty:not([role]),
ul:empty:not(#chat-log),
.label:empty,
.toasts:empty:not(#toasts),
#portrait:empty,
.toasts:not(:empty) + #notice-text {
  display: none !important;
}
html,
body {
  height: 100%;
  background: #0a0a0a;
  overscroll-behavior: none;
  text-size-adjust: 100%;
}
body {
  color: #eef0ff;
  font:
    15px / 1.3 system-ui,
    sans-serif;
}
ul {
  padding: 0;
  list-style: none;
}
a {
  color: var(--cyan);
}
h1,
h2,
h3 {
  font-family: var(--arcade);
  letter-spacing: 0.06em;
}
h1 {
  font-size: clamp(22px, 4.6vmin, 36px);
  text-shadow: 0 0 0.6em;
  white-space: nowrap;
}
button,
.button,
select,
input {
  min-height: 40px;
  padding: 0 12px;
  border: 1px solid #39418a;
  border-radius: 8px;
  background: #141836;
  color: inherit;
  font: inherit;
  touch-action: manipulation;
}
button,
.button {
  display: inline-grid;
  place-content: center;
  font-weight: 600;
  text-decoration: none;
  white-space: nowrap;
  cursor: pointer;
  user-select: none;
}
input {
  font-size: 16px; /* any smaller, and iOS zooms in on it */
}
:focus-visible {
  outline: 2px solid #fff;
  outline-offset: 1px;
}
button:disabled {
  opacity: 0.55;
  cursor: default;
}
.primary {
  border-color: var(--yellow);
  background: var(--yellow);
  color: #141100;
}
button[aria-pressed="true"] {
  border-color: var(--cyan);
  background: #0b3942;
  color: #c9faff;
}
.seat0 {
  color: var(--yellow);
}
.seat1 {
  color: var(--cyan);
}
.dim,
small {
  color: var(--dim);
  font-size: 13px;
  font-weight: normal;
}
.problem {
  color: #ffb3b8;
  font-size: 13px;
}
.empty {
  opacity: 0.45;
}
.row,
#share,
#notice,
#invite,
.clock,
nav {
  display: flex;
  gap: 8px;
  align-items: center;
}
.row > :is(button, input, .button) {
  flex: 1 1 auto;
}
.panel {
  padding: 16px;
  border: 2px solid var(--neon);
  border-radius: 16px;
  background: #0b0c1cf2;
  box-shadow: 0 0 24px #3548ff66;
  color: inherit;
}
.panel > header {
  display: flex;
  align-items: center;
  justify-content: space-between;
}
bdi {
  overflow-wrap: anywhere;
}
.url,
.name,
#notice-text,
#other-rooms,
#seats bdi,
#people li,
#boards td,
#breakdown :is(th, bdi),
#notice .toast {
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
table {
  width: 100%;
  border-collapse: collapse;
  table-layout: fixed;
}
#announcer {
  position: fixed;
  width: 1px;
  height: 1px;
  overflow: hidden;
  clip-path: inset(50%);
}
#gate {
  display: grid;
  gap: 16px;
  width: min(92vw, 380px);
  margin: 0 auto;
  translate: 0 18vh;
  text-align: center;
}

/* ---- The frame: one screen that never scrolls */

.game {
  display: grid;
  grid-template:
    "share share share chat" auto
    "score score score chat" auto
    "stage stage stage chat" minmax(0, 1fr)
    "notice notice notice chat" auto
    "tools pad company chat" auto / 1fr auto 1fr auto;
  position: fixed;
  inset: 0;
  padding: env(safe-area-inset-top) env(safe-area-inset-right) env(safe-area-inset-bottom)
    env(safe-area-inset-left);
  overflow: hidden;
}
#share {
  grid-area: share;
  justify-content: center;
  padding: 5px 8px;
  border-bottom: 1px solid var(--neon);
  background: #11153a;
}
#share button {
  flex: none;
  min-height: 30px;
  font-size: 13px;
}
#share-text {
  display: flex;
  gap: 0 1.2em;
  white-space: nowrap;
}
#share-text span:not(.url) {
  flex: none;
}
#url {
  color: var(--cyan);
}
#pin {
  color: var(--yellow);
}
nav {
  padding: 0 8px 8px;
  font-size: 13px;
}
nav button {
  flex: none;
  min-height: 34px;
}
#tools {
  grid-area: tools;
}
#company {
  grid-area: company;
  justify-content: end;
}
#open-chat.unread {
  border-color: var(--cyan);
  box-shadow: 0 0 10px var(--cyan);
}
#keys {
  grid-area: pad;
  align-self: center;
  padding-bottom: 8px;
}
body:not(.menu, .steering) #keys {
  visibility: hidden;
}
#notice {
  grid-area: notice;
  justify-content: center;
  height: 32px;
  padding: 0 8px;
  font-size: 14px;
}
#duel {
  flex: none;
  min-height: 28px;
}
#notice .toasts {
  overflow: hidden;
}
#toasts {
  z-index: 3;
  grid-area: score;
  align-self: end;
  height: 0;
  padding: 0 8px;
  pointer-events: none;
}
.toast {
  width: fit-content;
  max-width: min(100%, 520px);
  margin: 0 auto;
  padding: 5px 14px;
  overflow: hidden;
  border-radius: 14px;
  background: #2b3170f0;
  font-size: 14px;
}

/* ---- Scoreboard */

#scoreboard {
  display: grid;
  grid-area: score;
  grid-template-columns: 1fr auto 1fr;
  gap: 12px;
  align-items: center;
  justify-self: center;
  width: min(100%, 92vh);
  padding: 6px 12px 2px;
  font-family: var(--arcade);
}
#scoreboard b {
  font-size: clamp(24px, 4.6vmin, 40px);
  line-height: 1.05;
  text-shadow: 0 0 0.5em;
}
.seat {
  display: flex;
  flex-wrap: wrap;
  gap: 0 8px;
  align-items: baseline;
}
.seat.seat1 {
  flex-direction: row-reverse;
}
.name {
  width: 100%;
  font-size: clamp(11px, 1.9vmin, 15px);
  font-weight: bold;
  text-align: left;
  text-transform: uppercase;
}
.seat1 .name {
  text-align: right;
}
.mine .name {
  text-decoration: underline;
}
.seat small {
  font-size: 11px;
}
.clock {
  justify-content: center;
}
.urgent #time {
  color: var(--alarm);
  animation: throb 1s infinite;
}
.urgent #walls {
  filter: hue-rotate(115deg) saturate(1.5);
}
#compass,
#pad {
  display: grid;
  grid-template: ". U ." 1fr "L . R" 1fr ". D ." 1fr / 1fr 1fr 1fr;
}
#compass {
  place-items: center;
  width: clamp(42px, 7vmin, 60px);
  aspect-ratio: 1;
  border-radius: 50%;
  background: #3a1758;
  color: #f1d4ff;
  font-size: clamp(11px, 1.9vmin, 16px);
  line-height: 1;
}
#compass i {
  font-style: normal;
}
#compass.warning {
  background: #a21fd0;
  animation: throb 1s infinite;
}
#compassU,
#padU {
  grid-area: U;
}
#compassL,
#padL {
  grid-area: L;
}
#compassR,
#padR {
  grid-area: R;
}
#compassD,
#padD {
  grid-area: D;
}

/* ---- The maze, and the words on it */

#stage,
#pad {
  touch-action: none;
  -webkit-user-select: none;
  user-select: none;
  -webkit-touch-callout: none;
  -webkit-tap-highlight-color: transparent;
}
#stage {
  display: grid;
  grid-area: stage;
  place-content: center;
  margin: 0 2px;
  overflow: hidden;
}
#field {
  position: relative;
  font-family: var(--arcade);
  font-weight: bold;
}
#field > * {
  position: absolute;
  inset: 0;
  width: 100%;
  height: 100%;
}
.menu #field {
  opacity: 0.5;
}
#marks span {
  position: absolute;
  top: 0;
  left: 0;
  font-size: max(11px, calc(0.85 * var(--tile)));
  white-space: nowrap;
}
.label {
  padding: 0 0.35em;
  border: 1px solid;
  border-radius: 0.4em;
  background: #0a0a0ae6;
}
.float {
  text-shadow:
    0 0 4px #000,
    0 0 4px #000,
    0 0 4px #000;
  animation: rise 1.1s ease-out forwards;
}
#banner {
  display: grid;
  place-content: center;
  font-size: calc(5 * var(--tile));
  text-shadow:
    0 0 0.1em #000,
    0 0 0.2em #000,
    0 0 0.5em var(--neon);
}
#banner.omen {
  color: #eab8ff;
  font-size: calc(1.1 * var(--tile));
}
#pad {
  display: none;
  grid-area: pad;
  width: var(--pad);
  height: var(--pad);
  margin-bottom: 6px;
  border-radius: 50%;
  background: radial-gradient(#181d45, #0d0f24 70%);
}
#pad button {
  min-height: 0;
  padding: 0;
  border-color: var(--neon);
  border-radius: 22%;
  background: #1b2157;
  color: #c3cbff;
  font-size: calc(var(--pad) / 8);
  touch-action: none;
}
#pad .held {
  background: var(--neon);
  color: #fff;
}
@keyframes throb {
  30% {
    scale: 1.25;
  }
}
@keyframes rise {
  60% {
    opacity: 1;
  }
  to {
    transform: translateY(-1.6em) scale(1.3);
    opacity: 0;
  }
}
@media (prefers-reduced-motion: reduce) {
  * {
    animation: none !important;
  }
}

/* ---- Lobby and result */

#card,
#outage {
  z-index: 1;
  display: grid;
  grid-area: stage;
  place-self: center;
  gap: 12px;
  max-height: 100%;
  text-align: center;
}
#card {
  width: min(100% - 16px, 440px);
  overflow: auto;
}
#card > div {
  display: grid;
  gap: 10px;
  align-content: center;
}
#outage {
  max-width: 90%;
  font-size: 18px;
}
#verdict,
#prospect {
  font-weight: 600;
}
#seats {
  display: grid;
  grid-template-columns: 1fr 1fr;
  gap: 8px;
}
#seats li {
  display: grid;
  padding: 6px 8px;
  border: 1px solid;
  border-radius: 10px;
}
#seats b {
  font-family: var(--arcade);
  text-transform: uppercase;
}
#seats bdi {
  color: #eef0ff;
}
#people {
  display: flex;
  flex-wrap: wrap;
  gap: 4px;
  justify-content: center;
  max-height: 44px;
  overflow: auto;
  font-size: 12px;
}
#people li {
  max-width: 11em;
  padding: 2px 8px;
  border-radius: 10px;
  background: #1b2157;
}
#invite {
  gap: 14px;
  justify-content: center;
}
#qr {
  flex: none;
  width: clamp(72px, 40vh - 130px, 148px);
  border-radius: 6px;
  background: #fff;
  image-rendering: pixelated;
}
#qr:not([hidden]) + p {
  max-width: 10em;
  text-align: left;
}
#breakdown {
  text-align: right;
}
#breakdown th:first-child {
  width: 6.2em;
  color: var(--dim);
  font-weight: normal;
  text-align: left;
}
#breakdown bdi {
  display: block;
  padding-left: 8px;
  text-align: right;
}
#breakdown td {
  font-family: var(--arcade);
}
#breakdown tr:last-child {
  border-top: 1px solid #39418a;
  font-size: 1.25em;
  font-weight: bold;
}
.actions:not(:has(> :not([hidden]))) {
  display: none;
}
#rematch:not([hidden]) + #solo {
  border-color: #39418a;
  background: #141836;
  color: inherit;
}
#modes button {
  flex-basis: 0;
  min-height: 34px;
  padding: 0;
  font-size: 14px;
}
.links button {
  min-height: 30px;
  padding: 0;
  border: 0;
  background: none;
  color: #b9c1ff;
  font-size: 14px;
  text-decoration: underline;
}
#other-rooms a {
  margin-left: 0.7em;
}

/* ---- Chat, dialogs and replays */

#chat {
  z-index: 2;
  display: flex;
  flex-direction: column;
  grid-area: stage;
  gap: 8px;
  justify-self: end;
  width: min(100%, 340px);
  padding: 10px;
  background: #0b0c1c;
}
#chat-log {
  flex: 1;
  min-height: 0;
  overflow: hidden auto;
}
#chat-log li {
  display: flex;
  gap: 6px;
  align-items: start;
  justify-content: space-between;
  padding: 2px 0;
  overflow: hidden;
}
#chat-log button {
  flex: none;
  min-height: 24px;
  padding: 0 6px;
  color: var(--dim);
  font-size: 11px;
}
.author {
  color: var(--cyan);
  font-weight: bold;
}
#emotes {
  gap: 4px;
}
#emotes button {
  padding: 0;
}
form.row > button {
  flex: none;
}
dialog.panel {
  width: min(100% - 16px, 460px);
  max-width: none;
  margin: auto;
  background: #0b0c1c;
}
dialog > :not(header) {
  margin-top: 14px; /* not a grid's gap: WebKit stretches a grid dialog to the whole screen */
}
dialog label:not(.row) {
  display: block;
}
dialog::backdrop {
  background: #000a;
}
dialog label small {
  display: block;
  margin-left: 28px;
}
input[type="checkbox"] {
  width: 20px;
  height: 20px;
  min-height: 0;
  margin-right: 4px;
  vertical-align: -4px;
  accent-color: var(--cyan);
}
#room-list li {
  padding: 5px 0;
}
.face {
  width: 22px;
  margin-right: 6px;
  border: 2px solid var(--yellow);
  border-radius: 50%;
  vertical-align: middle;
}
#portrait .face {
  width: 44px;
}
#boards {
  display: grid;
  gap: 6px;
}
#boards table {
  font-size: 14px;
  text-align: left;
}
#boards th {
  width: 3.2em;
  color: var(--dim);
  font-weight: normal;
}
#boards th:nth-child(1) {
  width: 2em;
}
#boards th:nth-child(2) {
  width: auto;
}
#boards th:nth-child(5) {
  width: 4.2em;
}
#boards button {
  width: 100%;
  min-height: 28px;
  margin: 1px 0;
  font-size: 12px;
}
#boards .you {
  color: var(--yellow);
}
#replay-bar {
  display: grid;
  grid-area: notice;
  justify-self: center;
  width: min(100%, 560px);
  padding: 0 10px 8px;
  font-size: 14px;
  text-align: center;
}
#replay-bar svg {
  width: calc(100% - 16px);
  height: clamp(30px, 7vh, 60px);
  margin: 2px 8px 0;
  overflow: visible;
  background: #11153a;
}
polyline {
  fill: none;
  stroke: currentcolor;
  stroke-width: 2px;
  vector-effect: non-scaling-stroke;
}
#seek {
  min-height: 28px;
  padding: 0;
  accent-color: var(--neon);
}

/* ---- Wide screens: the chat gets a column of its own */

@media (min-width: 1000px) and (min-aspect-ratio: 4 / 3) {
  #chat {
    grid-area: chat;
    width: 300px;
    margin: 8px;
  }
}

/* ---- Touch screens: the d-pad takes the space that the maze leaves */

.touch {
  --pad: clamp(138px, min(100dvh - 88vw - 130px, 100vw - 164px), 250px);
}
.touch.settling :is(#card, #notice, nav) {
  pointer-events: none;
}
.touch #keys {
  display: none;
}
.touch.steering #duel {
  margin-left: auto; /* away from the thumb on Up */
}
.touch.steering #pad {
  display: grid;
}
.touch.steering nav {
  flex-direction: column;
  align-items: start;
  justify-content: space-between;
  padding-inline: 6px;
}
.touch.steering #company {
  align-items: end;
  justify-content: space-between;
}
.touch.steering #chat {
  position: relative;
  grid-area: notice / tools / pad / company;
  width: 100%;
  height: 0;
  min-height: 100%;
  padding: 6px;
}
.touch.steering #chat > header {
  position: absolute; /* every line of the d-pad's space is needed for the log */
  right: 6px;
}
.touch.steering #chat h2 {
  display: none;
}
.touch.steering #chat-log {
  margin-right: 76px;
}

/* ---- Small screens */

@media (max-width: 640px), (max-height: 480px) {
  nav {
    gap: 6px;
  }
  nav button {
    padding: 0 8px;
  }
  #people {
    flex-wrap: nowrap;
    justify-content: safe center;
  }
  #people li {
    flex: none;
  }
  #share {
    padding: 3px 6px;
    font-size: clamp(10px, 3vw, 13px);
  }
  #keys,
  .menu #scoreboard,
  body:not(.menu) #share button {
    display: none;
  }
  .menu #notice {
    height: auto;
    min-height: 6px;
  }
  #card {
    gap: 8px;
    padding: 10px 12px;
    font-size: 14px;
  }
  #card > div {
    gap: 6px;
  }
  #card :is(.actions, #cpu-row) > * {
    min-height: clamp(34px, 6.6vh, 44px);
    padding: 0 8px;
  }
}
@media (max-width: 640px) and (orientation: portrait) {
  .menu #share-text {
    flex: 1;
    flex-direction: column;
    font-size: 13px;
  }
  .menu #share-text .url {
    white-space: normal;
    overflow-wrap: anywhere;
  }
  #share-text {
    gap: 0 0.7em;
  }
  #chat {
    width: 100%;
  }
}
@media (orientation: landscape) and (max-height: 620px) {
  #breakdown {
    line-height: 1.1;
  }
  #card {
    grid-template-columns: 1fr 1fr;
    gap: 20px;
    width: min(100% - 16px, 720px);
  }
}

/* ---- A touch screen on its side: scores to the left of the maze, the d-pad to the right */

@media (orientation: landscape) {
  .touch:not(.menu) {
    --pad: clamp(138px, min(100vw - 112dvh - 150px, 100dvh - 130px), 250px);
    grid-template:
      "share share share chat" auto
      "score stage company chat" 46px
      "score stage pad chat" auto
      "notice stage pad chat" minmax(0, 1fr)
      "tools stage pad chat" auto / clamp(104px, 20vw, 190px) minmax(0, 1fr) auto auto;
  }
  .touch:not(.menu) #scoreboard {
    grid-template-columns: 1fr;
    gap: 4px;
    width: 100%;
    padding: 6px 8px;
  }
  .touch:not(.menu) :is(.seat1, .clock) {
    flex-direction: row;
    justify-content: start;
  }
  .touch:not(.menu) .clock {
    order: -1;
    padding-bottom: 4px;
    border-bottom: 1px solid #39418a;
  }
  .touch:not(.menu) .name {
    text-align: left;
  }
  .touch:not(.menu) #notice {
    flex-direction: column;
    gap: 4px;
    align-items: stretch;
    height: auto;
    overflow: hidden;
    font-size: 12px;
  }
  .touch:not(.menu) #notice p {
    padding-inline: 4px;
    border-radius: 6px;
    font-size: inherit;
    white-space: normal;
  }
  .touch:not(.menu) #duel {
    margin: 0;
    padding: 0;
    white-space: normal;
  }
  .touch:not(.menu) :is(nav, #company) {
    flex-flow: row wrap;
    gap: 4px;
    align-items: start;
    justify-content: start;
    padding: 6px;
    font-size: 12px;
  }
  .touch:not(.menu) #company {
    justify-content: end;
  }
  .touch:not(.menu) #pad {
    align-self: center;
    margin: 0 6px 6px;
  }
  .touch:not(.menu) #chat {
    grid-area: stage;
    height: auto;
  }
  .touch:not(.menu) #replay-bar {
    grid-area: pad;
    align-self: center;
    width: 180px;
  }
  .touch:not(.menu) #replay-bar .row {
    flex-wrap: wrap;
  }
  .touch:not(.menu) #toasts {
    grid-area: stage;
    align-self: start;
  }
}
"""

# ---- The JS core

CORE_JS: Final = r"""
"use strict";

// The core knows no DOM, socket or clock: every time is passed in. Times in ticks have
// fractions: at time 7.25 a player is a quarter of the way from tick 7's tile to tick 8's.

/**
 * @typedef {"U" | "R" | "D" | "L"} Way
 * @typedef {Way | "stop" | "onward"} Steer
 * @typedef {Record<string, any>} Json  As docs/protocol.md describes it.
 * @typedef {Json & {modes: Json[], ghosts: Json[], levels: string[]}} Rules
 * @typedef {[kind: string, seat: number, tile: number, points: number]} GameEvent
 * @typedef {{x: number, y: number}} Point
 * @typedef {{tile: number, score: number, heading: Way | null, moved: boolean}} Player
 * @typedef {{origin: number, tenths: number, route: string}} Ghost
 * @typedef {Record<"out" | "safe" | "frozen" | "scared" | "home" | "pellets", number[]>} Timers
 * @typedef {Timers & {it?: number, curse?: string, omen?: [number, string] | null}} Status
 * @typedef {{tick: number, players: Player[], ghosts: Ghost[], dots: Uint8Array,
 *   status: Status, events: GameEvent[]}} State
 * @typedef {Point & {way: Way, moving: boolean, outFor: number | null, safe: boolean,
 *   frozen: boolean}} PlayerPose
 * @typedef {Point & {way: Way, scaredFor: number}} GhostPose
 * @typedef {{time: number, players: PlayerPose[], ghosts: GhostPose[], dots: Uint8Array,
 *   pellets: number[], status: Status, scores: number[]}} Scene
 */

/** @type {Way[]} */
const WAYS = ["U", "R", "D", "L"];
/** @type {Record<string, Point>} */
const OFFSETS = { U: { x: 0, y: -1 }, R: { x: 1, y: 0 }, D: { x: 0, y: 1 }, L: { x: -1, y: 0 } };
const WATCHER = -1;

/** @type {(value: number, lowest: number, highest: number) => number} */
const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);
/** @type {(values: number[]) => number} */
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0;
/** @param {string} steer @returns {steer is Way} */
const isWay = (steer) => steer in OFFSETS;

// ---- The maze

class Board {
  /** @param {string[]} rows */
  constructor(rows) {
    this.width = rows[0].length;
    this.height = rows.length;
    this.marks = [...rows.join("")];
    this.dots = Uint8Array.from(this.marks, (mark) => Number(mark === "." || mark === "*"));
    this.pellets = this.marks.flatMap((mark, tile) => (mark === "o" ? [tile] : []));
    this.starts = [this.marks.indexOf("1"), this.marks.indexOf("2")];
    this.centre = this.marks.length >> 1;
  }

  /** @type {(tile: number, way?: string, distance?: number) => Point} */
  point(tile, way = "R", distance = 0) {
    const x = (tile % this.width) + OFFSETS[way].x * distance;
    return { x, y: Math.floor(tile / this.width) + OFFSETS[way].y * distance };
  }

  /** @type {(tile: number, way: string) => number} */
  neighbour(tile, way) {
    const { x, y } = this.point(tile, way, 1);
    return y * this.width + ((x + this.width) % this.width);
  }

  /** @type {(tile: number, way: string) => boolean} */
  isOpen(tile, way) {
    return !"#-".includes(this.marks[this.neighbour(tile, way)]);
  }

  /** @type {(x: number, y: number) => boolean} */
  isWall(x, y) {
    return x >= 0 && x < this.width && this.marks[y * this.width + x] === "#";
  }

  /**
   * The corners of each wall's outline, clockwise, moved `inset` tiles into the wall.
   * @type {(inset: number) => Point[][]}
   */
  outlines(inset) {
    const traced = new Set();
    return this.marks.flatMap((mark, tile) => {
      let { x, y } = this.point(tile);
      if (mark !== "#" || this.isWall(x, y - 1)) return [];
      const corners = [];
      // Walk along the top of this tile and on round the wall, keeping it on the right.
      for (let facing = 1; !traced.has(`${x},${y},${facing}`); ) {
        traced.add(`${x},${y},${facing}`);
        const [ahead, left] = [OFFSETS[WAYS[facing]], OFFSETS[WAYS[(facing + 3) % 4]]];
        const convex = !this.isWall(x + ahead.x, y + ahead.y);
        const concave = !convex && this.isWall(x + ahead.x + left.x, y + ahead.y + left.y);
        if (convex || concave) {
          const [along, out] = [convex ? 0.5 - inset : 0.5 + inset, 0.5 - inset];
          corners.push({
            x: x + ahead.x * along + left.x * out,
            y: y + ahead.y * along + left.y * out,
          });
          facing = (facing + (convex ? 1 : 3)) % 4;
        }
        if (!convex) [x, y] = [x + ahead.x, y + ahead.y];
        if (concave) [x, y] = [x + left.x, y + left.y];
      }
      return corners.length ? [corners] : [];
    });
  }
}

// ---- States: what the server said, and what it is about to say

/** @type {(board: Board, before: State | undefined, frame: any[]) => State} */
function applyFrame(board, before, [tick, players, ghosts, eaten, news = {}]) {
  const { events = [], ...changes } = news;
  const status = { ...before?.status, ...changes };
  const dots = (before ?? board).dots.slice();
  /** @type {State} */
  const state = { tick, status, dots, events: [...events], players: [], ghosts: [] };
  for (const tile of eaten) dots[tile] = 0;
  if (state.events.some(([kind]) => kind === "refill")) dots.set(board.dots);
  for (let seat = 0; seat < players.length / 2; seat++) {
    const [tile, score] = players.slice(2 * seat);
    const last = tick === status.out[seat] ? undefined : before?.players[seat];
    const way = last && WAYS.find((way) => board.neighbour(last.tile, way) === tile);
    state.players.push({ tile, score, heading: way ?? last?.heading ?? null, moved: Boolean(way) });
    const ateDot = before && eaten.includes(tile) && board.marks[tile] === ".";
    if (ateDot) state.events.push(["dot", seat, tile, 0]);
  }
  for (let index = 0; index < ghosts.length; index += 3) {
    const [origin, tenths, route] = ghosts.slice(index);
    state.ghosts.push({ origin, tenths, route });
  }
  return state;
}

/** @type {(board: Board, ghost: Ghost, tenths: number) => Ghost} */
function advanceGhost(board, { origin, tenths: past, route }, tenths) {
  if (past + tenths < 10) return { origin, tenths: route ? past + tenths : 0, route };
  const next = { origin: board.neighbour(origin, route[0]), tenths: 0, route: route.slice(1) };
  return advanceGhost(board, next, past + tenths - 10);
}

/** @type {(board: Board, ghost: Ghost) => number} */
function ghostTile(board, { origin, tenths, route }) {
  return tenths < 5 ? origin : board.neighbour(origin, route[0]);
}

/** @type {(board: Board, state: State, seat: number, steer: string) => Player} */
function advancePlayer(board, { tick, status, players }, seat, steer) {
  const player = { ...players[seat], moved: false };
  if (tick + 1 === status.out[seat]) return { ...player, tile: board.starts[seat], heading: null };
  if (steer === "stop" || tick + 1 < Math.max(status.out[seat], status.frozen[seat])) return player;
  const curse = status.omen && tick >= status.omen[0] ? status.omen[1] : status.curse;
  const wanted = isWay(steer) && curse ? curse[WAYS.indexOf(steer)] : steer;
  for (const way of [wanted, player.heading ?? ""]) {
    if (isWay(way) && board.isOpen(player.tile, way)) {
      return { ...player, tile: board.neighbour(player.tile, way), heading: way, moved: true };
    }
  }
  return player;
}

/**
 * The next state, as far as this seat can know it. Ghosts keep to their routes, and the rival is
 * guessed to carry on. Scores are left to the server, whose next frame replaces all of this.
 * @type {(board: Board, rules: Json, before: State, seat: number, steer: Steer) => State}
 */
function predict(board, rules, before, seat, steer) {
  const tick = before.tick + 1;
  if (tick <= 0) return { ...before, tick };
  const status = structuredClone(before.status);
  const players = before.players.map(({ moved }, other) =>
    advancePlayer(board, before, other, other === seat ? steer : moved ? "onward" : "stop"),
  );
  const ghosts = before.ghosts.map((ghost, index) => {
    const speed = tick < status.scared[index] ? rules.scared_speed : rules.ghost_speed;
    return advanceGhost(board, ghost, tick < status.home[index] ? 0 : speed);
  });
  const state = { tick, status, players, ghosts, dots: before.dots.slice(), events: [] };
  if (tick >= status.out[seat]) {
    predictMeal(board, rules, state, seat);
    predictMeetings(board, rules, before, state, seat);
  }
  return state;
}

/** @type {(board: Board, rules: Json, state: State, seat: number) => void} */
function predictMeal(board, rules, { tick, status, players, ghosts, dots, events }, seat) {
  const { tile } = players[seat];
  if (dots[tile] && status.it !== seat) {
    const kind = board.marks[tile] === "*" ? "bonus" : "dot";
    dots[tile] = 0;
    events.push([kind, seat, tile, rules.points[kind]]);
  }
  const pellet = board.pellets.indexOf(tile);
  if (pellet >= 0 && tick >= status.pellets[pellet]) {
    status.pellets[pellet] = tick + rules.pellet_return_ticks;
    const resting = ghosts.map(
      ({ origin }, at) => origin === board.centre && tick < status.home[at],
    );
    status.scared = resting.map((spared) => (spared ? 0 : tick + rules.power_ticks));
    events.push(["pellet", seat, tile, 0]);
  }
}

/** @type {(board: Board, rules: Json, before: State, state: State, seat: number) => void} */
function predictMeetings(board, rules, before, { tick, status, players, ghosts, events }, seat) {
  const me = players[seat];
  const [from, to] = [me.moved ? before.players[seat].tile : me.tile, me.tile];
  ghosts.forEach((ghost, index) => {
    const tile = ghostTile(board, ghost);
    if (tile !== to && (tile !== from || ghostTile(board, before.ghosts[index]) !== to)) return;
    if (tick < status.scared[index]) {
      ghosts[index] = { origin: board.centre, tenths: 0, route: "" };
      status.scared[index] = 0;
      status.home[index] = tick + rules.ghost_rest_ticks;
      events.push(["ghost", seat, to, status.it === seat ? 0 : rules.points.ghost]);
    } else if (tick >= status.safe[seat]) {
      players[seat] = { ...me, tile, moved: tile !== from };
      status.out[seat] = tick + rules.out_ticks;
      status.safe[seat] = status.out[seat] + rules.safe_ticks;
      events.push(["caught", seat, tile, Math.max(rules.points.caught, -me.score)]);
    }
  });
}

/** The twin of the server's SteeringPlan. */
class SteeringPlan {
  /** @param {number} backlog */
  constructor(backlog) {
    this.backlog = backlog;
    /** @type {{stamp: number, due: number, steer: Steer}[]} */
    this.changes = [{ stamp: -Infinity, due: -Infinity, steer: "stop" }];
  }

  /** @type {(steer: Steer, stamp: number) => void} */
  add(steer, stamp) {
    this.changes = this.changes.filter((change) => change.stamp <= stamp);
    const last = this.changes[this.changes.length - 1];
    if (steer === last.steer) return;
    const due = clamp(last.due + Number(isWay(last.steer)), stamp, stamp + this.backlog);
    this.changes = [...this.changes.filter((change) => change.due < due), { stamp, due, steer }];
  }

  /** @type {(tick: number) => Steer} */
  at(tick) {
    return this.changes.findLast((change) => change.due <= tick)?.steer ?? "stop";
  }
}

const FURTHEST_GUESS = 8; // ticks past the last frame; then the picture waits
const EVENT_SHELF_LIFE = 3; // ticks; older events pass in silence

/** One round, tick by tick: frames so far, then guesses. It can be drawn at any time. */
class Timeline {
  /** @param {Json} setup @param {Json} rules @param {number} seat */
  constructor(setup, rules, seat) {
    this.setup = setup;
    this.rules = rules;
    this.seat = seat;
    this.board = new Board(setup.maze);
    this.plan = new SteeringPlan(rules.input_backlog_ticks);
    this.latest = applyFrame(this.board, undefined, setup.state);
    this.known = [this.latest];
    /** @type {State[]} */
    this.guesses = [];
    this.announced = new Set();
  }

  /** @param {any[]} frame */
  add(frame) {
    this.latest = applyFrame(this.board, this.latest, frame);
    this.known.push(this.latest);
    this.guesses = [];
  }

  /** @type {(steer: Steer, stamp: number) => void} */
  steer(steer, stamp) {
    this.plan.add(steer, stamp);
    this.guesses = [];
  }

  /** The last tick that can be drawn. */
  get horizon() {
    const reach = this.seat === WATCHER ? 0 : FURTHEST_GUESS;
    return Math.min(this.latest.tick + reach, this.setup.length);
  }

  /** @type {(tick: number) => State} */
  stateAt(tick) {
    const ahead = Math.min(tick, this.horizon) - this.latest.tick;
    if (ahead <= 0) return this.known[Math.max(0, this.known.length - 1 + ahead)];
    while (this.guesses.length < ahead) {
      const last = this.guesses.at(-1) ?? this.latest;
      const steer = this.plan.at(last.tick + 1);
      this.guesses.push(predict(this.board, this.rules, last, this.seat, steer));
    }
    return this.guesses[ahead - 1];
  }

  /**
   * What to draw. Ghosts and the own player stand at `time`; a rival stands at `rivalTime`.
   * @type {(time: number, rivalTime: number) => Scene}
   */
  scene(time, rivalTime) {
    const nearest = this.stateAt(Math.round(time));
    const dots = nearest.dots.slice();
    // A dot stays until the rival, who is drawn in the past, is seen to reach it.
    for (let tick = Math.round(rivalTime) + 1; tick <= nearest.tick; tick++) {
      for (const [kind, seat, tile] of this.stateAt(tick).events) {
        if (seat !== this.seat && (kind === "dot" || kind === "bonus")) dots[tile] = 1;
      }
    }
    const confirmed = this.stateAt(Math.min(nearest.tick, this.latest.tick));
    return {
      time,
      dots,
      status: nearest.status,
      scores: confirmed.players.map((player) => player.score),
      pellets: this.board.pellets.filter(
        (_, index) => Math.max(nearest.tick, 0) >= nearest.status.pellets[index],
      ),
      ghosts: nearest.ghosts.map((_, index) => this.ghostPose(index, time)),
      players: nearest.players.map((_, seat) =>
        this.playerPose(seat, seat === this.seat ? time : rivalTime),
      ),
    };
  }

  /** @type {(seat: number, time: number) => PlayerPose} */
  playerPose(seat, time) {
    const tick = Math.floor(time);
    const [from, to] = [this.stateAt(tick), this.stateAt(tick + 1)];
    const { out, safe, frozen } = from.status;
    const played = Math.max(time, 0);
    const moving = from !== to && to.players[seat].moved;
    const way = (moving ? to : from).players[seat].heading ?? (seat ? "L" : "R");
    return {
      ...this.board.point(from.players[seat].tile, way, moving ? time - tick : 0),
      way,
      moving,
      outFor: played < out[seat] ? played - out[seat] + this.rules.out_ticks : null,
      safe: played < safe[seat],
      frozen: played < frozen[seat] - 1,
    };
  }

  /** @type {(index: number, time: number) => GhostPose} */
  ghostPose(index, time) {
    const tick = Math.floor(time);
    const [from, to] = [this.stateAt(tick), this.stateAt(tick + 1)];
    const sentHome = from.status.home[index] !== to.status.home[index];
    const gain = (to.ghosts[index].tenths - from.ghosts[index].tenths + 10) % 10;
    const stride = sentHome ? this.rules.scared_speed : gain;
    const ghost = advanceGhost(this.board, from.ghosts[index], stride * (time - tick));
    const way = /** @type {Way} */ (ghost.route[0] ?? "D");
    const scaredFor = from.status.scared[index] - Math.max(time, 0);
    return { ...this.board.point(ghost.origin, way, ghost.tenths / 10), way, scaredFor };
  }

  /**
   * Events that have just come into view. One that was guessed is not repeated when confirmed.
   * @type {(time: number, rivalTime: number) => GameEvent[]}
   */
  freshEvents(time, rivalTime) {
    const fresh = [];
    for (let tick = Math.round(rivalTime) - EVENT_SHELF_LIFE; tick <= time + 0.5; tick++) {
      const state = this.stateAt(tick);
      for (const event of state.events) {
        const [kind, seat] = event;
        const key = `${state.tick} ${kind} ${seat}`;
        if (this.announced.has(key) || (seat !== this.seat && tick > rivalTime + 0.5)) continue;
        this.announced.add(key);
        fresh.push(event);
      }
    }
    return fresh;
  }
}

// ---- Live play: which moment to draw, and which tick a key is meant for (docs/netcode.md)

const STALE_FRAME_TICKS = 0.4; // a key may still change a step this far begun, if it is undrawn
const SAFETY_MS = 35; // how early an input should reach the server
const LEAST_LEAD = 0.3; // ticks
const MOST_LEAD = 6;
const GLIDE_RATE = 0.15; // the most that the game's pace bends while the clock adjusts
const JUMP_TICKS = 3; // further off than this, the clock jumps
const BLEND_MS = 70; // time constant for easing a sprite out of a wrong guess
const BLEND_TILES = 4; // further off than this, the sprite jumps

class Clock {
  /** @param {number} tickMs */
  constructor(tickMs) {
    this.tickMs = tickMs;
    /** @type {number[]} When tick 0 arrived, going by each recent frame. */
    this.origins = [];
    /** @type {number[]} */
    this.roundTrips = [];
    this.offsets = { ahead: Infinity, behind: Infinity };
    this.readAt = 0;
  }

  /** @type {(tick: number, now: number) => void} */
  noteFrame(tick, now) {
    this.origins = [...this.origins.slice(-14), now - tick * this.tickMs];
  }

  /** @param {number} ms */
  noteRoundTrip(ms) {
    this.roundTrips = [...this.roundTrips.slice(-4), ms];
  }

  restart() {
    this.origins = [];
    this.offsets = { ahead: Infinity, behind: Infinity };
  }

  /**
   * `ahead` is far enough on that an input sent now arrives in time. `behind` is far enough
   * back that the frames on both sides of it have come.
   * @type {(now: number) => {ahead: number, behind: number}}
   */
  read(now) {
    const origin = Math.min(...this.origins); // the least delayed frame tells the most
    const jitter = Math.min(2 * (median(this.origins) - origin), this.tickMs);
    const travel = (median(this.roundTrips) + jitter + SAFETY_MS) / this.tickMs;
    const lead = clamp(travel + STALE_FRAME_TICKS - 1, LEAST_LEAD, MOST_LEAD);
    const leeway = (GLIDE_RATE * (now - this.readAt)) / this.tickMs;
    /** @type {(key: "ahead" | "behind", shift: number) => number} */
    const glide = (key, shift) => {
      const [offset, target] = [this.offsets[key], shift - origin / this.tickMs];
      const close = Math.abs(target - offset) < JUMP_TICKS;
      this.offsets[key] = close ? clamp(target, offset - leeway, offset + leeway) : target;
      return now / this.tickMs + this.offsets[key];
    };
    this.readAt = now;
    return { ahead: glide("ahead", lead), behind: glide("behind", -1.2 - jitter / this.tickMs) };
  }
}

/** A round as it arrives from the server. */
class Live {
  /** @param {Timeline} timeline @param {Clock} clock @param {number} now */
  constructor(timeline, clock, now) {
    this.timeline = timeline;
    this.clock = clock;
    this.ended = false;
    this.drawn = { now, time: timeline.latest.tick, rivalTime: timeline.latest.tick };
    this.errors = timeline.latest.players.map(() => ({ x: 0, y: 0 }));
    clock.restart();
    clock.noteFrame(timeline.latest.tick, now);
  }

  /** @type {(now: number) => {time: number, rivalTime: number}} */
  times(now) {
    const { seat, horizon, known, latest } = this.timeline;
    const { ahead, behind } = this.clock.read(now);
    const end = this.ended ? latest.tick : horizon;
    const time = clamp(seat === WATCHER ? behind : ahead, known[0].tick, end);
    // A guessed rival swerves. That is worth it only where touching them matters.
    return { time, rivalTime: "it" in latest.status ? time : Math.min(behind, latest.tick, time) };
  }

  /**
   * File a frame. Where it proves the last picture wrong, note by how much, to ease across.
   * @type {(frame: any[], now: number) => void}
   */
  receive(frame, now) {
    const poses = () => this.timeline.scene(this.drawn.time, this.drawn.rivalTime).players;
    const guessed = poses();
    this.timeline.add(frame);
    this.clock.noteFrame(frame[0], now);
    this.errors = poses().map((pose, seat) => {
      const x = this.errors[seat].x + guessed[seat].x - pose.x;
      const y = this.errors[seat].y + guessed[seat].y - pose.y;
      return Math.hypot(x, y) < BLEND_TILES ? { x, y } : { x: 0, y: 0 };
    });
  }

  /**
   * Plan a steer for the first step that the player has not yet seen begin. Returns its tick.
   * @type {(steer: Steer, now: number) => number}
   */
  steer(steer, now) {
    const { time } = this.times(now);
    const stamp = Math.floor(clamp(this.drawn.time, time - STALE_FRAME_TICKS, time)) + 2;
    this.timeline.steer(steer, stamp);
    return stamp;
  }

  /** @type {(now: number) => {scene: Scene, events: GameEvent[]}} */
  view(now) {
    const { time, rivalTime } = this.times(now);
    const scene = this.timeline.scene(time, rivalTime);
    const fade = Math.exp((this.drawn.now - now) / BLEND_MS);
    this.errors = this.errors.map(({ x, y }) => ({ x: x * fade, y: y * fade }));
    scene.players.forEach((pose, seat) => {
      pose.x += this.errors[seat].x;
      pose.y += this.errors[seat].y;
    });
    this.drawn = { now, time, rivalTime };
    return { scene, events: this.timeline.freshEvents(time, rivalTime) };
  }
}

/** Picks which of the display's frames to draw, so that the rate is the same on every screen. */
class FramePacer {
  /** @param {number} rate */
  constructor(rate) {
    this.interval = 1000 / rate;
    this.dueAt = 0;
  }

  /** @type {(now: number) => boolean} */
  isDue(now) {
    if (now < this.dueAt - 3) return false; // display frames come a little early or late
    this.dueAt = (now - this.dueAt > this.interval ? now : this.dueAt) + this.interval;
    return true;
  }
}

// ---- Input

const TURN_MEMORY_MS = 500; // how long a swiped turn waits for an opening

/** Turns keys, thumbs and sticks into one steer. The newest that is still held wins. */
class Controls {
  /** @param {(steer: Steer) => void} onSteer */
  constructor(onSteer) {
    this.onSteer = onSteer;
    /** @type {Map<string, Way>} */
    this.held = new Map();
    /** @type {Steer} */
    this.steer = "stop";
    this.coastAt = Infinity;
  }

  /** @type {(source: string, way: Way) => void} */
  press(source, way) {
    if (this.held.get(source) === way) return;
    this.held.delete(source);
    this.held.set(source, way);
    this.change(way);
  }

  /** @type {(source: string, keepGoing: boolean, now: number) => void} */
  release(source, keepGoing, now) {
    if (!this.held.delete(source)) return;
    const newest = [...this.held.values()].at(-1);
    if (newest || !keepGoing) this.change(newest ?? "stop");
    else this.coastAt = now + TURN_MEMORY_MS;
  }

  /** @param {number} now */
  update(now) {
    if (now >= this.coastAt) this.change("onward");
  }

  /** @param {Steer} steer */
  change(steer) {
    this.coastAt = Infinity;
    if (steer === this.steer) return;
    this.steer = steer;
    this.onSteer(steer);
  }
}

/** @type {(x: number, y: number, deadZone: number) => Way | null} */
function wayOf(x, y, deadZone) {
  if (Math.hypot(x, y) < deadZone) return null;
  if (Math.abs(x) > Math.abs(y)) return x > 0 ? "R" : "L";
  return y > 0 ? "D" : "U";
}

// ---- Replays

/** @type {(list: unknown, test: (item: any, index: number) => boolean) => boolean} */
const isListOf = (list, test) => Array.isArray(list) && list.every(test);
/** @type {(list: unknown) => boolean} */
const isNumbers = (list) => isListOf(list, Number.isInteger);
/** @type {(text: unknown, pattern: RegExp) => boolean} */
const isText = (text, pattern) => typeof text === "string" && pattern.test(text);
const CURSE_PATTERN = /^[URDL]{4}$/;

/** @type {(header: Json) => boolean} */
function isSetup({ maze, players, mode, length, state }) {
  const isRow = (/** @type {any} */ row) =>
    isText(row, /^[ -~]{3,99}$/) && row.length === maze[0].length;
  const timers = ["out", "safe", "frozen", "scared", "home", "pellets"];
  return (
    isListOf(maze, isRow) &&
    clamp(maze.length, 3, 99) === maze.length &&
    isListOf(players, (player) => typeof player?.name === "string") &&
    [1, 2].includes(players.length) &&
    typeof mode === "string" &&
    Number.isInteger(length) &&
    timers.every((timer) => isNumbers(state?.[4]?.[timer]))
  );
}

/** @type {(frame: any, header: Json, tick: number) => boolean} */
function isFrame(frame, header, tick) {
  if (!Array.isArray(frame) || frame[0] !== tick || tick > header.length) return false;
  const [, players, ghosts, eaten, news = {}] = frame;
  /** @type {(part: any, index: number) => boolean} */
  const isGhostPart = (part, index) =>
    index % 3 === 2 ? isText(part, /^[URDL]+$/) : Number.isInteger(part);
  const shapes = isNumbers(players) && isListOf(ghosts, isGhostPart) && isNumbers(eaten);
  if (!shapes || news === null || players.length !== 2 * header.players.length) return false;
  const { events = [], curse = "URDL", omen, it, ...timers } = news;
  return (
    ghosts.length % 3 === 0 &&
    ghosts.length === header.state[2].length &&
    isListOf(ghosts, (part, index) => index % 3 !== 1 || clamp(part, 0, 9) === part) &&
    isListOf(events, (event) => typeof event?.[0] === "string" && isNumbers(event.slice?.(1))) &&
    isText(curse, CURSE_PATTERN) &&
    Object.values(timers).every(isNumbers)
  );
}

/**
 * Throws an Error whose message says what is wrong with the file.
 * @type {(text: string, expected: Json, rules: Json) => {timeline: Timeline, result: Json}}
 */
function parseReplay(text, expected, rules) {
  const lines = text.split("\n").flatMap((line, index) => {
    try {
      return line.trim() ? [{ number: index + 1, record: JSON.parse(line.trim()) }] : [];
    } catch {
      return [{ number: index + 1, record: null }];
    }
  });
  const [header, result] = [lines[0]?.record, lines.at(-1)?.record?.result];
  if (!(header ? header.format === expected.format : text.slice(0, 40).includes(expected.format))) {
    throw new Error("That file is not a Pac-Man Duel replay.");
  }
  if (header && header.version !== expected.version) {
    throw new Error("That replay is in another format version. A newer game may open it.");
  }
  if (typeof result?.headline !== "string") throw new Error("That replay was cut short.");
  const damaged = lines.slice(0, -1).find(({ record }, tick) => {
    return (tick === 0 && !isSetup(record ?? {})) || !isFrame(record?.state, header, tick);
  });
  if (damaged || lines.length < 2) {
    throw new Error(`That replay is damaged at line ${(damaged ?? lines[0]).number}.`);
  }
  const timeline = new Timeline({ ...header, pictures: [] }, rules, WATCHER);
  for (const { record } of lines.slice(1, -1)) timeline.add(record.state);
  return { timeline, result };
}
"""

# ---- The JS shell

SHELL_JS: Final = r"""
// The shell ties the core to a browser. Other people's text is only ever set as text.

/** @type {(id: string) => HTMLElement} */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ ($(id));
const dialog = (/** @type {string} */ id) => /** @type {HTMLDialogElement} */ ($(id));

/** @type {Json & {rules: Rules, qr: string[]}} */
const CONFIG = JSON.parse($("config").textContent ?? "");
const RULES = CONFIG.rules;
// On every request, so that a proxy can send all of a room's traffic to one process.
const ROOM_QUERY = new URLSearchParams({ room: CONFIG.room });
const SEAT_COLOURS = ["seat0", "seat1"].map((id) => getComputedStyle($(id)).color);
const CALM = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * `make("p.dim", "Hi")` is a paragraph of the class "dim". Strings become text, never markup.
 * @type {(selector: string, ...children: (Node | string)[]) => HTMLElement}
 */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), { className: classes.join(" ") });
  element.append(...children);
  return element;
}

/** @type {(label: string, onclick: () => unknown) => HTMLElement} */
const makeButton = (label, onclick) => Object.assign(make("button", label), { onclick });
/** @type {(side: number) => HTMLElement} */
const makeCanvas = (side) => Object.assign(make("canvas.face"), { width: side, height: side });
/** The body's classes, which the style sheet lists. */
const pageState = document.body.classList;

/**
 * Unchanged text is left alone, so it stays selected and is not read aloud again.
 * @type {(id: string, text: string | number) => void}
 */
function setText(id, text) {
  if ($(id).textContent !== String(text)) $(id).textContent = String(text);
}

/** @type {(visibility: Record<string, unknown>) => void} */
function show(visibility) {
  for (const [id, visible] of Object.entries(visibility)) $(id).hidden = !visible;
}

/** @type {(handlers: Record<string, () => unknown>) => void} */
function onClick(handlers) {
  for (const [id, handler] of Object.entries(handlers)) $(id).addEventListener("click", handler);
}

/** @type {(...parts: (Node | string)[]) => void} */
function toast(...parts) {
  const note = make("p.toast", ...parts);
  const offTheMaze = document.querySelector(".steering #notice .toasts");
  const holder = document.querySelector("dialog[open] .toasts") ?? offTheMaze ?? $("toasts");
  holder.replaceChildren(note);
  setTimeout(() => note.remove(), 4500);
}

/**
 * For what a browser may lack or block: the game plays on without it.
 * @type {<T>(feature: () => T) => T | undefined}
 */
function optional(feature) {
  try {
    const result = feature();
    if (result instanceof Promise) result.catch(() => {});
    return result;
  } catch {
    return undefined;
  }
}

/** @type {(ticks: number) => number} */
const secondsOf = (ticks) => Math.ceil((ticks * RULES.tick_ms) / 1000);
/** @type {(person: Json) => string} */
const nameOf = ({ name, id, bot }) => `${name || `Guest ${id}`}${bot ? " 🤖" : ""}`;
/** @type {(player: Json | undefined, seat: number) => string} */
const playerName = (player, seat) =>
  nameOf({ ...player, name: player?.name || `Player ${seat + 1}` });
/** @type {(word: string) => string} */
const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** What this browser remembers. Without storage it lasts for the visit. */
const prefs = {
  spare: new Map(),

  /** @type {(key: string) => any} */
  get(key) {
    const stored = optional(() => JSON.parse(localStorage.getItem(`pacman.${key}`) ?? ""));
    return stored ?? this.spare.get(key);
  },

  /** @type {(key: string, value: unknown) => void} */
  set(key, value) {
    optional(() => localStorage.setItem(`pacman.${key}`, JSON.stringify(value)));
    this.spare.set(key, value);
  },
};

// ---- Sound

/**
 * Notes are MIDI numbers, played `step` seconds apart, each bending by `bend` semitones.
 * @type {Record<string, {notes: number[], step: number, wave: OscillatorType, bend?: number}>}
 */
const TUNES = {
  dot: { notes: [69], step: 0.07, wave: "triangle", bend: 5 },
  otherDot: { notes: [74], step: 0.07, wave: "triangle", bend: -7 },
  bonus: { notes: [81, 88, 93], step: 0.05, wave: "triangle" },
  pellet: { notes: [45, 52, 57, 64], step: 0.08, wave: "sawtooth", bend: 7 },
  ghost: { notes: [62, 69, 74, 86], step: 0.06, wave: "square", bend: 5 },
  caught: { notes: [76, 70, 71, 65, 66, 53, 41], step: 0.11, wave: "sawtooth", bend: -3 },
  refill: { notes: [74, 78, 81, 85, 86], step: 0.05, wave: "sine" },
  tag: { notes: [84, 72, 84], step: 0.07, wave: "square" },
  omen: { notes: [58, 57, 58, 57], step: 0.16, wave: "sawtooth", bend: -1 },
  curse: { notes: [79, 61, 73, 55], step: 0.08, wave: "square", bend: 6 },
  count: { notes: [62], step: 0.16, wave: "square" },
  start: { notes: [74, 69, 74, 78, 76, 81, 86], step: 0.075, wave: "square" },
  urgent: { notes: [88], step: 0.06, wave: "square" },
  win: { notes: [67, 71, 74, 79, 76, 79, 83, 86], step: 0.11, wave: "square" },
  lose: { notes: [69, 65, 67, 62, 64, 57], step: 0.16, wave: "triangle" },
  call: { notes: [81, 76, 88, 81, 76, 88], step: 0.18, wave: "sine" },
  chat: { notes: [83, 90], step: 0.06, wave: "sine" },
};

class Speaker {
  constructor() {
    /** @type {AudioContext | undefined} */
    this.audio = undefined;
    // Sound may start only in a gesture, and a phone call suspends it again.
    for (const gesture of ["pointerdown", "pointerup", "touchend", "keydown"]) {
      addEventListener(gesture, () => optional(() => this.wake()), { capture: true });
    }
    const label = () => setText("sound", prefs.get("muted") ? "Unmute" : "Mute");
    $("sound").addEventListener("click", () => {
      prefs.set("muted", !prefs.get("muted"));
      label();
    });
    label();
  }

  wake() {
    this.audio ??= new AudioContext();
    return this.audio.state === "running" || this.audio.resume();
  }

  /** @type {(name: string, volume?: number) => void} */
  play(name, volume = 1) {
    const { audio } = this;
    if (audio?.state !== "running" || !Object.hasOwn(TUNES, name) || prefs.get("muted")) return;
    const { notes, step, wave, bend = 0 } = TUNES[name];
    const hertz = (/** @type {number} */ note) => 440 * 2 ** ((note - 69) / 12);
    const loudness = volume * (["sine", "triangle"].includes(wave) ? 0.16 : 0.06);
    notes.forEach((note, index) => {
      const [voice, level] = [audio.createOscillator(), audio.createGain()];
      const start = audio.currentTime + index * step;
      voice.type = wave;
      voice.frequency.setValueAtTime(hertz(note), start);
      voice.frequency.exponentialRampToValueAtTime(hertz(note + bend), start + step);
      level.gain.setValueAtTime(loudness, start);
      level.gain.linearRampToValueAtTime(0, start + step * 1.3);
      voice.connect(level).connect(audio.destination);
      voice.start(start);
      voice.stop(start + step * 1.3);
    });
  }
}

// ---- Drawing. Units are tiles, and (0, 0) is the middle of the top-left one.

const BACKDROP = new Board(CONFIG.backdrop);
const TURN = 2 * Math.PI;
const PLAYER_RADIUS = 0.72;
const DEATH_TICKS = 11;
const GHOST_BODY = "M-.7 .7V-.02A.7 .7 0 0 1 .7 -.02V.7";
const GHOST_HEMS = [
  "Q.47 .3 .23 .7Q0 .3 -.23 .7Q-.47 .3 -.7 .7Z",
  "Q.6 .4 .47 .72Q.23 .3 0 .72Q-.23 .3 -.47 .72Q-.6 .4 -.7 .7Z",
];
const GHOST_SHAPES = GHOST_HEMS.map((hem) => new Path2D(GHOST_BODY + hem));
/** @type {{colour: string, eyes: number[], hat: Path2D}[]} */
const GHOST_LOOKS = RULES.ghosts.map(({ colour, eyes, hat }) => ({
  colour,
  eyes,
  hat: new Path2D(hat),
}));
const SCARED_BODY = new Path2D(
  "M-.75 .62Q-.72 -.55 0 -.55Q.72 -.55 .75 .62Q.37 .42 0 .62Q-.37 .42 -.75 .62Z",
);
const SCARED_FACE = new Path2D(
  "M-.38 -.22L-.14 -.1L-.38 .02M.38 -.22L.14 -.1L.38 .02M-.2 .3Q0 .1 .2 .3",
);
const PELLET_STAR = new Path2D(
  "M0 -.66Q.12 -.12 .66 0Q.12 .12 0 .66Q-.12 .12 -.66 0Q-.12 -.12 0 -.66Z",
);

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {(canvas: HTMLElement) => Pen} */
const penOf = (canvas) =>
  /** @type {Pen} */ (/** @type {HTMLCanvasElement} */ (canvas).getContext("2d"));

/** @type {(pen: Pen, colour: string, x: number, y: number, radius: number) => void} */
function disc(pen, colour, x, y, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fill();
}

/** @type {(pen: Pen, colour: string, radius: number, dashes?: number[]) => void} */
function ring(pen, colour, radius, dashes = []) {
  pen.strokeStyle = colour;
  pen.setLineDash(dashes);
  pen.beginPath();
  pen.arc(0, 0, radius, 0, TURN);
  pen.stroke();
  pen.setLineDash([]);
}

/** @type {(corners: Point[], path: Path2D) => void} */
function addRoundedLoop(corners, path) {
  const last = corners[corners.length - 1];
  path.moveTo((last.x + corners[0].x) / 2, (last.y + corners[0].y) / 2);
  corners.forEach((corner, index) => {
    const ends = [corners.at(index - 1) ?? last, corners[(index + 1) % corners.length]];
    const sides = ends.map(({ x, y }) => Math.hypot(x - corner.x, y - corner.y));
    path.arcTo(corner.x, corner.y, ends[1].x, ends[1].y, Math.min(0.5, sides[0] / 2, sides[1] / 2));
  });
  path.closePath();
}

/** Draws scenes. The walls have a canvas of their own, as their glow is slow to draw. */
class Painter {
  constructor() {
    this.board = BACKDROP;
    this.pen = penOf($("actors"));
    /** @type {(HTMLElement | null)[]} */
    this.faces = [];
    /** @type {Scene | undefined} The last one drawn. */
    this.scene = undefined;
    new ResizeObserver(() => this.fit()).observe($("stage"));
    addEventListener("resize", () => this.fit()); // zooming changes density but not always size
  }

  /** @type {(board: Board, pictures?: string[]) => void} */
  prepare(board, pictures = []) {
    this.board = board;
    this.faces = pictures.map(pictureCanvas);
    this.scene = undefined;
    this.fit();
  }

  fit() {
    const { board } = this;
    const { clientWidth, clientHeight } = $("stage");
    const size = Math.min(clientWidth / board.width, clientHeight / board.height);
    const scale = Math.max(1, Math.ceil(size * devicePixelRatio));
    $("field").style.setProperty("--tile", `${size}px`);
    $("field").style.width = `${size * board.width}px`;
    $("field").style.height = `${size * board.height}px`;
    for (const pen of [penOf($("walls")), this.pen]) {
      Object.assign(pen.canvas, { width: board.width * scale, height: board.height * scale });
      pen.setTransform(scale, 0, 0, scale, scale / 2, scale / 2);
      Object.assign(pen, { lineWidth: 0.11, lineCap: "round", lineJoin: "round" });
    }
    this.drawWalls(penOf($("walls")), scale);
    if (this.scene) this.draw(this.scene);
  }

  /** @type {(pen: Pen, scale: number) => void} */
  drawWalls(pen, scale) {
    const { board } = this;
    const walls = new Path2D();
    for (const corners of board.outlines(0.34)) addRoundedLoop(corners, walls);
    pen.fillStyle = "#0c1030";
    pen.fill(walls, "evenodd");
    Object.assign(pen, { strokeStyle: "#3548ff", shadowColor: "#3548ff", shadowBlur: scale * 0.6 });
    pen.lineWidth = 0.17;
    pen.stroke(walls);
    Object.assign(pen, { strokeStyle: "#8fa2ff", lineWidth: 0.06, shadowBlur: 0 });
    pen.stroke(walls);
    pen.fillStyle = "#ff8ad8";
    board.marks.forEach((mark, tile) => {
      const { x, y } = board.point(tile);
      const door = mark === "-" && board.isWall(x - 1, y) && board.isWall(x + 1, y);
      if (door) pen.fillRect(x - 0.7, y - 0.06, 1.4, 0.12);
    });
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { pen, board } = this;
    this.scene = scene;
    pen.clearRect(-1, -1, board.width + 1, board.height + 1);
    const beat = CALM.matches ? 1 : Math.cos((scene.time / 6) * TURN); // under twice a second
    this.drawDots(scene.dots, beat);
    for (const tile of scene.pellets) this.at(board.point(tile), () => this.drawPellet(beat));
    scene.ghosts.forEach((pose, index) => {
      if (pose.scaredFor > 0) this.at(pose, () => this.drawScaredGhost(pose));
      else this.at(pose, () => this.drawGhost(pose, index, scene.time));
    });
    scene.players.forEach((pose, seat) => {
      this.at(pose, () => this.drawPlayer(pose, seat, scene));
    });
  }

  /**
   * Draw at a point, and again at the far mouth if it is in a tunnel.
   * @type {(point: Point, draw: () => void) => void}
   */
  at({ x, y }, draw) {
    const { width } = this.board;
    for (const copy of [x - width, x, x + width].filter((at) => at > -1.3 && at < width + 0.3)) {
      this.pen.save();
      this.pen.translate(copy, y);
      draw();
      this.pen.restore();
    }
  }

  /** @type {(dots: Uint8Array, beat: number) => void} */
  drawDots(dots, beat) {
    const { pen, board } = this;
    const small = new Path2D();
    dots.forEach((present, tile) => {
      if (!present) return;
      const { x, y } = board.point(tile);
      if (board.marks[tile] === "*") {
        disc(pen, beat > -0.3 ? "#ffb81f" : "#94650f", x, y, 0.38);
      } else {
        small.moveTo(x, y);
        small.arc(x, y, 0.125, 0, TURN);
      }
    });
    pen.fillStyle = "#ffdcc0";
    pen.fill(small);
  }

  /** @param {number} beat */
  drawPellet(beat) {
    const { pen } = this;
    pen.scale(1 + beat / 10, 1 + beat / 10);
    disc(pen, "#5cff9d30", 0, 0, 0.55);
    pen.fillStyle = "#b8ffd4";
    pen.fill(PELLET_STAR);
  }

  /** @type {(pose: GhostPose, index: number, time: number) => void} */
  drawGhost({ way }, index, time) {
    const { pen } = this;
    const { colour, eyes, hat } = GHOST_LOOKS[index % GHOST_LOOKS.length];
    const [gaze, size] = [OFFSETS[way], eyes.length === 1 ? 0.33 : 0.22];
    pen.fillStyle = colour;
    pen.fill(GHOST_SHAPES[CALM.matches ? 0 : Math.floor(time / 2) & 1]);
    pen.fill(hat);
    pen.translate(gaze.x * 0.08, gaze.y * 0.08 - 0.1);
    for (const x of eyes) {
      disc(pen, "#fff", x, 0, size);
      disc(pen, "#14143c", x + (gaze.x * size) / 2, (gaze.y * size) / 2, size / 1.9);
    }
  }

  /** @param {GhostPose} pose */
  drawScaredGhost({ scaredFor }) {
    const { pen } = this;
    const pale = scaredFor <= RULES.power_warning_ticks && (CALM.matches || scaredFor % 5 > 2.5);
    pen.fillStyle = pale ? "#f2f4ff" : "#1c27d6";
    pen.strokeStyle = pale ? "#e0203c" : "#dfe4ff";
    pen.fill(SCARED_BODY);
    pen.stroke(SCARED_FACE);
    pen.lineWidth = 0.06;
    pen.stroke(SCARED_BODY);
  }

  /** @type {(pose: PlayerPose, seat: number, scene: Scene) => void} */
  drawPlayer({ way, moving, outFor, safe, frozen }, seat, { time, status }) {
    const { pen } = this;
    const angle = Math.atan2(OFFSETS[way].y, OFFSETS[way].x);
    if (outFor !== null) return this.drawDeath(seat, angle, outFor / DEATH_TICKS);
    if (safe) ring(pen, "#fff", 0.98, [0.2, 0.24]);
    if (status.it === seat) {
      disc(pen, frozen ? "#bfe9ff70" : "#ff3b4550", 0, 0, 1.05);
      ring(pen, frozen ? "#bfe9ff" : "#ff3b45", 1.05);
    }
    const gape = moving ? 0.08 + 0.8 * Math.abs(Math.sin((time / 2.7) * Math.PI)) : 0.55;
    this.drawBody(seat, angle, gape);
  }

  /** @type {(seat: number, angle: number, gape: number) => void} */
  drawBody(seat, angle, gape) {
    const { pen } = this;
    const face = /** @type {HTMLCanvasElement | null} */ (this.faces[seat]);
    pen.beginPath();
    pen.moveTo(-0.15 * Math.cos(angle), -0.15 * Math.sin(angle));
    pen.arc(0, 0, PLAYER_RADIUS, angle + gape, angle + TURN - gape);
    pen.closePath();
    pen.fillStyle = SEAT_COLOURS[seat];
    pen.fill();
    if (!face) return;
    pen.save();
    pen.clip();
    pen.drawImage(face, -PLAYER_RADIUS, -PLAYER_RADIUS, 2 * PLAYER_RADIUS, 2 * PLAYER_RADIUS);
    pen.restore();
    Object.assign(pen, { strokeStyle: SEAT_COLOURS[seat], lineWidth: 0.2 }).stroke();
  }

  /**
   * The player spins and shrinks inside a ring of sparks.
   * @type {(seat: number, angle: number, progress: number) => void}
   */
  drawDeath(seat, angle, progress) {
    if (!(progress >= 0 && progress < 1)) return;
    const { pen } = this;
    const spin = CALM.matches ? 0 : 1.5 * TURN * progress;
    pen.globalAlpha = 1 - progress ** 3;
    if (!CALM.matches) ring(pen, SEAT_COLOURS[seat], 0.8 + progress * 1.2, [0.12, 0.45]);
    pen.scale(1 - progress, 1 - progress);
    this.drawBody(seat, angle + spin, 0.6 + progress);
  }
}

// ---- Players' pictures

/** @type {(picture: string) => HTMLElement | null} */
function pictureCanvas(picture) {
  const side = RULES.picture_side;
  const bytes = optional(() => atob(picture));
  if (bytes?.length !== side * side * 3) return null;
  const canvas = makeCanvas(side);
  const pixels = Uint8ClampedArray.from({ length: side * side * 4 }, (_, at) =>
    at % 4 === 3 ? 255 : bytes.charCodeAt(at - (at >> 2)),
  );
  penOf(canvas).putImageData(new ImageData(pixels, side), 0, 0);
  return canvas;
}

/**
 * The middle square of a photo, as raw pixels. The browser applies its rotation.
 * @type {(file: File) => Promise<string>}
 */
async function shrinkPhoto(file) {
  const photo = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  await photo.decode().finally(() => URL.revokeObjectURL(photo.src));
  /** @type {HTMLImageElement | HTMLCanvasElement} */
  let source = photo;
  const side = RULES.picture_side;
  for (const size of [16 * side, 4 * side, side]) {
    const pen = penOf(makeCanvas(size)); // in steps, or it aliases
    const zoom = size / Math.min(source.width, source.height);
    const [width, height] = [source.width * zoom, source.height * zoom];
    pen.imageSmoothingQuality = "high";
    pen.drawImage(source, (size - width) / 2, (size - height) / 2, width, height);
    source = pen.canvas;
  }
  const { data } = penOf(source).getImageData(0, 0, side, side);
  return btoa(String.fromCharCode(...data.filter((_, at) => at % 4 < 3)));
}

// ---- Scoreboard, labels and effects: the text around and on top of the maze

/** @type {Record<string, string>} */
const ARROWS = { U: "▲", R: "▶\ufe0e", D: "▼", L: "◀\ufe0e" };
const GO_TICKS = 6;
const YOU_TICKS = 20;

/** @type {(scene: Scene) => string} */
function bannerFor({ time, status: { omen } }) {
  if (time < 0) return String(secondsOf(-time));
  if (time < GO_TICKS) return "GO!";
  return omen && omen[0] > time ? `CURSE IN ${secondsOf(omen[0] - time)}` : "";
}

class Hud {
  /** @param {Speaker} speaker */
  constructor(speaker) {
    this.speaker = speaker;
    this.banner = "";
    this.seconds = 0;
    this.chomps = 0;
  }

  /** @type {(setup: Json, mine: number) => void} */
  prepare(setup, mine) {
    for (const seat of [0, 1]) {
      const player = setup.players[seat];
      $(`seat${seat}`).classList.toggle("empty", !player);
      $(`seat${seat}`).classList.toggle("mine", seat === mine);
      setText(`name${seat}`, playerName(player, seat));
      setText(`score${seat}`, player ? 0 : "–");
      for (const id of [`ping${seat}`, `label${seat}`, "banner"]) setText(id, "");
    }
    setText("time", secondsOf(setup.length));
    pageState.remove("urgent");
    show({ compass: setup.state?.[4].curse });
  }

  /** @type {(timeline: Timeline, scene: Scene, running: boolean) => void} */
  update(timeline, scene, running) {
    const left = timeline.setup.length - Math.max(scene.time, 0);
    const seconds = secondsOf(left);
    const urgent = running && scene.time > 0 && left <= RULES.urgent_ticks;
    if (urgent && seconds && seconds !== this.seconds) this.speaker.play("urgent");
    this.seconds = seconds;
    setText("time", seconds);
    pageState.toggle("urgent", urgent);
    scene.scores.forEach((score, seat) => {
      setText(`score${seat}`, score);
      if (running) this.showLabel(timeline, scene, seat);
      else setText(`label${seat}`, "");
    });
    this.showBanner(running ? scene : null);
    this.showCurse(running ? scene.status : {});
  }

  /** @param {Partial<Status>} status */
  showCurse({ curse = WAYS.join(""), omen }) {
    WAYS.forEach((key, index) => {
      for (const id of [`compass${key}`, `pad${key}`]) setText(id, ARROWS[curse[index]]);
    });
    $("compass").classList.toggle("warning", Boolean(omen));
  }

  /** @param {Scene | null} scene */
  showBanner(scene) {
    const banner = scene ? bannerFor(scene) : "";
    if (banner && banner !== this.banner) this.speaker.play(banner === "GO!" ? "start" : "count");
    this.banner = banner;
    setText("banner", banner);
    $("banner").classList.toggle("omen", Boolean(scene?.status.omen));
  }

  /**
   * "YOU" shows players where they are, or will be, until they have had time to find themselves.
   * @type {(timeline: Timeline, scene: Scene, seat: number) => void}
   */
  showLabel({ seat: mine, board }, { players, status, time }, seat) {
    const { outFor, safe } = players[seat];
    const returning = outFor !== null && outFor > DEATH_TICKS;
    const you = seat === mine && (time < YOU_TICKS || returning || (safe && outFor === null));
    const words = [you && "YOU", status.it === seat && "IT"].filter(Boolean).join(" · ");
    setText(`label${seat}`, words);
    if (!words) return;
    const { x, y } = returning ? board.point(board.starts[seat]) : players[seat];
    const margin = words.length / 2.5;
    place($(`label${seat}`), clamp(x, margin, board.width - 1 - margin), y + (y < 3 ? 1.7 : -1.7));
  }

  /** @type {(timeline: Timeline, event: GameEvent) => void} */
  react({ seat: mine, board }, [kind, seat, tile, points]) {
    const theirs = mine !== WATCHER && seat === 1 - mine;
    if (kind !== "dot") this.speaker.play(kind, theirs ? 0.45 : 1);
    else if (!theirs) this.speaker.play(this.chomps++ % 2 ? "dot" : "otherDot", 0.6);
    if (kind === "caught" && seat === mine) optional(() => navigator.vibrate(180));
    const word = { refill: "REFILL!", tag: "TAG!", curse: "CURSED!" }[kind];
    if (kind === "dot" || !(word || points)) return;
    const text = word ?? (points > 0 ? `+${points}` : `−${-points}`);
    const float = make(`span.float.seat${seat}`, text);
    const { x, y } = board.point(tile);
    place(float, clamp(x, 1.5, board.width - 2.5), Math.max(y, 2));
    $("marks").append(float);
    setTimeout(() => float.remove(), 1100);
  }
}

/** @type {(element: HTMLElement, x: number, y: number) => void} */
function place(element, x, y) {
  const offset = (/** @type {number} */ tiles) => `calc(${tiles + 0.5} * var(--tile) - 50%)`;
  element.style.translate = `${offset(x)} ${offset(y)}`;
}

/** Shows a live round or a replay, at the frame rate. */
class Stage {
  /** @param {Speaker} speaker */
  constructor(speaker) {
    this.painter = new Painter();
    this.hud = new Hud(speaker);
    this.pacer = new FramePacer(RULES.frame_rate);
    /** @type {Timeline | undefined} The one that the painter and the scoreboard are set up for. */
    this.timeline = undefined;
  }

  /** What stands behind the lobby before any round. */
  showBackdrop() {
    this.painter.prepare(BACKDROP);
    this.hud.prepare({ players: [{}, {}], length: CONFIG.length }, WATCHER);
  }

  /** @type {(source: Live | ReplayPlayer, now: number) => void} */
  show(source, now) {
    if (!this.pacer.isDue(now) && !input("smooth").checked) return;
    const { timeline } = source;
    const { scene, events } = source.view(now);
    if (this.timeline !== timeline) {
      this.timeline = timeline;
      this.painter.prepare(timeline.board, timeline.setup.pictures);
      this.hud.prepare(timeline.setup, timeline.seat);
    }
    this.painter.draw(scene);
    this.hud.update(timeline, scene, !source.ended);
    for (const event of events) this.hud.react(timeline, event);
  }
}

// ---- Keys, d-pad, swipes and gamepads

/** @type {Record<string, Way>} By position, so that every keyboard layout works. */
const KEYS = {
  KeyW: "U",
  KeyA: "L",
  KeyS: "D",
  KeyD: "R",
  ArrowUp: "U",
  ArrowLeft: "L",
  ArrowDown: "D",
  ArrowRight: "R",
};
const GAMEPAD_BUTTONS = { U: 12, D: 13, L: 14, R: 15, confirm: 0 };
const SWIPE_PIXELS = 18;

class Devices {
  /** @param {Controls} controls @param {() => void} confirm */
  constructor(controls, confirm) {
    this.controls = controls;
    this.confirm = confirm;
    this.confirming = false;
    this.listenToKeys();
    this.listenToFingers();
  }

  listenToKeys() {
    addEventListener("keydown", (event) => this.keyDown(event));
    addEventListener("keyup", (event) => {
      if (event.key === "Meta") this.releaseAll(); // macOS hides key-ups while it is held
      this.hold(event.code, null);
    });
    addEventListener("blur", () => this.releaseAll());
    document.addEventListener("visibilitychange", () => this.releaseAll());
  }

  listenToFingers() {
    addEventListener("touchstart", () => pageState.add("touch"));
    pageState.toggle("touch", matchMedia("(pointer: coarse)").matches);
    this.track($("pad"), false, (event) => {
      const { left, top, width, height } = $("pad").getBoundingClientRect();
      return wayOf(event.clientX - left - width / 2, event.clientY - top - height / 2, width / 12);
    });
    this.track($("stage"), true, (event, anchor) => {
      const way = wayOf(event.clientX - anchor.x, event.clientY - anchor.y, SWIPE_PIXELS);
      if (way) Object.assign(anchor, { x: event.clientX, y: event.clientY });
      return way;
    });
    for (const way of WAYS) {
      // A screen reader or a keyboard clicks with no pointer.
      $(`pad${way}`).addEventListener("click", (event) => {
        if (event.detail === 0) for (const step of [way, null]) this.hold("click", step);
      });
    }
  }

  /** @type {(source: string, way: Way | null, keepGoing?: boolean) => void} */
  hold(source, way, keepGoing = false) {
    if (way) this.controls.press(source, way);
    else this.controls.release(source, keepGoing || prefs.get("keepGoing"), performance.now());
    const held = [...this.controls.held.values()];
    for (const key of WAYS) $(`pad${key}`).classList.toggle("held", held.includes(key));
  }

  releaseAll() {
    for (const source of [...this.controls.held.keys()]) this.hold(source, null);
  }

  /** @param {KeyboardEvent} event */
  keyDown(event) {
    const target = event.target instanceof Element ? event.target : document.body;
    if (target.closest("input, select, dialog[open]")) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.code in KEYS) {
      if (!pageState.contains("menu")) event.preventDefault();
      this.hold(event.code, KEYS[event.code]);
    } else if (event.key === "Enter" && !event.repeat && !target.closest("button, a")) {
      this.confirm();
    }
  }

  /**
   * Follow each finger on a surface. It steers until it is lifted, wherever it slides.
   * @param {HTMLElement} surface
   * @param {boolean} keepGoing
   * @param {(event: PointerEvent, anchor: Point) => Way | null} read
   */
  track(surface, keepGoing, read) {
    /** @type {Map<number, Point>} */
    const anchors = new Map();
    const move = (/** @type {PointerEvent} */ event) => {
      const anchor = anchors.get(event.pointerId);
      const way = anchor && read(event, anchor);
      if (way) this.hold(`pointer${event.pointerId}`, way);
    };
    const lift = (/** @type {PointerEvent} */ event) => {
      if (anchors.delete(event.pointerId)) this.hold(`pointer${event.pointerId}`, null, keepGoing);
    };
    surface.addEventListener("pointerdown", (event) => {
      anchors.set(event.pointerId, { x: event.clientX, y: event.clientY });
      move(event);
    });
    addEventListener("pointermove", move);
    addEventListener("pointerup", lift);
    addEventListener("pointercancel", lift);
    for (const nuisance of ["contextmenu", "touchstart"]) {
      surface.addEventListener(nuisance, (event) => event.preventDefault()); // zoom, menu, loupe
    }
  }

  pollGamepads() {
    const pads = [...(optional(() => navigator.getGamepads()) ?? [])].filter((pad) => pad !== null);
    const pressed = (/** @type {number} */ button) =>
      pads.some((pad) => pad.buttons[button]?.pressed);
    const stick = pads.map(({ axes }) => wayOf(axes[0] ?? 0, axes[1] ?? 0, 0.5)).find(Boolean);
    for (const way of WAYS) {
      const [source, down] = [`gamepad${way}`, pressed(GAMEPAD_BUTTONS[way]) || stick === way];
      if (down !== this.controls.held.has(source)) this.hold(source, down ? way : null);
    }
    if (pressed(GAMEPAD_BUTTONS.confirm) && !this.confirming) this.confirm();
    this.confirming = pressed(GAMEPAD_BUTTONS.confirm);
  }
}

// ---- The connection

const TICKET_KEY = `pacman.ticket.${CONFIG.room}`;
const FINAL_ERRORS = ["replaced", "version", "bad-room"];
const PARTING_ERRORS = [...FINAL_ERRORS, "stopped", "full"];

/** Stays connected: notices silence, retries, and reloads when the server has restarted. */
class Connection {
  /**
   * @param {() => Json} hello
   * @param {(message: any) => void} onMessage
   * @param {() => void} onChange
   */
  constructor(hello, onMessage, onChange) {
    this.hello = hello;
    this.onMessage = onMessage;
    this.onChange = onChange;
    /** @type {WebSocket | null} */
    this.socket = null;
    /** @type {Json | null} Why the server sent this page away. */
    this.parting = null;
    this.online = false;
    this.failures = this.deadline = this.helloAt = 0;
    // The ticket is in storage only between a page and its reload, so a duplicated tab has none.
    this.ticket = optional(() => sessionStorage.getItem(TICKET_KEY)) ?? "";
    const takeTicket = () => optional(() => sessionStorage.removeItem(TICKET_KEY));
    takeTicket();
    addEventListener("pageshow", takeTicket);
    addEventListener("pagehide", () =>
      optional(() => sessionStorage.setItem(TICKET_KEY, this.ticket)),
    );
    addEventListener("online", () => this.socket ?? this.open());
    setInterval(() => {
      if (performance.now() > this.deadline) this.socket ? this.lose() : this.open();
    }, 100);
  }

  open() {
    if (FINAL_ERRORS.includes(this.parting?.code)) return;
    const query = `${ROOM_QUERY}&key=${CONFIG.key}`;
    this.socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws?${query}`);
    this.deadline = performance.now() + Math.min(2500 + 1000 * this.failures, 8000);
    this.socket.onopen = () => {
      this.helloAt = performance.now();
      this.send("hello", { ...this.hello(), version: CONFIG.version, ticket: this.ticket });
    };
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    this.socket.onclose = () => this.lose();
  }

  /** @type {(type: string, fields?: Json) => void} */
  send(type, fields = {}) {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    this.socket.send(JSON.stringify({ type, ...fields }));
  }

  /** @param {any} message */
  receive(message) {
    this.deadline = performance.now() + RULES.silence_ticks * RULES.tick_ms;
    if (message.type === "ping") this.send("pong", { id: message.id });
    if (message.type === "welcome") {
      Object.assign(this, { online: true, failures: 0, parting: null, ticket: message.ticket });
    }
    if (message.type === "error" && PARTING_ERRORS.includes(message.code)) this.parting = message;
    else if (message.code !== "silent") this.onMessage(message);
  }

  lose() {
    if (this.socket) Object.assign(this.socket, { onopen: null, onmessage: null, onclose: null });
    this.socket?.close(4000); // not 1000 or 1001, so that the server expects this page back
    this.socket = null;
    this.online = false;
    this.deadline = performance.now() + Math.min(200 * this.failures++, 2000);
    this.onChange();
    if (this.failures > 1) optional(() => this.reloadIfRestarted());
  }

  /** A new run has a new page key, and perhaps a new PIN that a tunnel's gate now asks for. */
  async reloadIfRestarted() {
    const reply = await fetch(`/healthz?${ROOM_QUERY}`, {
      redirect: "manual",
      signal: AbortSignal.timeout(3000),
    });
    const answered = reply.status < 400 || [401, 403].includes(reply.status);
    if (answered && !(await reply.text()).includes(CONFIG.run)) location.reload();
  }
}

// ---- The card: lobby and result

/** @type {Record<string, string>} Rows that every result has. A mode's own awards follow them. */
const SOURCES = { dot: "Dots", bonus: "Bonus dots", ghost: "Ghosts", caught: "Caught" };
/** @type {Record<string, string>} */
const ENDINGS = { left: "left the round", dropped: "lost the connection", idle: "sat idle" };

/** A `room` message, seen from one visitor's place in it. */
class Standing {
  /**
   * @param {Json & {seats: number[], people: Json[]}} room
   * @param {number} id
   * @param {number[]} players The ids in the round.
   */
  constructor(room, id, players) {
    this.room = room;
    this.id = id;
    this.seat = room.seats.indexOf(id);
    this.queued = room.queue.indexOf(id) + 1; // 1 is next, and 0 is not in the queue
    this.inRound = !["lobby", "result"].includes(room.phase);
    this.playing = this.inRound && players.includes(id);
    this.seated = room.seats.map((seated) => room.people.find((person) => person.id === seated));
    this.opponent = this.seat < 0 ? undefined : this.seated[1 - this.seat];
    this.alone = this.seat >= 0 && !this.opponent;
    this.onlyWatching = this.seat < 0 && !this.queued;
    const inLobby = room.phase === "lobby";
    const playsAlone = players.length === 1 && players[0] === id;
    this.keepsFriendWaiting = Boolean(this.opponent) && playsAlone && !inLobby;
    const awaited = Boolean(inLobby ? this.opponent : this.opponent?.rematch);
    this.called = awaited && !this.seated[this.seat]?.ready;
  }

  /** What a visitor with no part in this round is waiting for. */
  get watchingText() {
    if (this.seat >= 0) return "Watching. You play next.";
    return this.queued ? `Watching. You are number ${this.queued} in the queue.` : "Watching.";
  }
}

class Card {
  /** @param {Connection} connection */
  constructor(connection) {
    for (const { name: mode } of RULES.modes) {
      const choice = makeButton(capital(mode), () => connection.send("mode", { mode }));
      $("modes").append(Object.assign(choice, { id: `mode-${mode}` }));
    }
    for (const level of RULES.levels) {
      $("level").append(new Option(capital(level), level, false, level === prefs.get("level")));
    }
    $("level").addEventListener("change", () => prefs.set("level", input("level").value));
    onClick({ cpu: () => connection.send("cpu", { level: input("level").value }) });
  }

  /** Press the first button on offer, as Enter does. */
  confirm() {
    if (document.querySelector("dialog[open]")) return;
    const buttons = ["rematch", "solo", "cpu", "sit"].map($);
    buttons.find((button) => button.offsetParent)?.click();
  }

  /** @type {(standing: Standing, timeline: Timeline | undefined) => void} */
  render(standing, timeline) {
    const { result, problem } = standing.room;
    show({ seats: !result, invite: !result, breakdown: result, "watch-last": result?.replay });
    const theirs = result?.kind === "solo" && timeline?.seat === WATCHER;
    const tied = result?.winner === null && result.kind !== "solo";
    setText("headline", theirs ? "SOLO SCORE" : (result?.headline ?? "PAC-MAN DUEL"));
    $("headline").className = tied ? "" : `seat${result?.winner ?? 0}`;
    setText("verdict", result && timeline ? verdictOf(result, timeline) : "");
    setText("prospect", result ? prospectAfterResult(standing) : prospectInLobby(standing));
    setText("problem", result?.problem || problem);
    if (result && timeline) this.renderBreakdown(result, timeline.setup.players);
    this.renderChoices(standing);
    this.renderPeople(standing);
  }

  /** @param {Standing} standing */
  renderChoices({ room, seat, seated, alone, opponent, onlyWatching }) {
    const { result, starts_in: startsIn } = room;
    const mode = RULES.modes.find(({ name }) => name === room.mode);
    const again = result && result.kind !== "solo" && seat >= 0 && startsIn === null;
    show({
      rematch: again && (result.kind === "cpu" ? alone : opponent),
      solo: alone && mode?.solo,
      wait: alone && !result && startsIn !== null,
      sit: onlyWatching,
      "cpu-row": alone,
    });
    $("rematch").setAttribute("aria-pressed", String(Boolean(seated[seat]?.rematch)));
    for (const { name } of RULES.modes) {
      input(`mode-${name}`).disabled = seat < 0;
      $(`mode-${name}`).setAttribute("aria-pressed", String(name === room.mode));
    }
    setText("mode-summary", mode?.summary);
  }

  /** @type {(result: {breakdown: Json[], scores: number[]}, players: Json[]) => void} */
  renderBreakdown({ breakdown, scores }, players) {
    const paid = breakdown.flatMap((earned) =>
      Object.keys(earned).filter((kind) => earned[kind][1]),
    );
    const sources = [...new Set([...Object.keys(SOURCES), ...paid])].map((kind) => {
      const cells = breakdown.map(({ [kind]: [times, points] = [0, 0] }, seat) => {
        const counted = times && kind in SOURCES && kind !== "dot";
        return make(`td.seat${seat}`, make("small", counted ? `×${times} ` : ""), `${points}`);
      });
      return make("tr", make("th", SOURCES[kind] ?? capital(kind)), ...cells);
    });
    const names = players.map((who, seat) =>
      make(`th.seat${seat}`, make("bdi", playerName(who, seat))),
    );
    const totals = scores.map((score, seat) => make(`td.seat${seat}`, `${score}`));
    $("breakdown").replaceChildren(
      make("tr", make("th"), ...names),
      ...sources,
      make("tr", make("th", "Score"), ...totals),
    );
  }

  /** @param {Standing} standing */
  renderPeople({ room: { people, crowd }, id, seated }) {
    seated.forEach((person, seat) => {
      const remark = person?.id === id ? " (you)" : person?.ready ? "" : " (away)";
      setText(`sitter${seat}`, person ? nameOf(person) + remark : "waiting…");
      $(`sitter${seat}`).parentElement?.classList.toggle("empty", !person);
    });
    const chips = people.map((who) =>
      make("li", make("bdi", nameOf(who)), who.wins ? ` ★${who.wins}` : ""),
    );
    if (crowd > people.length) chips.push(make("li", `+${crowd - people.length}`));
    $("people").replaceChildren(...(crowd > seated.filter(Boolean).length ? chips : []));
  }
}

/** @type {(standing: Standing) => string} */
function prospectInLobby({ room, seat, seated, opponent, watchingText }) {
  const away = seated.findIndex((person) => person && !person.ready);
  if (seat < 0) return watchingText;
  if (room.starts_in === null) return "Waiting for a friend…";
  if (!opponent) return `Solo starts in ${room.starts_in} s`;
  if (away < 0) return "Here we go!";
  return `Calling Player ${away + 1}. The duel starts in ${room.starts_in} s`;
}

/** @type {(standing: Standing) => string} */
function prospectAfterResult({ room, seat, seated, opponent, watchingText }) {
  const rule = room.result.winner === null ? "The longer-seated player yields. " : "Winner stays. ";
  const rotating = room.queue.length && room.result.kind === "duel";
  if (room.starts_in !== null) return `${rotating ? rule : ""}Next round in ${room.starts_in} s`;
  if (seat < 0) return watchingText;
  if (!opponent) return room.result.kind === "duel" ? "The other seat is free." : "";
  if (seated[seat]?.rematch) return `You accepted. Waiting for Player ${2 - seat}…`;
  return opponent.rematch ? `Player ${2 - seat} wants a rematch!` : "";
}

/** @type {(standing: Standing) => string} */
function noticeInRound({ room, seated, playing, opponent, keepsFriendWaiting, watchingText }) {
  const dropped = seated.findIndex((person) => person && !person.connected);
  if (dropped >= 0) return `Player ${dropped + 1}: Reconnecting…`;
  if (keepsFriendWaiting && opponent) return `Waiting to play: ${nameOf(opponent)}`;
  if (!playing) return watchingText;
  const watchers = room.crowd - seated.filter(Boolean).length;
  return watchers ? `${watchers} watching` : "";
}

/** @type {(mode: string, length: number) => string} */
const bestKey = (mode, length) => `best.${mode}.${length}`;
/** @type {(mode: string, length: number, other?: number) => number} This browser's, or `other`. */
const bestScore = (mode, length, other) =>
  Math.max(prefs.get(bestKey(mode, length)) ?? 0, other ?? 0);

/** @type {(result: Json, timeline: Timeline) => string} */
function verdictOf({ kind, reason, winner, tally, scores, bests }, { setup, seat }) {
  if (kind === "solo") {
    const best = bestScore(setup.mode, setup.length, bests[0]);
    return seat === 0 ? `${scores[0]} · Personal best: ${best}` : `${scores[0]}`;
  }
  const loser = winner === null ? "Both players" : `Player ${2 - winner}`;
  const ending = reason in ENDINGS ? `${loser} ${ENDINGS[reason]}. ` : "";
  return `${ending}Rounds won: ${tally.join(" – ")}`;
}

// ---- Sharing

const NOT_SHARED =
  "Only this computer can join: open a second tab, or host with ./start.sh to invite a friend.";

function setUpSharing() {
  setText("url", CONFIG.url);
  setText("pin", CONFIG.pin || "none");
  const { qr, shared } = CONFIG;
  const hint = qr.length
    ? "Scan to join, or send the link above."
    : "Send a friend the link above.";
  setText("invite-hint", shared ? hint : NOT_SHARED);
  show({ qr: qr.length, "share-link": "share" in navigator });
  const pen = penOf(Object.assign($("qr"), { width: qr.length + 6, height: qr.length + 6 }));
  qr.forEach((row, y) => {
    for (const { index } of row.matchAll(/1/g)) pen.fillRect(index + 3, y + 3, 1, 1);
  });
  const text = CONFIG.pin && CONFIG.link === CONFIG.url ? `PIN: ${CONFIG.pin}` : "";
  onClick({
    "share-link": () =>
      optional(() => navigator.share({ title: "Pac-Man Duel", text, url: CONFIG.link })),
    async "copy-link"() {
      try {
        await navigator.clipboard.writeText(`${CONFIG.link} ${text}`.trim());
        toast("Copied.");
      } catch {
        getSelection()?.selectAllChildren($("share-text")); // plain HTTP has no clipboard
        toast("Selected: now copy it.");
      }
    },
  });
}

// ---- Chat

const EMOTES = ["👋", "😂", "😱", "😎", "👏", "GG"];
const CHAT_LINES = 100;

class Chat {
  /** @param {Connection} connection @param {Speaker} speaker */
  constructor(connection, speaker) {
    this.speaker = speaker;
    this.id = 0;
    /** @type {Json[]} */
    this.lines = [];
    this.draft = "";
    for (const text of EMOTES) {
      const send = () => {
        this.draft = "";
        connection.send("chat", { text });
        if (document.body.matches(".touch.steering")) this.toggle(false); // it covers the d-pad
      };
      $("emotes").append(makeButton(text, send));
    }
    input("chat-text").maxLength = RULES.chat_length;
    $("chat-form").addEventListener("submit", (event) => {
      event.preventDefault();
      if (!connection.online) return toast("Not connected: your message was not sent.");
      this.draft = input("chat-text").value;
      connection.send("chat", { text: this.draft });
      input("chat-text").value = "";
      if (!pageState.contains("menu")) $("chat-text").blur(); // back to steering
    });
    onClick({
      "open-chat": () => this.toggle(Boolean($("chat").hidden)),
      "close-chat": () => this.toggle(false),
    });
    addEventListener("keydown", (event) => event.key === "Escape" && this.toggle(false));
  }

  /** @param {boolean} open */
  toggle(open) {
    show({ chat: open });
    $("open-chat").setAttribute("aria-expanded", String(open));
    if (!open) return;
    $("open-chat").classList.remove("unread");
    for (const note of document.querySelectorAll(".toast")) note.remove();
    $("chat-log").scrollTop = $("chat-log").scrollHeight;
    if (!pageState.contains("touch")) $("chat-text").focus();
  }

  /** Give back a line that the server refused. */
  restore() {
    input("chat-text").value ||= this.draft;
  }

  /** @param {Json} line */
  add(line) {
    this.render([...this.lines, line].slice(-CHAT_LINES));
    if (line.id === this.id || this.mutedLines().includes(line)) return;
    this.speaker.play("chat", 0.5);
    if (!$("chat").hidden) return;
    $("open-chat").classList.add("unread");
    toast(make("bdi", nameOf(line)), ": ", make("bdi", line.text));
  }

  mutedLines() {
    const voices = new Set(prefs.get("mutedVoices"));
    return this.lines.filter(({ id, voice }) => id !== this.id && voices.has(voice));
  }

  /** @param {string} voice */
  toggleMute(voice) {
    const muted = new Set(prefs.get("mutedVoices"));
    if (!muted.delete(voice)) muted.add(voice);
    prefs.set("mutedVoices", [...muted]);
    this.render(this.lines);
  }

  /** @param {Json[]} lines A muted voice keeps one, with no words on it, to be unmuted from. */
  render(lines) {
    this.lines = lines;
    const muted = this.mutedLines();
    const shown = lines.filter((line) => {
      return !muted.includes(line) || line === muted.find(({ voice }) => voice === line.voice);
    });
    $("chat-log").replaceChildren(...shown.map((line) => this.itemFor(line, muted.includes(line))));
    $("chat-log").scrollTop = $("chat-log").scrollHeight;
  }

  /** @type {(line: Json, muted: boolean) => HTMLElement} */
  itemFor(line, muted) {
    const [action, words] = muted ? ["Unmute", "(muted)"] : ["Mute", line.text];
    const button = makeButton(action, () => this.toggleMute(line.voice));
    Object.assign(button, { ariaLabel: `${action} ${nameOf(line)}`, hidden: line.id === this.id });
    return make("li", make("p", make("bdi.author", nameOf(line)), " ", make("bdi", words)), button);
  }
}

// ---- The dialogs: rooms, records and options

/** @type {(room: Json) => HTMLElement} */
function roomLink({ name, crowd }) {
  const href = name === CONFIG.main_room ? "/" : `/?${new URLSearchParams({ room: name })}`;
  return Object.assign(make("a", make("bdi", name), ` (${crowd})`), { href });
}

/** @param {Json[]} rooms */
function renderRooms(rooms) {
  const others = rooms.filter(({ name }) => name !== CONFIG.room);
  const fingerprint = JSON.stringify(others);
  if ($("room-list").dataset.shown === fingerprint) return; // or a focused link would be lost
  $("room-list").dataset.shown = fingerprint;
  const items = others.map((room) => make("li", roomLink(room), make("small", ` ${room.mode}`)));
  $("room-list").replaceChildren(...items);
  $("other-rooms").replaceChildren(...others.slice(0, 3).map(roomLink));
  if (others.length) $("other-rooms").prepend("Also open:");
  else $("room-list").append(make("li", "No other room is open."));
}

/** @type {(record: Json, cinema: Cinema) => HTMLElement} */
function recordRow({ rank, name, picture, bot, best, wins, replay, you }, cinema) {
  return make(
    you ? "tr.you" : "tr",
    make("td", `${rank}`),
    make(
      "td",
      pictureCanvas(picture) ?? "",
      make("bdi", nameOf({ name: name || "Anonymous", bot })),
    ),
    make("td", `${best}`),
    make("td", `${wins}`),
    make("td", replay ? makeButton("Watch", () => cinema.fetch(replay)) : ""),
  );
}

/** @type {(records: {boards: Record<string, Json[]>, problem: string}, cinema: Cinema) => void} */
function renderRecords({ boards, problem }, cinema) {
  $("boards").replaceChildren(make("p.problem", problem));
  for (const { name: mode } of RULES.modes) {
    const head = make("tr", ...["#", "Name", "Best", "Wins", ""].map((title) => make("th", title)));
    const rows = (boards[mode] ?? []).map((record) => recordRow(record, cinema));
    const best = bestScore(mode, RULES.round_ticks, boards[mode]?.find(({ you }) => you)?.best);
    $("boards").append(
      make("h3", capital(mode), make("small", best ? ` Your best: ${best}` : "")),
      rows.length ? make("table", head, ...rows) : make("p.dim", "No scores yet."),
    );
  }
}

function ownProfile() {
  if (!prefs.get("token")) prefs.set("token", crypto.getRandomValues(new Uint32Array(6)).join("-"));
  return {
    token: prefs.get("token"),
    name: prefs.get("name") ?? "",
    picture: prefs.get("picture") ?? "",
  };
}

/** @param {Connection} connection */
function setUpDialogs(connection) {
  const preview = () => {
    $("portrait").replaceChildren(pictureCanvas(ownProfile().picture) ?? "");
    show({ "drop-picture": ownProfile().picture });
  };
  /** @type {(key: string, value: string) => void} */
  const change = (key, value) => {
    prefs.set(key, value);
    connection.send("profile", { name: ownProfile().name, picture: ownProfile().picture });
    preview();
  };
  preview();
  setText("room-name", CONFIG.room);
  input("new-room").maxLength = RULES.room_name_length;
  Object.assign(input("name"), { value: ownProfile().name, maxLength: RULES.name_length });
  let typing = 0; // a friend may arrive before the field is left
  for (const [event, delay] of Object.entries({ input: 800, change: 0 })) {
    $("name").addEventListener(event, () => {
      clearTimeout(typing);
      typing = setTimeout(() => change("name", input("name").value), delay);
    });
  }
  onClick({ "drop-picture": () => change("picture", "") });
  onFile("photo", (file) =>
    shrinkPhoto(file).then(
      (picture) => change("picture", picture),
      () => toast("This browser cannot open that file as a picture."),
    ),
  );
  for (const key of ["smooth", "keepGoing"]) {
    input(key).checked = Boolean(prefs.get(key));
    $(key).addEventListener("change", () => prefs.set(key, input(key).checked));
  }
}

/** @type {(id: string, handle: (file: File) => Promise<unknown>) => void} */
function onFile(id, handle) {
  $(`choose-${id}`).addEventListener("click", () => $(id).click());
  $(id).addEventListener("change", async () => {
    for (const file of input(id).files ?? []) await handle(file);
    input(id).value = ""; // so that the same file can be chosen again
  });
}

// ---- Watching a replay

class ReplayPlayer {
  /** @param {string} text @param {string} name */
  constructor(text, name) {
    const { timeline, result } = parseReplay(text, CONFIG.replay, RULES);
    this.timeline = timeline;
    this.headline = result.headline;
    this.time = 0;
    this.paused = false;
    this.viewedAt = performance.now();
    const download = /** @type {HTMLAnchorElement} */ ($("download"));
    URL.revokeObjectURL(download.href);
    Object.assign(download, { href: URL.createObjectURL(new Blob([text])), download: name });
    input("seek").max = String(timeline.latest.tick);
    $("seek").oninput = () => this.seek(input("seek").valueAsNumber);
    $("pause").onclick = () => {
      if (this.ended) this.seek(0);
      else this.paused = !this.paused;
    };
    this.drawChart(timeline.known);
  }

  get ended() {
    return this.time >= this.timeline.latest.tick;
  }

  /** @param {number} tick */
  seek(tick) {
    this.time = tick;
    this.timeline.announced.clear();
  }

  /** @param {State[]} states */
  drawChart(states) {
    const scores = states.map(({ players }) => players.map(({ score }) => score));
    const top = scores.reduce((most, both) => Math.max(most, ...both), 1);
    for (const seat of [0, 1]) {
      const line = scores.filter((both) => seat in both).map((both) => both[seat]);
      const points = line.map(
        (score, tick) => `${tick / (line.length - 1 || 1)},${1 - score / top}`,
      );
      $(`line${seat}`).setAttribute("points", points.join(" "));
    }
  }

  /** @type {(now: number) => {scene: Scene, events: GameEvent[]}} */
  view(now) {
    const speed = this.paused ? 0 : Number(input("speed").value);
    const elapsed = clamp(now - this.viewedAt, 0, 250); // a hidden tab resumes where it was
    this.time = Math.min(this.time + (speed * elapsed) / RULES.tick_ms, this.timeline.latest.tick);
    this.viewedAt = now;
    input("seek").value = String(this.time);
    setText("pause", this.ended ? "Again" : this.paused ? "Play" : "Pause");
    setText("replay-title", this.ended ? this.headline : `Replay · ${this.timeline.setup.mode}`);
    const events = speed ? this.timeline.freshEvents(this.time, this.time) : [];
    return { scene: this.timeline.scene(this.time, this.time), events };
  }
}

/** Opens and closes replays, from the host or from a file. */
class Cinema {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {ReplayPlayer | undefined} */
    this.replay = undefined;
    onClick({ "close-replay": () => this.close() });
    onFile("replay-file", async (file) => {
      if (file.size > RULES.replay_bytes) toast("That file is too large to be a replay.");
      else await this.open(file.text(), file.name);
    });
  }

  /** @param {string} name */
  fetch(name) {
    const text = fetch(`/replays/${name}?${ROOM_QUERY}`).then(async (reply) => {
      if (!reply.ok) throw new Error((await reply.json()).message);
      return reply.text();
    });
    return this.open(text, name);
  }

  /** @type {(text: Promise<string>, name: string) => Promise<void>} */
  async open(text, name) {
    try {
      const replay = new ReplayPlayer(await text, name);
      if (pageState.contains("steering")) return; // a round began while it loaded
      dialog("records").close();
      this.replay = replay;
      this.onChange();
      $("pause").focus();
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
    }
  }

  close() {
    if (!this.replay) return;
    this.replay = undefined;
    this.onChange();
  }
}

// ---- The page: it hands each message and each steer to the parts above

const ROOM_LIST_MS = 2500;
const SETTLE_MS = 800;

class App {
  id = 0;
  /** @type {Standing | undefined} */
  standing;
  /** @type {Live | undefined} */
  live;
  /** @type {Promise<WakeLockSentinel> | undefined} */
  wakeLock;
  waitsForFriend = false;
  clock = new Clock(RULES.tick_ms);
  speaker = new Speaker();
  stage = new Stage(this.speaker);
  cinema = new Cinema(() => this.onReplay());
  connection = new Connection(
    () => this.hello(),
    (message) => this.receive(message),
    () => this.render(),
  );
  card = new Card(this.connection);
  chat = new Chat(this.connection, this.speaker);
  controls = new Controls((steer) => this.steer(steer));
  devices = new Devices(this.controls, () => this.card.confirm());

  start() {
    setUpSharing();
    setUpDialogs(this.connection);
    this.stage.showBackdrop();
    this.wireButtons();
    document.addEventListener("visibilitychange", () => this.reportReady());
    setInterval(() => this.askForRooms(), ROOM_LIST_MS);
    this.connection.open();
    this.frame();
  }

  /** Runs at the display's rate, so that input is read at once however seldom the stage draws. */
  frame() {
    requestAnimationFrame(() => this.frame());
    const [source, now] = [this.cinema.replay ?? this.live, performance.now()];
    this.devices.pollGamepads();
    this.controls.update(now);
    if (source) this.stage.show(source, now);
  }

  wireButtons() {
    // Enter should start a round, not press again whatever the mouse last clicked.
    const dropFocus = (/** @type {MouseEvent} */ { detail, target }) => {
      if (detail && target instanceof HTMLButtonElement && !target.closest("dialog")) target.blur();
    };
    addEventListener("click", dropFocus, { capture: true });
    for (const button of document.querySelectorAll("button")) {
      const { send } = button.dataset;
      if (send) button.addEventListener("click", () => this.connection.send(send));
    }
    onClick({
      reload: () => location.reload(),
      "watch-last": () => this.cinema.fetch(this.standing?.room.result.replay),
      wait: () => {
        this.waitsForFriend = true;
      },
    });
    for (const name of ["rooms", "records", "options"]) {
      $(name).addEventListener("close", () => this.reportReady());
      $(`open-${name}`).addEventListener("click", () => {
        dialog(name).showModal();
        this.reportReady();
      });
    }
  }

  // To the server

  /** @param {Steer} steer */
  steer(steer) {
    if (!this.live || this.live.ended || this.live.timeline.seat === WATCHER) return;
    this.connection.send("input", { steer, tick: this.live.steer(steer, performance.now()) });
  }

  /** @returns {Json} */
  hello() {
    return { ...ownProfile(), ready: this.ready, watch: this.standing?.onlyWatching };
  }

  /** Someone busy with a dialog or a replay is not ready for a round to start. */
  get ready() {
    return !document.hidden && !this.cinema.replay && !document.querySelector("dialog[open]");
  }

  reportReady() {
    this.connection.send("ready", { ready: this.ready });
    this.keepScreenOn();
  }

  askForRooms() {
    const wanted = dialog("rooms").open || this.standing?.room.phase === "lobby";
    if (wanted && !document.hidden) this.connection.send("rooms");
  }

  // From the server

  /** @param {any} message */
  receive(message) {
    const now = performance.now();
    if (Array.isArray(message)) return this.live?.receive(message, now);
    switch (message.type) {
      case "welcome":
        return this.onWelcome(message, now);
      case "round":
        return this.onRound(message, now);
      case "room":
        return this.onRoom(message);
      case "ping":
        return this.onPing(message.ms);
      case "chat":
        return this.chat.add(message);
      case "rooms":
        return renderRooms(message.rooms);
      case "records":
        return renderRecords(message, this.cinema);
      case "error":
        if (message.code === "chat-rate") this.chat.restore();
        return toast(message.message);
    }
  }

  /** @type {(welcome: Json, now: number) => void} */
  onWelcome({ id, chat }, now) {
    this.id = this.chat.id = id;
    this.chat.render(chat);
    this.clock.noteRoundTrip(now - this.connection.helloAt);
    if (this.waitsForFriend) this.connection.send("wait");
    this.connection.send("rooms");
  }

  /** @type {(setup: Json, now: number) => void} */
  onRound(setup, now) {
    const seat = setup.ids.indexOf(this.id);
    this.live = new Live(new Timeline(setup, RULES, seat), this.clock, now);
    if (seat === WATCHER) return;
    this.waitsForFriend = false;
    if (setup.state[0] < 0) {
      this.clearTheWay();
      if (!this.controls.held.size) this.controls.change("stop");
    }
    if (this.controls.steer !== "stop") this.steer(this.controls.steer);
  }

  /** A player's round is starting: nothing may cover the maze or keep the keys. */
  clearTheWay() {
    for (const open of document.querySelectorAll("dialog")) open.close();
    this.cinema.close();
    if (getComputedStyle($("chat")).gridColumnStart !== "chat") this.chat.toggle(false);
    const focused = document.activeElement;
    const midSentence = focused === $("chat-text") && input("chat-text").value;
    if (focused instanceof HTMLElement && !midSentence) focused.blur();
  }

  /** @param {Standing["room"]} room */
  onRoom(room) {
    const before = this.standing;
    this.standing = new Standing(room, this.id, this.live?.timeline.setup.ids ?? []);
    if (this.live) this.live.ended = !["countdown", "playing"].includes(room.phase);
    const justEnded = room.result && !before?.room.result;
    if (justEnded && this.live) this.onResult(room.result, this.live.timeline);
    if (this.standing.called && !before?.called) {
      this.speaker.play("call");
      toast("The other player is ready, and waiting for you.");
    }
    if (this.standing.playing !== before?.playing) this.keepScreenOn();
    if (before?.playing && !this.standing.playing) {
      pageState.add("settling"); // the card appears under a thumb that was steering
      setTimeout(() => pageState.remove("settling"), SETTLE_MS);
    }
    this.render();
  }

  /** @type {(result: Json, timeline: Timeline) => void} */
  onResult(result, timeline) {
    const { seat } = timeline;
    const { mode, length } = timeline.setup;
    if (seat !== WATCHER)
      prefs.set(bestKey(mode, length), bestScore(mode, length, result.scores[seat]));
    this.speaker.play(seat !== WATCHER && result.winner === 1 - seat ? "lose" : "win");
    const scores = result.scores.join(" to ");
    setText("announcer", `${result.headline}. ${scores}. ${verdictOf(result, timeline)}`);
  }

  /** @param {(number | null)[]} roundTrips */
  onPing(roundTrips) {
    roundTrips.forEach((ms, seat) => {
      if (ms === null) return;
      if (seat === this.live?.timeline.seat) this.clock.noteRoundTrip(ms);
      if (!this.cinema.replay) setText(`ping${seat}`, `${ms} ms`);
    });
  }

  // The page around the maze

  /** The browser lets go of the lock whenever the page is hidden. */
  keepScreenOn() {
    optional(() => this.wakeLock?.then((lock) => lock.release()));
    const wanted = this.standing?.playing && !document.hidden;
    this.wakeLock = wanted ? optional(() => navigator.wakeLock.request("screen")) : undefined;
  }

  onReplay() {
    if (!this.cinema.replay && !this.live) this.stage.showBackdrop();
    this.reportReady();
    this.render();
  }

  /** Everything that changes with the room or the connection, not with time. */
  render() {
    const { standing } = this;
    const { replay } = this.cinema;
    const { online, parting, failures } = this.connection;
    const menu = !replay && !standing?.inRound;
    pageState.toggle("menu", menu);
    pageState.toggle("steering", Boolean(standing?.playing));
    document.title = standing?.called ? "▶ Your duel is starting!" : "Pac-Man Duel";
    setText("outage-text", parting?.message ?? "Reconnecting…");
    show({ "replay-bar": replay, notice: !replay, card: menu && standing && online });
    show({ outage: !online && !replay, reload: parting || failures > 5 });
    if (!standing) return;
    const { seat, queued, onlyWatching, keepsFriendWaiting } = standing;
    show({ leave: seat >= 0, "just-watch": queued, join: onlyWatching && !menu });
    show({ duel: keepsFriendWaiting });
    setText("notice-text", standing.inRound ? noticeInRound(standing) : "");
    if (menu) this.card.render(standing, this.live?.timeline);
    else setText("announcer", "");
  }
}

const app = new App();
app.start();
"""

# ---- Putting the page together

PAGE_SCRIPT: Final = CORE_JS + SHELL_JS


def fill(template: str, **slots: str) -> bytes:
    """One pass, so that nothing put in a slot is read as a slot."""
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: slots[slot[1]], template).encode(errors="replace")


def render_page(config: Json) -> bytes:
    escaped = json.dumps(config).replace("<", r"\u003c")
    return fill(PAGE_HTML, css=PAGE_CSS, script=PAGE_SCRIPT, config=escaped)


def render_gate(refusal: Refusal, room: str) -> bytes:
    """The small page for a visitor who cannot come in yet."""
    return fill(
        GATE_HTML,
        css=PAGE_CSS,
        message=html.escape(str(refusal)),
        room=html.escape(room),
        form="" if refusal.code in ("pin", "rate") else "hidden",
        home="" if refusal.code == "bad-room" else "hidden",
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
# WIRE: one WebSocket. It is metered from its first byte, and writing to it never waits.
# ==================================================================================================

READ_BYTES: Final = 128  # at a time, as one large read can hold thousands of tiny frames
ODD_FRAME_COST: Final = 512  # extra bytes charged for all but whole text, as a ping costs a write
HEADER_BYTE_COST: Final = 1 / 8
GOODBYE_SECONDS: Final = 0.5


def packet(*texts: str) -> bytes:
    """Messages as they go on the wire. A server's frames are the same bytes for everyone."""
    return b"".join([Frame(Opcode.TEXT, text.encode()).serialize(mask=False) for text in texts])


class Socket(ServerConnection, asyncio.BufferedProtocol):
    """`doorway` holds the connections that are not yet WebSockets, oldest first."""

    def __init__(self, *args: Any, doorway: dict[Socket, None], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.doorway = doorway
        self.buffer = bytearray(READ_BYTES)
        self.intake = Allowance(BYTE_RATE)
        self.dismissed = False
        self.on_text: Callable[[str], None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.doorway[self] = None
        if len(self.doorway) > MAX_HANDSHAKES:  # the oldest goes, so idlers cannot block the door
            oldest = next(iter(self.doorway))
            del self.doorway[oldest]
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.doorway.pop(self, None)

    def get_buffer(self, sizehint: int) -> bytearray:
        return self.buffer

    def buffer_updated(self, nbytes: int) -> None:
        cost = nbytes * HEADER_BYTE_COST if self.request is None else nbytes
        if self._afford(cost) and not self.dismissed:
            self.data_received(bytes(self.buffer[:nbytes]))

    def process_event(self, event: Request | Response | Frame) -> None:
        """A whole text message goes straight to `on_text`, which spares waking a task for each."""
        if isinstance(event, Frame) and not (event.opcode is Opcode.TEXT and event.fin):
            self._afford(ODD_FRAME_COST)
            if event.opcode in DATA_OPCODES:
                self.on_text = None  # the library queues this one, and no later one may overtake it
        if isinstance(event, Frame) and event.opcode is Opcode.TEXT and self.on_text:
            self.on_text(str(event.data, "utf-8", "replace"))
        else:
            super().process_event(event)

    def _afford(self, cost: float) -> bool:
        if self.intake.spend(time.monotonic(), cost):
            return True
        limit = f"{MAX_MESSAGE_BYTES} bytes a message, {BYTE_RATE[1]:.0f} a second"
        self.dismiss(Refusal("rate", f"Too much data: the limit is {limit}."))
        self.transport.pause_reading()
        return False

    def write(self, data: bytes) -> None:
        """Never waits. A client that lets too much pile up is cut off instead."""
        if self.protocol.state is State.OPEN and not self.transport.is_closing():
            self.transport.write(data)
            if self.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
                self.transport.abort()

    def post(self, view: Json) -> None:
        self.write(packet(encode(view)))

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


def query_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.path.partition("?")[2]))


# ==================================================================================================
# SERVER: joins sockets to rooms, and rooms to the store. One ticker drives them all.
# ==================================================================================================

SHORTEST_SLEEP: Final = 0.005  # an overloaded ticker still lets sockets be read
START_BUDGET: Final = 0.02  # seconds of each tick that may go on starting rounds
NEWCOMERS_AT_ONCE: Final = 8  # requests or hellos handled before the ticker and inputs get a turn
TURN_SECONDS: Final = 0.002
SAVE_WAIT_TICKS: Final = 5 * SECOND  # before a result is shown unsaved


def random_seed() -> int:
    return secrets.randbits(48)  # small enough for a replay's JSON to hold exactly


class Scribe:
    """Uses the store from threads, and writes a batch at a time, so that no tick is delayed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rounds: list[tuple[FinishedRound, Callable[[Receipt], None]]] = []
        self.profiles: dict[str, Profile] = {}
        self.writing: asyncio.Task[None] | None = None
        self.reader = ThreadPoolExecutor(1)  # of its own, so that no save waits behind reads

    async def records_for(self, key: str) -> Json:
        loop = asyncio.get_running_loop()
        return records_view(*await loop.run_in_executor(self.reader, self.store.leaderboards, key))

    def submit(self, finished: FinishedRound, on_saved: Callable[[Receipt], None]) -> None:
        self.rounds.append((finished, on_saved))
        self._wake()

    def update(self, profile: Profile) -> None:
        if profile.key:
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


class Broadcast:
    """One contest on the air: its frames, and its recording until the scribe takes that."""

    def __init__(self, room: Room, contest: Contest, scribe: Scribe) -> None:
        self.contest, self.clock, self.scribe = contest, contest.clock, scribe
        self.publish = partial(room.publish, contest)
        self.frames = FrameWriter(contest.game)
        self.recording: Recording | None = Recording(contest, self.frames)
        self.unsaved_ticks = 0

    def tick(self) -> list[str]:
        """The frame of the tick just played, if one was."""
        frames = []
        if self.clock < self.contest.clock:
            self.clock = self.contest.clock
            frames.append(self.frames.latest(self.clock))
            if self.recording and self.clock > 0:
                self.recording.add(frames[0])
        if self.contest.result and not self.contest.receipt:
            self._see_saved(self.contest.result)
        return frames

    def _see_saved(self, result: Result) -> None:
        """Runs on each tick until the result is published: hand it in, then wait, but not long."""
        contest, recording, self.recording = self.contest, self.recording, None
        self.unsaved_ticks += 1
        if self.clock <= 0:  # it ended in the countdown
            self.publish(Receipt())
        elif recording:
            scores, replay = contest.scores_to_record(result), recording.close(result)
            self.scribe.submit(FinishedRound(contest.game.mode.name, scores, replay), self.publish)
        elif self.unsaved_ticks > SAVE_WAIT_TICKS:
            self.publish(Receipt(problem="This round is not saved yet: the host's disk is slow."))


class Table:
    """A room and the sockets around it."""

    def __init__(self, room: Room, scribe: Scribe) -> None:
        self.room, self.scribe = room, scribe
        self.guests: dict[Socket, Visitor] = {}
        self.on_air: Broadcast | None = None
        self.pings: dict[int, float] = {}  # when the last few were sent
        self.outbox: list[str] = []
        self.last_view = ""

    @property
    def deserted(self) -> bool:
        return not self.guests and not (self.on_air and self.on_air.recording)

    def still_serves(self, ticket: str) -> bool:
        """A deserted room lingers for those who may come back. Anyone else starts afresh,
        unless it is a lobby whose host has stepped away, as a phone does to send the link."""
        roster = self.room.roster
        awaits_host = not self.room.contest and any(v.expected for v in roster.visitors)
        return not self.deserted or awaits_host or bool(roster.holder_of(ticket))

    def attach(self, connection: Socket, hello: Hello) -> None:
        visitor = self.room.enter(hello.profile, hello.ticket, hello.wants_seat)
        visitor.ready = hello.ready
        for stale in [old for old, guest in self.guests.items() if guest is visitor]:
            del self.guests[stale]
            stale.dismiss(Refusal("replaced", "This seat is now played from another connection."))
        self.guests[connection] = visitor
        connection.post(welcome_view(self.room, visitor))
        if self.on_air and self.room.contest:
            connection.post(round_view(self.on_air.contest, self.on_air.frames))
        connection.post(room_view(self.room, self.scribe.store.problem))
        self.last_view = ""  # the newcomer has seen another
        log.debug("visitor %d entered room %a", visitor.id, self.room.name)

    def detach(self, connection: Socket, on_purpose: bool = False) -> None:
        if visitor := self.guests.pop(connection, None):
            self.room.drop(visitor, on_purpose)
            log.debug("visitor %d dropped from room %a", visitor.id, self.room.name)

    def announce(self, *texts: str) -> None:
        if texts:
            data = packet(*texts)
            for connection in self.guests:
                connection.write(data)

    def tick(self) -> None:
        """Leaves all that the tick has to say in the outbox, for one write to each socket."""
        self.room.tick()
        if not self.room.contest:
            self.on_air = None
        self.outbox = self.on_air.tick() if self.on_air else []
        if self.room.now % 2 == 0:  # often enough to notice within 3 s
            self._drop_the_silent()
        if self.room.now % PING_TICKS == 0:
            self.outbox.append(self._ping())
        self.outbox += self._news()

    def start_round(self) -> None:
        self.on_air = Broadcast(self.room, self.room.start_round(), self.scribe)
        self.announce(encode(round_view(self.on_air.contest, self.on_air.frames)), *self._news())
        log.debug("room %a started seed %d", self.room.name, self.on_air.contest.game.seed)

    def guard(self, action: Callable[[], None]) -> None:
        """After an exception the room's state is suspect, so its visitors get a fresh one."""
        try:
            action()
        except Exception:
            log.exception("Room %a hit an error and was reset.", self.room.name)
            fault = Refusal("fault", "The round ended because of an error in the game. Sorry!")
            for connection in self.guests:
                connection.dismiss(fault)
            self.room = Room(self.room.name, self.room.seeds, self.room.length)
            self.guests, self.on_air = {}, None

    def _drop_the_silent(self) -> None:
        too_long_ago = self.room.now - SILENCE_TICKS
        for silent in [c for c, guest in self.guests.items() if guest.heard_at <= too_long_ago]:
            self.detach(silent)
            silent.dismiss(Refusal("silent", "Nothing was heard from you. Answer each ping."))

    def _ping(self) -> str:
        """A message, not a WebSocket ping, which a tunnel would answer on the page's behalf."""
        self.pings[self.room.now] = time.monotonic()
        self.pings.pop(self.room.now - 3 * PING_TICKS, None)
        return encode(ping_view(self.room))

    def _news(self) -> list[str]:
        """The room's view, if it differs from the last one sent."""
        if not self.room.changed:
            return []
        self.room.changed = False
        view = encode(room_view(self.room, self.scribe.store.problem))
        fresh, self.last_view = view != self.last_view, view
        return [view] if fresh else []


class Link:
    """Obeys what one socket says, within its limits. It is the protocol's Desk."""

    def __init__(self, connection: Socket, table: Table, tables: Iterable[Table]) -> None:
        self.connection, self.table, self.tables = connection, table, tables
        self.visitor = table.guests[connection]
        self.messages, self.lookups = Allowance(MESSAGE_RATE), Allowance(LOOKUP_RATE)
        self.reading: asyncio.Task[None] | None = None

    async def listen(self) -> None:
        """Returns if the client closes cleanly, and otherwise raises ConnectionClosed."""
        self.connection.on_text = self.receive
        try:
            async for text in self.connection:  # those that `on_text` did not take
                self.receive(text)
        finally:
            self.connection.on_text = None
            if self.reading:
                self.reading.cancel()

    def receive(self, text: str | bytes) -> None:
        if not self.messages.spend(time.monotonic()):
            limit = f"{MESSAGE_RATE[1]:.0f} a second"
            self.connection.dismiss(Refusal("rate", f"Too many messages: the limit is {limit}."))
        if not self.connection.dismissed:
            self.table.guard(partial(self._obey, text))

    def _obey(self, text: str | bytes) -> None:
        try:
            dispatch(text, self.table.room, self.visitor, self)
        except Refusal as refusal:
            self.connection.post(error_view(refusal))

    def pong(self, ping: int) -> None:
        if (sent := self.table.pings.get(ping)) is not None:
            self.visitor.ping_ms = round((time.monotonic() - sent) * 1000)

    def announce(self, text: str) -> None:
        self.table.announce(text)

    def change_profile(self, profile: Profile) -> None:
        self._charge_lookup()
        self.visitor.profile = profile
        self.table.scribe.update(profile)

    def list_rooms(self) -> None:
        self._charge_lookup()
        self.connection.post(rooms_view(table.room for table in self.tables if table.guests))

    def show_records(self) -> None:
        self._charge_lookup()
        if self.reading is None or self.reading.done():  # else the answer is on its way
            self.reading = asyncio.create_task(self._read_records())

    async def _read_records(self) -> None:
        self.connection.post(await self.table.scribe.records_for(self.visitor.profile.key))

    def _charge_lookup(self) -> None:
        if not self.lookups.spend(time.monotonic()):
            raise Refusal("busy", "Too many requests at once. Wait a moment, then try again.")


class Hub:
    """Every room and socket, and the ticker that drives them."""

    def __init__(self, store: Store, seed: int | None, round_ticks: int) -> None:
        self.store, self.seed, self.round_ticks = store, seed, round_ticks
        self.scribe = Scribe(store)
        self.tables: dict[str, Table] = {}
        self.doorway: dict[Socket, None] = {}
        self.sockets: set[Socket] = set()
        self.turnstile = asyncio.Semaphore(NEWCOMERS_AT_ONCE)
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
            if table.room.roster.visitors:
                table.guard(table.tick)
            else:
                del self.tables[name]
        for table in self.tables.values():  # apart, as system calls evict the game from the cache
            table.announce(*table.outbox)
        deadline = time.monotonic() + START_BUDGET
        for table in [table for table in self.tables.values() if table.room.due]:
            table.guard(table.start_round)
            if time.monotonic() > deadline:
                break

    async def take_turn(self) -> None:
        """A crowd that arrives at once is let in a few at a time, so that it delays no tick."""
        async with self.turnstile:
            await asyncio.sleep(TURN_SECONDS)

    async def serve_socket(self, plain: ServerConnection) -> None:
        connection = cast(Socket, plain)
        self.doorway.pop(connection, None)
        try:
            if len(self.sockets) >= MAX_SOCKETS:
                raise Refusal("full", f"The server is full ({MAX_SOCKETS} connections).")
            self.sockets.add(connection)
            await self._host_visit(connection)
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

    async def _host_visit(self, connection: Socket) -> None:
        name = parse_room_name(query_of(cast(Request, connection.request)).get("room", ""))
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            hello = parse_hello(await connection.recv())
        await self.take_turn()
        table = self._table_for(name, hello.ticket)
        try:
            table.attach(connection, hello)
            await Link(connection, table, self.tables.values()).listen()
            table.detach(connection, on_purpose=not connection.dismissed)
        finally:
            table.detach(connection)

    def _table_for(self, name: str, ticket: str) -> Table:
        table = self.tables.get(name)
        if table and table.still_serves(ticket):
            return table
        if not table and len(self.tables) >= MAX_ROOMS:
            spare = next((key for key, old in self.tables.items() if old.deserted), None)
            if spare is None:
                raise Refusal("full", f"The server is full ({MAX_ROOMS} rooms). Join an open one.")
            del self.tables[spare]
        seeds = (random_seed() for _ in count()) if self.seed is None else count(self.seed)
        table = self.tables[name] = Table(Room(name, seeds, self.round_ticks), self.scribe)
        self.occupied.set()
        return table

    async def close(self) -> None:
        for connection in list(self.sockets):
            connection.dismiss(Refusal("stopped", "The host stopped the game."))
        for connection in list(self.doorway):
            connection.transport.abort()
        if self.scribe.writing:
            await self.scribe.writing


# ==================================================================================================
# SITE: HTTP on the same port. Everything but /healthz lies behind the gate.
# ==================================================================================================

STATUS_OF_REFUSAL: Final = {
    "bad-request": HTTPStatus.BAD_REQUEST,
    "bad-room": HTTPStatus.BAD_REQUEST,
    "not-found": HTTPStatus.NOT_FOUND,
    "rate": HTTPStatus.TOO_MANY_REQUESTS,
    "busy": HTTPStatus.TOO_MANY_REQUESTS,
}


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
    def __init__(self, hub: Hub, invitation: Invitation) -> None:
        self.hub, self.invitation, self.gate = hub, invitation, Gate(invitation)
        self.run = secrets.token_hex(4)  # lets a page tell that the server has restarted
        self.downloads, self.qr_codes = Allowance(DOWNLOAD_RATE), Allowance(QR_RATE)
        self.backdrop = generate_maze(random_seed()).rows()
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
        await self.hub.take_turn()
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
        if path.startswith("/replays/"):
            return await self._replay(path.removeprefix("/replays/"))
        if path != "/":
            raise Refusal("not-found", "There is no such page.")
        typed = query_of(request).get("room", MAIN_ROOM)
        room = parse_room_name(typed)
        if caller.pin or typed != room:
            return self._tidy_address(room)
        return self._respond(render_page(self._config(room)))

    def _tidy_address(self, room: str) -> Response:
        """Send the browser to the room's one true address, with a cookie in place of the PIN."""
        response = self._respond(b"", status=HTTPStatus.SEE_OTHER)
        response.headers["Location"] = f"/{room_query(room)}"
        response.headers["Set-Cookie"] = f"{self.gate.cookie}; Path=/; HttpOnly; SameSite=Lax"
        return response

    async def _replay(self, name: str) -> Response:
        if not self.downloads.spend(time.monotonic()):
            raise Refusal("busy", "The server is busy. Try again in a moment.")
        try:
            replay = await asyncio.to_thread(self.hub.store.replays.read, name)
        except OSError:
            raise Refusal("not-found", "The host no longer has that replay.") from None
        return self._respond(replay, "application/jsonl")

    def _config(self, room: str) -> Json:
        invitation = self.invitation
        link = invitation.link(room, with_pin=True)
        code = qr_code(link) if invitation.url and self.qr_codes.spend(time.monotonic()) else None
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
            "rooms": sum(bool(table.guests) for table in hub.tables.values()),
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
        return self._respond(render_gate(refusal, room), status=status)

    def _respond(
        self, body: bytes, kind: str = "text/html", status: HTTPStatus = HTTPStatus.OK
    ) -> Response:
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        return Response(status.value, status.phrase, Headers(self.headers | own), body)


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
        cause = str(error.strerror).partition(" (")[0].lower()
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
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < allowed:
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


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
    elif invitation.url:
        print("  No PIN: anyone whom your tunnel passes off as local gets in. Add --pin.")
    print()
    if invitation.url and (code := qr_code(invitation.link(with_pin=True))):
        code.terminal(out=sys.stdout, compact=True, border=2)
    sys.stdout.flush()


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
        backlog=NEWCOMERS_AT_ONCE,  # asyncio accepts this many in one go
        create_connection=cast(type[ServerConnection], partial(Socket, doorway=hub.doorway)),
        process_request=site.handle,
        compression=None,  # frames are smaller than what deflate would keep for each socket
        max_size=MAX_MESSAGE_BYTES,
        open_timeout=2 * HANDSHAKE_SECONDS,  # it covers sending the page to a slow phone too
        ping_interval=None,
        server_header=None,
        logger=logging.Logger("websockets", logging.CRITICAL),  # 13.x calls each page an error
    ) as server:
        listener.listen(MAX_HANDSHAKES)  # while the system keeps many more waiting
        on_ready()
        try:
            with suppress(asyncio.CancelledError):
                await ticker
        finally:
            server.server.close()
            await hub.close()


def host(options: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.DEBUG if options.verbose else logging.WARNING)
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # it warns of each write to a lost peer
    allow_many_sockets()
    listener = listen(options.port, options.lan)
    invitation = invite(options, listener.getsockname()[1])
    store = Store(Path(os.path.expanduser(options.data)))  # noqa: PTH111 (this one never raises)
    store.save([])  # tells the host now if nothing can be saved
    site = Site(Hub(store, options.seed, options.round_seconds * SECOND), invitation)
    gc.freeze()  # or each full collection would walk every imported module, and delay a tick
    asyncio.run(run_server(listener, site, partial(print_banner, invitation)))


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_options(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has the QR code's blocks
    if options.verify:
        verify_file(options.verify)
    elif options.print_maze:
        seed = random_seed() if options.seed is None else options.seed
        print("\n".join(generate_maze(seed).rows()))
    else:
        with suppress(KeyboardInterrupt):
            host(options)


if __name__ == "__main__":
    main()
