#!/usr/bin/env python3
"""Pac-Man Duel: friends race for the dots of one maze. This file is the whole game.

    python game.py          then open http://localhost:19265; --help lists the options

The server owns the truth. Ten times a second it moves everything one tick and sends the
result. A page only says which way its player steers, and draws what it is told.

The file reads like a small package. Each section has one job and uses only those above it:

    rules      every number of the game
    limits     how much anyone may ask for, and the Refusal that says no
    maze       seed in, frozen maze out
    round      one tick of play: players, ghosts and modes; no clock, no I/O
    cpu        the computer's player
    people     who plays: a person has an id, and a name is only a label
    roster     a room's screens, the people at them, whose turn it is, and tallies
    play       a match with people in it, from the countdown to its outcome
    room       one state at a time; commands and ticks return effects
    protocol   every message, parsed and built; the table of actions
    replay     the replay format, and checking a file against the rules
    store      records and replays on disk, written off the tick
    page       a pure JS core, then each part's HTML, CSS and JS, as strings; half the file
    access     who gets in
    wire       one WebSocket, metered; from here down the code is async
    server     joins sockets to rooms; one ticker drives them all
    site       HTTP on the same port: the page, replays and /healthz
    main       arguments and wiring

A key press, from finger to screen:

    1. page      Devices hears the key, and Controls turns what is held into a steer.
                 Live.steer stamps it with the first tick not yet drawn; App.steer sends it.
    2. server    Connection.receive has the protocol's parse_command validate it.
    3. play      Play.steer files it in the player's SteeringPlan, under its tick.
    4. round     Hub.run_ticker reaches that tick, and Round.step moves the player.
    5. protocol  FrameWriter turns the round into a frame, which RoomSockets sends to all.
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
import gzip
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
from collections import Counter, defaultdict, deque
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Coroutine,
    Iterable,
    Iterator,
    Sequence,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, partial
from http import HTTPStatus
from itertools import compress, count, cycle, islice, pairwise, permutations, product
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple, NoReturn, SupportsBytes, TypeVar, cast
from urllib.parse import parse_qsl, urlencode, urlsplit
from weakref import WeakValueDictionary

# Read on import. A developer's localhost can carry more cookies than the default 8 KB.
os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", "65536")

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

__version__ = "1.2.0"
log: Final = logging.getLogger("pacman")

# ==================================================================================================
# RULES: every number of the game. Durations are in ticks.
# ==================================================================================================

SECOND: Final = 10  # ticks
TICK_INTERVAL: Final = 1 / SECOND
FRAME_RATE: Final = 15  # what a page draws unless "Smooth" is on


@dataclass(frozen=True)
class Rules:
    """What a round is played by. The defaults are Classic's."""

    round_ticks: int = 90 * SECOND
    countdown_ticks: int = 3 * SECOND
    dot_points: int = 1
    bonus_points: int = 10
    ghost_points: int = 20
    caught_penalty: int = 5
    out_ticks: int = 3 * SECOND
    safe_ticks: int = 2 * SECOND
    pellet_return_ticks: int = 30 * SECOND
    power_ticks: int = 8 * SECOND
    ghost_speed: int = 8  # tenths of a tile a tick; a player's is all ten
    scared_speed: int = 5
    ghost_release_ticks: int = SECOND  # between ghosts leaving the house
    ghost_rest_ticks: int = 2 * SECOND  # in the house after a restart
    stuck_ticks: int = 5 * SECOND
    curse_ticks: int = 15 * SECOND
    lives: int = 3  # in Arcade, which ends at `longest_ticks` if they last
    longest_ticks: int = 3600 * SECOND
    stumble_ticks: int = 4  # someone running from a big player loses one step in this many


@dataclass(frozen=True)
class RoomRules:
    """How a room treats its visitors."""

    solo_wait_ticks: int = 10 * SECOND
    ready_wait_ticks: int = 10 * SECOND  # for a player who is not ready
    busy_wait_ticks: int = 30 * SECOND  # for one who is typing or reading
    short_wait_ticks: int = 120 * SECOND  # for the leader to start a round with seats free
    champion_ticks: int = 15 * SECOND
    hold_ticks: int = 120 * SECOND  # the longest that a leader may hold a result
    result_ticks: int = 6 * SECOND  # before a result gives way to those waiting to play
    save_wait_ticks: int = 5 * SECOND  # before a result is shown unsaved
    grace_ticks: int = 5 * SECOND  # to come back after closing the page, as a reload does
    outage_ticks: int = 20 * SECOND  # for which a failed link or a pause may keep others waiting
    memory_ticks: int = 300 * SECOND  # to come back after a failure that keeps nobody waiting
    news_ticks: int = 5 * SECOND  # for which a round's players are told who has left it
    resume_ticks: int = 3 * SECOND
    idle_ticks: int = 30 * SECOND  # of doing nothing in a seat that someone is waiting for
    idle_warning_ticks: int = 10 * SECOND
    counted_ticks: int = 15 * SECOND  # of play, before a forfeit counts as the other's win
    longest_streak: int = 3  # rounds in a row that a winner plays while others wait
    ranked_ticks: int = Rules.round_ticks  # the length of round whose scores are ranked


URGENT_TICKS: Final = 10 * SECOND
POWER_WARNING_TICKS: Final = 2 * SECOND

TILE_TENTHS: Final = 10
GHOST_ROUTE_STEPS: Final = 4  # committed in advance, so that a page can draw ahead of the server
STUCK_TILES: Final = 4
AMBUSH_TILES: Final = 4
PATROL_SIGHT_TILES: Final = 5
MOOD_TICKS: Final = 10 * SECOND

TAG_FREEZE_TICKS: Final = SECOND
TAG_CATCH_UP: Final = 0.6  # of the runner's score, paid to the first IT at the first touch
CURSE_WARNING_TICKS: Final = 3 * SECOND
BRAWL_POWER_TICKS: Final = 6 * SECOND
BRAWL_PELLET_TICKS: Final = 20 * SECOND  # until one is back
BRAWL_BITE_SHARE: Final = 0.25  # of the victim's score
BRAWL_CATCH_SHARE: Final = 0.1
# Arcade's ghost speeds and pellets, by level. The last of each holds from then on.
ARCADE_SPEEDS: Final = (6, 6, 7, 7, 7, 8, 8, 8, 9, 9, 10)
ARCADE_POWER_TICKS: Final = (80, 70, 60, 50, 45, 40, 35, 30, 25, 20, 15, 10)
ARCADE_BREAK_TICKS: Final = 2 * SECOND  # between levels, and after the last catch
ARCADE_EXTRA_LIFE_POINTS: Final = 1000
PRIZE_POINTS: Final = 50  # times the level
PRIZE_TICKS: Final = 8 * SECOND

SEAT_COUNTS: Final = (2, 3, 4)
ROUND_SECONDS: Final = (30, 60, 90, 120, 180)  # what a room's leader may choose from
SERIES_WINS: Final = (0, 1, 3, 5)  # 0 is no series

INPUT_LEAD_TICKS: Final = SECOND  # the furthest ahead that an input may be stamped
INPUT_BACKLOG_TICKS: Final = 3  # the longest that a press waits behind earlier ones


# ==================================================================================================
# LIMITS: how much anyone may ask for, well above what a real group brings (docs/limits.md).
# ==================================================================================================

MAX_ROOMS: Final = 600
MAX_ROOM_VISITORS: Final = 128
MAX_SCREEN_MEMBERS: Final = 8
MAX_STANDINGS: Final = 256
MAX_MESSAGE_BYTES: Final = 8 * 1024
MAX_UNREAD_BYTES: Final = 256 * 1024
MAX_NAME_LENGTH: Final = 20
MAX_ROOM_NAME_LENGTH: Final = 24
MAX_CHAT_LENGTH: Final = 200
MAX_DATABASE_BYTES: Final = 64 * 10**6
MAX_REPLAYS_BYTES: Final = 5000 * 10**6
REPLAYS_WARNING_SHARE: Final = 0.9
MAX_REPLAY_BYTES: Final = 16 * 10**6  # one file; the longest round makes about 5 MB
MAX_REPLAY_LINE: Final = 64 * 1024  # characters
MAX_DOWNLOADS: Final = 4  # replays that are held in memory at once, on their way out
MAX_UNSAVED: Final = 2000  # replays, and scores, that wait for the disk
MAX_ROUND_SECONDS: Final = Rules.longest_ticks // SECOND
PICTURE_SIDE: Final = 32  # pixels, three bytes each
PING_TICKS: Final = SECOND
SILENCE_TICKS: Final = 27  # a connection this quiet is dead
SLOWEST_LINK_BYTES: Final = 1200  # a tick; a long message excuses the silence that it causes
HANDSHAKE_SECONDS: Final = 5

# Rates: how many at once, then how many a second.
MESSAGE_RATE: Final = (120, 60.0)
BYTE_RATE: Final = (16 * 1024, 8 * 1024.0)
CHAT_RATE: Final = (5, 0.5)
ROOM_CHAT_RATE: Final = (30, 2.0)
ROOM_NEWS_RATE: Final = (8000, 800.0)  # bytes to one visitor, of changes that can wait
LOOKUP_RATE: Final = (10, 2.0)  # room lists, records and profile changes
DOWNLOAD_RATE: Final = (200, 30.0)  # replays and records, everyone together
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
# Top left, bottom right, top right and bottom left: the order of the seats.
CORNERS: Final = (WIDTH + 1, WIDTH * HEIGHT - WIDTH - 2, 2 * WIDTH - 2, WIDTH * (HEIGHT - 2) + 1)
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
# The letters of the open ways, by a number that has a bit for each direction.
OPEN_WAYS: Final = tuple("".join(compress(DIRECTIONS, bits)) for bits in product((0, 1), repeat=4))
# Each takes a list by tile, and gives what it holds for every tile's neighbour in one direction.
SHIFTS: Final = tuple(itemgetter(*(near[way] for near in NEIGHBOURS)) for way in DIRECTIONS)
WEST_EDGE: Final = sum(1 << y * WIDTH for y in range(HEIGHT))
EAST_EDGE: Final = WEST_EDGE << WIDTH - 1

WALL, HOUSE, FLOOR, DOT, BONUS, PELLET = "#- .*o"


def tiles_in(tiles: int) -> Iterator[int]:
    """The members of a set of tiles, lowest first."""
    while tiles:
        lowest = tiles & -tiles
        yield lowest.bit_length() - 1
        tiles ^= lowest


def tile_set(tiles: Iterable[int]) -> int:
    members = 0
    for tile in tiles:
        members |= 1 << tile
    return members


def beside(tiles: int) -> int:
    """The tiles next to any of `tiles`, walls included and tunnels ignored."""
    return tiles << 1 | tiles >> 1 | tiles << WIDTH | tiles >> WIDTH


def through_tunnels(tiles: int) -> int:
    """Where those of `tiles` that are on a side of the maze come out on the other."""
    return (tiles & WEST_EDGE) << WIDTH - 1 | (tiles & EAST_EDGE) >> WIDTH - 1


class Maze:
    """A layout in the characters of --print-maze, and the paths through it."""

    def __init__(self, layout: str) -> None:
        self.layout: Final = layout
        self.walkable: Final = self.tiles_of(FLOOR + DOT + BONUS + PELLET + "1234")
        self._mouths: Final = self.walkable & (WEST_EDGE | EAST_EDGE)

    @cached_property
    def bonuses(self) -> int:
        return self.tiles_of(BONUS)

    @cached_property
    def _openings(self) -> bytes:
        """Each tile's index in OPEN_WAYS."""
        is_open = [mark not in (WALL, HOUSE) for mark in self.layout]
        sides = zip(*(shift(is_open) for shift in SHIFTS), strict=True)
        return bytes([8 * up + 4 * right + 2 * down + left for up, right, down, left in sides])

    def exits(self, tile: int) -> str:
        """The open ways, as letters."""
        return OPEN_WAYS[self._openings[tile]]

    def rows(self) -> list[str]:
        return [self.layout[start : start + WIDTH] for start in range(0, len(self.layout), WIDTH)]

    def with_starts(self, starts: Sequence[int]) -> Maze:
        """For more than two players, so that no corner has a dot and each start is marked."""
        marks = dict.fromkeys(CORNERS, FLOOR) | {tile: str(n) for n, tile in enumerate(starts, 1)}
        return Maze("".join(marks.get(tile, mark) for tile, mark in enumerate(self.layout)))

    def tiles_of(self, marks: str) -> int:
        """The set of tiles that carry any of these marks."""
        bits = {ord(mark): "01"[mark in marks] for mark in set(self.layout)}
        return int(self.layout.translate(bits)[::-1], 2)

    def spread(self, tiles: int) -> int:
        """The walkable tiles one step away from any of `tiles`."""
        return (beside(tiles) | through_tunnels(tiles & self._mouths)) & self.walkable

    def ripples(self, source: int, blocked: int = 0) -> Iterator[int]:
        """The sets of tiles 0, 1, 2... steps along corridors from the set `source`.

        This is `spread` again and again, written out because it is the server's busiest loop.
        """
        unseen, mouths, ring = self.walkable & ~(source | blocked), self._mouths, source
        while ring:
            yield ring
            near = ring << 1 | ring >> 1 | ring << WIDTH | ring >> WIDTH
            ring = (near | through_tunnels(ring) if ring & mouths else near) & unseen
            unseen ^= ring

    def ways_towards(self, target: int, tile: int, ways: str) -> str:
        """Those of `ways` out of `tile` that reach the set `target` soonest, never turning back."""
        doors, near = 0, NEIGHBOURS[tile]
        for way in ways:
            doors |= 1 << near[way]
        for ring in self.ripples(target, blocked=1 << tile):
            if ring & doors:
                return "".join([way for way in ways if ring >> near[way] & 1])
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
        if sum(bare.ripples(1 << CORNERS[0])) == bare.walkable:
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

    corners = mirrored(1 << CORNERS[0])
    pellets = pick(corners, PELLET_STEPS)
    risky = pick(HOUSE_BLOCK, slice(1))
    remote = pick(corners | pellets | risky, slice(-1, None))
    items = {DOT: dots, BONUS: risky | remote, PELLET: pellets}
    return Maze(paint({FLOOR: bare.walkable, **items, "1": 1 << CORNERS[0], "2": 1 << CORNERS[1]}))


def paint(layers: dict[str, int]) -> str:
    """A layout from sets of tiles by their marks, later ones on top."""
    marks = [WALL] * (WIDTH * HEIGHT)
    for mark, tiles in {HOUSE: HOUSE_FLOOR, **layers}.items():
        for tile in tiles_in(tiles):
            marks[tile] = mark
    return "".join(marks)


# ==================================================================================================
# ROUND: one tick of play. No clock, no I/O: the same match and inputs give the same round.
# ==================================================================================================

STOP: Final = "stop"
ONWARD: Final = "onward"  # keep going, with no turn in mind
STEERS: Final = (*DIRECTIONS, STOP, ONWARD)
GONE: Final = "gone"  # the input of a seat that has forfeited, while the rest play on
NOBODY: Final = -1
FOREVER: Final = 10**6  # a tick that never comes


class Event(NamedTuple):
    """Something that happened in a tick. docs/protocol.md lists the kinds."""

    kind: str
    seat: int = NOBODY
    tile: int = CENTRE
    points: int = 0


class Seat(NamedTuple):
    """Who plays in one corner: a person, or the CPU at some level."""

    id: int = 0
    name: str = ""
    bot: bool = False
    level: str | None = None
    label: str = ""  # what to call them, if not by their name


@dataclass(frozen=True)
class Match:
    """All that a round is made from."""

    seed: int
    mode: str = "classic"
    seats: tuple[Seat, ...] = (Seat(), Seat())
    rules: Rules = Rules()


@dataclass(slots=True, eq=False)
class Player:
    seat: int
    tile: int
    previous: int  # the tile of a tick ago
    start: int = 0
    heading: str | None = None
    score: int = 0
    out_until: int = 0
    safe_until: int = 0
    frozen_until: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind
    points: Counter[str] = field(default_factory=Counter)  # where the score came from

    @property
    def gone(self) -> bool:
        return self.out_until == FOREVER

    def move(self, maze: Maze, steer: str) -> None:
        """One tile: the steered way if it is open, else onward if that is."""
        exits = maze.exits(self.tile)
        way = steer if steer in exits else self.heading
        if steer != STOP and way and way in exits:
            self.tile, self.heading = NEIGHBOURS[self.tile][way], way

    def ahead(self, maze: Maze, steps: int) -> int:
        """The tile that many steps onward, or the last before a wall."""
        tile = self.tile
        for _ in range(steps):
            if self.heading and self.heading in maze.exits(tile):
                tile = NEIGHBOURS[tile][self.heading]
        return tile


def touching(one: Player, other: Player | Ghost) -> bool:
    """On one tile, or just past each other."""
    return one.tile == other.tile or (one.tile == other.previous and one.previous == other.tile)


def within_reach(one: Player, other: Player) -> bool:
    """Sprites are wider than a tile, so players on neighbouring tiles look as if they touch."""
    return one.tile == other.tile or other.tile in NEIGHBOURS[one.tile].values()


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

    def __init__(self, round: Round, spot: int, home_until: int) -> None:
        self._place(round, spot, home_until)

    def target(self, round: Round) -> int:
        """The set of tiles to head for, the nearest first. Empty to wander."""
        raise NotImplementedError

    def restart(self, round: Round) -> None:
        self._place(round, CENTRE, round.tick + round.rules.ghost_rest_ticks)

    def is_resting(self, tick: int) -> bool:
        """Waiting at the centre after a restart, where pellets do not affect it."""
        return self.origin == CENTRE and tick < self.home_until

    def _place(self, round: Round, spot: int, home_until: int) -> None:
        self.tile = self.previous = self.origin = self.route_end = spot
        self.tenths = self.scared_until = 0
        self.home_until = self.lingering_since = home_until
        self.recent_tiles: tuple[int, ...] = (spot,)  # all it has visited since `lingering_since`
        self.route = ""
        to_the_door = "R" * (CENTRE - spot) + "L" * (spot - CENTRE)
        for way in to_the_door + round.rng.choice("UD") * 3 + round.rng.choice("LR"):
            self._commit(way)

    def move(self, round: Round) -> None:
        self.previous, tick, rules = self.tile, round.tick, round.rules
        if tick < self.home_until:
            return
        self.tenths += rules.scared_speed if tick < self.scared_until else rules.ghost_speed
        if self.tenths >= TILE_TENTHS:
            self.tenths -= TILE_TENTHS
            self.origin, self.route = NEIGHBOURS[self.origin][self.route[0]], self.route[1:]
        past_halfway = 2 * self.tenths >= TILE_TENTHS
        self.tile = NEIGHBOURS[self.origin][self.route[0]] if past_halfway else self.origin
        if len(self.route) < GHOST_ROUTE_STEPS:  # ghosts never turn back
            ways = round.maze.exits(self.route_end).replace(OPPOSITE[self.route[-1]], "")
            self._commit(ways if len(ways) == 1 else self._choose(round, ways))
        if self.tile not in self.recent_tiles:
            self.recent_tiles += (self.tile,)
            if len(self.recent_tiles) > STUCK_TILES:
                self.recent_tiles, self.lingering_since = (self.tile,), tick

    def _commit(self, way: str) -> None:
        self.route += way
        self.route_end = NEIGHBOURS[self.route_end][way]

    def _choose(self, round: Round, ways: str) -> str:
        """One of the ways on from a junction at the end of its route."""
        scared = round.tick < self.scared_until
        if target := round.prey_tiles() if scared else self.target(round):
            closer = round.maze.ways_towards(target, self.route_end, ways)
            away = "".join([way for way in ways if way not in closer])
            ways = (away or ways) if scared else closer
        return round.rng.choice(ways)


class Chaser(Ghost):
    """Goes for the nearest player."""

    name, colour = "red", "#ff3b45"
    hat = "M-.62 -.3L-.66 -.92L-.2 -.62ZM.62 -.3L.66 -.92L.2 -.62Z"  # horns

    def target(self, round: Round) -> int:
        return round.prey_tiles()


class Ambusher(Ghost):
    """Aims down the corridor, ahead of the nearest player."""

    name, colour = "pink", "#ff8ad8"
    hat = "M.36 -.68L-.06 -1.08L-.12 -.62ZM.36 -.68L.9 -.78L.66 -.32Z"  # a bow

    def target(self, round: Round) -> int:
        prey = round.nearest_prey(self.tile)
        return 1 << prey.ahead(round.maze, AMBUSH_TILES) if prey else 0


class Patroller(Ghost):
    """Wanders until a player comes close."""

    name, colour = "blue", "#4d8dff"
    hat, eyes = "M-.05 -.6V-.85A.13 .13 0 1 1 .05 -.85V-.6Z", (0,)  # an aerial

    def target(self, round: Round) -> int:
        in_sight = sum(islice(round.maze.ripples(1 << self.tile), PATROL_SIGHT_TILES + 1))
        return in_sight & round.prey_tiles()


class Waverer(Ghost):
    """Chases for a while, then makes for a corner, a different one each time."""

    name, colour = "orange", "#ffa53b"
    hat = "M-.35 -.55L-.3 -.92L-.12 -.72L0 -1L.12 -.72L.3 -.92L.35 -.55Z"  # a crest

    def target(self, round: Round) -> int:
        turn, scattering = divmod(round.tick // MOOD_TICKS, 2)
        return 1 << round.corners[turn % len(CORNERS)] if scattering else round.prey_tiles()


GHOSTS: Final = tuple(Ghost.__subclasses__())

# ---- Modes. Each direct subclass is offered in the lobby, and has its own records.


class Mode:
    """The classic rules. Another mode overrides what it changes."""

    name: ClassVar[str] = "classic"
    summary: ClassVar[str] = "Eat the most. Dodge the ghosts."
    hints: ClassVar[dict[str, str]] = {}  # what to tell a player, by their page's flag
    fewest_players: ClassVar[int] = 1
    most_players: ClassVar[int] = len(CORNERS)
    together: ClassVar[bool] = False  # the players are one team, and nobody wins
    timed: ClassVar[bool] = True  # by a clock that players see
    daily: ClassVar[bool] = False  # its seed is the date, and each day has records of its own

    def __init__(self, round: Round) -> None:
        self.round = round

    def is_over(self) -> bool:
        return self.round.tick >= self.round.rules.round_ticks

    @classmethod
    def has_any_length(cls) -> bool:
        """Whether the room chooses how long it lasts."""
        return cls.timed and not cls.daily

    @classmethod
    def allows_cpus(cls) -> bool:
        """They are rivals, and fill however many seats the room has."""
        return cls.most_players == len(CORNERS)

    @classmethod
    def adapt(cls, rules: Rules) -> Rules:
        return rules

    @classmethod
    def legend(cls, rules: Rules) -> dict[str, tuple[str, str]]:
        """What each of a page's sprites is worth, and a few words on it."""
        return {
            "dot": (f"+{rules.dot_points}", "Dot"),
            "bonus": (f"+{rules.bonus_points}", "Bonus dot"),
            "pellet": ("Power", "Ghosts turn edible"),
            "edible": (f"+{rules.ghost_points}", "Edible ghost"),
            "ghosts": (f"−{rules.caught_penalty}", "Avoid all of these"),
        }

    def may_move(self, player: Player) -> bool:
        return True

    def may_score(self, player: Player) -> bool:
        """A player who may not leaves the dots, and gets nothing for a ghost."""
        return True

    def on_pellet(self, player: Player) -> None:
        for ghost in self.round.ghosts:
            if not ghost.is_resting(self.round.tick):
                ghost.scared_until = self.round.tick + self.round.rules.power_ticks

    def edible_until(self, ghost: Ghost, player: Player) -> int:
        return ghost.scared_until

    def ghost_prey(self) -> list[Player]:
        """Those whom ghosts go for, or run from when scared."""
        return [player for player in self.round.players if self.round.tick >= player.safe_until]

    def ghost_points(self, player: Player) -> int:
        return self.round.rules.ghost_points * self.may_score(player)

    def catch_cost(self, player: Player) -> int:
        return self.round.rules.caught_penalty

    def on_last_dot(self) -> None:
        self.round.dots = self.round.all_dots

    def level(self) -> int:
        """How far the round has got, for the records. 0 if it has no levels."""
        return 0

    def controls(self) -> dict[str, str]:
        """Where steered directions really lead, if not their own way."""
        return {}

    def after_tick(self) -> None:
        """Runs once everything has moved and collided."""

    def status(self) -> dict[str, object]:
        """The flags that pages draw, as any JSON values. Frames carry each change."""
        return {}

    def prey_of(self, player: Player) -> list[Player]:
        """Those whom this player should chase, and who should run from it. The CPU asks."""
        return []


class Tag(Mode):
    name = "tag"
    summary = "Eat the most. Whoever is IT cannot score, until they touch a rival."
    hints: ClassVar = {
        "it": "You are IT, and cannot score. Touch a rival to pass it on!",
        "chased": "Eat, and keep away from IT!",
    }
    fewest_players = 2

    def __init__(self, round: Round) -> None:
        super().__init__(round)
        self.it = round.rng.choice(round.players)
        self.passed_on = False

    def may_score(self, player: Player) -> bool:
        return player is not self.it

    def prey_of(self, player: Player) -> list[Player]:
        return self.round.rivals_of(player) if player is self.it else []

    def after_tick(self) -> None:
        if self.it.gone and (runners := self.prey_of(self.it)):
            self.passed_on = True
            self._pass_on(self.it, self.round.rng.choice(runners))
        tick, hunter = self.round.tick, self.it
        if tick < max(hunter.out_until, hunter.frozen_until):
            return
        runners = self.prey_of(hunter)
        if touched := [r for r in runners if tick >= r.safe_until and within_reach(hunter, r)]:
            self._pass_on(hunter, touched[tick % len(touched)])

    def _pass_on(self, hunter: Player, runner: Player) -> None:
        self.it = runner
        runner.frozen_until = self.round.tick + TAG_FREEZE_TICKS + 1
        self.round.events.append(Event("tag", runner.seat, runner.tile))
        if not self.passed_on:  # the first runner had a full maze and a long start
            self.passed_on = True
            self.round.award(hunter, "catch-up", round(runner.score * TAG_CATCH_UP))

    def status(self) -> dict[str, object]:
        return {"it": self.it.seat}


class Cursed(Mode):
    name = "cursed"
    summary = f"Eat the most. Directions scramble every {Rules.curse_ticks // SECOND}\xa0s."
    hints: ClassVar = {"curse": "Each arm of the compass shows where that key or swipe takes you."}

    def __init__(self, round: Round) -> None:
        super().__init__(round)
        self.curse = "".join(DIRECTIONS)  # where U, R, D and L lead
        self.omen: tuple[int, str] | None = None  # the next curse holds after this tick

    def controls(self) -> dict[str, str]:
        return dict(zip(DIRECTIONS, self.curse, strict=True))

    def after_tick(self) -> None:
        round, due = self.round, self.round.tick + CURSE_WARNING_TICKS
        if due % round.rules.curse_ticks == 0 and due < round.rules.round_ticks:
            orders = ["".join(order) for order in permutations(DIRECTIONS)][1:]
            self.omen = (due, round.rng.choice([order for order in orders if order != self.curse]))
            round.events.append(Event("omen"))
        elif self.omen and round.tick == self.omen[0]:
            self.curse, self.omen = self.omen[1], None
            round.events.append(Event("curse"))

    def status(self) -> dict[str, object]:
        return {"curse": self.curse, "omen": self.omen}


class Brawl(Mode):
    name = "brawl"
    summary = "Grab a star to grow big, then bite your rivals to steal their points."
    hints: ClassVar = {
        "big": "You are big! Bite a rival, or eat a ghost.",
        "hunted": "Run! A big rival can bite you, and you stumble.",
    }
    fewest_players = 2

    def __init__(self, round: Round) -> None:
        super().__init__(round)
        self.power = [0] * len(round.players)  # the tick until which each is big

    @classmethod
    def adapt(cls, rules: Rules) -> Rules:
        return replace(rules, power_ticks=BRAWL_POWER_TICKS, pellet_return_ticks=BRAWL_PELLET_TICKS)

    @classmethod
    def legend(cls, rules: Rules) -> dict[str, tuple[str, str]]:
        return super().legend(rules) | {
            "pellet": ("Power", "Only you grow big"),
            "edible": (f"+{rules.ghost_points}", "Ghost, while big"),
            "ghosts": (f"−{BRAWL_CATCH_SHARE:.0%}", "Avoid all of these"),
            "big": (f"−{BRAWL_BITE_SHARE:.0%}", "Bitten by a big player, who gets the points"),
        }

    def is_big(self, player: Player) -> bool:
        return self.round.tick < self.power[player.seat] and not player.gone

    def may_move(self, player: Player) -> bool:
        stumbling = self.round.tick % self.round.rules.stumble_ticks == 0
        return not stumbling or self.is_big(player) or not any(map(self.is_big, self.round.players))

    def on_pellet(self, player: Player) -> None:
        self.power[player.seat] = self.round.tick + self.round.rules.power_ticks

    def edible_until(self, ghost: Ghost, player: Player) -> int:
        return self.power[player.seat]

    def ghost_prey(self) -> list[Player]:
        return [player for player in super().ghost_prey() if not self.is_big(player)]

    def catch_cost(self, player: Player) -> int:
        return math.ceil(player.score * BRAWL_CATCH_SHARE)

    def prey_of(self, player: Player) -> list[Player]:
        return self.ghost_prey() if self.is_big(player) else []

    def after_tick(self) -> None:
        round = self.round
        big = [player for player in round.players if self.is_big(player)]
        for victim in self.ghost_prey() if big else []:
            if biters := [biter for biter in big if touching(biter, victim)]:
                share = math.ceil(victim.score * BRAWL_BITE_SHARE) // len(biters)
                round.send_home(victim, "bitten", share * len(biters))
                for biter in biters:
                    round.award(biter, "bite", share)

    def status(self) -> dict[str, object]:
        return {"power": [0 if p.gone else self.power[p.seat] for p in self.round.players]}


class Arcade(Mode):
    name = "arcade"
    summary = "Clear maze after maze on three lives. Two players share them."
    most_players, together, timed = 2, True, False
    PRIZE_TILE: Final = CENTRE + 3 * WIDTH  # below the house, where every maze has a corridor

    def __init__(self, round: Round) -> None:
        super().__init__(round)
        self.stage, self.lives, self.ends_at = 1, round.rules.lives, round.rules.round_ticks
        self.ghosts_eaten = self.prizes_shown = self.prize_until = 0
        self.had_extra_life = False
        self.rows = round.maze.rows()

    @classmethod
    def adapt(cls, rules: Rules, level: int = 1) -> Rules:
        return replace(
            rules,
            round_ticks=rules.longest_ticks,
            pellet_return_ticks=rules.longest_ticks,
            ghost_speed=ARCADE_SPEEDS[:level][-1],
            power_ticks=ARCADE_POWER_TICKS[:level][-1],
        )

    @classmethod
    def legend(cls, rules: Rules) -> dict[str, tuple[str, str]]:
        return super().legend(rules) | {
            "edible": (f"+{rules.ghost_points}", "Edible ghost, then double"),
            "ghosts": ("−1 life", "Avoid all of these"),
            "prize": (
                f"+{PRIZE_POINTS}",
                f"A prize, times the level. {ARCADE_EXTRA_LIFE_POINTS} points earn a life",
            ),
        }

    def is_over(self) -> bool:
        return self.round.tick >= self.ends_at

    def level(self) -> int:
        return self.stage

    def on_pellet(self, player: Player) -> None:
        super().on_pellet(player)
        self.ghosts_eaten = 0

    def ghost_points(self, player: Player) -> int:
        self.ghosts_eaten += 1
        return self.round.rules.ghost_points << self.ghosts_eaten - 1

    def catch_cost(self, player: Player) -> int:
        return 0

    def on_last_dot(self) -> None:
        round, resume_at = self.round, self.round.tick + ARCADE_BREAK_TICKS
        self.stage, self.prizes_shown, self.prize_until = self.stage + 1, 0, 0
        round.rules = self.adapt(round.rules, self.stage)
        round.lay_out(generate_maze(round.rng.getrandbits(48)), release_at=resume_at)
        self.rows = round.maze.rows()
        for player in round.players:
            player.tile = player.previous = player.start
            player.heading, player.frozen_until = None, resume_at
        round.events.append(Event("level"))

    def after_tick(self) -> None:
        if self.lives:
            self._offer_prize()
            self._count_lives()

    def _offer_prize(self) -> None:
        """One appears when a third of the dots have gone, and one at two thirds."""
        round = self.round
        thirds_eaten = 3 * (round.all_dots ^ round.dots).bit_count() // round.all_dots.bit_count()
        if thirds_eaten > self.prizes_shown:
            self.prizes_shown, self.prize_until = thirds_eaten, round.tick + PRIZE_TICKS
        for player in round.players:
            if player.tile == self.PRIZE_TILE and player.out_until <= round.tick < self.prize_until:
                self.prize_until = 0
                round.award(player, "prize", PRIZE_POINTS * self.stage)

    def _count_lives(self) -> None:
        round = self.round
        score = sum(player.score for player in round.players)
        if score >= ARCADE_EXTRA_LIFE_POINTS and not self.had_extra_life:
            self.lives, self.had_extra_life = self.lives + 1, True
            round.events.append(Event("life"))
        self.lives = max(0, self.lives - sum(event.kind == "caught" for event in round.events))
        if not self.lives:
            self.ends_at = min(self.ends_at, round.tick + ARCADE_BREAK_TICKS)
            for player in round.players:
                player.frozen_until = player.safe_until = max(player.safe_until, self.ends_at + 1)

    def status(self) -> dict[str, object]:
        rules = self.round.rules
        return {
            "level": self.stage,
            "lives": self.lives,
            "prize": [self.PRIZE_TILE, self.prize_until],
            "maze": self.rows,
            "rules": {"ghost_speed": rules.ghost_speed, "power_ticks": rules.power_ticks},
        }


class Daily(Mode):
    name = "daily"
    summary = "One maze a day, the same for everyone. Beat the shadow of the best run."
    most_players, daily = 1, True

    def status(self) -> dict[str, object]:
        return {"day": self.round.match.seed}


MODES: Final = {Mode.name: Mode} | {mode.name: mode for mode in Mode.__subclasses__()}

# ---- The round


class Round:
    """Everything in play. `step` is the only thing that changes it."""

    def __init__(self, match: Match) -> None:
        self.match, self.rules, self.tick = match, MODES[match.mode].adapt(match.rules), 0
        self.rng = random.Random(f"round {match.seed}")
        # Of three players, one has a rival on both sides, so the corners are drawn by lot.
        seats = len(match.seats)
        starts = self.rng.sample(CORNERS, seats) if seats == 3 else CORNERS[:seats]
        self.events: list[Event] = []
        self.left_with: dict[int, tuple[int, int]] = {}  # `achieved_by` each seat that has gone
        self.players = [Player(seat, tile, tile, start=tile) for seat, tile in enumerate(starts)]
        self.corners = self.rng.sample(CORNERS, len(CORNERS))
        maze = generate_maze(match.seed)
        self.lay_out(maze.with_starts(starts) if seats > 2 else maze, release_at=0)
        self.mode, self.over = MODES[match.mode](self), False

    def lay_out(self, maze: Maze, release_at: int) -> None:
        """Fill a maze with its dots and pellets, and put the ghosts in its house."""
        self.maze = maze
        self.all_dots = self.dots = maze.tiles_of(DOT + BONUS)
        # Each pellet's tile, and the tick from which it is there.
        self.pellets = dict.fromkeys(tiles_in(maze.tiles_of(PELLET)), 0)
        spots = cycle(self.rng.sample(HOUSE_SPOTS, len(HOUSE_SPOTS)))
        self.ghosts = [
            ghost(self, next(spots), home_until=release_at + order * self.rules.ghost_release_ticks)
            for order, ghost in enumerate(GHOSTS)
        ]

    def places(self, forfeited: Collection[int] = ()) -> list[int]:
        """Each seat's place, from 1. Equal scores share one, and seats that forfeited are last."""
        if self.mode.together:
            return [1] * len(self.players)
        merits = [-1 if p.gone or p.seat in forfeited else p.score for p in self.players]
        return [sum(other > merit for other in merits) + 1 for merit in merits]

    def achieved_by(self, seat: int) -> tuple[int, int]:
        """Its score and level for the records: in a team, the team's while it was there."""
        if seat in self.left_with:
            return self.left_with[seat]
        team = self.players if self.mode.together else [self.players[seat]]
        return sum(player.score for player in team), self.mode.level()

    def step(self, inputs: Sequence[str]) -> list[Event]:
        """Advance one tick, given a steer for each player."""
        self.tick += 1
        self.events = []
        controls = self.mode.controls()
        for player, steer in zip(self.players, inputs, strict=True):
            self._move(player, controls.get(steer, steer))
        for ghost in self.ghosts:
            ghost.move(self)
        present = [player for player in self.players if self.tick >= player.out_until]
        self._eat_dots(present)
        self._eat_pellets(present)
        self._collide(present)
        self._restart_stuck_ghosts()
        self.mode.after_tick()
        self.over = self.mode.is_over()
        return self.events

    def award(self, player: Player, kind: str, points: int) -> None:
        points = max(points, -player.score)
        player.score += points
        player.counts[kind] += 1
        player.points[kind] += points
        self.events.append(Event(kind, player.seat, player.tile, points))

    def send_home(self, player: Player, kind: str, cost: int) -> None:
        player.out_until = self.tick + self.rules.out_ticks
        player.safe_until = player.out_until + self.rules.safe_ticks
        self.award(player, kind, -cost)

    def rivals_of(self, player: Player) -> list[Player]:
        return [other for other in self.players if other is not player and not other.gone]

    def prey_tiles(self) -> int:
        return tile_set([player.tile for player in self.mode.ghost_prey()])

    def nearest_prey(self, tile: int) -> Player | None:
        prey = self.mode.ghost_prey()
        if len(prey) > 1:
            wanted = self.prey_tiles()
            ring = next((ring for ring in self.maze.ripples(1 << tile) if ring & wanted), wanted)
            prey = [player for player in prey if ring >> player.tile & 1]
        return self.rng.choice(prey) if prey else None

    def _move(self, player: Player, steer: str) -> None:
        player.previous = player.tile
        if steer == GONE:
            self.left_with[player.seat] = self.achieved_by(player.seat)
            player.out_until = player.safe_until = FOREVER
        elif self.tick == player.out_until:
            player.tile = player.previous = player.start
            player.heading = None
        elif self.tick >= max(player.out_until, player.frozen_until) and self.mode.may_move(player):
            player.move(self.maze, steer)

    def _eat_dots(self, players: list[Player]) -> None:
        """Nothing is removed until all have eaten, so what two reach scores for both."""
        eaten = 0
        for player in players:
            if self.dots >> player.tile & 1 and self.mode.may_score(player):
                eaten |= 1 << player.tile
                if self.maze.layout[player.tile] == BONUS:
                    self.award(player, "bonus", self.rules.bonus_points)
                else:
                    self.award(player, "dot", self.rules.dot_points)
        self.dots ^= eaten
        if not self.dots:
            self.events.append(Event("refill"))
            self.mode.on_last_dot()

    def _eat_pellets(self, players: list[Player]) -> None:
        for player in [p for p in players if self.pellets.get(p.tile, FOREVER) <= self.tick]:
            self.pellets[player.tile] = self.tick + self.rules.pellet_return_ticks
            self.award(player, "pellet", 0)
            self.mode.on_pellet(player)

    def _collide(self, players: list[Player]) -> None:
        meetings = [
            (player, ghost)
            for ghost in self.ghosts
            for player in players
            if (player.tile == ghost.tile or player.tile == ghost.previous)
            and touching(player, ghost)
        ]
        if not meetings:
            return
        eaten: list[Ghost] = []  # restarted last, so that a ghost two reach scores for both
        for player, ghost in meetings:
            if self.tick < self.mode.edible_until(ghost, player):
                self.award(player, "ghost", self.mode.ghost_points(player))
                eaten.append(ghost)
            elif self.tick >= player.safe_until:
                player.tile = ghost.tile  # running head-on into a ghost does not get past it
                self.send_home(player, "caught", self.mode.catch_cost(player))
        for ghost in dict.fromkeys(eaten):
            ghost.restart(self)

    def _restart_stuck_ghosts(self) -> None:
        for ghost in self.ghosts:
            if self.tick - ghost.lingering_since >= self.rules.stuck_ticks:
                self.events.append(Event("stuck", tile=ghost.tile))
                ghost.restart(self)


def winner_of(places: list[int]) -> int | None:
    """The seat that beat all the others, if one did."""
    return places.index(1) if places.count(1) == 1 < len(places) else None


# ==================================================================================================
# CPU: a player that reads a round and returns a steer, as a person would.
# ==================================================================================================


@dataclass(frozen=True)
class Skill:
    caution: int  # how many steps ahead it watches for ghosts
    ambition: int  # how far it will go for a prize, past nearer dots
    ponder_ticks: int  # the longest that it stops to think at a junction
    muddle_ticks: int  # how long it steers as before when the controls change


SKILLS: Final = {
    "easy": Skill(caution=1, ambition=2, ponder_ticks=10, muddle_ticks=20),
    "casual": Skill(caution=2, ambition=3, ponder_ticks=8, muddle_ticks=17),
    "keen": Skill(caution=2, ambition=5, ponder_ticks=6, muddle_ticks=13),
    "normal": Skill(caution=3, ambition=6, ponder_ticks=4, muddle_ticks=10),
    "sharp": Skill(caution=3, ambition=8, ponder_ticks=3, muddle_ticks=8),
    "tough": Skill(caution=4, ambition=9, ponder_ticks=2, muddle_ticks=6),
    "fierce": Skill(caution=3, ambition=8, ponder_ticks=1, muddle_ticks=4),
    "hard": Skill(caution=5, ambition=14, ponder_ticks=1, muddle_ticks=3),
}


class Cpu:
    def __init__(self, round: Round, seat: int, level: str) -> None:
        self.round, self.me, self.skill = round, round.players[seat], SKILLS[level]
        self.rng = random.Random(f"rival {round.match.seed} {seat}")  # a replay has only inputs
        self.controls = round.mode.controls()  # as it has learnt them
        self.ponder_until = self.muddled_until = 0

    def steer(self) -> str:
        round = self.round
        if (controls := round.mode.controls()) == self.controls or round.tick > self.muddled_until:
            self.controls, self.muddled_until = controls, round.tick + self.skill.muddle_ticks
        if self.me.tile != self.me.previous and len(round.maze.exits(self.me.tile)) > 2:
            self.ponder_until = round.tick + self.rng.randint(0, self.skill.ponder_ticks)
        if round.tick < self.ponder_until and self._cannot_wait():
            self.ponder_until = 0
        if round.tick < max(self.me.out_until, self.ponder_until):
            return STOP
        way = self._first_step(self._safe_path())
        return next((key for key, leads in self.controls.items() if leads == way), way)

    def _cannot_wait(self) -> bool:
        """A chance to hunt is short, unlike being IT. With no clock, a catch costs a life."""
        mode = self.round.mode
        if mode.timed:
            return mode.may_score(self.me) and bool(mode.prey_of(self.me))
        near = islice(self.round.maze.ripples(1 << self.me.tile), self.skill.caution + 1)
        return bool(sum(near) & self._threats())

    def _safe_path(self) -> list[int]:
        """Rings of tiles that it can reach before any threat. The last holds its goal."""
        maze, skill = self.round.maze, self.skill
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
            trail = self.round.maze.spread(trail) & ring
        ways = [way for way, tile in NEIGHBOURS[self.me.tile].items() if trail >> tile & 1]
        return self.me.heading if self.me.heading in ways else self.rng.choice(ways)

    def _wishes(self) -> tuple[int, int]:
        """The tiles that will do, and those worth a detour."""
        round, prey = self.round, self.round.mode.prey_of(self.me)
        ahead = [player.ahead(round.maze, self.skill.caution) for player in prey]
        chase = tile_set([*ahead, *(player.tile for player in prey)])
        if chase:
            return chase, 0
        edible = tile_set(ghost.tile for ghost in round.ghosts if not self._fears(ghost))
        pellets = tile_set(tile for tile, back in round.pellets.items() if back <= round.tick)
        return round.dots, round.dots & round.maze.bonuses | (edible or pellets)

    def _threats(self) -> int:
        round, me = self.round, self.me
        if round.tick + self.skill.caution < me.safe_until:
            return 0
        hunters = [other.tile for other in round.players if me in round.mode.prey_of(other)]
        return tile_set(hunters + [ghost.tile for ghost in round.ghosts if self._fears(ghost)])

    def _fears(self, ghost: Ghost) -> bool:
        return self.round.mode.edible_until(ghost, self.me) <= self.round.tick + self.skill.caution


# ==================================================================================================
# PEOPLE: who plays, in whichever room. A person has an id, and a name is only a label.
# ==================================================================================================

SOMEONE_NEW: Final = "new"
KEY_LENGTH: Final = 64  # a browser's key is the SHA-256 of its token, in hex
# For the nickname of someone who has given no name. Reordering these would rename them all.
MOODS: Final = (
    "Bold Brave Breezy Bright Bouncy Cheery Clever Cosmic Daring Eager Fancy Fizzy Fuzzy Happy "
    "Jazzy Jolly Lively Lucky Merry Mighty Nifty Nimble Peppy Perky Plucky Quick Snappy Speedy "
    "Sunny Swift Witty Zippy"
)
FRUITS: Final = (
    "Apple Berry Cherry Citron Cocoa Damson Date Fig Grape Guava Hazel Kiwi Lemon Lime Lychee "
    "Mango Maple Melon Mint Olive Papaya Peach Pear Pecan Pepper Plum Pomelo Quince Radish Raisin "
    "Tomato Yuzu"
)


@dataclass(eq=False)
class Person:
    """The id begins with the key of the browser that made them, so no other can make it up."""

    id: str
    name: str = ""
    picture: str = ""  # raw pixels in base64
    bot: bool = False

    @property
    def voice(self) -> str:
        """As much of the id as others are shown."""
        return self.id[:12] + self.id[KEY_LENGTH:]

    @cached_property
    def nickname(self) -> tuple[str, str]:
        moods, fruits, number = MOODS.split(), FRUITS.split(), zlib.crc32(self.id.encode())
        return moods[number % len(moods)], fruits[number // len(moods) % len(fruits)]


def labels_of(people: Iterable[Person]) -> dict[Person, str]:
    """What to call each person in one list, so that none is blank and no two are alike."""
    names = {person: person.name or " ".join(person.nickname) for person in people}
    uses = Counter(name.casefold() for name in names.values())
    labels: dict[Person, str] = {}
    taken: set[str] = set()
    for person, name in names.items():
        label = plain = name if uses[name.casefold()] == 1 else f"{name} ({person.nickname[1]})"
        numbers = count(2)
        while label.casefold() in taken:
            label = f"{plain} {next(numbers)}"
        labels[person] = label
        taken.add(label.casefold())
    return labels


class Claim(NamedTuple):
    """Who a screen says that someone is."""

    person: str = ""  # an id, or SOMEONE_NEW; with neither, the name says who
    name: str = ""
    picture: str = ""
    former_name: str | None = None


class Directory:
    """Each browser's people: for good if they have records, and else while a room has them."""

    def __init__(self) -> None:
        self.with_records: dict[str, dict[str, Person]] = {}  # by key, then by id
        self.in_rooms: WeakValueDictionary[str, Person] = WeakValueDictionary()

    def keep(self, key: str, person: Person) -> None:
        """Someone read from the disk may be in a room already, with a newer name."""
        kept = self.with_records.setdefault(key, {})
        kept.setdefault(person.id, self.in_rooms.get(person.id, person))

    def people_of(self, key: str) -> list[Person]:
        if not key:
            return []
        others = {id: person for id, person in self.in_rooms.items() if id.startswith(key)}
        return list((self.with_records.get(key, {}) | others).values())

    def identify(self, key: str, claim: Claim, bot: bool, taken: Collection[Person]) -> Person:
        """One of this browser's people who is not `taken`, or else a new one."""
        known = self.people_of(key)
        if claim.person:
            matches = [person for person in known if person.id == claim.person]
        else:
            names = (claim.name, claim.former_name)
            matches = [person for name in names for person in known if person.name == name]
        if free := [person for person in matches if person not in taken]:
            return free[0]
        person = Person(f"{key}/{secrets.token_hex(4)}", bot=bot)
        if key and claim.person.startswith(key) and not matches:
            person.id = claim.person  # only the browser remembers them
        if claim.person in ("", SOMEONE_NEW, person.id):
            person.name, person.picture = claim.name, claim.picture
        self.in_rooms[person.id] = person
        return person


# ==================================================================================================
# ROSTER: a room's screens, the people at them, whose turn it is, and what they have won.
# ==================================================================================================

NEVER: Final = 10**15  # a room's tick that never comes
# Whether a round may start for a screen. The new are reading the lobby; the busy are typing.
READY, NEW, BUSY, AWAY = "ready", "new", "busy", "away"


class Countdown:
    """A deadline that can stand still. However soon it is stopped, a run costs `least` ticks."""

    def __init__(self, ticks: int, least: int = 0) -> None:
        self.left, self.least, self.deadline = ticks, least, NEVER

    def ticks_left(self, now: int) -> int:
        return max(0, min(self.left, self.deadline - now))

    def run_if(self, running: bool, now: int) -> None:
        if running and self.deadline == NEVER:
            self.deadline = now + self.ticks_left(now)
        elif not running and self.deadline != NEVER:
            self.left, self.deadline = min(self.deadline - now, self.left - self.least), NEVER


class Role(Enum):
    PLAYER = auto()
    PROGRAM = auto()
    BIG_SCREEN = auto()


class Absence(NamedTuple):
    since: int
    on_purpose: bool


@dataclass(eq=False)
class Notice:
    """One sentence on why something happened. It goes as soon as it no longer `holds`."""

    words: Callable[[], str]  # worked out when shown, as the names in it may change
    holds: Callable[[], bool]
    member: Member | None = None  # whom it speaks to, if not the whole screen
    deadline: int = NEVER

    def is_true(self, screen: Screen, now: int) -> bool:
        is_heard = self.member is None or self.member in screen.members
        return is_heard and now < self.deadline and self.holds()


def new_ticket() -> str:
    return secrets.token_urlsafe(16)


@dataclass(eq=False)
class Screen:
    """One page or program. Whoever shows its ticket is this screen, on any connection."""

    key: str  # its browser's; with none, no records are kept
    role: Role = Role.PLAYER
    ticket: str = field(default_factory=new_ticket)
    members: list[Member] = field(default_factory=list)
    own: Member | None = None  # the one whom its messages are from, unless they name another
    attention: str = READY
    waits_for_friend: bool = False
    notice: Notice | None = None
    absence: Absence | None = None
    gone: bool = False  # absent past its deadline, so that nobody waits for it
    patience: Countdown = field(default_factory=lambda: Countdown(0))  # to keep others waiting

    @property
    def here(self) -> bool:
        return self.absence is None

    @property
    def is_shared(self) -> bool:
        return self.role is Role.BIG_SCREEN or len(self.members) > 1

    def remembered_until(self, rules: RoomRules) -> int:
        if not self.absence:
            return NEVER
        since, on_purpose = self.absence
        return since + (rules.grace_ticks if on_purpose else rules.memory_ticks)

    def deadline(self, rules: RoomRules) -> int:
        """When it will have been absent for too long."""
        if not self.absence or self.gone:
            return NEVER
        failed = not self.absence.on_purpose
        return min(self.remembered_until(rules), self.patience.deadline if failed else NEVER)


@dataclass(eq=False)
class Member:
    """A person in one room. `id` is their number there."""

    id: int
    person: Person
    screen: Screen
    device: str = ""  # the screen's own word for what they steer with
    label: str = ""
    streak: int = 0  # rounds against people that they have stayed on for, while others waited
    idle_at: int = NEVER  # when they lose their seat, if they go on doing nothing

    @property
    def here(self) -> bool:
        return self.screen.absence is None

    @property
    def bot(self) -> bool:
        return self.screen.role is Role.PROGRAM


def screens_of(members: Iterable[Member]) -> set[Screen]:
    return {member.screen for member in members}


def names_of(members: Iterable[Member]) -> str:
    *others, last = [member.label for member in members] or ["nobody"]
    return f"{', '.join(others)} and {last}" if others else last


def next_seats(
    seats: Sequence[Member | None], line: Sequence[Member], playing: Collection[Member]
) -> list[Member | None]:
    """Those in a round, and then the first in line. Whoever stays keeps their corner.

    Someone absent holds a seat until their deadline, and is otherwise skipped.
    """
    able = [m for m in line if m.here or (m in seats and not m.screen.gone)]
    up = sorted(able, key=lambda member: member not in playing)[: len(seats)]
    newcomers = (member for member in up if member not in seats)
    return [member if member in up else next(newcomers, None) for member in seats]


def making_way(
    line: Sequence[Member], places: dict[Member, int], longest_streak: int
) -> dict[Member, str]:
    """Who goes to the back of the line after a round, in order, and why. The best placed stays."""
    # The sort is stable, so of equals, whoever has sat longer goes further back.
    ranked = sorted((m for m in reversed(line) if m in places), key=places.__getitem__)
    reasons = {
        member: "You did not win" if places[member] > 1 else "You had sat longest"
        for member in ranked[1:]
    }
    if ranked and ranked[0].streak + 1 >= longest_streak:
        reasons[ranked[0]] = f"You have stayed on for {longest_streak} rounds"
    return reasons


class Roster:
    """Everyone whom a room remembers. A turn outlives any absence."""

    def __init__(self) -> None:
        self.screens: list[Screen] = []
        self.members: list[Member] = []  # in the order that they came
        self.line: list[Member] = []  # all who want to play, those in seats too
        self.seats: list[Member | None] = [None, None]
        self.made_way: dict[Member, str] = {}  # after the last round, until the next begins
        self.leader: Member | None = None
        self.locked = False
        self.removed: dict[str, Member] = {}  # by their browser's key
        self._ids = count(1)

    def seated(self) -> list[Member]:
        return [member for member in self.seats if member]

    def queue(self) -> list[Member]:
        return [m for m in self.line if m not in self.seats and not m.screen.gone]

    def present(self) -> list[Member]:
        return [member for member in self.members if member.here]

    def waiting_for(self, players: Collection[Member]) -> list[Member]:
        """Those who are here to play, and are not among these players."""
        return [member for member in self.line if member.here and member not in players]

    def kept_waiting_by(self, screens: Collection[Screen]) -> list[Member]:
        return [member for member in self.line if member.here and member.screen not in screens]

    # ---- Coming and going

    def holder_of(self, ticket: str) -> Screen | None:
        same = (s for s in self.screens if secrets.compare_digest(s.ticket, ticket))
        return next(same, None)

    def check_door(self, key: str) -> None:
        """A lock spares a browser that has been here."""
        if key in self.removed:
            raise Refusal("removed", "You were removed from this room.")
        if self.locked and not (key and any(screen.key == key for screen in self.screens)):
            raise Refusal("locked", "This room is locked. Ask its leader to unlock it.")

    def screen_for(self, key: str, person: Person | None) -> Screen:
        """A link that is opened afresh takes over the screen that this person left behind.

        With no person, it takes over this browser's big screen.
        """
        for screen in self.screens:
            owner = screen.own.person if screen.own else None
            same = owner is person if person else screen.role is Role.BIG_SCREEN
            if same and key and screen.key == key and not screen.here:
                screen.ticket = new_ticket()  # the old tab may wake
                return screen
        self._make_room()
        self.screens.append(Screen(key))
        return self.screens[-1]

    def add(self, person: Person, screen: Screen, device: str = "") -> Member:
        """A person is in a room once, so they bring their turn from a screen that is absent."""
        if len(screen.members) >= MAX_SCREEN_MEMBERS:
            raise Refusal("not-now", f"One page has room for {MAX_SCREEN_MEMBERS} players.")
        if screen.members:
            self._make_room()
        member = next((each for each in self.members if each.person is person), None)
        if member:
            self._leave_screen(member)
        else:
            self.members.append(member := Member(next(self._ids), person, screen))
        member.screen, member.device = screen, device
        screen.members.append(member)
        return member

    def replace(self, old: Member, person: Person) -> None:
        """Someone else takes over their controls, and with those their place and the lead."""
        screen, was_own = old.screen, old.screen.own is old
        self._leave_screen(old)
        new = self.add(person, screen, old.device)
        self.line = [new if m is old else m for m in self.line if m is not new]
        self.seats = [new if m is old else None if m is new else m for m in self.seats]
        self.members.remove(old)
        if was_own:
            screen.own = new
        if self.leader is old:
            self.leader = new

    def part(self, member: Member) -> None:
        self.leave_line(member)
        self._leave_screen(member)
        self.members.remove(member)

    def forget(self, screen: Screen) -> None:
        for member in list(screen.members):
            self.part(member)
        self.screens.remove(screen)

    def _leave_screen(self, member: Member) -> None:
        member.screen.members.remove(member)
        if member.screen.own is member:
            member.screen.own = None

    def _make_room(self) -> None:
        if sum(len(screen.members) or 1 for screen in self.screens) < MAX_ROOM_VISITORS:
            return
        seated = screens_of(self.seated())
        absences = {s: s.absence for s in self.screens if s.absence and s not in seated}
        if not absences:
            raise Refusal("full", f"This room is full ({MAX_ROOM_VISITORS} visitors).")
        self.forget(min(absences, key=absences.__getitem__))

    # ---- Turns

    def join_line(self, member: Member) -> None:
        """At the back, but ahead of those who have only just played."""
        if member not in self.line:
            self.line = sorted([*self.line, member], key=self.made_way.__contains__)

    def leave_line(self, member: Member) -> None:
        if member in self.line:
            self.line.remove(member)

    def begin_round(self) -> list[Member]:
        """Those seated move into the first seats, so that a lone player is Player 1."""
        self.seats.sort(key=lambda member: member is None)
        self.made_way = {}
        return self.seated()

    def end_round(self, places: dict[Member, int], longest_streak: int) -> None:
        """`places` has those who played against people."""
        contested = bool(self.waiting_for(places))
        if not contested:
            for member in places:
                member.streak = 0
        self.made_way = making_way(self.line, places, longest_streak)
        staying = [m for m in self.line if m in places and m not in self.made_way]
        self.line = [*staying, *(m for m in self.line if m not in places), *self.made_way]
        for member in self.members:
            member.streak = member.streak + 1 if contested and member in staying else 0

    def resize(self, count: int) -> None:
        """Those who are last in line make way."""
        kept = [member for member in self.line if member in self.seats][:count]
        self.seats = [*(m for m in self.seats if m in kept), *[None] * count][:count]

    def choose_leader(self) -> None:
        """The leader stays, or else whoever came first leads. A program never leads a person."""
        able = [m for m in self.members if m.here or (m is self.leader and not m.screen.gone)]
        able = [member for member in able if not member.bot] or able
        if self.leader not in able:
            self.leader = next(iter(able), None)


# The kind of event, the title for whoever has had the most, and what to call them.
TITLES: Final = (
    ("bite", "Big Mouth", "bites"),
    ("ghost", "Ghost Hunter", "ghosts eaten"),
    ("bonus", "Gold Digger", "bonus dots"),
    ("caught", "Ghost Snack", "times caught"),
)


@dataclass(eq=False)
class Standing:
    """How one person, or one CPU, has done in this room."""

    player: Member | Seat
    wins: int = 0
    points: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind


@dataclass(eq=False)
class Series:
    target: int = 0  # the wins that it takes, or 0 for no series
    begun: bool = False
    wins: Counter[Standing] = field(default_factory=Counter)

    def champion(self) -> Standing | None:
        return next((each for each, wins in self.wins.items() if wins >= self.target), None)


def tally_key(player: Member | Seat) -> str:
    return player.person.id if isinstance(player, Member) else player.name


class Tallies:
    """The night's standings, the series, and the rounds won within each line-up."""

    def __init__(self) -> None:
        self.series = Series()
        self.standings: dict[str, Standing] = {}
        self.lineups: dict[frozenset[str], Counter[str]] = {}

    def begin_round(self) -> None:
        if self.series.champion():
            self.series = Series(self.series.target)
        self.series.begun = True

    def add(self, players: Sequence[Member | Seat], round: Round, winner: int | None) -> list[int]:
        """Returns this line-up's tally, by seat."""
        keys = [tally_key(player) for player in players]
        tally = self.lineups.pop(frozenset(keys), Counter())
        self.lineups = dict(list(self.lineups.items())[-MAX_STANDINGS:]) | {frozenset(keys): tally}
        if winner is not None:
            tally[keys[winner]] += 1
        in_series = self.series.target > 0 and self.series.begun
        people = sum(isinstance(player, Member) for player in players)
        if len(players) > 1 and not round.mode.together and (people > 1 or in_series):
            for key, player, played in zip(keys, players, round.players, strict=True):
                standing = self.standings.setdefault(key, Standing(player))
                standing.player = player
                standing.points += played.score
                standing.counts += played.counts
                standing.wins += played.seat == winner
                if in_series and played.seat == winner:
                    self.series.wins[standing] += 1
            self.standings = {tally_key(s.player): s for s in self.ranked()[:MAX_STANDINGS]}
        return [tally[key] for key in keys]

    def ranked(self) -> list[Standing]:
        return sorted(
            self.standings.values(), key=lambda s: (-self.series.wins[s], -s.wins, -s.points)
        )

    def titles(self) -> Iterator[tuple[str, Standing, str]]:
        """Each goes only to someone who has more than anyone else."""
        for kind, title, what in TITLES:
            most = max((each.counts[kind] for each in self.standings.values()), default=0)
            holders = [each for each in self.standings.values() if each.counts[kind] == most]
            if most and len(holders) == 1:
                yield title, holders[0], f"{what}: {most}"


# ==================================================================================================
# PLAY: a match with people in it, from the countdown to its outcome.
# ==================================================================================================

AT_ONCE: Final = -(10**6)  # a stamp that is always already past


class Forfeit(NamedTuple):
    reason: str  # for programs
    words: str  # for people, after a name


LEFT: Final = Forfeit("left", "left the round")
CLOSED: Final = Forfeit("dropped", "left the round")
DROPPED: Final = Forfeit("dropped", "lost the connection")
IDLED: Final = Forfeit("idle", "sat idle")
REMOVED: Final = Forfeit("removed", "got removed")


class SteeringPlan:
    """A player's steers by tick. Each press gets a tick of its own, so no tap is lost.

    The page keeps the same plan to predict from; a test holds the two to the same answers.
    """

    def __init__(self) -> None:
        self.changes = [(-math.inf, -math.inf, STOP)]  # stamp, the tick it falls due, steer

    def add(self, steer: str, stamp: int) -> None:
        changes = self.changes
        while changes[-1][0] > stamp:
            changes.pop()
        _, last_due, last_steer = changes[-1]
        if steer != last_steer:
            free = last_due + (last_steer in DIRECTIONS)
            due = min(max(stamp, free), stamp + INPUT_BACKLOG_TICKS)
            while changes and changes[-1][1] >= due:
                changes.pop()
            changes.append((stamp, due, steer))

    def take(self, tick: int) -> str:
        """The steer for this tick. Earlier ticks are forgotten."""
        while len(self.changes) > 1 and self.changes[1][1] <= tick:
            del self.changes[0]
        return self.changes[0][2]


class Outcome(NamedTuple):
    reason: str  # time, stopped, or a forfeit's
    places: list[int]
    winner: int | None
    earned: bool  # whether the win counts, in tallies and records
    tally: list[int]
    forfeited: Sequence[int] = ()  # seats


def headline_for(round: Round, places: list[int], reason: str = "time") -> str:
    if len(places) == 1 or round.mode.together:
        return "YOUR SCORE"
    if (winner := winner_of(places)) is None:
        return "TIE" if reason == "time" else "NOBODY WINS"
    return f"PLAYER {winner + 1} WINS"


class Play:
    """A match's round, and what controls each seat: people first, then CPUs."""

    def __init__(self, match: Match, players: list[Member]) -> None:
        self.match, self.players, self.round = match, players, Round(match)
        self.plans = {member: SteeringPlan() for member in players}
        self.cpus = [
            Cpu(self.round, n, seat.level) for n, seat in enumerate(match.seats) if seat.level
        ]
        self.kind = "duel" if len(players) > 1 else "cpu" if self.cpus else "solo"
        self.clock = -match.rules.countdown_ticks  # the round's tick, once it is past zero
        self.inputs: list[str] = []
        self.steered = False
        self.forfeits: dict[Member, Forfeit] = {}

    def remaining(self) -> list[Member]:
        return [member for member in self.players if member not in self.forfeits]

    def is_decided(self) -> bool:
        if self.round.over or not self.forfeits:
            return self.round.over
        has_rivals = len(self.match.seats) - len(self.forfeits) > 1
        return not (self.remaining() and (has_rivals or self.round.mode.together))

    def steer(self, member: Member, steer: str, stamp: int = AT_ONCE) -> None:
        """However it is stamped, an input only chooses the steer of a tick still to come."""
        if plan := self.plans.get(member):
            soonest = self.clock + 1
            plan.add(steer, min(max(stamp, soonest), soonest + INPUT_LEAD_TICKS))
            self.steered |= steer in DIRECTIONS

    def step(self) -> None:
        self.clock += 1
        if self.clock > 0:
            self.inputs = []
            for member, plan in self.plans.items():
                self.inputs.append(GONE if member in self.forfeits else plan.take(self.clock))
            for cpu in self.cpus:
                self.inputs.append(cpu.steer())
            self.round.step(self.inputs)

    def outcome(self, tallies: Tallies, counted_ticks: int) -> Outcome:
        """Those who forfeit lose, whatever the score. An undecided round has no winner."""
        round, seats = self.round, self.match.seats
        forfeited = [self.players.index(member) for member in self.forfeits]
        if round.over and all(round.players[seat].gone for seat in forfeited):
            reason = "time"
        elif self.is_decided():
            reason = list(self.forfeits.values())[-1].reason
        else:
            reason = "stopped"
        places = round.places(range(len(seats)) if reason == "stopped" else forfeited)
        winner, counts = winner_of(places), round.over or self.clock >= counted_ticks
        everyone: list[Member | Seat] = [*self.players, *seats[len(self.players) :]]
        tally = tallies.add(everyone, round, winner if counts else None)
        return Outcome(reason, places, winner, counts, tally, forfeited)

    def ending(self, outcome: Outcome) -> str:
        """Who did not see the round out, and why."""
        if outcome.reason == "stopped":
            return "The round was stopped."
        by_words = defaultdict(list)
        for member, forfeit in self.forfeits.items():
            by_words[forfeit.words].append(member)
        return " ".join(f"{names_of(who)} {words}." for words, who in by_words.items())


# ==================================================================================================
# ROOM: one state at a time, which handles its own commands. Commands and ticks return effects.
# ==================================================================================================

CHAT_HISTORY: Final = 30

# ---- Effects: what a room asks of the server


class Signal(Enum):
    CHANGED = auto()  # send every screen its view of the room
    STEPPED = auto()  # send the round's new frame
    START = auto()  # call `start`, when there is time to make a maze


class Save(NamedTuple):
    """Store this round, and answer with `note_saved`."""

    play: Play
    outcome: Outcome


class Saved(NamedTuple):
    bests: Sequence[int | None] = ()  # by seat
    replay: str | None = None
    day_best: dict[str, object] | None = None  # the `label` and `score` that a Daily run was after


class ChatLine(NamedTuple):
    """Send this to everyone."""

    author: Member
    text: str


class Dismiss(NamedTuple):
    """Close this screen's connection, and say why."""

    screen: Screen
    refusal: Refusal


class Described(NamedTuple):
    """Store this person's new name or picture, and show it in every room."""

    person: Person


Effect = Signal | Save | ChatLine | Dismiss | Described


class Hello(NamedTuple):
    """What a screen says of itself, each time that it connects."""

    key: str = ""
    claim: Claim = Claim()
    role: Role = Role.PLAYER
    ticket: str = ""
    wants_seat: bool = True
    attention: str = READY


class Command(NamedTuple):
    screen: Screen
    members: list[Member]  # the one that it names, or else everyone at the screen
    value: Any = None


def seconds(ticks: int) -> int:
    return math.ceil(ticks / SECOND)


# ---- States: a room is in exactly one. docs/architecture.md has the diagram.


class RoomState:
    """What every state answers, and the actions that can be taken in any."""

    phase = "lobby"  # what the protocol calls it
    play: Play | None = None  # the round that is being played, or whose result is showing

    def __init__(self, room: Room) -> None:
        self.room, self.roster, self.rules = room, room.roster, room.room_rules

    def step(self) -> list[Effect]:
        """The work of every tick. Timers need none, as they are deadlines."""
        return []

    def settle(self) -> None:
        """Runs after each command and at each deadline, and may move the room to another state."""

    def stop(self) -> None:
        """End any round where it stands, so that it is saved."""

    def deadline(self) -> int:
        return NEVER

    def count(self) -> int | None:
        """The seconds that screens count down, if they do."""
        return None

    def players(self) -> list[Member]:
        """Those who are in a round now."""
        return []

    def pausing(self) -> set[Screen]:
        return set()

    def holding_up(self) -> list[Member]:
        """Those seated whom someone is waiting for."""
        return []

    def calls(self, screen: Screen) -> bool:
        """Whether others need the attention of a screen that has a seat."""
        return False

    def status(self, screen: Screen) -> str:
        """What is going on, for this screen."""
        return ""

    def shown_to(self, screen: Screen) -> str:
        return "lobby"

    def is_counting_to_solo(self) -> bool:
        return False

    def is_long_wait(self, screen: Screen) -> bool:
        """Whether it waits to play behind a round that has no clock."""
        return False

    def steer(self, member: Member, steer: str, stamp: int = AT_ONCE) -> None:
        pass

    def forfeit(self, members: Iterable[Member], forfeit: Forfeit) -> None:
        pass

    def note_saved(self, match: Match, saved: Saved) -> None:
        pass

    # Who may

    def admits(self, screen: Screen) -> bool:
        return True

    def seats(self, screen: Screen) -> bool:
        return any(member in self.roster.seats for member in screen.members)

    def is_led_by(self, screen: Screen) -> bool:
        return self.roster.leader in screen.members

    def is_alone(self, screen: Screen) -> bool:
        return self.seats(screen) and len(self.roster.seated()) == 1

    def is_in_line(self, screen: Screen) -> bool:
        return any(member in self.roster.line for member in screen.members)

    def is_watching(self, screen: Screen) -> bool:
        return any(member not in self.roster.line for member in screen.members)

    def is_warned(self, screen: Screen) -> bool:
        return any(map(self.room.is_warned, screen.members))

    def counts_to_solo(self, screen: Screen) -> bool:
        return self.seats(screen) and self.is_counting_to_solo()

    def chooses_level(self, screen: Screen) -> bool:
        return self.is_led_by(screen) or self.is_alone(screen)

    # Anyone's actions

    def stay(self, command: Command) -> None:
        """Like any other action, it shows that they are not idle."""

    def wait_for_friend(self, command: Command) -> None:
        command.screen.waits_for_friend = True

    def join_line(self, command: Command) -> None:
        for member in command.members:
            self.roster.join_line(member)

    def leave(self, command: Command) -> None:
        """With nobody else to play, leaving only ends the round."""
        alone = set(command.members).issuperset(self.roster.seated() + self.roster.queue())
        if alone and self.players():
            self.forfeit(command.members, LEFT)
        else:
            self.room.stand_down(command.members, LEFT)

    def set_level(self, command: Command) -> None:
        self.room.cpu_level = command.value

    # The leader's actions

    def set_seats(self, command: Command) -> None:
        roster, count = self.roster, command.value
        if self.players() and count < len(roster.seats):
            raise Refusal("not-now", "Seats can be taken away only between rounds.")
        seated = roster.seated()
        roster.resize(count)
        for member in [member for member in seated if member not in roster.seats]:
            self.room.tell(
                member,
                f"The room has {count} seats now, so you wait for the next.",
                partial(lambda who: len(roster.seats) == count and who in roster.queue(), member),
            )

    def set_length(self, command: Command) -> None:
        self.room.rules = replace(self.room.rules, round_ticks=command.value * SECOND)

    def set_series(self, command: Command) -> None:
        tallies, target = self.room.tallies, command.value
        if target == tallies.series.target:
            return
        series = tallies.series = Series(target)
        news = f"The next round begins a new series: first to {target}."
        self.room.announce(
            lambda: news if target else "The series is off.",
            lambda: tallies.series is series and not series.begun,
        )

    def set_lock(self, command: Command) -> None:
        self.roster.locked = command.value

    def pass_lead(self, command: Command) -> None:
        member = self._other_member(command)
        if member.bot or not member.here:
            raise Refusal("not-now", "Only a person who is here can lead the room.")
        self.roster.leader = member

    def remove(self, command: Command) -> None:
        """It covers their whole browser, unless that is the leader's own."""
        room, member = self.room, self._other_member(command)
        screens, key = [member.screen], member.screen.key
        if key and key != command.screen.key:
            screens = [screen for screen in self.roster.screens if screen.key == key]
            self.roster.removed[key] = member
        refusal = Refusal("removed", "The room's leader has removed you.")
        for screen in screens:
            self.forfeit(screen.members, REMOVED)
            self.roster.forget(screen)
            room.effects.append(Dismiss(screen, refusal))

    def readmit(self, command: Command) -> None:
        removed = self.roster.removed
        for key in [key for key, member in removed.items() if member.id == command.value]:
            self.roster.screens.append(self.room.absent_screen(key))  # which a lock spares
            del removed[key]

    def _other_member(self, command: Command) -> Member:
        for member in self.roster.members:
            if member.id == command.value and member.screen is not command.screen:
                return member
        raise Refusal("not-now", "That is not another visitor in this room.")


class BetweenRounds(RoomState):
    """The ways to start, which a lobby and a result both offer."""

    def is_full(self) -> bool:
        most = min(len(self.roster.seats), MODES[self.room.mode].most_players)
        return len(self.roster.seated()) >= most

    def may_play_solo(self, screen: Screen) -> bool:
        return self.is_alone(screen) and MODES[self.room.mode].fewest_players == 1

    def may_start_short(self, screen: Screen) -> bool:
        return self.is_led_by(screen) and len(self.roster.seated()) > 1 and not self.is_full()

    def may_add_cpus(self, screen: Screen) -> bool:
        may_start = self.is_alone(screen) or self.may_start_short(screen)
        return may_start and MODES[self.room.mode].allows_cpus()

    def set_mode(self, command: Command) -> None:
        if command.value not in self.room.modes():
            raise Refusal("not-now", "That mode has no room for everyone who is seated.")
        self.room.mode = command.value

    def start(self, command: Command) -> None:
        self.room.state = Lobby(self.room, asked=True)

    def start_with_cpus(self, command: Command) -> None:
        self.room.cpu_level = command.value
        self.room.state = Lobby(self.room, asked=True, with_cpus=True)

    def absentees(self) -> str:
        absent = [member for member in self.roster.seated() if not member.here]
        return f"Waiting for {names_of(absent)} to come back…" if absent else ""


class Lobby(BetweenRounds):
    """A round starts when the seats are full and ready, or when one is asked for."""

    def __init__(self, room: Room, asked: bool = False, with_cpus: bool = False) -> None:
        super().__init__(room)
        self.asked, self.with_cpus, self.lineup = asked, with_cpus, room.lineup()
        self.for_a_friend = Countdown(self.rules.solo_wait_ticks)
        self.for_the_leader = Countdown(self.rules.short_wait_ticks)
        self.for_the_unready = Countdown(self.rules.ready_wait_ticks)
        self.for_the_busy = Countdown(self.rules.busy_wait_ticks)
        self.wait: Countdown | None = None  # the one that starts the round

    def step(self) -> list[Effect]:
        return [Signal.START] if self.room.now >= self.deadline() else []

    def settle(self) -> None:
        if self.lineup != self.room.lineup():  # it was agreed by other people, or for another mode
            self.room.state = Lobby(self.room)
            return
        now, seated = self.room.now, self.roster.seated()
        attentions = {member.screen.attention for member in seated}
        keeps_others = len(screens_of(self.roster.waiting_for([]))) > 1
        attended = bool(attentions & {READY, NEW}) or (BUSY in attentions and keeps_others)
        self.wait = self._choose_wait(seated, attentions)
        for each in (self.for_a_friend, self.for_the_leader, self.for_the_unready):
            each.run_if(attended and each is self.wait, now)
        self.for_the_busy.run_if(attended and self.wait is self.for_the_busy, now)

    def _choose_wait(self, seated: list[Member], attentions: set[str]) -> Countdown | None:
        if not seated or self.absentees():
            return None
        if len(seated) == 1 and not self.asked:
            screen = seated[0].screen
            most = min(len(self.roster.seats), MODES[self.room.mode].most_players)
            expects_friends = screen.waits_for_friend or most > min(SEAT_COUNTS)
            return self.for_a_friend if self.may_play_solo(screen) and not expects_friends else None
        if not (self.asked or self.is_full()):
            return self.for_the_leader
        if len(seated) == 1 or attentions == {READY}:
            at_once = Countdown(0)
            at_once.run_if(True, self.room.now)
            return at_once
        return self.for_the_busy if BUSY in attentions else self.for_the_unready

    def deadline(self) -> int:
        return self.wait.deadline if self.wait else NEVER

    def count(self) -> int | None:
        left = self.wait.ticks_left(self.room.now) if self.wait else NEVER
        return seconds(left) if left <= self.rules.busy_wait_ticks else None

    def is_counting_to_solo(self) -> bool:
        return self.wait is self.for_a_friend

    def status(self, screen: Screen) -> str:
        seated, count, leader = self.roster.seated(), self.count(), self.roster.leader
        if absentees := self.absentees():
            return absentees
        if count is None and len(seated) > 1 and leader:
            if self.is_led_by(screen):
                return "Start now, or wait for more players."
            return f"Waiting for more players, or for {leader.label} to start."
        if count is None:
            return "Waiting for a friend…" if self.seats(screen) else ""
        if len(seated) == 1 and not self.with_cpus:
            return f"Solo starts in {count} s"
        late = [m for m in seated if m.screen.attention != READY and m.screen is not screen]
        if late:
            return f"Waiting for {names_of(late)}. Starting in {count} s"
        return f"Starting in {count} s"

    def holding_up(self) -> list[Member]:
        """The count sees to the rest, but it does not run while every page is hidden."""
        seated = self.roster.seated()
        hidden = all(member.screen.attention == AWAY for member in seated)
        return seated if hidden and self.roster.kept_waiting_by(screens_of(seated)) else []

    def calls(self, screen: Screen) -> bool:
        return len(screens_of(self.roster.seated())) > 1 and self.count() is not None


class InRound(RoomState):
    """What playing and pausing have in common. No round ends while one of its players is absent."""

    play: Play

    def __init__(self, room: Room, play: Play) -> None:
        super().__init__(room)
        self.play = play
        self.phase = "countdown" if play.clock < 0 else "playing"

    def players(self) -> list[Member]:
        return self.play.remaining()

    def waiting(self) -> list[Member]:
        return self.roster.waiting_for(self.players())

    def absent(self) -> list[Member]:
        return [member for member in self.players() if not member.here]

    def cut_off(self) -> set[Screen]:
        """The screens whose connections have failed, for which the round pauses."""
        return {s for s in screens_of(self.players()) if s.absence and not s.absence.on_purpose}

    def shown_to(self, screen: Screen) -> str:
        return "round"

    def steer(self, member: Member, steer: str, stamp: int = AT_ONCE) -> None:
        self.play.steer(member, steer, stamp)

    def forfeit(self, members: Iterable[Member], forfeit: Forfeit) -> None:
        room, play = self.room, self.play
        if losers := [member for member in members if member in self.players()]:
            play.forfeits |= dict.fromkeys(losers, forfeit)
            room.announce(
                lambda: f"{names_of(losers)} {forfeit.words}.",
                lambda: room.state.play is play and bool(room.state.players()),
                screens=set(self.roster.screens) - screens_of(losers),
                deadline=room.now + self.rules.news_ticks,
            )

    def give_up_on(self, members: Iterable[Member]) -> None:
        for member in members:
            closed = member.screen.absence and member.screen.absence.on_purpose
            self.forfeit([member], CLOSED if closed else DROPPED)
            self.room.tell(member, "You were away for too long, so you were out of the round.")

    def settle(self) -> None:
        room, play = self.room, self.play
        self.give_up_on([member for member in self.players() if member.screen.gone])
        if play.is_decided() and not self.absent():
            self.finish()
        elif play.kind == "solo" and not play.steered and self.waiting():
            room.tell(play.players[0], "Someone came to play, so your solo round made way.")
            room.state = Lobby(room)
        else:
            self.go_on()

    def go_on(self) -> None:
        """Pause or resume, as things now stand."""
        raise NotImplementedError

    def stop(self) -> None:
        if self.play.is_decided():
            self.give_up_on(self.absent())
        self.finish()

    def finish(self) -> None:
        play, room = self.play, self.room
        outcome = play.outcome(room.tallies, self.rules.counted_ticks)
        places = dict(zip(play.players, outcome.places, strict=False))
        self.roster.end_round(places if play.kind == "duel" else {}, self.rules.longest_streak)
        room.reseat([])
        room.state = Result(room, play, outcome)
        if play.clock > 0:
            room.save(play, outcome)
        else:
            room.state.note_saved(play.match, Saved())

    def has_it_alone(self, screen: Screen) -> bool:
        return screens_of(self.players()) == {screen} and not self.play.is_decided()

    def is_playing(self, screen: Screen) -> bool:
        return screen in screens_of(self.players())

    def may_make_way(self, screen: Screen) -> bool:
        return self.has_it_alone(screen) and len(self.players()) == 1 and bool(self.waiting())

    def may_pause(self, screen: Screen) -> bool:
        """Not when the round would make way before there was time to read why."""
        has_time = screen.patience.ticks_left(self.room.now) > self.rules.resume_ticks
        unlimited = not self.roster.kept_waiting_by([screen])
        return self.has_it_alone(screen) and not self.pausing() and (has_time or unlimited)

    def is_paused_by(self, screen: Screen) -> bool:
        return screen in self.pausing()

    def make_way(self, command: Command | None = None) -> None:
        """Stop one screen's round for those who wait. Its scores are kept, and nobody wins."""
        self.finish()
        self.room.state = Lobby(self.room, asked=True)

    def pause(self, command: Command) -> None:
        self.room.state = Paused(self.room, self.play, asked=True)

    def resume(self, command: Command) -> None:
        if self.pausing():
            self.room.state = Paused(self.room, self.play)

    def calls(self, screen: Screen) -> bool:
        return self.may_make_way(screen)

    def is_long_wait(self, screen: Screen) -> bool:
        waits = self.is_in_line(screen) and not self.is_playing(screen)
        return waits and not self.play.round.mode.timed

    def status(self, screen: Screen) -> str:
        if absent := self.absent():
            return f"{names_of(absent)}: Reconnecting…"
        if self.is_long_wait(screen):
            return "This round has no clock."
        only_they_end_it = self.is_playing(screen) and not self.play.round.mode.timed
        if (self.may_make_way(screen) or only_they_end_it) and (waiting := self.waiting()):
            others = " and others" if len(waiting) > 1 else ""
            return f"Waiting to play: {waiting[0].label}{others}"
        return ""


class Playing(InRound):
    """The countdown, and then the round."""

    def step(self) -> list[Effect]:
        play, room = self.play, self.room
        if play.is_decided():
            return []
        play.step()
        if play.clock == 0:
            self.phase = "playing"
            for screen in screens_of(play.remaining()):  # they have had the countdown to read it
                screen.notice = None
        if play.clock == 0 or play.round.over:
            room.wake_at = room.now
        return [Signal.STEPPED]

    def go_on(self) -> None:
        if self.cut_off():
            self.room.state = Paused(self.room, self.play)

    def holding_up(self) -> list[Member]:
        return self.players() if self.waiting() else []


class Paused(InRound):
    """At the wish of a screen that plays by itself, or while a player's connection is down."""

    def __init__(self, room: Room, play: Play, asked: bool = False) -> None:
        super().__init__(room, play)
        self.asked, self.resumes_at = asked, NEVER

    @property
    def cause(self) -> str:
        return "player" if self.asked else "connection" if self.cut_off() else "resuming"

    def pausing(self) -> set[Screen]:
        return screens_of(self.players()) if self.asked else set()

    def go_on(self) -> None:
        room, players = self.room, self.players()
        if self.asked and room.now >= self.deadline():
            self.make_way()
            room.tell(players[0], "Others were waiting, so your paused round has ended.")
        elif self.cause != "resuming":
            self.resumes_at = NEVER
        elif room.now >= self.resumes_at:
            room.state = Playing(room, self.play)
        else:
            self.resumes_at = min(self.resumes_at, room.now + self.rules.resume_ticks)

    def deadline(self) -> int:
        if self.asked:
            return min(screen.patience.deadline for screen in self.pausing())
        return max((s.deadline(self.rules) for s in self.cut_off()), default=self.resumes_at)

    def count(self) -> int | None:
        return None if self.deadline() == NEVER else seconds(self.deadline() - self.room.now)

    def status(self, screen: Screen) -> str:
        count = self.count()
        if self.asked:
            return "Paused." if count is None else f"Paused. It makes way for others in {count} s"
        if self.cut_off():
            return f"{super().status(screen)} {count} s"
        return f"Resuming in {count} s"


class Result(BetweenRounds):
    """It is shown once it is saved. Those who play next are already in the seats."""

    play: Play

    def __init__(self, room: Room, play: Play, outcome: Outcome) -> None:
        super().__init__(room)
        self.play, self.outcome, self.lineup = play, outcome, room.lineup()
        self.phase, self.shown_by = "saving", room.now + self.rules.save_wait_ticks
        self.saved: Saved | None = None
        self.audience = {screen: screen.own for screen in self.roster.screens}
        self.rematch: set[Member] = set()
        self.series, self.champion = room.tallies.series, room.tallies.series.champion()
        self.held = False
        self.hold, self.moves_on_at = Countdown(self.rules.hold_ticks, least=SECOND), NEVER

    def note_saved(self, match: Match, saved: Saved) -> None:
        if match is self.play.match:
            self.saved = saved

    def settle(self) -> None:
        room, now = self.room, self.room.now
        if self.saved or now >= self.shown_by:
            self.phase = "result"
        if self.lineup != room.lineup():
            self._withdraw_rematch()
        self.held = self.held and self.hold.ticks_left(now) > 0
        self.hold.run_if(self.held, now)
        if self.phase == "saving" or self.held or not self._moves_on():
            self.moves_on_at = NEVER
            return
        length = self.rules.champion_ticks if self.champion else self.rules.result_ticks
        self.moves_on_at = min(self.moves_on_at, now + length)
        watched = any(self._is_for(s) and (s.here or self.seats(s)) for s in self.roster.screens)
        if now >= self.moves_on_at or not watched:
            room.state = self._next_round() if self._starts_again() else Lobby(room)

    def _withdraw_rematch(self) -> None:
        for member in self.rematch.intersection(self.roster.seats):
            self.room.tell(
                member,
                "The players or the settings have changed since you asked for a rematch.",
                lambda: self.room.state is self,
            )
        self.lineup, self.rematch = self.room.lineup(), set()

    def _is_for(self, screen: Screen) -> bool:
        """A newcomer is not shown other people's result."""
        return screen in self.audience and self.audience[screen] is screen.own

    def _moves_on(self) -> bool:
        others_are_up = self.roster.waiting_for(self.play.players)
        outnumbered = self.roster.waiting_for(self.roster.seated())
        return bool(others_are_up or outnumbered) or self._continues_the_series()

    def _continues_the_series(self) -> bool:
        """A tie goes on only if someone played, or pages that were left open would tie for ever."""
        play, series = self.play, self.room.tallies.series
        contested = self.outcome.winner is not None or (play.round.over and play.steered)
        has_rivals = len(self.roster.seated()) >= (1 if play.cpus else 2)
        winnable = series.target > 0 and MODES[self.room.mode].allows_cpus()
        return contested and has_rivals and winnable and not self.champion

    def _starts_again(self) -> bool:
        """Whether the next round needs no word from the leader, who may have chosen CPUs before."""
        filled = self.play.kind == "duel" and bool(self.play.cpus)
        return self._continues_the_series() or (filled and len(self.roster.seated()) > 1)

    def _next_round(self) -> Lobby:
        with_cpus = bool(self.play.cpus) and MODES[self.room.mode].allows_cpus()
        return Lobby(self.room, asked=True, with_cpus=with_cpus)

    def deadline(self) -> int:
        if self.phase == "saving":
            return self.shown_by
        return min(self.hold.deadline, self.moves_on_at)

    def count(self) -> int | None:
        return None if self.moves_on_at == NEVER else seconds(self.moves_on_at - self.room.now)

    def shown_to(self, screen: Screen) -> str:
        if not self._is_for(screen):
            return "lobby"
        return "round" if self.phase == "saving" else "result"

    def may_rematch(self, screen: Screen) -> bool:
        playable = {
            "solo": self.may_play_solo(screen),
            "cpu": self.may_add_cpus(screen),
            "duel": len(self.roster.seated()) > 1,
        }
        return playable[self.play.kind] and not self._moves_on() and not self.has_agreed(screen)

    def has_agreed(self, screen: Screen) -> bool:
        return self.rematch.issuperset(m for m in screen.members if m in self.roster.seats)

    def may_hold(self, screen: Screen) -> bool:
        return self.moves_on_at != NEVER and self.hold.ticks_left(self.room.now) > 0

    def is_held(self, screen: Screen) -> bool:
        return self.held

    def agree(self, command: Command) -> None:
        if command.value and self.chooses_level(command.screen):
            self.room.cpu_level = command.value
        self.rematch.update(member for member in command.members if member in self.roster.seats)
        if self.rematch.issuperset(self.roster.seated()):
            self.room.state = self._next_round()

    def hold_on(self, command: Command) -> None:
        self.held = True

    def release(self, command: Command) -> None:
        self.held = False

    def status(self, screen: Screen) -> str:
        seated = self.roster.seated()
        if self.held:
            return f"The leader is holding this result. Next: {names_of(seated)}"
        if (count := self.count()) is not None:
            if self._starts_again() or self.is_full():
                return f"Next: {names_of(seated)}, in {count} s"
            return f"Next: {names_of(seated)}. Back to the lobby in {count} s"
        if absentees := self.absentees():
            return absentees
        if self.seats(screen) and self.has_agreed(screen) and not screen.is_shared:
            return f"You accepted. Waiting for {names_of(self.holding_up())}…"
        if keen := [member for member in seated if member in self.rematch]:
            return f"{names_of(keen)} {'want' if len(keen) > 1 else 'wants'} a rematch!"
        return (
            "Nobody else is seated." if self.is_alone(screen) and self.play.kind == "duel" else ""
        )

    def holding_up(self) -> list[Member]:
        return [m for m in self.roster.seated() if m not in self.rematch] if self.rematch else []

    def calls(self, screen: Screen) -> bool:
        return screen in screens_of(self.holding_up()) or self.count() is not None


# ---- The room


class Room:
    """Each command changes what it must, and `settle` then works out all that follows from it."""

    def __init__(
        self,
        name: str,
        seeds: Iterator[int],
        rules: Rules,
        room_rules: RoomRules,
        directory: Directory,
    ) -> None:
        self.name, self.seeds, self.rules, self.room_rules = name, seeds, rules, room_rules
        self.directory, self.roster, self.tallies = directory, Roster(), Tallies()
        self.now, self.wake_at, self.forgotten_at = 0, NEVER, 0
        self.mode = Mode.name
        self.cpu_level: str | None = None
        self.chat: deque[ChatLine] = deque(maxlen=CHAT_HISTORY)
        self.effects: list[Effect] = []
        self.state: RoomState = Lobby(self)
        self._labels: dict[Person, str] = {}
        self._told: set[Screen] = set()  # since it last settled
        self._seated: list[Member] = []  # when it last settled, and who led then
        self._leader: Member | None = None

    def lineup(self) -> tuple[object, ...]:
        """What a start or a rematch is an agreement to."""
        return self.mode, self.rules, *self.roster.seats

    def modes(self) -> list[str]:
        """Those that have room for everyone who is seated."""
        seated = len(self.roster.seated())
        return [name for name, mode in MODES.items() if seated <= mode.most_players]

    def knows(self, person: Person) -> bool:
        return person in self._labels

    def is_warned(self, member: Member) -> bool:
        return member.idle_at - self.now <= self.room_rules.idle_warning_ticks

    # ---- Screens, and the people at them

    def arrive(self, hello: Hello) -> tuple[Screen, list[Effect]]:
        """A screen connects, for the first time or again. Raises Refusal if it may not."""
        roster, person = self.roster, None
        if not (screen := roster.holder_of(hello.ticket)):
            roster.check_door(hello.key)
            if hello.role is not Role.BIG_SCREEN:
                person = self._identify(hello.key, hello.claim, hello.role)
            screen = roster.screen_for(hello.key, person)
        self._take_role(screen, hello, person)
        screen.absence, screen.gone, screen.attention = None, False, hello.attention
        self._let_go_of_keys(screen)
        return screen, self.settle(screen)

    def _take_role(self, screen: Screen, hello: Hello, person: Person | None) -> None:
        """A big screen is nobody, but those who were sharing it play on there."""
        own = screen.own
        if hello.role is Role.BIG_SCREEN:
            if own and not screen.is_shared:
                self.part_with(own)
        elif person or not own:
            person = person or self._identify(screen.key, hello.claim, hello.role)
            own = screen.own = own or self.roster.add(person, screen)
            if hello.wants_seat:
                self.roster.join_line(own)
            else:
                self.stand_down([own], LEFT)
        screen.role = hello.role
        if own and hello.role is not Role.BIG_SCREEN and not hello.claim.person:
            self._describe(own.person, hello.claim)

    def disconnect(self, screen: Screen, on_purpose: bool = False) -> list[Effect]:
        screen.absence = Absence(self.now, on_purpose)
        self._let_go_of_keys(screen)
        return self.settle()

    def absent_screen(self, key: str) -> Screen:
        return Screen(key, absence=Absence(self.now, on_purpose=True), gone=True)

    def add_companion(self, screen: Screen, device: str, claim: Claim) -> list[Effect]:
        person = self._identify(screen.key, claim, screen.role)
        self.roster.join_line(self.roster.add(person, screen, device))
        return self.settle(screen)

    def hand_over(self, member: Member, claim: Claim) -> list[Effect]:
        """Someone else takes the controls. What the first has won stays theirs."""
        if member in self.state.players():
            raise Refusal("not-now", "Players can change only between their rounds.")
        screen = member.screen
        self.roster.replace(member, self._identify(screen.key, claim, screen.role))
        screen.notice = None
        return self.settle(screen)

    def part(self, member: Member) -> list[Effect]:
        self.part_with(member)
        return self.settle(member.screen)

    def describe(self, member: Member, claim: Claim) -> list[Effect]:
        self._describe(member.person, claim)
        return self.settle()

    def note_attention(self, screen: Screen, attention: str) -> list[Effect]:
        screen.attention = attention
        return self.settle()

    def note_activity(self, member: Member) -> list[Effect]:
        if member.idle_at == NEVER:
            return []
        was_warned, member.idle_at = self.is_warned(member), self.now + self.room_rules.idle_ticks
        return self.settle() if was_warned else []

    def say(self, member: Member, text: str) -> list[Effect]:
        self.chat.append(ChatLine(member, text))
        return [self.chat[-1]]

    def _identify(self, key: str, claim: Claim, role: Role) -> Person:
        here = [member.person for member in self.roster.present()]
        return self.directory.identify(key, claim, role is Role.PROGRAM, taken=here)

    def _describe(self, person: Person, claim: Claim) -> None:
        if (person.name, person.picture) != (claim.name, claim.picture):
            person.name, person.picture = claim.name, claim.picture
            self.effects.append(Described(person))

    def _let_go_of_keys(self, screen: Screen) -> None:
        """A connection that ends may have missed a key going up."""
        for member in screen.members:
            self.state.steer(member, STOP)

    # ---- For the states

    def stand_down(self, members: Sequence[Member], forfeit: Forfeit) -> None:
        """They forfeit together, so that no seat is favoured, and then only watch."""
        self.state.forfeit(members, forfeit)
        for member in members:
            self.roster.leave_line(member)

    def part_with(self, member: Member) -> None:
        self.state.forfeit([member], LEFT)
        self.roster.part(member)

    def reseat(self, playing: Collection[Member]) -> None:
        roster = self.roster
        roster.seats = next_seats(roster.seats, roster.line, playing)
        if self.mode not in self.modes():
            news, self.mode = f"{self.mode.title()} has no room for you all", Mode.name
            self.announce(
                lambda: f"{news}, so Classic is next.",
                partial(lambda lineup: self.lineup() == lineup, self.lineup()),
                screens_of(roster.seated()),
            )

    def save(self, play: Play, outcome: Outcome) -> None:
        for member in play.players:
            if member.screen.key:
                self.directory.keep(member.screen.key, member.person)
        self.effects.append(Save(play, outcome))

    def tell(self, member: Member, words: str, holds: Callable[[], bool] = lambda: True) -> None:
        member.screen.notice = Notice(lambda: words, holds, member)
        self._told.add(member.screen)

    def announce(
        self,
        words: Callable[[], str],
        holds: Callable[[], bool],
        screens: Iterable[Screen] | None = None,
        deadline: int = NEVER,
    ) -> None:
        """To everyone who is here, or to those of `screens` who are."""
        for screen in self.roster.screens if screens is None else screens:
            if screen.here:
                screen.notice = Notice(words, holds, deadline=deadline)

    # ---- The server's own calls

    def start(self, today: int) -> list[Effect]:
        """Separate from `tick`, so that the server can spread out the cost of many mazes."""
        players = self.roster.begin_round()
        seats = [Seat(m.id, m.person.name, m.bot, label=m.label) for m in players]
        if cast(Lobby, self.state).with_cpus:
            level, free = self.cpu_level, self.roster.seats.count(None)
            names = ["CPU"] if free == 1 else [f"CPU {number + 1}" for number in range(free)]
            seats += [Seat(0, f"{name} ({level})", True, level) for name in names]
        mode, rules = MODES[self.mode], self.rules
        if not mode.has_any_length():
            rules = replace(rules, round_ticks=self.room_rules.ranked_ticks)
        seed = today if mode.daily else next(self.seeds)
        for member in players:
            member.screen.waits_for_friend, member.idle_at = False, NEVER
        self.tallies.begin_round()
        self.state = Playing(self, Play(Match(seed, self.mode, tuple(seats), rules), players))
        return self.settle()

    def note_saved(self, match: Match, saved: Saved) -> list[Effect]:
        self.state.note_saved(match, saved)
        return self.settle()

    def stop(self) -> list[Effect]:
        self.state.stop()
        return self.take_effects()

    def tick(self) -> list[Effect]:
        self.now += 1
        if self.now >= self.wake_at:
            return self.settle() + self._step()
        return self._step()

    def _step(self) -> list[Effect]:
        effects = self.state.step()
        return effects + self.settle() if self.now >= self.wake_at else effects

    def take_effects(self) -> list[Effect]:
        effects, self.effects = self.effects, []
        return effects

    # ---- Working out what follows

    def settle(self, actor: Screen | None = None) -> list[Effect]:
        """`actor` has just acted, and needs no telling what it did."""
        state = None
        while state is not self.state:
            state = self.state
            self._time_absences()
            self._time_idlers()
            self.reseat(state.players())
            self._label()
            state.settle()
        self.roster.choose_leader()
        self._explain_changes(actor)
        self.wake_at = min(at for at in self._deadlines() if at > self.now)
        return [*self.take_effects(), Signal.CHANGED]

    def _time_absences(self) -> None:
        """A screen spends its patience while it keeps someone waiting, by failing or pausing."""
        now, rules, state = self.now, self.room_rules, self.state
        playing, pausing = screens_of(state.players()), state.pausing()
        waiting = screens_of(self.roster.waiting_for([]))
        for screen in self.roster.screens:
            if screen.here and screen not in playing:
                screen.patience = Countdown(rules.outage_ticks, least=SECOND)
            elif not screen.gone:
                failed = screen.absence is not None and not screen.absence.on_purpose
                keeps_others = len(waiting) > (screen in waiting)
                screen.patience.run_if(keeps_others and (failed or screen in pausing), now)
                screen.gone = now >= screen.deadline(rules)
        remembered = (screen.remembered_until(rules) for screen in self.roster.screens)
        self.forgotten_at = max(remembered, default=0)

    def _time_idlers(self) -> None:
        roster, holding_up = self.roster, self.state.holding_up()
        for member in roster.members:
            timed = member in holding_up and member.here
            limit = self.now + self.room_rules.idle_ticks
            member.idle_at = min(member.idle_at, limit) if timed else NEVER
        idlers = [member for member in holding_up if self.now >= member.idle_at]
        self.stand_down(idlers, IDLED)
        for member in idlers:
            member.idle_at = NEVER
            self.tell(
                member,
                "You lost your seat, as you did nothing while others were waiting.",
                partial(lambda who: who not in roster.line, member),
            )

    def _label(self) -> None:
        """Everyone whom the room may list is told apart from the rest."""
        play, roster = self.state.play, self.roster
        ranked = (standing.player for standing in self.tallies.standings.values())
        listed = [
            *(member for member in roster.members if not member.screen.gone),
            *(play.players if play else ()),
            *(player for player in ranked if isinstance(player, Member)),
            *(line.author for line in self.chat),
            *roster.removed.values(),
        ]
        self._labels = labels_of(member.person for member in sorted(listed, key=lambda m: m.id))
        for member in listed:
            member.label = self._labels[member.person]

    def _explain_changes(self, actor: Screen | None) -> None:
        """Drop each notice that is no longer true, and give one for each change of place."""
        roster, before, led = self.roster, self._seated, self._leader
        self._seated, self._leader = roster.seated(), roster.leader
        for screen in roster.screens:
            if screen.notice and not screen.notice.is_true(screen, self.now):
                screen.notice = None
        for member in [*before, *self._seated]:
            moved = (member in before) != (member in self._seated) and member in roster.line
            if moved and member.screen is not actor and member.screen not in self._told:
                self._explain_place(member)
        leader = roster.leader
        if led and leader and leader.screen not in {led.screen, actor, *self._told}:
            self.tell(leader, "You lead the room now.", lambda: roster.leader is leader)
        self._told = set()

    def _explain_place(self, member: Member) -> None:
        roster, made_way = self.roster, self.roster.made_way
        if member in roster.seats:
            self.tell(member, "Your turn has come.", lambda: member in roster.seats)
            return
        if not member.here:
            reason = "You were away"
        else:
            reason = made_way.get(member, "Someone who was ahead of you is back")
        self.tell(
            member,
            f"{reason}, so you wait for a seat.",
            lambda: member in roster.line and member not in roster.seats,
        )

    def _deadlines(self) -> Iterator[int]:
        """Each tick at which something may end, or a count on a screen goes down."""
        rules, roster = self.room_rules, self.roster
        counted = [self.state.deadline()]
        for member in roster.seated():
            if self.is_warned(member):
                counted.append(member.idle_at)
            else:
                yield member.idle_at - rules.idle_warning_ticks
        yield from (self.now + (at - self.now - 1) % SECOND + 1 for at in counted if at != NEVER)
        for screen in roster.screens:
            yield min(screen.deadline(rules), screen.notice.deadline if screen.notice else NEVER)
        yield NEVER


# ==================================================================================================
# PROTOCOL: every message, parsed and built. docs/protocol.md describes them for client authors.
# ==================================================================================================

PROTOCOL_VERSION: Final = 1
MAIN_ROOM: Final = "main"
PEOPLE_LISTED: Final = 16
STANDINGS_LISTED: Final = 8
ROOMS_LISTED: Final = 30
SECRET_PATTERN: Final = re.compile(r"[A-Za-z0-9_-]{16,128}")
PERSON_PATTERN: Final = re.compile(rf"{SOMEONE_NEW}|[0-9a-f]{{0,{KEY_LENGTH}}}(/[0-9a-f]{{1,8}})?")
PICTURE_PATTERN: Final = re.compile(f"[A-Za-z0-9+/]{{{PICTURE_SIDE**2 * 4}}}")
# Control codes, lone surrogates, and the marks that reorder the text around them.
UNSAFE_TEXT: Final = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

BLANK_LETTERS: Final = "\u115f\u1160\u2800\u3164\uffa0"  # Unicode files these as letters or signs

Json = dict[str, Any]
Value = TypeVar("Value")

encode: Final = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

# ---- From clients


def is_visible(text: str) -> bool:
    return any(unicodedata.category(c)[0] in "LNPS" and c not in BLANK_LETTERS for c in text)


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

    def choice(self, name: str, options: Collection[Value]) -> Value:
        if (value := self.get(name, type(next(iter(options))))) not in options:
            raise Refusal(
                "bad-message", f'"{name}" must be one of: {", ".join(map(str, options))}.'
            )
        return value

    def optional_choice(self, name: str, options: Collection[str]) -> str | None:
        return None if self.fields.get(name) is None else self.choice(name, options)

    def attention(self, default: bool | None = None) -> str:
        ready = self.get("ready", bool, default)
        return READY if ready else self.optional_choice("why", (NEW, BUSY, AWAY)) or AWAY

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
        return text if is_visible(text) else ""

    def claim(self, unless_given: str = "") -> Claim:
        pixels = f"{PICTURE_SIDE} x {PICTURE_SIDE} RGB pixels in base64"
        renamed = self.fields.get("former_name") is not None
        return Claim(
            self.matching("person", PERSON_PATTERN, 'an id from "people", or "new"')
            or unless_given,
            self.words("name", MAX_NAME_LENGTH),
            self.matching("picture", PICTURE_PATTERN, pixels),
            self.words("former_name", MAX_NAME_LENGTH) if renamed else None,
        )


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
    role = Role.PROGRAM if message.get("bot", bool, False) else Role.PLAYER
    return Hello(
        key=token and hashlib.sha256(token.encode()).hexdigest(),
        claim=message.claim(),
        role=Role.BIG_SCREEN if message.get("big_screen", bool, False) else role,
        ticket=message.secret("ticket"),
        wants_seat=not message.get("watch", bool, False),
        attention=message.attention(default=True),
    )


def parse_room_name(typed: str) -> str:
    """Letter case, width and spacing do not matter: "Game Night" is game-night."""
    name = "-".join(unicodedata.normalize("NFKC", typed).casefold().split())
    if len(name) > MAX_ROOM_NAME_LENGTH:
        raise Refusal("bad-room", f"A room's name has at most {MAX_ROOM_NAME_LENGTH} characters.")
    if not all(letter in "-_" or unicodedata.category(letter)[0] in "LMN" for letter in name):
        raise Refusal("bad-room", "A room's name may hold only letters, digits, spaces, - and _.")
    return name if is_visible(name) else MAIN_ROOM


def parse_command(text: str | bytes) -> tuple[str, Any, int]:
    """Any message after the hello: its type, its value, and the member it is for, or 0."""
    message = Message(text)
    if (kind := message.get("type", str)) not in COMMANDS:
        raise Refusal("bad-message", 'That "type" is not part of the protocol.')
    return kind, COMMANDS[kind](message), message.get("as", int, 0)


Parser = Callable[[Message], object]
Test = Callable[[Any, Screen], bool]  # a method of a state


def no_value(message: Message) -> None:
    return None


def one_of(name: str, options: Collection[Value]) -> Parser:
    return lambda message: message.choice(name, options)


def member_id(message: Message) -> int:
    return message.get("id", int)


class Who(NamedTuple):
    test: Test
    refusal: str = ""


ANYONE: Final = Who(RoomState.admits)
SEATED: Final = Who(RoomState.seats, "Only a seated player can do that.")
LEADER: Final = Who(RoomState.is_led_by, "Only the room's leader can do that.")


class Action(NamedTuple):
    """It is offered to `who`, in a `state`, `when` that holds. `do` is a method of that state."""

    who: Who
    state: type[RoomState]
    do: Callable[[Any, Command], None]
    when: Test = RoomState.admits
    parse: Parser = no_value
    also_when: Test | None = None  # it is not offered, but asking is no error

    def fits(self, state: RoomState, screen: Screen) -> bool:
        in_state = isinstance(state, self.state) and state.phase != "saving"
        return (in_state or self.state is RoomState) and self.who.test(state, screen)

    def is_offered(self, state: RoomState, screen: Screen) -> bool:
        return self.fits(state, screen) and self.when(state, screen)

    def is_accepted(self, state: RoomState, screen: Screen) -> bool:
        tests = filter(None, (self.when, self.also_when))
        return self.fits(state, screen) and any(test(state, screen) for test in tests)


LEVEL: Final = one_of("level", SKILLS)
ALWAYS: Final = RoomState.admits
ACTIONS: Final = {
    "stay": Action(ANYONE, RoomState, RoomState.stay, RoomState.is_warned, also_when=ALWAYS),
    "rematch": Action(
        SEATED,
        Result,
        Result.agree,
        Result.may_rematch,
        parse=lambda message: message.optional_choice("level", SKILLS),
        also_when=Result.has_agreed,
    ),
    "solo": Action(SEATED, BetweenRounds, BetweenRounds.start, BetweenRounds.may_play_solo),
    "start": Action(LEADER, BetweenRounds, BetweenRounds.start, BetweenRounds.may_start_short),
    "cpu": Action(
        ANYONE, BetweenRounds, BetweenRounds.start_with_cpus, BetweenRounds.may_add_cpus, LEVEL
    ),
    "mode": Action(SEATED, BetweenRounds, BetweenRounds.set_mode, parse=one_of("mode", MODES)),
    "wait": Action(
        ANYONE, RoomState, RoomState.wait_for_friend, RoomState.counts_to_solo, also_when=ALWAYS
    ),
    "level": Action(ANYONE, RoomState, RoomState.set_level, RoomState.chooses_level, LEVEL),
    "pause": Action(
        SEATED, InRound, InRound.pause, InRound.may_pause, also_when=InRound.is_paused_by
    ),
    "resume": Action(
        SEATED, InRound, InRound.resume, InRound.is_paused_by, also_when=InRound.is_playing
    ),
    "duel": Action(SEATED, InRound, InRound.make_way, InRound.may_make_way),
    "hold": Action(LEADER, Result, Result.hold_on, Result.may_hold),
    "release": Action(LEADER, Result, Result.release, Result.is_held),
    "seats": Action(LEADER, RoomState, RoomState.set_seats, parse=one_of("count", SEAT_COUNTS)),
    "length": Action(
        LEADER, RoomState, RoomState.set_length, parse=one_of("seconds", ROUND_SECONDS)
    ),
    "series": Action(LEADER, RoomState, RoomState.set_series, parse=one_of("wins", SERIES_WINS)),
    "lock": Action(
        LEADER, RoomState, RoomState.set_lock, parse=lambda message: message.get("locked", bool)
    ),
    "remove": Action(LEADER, RoomState, RoomState.remove, parse=member_id),
    "readmit": Action(LEADER, RoomState, RoomState.readmit, parse=member_id),
    "leader": Action(LEADER, RoomState, RoomState.pass_lead, parse=member_id),
    "leave": Action(ANYONE, RoomState, RoomState.leave, RoomState.is_in_line, also_when=ALWAYS),
    "queue": Action(
        ANYONE, RoomState, RoomState.join_line, RoomState.is_watching, also_when=ALWAYS
    ),
}
# With the messages that may be sent at any time, which Connection answers.
COMMANDS: Final[dict[str, Parser]] = {
    **{name: action.parse for name, action in ACTIONS.items()},
    "input": lambda message: (message.choice("steer", STEERS), message.get("tick", int, AT_ONCE)),
    "pong": lambda message: message.get("id", int),
    "ready": Message.attention,
    "chat": lambda message: message.words("text", MAX_CHAT_LENGTH),
    "profile": Message.claim,
    "person": lambda message: message.claim(unless_given=SOMEONE_NEW),
    "companion": lambda message: (message.words("device", MAX_NAME_LENGTH), message.claim()),
    **dict.fromkeys(("part", "people", "rooms", "records", "bye"), no_value),
}


def offered_to(screen: Screen, state: RoomState) -> list[str]:
    return [name for name, action in ACTIONS.items() if action.is_offered(state, screen)]


def act(room: Room, name: str, command: Command) -> list[Effect]:
    action, state, screen = ACTIONS[name], room.state, command.screen
    if not action.who.test(state, screen):
        raise Refusal("not-now", action.who.refusal)
    if not action.is_accepted(state, screen):
        raise Refusal("not-now", f"That cannot be done now. {status_of(room, screen)}".strip())
    before = screen.notice
    action.do(state, command)
    if screen.notice is before:  # they have read it
        screen.notice = None
    return room.settle(screen)


# ---- To clients


def rules_view(rules: Rules, room_rules: RoomRules) -> Json:
    """What a client needs in order to draw, predict and explain the game."""
    return {
        **asdict(rules),
        "round_ticks": room_rules.ranked_ticks,
        "tick_ms": 1000 // SECOND,
        "frame_rate": FRAME_RATE,
        "urgent_ticks": URGENT_TICKS,
        "power_warning_ticks": POWER_WARNING_TICKS,
        "input_backlog_ticks": INPUT_BACKLOG_TICKS,
        "silence_ticks": SILENCE_TICKS,
        "outage_ticks": room_rules.outage_ticks,
        "memory_ticks": room_rules.memory_ticks,
        "points": {
            "dot": rules.dot_points,
            "bonus": rules.bonus_points,
            "ghost": rules.ghost_points,
            "caught": -rules.caught_penalty,
        },
        "ghosts": [
            {"name": ghost.name, "colour": ghost.colour, "hat": ghost.hat, "eyes": ghost.eyes}
            for ghost in GHOSTS
        ],
        "modes": [
            {
                "name": mode.name,
                "summary": mode.summary,
                "hints": mode.hints,
                "legend": mode.legend(mode.adapt(rules)),
                "solo": mode.fewest_players == 1,
                "cpu": mode.allows_cpus(),
                "together": mode.together,
                "timed": mode.timed,
                "any_length": mode.has_any_length(),
            }
            for mode in MODES.values()
        ],
        "levels": list(SKILLS),
        "seat_counts": SEAT_COUNTS,
        "round_seconds": ROUND_SECONDS,
        "series_wins": SERIES_WINS,
        "name_length": MAX_NAME_LENGTH,
        "room_name_length": MAX_ROOM_NAME_LENGTH,
        "chat_length": MAX_CHAT_LENGTH,
        "picture_side": PICTURE_SIDE,
        "replay_bytes": MAX_REPLAY_BYTES,
    }


def status_view(round: Round) -> Json:
    """The parts of a round that seldom change. Each timer is the tick at which it ends."""
    return {
        "out": [player.out_until for player in round.players],
        "safe": [player.safe_until for player in round.players],
        "frozen": [player.frozen_until for player in round.players],
        "scared": [ghost.scared_until for ghost in round.ghosts],
        "home": [ghost.home_until for ghost in round.ghosts],
        "pellets": list(round.pellets.values()),
        **round.mode.status(),
    }


class FrameWriter:
    """Builds a round's frames: `[tick, players, ghosts, eaten]`, and news when there is any.

    Frames are nearly all the traffic, so they are flat arrays, formatted directly.
    """

    def __init__(self, round: Round) -> None:
        self.round = round
        self.status = deepcopy(status_view(round))  # a mode may change its own lists in place

    def latest(self, clock: int) -> str:
        """The frame for the tick just played. Call it once for each tick."""
        news: Json = {}
        eaten = []
        if (status := status_view(self.round)) != self.status:
            news = {key: value for key, value in status.items() if value != self.status.get(key)}
            self.status |= deepcopy(news)
        for event in self.round.events:
            if event.kind in ("dot", "bonus"):
                eaten.append(event.tile)
            if event.kind != "dot":
                news.setdefault("events", []).append(event)
        return self._format(clock, eaten, news)

    def whole(self, clock: int) -> Any:
        """A frame that needs no earlier one, as data."""
        eaten = list(tiles_in(self.round.all_dots ^ self.round.dots))
        return json.loads(self._format(clock, eaten, status_view(self.round)))

    def _format(self, clock: int, eaten: list[int], news: Json) -> str:
        players = ",".join([f"{player.tile},{player.score}" for player in self.round.players])
        ghosts = ",".join([f'{g.origin},{g.tenths},"{g.route}"' for g in self.round.ghosts])
        tail = f",{encode(news)}" if news else ""
        return f"[{clock},[{players}],[{ghosts}],[{','.join(map(str, eaten))}]{tail}]"


def setup_view(round: Round, clock: int) -> Json:
    """All that is needed to follow a round from here on. It opens a replay too."""
    match = round.match
    return {
        "mode": match.mode,
        "length": round.rules.round_ticks,
        "rules": asdict(round.rules),
        "ids": [seat.id for seat in match.seats if not seat.level],
        "players": [{"name": seat.name, "bot": seat.bot} for seat in match.seats],
        "labels": [seat.label or seat.name for seat in match.seats],
        "maze": round.maze.rows(),
        "state": FrameWriter(round).whole(clock),
    }


def round_view(play: Play, replay: str) -> Json:
    setup = setup_view(play.round, play.clock)
    for seat, member in enumerate(play.players):  # they may have changed since the match was made
        setup["players"][seat]["name"], setup["labels"][seat] = member.person.name, member.label
    pictures = [member.person.picture for member in play.players]
    return {"type": "round", **setup, "pictures": pictures, "replay": replay}


def names_view(player: Member | Seat) -> Json:
    if isinstance(player, Seat):
        return {"id": 0, "name": player.name, "label": player.name}
    return {"id": player.id, "name": player.person.name, "label": player.label}


def player_view(seat: int, member: Member) -> Json:
    return {"type": "player", "seat": seat, **names_view(member), "picture": member.person.picture}


def score_view(round: Round) -> Json:
    return {
        "scores": [player.score for player in round.players],
        "breakdown": [
            {kind: [times, player.points[kind]] for kind, times in player.counts.items()}
            for player in round.players
        ],
    }


def result_view(play: Play, outcome: Outcome) -> Json:
    return {
        "kind": play.kind,
        **outcome._asdict(),
        "headline": headline_for(play.round, outcome.places, outcome.reason),
        "ending": play.ending(outcome),
        "achieved": [play.round.achieved_by(player.seat) for player in play.round.players],
        **score_view(play.round),
    }


def shown_result_view(room: Room, result: Result, problem: str) -> Json:
    unsaved = "" if result.saved else "This round is not saved yet: the host's disk is slow."
    return {
        **result_view(result.play, result.outcome),
        **(result.saved or Saved())._asdict(),
        "problem": problem or unsaved,
        "champion": result.champion and champion_view(room, result.champion, result.series),
    }


def room_view(room: Room, problem: str) -> Json:
    """What every screen is told alike. Each one's copy also has its own `you_view`."""
    state, roster, tallies, queue = room.state, room.roster, room.tallies, room.roster.queue()
    in_line = set(roster.line)
    people = [*roster.seated(), *queue, *(m for m in roster.present() if m not in in_line)]
    result = pause = None
    if isinstance(state, Result) and state.phase == "result":
        result = shown_result_view(room, state, problem)
    if isinstance(state, Paused):
        pause = {"cause": state.cause, "seconds": state.count()}
    standings = tallies.ranked()[:STANDINGS_LISTED]
    return {
        "type": "room",
        "phase": state.phase,
        "mode": room.mode,
        "length": room.rules.round_ticks,
        "series": tallies.series.target,
        "level": room.cpu_level,
        "locked": roster.locked,
        "leader": roster.leader and roster.leader.id,
        "standings": [standing_view(room, each, tallies.series) for each in standings],
        "seats": [member and member.id for member in roster.seats],
        "queue": [member.id for member in queue],
        "crowd": len(people),
        "people": [member_view(room, member) for member in people[:PEOPLE_LISTED]],
        "starts_in": None if pause else state.count(),
        "pause": pause,
        "result": result,
        "problem": problem,
    }


def standing_view(room: Room, standing: Standing, series: Series) -> Json:
    """Someone who has left and come back goes by their present number."""
    key = tally_key(standing.player)
    player = next((m for m in room.roster.present() if m.person.id == key), standing.player)
    scores = {"wins": standing.wins, "series": series.wins[standing], "points": standing.points}
    return {**names_view(player), **scores}


def champion_view(room: Room, champion: Standing, series: Series) -> Json:
    titles = [
        {"title": title, "for": feat, "holder": standing_view(room, holder, series)}
        for title, holder, feat in room.tallies.titles()
    ]
    return {**standing_view(room, champion, series), "titles": titles}


def member_view(room: Room, member: Member) -> Json:
    standing, screen = room.tallies.standings.get(member.person.id), member.screen
    return {
        **names_view(member),
        "bot": member.bot,
        "page": (screen.own or screen.members[0]).id,
        "wins": standing.wins if standing else 0,
        "connected": member.here,
        "ready": screen.attention == READY,
        "rematch": isinstance(room.state, Result) and member in room.state.rematch,
    }


def companions_view(screen: Screen) -> list[Json]:
    return [{**names_view(m), "device": m.device} for m in screen.members if m is not screen.own]


def status_of(room: Room, screen: Screen) -> str:
    """Where a screen's own people stand, and then what is going on."""
    roster, state = room.roster, room.state
    if warned := sorted(filter(room.is_warned, screen.members), key=lambda m: m.idle_at):
        who = f"{warned[0].label}: " if screen.is_shared else ""
        return f"{who}Still there? You lose your seat in {seconds(warned[0].idle_at - room.now)} s"
    players, place = state.players(), ""
    if screen.role is Role.BIG_SCREEN or screen in screens_of(players):
        pass
    elif state.seats(screen):
        place = "Watching. You play next." if players else ""
    elif state.is_in_line(screen):
        number = next(n for n, member in enumerate(roster.queue(), 1) if member.screen is screen)
        place = f"You are number {number} in the queue."
    else:
        place = "Watching."
    return f"{place} {state.status(screen)}".strip()


def notice_of(screen: Screen) -> str:
    if not (notice := screen.notice):
        return ""
    return (
        f"{notice.member.label}: {notice.words()}"
        if notice.member and screen.is_shared
        else notice.words()
    )


def you_view(room: Room, screen: Screen) -> Json:
    state, actions = room.state, offered_to(screen, room.state)
    removed = room.roster.removed.values() if state.is_led_by(screen) else ()
    return {
        "screen": state.shown_to(screen),
        "playing": screen in screens_of(state.players()),
        "actions": actions,
        "modes": room.modes() if "mode" in actions else [],
        "status": status_of(room, screen),
        "notice": notice_of(screen),
        "companions": companions_view(screen),
        "called": screen.attention in (BUSY, AWAY) and state.seats(screen) and state.calls(screen),
        "long_wait": state.is_long_wait(screen),
        "removed": [names_view(member) for member in removed],
    }


def welcome_view(room: Room, screen: Screen, invite: str) -> Json:
    return {
        "type": "welcome",
        "version": PROTOCOL_VERSION,
        "id": screen.own.id if screen.own else 0,
        "ticket": screen.ticket,
        "invite": invite,
        "companions": companions_view(screen),
        "room": room.name,
        "rules": rules_view(room.rules, room.room_rules),
        "chat": [chat_view(line) for line in room.chat],
    }


def people_view(room: Room, screen: Screen) -> Json:
    """For one screen only: who is at it, and who else of its browser's people could be."""
    taken = [member.person for member in room.roster.present()]
    labels = labels_of(room.directory.people_of(screen.key))
    here = [
        {
            **names_view(member),
            "person": member.person.id,
            "picture": member.person.picture,
            "device": member.device,
            "own": member is screen.own,
        }
        for member in screen.members
    ]
    others = [
        {"person": person.id, "name": person.name, "label": label}
        for person, label in labels.items()
        if person not in taken
    ]
    return {"type": "people", "here": here, "others": others[-PEOPLE_LISTED:]}


def chat_view(line: ChatLine) -> Json:
    """`voice` stays the same across visits, for muting, and tells nothing of the token."""
    author = line.author
    voice = author.person.voice if author.screen.key else f"guest-{author.id}"
    return {"type": "chat", **names_view(author), "voice": voice, "text": line.text}


def ping_view(number: int, round_trips: list[int | None]) -> Json:
    return {"type": "ping", "id": number, "ms": round_trips}


def rooms_view(rooms: Iterable[Room]) -> Json:
    listed = [
        {"name": room.name, "crowd": len(room.roster.present()), "mode": room.mode}
        for room in islice(rooms, ROOMS_LISTED)
    ]
    return {"type": "rooms", "rooms": listed}


def records_view(records: Json) -> Json:
    return {"type": "records", **records}


def error_view(refusal: Refusal) -> Json:
    return {"type": "error", "code": refusal.code, "message": str(refusal)}


# ==================================================================================================
# REPLAY: a round as JSON Lines, and checking such a file against the rules (docs/replays.md).
# ==================================================================================================

REPLAY_FORMAT: Final = "pacman-duel-replay"
REPLAY_VERSION: Final = 1
PACK_LINES: Final = 40


class Recording:
    """A replay in the making. It reuses the frames that were sent, and keeps them compressed,
    as they would otherwise be most of a room's memory."""

    def __init__(self, round: Round) -> None:
        header = {"format": REPLAY_FORMAT, "version": REPLAY_VERSION, "seed": round.match.seed}
        self.lines = [f"{encode(header | setup_view(round, 0))}\n"]
        self.packed: list[bytes] = []

    def add(self, inputs: Sequence[str], frame: str) -> None:
        steers = '","'.join(inputs)
        self.lines.append(f'{{"inputs":["{steers}"],"state":{frame}}}\n')
        if len(self.lines) >= PACK_LINES:
            self._pack()

    def close(self, result: Json) -> None:
        self.lines.append(f"{encode({'result': result})}\n")
        self._pack()

    def _pack(self) -> None:
        packer = zlib.compressobj(wbits=12, memLevel=4)  # the default clears 256 KB first
        self.packed.append(packer.compress("".join(self.lines).encode()) + packer.flush())
        self.lines = []

    def __bytes__(self) -> bytes:
        """The file, once it is closed."""
        return b"".join(map(zlib.decompress, self.packed))


class BadReplay(Exception):
    """The file is not a whole, true replay. The message says why."""


def parse_line(line: str) -> Json | None:
    with suppress(Refusal):
        return Message(line).fields if len(line) <= MAX_REPLAY_LINE else None
    return None


def replay_lines(text: str) -> Iterator[tuple[int, Json]]:
    """The header, the ticks and the result, each with its line number.

    One at a time, so that whatever is no replay is refused at its first wrong line.
    """
    lines = ((n, line) for n, line in enumerate(io.StringIO(text), 1) if not line.isspace())
    number, line = next(lines, (1, ""))
    header = parse_line(line)
    if header is None and REPLAY_FORMAT in line[:40]:
        raise BadReplay("it was cut short, or its first line is damaged")
    if not header or header.get("format") != REPLAY_FORMAT:
        raise BadReplay("it is not a Pac-Man Duel replay")
    if header.get("version") != REPLAY_VERSION:
        raise BadReplay(f"it is not in format version {REPLAY_VERSION}; a newer game may open it")
    yield number, header
    for number, line in lines:
        record = parse_line(line) or {}
        if "state" in record:
            yield number, record
        elif next(lines, None):
            raise BadReplay(f"line {number} is damaged: it is not a tick")
        elif "result" in record:
            yield number, record
            return
    raise BadReplay(f"it was cut short: line {number} is the last, and is not a result")


def verify_replay(text: str) -> Round:
    """Play a replay's inputs again. Returns the finished round, or raises BadReplay."""
    lines = replay_lines(text)
    number, header = next(lines)
    match header:
        case {
            "seed": int(seed),
            "mode": str(mode),
            "length": int(length),
            "players": list(who),
        } if mode in MODES and MODES[mode].fewest_players <= len(who) <= MODES[mode].most_players:
            rules = Rules(round_ticks=length, longest_ticks=length)
            round = Round(Match(seed, mode, (Seat(),) * len(who), rules))
        case _:
            raise BadReplay(f"line {number} lacks a valid seed, mode, length or players")
    frames = FrameWriter(round)
    if (header.get("maze"), header.get("state")) != (round.maze.rows(), frames.whole(0)):
        raise BadReplay(f"line {number} differs: this seed gives another maze or start")
    for number, record in lines:
        if "state" not in record:
            verify_result(round, record["result"], number)
            break
        inputs = record.get("inputs")
        valid = isinstance(inputs, list) and all(steer in (*STEERS, GONE) for steer in inputs)
        if not valid or len(record["inputs"]) != len(who) or round.over:
            raise BadReplay(f"line {number} differs: it is not a tick of this round")
        round.step(record["inputs"])
        if json.loads(frame := frames.latest(round.tick)) != record.get("state"):
            raise BadReplay(f"line {number} differs: these inputs give {frame}")
    return round


def verify_result(round: Round, result: object, number: int) -> None:
    if not isinstance(result, dict):
        raise BadReplay(f"line {number} differs: it is not a result")
    reason, seats = result.get("reason"), range(len(round.players))
    if reason == "time" and not round.over:
        raise BadReplay(f"it was cut short: the round goes on after tick {round.tick}")
    places = round.places(seats if reason == "stopped" else forfeited_in(result))
    expected = score_view(round) | {"winner": winner_of(places)}
    # What older files lack is not asked of them, and they have other words for a round cut short.
    recent = {"places": places, "achieved": [list(round.achieved_by(seat)) for seat in seats]}
    expected |= {key: value for key, value in recent.items() if key in result}
    if reason == "time" or "places" in result:
        expected["headline"] = headline_for(round, places, str(reason))
    for key, value in expected.items():
        if result.get(key, "") != value:
            raise BadReplay(f"line {number} differs: the round gives {key} {encode(value)}")


def forfeited_in(result: Json) -> Collection[Any]:
    """A forfeit that ends a round is in no tick. Older files show it only by who came last."""
    match result:
        case {"reason": "time"}:
            return ()
        case {"forfeited": [_, *_] as seats}:
            return list(seats)
        case {"places": [*places]} if all(type(place) is int for place in places):
            return [seat for seat, place in enumerate(places) if place == max(places)]
    return [seat for seat in range(len(CORNERS)) if seat != result.get("winner")]


# ==================================================================================================
# STORE: records and replays on disk. Every call blocks, so the server makes them from a thread.
# ==================================================================================================

# Each step takes the file from one schema version to the next. A new file takes them all.
MIGRATIONS: Final = (
    """
    CREATE TABLE profiles (key TEXT PRIMARY KEY, name TEXT, picture TEXT, bot INTEGER);
    CREATE TABLE records (
        key TEXT REFERENCES profiles, mode TEXT, best INTEGER, replay TEXT, wins INTEGER,
        PRIMARY KEY (mode, key)
    )
    """,
    # `against` is nobody, people, or a CPU level. Version 1 left that to the replay to say.
    """
    CREATE TABLE bests (
        key TEXT REFERENCES profiles, board TEXT, against TEXT,
        best INTEGER, level INTEGER, replay TEXT, wins INTEGER,
        PRIMARY KEY (board, key, against)
    );
    INSERT INTO bests
        SELECT key, mode, against(replay, wins), best, 0, replay, 0
        FROM records ORDER BY rowid;
    INSERT INTO bests SELECT key, mode, 'people', 0, 0, NULL, wins FROM records WHERE wins
        ON CONFLICT (board, key, against) DO UPDATE SET wins = excluded.wins;
    DROP TABLE records;
    CREATE TABLE rounds (
        key TEXT REFERENCES profiles, mode TEXT, against TEXT,
        points INTEGER, won INTEGER, replay TEXT
    );
    CREATE INDEX rounds_by_key ON rounds (key)
    """,
    # docs/replays.md describes each table. Step 2 gave a best of 0 to wins that had none.
    f"""
    ALTER TABLE profiles RENAME TO people;
    ALTER TABLE people RENAME key TO id;
    ALTER TABLE people ADD merged_into TEXT REFERENCES people;
    CREATE TABLE browsers (key TEXT, person TEXT REFERENCES people, PRIMARY KEY (key, person));
    INSERT INTO browsers SELECT substr(id, 1, {KEY_LENGTH}), id FROM people ORDER BY rowid;
    ALTER TABLE rounds RENAME key TO person;
    ALTER TABLE bests RENAME TO old_bests;
    CREATE TABLE bests (
        person TEXT REFERENCES people, board TEXT, against TEXT, length INTEGER,
        best INTEGER, level INTEGER, replay TEXT, made INTEGER, wins INTEGER,
        PRIMARY KEY (board, person, against, length)
    );
    INSERT INTO bests SELECT
        key, board, against, 900, CASE WHEN best OR replay NOT NULL THEN best END, level, replay,
        row_number() OVER (ORDER BY replay, rowid), wins FROM old_bests;
    DROP TABLE old_bests;
    CREATE INDEX bests_in_order ON bests (made);
    CREATE INDEX bests_by_person ON bests (person);
    CREATE TABLE rivals (
        winner TEXT REFERENCES people, loser TEXT REFERENCES people, wins INTEGER,
        PRIMARY KEY (winner, loser)
    );
    CREATE TABLE champions (person TEXT REFERENCES people, room TEXT, replay TEXT);
    CREATE TABLE rooms (name TEXT PRIMARY KEY, night TEXT, used INTEGER)
    """,
)
# Who is ranked together. Wins against the CPU count only in its own group.
GROUPS: Final = {
    "all": "true",
    "solo": "NOT bot AND against = 'nobody'",
    "people": "NOT bot AND against = 'people'",
    "cpu": "NOT bot AND against NOT IN ('nobody', 'people')",
    "bots": "bot",
}
EVERYONE: Final = "SELECT key, id, name, picture, bot FROM browsers JOIN people ON id = person"
DESCRIBE: Final = "UPDATE people SET name = :name, picture = :picture WHERE id = :id"
ADD_SCORE: Final = (
    "INSERT OR IGNORE INTO people (id, bot) VALUES (:id, :bot)",
    DESCRIBE,
    "INSERT OR IGNORE INTO browsers VALUES (:key, :id)",
    "INSERT INTO rounds VALUES (:id, :mode, :against, :points, :won, :replay)",
    """DELETE FROM rounds WHERE rowid IN (
        SELECT rowid FROM rounds WHERE person = :id ORDER BY rowid DESC LIMIT -1 OFFSET 20
    )""",
    """INSERT INTO bests (person, board, against, length, wins)
        VALUES (:id, :board, :against, :length, :won)
        ON CONFLICT (board, person, against, length) DO UPDATE SET wins = wins + :won""",
    """UPDATE bests SET best = :points, level = :level, replay = :replay,
            made = (SELECT ifnull(max(made), 0) + 1 FROM bests)
        WHERE (board, person, against, length) = (:board, :id, :against, :length)
            AND :points > ifnull(best, -1)""",
)
PERSONAL_BEST: Final = """
    SELECT max(best) FROM bests WHERE (board, person, length) = (:board, :id, :length)
        AND (against = :against OR against NOT IN ('nobody', 'people') AND :against_cpu)
"""
# Each person's best run of the ranked length, and their wins at any. Among people, wins come first.
LEADERBOARD: Final = """
    WITH entries AS (
        SELECT id, CASE WHEN length = :length THEN best END AS best, level, replay, made,
            wins * (against = 'people' OR :group = 'cpu') AS wins
        FROM bests JOIN people ON id = person WHERE board = :board AND {group}
    ), runs AS (
        SELECT id, best, level, replay, made, sum(wins) OVER (PARTITION BY id) AS wins,
            row_number() OVER (PARTITION BY id ORDER BY best DESC, made) AS place
        FROM entries
    ), ranks AS (
        SELECT *, row_number() OVER (
            ORDER BY wins * (:group = 'people') DESC, best DESC, made
        ) AS rank
        FROM runs WHERE place = 1 AND (best OR wins)
    )
    SELECT id, name, picture, bot, rank, best, level * (best NOT NULL) AS level, wins,
        CASE WHEN best NOT NULL THEN replay END AS replay, id = :id AS you
    FROM ranks JOIN people USING (id) WHERE rank <= 10 OR you ORDER BY rank
"""
CPU_WINS: Final = """
    SELECT against, sum(wins) FROM bests
    WHERE person = :id AND against NOT IN ('nobody', 'people') AND wins GROUP BY against
"""
RECENT_ROUNDS: Final = """
    SELECT mode, against, points, won, replay FROM rounds WHERE person = :id ORDER BY rowid DESC
"""
LOCK_WAIT_SECONDS: Final = 1
DISK_BLOCK_BYTES: Final = 4096
REPLAY_NAME: Final = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}\.jsonl")


def board_of(mode: str, day: int) -> str:
    return f"{mode} {day}" if MODES[mode].daily else mode


def new_replay_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.jsonl"


@dataclass(eq=False)
class FinishedRound:
    """A round to save, and how far that has got."""

    room: str
    match: Match
    recording: SupportsBytes | None  # None once it is written
    replay: str = field(default_factory=new_replay_name)
    bests: list[int | None] = field(default_factory=list)  # by seat
    day_best: Json | None = None

    def saved(self) -> Saved:
        return Saved(list(self.bests), None if self.recording else self.replay, self.day_best)


class Score(NamedTuple):
    key: str
    person: Person
    points: int
    won: bool
    round: FinishedRound
    seat: int
    against: str = "people"
    level: int = 0


class Question(NamedTuple):
    """Which records to read."""

    person: str = ""  # the id of whoever asks
    modes: Collection[str] = tuple(MODES)
    group: str = "all"
    day: int = 0
    length: int = Rules.round_ticks


# A person is a job too: their name and picture are written as they are by then.
Job = FinishedRound | Score | Person


class ReplayShelf:
    """A folder of replays. Nothing on it is ever deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: int | None = None  # bytes, counted when first needed
        self.warned = False

    def check_space(self) -> None:
        """Raises OSError if the folder is at its limit, and warns the host before it is."""
        if self.used is None or self.used >= REPLAYS_WARNING_SHARE * MAX_REPLAYS_BYTES:
            self.used = self._measure()  # the host may have made room
        limit = f"its limit of {MAX_REPLAYS_BYTES // 10**6:,} MB"
        if self.used >= MAX_REPLAYS_BYTES:
            raise OSError(f"the replays folder is at {limit}; move some away")
        nearly_full = self.used >= REPLAYS_WARNING_SHARE * MAX_REPLAYS_BYTES
        if nearly_full and not self.warned:
            share = math.floor(100 * self.used / MAX_REPLAYS_BYTES)
            log.warning("%s holds %d %% of %s. Move some replays away.", self.folder, share, limit)
        self.warned = nearly_full

    def _measure(self) -> int:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        return sum(max(path.lstat().st_size, DISK_BLOCK_BYTES) for path in self.folder.iterdir())

    def add(self, name: str, replay: bytes) -> None:
        """A crash leaves at most a `.part` file."""
        if not self.folder.exists():
            self.used = None
        self.check_space()
        part = self.folder / f"{name}.part"
        try:
            with part.open("wb") as file:
                file.write(replay)
                file.flush()
                os.fsync(file.fileno())
            part.replace(self.folder / name)
        finally:
            part.unlink(missing_ok=True)
        self.used = (self.used or 0) + max(len(replay), DISK_BLOCK_BYTES)

    def read(self, name: str) -> bytes:
        if not REPLAY_NAME.fullmatch(name):
            raise FileNotFoundError(name)
        return (self.folder / name).read_bytes()


def stored_person(row: sqlite3.Row) -> Person:
    """As safe to show as one from a socket, whatever the file holds."""
    name, picture = UNSAFE_TEXT.sub(" ", str(row["name"] or "")), str(row["picture"])
    picture = picture if PICTURE_PATTERN.fullmatch(picture) else ""
    return Person(str(row["id"]), name[: 2 * MAX_NAME_LENGTH], picture, bool(row["bot"]))


class RecordBook:
    """People, bests and wins, in SQLite. A file that it cannot use is left exactly as it is."""

    def __init__(self, path: Path, replays: ReplayShelf) -> None:
        self.path, self.replays = path, replays

    @contextmanager
    def open(self, check: bool = False) -> Iterator[sqlite3.Connection]:
        """The file is made if it is missing, and brought up to date."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        with closing(db):
            db.row_factory, db.text_factory = sqlite3.Row, partial(bytes.decode, errors="replace")
            is_old = self._version(db) < len(MIGRATIONS)
            if (check or is_old) and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("the file is damaged")
            if is_old:
                self._migrate(db)
            yield db

    def prepare_to_write(self, db: sqlite3.Connection) -> None:
        # Not WAL, which keeps commits in a second file for as long as another program has it open.
        db.execute("PRAGMA journal_mode = DELETE")
        page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
        db.execute(f"PRAGMA max_page_count = {MAX_DATABASE_BYTES // page_bytes}")

    def everyone(self, db: sqlite3.Connection) -> list[tuple[str, Person]]:
        """Each browser's key, with each of its people."""
        people: dict[str, Person] = {}
        rows = db.execute(EVERYONE).fetchall()
        if damaged := sum("\ufffd" in str(row["name"]) for row in rows):
            log.warning("In %s, %d stored names are damaged.", self.path, damaged)
        return [(str(row["key"]), people.setdefault(row["id"], stored_person(row))) for row in rows]

    def read(self, question: Question) -> Json:
        """Each mode's top ten in one group with the asker's own row, and their history."""
        asker = {"id": question.person}
        with self.open() as db:
            return {
                "boards": {mode: self._board(db, question, mode) for mode in question.modes},
                "cpu_wins": dict(db.execute(CPU_WINS, asker)),
                "recent": list(map(dict, db.execute(RECENT_ROUNDS, asker))),
            }

    def write(self, db: sqlite3.Connection, job: Score | Person) -> None:
        """In a transaction of its own, so that a failure takes nothing else with it."""
        try:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if isinstance(job, Person):
                    db.execute(DESCRIBE, vars(job))
                    return
                best = self._add_score(db, job)
            job.round.bests[job.seat] = best
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL and self._is_full(db):
                limit = f"{self.path.name} is at its limit of {MAX_DATABASE_BYTES // 10**6} MB"
                raise sqlite3.DataError(f"{limit}; move it away to start a new one") from None
            raise

    def _is_full(self, db: sqlite3.Connection) -> bool:
        pages, most = (db.execute(f"PRAGMA {n}page_count").fetchone()[0] for n in ("", "max_"))
        return bool(pages > most - 10)

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if not 0 <= version <= len(MIGRATIONS):
            raise sqlite3.DatabaseError("the file is from a newer version of the game")
        return version

    def _migrate(self, db: sqlite3.Connection) -> None:
        db.create_function("against", 2, self._opponent_in)
        with db:
            db.execute("BEGIN IMMEDIATE")  # so that a crash leaves the old version whole
            version = self._version(db)
            if version == 0 and db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("the file is some other program's database")
            for number, step in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*step.split(";"), f"PRAGMA user_version = {number}"):
                    db.execute(statement)

    def _opponent_in(self, replay: str | None, wins: int) -> str:
        """Whom a version 1 best was scored against. With no replay to say, wins are the clue."""
        with suppress(OSError, Refusal, LookupError, TypeError):
            players = Message(self.replays.read(replay or "").partition(b"\n")[0]).fields["players"]
            cpu = players[-1]["bot"] and re.fullmatch(r"CPU \((\w+)\)", players[-1]["name"])
            return "nobody" if len(players) == 1 else str(cpu[1]) if cpu else "people"
        return "people" if wins else "nobody"

    def _board(self, db: sqlite3.Connection, question: Question, mode: str) -> list[Json]:
        values = question._asdict() | {"id": question.person, "board": board_of(mode, question.day)}
        found = db.execute(LEADERBOARD.format(group=GROUPS[question.group]), values)
        rows = {stored_person(row): dict(row) for row in found}
        for person, label in labels_of(rows).items():
            del rows[person]["id"]
            rows[person] |= {"name": person.name, "label": label, "picture": person.picture}
        return list(rows.values())

    def _add_score(self, db: sqlite3.Connection, score: Score) -> int:
        """Returns that person's best on this board, in this kind of company, at this length."""
        finished, match = score.round, score.round.match
        values = score._asdict() | vars(score.person)
        values |= {"mode": match.mode, "board": board_of(match.mode, match.seed)}
        values |= {"length": match.rules.round_ticks, "replay": finished.replay}
        if MODES[match.mode].daily:
            question = Question(group="solo", day=match.seed, length=match.rules.round_ticks)
            for row in self._board(db, question, match.mode)[:1]:
                finished.day_best = {"label": row["label"], "score": int(row["best"])}
        for statement in ADD_SCORE:
            db.execute(statement, values)
        values["against_cpu"] = score.against in SKILLS
        return int(db.execute(PERSONAL_BEST, values).fetchone()[0])


def cause_of(error: Exception) -> str:
    """For visitors, who need not see the host's paths. A damaged file can raise anything."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, sqlite3.Error):
        return UNSAFE_TEXT.sub(" ", str(error))[:200]
    return "the file is damaged"


class Report(NamedTuple):
    """What one attempt at saving found."""

    rounds: dict[FinishedRound, Saved]
    problem: str
    people: list[tuple[str, Person]]  # everyone, in the first report that could read them


class Store:
    """Saves what it can, and keeps the rest to try again. It turns any failure into a `problem`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.replays = ReplayShelf(folder / "replays")
        self.records = RecordBook(folder / "records.sqlite3", self.replays)
        self.unsaved_replays: deque[FinishedRound] = deque()
        self.unsaved_scores: list[Score] = []
        self.unsaved_people: list[Person] = []
        self._problems: dict[str, str] = {}
        self._has_read_people = False

    @property
    def backlog(self) -> int:
        return len(self.unsaved_replays) + len(self.unsaved_scores) + len(self.unsaved_people)

    def save(self, jobs: Sequence[Job] = ()) -> Report:
        """Do these jobs, and those left from before."""
        self.unsaved_replays.extendleft(job for job in jobs if isinstance(job, FinishedRound))
        self.unsaved_scores += [job for job in jobs if isinstance(job, Score)]
        people = [*self.unsaved_people, *(job for job in jobs if isinstance(job, Person))]
        self.unsaved_people = list(dict.fromkeys(people))
        rounds = [*self.unsaved_replays, *(score.round for score in self.unsaved_scores)]
        found: list[tuple[str, Person]] = []
        self._attempt("Replays", self._save_replays)
        self._attempt("Records", partial(self._save_records, found))
        self._trim_backlog()
        problem = " ".join(self._problems.values())
        return Report({each: each.saved() for each in rounds}, problem, found)

    def read_records(self, question: Question) -> Json:
        try:
            records = self.records.read(question)
            encode(records)  # which a value of the wrong type would fail later
        except Exception as error:
            problem = f"Records cannot be read: {cause_of(error)}."
            return {"boards": {}, "cpu_wins": {}, "recent": [], "problem": problem}
        return records

    def _save_replays(self) -> None:
        while self.unsaved_replays:
            self.unsaved_replays.rotate(-1)  # one that fails goes to the back
            finished = self.unsaved_replays[-1]
            self.replays.add(finished.replay, bytes(finished.recording or b""))
            self.unsaved_replays.pop().recording = None
        self.replays.check_space()

    def _save_records(self, found: list[tuple[str, Person]]) -> None:
        with self.records.open(check=True) as db:
            if not self._has_read_people:
                found += self.records.everyone(db)
                self._has_read_people = True
            self.records.prepare_to_write(db)
            failures = self._write_each(db, self.unsaved_scores)
            failures += self._write_each(db, self.unsaved_people)
        if failures:
            raise failures[0]

    def _write_each(self, db: sqlite3.Connection, jobs: list[Any]) -> list[Exception]:
        """A job that fails waits, while the others go ahead."""
        failures = []
        for job in list(jobs):
            try:
                self.records.write(db, job)
                jobs.remove(job)
            except Exception as error:
                if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                    raise  # every other job would wait for the same lock
                failures.append(error)
        return failures

    def _trim_backlog(self) -> None:
        for backlog in (self.unsaved_scores, self.unsaved_people, self.unsaved_replays):
            while len(backlog) > MAX_UNSAVED:
                backlog.pop()
                log.warning("A save was given up, as %d others are waiting.", MAX_UNSAVED)

    def _attempt(self, what: str, work: Callable[[], None]) -> None:
        try:
            work()
            if self._problems.pop(what, None):
                log.warning("%s are being saved again.", what)
        except Exception as error:
            cause = cause_of(error)
            problem = f"{what} are not being saved: {cause}. The game keeps them, and tries again."
            if self._problems.get(what) != problem:
                log.warning("%s See %s", problem, getattr(error, "filename", None) or self.folder)
            self._problems[what] = problem


# ==================================================================================================
# PAGE: its parts, each with markup, style and script together. Python adds only a JSON config.
# ==================================================================================================

# ---- The frame that holds the parts, and the style that they share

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
  {{sharing}}
  {{stage}}
  {{card}}
  {{connection}}
  {{notice}}
  {{replay}}
  {{tools}}
  {{steering}}
  {{company}}
  {{chat}}
  {{dialogs}}
  <div id="toasts" class="toasts" role="status"></div>
  <p id="announcer" role="alert"></p>
  <script id="config" type="application/json">{{config}}</script>
  <script>{{script}}</script>
</body>
</html>
"""

BASIC_CSS: Final = r"""
/* The script sets these classes on the body:
     menu       a lobby or a result is showing, not a round or a replay
     replay     a replay is showing
     newcomer   this browser has not played yet
     steering   this visitor is playing
     touch      the screen is touched, so a player gets the d-pad
     crowded    more than two are playing
     hunted     a big rival is after this visitor
     big-screen, pad-only   the views of those names
     urgent     the round is nearly over
     settling   the screen has just changed under a thumb
     offline    the game has gone, or will not let this page in */

:root {
  color-scheme: dark;
  --yellow: #ffe135;
  --cyan: #22e4f5;
  --seat0: #ffe135;
  --seat1: #22e4f5;
  --seat2: #9dff4a;
  --seat3: #d9b3ff;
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
#notice-lines > :empty,
#notice-text:not(:empty) ~ #hint,
body:not(.replay) #replay-title,
.replay :is(#leave, nav .seldom),
#card.result .on-lobby,
#card:not(.result) .on-result,
.offline :is(#chat, #open-chat, #share, [data-opens="rooms"], [data-opens="records"]) {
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
  -webkit-user-select: none;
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
  --mark: "● ";
  color: var(--seat0);
}
.seat1 {
  --mark: "▲ ";
  color: var(--seat1);
}
.seat2 {
  --mark: "■ ";
  color: var(--seat2);
}
.seat3 {
  --mark: "✚ ";
  color: var(--seat3);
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
#invitation,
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
  background: #0b0c1c;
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
#other-rooms,
#seats bdi,
#people li,
:is(#boards, #history) td,
.standings td,
#members bdi,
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
.icon {
  flex: none;
  width: 30px;
}
.scrolls {
  min-height: 0;
  overflow: hidden auto;
}
/* Phones hide their scroll bars, so this says that there is more. */
.scrolls.has-more::after {
  position: sticky;
  bottom: 0;
  display: block;
  grid-column: 1 / -1;
  height: 22px;
  margin-top: -22px;
  background: linear-gradient(#0000, #2b3170 70%);
  font-size: 12px;
  line-height: 28px;
  text-align: center;
  content: "▼";
  pointer-events: none;
  overflow: hidden;
}
#announcer {
  position: fixed;
  width: 1px;
  height: 1px;
  overflow: hidden;
  clip-path: inset(50%);
}
/* One screen that never scrolls. */
.game {
  display: grid;
  grid-template:
    "share share share chat" auto
    "score score score chat" auto
    "stage stage stage chat" minmax(0, 1fr)
    "notice notice notice chat" auto
    "replay replay replay chat" auto
    "tools pad company chat" auto / minmax(0, auto) 1fr auto auto;
  position: fixed;
  inset: 0;
  padding: env(safe-area-inset-top) env(safe-area-inset-right) env(safe-area-inset-bottom)
    env(safe-area-inset-left);
  overflow: hidden;
}
button.asking {
  border-color: var(--alarm);
  background: #6b141c;
}
.toast bdi {
  pointer-events: auto;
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
@media (prefers-reduced-motion: reduce) {
  * {
    animation: none !important;
  }
}
#card,
#outage {
  z-index: 1;
  display: flex;
  flex-direction: column;
  grid-area: stage;
  place-self: center;
  gap: 12px;
  max-height: 100%;
  text-align: center;
  overflow-wrap: anywhere;
}
button.link {
  min-height: 30px;
  padding: 0;
  border: 0;
  background: none;
  color: #b9c1ff;
  font-size: 14px;
  text-decoration: underline;
}
label small {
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
"""

# ---- The core: what to draw, and what a key means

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
 * @typedef {{heard: GameEvent[], shown: GameEvent[]}} Cues
 * @typedef {{x: number, y: number}} Point
 * @typedef {{tile: number, score: number, heading: Way | null, moved: boolean}} Player
 * @typedef {{origin: number, tenths: number, route: string}} Ghost
 * @typedef {Record<"out" | "safe" | "frozen" | "scared" | "home" | "pellets", number[]>} Timers
 * @typedef {Timers & {it?: number, power?: number[], curse?: string, day?: number,
 *   omen?: [number, string] | null, level?: number, lives?: number, prize?: number[]}} Status
 * @typedef {{board: Board, rules: Json, tick: number,
 *   players: Player[], ghosts: Ghost[], dots: Uint8Array,
 *   status: Status, events: GameEvent[]}} State
 * @typedef {Point & {way: Way, moving: boolean, outFor: number | null, safe: boolean,
 *   frozen: boolean, bigFor: number}} PlayerPose
 * @typedef {Point & {way: Way, scaredFor: number}} GhostPose
 * @typedef {{time: number, players: PlayerPose[], ghosts: GhostPose[], dots: Uint8Array,
 *   board: Board, pellets: number[], status: Status, scores: number[], shadow?: PlayerPose}} Scene
 */

/** @type {Way[]} */
const WAYS = ["U", "R", "D", "L"];
const TILE_TENTHS = 10;
/** @type {Record<string, Point>} */
const OFFSETS = { U: { x: 0, y: -1 }, R: { x: 1, y: 0 }, D: { x: 0, y: 1 }, L: { x: -1, y: 0 } };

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
    this.starts = [..."1234"].map((mark) => this.marks.indexOf(mark));
    this.centre = this.marks.length >> 1;
    // Any number that the walls alone decide, so that every page gives a maze the same colour.
    this.fingerprint = this.marks.reduce(
      (sum, mark) => (sum * 31 + Number(mark === "#")) % 9973,
      0,
    );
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

  /** @type {(tile: number, cameBy: string) => Way[]} For a ghost, which never turns back. */
  waysOn(tile, cameBy) {
    const back = WAYS[(WAYS.indexOf(/** @type {Way} */ (cameBy)) + 2) % WAYS.length];
    return WAYS.filter((way) => way !== back && this.isOpen(tile, way));
  }

  /**
   * The first step of the shortest way to any of `goals`, if one is within `reach` steps.
   * @type {(from: number, goals: number[], reach: number) => Way | undefined}
   */
  wayTowards(from, goals, reach) {
    /** @type {Map<number, {first?: Way, steps: number}>} */
    const seen = new Map([[from, { steps: 0 }]]);
    for (const [tile, { first, steps }] of goals.length ? seen : []) {
      if (goals.includes(tile)) return first;
      for (const way of WAYS.filter((way) => steps < reach && this.isOpen(tile, way))) {
        const next = this.neighbour(tile, way);
        if (!seen.has(next)) seen.set(next, { first: first ?? way, steps: steps + 1 });
      }
    }
    return undefined;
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

/** @type {(before: Pick<State, "board" | "rules"> & Partial<State>, frame: any[]) => State} */
function applyFrame(before, [tick, players, ghosts, eaten, news = {}]) {
  const { events = [], maze, rules: newRules, ...changes } = news;
  const board = maze ? new Board(maze) : before.board;
  const rules = newRules ? { ...before.rules, ...newRules } : before.rules;
  const status = { ...before.status, ...changes };
  const dots = (before.dots ?? board.dots).slice();
  /** @type {State} */
  const state = { board, rules, tick, status, dots, events: [...events], players: [], ghosts: [] };
  for (const tile of eaten) dots[tile] = 0;
  if (state.events.some(([kind]) => kind === "refill")) dots.set(board.dots);
  for (let seat = 0; seat < players.length / 2; seat++) {
    const [tile, score] = players.slice(2 * seat);
    const last = tick === status.out[seat] || maze ? undefined : before.players?.[seat];
    const way = last && WAYS.find((way) => board.neighbour(last.tile, way) === tile);
    state.players.push({ tile, score, heading: way ?? last?.heading ?? null, moved: Boolean(way) });
    const ateDot = before.players && eaten.includes(tile) && board.marks[tile] === ".";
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
  if (!route) return { origin, tenths: 0, route };
  if (past + tenths < TILE_TENTHS) return { origin, tenths: past + tenths, route };
  const tile = board.neighbour(origin, route[0]);
  // Past its route, a ghost still has no choice until it comes to a junction.
  const ways = route.length > 1 ? [route.slice(1)] : board.waysOn(tile, route);
  const next = { origin: tile, tenths: 0, route: ways.length === 1 ? ways[0] : "" };
  return advanceGhost(board, next, past + tenths - TILE_TENTHS);
}

/** @type {(board: Board, ghost: Ghost) => number} */
function ghostTile(board, { origin, tenths, route }) {
  return tenths < TILE_TENTHS / 2 ? origin : board.neighbour(origin, route[0]);
}

/** @type {(status: Status, tick: number, seat: number) => boolean} By a big rival. */
const isHunted = ({ power = [] }, tick, seat) =>
  tick >= power[seat] && power.some((until) => tick < until);

/** @type {(rules: Json, status: Status, tick: number, seat: number) => boolean} */
const stumbles = (rules, status, tick, seat) =>
  tick % rules.stumble_ticks === 0 && isHunted(status, tick, seat);

/** @type {(state: State, seat: number, steer: string) => Player} */
function advancePlayer({ board, rules, tick, status, players }, seat, steer) {
  const player = { ...players[seat], moved: false };
  if (tick + 1 === status.out[seat]) return { ...player, tile: board.starts[seat], heading: null };
  if (steer === "stop" || tick + 1 < Math.max(status.out[seat], status.frozen[seat])) return player;
  if (stumbles(rules, status, tick + 1, seat)) return player;
  const curse = status.omen && tick >= status.omen[0] ? status.omen[1] : status.curse;
  const wanted = isWay(steer) && curse ? curse[WAYS.indexOf(steer)] : steer;
  for (const way of [wanted, player.heading ?? ""]) {
    if (isWay(way) && board.isOpen(player.tile, way)) {
      return { ...player, tile: board.neighbour(player.tile, way), heading: way, moved: true };
    }
  }
  return player;
}

const HUNT_TILES = 6;

/**
 * A big rival that is near is guessed to come by the shortest way, so that no bite is a surprise.
 * Any other is guessed to carry on.
 * @type {(state: State, rival: number, own: number[]) => Steer}
 */
function guessSteer({ board, rules, tick, status, players }, rival, own) {
  const prey = own.filter((seat) => isHunted(status, tick, seat) && tick >= status.safe[seat]);
  const big = tick < (status.power?.[rival] ?? 0);
  const tiles = big ? prey.map((seat) => players[seat].tile) : [];
  const carriesOn = players[rival].moved || stumbles(rules, status, tick, rival);
  return (
    board.wayTowards(players[rival].tile, tiles, HUNT_TILES) ?? (carriesOn ? "onward" : "stop")
  );
}

/**
 * The next state, as far as this page can know it, given the steers of its own seats. Ghosts keep
 * to their routes. Scores are left to the server, whose next frame replaces all of this.
 * @type {(before: State, steers: Map<number, Steer>) => State}
 */
function predict(before, steers) {
  const { board, rules } = before;
  const [tick, own] = [before.tick + 1, [...steers.keys()]];
  if (tick <= 0) return { ...before, tick };
  const status = structuredClone(before.status);
  const players = before.players.map((_, seat) => {
    const steer = steers.get(seat) ?? guessSteer(before, seat, own);
    return advancePlayer(before, seat, steer);
  });
  const ghosts = before.ghosts.map((ghost, index) => {
    const speed = tick < status.scared[index] ? rules.scared_speed : rules.ghost_speed;
    return advanceGhost(board, ghost, tick < status.home[index] ? 0 : speed);
  });
  const state = { ...before, tick, status, players, ghosts, dots: before.dots.slice(), events: [] };
  const present = own.filter((seat) => tick >= status.out[seat]);
  for (const seat of present) predictMeal(state, seat);
  for (const seat of present) predictMeetings(before, state, seat);
  return state;
}

/** @type {(state: State, seat: number) => void} */
function predictMeal({ board, rules, tick, status, players, ghosts, dots, events }, seat) {
  const { tile } = players[seat];
  if (dots[tile] && status.it !== seat) {
    const kind = board.marks[tile] === "*" ? "bonus" : "dot";
    dots[tile] = 0;
    events.push([kind, seat, tile, 0]);
  }
  const pellet = board.pellets.indexOf(tile);
  if (pellet >= 0 && tick >= status.pellets[pellet]) {
    status.pellets[pellet] = tick + rules.pellet_return_ticks;
    const resting = ghosts.map(
      ({ origin }, at) => origin === board.centre && tick < status.home[at],
    );
    if (status.power) status.power[seat] = tick + rules.power_ticks;
    else status.scared = resting.map((spared) => (spared ? 0 : tick + rules.power_ticks));
    events.push(["pellet", seat, tile, 0]);
  }
}

/** @type {(before: State, state: State, seat: number) => void} */
function predictMeetings(before, { board, rules, tick, status, players, ghosts, events }, seat) {
  const me = players[seat];
  const [from, to] = [me.moved ? before.players[seat].tile : me.tile, me.tile];
  ghosts.forEach((ghost, index) => {
    if (!ghost.route) return; // it has come to a junction, and could be anywhere
    const tile = ghostTile(board, ghost);
    if (tile !== to && (tile !== from || ghostTile(board, before.ghosts[index]) !== to)) return;
    if (tick < (status.power?.[seat] ?? status.scared[index])) {
      ghosts[index] = { origin: board.centre, tenths: 0, route: "" };
      status.scared[index] = 0;
      status.home[index] = tick + rules.ghost_rest_ticks;
      events.push(["ghost", seat, to, 0]);
    } else if (tick >= status.safe[seat]) {
      players[seat] = { ...me, tile, moved: tile !== from };
      status.out[seat] = tick + rules.out_ticks;
      status.safe[seat] = status.out[seat] + rules.safe_ticks;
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
  /** @param {Json} setup @param {Json} rules @param {number[]} seats Those played on this page. */
  constructor(setup, rules, seats = []) {
    this.setup = setup;
    this.seats = seats;
    this.plans = new Map(seats.map((seat) => [seat, new SteeringPlan(rules.input_backlog_ticks)]));
    const start = { board: new Board(setup.maze), rules: { ...rules, ...setup.rules } };
    this.latest = applyFrame(start, setup.state);
    this.known = [this.latest];
    /** @type {State[]} */
    this.guesses = [];
    this.announced = new Set();
    /** @type {Timeline | undefined} An earlier run of the same maze, to race against. */
    this.shadow = undefined;
  }

  /** @param {any[]} frame */
  add(frame) {
    this.latest = applyFrame(this.latest, frame);
    this.known.push(this.latest);
    this.guesses = [];
  }

  /** @type {(seat: number, steer: Steer, stamp: number) => void} */
  steer(seat, steer, stamp) {
    this.plans.get(seat)?.add(steer, stamp);
    this.guesses = [];
  }

  /** The last tick that can be drawn. */
  get horizon() {
    const reach = this.seats.length ? FURTHEST_GUESS : 0;
    return Math.min(this.latest.tick + reach, this.setup.length);
  }

  /** @type {(tick: number) => State} */
  stateAt(tick) {
    const ahead = Math.min(tick, this.horizon) - this.latest.tick;
    if (ahead <= 0) return this.known[Math.max(0, this.known.length - 1 + ahead)];
    while (this.guesses.length < ahead) {
      const last = this.guesses.at(-1) ?? this.latest;
      const steers = new Map([...this.plans].map(([seat, plan]) => [seat, plan.at(last.tick + 1)]));
      this.guesses.push(predict(last, steers));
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
        if (!this.plans.has(seat) && (kind === "dot" || kind === "bonus")) dots[tile] = 1;
      }
    }
    const confirmed = this.stateAt(Math.min(nearest.tick, this.latest.tick));
    return {
      time,
      dots,
      board: nearest.board,
      status: nearest.status,
      scores: confirmed.players.map((player) => player.score),
      pellets: nearest.board.pellets.filter(
        (_, index) => Math.max(nearest.tick, 0) >= nearest.status.pellets[index],
      ),
      ghosts: nearest.ghosts.map((_, index) => this.ghostPose(index, time)),
      players: nearest.players.map((_, seat) =>
        this.playerPose(seat, this.plans.has(seat) ? time : rivalTime),
      ),
    };
  }

  /** @type {(seat: number, time: number) => PlayerPose} */
  playerPose(seat, time) {
    const tick = Math.floor(time);
    const [from, to] = [this.stateAt(tick), this.stateAt(tick + 1)];
    const { out, safe, frozen, power } = from.status;
    const played = Math.max(time, 0);
    // A guessed catch only stops the player, as a rival's pellet may yet undo it.
    const confirmed = from.tick <= this.latest.tick || out[seat] === this.latest.status.out[seat];
    const { tile } = from.players[seat];
    const moving = from !== to && to.players[seat].moved;
    const way =
      (moving ? to : from).players[seat].heading ?? (tile % from.board.width > 1 ? "L" : "R");
    return {
      ...from.board.point(tile, way, moving ? time - tick : 0),
      way,
      moving,
      outFor: played < out[seat] && confirmed ? played - out[seat] + from.rules.out_ticks : null,
      safe: played < safe[seat] && confirmed,
      frozen: played < frozen[seat] - 1,
      bigFor: (power?.[seat] ?? 0) - played,
    };
  }

  /** @type {(index: number, time: number) => GhostPose} */
  ghostPose(index, time) {
    const tick = Math.floor(time);
    const [from, to] = [this.stateAt(tick), this.stateAt(tick + 1)];
    const sentHome = from.status.home[index] !== to.status.home[index];
    const [was, is] = [from.ghosts[index], to.ghosts[index]];
    const gain = is.tenths - was.tenths + (is.origin === was.origin ? 0 : TILE_TENTHS);
    const stride = sentHome ? from.rules.scared_speed : gain;
    const ghost = advanceGhost(from.board, was, stride * (time - tick));
    const way = /** @type {Way} */ (ghost.route[0] ?? "D");
    // Where a pellet is its eater's alone, a ghost looks edible only if it is so for everyone here.
    const own = this.seats.map((seat) => from.status.power?.[seat] ?? 0);
    const until = Math.max(from.status.scared[index], own.length && Math.min(...own));
    const scaredFor = until - Math.max(time, 0);
    return { ...from.board.point(ghost.origin, way, ghost.tenths / TILE_TENTHS), way, scaredFor };
  }

  /**
   * Events that have just come into view. Each is heard once, as soon as it is guessed, and shown
   * once, when the server has confirmed it.
   * @type {(time: number, rivalTime: number) => Cues}
   */
  freshEvents(time, rivalTime) {
    /** @type {Cues} */
    const cues = { heard: [], shown: [] };
    const oldest = Math.min(Math.round(rivalTime), this.latest.tick) - EVENT_SHELF_LIFE;
    for (let tick = oldest; tick <= time + 0.5; tick++) {
      const state = this.stateAt(tick);
      state.events.forEach((event, index) => {
        const [kind, seat] = event;
        if (!this.plans.has(seat) && tick > rivalTime + 0.5) return;
        if (this.isNews(`heard ${state.tick} ${kind} ${seat}`)) cues.heard.push(event);
        const confirmed = state.tick <= this.latest.tick;
        if (confirmed && this.isNews(`shown ${state.tick} ${index}`)) cues.shown.push(event);
      });
    }
    return cues;
  }

  /** @param {string} key */
  isNews(key) {
    return !this.announced.has(key) && Boolean(this.announced.add(key));
  }
}

// ---- Live play: which moment to draw, and which tick a key is meant for (docs/netcode.md)

const STALE_FRAME_TICKS = 0.7; // a key may still change a step this far begun, if it is undrawn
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
    this.paused = false; // until the next frame
    this.drawn = { now, time: timeline.latest.tick, rivalTime: timeline.latest.tick };
    this.errors = timeline.latest.players.map(() => ({ x: 0, y: 0 }));
    clock.restart();
    clock.noteFrame(timeline.latest.tick, now);
  }

  /** @type {(now: number) => {time: number, rivalTime: number}} */
  times(now) {
    const { seats, horizon, known, latest } = this.timeline;
    const { ahead, behind } = this.clock.read(now);
    const end = this.ended || this.paused ? latest.tick : horizon;
    const time = clamp(seats.length ? ahead : behind, known[0].tick, end);
    // A guessed rival swerves. That is worth it only where touching them matters.
    const contact = "it" in latest.status || "power" in latest.status;
    return { time, rivalTime: contact ? time : Math.min(behind, latest.tick, time) };
  }

  /**
   * File a frame. Where it proves the last picture wrong, note by how much, to ease across.
   * @type {(frame: any[], now: number) => void}
   */
  receive(frame, now) {
    const poses = () => this.timeline.scene(this.drawn.time, this.drawn.rivalTime).players;
    const guessed = poses();
    this.timeline.add(frame);
    if (this.paused) this.clock.restart();
    this.paused = false;
    this.clock.noteFrame(frame[0], now);
    this.errors = poses().map((pose, seat) => {
      const x = this.errors[seat].x + guessed[seat].x - pose.x;
      const y = this.errors[seat].y + guessed[seat].y - pose.y;
      return Math.hypot(x, y) < BLEND_TILES ? { x, y } : { x: 0, y: 0 };
    });
  }

  /** @type {(seat: number) => boolean} By the countdown, a pause, a catch or a tag. */
  isHeldStill(seat) {
    const { out, frozen } = this.timeline.stateAt(Math.ceil(this.drawn.time)).status;
    return this.paused || this.timeline.latest.tick < Math.max(0, out[seat], frozen[seat]);
  }

  /**
   * Plan a steer for the first step that the player has not yet seen begin. Returns its tick.
   * @type {(seat: number, steer: Steer, now: number) => number}
   */
  steer(seat, steer, now) {
    const { time } = this.times(now);
    const stamp = Math.floor(clamp(this.drawn.time, time - STALE_FRAME_TICKS, time)) + 2;
    this.timeline.steer(seat, steer, stamp);
    return stamp;
  }

  /** @type {(now: number) => {scene: Scene, cues: Cues}} */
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
    return { scene, cues: this.timeline.freshEvents(time, rivalTime) };
  }
}

/** What plays behind the lobby: the page's own guesses, with ghosts that wander. */
class Demo {
  /** @param {string[]} maze @param {Rules} rules @param {number} now */
  constructor(maze, rules, now) {
    const { starts, centre } = new Board(maze);
    const ghosts = rules.ghosts.flatMap(() => [centre, 0, ""]);
    const timers = Object.fromEntries(TIMERS.map((timer) => [timer, Array(9).fill(0)]));
    const home = rules.ghosts.map((_, index) => index * rules.ghost_release_ticks);
    const state = [0, [starts[0], 0, starts[1], 0], ghosts, [], { ...timers, home }];
    this.timeline = new Timeline({ maze, length: Infinity, state }, rules);
    this.drawn = { now, time: 0 };
  }

  /** @type {(now: number) => Scene} */
  view(now) {
    const { timeline, drawn } = this;
    const time = drawn.time + Math.min(1, (now - drawn.now) / timeline.latest.rules.tick_ms);
    this.drawn = { now, time };
    while (timeline.latest.tick < time + 1) {
      timeline.latest = this.next(timeline.latest);
      timeline.known = [...timeline.known.slice(-3), timeline.latest];
    }
    return timeline.scene(time, time);
  }

  /** @type {(state: State) => State} */
  next(state) {
    const { board } = state;
    for (const ghost of state.ghosts) {
      ghost.route ||= "UUU"; // out of the house
      if (ghost.route.length > 2) continue;
      const end = [...ghost.route].reduce((tile, way) => board.neighbour(tile, way), ghost.origin);
      const ways = board.waysOn(end, ghost.route.slice(-1));
      ghost.route += ways[Math.floor(Math.random() * ways.length)];
    }
    const left = [...state.dots.keys()].filter((tile) => state.dots[tile]);
    const steers = state.players.map(
      ({ tile }) => board.wayTowards(tile, left, Infinity) ?? "stop",
    );
    return predict(left.length ? state : { ...state, dots: board.dots }, new Map(steers.entries()));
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

  /**
   * A swipe's time starts to run only once the player can move.
   * @type {(now: number, waiting?: boolean) => void}
   */
  update(now, waiting = false) {
    if (waiting) this.coastAt = Math.max(this.coastAt, now + TURN_MEMORY_MS);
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

const DEAD_ZONE = 0.5;
const HAT_AXIS = 9; // of a pad with no standard mapping: eight positions from -1 to 1, up first

/** Reads one gamepad. Pedals and throttles rest off centre, so an axis counts once it has moved. */
class PadReader {
  /** @param {readonly number[]} axes */
  constructor(axes) {
    this.rest = [...axes];
    this.moved = axes.map(() => false);
  }

  /** @type {(pad: {axes: readonly number[], mapping: string}, buttons: boolean[]) => Way[]} */
  ways({ axes: raw, mapping }, buttons) {
    this.moved = raw.map((at, axis) => this.moved[axis] || Math.abs(at - this.rest[axis]) > 0.1);
    const axes = raw.map((at, axis) => (this.moved[axis] ? at : 0));
    const found = [wayOf(axes[0] ?? 0, axes[1] ?? 0, DEAD_ZONE)];
    found.push(...WAYS.filter((_, index) => buttons[[12, 15, 13, 14][index]]));
    if (mapping !== "standard" && raw.length > HAT_AXIS) {
      const tilted = this.moved[HAT_AXIS] && Math.abs(raw[HAT_AXIS]) < 1.05;
      if (tilted) found.push(WAYS[Math.round((raw[HAT_AXIS] + 1) * 3.5) >> 1]);
    } else if (mapping !== "standard" && raw.length > 5) {
      const [x, y] = axes.slice(-2); // elsewhere, the d-pad is the last two axes
      found.push(wayOf(x, y, DEAD_ZONE));
    }
    return found.filter((way) => way !== null);
  }
}

// ---- Replays

/** @type {(list: unknown, test: (item: any, index: number) => boolean) => boolean} */
const isListOf = (list, test) => Array.isArray(list) && list.every(test);
/** @type {(list: unknown) => boolean} */
const isNumbers = (list) => isListOf(list, Number.isInteger);
/** @type {(text: unknown, pattern: RegExp) => boolean} */
const isText = (text, pattern) => typeof text === "string" && pattern.test(text);
const TIMERS = ["out", "safe", "frozen", "scared", "home", "pellets"];
const CURSE_PATTERN = /^[URDL]{4}$/;

/** @type {(maze: any) => boolean} */
const isMaze = (maze) =>
  isListOf(maze, (row) => isText(row, /^[ -~]{3,99}$/) && row.length === maze[0].length) &&
  clamp(maze.length, 3, 99) === maze.length;

/** @type {(header: Json) => boolean} */
function isSetup({ maze, players, mode, length, state, rules = {}, ids = [] }) {
  return (
    isMaze(maze) &&
    isListOf(players, (player) => typeof player?.name === "string") &&
    [1, 2, 3, 4].includes(players.length) &&
    typeof mode === "string" &&
    Number.isInteger(length) &&
    isNumbers(ids) &&
    isNumbers(Object.values(rules ?? [null])) &&
    TIMERS.every((timer) => isNumbers(state?.[4]?.[timer]))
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
  // Only what the page reads is checked, as a mode may add any flags of its own.
  const { events = [], curse = "URDL", maze = header.maze, rules = {}, prize = [] } = news;
  return (
    ghosts.length % 3 === 0 &&
    ghosts.length === header.state[2].length &&
    isListOf(ghosts, (part, index) => index % 3 !== 1 || clamp(part, 0, 9) === part) &&
    isListOf(events, (event) => typeof event?.[0] === "string" && isNumbers(event.slice?.(1))) &&
    isText(curse, CURSE_PATTERN) &&
    isNumbers(prize) &&
    isNumbers(Object.values(rules ?? [null])) &&
    (maze === header.maze ||
      (isMaze(maze) && maze.join("").length === header.maze.join("").length)) &&
    [...TIMERS, "power"].every((timer) => !(timer in Object(news)) || isNumbers(news[timer]))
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
  const timeline = new Timeline({ ids: [], ...header, pictures: [] }, rules);
  for (const { record } of lines.slice(1, -1)) timeline.add(record.state);
  return { timeline, result };
}
"""

# ---- Helpers for every part

HELPERS_JS: Final = r"""
// From here on, scripts tie the core to a browser. Other people's text is only ever set as text.

/** @type {(id: string) => HTMLElement} */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ ($(id));
const dialog = (/** @type {string} */ id) => /** @type {HTMLDialogElement} */ ($(id));
const openDialog = () => /** @type {HTMLDialogElement | undefined} */ (all("dialog[open]")[0]);

/** @type {Json & {rules: Rules, qr: string[]}} */
const CONFIG = JSON.parse($("config").textContent ?? "");
const RULES = CONFIG.rules;
// On every request, so that a proxy can send all of a room's traffic to one process.
const ROOM_QUERY = new URLSearchParams({ room: CONFIG.room });
const SEATS = [...Array(Math.max(...RULES.seat_counts)).keys()];
const SEAT_COLOURS = SEATS.map((seat) =>
  getComputedStyle(document.body).getPropertyValue(`--seat${seat}`),
);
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
/** The body's classes: flags that the style sheet lists, and "starting" (see App.clearTheWay). */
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

/**
 * Whether a list shows other data than this. Rebuilding it needlessly would lose the focus.
 * @type {(id: string, data: unknown) => boolean}
 */
function isStale(id, data) {
  const [before, after] = [$(id).dataset.shown, JSON.stringify(data)];
  $(id).dataset.shown = after;
  return before !== after;
}

/** @type {(handlers: Record<string, () => unknown>) => void} */
function onClick(handlers) {
  for (const [id, handler] of Object.entries(handlers)) $(id).addEventListener("click", handler);
}

/** @param {HTMLElement} field */
function leaveOnEnter(field) {
  field.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) field.blur();
  });
}

/** @type {(...parts: (Node | string)[]) => void} */
function toast(...parts) {
  const note = make("p.toast", ...parts);
  const holder =
    all("dialog[open] .toasts")[0] ?? all(".steering #notice .toasts")[0] ?? $("toasts");
  holder.replaceChildren(note);
  const expire = () =>
    getSelection()?.containsNode(note, true) ? setTimeout(expire, 500) : note.remove();
  setTimeout(expire, 4500);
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
/** @type {(setup: Json, seat: number) => string} */
function playerName({ players, ids }, seat) {
  const unnamed = ids[seat] ? "" : `Player ${seat + 1}`; // the oldest replays have no ids
  return nameOf({ ...players[seat], id: ids[seat], name: players[seat]?.name || unnamed });
}
/** @type {(seats: number[]) => boolean} A big screen is everyone's, whoever steers from it. */
const hasOnePlayer = (seats) => seats.length === 1 && !pageState.contains("big-screen");
/** @type {(name: string) => Json} A replay may be of a mode that this host lacks. */
const modeNamed = (name) =>
  RULES.modes.find((mode) => mode.name === name) ?? {
    name,
    summary: "",
    hints: {},
    legend: {},
    timed: true,
  };
/** @type {(word: string) => string} */
const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** What a browser or a tab remembers. Without storage it lasts for the visit. */
class Memory {
  spare = new Map();

  /** @param {() => Storage} storage */
  constructor(storage) {
    this.storage = storage;
  }

  /** @type {(key: string) => any} */
  get(key) {
    const stored = optional(() => JSON.parse(this.storage().getItem(`pacman.${key}`) ?? ""));
    return stored ?? this.spare.get(key);
  }

  /** @type {(key: string, value: unknown) => void} */
  set(key, value) {
    optional(() => this.storage().setItem(`pacman.${key}`, JSON.stringify(value)));
    this.spare.set(key, value);
  }
}

const prefs = new Memory(() => localStorage);
const tabPrefs = new Memory(() => sessionStorage);

/**
 * Runs `apply` now, and whenever another tab changes a setting.
 * @param {() => void} apply
 */
function followPrefs(apply) {
  addEventListener("storage", apply);
  apply();
}

/**
 * Only a gesture may start sound or, on iOS, take a wake lock.
 * @param {() => unknown} feature
 */
function onGesture(feature) {
  for (const gesture of ["pointerdown", "pointerup", "touchend", "keydown"]) {
    addEventListener(gesture, () => optional(feature), { capture: true });
  }
}
"""

# ---- Sound

SOUND_JS: Final = r"""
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
  bite: { notes: [38, 50, 33, 62, 74, 86], step: 0.07, wave: "sawtooth", bend: -5 },
  tag: { notes: [84, 72, 84], step: 0.07, wave: "square" },
  prize: { notes: [79, 83, 86, 91, 86, 91], step: 0.05, wave: "triangle" },
  life: { notes: [76, 83, 88, 76, 83, 88, 95], step: 0.08, wave: "sine" },
  level: { notes: [62, 66, 69, 74, 71, 74, 78, 81], step: 0.1, wave: "square" },
  pulse: { notes: [43, 50], step: 0.09, wave: "triangle", bend: -2 },
  chase: { notes: [62, 59, 66], step: 0.05, wave: "sine", bend: 3 },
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

/** @typedef {{at?: number, raise?: number}} Cue When to play, and how many semitones higher. */

/** @type {(audio: BaseAudioContext, name: string, volume: number, cue?: Cue) => void} */
function playTune(audio, name, volume, { at = audio.currentTime, raise = 0 } = {}) {
  const { notes, step, wave, bend = 0 } = TUNES[name];
  const hertz = (/** @type {number} */ note) => 440 * 2 ** ((note + raise - 69) / 12);
  const loudness = volume * (["sine", "triangle"].includes(wave) ? 0.16 : 0.06);
  notes.forEach((note, index) => {
    const [voice, level] = [audio.createOscillator(), audio.createGain()];
    const start = at + index * step;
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

class Speaker {
  constructor() {
    /** @type {AudioContext | undefined} */
    this.audio = undefined;
    this.beatAt = 0;
    followPrefs(() => Object.assign($("volume"), { value: prefs.get("volume") ?? 1 }));
    $("volume").addEventListener("change", () => {
      prefs.set("volume", input("volume").valueAsNumber);
      this.play("bonus");
    });
    onGesture(() => this.wake()); // every one, as a phone call suspends it again
    followPrefs(() => this.followMute());
    $("sound").addEventListener("click", () => {
      prefs.set("muted", !prefs.get("muted"));
      this.followMute();
    });
  }

  /** On iOS, "playback" is heard through the silent switch, and "ambient" leaves music playing. */
  followMute() {
    const { audioSession = {} } = /** @type {Json} */ (navigator);
    audioSession.type = prefs.get("muted") ? "ambient" : "playback";
    setText("sound", prefs.get("muted") ? "Unmute" : "Mute");
  }

  wake() {
    this.audio ??= new AudioContext();
    return this.audio.state === "running" || this.audio.resume();
  }

  /** @type {(name: string, volume?: number, cue?: Cue) => void} */
  play(name, volume = 1, cue = {}) {
    const loudness = prefs.get("muted") ? 0 : volume * input("volume").valueAsNumber;
    if (this.audio?.state !== "running" || !loudness || !Object.hasOwn(TUNES, name)) return;
    playTune(this.audio, name, loudness, cue);
  }

  /**
   * The beat behind a round. It is called for each frame, and books the next beat just ahead.
   * @type {(tension: number, chasing: boolean) => void} `tension` runs from 0 to 1.
   */
  pulse(tension, chasing) {
    const now = this.audio?.currentTime ?? 0;
    if (this.beatAt > now + 0.1) return;
    const at = Math.max(this.beatAt, now);
    this.play(chasing ? "chase" : "pulse", 0.4, { at, raise: Math.round(10 * tension) });
    this.beatAt = at + (chasing ? 0.25 : 0.7 - 0.42 * tension);
  }
}
"""

# ---- Drawing

DRAWING_JS: Final = r"""
// Units are tiles, and (0, 0) is the middle of the top-left one.

// Glow, line and fill. None is near a player's colour, or as light as a ghost or a dot.
const WALL_COLOURS = [
  ["#3548ff", "#8fa2ff", "#0c1030"],
  ["#8a24f0", "#c48fff", "#190b2e"],
  ["#008f86", "#5fd6c8", "#061f1f"],
  ["#c4168c", "#f277c8", "#280a1f"],
  ["#148f35", "#66d47e", "#081f0e"],
];
const LAST_DOTS = 15; // when this few are left, they are drawn large
const TURN = 2 * Math.PI;
const PLAYER_RADIUS = 0.72;
const DEATH_TICKS = 11;
const GHOST_BODY = "M-.7 .7V-.02A.7 .7 0 0 1 .7 -.02V.7";
const GHOST_HEMS = [
  "Q.47 .3 .23 .7Q0 .3 -.23 .7Q-.47 .3 -.7 .7Z",
  "Q.6 .4 .47 .72Q.23 .3 0 .72Q-.23 .3 -.47 .72Q-.6 .4 -.7 .7Z",
];
const GHOST_FANGS = new Path2D("M-.3 .19H.3L.2 .44L.08 .26H-.08L-.2 .44Z");
const GHOST_SHAPES = GHOST_HEMS.map((hem) => new Path2D(GHOST_BODY + hem));
/** @type {Json[]} */
const GHOST_LOOKS = RULES.ghosts.map((ghost) => ({ ...ghost, hat: new Path2D(ghost.hat) }));
const SCARED_BODY = new Path2D(
  "M-.75 .62Q-.72 -.55 0 -.55Q.72 -.55 .75 .62Q.37 .42 0 .62Q-.37 .42 -.75 .62Z",
);
const SCARED_FACE = new Path2D(
  "M-.38 -.22L-.14 -.1L-.38 .02M.38 -.22L.14 -.1L.38 .02M-.2 .3Q0 .1 .2 .3",
);
// With more than two in a maze, each wears a shape too, which the style sheet repeats by its name.
const SEAT_MARKS = [
  "M-.2 0A.2 .2 0 0 0 .2 0A.2 .2 0 0 0 -.2 0",
  "M0 -.26L.25 .18H-.25Z",
  "M-.18 -.18H.18V.18H-.18Z",
  "M-.07 -.25H.07V-.07H.25V.07H.07V.25H-.07V.07H-.25V-.07H-.07Z",
].map((path) => new Path2D(path));
const PRIZE_GEM = new Path2D(
  "M-.35 -.5H.35L.65 -.15L0 .62L-.65 -.15ZM-.65 -.15H.65M-.2 -.15L0 .6L.2 -.15",
);
const BIG_SCALE = 1.55;
const COIN_MARK = new Path2D("M-.17 0H.17M0 -.17V.17");
const POWER_COLOUR = "#7dffb0"; // of a pellet, and of the rim of what it makes edible
const PELLET_STAR = new Path2D(
  "M0 -.66Q.12 -.12 .66 0Q.12 .12 0 .66Q-.12 .12 -.66 0Q-.12 -.12 0 -.66Z",
);

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {(canvas: HTMLElement) => Pen} */
const penOf = (canvas) =>
  /** @type {Pen} */ (/** @type {HTMLCanvasElement} */ (canvas).getContext("2d"));

/**
 * Draws now, and again if the browser drops the canvas, as a phone short of memory does.
 * @type {(canvas: HTMLElement, draw: (pen: Pen) => void) => HTMLElement}
 */
function paint(canvas, draw) {
  canvas.addEventListener("contextrestored", () => draw(penOf(canvas)));
  draw(penOf(canvas));
  return canvas;
}

/** @type {(pen: Pen, scale: number, x: number, y: number) => void} */
function measureInTiles(pen, scale, x, y) {
  pen.setTransform(scale, 0, 0, scale, x, y);
  Object.assign(pen, { lineWidth: 0.11, lineCap: "round", lineJoin: "round" });
}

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

// Sprites, each drawn around (0, 0). The maze and the legend share them.

const DOT_COLOUR = "#ffdcc0";
const DOT_RADIUS = 0.125;

/** @type {(pen: Pen, beat: number) => void} A coin, so that nobody takes it for a pellet. */
function drawBonus(pen, beat) {
  disc(pen, beat > -0.3 ? "#ffb81f" : "#c98a14", 0, 0, 0.42);
  Object.assign(pen, { strokeStyle: "#5c3a00", lineWidth: 0.1 }).stroke(COIN_MARK);
  pen.lineWidth = 0.04;
  ring(pen, "#5c3a00", 0.32);
}

/** @type {(pen: Pen, beat: number) => void} */
function drawPellet(pen, beat) {
  pen.scale(1.1 + beat / 10, 1.1 + beat / 10);
  disc(pen, "#5cff9d38", 0, 0, 0.55);
  pen.fillStyle = POWER_COLOUR;
  pen.fill(PELLET_STAR);
}

/** @param {Pen} pen */
function drawPrize(pen) {
  Object.assign(pen, { fillStyle: "#ff5fb0", strokeStyle: "#fff", lineWidth: 0.07 });
  pen.fill(PRIZE_GEM);
  pen.stroke(PRIZE_GEM);
}

/** @type {(pen: Pen, index: number, way: Way, time: number) => void} */
function drawGhost(pen, index, way, time) {
  const { colour, eyes, hat } = GHOST_LOOKS[index % GHOST_LOOKS.length];
  const [gaze, size] = [OFFSETS[way], eyes.length === 1 ? 0.33 : 0.22];
  pen.fillStyle = colour;
  pen.fill(GHOST_SHAPES[CALM.matches ? 0 : Math.floor(time / 2) & 1]);
  pen.fill(hat);
  Object.assign(pen, { fillStyle: "#fff" }).fill(GHOST_FANGS);
  pen.translate(gaze.x * 0.08, gaze.y * 0.05 - 0.18);
  for (const x of eyes) {
    disc(pen, "#fff", x, 0, size);
    disc(pen, "#14143c", x + (gaze.x * size) / 2, (gaze.y * size) / 2, size / 1.9);
  }
}

/** @type {(pen: Pen, scaredFor: number) => void} */
function drawScaredGhost(pen, scaredFor) {
  const pale = scaredFor <= RULES.power_warning_ticks && (CALM.matches || scaredFor % 5 > 2.5);
  pen.scale(0.9, 0.9);
  pen.fillStyle = pale ? "#f2f4ff" : "#1219a8";
  pen.strokeStyle = pale ? "#e0203c" : POWER_COLOUR;
  pen.fill(SCARED_BODY);
  pen.stroke(SCARED_FACE);
  pen.stroke(SCARED_BODY);
}

/** @type {(pen: Pen, seat: number, angle: number, gape: number, face?: any) => void} */
function drawBody(pen, seat, angle, gape, face) {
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

/** @type {(pen: Pen, seat: number, angle: number) => void} */
function drawMark(pen, seat, angle) {
  pen.save();
  pen.translate(-0.4 * Math.cos(angle), -0.4 * Math.sin(angle));
  Object.assign(pen, { fillStyle: "#0a0a0a" }).fill(SEAT_MARKS[seat]);
  pen.restore();
}

/** @type {(pen: Pen, spin: number) => void} The spikes around a player who can bite. */
function drawMenace(pen, spin) {
  pen.beginPath();
  for (let corner = 0; corner < 24; corner++) {
    const [angle, radius] = [spin + (corner * TURN) / 24, corner % 2 ? 0.72 : 0.98];
    pen.lineTo(radius * Math.cos(angle), radius * Math.sin(angle));
  }
  Object.assign(pen, { fillStyle: "#ff2b3a" }).fill();
}

/** @type {(draw: (pen: Pen) => void) => HTMLElement} A sprite to stand beside some words. */
function icon(draw) {
  const canvas = Object.assign(make("canvas.icon"), { width: 88, height: 88, ariaHidden: "true" });
  return paint(canvas, (pen) => {
    measureInTiles(pen, 44, 44, 48);
    draw(pen);
  });
}

/** Draws scenes. The walls have a canvas of their own, as their glow is slow to draw. */
class Painter {
  constructor() {
    this.board = new Board(CONFIG.backdrop);
    this.palette = 0;
    this.pen = penOf($("actors"));
    /** @type {(HTMLElement | null)[]} */
    this.faces = [];
    /** @type {Scene | undefined} The last one drawn. */
    this.scene = undefined;
    new ResizeObserver(() => this.fit()).observe($("stage"));
    addEventListener("resize", () => this.fit()); // zooming changes density but not always size
    for (const id of ["walls", "actors"])
      $(id).addEventListener("contextrestored", () => this.fit());
  }

  /** @param {string[]} pictures */
  wear(pictures) {
    this.faces = pictures.map(pictureCanvas);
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
      measureInTiles(pen, scale, scale / 2, scale / 2);
    }
    this.drawWalls(penOf($("walls")), scale);
    if (this.scene) this.draw(this.scene);
  }

  /** @type {(pen: Pen, scale: number) => void} */
  drawWalls(pen, scale) {
    const { board } = this;
    const walls = new Path2D();
    for (const corners of board.outlines(0.34)) addRoundedLoop(corners, walls);
    const [glow, line, fill] = WALL_COLOURS[this.palette];
    pen.fillStyle = fill;
    pen.fill(walls, "evenodd");
    Object.assign(pen, { strokeStyle: glow, shadowColor: glow, shadowBlur: scale * 0.6 });
    pen.lineWidth = 0.17;
    pen.stroke(walls);
    Object.assign(pen, { strokeStyle: line, lineWidth: 0.06, shadowBlur: 0 });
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
    const { pen } = this;
    const { board, status, shadow } = scene;
    this.scene = scene;
    if (board !== this.board) {
      this.board = board;
      this.palette =
        (status.level ? (status.level - 1) >>> 0 : board.fingerprint) % WALL_COLOURS.length;
      return this.fit();
    }
    pen.clearRect(-1, -1, board.width + 1, board.height + 1);
    const beat = CALM.matches ? 1 : Math.cos((scene.time / 6) * TURN); // under twice a second
    this.drawDots(scene.dots, beat);
    for (const tile of scene.pellets) this.at(board.point(tile), () => drawPellet(pen, beat));
    const [prize, until] = status.prize ?? [];
    if (scene.time < until) this.at(board.point(prize), () => drawPrize(pen));
    if (shadow?.outFor === null) this.at(shadow, () => this.drawShadow(shadow));
    scene.ghosts.forEach((pose, index) => {
      if (pose.scaredFor > 0) this.at(pose, () => drawScaredGhost(pen, pose.scaredFor));
      else this.at(pose, () => drawGhost(pen, index, pose.way, scene.time));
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
    const few = dots.reduce((count, present) => count + present, 0) <= LAST_DOTS;
    const radius = few ? 0.27 + beat / 25 : DOT_RADIUS;
    dots.forEach((present, tile) => {
      if (!present) return;
      const { x, y } = board.point(tile);
      if (board.marks[tile] === "*") {
        this.at({ x, y }, () => drawBonus(pen, beat));
      } else {
        small.moveTo(x, y);
        small.arc(x, y, radius, 0, TURN);
      }
    });
    pen.fillStyle = DOT_COLOUR;
    pen.fill(small);
  }

  /** @type {(pose: PlayerPose, seat: number, scene: Scene) => void} */
  drawPlayer({ way, moving, outFor, safe, frozen, bigFor }, seat, { time, status, players }) {
    const { pen } = this;
    const angle = Math.atan2(OFFSETS[way].y, OFFSETS[way].x);
    if (outFor !== null) return this.drawDeath(seat, angle, outFor / DEATH_TICKS);
    if (safe) ring(pen, "#fff", 0.98, [0.2, 0.24]);
    if (status.it === seat) {
      disc(pen, frozen ? "#bfe9ff70" : "#ff3b4550", 0, 0, 1.05);
      ring(pen, frozen ? "#bfe9ff" : "#ff3b45", 1.05);
    }
    const gape = moving ? 0.08 + 0.8 * Math.abs(Math.sin((time / 2.7) * Math.PI)) : 0.55;
    if (bigFor > 0) {
      const scale = 1 + (BIG_SCALE - 1) * Math.min(1, bigFor / RULES.power_warning_ticks);
      pen.scale(scale, scale);
      drawMenace(pen, CALM.matches ? 0 : time / 4);
    }
    drawBody(pen, seat, angle, gape, this.faces[seat]);
    if (players.length > 2) drawMark(pen, seat, angle);
  }

  /** @param {PlayerPose} pose */
  drawShadow({ way }) {
    Object.assign(this.pen, { globalAlpha: 0.3 });
    drawBody(this.pen, 0, Math.atan2(OFFSETS[way].y, OFFSETS[way].x), 0.55);
    Object.assign(this.pen, { globalAlpha: 0.8, strokeStyle: "#fff", lineWidth: 0.06 }).stroke();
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
    drawBody(pen, seat, angle + spin, 0.6 + progress, this.faces[seat]);
  }
}

// ---- Players' pictures

const CLEAR_PIXEL = "\xff\xe1\x36"; // pictures have no alpha, so one yellow stands for "clear"

/** @type {(picture: string) => HTMLElement | null} */
function pictureCanvas(picture) {
  const side = RULES.picture_side;
  const colours = optional(() => atob(picture).match(/.../gs));
  if (colours?.length !== side * side) return null;
  const bytes = colours.map((colour) => colour + (colour === CLEAR_PIXEL ? "\0" : "\xff")).join("");
  const pixels = Uint8ClampedArray.from(bytes, (byte) => byte.charCodeAt(0));
  return paint(makeCanvas(side), (pen) => pen.putImageData(new ImageData(pixels, side), 0, 0));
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
  const flatten = (/** @type {string} */ pixel) =>
    pixel.charCodeAt(3) < 128 ? CLEAR_PIXEL : pixel.slice(0, 3);
  return btoa(String.fromCharCode(...data).replace(/..../gs, flatten));
}
"""

# ---- The stage: the scoreboard, the maze and the words on it

STAGE_HTML: Final = r"""
<section id="scoreboard" aria-label="Scoreboard">
  <div class="clock">
    <b id="time" role="timer" aria-label="Time left"></b>
    <p id="progress" hidden><b id="lives" role="group" aria-label="Lives"></b>
      <span id="level-number"></span></p>
    <div id="compass" role="group" aria-label="Where each direction leads" hidden>
      <i id="compassU"></i><i id="compassL"></i><i id="compassR"></i><i id="compassD"></i>
    </div>
  </div>
</section>

<main id="stage">
  <div id="field">
    <canvas id="walls" aria-hidden="true"></canvas>
    <canvas id="actors" role="img" aria-label="The maze"></canvas>
    <div id="marks" aria-hidden="true"></div>
    <div id="banner"><b id="count"></b><p id="briefing"></p></div>
  </div>
</main>
"""

STAGE_CSS: Final = r"""
#scoreboard {
  display: grid;
  grid-area: score;
  grid-auto-flow: column;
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
/* Each score stands on the side where its player starts, unless three draw lots. */
.seat:is(.seat0, .seat3) {
  order: -1;
}
.seat:is(.seat1, .seat2) {
  flex-direction: row-reverse;
}
.crowded #scoreboard {
  grid-template-columns: 1fr 1fr auto 1fr 1fr;
  gap: 8px;
}
.crowded .name::before {
  content: var(--mark);
}
.crowded .seat small {
  display: none;
}
.name {
  width: 100%;
  font-size: clamp(11px, 1.9vmin, 15px);
  font-weight: bold;
  text-align: left;
  text-transform: uppercase;
}
:is(.seat1, .seat2) .name {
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
#progress {
  display: grid;
  font-size: clamp(11px, 1.9vmin, 15px);
  text-align: center;
}
#scoreboard #lives {
  color: var(--alarm);
  font-size: clamp(18px, 3.4vmin, 30px);
}
.urgent #time {
  color: var(--alarm);
  animation: throb 1s infinite;
}
:is(.urgent, .hunted) #walls {
  filter: grayscale(1) sepia(1) hue-rotate(-50deg) saturate(7); /* red, from any colour */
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
#marks [data-kind="bite"] {
  font-size: calc(1.7 * var(--tile));
}
#banner {
  display: grid;
  place-content: center;
  text-align: center;
}
#count {
  font-size: calc(5 * var(--tile));
  line-height: 1.1;
  text-shadow:
    0 0 0.1em #000,
    0 0 0.2em #000,
    0 0 0.5em var(--neon);
}
#briefing {
  max-width: calc(27 * var(--tile));
  padding: 0.5em 1em;
  border-radius: 10px;
  background: #0b0c1cee;
  font: 600 max(12px, calc(0.8 * var(--tile))) / 1.35 system-ui;
  white-space: pre-line;
}
#briefing::first-line {
  color: var(--yellow);
  font: bold 1.4em var(--arcade);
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
"""

STAGE_JS: Final = r"""
/** @type {Record<string, string>} */
const ARROWS = { U: "▲", R: "▶\ufe0e", D: "▼", L: "◀\ufe0e" };
const GO_TICKS = 6;
const YOU_TICKS = 20;

/** @type {(timeline: Timeline, scene: Scene) => [big: string, small: string]} */
function bannerFor({ setup, seats }, { time, status: { omen, level, lives, frozen } }) {
  const { name, summary } = modeNamed(setup.mode);
  const steering = !seats.length
    ? ""
    : `\n${$(pageState.contains("touch") ? "by-touch" : "by-keys").textContent}`;
  if (time < 0) return [String(secondsOf(-time)), `${name.toUpperCase()}\n${summary}${steering}`];
  if (time < GO_TICKS) return ["GO!", ""];
  if (lives === 0) return ["", "GAME OVER"];
  if (level && time < frozen[0]) return ["", `LEVEL ${level}`];
  return ["", omen && omen[0] > time ? `CURSE IN ${secondsOf(omen[0] - time)}` : ""];
}

/** @type {(scene: Scene, seat: number) => Record<string, unknown>} What a mode has raised. */
function flagsOf({ status, time, players }, seat) {
  const hunted = isHunted(status, Math.max(time, 0), seat) && players[seat].outFor === null;
  const chased = status.it !== undefined;
  return {
    big: players[seat].bigFor > 0,
    hunted,
    it: status.it === seat,
    chased,
    curse: status.curse,
  };
}

/** @type {(timeline: Timeline, scene: Scene) => string} The first flag of a page's one player. */
function ownFlag({ seats }, scene) {
  const flags =
    seats.length === 1 ? flagsOf(scene, seats[0]) : { curse: seats.length && scene.status.curse };
  return Object.keys(flags).find((flag) => flags[flag]) ?? "";
}

/** @param {number} seat */
function addScoreboardSeat(seat) {
  const part = (/** @type {string} */ selector, /** @type {string} */ name, more = {}) =>
    Object.assign(make(selector), { id: `${name}${seat}` }, more);
  const box = part(`div.seat.seat${seat}`, "seat");
  const score = part("b", "score", { role: "group", ariaLabel: `Player ${seat + 1} score` });
  box.append(part("bdi.name", "name"), score, part("small", "ping", { title: "Ping" }));
  $("scoreboard").append(box);
  $("marks").append(part(`span.label.seat${seat}`, "label"));
}

class Hud {
  /** @param {Speaker} speaker */
  constructor(speaker) {
    this.speaker = speaker;
    this.time = this.seconds = this.chomps = 0;
    /** @type {Json | null} The room's pause, if it is in one. */
    this.pause = null;
    SEATS.forEach(addScoreboardSeat);
  }

  /** @type {(setup: Json, own: number[]) => void} */
  prepare(setup, own) {
    for (const seat of SEATS) {
      const player = setup.players[seat];
      show({ [`seat${seat}`]: seat < 2 || setup.players.length > 2 });
      $(`seat${seat}`).classList.toggle("empty", !player);
      $(`seat${seat}`).classList.toggle("mine", own.includes(seat));
      setText(`name${seat}`, playerName(setup, seat));
      setText(`score${seat}`, player ? 0 : "–");
      for (const id of [`ping${seat}`, `label${seat}`]) setText(id, "");
    }
    setText("time", secondsOf(setup.length));
    for (const id of ["count", "briefing", "hint"]) setText(id, "");
    pageState.remove("urgent", "hunted");
    pageState.toggle("crowded", setup.players.length > 2);
    $("pad").style.setProperty("--own", SEAT_COLOURS[own[0]] ?? "");
    const { curse, level } = setup.state?.[4] ?? {};
    show({ compass: curse, progress: level, time: modeNamed(setup.mode).timed });
  }

  /** @type {(timeline: Timeline, scene: Scene, running: boolean) => void} */
  update(timeline, scene, running) {
    const left = timeline.setup.length - Math.max(scene.time, 0);
    const seconds = secondsOf(left);
    const urgent = running && scene.time > 0 && left <= RULES.urgent_ticks;
    if (urgent && seconds && seconds !== this.seconds) this.speaker.play("urgent");
    this.seconds = seconds;
    setText("time", seconds);
    const flag = running ? ownFlag(timeline, scene) : "";
    pageState.toggle("urgent", urgent);
    pageState.toggle("hunted", flag === "hunted");
    scene.scores.forEach((score, seat) => {
      setText(`score${seat}`, score);
      if (running) this.showLabel(timeline, scene, seat);
      else setText(`label${seat}`, "");
    });
    const { level, lives = 0 } = scene.status;
    setText("lives", "♥".repeat(clamp(lives, 0, 9)) || "–");
    setText("level-number", `Level ${level}`);
    if (running && scene.time > Math.max(this.time, 0)) this.keepTheBeat(timeline, scene);
    this.time = scene.time;
    this.showBanner(running ? bannerFor(timeline, scene) : ["", ""]);
    this.showCurse(running ? scene.status : {});
    setText("hint", modeNamed(timeline.setup.mode).hints[flag] ?? "");
  }

  /** @type {(timeline: Timeline, scene: Scene) => void} */
  keepTheBeat({ setup }, { time, dots, board, ghosts, players }) {
    const count = (/** @type {Uint8Array} */ present) => present.reduce((sum, dot) => sum + dot, 0);
    // It rises as the dots or the time run out.
    const tension = Math.max(time / setup.length, 1 - count(dots) / count(board.dots));
    const chasing =
      ghosts.some(({ scaredFor }) => scaredFor > 0) || players.some(({ bigFor }) => bigFor > 0);
    this.speaker.pulse(tension || 0, chasing);
  }

  /** @param {Partial<Status>} status */
  showCurse({ curse = WAYS.join(""), omen }) {
    WAYS.forEach((key, index) => {
      for (const id of [`compass${key}`, `pad${key}`]) setText(id, ARROWS[curse[index]]);
    });
    $("compass").classList.toggle("warning", Boolean(omen));
  }

  /** @param {string[]} banner A pause has the last word. */
  showBanner(banner) {
    const { cause, seconds } = this.pause ?? {};
    const [big, small] = !cause
      ? banner
      : cause === "resuming"
        ? [`${seconds}`, ""]
        : ["", "PAUSED"];
    const changed = big + small !== $("banner").textContent;
    if (changed && big + small) this.speaker.play(big === "GO!" ? "start" : "count");
    setText("count", big);
    setText("briefing", small);
  }

  /**
   * A label shows players where they are, or will be, until they have had time to find themselves.
   * @type {(timeline: Timeline, scene: Scene, seat: number) => void}
   */
  showLabel({ seats, setup }, { board, players, status, time }, seat) {
    const { outFor, safe } = players[seat];
    const returning = outFor !== null && outFor > DEATH_TICKS;
    const lost = time < YOU_TICKS || this.pause || returning || (safe && outFor === null);
    const own = seats.includes(seat);
    const name = hasOnePlayer(seats) ? own && "YOU" : playerName(setup, seat).slice(0, 10);
    const words = [lost && name, status.it === seat && "IT"].filter(Boolean).join(" · ");
    setText(`label${seat}`, outFor !== null && outFor < 0 ? "" : words); // below 0: gone for good
    if (!words) return;
    const { x, y } = returning ? board.point(board.starts[seat]) : players[seat];
    const margin = words.length / 2.5;
    place($(`label${seat}`), clamp(x, margin, board.width - 1 - margin), y + (y < 3 ? 1.7 : -1.7));
  }

  /** @type {(timeline: Timeline, event: GameEvent) => void} */
  sound({ seats }, [kind, seat]) {
    const own = seats.includes(seat);
    const theirs = seats.length && seat >= 0 && !own && kind !== "bite";
    if (kind !== "dot") this.speaker.play(kind, theirs ? 0.45 : 1);
    else if (!theirs) this.speaker.play(this.chomps++ % 2 ? "dot" : "otherDot", 0.6);
    if (own && ["caught", "bitten"].includes(kind)) optional(() => navigator.vibrate(180));
  }

  /** @type {(scene: Scene, event: GameEvent) => void} */
  popUp({ board, status }, [kind, seat, tile, points]) {
    const amount = points > 0 ? `+${points}` : points ? `−${-points}` : "";
    const word = {
      refill: status.level ? "" : "REFILL!",
      life: "EXTRA LIFE!",
      tag: "TAG!",
      curse: "CURSED!",
      bite: `CHOMP! ${amount}`,
    }[kind];
    if (kind === "dot" || !(word || amount)) return;
    const float = make(`span.float.seat${seat}`, word ?? amount);
    const { x, y } = board.point(tile);
    const below = all(`#marks [data-tile="${tile}"]`).length; // so that two at once are both seen
    const margin = kind === "bite" ? 6 : 1.5;
    Object.assign(float.dataset, { kind, tile });
    place(
      float,
      clamp(x, margin, board.width - 1 - margin),
      clamp(y, 2, board.height - 3) + 1.5 * below,
    );
    $("marks").append(float);
    setTimeout(() => float.remove(), 1100);
    if (kind !== "bite" || CALM.matches) return;
    const jolts = ["0 0", "-1.2% .8%", "1.2% -.8%", "-.6% -.6%", "0 0"];
    $("field").animate({ translate: jolts }, 280);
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
    this.demo = new Demo(CONFIG.backdrop, RULES, performance.now());
    /** @type {Timeline | undefined} The one that the painter and the scoreboard are set up for. */
    this.timeline = undefined;
  }

  /** @type {(seats: number, mode: string, length: number) => void} The scoreboard of the lobby. */
  clear(seats, mode, length) {
    this.timeline = undefined;
    this.painter.wear([]);
    this.hud.prepare({ players: Array(seats).fill({}), ids: [], mode, length }, []);
  }

  /** Set up again for the same timeline, whose names or pictures have changed. */
  refresh() {
    this.timeline = undefined;
  }

  /** @type {(source: Live | ReplayPlayer | undefined, now: number) => void} */
  show(source, now) {
    if (!this.pacer.isDue(now) && !(source && input("smooth").checked)) return;
    if (!source) return this.painter.draw(this.demo.view(CALM.matches ? this.demo.drawn.now : now));
    const { timeline } = source;
    const { scene, cues } = source.view(now);
    if (this.timeline !== timeline) {
      this.timeline = timeline;
      this.painter.wear(timeline.setup.pictures);
      this.hud.prepare(timeline.setup, timeline.seats);
    }
    this.painter.draw({ ...scene, shadow: timeline.shadow?.playerPose(0, scene.time) });
    this.hud.update(timeline, scene, !source.ended);
    for (const event of cues.heard) this.hud.sound(timeline, event);
    for (const event of cues.shown) this.hud.popUp(scene, event);
  }
}
"""

# ---- Steering: keys, d-pad, swipes and gamepads

STEERING_HTML: Final = r"""
<p id="keys" class="dim">Hold WASD or an arrow key</p>
<div id="pad" role="group" aria-label="D-pad">
  <button id="padU" aria-label="Up">▲</button>
  <button id="padL" aria-label="Left">◀&#xfe0e;</button>
  <button id="padR" aria-label="Right">▶&#xfe0e;</button>
  <button id="padD" aria-label="Down">▼</button>
</div>
"""

STEERING_CSS: Final = r"""
#keys {
  grid-area: pad;
  place-self: center;
  padding-bottom: 8px;
}
body:not(.steering) #keys {
  visibility: hidden;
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
"""

STEERING_JS: Final = r"""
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
const SWIPE_PIXELS = 18;

class Devices {
  /**
   * @param {Sofa} sofa
   * @param {(wish: "confirm" | "steer" | "pause" | "back") => void} onWish
   */
  constructor(sofa, onWish) {
    this.sofa = sofa;
    this.onWish = onWish;
    /** @type {Set<string>} The gamepads on which a button is down. */
    this.pressing = new Set();
    /** @type {Map<string, PadReader>} */
    this.pads = new Map();
    this.listenToKeys();
    this.listenToFingers();
  }

  listenToKeys() {
    addEventListener("keydown", (event) => this.keyDown(event));
    addEventListener("keyup", (event) => {
      if (event.key === "Meta") this.releaseAll(); // macOS hides key-ups while it is held
      this.release(event.code);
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
        if (event.detail) return;
        this.press(TOUCH, "click", way);
        this.release("click");
      });
    }
  }

  /** @type {(device: string, source: string, way: Way) => void} */
  press(device, source, way) {
    if (!this.sofa.isHeld(source) && this.sofa.join(device)) return;
    if (openDialog()) return;
    if (!this.sofa.isHeld(source)) this.onWish("steer");
    this.sofa.controlsOf(device).press(source, way);
    this.lightThePad();
  }

  /** @type {(source: string, keepGoing?: boolean) => void} */
  release(source, keepGoing = false) {
    for (const controls of this.sofa.controls.values()) {
      controls.release(source, keepGoing || prefs.get("keepGoing"), performance.now());
    }
    this.lightThePad();
  }

  releaseAll() {
    for (const { held } of this.sofa.controls.values()) {
      for (const source of [...held.keys()]) this.release(source);
    }
  }

  lightThePad() {
    const held = [...this.sofa.controlsOf(TOUCH).held.values()];
    for (const key of WAYS) $(`pad${key}`).classList.toggle("held", held.includes(key));
  }

  /** @param {KeyboardEvent} event */
  keyDown(event) {
    const target = event.target instanceof Element ? event.target : document.body;
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = target.closest("input:not([type=checkbox]), select");
    if (event.code in KEYS && !typing) {
      if (!pageState.contains("menu") && !openDialog()) event.preventDefault();
      this.press(event.code.startsWith("Arrow") ? "Arrows" : "WASD", event.code, KEYS[event.code]);
    }
    if (openDialog() || event.repeat) return;
    if (event.key === "Escape") this.onWish("back");
    else if (event.key?.toLowerCase() === "p" && !typing) this.onWish("pause");
    else if (event.key === "Enter" && !typing && !target.closest("button, a"))
      this.onWish("confirm");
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
      if (way) this.press(TOUCH, `pointer${event.pointerId}`, way);
    };
    const lift = (/** @type {PointerEvent} */ event) => {
      if (anchors.delete(event.pointerId)) this.release(`pointer${event.pointerId}`, keepGoing);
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
    const pads = [...(optional(() => navigator.getGamepads()) ?? [])];
    pads.forEach((pad, index) => {
      const device = `Gamepad ${index + 1}`;
      const buttons = pad?.buttons.map((button) => button.pressed) ?? [];
      if (!pad) this.pads.delete(device);
      else if (!this.pads.has(device)) this.pads.set(device, new PadReader(pad.axes));
      const ways = (pad && this.pads.get(device)?.ways(pad, buttons)) ?? [];
      for (const way of WAYS) {
        const [source, down] = [`${device} ${way}`, ways.includes(way)];
        if (down && !this.sofa.isHeld(source)) this.press(device, source, way);
        else if (!down && this.sofa.isHeld(source)) this.release(source);
      }
      const pressed = buttons.slice(0, 12).includes(true); // the rest are the d-pad
      const fresh = pressed && !this.pressing.has(device);
      this.pressing[pressed ? "add" : "delete"](device);
      if (fresh && !this.sofa.join(device) && buttons[0] && !openDialog()) this.onWish("confirm");
    });
  }
}

// ---- The sofa: several players on one page

const TOUCH = "Touch";
const OWNER = 0; // in place of a companion's id

/** Knows who steers with what. A device that no companion has taken is the page's own player's. */
class Sofa {
  /** @type {Json[]} */
  companions = [];
  /** @type {Map<number, Controls>} */
  controls = new Map();
  /** @type {RoomView | undefined} */
  room;
  asked = new Set();

  /**
   * @param {Connection} connection
   * @param {(companion: number, steer: Steer) => void} onSteer
   */
  constructor(connection, onSteer) {
    this.connection = connection;
    this.onSteer = onSteer;
  }

  /** @type {(device: string) => Controls} */
  controlsOf(device) {
    const id = this.companions.find((companion) => companion.device === device)?.id ?? OWNER;
    const controls = this.controls.get(id) ?? new Controls((steer) => this.onSteer(id, steer));
    this.controls.set(id, controls);
    return controls;
  }

  /** @param {string} source */
  isHeld(source) {
    return [...this.controls.values()].some(({ held }) => held.has(source));
  }

  /** @type {(device: string) => boolean} Whether this press was taken as asking to play. */
  join(device) {
    const { room } = this;
    const inviting = dialog("sofa").open || (tabPrefs.get("bigScreen") && !openDialog());
    if (!room || !inviting || device === TOUCH || this.asked.has(device)) return false;
    const companion = this.companions.find((companion) => companion.device === device);
    const ownerPlays = !room.you.actions.includes("queue");
    if (companion && [...room.seats, ...room.queue].includes(companion.id)) return false;
    if (companion) this.connection.send("queue", { as: companion.id });
    else if (ownerPlays && (tabPrefs.get("device") ?? device) === device)
      tabPrefs.set("device", device);
    else this.connection.send("companion", { device, name: prefs.get(`name.${device}`) });
    this.asked.add(device);
    setTimeout(() => this.asked.delete(device), 1000); // until the server has answered
    this.render(room);
    return true;
  }

  /** @param {RoomView} room */
  render(room) {
    Object.assign(this, { room, companions: room.you.companions });
    const own = room.you.actions.includes("queue") ? "" : tabPrefs.get("device");
    if (!isStale("sofa-players", [own, this.companions.map(({ id }) => id)])) return;
    const first = own ? [make("li.row", make("b", own), "You")] : [];
    $("sofa-players").replaceChildren(
      ...first,
      ...this.companions.map((each) => this.rowFor(each)),
    );
  }

  /** @param {Json} companion */
  rowFor({ id, name, device }) {
    const field = document.createElement("input");
    Object.assign(field, { value: name, placeholder: `Guest ${id}`, maxLength: RULES.name_length });
    field.ariaLabel = `Name for ${device}`;
    leaveOnEnter(field);
    field.onchange = () => {
      if (pageState.contains("starting")) return; // half a name
      prefs.set(`name.${device}`, field.value);
      this.connection.send("profile", { name: field.value, as: id });
    };
    const remove = makeButton("Remove", () => this.connection.send("part", { as: id }));
    return make("li.row", make("b", device), field, remove);
  }
}
"""

# ---- The connection, and the panel that says it is lost

CONNECTION_HTML: Final = r"""
<div id="outage" class="panel" role="alert" hidden>
  <p id="outage-text"></p>
  <a id="elsewhere">Open a room of your own</a>
  <button id="reload">Reload</button>
</div>
"""

CONNECTION_CSS: Final = r"""
#outage {
  max-width: 90%;
  font-size: 18px;
}
"""

CONNECTION_JS: Final = r"""
const TICKET_KEY = `ticket.${CONFIG.room}`;
const SOCKET_PATH = `/ws?${ROOM_QUERY}&key=${CONFIG.key}`;
const FINAL_ERRORS = ["replaced", "version", "bad-room", "removed"];
const PARTING_ERRORS = [...FINAL_ERRORS, "stopped", "full", "locked"];
const HURRY_MS = RULES.outage_ticks * RULES.tick_ms + 5000; // after a drop, while a seat may wait

/** Stays connected: notices silence, retries, and reloads when the server has restarted. */
class Connection {
  /** @type {WebSocket | null} */
  socket = null;
  /** @type {Json | null} Why the server sent this page away, or will not let it in. */
  parting = null;
  online = false;
  isNewcomer = true; // to the room, at the last welcome
  wantsReload = false;
  diagnosing = false;
  failures = 0;
  refusals = 0;
  deadline = 0;
  helloAt = 0;
  roundTrip = 0; // of the last hello
  lostAt = -Infinity;

  /**
   * @param {() => Json} hello
   * @param {(message: any) => void} onMessage
   * @param {() => void} onChange
   */
  constructor(hello, onMessage, onChange) {
    this.hello = hello;
    this.onMessage = onMessage;
    this.onChange = onChange;
    // The ticket is in storage only between a page and its reload, so a duplicated tab has none.
    this.ticket = tabPrefs.get(TICKET_KEY) ?? "";
    tabPrefs.set(TICKET_KEY, "");
    addEventListener("pageshow", () => tabPrefs.set(TICKET_KEY, ""));
    addEventListener("pagehide", () => {
      tabPrefs.set(TICKET_KEY, this.ticket);
      this.send("bye");
      this.lose();
    });
    // A hidden page's own timers may run only once a minute. A worker's are not held back.
    const ticking = new Blob(["setInterval(() => postMessage(0), 100)"], {
      type: "text/javascript",
    });
    this.timer = new Worker(URL.createObjectURL(ticking));
    this.timer.onmessage = () => {
      if (performance.now() > this.deadline) this.socket ? this.lose() : this.open();
    };
  }

  get hurrying() {
    return performance.now() - this.lostAt < HURRY_MS;
  }

  open() {
    if (FINAL_ERRORS.includes(this.parting?.code)) return;
    this.socket = new WebSocket(location.origin.replace("http", "ws") + SOCKET_PATH);
    this.deadline = performance.now() + (this.hurrying ? 1700 + 3 * this.roundTrip : 8000);
    this.socket.onopen = () => {
      this.helloAt = performance.now();
      this.deadline = this.helloAt + 5000;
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
      Object.assign(this, { online: true, failures: 0, refusals: 0, parting: null });
      this.roundTrip = performance.now() - this.helloAt;
      this.isNewcomer = this.ticket !== message.ticket;
      Object.assign(this, { wantsReload: false, ticket: message.ticket });
    }
    if (message.type === "error" && PARTING_ERRORS.includes(message.code)) this.parting = message;
    else if (message.code !== "silent") this.onMessage(message);
  }

  lose() {
    if (this.socket) Object.assign(this.socket, { onopen: null, onmessage: null, onclose: null });
    this.socket?.close(4000); // not 1000 or 1001, which would mean leaving on purpose
    if (this.online) this.lostAt = performance.now();
    Object.assign(this, { socket: null, online: false });
    this.deadline = performance.now() + (this.failures++ && (this.hurrying ? 300 : 2000));
    this.onChange();
    if (this.failures > 1) this.diagnose();
  }

  /** A reload while the game is down would end on the browser's own error page. */
  reloadWhenAnswered() {
    Object.assign(this, {
      wantsReload: true,
      parting: null,
      ticket: this.parting ? "" : this.ticket,
    });
    this.onChange();
    this.diagnose();
  }

  async diagnose() {
    if (this.diagnosing) return;
    this.diagnosing = true;
    await this.askWhy().catch(() => {}); // no answer is the usual one
    this.diagnosing = false;
  }

  /** A browser hides why a socket failed, so ask the same server over HTTP. */
  async askWhy() {
    const ask = (/** @type {string} */ path) =>
      fetch(path, { redirect: "manual", signal: AbortSignal.timeout(3000) });
    const health = await ask(`/healthz?${ROOM_QUERY}`);
    if (health.status >= 400 && ![401, 403].includes(health.status)) return;
    // A new run has a new page key, and perhaps a new PIN that a tunnel's gate now asks for.
    if (this.wantsReload || !(await health.text()).includes(CONFIG.run)) return location.reload();
    const refusal = await (await ask(`${SOCKET_PATH}&origin=${location.origin}`)).json();
    if (this.online || ++this.refusals < 3) return; // the network may only just have come back
    this.parting ??= refusal;
    this.onChange();
  }
}
"""

# ---- The card: lobby and result

CARD_HTML: Final = r"""
<section id="card" class="panel" aria-labelledby="headline" hidden>
  <div id="card-body" class="scrolls">
    <div>
      <h1 id="headline"></h1>
      <p id="verdict" class="on-result"></p>
      <div id="champion" class="on-result"></div>
      <table id="breakdown" class="on-result" aria-label="Where the points came from"></table>
      <p id="tally" class="on-result dim"></p>
      <ul id="seats" class="on-lobby" aria-label="Players"></ul>
      <ul id="people" aria-label="In this room, with rounds won"></ul>
      <div class="on-lobby">
        <label id="name-field" class="row">Name
          <input id="name" placeholder="Your name" autocomplete="nickname" enterkeyhint="done"
            dir="auto"></label>
      </div>
    </div>
    <div>
      <div id="modes" class="row" role="group" aria-label="Mode"></div>
      <p id="goal"></p>
      <div id="settings" class="row">
        <select id="seat-count" aria-label="Seats"></select>
        <select id="length" aria-label="Round length"></select>
        <select id="series" aria-label="Series"></select>
      </div>
      <p id="settings-text" class="dim"></p>
      <div class="row">
        <button id="watch-last" class="link">Watch replay</button>
        <button id="boast" class="link">Copy my result</button>
        <button id="add-player" data-opens="sofa" class="link">Add a player here</button>
      </div>
      <p id="problem" class="problem"></p>
      <p id="other-rooms" class="dim on-lobby"></p>
    </div>
    <div id="lessons" class="on-lobby">
      <ul id="legend" aria-label="What to eat, and what to avoid"></ul>
      <p id="steering">
        <span id="by-touch"><b>Swipe</b> the maze, or <b>hold</b> the d&#8209;pad.</span>
        <span id="by-keys"><b>Hold</b> WASD or an arrow key to move.</span>
      </p>
      <p id="join-here">To play here, press WASD, an arrow key or a gamepad's button.</p>
      <div id="switches">
        <label><input id="keepGoing" type="checkbox" role="switch"> Keep going
          <small>Run on after you let go.</small></label>
        <label><input id="smooth" type="checkbox" role="switch"> Smooth
          <small>Draw at the display's full rate.</small></label>
      </div>
      <div id="invite-spot">
        <div id="invitation">
          <canvas id="qr" role="img" aria-label="QR code of the link"></canvas>
          <p id="invite-hint" class="dim"></p>
        </div>
      </div>
    </div>
  </div>
  <footer>
    <p id="prospect" role="status"></p>
    <div class="row actions">
      <button id="ready" class="primary">Ready</button>
      <button data-action="rematch" class="primary">Rematch</button>
      <button data-action="solo" class="primary">Start Solo</button>
      <button data-action="start" class="primary">Start now</button>
      <button data-action="queue" class="primary">Join in</button>
      <button data-action="hold">Hold</button>
      <button data-action="release" class="primary">Carry on</button>
      <button data-action="wait">Wait for a friend</button>
      <span id="cpu-row" class="row">
        <button id="cpu" data-action="cpu">Play the CPU</button>
        <select id="cpu-level" aria-label="CPU level"></select>
      </span>
    </div>
  </footer>
</section>

<aside id="sidelines" aria-label="The evening">
  <p id="next-up"></p>
  <div id="big-standings"></div>
  <canvas id="big-qr" aria-hidden="true"></canvas>
</aside>
"""

CARD_CSS: Final = r"""
#card {
  width: min(100% - 12px, 440px);
}
#card-body,
#card-body > div,
#card footer {
  display: grid;
  gap: var(--gap, 10px);
  align-content: start;
}
#verdict,
#goal,
#prospect {
  font-weight: 600;
  white-space: pre-line;
  text-wrap: balance;
}
#seats,
#legend {
  display: grid;
  grid-template-columns: 1fr 1fr;
  gap: 4px 8px;
  text-align: left;
}
#seats li,
#legend li {
  display: flex;
  align-items: center;
}
#seats li {
  padding: 3px 4px;
  border: 1px solid;
  border-radius: 10px;
}
#seats :is(bdi, small) {
  display: block;
  padding-left: 3px;
  font-weight: 600;
  line-height: 1.2;
  text-align: left;
}
#seats small {
  overflow: hidden;
  font-size: 11px;
  white-space: nowrap;
}
#legend {
  padding: 4px;
  border: 1px solid #2a2f66;
  border-radius: 10px;
  font-size: 13px;
  line-height: 1.15;
}
#legend p {
  padding-left: 4px;
}
#legend b {
  display: block;
  color: #7dffb0;
}
#legend li:nth-child(n + 5) {
  grid-column: 1 / -1;
}
#legend .danger b {
  color: var(--alarm);
}
#name-field {
  white-space: nowrap;
}
#settings select {
  flex: auto;
  min-height: 32px;
  padding: 0 4px;
  font-size: 13px;
}
#champion {
  display: grid;
  gap: 8px;
}
#card.result:has(#champion:not([hidden])) h1 {
  font-size: 15px;
  text-shadow: none;
}
#champion h2 {
  color: var(--yellow);
  font-size: clamp(19px, 4.6vmin, 34px);
  letter-spacing: 0;
  text-shadow: 0 0 0.8em;
}
#champion li b {
  color: var(--cyan);
}
.standings {
  text-align: right;
}
.standings th {
  width: 3.8em;
  color: var(--dim);
  font-size: 0.85em;
  font-weight: normal;
}
.standings :is(th, td):first-child {
  width: auto;
  text-align: left;
}
.crowded #breakdown {
  font-size: 13px;
}
.crowded #breakdown th bdi {
  padding-left: 4px;
  font-size: 11px;
  font-weight: normal;
  line-height: 1.15;
  white-space: normal;
}
#steering b {
  color: var(--yellow);
}
.touch :is(#by-keys, #add-player),
.result #add-player,
body:not(.touch) #pad-only-field,
body:not(.big-screen) :is(#sidelines, #join-here),
body:not(.touch) #by-touch,
#card #switches label + label small {
  display: none;
}
#card #switches {
  display: flex;
  gap: 12px;
  align-items: center;
  justify-content: center;
}
#card #switches small {
  margin: 0;
  font-size: 11px;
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
#breakdown {
  text-align: right;
}
#breakdown th:first-child {
  width: 6.2em;
  color: var(--dim);
  font-weight: normal;
  text-align: left;
}
#breakdown th :is(bdi, small) {
  display: block;
  padding-left: 8px;
  text-align: right;
}
#breakdown td {
  font-family: var(--arcade);
}
#breakdown tr:nth-child(2) {
  border-bottom: 1px solid #39418a;
  font-size: 1.25em;
  font-weight: bold;
}
#breakdown th {
  vertical-align: bottom;
}
.actions {
  flex-wrap: wrap;
}
.actions:not(:has(> :not([hidden]))) {
  display: none;
}
.actions > .primary:not([hidden]) ~ .primary {
  border-color: #39418a;
  background: #141836;
  color: inherit;
}
#cpu-row {
  flex: 1 1 auto;
}
#modes {
  gap: 3px;
}
#modes button {
  min-height: 34px;
  padding: 0 1px;
  font-size: clamp(10px, 3.2vmin, 13px);
}
#other-rooms a {
  margin-left: 0.7em;
}
"""

CARD_JS: Final = r"""
/**
 * @typedef {Json & {seats: number[], people: Json[], you: Json}} RoomView A `room` message.
 * @typedef {{breakdown: Json[], scores: number[], places: number[]}} Result
 */

/** @type {Record<string, string>} Rows that every result has. A mode's own awards follow them. */
const SOURCES = { dot: "Dots", bonus: "Bonus dots", ghost: "Ghosts", caught: "Caught" };

/** @type {Record<string, ((pen: Pen) => void)[]>} */
const LEGEND_SPRITES = {
  dot: [(pen) => disc(pen, DOT_COLOUR, 0, 0, DOT_RADIUS)],
  bonus: [(pen) => drawBonus(pen, 1)],
  pellet: [(pen) => drawPellet(pen, 0)],
  edible: [(pen) => drawScaredGhost(pen, Infinity)],
  ghosts: GHOST_LOOKS.map((_, index) => (pen) => drawGhost(pen, index, "D", 0)),
  prize: [drawPrize],
  big: [
    (pen) => {
      drawMenace(pen, 0);
      drawBody(pen, 1, 0, 0.55);
    },
  ],
};

/** @param {Record<string, string[]>} legend */
function renderLegend(legend) {
  if (!isStale("legend", legend)) return;
  const items = Object.entries(legend).map(([sprite, [worth, words]]) => {
    const icons = (LEGEND_SPRITES[sprite] ?? []).map(icon);
    return make(
      worth.startsWith("−") ? "li.danger" : "li",
      ...icons,
      make("p", make("b", worth), " ", words),
    );
  });
  $("legend").replaceChildren(...items);
}

/** @type {(room: RoomView, mostColumns?: number) => HTMLElement | string} */
function standingsTable({ standings, series }, mostColumns) {
  const columns = ["name", ...(series ? ["series"] : []), "wins", "points"].slice(0, mostColumns);
  const rows = standings.map((/** @type {Json} */ standing) => {
    const cells = columns.slice(1).map((column) => make("td", `${standing[column]}`));
    return make("tr", make("td", make("bdi", nameOf(standing))), ...cells);
  });
  const titles = columns.map((column) =>
    make("th", column === "name" ? "Tonight" : capital(column)),
  );
  return rows.length ? make("table.standings", make("tr", ...titles), ...rows) : "";
}

/** @type {(room: RoomView) => (HTMLElement | string)[]} */
function championParts(room) {
  const { champion } = room.result;
  const titles = champion.titles.map((/** @type {Json} */ { title, holder, for: feat }) =>
    make("li", make("b", title), " ", make("bdi", nameOf(holder)), " ", make("small", feat)),
  );
  const heading = make("h2", "★ ", make("bdi", nameOf(champion)), " is the champion ★");
  return [heading, standingsTable(room), make("ul", ...titles)];
}

const PLACES = ["1st", "2nd", "3rd", "4th"];

class Card {
  /** @param {Connection} connection */
  constructor(connection) {
    for (const { name: mode } of RULES.modes) {
      const choice = makeButton(capital(mode), () => connection.send("mode", { mode }));
      $("modes").append(Object.assign(choice, { id: `mode-${mode}` }));
    }
    $("cpu-level").append(...RULES.levels.map((level) => new Option(capital(level), level)));
    $("cpu-level").addEventListener("change", () => prefs.set("level", input("cpu-level").value));
    followPrefs(() => {
      input("cpu-level").value =
        RULES.levels.find((it) => it === prefs.get("level")) ?? RULES.levels[0];
    });
  }

  /** @type {(room: RoomView, id: number, timeline: Timeline | undefined) => void} */
  render(room, id, timeline) {
    const { result, problem, you } = room;
    $("card").classList.toggle("result", Boolean(timeline));
    if (timeline) this.renderResult(room, timeline);
    else setText("headline", "PAC-MAN DUEL");
    const tied = timeline && result.winner === null && !isScoreAttack(timeline);
    $("headline").className = tied ? "" : `seat${(timeline && result.winner) ?? 0}`;
    setText("prospect", newsFor(you));
    setText("problem", result?.problem || problem);
    show({ boast: timeline?.latest.status.day && timeline.seats.length });
    show({ "watch-last": timeline && result.replay, "cpu-row": you.actions.includes("cpu") });
    show({
      modes: you.actions.includes("mode") || !timeline,
      "invite-spot": !room.seats.every(Boolean),
    });
    for (const { name } of RULES.modes) {
      input(`mode-${name}`).disabled = !you.modes.includes(name);
      $(`mode-${name}`).setAttribute("aria-pressed", String(name === room.mode));
    }
    this.renderPeople(room, id, !timeline);
  }

  /** @type {(room: RoomView, timeline: Timeline) => void} */
  renderResult(room, timeline) {
    const { result, series } = room;
    const counted = series
      ? `First to ${series} wins the series`
      : `Rounds won: ${result.tally.join(" – ")}`;
    const leaders = room.standings.filter((/** @type {Json} */ standing) => standing.series);
    const uncounted = result.winner !== null && !result.earned ? ". This one does not count." : "";
    const race = leaders
      .map((/** @type {Json} */ who) => ` · ${nameOf(who)}: ${who.series}`)
      .join("");
    setText("headline", headlineOf(result, timeline));
    setText("verdict", verdictOf(result, timeline));
    setText(
      "tally",
      isScoreAttack(timeline) || result.champion
        ? leadOverShadow(timeline)
        : counted + race + uncounted,
    );
    show({ champion: result.champion, breakdown: !result.champion });
    if (result.champion) $("champion").replaceChildren(...championParts(room));
    else this.renderBreakdown(result, timeline);
  }

  /** @type {(result: Result, timeline: Timeline) => void} */
  renderBreakdown({ breakdown, scores, places }, timeline) {
    const paid = breakdown.flatMap((earned) =>
      Object.keys(earned).filter((kind) => earned[kind][1]),
    );
    const sources = [...new Set([...Object.keys(SOURCES), ...paid])].map((kind) => {
      const cells = breakdown.map(({ [kind]: [times, points] = [0, 0] }, seat) => {
        const counted = times && kind in SOURCES && kind !== "dot" && scores.length <= 2;
        return make(`td.seat${seat}`, make("small", counted ? `×${times} ` : ""), `${points}`);
      });
      return make("tr", make("th", SOURCES[kind] ?? capital(kind)), ...cells);
    });
    const names = scores.map((_, seat) => {
      return make(
        `th.seat${seat}`,
        make("small", isYou(timeline, seat) ? "(you)" : ""),
        make("small", scores.length > 2 ? PLACES[places[seat] - 1] : ""),
        make("bdi", playerName(timeline.setup, seat)),
      );
    });
    const totals = scores.map((score, seat) => make(`td.seat${seat}`, `${score}`));
    $("breakdown").replaceChildren(
      make("tr", make("th"), ...names),
      make("tr", make("th", "Score"), ...totals),
      ...sources,
    );
  }

  /** @type {(room: RoomView, id: number, inLobby: boolean) => void} */
  renderPeople({ seats, people, crowd }, id, inLobby) {
    const places = seats.map((seated, seat) => {
      const person = people.find((person) => person.id === seated);
      const state = !person?.connected ? "reconnecting" : person.ready ? "ready" : "not ready";
      const remark = person?.id === id ? " (you)" : person ? ` · ${state}` : "";
      const words = make(
        "p",
        make("bdi", person ? nameOf(person) : "Free seat"),
        make("small", `Player ${seat + 1}${remark}`),
      );
      return make(
        `li.seat${seat}${person ? "" : ".empty"}`,
        icon((pen) => {
          drawBody(pen, seat, 0, 0.55);
          if (seats.length > 2) drawMark(pen, seat, 0);
        }),
        words,
      );
    });
    $("seats").replaceChildren(...places);
    const hasCard = (/** @type {Json} */ who) => inLobby && seats.includes(who.id);
    const chips = people
      .filter((who) => !hasCard(who))
      .map((who) => make("li", make("bdi", nameOf(who)), who.wins ? ` ★${who.wins}` : ""));
    if (crowd > people.length) chips.push(make("li", `+${crowd - people.length}`));
    $("people").replaceChildren(...(crowd > seats.filter(Boolean).length ? chips : []));
  }
}

/** @type {(you: Json) => string} */
const newsFor = ({ notice, status }) => `${notice} ${status}`.trim();
/** @type {(timeline: Timeline) => string} */
const leaderboardOf = ({ setup, latest }) => `${setup.mode}${latest.status.day ?? ""}`;
/** @type {(mode: string, length: number) => string} */
const bestKey = (mode, length) => `best.${mode}.${length}`;
/** @type {(mode: string, length: number, other?: number) => number} This browser's, or `other`. */
const bestScore = (mode, length, other) =>
  Math.max(prefs.get(bestKey(mode, length)) ?? 0, other ?? 0);

/** @type {(timeline: Timeline, seat: number) => boolean} On a shared page, nobody is "you". */
const isYou = ({ seats }, seat) => hasOnePlayer(seats) && seats[0] === seat;

/** @type {(result: Json, timeline: Timeline) => string} "YOUR SCORE" is only for its player. */
const headlineOf = ({ headline }, timeline) =>
  isScoreAttack(timeline) && !timeline.seats.length
    ? `${timeline.setup.players[1] ? "TEAM" : "SOLO"} SCORE`
    : headline;

/** @type {(timeline: Timeline) => boolean} Whether there is only a score, and no winner. */
const isScoreAttack = ({ setup }) => setup.players.length === 1 || modeNamed(setup.mode).together;

/** @type {(timeline: Timeline) => number} */
const totalScore = ({ latest }) => latest.players.reduce((sum, { score }) => sum + score, 0);

/** @type {(result: Json, timeline: Timeline) => string} Who won, and why the round ended. */
function verdictOf({ reason, ending, winner, bests }, timeline) {
  const { setup, seats, latest } = timeline;
  const { level, lives } = latest.status;
  const together = setup.players.length > 1 ? " together" : "";
  const score = `${totalScore(timeline)}${together}${level ? ` · Level ${level}` : ""}`;
  const cause = reason === "idle" ? "sat idle" : reason; // the oldest replays have no `ending`
  const why = ending ?? (reason === "time" ? "" : `A player ${cause}.`);
  if (isScoreAttack(timeline) && seats.length) {
    const best = bestScore(leaderboardOf(timeline), setup.length, bests[seats[0]]);
    const naturally = lives === 0 ? "No lives are left." : "Time is up.";
    return `${score} · Personal best: ${best}\n${why || naturally}`;
  }
  const team = latest.players.map((_, seat) => playerName(setup, seat)).join(" and ");
  if (isScoreAttack(timeline)) return `${team} scored ${score}. ${why}`;
  if (!setup.players[winner]) return why || "Time is up, and the top scores are level.";
  const victor = isYou(timeline, winner) ? "You win" : `${playerName(setup, winner)} wins`;
  return `${why || "Time is up."} ${victor}!`;
}

// ---- The leader's controls, and what a big screen shows beside the maze

class Leading {
  /** @param {Connection} connection */
  constructor(connection) {
    this.connection = connection;
    /** @type {[string, string, string, number[], (value: number) => string][]} */
    const settings = [
      ["seat-count", "seats", "count", RULES.seat_counts, (count) => `${count} seats`],
      ["length", "length", "seconds", RULES.round_seconds, (seconds) => `${seconds} s`],
      [
        "series",
        "series",
        "wins",
        RULES.series_wins,
        (wins) => (wins ? `First to ${wins}` : "No series"),
      ],
    ];
    for (const [id, type, field, values, label] of settings) {
      $(id).append(...values.map((value) => new Option(label(value), `${value}`)));
      $(id).addEventListener("change", () => {
        connection.send(type, { [field]: Number(input(id).value) });
        if (!$(id).matches(":focus-visible")) $(id).blur(); // or the arrows would change it again
      });
    }
    $("lock").addEventListener("change", () =>
      connection.send("lock", { locked: input("lock").checked }),
    );
  }

  /** @type {(room: RoomView, id: number) => void} */
  render(room, id) {
    const { seats, length, series, locked, people } = room;
    const [leads, seconds] = [room.leader === id, secondsOf(length)];
    if (!RULES.round_seconds.includes(seconds) && isStale("length", seconds)) {
      $("length").append(
        Object.assign(new Option(`${seconds} s`, `${seconds}`), { disabled: true }),
      );
    }
    for (const [id, value] of Object.entries({
      "seat-count": seats.length,
      length: seconds,
      series,
    })) {
      input(id).value = `${value}`;
    }
    input("lock").checked = locked;
    const leader = people.find((person) => person.id === room.leader);
    const { any_length, cpu: hasRivals } = modeNamed(room.mode);
    show({ "seat-count": hasRivals || seats.length > 2, length: any_length, series: hasRivals });
    const facts = [
      any_length && `${seconds} s`,
      hasRivals && series && `First to ${series}`,
      locked && "Locked",
      leader && `Room leader: ${nameOf(leader)}`,
    ];
    setText("settings-text", leads ? "" : facts.filter(Boolean).join(" · "));
    show({ settings: leads, "lock-field": leads });
    this.renderMembers(
      people.filter(({ page }) => page !== id),
      leads,
    );
  }

  /**
   * A row for each page, since those who share one lead or leave together.
   * @type {(others: Json[], leads: boolean) => void}
   */
  renderMembers(others, leads) {
    const pages = [...new Set(others.map(({ page }) => page))];
    const names = pages.map((id) =>
      others
        .filter(({ page }) => page === id)
        .map(nameOf)
        .join(", "),
    );
    if (!isStale("members", [leads, pages, names])) return;
    $("members").replaceChildren(...pages.map((id, at) => this.rowFor(id, names[at], leads)));
  }

  /** @type {(id: number, names: string, leads: boolean) => HTMLElement} */
  rowFor(id, names, leads) {
    const send = (/** @type {string} */ type) => this.connection.send(type, { id });
    const promote = makeButton("Make leader", () => send("leader"));
    const remove = make("button", "Remove");
    remove.addEventListener("click", ({ detail: clicks }) => {
      if (remove.classList.contains("asking") && clicks < 2) send("remove");
      Object.assign(remove, { className: "asking", textContent: "Sure?" });
      setTimeout(() => Object.assign(remove, { className: "", textContent: "Remove" }), CONFIRM_MS);
    });
    return make("li.row", make("bdi", names), ...(leads ? [promote, remove] : []));
  }
}

/** @param {RoomView} room */
function renderSidelines(room) {
  const named = room.queue.flatMap((/** @type {number} */ id) =>
    room.people.filter((person) => person.id === id),
  );
  setText("next-up", named.length ? `Next up: ${named.slice(0, 4).map(nameOf).join(", ")}` : "");
  $("big-standings").replaceChildren(standingsTable(room, 3)); // which leaves room for the names
}
"""

# ---- Sharing

SHARING_HTML: Final = r"""
<header id="share">
  <p id="share-text">
    <span id="url-text" class="url">Share this URL: <b id="url"></b></span>
    <span id="unshared">Only this computer can join.</span>
    <span id="pin-text">PIN: <b id="pin"></b></span>
  </p>
  <button class="copy-link">Copy</button>
  <button class="share-link">Share</button>
  <button data-opens="invite">Invite</button>
</header>
"""

SHARING_CSS: Final = r"""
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
#invitation {
  gap: 14px;
  justify-content: center;
}
#qr {
  flex: none;
  width: clamp(116px, 24vh, 164px);
  border-radius: 6px;
  image-rendering: pixelated;
}
#qr:not([hidden]) + p {
  max-width: 10em;
  text-align: left;
}
#invite-text {
  font-weight: bold;
  text-align: center;
  white-space: pre-line;
  overflow-wrap: anywhere;
}
"""

SHARING_JS: Final = r"""
const NOT_SHARED =
  "To invite a friend, host with ./start.sh. A second tab on this computer is a second player.";

/** @param {Pen} pen */
function drawQrCode(pen) {
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, pen.canvas.width, pen.canvas.height);
  pen.fillStyle = "#000";
  CONFIG.qr.forEach((row, y) => {
    for (const { index } of row.matchAll(/1/g)) pen.fillRect(index + 3, y + 3, 1, 1);
  });
}

/** @param {string} text */
async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    const words = make("bdi", text); // plain HTTP has no clipboard
    toast("Copy this: ", words);
    getSelection()?.selectAllChildren(words);
  }
}

/** @param {() => void} onShare */
function setUpSharing(onShare) {
  const { qr, shared, url, pin, link } = CONFIG;
  const hint = qr.length ? "Scan to join, or send a friend the link." : "Send a friend the link.";
  setText("url", shared ? url : "");
  setText("pin", pin);
  setText("invite-hint", shared ? hint : NOT_SHARED);
  setText("invite-text", shared ? `${url}${pin && `\nPIN: ${pin}`}` : "");
  show({ "url-text": shared, unshared: !shared, "pin-text": pin });
  for (const id of ["qr", "big-qr"]) {
    const side = qr.length + 6;
    paint(Object.assign($(id), { width: side, height: side, hidden: !qr.length }), drawQrCode);
  }
  const text = pin && link === url ? `PIN: ${pin}` : "";
  const copy = () => copyText(`${link} ${text}`.trim());
  const share = () => optional(() => navigator.share({ title: "Pac-Man Duel", text, url: link }));
  for (const button of all(".copy-link")) Object.assign(button, { onclick: copy, hidden: !shared });
  for (const button of all(".share-link")) {
    Object.assign(button, { onclick: share, hidden: !(shared && "share" in navigator) });
  }
  for (const part of all("#share button, #invite button")) part.addEventListener("click", onShare);
  $("share").addEventListener("copy", onShare);
}
"""

# ---- Chat

CHAT_HTML: Final = r"""
<aside id="chat" class="panel" aria-label="Chat" hidden>
  <header><h2>Chat</h2><button id="close-chat">Close</button></header>
  <ul id="chat-log"></ul>
  <div id="emotes" class="row"></div>
  <form id="chat-form" class="row">
    <input id="chat-text" aria-label="Chat message" autocomplete="off" enterkeyhint="send">
    <button>Send</button>
  </form>
</aside>
"""

CHAT_CSS: Final = r"""
#open-chat.unread {
  border-color: var(--cyan);
  box-shadow: 0 0 10px var(--cyan);
}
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
  position: relative;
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
"""

CHAT_JS: Final = r"""
const EMOTES = ["👋", "😂", "😱", "😎", "👏", "GG"];
const CHAT_LINES = 100;

class Chat {
  /** @param {Connection} connection @param {Speaker} speaker */
  constructor(connection, speaker) {
    this.speaker = speaker;
    this.id = 0;
    /** @type {Json[]} */
    this.lines = [];
    /** @type {Map<Json, HTMLElement>} */
    this.items = new Map();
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
      if (pageState.contains("steering")) $("chat-text").blur();
      else $("chat-text").focus();
    });
    onClick({
      "open-chat": () => this.toggle(Boolean($("chat").hidden)),
      "close-chat": () => this.toggle(false),
    });
  }

  get typing() {
    return document.activeElement === $("chat-text") && Boolean(input("chat-text").value);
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
    this.render([...this.lines, line].slice(-CHAT_LINES), line.id === this.id);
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

  /**
   * A muted voice keeps one line, with no words on it, to be unmuted from.
   * @type {(lines: Json[], toTheEnd?: boolean) => void}
   */
  render(lines, toTheEnd = false) {
    const log = $("chat-log");
    const following = toTheEnd || log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    const topOf = (/** @type {Json} */ line) => this.items.get(line)?.offsetTop ?? 0;
    const anchor = lines.find((line) => topOf(line) >= log.scrollTop) ?? {};
    const offset = topOf(anchor) - log.scrollTop;
    this.lines = lines;
    const muted = this.mutedLines();
    const shown = lines.filter((line) => {
      return !muted.includes(line) || line === muted.find(({ voice }) => voice === line.voice);
    });
    this.items = new Map(shown.map((line) => [line, this.itemFor(line, muted.includes(line))]));
    log.replaceChildren(...this.items.values());
    log.scrollTop = following ? log.scrollHeight : topOf(anchor) - offset;
  }

  /** @type {(line: Json, muted: boolean) => HTMLElement} */
  itemFor(line, muted) {
    const [action, words] = muted ? ["Unmute", "(muted)"] : ["Mute", line.text];
    const button = makeButton(action, () => this.toggleMute(line.voice));
    Object.assign(button, { ariaLabel: `${action} ${nameOf(line)}`, hidden: line.id === this.id });
    return make("li", make("p", make("bdi.author", nameOf(line)), " ", make("bdi", words)), button);
  }
}
"""

# ---- The dialogs: help, invite, rooms, the sofa, records and options

DIALOGS_HTML: Final = r"""
<!-- A dialog borrows the parts of the lobby that it names, for as long as it is open. -->
<dialog id="help" aria-label="Help">
  <h3 id="help-mode"></h3>
  <div data-borrows="goal legend steering"></div>
  <p id="help-text"></p>
</dialog>

<dialog id="invite" aria-label="Invite">
  <div data-borrows="invitation"></div>
  <p id="invite-text"></p>
  <div class="row">
    <button class="copy-link">Copy</button><button class="share-link">Share</button>
  </div>
</dialog>

<dialog id="rooms" aria-label="Rooms">
  <p>You are in <b><bdi id="room-name"></bdi></b>.</p>
  <div data-borrows="settings settings-text"></div>
  <label id="lock-field"><input id="lock" type="checkbox" role="switch"> Lock the room</label>
  <ul id="members"></ul>
  <h3>Other rooms</h3>
  <ul id="room-list"></ul>
  <form class="row" action="/">
    <input id="new-room" name="room" aria-label="Room name" placeholder="New room" required
      pattern="[\p{L}\p{M}\p{N} _\-]+" title="Letters, digits, spaces, - and _">
    <button class="primary">Open</button>
  </form>
</dialog>

<dialog id="sofa" aria-label="Players here">
  <p>Each player presses a key or a button to join: WASD, the arrows, or a gamepad.</p>
  <ul id="sofa-players"></ul>
  <div data-borrows="settings"></div>
</dialog>

<dialog id="records" aria-label="Records">
  <div class="row">
    <select id="board-mode" aria-label="Records for"></select>
    <select id="board-group" aria-label="Ranking">
      <option value="solo">Solo</option><option value="people">With people</option>
      <option value="cpu">Against the CPU</option><option value="bots">Bots</option>
    </select>
  </div>
  <div id="boards"></div>
  <p id="records-note" class="dim"></p>
  <div id="history"></div>
  <button id="choose-replay-file">Open a replay file</button>
  <input id="replay-file" type="file" hidden>
</dialog>

<dialog id="options" aria-label="Options">
  <div data-borrows="name-field"></div>
  <div class="row">
    <span id="portrait"></span>
    <button id="choose-photo">Choose a picture</button>
    <button id="drop-picture">Remove</button>
  </div>
  <input id="photo" type="file" accept="image/*" hidden>
  <label class="row">Volume <input id="volume" type="range" min="0" max="1.5" step="0.1"></label>
  <div data-borrows="switches"></div>
  <label><input id="bigScreen" type="checkbox" role="switch"> Big screen
    <small>For a TV that everyone watches. It takes no seat.</small></label>
  <label id="pad-only-field"><input id="padOnly" type="checkbox" role="switch"> Pad only
    <small>Steer from this screen, and watch a big one.</small></label>
  <div class="row"><button data-opens="sofa">Players here</button></div>
  <div id="more" class="row">
    <button data-opens="rooms">Rooms</button><button data-opens="records">Records</button>
  </div>
</dialog>
"""

DIALOGS_CSS: Final = r"""
body:has(dialog[open]) :is(#card, #share button) {
  visibility: hidden;
}
dialog.panel {
  width: min(100% - 12px, 460px);
  max-width: none;
  max-height: none;
  margin: auto;
  overflow: visible;
}
dialog .scrolls {
  max-height: calc(100dvh - 140px); /* not flex or grid: WebKit stretches such a dialog */
  padding: 0 3px 3px;
}
dialog .scrolls > *,
dialog [data-borrows] > * + *,
dialog #switches label,
dialog .toast {
  margin-top: 12px;
}
dialog label:not(.row) {
  display: block;
}
dialog::backdrop {
  background: #000a;
}
#more {
  display: none;
}
#members bdi {
  flex: 1;
}
#sofa-players b {
  flex: none;
  width: 6em;
}
:is(#members, #sofa-players) button {
  flex: none;
  min-height: 32px;
  font-size: 13px;
}
:is(#room-list, #members, #sofa-players) li {
  padding: 5px 0;
}
.face {
  width: 22px;
  margin-right: 6px;
  border: 2px solid var(--yellow);
  border-radius: 50%;
  background: var(--yellow);
  vertical-align: middle;
}
#portrait .face {
  width: 44px;
}
#boards,
#history {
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
:is(#boards, #history) button {
  width: 100%;
  min-height: 28px;
  margin: 1px 0;
  font-size: 12px;
}
#history td + td {
  width: 4.2em;
}
#records select,
#volume {
  flex: 1;
}
#boards .you {
  color: var(--yellow);
}
"""

DIALOGS_JS: Final = r"""
/** The browser's own `close` event comes later, and the next dialog may borrow the same parts. */
function closeDialog() {
  const box = openDialog();
  box?.close();
  box?.dispatchEvent(new Event("close"));
}

/**
 * Gives a dialog its frame: a title, Close and messages stay in sight while the rest scrolls.
 * @type {(box: HTMLDialogElement, onToggle: () => void) => void}
 */
function setUpDialog(box, onToggle) {
  const header = make(
    "header",
    make("h2", box.ariaLabel ?? ""),
    makeButton("Close", () => box.close()),
  );
  const toasts = Object.assign(make("div.toasts"), { role: "status" });
  box.append(header, make("div.scrolls", ...box.children), toasts);
  box.classList.add("panel");
  const loans = all(`#${box.id} [data-borrows]`).flatMap((spot) =>
    (spot.dataset.borrows ?? "").split(" ").map((id) => ({ part: $(id), spot, home: new Text() })),
  );
  box.addEventListener("close", () => {
    // WebKit goes on sending keys to a closed dialog until it next draws.
    for (const focused of all("dialog:not([open]) :focus")) focused.blur();
    for (const { part, home } of box.open ? [] : loans)
      if (home.isConnected) home.replaceWith(part);
    onToggle();
  });
  for (const button of all(`[data-opens=${box.id}]`)) {
    button.addEventListener("click", () => {
      closeDialog();
      for (const { part, spot, home } of loans) {
        part.replaceWith(home);
        spot.append(part);
      }
      box.showModal();
      onToggle();
    });
  }
}

/** @type {(mode: string, length: number) => void} */
function renderHelp(mode, length) {
  const { summary, hints, legend, timed } = modeNamed(mode);
  renderLegend(legend);
  setText("goal", summary);
  setText("help-mode", capital(mode));
  const lines = [
    timed && `A round lasts ${secondsOf(length)} s, and the highest score wins.`,
    hints.curse,
    "The side tunnels lead across the maze.",
    !pageState.contains("touch") && "Enter starts a round. P pauses one that you play alone.",
  ];
  setText("help-text", lines.filter(Boolean).join(" "));
}

/** @type {(room: string) => string} */
const roomPath = (room) => (room === CONFIG.main_room ? "/" : `/?${new URLSearchParams({ room })}`);

/** @type {(room: Json) => HTMLElement} */
const roomLink = ({ name, crowd }) =>
  Object.assign(make("a", make("bdi", name), ` (${crowd})`), { href: roomPath(name) });

/** @param {Json[]} rooms */
function renderRooms(rooms) {
  const others = rooms.filter(({ name }) => name !== CONFIG.room);
  if (!isStale("room-list", others)) return;
  const mainIsListed = [CONFIG.room, ...others.map(({ name }) => name)].includes(CONFIG.main_room);
  const listed = mainIsListed
    ? others
    : [{ name: CONFIG.main_room, crowd: 0, mode: "" }, ...others];
  const items = listed.map((room) => make("li", roomLink(room), make("small", ` ${room.mode}`)));
  $("room-list").replaceChildren(...items);
  $("other-rooms").replaceChildren(...others.slice(0, 3).map(roomLink));
  if (others.length) $("other-rooms").prepend("Also open:");
  if (!listed.length) $("room-list").append(make("li", "No other room is open."));
}

/** @type {(replay: string | null, loader: ReplayLoader) => HTMLElement} */
const watchCell = (replay, loader) =>
  make("td", replay ? makeButton("Watch", () => loader.fetch(replay)) : "");

/** @type {(records: Json[], id: number, loader: ReplayLoader) => HTMLElement} */
function boardTable(records, id, loader) {
  const third = records.some(({ level }) => level) ? "level" : "wins";
  const head = make(
    "tr",
    ...["#", "Name", "Best", capital(third), ""].map((title) => make("th", title)),
  );
  const rows = records.map((record) => {
    const { rank, name, picture, bot, best, replay, you } = record;
    const called = nameOf({ name: name || (you ? "" : "Guest"), id, bot });
    const who = [pictureCanvas(picture) ?? "", make("bdi", called)];
    const cells = [[`${rank}`], who, [`${best}`], [`${record[third]}`]].map((parts) =>
      make("td", ...parts),
    );
    return make(you ? "tr.you" : "tr", ...cells, watchCell(replay, loader));
  });
  return make("table", head, ...rows);
}

/** @type {(records: {cpu_wins: Json, recent: Json[]}, loader: ReplayLoader) => HTMLElement[]} */
function historyParts({ cpu_wins: wins, recent }, loader) {
  const beaten = RULES.levels
    .filter((level) => level in wins)
    .map((level) => `${capital(level)} ${wins[level]}`);
  const rows = recent.map(({ mode, against, points, won, replay }) => {
    const utc = replay.replace(/(....)(..)(..)-(..)(..)(..).*/, "$1-$2-$3T$4:$5:$6Z");
    const when = new Date(utc).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    const company = against === "people" ? "with people" : `CPU (${against})`;
    const whom = against === "nobody" ? "solo" : company;
    const what = make("td", `${capital(mode)}, ${whom}`, make("br"), make("small", when));
    return make("tr", what, make("td", `${points}${won ? " ★" : ""}`), watchCell(replay, loader));
  });
  return [
    make("p", beaten.length ? `Your wins against the CPU: ${beaten.join(" · ")}` : ""),
    ...(rows.length ? [make("h3", "Your recent rounds"), make("table", ...rows)] : []),
  ];
}

/** @type {(path: string, query?: Json) => Promise<Response>} Throws the server's reason. */
async function download(path, query = {}) {
  const reply = await fetch(`${path}?${ROOM_QUERY}&${new URLSearchParams(query)}`);
  if (!reply.ok) throw new Error((await reply.json()).message);
  return reply;
}

/** @type {(id: number, loader: ReplayLoader) => Promise<void>} */
async function showRecords(id, loader) {
  const chosen = () => ({ mode: input("board-mode").value, group: input("board-group").value });
  const { mode, group } = chosen();
  const proviso = `Only rounds of ${secondsOf(RULES.round_ticks)} s set records.`;
  setText("records-note", modeNamed(mode).any_length ? proviso : "");
  $("boards").replaceChildren(make("p.dim", "Loading…"));
  const records = await download("/records", { id, mode, group }).then(
    (reply) => reply.json(),
    (error) => ({ problem: error.message, boards: {}, cpu_wins: {}, recent: [] }),
  );
  if (mode !== chosen().mode || group !== chosen().group) return;
  /** @type {Json[]} */
  const rows = records.boards[mode] ?? [];
  const [ranked, local] = [rows.find(({ you }) => you), bestScore(mode, RULES.round_ticks)];
  const unranked = local ? `Your best in this browser: ${local}` : "";
  $("boards").replaceChildren(
    make("p.problem", records.problem),
    make("p", ranked ? `Your best: ${ranked.best}` : unranked),
    rows.length ? boardTable(rows, id, loader) : make("p.dim", "No scores yet."),
  );
  $("history").replaceChildren(...historyParts(records, loader));
}

/** A name and a picture belong to a tab, as two tabs may be two people. New tabs get the latest. */
class OwnProfile {
  lingersUntil = 0; // the click that leaves the name field must land before a round can start

  /** @param {Connection} connection */
  constructor(connection) {
    this.connection = connection;
    if (!prefs.get("token"))
      prefs.set("token", crypto.getRandomValues(new Uint32Array(6)).join("-"));
    for (const key of ["name", "picture"])
      tabPrefs.set(key, tabPrefs.get(key) ?? prefs.get(key) ?? "");
    Object.assign(input("name"), { value: this.fields.name, maxLength: RULES.name_length });
    leaveOnEnter($("name"));
    $("name").addEventListener("blur", () => {
      this.lingersUntil = performance.now() + SETTLE_MS;
      if (document.hasFocus() && !pageState.contains("starting"))
        this.change("name", input("name").value);
    });
    onClick({ "drop-picture": () => this.change("picture", "") });
    onFile("photo", (file) =>
      shrinkPhoto(file).then(
        (picture) => this.change("picture", picture),
        () => toast("This browser cannot open that file as a picture."),
      ),
    );
    this.preview();
  }

  get fields() {
    return {
      token: prefs.get("token"),
      name: tabPrefs.get("name"),
      picture: tabPrefs.get("picture"),
    };
  }

  get typing() {
    return document.activeElement === $("name") || performance.now() < this.lingersUntil;
  }

  /** @type {(key: string, value: string) => void} */
  change(key, value) {
    if (value === tabPrefs.get(key)) return;
    if (key === "name" && !this.connection.online)
      tabPrefs.set("formerName", tabPrefs.get("formerName") ?? this.fields.name);
    for (const memory of [prefs, tabPrefs]) memory.set(key, value);
    this.connection.send("profile", { ...this.fields, token: undefined });
    this.preview();
  }

  preview() {
    $("portrait").replaceChildren(pictureCanvas(this.fields.picture) ?? "");
    show({ "drop-picture": this.fields.picture });
  }
}

/** @param {HTMLElement} part */
function pointToTheRest(part) {
  const check = () =>
    part.classList.toggle("has-more", part.scrollHeight - part.scrollTop - part.clientHeight > 12);
  const observer = new ResizeObserver(check);
  for (const each of [part, ...part.children]) observer.observe(each);
  part.addEventListener("scroll", check);
}

function setUpSettings() {
  setText("room-name", CONFIG.room);
  input("new-room").maxLength = RULES.room_name_length;
  $("board-mode").append(...RULES.modes.map(({ name }) => new Option(capital(name), name)));
  for (const key of ["smooth", "keepGoing"]) {
    followPrefs(() => Object.assign($(key), { checked: Boolean(prefs.get(key)) }));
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
"""

# ---- Replays: watching one, and racing the day's best

REPLAY_HTML: Final = r"""
<section id="replay-bar" aria-labelledby="replay-title" hidden>
  <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Scores over time">
    <polyline id="line0" class="seat0"/><polyline id="line1" class="seat1"/>
    <polyline id="line2" class="seat2"/><polyline id="line3" class="seat3"/>
  </svg>
  <input id="seek" type="range" aria-label="Seek">
  <div class="row">
    <button id="step-back" aria-label="Back a tick">◂</button>
    <button id="pause-replay">Pause</button>
    <button id="step-on" aria-label="On a tick">▸</button>
    <select id="speed" aria-label="Speed">
      <option value="0.5">½×</option><option value="1" selected>1×</option>
      <option value="2">2×</option><option value="4">4×</option>
    </select>
    <button id="link-replay">Link</button>
    <a id="download" class="button">Download</a>
    <button id="close-replay">Close</button>
  </div>
</section>
"""

REPLAY_CSS: Final = r"""
#replay-bar {
  display: grid;
  grid-area: replay;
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
#replay-bar .row {
  gap: 4px;
}
#replay-bar .row > * {
  padding: 0 5px;
}
#seek {
  min-height: 28px;
  padding: 0;
  accent-color: var(--neon);
}
"""

REPLAY_JS: Final = r"""
class ReplayPlayer {
  /** @param {string} text @param {string} name */
  constructor(text, name) {
    const { timeline, result } = parseReplay(text, CONFIG.replay, RULES);
    this.timeline = timeline;
    this.ending = `${headlineOf(result, timeline)} · ${verdictOf(result, timeline)}`;
    this.time = 0;
    this.paused = false;
    this.viewedAt = performance.now();
    const link = /** @type {HTMLAnchorElement} */ ($("download"));
    URL.revokeObjectURL(link.href);
    Object.assign(link, { href: URL.createObjectURL(new Blob([text])), download: name });
    input("seek").max = String(timeline.latest.tick);
    $("seek").oninput = () => this.seek(input("seek").valueAsNumber);
    $("pause-replay").onclick = () => {
      this.paused = !this.ended && !this.paused;
      if (this.ended) this.seek(0);
    };
    $("step-back").onclick = () => this.step(-1);
    $("step-on").onclick = () => this.step(1);
    $("link-replay").onclick = () => {
      const address = new URL(CONFIG.link);
      address.searchParams.set("replay", name);
      address.searchParams.set("tick", `${Math.round(this.time)}`);
      copyText(address.href);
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

  /** @param {number} ticks */
  step(ticks) {
    this.paused = true;
    this.seek(clamp(Math.round(this.time) + ticks, 0, this.timeline.latest.tick));
  }

  /** @param {State[]} states */
  drawChart(states) {
    const scores = states.map(({ players }) => players.map(({ score }) => score));
    const top = scores.reduce((most, row) => Math.max(most, ...row), 1);
    for (const seat of SEATS) {
      const line = scores.filter((both) => seat in both).map((both) => both[seat]);
      const points = line.map(
        (score, tick) => `${tick / (line.length - 1 || 1)},${1 - score / top}`,
      );
      $(`line${seat}`).setAttribute("points", points.join(" "));
    }
  }

  /** @type {(now: number) => {scene: Scene, cues: Cues}} */
  view(now) {
    const speed = this.paused ? 0 : Number(input("speed").value);
    const elapsed = clamp(now - this.viewedAt, 0, 250); // a hidden tab resumes where it was
    this.time = Math.min(this.time + (speed * elapsed) / RULES.tick_ms, this.timeline.latest.tick);
    this.viewedAt = now;
    input("seek").value = String(this.time);
    setText("pause-replay", this.ended ? "Again" : this.paused ? "Play" : "Pause");
    setText("replay-title", this.ended ? this.ending : `Replay · ${this.timeline.setup.mode}`);
    const cues = speed ? this.timeline.freshEvents(this.time, this.time) : { heard: [], shown: [] };
    return { scene: this.timeline.scene(this.time, this.time), cues };
  }
}

/** Opens and closes replays, from the host or from a file. */
class ReplayLoader {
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

  /** @type {(name: string, tick?: number) => Promise<void>} With a tick, it opens paused there. */
  async fetch(name, tick = 0) {
    const text = download(`/replays/${encodeURIComponent(name)}`).then((reply) => reply.text());
    await this.open(text, name, true);
    if (tick) this.replay?.step(tick);
  }

  /** @type {(text: Promise<string>, name: string, hosted?: boolean) => Promise<void>} */
  async open(text, name, hosted = false) {
    try {
      const replay = new ReplayPlayer(await text, name);
      show({ "link-replay": hosted });
      if (pageState.contains("steering"))
        return toast("A replay has to wait until your round is over.");
      dialog("records").close();
      this.replay = replay;
      this.onChange();
      $("pause-replay").focus();
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
    }
  }

  close() {
    if (!this.replay) return;
    this.replay = undefined;
    history.replaceState(null, "", roomPath(CONFIG.room)); // a link may have opened it
    this.onChange();
  }
}

// ---- The daily maze

/**
 * The score to beat is noted as a run starts. After a reload, the day's best may be that run.
 * @param {Timeline} timeline
 */
async function fetchShadow(timeline) {
  const { setup, latest } = timeline;
  if (latest.tick >= setup.length) return; // nothing is left to race
  const [day, starting] = [latest.status.day, latest.tick <= 0];
  if (starting) tabPrefs.set("toBeat", null);
  try {
    const reply = await download("/replays/best", { mode: setup.mode, group: "solo", day });
    const best = parseReplay(await reply.text(), CONFIG.replay, RULES).timeline;
    timeline.shadow = best;
    if (starting)
      tabPrefs.set("toBeat", { day, score: totalScore(best), name: playerName(best.setup, 0) });
  } catch {
    // Nobody has played today.
  }
}

/** @type {(timeline: Timeline) => string} How a run compares with its shadow's. */
function leadOverShadow({ latest }) {
  const best = tabPrefs.get("toBeat");
  if (!best || best.day !== latest.status.day) return "";
  const lead = latest.players[0].score - best.score;
  const gap = lead ? `${Math.abs(lead)} ${lead > 0 ? "ahead of" : "behind"}` : "Level with";
  return `${gap} the day's best, by ${best.name}.`;
}

/** @type {(timeline: Timeline) => string} */
function boastOf(timeline) {
  const { status, players } = timeline.latest;
  const date = `${status.day}`.replace(/(....)(..)(..)/, "$1-$2-$3");
  const score = `I scored ${players[0].score} in Pac-Man Duel's daily maze of ${date}.`;
  return [score, leadOverShadow(timeline), CONFIG.shared && CONFIG.url].filter(Boolean).join(" ");
}
"""

# ---- The notice line, and the buttons that ask the room for something

NOTICE_HTML: Final = r"""
<div id="notice">
  <div id="notice-lines">
    <div class="toasts" role="status"></div>
    <p id="notice-text" role="status"></p>
    <p id="replay-title" class="dim"></p>
    <p id="hint" role="status"></p>
  </div>
  <button data-action="duel" class="primary" hidden>Start duel now</button>
  <button data-action="stop-waiting" hidden>Stop waiting</button>
  <button data-action="stay" class="primary" hidden>I'm here</button>
</div>
"""

TOOLS_HTML: Final = r"""
<nav id="tools" aria-label="Tools">
  <button data-opens="help">Help</button>
  <button data-opens="options">Options</button>
  <button id="sound"></button>
  <button data-opens="rooms" class="seldom">Rooms</button>
  <button data-opens="records" class="seldom">Records</button>
</nav>
"""

COMPANY_HTML: Final = r"""
<nav id="company" aria-label="Company">
  <button id="open-chat" aria-expanded="false">Chat</button>
  <button data-action="pause" hidden>Pause</button>
  <button data-action="resume" class="primary" hidden>Resume</button>
  <button id="join" data-action="queue" class="primary" hidden>Join in</button>
  <button id="leave" data-action="leave" hidden>Leave</button>
</nav>
"""

BUTTONS_CSS: Final = r"""
nav {
  min-width: max-content;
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
#leave {
  margin-left: 16px;
}
#notice {
  grid-area: notice;
  justify-content: center;
  min-height: 38px;
  padding: 0 8px;
  font-size: 14px;
  line-height: 1.2;
  text-align: center;
  overflow-wrap: anywhere;
}
#notice button {
  flex: none;
  min-height: 32px;
}
.steering #notice {
  height: 38px; /* or the maze would change size in play */
}
.steering #notice-text {
  display: -webkit-box;
  overflow: hidden;
  -webkit-box-orient: vertical;
  -webkit-line-clamp: 2;
}
#notice .toast {
  padding-block: 0;
}
#hint {
  color: #ffe9a8;
  font-weight: 600;
}
"""

BUTTONS_JS: Final = r"""
const SETTLE_MS = 800; // a tap this soon after the screen changes was aimed at the one before
const CONFIRM_MS = 3000;
const FINGER_PIXELS = 16;

/** The second half of a double tap must not press whatever has come to lie under the finger. */
function ignoreStrayRepeats() {
  /** @type {MouseEvent | undefined} */
  let first;
  const guard = (/** @type {MouseEvent} */ event) => {
    const { detail: clicks, target, timeStamp, x, y } = event;
    const near = first && Math.hypot(x - first.x, y - first.y) < FINGER_PIXELS;
    const soon = first && pageState.contains("touch") && timeStamp - first.timeStamp < SETTLE_MS;
    if (clicks && near && (soon || clicks > 1) && target !== first?.target) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (event.type === "click") {
      first = target instanceof HTMLButtonElement ? event : undefined;
    }
  };
  addEventListener("mousedown", guard, { capture: true }); // which would focus a field
  addEventListener("click", guard, { capture: true });
}

/** Shows the actions that the server offers, and sends the one that is pressed. */
class Actions {
  /** @type {string[]} */
  offered = [];
  leaveLabel = "Leave";
  leaveTappedAt = -Infinity;

  /** @param {(action: string) => void} send */
  constructor(send) {
    this.send = send;
    let byTouch = false;
    addEventListener("pointerdown", ({ pointerType }) => {
      byTouch = pointerType !== "mouse";
    });
    for (const button of all("[data-action]")) {
      const { action = "" } = button.dataset;
      button.addEventListener("click", ({ detail: clicks }) => {
        if (action === "leave" && clicks && byTouch) this.tapLeave();
        else if (clicks < 2) this.take(action);
      });
    }
    // Enter should start a round, not press again whatever the mouse last clicked.
    const dropFocus = (/** @type {MouseEvent} */ { detail, target }) => {
      if (detail && target instanceof HTMLButtonElement && !target.closest("dialog")) target.blur();
    };
    addEventListener("click", dropFocus, { capture: true });
    onGesture(() => this.take("stay"));
  }

  /** @type {(offered: string[], seated: boolean) => void} */
  offer(offered, seated) {
    this.offered = offered;
    this.leaveLabel = seated ? "Leave" : "Only watch";
    for (const button of all("[data-action]"))
      button.hidden = !offered.includes(button.dataset.action ?? "");
    this.labelLeave();
  }

  /** @type {(...actions: string[]) => boolean} Takes the first of them that is on offer. */
  take(...actions) {
    const action = actions.find((action) => this.offered.includes(action));
    if (action) this.send(action);
    return Boolean(action);
  }

  /** A thumb strays, so on a touch screen it takes a second, separate tap. */
  tapLeave() {
    const since = performance.now() - this.leaveTappedAt;
    if (since < SETTLE_MS / 2) return;
    if (since < CONFIRM_MS) this.take("leave");
    this.leaveTappedAt = since < CONFIRM_MS ? -Infinity : performance.now();
    this.labelLeave();
    setTimeout(() => this.labelLeave(), CONFIRM_MS + 50);
  }

  labelLeave() {
    const asking = performance.now() - this.leaveTappedAt < CONFIRM_MS;
    $("leave").classList.toggle("asking", asking);
    setText("leave", asking ? "Sure?" : this.leaveLabel);
  }
}

/** Keeps the screen on. The browser lets go of the lock whenever the page is hidden. */
class ScreenLock {
  wanted = false;
  /** @type {Promise<WakeLockSentinel | undefined> | undefined} */
  lock;

  constructor() {
    onGesture(() => this.update());
    document.addEventListener("visibilitychange", () => this.update());
  }

  /** @param {boolean} wanted */
  update(wanted = this.wanted) {
    this.wanted = wanted;
    if (wanted && !document.hidden) {
      this.lock ??= optional(() => navigator.wakeLock.request("screen").catch(() => this.forget()));
    } else {
      optional(() => this.lock?.then((lock) => lock?.release()));
      this.forget();
    }
  }

  forget() {
    this.lock = undefined;
    return undefined;
  }
}
"""

# ---- The app: it hands each message and each steer to the parts above

APP_JS: Final = r"""
const ROOM_LIST_MS = 2500;

class App {
  id = 0;
  /** @type {RoomView | undefined} */
  room;
  /** @type {Live | undefined} */
  live;
  screen = "";
  linked = new URLSearchParams(location.search);
  attention = "";
  isNew = !prefs.get("hasPlayed");
  waitsForFriend = false;
  pausedByPage = false;
  clock = new Clock(RULES.tick_ms);
  speaker = new Speaker();
  stage = new Stage(this.speaker);
  replays = new ReplayLoader(() => this.update());
  connection = new Connection(
    () => this.hello(),
    (message) => this.receive(message),
    () => this.update(),
  );
  wasPlaying = Boolean(this.connection.ticket && tabPrefs.get("playing")); // it outlasts a reload
  profile = new OwnProfile(this.connection);
  card = new Card(this.connection);
  chat = new Chat(this.connection, this.speaker);
  actions = new Actions((action) => this.act(action));
  screenLock = new ScreenLock();
  leading = new Leading(this.connection);
  sofa = new Sofa(this.connection, (companion, steer) => this.steer(companion, steer));
  devices = new Devices(this.sofa, (wish) => this.grant(wish));

  start() {
    setUpSharing(() => this.actions.take("wait"));
    setUpSettings();
    ignoreStrayRepeats();
    for (const { id } of all("dialog")) setUpDialog(dialog(id), () => this.onDialog());
    all(".scrolls").forEach(pointToTheRest);
    onClick({
      ready: () => this.becomeReady(),
      boast: () => this.live && copyText(boastOf(this.live.timeline)),
      reload: () => this.connection.reloadWhenAnswered(),
      "watch-last": () => this.replays.fetch(this.room?.result.replay),
    });
    $("board-mode").parentElement?.addEventListener("change", () =>
      showRecords(this.id, this.replays),
    );
    for (const view of ["bigScreen", "padOnly"]) {
      input(view).checked = Boolean(tabPrefs.get(view));
      $(view).addEventListener("change", () => this.changeView(view, input(view).checked));
    }
    for (const change of ["visibilitychange", "focus", "focusin", "focusout", "input", "submit"]) {
      addEventListener(change, () => this.reportAttention());
    }
    $("name").addEventListener("blur", () => setTimeout(() => this.update(), SETTLE_MS + 20));
    setInterval(() => this.askForRooms(), ROOM_LIST_MS);
    if (this.linked.has("replay")) {
      this.replays.fetch(`${this.linked.get("replay")}`, Number(this.linked.get("tick")));
    }
    this.connection.open();
    this.update();
    this.frame();
  }

  /** Runs at the display's rate, so that input is read at once however seldom the stage draws. */
  frame() {
    requestAnimationFrame(() => this.frame());
    const [source, now] = [this.replays.replay ?? this.live, performance.now()];
    this.devices.pollGamepads();
    for (const [companion, controls] of this.sofa.controls) {
      const seat = this.seatOf(companion);
      controls.update(now, seat >= 0 && this.live?.isHeldStill(seat));
    }
    this.stage.show(source, now);
  }

  // From the player

  /** @param {"confirm" | "steer" | "pause" | "back"} wish */
  grant(wish) {
    const { actions } = this;
    if (wish === "back" && !$("chat").hidden) this.chat.toggle(false);
    else if (wish === "back" && this.replays.replay) this.replays.close();
    else if (wish === "back" || wish === "pause") actions.take("pause", "resume");
    else if (this.replays.replay) return;
    else if (!$("ready").hidden && this.screen === "lobby") this.becomeReady();
    else if (wish === "steer") actions.take("resume");
    else actions.take("duel", "resume", "release", "rematch", "start", "solo", "cpu", "queue");
  }

  becomeReady() {
    this.isNew = false;
    prefs.set("hasPlayed", true);
    $("name").blur();
    this.profile.lingersUntil = 0;
    this.update();
  }

  /** @type {(view: string, on: boolean) => void} */
  changeView(view, on) {
    tabPrefs.set(view, on);
    this.update(); // a big screen is offered no seat
    if (view === "bigScreen") this.actions.take(on ? "leave" : "queue");
    if (view === "bigScreen" && on) optional(() => document.documentElement.requestFullscreen());
    closeDialog();
    this.becomeReady();
  }

  onDialog() {
    if (dialog("rooms").open) this.askForRooms();
    if (dialog("records").open) {
      input("board-mode").value = this.room?.mode ?? RULES.modes[0].name;
      const kind = this.room?.result?.kind ?? (this.room?.seats[1] ? "duel" : "solo");
      input("board-group").value = kind === "duel" ? "people" : kind;
      showRecords(this.id, this.replays);
    }
    this.update();
  }

  // To the server

  /** @param {string} action */
  act(action) {
    this.waitsForFriend ||= action === "wait";
    if (action === "queue") this.replays.close();
    if (this.isNew && action !== "stay") this.becomeReady();
    const choosesLevel = this.actions.offered.includes("cpu");
    this.connection.send(action, choosesLevel ? { level: input("cpu-level").value } : {});
  }

  /** @type {(companion: number) => number} In the round being played, or -1. */
  seatOf(companion) {
    return this.live?.ended === false
      ? this.live.timeline.setup.ids.indexOf(companion || this.id)
      : -1;
  }

  /** @type {(companion: number, steer: Steer) => void} */
  steer(companion, steer) {
    const seat = this.seatOf(companion);
    if (seat < 0) return;
    const tick = this.live?.steer(seat, steer, performance.now());
    this.connection.send("input", { steer, tick, as: companion || undefined });
  }

  /** @returns {Json} */
  hello() {
    this.attention = this.readAttention();
    const onlyWatching = this.room?.you.actions.includes("queue") ?? this.linked.has("replay");
    const watch = tabPrefs.get("bigScreen") || onlyWatching;
    const former_name = tabPrefs.get("formerName"); // so that its records can follow
    return { ...this.profile.fields, former_name, ...readiness(this.attention), watch };
  }

  readAttention() {
    if (document.hidden) return "away";
    if (openDialog() || this.replays.replay || this.profile.typing || this.chat.typing)
      return "busy";
    return this.isNew ? "new" : "ready";
  }

  reportAttention() {
    const attention = this.readAttention();
    if (attention !== this.attention) this.connection.send("ready", readiness(attention));
    this.attention = attention;
    const covered = document.hidden || openDialog();
    if (covered) this.pausedByPage = this.actions.take("pause") || this.pausedByPage;
    else this.pausedByPage &&= !this.actions.take("resume") && this.screen === "round";
    const { called, playing } = this.room?.you ?? {};
    const wanted = called || (playing && !this.room?.pause && !document.hasFocus());
    const underWay = !called && this.room?.phase === "playing";
    const call = underWay ? "▶ You are playing!" : "▶ Your duel is starting!";
    document.title = wanted ? call : "Pac-Man Duel";
  }

  askForRooms() {
    const wanted = dialog("rooms").open || this.screen === "lobby";
    if (wanted && !document.hidden) this.connection.send("rooms");
  }

  // From the server

  /** @param {any} message */
  receive(message) {
    const now = performance.now();
    if (Array.isArray(message)) return this.live?.receive(message, now);
    switch (message.type) {
      case "welcome":
        return this.onWelcome(message);
      case "round":
        return this.onRound(message, now);
      case "player":
        return this.onPlayer(message);
      case "room":
        return this.onRoom(message);
      case "ping":
        return this.onPing(message.ms);
      case "chat":
        return this.chat.add(message);
      case "rooms":
        return renderRooms(message.rooms);
      case "error":
        if (message.code === "chat-rate") this.chat.restore();
        this.update(); // puts back a setting that was refused
        return toast(message.message);
    }
  }

  /** @param {Json} welcome */
  onWelcome({ id, chat, companions }) {
    tabPrefs.set("formerName", null);
    this.sofa.companions = companions;
    if (this.wasPlaying && this.connection.isNewcomer)
      toast("Your round ended while you were away. Records has its score.");
    this.id = this.chat.id = id;
    this.chat.render(chat);
    this.clock.noteRoundTrip(this.connection.roundTrip);
    if (this.waitsForFriend) this.connection.send("wait");
    this.connection.send("rooms");
  }

  /** @type {(setup: Json, now: number) => void} */
  onRound(setup, now) {
    const own = [this.id, ...this.sofa.companions.map(({ id }) => id)];
    const seats = SEATS.filter((seat) => own.includes(setup.ids[seat]));
    this.live = new Live(new Timeline(setup, RULES, seats), this.clock, now);
    if (this.live.timeline.latest.status.day) fetchShadow(this.live.timeline);
    if (!seats.length) return;
    this.waitsForFriend = false;
    if (setup.state[0] < 0) this.clearTheWay();
    for (const [companion, { steer }] of this.sofa.controls) {
      if (steer !== "stop") this.steer(companion, steer);
    }
  }

  /** A player's round is starting: nothing may cover the maze or keep the keys. Drafts are kept. */
  clearTheWay() {
    pageState.add("starting"); // so that half a name is not saved as its field is left
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    pageState.remove("starting");
    closeDialog();
    this.replays.close();
    if (getComputedStyle($("chat")).gridColumnStart !== "chat") this.chat.toggle(false);
    for (const controls of this.sofa.controls.values())
      if (!controls.held.size) controls.change("stop");
    if (!document.hasFocus()) this.speaker.play("call");
    this.becomeReady();
  }

  /** @param {Json} player */
  onPlayer({ seat, name, picture }) {
    if (!this.live) return;
    this.live.timeline.setup.players[seat].name = name;
    this.live.timeline.setup.pictures[seat] = picture;
    this.stage.refresh();
  }

  /** @param {RoomView} room */
  onRoom(room) {
    const before = this.room;
    this.room = room;
    this.wasPlaying = room.you.playing;
    tabPrefs.set("playing", this.wasPlaying);
    if (room.you.screen === "lobby") this.live = undefined;
    if (this.live) {
      this.live.ended = !["countdown", "playing"].includes(room.phase);
      this.live.paused ||= Boolean(room.pause);
      if (room.result && !before?.result) this.onResult(room.result, this.live.timeline);
    }
    const wanted = (/** @type {Json | undefined} */ you) =>
      you?.called || you?.actions.includes("stay");
    if (wanted(room.you) && !wanted(before?.you)) this.speaker.play("call");
    const told = room.you.notice && room.you.notice !== before?.you.notice;
    if (openDialog() && (wanted(room.you) || told)) toast(newsFor(room.you));
    this.update();
  }

  /** @type {(result: Json, timeline: Timeline) => void} */
  onResult(result, timeline) {
    const { seats, setup } = timeline;
    const seat = setup.ids.indexOf(this.id);
    const scored = isScoreAttack(timeline)
      ? seats.length && totalScore(timeline)
      : result.scores[seat];
    const own = result.bests[seat] ?? scored; // the server knows who left a team early
    const board = leaderboardOf(timeline);
    prefs.set(bestKey(board, setup.length), bestScore(board, setup.length, own));
    this.speaker.play(
      seats.length && seats.every((seat) => result.places[seat] > 1) ? "lose" : "win",
    );
    const scores = result.scores.join(" to ");
    setText(
      "announcer",
      `${headlineOf(result, timeline)}. ${scores}. ${verdictOf(result, timeline)}`,
    );
  }

  /** @param {(number | null)[]} roundTrips */
  onPing(roundTrips) {
    roundTrips.forEach((ms, seat) => {
      if (ms === null || !this.live) return;
      if (seat === this.live.timeline.seats[0]) this.clock.noteRoundTrip(ms);
      if (!this.replays.replay) setText(`ping${seat}`, `${ms} ms`);
    });
  }

  // The page around the maze

  chooseScreen() {
    const you = this.room?.you;
    if (this.replays.replay) return "replay";
    const reading = this.isNew || (this.profile.typing && !openDialog());
    return !you || (reading && !you.playing) ? "lobby" : you.screen;
  }

  /** @returns {Json} The mode and length of the round that is showing, or else of the next. */
  subject() {
    const showing = this.replays.replay ?? (this.screen === "round" ? this.live : undefined);
    if (showing) return showing.timeline.setup;
    const mode = this.room?.mode ?? RULES.modes[0].name;
    const chosen = modeNamed(mode).any_length && this.room?.length;
    return { mode, length: chosen || RULES.round_ticks };
  }

  /** Everything that changes with the room, the connection or the visitor's attention. */
  update() {
    const { room, live, connection } = this;
    const [before, screen] = [this.screen, this.chooseScreen()];
    this.screen = screen;
    const menu = screen === "lobby" || screen === "result";
    if (menu && screen !== before) $("card-body").scrollTop = 0;
    if (screen !== before && ["round", "replay"].includes(before)) {
      pageState.add("settling");
      setTimeout(() => pageState.remove("settling"), SETTLE_MS);
    }
    pageState.toggle("menu", menu);
    pageState.toggle("newcomer", this.isNew);
    pageState.toggle("replay", screen === "replay");
    pageState.toggle("steering", Boolean(room?.you.playing));
    this.stage.hud.pause = screen === "round" ? room?.pause : null;
    pageState.toggle("big-screen", Boolean(tabPrefs.get("bigScreen")));
    pageState.toggle("pad-only", Boolean(tabPrefs.get("padOnly") && room?.you.playing));
    const { mode, length } = this.subject();
    if (!live && screen !== "replay") this.stage.clear(room?.seats.length ?? 2, mode, length);
    renderHelp(mode, length);
    const here = room && !connection.parting && !connection.wantsReload;
    show({ "replay-bar": screen === "replay", card: menu && here });
    this.showOutage();
    const barred = tabPrefs.get("bigScreen") ? "queue" : "";
    const offered = connection.online ? (room?.you.actions ?? []) : [];
    const seated = Boolean(room?.seats.includes(this.id) || this.sofa.companions.length);
    this.actions.offer(
      offered.filter((/** @type {string} */ action) => action !== barred),
      seated,
    );
    if (room) this.showRoom(room, menu);
    this.reportAttention();
  }

  showOutage() {
    const { online, parting, failures, wantsReload, hurrying } = this.connection;
    const waiting = wantsReload
      ? "Waiting for the game. This page reloads once it answers."
      : "Reconnecting…";
    setText("outage-text", parting?.message ?? waiting);
    show({
      outage: !online && failures && this.screen !== "replay",
      reload: !wantsReload && (parting || (!hurrying && failures > 2)),
    });
    show({ elsewhere: ["removed", "locked", "full"].includes(parting?.code) });
    $("elsewhere").setAttribute("href", `/?room=room-${Math.floor(Math.random() * 1e6)}`);
    pageState.toggle("offline", Boolean(parting) || wantsReload);
  }

  /** @type {(room: RoomView, menu: boolean) => void} */
  showRoom(room, menu) {
    const { you } = room;
    const onlyWatching = you.actions.includes("queue");
    const startsAlone =
      ["solo", "cpu"].some((it) => you.actions.includes(it)) && !you.actions.includes("start");
    this.leading.render(room, this.id);
    this.sofa.render(room);
    renderSidelines(room);
    input("bigScreen").disabled = you.playing;
    setText("cpu", you.actions.includes("start") ? "Fill with CPUs" : "Play the CPU");
    show({
      ready: ((this.isNew && !onlyWatching) || this.profile.typing) && !startsAlone,
      join: !menu && this.actions.offered.includes("queue"),
    });
    const watching = you.playing && room.crowd - room.seats.filter(Boolean).length;
    const status =
      newsFor(you) || (watching && !$("hint").textContent ? `${watching} watching` : "");
    const elsewhere = menu || (this.screen === "replay" && onlyWatching && !you.notice);
    setText("notice-text", elsewhere || !this.connection.online ? "" : status);
    if (menu)
      this.card.render(
        room,
        this.id,
        this.screen === "result" && room.result ? this.live?.timeline : undefined,
      );
    else setText("announcer", "");
    const looking = tabPrefs.get("bigScreen") || !onlyWatching;
    this.screenLock.update(this.connection.online && looking);
  }
}

/** @type {(attention: string) => Json} */
function readiness(attention) {
  return attention === "ready" ? { ready: true } : { ready: false, why: attention };
}

const app = new App();
app.start();
"""

# ---- Layouts: how each kind of screen rearranges the parts. They overrule the styles above.

LAYOUTS_CSS: Final = r"""
@media (forced-colors: active) {
  #stage,
  #scoreboard,
  #legend,
  #seats li {
    background: #0a0a0a;
    color: #eef0ff;
    forced-color-adjust: none;
  }
  button[aria-pressed="true"] {
    outline: 3px solid;
  }
}

/* ---- Wide screens: the card gets two columns, and the chat one of its own */

@media (min-width: 760px), (orientation: landscape) and (min-width: 540px) {
  #card {
    width: min(100% - 12px, 780px);
  }
  #card-body {
    grid-template-columns: 1fr 1fr;
    grid-template-rows: auto 1fr;
    column-gap: 24px;
  }
  #lessons {
    grid-area: 1 / 2 / 3;
  }
}
@media (min-width: 760px) and (min-height: 620px) {
  #card.result {
    width: 460px;
  }
  .result #card-body {
    grid-template-columns: 1fr;
  }
}
@media (min-width: 1000px) and (min-aspect-ratio: 4 / 3) {
  #chat {
    grid-area: chat;
    width: 300px;
    margin: 8px;
  }
}

/* ---- Touch screens: the d-pad takes the space that the maze leaves */

.touch {
  --pad: clamp(max(138px, 32vw), min(100dvh - 88vw - 146px, 100vw - 164px), 250px);
}
.settling :is(#card, #notice, nav) {
  pointer-events: none;
}
.touch #keys,
.touch.steering nav .seldom {
  display: none;
}
.touch.steering {
  grid-template-columns: 1fr auto 1fr auto;
}
:is(.touch.steering, .replay) #more {
  display: flex;
}
.touch.steering #notice-lines {
  flex: 1; /* which keeps the buttons away from the thumb on Up */
}
.touch.steering #pad {
  display: grid;
}
.touch.steering :is(nav, #company) {
  flex-direction: column;
  align-items: start;
  justify-content: space-between;
  padding-inline: 6px;
}
.touch.steering #company {
  align-items: end;
}
.touch.steering #leave {
  margin-left: 0;
}
.touch.steering #chat {
  position: relative;
  grid-area: notice / tools / pad / company;
  width: 100%;
  height: 0;
  min-height: 100%;
  margin: 0;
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

@media (max-width: 759px), (max-height: 480px) {
  nav {
    gap: clamp(2px, 1vw, 6px);
    padding: 0 3px 5px;
    font-size: clamp(11px, 3.1vw, 13px);
  }
  nav button {
    padding: 0 clamp(3px, 1.3vw, 8px);
  }
  #leave {
    margin-left: clamp(6px, 2vw, 16px);
  }
  #people {
    flex-wrap: nowrap;
    justify-content: safe center;
  }
  #people li {
    flex: none;
  }
  #share {
    gap: 6px;
    padding: 3px 6px;
    font-size: clamp(10px, 2.8vw, 13px);
  }
  #share button {
    min-height: 26px;
    padding: 0 7px;
    font-size: 12px;
  }
  #keys,
  #invite-spot,
  #share :is(.copy-link, .share-link),
  .menu #scoreboard {
    display: none !important;
  }
  #notice {
    font-size: 13px;
  }
  .menu #notice {
    min-height: 5px;
  }
  .panel {
    padding: 10px;
  }
  #card {
    --gap: 6px;
    gap: 6px;
    font-size: 14px;
  }
  #card footer :is(button, select),
  #card #name {
    min-height: clamp(32px, 6.4vh, 44px);
    padding: 0 8px;
  }
  dialog .scrolls {
    max-height: calc(100dvh - 120px);
  }
}
@media (max-width: 640px) and (orientation: portrait) {
  #share-text {
    flex: 1;
    flex-direction: column;
    font-size: clamp(10px, 3.1vw, 13px);
    line-height: 1.15;
  }
  #chat {
    width: 100%;
  }
  #replay-bar {
    padding-inline: 4px;
    font-size: 12px;
  }
  body:not(.steering) nav button:not(.primary, .asking, .unread) {
    padding: 0 clamp(1px, 3vw - 8px, 6px);
    border: 0;
    background: none;
    font-weight: normal;
  }
  body:not(.steering) #tools {
    flex-wrap: wrap;
    row-gap: 0;
    min-width: 0;
  }
  #company {
    align-items: start;
  }
}
@media (max-height: 480px) {
  #breakdown {
    line-height: 1.1;
  }
  #card h1 {
    font-size: 19px;
    line-height: 1.1;
  }
  #card .icon {
    width: 24px;
  }
  #legend b {
    display: inline;
  }
  #prospect {
    font-size: 12px;
    line-height: 1.15;
  }
  #card:not(.result) h1,
  .newcomer #card :is(#settings, #settings-text, #other-rooms) {
    display: none;
  }
}
@media (max-height: 480px) and (orientation: landscape) {
  #card footer {
    display: flex;
    align-items: center;
    justify-content: space-between;
  }
  #card .actions {
    flex: none;
    gap: 4px;
    margin-left: auto;
    font-size: 12px;
  }
  #prospect {
    min-width: 7em;
  }
}

/* ---- A touch screen on its side: scores to the left of the maze, the d-pad to the right */

@media (orientation: landscape) {
  .touch:not(.menu) {
    --pad: clamp(138px, min(24vw, 100dvh - 130px), 280px);
    --side: clamp(112px, 19vw, 190px);
    grid-template:
      "share share share" auto
      "score stage company" 40px
      "score stage pad" auto
      "notice stage pad" minmax(0, 1fr)
      "notice stage tools" auto / var(--side) minmax(0, 1fr) calc(var(--pad) + 20px);
  }
  .touch:not(.menu) #scoreboard {
    grid-auto-flow: row;
    grid-template-columns: 1fr;
    gap: 2px;
    width: 100%;
    padding: 4px 8px;
  }
  .touch:not(.menu) :is(.seat, .clock) {
    flex-flow: row nowrap;
    justify-content: start;
  }
  .touch:not(.menu) .clock {
    order: -2;
    border-bottom: 1px solid #39418a;
  }
  .touch:not(.menu) .name {
    flex: 1;
    text-align: left;
  }
  .touch.crowded:not(.menu) #scoreboard .seat b {
    font-size: clamp(14px, 5vh, 32px);
  }
  .touch:not(.menu) .seat small {
    display: none;
  }
  .touch:not(.menu) #notice {
    flex-direction: column;
    gap: 3px;
    align-items: stretch;
    justify-content: start;
    height: auto;
    padding: 0 4px;
    font-size: clamp(11px, 2.2vh, 15px);
  }
  .touch:not(.menu) #notice-lines {
    flex: none;
  }
  .touch:not(.menu) #notice :is(p, button) {
    min-height: 26px;
    padding: 0;
    border-radius: 6px;
    -webkit-line-clamp: none;
    font-size: inherit;
    white-space: normal;
  }
  .touch:not(.menu) :is(nav, #company) {
    flex-flow: row wrap;
    gap: 4px;
    align-items: start;
    justify-content: space-between;
    min-width: 0;
    padding: 4px;
    font-size: 11px;
  }
  .touch:not(.menu) nav button {
    min-height: clamp(26px, 8vh, 36px);
    padding: 0 clamp(3px, 0.7vw, 10px);
  }
  .touch:not(.menu) #company {
    flex-wrap: nowrap;
  }
  .touch:not(.menu) #pad {
    place-self: center;
    margin: 0;
  }
  .touch:not(.menu) #chat {
    grid-area: stage;
    height: auto;
    margin: 0;
  }
  .touch:not(.menu) #replay-bar {
    grid-area: pad;
    align-self: center;
    padding: 0 4px;
    font-size: 12px;
  }
  .touch:not(.menu) #replay-bar .row {
    flex-wrap: wrap;
    gap: 4px;
  }
  .touch:not(.menu) #replay-bar .row > * {
    min-height: 26px;
    padding: 0 6px;
  }
  .touch:not(.menu) #toasts {
    grid-area: stage;
    align-self: start;
  }
}

/* A tablet has room for the chat under the scores. */
@media (orientation: landscape) and (min-height: 560px) {
  .touch:not(.menu):has(#chat:not([hidden])) {
    --side: 270px;
  }
  .touch:not(.menu) #chat {
    grid-area: notice;
    align-self: end;
    width: 100%;
    height: 55dvh;
    min-height: 0;
  }
}

/* ---- A phone that is only a pad */

.game.touch.steering.pad-only {
  --pad: min(96vw, 100dvh - 190px);
  grid-template:
    "score score" auto
    "notice notice" auto
    "pad pad" minmax(0, 1fr)
    "tools company" auto / 1fr 1fr;
}
.game.touch.steering.pad-only #pad {
  --neon: var(--own);
  place-self: center;
}
.game.touch.steering.pad-only :is(nav, #company) {
  flex-direction: row;
  justify-content: space-around;
}
.pad-only :is(#share, #stage, #toasts, .seat:not(.mine)) {
  display: none;
}
.game.pad-only #scoreboard {
  display: flex;
  gap: 16px !important;
  justify-content: center;
}
@media (orientation: landscape) {
  .game.touch.steering.pad-only {
    --pad: min(94dvh, 50vw);
    grid-template:
      "score pad" auto
      "notice pad" minmax(0, 1fr)
      "company pad" auto
      "tools pad" auto / 1fr 1.4fr;
  }
}

/* ---- A big screen: the maze in the middle, scores to one side and the evening to the other */

@media (orientation: landscape) {
  body.game.big-screen {
    grid-template:
      "share share share" auto
      "score stage sidelines" minmax(0, 1fr)
      "notice stage sidelines" auto
      "replay stage sidelines" auto
      "tools stage company" auto / 1fr min(108vh, 58vw) 1fr;
  }
  .game.big-screen #share {
    font-size: 2.6vh;
  }
  .game.big-screen #scoreboard {
    grid-auto-flow: row;
    grid-template-columns: 1fr;
    gap: 2vh;
    align-content: center;
    width: 100%;
    padding: 0 2vw;
  }
  .game.big-screen #scoreboard :is(.seat, .clock) {
    flex-flow: row wrap;
    justify-content: start;
    order: 0;
  }
  .game.big-screen #scoreboard b {
    font-size: 8.5vh;
  }
  .game.big-screen #scoreboard .name {
    flex: none;
    font-size: 3.2vh;
    text-align: left;
    text-decoration: none;
  }
  .game.big-screen #notice {
    flex-direction: column;
    height: auto;
    padding: 1vh 1vw;
    font-size: 2.2vh;
  }
  .game.big-screen nav {
    flex-wrap: wrap;
    min-width: 0;
    opacity: 0.6;
  }
  .game.big-screen :is(#toasts, #chat) {
    grid-area: stage;
    align-self: start;
    max-height: 100%;
  }
  #sidelines {
    display: grid;
    grid-area: sidelines;
    gap: 3vh;
    align-content: center;
    padding: 0 1.2vw;
    overflow: hidden;
    font-size: min(2.8vh, 1.5vw);
  }
  #sidelines th {
    width: 4em;
    font-size: 0.6em;
  }
  #sidelines th:first-child {
    width: auto;
  }
  #big-qr {
    justify-self: center;
    width: min(100%, 28vh);
    image-rendering: pixelated;
  }
}
.big-screen :is(#keys, #invite-spot, #name-field, #steering, #card #switches, #share button) {
  display: none;
}
@media (min-height: 900px) {
  .big-screen #card {
    zoom: 1.4;
  }
}
@media not (orientation: landscape) {
  #sidelines {
    display: none;
  }
}
"""

# ---- The gate: a small page of its own, which asks for the PIN

GATE_HTML: Final = r"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pac-Man Duel</title>
<link rel="icon" href="data:,">
<style>{{css}}</style>
<main id="gate" class="panel" data-cookie="{{cookie}}">
  <h1 class="seat0">PAC-MAN DUEL</h1>
  <p role="alert">{{message}}</p>
  <form class="row" {{form}}>
    <input name="room" type="hidden" value="{{room}}">
    <input name="pin" aria-label="PIN" placeholder="PIN" inputmode="numeric" autocomplete="off"
      required autofocus>
    <button class="primary">Play</button>
  </form>
  <p {{home}}><a href="/">Go to the main room</a></p>
</main>
<script>{{script}}</script>
</html>
"""

GATE_CSS: Final = r"""
#gate {
  display: grid;
  gap: 16px;
  width: min(92vw, 380px);
  margin: 0 auto;
  translate: 0 18vh;
  text-align: center;
}
"""

GATE_JS: Final = r"""
// A PIN leaves the address bar, right or wrong, so that a reload does not try it again.
const address = new URL(location.href);
for (const secret of ["pin", "invite"]) address.searchParams.delete(secret);
history.replaceState(null, "", address);
for (const [name, value] of address.searchParams) {
  const field = Object.assign(document.createElement("input"), { type: "hidden", name, value });
  if (name === "replay" || name === "tick") document.forms[0].append(field);
}

const cookie = document.getElementById("gate")?.dataset.cookie;
if (cookie) {
  // biome-ignore lint/suspicious/noDocumentCookie: plain HTTP has no Cookie Store API
  document.cookie = cookie;
  location.reload();
}
"""

# ---- Putting the page together

PAGE_PARTS: Final = {
    "sharing": SHARING_HTML,
    "stage": STAGE_HTML,
    "card": CARD_HTML,
    "connection": CONNECTION_HTML,
    "notice": NOTICE_HTML,
    "replay": REPLAY_HTML,
    "tools": TOOLS_HTML,
    "steering": STEERING_HTML,
    "company": COMPANY_HTML,
    "chat": CHAT_HTML,
    "dialogs": DIALOGS_HTML,
}
# Both are in the order written above.
PAGE_STYLE: Final = (
    BASIC_CSS
    + STAGE_CSS
    + STEERING_CSS
    + CONNECTION_CSS
    + CARD_CSS
    + SHARING_CSS
    + CHAT_CSS
    + DIALOGS_CSS
    + REPLAY_CSS
    + BUTTONS_CSS
    + LAYOUTS_CSS
    + GATE_CSS
)
PAGE_SCRIPT: Final = (
    CORE_JS
    + HELPERS_JS
    + SOUND_JS
    + DRAWING_JS
    + STAGE_JS
    + STEERING_JS
    + CONNECTION_JS
    + CARD_JS
    + SHARING_JS
    + CHAT_JS
    + DIALOGS_JS
    + REPLAY_JS
    + BUTTONS_JS
    + APP_JS
)


def fill(template: str, **slots: str) -> bytes:
    """One pass, so that nothing put in a slot is read as a slot."""
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: slots[slot[1]], template).encode(errors="replace")


def render_page(config: Json) -> bytes:
    escaped = json.dumps(config).replace("<", r"\u003c")
    return fill(PAGE_HTML, css=PAGE_STYLE, script=PAGE_SCRIPT, config=escaped, **PAGE_PARTS)


def render_gate(message: str, room: str, asks_pin: bool = False, cookie: str = "") -> bytes:
    """The small page for a visitor who is not in the game yet. It sets `cookie`, if given one."""
    return fill(
        GATE_HTML,
        css=PAGE_STYLE,
        script=GATE_JS,
        message=html.escape(message),
        room=html.escape(room),
        cookie=html.escape(cookie),
        form="" if asks_pin else "hidden",
        home="hidden" if asks_pin or cookie else "",
    )


def content_security_policy() -> str:
    """Nothing runs or loads but the pages' own scripts and style."""
    page, gate, style = (
        f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
        for source in (PAGE_SCRIPT, GATE_JS, PAGE_STYLE)
    )
    return (
        f"default-src 'none'; script-src {page} {gate}; style-src {style}; connect-src 'self'; "
        "img-src data: blob:; worker-src blob:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


# ==================================================================================================
# ACCESS: who gets in, and the link that invites them. The page shows the PIN (docs/access.md).
# ==================================================================================================

LOOPBACK_HOST: Final = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?", re.IGNORECASE)
LOOPBACK_ADDRESS: Final = re.compile(r"127\..*|::1")
FORWARDING_HEADER: Final = re.compile(r"(?i)(x-)?(forwarded|original).*|via|.*-(client-?)?ip")
LONGEST_PIN: Final = 8
TV_PAGE: Final = "/tv"
PAGES: Final = ("/", TV_PAGE)
WRONG_PINS_KEPT: Final = 100  # trying one of these again is not a new guess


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
    tunnelled: bool  # whether the host gave the URL, so that visitors come through a tunnel
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))  # too long to guess

    @property
    def behind_hle(self) -> bool:
        return f".{urlsplit(self.url).hostname}".endswith(".hle.world")

    @property
    def trusts_loopback(self) -> bool:
        """Another tunnel may make strangers look local, and have no gate of its own."""
        return self.behind_hle or not self.tunnelled

    def own_link(self) -> str:
        path = self._path(MAIN_ROOM, "/", admits=not self.trusts_loopback)
        return f"http://localhost:{self.port}{path}"

    def link(self, room: str = MAIN_ROOM, admits: bool = False, page: str = "/") -> str:
        """HLE asks for the PIN on a page of its own, so its links never admit anyone."""
        base = self.url or f"http://localhost:{self.port}"
        return base + self._path(room, page, admits and bool(self.pin) and not self.behind_hle)

    def _path(self, room: str, page: str, admits: bool) -> str:
        """The key gets past a lockout, and the PIN outlasts a restart with the same --pin."""
        admission = {"pin": self.pin, "invite": self.key} if admits else {}
        return room_path(room, page, **admission).removesuffix("/")


def room_path(room: str, page: str = "/", /, **more: str) -> str:
    query = urlencode(more if room == MAIN_ROOM else {"room": room, **more}, errors="replace")
    return f"{page}?{query}" if query else page


def origin_of(url: str) -> str:
    """As a browser writes it."""
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", url.lower())


def qr_code(text: str) -> Any:
    """A segno QR code, or None without that optional package."""
    try:
        import segno
    except ImportError:
        return None
    return segno.make_qr(text, mask=2)  # choosing the best mask takes most of the time


def allow_escape_codes() -> None:
    """The classic Windows console prints them as text, until it is told to obey them."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        console = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno()))
        mode, virtual_terminal = ctypes.c_ulong(), 0x4
        if ctypes.windll.kernel32.GetConsoleMode(console, ctypes.byref(mode)):
            ctypes.windll.kernel32.SetConsoleMode(console, mode.value | virtual_terminal)


def print_qr_code(text: str) -> None:
    """In colours of its own, since a scanner needs dark on light whatever the terminal's theme."""
    allow_escape_codes()
    rows = list(code.matrix_iter(border=4)) if (code := qr_code(text)) else []
    for upper, lower in zip(rows[::2], [*rows[1::2], *rows[-1:]], strict=False):
        blocks = "".join(" ▄▀█"[2 * top + low] for top, low in zip(upper, lower, strict=True))
        print(f"\x1b[38;5;16;48;5;231m{blocks}\x1b[0m")


class Caller(NamedTuple):
    """What one HTTP request says about who sent it."""

    address: str
    host: str
    forwarded: bool = False  # a proxy has added its headers
    origin: str | None = None
    cookies: str = ""
    pin: str = ""
    invite: str = ""
    page_key: str = ""


class Gate:
    def __init__(self, invitation: Invitation) -> None:
        self.invitation = invitation
        self.page_key = secrets.token_urlsafe(16)
        # Cookies ignore ports, so the name carries it: two games on one host keep their own.
        self.cookie = f"pacman_{invitation.port}={invitation.key}"
        self.all_guesses = Allowance(GUESS_RATE_OVERALL)
        self.guesses: dict[str, Allowance] = {}
        self.wrong_pins: deque[str] = deque(maxlen=WRONG_PINS_KEPT)

    def check_socket(self, caller: Caller) -> None:
        """Another site must not use the host's browser as a way in. Programs send no Origin."""
        if caller.origin is None:
            return
        own = (f"http://{caller.host}", f"https://{caller.host}", self.invitation.url)
        if origin_of(caller.origin) not in [origin_of(url) for url in own if url]:
            advice = "If this is the game's own page, the host must give its address as --url."
            raise Refusal("origin", f"This socket was opened by another site. {advice}")
        if not same_secret(caller.page_key, self.page_key):  # HLE rewrites Origin to match
            raise Refusal("origin", "This socket was not opened by the game's page. Reload it.")

    def admit(self, caller: Caller, now: float) -> None:
        """Returns only if the caller may come in."""
        if self._is_trusted(caller) or same_secret(caller.invite, self.invitation.key):
            return
        if any(same_secret(cookie.strip(), self.cookie) for cookie in caller.cookies.split(";")):
            return
        if not self.invitation.pin:
            advice = "To share it, the host can use ./start.sh, --lan or --url."
            raise Refusal("closed", f"This game is open only on its host's computer. {advice}")
        if not (pin := tidy_pin(caller.pin)[: LONGEST_PIN + 1]):
            raise Refusal("pin", "Enter the PIN that the host sent you.")
        if pin in self.wrong_pins or not self._guess(caller.address, pin, now):
            raise Refusal("pin", "That PIN is wrong. Check it with the host.")

    def _is_trusted(self, caller: Caller) -> bool:
        """The host's own browser, or a visitor who has passed HLE's gate."""
        local = LOOPBACK_ADDRESS.fullmatch(caller.address) and LOOPBACK_HOST.fullmatch(caller.host)
        unproxied = self.invitation.behind_hle or not caller.forwarded
        return bool(local) and unproxied and self.invitation.trusts_loopback

    def _guess(self, address: str, pin: str, now: float) -> bool:
        """Past the limit even the right PIN waits, or guessing could simply go on."""
        own = self.guesses.get(address) or Allowance(GUESS_RATE_EACH)
        if wait := max(own.wait(now), self.all_guesses.wait(now)):
            advice = f"Try again in {math.ceil(wait / 60)} min, or ask the host for their link."
            raise Refusal("rate", f"Too many wrong PINs. {advice}")
        if same_secret(pin, self.invitation.pin):
            return True
        own.spend(now)
        self.all_guesses.spend(now)
        self.wrong_pins.append(pin)
        self.guesses = {key: old for key, old in self.guesses.items() if old.full_at > now}
        self.guesses[address] = own
        return False


# ==================================================================================================
# WIRE: one WebSocket. It is metered from its first byte, and writing to it never waits.
# ==================================================================================================

# WebSockets, and connections that have not become one. Windows can select on only 512 in all.
MAX_SOCKETS, MAX_HANDSHAKES = (380, 100) if sys.platform == "win32" else (2000, 512)
READ_BYTES: Final = 64  # at a time, as one large read can hold thousands of tiny frames
HEADER_BYTE_COST: Final = 1 / 8  # headers are cheap to parse, and are read that much faster
GOODBYE_SECONDS: Final = 0.5


def start_task(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """One that fails says so at once. asyncio would wait until it was collected."""

    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            log.error("Part of the game hit an error.", exc_info=task.exception())

    task = asyncio.create_task(work)
    task.add_done_callback(report)
    return task


class Socket(ServerConnection, asyncio.BufferedProtocol):
    """The library's connection, with asyncio's own protocol methods in front of it.

    `handshakes` holds the connections that are not yet WebSockets, oldest first.
    """

    __slots__ = ("buffer", "goodbye", "handshakes", "intake", "tcp", "upgraded")  # saves 1 KB each

    def __init__(self, *args: Any, handshakes: dict[Socket, None], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.handshakes = handshakes
        self.buffer = bytearray(int(READ_BYTES / HEADER_BYTE_COST))
        self.intake = Allowance(BYTE_RATE)
        self.upgraded = False
        self.goodbye: asyncio.Task[None] | None = None

    @property
    def dismissed(self) -> bool:
        return self.goodbye is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.tcp = cast(asyncio.Transport, transport)
        self.handshakes[self] = None
        if len(self.handshakes) > MAX_HANDSHAKES:  # the oldest goes, so idlers keep nobody out
            oldest = next(iter(self.handshakes))
            del self.handshakes[oldest]
            oldest.tcp.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.handshakes.pop(self, None)

    def note_upgrade(self) -> None:
        self.upgraded, self.buffer = True, bytearray(READ_BYTES)
        self.tcp.set_write_buffer_limits(MAX_UNREAD_BYTES)
        if self.request and self.response:  # kilobytes that nobody reads again
            self.request.headers.clear()
            self.response.headers.clear()

    def get_buffer(self, sizehint: int) -> bytearray:
        return self.buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self.intake.spend(time.monotonic(), nbytes * (1 if self.upgraded else HEADER_BYTE_COST)):
            self.data_received(bytes(self.buffer[:nbytes]))
        else:
            limit = f"{MAX_MESSAGE_BYTES} bytes a message, {BYTE_RATE[1]:.0f} a second"
            self.dismiss(Refusal("rate", f"Too much data: the limit is {limit}."))
            self.tcp.pause_reading()

    def pause_writing(self) -> None:
        """Sending never waits, so a client that lets too much pile up is cut off instead."""
        super().pause_writing()
        if self.upgraded:
            self.tcp.abort()

    def post(self, text: str) -> None:
        broadcast([self], text)

    def dismiss(self, refusal: Refusal) -> None:
        """Say why, and close. A client that does not answer is not waited for."""
        if not self.dismissed:
            log.debug("dismissed a connection: %s", refusal.code)
            self.post(encode(error_view(refusal)))
            self.goodbye = start_task(self._close(refusal.code))

    async def _close(self, cause: str) -> None:
        if self.upgraded:
            with suppress(TimeoutError):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await self.close(1001 if cause == "stopped" else 1008, cause)
        self.tcp.abort()


def is_worth_logging(record: logging.LogRecord) -> bool:
    """asyncio warns of each pong that the library sends to a peer that has gone."""
    return record.getMessage() != "socket.send() raised exception."


def query_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.path.partition("?")[2]))


# ==================================================================================================
# SERVER: joins sockets to rooms, and rooms to the store. One ticker drives them all.
# ==================================================================================================

SHORTEST_SLEEP: Final = 0.005  # an overloaded ticker still lets sockets be read
START_BUDGET: Final = 0.02  # seconds of each tick that may go on starting rounds
NEWCOMERS_AT_ONCE: Final = 8  # requests or hellos handled before the ticker and inputs get a turn
TURN_SECONDS: Final = 0.002
RETRY_SECONDS: Final = 2  # between attempts at a save that failed
READ_WAIT_SECONDS: Final = 1  # for a turn at the records, before the answer is "busy"
DOUBLE_CLICK_SECONDS: Final = 0.5
LOOKUPS: Final = ("profile", "person", "companion", "part", "people", "rooms", "records")
# The parts of a room's view whose changes are never held back.
URGENT_NEWS: Final = ("phase", "mode", "length", "seats", "pause", "result", "problem")


def random_seed() -> int:
    return secrets.randbits(48)  # small enough for a replay's JSON to hold exactly


def today() -> int:
    """As 20261231, in UTC, so that it is the same on every host."""
    return int(time.strftime("%Y%m%d", time.gmtime(time.time())))


async def wait_for_turn(turns: asyncio.Semaphore, patience: float) -> None:
    try:
        async with asyncio.timeout(patience):
            await turns.acquire()
    except TimeoutError:
        raise Refusal("busy", "The server is busy. Try again in a moment.") from None


class StoreThreads:
    """Uses the store from threads, and writes a batch at a time, so that no tick is delayed."""

    def __init__(self, store: Store) -> None:
        self.store, self.problem, self.closing = store, "", False
        self.jobs: list[Job] = []
        self.wanted = asyncio.Event()
        # A thread for each, so that no save waits behind reads or downloads.
        self.writer, self.reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.reading = asyncio.Semaphore(1)

    async def read_records(self, question: Question) -> Json:
        await wait_for_turn(self.reading, READ_WAIT_SECONDS)
        try:
            read = await asyncio.wrap_future(self.reader.submit(self.store.read_records, question))
        finally:
            self.reading.release()
        return records_view({"problem": self.problem} | read)

    def submit(self, *jobs: Job) -> None:
        self.jobs += jobs
        self.wanted.set()

    def submit_round(self, finished: FinishedRound, play: Play, outcome: Outcome) -> None:
        finished.bests = [None] * len(play.players)
        self.submit(finished)
        against = "people" if play.kind == "duel" else play.match.seats[-1].level or "nobody"
        for seat, member in enumerate(play.players):
            won = outcome.earned and seat == outcome.winner
            points, level = play.round.achieved_by(seat)
            if key := member.screen.key:
                self.submit(Score(key, member.person, points, won, finished, seat, against, level))

    async def reports(self) -> AsyncIterator[Report]:
        """Writes whatever is submitted. Once `closing`, it ends after one last attempt."""
        last = False
        while not last:
            with suppress(TimeoutError):
                async with asyncio.timeout(RETRY_SECONDS if self.problem else None):
                    await self.wanted.wait()
            self.wanted.clear()
            jobs, self.jobs, last = self.jobs, [], self.closing
            yield await asyncio.wrap_future(self.writer.submit(self.store.save, jobs))


class RoomSockets:
    """A room's connections. It carries out the room's effects."""

    def __init__(self, room: Room, hub: Hub) -> None:
        self.room, self.hub = room, hub
        self.connections: dict[Screen, Connection] = {}
        self.recorder: tuple[Play, FrameWriter, Recording] | None = None  # of a round in play
        self.replay = ""  # the name of the latest round's
        self.outbox: list[str] = []  # what a tick has to say
        self.owed_a_view: set[Connection] = set()
        self.pings: dict[int, float] = {}  # when the last few were sent
        self.chatter = Allowance(ROOM_CHAT_RATE)

    def apply(self, effects: list[Effect]) -> None:
        for effect in effects:
            match effect, self.recorder:
                case Signal.STEPPED, (play, frames, recording):
                    self.outbox.append(frames.latest(play.clock))
                    if play.clock > 0:
                        recording.add(play.inputs, self.outbox[-1])
                case Signal.CHANGED, _:
                    self.owed_a_view = set(self.connections.values())
                case Save(play, outcome), (_, _, recording):
                    recording.close(result_view(play, outcome))
                    finished = FinishedRound(self.room.name, play.match, recording, self.replay)
                    self.hub.disk.submit_round(finished, play, outcome)
                    self.recorder = None
                case ChatLine() as line, _:
                    self.announce(encode(chat_view(line)))
                case Described(person), _:
                    self.hub.describe(person)
                case Dismiss(screen, refusal), _ if screen in self.connections:
                    self.connections.pop(screen).socket.dismiss(refusal)

    def attach(self, socket: Socket, hello: Hello) -> Connection:
        room = self.room
        screen, effects = room.arrive(hello)
        if stale := self.connections.pop(screen, None):
            cause = "This seat is now played from another connection."
            stale.socket.dismiss(Refusal("replaced", cause))
        self.apply(effects)
        connection = self.connections[screen] = Connection(socket, screen, self)
        connection.post(welcome_view(room, screen, self.hub.invitation.key))
        connection.post(people_view(room, screen))
        if room.state.play:
            connection.post(round_view(room.state.play, self.replay))
        self.send_views([connection])
        log.debug("a screen entered room %a", room.name)
        return connection

    def detach(self, connection: Connection, on_purpose: bool = False) -> None:
        if self.connections.get(connection.screen) is connection:
            del self.connections[connection.screen]
            self.guard(lambda: self.apply(self.room.disconnect(connection.screen, on_purpose)))
            log.debug("a screen dropped from room %a", self.room.name)

    def announce(self, *texts: str) -> None:
        sockets = [connection.socket for connection in self.connections.values()]
        for text in texts:
            broadcast(sockets, text)

    def note_saved(self, match: Match, saved: Saved) -> None:
        self.apply(self.room.note_saved(match, saved))

    def show_person(self, person: Person) -> None:
        """Their name or picture has changed, here or in another room."""
        room, play = self.room, self.room.state.play
        self.apply(room.settle())
        for seat, member in enumerate(play.players if play else []):
            if member.person is person:
                self.announce(encode(player_view(seat, member)))
        for screen, connection in self.connections.items():
            if any(member.person is person for member in screen.members):
                connection.post(people_view(room, screen))

    def tick(self) -> bool:
        """Returns whether a round should start."""
        room = self.room
        for connection in [c for c in self.connections.values() if c.silent_at <= room.now]:
            self.detach(connection)
            connection.socket.dismiss(
                Refusal("silent", "Nothing was heard from you. Answer each ping.")
            )
        self.apply(effects := room.tick())
        if room.now % PING_TICKS == 0:
            self.outbox.append(self._ping())
        return Signal.START in effects

    def start_round(self) -> None:
        effects, play = self.room.start(today()), cast(Play, self.room.state.play)
        self.recorder = play, FrameWriter(play.round), Recording(play.round)
        self.replay = new_replay_name()
        self.announce(encode(round_view(play, self.replay)))
        self.apply(effects)
        log.debug("room %a started seed %d", self.room.name, play.match.seed)

    def send_outbox(self) -> None:
        self.announce(*self.outbox)
        self.outbox = []

    def send_views(self, connections: Iterable[Connection]) -> None:
        view = room_view(self.room, self.hub.disk.problem)
        shared, urgent = encode(view), [view[key] for key in URGENT_NEWS]
        for connection in list(connections):
            if connection.show_room(shared, urgent):
                self.owed_a_view.discard(connection)

    def guard(self, action: Callable[[], Value]) -> Value | None:
        """After an exception the room's state is suspect, so its visitors get a fresh one."""
        try:
            return action()
        except Exception:
            room = self.room
            log.exception("Room %a hit an error and was reset.", room.name)
            with suppress(Exception):
                self.apply(room.stop())
            fault = Refusal("fault", "The round ended because of an error in the game. Sorry!")
            for connection in self.connections.values():
                connection.socket.dismiss(fault)
            self.room = self.hub.new_room(room.name)
            self.connections, self.owed_a_view = {}, set()
            return None

    def _ping(self) -> str:
        """A message, not a WebSocket ping, which a tunnel would answer on the page's behalf."""
        now, play = self.room.now, self.room.state.play
        self.pings[now] = time.monotonic()
        self.pings.pop(now - 3 * PING_TICKS, None)
        players = [self.connections.get(m.screen) for m in (play.players if play else [])]
        return encode(ping_view(now, [each.ping_ms if each else None for each in players]))


class Connection:
    """Obeys what one socket says, within its limits. It speaks only for its own screen."""

    def __init__(self, socket: Socket, screen: Screen, sockets: RoomSockets) -> None:
        self.socket, self.screen, self.sockets, self.room = socket, screen, sockets, sockets.room
        self.silent_at = self.room.now + SILENCE_TICKS
        self.ping_ms: int | None = None
        self.said_bye = False
        self.messages, self.lookups = Allowance(MESSAGE_RATE), Allowance(LOOKUP_RATE)
        self.chatter, self.news = Allowance(CHAT_RATE), Allowance(ROOM_NEWS_RATE)
        self.last_action: tuple[object, float] = None, 0.0
        self.last_view: tuple[int, object] = 0, None
        self.reading: asyncio.Task[None] | None = None

    async def listen(self) -> int | None:
        """Returns the code that the client closed with, if it gave one."""
        try:
            while True:
                self.receive(await self.socket.recv())
        except ConnectionClosed as closed:
            return closed.rcvd.code if closed.rcvd and not self.socket.dismissed else None

    def post(self, view: Json) -> None:
        """On a slow link, the next ping waits behind a long message."""
        self.socket.post(text := encode(view))
        longest = self.room.now + self.room.room_rules.outage_ticks
        self.silent_at = min(self.silent_at + len(text) // SLOWEST_LINK_BYTES, longest)

    def show_room(self, shared: str, urgent: object) -> bool:
        """Returns False if only details have changed, and a busy room must send them later."""
        you, seated = you_view(self.room, self.screen), self.room.state.seats(self.screen)
        text = f'{shared[:-1]},"you":{encode(you)}}}'
        view = hash(text), (urgent, you if seated else you | {"status": ""})
        if view[0] != self.last_view[0]:
            affordable = self.news.spend(time.monotonic(), min(len(text), self.news.burst))
            if not affordable and view[1] == self.last_view[1]:
                return False
            self.socket.post(text)
            self.last_view = view
        return True

    def receive(self, text: str | bytes) -> None:
        if not self.messages.spend(time.monotonic()):
            limit = f"{MESSAGE_RATE[1]:.0f} a second"
            self.socket.dismiss(Refusal("rate", f"Too many messages: the limit is {limit}."))
        if not self.socket.dismissed:
            self.silent_at = max(self.silent_at, self.room.now + SILENCE_TICKS)
            self.sockets.guard(partial(self._answer, text))

    def _answer(self, text: str | bytes) -> None:
        try:
            kind, value, named = parse_command(text)
            if kind in LOOKUPS and not self.lookups.spend(time.monotonic()):
                raise Refusal("busy", "Too many requests at once. Wait a moment, then try again.")
            if kind == "input":
                self._steer(self._member(named), *value)
            elif kind in ACTIONS:
                self._act(kind, value, named)
            elif kind in ("profile", "person", "companion", "part"):
                self._change_people(kind, value, named)
            else:
                self._obey(kind, value, named)
        except Refusal as refusal:
            self.post(error_view(refusal))

    def _member(self, id: int) -> Member:
        """The one that a message names, or else the screen's own."""
        for member in self.screen.members:
            if member.id == id or (not id and member is self.screen.own):
                return member
        raise Refusal("not-now", "That player is not on this page.")

    def _note_activity(self, members: Iterable[Member]) -> None:
        for member in members:
            self.sockets.apply(self.room.note_activity(member))

    def _steer(self, member: Member, steer: str, stamp: int) -> None:
        self.room.state.steer(member, steer, stamp)
        if member.idle_at != NEVER:
            self._note_activity([member])

    def _act(self, action: str, value: object, named: int) -> None:
        members = [self._member(named)] if named else list(self.screen.members)
        (last, when), now = self.last_action, time.monotonic()
        self._note_activity(members)
        if last != (action, value, named) or now - when >= DOUBLE_CLICK_SECONDS:
            self.sockets.apply(act(self.room, action, Command(self.screen, members, value)))
            self.last_action = (action, value, named), now

    def _change_people(self, kind: str, value: Any, named: int) -> None:
        """The answer is `people`, so that the screen shows what the game holds."""
        room, apply = self.room, self.sockets.apply
        self._note_activity(self.screen.members)
        if kind == "companion":
            apply(room.add_companion(self.screen, *value))
        elif kind == "person":
            apply(room.hand_over(self._member(named), value))
        elif kind == "profile":
            apply(room.describe(self._member(named), value))
        elif (member := self._member(named)) is not self.screen.own:
            apply(room.part(member))
        self.post(people_view(room, self.screen))

    def _obey(self, kind: str, value: Any, named: int) -> None:
        room, hub = self.room, self.sockets.hub
        match kind:
            case "pong" if sent := self.sockets.pings.get(value):
                self.ping_ms = round((time.monotonic() - sent) * 1000)
            case "ready" if value != self.screen.attention:
                self.sockets.apply(room.note_attention(self.screen, value))
            case "chat" if value:
                self._say(self._member(named), value)
            case "people":
                self.post(people_view(room, self.screen))
            case "rooms":
                self.post(rooms_view(each.room for each in hub.rooms.values() if each.connections))
            case "records" if self.reading is None or self.reading.done():  # else it is on its way
                self.reading = start_task(self._read_records())
            case "bye":
                self.said_bye = True

    def _say(self, member: Member, text: str) -> None:
        now = time.monotonic()
        if not (self.chatter.spend(now) and self.sockets.chatter.spend(now)):
            raise Refusal("chat-rate", "That is a lot of chat. Wait a moment, then send it again.")
        self._note_activity([member])
        self.sockets.apply(self.room.say(member, text))

    async def _read_records(self) -> None:
        own, hub = self.screen.own, self.sockets.hub
        question = Question(own.person.id if own else "", day=today(), length=hub.ranked_ticks)
        try:
            self.post(await hub.disk.read_records(question))
        except Refusal as refusal:
            self.post(error_view(refusal))


class Hub:
    """Every room and socket, and the ticker that drives them."""

    def __init__(
        self,
        store: Store,
        invitation: Invitation,
        rules: Rules,
        room_rules: RoomRules,
        first_seed: int | None = None,
    ) -> None:
        self.invitation, self.disk, self.directory = invitation, StoreThreads(store), Directory()
        self.rules, self.room_rules, self.first_seed = rules, room_rules, first_seed
        self.ranked_ticks = room_rules.ranked_ticks
        self.rooms: dict[str, RoomSockets] = {}
        self.handshakes: dict[Socket, None] = {}
        self.sockets: set[Socket] = set()
        self.admissions = asyncio.Semaphore(NEWCOMERS_AT_ONCE)
        self.occupied = asyncio.Event()
        self.ticks = 0
        self.tick_seconds: deque[float] = deque([0.0], maxlen=10 * SECOND)

    def new_room(self, name: str) -> Room:
        seeds = iter(random_seed, None) if self.first_seed is None else count(self.first_seed)
        return Room(name, seeds, self.rules, self.room_rules, self.directory)

    async def run_ticker(self) -> None:
        """A fixed rate: each sleep is the interval less the time since the tick was due."""
        while await self.occupied.wait():
            due = time.monotonic()
            while self.rooms:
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
        self.rooms = {name: r for name, r in self.rooms.items() if r.room.now < r.room.forgotten_at}
        starting = [each for each in self.rooms.values() if each.guard(each.tick)]
        for each in self.rooms.values():  # apart, as system calls evict the game from the cache
            each.send_outbox()
        deadline = time.monotonic() + START_BUDGET
        while starting and time.monotonic() < deadline:
            starting[0].guard(starting.pop(0).start_round)
        for each in self.rooms.values():
            if each.owed_a_view and each not in starting:
                each.guard(partial(each.send_views, each.owed_a_view))

    async def run_writer(self) -> None:
        async for report in self.disk.reports():
            self.hear(report)
        if backlog := self.disk.store.backlog:
            log.warning("%d saves could not be made, and are lost.", backlog)

    def hear(self, report: Report) -> None:
        for key, person in report.people:
            self.directory.keep(key, person)
        if report.problem != self.disk.problem:
            self.disk.problem = report.problem
            for each in self.rooms.values():
                each.apply([Signal.CHANGED])
        for finished, saved in report.rounds.items():
            if sockets := self.rooms.get(finished.room):
                sockets.guard(partial(sockets.note_saved, finished.match, saved))

    def describe(self, person: Person) -> None:
        self.disk.submit(person)
        for each in self.rooms.values():
            if each.room.knows(person):
                each.guard(partial(each.show_person, person))

    async def take_turn(self) -> None:
        """A crowd that arrives at once is let in a few at a time, so that it delays no tick."""
        async with self.admissions:
            await asyncio.sleep(TURN_SECONDS)

    async def serve_socket(self, plain: ServerConnection) -> None:
        socket = cast(Socket, plain)
        socket.note_upgrade()
        try:
            if len(self.sockets) >= MAX_SOCKETS:
                raise Refusal("full", f"The server is full ({MAX_SOCKETS} connections).")
            self.handshakes.pop(socket, None)
            self.sockets.add(socket)
            await self._host_visit(socket)
        except Refusal as refusal:
            socket.dismiss(refusal)
        except TimeoutError:
            socket.dismiss(Refusal("silent", f"No hello came in {HANDSHAKE_SECONDS} s."))
        except ConnectionClosed:
            pass
        except Exception:
            log.exception("A connection hit an error.")
            socket.tcp.abort()
        await socket.wait_closed()
        self.sockets.discard(socket)

    async def _host_visit(self, socket: Socket) -> None:
        name = parse_room_name(query_of(cast(Request, socket.request)).get("room", ""))
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            hello = parse_hello(await socket.recv())
        await self.take_turn()
        sockets = self._open_room(name)
        connection, on_purpose = sockets.attach(socket, hello), False
        try:
            code = await connection.listen()
            # 1001 is a tab closing. A tunnel that loses its relay closes everyone with 1000.
            left = code == 1001 or (code == 1000 and not self.invitation.tunnelled)
            on_purpose = left or connection.said_bye
        finally:
            sockets.detach(connection, on_purpose)

    def _open_room(self, name: str) -> RoomSockets:
        if name not in self.rooms and len(self.rooms) >= MAX_ROOMS:
            spare = next((each for each in self.rooms.values() if not each.connections), None)
            if spare is None:
                raise Refusal("full", f"The server is full ({MAX_ROOMS} rooms). Join an open one.")
            spare.apply(spare.room.stop())
            del self.rooms[spare.room.name]
        if name not in self.rooms:
            self.rooms[name] = RoomSockets(self.new_room(name), self)
            self.occupied.set()
        return self.rooms[name]

    def close(self) -> None:
        for each in self.rooms.values():
            each.apply(each.room.stop())
        for established in list(self.sockets):
            established.dismiss(Refusal("stopped", "The host stopped the game."))
        for pending in list(self.handshakes):
            pending.tcp.abort()
        self.disk.closing = True
        self.disk.submit()


# ==================================================================================================
# SITE: HTTP on the same port. Everything but /healthz lies behind the gate.
# ==================================================================================================

STATUS_OF_REFUSAL: Final = {
    "bad-request": HTTPStatus.BAD_REQUEST,
    "bad-message": HTTPStatus.BAD_REQUEST,
    "bad-room": HTTPStatus.BAD_REQUEST,
    "not-found": HTTPStatus.NOT_FOUND,
    "rate": HTTPStatus.TOO_MANY_REQUESTS,
    "busy": HTTPStatus.TOO_MANY_REQUESTS,
}


def is_download(path: str) -> bool:
    return path == "/records" or path.startswith("/replays/")


def caller_of(connection: ServerConnection, request: Request) -> Caller:
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) > 1 or len(origins) > 1:
        raise Refusal("bad-request", "The request repeats its Host or Origin header.")
    query = query_of(request)
    return Caller(
        address=(connection.remote_address or ("",))[0],
        host="".join(hosts),
        forwarded=any(map(FORWARDING_HEADER.fullmatch, request.headers)),
        origin=origins[0]
        if origins
        else query.get("origin"),  # the page's `diagnose` has no header
        cookies=";".join(request.headers.get_all("Cookie")),
        pin=query.get("pin", ""),
        invite=query.get("invite", ""),
        page_key=query.get("key", ""),
    )


class Site:
    def __init__(self, hub: Hub) -> None:
        self.hub, self.invitation, self.gate = hub, hub.invitation, Gate(hub.invitation)
        self.run = secrets.token_hex(4)  # lets a page tell that the server has restarted
        self.downloads, self.qr_codes = Allowance(DOWNLOAD_RATE), Allowance(QR_RATE)
        self.replays_in_memory = asyncio.Semaphore(MAX_DOWNLOADS)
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
            response = await self._route(path, connection, request)
        except Refusal as refusal:
            log.debug("refused %.40a: %s", path, refusal.code)
            response = self._refusal(refusal, path, request)
        except Exception:
            log.exception("A request hit an error.")  # the library's own log is switched off
            raise
        if response and getattr(request, "method", "GET") == "HEAD":  # 13.x knows only GET
            response.body = b""
        return response

    async def _route(
        self, path: str, connection: ServerConnection, request: Request
    ) -> Response | None:
        caller = caller_of(connection, request)
        if path == "/healthz":
            return self._respond(encode(self._health()).encode(), "application/json")
        if path == "/ws":
            self.gate.check_socket(caller)
        self.gate.admit(caller, time.monotonic())
        if path == "/ws":
            if "Upgrade" not in request.headers:
                cause = "a proxy or firewall on the way does not pass WebSockets"
                raise Refusal("bad-request", f"The game cannot connect: {cause}.")
            return None
        query = query_of(request)
        if is_download(path):
            body = await self._download(path, query, connection)
            return await asyncio.to_thread(self._deliver, body, request, "application/jsonl")
        typed = query.get("room", MAIN_ROOM)
        kept = {key: value for key, value in query.items() if key in ("replay", "tick")}
        if caller.pin or caller.invite:
            return self._give_cookie(caller, path if path in PAGES else "/", typed, kept)
        if path not in PAGES:
            raise Refusal("not-found", "There is no such page.")
        if (room := parse_room_name(typed)) != typed:
            return self._redirect(room_path(room, path, **kept))  # each room has one address
        page = render_page(self._config(room) | {"big_screen": path == TV_PAGE})
        return await asyncio.to_thread(self._deliver, page, request, "text/html")

    def _deliver(self, body: bytes, request: Request, kind: str) -> Response:
        """Compressed, and not at all if the browser has it already, so that a reload is quick."""
        tag = f'W/"{hashlib.sha256(body).hexdigest()[:24]}"'
        headers = {"ETag": tag, "Cache-Control": "private, no-cache", "Vary": "Accept-Encoding"}
        if tag in request.headers.get_all("If-None-Match"):
            return self._respond(b"", kind, HTTPStatus.NOT_MODIFIED, headers)
        if "gzip" in "".join(request.headers.get_all("Accept-Encoding")):
            body, headers["Content-Encoding"] = gzip.compress(body, 6), "gzip"
        return self._respond(body, kind, headers=headers)

    def _give_cookie(self, caller: Caller, page: str, room: str, kept: dict[str, str]) -> Response:
        """A proxy may replay a Set-Cookie header for a stranger, so behind one a script sets it."""
        cookie = f"{self.gate.cookie}; Path=/; SameSite=Lax"
        if caller.forwarded or self.invitation.tunnelled:
            return self._respond(render_gate("Coming in…", room, cookie=cookie))
        with suppress(Refusal):  # the next request says what is wrong with the name
            room = parse_room_name(room)
        return self._redirect(room_path(room, page, **kept), {"Set-Cookie": f"{cookie}; HttpOnly"})

    def _redirect(self, path: str, headers: dict[str, str] | None = None) -> Response:
        headers = {"Location": path, **(headers or {})}
        return self._respond(b"", status=HTTPStatus.SEE_OTHER, headers=headers)

    async def _download(
        self, path: str, query: dict[str, str], connection: ServerConnection
    ) -> bytes:
        """Bulk comes this way, where it holds up no frame."""
        if not self.downloads.spend(time.monotonic()):
            raise Refusal("busy", "The server is busy. Try again in a moment.")
        if path == "/records":
            return encode(await self._records(query)).encode()
        name = path.removeprefix("/replays/")
        if name == "best":
            boards = (await self._records(query))["boards"].values()
            runs = [row for board in boards for row in board if row["replay"]]
            name = str(max(runs, key=itemgetter("best"))["replay"]) if runs else ""
        await wait_for_turn(self.replays_in_memory, HANDSHAKE_SECONDS)
        start_task(self._free_when_sent(connection))
        try:
            return await asyncio.to_thread(self.hub.disk.store.replays.read, name)
        except OSError:
            raise Refusal("not-found", "The host does not have that replay.") from None

    async def _free_when_sent(self, connection: ServerConnection) -> None:
        await connection.wait_closed()
        if connection.response:  # or it would stay until the next full collection
            connection.response.body = b""
        self.replays_in_memory.release()

    async def _records(self, query: dict[str, str]) -> Json:
        asked = Message(encode({"group": "all", **query}))
        mode, group = asked.choice("mode", MODES), asked.choice("group", GROUPS)
        day = int(asked.matching("day", re.compile("[0-9]{8}"), "a date like 20261231") or today())
        asker = self._asker(query.get("room", MAIN_ROOM), asked.secret("ticket"), query.get("id"))
        question = Question(asker, [mode], group, day, self.hub.ranked_ticks)
        return await self.hub.disk.read_records(question)

    def _asker(self, room: str, ticket: str, id: str | None) -> str:
        """The id of someone at the screen that has this ticket, so that a history is private."""
        sockets = self.hub.rooms.get(parse_room_name(room))
        screen = sockets and sockets.room.roster.holder_of(ticket)
        for member in screen.members if screen else []:
            if str(member.id) == id or (id is None and member is member.screen.own):
                return member.person.id
        return ""

    def _config(self, room: str) -> Json:
        invitation, hub = self.invitation, self.hub
        link = invitation.link(room, admits=True)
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
            "tv_url": invitation.link(room, page=TV_PAGE),
            "pin": invitation.pin,
            "shared": bool(invitation.url),
            "qr": ["".join(map(str, row)) for row in code.matrix] if code else [],
            "backdrop": self.backdrop,
            "rules": rules_view(hub.rules, hub.room_rules),
        }

    def _health(self) -> Json:
        hub = self.hub
        return {
            "game": "pacman-duel",
            "run": self.run,
            "rooms": sum(bool(each.connections) for each in hub.rooms.values()),
            "rooms_in_memory": len(hub.rooms),
            "rounds": sum(bool(each.room.state.players()) for each in hub.rooms.values()),
            "sockets": len(hub.sockets),
            "tasks": len(asyncio.all_tasks()),
            "ticks": hub.ticks,
            "mean_tick_ms": round(1000 * sum(hub.tick_seconds) / len(hub.tick_seconds), 2),
            "worst_tick_ms": round(1000 * max(hub.tick_seconds), 2),
        }

    def _refusal(self, refusal: Refusal, path: str, request: Request) -> Response:
        status = STATUS_OF_REFUSAL.get(refusal.code, HTTPStatus.FORBIDDEN)
        for_a_person = "text/html" in "".join(request.headers.get_all("Accept"))
        if (path == "/ws" or is_download(path)) and not for_a_person:
            return self._respond(encode(error_view(refusal)).encode(), "application/json", status)
        asks_pin, room = refusal.code in ("pin", "rate"), query_of(request).get("room", "")
        return self._respond(render_gate(str(refusal), room, asks_pin), status=status)

    def _respond(
        self,
        body: bytes,
        kind: str = "text/html",
        status: HTTPStatus = HTTPStatus.OK,
        headers: dict[str, str] | None = None,
    ) -> Response:
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        return Response(
            status.value, status.phrase, Headers(self.headers | own | (headers or {})), body
        )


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
    if not re.fullmatch(f"[0-9]{{4,{LONGEST_PIN}}}", pin := tidy_pin(typed)):
        raise argparse.ArgumentTypeError(f"must be 4 to {LONGEST_PIN} digits")
    return pin


def url_option(typed: str) -> str:
    url = typed.strip().rstrip("/")
    if not re.fullmatch(r"(?i)https?://([\w.-]{1,253}|\[[0-9a-f:]+\])(:[0-9]{1,5})?", url):
        raise argparse.ArgumentTypeError("must look like https://example.com, with no path")
    urlsplit(url)  # argparse reports its ValueError, such as for a bad IPv6 address
    return url


def parse_options(arguments: Sequence[str] | None, rules: Rules) -> argparse.Namespace:
    parser = OneLineParser(description="Host a Pac-Man race for up to four.", allow_abbrev=False)
    add = parser.add_argument
    add("--url", type=url_option, default=None, help="the public address to show, of a tunnel")
    add("--pin", type=pin_option, default=None, help="the PIN that visitors need")
    add("--port", type=number_between(0, 65535), default=DEFAULT_PORT, help="default %(default)s")
    add("--lan", action="store_true", help="share on the local network, behind a PIN")
    add("--seed", type=number_between(0, 2**52), help="each room's first maze; random by default")
    add(
        "--round-seconds",
        type=number_between(1, MAX_ROUND_SECONDS),
        default=rules.round_ticks // SECOND,
        metavar="N",
        help="default %(default)s; scores at other lengths are not ranked",
    )
    add("--data", default="~/.pacman-duel", metavar="DIR", help="default %(default)s")
    add("--print-maze", action="store_true", help="print the maze for --seed, and exit")
    add("--verify", type=Path, metavar="FILE", help="play a replay's inputs again, and exit")
    add("--version", action="version", version=f"pacman-duel {__version__}")
    add("--verbose", action="store_true", help="log connections and rounds")
    return parser.parse_args(arguments)


def verify_file(path: Path) -> None:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_REPLAY_BYTES + 1)
        if len(text) > MAX_REPLAY_BYTES:
            raise BadReplay(f"it is not a replay: none is over {MAX_REPLAY_BYTES // 10**6} MB")
        round = verify_replay(text)
    except (OSError, BadReplay) as error:
        sys.exit(f"Cannot confirm {str(path)!r}: {getattr(error, 'strerror', error)}.")
    scores = " to ".join(str(player.score) for player in round.players)
    print(f"Confirmed: {round.tick} ticks of {round.mode.name} give the score {scores}.")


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
    """Whatever is shared has a PIN. Behind HLE, the relay asks for it."""
    url = options.url or (f"http://{lan_address()}:{port}" if options.lan else "")
    invitation = Invitation(port, url, options.pin or "", tunnelled=bool(options.url))
    if not invitation.pin and (options.lan or not invitation.trusts_loopback):
        return replace(invitation, pin=f"{secrets.randbelow(10**6):06}")
    return invitation


def print_banner(invitation: Invitation) -> None:
    print("Pac-Man Duel is running. Ctrl+C stops it.\n")
    print(f"  Play here: {invitation.own_link()}")
    print(f"  On a TV: {invitation.link(page=TV_PAGE)}")
    if invitation.url:
        print(f"  Share this URL: {invitation.url}")
    if invitation.pin:
        print(f"  PIN: {invitation.pin}")
    print()
    if invitation.url:
        print_qr_code(invitation.link(admits=True))
    sys.stdout.flush()


def stop_signals() -> list[int]:
    """Ctrl+C, kill, and a terminal that closes, unless nohup has said to outlive it."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM]


async def run_server(listener: socket.socket, site: Site, on_ready: Callable[[], None]) -> None:
    """Serve until told to stop, and then save the rounds in play."""
    hub, loop = site.hub, asyncio.get_running_loop()
    ticker, writer = asyncio.create_task(hub.run_ticker()), asyncio.create_task(hub.run_writer())
    for number in stop_signals():  # Windows has no loop.add_signal_handler
        signal.signal(
            number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(ticker.cancel)
        )
    async with serve(
        hub.serve_socket,
        sock=listener,
        backlog=NEWCOMERS_AT_ONCE,  # asyncio accepts this many in one go
        create_connection=cast(type[ServerConnection], partial(Socket, handshakes=hub.handshakes)),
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
            while not (ticker.done() or writer.done()):  # either one failing ends the game
                await asyncio.wait([ticker], timeout=0.5)  # on Windows no signal wakes the loop
            ticker.cancel()
            with suppress(asyncio.CancelledError):
                await ticker
        finally:
            server.server.close()
            hub.close()
            await writer


def host(options: argparse.Namespace, rules: Rules, room_rules: RoomRules) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.DEBUG if options.verbose else logging.WARNING)
    logging.getLogger("asyncio").addFilter(is_worth_logging)
    allow_many_sockets()
    listener = listen(options.port, options.lan)
    invitation = invite(options, listener.getsockname()[1])
    store = Store(Path(os.path.expanduser(options.data)))  # noqa: PTH111 (this one never raises)
    rules = replace(rules, round_ticks=options.round_seconds * SECOND)
    site = Site(Hub(store, invitation, rules, room_rules, options.seed))
    site.hub.hear(store.save())  # reads who is known, and tells the host if nothing can be saved
    gc.freeze()  # or each full collection would walk every imported module, and delay a tick
    # Windows' default loop closes its listener for good if a connection is reset during accept.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(run_server(listener, site, partial(print_banner, invitation)))


def main(
    arguments: Sequence[str] | None = None,
    rules: Rules = Rules(),
    room_rules: RoomRules = RoomRules(),
) -> None:
    options = parse_options(arguments, rules)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has the QR code's blocks
    if options.verify:
        verify_file(options.verify)
    elif options.print_maze:
        seed = random_seed() if options.seed is None else options.seed
        print("\n".join(generate_maze(seed).rows()))
    else:
        with suppress(KeyboardInterrupt):
            host(options, rules, room_rules)


if __name__ == "__main__":
    main()
