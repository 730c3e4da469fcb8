"""A round as a player sees it, built from the frames of docs/protocol.md. Plain Python, no I/O."""

import math
import re
from collections.abc import Container, Iterable
from typing import Any, Final, NamedTuple

from clients.common import paths
from clients.common.paths import HEIGHT as HEIGHT
from clients.common.paths import NEIGHBOURS as NEIGHBOURS
from clients.common.paths import WIDTH as WIDTH
from clients.common.sides import side_of

Json = dict[str, Any]

DIRECTIONS: Final = "URDL"
STOP: Final = "stop"
ONWARD: Final = "onward"
ACTIONS: Final = (*DIRECTIONS, STOP)  # the environments number them in this order
STUMBLE_TICKS: Final = 4
FULL_PACE: Final = 10  # ticks a second
GONE_TICKS: Final = 10**5  # whoever is out for longer has left the round
GHOST_SPEEDS: Final = {"ghost_speed": 8, "scared_speed": 5}  # for a replay that has no `rules`
WALL, HOUSE, FLOOR, DOT, BONUS, PELLET = "#- .*o"

HEADINGS: Final = tuple({to: way for way, to in near.items()} for near in NEIGHBOURS)


class Player(NamedTuple):
    """`out`, `safe`, `frozen` and `power` are the ticks that each has left to run, or 0."""

    tile: int
    heading: str | None
    score: int
    out: int
    safe: int
    frozen: int
    it: bool
    power: int = 0  # in Brawl, while it is big

    @property
    def gone(self) -> bool:
        """Whether it has left the round, which goes on without it."""
        return self.out > GONE_TICKS


class Ghost(NamedTuple):
    """It is `tenths` of the way from `origin` along `route`, and collides on `tile`."""

    tile: int
    origin: int
    tenths: int
    route: str
    scared: int  # ticks left, or 0
    home: int


class Observation(NamedTuple):
    """One tick. A tile is `row * WIDTH + column`."""

    tick: int
    length: int
    mode: str
    seat: int
    maze: str  # a mark for each tile, without what has been eaten
    players: tuple[Player, ...]  # by seat
    ghosts: tuple[Ghost, ...]
    pellet_waits: dict[int, int]  # tile: ticks until it is back, or 0
    curse: str  # where U, R, D and L really lead
    omen: tuple[int, str] | None  # ticks until the next curse, and that curse
    ghost_speeds: tuple[int, ...] = tuple(GHOST_SPEEDS.values())  # tenths a tick: usual, scared
    level: int = 0  # these three are Arcade's
    lives: int | None = None
    prize: int | None = None  # its tile, while it shows
    teams: tuple[int, ...] = ()  # by seat, in a round that has them
    pace: int = FULL_PACE

    @property
    def me(self) -> Player:
        return self.players[self.seat]

    @property
    def rival(self) -> Player | None:
        """Of several, the one with the highest score."""
        return max(self.rivals, key=lambda player: player.score, default=None)

    @property
    def rivals(self) -> tuple[Player, ...]:
        """From the next seat on, and round to the one before."""
        if not self._may_have_mates():
            return self.players[self.seat + 1 :] + self.players[: self.seat]
        return tuple(self.players[seat] for seat in self._other_seats() if not self.is_mate(seat))

    @property
    def mates(self) -> tuple[Player, ...]:
        """The others on my side, in the same order."""
        if not self._may_have_mates():
            return ()
        return tuple(self.players[seat] for seat in self._other_seats() if self.is_mate(seat))

    def is_mate(self, seat: int) -> bool:
        """Whether that seat is another on my team, or shares my lives in Arcade."""
        on_my_side = self.lives is not None or seat in side_of(self.teams, self.seat)
        return on_my_side and seat != self.seat

    def _may_have_mates(self) -> bool:
        """A short cut for the usual round, as training asks several times a step."""
        return bool(self.teams) or self.lives is not None

    def _other_seats(self) -> list[int]:
        return [*range(self.seat + 1, len(self.players)), *range(self.seat)]

    @property
    def scores(self) -> list[int]:
        return [player.score for player in self.players]

    @property
    def dots(self) -> set[int]:
        """Bonus dots included."""
        return self.tiles_of(DOT + BONUS)

    @property
    def pellets(self) -> set[int]:
        return self.tiles_of(PELLET)

    @property
    def valid_actions(self) -> list[str]:
        """The actions that move the player their own way in the next step, then `stop`."""
        me = self.me
        hunted = me.power <= 1 and any(rival.power > 1 for rival in self.rivals)
        if me.out or me.frozen > 1 or (hunted and (self.tick + 1) % STUMBLE_TICKS == 0):
            return [STOP]
        exits = self.exits(me.tile)
        moves = [key for key, way in zip(DIRECTIONS, self.curse, strict=True) if way in exits]
        return [*moves, STOP]

    def from_seat(self, seat: int) -> "Observation":
        """The same tick as another player sees it."""
        if seat == self.seat:
            return self
        power, ghosts = self.players[seat].power, self.ghosts
        if power != self.me.power:
            ghosts = tuple(ghost._replace(scared=power) for ghost in ghosts)
        return self._replace(seat=seat, ghosts=ghosts)

    def seconds(self, ticks: int) -> int:
        """How long they last at this round's pace, rounded up."""
        return math.ceil(ticks / self.pace)

    def tiles_of(self, marks: str) -> set[int]:
        return {tile for tile, mark in enumerate(self.maze) if mark in marks}

    def exits(self, tile: int) -> dict[str, int]:
        """The open directions from a tile, and the tiles that they lead to."""
        maze = self.maze
        return {way: to for way, to in NEIGHBOURS[tile].items() if maze[to] not in paths.SOLID}

    def action_for(self, way: str) -> str:
        """What to steer in order to really go that way, whatever the curse."""
        return way if way in (STOP, ONWARD) else DIRECTIONS[self.curse.index(way)]

    def distance(self, start: int, end: int) -> float:
        """The steps along corridors and tunnels. Infinite for a wall, or a ghost in the house."""
        return paths.distances(paths.bare(self.maze), start).get(end, math.inf)

    def first_step(self, goals: int | Iterable[int], avoid: Container[int] = ()) -> str:
        """The way from my tile to the nearest other one of `goals`, or `stop` if there is none."""
        wanted = set(goals) if isinstance(goals, Iterable) else {goals}
        reachable = paths.walk(self.maze, self.me.tile, avoid)
        return next((way for tile, _, way in reachable if tile in wanted), STOP)

    def ghost_tile(self, ghost: Ghost, ticks: int) -> int:
        """Where it will be in that many ticks, or the end of its route if that comes first."""
        usual, slow = self.ghost_speeds
        slow_until = 0 if self.me.power else ghost.scared  # a big player slows no ghost
        moving = range(max(ghost.home, 1), ticks + 1)
        tenths = ghost.tenths + sum(slow if tick < slow_until else usual for tick in moving)
        tile = ghost.origin
        for way in ghost.route[: (tenths + 5) // 10]:
            tile = NEIGHBOURS[tile][way]
        return tile


class Tracker:
    """Follows one round, from a `round` message or a replay's header, frame by frame."""

    def __init__(self, setup: Json) -> None:
        self.setup = setup
        self._rules: Json = GHOST_SPEEDS | setup.get("rules", {})
        self._teams = tuple(setup.get("teams") or ())
        self._lay_out(setup["maze"])
        self._status: Json = {"it": None, "curse": DIRECTIONS, "omen": None}
        self._frame: list[Any] = setup["state"]
        self._status["power"] = [0] * (len(self._frame[1]) // 2)
        self._headings: list[str | None] = [None] * (len(self._frame[1]) // 2)
        self.advance(setup["state"])

    def _lay_out(self, rows: list[str]) -> None:
        self._full_maze = re.sub("[1-8]", FLOOR, "".join(rows)).encode()
        self._maze = bytearray(self._full_maze)
        self._pellets = [tile for tile, mark in enumerate(self._maze) if mark == ord(PELLET)]

    def advance(self, frame: list[Any]) -> None:
        news = frame[4] if len(frame) > 4 else {}
        events = {event[0] for event in news.get("events", ())}
        self._status.update(news)
        self._rules.update(news.get("rules", {}))
        if "maze" in news:
            self._lay_out(news["maze"])
        for tile in frame[3]:
            self._maze[tile] = ord(FLOOR)
        if "refill" in events:
            self._maze[:] = self._full_maze
        for seat, out_until in enumerate(self._status["out"]):
            was, now = self._frame[1][2 * seat], frame[1][2 * seat]
            if frame[0] <= out_until or "level" in events:
                self._headings[seat] = None
            elif was != now:
                self._headings[seat] = HEADINGS[was].get(now)
        self._frame = frame

    def observe(self, seat: int = 0) -> Observation:
        tick, status = self._frame[0], self._status
        now = max(tick, 0)  # timers stand still in the countdown
        prize, prize_until = status.get("prize", (None, 0))
        waits = {}
        for tile, back in zip(self._pellets, status["pellets"], strict=True):
            waits[tile] = back - now if back > now else 0
            self._maze[tile] = ord(FLOOR if back > now else PELLET)
        return Observation(
            tick,
            self.setup["length"],
            self.setup["mode"],
            seat,
            self._maze.decode(),
            self._players(now),
            self._ghosts(now, status["power"][seat]),
            waits,
            status["curse"],
            status["omen"] and (status["omen"][0] - now, status["omen"][1]),
            tuple(self._rules[name] for name in GHOST_SPEEDS),
            status.get("level", 0),
            status.get("lives"),
            prize if now < prize_until else None,
            self._teams,
            self._rules.get("pace", FULL_PACE),
        )

    def _players(self, now: int) -> tuple[Player, ...]:
        status, players = self._status, []
        for seat, heading in enumerate(self._headings):
            tile, score = self._frame[1][2 * seat : 2 * seat + 2]
            out, safe, frozen, power = [
                max(status[key][seat] - now, 0) for key in ("out", "safe", "frozen", "power")
            ]
            it = seat == status["it"]
            players.append(Player(tile, heading, score, out, safe, frozen, it, power))
        return tuple(players)

    def _ghosts(self, now: int, power: int) -> tuple[Ghost, ...]:
        """To a big player, every ghost is scared."""
        flat, status, ghosts = iter(self._frame[2]), self._status, []
        for origin, tenths, route, scared, home in zip(
            flat, flat, flat, status["scared"], status["home"], strict=True
        ):
            tile = origin if tenths < 5 else NEIGHBOURS[origin][route[0]]
            ghosts.append(
                Ghost(
                    tile,
                    origin,
                    tenths,
                    route,
                    max(scared - now, power - now, 0),
                    max(home - now, 0),
                )
            )
        return tuple(ghosts)
