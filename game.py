#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["websockets>=13", "segno>=1.6", "psutil>=7"]
# ///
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
    people     who plays, and which browsers may be them; a name is only a label
    roster     a room's screens, the people at them, and who plays next
    play       a match with people in it, from the countdown to its outcome
    tallies    what a room's rounds add up to: standings, a series, a result
    room       one state at a time; commands and ticks return effects
    memory     a room's settings, standings and series, to keep and to restore
    protocol   every message, parsed and built
    replay     the replay format, and checking a file against the rules
    store      records and replays on disk, written off the tick
    page       a pure JS core, then parts that draw one view, as strings; half the file
    access     who gets in
    wire       one WebSocket, metered; from here down the code is async
    server     joins sockets to rooms, by the table of messages; one ticker drives them all
    site       HTTP on the same port: the page, replays and /healthz
    main       arguments and wiring

A key press, from finger to screen:

    1. page      Input hears the key, and Controls turns what is held into a steer.
                 Live.steer stamps it with the first tick not yet drawn; Input.steer sends it.
    2. server    Connection.receive finds its row in MESSAGES, which validates it.
    3. play      Play.steer files it in the player's SteeringPlan, under its tick.
                 RoomSockets.relay tells the rivals' pages at once, which keep the same plan.
    4. round     Hub.run_ticker reaches that tick, and Round.step moves the player.
    5. protocol  FrameWriter turns the round into a frame, which RoomSockets sends to all.
    6. page      Timeline files the frame. Stage.frame has already drawn the move: a page runs a
                 little ahead of the server, and predict fills the gap (docs/netcode.md).

Three habits hold throughout. Time is a tick number: a timer is the tick at which it ends.
A tile is one integer, row * WIDTH + column. A set of tiles is one integer too, a bit for
each tile, so a whole breadth-first frontier advances in a few shifts.

To add a ghost or a mode, write one subclass of GhostKind or Mode beside the others.
The page learns names, looks and numbers from the server. docs/architecture.md has the rest.
"""

from __future__ import annotations

import argparse
import asyncio
import atexit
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
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Iterable,
    Iterator,
    Sequence,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from datetime import date, timedelta
from enum import Enum, auto
from functools import cache, cached_property, partial
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import (
    chain,
    combinations,
    compress,
    count,
    cycle,
    islice,
    pairwise,
    permutations,
    product,
    takewhile,
)
from logging.handlers import QueueHandler, QueueListener
from operator import itemgetter
from pathlib import Path, PurePath
from queue import SimpleQueue
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import (
    Any,
    ClassVar,
    Final,
    NamedTuple,
    NoReturn,
    SupportsBytes,
    TypeVar,
    TypeVarTuple,
    cast,
)
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

# Read on import. A developer's localhost can carry more cookies than the default 8 KB.
os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", "65536")

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

__version__ = "1.4.0"
log: Final = logging.getLogger("pacman")  # whatever is wrong, for stderr
console: Final = logging.getLogger("pacman-console")  # the links, and each round, for stdout
LOG_TIME: Final = "%Y-%m-%d %H:%M:%S"

# ==================================================================================================
# RULES: every number of the game. Durations are in ticks.
# ==================================================================================================

SECOND: Final = 10  # ticks
RELAXED_PACE: Final = 7  # ticks a second, in a room that has chosen it
FRAME_RATE: Final = 15  # what a page draws unless "Smooth" is on

nearest_whole: Final = round  # everywhere else in this file, `round` is a round of the game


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
    refill_percent: int = 25  # of the dots are left when they come back, with three or more playing
    pace: int = SECOND  # ticks a second

    def relaxed(self) -> Rules:
        """Everything slows alike, but for the times that players are told in seconds."""
        told = ("round_ticks", "countdown_ticks", "curse_ticks", "longest_ticks")
        ticks = {name: getattr(self, name) * RELAXED_PACE // SECOND for name in told}
        return replace(self, pace=RELAXED_PACE, **ticks)

    def at_full_pace(self, ticks: int) -> int:
        """How many ticks of the room's clock last as long as these of the round."""
        return ticks * SECOND // self.pace


@dataclass(frozen=True)
class RoomRules:
    """How a room treats its visitors."""

    solo_wait_ticks: int = 10 * SECOND  # the one count, to a newcomer's first round
    save_wait_ticks: int = 5 * SECOND  # before a result is shown unsaved
    grace_ticks: int = 5 * SECOND  # to come back after closing the page, as a reload does
    outage_ticks: int = 20 * SECOND  # for which a failed link or a pause may keep others waiting
    memory_ticks: int = 300 * SECOND  # to come back after a failure that keeps nobody waiting
    news_ticks: int = 5 * SECOND  # for which a round's players are told who has left it
    resume_ticks: int = 3 * SECOND  # the count after a pause that was asked for
    rejoin_ticks: int = SECOND  # and after a failed link, when all are waiting with keys in hand
    counted_ticks: int = 15 * SECOND  # of play, before a forfeit counts as the other's win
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

FEWEST_SEATS, MOST_SEATS = 2, 8
SEAT_COUNTS: Final = tuple(range(FEWEST_SEATS, MOST_SEATS + 1))
TEAM_NAMES: Final = ("Circles", "Squares", "Diamonds", "Triangles")
FEWEST_FOR_TEAMS: Final = 3
USUAL_SCORE_ROUNDS: Final = 3  # a player's usual score is the best of their last so many
HEAD_START_SHARE: Final = 0.9  # of the usual gap, so that the stronger still win more often
WINS_BEFORE_OFFER: Final = 3  # in a row, after which a head start is offered
SPLIT_ODDS: Final = (2, 1, 1)  # of the most even splits, so that teams vary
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
MAX_STORED_ROOMS: Final = 200  # whose settings and standings are remembered
MAX_STORED_STANDINGS: Final = 64
MAX_LINKS: Final = 200  # for another device
MAX_BROWSERS: Final = 64  # that may be one person
MAX_MESSAGE_BYTES: Final = 8 * 1024
MAX_UNREAD_BYTES: Final = 256 * 1024
MAX_NAME_LENGTH: Final = 20
MAX_ROOM_NAME_LENGTH: Final = 24
MAX_CHAT_LENGTH: Final = 200
MAX_DATABASE_BYTES: Final = 64 * 10**6
MAX_REPLAYS_BYTES: Final = 5000 * 10**6
WARNING_SHARE: Final = 0.9  # of either, at which the host is told
MAX_REPLAY_BYTES: Final = 16 * 10**6  # one file; the longest round makes about 5 MB
MAX_REPLAY_LINE: Final = 64 * 1024  # characters
MAX_DOWNLOADS: Final = 4  # replays that are held in memory at once, on their way out
PART_LINES: Final = 2500  # of a download to a page; compressed, that is about 30 KB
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
ROOM_NEWS_RATE: Final = (16_000, 8000.0)  # bytes to one visitor, of views and pictures
CROWD_NEWS_RATE: Final = (8000, 700.0)  # and of changes that can wait
ROUND_RATE: Final = (4, 1 / 3)  # in one room, as each sends everyone the players' pictures
LOOKUP_RATE: Final = (10, 2.0)  # room lists, records and profile changes
DOWNLOAD_RATE: Final = (200, 30.0)  # replays and records, everyone together
TUNNEL_BULK_RATE: Final = (0, 100_000.0)  # bytes of downloads through HLE, while a round is live
QR_RATE: Final = (20, 5.0)  # past it pages come without one: a reload is never refused
GUESS_RATE_EACH: Final = (5, 1 / 600)
GUESS_RATE_OVERALL: Final = (20, 1 / 180)  # 1 % of the six-digit PINs in three weeks


class Refusal(Exception):
    """Something asked for cannot be done. `code` is for programs, the message for people."""

    def __init__(self, code: str, message: str, **details: str) -> None:
        super().__init__(message)
        self.code, self.details = code, details


class Allowance:
    """A token bucket. The caller supplies the time, in seconds."""

    def __init__(self, rate: tuple[int, float]) -> None:
        self.burst, self.per_second = rate
        self.full_at = -math.inf

    def wait(self, now: float, cost: float = 1) -> float:
        """Seconds until `cost` can be spent, which is 0 or less if it can be now."""
        return self.full_at - now - (self.burst - cost) / self.per_second

    def spend(self, now: float, cost: float = 1) -> bool:
        if is_affordable := self.wait(now, cost) <= 0:
            self.charge(now, cost)
        return is_affordable

    def charge(self, now: float, cost: float) -> None:
        """Even into debt, which `wait(now, 0)` then measures."""
        self.full_at = max(self.full_at, now) + cost / self.per_second


# ==================================================================================================
# MAZE: seed in, frozen maze out.
# ==================================================================================================

WIDTH: Final = 31
HEIGHT: Final = 27
CENTRE: Final = WIDTH * HEIGHT // 2
# Top left, bottom right, top right and bottom left: the order of the seats.
CORNERS: Final = (WIDTH + 1, WIDTH * HEIGHT - WIDTH - 2, 2 * WIDTH - 2, WIDTH * (HEIGHT - 2) + 1)
# The same at the corners of the house, for a fifth player and on.
INNER_STARTS: Final = tuple(CENTRE + y * WIDTH + x for x, y in ((-5, -3), (5, 3), (5, -3), (-5, 3)))
START_MARKS: Final = "12345678"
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
        self.walkable: Final = self.tiles_of(FLOOR + DOT + BONUS + PELLET + START_MARKS)
        self._mouths: Final = self.walkable & (WEST_EDGE | EAST_EDGE)
        self.bonuses: Final = self.tiles_of(BONUS)
        self._openings: Final = self._find_openings()

    def _find_openings(self) -> bytes:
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
        marks = dict.fromkeys(CORNERS, FLOOR) | dict(zip(starts, START_MARKS, strict=False))
        return Maze("".join(marks.get(tile, mark) for tile, mark in enumerate(self.layout)))

    def tiles_of(self, marks: str) -> int:
        """The set of tiles that carry any of these marks."""
        bits = {ord(mark): "01"[mark in marks] for mark in set(self.layout)}
        return int(self.layout.translate(bits)[::-1], 2)

    def spread(self, tiles: int) -> int:
        """The walkable tiles one step away from any of `tiles`."""
        return (beside(tiles) | through_tunnels(tiles & self._mouths)) & self.walkable

    def rings_from(self, source: int, blocked: int = 0) -> Iterator[int]:
        """The sets of tiles 0, 1, 2... steps along corridors from the set `source`.

        This is `spread` again and again, written out because it is the server's busiest loop.
        """
        unseen, mouths, ring = self.walkable & ~(source | blocked), self._mouths, source
        while ring:
            yield ring
            right_and_down = ring << 1 | ring << WIDTH
            near = right_and_down | right_and_down >> WIDTH + 1  # and from those, up and left
            ring = (near | through_tunnels(ring) if ring & mouths else near) & unseen
            unseen ^= ring

    def ways_towards(self, target: int, tile: int, ways: str) -> str:
        """Those of `ways` out of `tile` that reach the set `target` soonest, never turning back."""
        doors, near = 0, NEIGHBOURS[tile]
        for way in ways:
            doors |= 1 << near[way]
        for ring in self.rings_from(target, blocked=1 << tile):
            if ring & doors:
                return "".join([way for way in ways if ring >> near[way] & 1])
        return ways

    def ways_away_from(self, threat: int, tile: int, ways: str) -> str:
        """Those of `ways` that do not reach the set `threat` soonest, or all if they are alike."""
        closer = self.ways_towards(threat, tile, ways)
        return "".join([way for way in ways if way not in closer]) or ways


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
        if sum(bare.rings_from(1 << CORNERS[0])) == bare.walkable:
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
        rings = [ring & dots & OFF_THE_AXES for ring in bare.rings_from(source)]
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
    look: int | None = None  # which colour they wear, if not their seat's
    public_id: str = ""  # a person's, so that a replay can follow a change of name


@dataclass(frozen=True)
class Match:
    """All that a round is made from."""

    seed: int
    mode: str = "classic"
    seats: tuple[Seat, ...] = (Seat(), Seat())
    rules: Rules = Rules()
    teams: tuple[int, ...] = ()  # by seat, if the room plays in teams
    head_starts: tuple[int, ...] = ()  # by seat, the points that it begins with, if any has some
    ghosts: int | None = None  # how many, for a replay from before the last kinds were added


def look_of(match: Match, seat: int) -> int:
    look = match.seats[seat].look
    return seat if look is None else look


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
    def scored(self) -> int:
        """In play. A head start can be neither lost nor stolen, and is in no record."""
        return self.score - self.points["head-start"]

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


Kind = TypeVar("Kind")


def descendants(base: type[Kind]) -> Iterator[type[Kind]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from descendants(subclass)


# ---- Ghosts. One of each kind joins every round, in the order written.


class GhostKind:
    """How a ghost looks, and where it wants to go."""

    name: ClassVar[str]
    colour: ClassVar[str]
    # So that none is told by colour alone: an SVG path, and where its eyes are, both in tiles.
    hat: ClassVar[str] = ""
    eyes: ClassVar[tuple[float, ...]] = (-0.27, 0.27)

    def target(self, round: Round, tile: int) -> int:
        """The set of tiles to head for from `tile`, the nearest first. Empty to wander."""
        raise NotImplementedError


class Chaser(GhostKind):
    """Goes for the nearest player."""

    name, colour = "red", "#f6252c"
    hat = "M-.62 -.3L-.66 -.92L-.2 -.62ZM.62 -.3L.66 -.92L.2 -.62Z"  # horns

    def target(self, round: Round, tile: int) -> int:
        return round.prey_tiles()


class Ambusher(GhostKind):
    """Aims down the corridor, ahead of the nearest player."""

    name, colour = "pink", "#ffa3c0"
    hat = "M.36 -.68L-.06 -1.08L-.12 -.62ZM.36 -.68L.9 -.78L.66 -.32Z"  # a bow

    def target(self, round: Round, tile: int) -> int:
        prey = round.nearest_prey(tile)
        return 1 << prey.ahead(round.maze, AMBUSH_TILES) if prey else 0


class Patroller(GhostKind):
    """Wanders until a player comes close."""

    name, colour = "blue", "#3d7dff"
    hat, eyes = "M-.05 -.6V-.85A.13 .13 0 1 1 .05 -.85V-.6Z", (0,)  # an aerial

    def target(self, round: Round, tile: int) -> int:
        in_sight = sum(islice(round.maze.rings_from(1 << tile), PATROL_SIGHT_TILES + 1))
        return in_sight & round.prey_tiles()


class Waverer(GhostKind):
    """Chases for a while, then makes for a corner, a different one each time."""

    name, colour = "orange", "#ef8026"
    hat = "M-.35 -.55L-.3 -.92L-.12 -.72L0 -1L.12 -.72L.3 -.92L.35 -.55Z"  # a crest

    def target(self, round: Round, tile: int) -> int:
        turn, scattering = divmod(round.tick // MOOD_TICKS, 2)
        return 1 << round.corners[turn % len(CORNERS)] if scattering else round.prey_tiles()


GHOSTS: Final = tuple(descendants(GhostKind))


class Ghost:
    """A ghost is `tenths` of the way from `origin` along `route`, on whichever tile is nearer.

    It decides a few steps early and then keeps to them, so a page needs no ghost logic to
    draw the near future.
    """

    def __init__(self, kind: GhostKind, round: Round, spot: int, home_until: int) -> None:
        self.kind = kind
        self._place(round, spot, home_until)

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
        to_the_door = ("R" if spot < CENTRE else "L") * abs(CENTRE - spot)
        for way in to_the_door + round.rng.choice("UD") * 3 + round.rng.choice("LR"):
            self._commit(way)

    def move(self, round: Round) -> None:
        self.previous, tick = self.tile, round.tick
        if tick < self.home_until:
            return
        speed = round.rules.scared_speed if tick < self.scared_until else round.rules.ghost_speed
        self.tenths += speed
        if self.tenths >= TILE_TENTHS:
            self.tenths -= TILE_TENTHS
            self.origin, self.route = NEIGHBOURS[self.origin][self.route[0]], self.route[1:]
        is_halfway = 2 * self.tenths >= TILE_TENTHS
        self.tile = tile = NEIGHBOURS[self.origin][self.route[0]] if is_halfway else self.origin
        if len(self.route) < GHOST_ROUTE_STEPS:  # ghosts never turn back
            ways = round.maze.exits(self.route_end).replace(OPPOSITE[self.route[-1]], "")
            self._commit(ways if len(ways) == 1 else self._choose(round, ways))
        if tile not in self.recent_tiles:
            self.recent_tiles += (tile,)
            if len(self.recent_tiles) > STUCK_TILES:
                self.recent_tiles, self.lingering_since = (tile,), tick

    def _commit(self, way: str) -> None:
        self.route += way
        self.route_end = NEIGHBOURS[self.route_end][way]

    def _choose(self, round: Round, ways: str) -> str:
        """One of the ways on from a junction at the end of its route."""
        maze, junction = round.maze, self.route_end
        if round.tick < self.scared_until:
            ways = maze.ways_away_from(round.prey_tiles(), junction, ways)
        else:
            ways = maze.ways_towards(self.kind.target(round, self.tile), junction, ways)
        return round.rng.choice(ways)


# ---- Modes. Each subclass is offered in the lobby, and has its own records.


class Mode:
    """The classic rules. Another mode overrides what it changes."""

    name: ClassVar[str] = "classic"
    summary: ClassVar[str] = "Eat the most. Dodge the ghosts."
    picture: ClassVar[tuple[str, ...]] = ("player", "ghost")  # of the page's SPRITES
    hints: ClassVar[dict[str, str]] = {}  # a player is given the first that applies
    explanations: ClassVar[dict[str, str]] = {}  # of its own awards, by kind
    fewest_players: ClassVar[int] = 1
    most_players: ClassVar[int] = MOST_SEATS
    teams: ClassVar[bool] = True  # a room may play it in teams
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
        """They are rivals, so a mode that has none has no CPUs."""
        return cls.most_players > 1 and not cls.together

    @classmethod
    def sides(cls, match: Match) -> Sequence[int]:
        """Each seat's side, from 0. A side's score is the sum of its players'."""
        seats = len(match.seats)
        return [0] * seats if cls.together else match.teams or range(seats)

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
        return self.round.rules.ghost_points if self.may_score(player) else 0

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
    explanations: ClassVar = {"catch-up": "The first IT is paid once, for the others' early run."}
    picture, fewest_players, teams = ("it", "rival"), 2, False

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
            self.round.award(hunter, "catch-up", nearest_whole(runner.scored * TAG_CATCH_UP))

    def status(self) -> dict[str, object]:
        return {"it": self.it.seat}


class Cursed(Mode):
    name = "cursed"
    summary = f"Eat the most. Directions scramble every {Rules.curse_ticks // SECOND}\xa0s."
    hints: ClassVar = {"curse": "Each arm of the compass shows where that key or swipe takes you."}
    picture = ("upside-down", "ghost")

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
        return {"omen": self.omen}


class Brawl(Mode):
    name = "brawl"
    summary = "Grab a star to grow big, then bite your rivals to steal their points."
    hints: ClassVar = {
        "big": "You are big! Bite a rival, or eat a ghost.",
        "hunted": "Run! A big rival can bite you, and you stumble.",
    }
    picture, fewest_players = ("big", "player"), 2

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
        return (
            not stumbling
            or self.is_big(player)
            or not any(map(self.is_big, self.round.rivals_of(player)))
        )

    def on_pellet(self, player: Player) -> None:
        self.power[player.seat] = self.round.tick + self.round.rules.power_ticks

    def edible_until(self, ghost: Ghost, player: Player) -> int:
        return self.power[player.seat]

    def ghost_prey(self) -> list[Player]:
        return [player for player in super().ghost_prey() if not self.is_big(player)]

    def catch_cost(self, player: Player) -> int:
        return math.ceil(player.scored * BRAWL_CATCH_SHARE)

    def prey_of(self, player: Player) -> list[Player]:
        if not self.is_big(player):
            return []
        return [prey for prey in self.ghost_prey() if self.round.are_rivals(player, prey)]

    def after_tick(self) -> None:
        round = self.round
        big = [player for player in round.players if self.is_big(player)]
        for victim in self.ghost_prey() if big else []:
            if biters := [b for b in big if touching(b, victim) and round.are_rivals(b, victim)]:
                share = math.ceil(victim.scored * BRAWL_BITE_SHARE) // len(biters)
                round.send_home(victim, "bitten", share * len(biters))
                for biter in biters:
                    round.award(biter, "bite", share)

    def status(self) -> dict[str, object]:
        return {"power": [0 if p.gone else self.power[p.seat] for p in self.round.players]}


class Arcade(Mode):
    name = "arcade"
    summary = "Clear maze after maze on three lives. Two players share them."
    picture, most_players, together, timed, teams = ("player", "prize"), 2, True, False, False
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
        return self.round.rules.ghost_points << (self.ghosts_eaten - 1)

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
    summary = "One maze a day, the same for everyone. The best run so far is a shadow to race."
    picture, most_players, daily, teams = ("player", "shadow"), 1, True, False

    def status(self) -> dict[str, object]:
        return {"day": self.round.match.seed}


MODES: Final = {Mode.name: Mode} | {mode.name: mode for mode in descendants(Mode)}

# ---- The round


class Round:
    """Everything in play. `step` is the only thing that changes it."""

    def __init__(self, match: Match) -> None:
        self.match, self.rules, self.tick = match, MODES[match.mode].adapt(match.rules), 0
        self.rng = random.Random(f"round {match.seed}")
        self.sides, seats = MODES[match.mode].sides(match), len(match.seats)
        starts = self._draw_starts(seats)
        self.events: list[Event] = []
        self.left_with: dict[int, tuple[int, int]] = {}  # `achieved_by` each seat that has gone
        self.players = [Player(seat, tile, tile, start=tile) for seat, tile in enumerate(starts)]
        self.corners = self.rng.sample(CORNERS, len(CORNERS))
        maze = generate_maze(match.seed)
        self.lay_out(maze.with_starts(starts) if seats > 2 else maze, release_at=0)
        self.mode, self.over = MODES[match.mode](self), False
        self.refill_percent = self.rules.refill_percent if seats > 2 else 0
        for player, points in zip(self.players, match.head_starts, strict=False):
            if points:
                self.award(player, "head-start", points)
        self.events = []  # the countdown's frames would repeat them

    def _draw_starts(self, seats: int) -> Sequence[int]:
        """By lot, unless all are alike: of three players, one has a rival on both sides."""
        if seats <= len(CORNERS):
            return self.rng.sample(CORNERS, seats) if seats == 3 else CORNERS[:seats]
        inner = self.rng.sample(INNER_STARTS, seats - len(CORNERS))
        return self.rng.sample([*CORNERS, *inner], seats)

    def lay_out(self, maze: Maze, release_at: int) -> None:
        """Fill a maze with its dots and pellets, and put the ghosts in its house."""
        self.maze = maze
        self.all_dots = self.dots = maze.tiles_of(DOT + BONUS)
        # Each pellet's tile, and the tick from which it is there.
        self.pellets = dict.fromkeys(tiles_in(maze.tiles_of(PELLET)), 0)
        spots = cycle(self.rng.sample(HOUSE_SPOTS, len(HOUSE_SPOTS)))
        self.ghosts = [
            Ghost(kind(), self, next(spots), release_at + order * self.rules.ghost_release_ticks)
            for order, kind in enumerate(GHOSTS[: self.match.ghosts])
        ]

    def places(self, forfeited: Collection[int] = ()) -> list[int]:
        """Each seat's side's place, from 1. Equal scores share one, and who forfeited is last."""
        if self.mode.together:
            return [1] * len(self.players)
        staying = [p.seat for p in self.players if not (p.gone or p.seat in forfeited)]
        was_played = any(player.scored for player in self.players)  # else a head start would win
        scores = {self.sides[seat]: self.side_score(seat) if was_played else 0 for seat in staying}
        places = [len(scores) + 1] * len(self.players)
        for seat in staying:
            places[seat] = 1 + sum(score > scores[self.sides[seat]] for score in scores.values())
        return places

    def side_score(self, seat: int) -> int:
        return sum(p.score for p in self.players if self.sides[p.seat] == self.sides[seat])

    def winners(self, places: Sequence[int]) -> list[int]:
        """The seats of the side that beat all the others, if one did."""
        first = [seat for seat, place in enumerate(places) if place == 1]
        is_clear = len({self.sides[seat] for seat in first}) == 1 < len(set(self.sides))
        return first if is_clear else []

    def teams(self) -> list[int] | None:
        """The sides, if several players share one and it has rivals."""
        return list(self.sides) if 1 < len(set(self.sides)) < len(self.sides) else None

    def achieved_by(self, seat: int) -> tuple[int, int]:
        """Its score and level for the records: on shared lives, everyone's while it was there."""
        if seat in self.left_with:
            return self.left_with[seat]
        score = self.side_score(seat) if self.mode.together else self.players[seat].scored
        return score, self.mode.level()

    def step(self, inputs: Sequence[str]) -> list[Event]:
        """Advance one tick, given a steer for each player."""
        controls = self.mode.controls()  # as the last frame gave them
        self.tick += 1
        self.events = []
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
        points = max(points, -player.scored)
        player.score += points
        player.counts[kind] += 1
        player.points[kind] += points
        self.events.append(Event(kind, player.seat, player.tile, points))

    def send_home(self, player: Player, kind: str, cost: int) -> None:
        player.out_until = self.tick + self.rules.out_ticks
        player.safe_until = player.out_until + self.rules.safe_ticks
        self.award(player, kind, -cost)

    def are_rivals(self, one: Player, other: Player) -> bool:
        return self.sides[one.seat] != self.sides[other.seat]

    def rivals_of(self, player: Player) -> list[Player]:
        return [
            other for other in self.players if self.are_rivals(player, other) and not other.gone
        ]

    def prey_tiles(self) -> int:
        return tile_set([player.tile for player in self.mode.ghost_prey()])

    def nearest_prey(self, tile: int) -> Player | None:
        prey = self.mode.ghost_prey()
        if len(prey) > 1:
            wanted = self.prey_tiles()
            ring = next((ring for ring in self.maze.rings_from(1 << tile) if ring & wanted), wanted)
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
        if eaten and 100 * self.dots.bit_count() <= self.refill_percent * self.all_dots.bit_count():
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
        long_ago = self.tick - self.rules.stuck_ticks
        for ghost in self.ghosts:
            if ghost.lingering_since <= long_ago:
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
        near = islice(self.round.maze.rings_from(1 << self.me.tile), self.skill.caution + 1)
        return bool(sum(near) & self._threats())

    def _safe_path(self) -> list[int]:
        """Rings of tiles that it can reach before any threat. The last holds its goal."""
        maze, skill = self.round.maze, self.skill
        dots, prizes = self._goals()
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

    def _goals(self) -> tuple[int, int]:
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
# PEOPLE: who plays, in whichever room, and which browsers may be them. A name is only a label.
# ==================================================================================================

# What a claim may have in place of an id. The second is for a browser that has never had one.
SOMEONE_NEW, ANYONE_KNOWN = "new", "any"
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


def new_secret() -> str:
    return secrets.token_urlsafe(16)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass(eq=False)
class Person:
    """Only their own browsers are told their `id`. On the wire, `public_id` is their `voice`."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    name: str = ""
    picture: str = ""  # raw pixels in base64
    bot: bool = False
    public_id: str = ""
    rounds: int = 0
    last_seen: int = 0  # a day, as 20261231

    def __post_init__(self) -> None:
        self.public_id = self.public_id or digest_of(self.id)[:12]
        moods, fruits, number = MOODS.split(), FRUITS.split(), zlib.crc32(self.id.encode())
        self.nickname = moods[number % len(moods)], fruits[number // len(moods) % len(fruits)]

    @property
    def label(self) -> str:
        return self.name or " ".join(self.nickname)


def labels_of(people: Iterable[Person]) -> dict[Person, str]:
    """What to call each person in one list, so that none is blank and no two are alike."""
    names = {person: person.label for person in people}
    uses = Counter(name.casefold() for name in names.values())
    labels: dict[Person, str] = {}
    taken: set[str] = set()
    numbers: dict[str, Iterator[int]] = defaultdict(partial(count, 2))
    for person, name in names.items():
        label = plain = name if uses[name.casefold()] == 1 else f"{name} ({person.nickname[1]})"
        while label.casefold() in taken:
            label = f"{plain} {next(numbers[plain.casefold()])}"
        labels[person] = label
        taken.add(label.casefold())
    return labels


def marks_of(labels: Iterable[str]) -> dict[str, str]:
    """A letter or two for each to wear in a crowd. Nobody's changes for one who comes later."""
    marks: dict[str, str] = {}
    for label in labels:
        *others, last = re.findall(r"[^\s()]+", label) or [label]
        first = (others or [last])[0][0].upper()
        letters = last.upper() if others else sorted(last[1:].upper(), key="AEIOU".__contains__)
        endings = chain([""], letters, map(str, count(2)))
        marks[label] = next(first + it for it in endings if first + it not in marks.values())
    return marks


class Claim(NamedTuple):
    """Who a screen says that someone is."""

    person: str = ""  # an id, or a word in its place; with neither, the name says who
    name: str = ""
    picture: str = ""
    code: str = ""  # from a link


class Link(NamedTuple):
    """It makes another browser someone."""

    code: str
    used_by: str = ""  # that browser's key


class People:
    """Everyone: for good once they have played or used a link, and until then while in a room.

    A browser goes by its `key`, the digest of its token. With no token, the key is empty.
    """

    def __init__(self, on_change: Callable[[Person], None]) -> None:
        self.on_change = on_change
        self.by_id: dict[str, Person] = {}
        self.by_public_id: dict[str, Person] = {}
        self.by_browser: dict[str, list[Person]] = {}  # the one record of who may be whom
        self.browsers_of: dict[Person, list[str]] = {}  # its index, the other way round
        self.unstored: set[Person] = set()
        self.heirs: dict[str, str] = {}  # who a browser becomes, if it claims an id that is gone
        self.links: dict[Link, Person] = {}

    def add(self, person: Person, keys: Iterable[str]) -> None:
        self.by_id[person.id] = self.by_public_id[person.public_id] = person
        self.browsers_of[person] = []
        for key in filter(None, keys):
            self._give(person, key)

    def meet(self, key: str, claim: Claim, taken: Collection[Person], bot: bool = False) -> Person:
        """The one of this browser's people whom it claims, or if they are `taken`, someone new."""
        if linked := self.follow_link(key, claim.code):
            claim = Claim(linked.id)
        elif claim.person in self.heirs:
            claim = Claim(self.heirs[claim.person])
        meant = self._meant_by(key, claim)
        if not (person := next((each for each in meant if each not in taken), None)):
            return self._create(key, Claim() if meant and claim.person else claim, bot)
        if claim.picture and claim.person != person.id and claim.name == person.name:
            self.describe(person, picture=claim.picture)
        return person

    def link_for(self, person: Person) -> str:
        """Its code, which is the same until it has been used or the game stops."""
        unused = (link for link, each in self.links.items() if each is person and not link.used_by)
        link = next(unused, None) or Link(new_secret())
        self.links = dict([*list(self.links.items())[-MAX_LINKS:], (link, person)])
        return link.code

    def follow_link(self, key: str, code: str) -> Person | None:
        """It works for one browser. That one may ask again, in case it missed the answer."""
        if key and (person := self.links.pop(Link(code), None)):
            self.links[Link(code, key)] = person
            self._give(person, key)
            self.unstored.discard(person)  # neither browser alone could say that they are one
            self.on_change(person)
        return self.links.get(Link(code, key)) if key else None

    def describe(self, person: Person, **details: object) -> None:
        """Set any of their fields, such as `name`."""
        if not details.items() <= vars(person).items():
            vars(person).update(details)
            self.on_change(person)

    def count_round(self, person: Person, today: int) -> None:
        """From the first, they are stored."""
        self.unstored.discard(person)
        person.rounds, person.last_seen = person.rounds + 1, today

    def forget(self, person: Person, heir: Person) -> Person:
        """Returns who they were. Wherever they are, they go on as the heir, who is nameless."""
        was, keys = replace(person), self._remove(person)
        vars(person).update(vars(heir), bot=was.bot, last_seen=was.last_seen)
        self.add(person, keys)
        self.unstored.add(person)
        self.heirs = {id: heir.id if old == was.id else old for id, old in self.heirs.items()}
        self.heirs[was.id] = person.id
        self.links = {link: each for link, each in self.links.items() if each is not person}
        return was

    def keep_only(self, in_rooms: Iterable[Person]) -> None:
        """Of those who have not played. Their browsers remember the rest."""
        for person in self.unstored.difference(in_rooms, self.links.values()):
            self._remove(person)

    def _meant_by(self, key: str, claim: Claim) -> list[Person]:
        own = self.by_browser.get(key, [])
        named = [person for person in own if person.name == claim.name]
        if claim.person == ANYONE_KNOWN:
            return (named or own)[:1]
        return [person for person in own if person.id == claim.person] if claim.person else named

    def _create(self, key: str, claim: Claim, bot: bool) -> Person:
        """Someone whom only their browser remembers keeps their id, which nobody else knows."""
        is_id = claim.person not in ("", SOMEONE_NEW, ANYONE_KNOWN)
        person = (
            Person(claim.person) if key and is_id and claim.person not in self.by_id else Person()
        )
        person.name, person.picture, person.bot = claim.name, claim.picture, bot
        self.add(person, [key])
        self.unstored.add(person)
        return person

    def _give(self, person: Person, key: str) -> None:
        keys = self.browsers_of[person]
        if key not in keys:
            keys.append(key)
            self.by_browser.setdefault(key, []).append(person)
        if len(keys) > MAX_BROWSERS:
            self._take(person, keys[0])

    def _take(self, person: Person, key: str) -> None:
        self.browsers_of[person].remove(key)
        self.by_browser[key].remove(person)
        if not self.by_browser[key]:
            del self.by_browser[key]

    def _remove(self, person: Person) -> list[str]:
        """Returns the browsers that had them."""
        keys = list(self.browsers_of[person])
        for key in keys:
            self._take(person, key)
        del self.by_id[person.id], self.browsers_of[person]
        self.by_public_id.pop(person.public_id, None)
        self.unstored.discard(person)
        return keys


# ==================================================================================================
# ROSTER: a room's screens, the people at them, and who plays next.
# ==================================================================================================

NEVER: Final = 10**15  # a room's tick that never comes
# A screen's attention. The busy are typing or choosing, and a page that is away is hidden.
LOOKING, BUSY, AWAY = "looking", "busy", "away"


class Patience:
    """How long a screen may keep others waiting, in all. Each time costs at least a second."""

    def __init__(self, ticks: int) -> None:
        self.left, self.deadline = ticks, NEVER

    def ticks_left(self, now: int) -> int:
        return max(0, min(self.left, self.deadline - now))

    def spend_if(self, spending: bool, now: int) -> None:
        if spending and self.deadline == NEVER:
            self.deadline = now + self.ticks_left(now)
        elif not spending and self.deadline != NEVER:
            self.left, self.deadline = min(self.deadline - now, self.left - SECOND), NEVER


class Role(Enum):
    PLAYER = auto()
    PROGRAM = auto()
    BIG_SCREEN = auto()


class Hello(NamedTuple):
    """What a screen says of itself, each time that it connects."""

    key: str = ""
    claim: Claim = Claim()
    role: Role = Role.PLAYER
    ticket: str = ""
    wants_seat: bool = True
    attention: str = LOOKING
    is_host: bool = False
    pressed_ready: bool = True


class Absence(NamedTuple):
    since: int
    on_purpose: bool


# A sentence in parts, to be worded for each reader: text, a number of seconds, or people to name.
Words = Sequence["str | int | Sequence[Member]"]


@dataclass(eq=False)
class Notice:
    """One sentence on why something happened. It goes as soon as it no longer `holds`."""

    words: Words
    holds: Callable[[], bool]
    member: Member | None = None  # whom it speaks to, if not the whole screen
    deadline: int = NEVER

    def is_true(self, screen: Screen, now: int) -> bool:
        is_heard = self.member is None or self.member in screen.members
        return is_heard and now < self.deadline and self.holds()


@dataclass(eq=False)
class Screen:
    """One page or program. Its ticket and its browser's token bring it back, on any connection."""

    key: str  # its browser's; with none, no records are kept
    role: Role = Role.PLAYER
    ticket: str = field(default_factory=new_secret)
    members: list[Member] = field(default_factory=list)
    attention: str = LOOKING
    is_host: bool = False
    pressed_ready: bool = False  # or Rematch; a round uses it up
    waits_for_friend: bool = False
    notice: Notice | None = None
    absence: Absence | None = None
    gone: bool = False  # absent past its deadline, so that nobody waits for it
    patience: Patience = field(default_factory=lambda: Patience(0))
    # What it may send. They are not its connection's, or reconnecting would refill them.
    messages: Allowance = field(default_factory=lambda: Allowance(MESSAGE_RATE))
    lookups: Allowance = field(default_factory=lambda: Allowance(LOOKUP_RATE))
    chatter: Allowance = field(default_factory=lambda: Allowance(CHAT_RATE))

    @property
    def here(self) -> bool:
        return self.absence is None

    @property
    def is_looking(self) -> bool:
        return self.here and self.attention == LOOKING

    @property
    def is_ready(self) -> bool:
        return self.pressed_ready and self.is_looking

    @property
    def has_failed(self) -> bool:
        return self.absence is not None and not self.absence.on_purpose

    @property
    def own(self) -> Member | None:
        """The first at it, whose page it is. A big screen is nobody's."""
        return self.members[0] if self.members and self.role is not Role.BIG_SCREEN else None

    @property
    def is_shared(self) -> bool:
        return self.role is Role.BIG_SCREEN or len(self.members) > 1

    def people(self) -> list[Person]:
        return [member.person for member in self.members]

    def named(self, id: int) -> list[Member]:
        if members := [member for member in self.members if member.id == id]:
            return members
        raise Refusal("not-now", "That player is not on this page.")

    def remembered_until(self, rules: RoomRules) -> int:
        if not self.absence:
            return NEVER
        return self.absence.since + (rules.memory_ticks if self.has_failed else rules.grace_ticks)

    def deadline(self, rules: RoomRules) -> int:
        """When it will have been absent for too long."""
        if self.here or self.gone:
            return NEVER
        out_of_patience = self.patience.deadline if self.has_failed else NEVER
        return min(self.remembered_until(rules), out_of_patience)


def absent_screen(key: str = "") -> Screen:
    return Screen(key, absence=Absence(0, on_purpose=True), gone=True)


@dataclass(eq=False)
class Member:
    """A person in one room. `id` is their number there."""

    id: int
    person: Person
    screen: Screen
    device: str = ""  # the screen's own word for what they steer with
    label: str = ""
    mark: str = ""
    look: int | None = None  # the colour that they keep, in a room with many seats
    has_played: bool = False
    is_idle: bool = False  # never steered in their last round, and has pressed nothing since

    @property
    def here(self) -> bool:
        return self.screen.absence is None

    @property
    def bot(self) -> bool:
        return self.screen.role is Role.PROGRAM


def screens_of(members: Iterable[Member]) -> set[Screen]:
    return {member.screen for member in members}


def pick_teams(strengths: Sequence[float], rng: random.Random) -> list[int]:
    """Each player's team, 0 or 1: one of the most even splits into halves."""
    players = range(len(strengths))
    halves = [h for h in combinations(players, len(players) // 2) if len(players) % 2 or 0 in h]
    rng.shuffle(halves)  # so that of equals, any may be drawn
    halves.sort(key=lambda half: abs(sum(strengths) - 2 * sum(strengths[p] for p in half)))
    [half] = rng.choices(halves[: len(SPLIT_ODDS)], SPLIT_ODDS[: len(halves)])
    return [int(player not in half) for player in players]


def with_cpus_in_teams(teams: Iterable[int], cpus: int) -> list[int]:
    """Each CPU joins the smaller."""
    filled = list(teams)
    for _ in range(cpus):
        filled.append(int(filled.count(1) < filled.count(0)))
    return filled


def free_looks(taken: Iterable[int | None]) -> list[int]:
    return sorted(set(range(MOST_SEATS)).difference(taken))


class Roster:
    """Everyone whom a room remembers. A place in its line outlives any absence."""

    def __init__(self) -> None:
        self.screens: list[Screen] = []
        self.members: list[Member] = []  # in the order that they came
        self.line: list[Member] = []  # all who have not chosen to watch
        self.seated: list[Member] = []  # those of them who play next
        self.just_played: list[Member] = []
        self.leader: Member | None = None
        self.locked = False
        self.removed: dict[str, Member] = {}  # by their browser's key
        self._ids = count(1)

    def queue(self) -> list[Member]:
        """Those for whom the next round has no room."""
        return [m for m in self.line if m not in self.seated and not m.screen.gone]

    def is_watching(self, member: Member) -> bool:
        return member not in self.line

    def present(self) -> list[Member]:
        return [member for member in self.members if member.here]

    def waiting_for(self, players: Collection[Member]) -> list[Member]:
        """Those who are here to play, and are not among these players."""
        return [member for member in self.line if member.here and member not in players]

    def member_for(self, person: Person | None) -> Member | None:
        return next((member for member in self.members if member.person is person), None)

    # ---- Coming and going

    def holder_of(self, hello: Hello) -> Screen | None:
        own = (screen for screen in self.screens if screen.key == hello.key)
        return next((s for s in own if secrets.compare_digest(s.ticket, hello.ticket)), None)

    def needs_person(self, hello: Hello) -> bool:
        """A big screen has none, and a screen that comes back has those that it left with."""
        screen = self.holder_of(hello)
        return hello.role is not Role.BIG_SCREEN and not (screen and screen.members)

    def in_use(self, key: str) -> list[Person]:
        """Those who are at a page of this browser that is showing. Another such is someone else."""
        own = (member for member in self.present() if member.screen.key == key)
        return [member.person for member in own if member.screen.attention != AWAY]

    def admit(self, hello: Hello, person: Person | None) -> Screen:
        """The screen that this hello is from: one that is known, or else a new one."""
        member = self.member_for(person)
        if member and member.here and hello.attention == AWAY and not hello.claim.code:
            raise Refusal("replaced", "You are playing in another tab, or on another device.")
        if screen := self.holder_of(hello):
            return screen
        if not hello.is_host:
            self._check_door(hello.key, person)
        if screen := self._left_behind(hello.key, person):
            screen.ticket = new_secret()  # the old tab may wake
            return screen
        if not hello.is_host:
            self.make_room()
        self.screens.append(Screen(hello.key))
        return self.screens[-1]

    def _check_door(self, key: str, person: Person | None) -> None:
        if key in self.removed or any(m.person is person for m in self.removed.values()):
            raise Refusal("removed", "You were removed from this room.")
        has_been_here = key and any(screen.key == key for screen in self.screens)
        if person or not has_been_here:
            self.check_lock(person, "locked")

    def check_lock(self, person: Person | None, code: str) -> None:
        if self.locked and not self.member_for(person):
            raise Refusal(code, "This room is locked. Its leader can unlock it, under More.")

    def _left_behind(self, key: str, person: Person | None) -> Screen | None:
        """This person's page in this browser, or with no person, its big screen that has gone."""
        for screen in self.screens:
            is_theirs = screen.own and screen.own.person is person
            is_spare = not person and screen.role is Role.BIG_SCREEN and not screen.here
            if key and screen.key == key and (is_theirs or is_spare):
                return screen
        return None

    def make_room(self) -> None:
        """For one more visitor. Whoever has been absent longest is forgotten, if need be."""
        if sum(len(screen.members) or 1 for screen in self.screens) < MAX_ROOM_VISITORS:
            return
        spared = screens_of(self.seated + self.just_played)
        absences = {s: s.absence for s in self.screens if s.absence and s not in spared}
        if not absences:
            raise Refusal("full", f"This room is full ({MAX_ROOM_VISITORS} visitors).")
        self.forget(min(absences, key=absences.__getitem__))

    def add(self, person: Person, screen: Screen, device: str = "") -> Member:
        """A person is in a room once, so they bring their turn from any other screen."""
        if not (member := self.member_for(person)):
            self.members.append(member := Member(next(self._ids), person, screen))
        elif member.screen is screen:
            return member
        else:
            member.screen.members.remove(member)
        member.screen, member.device = screen, device
        screen.members.append(member)
        return member

    def replace(self, old: Member, person: Person) -> None:
        """Someone else takes over their controls, and with those their place and the lead."""
        screen = old.screen
        new = self.add(person, screen, old.device)
        screen.members = [new if m is old else m for m in screen.members if m is not new]
        self.line = [new if m is old else m for m in self.line if m is not new]
        self.members = [new if m is old else m for m in self.members if m is not new]
        if self.leader is old:
            self.leader = new

    def part(self, member: Member) -> None:
        self.leave_line(member)
        member.screen.members.remove(member)
        self.members.remove(member)

    def forget(self, screen: Screen) -> None:
        for member in list(screen.members):
            self.part(member)
        self.screens.remove(screen)

    # ---- Who plays next

    def join_line(self, member: Member) -> None:
        """At the back, but ahead of those who have only just played."""
        if member not in self.line:
            self.line = sorted([*self.line, member], key=self.just_played.__contains__)

    def leave_line(self, member: Member) -> None:
        if member in self.line:
            self.line.remove(member)

    def leave_behind(self, member: Member) -> None:
        """They have walked away, so any lead goes to someone who plays."""
        self.leave_line(member)
        if self.leader is member:
            self.leader = None

    def take_seats(self) -> None:
        """In the order that they came, so that each keeps their corner and their colour."""
        first = [member for member in self.line if not member.screen.gone][:MOST_SEATS]
        self.seated = [member for member in self.members if member in first]
        worn: list[int | None] = []
        for member in self.seated:
            if member.look is None or member.look in worn:
                unowned = free_looks(m.look for m in self.members if not m.screen.gone)
                member.look = (unowned or free_looks(m.look for m in self.seated))[0]
            worn.append(member.look)

    def begin_round(self) -> None:
        self.just_played = self.seated
        self.line.sort(key=self.just_played.__contains__)
        for member in self.just_played:
            member.has_played, member.screen.pressed_ready = True, False

    def choose_leader(self) -> None:
        """The leader stays, or else the first player to come. A program never leads a person."""
        able = sorted((m for m in self.members if not m.screen.gone), key=self.is_watching)
        people = [member for member in able if not member.bot]
        if self.leader not in (people or able):
            self.locked &= bool(people)  # or nobody could be asked to unlock it
            self.leader = next(iter(people or able), None)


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
REMOVED: Final = Forfeit("removed", "got removed")


class SteeringPlan:
    """A player's steers by tick. Each press gets a tick of its own, so no tap is lost.

    The page keeps the same plan to predict from; a test holds the two to the same answers.
    """

    def __init__(self) -> None:
        self.changes = [(AT_ONCE, AT_ONCE, STOP)]  # stamp, the tick it falls due, steer

    def add(self, steer: str, stamp: int) -> bool:
        """Returns whether it changed the plan."""
        changes, before = self.changes, self.changes[-1]
        while changes[-1][0] > stamp:
            changes.pop()
        _, last_due, last_steer = changes[-1]
        if steer != last_steer:
            free = last_due + 1 if last_steer in DIRECTIONS else last_due
            due = min(max(stamp, free), stamp + INPUT_BACKLOG_TICKS)
            while changes and changes[-1][1] >= due:
                changes.pop()
            changes.append((stamp, due, steer))
        return changes[-1] is not before

    def take(self, tick: int) -> str:
        """The steer for this tick. Earlier ticks are forgotten."""
        while len(self.changes) > 1 and self.changes[1][1] <= tick:
            del self.changes[0]
        return self.changes[0][2]


@dataclass(slots=True)
class Steered:
    """A change to a seat's plan. The other players' pages hear of it before its tick is played."""

    seat: int
    steer: str
    stamp: int


class Outcome(NamedTuple):
    reason: str  # time, stopped, or a forfeit's
    places: list[int]
    win_counts: bool  # in tallies and records
    forfeited: Sequence[int]  # seats
    winners: Sequence[int]  # one seat, those of a team, or none

    def counted_winners(self) -> Sequence[int]:
        return self.winners if self.win_counts else ()

    def beaten_by(self, seat: int, sides: Sequence[int]) -> list[int]:
        """The seats of each side that came behind it. One who left is still of their side."""
        level_or_ahead = {
            sides[other] for other, at in enumerate(self.places) if at <= self.places[seat]
        }
        behind = [other for other, side in enumerate(sides) if side not in level_or_ahead]
        return behind if self.win_counts else []


def outcome_of(round: Round, reason: str, forfeited: Sequence[int], win_counts: bool) -> Outcome:
    """Those who forfeit lose, whatever the score. A round that was stopped has no winner."""
    places = round.places(range(len(round.players)) if reason == "stopped" else forfeited)
    return Outcome(reason, places, win_counts, forfeited, round.winners(places))


def headline_for(round: Round, places: list[int], reason: str = "time") -> str:
    if len(places) == 1 or round.mode.together:
        return "YOUR SCORE"
    if not (winners := round.winners(places)):
        return "TIE" if reason == "time" else "NOBODY WINS"
    if round.teams():
        return f"{TEAM_NAMES[round.sides[winners[0]] % len(TEAM_NAMES)].upper()} WIN"
    return f"PLAYER {winners[0] + 1} WINS"


class Play:
    """A match's round, and what controls each seat: people first, then CPUs."""

    def __init__(self, match: Match, players: list[Member], in_series: bool = False) -> None:
        self.match, self.players, self.round = match, players, Round(match)
        self.in_series, self.humans = in_series, [member for member in players if not member.bot]
        self.plans = {member: SteeringPlan() for member in players}
        self.cpus = [
            Cpu(self.round, n, seat.level) for n, seat in enumerate(match.seats) if seat.level
        ]
        self.kind = "duel" if len(players) > 1 else "cpu" if self.cpus else "solo"
        self.clock = -match.rules.countdown_ticks  # the round's tick, once it is past zero
        self.inputs: list[str] = []
        self.steered: set[Member] = set()
        self.forfeits: dict[Member, Forfeit] = {}

    def remaining(self) -> list[Member]:
        return [member for member in self.players if member not in self.forfeits]

    def is_decided(self) -> bool:
        if self.round.over or not self.forfeits:
            return self.round.over
        out = [self.players.index(member) for member in self.forfeits]
        sides = {side for seat, side in enumerate(self.round.sides) if seat not in out}
        return not (self.remaining() and (len(sides) > 1 or self.round.mode.together))

    def everyone(self) -> list[Member | Seat]:
        return [*self.players, *self.match.seats[len(self.players) :]]

    def was_played_out_by(self, seat: int) -> bool:
        is_idle = seat < len(self.players) and self.players[seat] not in self.steered
        return self.round.over and not (is_idle or self.round.players[seat].gone)

    def steer(self, member: Member, steer: str, stamp: int = AT_ONCE) -> list[Steered]:
        """However it is stamped, an input only chooses the steer of a tick still to come."""
        if not (plan := self.plans.get(member)):
            return []
        if steer in DIRECTIONS:
            self.steered.add(member)
        stamp = min(max(stamp, self.clock + 1), self.clock + 1 + INPUT_LEAD_TICKS)
        return [Steered(self.players.index(member), steer, stamp)] if plan.add(steer, stamp) else []

    def steers_so_far(self) -> Iterator[Steered]:
        """What brings a page that has only now come up to date with the plans."""
        for seat, plan in enumerate(self.plans.values()):
            for _, due, steer in plan.changes:
                yield Steered(seat, steer, max(due, self.clock))

    def step(self) -> None:
        self.clock += 1
        if self.clock > 0:
            self.inputs = []
            for member, plan in self.plans.items():
                self.inputs.append(GONE if member in self.forfeits else plan.take(self.clock))
            for cpu in self.cpus:
                self.inputs.append(cpu.steer())
            self.round.step(self.inputs)

    def outcome(self, counted_ticks: int) -> Outcome:
        round, forfeited = self.round, [self.players.index(member) for member in self.forfeits]
        if round.over and all(round.players[seat].gone for seat in forfeited):
            reason = "time"
        elif self.is_decided():
            reason = list(self.forfeits.values())[-1].reason
        else:
            reason = "stopped"
        counts = round.over or round.rules.at_full_pace(self.clock) >= counted_ticks
        return outcome_of(round, reason, forfeited, counts)


# ==================================================================================================
# TALLIES: what a room's rounds add up to. They only read outcomes.
# ==================================================================================================

# The kind of event, the title for whoever has had the most, and what to call them.
TITLES: Final = (
    ("bite", "Big Mouth", "bites"),
    ("ghost", "Ghost Hunter", "ghosts eaten"),
    ("bonus", "Gold Digger", "bonus dots"),
    ("caught", "Ghost Snack", "times caught"),
)

Contender = Person | int  # a CPU is its number among the CPUs, from 1, at whatever level


def kinds_of_score(mode: str, level: str | None) -> list[str]:
    """What a score is kept under: its mode, and any. A CPU's says nothing of another level."""
    return [f"{kind} {level or ''}".strip() for kind in (mode, "any")]


@dataclass(eq=False)
class Standing:
    """How one person, or one CPU, has done in this room."""

    player: Member | Seat  # as they last played
    wins: int = 0
    points: int = 0
    look: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # of events, by kind
    scores: dict[str, list[int]] = field(default_factory=dict)  # the last few of each kind, in 90 s
    wins_in_a_row: int = 0

    def add(self, round: Round, seat: int, won: bool) -> None:
        player = round.players[seat]
        self.wins += won
        self.wins_in_a_row = self.wins_in_a_row + 1 if won else 0
        self.points += player.scored
        self.counts += player.counts
        self.look = look_of(round.match, seat)

    def note_score(self, round: Round, seat: int) -> None:
        score = round.players[seat].scored * Rules.round_ticks // round.tick
        for kind in kinds_of_score(round.match.mode, round.match.seats[seat].level):
            self.scores[kind] = [*self.scores.get(kind, []), score][-USUAL_SCORE_ROUNDS:]

    def usual_score(self, mode: str, level: str | None) -> int | None:
        """The best, so that throwing a round does not lower it."""
        of_mode, of_any = map(self.scores.get, kinds_of_score(mode, level))
        return max((of_mode or of_any or [])[-USUAL_SCORE_ROUNDS:], default=None)


class Saved(NamedTuple):
    """What the store has to say of a round."""

    bests: Sequence[int | None] = ()  # by seat
    replay: str | None = None
    day_best: tuple[str, int] | None = None  # the person and the score that a Daily run was after
    new_bests: Sequence[int] = ()  # the seats that beat a best of their own
    rivalry: Sequence[int] = ()  # of two people, how often each has beaten the other
    streak: int = 0  # days in a row of Daily


@dataclass(eq=False)
class Result:
    """A finished round, and where it left the tallies."""

    play: Play
    outcome: Outcome
    tally: list[int]  # by seat, the wins in the room's standings
    series: Counter[Standing]
    champions: list[Standing]
    series_had_head_start: bool
    saved: Saved | None = None


def contenders_of(players: Iterable[Member], cpus: int) -> list[Contender]:
    return [*(member.person for member in players), *range(1, cpus + 1)]


def contenders_in(play: Play) -> list[Contender]:
    return contenders_of(play.players, len(play.cpus))


def head_starts_for(match: Match, usual_scores: Sequence[float]) -> tuple[int, ...]:
    """By seat: its share of its side's. A side's usual score is its players' together."""
    sides, totals = MODES[match.mode].sides(match), defaultdict[int, float](float)
    for side, score in zip(sides, usual_scores, strict=True):
        totals[side] += score
    share = HEAD_START_SHARE * match.rules.round_ticks / Rules.round_ticks
    best = max(totals.values())
    return tuple(int(share * (best - totals[side]) / sides.count(side)) for side in sides)


class Tallies:
    """The room's standings, and the series that is under way."""

    def __init__(self) -> None:
        self.standings: dict[Contender, Standing] = {}
        self.series: Counter[Standing] = Counter()  # the wins of everyone who has played in it
        self.series_had_head_start = False

    def end_series(self) -> None:
        self.series, self.series_had_head_start = Counter(), False

    def wins_of(self, contender: Contender) -> int:
        return self.standings[contender].wins if contender in self.standings else 0

    def series_wins_of(self, contender: Contender) -> int:
        return self.series[self.standings[contender]] if contender in self.standings else 0

    def add(self, play: Play, outcome: Outcome, series_target: int) -> Result:
        round, winners = play.round, outcome.counted_winners()
        is_contest = len(play.players) > 1 or series_target or round.teams()
        champions: list[Standing] = []
        if is_contest and len(set(round.sides)) > 1 and play.clock > 0:
            for seat, (key, player) in enumerate(
                zip(contenders_in(play), play.everyone(), strict=True)
            ):
                standing = self.standings.setdefault(key, Standing(player))
                standing.player = player
                standing.add(round, seat, won=seat in winners)
                if play.was_played_out_by(seat):
                    standing.note_score(round, seat)
                if series_target:
                    self.series[standing] += seat in winners
                if seat in winners and 0 < series_target <= self.series[standing]:
                    champions.append(standing)
            most = max(self.series.values(), default=0)  # past the target, if that was lowered
            champions = [each for each in champions if self.series[each] == most]
            self.standings = dict(list(self.ranked().items())[:MAX_STANDINGS])
            self.series_had_head_start |= bool(series_target and play.match.head_starts)
        tally = list(map(self.wins_of, contenders_in(play)))
        result = Result(play, outcome, tally, self.series, champions, self.series_had_head_start)
        if champions:
            self.end_series()
        return result

    def forget(self, person: Person) -> None:
        if standing := self.standings.pop(person, None):
            del self.series[standing]

    def usual_scores(
        self, contenders: Sequence[Contender], mode: str, level: str | None
    ) -> list[float]:
        """Someone with no rounds has the average of the others. Empty if nobody has any."""
        known = {}
        for each in filter(self.standings.__contains__, contenders):
            score = self.standings[each].usual_score(mode, level if isinstance(each, int) else None)
            if score is not None:
                known[each] = score
        return [known.get(each, fmean(known.values())) for each in contenders] if known else []

    def ranked(self) -> dict[Contender, Standing]:
        def merit(key: Contender) -> tuple[int, int, int]:
            standing = self.standings[key]
            return self.series[standing], standing.wins, standing.points

        return {key: self.standings[key] for key in sorted(self.standings, key=merit, reverse=True)}

    def titles(self) -> Iterator[tuple[str, Standing, str]]:
        """Each goes only to someone who has more than anyone else."""
        for kind, title, what in TITLES:
            most = max((each.counts[kind] for each in self.standings.values()), default=0)
            holders = [each for each in self.standings.values() if each.counts[kind] == most]
            if most and len(holders) == 1:
                yield title, holders[0], f"{what}: {most}"


def remark_on(round: Round, outcome: Outcome) -> str:
    """Why the result is not what the points that were scored would suggest."""
    if outcome.reason != "time" or len(set(round.sides)) == 1:
        return ""
    if not any(player.scored for player in round.players):
        has_lost_all = any(player.points["dot"] for player in round.players)
        deed = "kept any points" if has_lost_all else "scored"
        return "" if outcome.winners else f"Nobody {deed}, so it is a tie."
    scored = {round.sides[player.seat]: 0 for player in round.players if not player.gone}
    for player in round.players:
        if round.sides[player.seat] in scored:
            scored[round.sides[player.seat]] += player.scored
    best = {side for side, points in scored.items() if points == max(scored.values())}
    first = {round.sides[seat] for seat, place in enumerate(outcome.places) if place == 1}
    return "" if first == best else "The head start decided it."


def consolation(round: Round, outcome: Outcome) -> list[str]:
    """By seat: a title for the one who came nearest to the most of something, and did not win."""
    titles = [""] * len(round.players)
    others = [p for p in round.players if p.seat not in (*outcome.winners, *outcome.forfeited)]
    if not (outcome.winners and others):
        return titles
    feats = [
        (player.counts[kind] / max(p.counts[kind] for p in round.players), title, player.seat)
        for kind, title, _ in (*TITLES, ("dot", "Dot Muncher", ""))
        for player in others
        if player.counts[kind]
    ]
    _, title, seat = max(feats, key=itemgetter(0), default=(0, "Good Sport", others[0].seat))
    titles[seat] = title
    return titles


# ==================================================================================================
# ROOM: one state at a time, which handles its own commands. Commands and ticks return effects.
# ==================================================================================================

CHAT_HISTORY: Final = 30


@dataclass(frozen=True)
class Settings:
    """What people have chosen for a room. The next match is made from it."""

    mode: str = Mode.name
    seconds: int | None = None  # over the host's --round-seconds
    series: int = 0  # the wins that one takes
    level: str | None = None
    teams: bool = False
    shuffle: bool = False
    relaxed: bool = False
    head_start: bool = False


class Seating(NamedTuple):
    """How large the next round is. It is never stored, and goes with whoever chose it."""

    fewest: int = FEWEST_SEATS  # that must be filled before a round starts by itself
    with_cpus: int = 0  # the size to which CPUs fill it
    chosen_by: Member | None = None


# ---- Effects: what a room asks of the server


class Signal(Enum):
    CHANGED = auto()  # send every screen its view of the room
    STEPPED = auto()  # send the round's new frame
    START = auto()  # call `start`, when there is time to make a maze
    STORE = auto()  # the settings or the standings have changed


class ChatLine(NamedTuple):
    """Send this to everyone."""

    author: Member
    text: str


class Dismiss(NamedTuple):
    """Close this screen's connection, and say why."""

    screen: Screen
    refusal: Refusal


# A Result is to be stored, and answered with `note_saved`.
Effect = Signal | ChatLine | Dismiss | Steered | Result


@dataclass(slots=True)
class Command:
    screen: Screen
    members: list[Member]  # the one that it names, or else everyone at the screen
    value: Any = None

    @property
    def member(self) -> Member:
        if not self.members:
            raise Refusal("not-now", "That player is not on this page.")
        return self.members[0]


def seconds(ticks: int) -> int:
    return math.ceil(ticks / SECOND)


# ---- States: a room is in exactly one. docs/architecture.md has the diagram.


class RoomState:
    """What every state answers, and the actions that can be taken in any."""

    phase = "lobby"  # what the protocol calls it
    pace = SECOND  # how many times a second it steps
    play: Play | None = None  # the round that is being played, or whose result is showing
    result: Result | None = None

    def __init__(self, room: Room) -> None:
        self.room, self.roster, self.rules = room, room.roster, room.room_rules

    def step(self) -> list[Effect]:
        """The work of every tick. Timers need none, as they are deadlines."""
        return []

    def settle(self) -> None:
        """Runs after each command and at each deadline, and may move the room to another state."""

    def deadline(self) -> int:
        """What screens count down to."""
        return NEVER

    def count(self) -> int | None:
        return None if self.deadline() == NEVER else seconds(self.deadline() - self.room.now)

    def players(self) -> list[Member]:
        """Those who are in a round now."""
        return []

    def waited_for(self) -> Collection[Screen]:
        """Those that have stopped a round, until it goes on."""
        return ()

    def is_wanted(self, screen: Screen) -> bool:
        """Whether others need the attention of a screen that has a seat."""
        raise NotImplementedError

    def status(self, screen: Screen) -> Words:
        """What is going on, for this screen."""
        raise NotImplementedError

    def shown_to(self, screen: Screen) -> str:
        return "round"

    def forfeit(self, members: Iterable[Member], forfeit: Forfeit) -> None:
        pass

    # Who may

    def is_seated(self, screen: Screen) -> bool:
        return any(member in self.roster.seated for member in screen.members)

    def is_playing(self, screen: Screen) -> bool:
        return screen in screens_of(self.players())

    def is_led_by(self, screen: Screen) -> bool:
        return self.roster.leader in screen.members

    def is_alone(self, screen: Screen) -> bool:
        return self.is_seated(screen) and len(self.roster.seated) == 1

    def is_in_line(self, screen: Screen) -> bool:
        return any(member in self.roster.line for member in screen.members)

    def is_watching(self, screen: Screen) -> bool:
        return bool(screen.members) and not self.is_in_line(screen)

    def is_long_wait(self, screen: Screen) -> bool:
        """Whether it waits to play behind a round that has no clock."""
        waits = self.is_in_line(screen) and not self.is_playing(screen)
        return waits and bool(self.players() and self.play and not self.play.round.mode.timed)

    def may_take_lead(self, screen: Screen) -> bool:
        return bool(screen.members) and not self.is_led_by(screen)

    def has_standings(self, screen: Screen) -> bool:
        return bool(self.room.tallies.standings) and not self.players()

    def chooses_mode(self, screen: Screen) -> bool:
        return self.is_led_by(screen) or (self.is_seated(screen) and not self.players())

    def chooses_level(self, screen: Screen) -> bool:
        return self.is_led_by(screen) or self.is_alone(screen)

    def may_get_ready(self, screen: Screen) -> bool:
        is_waiting = self.is_in_line(screen) and not self.is_playing(screen)
        return is_waiting and not screen.pressed_ready

    def is_offered_head_start(self, screen: Screen) -> bool:
        """To whoever keeps winning, and to the leader, if there would be one to give."""
        room, teams = self.room, self.room.next_teams()
        if room.settings.head_start or self.players():
            return False
        leads = self.is_led_by(screen)
        players = [m.person for m in self.roster.seated if leads or m.screen is screen]
        standings = filter(None, map(room.tallies.standings.get, players))
        is_on_a_run = any(each.wins_in_a_row >= WINS_BEFORE_OFFER for each in standings)
        is_uneven = leads and teams.count(0) != teams.count(1)
        return (is_on_a_run or is_uneven) and any(room.head_starts() or ())

    # Actions

    def get_ready(self, command: Command) -> None:
        if command.value and self.chooses_level(command.screen):
            self.room.choose(level=command.value)
        command.screen.pressed_ready = True

    def wait_for_friend(self, command: Command) -> None:
        command.screen.waits_for_friend = True

    def join_line(self, command: Command) -> None:
        for member in filter(self.roster.is_watching, command.members):
            self.roster.join_line(member)
            command.screen.pressed_ready = True

    def leave(self, command: Command) -> None:
        """With nobody else to play, leaving only ends the round."""
        alone = set(command.members).issuperset(self.roster.seated)
        if alone and self.players():
            self.forfeit(command.members, LEFT)
        else:
            self.room.stand_down(command.members)

    def choose(self, command: Command) -> None:
        self.room.choose(**command.value)

    def set_seats(self, command: Command) -> None:
        self.room.seat(command.member, fewest=command.value, with_cpus=0)

    def set_cpus(self, command: Command) -> None:
        size = len(self.roster.seated) + command.value
        if size > MOST_SEATS:
            raise Refusal("not-now", f"A round has room for {MOST_SEATS}.")
        self.room.seat(command.member, with_cpus=size if command.value else 0)

    def change_team(self, command: Command) -> None:
        room = self.room
        if not (member := next((m for m in room.teams if m.id == command.value), None)):
            raise Refusal("not-now", "That is not someone in a team.")
        teams = room.teams | {member: 1 - room.teams[member]}
        if len(set(with_cpus_in_teams(teams.values(), room.cpus()))) == 1:
            raise Refusal("not-now", "Each team needs a player. Move someone to that one first.")
        room.teams, room.teams_stand = teams, True

    def clear_standings(self, command: Command) -> None:
        room = self.room
        room.tallies = Tallies()
        room.announce(["The wins have been cleared."], lambda: room.state is self)
        room.effects.append(Signal.STORE)

    def take_lead(self, command: Command) -> None:
        self.roster.leader = command.member

    def set_lock(self, command: Command) -> None:
        self.roster.locked = command.value

    def pass_lead(self, command: Command) -> None:
        member = self._other_member(command)
        if not member.here or (member.bot and command.screen.role is not Role.PROGRAM):
            raise Refusal("not-now", "Only a person who is here can lead the room.")
        self.roster.leader = member

    def remove(self, command: Command) -> None:
        """Whoever a page belongs to goes with their whole browser, unless it is the leader's."""
        member = self._other_member(command)
        screens, key = [member.screen], member.screen.key
        if member is not member.screen.own:
            self.forfeit([member], REMOVED)
            self.roster.part(member)
            return
        if member.screen.is_host and not command.screen.is_host:
            raise Refusal("not-now", "The host cannot be removed.")
        if key and key != command.screen.key:
            screens = [screen for screen in self.roster.screens if screen.key == key]
            self.roster.removed[key] = member
        refusal = Refusal("removed", "The room's leader has removed you.")
        for screen in screens:
            self.forfeit(screen.members, REMOVED)
            self.roster.forget(screen)
            self.room.effects.append(Dismiss(screen, refusal))

    def readmit(self, command: Command) -> None:
        removed = self.roster.removed
        for key in [key for key, member in removed.items() if member.id == command.value]:
            self.roster.screens.append(screen := absent_screen(key))
            member = self.roster.add(removed.pop(key).person, screen)  # whom a lock spares
            self.roster.join_line(member)

    def _other_member(self, command: Command) -> Member:
        for member in self.roster.members:
            if member.id == command.value and member.screen is not command.screen:
                return member
        raise Refusal("not-now", "That is not another visitor in this room.")


class Lobby(RoomState):
    """Between rounds, with the last one's result on show if there is one.

    The next starts when all are ready, when someone starts it, or at the end of the one count.
    """

    def __init__(self, room: Room, result: Result | None = None) -> None:
        super().__init__(room)
        self.result, self.play = result, result.play if result else None
        self.phase = "saving" if result else "lobby"
        self.audience = {screen: screen.own for screen in self.roster.screens if result}
        self.saved_by = room.now + self.rules.save_wait_ticks
        self.is_started = False
        self.starts_at = NEVER
        self.counted_for: object = None  # who was to play what, when the count began

    def step(self) -> list[Effect]:
        return [Signal.START] if self.room.now >= self.starts_at else []

    def settle(self) -> None:
        room, seated = self.room, self.roster.seated
        if self.result and (self.result.saved or room.now >= self.saved_by):
            self.phase = "result"
        self.is_started &= bool(seated)
        if self.phase != "saving":
            self._time_the_start()

    def _time_the_start(self) -> None:
        room, seated, counted_for = self.room, self.roster.seated, self.counted_for
        self.counted_for = None
        if self.is_started or self.are_all_ready():
            self.starts_at = room.now
        elif self.has_count() and all(member.screen.is_looking for member in seated):
            self.counted_for = seated, room.settings, room.seating
            if self.counted_for != counted_for:
                self.starts_at = room.now + self.rules.solo_wait_ticks
        else:
            self.starts_at = NEVER

    def are_all_ready(self) -> bool:
        seated = self.roster.seated
        return (
            bool(seated) and not self.room.free_seats() and all(m.screen.is_ready for m in seated)
        )

    def has_count(self) -> bool:
        seated, screens = self.roster.seated, self.roster.screens
        has_big_screen = any(s.role is Role.BIG_SCREEN and not s.gone for s in screens)
        is_small = max(len(seated), self.room.seating.fewest) <= FEWEST_SEATS
        return is_small and not has_big_screen and any(map(self.is_newcomer, seated))

    def is_newcomer(self, member: Member) -> bool:
        """A program says `wait` once, to be spared a solo round."""
        waits = member.screen.waits_for_friend and (not member.bot or self.is_alone(member.screen))
        return not (member.has_played or waits)

    def deadline(self) -> int:
        return self.saved_by if self.phase == "saving" else self.starts_at

    def count(self) -> int | None:
        return None if self.starts_at == NEVER else seconds(self.starts_at - self.room.now)

    def shown_to(self, screen: Screen) -> str:
        """A newcomer is not shown other people's result."""
        saw_it = screen in self.audience and self.audience[screen] is screen.own
        played = self.play.players if self.play else []
        if not (saw_it or any(member in played for member in screen.members)):
            return "lobby"
        return "round" if self.phase == "saving" else "result"

    def is_wanted(self, screen: Screen) -> bool:
        others = [member for member in self.roster.seated if member.screen is not screen]
        has_come = screen.attention == AWAY and any(not member.has_played for member in others)
        return has_come or any(member.screen.is_ready for member in others)

    def status(self, screen: Screen) -> Words:
        seated, count = self.roster.seated, self.count()
        ready = [member for member in seated if member.screen.is_ready]
        if count is not None:
            is_solo = len(seated) + self.room.cpus() == 1
            return ["Solo starts in " if is_solo else "Starting in ", count]
        if absent := [member for member in seated if not member.here]:
            return ["Waiting for ", absent, " to come back…"]
        if self.is_alone(screen):
            is_waiting = screen.waits_for_friend and not seated[0].has_played
            return ["Waiting for a friend…"] if is_waiting else []
        if ready and self.is_seated(screen) and not screen.pressed_ready:
            return [ready, " are ready." if ready[1:] else " is ready."]
        if ready and ready != seated:
            return ["Waiting for ", [member for member in seated if member not in ready], "…"]
        return ["Waiting for more players…"] if ready else []

    # Who may

    def may_get_ready(self, screen: Screen) -> bool:
        """Alone, with no CPU, the press is Start Solo until there is a solo round to repeat."""
        if not self.is_alone(screen):
            return super().may_get_ready(screen)
        is_repeat = self.shown_to(screen) == "result" and self.play and self.play.kind == "solo"
        return bool(self.room.cpus() or is_repeat)

    def may_play_solo(self, screen: Screen) -> bool:
        return self.is_alone(screen) and self.room.mode.fewest_players == 1

    def may_start(self, screen: Screen) -> bool:
        return len(self.roster.seated) > 1

    def may_play_cpus(self, screen: Screen) -> bool:
        has_seat = 0 < len(self.roster.seated) < self.room.seating.fewest
        return has_seat and self.chooses_level(screen) and self.room.mode.allows_cpus()

    def may_wait(self, screen: Screen) -> bool:
        return self.is_alone(screen) and self.has_count()

    # Actions

    def get_ready(self, command: Command) -> None:
        super().get_ready(command)
        self.is_started |= self.is_alone(command.screen)

    def start(self, command: Command) -> None:
        """Its value is whether any CPUs stay. It waits for no failed link, and no idler."""
        if not command.value:
            self.room.seating = self.room.seating._replace(with_cpus=0)
        for member in self.roster.seated + self.roster.queue():
            member.screen.gone |= member.screen.has_failed
            if member.is_idle and not member.screen.pressed_ready:
                self.roster.leave_behind(member)
                words = "You did not steer in your last round, so the others went on without you."
                self.room.tell(member, words, partial(self.roster.is_watching, member))
        self.is_started = True

    def start_with_cpus(self, command: Command) -> None:
        self.room.choose(level=command.value)
        fewest, with_cpus, _ = self.room.seating
        self.room.seat(command.member, with_cpus=max(fewest, with_cpus))
        self.is_started = True


class InRound(RoomState):
    """What playing and pausing have in common. No round ends while one of its players is absent."""

    play: Play

    def __init__(self, room: Room, play: Play) -> None:
        super().__init__(room)
        self.play, self.pace = play, play.match.rules.pace
        self.phase = "countdown" if play.clock < 0 else "playing"

    def players(self) -> list[Member]:
        return self.play.remaining()

    def waiting(self) -> list[Member]:
        return self.roster.waiting_for(self.players())

    def absent(self) -> list[Member]:
        return [member for member in self.players() if not member.here]

    def cut_off(self) -> set[Screen]:
        """The screens for which the round pauses."""
        return {screen for screen in screens_of(self.players()) if screen.has_failed}

    def forfeit(self, members: Iterable[Member], forfeit: Forfeit) -> None:
        room, play = self.room, self.play
        if losers := [member for member in members if member in self.players()]:
            play.forfeits |= dict.fromkeys(losers, forfeit)
            room.announce(
                [losers, f" {forfeit.words}."],
                lambda: room.state.play is play and bool(room.state.players()),
                but_to=screens_of(losers),
                deadline=room.now + self.rules.news_ticks,
            )

    def give_up_on(self, members: Iterable[Member]) -> None:
        for member in members:
            self.forfeit([member], DROPPED if member.screen.has_failed else CLOSED)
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

    def finish(self) -> None:
        play, room = self.play, self.room
        if play.is_decided():
            self.give_up_on(self.absent())  # the game is stopping, and cannot wait for them
        outcome = play.outcome(self.rules.counted_ticks)
        result = room.tallies.add(play, outcome, room.settings.series if play.in_series else 0)
        for member in play.players:
            member.is_idle = play.clock > 0 and member not in play.steered
        if not room.teams_stand:
            room.teams = {}
        room.state = Lobby(room, result)
        if play.clock > 0:
            room.effects += [result, Signal.STORE]
        else:
            result.saved = Saved()

    def has_it_alone(self, screen: Screen) -> bool:
        return screens_of(self.players()) == {screen} and not self.play.is_decided()

    def may_make_way(self, screen: Screen) -> bool:
        return self.has_it_alone(screen) and len(self.players()) == 1 and bool(self.waiting())

    def may_pause(self, screen: Screen) -> bool:
        return self.has_it_alone(screen) and self.may_be_waited_for(screen)

    def may_be_waited_for(self, screen: Screen) -> bool:
        """Not when the wait would end before there was time to read why."""
        has_time = screen.patience.ticks_left(self.room.now) > self.rules.resume_ticks
        unlimited = not self.roster.waiting_for(screen.members)
        goes_on = self.is_playing(screen) and not (self.pausing() or self.play.is_decided())
        return goes_on and (has_time or unlimited)

    def is_paused_by(self, screen: Screen) -> bool:
        return screen is self.pausing()

    def pausing(self) -> Screen | None:
        return None

    def make_way(self) -> Lobby:
        """Stop one screen's round for those who wait. Its scores are kept, and nobody wins."""
        self.finish()
        self.room.state = lobby = Lobby(self.room)
        return lobby

    def start_duel(self, command: Command) -> None:
        self.make_way().is_started = True

    def pause(self, command: Command) -> None:
        self.room.state = paused = Paused(self.room, self.play)
        paused.pause(command)

    def resume(self, command: Command) -> None:
        """It is so already."""

    def is_wanted(self, screen: Screen) -> bool:
        return self.may_make_way(screen)

    def status(self, screen: Screen) -> Words:
        if absent := self.absent():
            return [absent, ": Reconnecting…"]
        if self.is_long_wait(screen):
            return ["This round has no clock."]
        only_they_end_it = self.is_playing(screen) and not self.play.round.mode.timed
        if (self.may_make_way(screen) or only_they_end_it) and (waiting := self.waiting()):
            return ["Waiting to play: ", waiting]
        return []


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


class Paused(InRound):
    """At a screen's wish, or while a player's connection is down."""

    def __init__(self, room: Room, play: Play) -> None:
        super().__init__(room, play)
        self.asked_by: Screen | None = None
        self.causes = self.cut_off()  # they pay for the count to resume, too
        self.count_ticks, self.resumes_at = self.rules.rejoin_ticks, NEVER

    @property
    def cause(self) -> str:
        return "player" if self.pausing() else "connection" if self.cut_off() else "resuming"

    def pausing(self) -> Screen | None:
        return self.asked_by if self.asked_by in screens_of(self.players()) else None

    def waited_for(self) -> Collection[Screen]:
        if self.cause == "resuming":
            return self.causes
        return [screen for screen in self.causes if self.is_paused_by(screen)]

    def pause(self, command: Command) -> None:
        self.asked_by, self.count_ticks = command.screen, self.rules.resume_ticks
        self.causes.add(command.screen)

    def resume(self, command: Command) -> None:
        if self.is_paused_by(command.screen):
            self.asked_by = None

    def go_on(self) -> None:
        room, players = self.room, self.players()
        self.causes |= self.cut_off()
        if self.pausing() and room.now >= self.deadline():
            if len(screens_of(players)) == 1:
                self.make_way()
                room.tell(players[0], "Others were waiting, so your paused round has ended.")
                return
            self.asked_by = None
        if self.cause != "resuming":
            self.resumes_at = NEVER
        elif room.now >= self.resumes_at:
            room.state = Playing(room, self.play)
        else:
            self.resumes_at = min(self.resumes_at, room.now + self.count_ticks)

    def deadline(self) -> int:
        if screen := self.pausing():
            limit = screen.patience.deadline
            return limit if limit == NEVER else limit - self.count_ticks
        return max((s.deadline(self.rules) for s in self.cut_off()), default=self.resumes_at)

    def status(self, screen: Screen) -> Words:
        count, players = self.count(), self.players()
        if count is None:
            return ["Paused."]
        if self.pausing() and len(screens_of(players)) > 1:
            who = [member for member in players if member.screen is self.asked_by]
            return ["Paused for ", who, ". Is a gamepad unplugged? ", count]
        if self.pausing():
            return ["Paused. It makes way for others in ", count]
        return [*super().status(screen), " ", count] if self.cut_off() else ["Resuming in ", count]


# ---- The room


class Room:
    """Each command changes what it must, and `settle` then works out all that follows from it."""

    def __init__(
        self, name: str, seeds: Iterator[int], rules: Rules, room_rules: RoomRules
    ) -> None:
        self.name, self.seeds, self.rules, self.room_rules = name, seeds, rules, room_rules
        self.roster, self.tallies = Roster(), Tallies()
        self.now, self.wake_at, self.forgotten_at = 0, NEVER, 0
        self.settings, self.seating = Settings(), Seating()
        self.last_match: Match | None = None  # which Shuffle follows, unless a mode has been chosen
        self.mode = Mode  # these two are of the next round
        self.teams: dict[Member, int] = {}
        self.teams_stand = False  # or else they are evened out after each round
        self.chat: deque[ChatLine] = deque(maxlen=CHAT_HISTORY)
        self.effects: list[Effect] = []
        self.state: RoomState = Lobby(self)
        self.listed: list[Member] = []  # everyone whom a screen may show

    @cached_property
    def rng(self) -> random.Random:
        """For teams. Its state is 2.5 KB, which a duel never needs."""
        return random.Random(self.name)

    def people(self) -> set[Person]:
        return {member.person for member in [*self.listed, *self.roster.members]}

    # ---- The next match

    def choose(self, **changes: Any) -> None:
        """The only way in which a room's settings change."""
        if "mode" in changes and changes["mode"] not in self.modes():
            raise Refusal("not-now", "That mode has no room for everyone who is here to play.")
        if changes.get("shuffle") and not MODES[self.settings.mode].allows_cpus():
            changes["mode"] = Mode.name  # as Shuffle begins with the chosen mode
        self.settings = replace(self.settings, **changes)
        if "mode" in changes:
            self.last_match = None
        if "teams" in changes:
            self.teams = {}
        if not self.settings.series:
            self.tallies.end_series()
        self.effects.append(Signal.STORE)

    def seat(self, chooser: Member, **changes: Any) -> None:
        self.seating = self.seating._replace(chosen_by=chooser, **changes)

    def modes(self) -> list[str]:
        """Those that have room for everyone who is seated."""
        seated = len(self.roster.seated)
        return [name for name, mode in MODES.items() if seated <= mode.most_players]

    def cpus(self) -> int:
        wanted = self.seating.with_cpus - len(self.roster.seated)
        return max(wanted, 0) if self.mode.allows_cpus() else 0

    def free_seats(self) -> int:
        return max(0, self.seating.fewest - len(self.roster.seated) - self.cpus())

    def has_too_few(self) -> bool:
        return len(self.roster.seated) + self.cpus() < self.mode.fewest_players

    def look_of(self, member: Member) -> int:
        """A duel is always yellow against cyan."""
        seated = self.roster.seated
        is_duel = len(seated) + self.cpus() <= FEWEST_SEATS and member in seated
        return seated.index(member) if is_duel else member.look or 0

    def cpu_level(self) -> str:
        return self.settings.level or next(iter(SKILLS))

    def cpu_seats(self) -> list[Seat]:
        """Of several, each goes by its number alone, which fits a crowded scoreboard."""
        level, wanted = self.cpu_level(), self.cpus()
        looks = free_looks(map(self.look_of, self.roster.seated))
        if wanted == 1:
            return [Seat(0, f"CPU ({level})", True, level, look=looks[0])]
        return [
            Seat(0, f"CPU {number} ({level})", True, level, f"CPU {number}", look)
            for number, look in enumerate(looks[:wanted], 1)
        ]

    def next_teams(self) -> list[int]:
        """By seat, the people's and then the CPUs'. Empty if the next round has none."""
        if not (self.teams and self.mode.teams):
            return []
        teams = with_cpus_in_teams(map(self.teams.__getitem__, self.roster.seated), self.cpus())
        return teams if len(teams) >= FEWEST_FOR_TEAMS else []

    def round_ticks(self) -> int:
        return self.settings.seconds * SECOND if self.settings.seconds else self.rules.round_ticks

    def next_match(self, seed: int) -> Match:
        """Without any head start."""
        seats = [
            Seat(
                m.id,
                m.person.name,
                m.bot,
                None,
                m.label,
                self.look_of(m),
                m.person.public_id,
            )
            for m in self.roster.seated
        ]
        length = self.round_ticks() if self.mode.has_any_length() else self.room_rules.ranked_ticks
        rules = replace(self.rules, round_ticks=length)
        return Match(
            seed=seed,
            mode=self.mode.name,
            seats=(*seats, *self.cpu_seats()),
            rules=rules.relaxed() if self.settings.relaxed else rules,
            teams=tuple(self.next_teams()),
        )

    def usual_scores(self, cpus: int) -> list[float]:
        contenders = contenders_of(self.roster.seated, cpus)
        return self.tallies.usual_scores(contenders, self.mode.name, self.cpu_level())

    def head_starts(self) -> tuple[int, ...] | None:
        """By seat, were it on. None where none can apply, and empty with no round to go by."""
        if not (self.mode.allows_cpus() and (len(self.roster.seated) > 1 or self.next_teams())):
            return None
        usual = self.usual_scores(self.cpus())
        return head_starts_for(self.next_match(0), usual) if usual else ()

    def start(self, today: int) -> list[Effect]:
        """Separate from `tick`, so that the server can spread out the cost of many mazes."""
        settings, players = self.settings, self.roster.seated
        if self.has_too_few():
            self.mode = Mode
        seed = today if self.mode.daily else next(self.seeds)
        self.last_match = self.next_match(seed)
        if settings.head_start and any(points := self.head_starts() or ()):
            self.last_match = replace(self.last_match, head_starts=points)
        self.roster.begin_round()
        self.state = Playing(self, Play(self.last_match, players, in_series=settings.series > 0))
        return self.settle()

    def _next_mode(self) -> type[Mode]:
        """Shuffle draws another that suits the players, and the last round's, so that adding a
        CPU does not change it. One that has no room for them gives way."""
        settings, last, people = self.settings, self.last_match, len(self.roster.seated)
        if settings.shuffle and last:
            fewest = min(max(people, self.seating.with_cpus), len(last.seats))
            suitable = [
                mode
                for mode in MODES.values()
                if mode.allows_cpus()
                and mode.fewest_players <= fewest
                and people <= mode.most_players
                if mode.name != last.mode and (mode.teams or not settings.teams)
            ]
            return random.Random(last.seed).choice(suitable or [Mode])
        return MODES[settings.mode] if people <= MODES[settings.mode].most_players else Mode

    def _make_teams(self) -> None:
        seated = self.roster.seated if self.settings.teams else []
        if self.teams.keys() != set(seated) or len(set(self.next_teams())) == 1:
            # By lot under a head start, or the smaller team would be those who have been lucky.
            usual = [] if self.settings.head_start else self.usual_scores(cpus=0)
            strengths = usual or [1] * len(seated)
            teams = pick_teams(strengths, self.rng) if seated else []
            self.teams, self.teams_stand = dict(zip(seated, teams, strict=True)), False

    # ---- Screens, and the people at them

    def arrive(self, hello: Hello, person: Person | None) -> tuple[Screen, list[Effect]]:
        """A screen connects, with a person if it needs one. Raises Refusal if it may not."""
        roster = self.roster
        screen = roster.admit(hello, person)
        if not screen.members:  # whoever comes to it may be in the middle of a round
            screen.patience = Patience(self.room_rules.outage_ticks)
        if hello.role is Role.BIG_SCREEN and screen.own and not screen.is_shared:
            self.part_with(screen.own)  # whereas those who were sharing it play on there
        screen.role, screen.is_host, screen.attention = hello.role, hello.is_host, hello.attention
        screen.absence, screen.gone = None, False
        if person:
            member, screen.pressed_ready = roster.add(person, screen), hello.pressed_ready
            if hello.wants_seat:
                roster.join_line(member)
            else:
                self.stand_down([member])
        self._let_go_of_keys(screen)
        return screen, self.settle()

    def disconnect(self, screen: Screen, on_purpose: bool = False) -> list[Effect]:
        screen.absence = Absence(self.now, on_purpose)
        self._let_go_of_keys(screen)
        return self.settle()

    def add_companion(self, screen: Screen, device: str, person: Person) -> list[Effect]:
        if len(screen.members) >= MAX_SCREEN_MEMBERS:
            raise Refusal("not-now", f"One page has room for {MAX_SCREEN_MEMBERS} players.")
        self.roster.check_lock(person, "not-now")
        self.roster.make_room()
        self.roster.join_line(self.roster.add(person, screen, device))
        return self.settle()

    def hand_over(self, member: Member, person: Person) -> list[Effect]:
        """Someone else takes the controls, as a newcomer. What the first has won stays theirs."""
        if {member, self.roster.member_for(person)} & set(self.state.players()):
            raise Refusal("not-now", "Players can change only between their rounds.")
        self.roster.check_lock(person, "not-now")
        self.roster.replace(member, person)
        member.screen.notice, member.screen.pressed_ready = None, False
        return self.settle()

    def part(self, member: Member) -> list[Effect]:
        if member is not member.screen.own:
            self.part_with(member)
        return self.settle()

    def forget(self, person: Person) -> list[Effect]:
        """All that they had won and said. They are someone new by now."""
        self.tallies.forget(person)
        self.chat = deque((c for c in self.chat if c.author.person is not person), CHAT_HISTORY)
        return [*self.settle(), Signal.STORE]

    def note_attention(self, screen: Screen, attention: str) -> list[Effect]:
        screen.attention = attention
        return self.settle()

    def steer(self, member: Member, steer: str, stamp: int = AT_ONCE) -> Sequence[Steered]:
        state = self.state
        return state.play.steer(member, steer, stamp) if isinstance(state, InRound) else ()

    def say(self, member: Member, text: str) -> list[Effect]:
        member.is_idle = False
        self.chat.append(ChatLine(member, text))
        return [self.chat[-1]]

    def stand_down(self, members: Sequence[Member]) -> None:
        """They forfeit together, so that no seat is favoured, and then only watch."""
        self.state.forfeit(members, LEFT)
        for member in members:
            self.roster.leave_line(member)

    def part_with(self, member: Member) -> None:
        self.state.forfeit([member], LEFT)
        self.roster.part(member)

    def _let_go_of_keys(self, screen: Screen) -> None:
        """A connection that ends may have missed a key going up."""
        for member in screen.members:
            self.effects += self.steer(member, STOP)

    def tell(self, member: Member, words: str, holds: Callable[[], bool] = lambda: True) -> None:
        member.screen.notice = Notice([words], holds, member)

    def announce(
        self,
        words: Words,
        holds: Callable[[], bool],
        but_to: Collection[Screen] = (),
        deadline: int = NEVER,
    ) -> None:
        for screen in self.roster.screens:
            if screen.here and screen not in but_to:
                screen.notice = Notice(words, holds, deadline=deadline)

    # ---- The server's own calls

    def note_saved(self, match: Match, saved: Saved) -> list[Effect]:
        if (result := self.state.result) and result.play.match is match:
            result.saved = saved
        return self.settle()

    def stop(self) -> list[Effect]:
        """End any round where it stands, so that it is saved."""
        if isinstance(self.state, InRound):
            self.state.finish()
        return self.take_effects()

    def tick(self) -> list[Effect]:
        self.now += 1
        if self.now >= self.wake_at:
            return self.settle() + self.step(SECOND)
        return self.step(SECOND)

    def step(self, pace: int) -> list[Effect]:
        """Called that many times a second. A relaxed round has a ticker of its own."""
        effects = self.state.step() if self.state.pace == pace else []
        return effects + self.settle() if self.now >= self.wake_at else effects

    def take_effects(self) -> list[Effect]:
        effects, self.effects = self.effects, []
        return effects

    # ---- Working out what follows

    def settle(self) -> list[Effect]:
        state, roster = None, self.roster
        while state is not self.state:
            state = self.state
            self._time_absences()
            roster.take_seats()
            roster.choose_leader()
            self._drop_stale_seating()
            self.mode = self._next_mode()
            self._make_teams()
            state.settle()
        self._label()
        for screen in roster.screens:
            if screen.notice and not screen.notice.is_true(screen, self.now):
                screen.notice = None
        self.wake_at = min(at for at in self._deadlines() if at > self.now)
        return [*self.take_effects(), Signal.CHANGED]

    def _drop_stale_seating(self) -> None:
        if chooser := self.seating.chosen_by:
            is_here = chooser.here and chooser in self.roster.members
            if not (is_here or chooser in self.roster.seated):
                self.seating = Seating()

    def _time_absences(self) -> None:
        """A screen spends its patience while it keeps someone waiting, by failing or pausing."""
        now, rules, state = self.now, self.room_rules, self.state
        playing = screens_of(state.players())
        waiting = screens_of(self.roster.waiting_for([]))
        for screen in self.roster.screens:
            if screen.here and not (screen.members or screen.role is Role.BIG_SCREEN):
                screen.absence = Absence(now, on_purpose=True)
                refusal = Refusal(
                    "replaced", "You are now playing in another tab, or on another device."
                )
                self.effects.append(Dismiss(screen, refusal))
            elif screen.here and screen not in playing:
                screen.patience = Patience(rules.outage_ticks)
            elif not screen.gone:
                keeps_others = any(other is not screen for other in waiting)
                is_stopped = screen.has_failed or screen in state.waited_for()
                screen.patience.spend_if(keeps_others and is_stopped, now)
                screen.gone = now >= screen.deadline(rules)
        remembered = (screen.remembered_until(rules) for screen in self.roster.screens)
        self.forgotten_at = max(remembered, default=0)

    def _label(self) -> None:
        """Everyone whom the room may list is told apart from the rest."""
        play, result, roster = self.state.play, self.state.result, self.roster
        standings = [*self.tallies.standings.values(), *(result.series if result else ())]
        self.listed = [
            *(member for member in roster.members if not member.screen.gone),
            *(play.players if play else ()),
            *(each.player for each in standings if isinstance(each.player, Member)),
            *(line.author for line in self.chat),
            *roster.removed.values(),
        ]
        by_arrival = sorted(self.listed, key=lambda m: m.id or math.inf)  # a stored standing has 0
        labels = labels_of(member.person for member in by_arrival)
        marks = marks_of(labels.values())
        for member in self.listed:
            member.label, member.mark = labels[member.person], marks[labels[member.person]]

    def _deadlines(self) -> Iterator[int]:
        """Each tick at which something may end, or a count on a screen goes down."""
        if (counted_to := self.state.deadline()) != NEVER:
            yield self.now + ((counted_to - self.now) % SECOND or SECOND)
        for screen in self.roster.screens:
            yield screen.deadline(self.room_rules)
            yield screen.patience.deadline - self.room_rules.resume_ticks  # too late to pause
            yield screen.notice.deadline if screen.notice else NEVER
        yield NEVER


# ==================================================================================================
# MEMORY: what a room is remembered by, once everyone has left or the game has stopped.
# ==================================================================================================

DAILY_ROOM: Final = re.compile("daily-[0-9a-f]{6}")  # one visitor's own, which /daily makes
# Each setting's key in the stored text, and the values that it may have.
STORED_SETTINGS: Final[dict[str, tuple[str, Collection[object]]]] = {
    "mode": ("mode", MODES),
    "seconds": ("seconds", (None, *ROUND_SECONDS)),
    "series": ("series", SERIES_WINS),
    "level": ("cpu_level", (None, *SKILLS)),
    "teams": ("in_teams", (False, True)),
    "shuffle": ("shuffle", (False, True)),
    "relaxed": ("relaxed", (False, True)),
    "head_start": ("head_start", (False, True)),
}


class StoredRoom(NamedTuple):
    text: str  # its settings, standings and series, as JSON
    was_played: bool


def dump_room(room: Room) -> StoredRoom:
    tallies = room.tallies
    standings = [
        {
            "key": each.player.name if isinstance(each.player, Seat) else each.player.person.id,
            "cpu": isinstance(each.player, Seat),
            "series": tallies.series[each],
            **{name: value for name, value in vars(each).items() if name != "player"},
        }
        for each in islice(tallies.ranked().values(), MAX_STORED_STANDINGS)
    ]
    stored = {key: getattr(room.settings, name) for name, (key, _) in STORED_SETTINGS.items()}
    stored |= {"series_is_won": False, "standings": standings}  # one that is won is over
    stored["series_had_head_start"] = tallies.series_had_head_start
    was_played = any(each.wins or each.points for each in tallies.standings.values())
    return StoredRoom(json.dumps(stored), was_played)


def restore_room(room: Room, text: str, people: People) -> None:
    """Into a new room. If the text is damaged it raises anything, and changes nothing."""
    stored = {"head_start": False} | json.loads(text)  # 1.2 had none
    tallies, chosen = Tallies(), {}
    for name, (key, options) in STORED_SETTINGS.items():
        chosen[name] = {option: option for option in options}[stored[key]]
    for row in stored["standings"]:
        restore_standing(tallies, row, people)
    settings = Settings(**cast(dict[str, Any], chosen))
    tallies.series_had_head_start = bool(stored.get("series_had_head_start"))
    has_champion = any(wins >= settings.series for wins in tallies.series.values())
    if stored.get("series_is_won", has_champion):
        tallies.end_series()
    room.tallies, room.settings = tallies, settings


def restore_standing(tallies: Tallies, row: dict[str, Any], people: People) -> None:
    """Release 1.2 may have stored several rows for one person or CPU, which are added up."""
    wins, points, series, look = (int(row[key]) for key in ("wins", "points", "series", "look"))
    scores = {mode: list(map(int, each)) for mode, each in row.get("scores", {}).items()}
    if not all(0 <= n < 10**9 for n in chain((wins, points, series), *scores.values())):
        raise ValueError("no standing has such a number")
    if row["cpu"]:
        number = int("".join(filter(str.isdigit, row["key"])) or 1)
        standing = tallies.standings.setdefault(number, Standing(Seat(name=row["key"])))
    elif person := people.by_id.get(row["key"]):
        member = Member(0, person, absent_screen())
        standing = tallies.standings.setdefault(person, Standing(member))
    else:
        return
    standing.wins, standing.points = standing.wins + wins, standing.points + points
    standing.look, standing.scores = look % MOST_SEATS, scores
    standing.wins_in_a_row = int(row.get("wins_in_a_row", 0))
    standing.counts.update({kind: int(times) for kind, times in row["counts"].items()})
    tallies.series += Counter({standing: series})


# ==================================================================================================
# PROTOCOL: every message, parsed and built. docs/protocol.md describes them for client authors.
# ==================================================================================================

PROTOCOL_VERSION: Final = 1
MAIN_ROOM: Final = "main"
PEOPLE_LISTED: Final = 16
STANDINGS_LISTED: Final = 8
PODIUM_STEPS: Final = 3
NAMES_LISTED: Final = 3  # in one sentence
DIRECTORY_LISTED: Final = 500
ROOMS_LISTED: Final = 30
SECRET_PATTERN: Final = re.compile(r"[A-Za-z0-9_-]{16,128}")
PERSON_PATTERN: Final = re.compile(rf"{SOMEONE_NEW}|{ANYONE_KNOWN}|[0-9a-f/]{{9,80}}")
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
        if self.get("ready", bool, default):
            return LOOKING
        why = self.optional_choice("why", ("new", BUSY, AWAY)) or AWAY
        return LOOKING if why == "new" else why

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

    def profile(self) -> dict[str, str]:
        """A name and a picture, as far as they are given."""
        pixels = f"{PICTURE_SIDE} x {PICTURE_SIDE} RGB pixels in base64"
        details = {
            "name": self.words("name", MAX_NAME_LENGTH),
            "picture": self.matching("picture", PICTURE_PATTERN, pixels),
        }
        return {key: value for key, value in details.items() if self.fields.get(key) is not None}

    def claim(self, unless_given: str = "") -> Claim:
        person = self.matching("person", PERSON_PATTERN, 'an id from "people", or "new"')
        return Claim(person or unless_given, code=self.secret("code"), **self.profile())


def parse_hello(text: str | bytes, host_key: str = "") -> Hello:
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
        key=token and digest_of(token),
        claim=message.claim(),
        role=Role.BIG_SCREEN if message.get("big_screen", bool, False) else role,
        ticket=message.secret("ticket"),
        wants_seat=not message.get("watch", bool, False),
        attention=message.attention(default=True),
        is_host=bool(host_key) and secrets.compare_digest(message.secret("host"), host_key),
        pressed_ready=message.fields.get("ready") is None,
    )


def parse_room_name(typed: str) -> str:
    """Letter case, width and spacing do not matter: "Game Night" is game-night."""
    name = "-".join(unicodedata.normalize("NFKC", typed).casefold().split())
    if len(name) > MAX_ROOM_NAME_LENGTH:
        raise Refusal("bad-room", f"A room's name has at most {MAX_ROOM_NAME_LENGTH} characters.")
    if not all(letter in "-_" or unicodedata.category(letter)[0] in "LMN" for letter in name):
        raise Refusal("bad-room", "A room's name may hold only letters, digits, spaces, - and _.")
    return name if is_visible(name) else MAIN_ROOM


# ---- To clients


@cache
def rules_view(rules: Rules, room_rules: RoomRules) -> Json:
    """What a client needs in order to draw, predict and explain the game. Do not change it."""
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
                "picture": mode.picture,
                "hints": mode.hints,
                "explanations": mode.explanations,
                "most_players": mode.most_players,
                "teams": mode.teams,
                "daily": mode.daily,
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
        "team_names": TEAM_NAMES,
        "seat_counts": SEAT_COUNTS,
        "round_seconds": ROUND_SECONDS,
        "series_wins": SERIES_WINS,
        "name_length": MAX_NAME_LENGTH,
        "room_name_length": MAX_ROOM_NAME_LENGTH,
        "chat_length": MAX_CHAT_LENGTH,
        "chat_lines": CHAT_HISTORY,
        "picture_side": PICTURE_SIDE,
        "replay_bytes": MAX_REPLAY_BYTES,
    }


def status_view(round: Round) -> Json:
    """The parts of a round that seldom change. Each timer is the tick at which it ends."""
    status: Json = {
        "out": [player.out_until for player in round.players],
        "safe": [player.safe_until for player in round.players],
        "frozen": [player.frozen_until for player in round.players],
        "scared": [ghost.scared_until for ghost in round.ghosts],
        "home": [ghost.home_until for ghost in round.ghosts],
        "pellets": list(round.pellets.values()),
        **round.mode.status(),
    }
    if type(round.mode).controls is not Mode.controls:
        controls = round.mode.controls()
        status["curse"] = "".join([controls.get(way, way) for way in DIRECTIONS])
    return status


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
        "rules": asdict(round.rules) | {"tick_ms": 1000 / round.rules.pace},
        "looks": [look_of(match, seat) for seat in range(len(match.seats))],
        "voices": [seat.public_id for seat in match.seats],
        "teams": round.teams(),
        "head_starts": match.head_starts or None,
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
    marks = list(map(mark_of, play.everyone()))
    return {"type": "round", **setup, "pictures": pictures, "marks": marks, "replay": replay}


def steer_text(change: Steered) -> str:
    """Like a frame, it is frequent enough to be short, and formatted directly."""
    return f'{{"type":"steer","of":[{change.seat},"{change.steer}",{change.stamp}]}}'


def names_view(player: Member | Seat) -> Json:
    if isinstance(player, Seat):
        return {"id": 0, "name": player.name, "label": player.label or player.name}
    return {"id": player.id, "name": player.person.name, "label": player.label}


def mark_of(player: Member | Seat) -> str:
    """A CPU wears its number."""
    return player.mark if isinstance(player, Member) else "C" + (player.label or "1")[-1]


def face_view(person: Person | None) -> Json:
    """`face` changes with their picture, and is 0 for none. /faces/VOICE has the picture."""
    if not person:
        return {"voice": "", "face": 0}
    return {"voice": person.public_id, "face": zlib.crc32(person.picture.encode())}


def player_view(seat: int, member: Member) -> Json:
    return {"type": "player", "seat": seat, **names_view(member), "picture": member.person.picture}


def names_of(members: Sequence[Member], reader: Screen | None) -> list[str | Json]:
    """A long list is cut short, so that its sentence fits a phone."""
    you = reader.own if reader and not reader.is_shared else None
    names: list[str | Json] = ["you" if m is you else {"name": m.label} for m in members]
    if len(names) > NAMES_LISTED:
        return ["you" if you in members else names[0], f" and {len(names) - 1} others"]
    *others, last = names or ["nobody"]
    listed = [part for name in others for part in (", ", name)][1:]
    return [*listed, " and ", last] if others else [last]


def parts_of(words: Words, reader: Screen | None = None) -> list[str | Json]:
    """Text, with names and counts set apart, so that a page need not search for them."""
    parts: list[str | Json] = []
    for word in words:
        if isinstance(word, int):
            parts.append({"count": f"{word} s"})
        else:
            parts += [word] if isinstance(word, str) else names_of(word, reader)
    return parts


def text_of(parts: Iterable[str | Json]) -> str:
    return "".join(part if isinstance(part, str) else "".join(part.values()) for part in parts)


def score_view(round: Round) -> Json:
    return {
        "scores": [player.score for player in round.players],
        "breakdown": [
            {kind: [times, player.points[kind]] for kind, times in player.counts.items()}
            for player in round.players
        ],
    }


def outcome_view(round: Round, outcome: Outcome, tally: list[int]) -> Json:
    return {
        "reason": outcome.reason,
        "places": outcome.places,
        "winner": winner_of(outcome.places),
        "winners": outcome.winners,
        "forfeited": outcome.forfeited,
        "earned": outcome.win_counts,
        "tally": tally,
        "headline": headline_for(round, outcome.places, outcome.reason),
        "achieved": [round.achieved_by(player.seat) for player in round.players],
        **score_view(round),
    }


def result_view(result: Result) -> Json:
    """It closes a replay too. A page words `ending` for its own reader, from `forfeit_words`."""
    play, outcome = result.play, result.outcome
    by_words = defaultdict(list)
    for member, forfeit in play.forfeits.items():
        by_words[forfeit.words].append(member)
    endings = [text_of(parts_of([who, f" {words}."])) for words, who in by_words.items()]
    return {
        "kind": play.kind,
        **outcome_view(play.round, outcome, result.tally),
        "forfeit_words": [forfeit.words for forfeit in play.forfeits.values()],
        "ending": "The round was stopped." if outcome.reason == "stopped" else " ".join(endings),
    }


def shown_result_view(room: Room, result: Result, people: People, problem: str) -> Json:
    unsaved = "" if result.saved else "This round is not saved yet: the host's disk is slow."
    saved, series, day_best = result.saved or Saved(), result.series, None
    if saved.day_best and (holder := people.by_id.get(saved.day_best[0])):
        day_best = {"label": holder.label, "voice": holder.public_id, "score": saved.day_best[1]}
    standings = map(room.tallies.standings.get, contenders_in(result.play))
    return {
        **result_view(result),
        "remark": remark_on(result.play.round, result.outcome),
        "titles": consolation(result.play.round, result.outcome),
        "series": [series[each] if each else 0 for each in standings] if series.total() else None,
        **saved._asdict(),
        "day_best": day_best,
        "problem": problem or unsaved,
        "champion": champion_view(room, result) if result.champions else None,
    }


def room_view(room: Room, people: People, problem: str) -> Json:
    """What every screen is told alike. Each one's copy also has its own `you_view`."""
    state, roster, settings, queue = room.state, room.roster, room.settings, room.roster.queue()
    seated, in_line = roster.seated, set(roster.line)
    members = [*seated, *queue, *(m for m in roster.present() if m not in in_line)]
    players: list[Member | Seat] = [*seated, *(cpus := room.cpu_seats())]
    teams = dict(zip(players, room.next_teams(), strict=False))
    result = pause = None
    if state.result and state.phase == "result":
        result = shown_result_view(room, state.result, people, problem)
    if isinstance(state, Paused):
        pause = {"cause": state.cause, "seconds": state.count()}
    return {
        "type": "room",
        "phase": state.phase,
        "mode": room.mode.name,
        "length": room.round_ticks(),
        "series": settings.series,
        "level": settings.level,
        "everyone": True,
        "teams": settings.teams,
        "teams_stand": bool(teams) and room.teams_stand,
        "shuffle": settings.shuffle,
        "relaxed": settings.relaxed,
        "head_start": settings.head_start,
        "head_starts": room.head_starts(),
        "locked": roster.locked,
        "leader": roster.leader and roster.leader.id,
        "standings": [standing_view(room, s, room.tallies.series) for s in shown_standings(room)],
        "seats": [member.id for member in seated] + [None] * (len(cpus) + room.free_seats()),
        "cpus": [cpu_view(room, n, cpu, teams.get(cpu)) for n, cpu in enumerate(cpus, 1)],
        "queue": [member.id for member in queue],
        "crowd": len(members),
        "people": [member_view(room, m, teams.get(m)) for m in members[:PEOPLE_LISTED]],
        "starts_in": None if pause else state.count(),
        "pause": pause,
        "result": result,
        "problem": problem,
    }


def shown_standings(room: Room) -> list[Standing]:
    """The best first. Where not all fit, those in the seats are the ones to stay."""
    ranked, seated = room.tallies.ranked(), {member.person for member in room.roster.seated}
    shown = sorted(ranked, key=lambda key: key not in seated)[:STANDINGS_LISTED]
    return [standing for key, standing in ranked.items() if key in shown]


def standing_view(room: Room, standing: Standing, series: Counter[Standing]) -> Json:
    """Someone who has left and come back goes by their present number."""
    person = standing.player.person if isinstance(standing.player, Member) else None
    member = room.roster.member_for(person)
    return {
        **names_view(member if member and member.here else standing.player),
        **face_view(person),
        "look": standing.look,
        "mark": mark_of(standing.player),
        "wins": standing.wins,
        "series": series[standing],
        "points": standing.points,
    }


def champion_view(room: Room, result: Result) -> Json:
    """The podium has everyone in the first three places. Those who tie share one."""
    series, champions = result.series, result.champions
    titles = [
        {"title": title, "for": feat, "holder": standing_view(room, holder, series)}
        for title, holder, feat in room.tallies.titles()
    ]
    others = [each for each, _ in series.most_common() if each not in champions]
    places = dict.fromkeys(champions, 1) | {
        each: 1 + len(champions) + sum(series[other] > series[each] for other in others)
        for each in others
    }
    podium = [
        standing_view(room, each, series) | {"place": place}
        for each, place in places.items()
        if place <= PODIUM_STEPS
    ]
    crowned = [standing_view(room, each, series) for each in champions]
    return {**crowned[0], "champions": crowned, "podium": podium, "titles": titles}


def member_view(room: Room, member: Member, team: int | None) -> Json:
    screen = member.screen
    return {
        **names_view(member),
        **face_view(member.person),
        "look": room.look_of(member),
        "mark": member.mark,
        "team": team,
        "bot": member.bot,
        "page": screen.members[0].id,
        **wins_view(room, member.person),
        "played": member.has_played or member.person.rounds > 0,
        "connected": member.here,
        "ready": screen.attention == LOOKING,
        "rematch": screen.pressed_ready,
    }


def cpu_view(room: Room, number: int, cpu: Seat, team: int | None) -> Json:
    shown = {"label": cpu.label or cpu.name, "look": cpu.look, "mark": mark_of(cpu), "team": team}
    return shown | wins_view(room, number)


def wins_view(room: Room, who: Contender) -> Json:
    return {"wins": room.tallies.wins_of(who), "series": room.tallies.series_wins_of(who)}


def companions_view(screen: Screen) -> list[Json]:
    return [{**names_view(m), "device": m.device} for m in screen.members if m is not screen.own]


def status_of(room: Room, screen: Screen) -> Words:
    """Where a screen's own people stand, and then what is going on."""
    place, status = place_of(screen, room.state), room.state.status(screen)
    return [place, " ", *status] if place and status else status or [place]


def place_of(screen: Screen, state: RoomState) -> str:
    if screen.role is Role.BIG_SCREEN or state.is_playing(screen):
        return ""
    if state.is_seated(screen):
        return "Watching. You play next." if state.players() else ""
    if state.is_in_line(screen):
        return f"Only {MOST_SEATS} can play at once, so you sit the next round out."
    return "Watching."


def notice_of(room: Room, screen: Screen) -> Words:
    if notice := screen.notice:
        to_whom: Words = [[notice.member], ": "] if notice.member and screen.is_shared else []
        return [*to_whom, *notice.words]
    chosen, state = room.settings.mode, room.state
    if room.mode.name != chosen and not room.settings.shuffle and state.is_seated(screen):
        return [f"{chosen.title()} has no room for you all, so Classic is next."]
    if room.has_too_few() and state.is_seated(screen) and state.count() is not None:
        return [f"{room.mode.name.title()} needs more players, or Classic is next."]
    return []


def you_view(room: Room, screen: Screen, actions: list[str]) -> Json:
    state = room.state
    removed = room.roster.removed.values() if state.is_led_by(screen) else ()
    is_distracted = screen.attention != LOOKING
    status = parts_of(status_of(room, screen), screen)
    notice = parts_of(notice_of(room, screen), screen)
    return {
        "screen": state.shown_to(screen),
        "playing": state.is_playing(screen),
        "actions": actions,
        "modes": room.modes() if "mode" in actions else [],
        "status": text_of(status),
        "status_parts": list(filter(None, status)),
        "notice": text_of(notice),
        "notice_parts": notice,
        "companions": companions_view(screen),
        "called": is_distracted and state.is_seated(screen) and state.is_wanted(screen),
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


def people_view(room: Room, screen: Screen, people: People) -> Json:
    """For one screen only: who is at it, and who else of its browser's people could be."""
    taken = [member.person for member in room.roster.present() if member.screen.key == screen.key]
    own = people.by_browser.get(screen.key, [])
    here = [
        {
            **names_view(member),
            "person": member.person.id,
            "voice": member.person.public_id,
            "picture": member.person.picture,
            "device": member.device,
            "own": member is screen.own,
        }
        for member in screen.members
    ]
    others = [
        {"person": person.id, "name": person.name, "label": label}
        for person, label in labels_of(own[-DIRECTORY_LISTED:]).items()
        if person not in taken
    ]
    return {
        "type": "people",
        "here": here,
        "others": others[-PEOPLE_LISTED:],
        "elsewhere": [each.id for each in taken if each in own and each not in screen.people()],
        "host": screen.is_host,
    }


def directory_view(people: People) -> Json:
    """Those seen last, if there are too many to list."""
    latest = sorted(people.by_id.values(), key=lambda each: each.last_seen)[-DIRECTORY_LISTED:]
    listed = [
        {"name": person.name, "label": label, "rounds": person.rounds, "seen": person.last_seen}
        | face_view(person)
        for person, label in labels_of(latest).items()
    ]
    return {"type": "directory", "people": sorted(listed, key=lambda p: str(p["label"]).casefold())}


def forgotten_view(person: Person) -> Json:
    return {"type": "forgotten", "voice": person.public_id}


def link_view(person: Person, link: str, qr: list[str]) -> Json:
    return {"type": "link", "label": person.label, "link": link, "qr": qr}


def chat_view(line: ChatLine) -> Json:
    """`voice` stays the same across visits, for muting, and tells nothing of the token."""
    voice = line.author.person.public_id
    return {"type": "chat", **names_view(line.author), "voice": voice, "text": line.text}


def renamed_view(author: Member) -> Json:
    return {"type": "renamed", **names_view(author), "voice": author.person.public_id}


def ping_view(number: int, round_trips: list[int | None]) -> Json:
    return {"type": "ping", "id": number, "ms": round_trips}


def rooms_view(rooms: Iterable[Room]) -> Json:
    listed = [
        {
            "name": room.name,
            "crowd": len(room.roster.present()),
            "mode": room.mode.name,
            "locked": room.roster.locked,
        }
        for room in islice((r for r in rooms if not DAILY_ROOM.fullmatch(r.name)), ROOMS_LISTED)
    ]
    return {"type": "rooms", "rooms": listed}


def records_view(records: Json, people: People) -> Json:
    """The store knows people only by their ids. A row about someone forgotten is left out."""

    def named(rows: list[Json]) -> Iterator[tuple[Json, list[Person], list[str]]]:
        about = [[people.by_id.get(id) for id in row.pop("people")] for row in rows]
        labels = labels_of(person for each in about for person in each if person)
        for row, each in zip(rows, about, strict=True):
            if (known := list(filter(None, each))) == each:
                yield row, known, [labels[person] for person in known]

    def board_view(rows: list[Json]) -> list[Json]:
        return [
            row | {"name": who.name, "label": label, "picture": who.picture, "bot": int(who.bot)}
            for row, (who,), (label,) in named(rows)
        ]

    return {
        "type": "records",
        **records,
        "boards": {mode: board_view(rows) for mode, rows in records["boards"].items()},
        "champions": [row | {"label": label} for row, _, (label,) in named(records["champions"])],
        "rivals": [row | {"labels": labels} for row, _, labels in named(records["rivals"])],
    }


def error_view(refusal: Refusal) -> Json:
    return {"type": "error", "code": refusal.code, "message": str(refusal), **refusal.details}


# ==================================================================================================
# REPLAY: a round as JSON Lines, and checking such a file against the rules (docs/replays.md).
# ==================================================================================================

REPLAY_FORMAT: Final = "pacman-duel-replay"
REPLAY_VERSION: Final = 1
PACK_LINES: Final = 40
FEWEST_GHOSTS: Final = 4  # that any release has had
CPU_NAME: Final = re.compile(r"CPU (?:[0-9] )?\((\w+)\)")  # with its level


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
        packer = zlib.compressobj(level=1, wbits=13, memLevel=5)  # the default clears 256 KB first
        self.packed.append(packer.compress("".join(self.lines).encode()) + packer.flush())
        self.lines = []

    def __bytes__(self) -> bytes:
        """The file, once it is closed."""
        return b"".join(map(zlib.decompress, self.packed))


class Credit(NamedTuple):
    """Who a replay says played in one seat. Before release 1.2, nobody had a public id."""

    name: str = ""
    public_id: str = ""


Renaming = Callable[[Credit], Credit]


def renamed_header(line: bytes, rename: Renaming) -> bytes | None:
    """None if nobody changes, as a CPU never does. Older headers have neither voices nor labels."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        header = json.loads(line)
        players, changed = header["players"], False
        voices = header.setdefault("voices", [""] * len(players))
        labels = header.setdefault("labels", [player["name"] for player in players])
        for seat, player in enumerate(players):
            before = Credit(player["name"], voices[seat])
            is_cpu = player.get("bot") and not before.public_id and CPU_NAME.fullmatch(before.name)
            if not is_cpu and (after := rename(before)) != before:
                player["name"], voices[seat] = after
                labels[seat], changed = player["name"] or f"Player {seat + 1}", True
        return encode(header).encode() if changed else None
    return None  # it is no replay, and the viewer will say why


def renamed_replay(replay: bytes, rename: Renaming) -> bytes:
    """Names are no part of a round, so it still plays and verifies."""
    first, _, rest = replay.partition(b"\n")
    if not (header := renamed_header(first, rename)):
        return replay
    ticks, _, last = rest.rstrip().rpartition(b"\n")
    with suppress(ValueError, LookupError, TypeError):
        closing_line = json.loads(last)
        del closing_line["result"]["ending"]  # it has the old names, and a page needs none
        last = encode(closing_line).encode()
    return b"\n".join(filter(None, [header, ticks, last])) + b"\n"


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
    if "{\0" in line[:6]:
        raise BadReplay("it is saved as UTF-16, and must be UTF-8")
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


def match_of(header: Json, match: Match, length: int) -> Match:
    """With what a header gives of the pace, the refill, the teams and the head starts."""

    def by_seat(key: str) -> tuple[int, ...]:
        given = header.get(key)
        fits = isinstance(given, list) and list(map(type, given)) == [int] * len(match.seats)
        return tuple(header[key]) if fits else ()

    stated = header["rules"] if isinstance(header.get("rules"), dict) else {}
    rules = Rules() if stated.get("refill_percent") else Rules(refill_percent=0)
    rules = rules.relaxed() if stated.get("pace") == RELAXED_PACE else rules
    rules = replace(rules, round_ticks=length, longest_ticks=length)
    return replace(match, rules=rules, teams=by_seat("teams"), head_starts=by_seat("head_starts"))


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
            "state": [_, _, list(ghosts), *_],
        } if mode in MODES and MODES[mode].fewest_players <= len(who) <= MODES[mode].most_players:
            seats, kinds = (Seat(),) * len(who), max(len(ghosts) // 3, FEWEST_GHOSTS)
            round = Round(match_of(header, Match(seed, mode, seats, ghosts=kinds), length))
        case _:
            raise BadReplay(f"line {number} lacks a valid seed, mode, length, players or state")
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
    recent = {
        "places": places,
        "winners": round.winners(places),
        "achieved": [list(round.achieved_by(seat)) for seat in seats],
    }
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
    return [seat for seat in range(MOST_SEATS) if seat != result.get("winner")]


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
    # Step 2 gave a best of 0 to wins that had none.
    """
    ALTER TABLE profiles RENAME TO people;
    ALTER TABLE people RENAME key TO id;
    ALTER TABLE people ADD merged_into TEXT REFERENCES people;
    ALTER TABLE people ADD forgotten INTEGER;
    CREATE TABLE hidden_names (digest TEXT PRIMARY KEY);
    CREATE TABLE browsers (key TEXT, person TEXT REFERENCES people, PRIMARY KEY (key, person));
    INSERT INTO browsers SELECT substr(id, 1, 64), id FROM people ORDER BY rowid;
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
    CREATE TABLE rooms (name TEXT PRIMARY KEY, night TEXT, played INTEGER)
    """,
    # Ids no longer say whose they are, and whoever was merged or forgotten leaves only an heir.
    # Schema 3 only hid them, so the replays are left a sweep.
    """
    CREATE TEMP TABLE old_people AS
        WITH RECURSIVE merges (id, last) AS (
            SELECT id, id FROM people
            UNION SELECT merges.id, merged_into FROM merges JOIN people ON people.id = last
        )
        SELECT merges.id, substr(merges.id, 1, 12) || substr(merges.id, 65) AS public_id,
            CASE WHEN forgotten THEN lower(hex(randomblob(16))) ELSE last END AS heir
        FROM merges JOIN people ON people.id = last WHERE merged_into IS NULL;
    CREATE TABLE heirs (id TEXT PRIMARY KEY, heir TEXT);
    INSERT INTO heirs SELECT id, heir FROM old_people WHERE id != heir;
    INSERT OR IGNORE INTO browsers SELECT substr(id, 1, 64), id FROM people WHERE length(id) >= 64;
    UPDATE OR REPLACE browsers SET person = (SELECT heir FROM heirs WHERE id = person)
        WHERE person IN (SELECT id FROM heirs);
    CREATE TABLE new_people (
        id TEXT PRIMARY KEY, public_id TEXT, bot INTEGER, rounds INTEGER, last_seen INTEGER,
        name TEXT, picture TEXT
    );
    INSERT INTO new_people SELECT id, public_id, bot,
        (SELECT count(*) FROM rounds WHERE person = id),
        (SELECT substr(max(replay), 1, 8) FROM rounds WHERE person = id), name, picture
        FROM people JOIN old_people USING (id) WHERE id = heir ORDER BY people.rowid;
    DROP TABLE people;
    ALTER TABLE new_people RENAME TO people;
    CREATE TABLE sweeps (public_id TEXT, name_digest TEXT, merged_into TEXT);
    INSERT INTO sweeps SELECT old_people.public_id, '', ifnull(people.public_id, '')
        FROM old_people LEFT JOIN people ON people.id = heir WHERE old_people.id != heir;
    INSERT INTO sweeps SELECT '', digest, '' FROM hidden_names
        WHERE digest NOT IN (SELECT digest_of(CAST(name AS TEXT)) FROM people WHERE name NOT NULL);
    DROP TABLE hidden_names;
    DELETE FROM browsers WHERE person NOT IN (SELECT id FROM people);
    CREATE INDEX bots ON people (id) WHERE bot;
    CREATE INDEX browsers_by_person ON browsers (person);
    CREATE INDEX bests_by_group ON bests (board, against);
    CREATE INDEX rivals_by_loser ON rivals (loser);
    CREATE INDEX rivals_by_wins ON rivals (wins);
    CREATE INDEX champions_by_person ON champions (person)
    """,
    "CREATE TABLE IF NOT EXISTS sweeps (public_id TEXT, name_digest TEXT, merged_into TEXT)",
)
# Who is ranked together. Wins against the CPU count only in its own group.
BOTS: Final = "(SELECT id FROM people WHERE bot)"
GROUPS: Final = {
    "all": "true",
    "solo": f"against = 'nobody' AND person NOT IN {BOTS}",
    "people": f"against = 'people' AND person NOT IN {BOTS}",
    "cpu": f"against IN {tuple(SKILLS)} AND person NOT IN {BOTS}",
    "bots": f"person IN {BOTS}",
}
KEEP_PERSON: Final = """
    INSERT INTO people VALUES (:id, :public_id, :bot, :rounds, :last_seen, :name, :picture)
    ON CONFLICT (id) DO UPDATE
        SET (rounds, last_seen, name, picture) = (:rounds, :last_seen, :name, :picture)
"""
DROP_BROWSERS: Final = "DELETE FROM browsers WHERE person = :id"
FORGET: Final = (
    *(f"DELETE FROM {table} WHERE person = :id" for table in ("bests", "rounds", "champions")),
    DROP_BROWSERS,
    "DELETE FROM rivals WHERE winner = :id OR loser = :id",
    "DELETE FROM people WHERE id = :id",
    "UPDATE heirs SET heir = :heir WHERE heir = :id",
    "REPLACE INTO heirs VALUES (:id, :heir)",
    "INSERT INTO sweeps VALUES (:public_id, :name_digest, :merged_into)",
)
ADD_WIN_OVER: Final = """
    INSERT INTO rivals VALUES (?, ?, 1) ON CONFLICT (winner, loser) DO UPDATE SET wins = wins + 1
"""
ADD_SCORE: Final = (
    "INSERT INTO champions SELECT :id, :room, :replay WHERE :champion",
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
            AND :ranked AND :points > ifnull(best, -1)""",
)
PERSONAL_BEST: Final = """
    SELECT max(best) FROM bests WHERE (board, person, length) = (:board, :id, :length)
        AND (against = :against OR against NOT IN ('nobody', 'people') AND :against_cpu)
"""
# Each person's best run of the ranked length, and their wins at any. Among people, wins come first.
# SQLite takes the plain columns from the row that gives the `max`: of equal bests, the first.
LEADERBOARD: Final = """
    WITH runs AS (
        SELECT person, best, level, replay, made,
            max(CASE WHEN length = :length THEN best * 1e9 - made END) AS merit,
            sum(wins * (against = 'people' OR :group = 'cpu')) AS wins
        FROM bests WHERE board = :board AND {group} GROUP BY person
    ), ranks AS (
        SELECT *, row_number() OVER (
            ORDER BY wins * (:group = 'people') DESC, merit DESC, made
        ) AS rank
        FROM runs WHERE merit > 0 OR wins
    )
    SELECT person, rank, wins, person = :id AS you, level * (merit NOT NULL) AS level,
        CASE WHEN merit NOT NULL THEN best END AS best,
        CASE WHEN merit NOT NULL THEN replay END AS replay
    FROM ranks WHERE rank <= 10 OR you ORDER BY rank
"""
HAS_ROWS: Final = """
    SELECT 1 FROM bests WHERE board = :board AND {group} AND (wins OR best AND length = :length)
"""
CPU_WINS: Final = """
    SELECT against, sum(wins) FROM bests
    WHERE person = :id AND against NOT IN ('nobody', 'people') AND wins GROUP BY against
"""
RECENT_ROUNDS: Final = """
    SELECT mode, against, points, won, replay FROM rounds WHERE person = :id ORDER BY rowid DESC
"""
CHAMPIONS: Final = "SELECT person, room, replay FROM champions ORDER BY rowid DESC LIMIT 20"
# Each pair once, the asker's own first.
RIVALS: Final = """
    SELECT min(winner, loser) AS one, max(winner, loser) AS other FROM (
        SELECT * FROM rivals WHERE winner = :id OR loser = :id
        UNION SELECT * FROM (SELECT * FROM rivals ORDER BY wins DESC LIMIT 80)
    ) GROUP BY one, other ORDER BY :id IN (one, other) DESC, max(wins) DESC LIMIT 40
"""
WINS_OVER: Final = "SELECT total(wins) FROM rivals WHERE (winner, loser) = (?, ?)"
LOCK_WAIT_SECONDS: Final = 1
BACKUP_WAIT_SECONDS: Final = 30
SWEPT_AT_ONCE: Final = 500  # replays that are looked at before other saves get a turn
RECORDS_FILE: Final = "records.sqlite3"
SECRETS_FILE: Final = "secrets.json"
LINK_FILE: Final = "link.txt"  # of the game that last had the folder
DISK_BLOCK_BYTES: Final = 4096
REPLAY_NAME: Final = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}\.jsonl")


def board_of(mode: str, day: int, relaxed: bool) -> str:
    board = f"{mode} {day}" if MODES[mode].daily else mode
    return f"{board} relaxed" if relaxed else board


def unique_time() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def new_replay_name() -> str:
    return f"{unique_time()}.jsonl"


# ---- What there is to write and to read


@dataclass(eq=False)
class FinishedRound:
    """A round to save, and how far that has got."""

    room: str
    match: Match
    recording: SupportsBytes | None  # None once it is written
    replay: str = field(default_factory=new_replay_name)
    bests: list[int | None] = field(default_factory=list)  # by seat
    new_bests: list[int] = field(default_factory=list)  # seats
    remarks: Json = field(default_factory=dict)  # more fields of Saved

    def note_score(self, score: Score, best_before: int | None, remarks: Json) -> None:
        self.bests[score.seat] = max(score.points, best_before or 0) if score.ranked else None
        if score.ranked and best_before is not None and score.points > best_before:
            self.new_bests.append(score.seat)
        self.remarks |= remarks

    def saved(self) -> Saved:
        replay = None if self.recording else self.replay
        return Saved(list(self.bests), replay, new_bests=list(self.new_bests), **self.remarks)


class Score(NamedTuple):
    id: str  # the person's
    points: int
    won: bool
    round: FinishedRound
    seat: int
    against: str = "people"
    level: int = 0
    beat: Sequence[str] = ()
    champion: bool = False
    ranked: bool = True  # of the length that gives a best

    @property
    def subject(self) -> tuple[str, str]:
        return "person", self.id


class Change(NamedTuple):
    """Statements to run together. Of two with the same `subject`, only the later is needed."""

    subject: tuple[str, str]
    statements: Sequence[tuple[str, Json]]


def keeping(person: Person, keys: Iterable[str]) -> Change:
    """With every browser that has them."""
    values = asdict(person)
    browsers = [("INSERT INTO browsers VALUES (:key, :id)", values | {"key": key}) for key in keys]
    return Change(
        ("person", person.id), [(KEEP_PERSON, values), (DROP_BROWSERS, values), *browsers]
    )


def keeping_room(name: str, stored: StoredRoom | None) -> Change:
    if not stored:
        return Change(("room", name), [("DELETE FROM rooms WHERE name = :name", {"name": name})])
    statement = "REPLACE INTO rooms VALUES (:name, :text, :was_played)"
    return Change(("room", name), [(statement, stored._asdict() | {"name": name})])


class Sweep(NamedTuple):
    """Someone to take out of every replay. Only a seat that has no id goes by their name."""

    public_id: str
    name_digest: str = ""  # empty if someone else has that name too
    merged_into: str = ""  # the public id of the person whom release 1.2 made them

    def applied_to(self, credit: Credit) -> Credit:
        if not credit.public_id:
            return Credit() if digest_of(credit.name) == self.name_digest else credit
        if credit.public_id != self.public_id:
            return credit
        return Credit(credit.name, self.merged_into) if self.merged_into else Credit()


SWEEPS_DONE: Final = Change(("sweeps", ""), [("DELETE FROM sweeps", {})])
Job = FinishedRound | Score | Change


class Question(NamedTuple):
    """Which records to read."""

    person: str = ""  # the id of whoever asks
    modes: Collection[str] = tuple(MODES)
    group: str = "all"
    day: int = 0
    length: int = Rules.round_ticks
    relaxed: bool = False
    today: int = 20000101


class Stored(NamedTuple):
    """What the game keeps in memory, and reads once."""

    people: Sequence[tuple[Person, list[str]]] = ()  # with the keys of their browsers
    heirs: Sequence[tuple[str, str]] = ()
    rooms: Sequence[tuple[str, StoredRoom]] = ()  # the least recent first
    sweeps: Sequence[Sweep] = ()  # that were not finished


# ---- Files


class FolderProblem(Exception):
    """The host must see to a data folder first. The message names the file, and what to do."""


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A crash leaves the file as it was, and at most a `.part` file beside it."""
    part = path.with_name(f"{path.name}.part")
    try:
        part.touch(mode)
        with part.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def read_secrets(path: Path) -> dict[str, str]:
    """The PIN and the keys of the last run, if there was one."""
    try:
        stored = Message(path.read_bytes())
        keys = {name: stored.secret(name) for name in ("key", "host_key")}
        if all(keys.values()):
            return {"pin": stored.get("pin", str), **keys}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise FolderProblem(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    except Refusal:
        pass
    raise FolderProblem(f"{str(path)!r} is damaged. Restore it, or delete it to get new keys.")


def is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY


def lock_on(path: Path) -> sqlite3.Connection | None:
    """It lasts until the process ends, or closes the connection. None if it is not to be had."""
    lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if is_locked(error):
            return None
        raise
    return lock


def take_folder(folder: Path) -> sqlite3.Connection:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if lock := lock_on(folder / "lock"):
        return lock
    with TemporaryDirectory(dir=folder) as unused:
        if lock := lock_on(Path(unused, "lock")):
            lock.close()
            raise FolderProblem(already_running(folder))
    raise FolderProblem(f"The disk of {str(folder)!r} cannot lock files. Use a local folder.")


def already_running(folder: Path) -> str:
    where = f"on {str(folder)!r}"
    with suppress(OSError, ValueError):
        where = f"at {(folder / LINK_FILE).read_text()}"
    return f"Pac-Man Duel is already running {where} (if you pressed Ctrl+Z, type fg)."


def version_of(path: Path) -> tuple[int, int, int]:
    """It changes with the file, or with a folder's list, so that only changes need looking into."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


class Gauge:
    """Tells the host when something comes near its limit, once each time."""

    def __init__(self, path: Path, advice: str) -> None:
        self.path, self.advice, self.is_high = path, advice, False

    def note(self, used: int, limit: int) -> None:
        was_high, self.is_high = self.is_high, used >= WARNING_SHARE * limit
        if self.is_high and not was_high:
            how_full = f"{100 * used // limit} % of its limit of {limit // 10**6:,} MB"
            log.warning("%s holds %s. %s", self.path, how_full, self.advice)


class ReplayFolder:
    """A folder of replays. Nothing in it is ever deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.gauge = folder, Gauge(folder, "Move some replays away.")
        self.used = 0  # bytes
        self.counted: object = None  # the version of the folder that `used` is true of
        self.unreadable: set[Path] = set()  # of which the host has been told

    def check_space(self) -> None:
        """Raises OSError if the folder is at its limit."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        if (version := version_of(self.folder)) != self.counted:
            sizes = (entry.stat(follow_symlinks=False).st_size for entry in os.scandir(self.folder))
            self.used, self.counted = sum(max(size, DISK_BLOCK_BYTES) for size in sizes), version
        if self.used >= MAX_REPLAYS_BYTES:
            limit = f"its limit of {MAX_REPLAYS_BYTES // 10**6:,} MB"
            raise OSError(f"the replays folder is at {limit}; move some away")
        self.gauge.note(self.used, MAX_REPLAYS_BYTES)

    def add(self, name: str, replay: bytes) -> None:
        self.check_space()
        self._write(self.folder / name, replay)
        self.used += max(len(replay), DISK_BLOCK_BYTES)

    def read(self, name: str) -> bytes:
        if not REPLAY_NAME.fullmatch(name):
            raise FileNotFoundError(name)
        return (self.folder / name).read_bytes()

    def files(self) -> list[Path]:
        return [Path(entry) for entry in os.scandir(self.folder) if entry.is_file()]

    def read_or_skip(self, path: Path, only_header: bool = False) -> bytes:
        """One bad file costs only itself."""
        try:
            with path.open("rb") as file:
                return file.readline(MAX_REPLAY_LINE) if only_header else file.read()
        except OSError as error:
            if path not in self.unreadable and not isinstance(error, FileNotFoundError):
                log.warning("Skipped %a: %s.", str(path), error.strerror)
            self.unreadable.add(path)
            return b""

    def rename_in(self, path: Path, rename: Renaming) -> None:
        """Only its first line is read, unless that needs changing."""
        header = self.read_or_skip(path, only_header=True)
        if renamed_header(header, rename) and (replay := self.read_or_skip(path)):
            self._write(path, renamed_replay(replay, rename))

    def _write(self, path: Path, replay: bytes) -> None:
        was_counted = version_of(self.folder) == self.counted
        try:
            write_whole(path, replay)
        finally:
            self.counted = version_of(self.folder) if was_counted else None


# ---- The database


def connect(database: Path | str, timeout: float, uri: bool = False) -> sqlite3.Connection:
    db = sqlite3.connect(database, timeout=timeout, isolation_level=None, uri=uri)
    db.row_factory, db.text_factory = sqlite3.Row, partial(bytes.decode, errors="replace")
    return db


def schema_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= version <= len(MIGRATIONS):
        raise sqlite3.DatabaseError("the file is from a newer version of the game")
    return version


def check_for_damage(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError("the file is damaged")


def migrate(db: sqlite3.Connection, replays: ReplayFolder) -> None:
    """It changes nothing but this database."""

    def opponent_in(replay: str | None, wins: int) -> str:
        """Whom a version 1 best was scored against. With no replay to say, wins are the clue."""
        with suppress(OSError, Refusal, LookupError, TypeError):
            players = Message(replays.read(replay or "").partition(b"\n")[0]).fields["players"]
            cpu = players[-1]["bot"] and CPU_NAME.fullmatch(players[-1]["name"])
            return "nobody" if len(players) == 1 else str(cpu[1]) if cpu else "people"
        return "people" if wins else "nobody"

    db.create_function("against", 2, opponent_in)
    db.create_function("digest_of", 1, digest_of)
    version = schema_of(db)
    if version == 0 and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("the file is some other program's database")
    for number, step in enumerate(MIGRATIONS[version:], version + 1):
        for statement in (*step.split(";"), f"PRAGMA user_version = {number}"):
            db.execute(statement)
    merges = "SELECT heirs.id, heir FROM heirs JOIN people ON people.id = heir"
    for id, heir in db.execute(merges).fetchall() if version == 3 else []:
        db.execute("UPDATE rooms SET night = replace(night, ?, ?)", [f'"{id}"', f'"{heir}"'])


def stored_person(row: sqlite3.Row) -> Person:
    """As safe to show as one from a socket, whatever the file holds."""
    name, picture = UNSAFE_TEXT.sub(" ", str(row["name"] or "")), str(row["picture"])
    rounds, last_seen = (
        row[key] if type(row[key]) is int else 0 for key in ("rounds", "last_seen")
    )
    return Person(
        str(row["id"]),
        name[: 2 * MAX_NAME_LENGTH],
        picture if PICTURE_PATTERN.fullmatch(picture) else "",
        bool(row["bot"]),
        str(row["public_id"] or ""),
        rounds,
        last_seen,
    )


def about_one(row: sqlite3.Row) -> Json:
    """A row of the records, with its person's id where `records_view` looks for it."""
    fields = dict(row)
    return {"people": [fields.pop("person")], **fields}


class RecordBook:
    """People, bests and wins, in SQLite. A file that it cannot use is left exactly as it is."""

    def __init__(self, path: Path, replays: ReplayFolder) -> None:
        self.path, self.replays = path, replays
        self.gauge = Gauge(path, "Move it away to start a new one.")
        self.schema = 0  # as it was last found
        self.sound: object = None  # the version of the file that is known to be undamaged

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        """The file is made if it is missing, and brought up to date."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(connect(self.path, LOCK_WAIT_SECONDS)) as db:
            db.execute("PRAGMA secure_delete = ON")  # so that a name that is forgotten is gone
            self.schema = schema_of(db)
            if self.schema < len(MIGRATIONS):
                self._upgrade(db)
            yield db

    @contextmanager
    def open_checked(self) -> Iterator[sqlite3.Connection]:
        """For damage, which takes long in a large file, so only if another has written to it."""
        with self.open() as db:
            if version_of(self.path) != self.sound:
                check_for_damage(db)
            try:
                yield db
            finally:
                self.sound = version_of(self.path)

    def prepare_to_write(self, db: sqlite3.Connection) -> None:
        # Not WAL, which keeps commits in a second file for as long as another program has it open.
        db.execute("PRAGMA journal_mode = DELETE")
        page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
        db.execute(f"PRAGMA max_page_count = {MAX_DATABASE_BYTES // page_bytes}")

    def note_size(self, db: sqlite3.Connection) -> None:
        names = ("page_count", "freelist_count", "page_size")
        pages, free, page_bytes = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
        self.gauge.note((pages - free) * page_bytes, MAX_DATABASE_BYTES)

    def stored(self, db: sqlite3.Connection) -> Stored:
        keys = defaultdict(list)
        for key, id in db.execute("SELECT key, person FROM browsers ORDER BY rowid"):
            keys[id].append(str(key))
        people = list(map(stored_person, db.execute("SELECT * FROM people ORDER BY rowid")))
        if damaged := sum("\ufffd" in person.name for person in people):
            log.warning("In %s, %d stored names are damaged.", self.path, damaged)
        rooms = db.execute("SELECT name, night, played FROM rooms ORDER BY rowid")
        return Stored(
            [(person, keys[person.id]) for person in people],
            [(str(id), str(heir)) for id, heir in db.execute("SELECT id, heir FROM heirs")],
            [(name, StoredRoom(text, bool(played))) for name, text, played in rooms],
            [Sweep(*row) for row in db.execute("SELECT * FROM sweeps ORDER BY rowid")],
        )

    def read(self, question: Question) -> Json:
        """Each mode's top ten in one group with the asker's own row, and their history."""
        asker = {"id": question.person}
        with self.open() as db:
            rivals = [
                {"people": pair, "wins": self._wins_between(db, pair)}
                | {"you": int(question.person in pair)}
                for pair in map(list, db.execute(RIVALS, asker).fetchall())
            ]
            return {
                "boards": {mode: self._board(db, question, mode) for mode in question.modes},
                "cpu_wins": dict(db.execute(CPU_WINS, asker)),
                "recent": list(map(dict, db.execute(RECENT_ROUNDS, asker))),
                "filled": self._filled(db, question),
                "streak": self._streak(db, question.person, question.today),
                "champions": list(map(about_one, db.execute(CHAMPIONS))),
                "rivals": rivals,
            }

    def _board(self, db: sqlite3.Connection, question: Question, mode: str) -> list[Json]:
        board = board_of(mode, question.day, question.relaxed)
        values = question._asdict() | {"id": question.person, "board": board}
        query = LEADERBOARD.format(group=GROUPS[question.group])
        return list(map(about_one, db.execute(query, values)))

    def _wins_between(self, db: sqlite3.Connection, pair: Sequence[str]) -> list[int]:
        return [int(db.execute(WINS_OVER, ids).fetchone()[0]) for ids in (pair, pair[::-1])]

    def _streak(self, db: sqlite3.Connection, person: str, today: int) -> int:
        """Days in a row with a Daily run, up to today or yesterday."""
        boards = db.execute("SELECT board FROM bests WHERE person = ?", [person])
        days = {day for (board,) in boards for day in re.findall("[0-9]{8}", board)}
        last = date.fromisoformat(str(today))
        earlier = (f"{last - timedelta(days=back):%Y%m%d}" for back in count(1))
        until_yesterday = len(list(takewhile(days.__contains__, earlier)))
        return until_yesterday + 1 if str(today) in days else until_yesterday

    def _filled(self, db: sqlite3.Connection, question: Question) -> list[tuple[str, str, str]]:
        """The mode, group and pace of each board that has someone on it."""
        return [
            (mode, group, "relaxed" if relaxed else "normal")
            for relaxed, mode, group in product((False, True), MODES, list(GROUPS)[1:])
            if db.execute(
                HAS_ROWS.format(group=GROUPS[group]),
                {"board": board_of(mode, question.day, relaxed), "length": question.length},
            ).fetchone()
        ]

    def write(self, db: sqlite3.Connection, jobs: Iterable[Score | Change]) -> None:
        """All or none, in one transaction."""
        scored = []
        try:
            with db:
                db.execute("BEGIN IMMEDIATE")
                for job in jobs:
                    if isinstance(job, Score):
                        scored.append((job, *self._add_score(db, job)))
                    else:
                        for statement, values in job.statements:
                            db.execute(statement, values)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL and self._is_full(db):
                limit = f"{self.path.name} is at its limit of {MAX_DATABASE_BYTES // 10**6} MB"
                raise sqlite3.DataError(f"{limit}; move it away to start a new one") from None
            raise
        for score, best_before, remarks in scored:
            score.round.note_score(score, best_before, remarks)

    def _is_full(self, db: sqlite3.Connection) -> bool:
        pages, most = (db.execute(f"PRAGMA {n}page_count").fetchone()[0] for n in ("", "max_"))
        return bool(pages > most - 10)

    def _add_score(self, db: sqlite3.Connection, score: Score) -> tuple[int | None, Json]:
        """Returns their earlier best on this board, and what else there is to remark."""
        finished, match = score.round, score.round.match
        rules, remarks = match.rules, dict[str, Any]()
        length, relaxed = rules.at_full_pace(rules.round_ticks), rules.pace < SECOND
        values = score._asdict()
        values |= {"mode": match.mode, "board": board_of(match.mode, match.seed, relaxed)}
        values |= {"length": length, "replay": finished.replay, "room": finished.room}
        values["against_cpu"] = score.against in SKILLS
        before = db.execute(PERSONAL_BEST, values).fetchone()[0]
        if MODES[match.mode].daily:
            question = Question(group="solo", day=match.seed, length=length, relaxed=relaxed)
            for row in self._board(db, question, match.mode)[:1]:
                remarks["day_best"] = row["people"][0], int(row["best"])
        for statement in ADD_SCORE:
            db.execute(statement, values)
        db.executemany(ADD_WIN_OVER, [(score.id, loser) for loser in score.beat])
        if MODES[match.mode].daily:
            remarks["streak"] = self._streak(db, score.id, match.seed)
        if len(match.seats) == 2 and score.beat:
            wins = self._wins_between(db, [score.id, *score.beat])
            remarks["rivalry"] = wins[::-1] if score.seat else wins
        return None if before is None else int(before), remarks

    def _upgrade(self, db: sqlite3.Connection) -> None:
        check_for_damage(db)
        with db:
            db.execute("BEGIN IMMEDIATE")  # so that a crash leaves the old version whole
            if schema_of(db) < len(MIGRATIONS):  # unless another thread came first
                migrate(db, self.replays)
        with suppress(sqlite3.Error):  # it needs disk space, and the file is sound without it
            db.execute("VACUUM")  # older releases left deleted names in its unused parts


# ---- Saving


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
    has_more: bool  # to do at once


class Store:
    """Saves what it can, and keeps the rest to try again. It turns any failure into a `problem`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.replays = ReplayFolder(folder / "replays")
        self.records = RecordBook(folder / RECORDS_FILE, self.replays)
        self.unsaved_replays: deque[FinishedRound] = deque()
        self.unsaved_records: dict[object, Score | Change] = {}  # in order
        self._forgotten: set[tuple[str, str]] = set()  # subjects, of which nothing more is saved
        self._sweeps: list[Sweep] = []  # kept after they are done, for the rounds still in play
        self._unswept: deque[Path] | None = deque()  # None until a sweep has listed its files
        self._problems: dict[str, str] = {}
        self._lock: sqlite3.Connection | None = None
        self._is_unread = False  # the game has started without knowing what the records hold

    @property
    def backlog(self) -> int:
        return len(self.unsaved_replays) + len(self.unsaved_records)

    def take_folder(self) -> None:
        """Raises FolderProblem if another game has it. Saving reports any other trouble."""
        with suppress(OSError, sqlite3.Error):
            self._lock = self._lock or take_folder(self.folder)

    def load(self) -> Stored:
        """It waits for as long as another program has the records locked."""
        for attempt in count():
            try:
                with self.records.open_checked() as db:
                    stored = self.records.stored(db)
                self._begin_sweeps(stored.sweeps)
                return stored
            except Exception as error:
                if not is_locked(error):
                    self._stop_unless_up_to_date(error)
                    break
            if not attempt:
                log.warning("Waiting for another program to let go of %s ...", self.records.path)
        self._is_unread = True
        return Stored()

    def _stop_unless_up_to_date(self, error: Exception) -> None:
        if 0 < self.records.schema < len(MIGRATIONS):
            problem = f"Cannot upgrade {str(self.records.path)!r}: {cause_of(error)}."
            raise FolderProblem(f"{problem} It is unchanged. See to that, and start again.")

    def forget(self, id: str, heir: str, sweep: Sweep) -> None:
        """At once, or it raises and nothing has changed. Later saves sweep the replays."""
        subject, values = ("person", id), {"id": id, "heir": heir, **sweep._asdict()}
        with self._records_to_write() as db:
            self.records.write(db, [Change(subject, [(each, values) for each in FORGET])])
        self._forgotten.add(subject)
        self._begin_sweeps([sweep])

    def _begin_sweeps(self, sweeps: Sequence[Sweep]) -> None:
        if sweeps:
            self._sweeps, self._unswept = [*self._sweeps, *sweeps], None
            self.unsaved_records.pop(SWEEPS_DONE.subject, None)

    def save(self, jobs: Sequence[Job] = ()) -> Report:
        """Do these jobs, and those left from before."""
        for job in jobs:
            self._accept(job)
        scored = (job.round for job in self.unsaved_records.values() if isinstance(job, Score))
        rounds = [*self.unsaved_replays, *scored]
        self._attempt("Replays", self._save_replays)
        self._attempt("Older replays", self._sweep)
        self._attempt("Records", self._save_records)
        self._trim_backlog()
        has_more = bool(self._unswept) and "Older replays" not in self._problems
        problem = " ".join(self._problems.values())
        return Report({each: each.saved() for each in rounds}, problem, has_more)

    def _accept(self, job: Job) -> None:
        if isinstance(job, FinishedRound):
            self.unsaved_replays.appendleft(job)
        else:
            key = job.subject if isinstance(job, Change) else (job.round, job.seat)
            self.unsaved_records.pop(key, None)
            self.unsaved_records[key] = job

    def read_records(self, question: Question) -> Json:
        try:
            records = self.records.read(question)
            encode(records)  # which a value of the wrong type would fail later
        except Exception as error:
            problem = f"Records cannot be read: {cause_of(error)}."
            lists: Json = {name: [] for name in ("recent", "filled", "champions", "rivals")}
            return {"boards": {}, "cpu_wins": {}, "streak": 0, **lists, "problem": problem}
        return records

    def read_replay(self, name: str) -> bytes:
        return renamed_replay(self.replays.read(name), self._swept)

    def _swept(self, credit: Credit) -> Credit:
        for sweep in self._sweeps:
            credit = sweep.applied_to(credit)
        return credit

    def _save_replays(self) -> None:
        while self.unsaved_replays:
            self.unsaved_replays.rotate(-1)  # one that fails goes to the back
            finished = self.unsaved_replays[-1]
            replay = renamed_replay(bytes(finished.recording or b""), self._swept)
            self.replays.add(finished.replay, replay)
            self.unsaved_replays.pop().recording = None
        self.replays.check_space()

    def _sweep(self) -> None:
        if self._unswept is None:
            self._unswept = deque(self.replays.files())
        elif not self._unswept:
            return
        for _ in range(min(SWEPT_AT_ONCE, len(self._unswept))):
            self._unswept.rotate(-1)  # one that fails goes to the back
            self.replays.rename_in(self._unswept[-1], self._swept)
            self._unswept.pop()
        if not self._unswept:
            self._accept(SWEEPS_DONE)

    @contextmanager
    def _records_to_write(self) -> Iterator[sqlite3.Connection]:
        with self.records.open_checked() as db:
            if self._is_unread and any(self.records.stored(db)):
                raise sqlite3.DataError("they could not be read at the start, so restart the game")
            if self._is_unread:
                self._lock, self._is_unread = self._lock or take_folder(self.folder), False
            self.records.prepare_to_write(db)
            yield db

    def _save_records(self) -> None:
        waiting = self.unsaved_records.items()
        jobs = {key: job for key, job in waiting if job.subject not in self._forgotten}
        self.unsaved_records = dict(jobs)
        with self._records_to_write() as db:
            failures = self._write(db, jobs) if jobs else []
            self.records.note_size(db)
        if failures:
            raise failures[0]

    def _write(self, db: sqlite3.Connection, jobs: dict[object, Score | Change]) -> list[Exception]:
        """Together, which is far cheaper. If that fails, one by one: only those that fail wait."""
        try:
            self.records.write(db, jobs.values())
        except Exception as error:
            if is_locked(error):
                raise  # each job would wait for the same lock
            if len(jobs) == 1:
                return [error]
            return [failure for key in jobs for failure in self._write(db, {key: jobs[key]})]
        for key in jobs:
            del self.unsaved_records[key]
        return []

    def _trim_backlog(self) -> None:
        records, replays = self.unsaved_records, self.unsaved_replays
        for backlog, give_up in [(records, records.popitem), (replays, replays.pop)]:
            while len(backlog) > MAX_UNSAVED:
                give_up()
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


# ---- Backups


def back_up(source: Path, target: Path) -> int:
    """It only reads `source`, where a game may be running. Returns how many replays it copied."""
    files = {RECORDS_FILE: snapshot_of(source / RECORDS_FILE)}
    with suppress(FileNotFoundError):
        files[SECRETS_FILE] = (source / SECRETS_FILE).read_bytes()
    with closing(take_folder(target)):
        copied = copy_replays(ReplayFolder(source / "replays"), target / "replays")
        when = unique_time()
        for name, content in files.items():  # last, so that every replay they name is there
            if copy_at(target / name) != content:
                replace_and_keep(target / name, content, when)
    return copied


def read_only_address(database: PurePath) -> str:
    """All of it is quoted, or SQLite would take a Windows share's server for the URI's own."""
    return f"file:{quote(os.fsencode(database), safe='')}?mode=ro"


def snapshot_of(database: Path) -> bytes:
    with closing(connect(read_only_address(database), BACKUP_WAIT_SECONDS, uri=True)) as db:
        db.execute("BEGIN")
        schema_of(db)
        check_for_damage(db)
        return db.serialize()


def copy_at(path: Path) -> bytes:
    """One that cannot be read is as good as none."""
    with suppress(OSError):
        return path.read_bytes()
    return b""


def replace_and_keep(path: Path, content: bytes, when: str) -> None:
    """The earlier file gets a dated name, and so does any journal that SQLite left beside it."""
    write_whole(new := path.with_name(f"new-{path.name}"), content, mode=0o600)
    for earlier in list(path.parent.glob(f"{path.name}*")):
        earlier.rename(earlier.with_name(f"{when}-{earlier.name}"))
    new.rename(path)


def copy_replays(source: ReplayFolder, target: Path) -> int:
    """Each that differs, unless the source has only been cut short."""
    copied = 0
    target.mkdir(exist_ok=True)
    for path in source.files() if source.folder.exists() else []:
        replay = path.suffix == ".jsonl" and source.read_or_skip(path)
        if replay and not copy_at(target / path.name).startswith(replay):
            write_whole(target / path.name, replay)
            copied += 1
    return copied


# ==================================================================================================
# PAGE: one view, and parts that each draw their own markup from it. Python adds a JSON config.
# ==================================================================================================

# ---- The frame that holds the parts, and the style that they share

# language=HTML
PAGE_HTML: Final = r"""<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
  <meta name="theme-color" content="#0a0a0a">
  <meta name="color-scheme" content="dark">
  <title>Pac-Man Duel</title>
  <link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'
    viewBox='0 0 16 16'%3E%3Cpath d='M7 8l7-4a7 7 0 1 0 0 8z' fill='%23ffe135'/%3E%3C/svg%3E">
</head>
<body data-files="{{files}}">
  <!-- It shows until the loader has run, and has found all that the game needs. -->
  <h2 id="cover">This browser is too old for Pac-Man Duel, or has JavaScript turned off.
    For a TV, open the game on a laptop, and connect that by HDMI or cast its tab.</h2>
  <div id="game">
    <header id="bar">
      <div id="share"></div>
      <nav id="tools" aria-label="Tools"></nav>
    </header>
    <section id="scoreboard" aria-label="Scoreboard"></section>
    <main id="stage" tabindex="-1">
      <div id="field">
        <canvas id="walls" aria-hidden="true"></canvas>
        <div id="popups"></div>
        <canvas id="actors" role="img" aria-label="The maze"></canvas>
        <div id="marks"></div>
      </div>
    </main>
    <div id="card"></div>
    <div id="news"></div>
    <div id="viewer"></div>
    <div id="pad"></div>
    <div id="join"></div>
    <div id="chat"></div>
  </div>
  <dialog id="dialog" class="panel" aria-labelledby="dialog-title"></dialog>
  <div id="announcer" role="log"></div>
  <script id="config" type="application/json">{{config}}</script>
  <script>{{script}}</script>
</body>
</html>
"""

# language=JavaScript
LOADER_JS: Final = r"""
const LOAD_AGAIN_MS = 3000;

/**
 * Whatever is large comes this way, in compressed parts that hold up nobody's frames.
 * It throws the server's reason.
 * @type {(path: string, query?: Record<string, string>, headers?: HeadersInit) => Promise<string>}
 */
async function download(path, query = {}, headers = {}) {
  let text = "";
  for (let part = 0, parts = 1; part < parts; part++) {
    const address = `${path}?${new URLSearchParams({ ...query, part: `${part}` })}`;
    const reply = await fetch(address, { headers });
    if (!reply.ok) throw new Error((await reply.json()).message);
    parts = Number(reply.headers.get("Parts"));
    text += await new Response(reply.body?.pipeThrough(new DecompressionStream("gzip"))).text();
  }
  return text;
}

/** @returns {boolean} An older browser keeps the message that says so, and takes no seat. */
function isNewEnough() {
  const styles = CSS.supports("height: 1dvh") && CSS.supports("selector(:has(a))");
  return styles && "DecompressionStream" in window;
}

/** @param {HTMLElement} cover The page's policy knows the style and the script by their hashes. */
async function load(cover) {
  cover.textContent = "Loading Pac-Man Duel…";
  try {
    const { files } = document.body.dataset;
    const elements = ["style", "script"].map(async (tag) => {
      const textContent = await download(`${files}/${tag}`);
      return Object.assign(document.createElement(tag), { textContent });
    });
    document.head.append(...(await Promise.all(elements)));
    cover.remove();
  } catch {
    cover.textContent = "The game has not loaded yet. Trying again…";
    setTimeout(() => load(cover), LOAD_AGAIN_MS);
  }
}

if (isNewEnough()) load(/** @type {HTMLElement} */ (document.getElementById("cover")));
"""

# Written by art/font.py, from the glyphs beside it.
# language=CSS
FONT_CSS: Final = r"""
@font-face {
  font-family: Duel;
  font-weight: bold;
  src: url("data:font/woff2;base64,\
d09GMgABAAAAAAU8AAoAAAAAK4gAAATvAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAABmAAgQgK0ATBFAE2AiQDgUALYgAEIAUu\
ByAbAyMoLgbsRnkyljMDSckSjHC19Yz1l+D5msv39ydHe3tXQLLEqpJ4J3UIuqpzSlXoOt+4sg78P937/g5QOpWmcygUjNh9\
ljIrzWiOYcBmC6V8/namGx4WeMZ/44QGw/P/m36z83aXWkbhm3HbJA6EwqhfJnvPJ5sTSuvC9MmbO8n2ppDdGCRGoTTHN4VT\
H4cRBlMxFZS653fgcYTKKarM6LNmX1zse0RNSZKQgOWZAHO+NUuGfW0dFRxDY0zaRmJEH1WhCPtmBNwKaihDSdFON72MMM4E\
s+zo+fYoAdqCewYZs/M6/pOzZCD5f5zfZxJqAKgy/XwPQ/QzSB91jn35SOgKuDoovlFnRnhYRzWV60OLFKmmsbO81Xl7WkcV\
DYpaQOqf1lJNUU6LQlrB/vNfBXnyKCEpFItSTRgsL4tYrFjOKT8Vh0uopGQjH/o9HK1EUh+ss9CojnNN2ZfPbOK+j3aNtcqG\
h2pcN0xGFUMMrzuHwaaiyVBIZc0kgkOkmEgJ+EbVVSGiuBBTfDP4CaK8G05xoTpL1DKmAUQieLLg7s7iCKYLlNx06ZMSg4mI\
W/c8qkcRGQsD6x1U6TOtd36wwyXMz1RsqKfLrTicI/jAYKFR+HW2V8segvW2BLjpBxMwiQwLiJIfDVIAGds8FLGBzEX6UC0+\
YGM6B1ek6XcDxiUx9oZevug39R9cZv9A9Wad7ro57lDxwPDdOMmUgfHNUcFcdoMXiRQvn8ThoPoMmRDV1vAYahvFX0gI+sUV\
AqgoQs7HuHY49WzD+QSjdUZxeUUdlG8KxhlY6J6HGRpGQEebFt8gT/rhKAQ6MSF0s/kLaqw7QB1io2AkeKLgPAEUZKKqGUa7\
CfTMkxYdBqQx+CFiCG8KoJG0kMtEvp3f+u+DXt6yTXZSa8cVPZHA1M5kvJiWokX116xluX6abcVF+aPBdUeQb2SqH7nbzGEm\
h3aCZgnx5cBy7GIbZpm3i/LqNMwsIe+aLRJeWdod+SavCkLejYOwHLg3y9mtvD8t9Xxg7JVmNpybZpPmEjD14u4sY8CDciVi\
W48Op8wyuuzrBXY/h+7JqNzR5xbm/gE62PayPRoH3mXAwf0Q4MpKFJJZupybc2lQg9IgJXuyXcnNd7oYBG+QZI1c0iwDNhwZ\
KxfM/NaqwmK7bG94i22DqOdBMkkY4g8mL/MoB1I0kFCA5OGX1Aq7zlEy57ll9dlQXmnQl3Y1RUlQ9EzJuzMlK/kbZ5A5mUc0\
4mnM2B3DoZN17Slvks+1fp6a0d5b8XEELICAEaBCxU7OTcEVsBSGNz7ATKi+q/PBx63aGbinTGuHDp2WNv7mdX087n81PPkR\
7O6Kaapx1f9d+Bsv3iWYti5QJjRKLZRTNevcJHzTnsyIJwoeBF7Q7jhCegVNeC8QfwZ8y8QD6uffGKbnz2+95Rh1GFTVKdWL\
IIidN+hNCWvANZnYMZE7xz/rx6tdNNPJCZo1c+nHFnva9/U/WuhVaBqRaehwUxX/rpnCwU/AEcfjpLE59v8TKWw0dK9guDK1\
qZiVVtFYBmX1Qz5f/50+7v8/o8EqwMfB1ye7pS96/XIOE3tL44SvNxCRZhmE5dGYJKwO27zXlT3+XNr6x8BIqHU3tihrPsSw\
gpF8S+Ha8/IYJToBii9YvmZoQZEgi5ABQcxvPcOS7nSiUy3oQqeKpBAAAAA=");
}
"""

# language=CSS
BASIC_CSS: Final = r"""
/* Sizes are in em, so that the browser's text size and a big screen scale everything alike.
   The body's classes come from the view: see `bodyClasses`. */

:root {
  color-scheme: dark;
  --yellow: #ffe135;
  --cyan: #22e4f5;
  --green: #7dffb0;
  --neon: #4a5cff;
  --edge: #39418a;
  --raised: #161b40;
  --alarm: #ff6b74;
  --dim: #a9b0d6;
  --arcade: Duel, system-ui;
}
* {
  box-sizing: border-box;
  margin: 0;
  min-width: 0;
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
  font: 1rem / 1.25 system-ui;
  font-size: clamp(0.875rem, 2.2vmin, 1.25rem);
}
#game > :empty,
#share:empty,
[hidden] {
  display: none !important;
}
/* One screen that never scrolls. LAYOUTS_CSS has its two grids. */
#game {
  position: fixed;
  inset: 0;
  display: grid;
  padding: env(safe-area-inset-top) env(safe-area-inset-right) env(safe-area-inset-bottom)
    env(safe-area-inset-left);
  overflow: hidden;
}
ul,
ol {
  padding: 0;
  list-style: none;
}
h1,
h2,
h3,
.number {
  font-family: var(--arcade);
  font-weight: bold;
}
/* In the colours of the two duellists. */
:is(.card, #gate) .title {
  color: var(--yellow);
  font-size: min(3em, 9.6vw, 7vh);
  line-height: 1.1;
  text-shadow:
    0.045em 0.09em #b01587,
    0 0 0.7em #ffe13566;
}
.title b {
  color: var(--cyan);
  text-shadow:
    0.045em 0.09em var(--neon),
    0 0 0.7em #22e4f566;
}
:is(h1, h2):has(bdi) {
  font-family: system-ui; /* as a name may be in any script */
}
h3 {
  color: var(--dim);
  font-size: 0.85em;
  letter-spacing: 0.08em;
  text-transform: uppercase;
}
a {
  color: var(--cyan);
}
bdi {
  font-family: system-ui;
  overflow-wrap: anywhere;
}
small,
.dim {
  color: var(--dim);
  font-size: 0.85em;
  font-weight: normal;
}
.problem {
  color: #ffb3b8;
  font-size: 0.9em;
}
.two-lines {
  display: -webkit-box;
  overflow: hidden;
  -webkit-box-orient: vertical;
  -webkit-line-clamp: 2;
}
.one-line {
  display: block;
  max-width: 100%;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
button,
.button,
input {
  min-height: 2.7em;
  padding: 0.2em 0.9em;
  border: 1px solid var(--edge);
  border-radius: 0.7em;
  background: var(--raised);
  color: inherit;
  font: inherit;
  touch-action: manipulation;
}
button,
.button {
  display: inline-flex;
  gap: 0.45em;
  align-items: center;
  justify-content: center;
  font-weight: 600;
  line-height: 1.1;
  text-align: center;
  text-decoration: none;
  cursor: pointer;
  -webkit-user-select: none;
  user-select: none;
}
input {
  font-size: max(16px, 1em); /* any smaller, and iOS zooms in on it */
}
input::placeholder {
  color: var(--dim);
}
input[type="range"] {
  padding: 0;
  accent-color: var(--cyan);
}
input[type="checkbox"] {
  flex: none;
  width: 1.4em;
  height: 1.4em;
  min-height: 0;
  accent-color: var(--cyan);
}
:focus {
  outline: none;
}
/* Browsers do not count a gamepad as keys. */
:is(:focus-visible, .by-keys :focus):not(#stage, .card) {
  outline: 2px solid #fff;
  outline-offset: -1px;
}
:is(#game, #dialog, #gate) .primary:focus {
  outline-offset: 2px;
}
button:disabled {
  border-style: dashed;
  color: var(--dim);
  cursor: default;
}
@media (hover: hover) {
  :is(button:enabled, .button):hover {
    filter: brightness(1.2);
  }
}
.primary {
  border-color: var(--yellow);
  background: var(--yellow);
  box-shadow:
    inset 0 -0.22em #d19c00,
    0 0 1em #ffe13555;
  color: #141100;
  font-family: var(--arcade);
  font-weight: bold;
}
.quiet {
  border-color: transparent;
  background: none;
  color: #c3cbff;
}
[aria-pressed="true"] {
  border-color: var(--cyan);
  background: #0b3942;
  color: #c9faff;
}
[data-asking] {
  border-color: var(--alarm);
  background: #6b141c;
}
.icon {
  flex: none;
  width: 1.35em;
  height: 1.35em;
  fill: none;
  stroke: currentcolor;
  stroke-linecap: round;
  stroke-linejoin: round;
  stroke-width: 2;
}
.sprite {
  flex: none;
  width: 2em;
  height: 2em;
}
.row,
.stack {
  display: flex;
  gap: 0.5em;
}
.row {
  align-items: center;
}
.wraps {
  flex-wrap: wrap;
}
.stack {
  flex-direction: column;
}
.grows,
.fills > * {
  flex: 1 1 auto;
}
.panel {
  padding: 1em;
  border: 2px solid var(--neon);
  border-radius: 1.2em;
  --ground: #0b0c1c;
  background: var(--ground);
  box-shadow: 0 0 1.6em #3548ff66;
  color: inherit;
}
/* Phones hide their scroll bars, so a glow at the foot says that there is more. */
.scrolls {
  min-height: 0;
  overflow: hidden auto;
  background:
    linear-gradient(#0000, var(--ground, #0a0a0a) 40%) bottom / 100% 3em no-repeat local,
    radial-gradient(farthest-side at bottom, #4a5cffcc, #0000) bottom / 100% 1em no-repeat;
}
table {
  width: 100%;
  border-collapse: collapse;
  font-size: min(1em, 4.5vw);
  text-align: right;
}
th,
td {
  padding: 0.15em 0.3em;
  white-space: nowrap;
}
th {
  color: var(--dim);
  font-size: 0.85em;
  font-weight: normal;
}
.who {
  width: 100%;
  text-align: left;
  white-space: normal;
}
#announcer {
  position: fixed;
  top: 0;
  width: 1px;
  height: 1px;
  overflow: hidden;
  clip-path: inset(50%);
}
@media (prefers-reduced-motion: reduce) {
  * {
    animation: none !important;
    transition: none !important;
  }
}
"""

# ---- The core: what to draw, and what a key means

# language=JavaScript
CORE_JS: Final = r"""
"use strict";

// The core knows no DOM, socket or clock: every time is passed in. Times in ticks have
// fractions: at time 7.25 a player is a quarter of the way from tick 7's tile to tick 8's.

/**
 * @typedef {"U" | "R" | "D" | "L"} Way
 * @typedef {Way | "stop" | "onward"} Steer
 * @typedef {Record<string, any>} Json  As docs/protocol.md describes it.
 * @typedef {Json & {modes: Json[], ghosts: Json[], levels: string[]}} Rules
 * @typedef {{mode: string, length: number, maze: string[], state: any[], rules?: Json,
 *   players: {name: string, bot: boolean}[], ids: number[], labels: string[], pictures: string[],
 *   looks?: number[], marks?: string[], voices?: string[], teams?: number[] | null,
 *   head_starts?: number[] | null, replay?: string}} Setup Of a round. Older replays lack some.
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
 *   frozen: boolean, bigFor: number, aim?: Way, bitten: boolean}} PlayerPose
 * @typedef {Point & {way: Way, scaredFor: number, eaten?: Point & {progress: number}}} GhostPose
 * @typedef {{time: number, players: PlayerPose[], ghosts: GhostPose[], dots: Uint8Array,
 *   board: Board, pellets: number[], status: Status, scores: number[], shadow?: PlayerPose}} Scene
 */

/** @type {Way[]} */
const WAYS = ["U", "R", "D", "L"];
/** @type {(keyof Timers)[]} */
const TIMERS = ["out", "safe", "frozen", "scared", "home", "pellets"];
const TILE_TENTHS = 10;
const FOREVER = 1e6; // a tick that never comes
/** @type {Record<string, Point>} */
const OFFSETS = { U: { x: 0, y: -1 }, R: { x: 1, y: 0 }, D: { x: 0, y: 1 }, L: { x: -1, y: 0 } };

/** @type {(value: number, lowest: number, highest: number) => number} */
const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);
/** @type {(values: number[]) => number} */
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0;
/** @type {(values: Iterable<number>) => number} */
const sum = (values) => [...values].reduce((total, value) => total + value, 0);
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
    this.starts = [..."12345678"].map((mark) => this.marks.indexOf(mark));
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

/** @type {(rules: Json, one: number, other: number) => boolean} */
const areRivals = ({ teams }, one, other) => (teams ? teams[one] !== teams[other] : one !== other);

/** @type {(rules: Json, status: Status, tick: number, seat: number) => boolean} By a big rival. */
const isHunted = (rules, { power = [] }, tick, seat) =>
  tick >= power[seat] &&
  power.some((until, other) => tick < until && areRivals(rules, seat, other));

/** @type {(setup: Setup, scores: number[]) => number[]} For each seat, its own or its team's. */
const sideScores = (setup, scores) =>
  scores.map((_, seat) => sum(scores.filter((_, other) => !areRivals(setup, seat, other))));

/** @type {(setup: Setup, scene: Scene) => number[]} The seats of the one side that is ahead. */
function leadersOf(setup, { scores, status }) {
  const totals = sideScores(setup, scores);
  const seats = [...scores.keys()].filter((seat) => !hasLeft(status, seat));
  const best = Math.max(...seats.map((seat) => totals[seat]));
  const top = seats.filter((seat) => totals[seat] === best);
  const isClear = top.length < seats.length && !top.some((seat) => areRivals(setup, seat, top[0]));
  return isClear && status.lives === undefined ? top : []; // on shared lives nobody leads
}

/** @type {(status: Status, seat: number) => boolean} */
const hasLeft = ({ out }, seat) => out[seat] >= FOREVER;

/** @type {(rules: Json, status: Status, tick: number, seat: number) => boolean} */
const stumbles = (rules, status, tick, seat) =>
  tick % rules.stumble_ticks === 0 && isHunted(rules, status, tick, seat);

/** @type {(state: State, steer: Steer) => Steer} Where it leads in the next tick, if cursed. */
function throughCurse({ status, tick }, steer) {
  const curse = status.omen && tick >= status.omen[0] ? status.omen[1] : status.curse;
  return isWay(steer) && curse ? /** @type {Way} */ (curse[WAYS.indexOf(steer)]) : steer;
}

/** @type {(state: State, seat: number, steer: Steer) => Player} */
function advancePlayer({ board, rules, tick, status, players }, seat, steer) {
  const player = { ...players[seat], moved: false };
  if (tick + 1 === status.out[seat]) return { ...player, tile: board.starts[seat], heading: null };
  if (steer === "stop" || tick + 1 < Math.max(status.out[seat], status.frozen[seat])) return player;
  if (stumbles(rules, status, tick + 1, seat)) return player;
  for (const way of [steer, player.heading ?? ""]) {
    if (isWay(way) && board.isOpen(player.tile, way)) {
      return { ...player, tile: board.neighbour(player.tile, way), heading: way, moved: true };
    }
  }
  return player;
}

const HUNT_TILES = 6;

/**
 * A CPU or a program decides on the tick, so it has no plan to relay. It is guessed to go for
 * any prey that is near, or else to follow its corridor as far as the next junction.
 * @type {(state: State, seat: number) => Steer}
 */
function guessSteer({ board, rules, tick, status, players }, seat) {
  const { tile, heading, moved } = players[seat];
  const hunts = status.it === seat || tick < (status.power?.[seat] ?? 0);
  const prey = players.filter(
    (_, other) =>
      hunts &&
      areRivals(rules, seat, other) &&
      tick >= Math.max(status.safe[other], status.power?.[other] ?? 0),
  );
  const isRunning = heading && (moved || stumbles(rules, status, tick, seat));
  const ways = isRunning ? board.waysOn(tile, heading) : [];
  const goals = prey.map((it) => it.tile);
  return board.wayTowards(tile, goals, HUNT_TILES) ?? (ways.length === 1 ? ways[0] : "stop");
}

/**
 * The next state, given each seat's steer where it is known. Ghosts keep to their routes. Scores,
 * tags and bites are left to the server, whose next frame replaces all of this.
 * @type {(before: State, steers: (Steer | undefined)[]) => State}
 */
function predict(before, steers) {
  const { board, rules } = before;
  const tick = before.tick + 1;
  if (tick <= 0) return { ...before, tick };
  const status = { ...before.status };
  for (const timer of TIMERS) status[timer] = [...status[timer]];
  status.power &&= [...status.power];
  const players = steers.map((steer, seat) =>
    advancePlayer(before, seat, steer ? throughCurse(before, steer) : guessSteer(before, seat)),
  );
  const ghosts = before.ghosts.map((ghost, index) => {
    const speed = tick < status.scared[index] ? rules.scared_speed : rules.ghost_speed;
    return advanceGhost(board, ghost, tick < status.home[index] ? 0 : speed);
  });
  const state = { ...before, tick, status, players, ghosts, dots: before.dots.slice(), events: [] };
  const present = [...players.keys()].filter((seat) => tick >= status.out[seat]);
  for (const seat of present) predictMeal(state, seat);
  for (const index of present.flatMap((seat) => predictMeetings(before, state, seat))) {
    ghosts[index] = { origin: board.centre, tenths: 0, route: "" }; // last, as two may meet one
    status.scared[index] = 0;
    status.home[index] = tick + rules.ghost_rest_ticks;
  }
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

/** @type {(before: State, state: State, seat: number) => number[]} The ghosts that it eats. */
function predictMeetings(before, { board, rules, tick, status, players, ghosts, events }, seat) {
  const me = players[seat];
  /** @type {number[]} */
  const eaten = [];
  const [from, to] = [me.moved ? before.players[seat].tile : me.tile, me.tile];
  ghosts.forEach((ghost, index) => {
    const was = before.ghosts[index];
    const hasJustArrived = was.route && was.tenths + rules.ghost_speed < 1.5 * TILE_TENTHS;
    if (!ghost.route && !hasJustArrived) return; // past a junction, it could be anywhere
    const tile = ghostTile(board, ghost);
    if (tile !== to && (tile !== from || ghostTile(board, was) !== to)) return;
    if (tick < (status.power?.[seat] ?? status.scared[index])) {
      eaten.push(index);
      events.push(["ghost", seat, to, 0]);
    } else if (tick >= status.safe[seat]) {
      players[seat] = { ...me, tile, moved: tile !== from };
      status.out[seat] = tick + rules.out_ticks;
      status.safe[seat] = status.out[seat] + rules.safe_ticks;
    }
  });
  return eaten;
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
const FLIGHT_TICKS = 9;
const STALE_EVENT_TICKS = 3; // older events pass in silence

/** One round, tick by tick: frames so far, then guesses. It can be drawn at any time. */
class Timeline {
  /** @param {Setup} setup @param {Json} rules @param {number[]} seats Those played on this page. */
  constructor(setup, rules, seats = []) {
    this.setup = setup;
    this.seats = seats;
    this.viewers = seats; // those for whom the picture must be true
    /** @type {(SteeringPlan | undefined)[]} By seat. */
    this.plans = setup.players.map(({ bot }) =>
      bot ? undefined : new SteeringPlan(rules.input_backlog_ticks),
    );
    const start = {
      board: new Board(setup.maze),
      rules: { ...rules, ...setup.rules, teams: setup.teams },
    };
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
    this.plans[seat]?.add(steer, stamp);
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
      const steers = this.plans.map((plan) => plan?.at(last.tick + 1));
      this.guesses.push(predict(last, steers));
    }
    return this.guesses[ahead - 1];
  }

  /** @type {(time: number) => Scene} */
  scene(time) {
    const nearest = this.stateAt(Math.round(time));
    const confirmed = this.stateAt(Math.min(nearest.tick, this.latest.tick));
    return {
      time,
      dots: nearest.dots,
      board: nearest.board,
      status: nearest.status,
      scores: confirmed.players.map((player) => player.score),
      pellets: nearest.board.pellets.filter(
        (_, index) => Math.max(nearest.tick, 0) >= nearest.status.pellets[index],
      ),
      ghosts: nearest.ghosts.map((_, index) => this.ghostPose(index, time)),
      players: nearest.players.map((_, seat) => this.playerPose(seat, time)),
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
    const { events } = this.stateAt(Math.min(out[seat] - from.rules.out_ticks, tick));
    const newest = this.seats.includes(seat) && this.plans[seat]?.at(Infinity);
    const aim = throughCurse(from, newest || "stop");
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
      aim: isWay(aim) ? aim : undefined,
      bitten: events.some(([kind, victim]) => kind === "bitten" && victim === seat),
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
    const own = this.viewers.map((seat) => from.status.power?.[seat] ?? 0);
    const until = Math.max(from.status.scared[index], own.length && Math.min(...own));
    const scaredFor = until - Math.max(time, 0);
    const place = from.board.point(ghost.origin, way, ghost.tenths / TILE_TENTHS);
    return { ...place, way, scaredFor, eaten: this.whereEaten(index, time) };
  }

  /** @type {(index: number, time: number) => GhostPose["eaten"]} While its eyes fly home. */
  whereEaten(index, time) {
    const { board, rules, status, ghosts } = this.stateAt(Math.floor(time));
    const tick = status.home[index] - rules.ghost_rest_ticks;
    if (ghosts[index].origin !== board.centre || tick < 1 || time > tick + FLIGHT_TICKS)
      return undefined;
    const { origin } = this.stateAt(tick - 1).ghosts[index];
    return { ...board.point(origin), progress: (time - tick) / FLIGHT_TICKS };
  }

  /**
   * Events that have just come into view. Each is heard once, as soon as it is guessed, and shown
   * once, when the server has confirmed it.
   * @type {(time: number) => Cues}
   */
  freshEvents(time) {
    /** @type {Cues} */
    const cues = { heard: [], shown: [] };
    const oldest = Math.min(Math.round(time), this.latest.tick) - STALE_EVENT_TICKS;
    for (let tick = oldest; tick <= time + 0.5; tick++) {
      const state = this.stateAt(tick);
      state.events.forEach((event, index) => {
        const [kind, seat] = event;
        if (this.isNews(`heard ${state.tick} ${kind} ${seat}`)) cues.heard.push(event);
        const confirmed = state.tick <= this.latest.tick;
        if (confirmed && this.isNews(`shown ${state.tick} ${index}`)) cues.shown.push(event);
      });
    }
    return cues;
  }

  /** @param {string} key */
  isNews(key) {
    const isNew = !this.announced.has(key);
    this.announced.add(key);
    return isNew;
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
const BLEND_SPEED = 2.2; // tiles a tick, at most
const BLEND_TILES = 7; // further off than this, the sprite jumps
const STALL_MS = 500; // with no frame
const STALL_NEWS_MS = 2500;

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

/** @type {(scene: Scene) => Point[]} */
const spritesOf = ({ players, ghosts }) => [...players, ...ghosts];

/** A round as it arrives from the server. */
class Live {
  ended = false;
  pause = ""; // its cause, until the next frame
  isShown = true; // a pad's player watches another screen, so there is nothing to run ahead for
  stalledAt = -Infinity;

  /** @param {Timeline} timeline @param {Clock} clock @param {number} now */
  constructor(timeline, clock, now) {
    const { tick, rules } = timeline.latest;
    this.timeline = timeline;
    this.clock = clock;
    this.heardAt = now;
    this.drawn = { now, time: tick };
    this.errors = spritesOf(timeline.scene(tick)).map(() => ({ x: 0, y: 0 }));
    clock.tickMs = rules.tick_ms;
    clock.restart();
    clock.noteFrame(tick, now);
  }

  /** @type {(now: number) => number} The moment to draw. Only a pause or the end sets it back. */
  timeAt(now) {
    const { seats, horizon, latest } = this.timeline;
    if (this.pause && this.pause !== "resuming") return latest.tick;
    const { ahead, behind } = this.clock.read(now);
    const time = seats.length && this.isShown ? ahead : behind;
    return clamp(time, this.drawn.time, this.ended ? latest.tick : horizon);
  }

  /**
   * The count after a pause says when the next frame is due, so the page sets off ahead of it.
   * @type {(cause: string, seconds: number, now: number) => void}
   */
  notePause(cause, seconds, now) {
    if (cause !== this.pause) this.clock.restart();
    this.pause = cause;
    this.drawn.time = this.timeline.latest.tick;
    this.clock.noteFrame(this.drawn.time + 1, now + 1000 * seconds);
  }

  /** @type {(frame: any[], now: number) => void} */
  receive(frame, now) {
    this.revise(() => this.timeline.add(frame));
    this.pause = "";
    this.heardAt = now;
    this.clock.noteFrame(frame[0], now);
  }

  /**
   * Where news proves the last picture wrong, note by how much, to ease across.
   * @param {() => void} learn
   */
  revise(learn) {
    const { width } = this.timeline.latest.board;
    const guessed = spritesOf(this.timeline.scene(this.drawn.time));
    learn();
    this.errors = spritesOf(this.timeline.scene(this.drawn.time)).map((pose, index) => {
      const across = this.errors[index].x + guessed[index].x - pose.x;
      const x = across - width * Math.round(across / width); // through a tunnel, if that is nearer
      const y = this.errors[index].y + guessed[index].y - pose.y;
      return Math.hypot(x, y) < BLEND_TILES ? { x, y } : { x: 0, y: 0 };
    });
  }

  /** @type {(now: number) => boolean} It lasts a while, so that a player has time to read why. */
  isStalling(now) {
    const due =
      !this.pause && !this.ended && this.timeline.latest.tick < this.timeline.setup.length;
    if (due && now - this.heardAt > STALL_MS) this.stalledAt = now;
    return now - this.stalledAt < STALL_NEWS_MS;
  }

  /** @type {(seat: number) => boolean} By the countdown, a pause, a catch or a tag. */
  isHeldStill(seat) {
    const { out, frozen } = this.timeline.stateAt(Math.ceil(this.drawn.time)).status;
    return Boolean(this.pause) || this.timeline.latest.tick < Math.max(0, out[seat], frozen[seat]);
  }

  /**
   * Plan a steer for the first step that the player has not yet seen begin. Returns its tick.
   * @type {(seat: number, steer: Steer, now: number) => number | undefined}
   */
  steer(seat, steer, now) {
    if (!this.isShown) return undefined;
    const time = this.timeAt(now);
    const stamp = Math.floor(clamp(this.drawn.time, time - STALE_FRAME_TICKS, time)) + 2;
    this.timeline.steer(seat, steer, stamp);
    return stamp;
  }

  /** @type {(now: number) => {scene: Scene, cues: Cues}} */
  view(now) {
    const time = this.timeAt(now);
    const [scene, elapsed] = [this.timeline.scene(time), now - this.drawn.now];
    const furthest = (BLEND_SPEED * elapsed) / this.clock.tickMs;
    spritesOf(scene).forEach((pose, index) => {
      const { x, y } = this.errors[index];
      const left = Math.max(Math.exp(-elapsed / BLEND_MS), 1 - furthest / Math.hypot(x, y) || 0);
      this.errors[index] = { x: x * left, y: y * left };
      pose.x += x * left;
      pose.y += y * left;
    });
    this.drawn = { now, time };
    return { scene, cues: this.timeline.freshEvents(time) };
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
const D_PAD_BUTTONS = [12, 15, 13, 14]; // in the order of WAYS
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
    found.push(...WAYS.filter((_, index) => buttons[D_PAD_BUTTONS[index]]));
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
const LONGEST_LINE = 65536;
const CURSE_PATTERN = /^[URDL]{4}$/;

/** @type {(maze: any) => boolean} */
const isMaze = (maze) =>
  isListOf(maze, (row) => isText(row, /^[ -~]{3,99}$/) && row.length === maze[0].length) &&
  clamp(maze.length, 3, 99) === maze.length;

/** @type {(header: Json) => boolean} */
function isSetup({
  maze,
  players,
  mode,
  length,
  state,
  rules = {},
  ids = [],
  labels = [],
  looks = [],
  teams,
}) {
  return (
    isMaze(maze) &&
    isListOf(players, (player) => typeof player?.name === "string") &&
    clamp(players.length, 1, 8) === players.length &&
    isListOf(labels, (label) => typeof label === "string") &&
    typeof mode === "string" &&
    Number.isInteger(length) &&
    [ids, looks, teams ?? []].every(isNumbers) &&
    [...looks, ...(teams ?? [])].every((number) => clamp(number, 0, 7) === number) &&
    isListOf(Object.values(rules ?? [null]), Number.isFinite) &&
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
  if (text.slice(0, 6).includes("{\0")) throw new Error("That file is UTF-16, and must be UTF-8.");
  const lines = linesOfReplay(text);
  const { number: first, record: header } = lines.next().value ?? {};
  if (!(header ? header.format === expected.format : text.slice(0, 40).includes(expected.format))) {
    throw new Error("That file is not a Pac-Man Duel replay.");
  }
  if (header && header.version !== expected.version) {
    throw new Error("That replay is in another format version. A newer game may open it.");
  }
  /** @type {(number: unknown) => Error} A wrong last line is only the end of a cut-off file. */
  const fault = (number) =>
    new Error(
      `That replay ${lines.next().done ? "was cut short" : `is damaged at line ${number}`}.`,
    );
  if (!isSetup(header ?? {}) || !isFrame(header.state, header, 0)) throw fault(first);
  const timeline = new Timeline({ ids: [], ...header, pictures: [] }, rules);
  for (const { number, record } of lines) {
    if (typeof record?.result?.headline === "string") return { timeline, result: record.result };
    if (!isFrame(record?.state, header, timeline.known.length)) throw fault(number);
    timeline.add(record.state);
  }
  throw fault(first);
}

/**
 * One at a time, so that whatever is no replay is refused at its first wrong line.
 * @param {string} text @returns {Generator<{number: number, record: any}, undefined>}
 */
function* linesOfReplay(text) {
  let number = 0;
  for (const [line] of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
    number++;
    let record = null;
    try {
      if (line.trim() && line.length < LONGEST_LINE) record = JSON.parse(line.trim());
    } catch {
      // The caller knows what to say of a line that is not JSON.
    }
    if (line.trim()) yield { number, record };
  }
}
"""

# ---- What the server sends. tests/lint holds these types to the examples in docs/protocol.md.

# language=JavaScript
MESSAGES_JS: Final = r"""
/**
 * @typedef {string | {name: string} | {count: string}} Part Of a sentence.
 * @typedef {{id: number, name: string, label: string}} Named
 * @typedef {{voice: string, face: number}} Faced
 * @typedef {{label: string, mark: string, team: number | null} &
 *   Record<"look" | "wins" | "series", number>} Entrant
 * @typedef {Named & Faced & Entrant & {page: number} &
 *   Record<"bot" | "played" | "connected" | "ready" | "rematch", boolean>} Visitor
 * @typedef {Named & Faced & {mark: string} &
 *   Record<"look" | "wins" | "series" | "points", number>} Standing
 * @typedef {Named & Record<"person" | "voice" | "picture" | "device", string> & {own: boolean}} Own
 * @typedef {Faced & {name: string, label: string, rounds: number, seen: number}} Listed
 * @typedef {{champions: Standing[], podium: (Standing & {place: number})[],
 *   titles: {title: string, for: string, holder: Standing}[]}} Champion
 * @typedef {Record<"places" | "winners" | "scores" | "tally", number[]> &
 *   Record<"forfeited" | "new_bests", number[]> &
 *   Record<"kind" | "reason" | "headline" | "remark" | "problem", string> &
 *   {winner: number | null, earned: boolean, ending?: string, forfeit_words: string[],
 *   achieved: number[][], breakdown: Partial<Record<string, number[]>>[], titles: string[],
 *   bests: (number | null)[], series: number[] | null, rivalry: number[] | null, streak: number,
 *   day_best: {label: string, voice: string, score: number} | null, champion: Champion | null,
 *   replay: string | null}} Result
 * @typedef {{screen: string, actions: string[], modes: string[], removed: Named[],
 *   companions: (Named & {device: string})[]} & Record<"status" | "notice", string> &
 *   Record<"status_parts" | "notice_parts", Part[]> &
 *   Record<"playing" | "called" | "long_wait", boolean>} You
 * @typedef {Record<"phase" | "mode" | "problem", string> &
 *   Record<"length" | "series" | "crowd", number> &
 *   Record<"everyone" | "teams" | "teams_stand" | "shuffle" | "relaxed" | "locked", boolean> &
 *   {head_start: boolean, head_starts: number[] | null} &
 *   {level: string | null, leader: number | null, starts_in: number | null, queue: number[],
 *   seats: (number | null)[], people: Visitor[], cpus: Entrant[], standings: Standing[],
 *   pause: {cause: string, seconds: number | null} | null, result: Result | null, you: You}} Room
 * @typedef {{here: Own[], others: {person: string, name: string, label: string}[],
 *   elsewhere: string[], host: boolean}} People
 * @typedef {Named & {voice: string, text: string}} ChatLine
 * @typedef {{name: string, crowd: number, mode: string, locked: boolean}} OpenRoom
 * @typedef {{code: string, message: string, text?: string}} Refusal
 * @typedef {{
 *   welcome: Record<"version" | "id", number> & Record<"ticket" | "invite" | "room", string> &
 *     {companions: You["companions"], rules: Json, chat: ChatLine[]},
 *   people: People,
 *   room: Room,
 *   round: Required<Setup>,
 *   steer: {of: [seat: number, steer: Steer, tick: number]},
 *   player: Named & {seat: number, picture: string},
 *   ping: {id: number, ms: (number | null)[]},
 *   chat: ChatLine,
 *   renamed: Named & {voice: string},
 *   rooms: {rooms: OpenRoom[]},
 *   link: {label: string, link: string, qr: string[]},
 *   linked: {},
 *   directory: {people: Listed[]},
 *   forgotten: {voice: string},
 *   error: Refusal,
 * }} Messages By type.
 */
"""

# ---- Helpers for every part

# language=JavaScript
HELPERS_JS: Final = r"""
// From here on, scripts tie the core to a browser.

/** @type {(id: string) => HTMLElement} */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Json & {rules: Rules, qr: string[]}} */
const CONFIG = JSON.parse($("config").textContent ?? "");
const RULES = CONFIG.rules;
const CALM = matchMedia("(prefers-reduced-motion: reduce)");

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

/** @type {(ticks: number, rules?: Json) => number} */
const secondsOf = (ticks, rules = RULES) => Math.ceil((ticks * rules.tick_ms) / 1000 - 1e-6);
/** @type {(points: number) => string} Nothing for 0. */
const signed = (points) => (points ? `${points > 0 ? "+" : "−"}${Math.abs(points)}` : "");
/** @type {(word: string) => string} */
const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);
/** @type {(name: string) => Json} A replay may be of a mode that this host lacks. */
const modeNamed = (name) =>
  RULES.modes.find((mode) => mode.name === name) ?? { ...RULES.modes[0], name, summary: "" };
/** @type {(setup: Setup, seat: number) => string} Older replays have no labels. */
const playerName = ({ players, labels }, seat) =>
  labels?.[seat] || players[seat].name || `Player ${seat + 1}`;
/** @type {(setup: Setup, seat: number) => number} Which colour a seat has: its team's, if any. */
const lookOf = ({ looks, teams }, seat) => teams?.[seat] ?? looks?.[seat] ?? seat;

/** What a browser or a tab remembers. Without storage it lasts for the visit. */
class Memory {
  spare = new Map();

  /** @param {() => Storage} storage */
  constructor(storage) {
    this.storage = storage;
  }

  /** @type {(key: string) => any} */
  get(key) {
    const stored = optional(() => JSON.parse(this.storage().getItem(`pacman.${key}`) ?? "null"));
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
 * Only a gesture may start sound or, on iOS, take a wake lock.
 * @param {() => unknown} feature
 */
function onGesture(feature) {
  for (const gesture of ["pointerdown", "pointerup", "touchend", "keydown"]) {
    addEventListener(gesture, () => optional(feature), { capture: true });
  }
}

/** @type {(room: string, page?: string) => string} */
const roomPath = (room, page = "/") =>
  CONFIG.base + (room === CONFIG.main_room ? page : `${page}?${new URLSearchParams({ room })}`);
"""

# ---- Markup: a part describes what it should show, and `render` makes the page match

# language=JavaScript
MARKUP_JS: Final = r"""
/**
 * @typedef {{selector: string, props: Json, children: Markup[], text?: string}} Markup
 * @typedef {Markup | string | number | false | null | undefined | any[]} Child
 * @typedef {{markup: Markup, element: HTMLElement}} Drawn
 */

const SVG_TAGS = ["svg", "path", "polyline"];
const LIVE_PROPS = ["value", "checked"]; // which the player can change behind the page's back

/**
 * `h("p.dim", {id: "x"}, "Hi")`. Strings become text, never markup, and what is false is left out.
 * The props `key`, `style`, `made` and `on…` are special; the rest are attributes.
 * @type {(selector: string, ...rest: any[]) => Markup}
 */
function h(selector, ...rest) {
  const hasProps = rest[0]?.constructor === Object && !("selector" in rest[0]);
  const props = hasProps ? rest.shift() : {};
  const children = rest.flat(Infinity).filter((child) => child || child === 0);
  const isText = (/** @type {unknown} */ child) => typeof child !== "object";
  if (children.every(isText)) return { selector, props, children: [], text: children.join("") };
  // Text has an element to itself, as a browser's translator replaces text nodes.
  const wrapped = children.map((child) => (isText(child) ? h("span", child) : child));
  return { selector, props, children: wrapped };
}

/** @type {WeakMap<Element, Map<string, Drawn>>} What each element was last given, by key. */
const drawnIn = new WeakMap();

/**
 * Only what has changed is touched, so that focus, selection, scrolling and translation last.
 * @type {(parent: Element, children: Child[]) => void}
 */
function render(parent, children) {
  const [before, after] = [drawnIn.get(parent) ?? new Map(), new Map()];
  for (const markup of h("div", children).children) {
    let key = `${markup.selector} ${markup.props.key ?? ""}`;
    while (after.has(key)) key += "+";
    after.set(key, { markup, element: update(before.get(key), markup) });
  }
  for (const [key, { element }] of before) if (!after.has(key)) element.remove();
  let next = parent.firstElementChild;
  for (const { element } of after.values()) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  drawnIn.set(parent, after);
}

/** @type {(drawn: Drawn | undefined, markup: Markup) => HTMLElement} */
function update(drawn, markup) {
  const element = drawn?.element ?? create(markup.selector);
  const old = drawn?.markup.props ?? {};
  for (const name of Object.keys({ ...old, ...markup.props })) {
    const value = markup.props[name];
    if (value !== old[name] || LIVE_PROPS.includes(name)) setProp(element, name, value);
  }
  if (markup.text !== drawn?.markup.text) {
    element.textContent = markup.text ?? "";
    drawnIn.delete(element);
  }
  if (markup.text === undefined) render(element, markup.children);
  if (!drawn) markup.props.made?.(element);
  return element;
}

/** @type {(selector: string) => HTMLElement} */
function create(selector) {
  const [tag, ...classes] = selector.split(".");
  const space = `http://www.w3.org/${SVG_TAGS.includes(tag) ? "2000/svg" : "1999/xhtml"}`;
  const element = /** @type {HTMLElement} */ (document.createElementNS(space, tag));
  element.classList.add(...classes);
  return element;
}

/** @type {(element: HTMLElement & Json, name: string, value: any) => void} */
function setProp(element, name, value) {
  if (name === "style") {
    for (const [key, each] of Object.entries(value ?? {})) element.style.setProperty(key, each);
  } else if (LIVE_PROPS.includes(name)) {
    if (`${element[name]}` !== `${value}`) element[name] = value;
  } else if (name.startsWith("on")) {
    element[name] = value;
  } else if (value === false || value === undefined || value === null) {
    element.removeAttribute(name);
  } else if (name !== "key" && name !== "made") {
    element.setAttribute(name, value === true ? "" : value);
  }
}

// ---- Small pieces that every part uses

/** @type {Record<string, string>} Strokes on a 24 x 24 grid. */
const ICONS = {
  help: "M12 2a10 10 0 1 0 .01 0M9 9.5a3 3 0 1 1 4.5 2.6q-1.5 .8-1.5 2M12 17.5v.1",
  options: "M4 6h16M4 12h16M4 18h16",
  setup: "M3 7h10M19 7h2M16 4a3 3 0 1 0 .01 0M3 17h2M11 17h10M8 14a3 3 0 1 0 .01 0",
  chat: "M4 4h16v12H11l-5 4v-4H4z",
  invite: "M9 4a4 4 0 1 0 .01 0M2 21q1-6 7-6t7 6M19 7v6M16 10h6",
  leader: "M6 22V3h13l-3 5 3 5H6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  shuffle: "M3 7h4l9 10h5M3 17h4l9-10h5M18 4l3 3-3 3M18 14l3 3-3 3",
  people: "M8 5a3 3 0 1 0 .01 0M17 5a3 3 0 1 0 .01 0M2 20q0-6 6-6t6 6M16 14q6 0 6 6",
  records: "M7 3h10v6a5 5 0 0 1-10 0zM7 5H3q0 5 4 5M17 5h4q0 5-4 5M12 14v6M8 21h8",
  sound: "M3 9h4l5-4v14l-5-4H3zM16 9q2 3 0 6M19 6q4 6 0 12",
  muted: "M3 9h4l5-4v14l-5-4H3zM16 9l6 6M22 9l-6 6",
  pause: "M8 5v14M16 5v14",
  play: "M7 4l13 8-13 8z",
  back: "M15 5l-7 7 7 7",
  on: "M9 5l7 7-7 7",
  leave: "M10 4H4v16h6M9 12h12M17 8l4 4-4 4",
  camera: "M3 7h4l2-3h6l2 3h4v13H3zM12 9.5a3.5 3.5 0 1 0 .01 0",
  tv: "M2 4h20v13H2zM8 21h8",
  rooms: "M5 21V3h14v18M2 21h20M15 12v.1",
  keys: "M2 6h20v12H2zM6 10h.1M10 10h.1M14 10h.1M18 10h.1M8 14h8",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  close: "M5 5l14 14M19 5L5 19",
  copy: "M9 9h12v12H9zM5 15H3V3h12v2",
  share: "M12 15V3M8 7l4-4 4 4M5 12v9h14v-9",
  save: "M12 3v12M8 11l4 4 4-4M4 20h16",
  list: "M9 6h12M9 12h12M9 18h12M4 6h.1M4 12h.1M4 18h.1",
  swap: "M4 8h16M16 4l4 4-4 4M20 16H4M8 12l-4 4 4 4",
  ready: "M4 13l5 5L20 6",
  cpu: "M5 8h14v12H5zM12 8V4M9 13v1M15 13v1M2 12v4M22 12v4",
  device: "M7 2h10v20H7zM11 18h2",
  weak: "M2 9q10-8 20 0M6 14q6-5 12 0M12 19v.1M4 3l16 18",
};

/** @type {(name: string, label?: string) => Markup} With no label it is only decoration. */
const icon = (name, label) =>
  h(
    "svg.icon",
    { viewBox: "0 0 24 24", role: "img", "aria-label": label, "aria-hidden": !label && "true" },
    h("path", { d: ICONS[name] }),
  );

/**
 * @typedef {{icon?: string, bare?: boolean, look?: string, props?: Json}} ButtonStyle
 *   A `bare` button shows only its icon, and `look` is a class such as ".primary".
 * @type {(label: string, onclick: (event: MouseEvent) => unknown, style?: ButtonStyle) => Markup}
 */
function button(label, onclick, { icon: name, bare, look = "", props } = {}) {
  const named = name && { "aria-label": label, title: label };
  const all = { key: label, type: "button", onclick, ...named, ...props };
  return h(`button${look}`, all, name && icon(name), !bare && label);
}

/** @type {(text: string, selector?: string) => Markup} What people wrote is not translated. */
const verbatim = (text, selector = "") => h(`bdi${selector}`, { translate: "no" }, text);

/**
 * A row of buttons, of which one is chosen.
 * @type {<T>(name: string, options: [T, string][], chosen: T, pick: (value: T) => void) => Markup}
 */
function choice(name, options, chosen, pick) {
  const buttons = options.map(([value, label]) =>
    button(label, () => pick(value), { props: { "aria-pressed": `${value === chosen}` } }),
  );
  return h("div.row.wraps.fills.choice", { key: name, role: "group", "aria-label": name }, buttons);
}

/** @type {(name: string, about: string, on: unknown, set: (on: boolean) => void) => Markup} */
function toggle(name, about, on, set) {
  const onchange = (/** @type {Json} */ { target }) => set(target.checked);
  const box = h("input", { type: "checkbox", role: "switch", checked: Boolean(on), onchange });
  return h("label.row", { key: name }, box, h("span", name, about && h("small.about", about)));
}

/** @type {(name: string, props: Json, set: (value: number) => void) => Markup} */
function slider(name, props, set) {
  const oninput = (/** @type {Json} */ { target }) => set(target.valueAsNumber);
  return h("input.grows", { type: "range", "aria-label": name, min: 0, ...props, oninput });
}

/** @type {(accept: string, use: (file: File) => unknown) => void} */
function chooseFile(accept, use) {
  const field = Object.assign(document.createElement("input"), { type: "file", accept });
  field.onchange = () => field.files?.[0] && use(field.files[0]);
  field.click();
}
"""

# ---- Words: sentences from their parts, and what people type

# language=JavaScript
WORDS_JS: Final = r"""
/** @type {(parts: Part[]) => Child[]} */
const sentence = (parts) =>
  parts.map((part) => {
    if (typeof part === "string") return part;
    return "name" in part ? verbatim(part.name) : part.count;
  });

/** @type {(people: Part[]) => Part[]} A long list is cut short, so that it fits a phone. */
function listOf(people) {
  if (people.length > 4) return [people[0], ` and ${people.length - 1} others`];
  return people.flatMap((who, at) => (at ? [at < people.length - 1 ? ", " : " and ", who] : [who]));
}

/**
 * Its text is `view.drafts[name]`, and it keeps the keyboard if it is drawn anew meanwhile.
 * @type {(view: View, app: App, name: string, props: Json) => Markup}
 */
function textField({ drafts, field }, app, name, { value = "", ...props }) {
  return h("input.grows", {
    key: name,
    name,
    type: "text",
    value: drafts[name] ?? value,
    autocomplete: "off",
    dir: "auto",
    translate: "no",
    oninput: (/** @type {Json} */ { target }) => app.setDraft(name, target.value),
    made: (/** @type {HTMLElement} */ input) =>
      name === field && queueMicrotask(() => input.focus()),
    ...props,
  });
}

/** @returns {HTMLInputElement | undefined} The text field that has the keyboard, if one has. */
function typingIn() {
  const field = document.activeElement;
  return field instanceof HTMLInputElement && field.type === "text" ? field : undefined;
}
"""

# ---- Sound

# language=JavaScript
SOUND_JS: Final = r"""
// The game's theme, in four bars. The countdown has one to each number, and the last for "GO!".
const THEME = [
  [62, 0, 69, 65],
  [64, 0, 71, 67],
  [65, 0, 72, 69],
  [74, 72, 69, 72, 74, 0, 81, 86],
];

/**
 * Notes are MIDI numbers or 0 for a rest, `step` seconds apart, each bending by `bend` semitones.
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
  theme: { notes: THEME.flat(), step: 0.17, wave: "triangle" },
  count3: { notes: THEME[0], step: 0.11, wave: "square" },
  count2: { notes: THEME[1], step: 0.11, wave: "square" },
  count1: { notes: THEME[2], step: 0.11, wave: "square" },
  start: { notes: THEME[3], step: 0.075, wave: "square" },
  urgent: { notes: [88], step: 0.06, wave: "square" },
  win: { notes: [67, 71, 74, 79, 76, 79, 83, 86], step: 0.11, wave: "square" },
  lose: { notes: [69, 65, 67, 62, 64, 57], step: 0.16, wave: "triangle" },
  call: { notes: [81, 76, 88, 81, 76, 88], step: 0.18, wave: "sine" },
  lead: { notes: [72, 76, 79, 84], step: 0.06, wave: "triangle" },
  overtaken: { notes: [72, 67, 63], step: 0.09, wave: "triangle" },
  champion: { notes: [...THEME.flat(), ...THEME[3]], step: 0.11, wave: "square" },
  chat: { notes: [83, 90], step: 0.06, wave: "sine" },
};

/** @typedef {{at?: number, raise?: number}} Cue When to play, and how many semitones higher. */

/** @type {(audio: BaseAudioContext) => AudioNode} However much sounds at once, nothing clips. */
function outputOf(audio) {
  const limiter = new DynamicsCompressorNode(audio, {
    threshold: -12,
    knee: 0,
    ratio: 20,
    attack: 0,
  });
  limiter.connect(new GainNode(audio, { gain: 0.5 })).connect(audio.destination); // it adds 6 dB
  return limiter;
}

/** @type {(output: AudioNode, name: string, volume: number, cue?: Cue) => void} */
function playTune(output, name, volume, { at = output.context.currentTime, raise = 0 } = {}) {
  const { notes, step, wave, bend = 0 } = TUNES[name];
  const hertz = (/** @type {number} */ note) => 440 * 2 ** ((note + raise - 69) / 12);
  const loudness = volume * (["sine", "triangle"].includes(wave) ? 0.16 : 0.06);
  notes.forEach((note, index) => {
    if (!note) return;
    const [voice, level] = [output.context.createOscillator(), output.context.createGain()];
    const start = at + index * step;
    voice.type = wave;
    voice.frequency.setValueAtTime(hertz(note), start);
    voice.frequency.exponentialRampToValueAtTime(hertz(note + bend), start + step);
    level.gain.setValueAtTime(loudness, start);
    level.gain.linearRampToValueAtTime(0, start + step * 1.3);
    voice.connect(level).connect(output);
    voice.start(start);
    voice.stop(start + step * 1.3);
  });
}

class Speaker {
  /** @type {AudioContext | undefined} */
  audio;
  /** @type {AudioNode | undefined} */
  output;
  beatAt = 0;
  hasGreeted = false; // with the theme, in this visit to the lobby

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    onGesture(() => this.wake()); // every one, as a phone call suspends it again
    if (CONFIG.big_screen) optional(() => this.wake()); // some TVs need no gesture
  }

  /** Whether the browser is waiting for a click or a key before it allows sound. */
  get isBlocked() {
    return !prefs.get("muted") && this.audio?.state === "suspended";
  }

  wake() {
    this.audio ??= Object.assign(new AudioContext(), { onstatechange: this.onChange });
    return this.audio.state === "running" || this.audio.resume();
  }

  /** @type {(name: string, volume?: number, cue?: Cue) => void} */
  play(name, volume = 1, cue = {}) {
    const loudness = prefs.get("muted") ? 0 : volume * (prefs.get("volume") ?? 1);
    if (this.audio?.state !== "running" || !loudness || !Object.hasOwn(TUNES, name)) return;
    this.output ??= outputOf(this.audio);
    playTune(this.output, name, loudness, cue);
  }

  /** @type {(view: View, before: View) => void} The sounds of a change of view. */
  follow(view, before) {
    if (view.room.you.called && !before.room.you.called) this.play("call");
    const mayGreet = view.screen === "lobby" && view.entered && this.audio?.state === "running";
    const isStarting = view.room.starts_in !== null && view.room.starts_in < 4;
    if (mayGreet && !this.hasGreeted && !isStarting) this.play("theme", 0.7);
    this.hasGreeted = mayGreet;
    if (view.screen === "podium" && before.screen === "result") this.play("champion");
    if (view.screen === "result" && before.screen === "round") {
      const seats = view.live?.timeline.seats ?? [];
      const lost = seats.length && seats.every((seat) => (view.result?.places[seat] ?? 0) > 1);
      this.play(lost ? "lose" : "win");
    }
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

# language=JavaScript
DRAWING_JS: Final = r"""
// Units are tiles, and (0, 0) is the middle of the top-left one.

// tests/page/test_colours.py keeps the players apart from these, the pellets and the ghosts.
const WALL_COLOURS = ["#4444ff", "#8923f0", "#00788b", "#b01587"];
const LAST_DOTS = 15; // when this few are left, they are drawn large
const TURN = 2 * Math.PI;
const PLAYER_RADIUS = 0.78;
const TRAIL_TICKS = 2.6;
const BITE_TICKS = 5;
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
// By look, or by team.
const COLOURS = [
  "#ffe135",
  "#22e4f5",
  "#ff2bbe",
  "#ffffff",
  "#00c070",
  "#b98afd",
  "#a2d020",
  "#b4766b",
];
// By team, in the order of the server's names for them. Everyone else is round.
const BODIES = [
  "M-.78 0A.78 .78 0 0 0 .78 0A.78 .78 0 0 0 -.78 0",
  "M-.58 -.72H.58L.72 -.58V.58L.58 .72H-.58L-.72 .58V-.58Z",
  "M0 -1L1 0L0 1L-1 0Z",
  "M0 -1.05L1 .7H-1Z",
].map((path) => new Path2D(path));
const CROWN = new Path2D("M-.42 -.62L-.52 -1.2L-.22 -.95L0 -1.3L.22 -.95L.52 -1.2L.42 -.62Z");
const POINTER = new Path2D("M-.5 -.55H.5L0 0Z");
const PRIZE_GEM = new Path2D(
  "M-.35 -.5H.35L.65 -.15L0 .62L-.65 -.15ZM-.65 -.15H.65M-.2 -.15L0 .6L.2 -.15",
);
const BIG_SCALE = 1.4;
const COIN_MARK = new Path2D("M-.17 0H.17M0 -.17V.17");
const POWER_COLOUR = "#a8ffc0"; // of a pellet, and of the rim of what it makes edible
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
  // Set once, as that is slow, and large, as browsers round tiny sizes.
  Object.assign(pen, { font: "900 100px system-ui", textAlign: "center", textBaseline: "middle" });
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
  const { colour, hat } = GHOST_LOOKS[index % GHOST_LOOKS.length];
  pen.fillStyle = colour;
  pen.fill(GHOST_SHAPES[CALM.matches ? 0 : Math.floor(time / 2) & 1]);
  pen.fill(hat);
  Object.assign(pen, { fillStyle: "#fff" }).fill(GHOST_FANGS);
  drawEyes(pen, index, way);
}

/** @type {(pen: Pen, index: number, way: Way) => void} */
function drawEyes(pen, index, way) {
  const { eyes } = GHOST_LOOKS[index % GHOST_LOOKS.length];
  const [gaze, size] = [OFFSETS[way], eyes.length === 1 ? 0.33 : 0.22];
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

/**
 * @typedef {{look: number, face?: any, team?: number | null, mark?: string,
 *   crowned?: boolean}} Outfit
 * @type {(pen: Pen, outfit: Outfit, angle?: number, gape?: number) => void}
 */
function drawPacMan(pen, { look, face, team, mark, crowned }, angle = 0, gape = 0.55) {
  const [colour, body] = [COLOURS[team ?? look], BODIES[(team ?? 0) % BODIES.length]];
  const [x, y, throat] = [Math.cos(angle), Math.sin(angle), mark || face ? 0.22 : -0.15];
  pen.save();
  pen.beginPath();
  pen.moveTo(throat * x, throat * y);
  pen.arc(throat * x, throat * y, 2, angle + gape, angle + TURN - gape);
  pen.clip(); // all but the mouth
  Object.assign(pen, { fillStyle: colour }).fill(body);
  if (face) {
    pen.clip(body);
    pen.drawImage(face, -PLAYER_RADIUS, -PLAYER_RADIUS, 2 * PLAYER_RADIUS, 2 * PLAYER_RADIUS);
    Object.assign(pen, { strokeStyle: colour, lineWidth: 0.36 }).stroke(body);
  } else if (mark) {
    const size = [...mark].length > 1 ? 0.0078 : 0.0104;
    pen.transform(size, 0, 0, size, -0.2 * x, -0.2 * y);
    Object.assign(pen, { fillStyle: "#0a0a0a" }).fillText(mark, 0, 6, 0.92 / size);
  }
  pen.restore();
  if (crowned) {
    Object.assign(pen, { fillStyle: "#ffb81f", strokeStyle: "#fff3c4", lineWidth: 0.07 });
    pen.fill(CROWN);
    pen.stroke(CROWN);
  }
}

/** @type {(pen: Pen, spin: number) => void} The spikes around a player who can bite. */
function drawSpikes(pen, spin) {
  pen.beginPath();
  for (let corner = 0; corner < 24; corner++) {
    const [angle, radius] = [spin + (corner * TURN) / 24, corner % 2 ? 0.82 : 1.1];
    pen.lineTo(radius * Math.cos(angle), radius * Math.sin(angle));
  }
  Object.assign(pen, { fillStyle: "#ff2b3a" }).fill();
  disc(pen, "#0a0a0a", 0, 0, PLAYER_RADIUS); // so that the mouth shows
}

/** @type {Record<string, ((pen: Pen) => void)[]>} The pictures that a mode may name. */
const SPRITES = {
  dot: [(pen) => disc(pen, DOT_COLOUR, 0, 0, 1.6 * DOT_RADIUS)],
  bonus: [(pen) => drawBonus(pen, 1)],
  pellet: [(pen) => drawPellet(pen, 0)],
  edible: [(pen) => drawScaredGhost(pen, Infinity)],
  ghost: [(pen) => drawGhost(pen, 0, "L", 0)],
  ghosts: GHOST_LOOKS.map((_, index) => (pen) => drawGhost(pen, index, "D", 0)),
  prize: [drawPrize],
  player: [(pen) => drawPacMan(pen, { look: 0 })],
  rival: [(pen) => drawPacMan(pen, { look: 1 })],
  "upside-down": [(pen) => drawPacMan(pen, { look: 5 }, Math.PI / 2)],
  shadow: [(pen) => drawShadow(pen, 0)],
  it: [
    (pen) => {
      drawIt(pen, false);
      drawPacMan(pen, { look: 0 });
    },
  ],
  big: [
    (pen) => {
      drawSpikes(pen, 0);
      drawPacMan(pen, { look: 1 });
    },
  ],
};

/** @type {(pen: Pen, frozen: boolean) => void} */
function drawIt(pen, frozen) {
  disc(pen, frozen ? "#bfe9ff70" : "#ff3b4550", 0, 0, 1.05);
  ring(pen, frozen ? "#bfe9ff" : "#ff3b45", 1.05);
}

/** @type {(pen: Pen, angle: number) => void} */
function drawShadow(pen, angle) {
  drawPacMan(Object.assign(pen, { globalAlpha: 0.3 }), { look: 0 }, angle);
  ring(Object.assign(pen, { globalAlpha: 0.8, lineWidth: 0.06 }), "#fff", PLAYER_RADIUS);
}

/** @type {(way: Way) => number} */
const angleOf = (way) => Math.atan2(OFFSETS[way].y, OFFSETS[way].x);

/** @type {(way: Way, aim: Way) => number} Into a keyed turn, so that each press shows. */
const leaning = (way, aim) =>
  Math.atan2(OFFSETS[way].y + 1.2 * OFFSETS[aim].y, OFFSETS[way].x + 1.2 * OFFSETS[aim].x);

/** @type {(key: string, draw: (pen: Pen) => void, tiles?: number, side?: number) => Markup} */
function sprite(key, draw, tiles = 2.2, side = 96) {
  const made = (/** @type {HTMLElement} */ canvas) =>
    paint(canvas, (pen) => {
      measureInTiles(pen, side / tiles, side / 2, side / 2);
      draw(pen);
    });
  return h("canvas.sprite", { key, width: side, height: side, "aria-hidden": "true", made });
}

/** @type {(outfit: Outfit & {picture?: string}) => Markup} */
function avatar({ picture = "", ...outfit }) {
  const draw = (/** @type {Pen} */ pen) => {
    if (outfit.crowned) pen.translate(0, 0.26);
    drawPacMan(pen, { ...outfit, face: pictureCanvas(picture) }, 0, picture ? 0.4 : 0.55);
  };
  return sprite(JSON.stringify(outfit) + picture, draw, outfit.crowned ? 2.2 : 1.8, 256);
}

/** @type {(setup: Setup, seat: number) => Outfit} Only a crowd has marks. A replay's are seats. */
const outfitOf = (setup, seat) => ({
  look: lookOf(setup, seat),
  team: setup.teams?.[seat],
  mark: setup.players.length > 2 ? (setup.marks?.[seat] ?? `${seat + 1}`) : "",
});

/** @type {(setup: Setup, seat: number, crowned?: boolean) => Markup} */
const seatAvatar = (setup, seat, crowned = false) =>
  avatar({ ...outfitOf(setup, seat), picture: setup.pictures[seat], crowned });

/** @type {(team: number) => Markup} */
const teamBadge = (team) => avatar({ look: 0, team });

/** @type {(eaten: Point & {progress: number}, home: Point) => Point} Of a ghost's eyes. */
function flight({ x, y, progress }, home) {
  const share = CALM.matches ? 0 : progress ** 2;
  return { x: x + (home.x - x) * share, y: y + (home.y - y) * share };
}

/** @type {(pose: PlayerPose) => number} A big player shrinks as a warning. */
const sizeOf = ({ bigFor }) =>
  1 + (BIG_SCALE - 1) * clamp(bigFor / RULES.power_warning_ticks, 0, 1);

/** @type {(players: PlayerPose[], seat: number) => Point} Those who overlap make way. */
function apart(players, seat) {
  const own = players[seat];
  const overlap = (/** @type {PlayerPose} */ other) =>
    Math.max(sizeOf(own), sizeOf(other)) - Math.hypot(other.x - own.x, other.y - own.y);
  const near = players.filter((it) => it === own || (it.outFor === null && overlap(it) > 0));
  const deepest = Math.max(0, ...near.filter((it) => it !== own).map(overlap));
  const reach = deepest * (0.2 + 0.14 * near.length);
  const angle = (near.indexOf(own) / near.length - 3 / 8) * TURN;
  return { x: own.x + reach * Math.cos(angle), y: own.y + reach * Math.sin(angle) };
}

/** @type {(pose: PlayerPose) => boolean} Out, and shown faintly where they will come back. */
const isReturning = ({ outFor }) => outFor !== null && outFor > DEATH_TICKS;

/** Draws scenes. The walls have a canvas of their own, as their glow is slow to draw. */
class Painter {
  constructor() {
    this.board = new Board(["#"]); // until the first scene
    this.palette = 0;
    this.pen = penOf($("actors"));
    this.setup = /** @type {Setup} */ ({});
    /** @type {Map<string, HTMLElement | null>} By picture. */
    this.faces = new Map();
    /** @type {number | undefined} */
    this.you = undefined;
    /** @type {Scene | undefined} The last one drawn. */
    this.scene = undefined;
    /** @type {Pick<Scene, "time" | "players">[]} The newest first. */
    this.past = [];
    new ResizeObserver(() => this.fit()).observe($("stage"));
    addEventListener("resize", () => this.fit()); // zooming changes density but not always size
    for (const id of ["walls", "actors"])
      $(id).addEventListener("contextrestored", () => this.fit());
  }

  /** @type {(setup: Setup, you?: number) => void} Whose round the scenes to come are from. */
  wear(setup, you = undefined) {
    this.setup = setup;
    this.you = you;
    const known = this.faces;
    /** @type {string[]} */
    const pictures = setup.pictures.filter(Boolean);
    this.faces = new Map(pictures.map((it) => [it, known.get(it) ?? pictureCanvas(it)]));
  }

  fit() {
    const { board } = this;
    const { clientWidth, clientHeight } = $("stage");
    const size = Math.min(clientWidth / board.width, clientHeight / board.height);
    const scale = Math.max(1, size * devicePixelRatio);
    // Pixel for pixel with the display, so that nothing is resampled.
    const [width, height] = [board.width, board.height].map((tiles) => Math.floor(tiles * scale));
    $("field").style.setProperty("--tile", `${size}px`);
    $("field").style.width = `${width / devicePixelRatio}px`;
    $("field").style.height = `${height / devicePixelRatio}px`;
    for (const pen of [penOf($("walls")), this.pen]) {
      Object.assign(pen.canvas, { width, height });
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
    const glow = WALL_COLOURS[this.palette];
    pen.fillStyle = `${glow}2b`;
    pen.fill(walls, "evenodd");
    Object.assign(pen, { strokeStyle: glow, shadowColor: glow, shadowBlur: scale * 0.6 });
    pen.lineWidth = 0.16;
    pen.stroke(walls);
    Object.assign(pen, { fillStyle: "#a9b0d6", shadowBlur: 0 });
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
    if (shadow?.outFor === null) this.at(shadow, () => drawShadow(pen, angleOf(shadow.way)));
    if (!CALM.matches) this.drawTrails(scene);
    scene.ghosts.forEach((pose, index) => {
      const { eaten, way, scaredFor } = pose;
      if (eaten) this.at(flight(eaten, pose), () => drawEyes(pen, index, "U"));
      else if (scaredFor > 0) this.at(pose, () => drawScaredGhost(pen, scaredFor));
      else this.at(pose, () => drawGhost(pen, index, way, scene.time));
    });
    this.drawPlayers(scene);
  }

  /** @param {Scene} scene The small lie over the big, and one's own over all. */
  drawPlayers(scene) {
    const { board, players } = scene;
    const leaders = this.setup.teams ? [] : leadersOf(this.setup, scene);
    const layerOf = (/** @type {number} */ seat) =>
      seat === this.you ? 0 : -sizeOf(players[seat]);
    for (const seat of [...players.keys()].sort((a, b) => layerOf(a) - layerOf(b))) {
      const place = isReturning(players[seat])
        ? board.point(board.starts[seat])
        : apart(players, seat);
      this.at(place, () => this.drawPlayer(seat, scene, leaders.includes(seat)));
    }
  }

  /** @param {Scene} scene */
  drawTrails({ time, players }) {
    const { pen } = this;
    const isRecent = (/** @type {number} */ age) => age > 0 && age < TRAIL_TICKS;
    this.past = [{ time, players }, ...this.past.filter((it) => isRecent(time - it.time))];
    players.forEach((now, seat) => {
      const path = this.past.map((it) => it.players[seat] ?? now);
      const near = path.filter(({ x, y }) => Math.hypot(x - now.x, y - now.y) < 2 * TRAIL_TICKS);
      pen.strokeStyle = `${COLOURS[lookOf(this.setup, seat)]}38`;
      for (const share of now.outFor === null && near.length === path.length ? [1, 0.7] : []) {
        pen.lineWidth = 1.5 - share;
        pen.beginPath();
        for (const { x, y } of path.slice(0, Math.ceil(share * path.length))) pen.lineTo(x, y);
        pen.stroke();
      }
    });
    pen.lineWidth = 0.11;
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

  /** @type {(seat: number, scene: Scene, crowned: boolean) => void} */
  drawPlayer(seat, { time, status, players }, crowned) {
    const { pen, setup } = this;
    const { way, aim = way, moving, outFor, safe, frozen, bigFor } = players[seat];
    const outfit = { ...outfitOf(setup, seat), face: this.faces.get(setup.pictures[seat]) };
    if (isReturning(players[seat]))
      return drawPacMan(Object.assign(pen, { globalAlpha: 0.45 }), outfit);
    if (outFor !== null && players[seat].bitten) this.drawBite(outFor / BITE_TICKS);
    if (outFor !== null) return this.drawDeath(outfit, angleOf(way), outFor / DEATH_TICKS);
    if (seat === this.you && players.length > 2) this.drawSpotlight(crowned);
    if (safe) ring(pen, "#fff", 1.08, [0.2, 0.24]);
    if (status.it === seat) drawIt(pen, frozen);
    const gape = moving ? 0.08 + 0.8 * Math.abs(Math.sin((time / 2.7) * Math.PI)) : 0.55;
    pen.scale(sizeOf(players[seat]), sizeOf(players[seat]));
    if (bigFor > 0) drawSpikes(pen, CALM.matches ? 0 : time / 4);
    drawPacMan(pen, { ...outfit, crowned }, leaning(moving ? way : aim, aim), gape);
  }

  /** @param {boolean} crowned So that a player finds themselves in a crowd. */
  drawSpotlight(crowned) {
    const { pen } = this;
    disc(pen, "#ffffff45", 0, 0, 1.7);
    pen.save();
    pen.translate(0, crowned ? -1.4 : -1.05);
    Object.assign(pen, { fillStyle: "#fff" }).fill(POINTER);
    pen.restore();
  }

  /** @param {number} progress */
  drawBite(progress) {
    const { pen } = this;
    const size = CALM.matches ? 2 : 1.4 + 2 * progress;
    pen.save();
    pen.globalAlpha = clamp(0.8 - progress, 0, 1);
    pen.scale(size, size);
    drawSpikes(pen, 0);
    pen.restore();
  }

  /**
   * The player spins and shrinks inside a ring of sparks.
   * @type {(outfit: Outfit, angle: number, progress: number) => void}
   */
  drawDeath(outfit, angle, progress) {
    if (!(progress >= 0 && progress < 1)) return;
    const { pen } = this;
    const spin = CALM.matches ? 0 : 1.5 * TURN * progress;
    pen.globalAlpha = 1 - progress ** 3;
    if (!CALM.matches) ring(pen, COLOURS[outfit.look], 0.8 + progress * 1.2, [0.12, 0.45]);
    pen.scale(1 - progress, 1 - progress);
    drawPacMan(pen, outfit, angle + spin, 0.6 + progress);
  }
}

// ---- Players' pictures

/** @type {(side: number) => HTMLElement} */
const makeCanvas = (side) =>
  Object.assign(document.createElement("canvas"), { width: side, height: side });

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

/** @returns {boolean} To resist fingerprinting, a browser may give a pattern instead. */
function readsCanvasTruly() {
  const pen = Object.assign(penOf(makeCanvas(4)), { fillStyle: "#fff" });
  pen.fillRect(0, 0, 4, 4);
  return pen.getImageData(0, 0, 4, 4).data.every((value) => value > 240);
}

/**
 * The middle square of a photo, as raw pixels. The browser applies its rotation.
 * @type {(file: File) => Promise<string>}
 */
async function shrinkPhoto(file) {
  const photo = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  const opened = await photo.decode().then(
    () => true,
    () => false,
  );
  URL.revokeObjectURL(photo.src);
  if (!opened) throw new Error("This browser cannot open that file as a picture.");
  if (!readsCanvasTruly())
    throw new Error("This browser's privacy settings keep pictures from the page.");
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

# ---- The stage: the scoreboard, the maze and the words on it, drawn at the frame rate

# language=CSS
STAGE_CSS: Final = r"""
#scoreboard {
  display: flex;
  grid-area: score;
  gap: 0.3em;
  padding: 0.3em 0.5em;
  font-weight: bold;
}
.scores {
  display: grid;
  grid-auto-rows: 1fr;
  column-gap: 0.2em;
}
.scores li {
  display: grid;
  grid-template-columns: auto minmax(0, 1fr);
  column-gap: 0.2em;
  align-items: center;
  padding: 0.1em 0.2em;
  border-radius: 0.5em;
  transition: translate 0.4s;
}
.scores .team {
  grid-column-start: 1;
  grid-template-columns: minmax(0, 1fr);
  border-bottom: 2px solid;
  border-radius: 0;
}
.scores .own {
  background: #ffffff21;
}
.scores p {
  display: flex;
  flex-wrap: wrap;
  column-gap: 0.2em;
  align-items: center;
  line-height: 1.1;
}
.scores .name {
  flex: 1 1 var(--name);
  font-size: 0.85em;
}
.score,
.clock > b {
  font-family: var(--arcade);
  font-size: 1.5em;
  line-height: 1;
  text-shadow: 0 0 0.5em;
}
:is(.score, .number) small {
  display: inline-block;
  color: inherit;
  font-size: 0.6em;
  white-space: pre;
}
.gone {
  opacity: 0.6;
}
.gone .score {
  text-decoration: line-through;
  text-shadow: none;
}
.emblem {
  position: relative;
  display: grid;
  place-content: center;
  width: 2em;
  height: 2em;
}
.emblem .icon {
  position: absolute;
  bottom: -0.1em;
  left: -0.2em;
  width: 1.1em;
  height: 1.1em;
  border-radius: 50%;
  background: #0a0a0a;
  color: var(--alarm);
}
.role {
  padding: 0.3em 0.15em 0.2em;
  border-radius: 0.2em;
  background: #c4101c;
  color: #fff;
  font: bold 1em / 1 var(--arcade);
}
.clock {
  display: flex;
  flex: none;
  gap: 0.4em;
  align-items: center;
  justify-content: center;
}
.progress {
  display: grid;
  text-align: center;
}
.lives,
.urgent .clock > b {
  color: var(--alarm);
}
.urgent .clock > b,
.compass.warning {
  animation: throb 1s steps(3) infinite;
}
/* Around the screen, and not on the walls, where it would hide a ghost of the same colour. */
:is(.urgent, .danger) #game::after {
  position: absolute;
  inset: 0;
  border: 0.2em solid;
  box-shadow: inset 0 0 0.6em;
  color: #ffa31f;
  content: "";
  pointer-events: none;
}
.danger #game::after {
  color: #ff2b3a;
}
.compass,
.d-pad {
  display: grid;
  grid-template: ". U ." 1fr "L . R" 1fr ". D ." 1fr / 1fr 1fr 1fr;
}
.compass {
  place-items: center;
  width: 3.4em;
  aspect-ratio: 1;
  border-radius: 50%;
  background: #3a1758;
  font-size: 0.85em;
  line-height: 1;
}
.compass.warning {
  background: #a21fd0;
}
#stage,
.d-pad {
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
#field > *,
.banner {
  position: absolute;
  inset: 0;
  width: 100%;
  height: 100%;
}
.menu #stage {
  visibility: hidden;
}
.label,
.float {
  position: absolute;
  top: 0;
  left: 0;
  font-size: max(11px, calc(0.85 * var(--tile)));
  white-space: nowrap;
}
.label {
  max-width: 9em;
  font-family: system-ui;
  overflow: hidden;
  text-overflow: ellipsis;
  padding: 0 0.35em;
  border: 1px solid;
  border-radius: 0.4em;
  background: #0a0a0ae6;
}
.float,
.banner {
  text-shadow:
    0 0 4px #000,
    0 0 4px #000,
    0 0 0.3em #000;
}
.float {
  animation: rise 1.1s ease-out forwards;
}
.float.loud {
  font-size: calc(1.7 * var(--tile));
}
.banner {
  display: grid;
  place-content: center;
  font-size: calc(3.6 * var(--tile));
  line-height: 1;
  text-align: center;
}
.banner.count {
  font-size: calc(5.5 * var(--tile));
  background: radial-gradient(circle, #0a0a0a calc(2.4 * var(--tile)), #0000 calc(4 * var(--tile)));
}
.banner.count b {
  font-size: max(11px, var(--tile));
}
/* Between the labels of the corners and those by the house. */
.intro {
  position: absolute;
  inset: calc(4.2 * var(--tile)) calc(2.2 * var(--tile)) auto;
  padding: 0.3em 0.5em;
  border-radius: 0.6em;
  background: #0a0a0af2;
  color: #ffe9a8;
  font: bold max(11px, var(--tile)) / 1.2 system-ui;
  text-align: center;
  text-wrap: balance;
}
.banner.omen {
  color: #e9b8ff;
  font-size: calc(2.4 * var(--tile));
  opacity: 0.7;
}
.banner.alarm {
  color: #ff4450;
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

# language=JavaScript
STAGE_JS: Final = r"""
/**
 * @typedef {Record<"hint" | "explanation" | "count" | "curse", string> &
 *   Record<"danger" | "stalling" | "urgent" | "starting", boolean>} Moment
 *   What the rest of the page needs to know of the frame that is showing.
 * @typedef {{timeline: Timeline, scene: Scene, view: View, you?: number, stalling: boolean}} Frame
 *   `you` is the seat of a screen's one player. A shared screen has none.
 */

/** @type {Record<string, string>} */
const ARROWS = { U: "▲", R: "▶\ufe0e", D: "▼", L: "◀\ufe0e" };
const GO_TICKS = 6;
const FIND_YOURSELF_TICKS = 20;
const EXPLAIN_TICKS = 40;
const HINT_TICKS = 80; // from when one begins to apply
const FLOAT_TICKS = 11;
const CROWD_SCORE_TICKS = 2.5;
const LEAD_NEWS_TICKS = 30; // between two changes of lead that are called out
const BAD_PING_MS = 250;
const WAKE_EARLY_MS = 12; // so that the display's next frame is the one that is due
/** @type {Moment} */
const NO_MOMENT = {
  hint: "",
  explanation: "",
  stalling: false,
  danger: false,
  urgent: false,
  count: "",
  curse: WAYS.join(""),
  starting: false,
};

/** @type {(frame: Frame) => number} */
const secondsLeft = ({ timeline: { setup, latest }, scene }) =>
  secondsOf(setup.length - Math.max(scene.time, 0), latest.rules);

/** @type {(frame: Frame) => boolean} */
const isUrgent = (frame) =>
  frame.view.running && frame.scene.time > 0 && secondsLeft(frame) <= secondsOf(RULES.urgent_ticks);

/** @type {(frame: Frame) => boolean} */
function isCaught({ scene, you, view }) {
  return view.running && you !== undefined && (scene.players[you].outFor ?? -1) >= 0;
}

/** @type {(frame: Frame) => string} The count before a round, or before it resumes. */
function countOf({ timeline, scene: { time }, view: { pause, running } }) {
  if (pause)
    return pause.cause === "resuming" && time <= timeline.latest.tick ? `${pause.seconds}` : "";
  if (!running || time >= GO_TICKS) return "";
  return time < 0 ? `${secondsOf(-time, timeline.latest.rules)}` : "GO!";
}

/** @type {(setup: Setup) => Part[]} The scoreboard has each head start's points. */
function introOf(setup) {
  const sides = [...setup.players.keys()]
    .filter((seat) => setup.head_starts?.[seat])
    .map(
      (seat) => RULES.team_names[setup.teams?.[seat] ?? -1] ?? { name: playerName(setup, seat) },
    );
  const headStart = sides.length ? [" Head start for ", ...listOf([...new Set(sides)]), "."] : [];
  return [`${capital(setup.mode)}: ${modeNamed(setup.mode).summary}`, ...headStart];
}

/** @type {(frame: Frame) => Child} */
function banner(frame) {
  const { time, status } = frame.scene;
  const show = (/** @type {string} */ words, look = "") => h(`p.banner${look}`, words);
  const team = time < 0 && RULES.team_names[frame.timeline.setup.teams?.[frame.you ?? -1] ?? -1];
  if (countOf(frame)) return h("p.banner.count", countOf(frame), team && h("b", `Team ${team}`));
  if (frame.view.pause) return frame.view.pause.cause !== "resuming" && show("PAUSED");
  if (status.lives === 0) return show("GAME OVER", ".alarm");
  if (!frame.view.running) return frame.view.screen === "round" && show("FINISH");
  if (status.level && time < status.frozen[0]) return show(`LEVEL ${status.level}`);
  return isCaught(frame) && show("CAUGHT!", ".alarm");
}

/** @type {(frame: Frame) => Child} It lies under the players, as play goes on. */
function curseWarning({ scene: { time, status }, timeline }) {
  const seconds = status.omen ? secondsOf(status.omen[0] - time, timeline.latest.rules) : 0;
  return seconds > 0 && h("p.banner.omen", `CURSE IN ${seconds}`);
}

/**
 * The key of the mode's first hint that applies. One that is not named here always does.
 * @type {(frame: Frame) => string | undefined}
 */
function hintKey({ timeline, scene: { status, time, players }, you = -1 }) {
  const isInPlay = players[you]?.outFor === null;
  /** @type {Record<string, boolean>} */
  const applies = {
    it: status.it === you,
    chased: you >= 0,
    big: players[you]?.bigFor > 0,
    hunted: isInPlay && isHunted(timeline.latest.rules, status, Math.max(time, 0), you),
    curse: Boolean(status.omen) || status.curse !== NO_MOMENT.curse,
  };
  return Object.keys(modeNamed(timeline.setup.mode).hints).find((key) => applies[key] ?? true);
}

/** @type {(score: number, headStart?: number) => Child[]} As in "13 + 140". */
const scoreParts = (score, headStart = 0) => [
  score - headStart,
  headStart > 0 && h("small", { title: "Head start" }, ` + ${headStart}`),
];

/** @type {(setup: Setup, scores: number[], seat: number) => Child[]} A team's is not shared out. */
function ownScore({ teams, head_starts: given }, scores, seat) {
  return teams ? [scores[seat] - (given?.[seat] ?? 0)] : scoreParts(scores[seat], given?.[seat]);
}

/** @type {(setup: Setup, scores: number[], seat: number) => Child[]} */
const sideScore = (setup, scores, seat) =>
  scoreParts(sideScores(setup, scores)[seat], sideScores(setup, setup.head_starts ?? [])[seat]);

/** @type {(seat: number) => Json} */
const scoreLabel = (seat) => ({ role: "group", "aria-label": `Player ${seat + 1} score` });

/**
 * @typedef {{look: string, seat: number, rank: number[], parts: Child[]}} ScoreRow
 *   Rows are ranked by each number of `rank` in turn, the lowest first.
 * @type {(frame: Frame, seat: number) => ScoreRow}
 */
function seatRow({ timeline: { setup }, scene, view, you, stalling }, seat) {
  const gone = hasLeft(scene.status, seat);
  const role = (scene.status.it === seat && "IT") || (scene.players[seat].bigFor > 0 && "BIG");
  const isWeak = (view.pings[seat] ?? 0) > BAD_PING_MS || (stalling && seat === you);
  const crowned = !setup.teams && leadersOf(setup, scene).includes(seat);
  const emblem = [
    role ? h("b.role", role) : seatAvatar(setup, seat, crowned),
    gone ? icon("leave", "left the round") : isWeak && icon("weak", "a weak connection"),
  ];
  const words = [
    verbatim(playerName(setup, seat), ".name.one-line"),
    h("b.score", scoreLabel(seat), ownScore(setup, scene.scores, seat)),
  ];
  const team = setup.teams ? [-sideScores(setup, scene.scores)[seat], setup.teams[seat]] : [];
  return {
    look: `.seat${gone ? ".gone" : ""}${seat === you ? ".own" : ""}`,
    seat,
    rank: [...team, Number(gone), -scene.scores[seat]],
    parts: [h("div.emblem", emblem), h("p", words)],
  };
}

/** @type {(frame: Frame, seat: number) => ScoreRow} The heading of that seat's team. */
function teamRow({ timeline: { setup }, scene: { scores } }, seat) {
  const team = lookOf(setup, seat);
  const words = [
    h("span.name.one-line", RULES.team_names[team]),
    h("b.score", sideScore(setup, scores, seat)),
  ];
  const rank = [-sideScores(setup, scores)[seat], team, -1];
  return { look: ".team", seat, rank, parts: [h("p", words)] };
}

/** @type {(a: ScoreRow, b: ScoreRow) => number} */
const byRank = (a, b) => a.rank.map((value, at) => value - b.rank[at]).find(Boolean) ?? 0;

/**
 * One list, in the order of the teams and the seats. A wide screen slides each row to its place.
 * @type {(frame: Frame) => Child[]}
 */
function scoreboard(frame) {
  const { setup } = frame.timeline;
  const seats = [...frame.scene.scores.keys()];
  const groups = setup.teams
    ? [...new Set(setup.teams)]
        .sort()
        .map((team) => seats.filter((seat) => setup.teams?.[seat] === team))
    : [seats];
  const rows = groups.flatMap((group) => [
    ...(setup.teams ? [teamRow(frame, group[0])] : []),
    ...group.map((seat) => seatRow(frame, seat)),
  ]);
  const ranked = [...rows].sort(byRank);
  const items = rows.map((row, at) => {
    const style = { color: COLOURS[lookOf(setup, row.seat)], "--move": ranked.indexOf(row) - at };
    return h(`li${row.look}`, { key: row.seat, style }, row.parts);
  });
  const across =
    rows.length > 4 || setup.teams ? Math.min(Math.ceil(rows.length / 2), 5) : rows.length;
  const ems = setup.head_starts ? 10 : 7.5; // across a row
  const name = rows.length > 4 ? "3.2em" : "100%"; // beside its score, or over it
  const style = { "--rows": rows.length, "--across": across, "--ems": ems, "--name": name };
  return [clock(frame), h("ol.scores", { style }, items)];
}

/** @type {(frame: Frame) => Markup} */
function clock(frame) {
  const { curse, omen, level, lives = 0 } = frame.scene.status;
  const arms = WAYS.map((key, index) =>
    h("span", { style: { "grid-area": key } }, curse && ARROWS[curse[index]]),
  );
  const compass = { role: "group", "aria-label": "Where each direction leads" };
  const hearts = "♥".repeat(clamp(lives, 0, 9)) || "–";
  return h(
    "div.clock",
    modeNamed(frame.timeline.setup.mode).timed &&
      h("b", { role: "timer", "aria-label": "Time left" }, secondsLeft(frame)),
    level !== undefined &&
      h(
        "p.progress",
        h("b.lives", { role: "group", "aria-label": "Lives" }, hearts),
        h("small", `Level ${level}`),
      ),
    curse && h(`div.compass${omen ? ".warning" : ""}`, compass, arms),
  );
}

/** @type {(board: Board, point: Point, letters: number) => string} Kept inside the maze. */
function placeOn({ width, height }, { x, y }, letters) {
  const margin = Math.min(letters / 2.2, width / 2);
  const tiles = [clamp(x, margin, width - 1 - margin), clamp(y, 1, height - 2)];
  return tiles.map((at) => `calc(${at + 0.5} * var(--tile) - 50%)`).join(" ");
}

/**
 * A label shows players where they are, or will be, until they have had time to find themselves.
 * @type {(frame: Frame, seat: number) => Child}
 */
function label({ timeline: { setup }, scene, view, you }, seat) {
  const { board, players, status, time } = scene;
  const { outFor, safe } = players[seat];
  const returning = isReturning(players[seat]);
  const lost = time < FIND_YOURSELF_TICKS || view.pause || returning || (safe && outFor === null);
  const name = you === undefined ? playerName(setup, seat) : you === seat && "YOU";
  const words = [status.it === seat && "IT", lost && name].filter(Boolean).join(" · ");
  if (!words || (outFor ?? 0) < 0) return false; // below 0: gone for good
  const { x, y } = returning ? board.point(board.starts[seat]) : players[seat];
  const below = y < 3 || (y > board.height / 2 && y < board.height - 4); // clear of the count
  const translate = placeOn(board, { x, y: y + (below ? 1.8 : -1.8) }, Math.min(words.length, 12));
  const style = { translate, color: COLOURS[lookOf(setup, seat)] };
  return h("span.label", { key: seat, style, translate: you === undefined && "no" }, words);
}

/** The words and sounds of one round. */
class Hud {
  /** @type {(Point & {until: number, markup: Markup})[]} */
  floats = [];
  explanation = { words: "", until: 0 };
  hint = { key: "", since: 0 };
  lead = { seat: -1, at: -Infinity };
  scoresAt = -Infinity;
  heard = { count: "", seconds: 0, time: 0, chomps: 0 };

  /** @param {Speaker} speaker */
  constructor(speaker) {
    this.speaker = speaker;
  }

  /** @type {(frame: Frame, cues: Cues) => Moment} */
  show(frame, cues) {
    const { scene, view } = frame;
    for (const event of cues.heard) this.sound(frame, event);
    for (const event of cues.shown) this.popUp(frame, event);
    this.followTheLead(frame);
    this.keepTime(frame);
    const isShowing = (/** @type {number} */ left) => left >= 0 && left <= FLOAT_TICKS + 1;
    this.floats = this.floats.filter(({ until }) => view.running && isShowing(until - scene.time));
    const labels = view.running ? scene.players.map((_, seat) => label(frame, seat)) : [];
    this.showScores(frame);
    const intro =
      scene.time < 0 && view.running && h("p.intro", sentence(introOf(frame.timeline.setup)));
    const [headline, floats] = [banner(frame), this.floats.map(({ markup }) => markup)];
    render($("marks"), [headline, intro]);
    render($("popups"), [!headline && curseWarning(frame), labels, floats]);
    return view.running ? this.momentOf(frame) : NO_MOMENT;
  }

  /** @param {Frame} frame A crowd's change on every tick, too fast to read and costly to draw. */
  showScores(frame) {
    const { view, scene } = frame;
    const isBusy = view.moving && scene.players.length > 2;
    if (isBusy && Math.abs(scene.time - this.scoresAt) < CROWD_SCORE_TICKS) return;
    this.scoresAt = scene.time;
    render($("scoreboard"), scoreboard(frame));
  }

  /** @type {(frame: Frame) => Moment} */
  momentOf(frame) {
    const { time, status } = frame.scene;
    const { hints } = modeNamed(frame.timeline.setup.mode);
    const key = (frame.timeline.seats.length && hintKey(frame)) || "";
    if (key !== this.hint.key) this.hint = { key, since: Math.max(time, 0) };
    const isFresh = key === "hunted" || time < this.hint.since + HINT_TICKS;
    return {
      hint: (isFresh && hints[key]) || "",
      explanation: time >= 0 && time < this.explanation.until ? this.explanation.words : "",
      stalling: frame.stalling,
      danger: key === "hunted" || isCaught(frame),
      urgent: isUrgent(frame),
      count: countOf(frame),
      curse: status.curse ?? NO_MOMENT.curse,
      starting: time < 0,
    };
  }

  /** @param {Frame} frame */
  keepTime(frame) {
    const { heard, speaker } = this;
    const { time, dots, board, ghosts, players } = frame.scene;
    const [count, seconds] = [countOf(frame), secondsLeft(frame)];
    if (count && count !== heard.count) speaker.play(count === "GO!" ? "start" : `count${count}`);
    if (isUrgent(frame) && seconds && seconds !== heard.seconds) speaker.play("urgent");
    if (frame.view.running && time > Math.max(heard.time, 0)) {
      // The beat rises as the dots or the time run out.
      const tension = Math.max(time / frame.timeline.setup.length, 1 - sum(dots) / sum(board.dots));
      const chasing = ghosts.some((it) => it.scaredFor > 0) || players.some((it) => it.bigFor > 0);
      speaker.pulse(tension || 0, chasing);
    }
    Object.assign(heard, { count, seconds, time });
  }

  /** @param {Frame} frame */
  followTheLead(frame) {
    const { timeline, scene, you } = frame;
    const leaders = leadersOf(timeline.setup, scene);
    const isNews = leaders.length && !leaders.includes(this.lead.seat);
    if (!isNews || Math.abs(scene.time - this.lead.at) < LEAD_NEWS_TICKS) return;
    const seat = leaders.find((leader) => leader === you) ?? leaders[0];
    if (this.lead.seat >= 0 && frame.view.running) {
      this.speaker.play(this.lead.seat === you ? "overtaken" : "lead", 0.8);
      this.float(frame, "AHEAD!", seat, scene.players[seat]);
    }
    this.lead = { seat, at: scene.time };
  }

  /** @type {(frame: Frame, event: GameEvent) => void} */
  sound({ timeline: { seats } }, [kind, seat]) {
    const own = seats.includes(seat);
    const theirs = seats.length && seat >= 0 && !own && kind !== "bite";
    if (kind !== "dot") this.speaker.play(kind, theirs ? 0.45 : 1);
    else if (!theirs) this.speaker.play(this.heard.chomps++ % 2 ? "dot" : "otherDot", 0.6);
    if (own && ["caught", "bitten", "bite", "tag"].includes(kind))
      optional(() => navigator.vibrate(180));
  }

  /** @type {(frame: Frame, event: GameEvent) => void} */
  popUp(frame, [kind, seat, tile, points]) {
    const { board, status, time, players } = frame.scene;
    const amount = signed(points);
    const word = {
      refill: status.level ? "" : "REFILL!",
      life: "EXTRA LIFE!",
      tag: "TAG!",
      curse: "CURSED!",
      bite: `CHOMP! ${amount}`,
    }[kind];
    const explanation = modeNamed(frame.timeline.setup.mode).explanations[kind];
    if (explanation && amount) {
      this.explanation = { words: `${amount}: ${explanation}`, until: time + EXPLAIN_TICKS };
    }
    // In a crowd, other players' points would only be in one's way.
    const isNoise = players.length > 2 && seat !== (frame.you ?? seat);
    if (kind === "dot" || !(word || (amount && !isNoise))) return;
    this.float(frame, word ?? amount, seat, board.point(tile), kind === "bite");
    if (kind !== "bite" || CALM.matches) return;
    $("field").animate({ translate: ["0 0", "-1.2% .8%", "1.2% -.8%", "-.6% -.6%", "0 0"] }, 280);
  }

  /** @type {(frame: Frame, words: string, seat: number, at: Point, loud?: boolean) => void} */
  float({ timeline, scene }, words, seat, { x, y }, loud = false) {
    const until = scene.time + FLOAT_TICKS;
    const isTaken = (/** @type {number} */ row) =>
      this.floats.some((other) => Math.abs(other.y - row) < 2 && Math.abs(other.x - x) < 8);
    let row = y < 4 ? y + 2 : y - 1.4; // clear of the player, who is drawn over it
    while (isTaken(row)) row += y < scene.board.height / 2 ? 2 : -2;
    const translate = placeOn(scene.board, { x, y: row }, words.length * (loud ? 1.4 : 1));
    const style = { translate, color: COLOURS[lookOf(timeline.setup, seat)] ?? "" };
    const props = { key: `${until} ${x} ${row}`, style, "aria-hidden": "true" };
    const markup = h(`span.float${loud ? ".loud" : ""}`, props, words);
    this.floats.push({ x, y: row, until, markup });
  }
}

/** Shows the view's round or replay. It draws only while something moves. */
class Stage {
  painter = new Painter();
  pacer = new FramePacer(RULES.frame_rate);
  moment = NO_MOMENT;
  /** @type {View | undefined} */
  view;
  waiting = false; // for a frame
  timer = 0;

  /** @param {Speaker} speaker @param {() => void} onMoment */
  constructor(speaker, onMoment) {
    this.speaker = speaker;
    this.onMoment = onMoment;
    this.hud = new Hud(speaker);
  }

  /** @param {View} view */
  follow(view) {
    if (view.source?.timeline !== this.view?.source?.timeline) this.hud = new Hud(this.speaker);
    if (view.live) view.live.isShown = !view.padOnly;
    if (view.source) this.painter.wear(view.source.timeline.setup, view.you);
    this.view = view;
    this.askForFrame();
  }

  askForFrame() {
    clearTimeout(this.timer);
    if (!this.waiting) requestAnimationFrame(() => this.frame(performance.now()));
    this.waiting = true;
  }

  /** @param {number} ms A timer, as being woken for every frame of the display costs battery. */
  askForFrameIn(ms) {
    if (ms > 0) this.timer = setTimeout(() => this.askForFrame(), ms);
    else this.askForFrame();
  }

  /** @param {number} now */
  frame(now) {
    const view = /** @type {View} */ (this.view);
    this.waiting = false;
    if (!view.source) return this.clear();
    const isDue = !view.moving || view.smooth || this.pacer.isDue(now);
    if (view.moving) this.askForFrameIn(view.smooth ? 0 : this.pacer.dueAt - now - WAKE_EARLY_MS);
    if (!isDue) return;
    const { timeline } = view.source;
    const { scene, cues } = view.source.view(now);
    this.painter.draw({ ...scene, shadow: timeline.shadow?.playerPose(0, scene.time) });
    const stalling = view.source instanceof Live && view.source.isStalling(now);
    this.report(this.hud.show({ timeline, scene, view, you: view.you, stalling }, cues));
  }

  clear() {
    for (const id of ["scoreboard", "popups", "marks"]) render($(id), []);
    this.report(NO_MOMENT);
  }

  /** @param {Moment} moment */
  report(moment) {
    if (JSON.stringify(moment) === JSON.stringify(this.moment)) return;
    this.moment = moment;
    this.onMoment();
  }
}
"""

# ---- Steering: keys, d-pad, swipes and gamepads

# language=CSS
STEERING_CSS: Final = r"""
#pad {
  z-index: 1;
  grid-area: side;
  place-self: center;
  padding-bottom: 0.4em;
}
.d-pad {
  width: var(--pad);
  height: var(--pad);
  border-radius: 50%;
  background: radial-gradient(#181d45, #0d0f24 70%);
  font-size: calc(var(--pad) / 8);
}
.d-pad button {
  min-height: 0;
  padding: 0;
  border: 2px solid;
  border-radius: 22%;
  background: #1b2157;
  touch-action: none;
}
.d-pad .held {
  background: var(--neon);
}
.d-pad b {
  grid-area: 2 / 2;
  place-self: center;
  font-size: 1.2em;
}
"""

# language=JavaScript
STEERING_JS: Final = r"""
/**
 * @typedef {Record<string, string[]>} KeySets Each device's keys, in the order of WAYS.
 * @typedef {"confirm" | "pause" | "back" | "menu"} Order
 */

/** @type {KeySets} By position, so that every keyboard layout works. */
const KEY_SETS = {
  WASD: ["KeyW", "KeyD", "KeyS", "KeyA"],
  Arrows: ["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"],
  IJKL: ["KeyI", "KeyL", "KeyK", "KeyJ"],
  Numpad: ["Numpad8", "Numpad6", "Numpad2", "Numpad4"],
};
const READING_ORDER = [0, 3, 2, 1]; // of a set's keys, as in W A S D
/** @type {Record<string, string>} */
const WAY_NAMES = { U: "Up", R: "Right", D: "Down", L: "Left" };
const BACK_KEYS = ["Escape", "GoBack", "BrowserBack"];
const MODIFIERS = ["Control", "Alt", "AltGraph", "Meta", "CapsLock"]; // browsers keep these
const TOUCH = "Touch";
const SWIPE_PIXELS = 18;

/** @returns {KeySets} */
const keySets = () => ({ ...KEY_SETS, ...prefs.get("keys") });

/** @type {(event: KeyboardEvent) => string} A remote may give only the key's meaning. */
const codeOf = ({ code, key = "" }) => code || (key.length === 1 ? `Key${key.toUpperCase()}` : key);

/** @type {(code: string) => Way} */
const arrowWay = (code) => WAYS[KEY_SETS.Arrows.indexOf(code)];

/** @type {(code: string) => string} */
const keyName = (code) => code.replace(/^(Key|Digit|Arrow)/, "").replace("Numpad", "Num ");

/** @type {(device: string) => string} */
function deviceName(device) {
  const keys = keySets()[device];
  const changed = keys && `${keys}` !== `${KEY_SETS[device]}`;
  return changed ? READING_ORDER.map((index) => keyName(keys[index])).join(" ") : device;
}

/** @type {(here: Own[], device: string) => Own | undefined} Whoever opened the page has WASD. */
const holderOf = (here, device) => here.find((person) => (person.device || "WASD") === device);

/**
 * Thumbs tap, and held keys block each other on a cheap keyboard that is shared.
 * @type {(here: Own[], byTouch: boolean) => boolean}
 */
function keepsGoing(here, byTouch) {
  const onKeys = here.filter(({ own, device }) => own || device in KEY_SETS);
  return Boolean(prefs.get("keepGoing") ?? (byTouch || onKeys.length > 1));
}

/** @type {(device: string, way: number, code: string) => void} A key that was in use is swapped. */
function remap(device, way, code) {
  const [sets, old] = [structuredClone(keySets()), keySets()[device][way]];
  for (const keys of Object.values(sets)) if (keys.includes(code)) keys[keys.indexOf(code)] = old;
  sets[device][way] = code;
  prefs.set("keys", sets);
}

/** @param {Input} input */
function listenToKeys(input) {
  /** @type {Set<string>} */
  const held = new Set();
  const releaseAll = () => {
    for (const code of held) input.release(code);
    held.clear();
  };
  addEventListener("keydown", (event) => {
    const code = codeOf(event);
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (BACK_KEYS.includes(event.key)) {
      event.preventDefault();
      return event.repeat || input.command("back");
    }
    // In a field, only Up and Down are not typing: they are a remote's way out of it.
    if (typingIn()) return ["ArrowUp", "ArrowDown"].includes(code) && moveFocus(arrowWay(code));
    const [device, keys] = Object.entries(keySets()).find(([, set]) => set.includes(code)) ?? [];
    if (device || (event.key === "Enter" && event.repeat)) event.preventDefault();
    if (device && keys) {
      held.add(code);
      input.press(device, code, WAYS[keys.indexOf(code)]);
    } else if (code.startsWith("Arrow")) input.navigate(arrowWay(code));
    else if (event.repeat) return;
    else if (event.key?.toLowerCase() === "p") input.command("pause");
    else if (event.key === "Enter") {
      event.preventDefault();
      input.command("confirm");
    }
  });
  addEventListener("keyup", (event) => {
    if (event.key === "Meta") releaseAll(); // macOS hides key-ups while it is held
    if (held.delete(codeOf(event))) input.release(codeOf(event));
  });
  addEventListener("blur", releaseAll);
  document.addEventListener("visibilitychange", releaseAll);
}

/**
 * Follow each finger on a surface. It steers until it is lifted, wherever it slides.
 * @param {Input} input @param {HTMLElement} surface @param {boolean} isSwipe
 * @param {(event: PointerEvent, anchor: Point) => Way | null} read
 */
function trackFingers(input, surface, isSwipe, read) {
  /** @type {Map<number, Point>} */
  const anchors = new Map();
  const move = (/** @type {PointerEvent} */ event) => {
    const anchor = anchors.get(event.pointerId);
    const way = anchor && read(event, anchor);
    if (way) input.press(TOUCH, `pointer${event.pointerId}`, way);
  };
  const lift = (/** @type {PointerEvent} */ { pointerId }) => {
    if (!anchors.delete(pointerId)) return;
    input.release(`pointer${pointerId}`, isSwipe || keepsGoing(input.here, true));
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

/** @param {Input} input */
function listenToFingers(input) {
  trackFingers(input, $("pad"), false, ({ clientX, clientY }) => {
    const { left, top, width, height } = $("pad").getBoundingClientRect();
    return wayOf(clientX - left - width / 2, clientY - top - height / 2, width / 12);
  });
  trackFingers(input, $("stage"), true, ({ clientX, clientY }, anchor) => {
    const way = wayOf(clientX - anchor.x, clientY - anchor.y, SWIPE_PIXELS);
    if (way) Object.assign(anchor, { x: clientX, y: clientY });
    return way;
  });
}

/** @type {(view: View, app: App) => Child} */
function dPad({ showsPad, padOnly, moment, thumbs, live, you }, app) {
  if (!showsPad) return false;
  const keys = WAYS.map((way, index) => {
    // A screen reader or a keyboard clicks with no pointer.
    const onclick = (/** @type {MouseEvent} */ { detail }) => detail || app.input.tap(way);
    const props = { "aria-label": WAY_NAMES[way], style: { "grid-area": way }, onclick };
    return h(
      "button",
      { ...props, class: thumbs.includes(way) && "held" },
      ARROWS[moment.curse[index]],
    );
  });
  const color = live && you !== undefined ? COLOURS[lookOf(live.timeline.setup, you)] : "";
  const props = { role: "group", "aria-label": "D-pad", style: { color } };
  return h("div.d-pad", props, keys, padOnly && h("b.number", moment.count));
}

// ---- Gamepads

/** @type {Record<number, Order>} In the standard mapping. A menu pauses a lone round. */
const PAD_COMMANDS = { 0: "confirm", 1: "back", 8: "menu", 9: "menu" };
/**
 * @typedef {Way | number} PadControl
 * @typedef {{id: string, reader: PadReader, device?: string, down: PadControl[],
 *   first?: {at: number, down: PadControl[]}}} PluggedPad
 */
const ECHO_MS = 60; // mapping software lists one pad twice, and both report a press this close
const POLL_MS = { withPads: 10, without: 300 };

/** Gives each pad that is pressed a lasting name, which it gets back in any slot. */
class Gamepads {
  /** @type {Record<string, string>} Each name's kind of pad. */
  kinds = tabPrefs.get("pads") ?? {};
  /** @type {Map<string, PluggedPad>} By slot and kind. */
  plugged = new Map();
  pressedAt = -Infinity;

  /** @param {Input} input */
  constructor(input) {
    this.input = input;
  }

  /** The names of those that have been pressed, and are now unplugged. */
  get missing() {
    const present = [...this.plugged.values()].map(({ device }) => device);
    return Object.keys(this.kinds).filter((device) => !present.includes(device));
  }

  poll() {
    const found = [...(optional(() => navigator.getGamepads()) ?? []).entries()];
    const pads = new Map(found.flatMap(([at, pad]) => (pad ? [[`${at} ${pad.id}`, pad]] : [])));
    for (const [slot, state] of this.plugged) {
      if (pads.has(slot)) continue;
      this.report(state, []);
      this.plugged.delete(slot);
      this.input.changed();
    }
    for (const [slot, { id = "", axes }] of pads) {
      if (this.plugged.has(slot)) continue;
      const device = this.missing.find((name) => this.kinds[name] === id);
      this.plugged.set(slot, { id, device, reader: new PadReader(axes), down: [] });
      this.input.changed();
    }
    for (const [slot, state] of this.plugged) {
      const pad = /** @type {Gamepad} */ (pads.get(slot));
      const buttons = pad.buttons.map(({ pressed }) => pressed);
      const others = [...buttons.slice(0, D_PAD_BUTTONS[0]).keys()].filter((at) => buttons[at]);
      this.report(state, [...state.reader.ways(pad, buttons), ...others]);
    }
    setTimeout(() => this.poll(), pads.size ? POLL_MS.withPads : POLL_MS.without);
  }

  /** @type {(state: PluggedPad, down: PadControl[]) => void} */
  report(state, down) {
    const [before, now] = [state.down, performance.now()];
    const fresh = down.filter((control) => !before.includes(control));
    state.down = down;
    if (state.device) return this.deliver(state.device, before, down, now);
    if (fresh.length) state.first ??= { at: now, down };
    const { first } = state;
    if (!first || now - first.at <= ECHO_MS) return; // the same press may yet come from another
    state.first = undefined;
    if (this.pressedAt > first.at - ECHO_MS) return;
    state.device = this.name(state.id);
    this.deliver(state.device, [], first.down, first.at);
    this.deliver(state.device, first.down, down, now);
  }

  /** @type {(device: string, before: PadControl[], down: PadControl[], at: number) => void} */
  deliver(device, before, down, at) {
    for (const control of before.filter((control) => !down.includes(control))) {
      this.input.release(`${device} ${control}`);
    }
    for (const control of down.filter((control) => !before.includes(control))) {
      this.pressedAt = at;
      if (typeof control === "string") this.input.press(device, `${device} ${control}`, control);
      else this.input.command(PAD_COMMANDS[control] ?? "confirm", device);
    }
  }

  /** @type {(id: string) => string} A pad that comes back by cable is of another kind. */
  name(id) {
    const device = this.missing[0] ?? `Gamepad ${Object.keys(this.kinds).length + 1}`;
    this.kinds[device] = id;
    tabPrefs.set("pads", this.kinds);
    return device;
  }
}
"""

# ---- Focus: keys, remotes and gamepads reach every control, and no stray press does

# language=JavaScript
FOCUS_JS: Final = r"""
const CONTROLS = "button:enabled, a[href], input:enabled";
const REPEAT_MS = 500; // two presses this close together may be one double press
const RUN_MS = 850; // presses this close together are one run of them
const NOTICE_MS = 250; // the least that it takes to see something new
const FINGER_PIXELS = 16;

/** @returns {HTMLElement} An open dialog, or else the page. */
const topLayer = () => document.querySelector("dialog[open]") ?? $("game");

/** @returns {HTMLElement | undefined} */
const focusedControl = () =>
  /** @type {HTMLElement | undefined} */ (document.activeElement?.closest(CONTROLS) ?? undefined);

/** @returns {HTMLElement | null} */
const obviousPress = () => topLayer().querySelector(".primary");

/** @type {(way: string) => void} To the nearest control that way. A slider slides instead. */
function moveFocus(way) {
  const [from, { x, y }] = [focusedControl(), OFFSETS[way]];
  if (x && from instanceof HTMLInputElement && from.type === "range") {
    from.stepUp(x);
    from.dispatchEvent(new Event("input"));
    return;
  }
  const controls = /** @type {HTMLElement[]} */ ([...topLayer().querySelectorAll(CONTROLS)]);
  const visible = controls.filter((control) => control.getClientRects().length);
  const distances = visible.map((to) => (from ? distanceBetween(from, to, way) : 0));
  const nearest = visible[distances.indexOf(Math.min(...distances, 1e6))];
  if (nearest) nearest.focus();
  else
    topLayer()
      .querySelector(".scrolls")
      ?.scrollBy(0, (y * innerHeight) / 3);
}

/** @type {(from: Element, to: Element, way: string) => number} Infinity if it is not that way. */
function distanceBetween(from, to, way) {
  const [a, b] = [from, to].map((control) => control.getBoundingClientRect());
  /** @type {Record<string, number>} */
  const gaps = {
    U: a.top - b.bottom,
    R: b.left - a.right,
    D: b.top - a.bottom,
    L: a.left - b.right,
  };
  const aside = Math.max(0, ...(OFFSETS[way].x ? [gaps.U, gaps.D] : [gaps.L, gaps.R]));
  const offCentre = Math.hypot(a.left + a.right - b.left - b.right, a.top - b.top) / 100;
  return gaps[way] < -4 ? Infinity : gaps[way] + 3 * aside + offCentre;
}

/** Keeps the focus on the one obvious press, unless the player has moved it with keys or a pad. */
class Focus {
  byKeys = false;
  byTab = false; // which may take the focus out of the page, on its way round
  /** @type {Element | null} */
  given = null;
  run = { began: 0, last: -Infinity };
  shownAt = -Infinity; // when play ended, or a card took over from the last screen

  constructor() {
    addEventListener("keydown", ({ key }) => this.notePress(true, key), { capture: true });
    addEventListener("pointerdown", () => this.notePress(false), { capture: true });
    this.ignoreStrayClicks();
  }

  /** @type {(byKeys: boolean, key?: string) => void} */
  notePress(byKeys, key) {
    const now = performance.now();
    this.byKeys = byKeys;
    this.byTab = key === "Tab";
    this.run = { began: now - this.run.last < RUN_MS ? this.run.began : now, last: now };
  }

  /** Whether this press is one of a run that began before there was anything to press. */
  get isStray() {
    const isPressing = performance.now() - this.run.last < RUN_MS;
    return isPressing && this.run.began < this.shownAt + NOTICE_MS;
  }

  /** Nor may the second half of a double tap press whatever has come to lie under the finger. */
  ignoreStrayClicks() {
    /** @type {{at: MouseEvent, button: Element} | undefined} */
    let first;
    const guard = (/** @type {MouseEvent & Json} */ event) => {
      const button = event.target instanceof Element ? event.target.closest("button") : null;
      const near = first && Math.hypot(event.x - first.at.x, event.y - first.at.y) < FINGER_PIXELS;
      const tapped =
        event.pointerType === "touch" && event.timeStamp - (first?.at.timeStamp ?? 0) < REPEAT_MS;
      const repeated = event.detail && near && (tapped || event.detail > 1);
      const onCard = button && $("card").contains(button);
      if (
        (repeated && button !== first?.button) ||
        (onCard && event.pointerType !== "mouse" && this.isStray)
      ) {
        event.preventDefault();
        event.stopImmediatePropagation();
      } else if (event.type === "click") {
        first = button ? { at: event, button } : undefined;
        if (onCard) this.run.last = -Infinity; // whatever it leads to was asked for
      }
    };
    addEventListener("mousedown", guard, { capture: true }); // which would focus a field
    addEventListener("click", guard, { capture: true });
  }

  /** @type {(view: View, before: View) => void} */
  follow(view, before) {
    const isNew = view.screen !== before.screen;
    const takesOver = view.menu && ["round", "result"].includes(before.screen);
    const playEnds = before.steering && !view.steering;
    if (playEnds || (isNew && takesOver)) this.shownAt = performance.now();
    if (view.field) return;
    const [layer, active] = [topLayer(), document.activeElement];
    const inPlay = view.steering && !view.dialog && !view.pause;
    const lost = !this.byTab && (!layer.contains(active) || active === layer);
    const starting = inPlay && (!before.steering || before.dialog || before.pause);
    const isFree = !view.dialog && (isNew || !this.byKeys);
    if (!(lost || isFree || starting || active === this.given)) return;
    const choices = inPlay ? ["#stage"] : [".primary", ".card", "#stage", "button"];
    this.given = choices.map((selector) => layer.querySelector(selector)).find(Boolean) ?? null;
    if (this.given instanceof HTMLElement) this.given.focus({ preventScroll: true });
  }
}
"""

# ---- The connection

# language=JavaScript
CONNECTION_JS: Final = r"""
const TICKET_KEY = `ticket.${CONFIG.room}`;
const SOCKET_PATH = `${CONFIG.base}/ws?room=${encodeURIComponent(CONFIG.room)}&key=${CONFIG.key}`;
const FINAL_ERRORS = ["replaced", "version", "bad-room", "removed"];
const PARTING_ERRORS = [...FINAL_ERRORS, "stopped", "full", "locked"];
const SEAT_KEPT_MS = RULES.outage_ticks * RULES.tick_ms + 5000;
const ROUND_KEPT_MS = RULES.memory_ticks * RULES.tick_ms;
const PROBE_MS = { hurried: 500, slow: 1200, slowest: 20000 };
const HANDSHAKE_MS = 8000;
const FAILURES_TO_BLAME = 3;

/** @param {WebSocket} socket Closing one that is still connecting can break Safari's next. */
function abandon(socket) {
  const close = () => socket.close(4000); // 1000 or 1001 would mean leaving on purpose
  Object.assign(socket, { onopen: close, onmessage: null, onclose: null });
  if (socket.readyState === WebSocket.OPEN) close();
}

/**
 * Stays connected: notices silence, comes back, and reloads when the server has restarted.
 * Browsers hold new sockets back after failed ones, so one is opened only once HTTP has answered.
 */
class Connection {
  /** @type {WebSocket | null} */
  socket = null;
  /** @type {Refusal | null} Why the server sent this page away, or will not let it in. */
  parting = null;
  /** @type {number | null} Null until it has been tried, and while it is online. */
  lostAt = null;
  online = false;
  inRound = false;
  wantsReload = false;
  wasForgotten = false; // by the room, when it last came back
  failures = 0; // sockets in a row that got no answer, though HTTP did
  deadline = Infinity; // to hear from the socket, or with none, to probe
  roundTrip = 0; // of the last hello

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
    for (const sign of ["online", "focus"]) addEventListener(sign, () => this.probeSoon());
    // A hidden page's own timers may run only once a minute. A worker's are not held back.
    const ticking = new Blob(["setInterval(() => postMessage(0), 250)"], {
      type: "text/javascript",
    });
    this.timer = new Worker(URL.createObjectURL(ticking));
    this.timer.onmessage = () => {
      if (performance.now() > this.deadline) this.socket ? this.lose() : this.probe();
    };
  }

  get isFinal() {
    return FINAL_ERRORS.includes(this.parting?.code ?? "");
  }

  /** How long it has been down, in milliseconds. */
  get outage() {
    return this.lostAt === null ? 0 : performance.now() - this.lostAt;
  }

  /** Often while a place is kept, and then seldom, as a tunnel may count every request. */
  get probeInterval() {
    const refused = this.parting || this.failures >= FAILURES_TO_BLAME;
    const isKept = this.outage < (this.inRound ? ROUND_KEPT_MS : SEAT_KEPT_MS);
    if (isKept && !refused) return PROBE_MS.hurried;
    return clamp(this.outage / 3, PROBE_MS.slow, PROBE_MS.slowest);
  }

  open() {
    const socket = new WebSocket(location.origin.replace("http", "ws") + SOCKET_PATH);
    this.socket = socket;
    this.deadline = performance.now() + HANDSHAKE_MS;
    let helloAt = 0;
    socket.onopen = () => {
      helloAt = performance.now();
      this.send("hello", { ...this.hello(), version: CONFIG.version, ticket: this.ticket });
    };
    socket.onmessage = ({ data }) => {
      if (!this.online) this.roundTrip = performance.now() - helloAt;
      this.receive(JSON.parse(data));
    };
    socket.onclose = () => this.lose();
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
      this.wasForgotten = Boolean(this.ticket) && this.ticket !== message.ticket;
      this.ticket = message.ticket;
      this.online = true;
      this.lostAt = null;
      this.parting = null;
      this.failures = 0;
      this.wantsReload = false;
    }
    if (message.type === "error" && PARTING_ERRORS.includes(message.code)) this.parting = message;
    else if (message.code !== "silent") this.onMessage(message);
  }

  lose() {
    if (this.socket) abandon(this.socket);
    if (!this.online && !this.parting) this.failures++;
    this.lostAt ??= performance.now();
    this.deadline = performance.now() + (this.online ? 0 : this.probeInterval);
    this.socket = null;
    this.online = false;
    if (this.isFinal) this.deadline = Infinity;
    this.onChange();
  }

  /** The page is closing, or reloading. */
  leave() {
    tabPrefs.set(TICKET_KEY, this.ticket);
    this.send("bye");
    if (this.socket) this.lose();
  }

  probeSoon() {
    if (!this.socket && this.deadline < Infinity) this.deadline = 0;
  }

  /** A reload while the game is down would end on the browser's own error page. */
  reloadWhenAnswered() {
    if (this.isFinal) this.ticket = "";
    this.wantsReload = true;
    this.parting = null;
    this.lostAt = performance.now();
    this.probe();
  }

  /** Probes overlap, since one that went out on a dead link may never end. */
  probe() {
    const patience = 5 * this.probeInterval; // a browser allows six requests at once
    this.deadline = performance.now() + this.probeInterval - 200;
    this.onChange();
    const ask = (/** @type {string} */ path) =>
      fetch(path, { cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(patience) });
    optional(() => this.comeBack(ask));
  }

  /** @param {(path: string) => Promise<Response>} ask */
  async comeBack(ask) {
    const failures = this.failures;
    this.failures = 0; // unless HTTP answers, the link is to blame for them
    const health = await ask(`${CONFIG.base}/healthz`);
    if (health.status >= 400 && ![401, 403].includes(health.status)) return;
    // A new run has a new page key, and perhaps a new PIN that a tunnel's gate now asks for.
    if (this.wantsReload || !(await health.text()).includes(CONFIG.run)) return location.reload();
    if (this.socket) return;
    this.failures = failures;
    if (failures >= FAILURES_TO_BLAME && !this.parting) {
      // A browser hides why a socket failed, so ask the same address over HTTP.
      this.parting = await (await ask(`${SOCKET_PATH}&origin=${location.origin}`)).json();
      this.onChange();
    }
    if (!this.socket) this.open();
  }
}
"""

# ---- People: names, faces, and who is at this screen

# language=CSS
PEOPLE_CSS: Final = r"""
.profile {
  flex-wrap: wrap;
  font-size: 1.1em;
}
.profile input {
  flex-basis: 8em;
  font-weight: bold;
}
.profile .sprite {
  width: 3.6em;
  height: 3.6em;
}
[aria-label="CPU level"] > button {
  flex-basis: max(22%, 6em);
}
button.small {
  flex: none;
  min-height: 2.3em;
  padding: 0.2em 0.55em;
  font-size: 0.9em;
}
"""

# language=JavaScript
PEOPLE_JS: Final = r"""
const FACES_LISTED = 40;

/** @type {(key: string) => string} What a tab knows of people lasts until a link is used. */
const inTab = (key) => key + (prefs.get("linkedAt") ?? "");

/** The browser is whoever this tab is next told that it is, even in tabs that are asleep. */
function forgetWhoTabsWere() {
  prefs.set("linkedAt", Date.now());
  prefs.set("person.", null);
}

/**
 * A browser remembers who played in it: "" is the screen's own player, and the rest are devices.
 * Release 1.1 kept only a name there, which the host may since have changed.
 * @type {(device: string) => Json}
 */
function claimFor(device) {
  const stored = (/** @type {string} */ key) => tabPrefs.get(inTab(key)) ?? prefs.get(key);
  if (stored(`person.${device}`)) return stored(`person.${device}`);
  if (!device) return { person: "any", name: stored("name"), picture: stored("picture") };
  return stored(`name.${device}`) ? { name: stored(`name.${device}`) } : { person: "new" };
}

/**
 * The browser next opens as whoever has taken its usual person's place, unless in a second tab.
 * @type {(people: People) => void}
 */
function rememberPeople({ here, elsewhere }) {
  for (const { own, device, person, name, picture } of here) {
    const key = `person.${own ? "" : device}`;
    const usual = prefs.get(key)?.person;
    const before = tabPrefs.get(inTab(key))?.person ?? usual;
    const wasUsual = before === usual && !elsewhere.includes(usual);
    tabPrefs.set(inTab(key), { person, name, picture });
    if (!usual || usual === person || wasUsual) prefs.set(key, { person, name, picture });
  }
}

/** Other people's pictures, fetched when first shown. */
class Faces {
  /** @type {Map<string, string>} */
  pictures = new Map();

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @type {(who: Partial<Faced>) => string} */
  of({ voice, face }) {
    const key = `${voice} ${face}`;
    if (face && !this.pictures.has(key)) {
      this.pictures.set(key, "");
      optional(async () => {
        this.pictures.set(key, await download(`${CONFIG.base}/faces/${voice}`));
        this.onChange();
      });
    }
    return this.pictures.get(key) ?? "";
  }
}

/** @typedef {Entrant & Partial<Visitor>} Contender A CPU has no `id`. */

/** @type {(room: Room) => Contender[]} By seat. */
const nextPlayers = (room) => [
  ...room.people.filter(({ id }) => room.seats.includes(id)),
  ...room.cpus,
];

/** @type {(room: Room, id?: number) => Visitor | undefined} */
const visitorOf = (room, id) => room.people.find((who) => who.id === id);

/** @type {(room: Room, id: number) => boolean} */
const isInLine = (room, id) => [...room.seats, ...room.queue].includes(id);

/** @type {(view: View, who: Partial<Contender>) => Markup} */
function avatarOf({ room, faces, here }, { id, look = 0, team, mark, ...who }) {
  const picture = here.find((own) => own.id === id)?.picture ?? faces.of(who);
  return avatar({ look, team, picture, mark: nextPlayers(room).length > 2 ? mark : "" });
}

/**
 * Until someone has played, their name is a field. Then it takes a press to change, so that the
 * next person at a shared laptop does not type over it and take their records.
 * @type {(view: View, person: Own) => boolean}
 */
const isNameOpen = ({ room, field }, person) =>
  !visitorOf(room, person.id)?.played || field === nameFieldOf(person);

/** @type {(person: Own) => string} By person, so that a draft never renames another. */
const nameFieldOf = ({ voice }) => `name ${voice}`;

/** @type {(view: View, app: App, person: Own, label?: string) => Markup} */
function nameField(view, app, person, label = "Name") {
  return textField(view, app, nameFieldOf(person), {
    "aria-label": label,
    placeholder: "Name",
    value: person.name,
    maxlength: RULES.name_length,
    enterkeyhint: "done",
    onkeydown: (/** @type {Json} */ event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or it would press whatever gets the focus
      event.stopPropagation();
      app.leaveField();
    },
  });
}

/** Sends each name once its field is left. The draft stays until the server has answered. */
class Names {
  /** @type {Map<string, string | undefined>} By field, on this connection. */
  sent = new Map();

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {View} view */
  follow({ online, here, drafts, field }) {
    for (const person of online ? here : []) {
      const name = nameFieldOf(person);
      if (name === field || drafts[name] === this.sent.get(name)) continue;
      this.sent.set(name, drafts[name]);
      this.app.send("profile", { name: drafts[name], as: person.id });
    }
  }

  noteAnswer() {
    for (const name of this.sent.keys())
      if (name !== this.app.ui.field) this.app.setDraft(name, undefined);
    this.sent.clear();
  }
}

/** @type {(app: App, person: Own) => Child[]} */
function photoButtons(app, { id, picture: current }) {
  const wear = (/** @type {string} */ picture) => app.send("profile", { picture, as: id });
  const choose = () => {
    app.beBusy(PHOTO_MS);
    chooseFile("image/*", (file) =>
      shrinkPhoto(file).then(wear, (error) => app.toast(error.message)),
    );
  };
  return [
    button(current ? "Change your face" : "Add your face", choose, { icon: "camera" }),
    current && button("Remove your face", () => wear(""), { icon: "close" }),
  ];
}

/** @type {(view: View, app: App, person: Own) => Markup} */
function leaveOrJoin(view, app, { id, own }) {
  const send = (/** @type {string} */ type) => () => {
    app.send(type, { as: id });
    app.open("");
  };
  if (!isInLine(view.room, id)) return button("Join in", send("queue"), { icon: "play" });
  if (own && view.menu) return button("Just watch", send("leave"), { icon: "leave" });
  return leaveButton(view, app, send(own ? "leave" : "part"), { icon: "leave" }, id);
}

/** @type {(view: View, app: App, person: Own) => Child[]} For someone at this screen. */
function ownActions(view, app, person) {
  const { id, own } = person;
  const rename = () => app.set({ field: nameFieldOf(person) });
  return [
    !isNameOpen(view, person) && button("Rename", rename, { icon: "edit" }),
    !view.steering && button("Someone else", () => app.open("who", { id }), { icon: "swap" }),
    photoButtons(app, person),
    own && button("Another device", () => app.open("device"), { icon: "device" }),
    view.offered("lead") && button("Make leader", () => app.send("lead"), { icon: "leader" }),
    view.menu && leaveOrJoin(view, app, person),
  ];
}

/** @type {(view: View, app: App, who: Visitor) => Child[]} For someone at another screen. */
function leadersActions(view, app, { id, bot }) {
  const order = (/** @type {string} */ type) => () => {
    app.send(type, { id });
    app.open("");
  };
  return [
    !bot && button("Make leader", order("leader"), { icon: "leader" }),
    askFirst(view, app, `remove ${id}`, "Remove from room", order("remove"), { icon: "leave" }),
  ];
}

/** @type {DialogBody} What can be done for, or about, the person whose face was pressed. */
function personDialog(view, app) {
  const { room, here, about, leads, host } = view;
  const [who, own] = [visitorOf(room, about.id), here.find(({ id }) => id === about.id)];
  if (!(who || own)) return [h("p", "They have left the room.")];
  const name = h("b.grows", verbatim((who ?? own)?.label ?? ""));
  const swap = () => app.send("swap", { id: about.id });
  const hasTeam = view.offered("swap") && typeof who?.team === "number";
  return [
    h(
      "div.row.profile",
      avatarOf(view, who ?? about),
      own && isNameOpen(view, own) ? nameField(view, app, own) : name,
    ),
    h(
      "div.tiles",
      hasTeam && button("Change team", swap, { icon: "people" }),
      own ? ownActions(view, app, own) : who && leads && leadersActions(view, app, who),
    ),
    who && !own && host && hostsActions(view, app, who),
  ];
}

/** @type {DialogBody} */
function someoneElse(view, app) {
  const become = (/** @type {Json} */ claim) => {
    app.send("person", { ...claim, as: view.about.id });
    app.setDraft("newcomer", undefined);
    app.open("");
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    become({ name: view.drafts.newcomer });
  };
  const field = { "aria-label": "Name", placeholder: "Name", maxlength: RULES.name_length };
  return [
    view.others.map(({ person, label }) =>
      h("button", { onclick: () => become({ person }) }, h("span", "I am ", verbatim(label))),
    ),
    h(
      "form.row.wraps",
      { onsubmit },
      textField(view, app, "newcomer", field),
      h("button", "I am new"),
    ),
    h("p.dim", "Each keeps their own records."),
  ];
}

/** @type {DialogBody} */
function cpuDialog({ room, level }, app) {
  const choose = (/** @type {string} */ chosen) => {
    app.prefer("level", chosen);
    app.send("level", { level: chosen });
  };
  const remove = () => {
    app.send("cpus", { count: room.cpus.length - 1 });
    app.open("");
  };
  return [
    h("p.dim", "A CPU is a player that the computer steers. All play at one level."),
    choice(
      "CPU level",
      RULES.levels.map((name, at) => [name, `${at + 1}. ${capital(name)}`]),
      level,
      choose,
    ),
    room.cpus.length > 0 && button("Remove", remove, { icon: "leave" }),
  ];
}

/** @type {DialogBody} */
function anotherDevice({ about: { link: made, used } }, app) {
  if (!made) return [h("p.dim", "Loading…")];
  const { link, qr, label } = made;
  if (used) return [h("p", "The link has been used. That device is now ", verbatim(label), ".")];
  const about = h("p", "Whoever opens this link becomes ", verbatim(label), ". It works once.");
  const copy = button("Copy", () => app.copy(link), { icon: "copy" });
  return [h("div.stack.invitation", qrCode(qr), h("div.stack", about, copy))];
}

/** @type {(view: View, who: Listed, hasPicture: boolean) => Child[]} */
function personCard(view, who, hasPicture) {
  const rounds = `${who.rounds} ${who.rounds === 1 ? "round" : "rounds"}`;
  const facts = h("small.about", rounds, who.seen > 0 && `, last here ${dateOf(who.seen)}`);
  const picture = avatar({ look: 0, picture: view.faces.of(hasPicture ? who : {}) });
  return [picture, h("span.who", verbatim(who.label), facts)];
}

/** @type {(view: View, app: App, who: {voice: string, name: string, label: string}) => Child[]} */
function hostsActions(view, app, { voice, name, label }) {
  const { drafts, about, dialog } = view;
  /** @type {(type: string, fields?: Json) => void} */
  const order = (type, fields) => {
    app.send(type, { voice, ...fields });
    app.open(dialog === "host" ? dialog : "");
  };
  const onsubmit = (/** @type {Json} */ event) => {
    event.preventDefault();
    order("rename", { name: drafts[voice] ?? name });
    app.setDraft(voice, undefined);
  };
  if (about.forget) {
    const words = ["The name, picture and records of ", verbatim(label), " go for good."];
    return [h("p", words), button("Yes, forget them", () => order("forget"))];
  }
  const field = { "aria-label": "New name", maxlength: RULES.name_length, value: name };
  return [
    h("form.row", { onsubmit }, textField(view, app, voice, field), h("button", "Rename")),
    button("Link for a new device", () => app.open("device", { voice }), { icon: "device" }),
    button("Forget for good", () => app.open(dialog, { ...about, forget: true })),
  ];
}

/** @type {DialogBody} For the host. Those who are not in the room have no face to press. */
function allPlayers(view, app) {
  const { directory, about } = view;
  const person = directory.find(({ voice }) => voice === about.voice);
  if (person)
    return [h("div.row", personCard(view, person, true)), hostsActions(view, app, person)];
  return directory.map((who) => {
    const onclick = () => app.open("host", { voice: who.voice });
    // Hundreds of pictures are too many to fetch, so a long list has only those of namesakes.
    const hasPicture = directory.length <= FACES_LISTED || who.label !== who.name;
    return h("button", { key: who.voice, onclick }, personCard(view, who, hasPicture));
  });
}

/** @type {(view: View, person: Own, ...rest: Child[]) => Markup} */
const sofaRow = (view, { id }, ...rest) =>
  h("div.row", { key: id }, avatarOf(view, visitorOf(view.room, id) ?? { id }), rest);

/** @type {DialogBody} */
function addPlayer(view, app) {
  const rows = view.here.map((person) => {
    const device = person.device || "WASD";
    const name = isNameOpen(view, person)
      ? nameField(view, app, person, `Name for ${device}`)
      : verbatim(person.label, ".grows");
    return sofaRow(view, person, name, h("b", deviceName(device)));
  });
  const free = Object.keys(KEY_SETS).filter((device) => !holderOf(view.here, device));
  const ways = [...free.map(deviceName), "a gamepad"].join(", ");
  return [
    h("p", `To play on this screen, press the keys that you will steer with: ${ways}.`),
    rows,
  ];
}

/** @type {DialogBody} Of several at one screen, each leaves for themselves. */
const whoLeaves = (view, app) =>
  view.here.map((person) =>
    sofaRow(view, person, verbatim(person.label, ".grows"), leaveOrJoin(view, app, person)),
  );

/** @type {DialogBody} */
function keyChoices({ about }, app) {
  const rows = Object.entries(keySets()).map(([device, keys], number) => {
    const buttons = READING_ORDER.map((way) => {
      const asking = about.device === device && about.way === way;
      const props = {
        key: way,
        "aria-label": `${WAY_NAMES[WAYS[way]]} for player ${number + 1}: ${keyName(keys[way])}`,
        "aria-pressed": `${asking}`,
        onkeydown: (/** @type {KeyboardEvent} */ event) => {
          if (!asking || event.key === "Tab") return;
          event.preventDefault();
          event.stopPropagation();
          if (MODIFIERS.includes(event.key))
            return app.toast("That key cannot steer. Try another.");
          if (!["Enter", ...BACK_KEYS].includes(event.key)) remap(device, way, codeOf(event));
          app.open("keys");
        },
      };
      const words = `${ARROWS[WAYS[way]]} ${asking ? "?" : keyName(keys[way])}`;
      return button(words, () => app.open("keys", { device, way }), { look: ".small", props });
    });
    return h("div.row.fills.choice", buttons);
  });
  return [
    h(
      "p",
      about.device ? "Press the new key." : "Each row is one player's. Choose a key to change it.",
    ),
    rows,
    button("Reset", () => app.prefer("keys", {})),
  ];
}
"""

# ---- The lobby

# language=CSS
LOBBY_CSS: Final = r"""
#card {
  z-index: 2;
  display: grid;
  grid-template: minmax(0, 1fr) / minmax(0, 1fr);
  place-items: center;
  padding: 0.4em;
  container: card / size;
}
.card,
.card :is(.scrolls, .stack, footer) {
  display: flex;
  flex-direction: column;
  gap: var(--gap);
}
/* The footer's words have no set length. Where they leave the rest too little, the card scrolls
   as well. Reversed, it starts at its foot, with the presses in view. */
.card {
  flex-direction: column-reverse;
  width: min(100%, 36em);
  max-height: 100%;
  overflow: hidden auto;
  text-align: center;
}
/* So that the main button stays where it is. */
.card:not(.panel) {
  height: min(100%, 56em);
}
.card .scrolls {
  flex: 1;
  order: 1;
  justify-content: safe center;
  min-height: 4.5em;
  padding: 3px;
}
.card .scrolls > * {
  flex: none;
}
.card footer {
  padding: 4px;
  font-size: min(1em, 5vw);
}
.card footer .row {
  justify-content: center;
}
.card footer .primary {
  flex: 1 1 7em;
  max-width: 18em;
  font-size: min(1.25em, 6vw);
}
.primary[aria-pressed="true"] {
  box-shadow: none;
}
.status {
  font-weight: 600;
  text-wrap: balance;
}
.status bdi {
  display: inline-block;
  max-width: 9em;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
  vertical-align: bottom;
}
.faces,
.legend,
.chips {
  display: flex;
  flex-wrap: wrap;
  justify-content: center;
}
/* Four to a row, unless large text needs more room. The fewer they are, the larger. */
.faces {
  --face: clamp(2em, min(13em, 30cqh) / var(--across), 6.5em);
}
.faces.small {
  --face: 1.8em;
}
.faces.small bdi {
  -webkit-line-clamp: 1;
}
.faces li {
  flex: 1 1 calc(100% / var(--across));
  min-width: min-content;
  max-width: 11em;
}
.face {
  position: relative;
  display: flex;
  flex-direction: column;
  gap: 0;
  align-items: center;
  justify-content: start;
  width: 100%;
  height: 100%;
  padding: 0.15em;
  border: 0;
  background: none;
  font-weight: 600;
  line-height: 1.15;
}
.face .sprite {
  width: var(--face);
  max-width: 100%;
  height: auto;
}
.face bdi {
  font-size: min(0.9em, 3.4vw);
}
.face small {
  display: flex;
  flex-wrap: wrap;
  gap: 0 0.4em;
  align-items: center;
  justify-content: center;
  font-size: min(0.85em, 3.2vw);
}
.badges {
  position: absolute;
  top: 0;
  right: max(0px, 50% - var(--face) / 2 - 0.7em);
  display: flex;
  font-size: min(1em, 4vw);
}
.badges .icon {
  padding: 0.2em;
  border-radius: 50%;
  background: var(--neon);
  stroke-width: 3;
}
.badges [aria-label="ready"] {
  background: var(--green);
  color: #0a0a0a;
}
.head-start {
  color: var(--green);
}
.centred {
  flex-wrap: wrap;
  gap: 0.3em;
  justify-content: center;
}
.lobby input {
  flex: none;
  align-self: center;
  width: min(100%, 13em);
  min-height: 2.3em;
  text-align: center;
}
.chips {
  gap: 0.3em;
  justify-content: start;
  font-size: 0.85em;
}
.chips li {
  padding: 0.1em 0.6em;
  border-radius: 1em;
  background: #1b2157;
}
.card .lesson {
  padding: var(--gap) 0.5em;
}
.tiles.modes {
  grid-template-columns: repeat(auto-fit, minmax(max(22%, 4.2em), 1fr));
}
.lesson .choice:empty {
  display: none;
}
.modes small {
  font-size: 0.75em;
}
.mode-name {
  color: var(--yellow);
  font-size: 1.3em;
}
.goal {
  font-weight: bold;
  text-wrap: balance;
}
.legend {
  gap: 0.2em 0.8em;
}
.legend li {
  display: grid;
  justify-items: center;
  color: var(--green);
}
.legend .cost {
  color: var(--alarm);
}
.sprites {
  display: flex;
  justify-content: center;
}
.sprites > * + * {
  margin-left: -0.45em;
}
.legend.explained {
  flex-direction: column;
}
.explained li {
  grid-template-columns: min(6.8em, 30vw) min(4.2em, 20vw) minmax(0, 1fr);
  overflow-wrap: anywhere;
  align-items: center;
  justify-items: start;
}
.how b {
  color: var(--yellow);
}
.qr {
  align-self: center;
  width: min(12em, 100%, 45vh);
  border-radius: 0.4em;
  image-rendering: pixelated;
}
"""

# language=JavaScript
LOBBY_JS: Final = r"""
/** @type {(names: string[]) => Markup} Of the pictures that a mode may name. */
const sprites = (names) =>
  h(
    "span.sprites",
    names.flatMap((name) => SPRITES[name]?.map((draw, at) => sprite(`${name} ${at}`, draw))),
  );

/** @type {(mode: Json, explained?: boolean) => Markup} */
function legend(mode, explained = false) {
  const items = Object.entries(mode.legend).map(([name, [worth, words]]) =>
    h(
      worth.startsWith("−") ? "li.cost" : "li",
      { key: name, title: words, "aria-label": `${words}: ${worth}` },
      sprites([name]),
      h("b.number", worth),
      explained && h("small", words),
    ),
  );
  return h(explained ? "ul.legend.explained" : "ul.legend", { "aria-label": "Legend" }, items);
}

/** @type {(view: View) => Child} */
function howToSteer({ touch, bigScreen, here, keepsGoing }) {
  if (bigScreen && !here.length) return false;
  const keys = bigScreen || here.length > 1 ? "your keys" : `${deviceName("WASD")} or arrows`;
  const byKeys = [h("b", keepsGoing ? "Press " : "Hold "), keys];
  const byTouch = [h("b", "Swipe"), " or ", h("b", keepsGoing ? "tap" : "hold an arrow")];
  return h("p.how", touch && !bigScreen ? byTouch : byKeys, keepsGoing && ": you keep going");
}

/** @type {(wins: number) => Child} */
const winCount = (wins) =>
  wins > 0 && h("span.wins", { role: "img", "aria-label": `Wins: ${wins}` }, icon("records"), wins);

/** @type {(wins: number, outOf: number) => Markup} */
function seriesStars(wins, outOf) {
  const props = { role: "img", "aria-label": `Series wins: ${wins}` };
  return h("span.stars", props, "★".repeat(wins).padEnd(outOf, "☆"));
}

/** @type {(room: Room, players: Contender[]) => Child} Of a whole side. */
function headStartOf(room, players) {
  const given = (room.head_start && room.head_starts) || [];
  const points = sum(players.map((who) => given[nextPlayers(room).indexOf(who)] ?? 0));
  return points > 0 && h("b.head-start", `Head start\xa0+${points}`);
}

/** @type {(view: View, who: Contender) => Child[]} What stands under their name. */
function factsOf({ room, here, level, bigScreen }, who) {
  const { id, wins, series } = who;
  const own = here.find((person) => person.id === id);
  const isSeated = !id || room.seats.includes(id);
  return [
    !id && capital(level),
    id === room.leader && room.crowd > 1 && "Leader",
    id && !isSeated && (room.queue.includes(id) ? "Sits out" : "Watching"),
    own && (bigScreen || here.length > 1) && deviceName(own.device || "WASD"),
    winCount(wins),
    isSeated && hasSeries(room) && seriesStars(series, room.series),
    who.team === null && headStartOf(room, [who]),
  ];
}

/** @type {(view: View, app: App, who: Contender) => Markup} A button, if that can lead on. */
function face(view, app, who) {
  const { id, label, bot, connected, ready, rematch } = who;
  const isOwn = view.here.some((own) => own.id === id);
  const isReady = id && ready && rematch && isInLine(view.room, id);
  const badges = [
    id && (connected ? isReady && icon("ready", "ready") : icon("weak", "away")),
    bot && icon("cpu", "a program"),
    isOwn && icon("edit", "you"),
  ];
  const name = id || view.room.cpus.length > 1 ? label : "CPU";
  const hasField = view.room.crowd === 1 && view.own && isOwn && isNameOpen(view, view.own);
  const parts = [
    avatarOf(view, who),
    !hasField && verbatim(name, ".two-lines"),
    h(
      "small",
      factsOf(view, who).map((fact) => fact && h("span", fact)),
    ),
    h("span.badges", badges),
  ];
  const mayPress = id ? isOwn || view.leads || view.host : view.offered("level");
  const onclick = () => app.open(id ? "person" : "cpu", { id });
  return h(
    "li",
    { key: id },
    mayPress ? h("button.face", { onclick }, parts) : h("div.face", parts),
  );
}

/** @type {(view: View, app: App) => Child[]} Who plays next, and then the rest. */
function everyone(view, app) {
  const { room } = view;
  const players = nextPlayers(room);
  const others = room.people.filter((who) => !players.includes(who));
  /** @type {(name: string, people: Contender[], across: number, look?: string) => Child} */
  const list = (name, people, across, look = "") => {
    const props = { "aria-label": name, style: { "--across": across } };
    return (
      people.length > 0 &&
      h(
        `ul.faces${look}`,
        props,
        people.map((who) => face(view, app, who)),
      )
    );
  };
  const teams = [0, 1].map((team) => {
    const [name, members] = [RULES.team_names[team], players.filter((who) => who.team === team)];
    return h("div", h("h3", `${name} `, headStartOf(room, members)), list(name, members, 4));
  });
  return [
    hasTeams(room) ? teams : list("Players", players, clamp(players.length, 2, 4)),
    list("Also here", others, 4, ".small"),
    room.crowd > room.people.length && h("p.dim", `and ${room.crowd - room.people.length} more`),
  ];
}

/** @type {(view: View, app: App) => Child} */
function mostWins({ room, own, chooses }, app) {
  const most = Math.max(0, ...room.standings.map(({ wins }) => wins));
  const best = room.standings.filter(({ wins }) => wins === most);
  const isAway = best.some(({ voice }) => voice && !room.people.some((who) => who.voice === voice));
  const isBack = Boolean(own && visitorOf(room, own.id)?.played);
  const names = listOf(best.map(({ label }) => ({ name: label })));
  return h(
    "div.row.centred",
    most > 0 && isAway && (isBack || chooses) && h("p.dim", sentence(["Most wins: ", ...names])),
    isBack && recordsButton(app, ".small.quiet"),
  );
}

/** @type {(view: View, app: App) => Markup} */
function gathering(view, app) {
  const { room, own, offered } = view;
  const addCpu = () => {
    app.send("level", { level: view.level });
    app.send("cpus", { count: room.cpus.length + 1 });
  };
  const hasRoom = nextPlayers(room).length < Math.max(...RULES.seat_counts);
  return h(
    "div.stack",
    everyone(view, app),
    own && isNameOpen(view, own) && !view.dialog && nameField(view, app, own),
    h(
      "div.row.centred",
      besideFaces(view).map((name) => dialogButton(app, name, ".small")),
      offered("cpus") && hasRoom && button("Add CPU", addCpu, { icon: "cpu", look: ".small" }),
    ),
    mostWins(view, app),
  );
}

/** @type {(view: View) => string[]} Dialogs that add people. Others find them in Options. */
function besideFaces({ screen, chooses, bigScreen }) {
  if (screen !== "lobby") return [];
  if (bigScreen) return ["sofa"];
  return chooses ? ["invite", "sofa"] : [];
}

/** @type {(room: Room) => boolean} */
const hasTeams = (room) => nextPlayers(room).some(({ team }) => team !== null);

/** @type {(room: Room) => boolean} */
const hasSeries = (room) =>
  room.series > 0 && modeNamed(room.mode).cpu && nextPlayers(room).length > 1;

/** @type {(view: View) => Child} Whatever is not as in a new room, and shows nowhere else. */
function settingsLine({ room, leads, offered }) {
  const { head_start: hasHeadStart, head_starts: points, length } = room;
  const isUsualLength = length === RULES.round_ticks || !modeNamed(room.mode).any_length;
  const headStart = points?.length ? "Nobody needs a head start" : "Head start after a round";
  const facts = [
    room.shuffle && !leads && "Shuffle",
    room.relaxed && "Relaxed",
    hasTeams(room) && !room.teams_stand && "New teams each round",
    !isUsualLength && `${secondsOf(length)}-second rounds`,
    hasSeries(room) && `First to ${room.series}`,
    hasHeadStart && points && !points.some(Boolean) && headStart,
    leads && offered("head-start") && "Uneven? Try a head start",
  ].filter(Boolean);
  return facts.length > 0 && h("p.dim", facts.join(" · "));
}

/** @type {(view: View, app: App) => Markup} */
function modeTiles({ room, leads }, app) {
  const shuffle = (/** @type {boolean} */ on) => leads && app.send("shuffle", { on });
  const tiles = RULES.modes.map(({ name, picture, together, most_players: most }) => {
    const fits = room.you.modes.includes(name);
    const onclick = () => {
      shuffle(false);
      app.send("mode", { mode: name });
    };
    const pressed = `${name === room.mode && !room.shuffle}`;
    const props = { key: name, "aria-pressed": pressed };
    const note = together ? "Two together" : !fits && (most > 1 ? `At most ${most}` : "Alone");
    const parts = [sprites(picture), capital(name), note && h("small", note)];
    return h("button", { ...props, disabled: !fits, onclick }, parts);
  });
  const style = { icon: "shuffle", props: { "aria-pressed": `${room.shuffle}` } };
  return h(
    "div.tiles.modes",
    tiles,
    leads && [button("Shuffle", () => shuffle(true), style), dialogButton(app, "more")],
  );
}

const USUAL_SERIES = 3;

/** @type {(view: View, app: App) => Markup} Each shows once it can apply, and while it is on. */
function switches(view, app) {
  const { room, leads } = view;
  const [mode, players] = [modeNamed(room.mode), nextPlayers(room).length];
  /** @type {(label: string, on: unknown, press: () => void) => Markup} */
  const option = (label, on, press) =>
    button(label, press, { props: { "aria-pressed": `${Boolean(on)}` } });
  const teams = () => app.send("teams", { on: !room.teams });
  const headStart = () => app.send("head-start", { on: !room.head_start });
  const series = () => app.send("series", { wins: room.series ? 0 : USUAL_SERIES });
  const seriesButton = room.standings.some((it) => it.series > 0)
    ? askFirst(view, app, "series", "Series", series, { props: { "aria-pressed": "true" } })
    : option("Series", room.series, series);
  return h(
    "div.row.fills.choice",
    leads && (room.teams || (mode.teams && players > 2)) && option("Teams", room.teams, teams),
    room.head_starts && option("Head start", room.head_start, headStart),
    leads && mode.cpu && (room.series > 0 || players > 1) && seriesButton,
  );
}

/** @type {(view: View, app: App) => Child[]} */
function lobby(view, app) {
  const { room, chooses, bigScreen } = view;
  const mode = modeNamed(room.mode);
  const invites = bigScreen || (view.wide && !view.touch && chooses && room.crowd < 3);
  const lesson = h(
    "div.stack.panel.lesson",
    chooses && modeTiles(view, app),
    chooses && switches(view, app),
    (!chooses || room.shuffle) && h("h2.mode-name", capital(mode.name)),
    h("p.goal", mode.summary),
    legend(mode),
    howToSteer(view),
    settingsLine(view),
  );
  return [
    h("h1.title", "PAC-MAN ", h("b", "DUEL")),
    h("div.stack.columns", gathering(view, app), lesson, invites && scanToJoin(view)),
  ];
}

/** @type {(view: View) => Record<string, string | false>} Of the actions that this screen shows. */
function stepLabels({ room, screen, leads, offered, live }) {
  const isLobby = screen === "lobby";
  const isSolo = nextPlayers(room).length === 1;
  return {
    queue: "Join in",
    rematch: isLobby || !live?.timeline.seats.length ? !isSolo && "Ready" : "Rematch",
    solo: isLobby && "Start Solo",
    cpu: isLobby && !room.cpus.length && "Play the CPU",
    "head-start": !isLobby && "Head start",
    wait: modeNamed(room.mode).most_players > 1 ? "Wait for a friend" : "Not yet",
    start: ((leads && isLobby) || !offered("rematch")) && "Start now",
  };
}

/**
 * In the server's order. The first is the main button, which Enter presses, unless it is one that
 * would decide for others. Once it has been pressed it stays, and keeps the focus.
 * @type {(view: View, app: App) => Markup[]}
 */
function nextSteps(view, app) {
  const { room, online, leads, level, here } = view;
  const labels = stepLabels(view);
  const actions = online ? room.you.actions.filter((action) => labels[action]) : [];
  const isReady = here.some(({ id }) => isInLine(room, id) && visitorOf(room, id)?.rematch);
  const main = ["queue", "rematch", "solo", "cpu"].includes(actions[0]) ? actions[0] : "";
  const steps = actions.map((action) => {
    const label = `${labels[action]}`;
    const press = () => app.send(action, { level, on: true });
    if (action === "start" && !leads) return askFirst(view, app, action, label, press, {});
    return button(
      label,
      press,
      action === main ? { look: ".primary", props: { key: "main" } } : {},
    );
  });
  const pressed = { look: ".primary", props: { key: "main", "aria-pressed": "true" } };
  return isReady && !main ? [button("You're ready", () => {}, pressed), ...steps] : steps;
}

/** @type {(view: View, app: App) => Child[]} */
function whyCutOff({ link, bigScreen }, app) {
  const { parting, wantsReload, outage } = link;
  const waiting = wantsReload ? "Waiting for the game. This page reloads once it answers." : "";
  const shutOut = ["removed", "locked", "full"].includes(parting?.code ?? "");
  const main = roomPath(CONFIG.main_room, bigScreen ? "/tv" : "/");
  return [
    h("p.status", { role: "alert" }, parting?.message ?? (waiting || "Reconnecting…")),
    shutOut &&
      CONFIG.room !== CONFIG.main_room &&
      h("a.button", { href: main }, "Go to the main room"),
    shutOut && ownRoomLink(),
    !wantsReload &&
      (parting || outage > SEAT_KEPT_MS) &&
      button("Reload", () => app.connection.reloadWhenAnswered(), { look: ".primary" }),
  ];
}

const OWN_ROOM = `room-${Math.floor(Math.random() * 1e6)}`;
const ownRoomLink = () => h("a.button", { href: roomPath(OWN_ROOM) }, "Open a room of your own");

/** @type {(you: You) => Part[]} */
const newsOf = ({ notice_parts: notice, status_parts: status }) =>
  notice.length && status.length ? [...notice, " ", ...status] : [...notice, ...status];

/** @type {(view: View, app: App) => Child} The lobby or a result, or why there is neither. */
function card(view, app) {
  const { screen, room, result, live } = view;
  if (view.cutOff)
    return h("section.panel.card", { tabindex: -1 }, h("div.stack", whyCutOff(view, app)));
  if (!view.menu || !view.entered) return false;
  const isResult = screen !== "lobby" && result && live;
  const news = newsOf(room.you);
  const onscroll = () => app.beBusy(READING_MS); // where there is little room, the whole card does
  const body = isResult ? afterRound(view, result, live.timeline) : lobby(view, app);
  return h(
    `section.card.${screen}`,
    { key: isResult && result.replay, tabindex: -1, "aria-label": capital(screen), onscroll },
    h("div.scrolls", { tabindex: 0, onscroll }, body),
    h(
      "footer",
      view.problem && h("p.problem", view.problem),
      news.length > 0 && h("p.status", sentence(news)),
      h("div.row.wraps", isResult ? resultSteps(view, app) : nextSteps(view, app)),
    ),
    isCelebrating(view) && CONFETTI,
  );
}
"""

# ---- A round's result, and a series' podium

# language=CSS
RESULT_CSS: Final = r"""
.result h1,
.podium h1 {
  font-size: min(1.5em, 6vw);
  line-height: 1.1;
  letter-spacing: 0.08em;
  text-shadow: 0 0 0.6em;
}
.podium h1 {
  color: var(--yellow);
}
.winners {
  display: flex;
  justify-content: center;
  animation: arrive 0.5s ease-out;
}
.winners .sprite {
  flex: 0 1 auto;
  width: var(--winner, 7em);
  height: auto;
}
.verdict {
  font-size: min(2em, 8vw);
  line-height: 1.1;
  text-shadow: 0 0 0.6em;
}
.verdict:has(bdi) {
  font-size: min(1.5em, 5.5vw);
}
.team-scores {
  font-size: min(1.7em, 7vw);
  line-height: 1;
}
.team-scores .sprite {
  width: 1.3em;
  height: 1.3em;
}
.ranking {
  display: grid;
  font-size: min(1em, 5.5vw);
  gap: 0.25em;
}
.ranking li {
  display: flex;
  gap: 0.5em;
  align-items: center;
  padding: 0.15em 0.7em 0.15em 0.3em;
  border-radius: 0.7em;
  background: #ffffff0d;
  text-align: left;
}
.ranking .own {
  background: #ffffff21;
}
.ranking bdi {
  font-weight: bold;
}
.ranking .grows small {
  display: block;
  font-style: italic;
}
.ranking .number {
  flex: none;
  min-width: 3.5ch;
  font-size: 1.5em;
  text-align: right;
}
.wins,
.stars {
  display: inline-flex;
  flex: none;
  align-items: center;
  color: var(--yellow);
}
.steps {
  display: flex;
  gap: 0.3em;
  align-items: end;
  justify-content: center;
}
.steps li {
  display: grid;
  flex: 0 1 calc(4em + var(--across) * 4em);
  animation: arrive 0.6s ease-out;
}
.tied {
  display: grid;
  grid-template-columns: repeat(var(--across), minmax(0, 1fr));
  gap: 0.2em;
  font-size: calc(1.08em - var(--across) * 0.08em);
}
.steps .sprite {
  display: block;
  max-width: 100%;
  margin: auto;
  width: calc(var(--winner, 7em) * 0.6);
  height: auto;
}
.steps .first .sprite {
  width: calc(var(--winner, 7em) * 1.1);
}
.steps b {
  padding: 0.3em 0 calc(var(--rise) * var(--winner, 7em) / 5);
  border-radius: 0.4em 0.4em 0 0;
  background: linear-gradient(#2b3170, #11153a);
  font-size: 1.2em;
}
.steps .first b {
  background: linear-gradient(var(--yellow), #b8901a);
  color: #141100;
}
.titles small {
  display: block;
  margin-bottom: 0.3em;
}
.titles b {
  color: var(--green);
}
.confetti {
  position: fixed;
  inset: 0;
  overflow: hidden;
  pointer-events: none;
}
.confetti i {
  position: absolute;
  top: -1em;
  width: 0.5em;
  height: 0.9em;
  border-radius: 0.15em;
  background: currentcolor;
  animation: fall 1.8s ease-in;
}
@keyframes fall {
  to {
    transform: translateY(105vh) rotate(600deg);
  }
}
@keyframes arrive {
  from {
    scale: 0.3;
  }
  70% {
    scale: 1.12;
  }
}
"""

# language=JavaScript
RESULT_JS: Final = r"""
const FREEZE_MS = 900; // the maze stands still, before the result
const COUNT_UP_MS = 1400;
const PODIUM_MS = 4500; // from the result to the podium
const RESULT_MS = 4000; // for which a result, and then a podium, is sure to stay
/** @type {Record<string, string>} Rows that every breakdown has. A mode's own awards follow. */
const SOURCES = { dot: "Dots", bonus: "Bonus dots", ghost: "Ghosts", caught: "Caught" };
/** @type {Record<string, string>} Rows that give only their points. */
const UNCOUNTED = { dot: SOURCES.dot, "head-start": "Head start" };

/** @type {(setup: Setup) => boolean} Whether there is only a score, and no winner. */
const isScoreAttack = ({ players, mode }) => players.length === 1 || modeNamed(mode).together;

/**
 * The one place where a result is put into words: for the card, a replay and a screen reader.
 * An old replay's result lacks most fields.
 * @param {Result} result @param {Timeline} timeline @param {number} [you]
 * @returns {{headline: string, verdict: Part[], remarks: Part[][], winners: number[]}}
 */
function wordResult(result, timeline, you) {
  const { setup, latest } = timeline;
  const everyone = [...latest.players.keys()];
  const endings = endingsOf(result, setup, you);
  const newBest = result.new_bests?.includes(you ?? -1) ? [["A new best!"]] : [];
  if (isScoreAttack(setup)) {
    const seat = you ?? timeline.seats[0] ?? everyone.find((it) => !result.forfeited?.includes(it));
    const [score, level] = result.achieved?.[seat ?? 0] ?? [
      sum(result.scores),
      latest.status.level,
    ];
    const best = result.bests?.[you ?? -1];
    const remarks = [
      level ? [`Level ${level}`] : [],
      Number.isInteger(best) ? [`Personal best: ${best}`] : [],
      ...newBest,
      result.streak > 1 ? [`${result.streak} days in a row.`] : [],
      leadOver(result.day_best, score, setup.voices?.[you ?? -1]),
      ...endings,
    ].filter((remark) => remark.length);
    const headline = timeline.seats.length
      ? result.headline
      : `${everyone[1] ? "TEAM" : "SOLO"} SCORE`;
    return { headline, verdict: [`${score}`], remarks, winners: everyone };
  }
  const winners = result.winners ?? everyone.filter((seat) => seat === result.winner);
  const names = listOf(winners.map((seat) => ({ name: playerName(setup, seat) })));
  const yours = [winners.length > 1 ? "Your team wins!" : "You win!"];
  const remarks = [
    you !== undefined && everyone.length > 2 ? ownShare(result, setup, you) : [],
    result.remark ? [result.remark] : [],
    ...endings,
    sum(result.rivalry ?? []) > 2 ? rivalryWords(result.rivalry ?? [], setup, you) : [],
    ...newBest,
    winners.length && result.earned === false ? ["It was too short to count."] : [],
  ].filter((remark) => remark.length);
  const verdict = winners.includes(you ?? -1) ? yours : names;
  return { headline: result.headline, verdict, remarks, winners };
}

/** @type {(result: Result, setup: Setup, you?: number) => Part[][]} Who did not see it out. */
function endingsOf({ reason, forfeited, forfeit_words: deeds = [], ending }, setup, you) {
  if (!deeds.length) return reason === "time" ? [] : [[ending ?? "The round ended early."]];
  return [...new Set(deeds)].map((deed) => {
    const seats = forfeited.filter((_, at) => deeds[at] === deed);
    const others = seats
      .filter((seat) => seat !== you)
      .map((seat) => ({ name: playerName(setup, seat) }));
    return [...listOf(others.length < seats.length ? ["You", ...others] : others), ` ${deed}.`];
  });
}

/** @type {(result: Result, setup: Setup, you: number) => Part[]} One's row may be out of sight. */
function ownShare({ places, achieved }, { teams }, you) {
  if (teams) return [`You scored ${achieved[you][0]}.`];
  return places[you] > 1
    ? [`You came ${["2nd", "3rd"][places[you] - 2] ?? `${places[you]}th`}.`]
    : [];
}

/** @type {(result: Result, setup: Setup) => {side: number, total: number}[]} The best first. */
function sideTotals({ scores, places }, setup) {
  const [totals, seats] = [sideScores(setup, scores), [...scores.keys()]];
  const inOrder = seats.sort((a, b) => places[a] - places[b]);
  const sides = new Map(inOrder.map((seat) => [setup.teams?.[seat] ?? seat, totals[seat]]));
  return [...sides].map(([side, total]) => ({ side, total }));
}

/** @type {(wins: number[], setup: Setup, you?: number) => Part[]} */
function rivalryWords(wins, setup, you) {
  const [one, other] = [0, 1].map((seat) =>
    seat === you ? "you" : { name: playerName(setup, seat) },
  );
  return ["All-time wins: ", one, ` ${wins[0]}, `, other, ` ${wins[1]}.`];
}

/** @type {(best: Result["day_best"], score: number, ownVoice?: string) => Part[]} */
function leadOver(best, score, ownVoice) {
  if (!best) return [];
  const gap = `${Math.abs(score - best.score)} ${score > best.score ? "ahead of" : "behind"}`;
  const holder = best.voice === ownVoice ? "you" : { name: best.label };
  return [`${score === best.score ? "Level with" : gap} the day's best, by `, holder, "."];
}

/** @type {(scores: number[], setup: Setup, share: number) => number[]} From any head start. */
const countedUp = (scores, { head_starts: given }, share) =>
  scores.map((score, seat) => Math.round(share * score + (1 - share) * (given?.[seat] ?? 0)));

/** @type {(view: View, result: Result, setup: Setup) => Child[]} */
function ranking({ you, room, counted }, { places, scores, tally, titles, series }, setup) {
  const order = [...scores.keys()].sort((a, b) => places[a] - places[b] || scores[b] - scores[a]);
  const rows = order.map((seat) =>
    h(
      seat === you ? "li.own" : "li",
      { key: seat, style: { color: COLOURS[lookOf(setup, seat)] } },
      seatAvatar(setup, seat),
      h(
        "div.grows",
        verbatim(playerName(setup, seat), ".one-line"),
        titles[seat] && h("small", titles[seat]),
      ),
      series ? seriesStars(series[seat], room.series) : winCount(tally[seat]),
      h("b.number", scoreLabel(seat), ownScore(setup, countedUp(scores, setup, counted), seat)),
    ),
  );
  const target = room.series ? `: first to ${room.series}` : "";
  return [series && h("h3", `Series${target}`), h("ol.ranking", rows)];
}

const CONFETTI = h(
  "div.confetti",
  Array.from({ length: 40 }, (_, piece) => {
    const [left, delay] = [`${100 * Math.random()}%`, `${Math.random()}s`];
    const color = COLOURS[piece % COLOURS.length];
    return h("i", { style: { left, color, "animation-delay": delay } });
  }),
);

/** @type {(view: View) => boolean} For everyone at a podium, and else where a winner is looking. */
function isCelebrating({ screen, result, live, bigScreen }) {
  if (screen !== "result") return screen === "podium";
  const isWatching = (/** @type {number} */ seat) =>
    bigScreen || live?.timeline.seats.includes(seat);
  return Boolean(result && [...result.winners, ...result.new_bests].some(isWatching));
}

/** @type {(result: Result, setup: Setup) => Markup} */
function teamScores(result, setup) {
  const totals = sideTotals(result, setup).map(({ side }) => {
    const score = sideScore(setup, result.scores, setup.teams?.indexOf(side) ?? side);
    return [teamBadge(side), h("b", { style: { color: COLOURS[side] } }, score)];
  });
  return h("p.row.centred.team-scores.number", totals);
}

/** @type {(view: View, result: Result, timeline: Timeline) => Markup} */
function afterRound(view, result, timeline) {
  if (view.screen === "podium" && result.champion) return podium(view, result.champion);
  const [{ you, counted }, { setup }] = [view, timeline];
  const { headline, verdict, remarks, winners } = wordResult(result, timeline, you);
  const alone = isScoreAttack(setup);
  const color = winners.length && !(alone && winners[1]) ? COLOURS[lookOf(setup, winners[0])] : "";
  const heading = h(
    "div.stack",
    { style: { color } },
    h("h1", headline),
    h(
      "div.winners",
      winners.map((seat) => seatAvatar(setup, seat, !alone)),
    ),
    alone
      ? h("p.verdict.number", scoreLabel(0), Math.round(Number(verdict[0]) * counted))
      : winners.length > 0 && h("h2.verdict", sentence(verdict)),
    setup.teams && teamScores(result, setup),
    h(
      "div",
      { style: { color: "#eef0ff" } },
      remarks.map((remark) => h("p", sentence(remark))),
    ),
  );
  return h("div.stack.columns", heading, !alone && h("div.stack", ranking(view, result, setup)));
}

/** @type {(view: View, app: App) => Child[]} */
function resultSteps(view, app) {
  const isBeforePodium = view.screen === "result" && view.result?.champion;
  const steps = isBeforePodium ? [] : nextSteps(view, app); // or a press could skip the podium
  const look = steps.length || isBeforePodium ? "" : ".primary";
  return [
    steps,
    button("Lobby", () => app.leaveResult(), { look }),
    dailyButton(view, app),
    button("Details", () => app.open("details")),
  ];
}

/** @type {(view: View, champion: Champion) => Markup} */
function podium(view, { champions, podium: top, titles }) {
  const isYou = champions.some(({ id }) => id === view.own?.id && !view.shared);
  const names = listOf(champions.map(({ label }) => ({ name: label })));
  const words = [...names, champions.length > 1 ? " are the champions!" : " is the champion!"];
  const yours = champions.length > 1 ? "You are champions!" : "You are the champion!";
  const places = [...new Set(top.map(({ place }) => place))];
  const steps = places.map((place, rank) => {
    const tied = top.filter((who) => who.place === place);
    const people = tied.map((who) =>
      h(
        "div",
        avatar({
          look: who.look,
          picture: view.faces.of(who),
          mark: top.length > 2 ? who.mark : "",
          crowned: place === 1,
        }),
        verbatim(who.label, ".two-lines"),
      ),
    );
    const [order, wins] = [rank % 2 ? -rank : rank, tied[0].series];
    return h(
      place === 1 ? "li.first" : "li",
      { style: { order, "--rise": 3 - place, "--across": Math.min(tied.length, 4) } },
      h("div.tied", people),
      h("b.number", wins === 1 ? "1 win" : `${wins} wins`),
    );
  });
  const honours = titles.map(({ title, holder, for: feat }) =>
    h("li", h("b", title), " ", verbatim(holder.label), " ", h("small", feat)),
  );
  return h(
    "div.stack",
    h("h1", isYou ? yours : sentence(words)),
    h("div.stack.columns", h("ol.steps", steps), honours.length > 0 && h("ul.titles", honours)),
  );
}

/** @type {(view: View, app: App) => Child} */
function dailyButton({ live, result, you }, app) {
  const day = live?.timeline.latest.status.day;
  const score = `I scored ${result?.scores[0]} in Pac-Man Duel's daily maze of ${dateOf(day)}.`;
  const line = CONFIG.shared ? `${score} ${CONFIG.daily_url}` : score;
  return day && you !== undefined && button("Copy my result", () => app.copy(line));
}

/** @type {DialogBody} Where each score came from. */
function details({ result, live }, app) {
  if (!result || !live) return [h("p", "That round is over, and the next has begun.")];
  const { setup } = live.timeline;
  const { breakdown, replay } = result;
  const paid = breakdown.flatMap((all) => Object.keys(all).filter((kind) => all[kind]?.[1]));
  const kinds = [...new Set([...Object.keys(SOURCES), ...paid])];
  const players = breakdown.map((all, seat) => {
    const parts = kinds.map((kind) => {
      const [times, points] = all[kind] ?? [0, 0];
      const source = `${UNCOUNTED[kind] ?? `${SOURCES[kind] ?? capital(kind)} ×${times}`} `;
      return times > 0 && h("li", source, points !== 0 && h("b", signed(points)));
    });
    return h(
      "li.stack",
      h(
        "p.row",
        { style: { color: COLOURS[lookOf(setup, seat)] } },
        seatAvatar(setup, seat),
        h("b.grows", verbatim(playerName(setup, seat))),
        h("b.number", ownScore(setup, result.scores, seat)),
      ),
      h("ul.chips", parts),
    );
  });
  const { explanations } = modeNamed(setup.mode);
  return [
    replay && button("Watch replay", () => app.watch(replay), { icon: "play", look: ".primary" }),
    h("ul.stack", players),
    kinds.map(
      (kind) => explanations[kind] && h("p.dim", `${capital(kind)}: ${explanations[kind]}`),
    ),
  ];
}
"""

# ---- Sharing: the bar, the invitation, and a big screen's QR code

# language=CSS
SHARING_CSS: Final = r"""
#share {
  display: grid;
  flex: 1;
  grid-area: share;
  align-content: center;
  padding: 0.25em 0.5em;
  font-size: min(1em, 3.4vw, 5vh);
}
#share p {
  display: flex;
  flex-wrap: wrap;
  gap: 0 1em;
  justify-content: center;
  line-height: 1.15;
}
.url {
  color: var(--cyan);
  font-weight: bold;
}
.pin {
  color: var(--yellow);
  font-weight: bold;
}
.room-name {
  display: flex;
  gap: 0.2em;
  align-items: center;
  font-weight: bold;
}
.invitation {
  text-align: center;
}
#join {
  grid-area: side;
  padding: 0.5em;
  text-align: center;
}
.card .columns > .scan {
  flex: 0 1 13em;
}
"""

# language=JavaScript
SHARING_JS: Final = r"""
const NOT_SHARED =
  "To invite a friend, host with ./start.sh. A second window on this computer is a second player.";
const PIN_APART = CONFIG.pin && CONFIG.link === CONFIG.url ? `PIN: ${CONFIG.pin}` : "";

/** @type {(rows?: string[]) => Child} */
function qrCode(rows = CONFIG.qr) {
  const side = rows.length + 6;
  const draw = (/** @type {Pen} */ pen) => {
    Object.assign(pen, { fillStyle: "#fff" }).fillRect(0, 0, side, side);
    pen.fillStyle = "#000";
    rows.forEach((row, y) => {
      for (const { index } of row.matchAll(/1/g)) pen.fillRect(index + 3, y + 3, 1, 1);
    });
  };
  const made = (/** @type {HTMLElement} */ canvas) => paint(canvas, draw);
  const props = { width: side, height: side, role: "img", "aria-label": "QR code of the link" };
  return rows.length > 0 && h("canvas.qr", { ...props, made });
}

/** @returns {Child[]} */
const linkAndPin = () => [
  h(
    "span",
    CONFIG.shared
      ? ["Share this URL: ", verbatim(CONFIG.url, ".url")]
      : "Only this computer can join.",
  ),
  CONFIG.pin && h("span", "PIN: ", verbatim(CONFIG.pin, ".pin")),
];

/** @type {(app: App) => Child[]} */
function sharingButtons(app) {
  const copy = () => app.copy(`${CONFIG.link} ${PIN_APART}`.trim());
  const share = () =>
    optional(() => navigator.share({ title: "Pac-Man Duel", text: PIN_APART, url: CONFIG.link }));
  return [
    button("Copy", copy, { icon: "copy" }),
    "share" in navigator && button("Share", share, { icon: "share" }),
  ];
}

/** @type {(view: View, app: App) => Child} */
function shareBar({ room, padOnly, link }, app) {
  if (padOnly || link.parting) return false;
  const named = CONFIG.room !== CONFIG.main_room && !CONFIG.shared; // or else the URL has it
  const name = h(
    "span.room-name",
    room.locked && icon("lock", "locked"),
    named && verbatim(CONFIG.room),
  );
  return h(
    "p",
    { oncopy: () => app.waitForFriend() },
    linkAndPin(),
    (named || room.locked) && name,
  );
}

/** @type {DialogBody} */
const invitation = (_, app) => [
  h(
    "div.stack.invitation",
    qrCode(),
    h(
      "div.stack",
      CONFIG.shared ? h("p.stack", linkAndPin()) : h("p", NOT_SHARED),
      CONFIG.shared && h("div.row.fills", sharingButtons(app)),
      h("p.dim", "On a TV: ", verbatim(CONFIG.tv_url)),
    ),
  ),
];

/** @type {DialogBody} */
function textToCopy({ about }) {
  const made = (/** @type {Node} */ node) =>
    setTimeout(() => getSelection()?.selectAllChildren(node));
  return [h("p", { made }, verbatim(about.text ?? ""))];
}

/** @type {(view: View) => Child} */
const scanToJoin = ({ bigScreen }) =>
  CONFIG.qr.length > 0 && h("div.stack.scan", qrCode(), bigScreen && h("h3", "Scan to join"));

/** @type {(view: View) => Child} */
const besideTheMaze = (view) =>
  view.bigScreen && view.wide && view.screen === "round" && scanToJoin(view);
"""

# ---- Chat

# language=CSS
CHAT_CSS: Final = r"""
/* It lies over the rest, where a player's d-pad was. */
#chat {
  position: absolute;
  right: 0;
  bottom: 0;
  z-index: 3;
  display: grid;
  grid-template: minmax(0, 1fr) / minmax(0, 1fr);
  padding: 0.4em;
}
#chat aside {
  display: flex;
  flex-direction: column;
  gap: 0.3em;
  padding: 0.5em;
}
.chat-log {
  display: flex;
  flex: 1;
  flex-direction: column-reverse; /* which keeps the newest line in view */
  min-height: 0;
  overflow: hidden auto;
}
.chat-log li {
  justify-content: space-between;
  overflow: hidden;
}
.author {
  color: var(--cyan);
  font-weight: bold;
}
.emotes {
  gap: 0.2em;
}
.emotes button {
  min-height: 2.2em;
  padding: 0;
}
#tools [data-unread] {
  border-color: var(--cyan);
  box-shadow: 0 0 0.7em var(--cyan);
}
"""

# language=JavaScript
CHAT_JS: Final = r"""
const EMOTES = ["👋", "😂", "😱", "😎", "👏", "GG"];

class Chat {
  /** @type {(ChatLine & {number: number})[]} */
  lines = [];
  isOpen = false;
  unread = false;
  /** @type {string[]} What was typed, or "" for an emote, of each line that awaits its answer. */
  unanswered = [];
  count = 0;

  /** @param {ChatLine} line */
  add(line) {
    this.lines = [...this.lines, { ...line, number: this.count++ }].slice(-RULES.chat_lines);
  }

  /** @param {ChatLine} line */
  isMuted({ voice }) {
    return Boolean(prefs.get("mutedVoices")?.includes(voice));
  }
}

/** @type {(app: App, line?: string) => void} Into the field, unless another is being typed. */
function giveBack(app, line) {
  if (line && !app.ui.drafts.chat) app.setDraft("chat", line);
}

/** @type {(view: View, app: App) => Markup} A muted voice keeps one line, to be unmuted from. */
function chatLog({ chat, here, room }, app) {
  const isOwn = (/** @type {ChatLine} */ line) => here.some(({ id }) => id === line.id);
  const items = chat.lines.map((line) => {
    const muted = chat.isMuted(line) && !isOwn(line);
    if (muted && line !== chat.lines.find(({ voice }) => voice === line.voice)) return false;
    const { label } = room.people.find(({ id }) => id === line.id) ?? line;
    const others = (prefs.get("mutedVoices") ?? []).filter(
      (/** @type {string} */ it) => it !== line.voice,
    );
    const toggle = () => app.prefer("mutedVoices", muted ? others : [...others, line.voice]);
    const style = { icon: muted ? "muted" : "sound", bare: true, look: ".small.quiet" };
    return h(
      "li.row",
      { key: line.number },
      h("p", verbatim(label, ".author"), " ", muted ? "(muted)" : verbatim(line.text)),
      !isOwn(line) && button(`${muted ? "Unmute" : "Mute"} ${label}`, toggle, style),
    );
  });
  return h("div.chat-log", { tabindex: 0 }, h("ul", items));
}

/** @type {(view: View, app: App) => Child} */
function chatPanel(view, app) {
  const { chat, own, touch, steering } = view;
  if (!view.chatting) return false;
  /** @type {(text: string, typed?: string) => void} */
  const say = (text, typed = "") => {
    if (!view.online) return app.toast("Not connected: your message was not sent.");
    app.send("chat", { text });
    chat.unanswered.push(typed);
    if (typed) app.setDraft("chat", "");
    if (touch && steering) app.showChat(false); // it is where the d-pad was
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = app.ui.drafts.chat?.trim();
    if (typed) say(typed, typed);
  };
  const field = textField(view, app, "chat", {
    "aria-label": "Chat message",
    placeholder: steering && !touch ? "Esc to steer again" : "Message",
    maxlength: RULES.chat_length,
    enterkeyhint: "send",
  });
  const send = h("button.small", "Send");
  const close = button("Close", () => app.showChat(false), {
    icon: "close",
    bare: true,
    look: ".small",
  });
  return h(
    "aside.panel",
    { "aria-label": "Chat" },
    chatLog(view, app),
    own &&
      h(
        "div.row.fills.emotes",
        EMOTES.map((text) => button(text, () => say(text))),
      ),
    h("form.row", { onsubmit }, own && [field, send], close),
  );
}
"""

# ---- Replays: watching one, and racing the day's best

# language=CSS
REPLAY_CSS: Final = r"""
#viewer {
  z-index: 1;
  grid-area: side;
  justify-self: center;
  width: min(100%, 36em);
  padding: 0 0.5em 0.3em;
  font-size: min(1em, 4.6vh);
  text-align: center;
}
#viewer section {
  gap: 0;
}
.chart {
  height: clamp(1.5em, 7vh, 4em);
  margin: 0 0.5em;
  overflow: visible;
  background: #11153a;
}
polyline {
  fill: none;
  stroke: currentcolor;
  stroke-width: 2px;
  vector-effect: non-scaling-stroke;
}
#viewer .row {
  gap: 0.25em;
}
#viewer .row > * {
  flex: 1 1 auto;
}
#viewer input {
  min-height: 1.8em;
}
"""

# language=JavaScript
REPLAY_JS: Final = r"""
const SPEEDS = [1, 2, 4, 0.5];

class ReplayPlayer {
  time = 0;
  speed = 1;
  paused = false;
  viewedAt = performance.now();

  /**
   * @param {string} text @param {string} name @param {boolean} hosted
   * @param {() => void} onChange
   */
  constructor(text, name, hosted, onChange) {
    const { timeline, result } = parseReplay(text, CONFIG.replay, RULES);
    this.timeline = timeline;
    this.result = /** @type {Result} */ (result);
    this.name = name;
    this.hosted = hosted;
    this.onChange = onChange;
    this.url = URL.createObjectURL(new Blob([text]));
    this.chart = chartOf(timeline);
  }

  get ended() {
    return this.time >= this.timeline.latest.tick;
  }

  /** @param {number} tick */
  seek(tick) {
    this.time = clamp(tick, 0, this.timeline.latest.tick);
    this.timeline.announced.clear();
    this.onChange();
  }

  /** @param {number} ticks */
  step(ticks) {
    this.paused = true;
    this.seek(Math.round(this.time) + ticks);
  }

  togglePause() {
    this.paused = !this.ended && !this.paused;
    this.viewedAt = performance.now();
    if (this.ended) this.seek(0);
    this.onChange();
  }

  changeSpeed() {
    this.speed = SPEEDS[(SPEEDS.indexOf(this.speed) + 1) % SPEEDS.length];
    this.onChange();
  }

  /** @type {(now: number) => {scene: Scene, cues: Cues}} */
  view(now) {
    const { latest } = this.timeline;
    const speed = this.paused ? 0 : this.speed;
    const elapsed = clamp(now - this.viewedAt, 0, 250); // a hidden tab resumes where it was
    this.time = Math.min(this.time + (speed * elapsed) / latest.rules.tick_ms, latest.tick);
    this.viewedAt = now;
    const cues = speed ? this.timeline.freshEvents(this.time) : { heard: [], shown: [] };
    return { scene: this.timeline.scene(this.time), cues };
  }
}

/** @type {(timeline: Timeline) => Markup} */
function chartOf({ known, setup }) {
  const top = known.reduce(
    (most, { players }) => Math.max(most, ...players.map((it) => it.score)),
    1,
  );
  const lines = known[0].players.map((_, seat) => {
    const points = known.map(
      ({ players }, tick) => `${tick / (known.length - 1 || 1)},${1 - players[seat].score / top}`,
    );
    return h("polyline", {
      points: points.join(" "),
      style: { color: COLOURS[lookOf(setup, seat)] },
    });
  });
  const props = { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img" };
  return h("svg.chart", { ...props, "aria-label": "Scores over time" }, lines);
}

/** @type {(replay: ReplayPlayer) => string} */
function replayLink({ name, time }) {
  const address = new URL(CONFIG.link);
  address.searchParams.set("replay", name);
  address.searchParams.set("tick", `${Math.round(time)}`);
  return address.href;
}

/** @type {(replay: ReplayPlayer, entered: boolean, app: App) => Child[]} */
function replayButtons(replay, entered, app) {
  const { ended, paused, speed } = replay;
  /** @type {(icon: string, label: string, press: () => void, style?: ButtonStyle) => Markup} */
  const control = (icon, label, press, style) =>
    button(label, press, { icon, bare: Boolean(icon), look: ".small", ...style });
  const [symbol, words] = ended || paused ? ["play", ended ? "Again" : "Play"] : ["pause", "Pause"];
  const main = { look: ".small.primary", props: { key: "pause" } };
  const file = { href: replay.url, download: replay.name };
  return [
    control("back", "Back a tick", () => replay.step(-1)),
    control(symbol, words, () => replay.togglePause(), main),
    control("on", "On a tick", () => replay.step(1)),
    control("", `${speed}×`, () => replay.changeSpeed(), {
      props: { key: "speed", title: "Speed" },
    }),
    replay.hosted && control("copy", "Link", () => app.copy(replayLink(replay))),
    h("a.button.small", { ...file, "aria-label": "Download", title: "Download" }, icon("save")),
    control(entered ? "close" : "", entered ? "Close" : "Join in", () => app.closeReplay()),
  ];
}

/** @type {(view: View, app: App) => Child} */
function viewer({ replay, entered }, app) {
  if (!replay) return false;
  const { timeline, ended, time } = replay;
  const { headline, verdict, remarks } = wordResult(replay.result, timeline);
  const [opening, ...rest] = ended
    ? [[headline], verdict, ...remarks]
    : [["Replay"], [capital(timeline.setup.mode)]];
  const title = [...opening, ...rest.flatMap((parts) => (parts.length ? [" · ", ...parts] : []))];
  const range = { max: timeline.latest.tick, value: Math.round(time) };
  return h(
    "section.stack",
    { "aria-label": "Replay" },
    h("p.dim", sentence(title)),
    replay.chart,
    slider("Seek", range, (tick) => replay.seek(tick)),
    h("div.row.wraps", replayButtons(replay, entered, app)),
  );
}

/** @type {(rules: Json) => string} */
const paceOf = ({ tick_ms }) => (tick_ms > RULES.tick_ms ? "relaxed" : "normal");

/** @type {(timeline: Timeline) => Promise<void>} It fails if nobody has played today. */
async function fetchShadow(timeline) {
  const { setup, latest } = timeline;
  const query = {
    mode: setup.mode,
    group: "solo",
    day: `${latest.status.day}`,
    pace: paceOf(latest.rules),
  };
  const text = await download(`${CONFIG.base}/replays/best`, query);
  timeline.shadow = parseReplay(text, CONFIG.replay, RULES).timeline;
}
"""

# ---- Records

# language=CSS
RECORDS_CSS: Final = r"""
.records .sprite {
  width: 1.6em;
  height: 1.6em;
}
[aria-label="Records for"] > button {
  flex-basis: max(30%, 5em);
}
[aria-label="Ranking"] > button {
  flex-basis: max(45%, 6em);
}
.records .you {
  color: var(--yellow);
}
"""

# language=JavaScript
RECORDS_JS: Final = r"""
/** @type {Record<string, string>} */
const GROUPS = { solo: "Solo", people: "With people", cpu: "Against the CPU", bots: "Bots" };

/** @type {Record<string, string>} */
const COMPANY = { nobody: "solo", people: "with people" };

const NO_RECORDS = { boards: {}, cpu_wins: {}, recent: [], filled: [], champions: [], rivals: [] };

/** @type {(query: Json) => Promise<Json>} A failure is its `problem`. */
const readRecords = (query) =>
  download(`${CONFIG.base}/records`, query, { "Player-Token": prefs.get("token") })
    .then(JSON.parse)
    .catch((error) => ({ ...NO_RECORDS, problem: error.message }));

/** @type {(app: App) => Json} This room's board, for whoever has opened the menu. */
function usualBoard({ view: { room, own, here }, input }) {
  const kind = room.result?.kind ?? (room.seats[1] ? "duel" : "solo");
  return {
    mode: room.mode,
    group: kind === "duel" ? "people" : kind,
    pace: room.relaxed ? "relaxed" : "normal",
    voice: (holderOf(here, input.menuPad) ?? own)?.voice ?? "none",
  };
}

/**
 * An empty board gives way to one that has scores, unless it is the very one that was chosen.
 * @type {(app: App, chosen?: Json) => Promise<void>}
 */
async function openRecords(app, chosen) {
  const query = chosen ? { ...app.ui.about.query, ...chosen } : usualBoard(app);
  app.open("records", { ...(chosen && app.ui.about), query, loading: true });
  const records = await readRecords(query);
  if (app.ui.about.query !== query) return;
  /** @type {string[][]} */
  const others = chosen?.group || chosen?.pace ? [] : records.filled;
  const [mode, group, pace] =
    others.find(([it]) => it === query.mode) ?? (chosen ? [] : (others[0] ?? []));
  if (mode && !records.boards[query.mode]?.length) return openRecords(app, { mode, group, pace });
  app.open("records", { query, records });
}

/** @type {(app: App, look?: string) => Markup} */
const recordsButton = (app, look) =>
  button("Records", () => openRecords(app), { icon: "records", look });

/** @type {(app: App, replay: string | null) => Markup} */
function watchCell(app, replay) {
  const style = { icon: "play", bare: true, look: ".small" };
  return h("td", replay && button("Watch", () => app.watch(replay), style));
}

/** @type {(app: App, rows: Json[]) => Markup} A column shows only if it says something. */
function leaderboard(app, rows) {
  const columns = ["best", ...["level", "wins"].filter((key) => rows.some((row) => row[key]))];
  const head = h(
    "tr",
    h("th", "#"),
    h("th.who", "Name"),
    columns.map((key) => h("th", capital(key))),
    h("th", { "aria-label": "Replay" }, icon("play", "Replay")),
  );
  const body = rows.map((row) =>
    h(
      row.you ? "tr.you" : "tr",
      h("td", row.rank),
      h("td.who", h("div.row", avatar({ look: 0, picture: row.picture }), verbatim(row.label))),
      columns.map((key) => h("td.number", row[key] ?? "–")),
      watchCell(app, row.replay),
    ),
  );
  return h("table.records", head, body);
}

/** @type {(app: App, records: Json) => Child[]} */
function ownHistory(app, { cpu_wins: wins, recent }) {
  const beaten = RULES.levels
    .filter((level) => wins[level])
    .map((it) => `${capital(it)} ${wins[it]}`);
  const rows = recent.map((/** @type {Json} */ { mode, against, points, won, replay }) => {
    const whom = COMPANY[against] ?? `CPU (${against})`;
    return h(
      "tr",
      h("td.who", `${capital(`${mode}`)}, ${whom}`, h("small.about", timeOf(replay))),
      h("td.number", `${won ? "★ " : ""}${points}`),
      watchCell(app, replay),
    );
  });
  return [
    beaten.length > 0 && h("p", `Your wins against the CPU: ${beaten.join(" · ")}`),
    rows.length > 0 && [h("h3", "Your recent rounds"), h("table", rows)],
  ];
}

/** @type {(replay: string) => string} A replay's name begins with its time, in UTC. */
function timeOf(replay) {
  const utc = `${replay}`.replace(/(....)(..)(..)-(..)(..)(..).*/, "$1-$2-$3T$4:$5:$6Z");
  return new Date(utc).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
}

/** @type {(day: unknown) => string} From 20261231 to 2026-12-31. */
const dateOf = (day) => `${day}`.replace(/(....)(..)(..)/, "$1-$2-$3");

/** @type {(day: string | undefined, streak: number, choose: (day: string) => void) => Markup} */
function dayChooser(day, streak, choose) {
  const today = new Date().toISOString().slice(0, 10);
  const date = day ? dateOf(day) : today;
  const step = (/** @type {number} */ days) => () =>
    choose(
      new Date(Date.parse(date) + days * 864e5).toISOString().slice(0, 10).replaceAll("-", ""),
    );
  return h(
    "div.row",
    button("The day before", step(-1), { icon: "back", bare: true, look: ".small" }),
    h("b", date),
    date < today && button("The day after", step(1), { icon: "on", bare: true, look: ".small" }),
    streak > 0 && h("span.dim", `Your streak: ${streak} ${streak > 1 ? "days" : "day"}`),
  );
}

/** @type {(app: App, records: Json) => Child[]} */
function championsAndRivals(app, { champions, rivals }) {
  const crowned = champions.map((/** @type {Json} */ { label, room, replay }) =>
    h(
      "tr",
      h("td.who", verbatim(label), h("small.about", `${timeOf(replay)} · `, verbatim(room))),
      watchCell(app, replay),
    ),
  );
  const pairs = rivals.map((/** @type {Json} */ { labels, wins, you }) =>
    h(
      you ? "li.you" : "li",
      verbatim(labels[0]),
      h("b.number", ` ${wins.join(" – ")} `),
      verbatim(labels[1]),
    ),
  );
  return [
    crowned.length > 0 && [h("h3", "Champions"), h("table", crowned)],
    pairs.length > 0 && [h("h3", "Head to head"), h("ul.records", pairs)],
  ];
}

/** @type {(mode: string) => Child} Release 1.1 kept these, for whoever used the browser. */
function olderBests(mode) {
  const keys = optional(() => Object.keys(localStorage)) ?? [];
  const bests = keys.flatMap((key) => {
    const [, day, length] = key.match(`^pacman\\.best\\.${mode}(\\d*)\\.(\\d+)$`) ?? [];
    const best = length && prefs.get(key.replace("pacman.", ""));
    return best ? [`${best} (${day || `${secondsOf(Number(length))} s`})`] : [];
  });
  return bests.length > 0 && h("p.dim", `Older bests in this browser: ${bests.join(", ")}`);
}

/** @type {DialogBody} */
function recordsDialog({ about, here }, app) {
  const { query = {}, records, loading } = about;
  const rows = records?.boards[query.mode] ?? [];
  const choose = (/** @type {Json} */ change) => openRecords(app, change);
  const openFile = (/** @type {File} */ file) =>
    file.size > RULES.replay_bytes
      ? app.toast("That file is too large to be a replay.")
      : app.openReplay(file.text(), file.name);
  return [
    choice(
      "Records for",
      RULES.modes.map(({ name }) => [name, capital(name)]),
      query.mode,
      (mode) => choose({ mode }),
    ),
    choice("Ranking", Object.entries(GROUPS), query.group, (group) => choose({ group })),
    (query.pace === "relaxed" || records?.filled.flat().includes("relaxed")) &&
      toggle("Relaxed", "", query.pace === "relaxed", (on) =>
        choose({ pace: on ? "relaxed" : "normal" }),
      ),
    modeNamed(query.mode).daily && dayChooser(query.day, records?.streak, (day) => choose({ day })),
    records?.problem && h("p.problem", records.problem),
    rows.length && !loading
      ? leaderboard(app, rows)
      : h("p.dim", loading ? "Loading…" : "No scores yet."),
    modeNamed(query.mode).any_length &&
      h("p.dim", `Only rounds of ${secondsOf(RULES.round_ticks)} s set a best score.`),
    olderBests(query.mode),
    records && championsAndRivals(app, records),
    here.length > 1 &&
      choice(
        "Whose rounds",
        here.map(({ voice, label }) => [voice, label]),
        query.voice,
        (voice) => choose({ voice }),
      ),
    records && ownHistory(app, records),
    button("Open a replay file", () => chooseFile("", openFile), { icon: "play" }),
  ];
}
"""

# ---- The dialogs: help, options, the leader's further choices, and rooms

# language=CSS
DIALOGS_CSS: Final = r"""
#dialog {
  width: min(100% - 0.8em, 32em);
  max-width: none;
  max-height: none;
  margin: auto;
  padding: 0.6em 0.8em 0.8em;
  overflow: visible;
}
#dialog::backdrop {
  background: #000a;
}
/* Not the dialog itself, which WebKit would stretch. */
#dialog > div {
  display: flex;
  flex-direction: column;
  max-height: calc(100dvh - 2.8em);
}
#dialog header {
  display: flex;
  align-items: center;
  justify-content: space-between;
}
#dialog h2 {
  font-size: min(1.5em, 5.5vw, 8vh);
}
#dialog header button {
  flex: none;
  font-size: min(1em, 6vh);
}
#dialog .scrolls {
  padding: 3px;
}
#dialog .scrolls > * + * {
  margin-top: 0.7em;
}
#dialog .scrolls > button {
  display: flex;
  width: 100%;
}
#dialog footer {
  padding-top: 0.4em;
  color: #ffe9a8;
  text-align: center;
}
.about {
  display: block;
}
.choice {
  flex-wrap: wrap;
  gap: 0.25em;
}
.choice > button {
  min-height: 2.3em;
  padding: 0.2em 0.5em;
}
.tiles {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(5.4em, 1fr));
  gap: 0.35em;
}
.tiles > * {
  flex-direction: column;
  gap: 0.2em;
  padding: 0.35em 0.15em;
}
.tiles .icon {
  width: 2em;
  height: 2em;
  padding: 0.15em;
}
"""

# language=JavaScript
DIALOGS_JS: Final = r"""
/**
 * @typedef {(view: View, app: App) => Child[]} DialogBody
 * @typedef {object} About What the open dialog is about.
 * @property {number} [id] Someone in the room.
 * @property {string} [voice] Anyone, for the host.
 * @property {boolean} [forget] Whether the host is asked to confirm that.
 * @property {Messages["link"]} [link] For another device.
 * @property {boolean} [used] Of that link.
 * @property {string} [text] To copy.
 * @property {string} [device] With `way`, the key that is being changed.
 * @property {number} [way]
 * @property {Record<string, string>} [query] For Records.
 * @property {Json} [records]
 * @property {boolean} [loading]
 */

/** @type {DialogBody} */
function help(view) {
  const { source, room, touch } = view;
  const setup = source?.timeline.setup;
  const mode = modeNamed(setup?.mode ?? room.mode);
  const length = mode.any_length ? room.length : RULES.round_ticks;
  const seconds = setup
    ? secondsOf(setup.length, source?.timeline.latest.rules)
    : secondsOf(length);
  const lines = [
    mode.timed && `A round lasts ${seconds} s, and the highest score wins.`,
    mode.hints.curse,
    "The side tunnels lead across the maze.",
    !touch && "Enter starts a round. P pauses one that you play alone.",
  ];
  return [
    h("h3", mode.name),
    h("p.goal", mode.summary),
    legend(mode, true),
    howToSteer(view),
    h("p.dim", lines.filter(Boolean).join(" ")),
  ];
}

/** @type {(app: App, name: string, look?: string) => Markup} */
function dialogButton(app, name, look) {
  const [title, symbol] = DIALOGS[name];
  return button(title, () => app.open(name), { icon: symbol, look });
}

/** @type {(view: View, app: App) => Markup} Whatever the screen behind it does not offer. */
function menuTiles(view, app) {
  const { bigScreen, online, steering, own, room, leads } = view;
  const isLobby = view.screen === "lobby";
  const ownFace = isLobby ? visitorOf(room, own?.id) : undefined; // a large room lists only some
  const opens = (/** @type {string} */ name) =>
    !besideFaces(view).includes(name) && dialogButton(app, name);
  const otherPage = { href: roomPath(CONFIG.room, bigScreen ? "/" : "/tv") };
  const fullScreen = () => optional(() => document.documentElement.requestFullscreen());
  const needsRoom = [
    own && !ownFace && button("You", () => app.open("person", { id: own.id }), { icon: "edit" }),
    opens("sofa"),
    leads && !isLobby && opens("more"),
    !ownFace?.played && recordsButton(app),
    opens("rooms"),
    view.host && opens("host"),
    !steering && h("a.button", otherPage, icon("tv"), bigScreen ? "Small screen" : "Big screen"),
  ];
  return h(
    "div.tiles",
    opens("help"),
    opens("invite"),
    online && needsRoom,
    !view.touch && opens("keys"),
    bigScreen && button("Full screen", fullScreen, { icon: "tv" }),
  );
}

/** @type {DialogBody} */
function options(view, app) {
  const { touch, bigScreen } = view;
  const setVolume = (/** @type {number} */ volume) => {
    app.prefer("volume", volume);
    app.speaker.play("bonus");
  };
  const setPadOnly = (/** @type {boolean} */ on) => {
    tabPrefs.set("padOnly", on);
    app.open("");
  };
  return [
    menuTiles(view, app),
    h(
      "div.row",
      icon("sound"),
      slider("Volume", { max: 1.5, step: 0.1, value: prefs.get("volume") ?? 1 }, setVolume),
    ),
    toggle("Keep going", "Run on after you let go.", view.keepsGoing, (on) =>
      app.prefer("keepGoing", on),
    ),
    toggle("Smooth", "Smoother motion. It uses more battery.", view.smooth, (on) =>
      app.prefer("smooth", on),
    ),
    touch &&
      !bigScreen &&
      toggle(
        "Pad only",
        "Steer from this screen, and watch a big one.",
        tabPrefs.get("padOnly"),
        setPadOnly,
      ),
  ];
}

/** @type {DialogBody} What a leader seldom needs. */
function moreChoices(view, app) {
  const { room, offered } = view;
  /** @type {(type: string, field: string) => (value: unknown) => void} */
  const set = (type, field) => (value) => app.send(type, { [field]: value });
  /** @type {[number, string][]} */
  const lengths = RULES.round_seconds.map((/** @type {number} */ it) => [it, `${it} s`]);
  /** @type {[number, string][]} */
  const targets = RULES.series_wins
    .slice(1)
    .map((/** @type {number} */ it) => [it, `First to ${it}`]);
  const removed = room.you.removed.map(({ id, label }) =>
    h(
      "div.row",
      { key: id },
      h("s.grows", verbatim(label)),
      button("Let back in", () => app.send("readmit", { id }), { look: ".small" }),
    ),
  );
  if (!view.leads) return [h("p", "Someone else is the leader now.")];
  return [
    !view.menu && h("p.dim", "A new length or pace begins with the next round."),
    modeNamed(room.mode).any_length && [
      h("h3", "Round length"),
      choice("Round length", lengths, secondsOf(room.length), set("length", "seconds")),
    ],
    room.series > 0 && [
      h("h3", "Series"),
      choice("Series", targets, room.series, set("series", "wins")),
    ],
    toggle(
      "Relaxed",
      "A slower pace, with records of its own.",
      room.relaxed,
      set("relaxed", "on"),
    ),
    toggle("Lock the room", "Nobody new gets in.", room.locked, set("lock", "locked")),
    room.teams_stand && button("Even out the teams", () => app.send("teams", { on: true })),
    offered("new-night") &&
      askFirst(view, app, "clear", "Clear the wins", () => app.send("new-night"), {}),
    removed,
  ];
}

/** @type {DialogBody} */
function roomList(view, app) {
  const { rooms, bigScreen } = view;
  const page = bigScreen ? "/tv" : "/";
  const hasMain = rooms.some(({ name }) => name === CONFIG.main_room);
  const all = hasMain ? rooms : [{ name: CONFIG.main_room, crowd: 0, locked: false }, ...rooms];
  const links = all
    .filter(({ name }) => name !== CONFIG.room)
    .map(({ name, crowd, locked }) =>
      h(
        "a.button",
        { key: name, href: roomPath(name, page) },
        verbatim(name),
        `(${crowd})`,
        locked && icon("lock", "locked"),
      ),
    );
  const field = textField(view, app, "room", {
    "aria-label": "Room name",
    placeholder: "New room",
    required: true,
    maxlength: RULES.room_name_length,
    pattern: String.raw`[\p{L}\p{M}\p{N} _\-]+`,
    title: "Letters, digits, spaces, - and _",
  });
  return [
    h("p", "You are in ", h("b", verbatim(CONFIG.room)), "."),
    h("div.row.wraps", links),
    h(
      "form.row",
      { action: CONFIG.base + page, onsubmit: () => tabPrefs.set("drafts", {}) },
      field,
      h("button", "Open"),
    ),
  ];
}

/** @type {Record<string, [title: string, icon: string, body: DialogBody]>} */
const DIALOGS = {
  help: ["Help", "help", help],
  options: ["Options", "options", options],
  more: ["More", "setup", moreChoices],
  invite: ["Invite", "invite", invitation],
  rooms: ["Rooms", "rooms", roomList],
  records: ["Records", "records", recordsDialog],
  details: ["Details", "list", details],
  person: ["Player", "people", personDialog],
  cpu: ["CPU", "cpu", cpuDialog],
  sofa: ["Add player", "keys", addPlayer],
  leave: ["Who leaves?", "leave", whoLeaves],
  who: ["Someone else", "swap", someoneElse],
  device: ["Another device", "device", anotherDevice],
  host: ["All players", "people", allPlayers],
  keys: ["Keys", "keys", keyChoices],
  copy: ["Copy this", "copy", textToCopy],
};

/** @type {(view: View, app: App) => Child} The title, Close and any news stay in sight. */
function dialog(view, app) {
  if (!view.dialog) return false;
  const [title, symbol, body] = DIALOGS[view.dialog];
  const { you } = view.room;
  const isCalled = you.called && you.status;
  const isCutOff = !view.online && !view.link.parting;
  const news = view.toast ?? (isCalled || isCutOff ? you.status_parts : you.notice_parts);
  return h(
    "div",
    h(
      "header",
      h("h2.row", { id: "dialog-title" }, icon(symbol), title),
      button("Close", () => app.open(""), { icon: "close", bare: true, look: ".quiet" }),
    ),
    h("div.scrolls", { key: view.dialog, tabindex: 0 }, body(view, app)),
    news.length > 0 && h("footer", sentence(news)),
  );
}
"""

# ---- Around the maze: the news line, and the buttons that are always at hand

# language=CSS
TOOLS_CSS: Final = r"""
#news {
  display: flex;
  grid-area: news;
  gap: 0.2em 0.4em;
  align-items: center;
  justify-content: center;
  padding: 0 0.5em;
  font-size: min(1em, 4vw);
  line-height: 1.15;
  text-align: center;
}
#news input {
  flex: none;
  width: 6em;
  min-height: 2.2em;
}
#news .button,
#news button {
  flex: none;
  min-height: 2.2em;
  padding: 0 0.6em;
}
.hint {
  color: #ffe9a8;
  font-weight: bold;
}
.danger .hint {
  color: var(--alarm);
}
.toast {
  color: var(--cyan);
}
.toast:has(bdi) {
  -webkit-line-clamp: 1; /* a line of chat, which the chat has in full */
}
#tools {
  display: flex;
  grid-area: tools;
  justify-content: space-between;
  padding: 0 0.3em;
  font-size: min(1em, 5.5vw, 6vh);
}
#tools > div {
  display: flex;
  gap: 0.2em;
}
#tools button {
  min-height: 2.5em;
  padding: 0 0.6em;
}
"""

# language=JavaScript
TOOLS_JS: Final = r"""
const CONFIRM_MS = 3000;
const STALLING = "Your connection is stalling, so things may jump.";

/**
 * A button that takes a second, separate press.
 * @type {(view: View, app: App, id: string, label: string, act: () => void,
 *   style?: ButtonStyle) => Markup}
 */
function askFirst({ asking }, app, id, label, act, style = { look: ".small" }) {
  const props = { ...style.props, key: id };
  const ask = (/** @type {string} */ id) => app.set({ asking: { id, at: performance.now() } });
  if (asking?.id !== id) return button(label, () => ask(id), { ...style, props });
  const confirm = () => {
    if (performance.now() - asking.at <= REPEAT_MS) return;
    ask("");
    act();
  };
  return button("Sure?", confirm, {
    look: style.look,
    props: { key: id, "data-asking": true },
  });
}

/**
 * In a round it forfeits, so it asks first.
 * @type {(view: View, app: App, leave: () => void, style: ButtonStyle, id?: number) => Markup}
 */
const leaveButton = (view, app, leave, style, id = 0) =>
  view.steering
    ? askFirst(view, app, `leave ${id}`, "Leave", leave, style)
    : button("Leave", leave, style);

/** @type {(view: View) => Child} Danger comes first, and then what is least able to wait. */
function lineInRound({ room: { you, pause }, moment, offered, screen, online, running }) {
  if (screen === "round" && online && !running) return false; // the result is about to say it
  const isHeldUp = !online || !you.playing || pause || offered("duel");
  const hint = (/** @type {string} */ words) => words && h("p.hint", words);
  const line = (/** @type {Part[]} */ parts) => parts.length > 0 && h("p", sentence(parts));
  return [
    online && moment.danger && hint(moment.hint),
    isHeldUp && line(newsOf(you)),
    line(you.notice_parts),
    moment.stalling && hint(STALLING),
    hint(moment.explanation),
    hint(moment.hint),
    line(you.status_parts),
  ].find(Boolean);
}

/** @type {(view: View, app: App) => Child[]} */
function news(view, app) {
  const { offered, menu, moment, dialog, steering, own, live } = view;
  const toast = !dialog && view.toast;
  const isWatching = view.screen === "round" && !steering && !view.cutOff;
  const maySleep = view.touch && view.inLine && !steering && !navigator.wakeLock;
  /** @type {(action: string, label: string, look?: string) => Child} */
  const press = (action, label, look = ".primary") =>
    !menu && offered(action) && button(label, () => app.send(action), { look });
  return [
    h(
      "div",
      view.padOnly &&
        live &&
        moment.starting &&
        h("p.hint", sentence(introOf(live.timeline.setup))),
      toast && h("p.toast.two-lines", sentence(toast)),
      !menu && !view.cutOff && lineInRound(view),
      view.needsGesture && h("p.dim", "For sound, click or press a key."),
      maySleep && h("p.dim", "Touch now and then, or this screen may sleep."),
    ),
    press("duel", "Start duel now") || press("resume", "Resume"),
    isWatching && own && isNameOpen(view, own) && !dialog && nameField(view, app, own),
    isWatching && view.running && (press("queue", "Join in") || press("rematch", "Ready")),
    !menu && view.room.you.long_wait && ownRoomLink(),
  ];
}

/**
 * Those that are always there stand at the ends, so that none moves when another comes or goes.
 * @type {(view: View, app: App) => Child[]}
 */
function tools(view, app) {
  const { wide, touch, offered, screen, online, chat, muted, here } = view;
  const style = (/** @type {string} */ name, bare = true) => ({ icon: name, bare, look: ".quiet" });
  const isBare = touch || !wide;
  const props = { "aria-expanded": `${chat.isOpen}`, "data-unread": chat.unread };
  const leave =
    here.length > 1
      ? button("Leave", () => app.open("leave"), style("leave", isBare))
      : leaveButton(view, app, () => app.send("leave"), style("leave", isBare));
  const mute = button(muted ? "Unmute" : "Mute", () => app.prefer("muted", !muted), {
    ...style(muted ? "muted" : "sound"),
    props: { key: "mute" },
  });
  const menu = button("Options", () => app.open("options"), style("options"));
  return [
    h("div", mute, menu),
    h(
      "div",
      offered("pause") && button("Pause", () => app.send("pause"), style("pause", isBare)),
      view.inLine && screen === "round" && leave,
      online && button("Chat", () => app.showChat(!chat.isOpen), { ...style("chat"), props }),
    ),
  ];
}

/** @type {(result: Result, timeline: Timeline, you?: number) => Part[]} */
function spokenResult(result, timeline, you) {
  const { headline, verdict, remarks } = wordResult(result, timeline, you);
  const totals = sideTotals(result, timeline.setup).map(({ total }) => total);
  const scores = isScoreAttack(timeline.setup) ? [] : [totals.join(" to ")];
  const rest = [verdict, scores, ...remarks].filter((parts) => parts.length);
  return [headline, ...rest.flatMap((parts) => [". ", ...parts])];
}

/** @type {(room: Room) => Record<string, Part[]>} */
const spokenSettings = (room) => ({
  series: [room.series ? `The series is first to ${room.series}.` : "There is no series."],
  length: [`A round lasts ${secondsOf(room.length)} s.`],
  teams: [`Teams are ${room.teams ? "on" : "off"}.`],
  headStart: [`The head start is ${room.head_start ? "on" : "off"}.`],
  shuffle: [`Shuffle is ${room.shuffle ? "on" : "off"}.`],
  relaxed: [`The pace is ${room.relaxed ? "relaxed" : "normal"}.`],
});

/** Tells a screen reader each piece of news once, and leaves out what only counts down. */
class Announcer {
  said = spokenSettings(NO_ROOM);

  /** @param {View} view */
  follow(view) {
    const { room, result, live, you, moment } = view;
    const others = room.people.filter(({ id }) => !view.here.some((own) => own.id === id));
    /** @type {Record<string, Part[]>} */
    const facts = {
      ...Object.fromEntries(others.map(({ id, label }) => [id, [{ name: label }, " is here."]])),
      ...spokenSettings(room),
      mode: view.entered && view.menu ? [`The mode is ${room.mode}.`] : this.said.mode,
      notice: room.you.notice_parts,
      status: room.you.status_parts,
      intro: live && moment.starting ? introOf(live.timeline.setup) : [],
      count: [moment.count],
      hint: [moment.hint],
      explanation: [moment.explanation],
      stalling: moment.stalling ? [STALLING] : [],
      toast: view.toast ?? [],
      result: live && result ? spokenResult(result, live.timeline, you) : [],
    };
    const gist = (/** @type {Part[]} */ parts = []) =>
      JSON.stringify(parts, (key, value) => (key === "count" ? undefined : value));
    const fresh = Object.keys(facts).filter(
      (key) => facts[key]?.[0] && gist(facts[key]) !== gist(this.said[key]),
    );
    this.said = facts;
    const lines = fresh.map((key) => h("p", { key: performance.now() }, sentence(facts[key])));
    if (lines.length) render($("announcer"), lines);
  }
}

/**
 * In a round, Back only undoes an entry of the page's own in the history. A press makes it, as
 * browsers skip any other.
 * @param {App} app
 */
function guardAgainstBack(app) {
  onGesture(() => app.view.steering && !history.state && history.pushState("in a round", ""));
  addEventListener("popstate", () => history.state || app.toast("Back again leaves the game."));
}

/** Keeps the screen on. The browser lets go of the lock whenever the page is hidden. */
class ScreenLock {
  wanted = false;
  /** @type {Promise<WakeLockSentinel | undefined> | undefined} */
  lock;

  constructor() {
    onGesture(() => this.update());
  }

  /** @param {View} view */
  follow({ online, bigScreen, inLine }) {
    this.wanted = online && (bigScreen || inLine);
    this.update();
  }

  update() {
    if (this.wanted && !document.hidden) {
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

# ---- The app: what the server has said, the view that follows from it, and what presses do

# language=JavaScript
APP_JS: Final = r"""
/** @typedef {ReturnType<typeof viewOf>} View */

const WATCHING_KEY = `watching.${CONFIG.room}`; // which outlasts a restart of the game
const TOAST_MS = 5000;
const READING_MS = 4000; // for which someone who has scrolled is busy
const PHOTO_MS = 20000;
const LINGER_MS = 800; // the click that leaves a name field must land before a round can start
const TYPING_MS = 800; // with no key for this long, a round that has begun takes the keyboard
// Sending one of these shows that a player is ready, and has finished with any dialog.
const READY_ACTIONS = [
  "rematch",
  "solo",
  "start",
  "cpu",
  "duel",
  "queue",
  "leave",
  "wait",
  "resume",
];
// A phone whose keyboard has left it wider than high is still tall.
const WIDE = matchMedia("(orientation: landscape) and (min-width: 480px)");
/** @type {Partial<Room>} */
const EMPTY_ROOM = {
  mode: RULES.modes[0].name,
  length: RULES.round_ticks,
  seats: [],
  cpus: [],
  queue: [],
  people: [],
  standings: [],
};
/** @type {Partial<You>} */
const NOBODY = {
  screen: "lobby",
  actions: [],
  modes: [],
  removed: [],
  notice_parts: [],
  status_parts: [],
};
const NO_ROOM = /** @type {Room} */ ({ ...EMPTY_ROOM, you: NOBODY }); // until the first has come
const RECONNECTING = { status_parts: ["Reconnecting…"], notice_parts: [] };

/** @type {(keyof Room)[]} */
const SETTINGS = ["mode", "length", "series", "teams", "shuffle", "relaxed", "head_start"];

/** What the server has said. */
class Session {
  /** @type {Room | undefined} */
  room;
  /** @type {Live | undefined} */
  live;
  /** @type {People} */
  people = { here: [], others: [], elsewhere: [], host: false };
  /** @type {Listed[]} */
  directory = [];
  /** @type {OpenRoom[]} */
  rooms = [];
  /** @type {(number | null)[]} */
  pings = [];
  endedAt = -Infinity; // of a round that this page saw end
  chat = new Chat();
  clock = new Clock(RULES.tick_ms);
  /** The result that is showing: whose, what was to follow it, and when the lobby takes over. */
  shown = { replay: "", nextMatch: "", readBy: 0, until: Infinity };

  /** @type {(room: Room, replay: string, now: number) => void} */
  noteResult(room, replay, now) {
    const nextMatch = JSON.stringify([room.seats, room.cpus, ...SETTINGS.map((key) => room[key])]);
    if (replay !== this.shown.replay) {
      const readBy = now + FREEZE_MS + RESULT_MS + (room.result?.champion ? PODIUM_MS : 0);
      const until = CONFIG.big_screen ? readBy + RESULT_MS : Infinity;
      const wasLeft = tabPrefs.get("leftResult") === replay; // before a reload
      this.shown = { replay, nextMatch, readBy, until: wasLeft ? 0 : until };
    }
    if (nextMatch !== this.shown.nextMatch)
      this.shown.until = Math.min(this.shown.until, this.shown.readBy);
  }
}

/** @type {(app: App, now: number) => string} */
function screenOf({ session: { room, live, endedAt, shown }, ui }, now) {
  if (ui.replay) return "replay";
  if (!room || !live || room.you.screen === "lobby") return "lobby";
  const isNaming = ui.field.startsWith("name") && !ui.dialog; // the field must stay in sight
  if (room.you.screen === "round" || !room.result || now < endedAt + FREEZE_MS) {
    return isNaming && room.you.playing ? "lobby" : "round";
  }
  if (isNaming || now >= shown.until) return "lobby";
  return room.result.champion && now >= endedAt + FREEZE_MS + PODIUM_MS ? "podium" : "result";
}

/**
 * All that the parts know, from the room's message, the connection and this browser's settings.
 * @param {App} app @param {number} now
 */
function viewOf(app, now) {
  const { session, ui, connection } = app;
  const { live, people, endedAt, chat } = session;
  const { online, parting, wantsReload, lostAt, outage } = connection;
  const [heard, screen] = [session.room ?? NO_ROOM, screenOf(app, now)];
  const room = lostAt === null ? heard : { ...heard, you: { ...heard.you, ...RECONNECTING } };
  const shared = Boolean(CONFIG.big_screen) || people.here.length > 1;
  const steering = Boolean(room.you.playing);
  const running = ui.replay ? !ui.replay.ended : screen === "round" && !live?.ended;
  const pause = screen === "round" ? room.pause : null;
  const isHeld = pause && !(pause.cause === "resuming" && pause.seconds === 1);
  const showsPad = ui.touch && steering && !CONFIG.big_screen && !chat.isOpen;
  const counted = clamp((now - endedAt - FREEZE_MS) / COUNT_UP_MS, 0, 1);
  /** @type {string} */
  const level =
    room.level ?? RULES.levels.find((it) => it === prefs.get("level")) ?? RULES.levels[0];
  return {
    // The room
    room,
    entered: Boolean(session.room),
    offered: (/** @type {string} */ action) => online && room.you.actions.includes(action),
    ...people,
    own: people.here.find(({ own }) => own),
    leads: people.here.some(({ id }) => id === room.leader),
    chooses: online && room.you.actions.includes("level"), // the leader, and anyone alone
    inLine: online && people.here.some(({ id }) => isInLine(room, id)),
    shared,
    level,
    faces: app.faces,
    rooms: session.rooms,
    directory: session.directory,
    problem: room.result?.problem || room.problem,
    // The connection
    online,
    link: { parting, wantsReload, outage },
    cutOff: lostAt !== null && screen !== "replay" && Boolean(parting || !ui.field),
    pings: ui.replay ? [] : session.pings,
    // What is showing
    screen,
    menu: screen !== "round" && screen !== "replay",
    dialog: ui.dialog,
    about: ui.about,
    asking: now < ui.asking.at + CONFIRM_MS ? ui.asking : undefined,
    toast: now < ui.toast.until ? ui.toast.parts : undefined,
    drafts: ui.drafts,
    field: ui.field,
    chat,
    chatting: chat.isOpen && !parting,
    result: room.you.screen === "result" ? room.result : null,
    counted: CALM.matches ? 1 : counted,
    // The maze
    live,
    replay: ui.replay,
    source: ui.replay ?? (screen === "round" ? live : undefined),
    /** @type {number | undefined} */
    you: shared || ui.replay ? undefined : live?.timeline.seats[0],
    steering,
    running,
    pause,
    moving: running && !isHeld && !ui.replay?.paused && (online || Boolean(ui.replay)),
    moment: app.stage.moment,
    // This browser
    bigScreen: Boolean(CONFIG.big_screen),
    wide: WIDE.matches,
    touch: ui.touch,
    showsPad,
    padOnly: showsPad && Boolean(tabPrefs.get("padOnly")),
    thumbs: [...app.input.controls.values()].flatMap(({ held }) => [...held.values()]),
    keepsGoing: keepsGoing(people.here, ui.touch),
    smooth: Boolean(prefs.get("smooth")),
    muted: Boolean(prefs.get("muted")),
    needsGesture: app.speaker.isBlocked && (CONFIG.big_screen || app.input.gamepads.pressedAt > 0),
  };
}

/** @type {(view: View, byKeys: boolean) => string} For the style sheet. No script reads them. */
function bodyClasses(view, byKeys) {
  const flags = {
    [view.wide ? "wide" : "tall"]: true,
    menu: view.menu,
    "by-keys": byKeys,
    "pad-only": view.padOnly,
    "big-screen": view.bigScreen,
    danger: view.moment.danger,
    urgent: view.moment.urgent,
  };
  return Object.entries(flags)
    .flatMap(([name, on]) => (on ? [name] : []))
    .join(" ");
}

/** @type {Record<string, (view: View, app: App) => Child>} By the element that it fills. */
const PARTS = {
  share: shareBar,
  card,
  news,
  viewer,
  tools,
  pad: dPad,
  join: besideTheMaze,
  chat: chatPanel,
  dialog,
};

/** @type {(app: App, now: number) => number} When the view will next change by itself. */
function nextChange({ ui, session, view }, now) {
  const shown = session.endedAt + FREEZE_MS;
  const counting = (view.screen === "result" && view.counted < 1) || (view.replay && view.moving);
  const times = [ui.toast.until, ui.asking.at + CONFIRM_MS, ui.busyUntil, shown, shown + PODIUM_MS];
  times.push(session.shown.until);
  if (ui.wantsKeys) times.push(ui.typedAt + TYPING_MS);
  if (counting) times.push(now + 1000 / RULES.frame_rate);
  return Math.min(...times.filter((at) => at > now));
}

/** Tells the room whether anyone is at this page, and pauses for them when they are not. */
class Presence {
  attention = ""; // why it is not looking, if it is not
  waitsForFriend = false;
  hasPaused = false;
  code = ""; // from a link that makes this browser someone
  title = "";

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** @returns {Json} */
  hello() {
    this.attention = this.readAttention();
    return {
      token: prefs.get("token"),
      ...(CONFIG.big_screen ? { big_screen: true } : claimFor("")),
      ...this.readiness(),
      code: this.code,
      host: prefs.get("host"),
      watch: Boolean(tabPrefs.get(WATCHING_KEY)),
    };
  }

  readiness() {
    return { ready: !this.attention, why: this.attention };
  }

  readAttention() {
    const { dialog, replay, busyUntil, field, drafts } = this.app.ui;
    const typing = field === "chat" ? drafts.chat : field;
    if (document.hidden) return "away";
    if (dialog || replay || typing || performance.now() < busyUntil) return "busy";
    return "";
  }

  /** @param {View} view */
  follow(view) {
    const before = this.attention;
    this.attention = this.readAttention();
    if (this.attention !== before) this.app.send("ready", this.readiness());
    this.pauseIfNeeded(view);
    const { called } = view.room.you;
    const needed = called || (view.steering && !view.pause && !document.hasFocus());
    const call = called ? "▶ Others are waiting for you!" : "▶ You are playing!";
    const title = needed ? call : "Pac-Man Duel";
    if (title !== this.title) document.title = this.title = title;
  }

  /** @param {View} view */
  pauseIfNeeded({ here, dialog, offered, steering, field }) {
    const { lastUsed, gamepads } = this.app.input;
    const inUse = here.map(({ own, device }) => lastUsed.get(own ? OWN : device));
    const unplugged = gamepads.missing.some((device) => inUse.includes(device));
    const covered = document.hidden || dialog || field;
    let action = this.hasPaused && "resume";
    if (covered) action = "pause";
    if (unplugged) action = "unplugged";
    if (action && offered(action)) {
      this.app.connection.send(action);
      this.hasPaused = action !== "resume";
    }
    this.hasPaused &&= steering;
  }
}

const OWN = ""; // every device that no companion has taken, as they all steer the page's own player

/** Decides what a key, a finger or a gamepad means now: to steer, to join, or to use a menu. */
class Input {
  gamepads = new Gamepads(this);
  /** @type {Map<string, Controls>} By a companion's device, or OWN. */
  controls = new Map();
  /** @type {Map<string, string>} By the same, the very device that was last pressed. */
  lastUsed = new Map();
  /** @type {Set<string>} Devices that have asked to join, until the server answers. */
  joining = new Set();
  menuPad = ""; // the gamepad that opened the dialog, which is not asking to join

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  get here() {
    return this.app.session.people.here;
  }

  listen() {
    listenToKeys(this);
    listenToFingers(this);
    this.gamepads.poll();
  }

  /** @type {(device: string, source: string, way: Way) => void} `source` is one key or finger. */
  press(device, source, way) {
    const { steering, dialog } = this.app.view;
    const isPad = device.startsWith("Gamepad");
    if (isPad) this.notePadPress();
    if (this.join(device)) return;
    const isInMenu = dialog || !steering;
    if (isInMenu && (isPad || device === "Arrows")) this.navigate(way);
    if (!dialog) this.hold(device, source, way); // in a menu too, for the round to come
  }

  /** @type {(device: string, source: string, way: Way) => void} */
  hold(device, source, way) {
    const { app } = this;
    const holder = holderOf(this.here, device)?.own === false ? device : OWN;
    const controls = this.controls.get(holder) ?? new Controls((it) => this.steer(holder, it));
    if (controls.held.get(source) === way) return;
    if (app.view.offered("resume")) app.send("resume");
    this.controls.set(holder, controls);
    this.lastUsed.set(holder, device);
    controls.press(source, way);
    if (app.view.showsPad) app.draw();
  }

  /** @type {(source: string, goesOn?: boolean) => void} */
  release(source, goesOn = keepsGoing(this.here, false)) {
    for (const controls of this.controls.values())
      controls.release(source, goesOn, performance.now());
    if (this.app.view.showsPad) this.app.draw();
  }

  /** @param {Way} way */
  tap(way) {
    this.hold(TOUCH, "tap", way);
    this.release("tap", keepsGoing(this.here, true));
  }

  /** @type {(holder: string) => number} -1 if they are not in a round that is being played. */
  seatOf(holder) {
    const { live } = this.app.session;
    const person = this.here.find(({ own, device }) => (own ? OWN : device) === holder);
    return person && live && !live.ended ? live.timeline.setup.ids.indexOf(person.id) : -1;
  }

  /** @type {(holder: string, steer: Steer) => void} */
  steer(holder, steer) {
    const [{ live }, seat] = [this.app.session, this.seatOf(holder)];
    if (!live || seat < 0) return;
    const as = holder === OWN ? undefined : live.timeline.setup.ids[seat];
    this.app.send("input", { steer, tick: live.steer(seat, steer, performance.now()), as });
  }

  /** @type {(device: string) => boolean} Whether this press was taken as asking to play. */
  join(device) {
    const { dialog, online, room, own } = this.app.view;
    const isOwn = ["", TOUCH].includes(device) || (own && device === this.menuPad);
    const holder = holderOf(this.here, device);
    if (!online || dialog !== "sofa" || isOwn) return false;
    if (holder && isInLine(room, holder.id)) return false;
    if (holder) this.app.send("queue", { as: holder.id });
    else if (!this.joining.has(device)) this.app.send("companion", { device, ...claimFor(device) });
    this.joining.add(device);
    return true;
  }

  /** @param {Way} way A steer that comes just too late must not move the focus off Rematch. */
  navigate(way) {
    if (this.app.view.dialog || !this.app.focus.isStray) moveFocus(way);
  }

  /** @type {(name: Order, pad?: string) => void} */
  command(name, pad = "") {
    const { app } = this;
    const { dialog, chatting, replay, offered } = app.view;
    const pause = ["pause", "resume"].find(offered);
    if (pad) this.notePadPress();
    if (name === "confirm" && this.join(pad)) return;
    if (dialog !== "sofa") this.menuPad = pad;
    if (name === "confirm") (focusedControl() ?? obviousPress())?.click();
    else if (dialog) return name === "pause" ? undefined : app.open("");
    else if (name === "back" && chatting) app.showChat(false);
    else if (name === "back" && replay) app.closeReplay();
    else if (name === "pause" && replay) replay.togglePause();
    else if (name === "menu") app.open("options");
    else if (pause) app.send(pause);
    app.draw();
  }

  notePadPress() {
    const { app } = this;
    app.focus.notePress(true);
    optional(() => app.speaker.wake());
    app.draw();
  }

  changed() {
    this.app.draw();
  }

  /** @type {(live: Live, now: number) => void} A swipe's turn waits only while one can move. */
  keepTime(live, now) {
    for (const [holder, controls] of this.controls) {
      const seat = this.seatOf(holder);
      controls.update(now, seat >= 0 && live.isHeldStill(seat));
    }
  }

  /** @param {boolean} starting What is held goes on into a round, and an old swipe does not. */
  enterRound(starting) {
    for (const [holder, controls] of this.controls) {
      if (starting && !controls.held.size) controls.change("stop");
      if (controls.steer !== "stop") this.steer(holder, controls.steer);
    }
  }
}

/** @type {{[Type in keyof Messages]: (app: App, message: Messages[Type], now: number) => void}} */
const ON_MESSAGE = {
  welcome(app, { chat: history }) {
    const { session, presence, connection } = app;
    const isLost = (/** @type {string} */ typed) => !history.some(({ text }) => text === typed);
    giveBack(app, session.chat.unanswered.splice(0).filter(isLost).join(" "));
    session.chat.lines = [];
    for (const line of history) session.chat.add(line);
    session.clock.noteRoundTrip(connection.roundTrip);
    app.names.sent.clear();
    if (presence.code) forgetWhoTabsWere();
    if (app.ui.dialog === "device") connection.send("link", { voice: app.ui.about.voice });
    presence.code = "";
    if (presence.waitsForFriend) connection.send("wait");
    if (connection.wasForgotten && tabPrefs.get("round"))
      explainLostRound(app, tabPrefs.get("round"));
  },
  people(app, people) {
    rememberPeople(people);
    app.session.people = people;
    app.input.joining.clear();
    app.names.noteAnswer();
  },
  round(app, setup, now) {
    const { session } = app;
    const isHere = (/** @type {number} */ id) => session.people.here.some((own) => own.id === id);
    const seats = [...setup.ids.keys()].filter((seat) => isHere(setup.ids[seat]));
    const timeline = new Timeline(setup, RULES, seats);
    const { status, tick } = timeline.latest;
    if (CONFIG.big_screen) timeline.viewers = [...setup.players.keys()];
    if (status.day && tick < setup.length) optional(() => fetchShadow(timeline));
    session.live = new Live(timeline, session.clock, now);
    session.room &&= { ...session.room, result: null }; // which was another round's
    session.pings = [];
    if (!seats.length) return;
    app.presence.waitsForFriend = false;
    app.ui.wantsKeys ||= tick < 0;
    app.input.enterRound(tick < 0);
  },
  room({ session, connection }, room, now) {
    const { live } = session;
    const wasInRound = ["countdown", "playing", "saving"].includes(session.room?.phase ?? "");
    session.room = room;
    if (room.result && wasInRound) session.endedAt = now;
    if (room.you.screen === "lobby") session.live = undefined;
    connection.inRound = room.you.playing;
    tabPrefs.set(WATCHING_KEY, !CONFIG.big_screen && room.you.actions.includes("queue"));
    tabPrefs.set("round", room.you.playing ? live?.timeline.setup.replay : null);
    if (!live) return;
    live.ended = !["countdown", "playing"].includes(room.phase);
    if (room.pause) live.notePause(room.pause.cause, room.pause.seconds ?? 0, now);
    const setup = /** @type {Messages["round"]} */ (live.timeline.setup);
    if (room.result) session.noteResult(room, setup.replay, now);
    for (const [seat, id] of setup.ids.entries()) {
      const { label = setup.labels[seat], mark = setup.marks[seat] } = visitorOf(room, id) ?? {};
      [setup.labels[seat], setup.marks[seat]] = [label, mark];
    }
  },
  steer({ session: { live } }, { of }) {
    live?.revise(() => live.timeline.steer(...of));
  },
  player({ session: { live } }, { seat, label, picture }) {
    if (!live) return;
    live.timeline.setup.pictures[seat] = picture;
    live.timeline.setup.labels[seat] = label;
  },
  ping({ session }, { ms }) {
    const own = ms[session.live?.timeline.seats[0] ?? -1];
    session.pings = ms;
    if (typeof own === "number") session.clock.noteRoundTrip(own);
  },
  chat(app, line) {
    const { chat } = app.session;
    chat.add(line);
    if (line.id === app.view.own?.id) return void chat.unanswered.shift();
    if (chat.isMuted(line)) return;
    app.speaker.play("chat", 0.5);
    chat.unread = !chat.isOpen;
    if (chat.unread) app.toast({ name: `${line.label}: ${line.text}` });
  },
  renamed({ session: { chat } }, { voice, label }) {
    chat.lines = chat.lines.map((line) => (line.voice === voice ? { ...line, label } : line));
  },
  rooms({ session }, { rooms }) {
    session.rooms = rooms;
  },
  link(app, link) {
    if (app.ui.dialog === "device") app.open("device", { ...app.ui.about, link });
  },
  linked(app) {
    if (app.ui.dialog === "device") app.open("device", { ...app.ui.about, used: true });
  },
  directory({ session }, { people }) {
    session.directory = people;
  },
  forgotten(app, { voice }) {
    const [{ chat }, { dialog, replay }] = [app.session, app.ui];
    const seat = replay?.timeline.setup.voices?.indexOf(voice) ?? -1;
    chat.lines = chat.lines.filter((line) => line.voice !== voice);
    if (dialog === "records") openRecords(app, {});
    if (!replay || seat < 0) return;
    replay.timeline.setup.labels[seat] = `Player ${seat + 1}`;
    replay.result.ending = undefined;
  },
  error(app, { message, text }) {
    if (text !== undefined) giveBack(app, app.session.chat.unanswered.shift() && text);
    app.input.joining.clear();
    app.toast(message);
  },
};

/** @type {(app: App, replay: string) => Promise<void>} Of one that the room forgot. */
async function explainLostRound(app, replay) {
  const { recent, problem } = await readRecords({ mode: RULES.modes[0].name });
  const saved = recent.some((/** @type {Json} */ round) => round.replay === replay);
  const fate = saved ? "Records has its score." : problem ? "" : "It has no score in Records.";
  if (app.session.live?.timeline.setup.replay === replay) return;
  app.toast(`Your round was cut short. ${fate}`);
}

/** Joins the pieces, draws the view, and does what the parts ask for. */
class App {
  /** What this page is doing, which the server need not know. */
  ui = {
    dialog: "",
    /** @type {About} */
    about: {},
    /** @type {ReplayPlayer | undefined} */
    replay: undefined,
    /** @type {{parts: Part[], until: number}} */
    toast: { parts: [], until: 0 },
    /** @type {Record<string, string | undefined>} What has been typed, by field. */
    drafts: tabPrefs.get("drafts") ?? {},
    field: "", // the one that has the keyboard
    typedAt: -Infinity,
    wantsKeys: false, // a round of this page's has begun, and waits for a break in the typing
    asking: { id: "", at: -Infinity },
    touch: matchMedia("(pointer: coarse)").matches,
    busyUntil: 0,
    stale: false,
    timer: 0,
  };
  session = new Session();
  presence = new Presence(this);
  input = new Input(this);
  speaker = new Speaker(() => this.draw());
  stage = new Stage(this.speaker, () => this.draw());
  faces = new Faces(() => this.draw());
  focus = new Focus();
  names = new Names(this);
  connection = new Connection(
    () => this.presence.hello(),
    (message) => this.receive(message),
    () => this.draw(),
  );
  /** @type {{follow: (view: View, before: View) => void}[]} What is not markup. */
  followers = [
    this.stage,
    this.focus,
    this.speaker,
    this.names,
    this.presence,
    new Announcer(),
    new ScreenLock(),
  ];
  /** @type {View} The one that was last drawn. */
  view = viewOf(this, 0);

  start() {
    if (!prefs.get("token")) {
      prefs.set("token", crypto.getRandomValues(new Uint32Array(6)).join("-"));
      prefs.set("person.", { person: "new" });
    }
    this.input.listen();
    guardAgainstBack(this);
    const changes = ["visibilitychange", "focus", "blur", "storage"];
    for (const change of changes) addEventListener(change, () => this.draw());
    // Later, or a switch would be put back between its click and its change.
    for (const press of ["click", "input"])
      addEventListener(press, () => setTimeout(() => this.draw()));
    for (const query of [WIDE, CALM]) query.addEventListener("change", () => this.draw());
    addEventListener("keydown", ({ repeat }) => {
      if (this.ui.field && !repeat) this.ui.typedAt = performance.now();
      if (!this.view.steering) this.draw();
    });
    addEventListener("touchstart", () => Object.assign(this.ui, { touch: true }));
    addEventListener("focusin", () => this.noteField());
    addEventListener("focusout", () => setTimeout(() => this.noteField())); // once it has landed
    addEventListener("pagehide", () => {
      this.names.follow({ ...this.view, field: "" });
      if (this.view.screen === "lobby") tabPrefs.set("leftResult", this.session.shown.replay);
      this.connection.leave();
    });
    $("dialog").addEventListener("cancel", () => this.open(""));
    addEventListener("hashchange", () => location.reload());
    this.takeSecrets(new URLSearchParams(location.hash.slice(1)));
    this.enter(new URLSearchParams(location.search));
    this.draw();
  }

  /** @param {URLSearchParams} fragment They leave the address bar, or would be passed on. */
  takeSecrets(fragment) {
    const [host, code] = ["host", "be"].map(
      (name) => fragment.get(name)?.match(/^[\w-]{16,128}$/)?.[0],
    );
    if (host) prefs.set("host", host);
    if (code) this.presence.code = code;
    if (code) this.connection.ticket = ""; // or it would stay who it was
    history.replaceState(null, "", location.pathname + location.search);
  }

  /** @param {URLSearchParams} link A page is nobody while it only shows a replay. */
  async enter(link) {
    const [name, tick] = [link.get("replay"), link.get("tick")];
    if (name) await this.watch(name, tick === null ? undefined : Number(tick));
    if (!this.ui.replay) this.connection.open();
  }

  /** @param {any} message */
  receive(message) {
    const [{ live }, now] = [this.session, performance.now()];
    if (Array.isArray(message)) {
      live?.receive(message, now);
      if (live) this.input.keepTime(live, now);
      return;
    }
    ON_MESSAGE[/** @type {keyof Messages} */ (message.type)]?.(this, message, now);
    const changesNoPart =
      message.type === "steer" || (message.type === "ping" && !this.view.moving);
    if (!changesNoPart) this.draw();
  }

  /** @type {(type: string, fields?: Json) => void} The one route from a press to a message. */
  send(type, fields = {}) {
    if (READY_ACTIONS.includes(type) && !fields.as) {
      this.stopBeingBusy();
      this.open("");
    }
    if (type === "resume") this.input.lastUsed.clear(); // they play on without a lost pad
    if (type === "head-start") this.leaveResult(); // the lobby shows what it gives
    if (type === "wait") this.presence.waitsForFriend = true;
    if (type === "profile") this.beBusy(LINGER_MS);
    this.connection.send(type, fields);
  }

  /** Once, however often it is asked for in one turn. */
  draw() {
    if (!this.ui.stale) queueMicrotask(() => this.drawNow(performance.now()));
    this.ui.stale = true;
  }

  /** @param {number} now */
  drawNow(now) {
    const { ui, view: before } = this;
    if (ui.wantsKeys && now >= ui.typedAt + TYPING_MS) this.clearTheWay();
    ui.stale = false;
    this.view = viewOf(this, now);
    document.body.className = bodyClasses(this.view, this.focus.byKeys);
    for (const [id, part] of Object.entries(PARTS)) render($(id), [part(this.view, this)]);
    const box = /** @type {HTMLDialogElement} */ ($("dialog"));
    if (ui.dialog && !box.open) box.showModal();
    if (!ui.dialog && box.open) box.close();
    for (const follower of this.followers) follower.follow(this.view, before);
    if (ui.field && !typingIn()) setTimeout(() => this.noteField()); // it may be gone for good
    clearTimeout(ui.timer);
    const wait = nextChange(this, now) - now + 1;
    if (wait < Infinity) ui.timer = setTimeout(() => this.draw(), wait);
  }

  /** @param {Partial<App["ui"]>} change */
  set(change) {
    Object.assign(this.ui, change);
    this.draw();
  }

  /** @type {(name: string, about?: About) => void} A dialog, or with no name none. */
  open(name, about = {}) {
    if (name === "rooms") this.send("rooms");
    if (name === "who") this.send("people");
    if (name === "host" && name !== this.ui.dialog) this.send("directory");
    if (name === "device" && name !== this.ui.dialog) this.send("link", about);
    if (name === "invite") this.waitForFriend();
    if (name !== this.ui.dialog) this.leaveField();
    this.set({ dialog: name, about });
  }

  /** @type {(name: string, text: string | undefined) => void} */
  setDraft(name, text) {
    this.set({ drafts: { ...this.ui.drafts, [name]: text } });
    tabPrefs.set("drafts", this.ui.drafts);
  }

  noteField() {
    const field = typingIn()?.name ?? "";
    if (this.ui.field && !field) this.beBusy(LINGER_MS);
    this.set({ field });
  }

  leaveField() {
    typingIn()?.blur();
    this.noteField();
  }

  /** @param {Part} words */
  toast(words) {
    this.set({ toast: { parts: [words], until: performance.now() + TOAST_MS } });
  }

  /** @param {number} ms */
  beBusy(ms) {
    this.set({ busyUntil: performance.now() + ms });
  }

  /** @type {(key: string, value: unknown) => void} */
  prefer(key, value) {
    prefs.set(key, value);
    this.draw();
  }

  /** @param {boolean} isOpen */
  showChat(isOpen) {
    Object.assign(this.session.chat, { isOpen, unread: false });
    this.set({ field: isOpen && !this.ui.touch ? "chat" : this.ui.field });
  }

  /** @param {string} text */
  async copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      this.toast("Copied.");
    } catch {
      this.open("copy", { text }); // plain HTTP has no clipboard
    }
  }

  /** @type {(name: string, tick?: number) => Promise<void>} With a tick, it opens paused there. */
  watch(name, tick) {
    const text = download(`${CONFIG.base}/replays/${encodeURIComponent(name)}`);
    return this.openReplay(text, name, true, tick);
  }

  /** @type {(text: Promise<string>, name: string, hosted?: boolean, tick?: number) => any} */
  async openReplay(text, name, hosted = false, tick = undefined) {
    try {
      const replay = new ReplayPlayer(await text, name, hosted, () => this.draw());
      if (this.view.steering) return this.toast("A replay has to wait until your round is over.");
      if (tick !== undefined) replay.step(tick || 0);
      URL.revokeObjectURL(this.ui.replay?.url ?? "");
      this.set({ replay, dialog: "" });
    } catch (error) {
      this.toast(/** @type {Error} */ (error).message);
    }
  }

  leaveResult() {
    this.session.shown.until = 0;
    this.draw();
  }

  closeReplay() {
    URL.revokeObjectURL(this.ui.replay?.url ?? "");
    history.replaceState(null, "", roomPath(CONFIG.room, CONFIG.big_screen ? "/tv" : "/"));
    if (!this.session.room && !this.connection.socket) this.connection.open();
    this.set({ replay: undefined });
  }

  stopBeingBusy() {
    this.leaveField();
    this.set({ busyUntil: 0 });
  }

  /** Whoever shares the link does not want a solo round to start meanwhile. */
  waitForFriend() {
    this.presence.waitsForFriend ||= this.view.offered("wait");
    if (this.presence.waitsForFriend) this.connection.send("wait");
  }

  /** A player's round is starting: nothing may cover the maze or keep the keys. Drafts are kept. */
  clearTheWay() {
    this.stopBeingBusy();
    this.set({ dialog: "", about: {}, wantsKeys: false });
    if (this.ui.replay) this.closeReplay();
    if (!this.view.wide || this.ui.touch) this.showChat(false);
    if (!document.hasFocus()) this.speaker.play("call");
  }
}

const app = new App();
// Release 1.1 kept this in the tab, and had no address for it.
if (tabPrefs.get("bigScreen")) {
  tabPrefs.set("bigScreen", false);
  location.replace(roomPath(CONFIG.room, "/tv"));
} else app.start();
"""

# ---- The two layouts, tall and wide. They overrule the styles above.

# language=CSS
LAYOUTS_CSS: Final = r"""
body {
  --gap: clamp(4px, 1.5vh, 0.9em);
  --winner: clamp(40px, 22vh - 40px, 11em);
}
body.big-screen {
  font-size: max(0.875rem, 2.7vmin);
}
.pad-only #stage {
  display: none;
}
@media (forced-colors: active) {
  #stage,
  #scoreboard,
  .sprite {
    background: #0a0a0a;
    color: #eef0ff;
    forced-color-adjust: none;
  }
  [aria-pressed="true"] {
    outline: 3px solid;
  }
}
/* On a small phone, or with large text, what only adorns a card goes. */
@container card ((max-height: 48em) and (max-width: 30em)) {
  .card:has(.modes, .faces + .faces, h3) .title {
    display: none;
  }
}
@container card (max-height: 24em) {
  .columns {
    --align: start;
  }
  .card .title,
  .winners {
    display: none;
  }
}

/* ---- Tall: everything in one column, and the d-pad between the tools */

.tall #game {
  --pad: clamp(max(138px, 32vw), min(100dvh - 88vw - 160px, 100vw - 130px), 280px);
  grid-template:
    "share" auto
    "score" auto
    "stage" minmax(0, 1fr)
    "news" auto
    "side" auto
    "tools" auto / minmax(0, 1fr);
}
.tall #bar {
  display: contents;
}
.tall #share,
.wide #bar {
  border-bottom: 1px solid var(--neon);
  background: #11153a;
}
.tall #card {
  grid-area: stage;
}
.tall .card .title {
  font-size: min(2.4em, 9.6vw, 4.5vh);
}
.tall #scoreboard {
  flex-direction: row-reverse;
  font-size: min(1.15em, 4.6vw);
}
.tall .scores {
  flex: 1;
  grid-template-columns: repeat(var(--across), minmax(0, 1fr));
  font-size: min(1em, 16vw / var(--across));
}
.tall .scores p {
  display: contents;
}
.tall .scores .name {
  grid-area: 1 / 1 / 2 / -1;
}
.tall .scores .emblem {
  font-size: 0.8em;
}
.tall:not(.menu) #news {
  min-height: 2.5em; /* or the maze would change size with each message */
}
.tall #news {
  flex-wrap: wrap;
}
.tall #news > div {
  flex: 1 1 10em;
}
.tall #pad {
  grid-area: tools;
}
.tall #game:has(.d-pad) #tools > div {
  flex-direction: column;
  justify-content: end;
}
.tall.pad-only #pad {
  --pad: min(96vw, 100dvh - 13rem);
  grid-area: stage;
}
.tall #chat {
  width: 100%;
  height: min(100%, max(12em, 36dvh));
}

/* ---- Wide: the maze as high as it fits, with the scores to its left and the rest to its right */

.wide #game {
  --pad: clamp(138px, 17.5vw, 280px);
  grid-template:
    "share share share" auto
    "score stage news" minmax(0, 1fr)
    "score stage side" auto /
    minmax(120px, 1fr) minmax(0, calc(114dvh - 3em)) minmax(calc(var(--pad) + 12px), 1fr);
}
.wide #bar {
  display: flex;
  grid-area: share;
  justify-content: end;
}
.wide #tools {
  flex: none;
  flex-direction: row-reverse;
}
.wide #card {
  grid-area: 2 / 1 / 3 / -1;
}
.wide .card:not(.panel) {
  width: min(97%, 64em);
  font-size: clamp(1em, min(2.6cqh, 1.5cqw), 1.5em);
}
.wide .lobby:has(.faces.small) {
  font-size: 1em;
}
.wide .card .title {
  margin-bottom: var(--gap);
  font-size: min(3em, 8vh);
}
.wide .podium .scrolls {
  font-size: min(1.3em, 4.4vh);
}
.wide .card .columns {
  flex-direction: row;
  gap: min(2em, 2vw);
  align-items: var(--align, center);
  justify-content: center;
}
.wide .columns > * {
  flex: 1 1 0;
  max-width: 30em;
}
.wide #scoreboard {
  flex-direction: column;
  justify-content: center;
  container-type: size;
}
.wide .clock {
  font-size: min(2.2em, 18cqi, 7cqh);
}
.wide .scores {
  font-size: clamp(8px, min(100cqi / var(--ems), 29cqh / var(--rows)), 1.6em);
}
.wide .scores li {
  translate: 0 calc(var(--move) * 100%);
}
.wide #news {
  flex-direction: column;
  justify-content: safe center;
  overflow: hidden auto;
  font-size: min(1em, 2.2vw);
}
.wide #news input {
  width: min(100%, 13em);
}
.wide.menu #news {
  grid-area: 3 / 1 / 4 / -1;
}
.wide.pad-only #pad {
  --pad: min(100dvh - 3.5em, 46vw);
  grid-area: stage;
}
.wide #chat {
  width: max(17em, 22vw);
  max-width: 100%;
  height: min(100%, 24em);
}
.wide .invitation {
  flex-direction: row;
  gap: 1em;
  align-items: center;
}
.wide .invitation > div {
  flex: 1 1 0;
}
"""

# ---- The gate: a small page of its own, which asks for the PIN

# language=HTML
GATE_HTML: Final = r"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pac-Man Duel</title>
<link rel="icon" href="data:,">
<style>{{css}}</style>
<main id="gate" class="panel" data-cookie="{{cookie}}">
  <h1 class="title">PAC-MAN <b>DUEL</b></h1>
  <p role="alert">{{message}}</p>
  <form class="row" {{form}}>
    <input name="room" type="hidden" value="{{room}}">
    <input name="pin" aria-label="PIN" placeholder="PIN" inputmode="numeric" autocomplete="off"
      required autofocus>
    <button class="primary">Play</button>
  </form>
  <p {{home}}><a href="{{onward}}">Go to the main room</a></p>
</main>
<script>{{script}}</script>
</html>
"""

# language=CSS
GATE_CSS: Final = r"""
#gate {
  display: grid;
  gap: 16px;
  width: min(92vw, 380px);
  margin: 0 auto;
  translate: 0 18vh;
  text-align: center;
}
#gate input {
  flex: 1;
}
"""

# language=JavaScript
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
  history.replaceState(null, "", document.links[0].href + location.hash);
  location.reload();
}
"""

# ---- Putting the page together. Both are in the order written above.

PAGE_STYLE: Final = (
    FONT_CSS
    + BASIC_CSS
    + STAGE_CSS
    + STEERING_CSS
    + PEOPLE_CSS
    + LOBBY_CSS
    + RESULT_CSS
    + SHARING_CSS
    + CHAT_CSS
    + REPLAY_CSS
    + RECORDS_CSS
    + DIALOGS_CSS
    + TOOLS_CSS
    + LAYOUTS_CSS
    + GATE_CSS
)
PAGE_SCRIPT: Final = (
    CORE_JS
    + MESSAGES_JS
    + HELPERS_JS
    + MARKUP_JS
    + WORDS_JS
    + SOUND_JS
    + DRAWING_JS
    + STAGE_JS
    + STEERING_JS
    + FOCUS_JS
    + CONNECTION_JS
    + PEOPLE_JS
    + LOBBY_JS
    + RESULT_JS
    + SHARING_JS
    + CHAT_JS
    + REPLAY_JS
    + RECORDS_JS
    + DIALOGS_JS
    + TOOLS_JS
    + APP_JS
)
# Their path changes whenever they do, so that a browser can keep them for good.
FILES_PATH: Final = f"/page/{digest_of(PAGE_STYLE + PAGE_SCRIPT)[:16]}"
PAGE_FILES: Final = {f"{FILES_PATH}/style": PAGE_STYLE, f"{FILES_PATH}/script": PAGE_SCRIPT}


def fill(template: str, **slots: str) -> bytes:
    """One pass, so that nothing put in a slot is read as a slot."""
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: slots[slot[1]], template).encode(errors="replace")


def render_page(config: Json, base: str) -> bytes:
    """It is small, and its loader fetches PAGE_FILES."""
    escaped = json.dumps(config).replace("<", r"\u003c")
    return fill(PAGE_HTML, files=base + FILES_PATH, script=LOADER_JS, config=escaped)


def render_gate(
    message: str, room: str, onward: str, asks_pin: bool = False, cookie: str = ""
) -> bytes:
    """For a visitor who is not in the game yet. Given a `cookie`, it sets it and goes `onward`."""
    return fill(
        GATE_HTML,
        css=PAGE_STYLE,
        script=GATE_JS,
        message=html.escape(message),
        room=html.escape(room),
        cookie=html.escape(cookie),
        onward=html.escape(onward),
        form="" if asks_pin else "hidden",
        home="hidden" if asks_pin or cookie else "",
    )


def content_security_policy() -> str:
    """Nothing runs or loads but the pages' own scripts and style."""
    style, *scripts = (
        f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
        for source in (PAGE_STYLE, LOADER_JS, PAGE_SCRIPT, GATE_JS)
    )
    return (
        f"default-src 'none'; script-src {' '.join(scripts)}; style-src {style}; "
        "connect-src 'self'; img-src data: blob:; font-src data:; worker-src blob:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


# ==================================================================================================
# ACCESS: who gets in, and the link that invites them. The page shows the PIN (docs/access.md).
# ==================================================================================================

LOOPBACK_HOST: Final = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?", re.IGNORECASE)
LOOPBACK_ADDRESSES: Final = ("127.0.0.1", "::1")
FORWARDING_HEADER: Final = re.compile(r"(?i)(x-)?(forwarded|original).*|via|.*-(client-?)?ip")
LONGEST_PIN: Final = 8
TV_PAGE: Final = "/tv"
DAILY_PAGE: Final = "/daily"
PAGES: Final = ("/", TV_PAGE, DAILY_PAGE)
COOKIE_SECONDS: Final = 400 * 24 * 3600  # the longest that browsers allow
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
    key: str = field(default_factory=new_secret)  # admits as the PIN does, but cannot be guessed
    host_key: str = field(default_factory=new_secret)
    own_name: str = "localhost"  # by which this computer reaches it
    lan: bool = False
    follows_network: bool = False  # its URL is whatever address this computer has
    other_urls: Sequence[str] = ()  # if it has several

    @property
    def base(self) -> str:
        """The path that a proxy serves the game under, if any."""
        return urlsplit(self.url).path

    @property
    def behind_hle(self) -> bool:
        return f".{urlsplit(self.url).hostname}".endswith(".hle.world")

    @property
    def trusts_loopback(self) -> bool:
        """A proxy may make strangers look local, so a PIN is asked of nearly everyone."""
        is_spared = self.behind_hle or (not self.tunnelled and (self.lan or not self.pin))
        return is_spared and self.own_name == "localhost"

    def own_link(self) -> str:
        path = self._path(MAIN_ROOM, "/", admits=not self.trusts_loopback)
        return f"http://{self.own_name}:{self.port}{self.base}{path}"

    def host_link(self) -> str:
        """A browser sends no fragment to a server, so this key is in no proxy's log."""
        may_be_far = self.tunnelled and not self.behind_hle  # whoever runs hle is at this computer
        return f"{self.link(admits=True) if may_be_far else self.own_link()}#host={self.host_key}"

    def link(self, room: str = MAIN_ROOM, admits: bool = False, page: str = "/") -> str:
        """HLE asks for the PIN on a page of its own, so its links never admit anyone."""
        base = self.url or f"http://{self.own_name}:{self.port}"
        return base + self._path(room, page, admits and bool(self.pin) and not self.behind_hle)

    def _path(self, room: str, page: str, admits: bool) -> str:
        """The key gets past a lockout, and the PIN works even if the key was not kept."""
        admission = {"pin": self.pin, "invite": self.key} if admits else {}
        path = room_path(room, page, **admission)
        return path if self.base else path.removesuffix("/")


def with_lasting_keys(invitation: Invitation, path: Path) -> Invitation:
    """Those of earlier runs, which this file keeps. A new PIN gets a new key."""
    now = {"pin": invitation.pin, "key": invitation.key, "host_key": invitation.host_key}
    kept = read_secrets(path)
    if invitation.pin in ("", kept.get("pin")):
        now |= kept
    now["host_key"] = kept.get("host_key", invitation.host_key)
    if now != kept:
        with suppress(OSError):  # the store has said what is wrong with the folder
            write_whole(path, json.dumps(now).encode(), mode=0o600)
    key = now["key"] if invitation.pin else invitation.key
    return replace(invitation, key=key, host_key=now["host_key"])


def room_path(room: str, page: str = "/", /, **more: str) -> str:
    query = urlencode(more if room == MAIN_ROOM else {"room": room, **more}, errors="replace")
    return f"{page}?{query}" if query else page


def origin_of(url: str) -> str:
    """As a browser writes it."""
    origin = "/".join(url.lower().split("/")[:3])
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)


def qr_code(text: str) -> Any:
    """A segno QR code, or None without that optional package."""
    try:
        import segno
    except ImportError:
        return None
    return segno.make_qr(text, mask=2)  # choosing the best mask takes most of the time


def qr_rows(text: str) -> list[str]:
    code = qr_code(text)
    return ["".join(map(str, row)) for row in code.matrix] if code else []


def allow_escape_codes() -> None:
    """The classic Windows console prints them as text, until it is told to obey them."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        console = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno()))
        mode, virtual_terminal = ctypes.c_ulong(), 0x4
        if ctypes.windll.kernel32.GetConsoleMode(console, ctypes.byref(mode)):
            ctypes.windll.kernel32.SetConsoleMode(console, mode.value | virtual_terminal)


def qr_lines(text: str) -> Iterator[str]:
    """In colours of its own, since a scanner needs dark on light whatever the terminal's theme."""
    rows = list(code.matrix_iter(border=4)) if (code := qr_code(text)) else []
    for upper, lower in zip(rows[::2], [*rows[1::2], *rows[-1:]], strict=False):
        blocks = "".join(" ▄▀█"[2 * top + low] for top, low in zip(upper, lower, strict=True))
        yield f"\x1b[38;5;16;48;5;231m{blocks}\x1b[0m"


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
        if pin in self.wrong_pins or not self._guess(caller, pin, now):
            if caller.invite:
                raise Refusal("pin", "That link is from an earlier game. Enter the new PIN.")
            raise Refusal("pin", "That PIN is wrong. Check it with the host.")

    def _is_trusted(self, caller: Caller) -> bool:
        """The host's own browser, or a visitor who has passed HLE's gate."""
        local = caller.address in LOOPBACK_ADDRESSES and LOOPBACK_HOST.fullmatch(caller.host)
        unproxied = self.invitation.behind_hle or not caller.forwarded
        return bool(local) and unproxied and self.invitation.trusts_loopback

    def _shares_its_address(self, caller: Caller) -> bool:
        """As everyone does who comes through a proxy, on this computer or another."""
        is_relayed = caller.forwarded and self.invitation.tunnelled
        return is_relayed or caller.address in LOOPBACK_ADDRESSES

    def _guess(self, caller: Caller, pin: str, now: float) -> bool:
        """Past the limit even the right PIN waits, or guessing could simply go on."""
        own = self.guesses.get(caller.address) or Allowance(GUESS_RATE_EACH)
        if (wait := max(own.wait(now), self.all_guesses.wait(now))) > 0:
            advice = f"Try again in {math.ceil(wait / 60)} min, or ask the host for their link."
            raise Refusal("rate", f"Too many wrong PINs. {advice}")
        if same_secret(pin, self.invitation.pin):
            return True
        own.spend(now)
        self.all_guesses.spend(now)
        self.wrong_pins.append(pin)
        self.guesses = {key: old for key, old in self.guesses.items() if old.full_at > now}
        if not self._shares_its_address(caller):
            self.guesses[caller.address] = own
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
SERVER_IS_BUSY: Final = "The server is busy. Try again in a moment."
DOUBLE_CLICK_SECONDS: Final = 0.5
TIDY_TICKS: Final = 10 * SECOND  # between looks for people whom no room has any more
# The parts of a room's view that a crowd keeps changing. A change to any other is never held back.
CROWD_NEWS: Final = ("people", "queue", "crowd", "standings", "starts_in")

Arguments = TypeVarTuple("Arguments")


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
        raise Refusal("busy", SERVER_IS_BUSY) from None


class StoreThreads:
    """Uses the store from threads, and writes a batch at a time, so that no tick is delayed."""

    def __init__(self, store: Store) -> None:
        self.store, self.problem, self.closing = store, "", False
        self.jobs: list[Job] = []
        self.wanted = asyncio.Event()
        # A thread for each, so that no save waits behind reads or downloads.
        self.writer, self.reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.reading = asyncio.Semaphore(1)

    async def read_records(self, question: Question, people: People) -> Json:
        await wait_for_turn(self.reading, READ_WAIT_SECONDS)
        try:
            read = await asyncio.wrap_future(self.reader.submit(self.store.read_records, question))
        finally:
            self.reading.release()
        return records_view({"problem": self.problem} | read, people)

    async def forget(self, id: str, heir: str, sweep: Sweep) -> None:
        try:
            await asyncio.wrap_future(self.writer.submit(self.store.forget, id, heir, sweep))
        except Exception as error:
            raise Refusal("not-saved", f"They were not forgotten: {cause_of(error)}.") from None
        self.submit()

    def submit(self, *jobs: Job) -> None:
        self.jobs += jobs
        self.wanted.set()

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


def scores_of(result: Result, finished: FinishedRound, ranked_ticks: int) -> list[Score]:
    """Those of the people who have a token."""
    play, outcome, rules = result.play, result.outcome, result.play.match.rules
    ids = {seat: member.person.id for seat, member in enumerate(play.players) if member.screen.key}
    champions = [] if result.series_had_head_start else [each.player for each in result.champions]
    if play.match.head_starts:  # it settles nothing between them
        outcome = outcome._replace(win_counts=False)
    scores = []
    for seat, id in ids.items():
        points, level = play.round.achieved_by(seat)
        score = Score(
            id,
            points,
            seat in outcome.counted_winners(),
            finished,
            seat,
            against="people" if play.kind == "duel" else play.match.seats[-1].level or "nobody",
            level=level,
            beat=[ids[s] for s in outcome.beaten_by(seat, play.round.sides) if s in ids],
            champion=play.players[seat] in champions,
            ranked=rules.at_full_pace(rules.round_ticks) == ranked_ticks,
        )
        scores.append(score)
    return scores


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
        self.chatter, self.starts = Allowance(ROOM_CHAT_RATE), Allowance(ROUND_RATE)

    def apply(self, effects: Sequence[Effect]) -> None:
        for effect in effects:
            match effect, self.recorder:
                case Signal.STEPPED, (play, frames, recording):
                    self.outbox.append(frames.latest(play.clock))
                    if play.clock > 0:
                        recording.add(play.inputs, self.outbox[-1])
                case Steered() as change, _:
                    self.relay(change, self.connections)
                case Signal.CHANGED, _:
                    self.owed_a_view = set(self.connections.values())
                case Signal.STORE, _:
                    self.hub.keep_room(self.room)
                case Result() as result, (_, _, recording):
                    self._save(result, recording)
                case ChatLine() as line, _:
                    self.announce(encode(chat_view(line)))
                case Dismiss(screen, refusal), _ if screen in self.connections:
                    self.connections.pop(screen).socket.dismiss(refusal)

    def _save(self, result: Result, recording: Recording) -> None:
        hub, play, name = self.hub, result.play, self.room.name
        recording.close(result_view(result))
        self.recorder = None
        points = " to ".join(str(player.score) for player in play.round.players)
        finished = FinishedRound(
            name, play.match, recording, self.replay, [None] * len(play.players)
        )
        how = f"{play.match.mode}, {points} ({result.outcome.reason})"
        console.info("%s Room %a: %s, %s", time.strftime(LOG_TIME), name, how, self.replay)
        scores = scores_of(result, finished, hub.room_rules.ranked_ticks)
        for score in scores:
            hub.people.count_round(person := hub.people.by_id[score.id], today())
            hub.keep_person(person)
        hub.disk.submit(finished, *scores)

    def attach(self, socket: Socket, hello: Hello) -> Connection:
        room, hub, person = self.room, self.hub, None
        linked = hub.follow_link(hello)
        if room.roster.needs_person(hello):
            # A page that nobody is looking at has no use for a second player.
            taken = [] if hello.attention == AWAY else room.roster.in_use(hello.key)
            person = hub.meet(hello.key, hello.claim, taken, hello.role)
        screen, effects = room.arrive(hello, person)
        if hello.claim.code and screen.own and not linked:
            room.tell(screen.own, "That link for another device is used up, so ask for a new one.")
        if stale := self.connections.pop(screen, None):
            cause = "This seat is now played from another tab or connection."
            stale.socket.dismiss(Refusal("replaced", cause))
        self.apply(effects)
        connection = self.connections[screen] = Connection(socket, screen, self)
        connection.post(welcome_view(room, screen, hub.invitation.key))
        connection.show_people()
        connection.show_round()
        self.send_views([connection])
        log.debug("a screen entered room %a", room.name)
        return connection

    def detach(self, connection: Connection, on_purpose: bool = False) -> None:
        if self.connections.get(connection.screen) is connection:
            del self.connections[connection.screen]
            self.guard(lambda: self.apply(self.room.disconnect(connection.screen, on_purpose)))
            log.debug("a screen dropped from room %a", self.room.name)

    def announce(self, text: str) -> None:
        broadcast([connection.socket for connection in self.connections.values()], text)

    def relay(self, change: Steered, to: dict[Screen, Connection]) -> None:
        """Between the people who play. Programs steer on every tick, and predict nobody."""
        play = self.room.state.play
        if play and (sender := play.players[change.seat]) in play.humans:
            hearers = {
                each.socket
                for member in play.humans
                if member.screen is not sender.screen and (each := to.get(member.screen))
            }
            broadcast(hearers, steer_text(change))

    def note_saved(self, match: Match, saved: Saved) -> None:
        self.apply(self.room.note_saved(match, saved))

    def show_person(self, person: Person) -> None:
        """They have changed, here or in another room."""
        self.apply(self.room.settle())
        for connection in self.connections.values():
            connection.changed_people.add(person)
            if person in connection.screen.people():
                connection.show_people()

    def note_link_used(self, person: Person, key: str) -> None:
        """That browser is now this person, so whoever else its tabs were leaves the room."""
        for connection in self.connections.values():
            if connection.linking is person:
                connection.post({"type": "linked"})
        for screen in self.room.roster.screens:
            if screen.key == key and screen.own and screen.own.person is not person:
                self.room.part_with(screen.own)
        self.apply(self.room.settle())

    def forget(self, person: Person, was: Person) -> None:
        if person in self.room.people():
            self.apply(self.room.forget(person))
            self.show_person(person)
        self.announce(encode(forgotten_view(was)))

    def tick(self) -> bool:
        """Returns whether a round should start."""
        room = self.room
        for connection in list(self.connections.values()):
            if connection.silent_at <= room.now:
                self.detach(connection)
                cause = "Nothing was heard from you. Answer each ping."
                connection.socket.dismiss(Refusal("silent", cause))
        self.apply(effects := room.tick())
        if room.now % PING_TICKS == 0:
            self.outbox.append(self._ping())
        return Signal.START in effects and self.starts.wait(room.now / SECOND) <= 0

    def step_relaxed(self) -> None:
        self.apply(self.room.step(RELAXED_PACE))
        self.send_outbox()

    def start_round(self) -> None:
        if last := self.room.state.play:
            del last.round.mode  # which refers back, so both would stay until a rare collection
        effects, play = self.room.start(today()), cast(Play, self.room.state.play)
        self.recorder = play, FrameWriter(play.round), Recording(play.round)
        self.replay = new_replay_name()
        self.starts.charge(self.room.now / SECOND, 1)
        self.announce(encode(round_view(play, self.replay)))
        self.apply(effects)
        log.debug("room %a started seed %d", self.room.name, play.match.seed)

    def send_outbox(self) -> None:
        for text in self.outbox:
            self.announce(text)
        self.outbox.clear()

    def send_views(self, connections: Iterable[Connection]) -> None:
        view = room_view(self.room, self.hub.people, self.hub.disk.problem)
        teams = list(self.room.teams.values())
        urgent = repr([teams, *(value for key, value in view.items() if key not in CROWD_NEWS)])
        shared = encode(view)
        for connection in list(connections):
            if connection.show_room(shared, urgent):
                self.owed_a_view.discard(connection)

    def guard(self, action: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value | None:
        try:
            return action(*arguments)
        except Exception:
            self.reset()
            return None

    def reset(self) -> None:
        """After an exception the room's state is suspect, so its visitors get a fresh one."""
        log.exception("Room %a hit an error and was reset.", self.room.name)
        with suppress(Exception):
            self.apply(self.room.stop())
        fault = Refusal("fault", "The round ended because of an error in the game. Sorry!")
        for connection in self.connections.values():
            connection.socket.dismiss(fault)
        self.room = self.hub.new_room(self.room.name)
        self.connections, self.owed_a_view = {}, set()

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
        self.socket, self.screen, self.sockets = socket, screen, sockets
        self.room, self.hub = sockets.room, sockets.hub
        self.silent_at = self.room.now + SILENCE_TICKS
        self.ping_ms: int | None = None
        self.said_bye = False
        self.linking: Person | None = None  # whose link it last asked for
        self.people_shown: list[Person] = []
        self.changed_people: set[Person] = set()  # since it was last told
        self.news, self.crowd_news = Allowance(ROOM_NEWS_RATE), Allowance(CROWD_NEWS_RATE)
        self.last_action: tuple[object, float] = None, 0.0
        self.shown = self.shown_urgent = 0  # hashes of the last view, and of what cannot wait in it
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

    def show_people(self, command: Command | None = None) -> None:
        self.people_shown = self.screen.people()
        self.post(people_view(self.room, self.screen, self.hub.people))

    def show_round(self) -> None:
        if play := self.room.state.play:
            self.post(round_view(play, self.sockets.replay))
            for change in play.steers_so_far():
                self.sockets.relay(change, {self.screen: self})

    def show_room(self, shared: str, urgent: str) -> bool:
        """Returns False if it must wait. However fast others act, its link is never flooded."""
        if self.news.wait(now := self.room.now / SECOND, 0) > 0:
            return False
        self._show_changed_people(now)
        if self.people_shown != self.screen.people():  # so its seats may have changed too
            self.show_people()
            self.show_round()
        you = you_view(self.room, self.screen, offered_to(self.screen, self.room.state))
        text = f'{shared[:-1]},"you":{encode(you)}}}'
        if hash(text) == self.shown:
            return True
        if not self.room.state.is_seated(self.screen):
            del you["status"], you["status_parts"]  # a count that is about other people can wait
        pressing = hash((urgent, repr(you)))
        affordable = self.crowd_news.spend(now, min(len(text), self.crowd_news.burst))
        can_wait = pressing == self.shown_urgent and self.screen.role is not Role.BIG_SCREEN
        if can_wait and not affordable:
            return False
        self._post_news(text, now)
        self.shown, self.shown_urgent = hash(text), pressing
        return True

    def _show_changed_people(self, now: float) -> None:
        play = self.room.state.play
        for seat, member in enumerate(play.players if play else []):
            if member.person in self.changed_people:
                self._post_news(encode(player_view(seat, member)), now)
        authors = {line.author.person: line.author for line in self.room.chat}
        for person in self.changed_people & authors.keys():
            self._post_news(encode(renamed_view(authors[person])), now)
        self.changed_people.clear()

    def _post_news(self, text: str, now: float) -> None:
        self.news.charge(now, len(text.encode()))
        self.socket.post(text)

    def receive(self, text: str | bytes) -> None:
        if not self.screen.messages.spend(time.monotonic()):
            limit = f"{MESSAGE_RATE[1]:.0f} a second"
            self.socket.dismiss(Refusal("rate", f"Too many messages: the limit is {limit}."))
        if self.socket.dismissed:
            return
        if self.silent_at < self.room.now + SILENCE_TICKS:
            self.silent_at = self.room.now + SILENCE_TICKS
        try:
            self._answer(text)
        except Refusal as refusal:
            self.post(error_view(refusal))
        except Exception:
            self.sockets.reset()

    def _answer(self, text: str | bytes) -> None:
        kind, value, named = parse_command(text)
        members = self.screen.named(named) if named else self.screen.members.copy()
        row, command = MESSAGES[kind], Command(self.screen, members, value)
        if row.is_costly and not self.screen.lookups.spend(time.monotonic()):
            raise Refusal("busy", "Too many requests at once. Wait a moment, then try again.")
        if row.owner is Connection:
            row.check_sender(self.room.state, self.screen)
            row.do(self, command)
        else:
            self._act(row, command)

    def _act(self, row: Action, command: Command) -> None:
        (last, when), now = self.last_action, time.monotonic()
        if last != (row, command) or now - when >= DOUBLE_CLICK_SECONDS:
            self.sockets.apply(row.act(self.room, command))
            self.last_action = (row, command), now

    # ---- What messages do, but for the room's own actions

    def steer(self, command: Command) -> None:
        member, (steer, stamp) = command.member, command.value
        for change in self.room.steer(member, steer, stamp):
            self.sockets.relay(change, self.sockets.connections)

    def note_pong(self, command: Command) -> None:
        if sent := self.sockets.pings.get(command.value):
            self.ping_ms = nearest_whole((time.monotonic() - sent) * 1000)

    def note_attention(self, command: Command) -> None:
        if command.value != self.screen.attention:
            self.sockets.apply(self.room.note_attention(self.screen, command.value))

    def note_bye(self, command: Command) -> None:
        self.said_bye = True

    def say(self, command: Command) -> None:
        member, text = command.member, command.value
        now = self.hub.ticks / SECOND  # a room's clock restarts on an error
        if not text:
            raise Refusal("chat-empty", "That line has nothing in it to send.", text=text)
        if not (self.screen.chatter.spend(now) and self.sockets.chatter.spend(now)):
            raise Refusal("chat-rate", f"That is a lot of chat. Not sent: {text}", text=text)
        self.sockets.apply(self.room.say(member, text))

    def list_rooms(self, command: Command) -> None:
        self.post(rooms_view(each.room for each in self.hub.rooms.values() if each.connections))

    def send_records(self, command: Command) -> None:
        if self.reading is None or self.reading.done():  # else they are on their way
            asker = command.member.person.id if command.members else ""
            length = self.hub.room_rules.ranked_ticks
            question = Question(asker, day=today(), length=length, today=today())
            records = self.hub.disk.read_records(question, self.hub.people)
            self.reading = start_task(self._post_when_known(records))

    async def _post_when_known(self, answer: Awaitable[Json]) -> None:
        try:
            self.post(await answer)
        except Refusal as refusal:
            self.post(error_view(refusal))

    def describe(self, command: Command) -> None:
        self.hub.people.describe(command.member.person, **command.value)
        self.show_people()  # even if nothing has changed, as the sender waits for an answer

    def add_companion(self, command: Command) -> None:
        device, claim = command.value
        self._change_people(self.room.add_companion(self.screen, device, self._meet(claim)))

    def hand_over(self, command: Command) -> None:
        self._change_people(self.room.hand_over(command.member, self._meet(command.value)))

    def part(self, command: Command) -> None:
        self._change_people(self.room.part(command.member))

    def _meet(self, claim: Claim) -> Person:
        screen = self.screen
        taken = screen.people() + self.room.roster.in_use(screen.key)
        return self.hub.meet(screen.key, claim, taken, screen.role)

    def _change_people(self, effects: list[Effect]) -> None:
        self.sockets.apply(effects)
        self.sockets.send_views([self])

    def make_link(self, command: Command) -> None:
        """For the sender, or for anyone if the host asks."""
        if command.value and not self.screen.is_host:
            raise Refusal("not-now", HOST.refusal)
        if not (command.value or self.screen.key):
            raise Refusal("not-now", "With no token, there is nobody to take to another device.")
        person = self.hub.person_of(command.value) if command.value else command.member.person
        link = self.hub.invitation.link(self.room.name, admits=True)
        link += f"#be={self.hub.people.link_for(person)}"
        self.linking = person
        self.post(link_view(person, link, qr_rows(link)))

    def list_people(self, command: Command) -> None:
        self.post(directory_view(self.hub.people))

    def rename(self, command: Command) -> None:
        self.hub.people.describe(self.hub.person_of(command.value[0]), name=command.value[1])
        self.list_people(command)

    def forget(self, command: Command) -> None:
        start_task(self._post_when_known(self._forget(command.value)))

    async def _forget(self, public_id: str) -> Json:
        await self.hub.forget(public_id)
        return directory_view(self.hub.people)


# ---- The table of messages: every one that may follow a hello

Parser = Callable[[Message], object]
Test = Callable[[Any, Screen], bool]  # a method of a state


def always(state: RoomState, screen: Screen) -> bool:
    return True


class Who(NamedTuple):
    test: Test
    refusal: str = ""


class Action(NamedTuple):
    """What one type of message does. `do` is a method of its `owner`.

    That is the connection, or a state of the room, which offers it to `who`, `when` that holds.
    """

    who: Who
    owner: type
    do: Callable[[Any, Command], None]
    parse: Parser = lambda message: None
    when: Test = always
    also_when: Test | None = None  # it is not offered, but asking is no error
    is_costly: bool = False  # so that LOOKUP_RATE applies

    def check_sender(self, state: RoomState, screen: Screen) -> None:
        if not self.who.test(state, screen):
            raise Refusal("not-now", self.who.refusal)

    def fits(self, state: RoomState) -> bool:
        return isinstance(state, self.owner) and (
            state.phase != "saving" or self.owner is RoomState
        )

    def act(self, room: Room, command: Command) -> list[Effect]:
        state, screen, notice = room.state, command.screen, command.screen.notice
        self.check_sender(state, screen)
        tests = filter(None, (self.when, self.also_when))
        if not (self.fits(state) and any(test(state, screen) for test in tests)):
            status = text_of(parts_of(status_of(room, screen), screen))
            raise Refusal("not-now", f"That cannot be done now. {status}".strip())
        for member in screen.members:
            member.is_idle = False
        getattr(state, self.do.__name__)(command)  # as this state has it
        if screen.notice is notice:  # they have read it
            screen.notice = None
        return room.settle()


ANYONE: Final = Who(always)
HOST: Final = Who(lambda _, screen: screen.is_host, "Only the host can do that.")
LEADER: Final = Who(RoomState.is_led_by, "Only the room's leader can do that.")
SEATED: Final = Who(RoomState.is_seated, "Only a seated player can do that.")
PLAYING: Final = Who(RoomState.is_playing, "Only someone in a round can do that.")
CHOOSER: Final = Who(RoomState.chooses_mode, "Only the leader, or those seated, can do that.")
STARTER: Final = Who(
    lambda state, screen: state.is_in_line(screen) or state.is_led_by(screen),
    "Only the leader, or someone who wants to play, can do that.",
)


def given(name: str, kind: type[Value], default: Value | None = None) -> Parser:
    return lambda message: message.get(name, kind, default)


def setting(name: str, field: str, options: Collection[Value], who: Who = LEADER) -> Action:
    """It replaces one of a room's Settings with one field of the message."""
    return Action(who, RoomState, RoomState.choose, lambda m: {name: m.choice(field, options)})


def request(
    do: Callable[[Any, Command], None], parse: Parser = lambda message: None, who: Who = ANYONE
) -> Action:
    return Action(who, Connection, do, parse, is_costly=True)


SWITCH: Final = (False, True)
MESSAGES: Final = {
    # Actions, in the order in which they are offered
    "queue": Action(
        ANYONE, RoomState, RoomState.join_line, when=RoomState.is_watching, also_when=always
    ),
    "rematch": Action(
        STARTER,
        RoomState,
        RoomState.get_ready,
        lambda message: message.optional_choice("level", SKILLS),
        when=lambda state, screen: state.phase != "saving" and state.may_get_ready(screen),
        also_when=lambda state, screen: not state.is_playing(screen),
    ),
    "solo": Action(SEATED, Lobby, Lobby.start, when=Lobby.may_play_solo, also_when=Lobby.is_alone),
    "cpu": Action(
        ANYONE,
        Lobby,
        Lobby.start_with_cpus,
        lambda message: message.choice("level", SKILLS),
        Lobby.may_play_cpus,
    ),
    "mode": setting("mode", "mode", MODES, CHOOSER),
    "head-start": setting("head_start", "on", SWITCH, CHOOSER)._replace(
        when=RoomState.is_offered_head_start, also_when=always
    ),
    "wait": Action(
        ANYONE,
        RoomState,
        RoomState.wait_for_friend,
        when=lambda state, screen: isinstance(state, Lobby) and state.may_wait(screen),
        also_when=always,
    ),
    "start": Action(STARTER, Lobby, Lobby.start, given("cpus", bool, True), Lobby.may_start),
    "level": setting("level", "level", SKILLS, ANYONE)._replace(when=RoomState.chooses_level),
    "cpus": Action(
        ANYONE,
        RoomState,
        RoomState.set_cpus,
        lambda message: message.choice("count", range(MOST_SEATS)),
        lambda state, screen: state.chooses_level(screen) and state.room.mode.allows_cpus(),
    ),
    "pause": Action(
        PLAYING, InRound, InRound.pause, when=InRound.may_pause, also_when=InRound.is_paused_by
    ),
    "resume": Action(PLAYING, InRound, InRound.resume, when=InRound.is_paused_by, also_when=always),
    "unplugged": Action(
        PLAYING,
        InRound,
        InRound.pause,
        when=InRound.may_be_waited_for,
        also_when=InRound.is_paused_by,
    ),
    "duel": Action(PLAYING, InRound, InRound.start_duel, when=InRound.may_make_way),
    "seats": Action(
        LEADER, RoomState, RoomState.set_seats, lambda message: message.choice("count", SEAT_COUNTS)
    ),
    "teams": setting("teams", "on", SWITCH),
    "swap": Action(
        LEADER,
        RoomState,
        RoomState.change_team,
        given("id", int),
        when=lambda state, _: bool(state.room.next_teams()),
    ),
    "shuffle": setting("shuffle", "on", SWITCH),
    "relaxed": setting("relaxed", "on", SWITCH),
    "length": setting("seconds", "seconds", ROUND_SECONDS),
    "series": setting("series", "wins", SERIES_WINS),
    "lock": Action(LEADER, RoomState, RoomState.set_lock, given("locked", bool)),
    "new-night": Action(LEADER, RoomState, RoomState.clear_standings, when=RoomState.has_standings),
    "lead": Action(HOST, RoomState, RoomState.take_lead, when=RoomState.may_take_lead),
    "remove": Action(LEADER, RoomState, RoomState.remove, given("id", int)),
    "readmit": Action(LEADER, RoomState, RoomState.readmit, given("id", int)),
    "leader": Action(LEADER, RoomState, RoomState.pass_lead, given("id", int)),
    "leave": Action(
        ANYONE, RoomState, RoomState.leave, when=RoomState.is_in_line, also_when=always
    ),
    # The rest
    "input": Action(
        ANYONE,
        Connection,
        Connection.steer,
        lambda message: (message.choice("steer", STEERS), message.get("tick", int, AT_ONCE)),
    ),
    "pong": Action(ANYONE, Connection, Connection.note_pong, given("id", int)),
    "ready": Action(ANYONE, Connection, Connection.note_attention, Message.attention),
    "bye": Action(ANYONE, Connection, Connection.note_bye),
    "chat": Action(ANYONE, Connection, Connection.say, lambda m: m.words("text", MAX_CHAT_LENGTH)),
    "rooms": request(Connection.list_rooms),
    "records": request(Connection.send_records),
    "people": request(Connection.show_people),
    "profile": request(Connection.describe, Message.profile),
    "person": request(Connection.hand_over, lambda message: message.claim(SOMEONE_NEW)),
    "companion": request(
        Connection.add_companion, lambda m: (m.words("device", MAX_NAME_LENGTH), m.claim())
    ),
    "part": request(Connection.part),
    "link": request(Connection.make_link, given("voice", str, "")),
    "directory": request(Connection.list_people, who=HOST),
    "rename": request(
        Connection.rename, lambda m: (m.get("voice", str), m.words("name", MAX_NAME_LENGTH)), HOST
    ),
    "forget": request(Connection.forget, given("voice", str), HOST),
}


def parse_command(text: str | bytes) -> tuple[str, Any, int]:
    """Any message after the hello: its type, its value, and the member it is for, or 0."""
    message = Message(text)
    if (kind := message.get("type", str)) not in MESSAGES:
        raise Refusal("bad-message", 'That "type" is not part of the protocol.')
    return kind, MESSAGES[kind].parse(message), message.get("as", int, 0)


def offered_to(screen: Screen, state: RoomState) -> list[str]:
    return [
        kind
        for kind, row in MESSAGES.items()
        if row.fits(state) and row.who.test(state, screen) and row.when(state, screen)
    ]


# ---- The hub


class Hub:
    """Every room, socket and person, and the ticker that drives them."""

    def __init__(
        self,
        store: Store,
        invitation: Invitation,
        rules: Rules,
        room_rules: RoomRules,
        first_seed: int | None = None,
    ) -> None:
        self.invitation, self.disk = invitation, StoreThreads(store)
        self.rules, self.room_rules, self.first_seed = rules, room_rules, first_seed
        self.people = People(on_change=self.note_change)
        self.hosts: set[str] = set()  # the keys of browsers that have shown the host's
        self.rooms: dict[str, RoomSockets] = {}
        self.stored_rooms: dict[str, StoredRoom] = {}  # the least recent first
        self.handshakes: dict[Socket, None] = {}
        self.sockets: set[Socket] = set()
        self.admissions = asyncio.Semaphore(NEWCOMERS_AT_ONCE)
        self.occupied, self.forgetting = asyncio.Event(), asyncio.Lock()
        self.ticks = 0
        self.tick_seconds: deque[float] = deque([0.0], maxlen=10 * SECOND)

    def load(self) -> None:
        """Before anyone comes. It also tells the host if nothing can be saved."""
        stored = self.disk.store.load()
        for person, keys in stored.people:
            self.people.add(person, keys)
        self.people.heirs, self.stored_rooms = dict(stored.heirs), dict(stored.rooms)
        self.hear(self.disk.store.save())

    # ---- Rooms

    def new_room(self, name: str) -> Room:
        seeds = iter(random_seed, None) if self.first_seed is None else count(self.first_seed)
        room = Room(name, seeds, self.rules, self.room_rules)
        if DAILY_ROOM.fullmatch(name):
            room.settings = Settings(mode=Daily.name)
        elif name in self.stored_rooms:
            try:
                restore_room(room, self.stored_rooms[name].text, self.people)
            except Exception:
                log.warning("What was stored of room %a is damaged, so it starts afresh.", name)
        return room

    def rounds_in_play(self) -> int:
        return sum(bool(each.room.state.players()) for each in self.rooms.values())

    def keep_room(self, room: Room) -> None:
        """Past the limit the oldest goes, but first any in which nothing was played."""
        rooms, stored = self.stored_rooms, dump_room(room)
        if DAILY_ROOM.fullmatch(room.name) or rooms.get(room.name) == stored:
            return
        rooms.pop(room.name, None)
        rooms[room.name] = stored
        self.disk.submit(keeping_room(room.name, stored))
        if len(rooms) > MAX_STORED_ROOMS:
            del rooms[oldest := min(rooms, key=lambda name: rooms[name].was_played)]
            self.disk.submit(keeping_room(oldest, None))

    # ---- People

    def meet(self, key: str, claim: Claim, taken: Collection[Person], role: Role) -> Person:
        person = self.people.meet(key, claim, taken, bot=role is Role.PROGRAM)
        if person.last_seen != today():
            person.last_seen = today()
            self.keep_person(person)
        return person

    def follow_link(self, hello: Hello) -> bool:
        if person := self.people.follow_link(hello.key, hello.claim.code):
            for each in self.rooms.values():
                each.guard(each.note_link_used, person, hello.key)
        return bool(person)

    def person_of(self, public_id: str) -> Person:
        if public_id not in self.people.by_public_id:
            raise Refusal("not-now", "The game knows no such person.")
        return self.people.by_public_id[public_id]

    def keep_person(self, person: Person) -> None:
        if person not in self.people.unstored:
            self.disk.submit(keeping(person, self.people.browsers_of[person]))

    def note_change(self, person: Person) -> None:
        self.keep_person(person)
        for each in self.rooms.values():
            if person in each.room.people():
                each.guard(each.show_person, person)

    async def forget(self, public_id: str) -> None:
        """Nobody is told until it is stored."""
        async with self.forgetting:
            person, heir = self.person_of(public_id), Person()
            others = self.people.browsers_of.keys() - self.people.unstored - {person}
            is_unique = person.name and all(each.name != person.name for each in others)
            sweep = Sweep(public_id, digest_of(person.name) if is_unique else "")
            await self.disk.forget(person.id, heir.id, sweep)
            was = self.people.forget(person, heir)
        for each in self.rooms.values():
            each.guard(each.forget, person, was)

    def _as_host_if_known(self, hello: Hello) -> Hello:
        """Every tab of the host's browser is the host's, whichever opened the link."""
        if hello.is_host and hello.key and hello.key not in self.hosts:
            self.hosts.add(hello.key)
            for each in self.rooms.values():
                for screen in each.room.roster.screens:
                    screen.is_host |= screen.key == hello.key
        return hello._replace(is_host=hello.is_host or hello.key in self.hosts)

    # ---- Time

    async def run_tickers(self) -> None:
        async with asyncio.TaskGroup() as tickers:
            tickers.create_task(self.run_ticker(SECOND, self.tick))
            tickers.create_task(self.run_ticker(RELAXED_PACE, self.step_relaxed))

    async def run_ticker(self, pace: int, tick: Callable[[], None]) -> None:
        """A fixed rate: each sleep is the interval less the time since the tick was due."""
        tick_interval = 1 / pace
        while await self.occupied.wait():
            due = time.monotonic()
            while self.rooms:
                if time.monotonic() - due > tick_interval:  # after a stall, do not catch up
                    due = time.monotonic()
                tick()
                elapsed = time.monotonic() - due
                await asyncio.sleep(max(tick_interval - elapsed, SHORTEST_SLEEP))
                due += tick_interval
            self.occupied.clear()

    def step_relaxed(self) -> None:
        for each in self.rooms.values():
            each.guard(each.step_relaxed)

    def tick(self) -> None:
        """Rounds in play first. New ones then start for as long as their budget lasts."""
        self.ticks, started = self.ticks + 1, time.monotonic()
        for room in [r.room for r in self.rooms.values() if r.room.now >= r.room.forgotten_at]:
            del self.rooms[room.name]
        starting = [each for each in self.rooms.values() if each.guard(each.tick)]
        for each in self.rooms.values():  # apart, as system calls evict the game from the cache
            each.send_outbox()
        deadline = time.monotonic() + START_BUDGET
        while starting and time.monotonic() < deadline:
            first = starting.pop(0)
            first.guard(first.start_round)
        for each in self.rooms.values():
            if each.owed_a_view and each not in starting:
                each.guard(each.send_views, each.owed_a_view)
        if self.ticks % TIDY_TICKS == 0 and not self.forgetting.locked():
            self.people.keep_only(p for each in self.rooms.values() for p in each.room.people())
        self.tick_seconds.append(time.monotonic() - started)

    async def run_writer(self) -> None:
        async for report in self.disk.reports():
            self.hear(report)
        if backlog := self.disk.store.backlog:
            log.warning("%d saves could not be made, and are lost.", backlog)

    def hear(self, report: Report) -> None:
        if report.has_more:
            self.disk.submit()
        if report.problem != self.disk.problem:
            self.disk.problem = report.problem
            for each in self.rooms.values():
                each.apply([Signal.CHANGED])
        for finished, saved in report.rounds.items():
            if sockets := self.rooms.get(finished.room):
                sockets.guard(sockets.note_saved, finished.match, saved)

    # ---- Sockets

    async def take_turn(self) -> None:
        """A crowd that arrives at once is let in a few at a time, so that it delays no tick."""
        async with self.admissions:
            await asyncio.sleep(TURN_SECONDS)

    async def serve_socket(self, plain: ServerConnection) -> None:
        socket = cast(Socket, plain)
        socket.note_upgrade()
        self.sockets.add(socket)
        try:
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
            hello = parse_hello(await socket.recv(), self.invitation.host_key)
        await self.take_turn()
        connection, on_purpose = self.admit(socket, name, hello), False
        try:
            code = await connection.listen()
            # 1001 is a tab closing. A tunnel that loses its relay closes everyone with 1000.
            left = code == 1001 or (code == 1000 and not self.invitation.tunnelled)
            on_purpose = left or connection.said_bye
        finally:
            connection.sockets.detach(connection, on_purpose)

    def admit(self, socket: Socket, name: str, hello: Hello) -> Connection:
        """No limit keeps the host out, who may have come to clear the way."""
        hello = self._as_host_if_known(hello)
        if len(self.sockets) > MAX_SOCKETS and not hello.is_host:
            raise Refusal("full", f"The server is full ({MAX_SOCKETS} connections).")
        self.handshakes.pop(socket, None)
        if name not in self.rooms:
            if len(self.rooms) >= MAX_ROOMS and not hello.is_host:
                self._close_a_spare_room()
            self.rooms[name] = RoomSockets(self.new_room(name), self)
            self.occupied.set()
        return self.rooms[name].attach(socket, hello)

    def _close_a_spare_room(self) -> None:
        spare = next((each for each in self.rooms.values() if not each.connections), None)
        if spare is None:
            raise Refusal("full", f"The server is full ({MAX_ROOMS} rooms). Join an open one.")
        spare.apply(spare.room.stop())
        del self.rooms[spare.room.name]

    def close(self) -> None:
        for each in self.rooms.values():
            each.apply(each.room.stop())
        for established in list(self.sockets):
            established.dismiss(Refusal("stopped", "The host stopped the game."))
        for pending in self.handshakes.keys() - self.sockets:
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


# ---- This computer's address, for --lan

VPN_NAME: Final = re.compile(r"(?i)vpn|wireguard|tailscale|^(u?tun|tap|wg|ppp)")  # of an interface


def routed_address() -> str:
    """The one that this computer reaches the internet from. Connecting by UDP sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(("192.0.2.1", 9))
        return str(probe.getsockname()[0])
    return "localhost"


def local_addresses() -> list[str]:
    """Of each network that is up and is no VPN. There are none without the optional psutil."""
    try:
        import psutil
    except ImportError:
        return []
    is_up = {name: link.isup for name, link in psutil.net_if_stats().items()}
    return [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        if is_up.get(name) and not VPN_NAME.search(name)
        for each in addresses
        if each.family == socket.AF_INET and not each.ptp
        if not each.address.startswith(("127.", "169.254."))
    ]


def lan_addresses() -> list[str]:
    """Those that friends on this network may reach, the likeliest first."""
    routed, found = routed_address(), local_addresses()
    # A computer is the first address of the networks that it makes for containers and the like.
    found.sort(key=lambda it: (it.endswith(".1"), not it.startswith("192.168."), it != routed))
    return found or [routed]


def on_present_network(invitation: Invitation) -> Invitation:
    if not invitation.follows_network:
        return invitation
    url, *others = (f"http://{name}:{invitation.port}" for name in lan_addresses())
    return replace(invitation, url=url, other_urls=others)


# ---- Requests


def is_download(path: str) -> bool:
    return path == "/records" or path.startswith(("/replays/", "/faces/"))


def packed_part(body: bytes, number: int) -> tuple[bytes, int]:
    """One part, and how many there are. Cut by lines, they fit even if a name changes meanwhile."""
    lines = body.splitlines(keepends=True)
    part = b"".join(lines[number * PART_LINES : (number + 1) * PART_LINES])
    return gzip.compress(part, 6), math.ceil(len(lines) / PART_LINES)


def caller_of(connection: ServerConnection, request: Request) -> Caller:
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) > 1 or len(origins) > 1:
        raise Refusal("bad-request", "The request repeats its Host or Origin header.")
    query = query_of(request)
    # A page that asks over HTTP why its socket failed sends no such header, and names its own.
    origin = origins[0] if origins else query.get("origin")
    return Caller(
        address=(connection.remote_address or ("",))[0].removeprefix("::ffff:"),  # IPv4, on IPv6
        host="".join(hosts),
        forwarded=any(map(FORWARDING_HEADER.fullmatch, request.headers)),
        origin=origin,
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
        self.bulk = Allowance(TUNNEL_BULK_RATE)
        self.replays_in_memory = asyncio.Semaphore(MAX_DOWNLOADS)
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
        if f"{path}/".startswith(f"{self.invitation.base}/"):  # a proxy may have taken it off
            path = path.removeprefix(self.invitation.base) or "/"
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
        if path in PAGE_FILES:
            for_good = {"Cache-Control": f"private, immutable, max-age={COOKIE_SECONDS}"}
            return await self._deliver(PAGE_FILES[path].encode(), request, for_good)
        if is_download(path):
            return await self._deliver(await self._download(path, request, connection), request, {})
        typed, page = query.get("room", MAIN_ROOM), path.lower().rstrip("/") or "/"
        kept = {key: value for key, value in query.items() if key in ("replay", "tick")}
        if caller.pin or caller.invite:
            return self._give_cookie(caller, page if page in PAGES else "/", typed, kept)
        if page not in PAGES:
            raise Refusal("not-found", "There is no such page.")
        if page == DAILY_PAGE:
            return self._redirect(room_path(f"daily-{secrets.token_hex(3)}", **kept))
        if (room := parse_room_name(typed)) != typed:
            return self._redirect(room_path(room, page, **kept))  # each room has one address
        self.hub.invitation = await asyncio.to_thread(on_present_network, self.invitation)
        await self.hub.take_turn()  # again, as a crowd may come back from the threads all at once
        config = self._config(room) | {"big_screen": page == TV_PAGE}
        return self._respond(render_page(config, self.invitation.base))

    async def _deliver(self, body: bytes, request: Request, headers: dict[str, str]) -> Response:
        """A page asks for one `part` at a time. No header says that it is gzip, as `hle` would
        then unpack it."""
        kind, asked = "application/jsonl", Message(encode(query_of(request)))
        if part := asked.matching("part", re.compile("[0-9]{1,4}"), "a number from 0"):
            body, parts = await asyncio.to_thread(packed_part, body, int(part))
            kind, headers = "application/octet-stream", headers | {"Parts": str(parts)}
        if self.invitation.behind_hle and self.hub.rounds_in_play():
            await self._wait_for_the_tunnel(len(body))
        return self._respond(body, kind, headers=headers)

    async def _wait_for_the_tunnel(self, size: int) -> None:
        """It has one connection for everything, so frames pass only between downloads."""
        if (wait := self.bulk.wait(time.monotonic(), 0)) > HANDSHAKE_SECONDS:
            raise Refusal("busy", SERVER_IS_BUSY)
        self.bulk.charge(time.monotonic(), size)
        if wait > 0:
            await asyncio.sleep(wait)

    def _give_cookie(self, caller: Caller, page: str, room: str, kept: dict[str, str]) -> Response:
        """A proxy may replay a Set-Cookie header for a stranger, so behind one a script sets it."""
        base = self.invitation.base
        cookie = f"{self.gate.cookie}; Path={base or '/'}; SameSite=Lax; Max-Age={COOKIE_SECONDS}"
        with suppress(Refusal):  # the next request says what is wrong with the name
            room = parse_room_name(room)
        path = room_path(room, page, **kept)
        if caller.forwarded or self.invitation.tunnelled:
            return self._respond(render_gate("Coming in…", room, base + path, cookie=cookie))
        return self._redirect(path, {"Set-Cookie": f"{cookie}; HttpOnly"})

    def _redirect(self, path: str, headers: dict[str, str] | None = None) -> Response:
        headers = {"Location": self.invitation.base + path, **(headers or {})}
        return self._respond(b"", status=HTTPStatus.SEE_OTHER, headers=headers)

    async def _download(self, path: str, request: Request, connection: ServerConnection) -> bytes:
        if not self.downloads.spend(time.monotonic()):
            raise Refusal("busy", SERVER_IS_BUSY)
        if path == "/records":
            return encode(await self._records(request)).encode()
        if path.startswith("/faces/"):
            if person := self.hub.people.by_public_id.get(path.removeprefix("/faces/")):
                return person.picture.encode()
            raise Refusal("not-found", "The game knows no such person.")
        name = path.removeprefix("/replays/")
        if name == "best":
            boards = (await self._records(request))["boards"].values()
            runs = [row for board in boards for row in board if row["replay"]]
            name = str(max(runs, key=itemgetter("best"))["replay"]) if runs else ""
        await wait_for_turn(self.replays_in_memory, HANDSHAKE_SECONDS)
        start_task(self._free_when_sent(connection))
        try:
            replay = await asyncio.to_thread(self.hub.disk.store.read_replay, name)
        except OSError:
            raise Refusal("not-found", "The host does not have that replay.") from None
        return await asyncio.to_thread(renamed_replay, replay, self._present_name)

    def _present_name(self, credit: Credit) -> Credit:
        person = self.hub.people.by_public_id.get(credit.public_id)
        return credit._replace(name=person.name) if person else credit

    async def _free_when_sent(self, connection: ServerConnection) -> None:
        await connection.wait_closed()
        if connection.response:  # or it would stay until the next full collection
            connection.response.body = b""
        self.replays_in_memory.release()

    async def _records(self, request: Request) -> Json:
        asked = Message(encode({"group": "all", "pace": "normal", **query_of(request)}))
        mode, group = asked.choice("mode", MODES), asked.choice("group", GROUPS)
        day = int(asked.matching("day", re.compile("[0-9]{8}"), "a date like 20261231") or today())
        asker = self._asker(
            "".join(request.headers.get_all("Player-Token")), asked.get("voice", str, "")
        )
        relaxed = asked.choice("pace", ("normal", "relaxed")) == "relaxed"
        length = self.hub.room_rules.ranked_ticks
        question = Question(asker, [mode], group, day, length, relaxed, today())
        return await self.hub.disk.read_records(question, self.hub.people)

    def _asker(self, token: str, public_id: str) -> str:
        """A history is for its person's own browser. Proxies log addresses, but not this header."""
        own = self.hub.people.by_browser.get(digest_of(token), [])
        return next((person.id for person in own if public_id in (person.public_id, "")), "")

    def _config(self, room: str) -> Json:
        invitation, hub = self.hub.invitation, self.hub
        # A friend who came to one's own Daily room would turn it into a duel of Classic.
        shared, page = (MAIN_ROOM, DAILY_PAGE) if DAILY_ROOM.fullmatch(room) else (room, "/")
        link = invitation.link(shared, admits=True, page=page)
        has_qr = invitation.url and self.qr_codes.spend(time.monotonic())
        return {
            "version": PROTOCOL_VERSION,
            "replay": {"format": REPLAY_FORMAT, "version": REPLAY_VERSION},
            "run": self.run,
            "key": self.gate.page_key,
            "room": room,
            "main_room": MAIN_ROOM,
            "url": invitation.link(shared, page=page),
            "link": link,
            "base": invitation.base,
            "daily_url": invitation.link(page=DAILY_PAGE),
            "tv_url": invitation.link(room, page=TV_PAGE),
            "pin": invitation.pin,
            "shared": bool(invitation.url),
            "qr": qr_rows(link) if has_qr else [],
            "rules": rules_view(hub.rules, hub.room_rules),
        }

    def _health(self) -> Json:
        hub = self.hub
        return {
            "game": "pacman-duel",
            "run": self.run,
            "rooms": sum(bool(each.connections) for each in hub.rooms.values()),
            "rooms_in_memory": len(hub.rooms),
            "rounds": hub.rounds_in_play(),
            "sockets": len(hub.sockets),
            "tasks": len(asyncio.all_tasks()),
            "ticks": hub.ticks,
            "mean_tick_ms": nearest_whole(1e5 * fmean(hub.tick_seconds)) / 100,
            "worst_tick_ms": nearest_whole(1e5 * max(hub.tick_seconds)) / 100,
        }

    def _refusal(self, refusal: Refusal, path: str, request: Request) -> Response:
        status = STATUS_OF_REFUSAL.get(refusal.code, HTTPStatus.FORBIDDEN)
        for_a_person = "text/html" in "".join(request.headers.get_all("Accept"))
        if (path == "/ws" or is_download(path)) and not for_a_person:
            return self._respond(encode(error_view(refusal)).encode(), "application/json", status)
        asks_pin, room = refusal.code in ("pin", "rate"), query_of(request).get("room", "")
        page = render_gate(str(refusal), room, f"{self.invitation.base}/", asks_pin)
        return self._respond(page, status=status)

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
    if not re.fullmatch(
        r"(?i)https?://([\w.-]{1,253}|\[[0-9a-f:]+\])(:[0-9]{1,5})?(/[a-z0-9_~.-]+)*", url
    ):
        raise argparse.ArgumentTypeError("must look like https://example.com, or have a plain path")
    urlsplit(url)  # argparse reports its ValueError, such as for a bad IPv6 address
    return url


def typed_path(typed: str | os.PathLike[str]) -> Path:
    """For every path that a person gives, since a shell leaves the ~ of `--option=~/x` alone."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (this one never raises)


def parse_options(arguments: Sequence[str] | None, rules: Rules) -> argparse.Namespace:
    parser = OneLineParser(description="Host a Pac-Man race for up to eight.", allow_abbrev=False)
    add = parser.add_argument
    add("--url", type=url_option, default=None, help="the public address to show, of a tunnel")
    pin = os.environ.get("PACMAN_PIN") or None
    add("--pin", type=pin_option, default=pin, help="the PIN that visitors need, or PACMAN_PIN")
    add("--listen", type=ip_address, metavar="ADDRESS", help="127.0.0.1, or with --lan 0.0.0.0")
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
    add(
        "--data",
        type=typed_path,
        default="~/.pacman-duel",
        metavar="DIR",
        help="default %(default)s",
    )
    add("--backup", type=typed_path, metavar="DIR", help="copy the data folder there, and exit")
    add("--links", action="store_true", help="print the links for --data and --url, and exit")
    add("--check", action="store_true", help="see that no game is using --data, and exit")
    add("--print-maze", action="store_true", help="print the maze for --seed, and exit")
    add("--verify", type=typed_path, metavar="FILE", help="play a replay's inputs again, and exit")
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


def why_no_backup(error: Exception) -> str:
    if isinstance(error, FolderProblem):
        return str(error)
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
        return "The game was cut off while saving. Start it once, and it mends the records."
    cause, path = cause_of(error), getattr(error, "filename", None)
    return f"{cause[0].upper()}{cause[1:]}{f': {path!r}' if path else ''}."


def back_up_folder(data: Path, folder: Path) -> None:
    if not (data / RECORDS_FILE).exists():
        sys.exit(f"There are no records in {str(data)!r} to back up.")
    if folder.resolve() == data.resolve():
        sys.exit("That is the data folder itself. Name another.")
    try:
        copied = back_up(data, folder)
    except (OSError, sqlite3.Error, FolderProblem) as error:
        sys.exit(f"Cannot back up {str(data)!r} to {str(folder)!r}. {why_no_backup(error)}")
    print(f"Backed up the records. Copied replays: {copied}. To restore, use it as --data.")


def listen(address: IPv4Address | IPv6Address, port: int) -> socket.socket:
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        both = address.version == 6 and address.is_unspecified and socket.has_dualstack_ipv6()
        listener = socket.create_server((str(address), port), family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        sys.exit(f"Cannot listen on {address}, port {port}: {cause}. See --port and --listen.")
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


def address_of(options: argparse.Namespace) -> IPv4Address | IPv6Address:
    return options.listen or ip_address("0.0.0.0" if options.lan else "127.0.0.1")


def invite(options: argparse.Namespace, port: int) -> Invitation:
    """Whatever is shared has a PIN. Behind HLE, the relay asks for it."""
    address = address_of(options)
    name = f"[{address}]" if address.version == 6 else str(address)
    url = options.url or ("" if address.is_loopback else f"http://{name}:{port}")
    own_name = "localhost" if address.is_unspecified or str(address) in LOOPBACK_ADDRESSES else name
    invitation = Invitation(
        port, url, options.pin or "", bool(options.url), own_name=own_name, lan=options.lan
    )
    if address.is_unspecified and not options.url:
        invitation = on_present_network(replace(invitation, follows_network=True))
    is_private = address.is_loopback and invitation.trusts_loopback and not options.lan
    if invitation.pin or is_private:
        return invitation
    return replace(invitation, pin=f"{secrets.randbelow(10**6):06}")


def link_lines(invitation: Invitation) -> Iterator[str]:
    yield f"  Play here: {invitation.own_link()}"
    yield f"  As the host (keep this link to yourself): {invitation.host_link()}"
    yield f"  On a TV: {invitation.link(page=TV_PAGE)}"
    if invitation.url:
        yield f"  Share this URL: {invitation.link()}"
    if invitation.other_urls:
        yield f"  If friends cannot open it, try: {' or '.join(invitation.other_urls)}"
    if invitation.pin:
        yield f"  PIN: {invitation.pin}"
    if invitation.behind_hle:
        yield "  HLE checks the PIN, not this game: set it on the tunnel, as ./start.sh does."
    yield ""
    if invitation.url:
        yield from qr_lines(invitation.link(admits=True))


def print_stored_links(options: argparse.Namespace) -> None:
    """Those of the game that runs on this data folder, or last did."""
    if not (kept := read_secrets(options.data / SECRETS_FILE)):
        sys.exit(f"No game has run on {str(options.data)!r}. See --data.")
    invitation = invite(options, options.port)
    pin = invitation.pin and kept["pin"]
    invitation = replace(invitation, pin=pin, key=kept["key"], host_key=kept["host_key"])
    print("\n".join(link_lines(invitation)))


def prints_to_journal() -> bool:
    """systemd names the stream that it keeps, and that other users may read."""
    stream = os.fstat(sys.stdout.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def banner_of(invitation: Invitation) -> str:
    if prints_to_journal():
        return f"Pac-Man Duel is running at {invitation.link()}. --links prints its PIN and keys."
    return "\n".join(["Pac-Man Duel is running. Ctrl+C stops it.\n", *link_lines(invitation)])


def stop_signals() -> list[int]:
    """Ctrl+C, kill, and a terminal that closes, unless nohup has said to outlive it."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM]


async def run_server(listener: socket.socket, site: Site) -> None:
    """Serve until told to stop, and then save the rounds in play."""
    hub, loop = site.hub, asyncio.get_running_loop()
    ticker, writer = asyncio.create_task(hub.run_tickers()), asyncio.create_task(hub.run_writer())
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
        console.info("%s", banner_of(hub.invitation))
        try:
            while not (ticker.done() or writer.done()):  # either one failing ends the game
                await asyncio.wait([ticker], timeout=0.5)  # on Windows no signal wakes the loop
            ticker.cancel()
            with suppress(asyncio.CancelledError):
                await ticker
        finally:
            server.close(close_connections=False)  # the hub says goodbye to each
            await asyncio.sleep(TURN_SECONDS)  # until it has stopped listening
            hub.close()
            await writer


def start_logs(verbose: bool) -> ExitStack:
    """Threads do the writing, since a console stops it on Ctrl+S, or while text is selected.
    Closing the stack waits for their last lines."""
    writers = ExitStack()
    for logger, stream, form in [
        (logging.getLogger(), sys.stderr, "%(asctime)s %(message)s"),
        (console, sys.stdout, "%(message)s"),
    ]:
        handler, lines = logging.StreamHandler(stream), SimpleQueue[logging.LogRecord]()
        handler.setFormatter(logging.Formatter(form, LOG_TIME))
        logger.addHandler(QueueHandler(lines))
        (writer := QueueListener(lines, handler)).start()
        writers.callback(writer.stop)
    logging.raiseExceptions = False  # a console that has gone is no fault of the game's
    console.propagate = False
    console.setLevel(logging.INFO)
    log.setLevel(logging.DEBUG if verbose else logging.WARNING)
    logging.getLogger("asyncio").addFilter(is_worth_logging)
    return writers


def host(options: argparse.Namespace, rules: Rules, room_rules: RoomRules) -> None:
    allow_many_sockets()
    store = Store(options.data)
    store.take_folder()
    listener = listen(address_of(options), options.port)
    invitation = invite(options, listener.getsockname()[1])
    invitation = with_lasting_keys(invitation, store.folder / SECRETS_FILE)
    with suppress(OSError):  # the store will say what is wrong with the folder
        write_whole(store.folder / LINK_FILE, invitation.own_link().partition("?")[0].encode())
    rules = replace(rules, round_ticks=options.round_seconds * SECOND)
    site = Site(Hub(store, invitation, rules, room_rules, options.seed))
    site.hub.load()
    gc.freeze()  # or each full collection would walk every imported module, and delay a tick
    gc.set_threshold(*gc.get_threshold()[:2], 1)  # and they come sooner, with less to clear at once
    # Windows' default loop closes its listener for good if a connection is reset during accept.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(run_server(listener, site))


def run_command(options: argparse.Namespace, rules: Rules, room_rules: RoomRules) -> None:
    if options.verify:
        verify_file(options.verify)
    elif options.backup:
        back_up_folder(options.data, options.backup)
    elif options.links:
        print_stored_links(options)
    elif options.check:
        Store(options.data).take_folder()
    elif options.print_maze:
        seed = random_seed() if options.seed is None else options.seed
        print("\n".join(generate_maze(seed).rows()))
    else:
        with start_logs(options.verbose):
            host(options, rules, room_rules)


def prepare_stdout() -> None:
    """It may be closed from the start, or lose its reader later."""
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has the QR code's blocks
    allow_escape_codes()
    atexit.register(close_stdout)


def close_stdout() -> None:
    with suppress(BrokenPipeError):  # which Python's own last flush would print
        sys.stdout.close()


def main(
    arguments: Sequence[str] | None = None,
    rules: Rules = Rules(),
    room_rules: RoomRules = RoomRules(),
) -> None:
    options = parse_options(arguments, rules)
    prepare_stdout()
    try:
        with suppress(KeyboardInterrupt, BrokenPipeError):
            run_command(options, rules, room_rules)
    except FolderProblem as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
