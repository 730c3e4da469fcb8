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

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice, pairwise, permutations, product
from typing import ClassVar, Final, NamedTuple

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
