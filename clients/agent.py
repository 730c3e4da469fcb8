#!/usr/bin/env python3
"""Let a program play in any room. Its author writes one function, from an observation to a move.

    python clients/agent.py URL --pin PIN                       plays the example, `greedy`
    python clients/agent.py URL --pin PIN --policy mine.py      plays the `policy` in mine.py

or from Python, `play(policy, URL, pin=PIN)`. docs/bots.md has the rest.
"""

import math
import secrets
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.extras import MissingPackage, needs
from clients.common.sides import side_totals
from clients.live.address import AddressParser, Problem, parse_address
from clients.live.identity import token_for
from clients.live.visit import Visit, is_ready
from clients.observation import NEIGHBOURS, STOP, Json, Observation
from clients.policy.policies import Controller, Policy, controller_for, load_policy

with needs(as_program=__name__ == "__main__"):
    from clients.live.connection import Connection

# ---- The example

LOOKAHEAD: Final = 5  # steps
DETOUR: Final = 12  # steps that a prize is worth, past nearer dots


def greedy(seen: Observation) -> str:
    """Go for a prize nearby, or else the nearest dot, along a path that nothing can cut off."""
    prey = {ghost.tile for ghost in seen.ghosts if ghost.scared > LOOKAHEAD}
    wanted, prizes = seen.dots, seen.tiles_of("*") | (prey or seen.pellets)
    if seen.me.it:
        wanted, prizes = {rival.tile for rival in seen.rivals if not rival.gone}, set()
    elif seen.me.power > LOOKAHEAD:
        prizes |= {rival.tile for rival in seen.rivals if not (rival.power or rival.safe)}
    wanted |= prizes
    paths = list(safe_paths(seen))
    # A way out is one that still goes on after LOOKAHEAD steps. Failing that, the longest.
    reach = min(LOOKAHEAD + 1, max((steps for _, steps, _ in paths), default=0))
    ways_out = {way for _, steps, way in paths if steps >= reach}
    goals = [
        (steps - DETOUR * (tile in prizes) if tile in wanted else math.inf, way)
        for tile, steps, way in paths
        if way in ways_out
    ]
    return seen.action_for(min(goals)[1]) if goals else STOP


def safe_paths(seen: Observation) -> Iterator[tuple[int, int, str]]:
    """Each tile that can be reached safely, nearest first: (tile, steps, first direction)."""
    danger = danger_by_step(seen)
    visited, frontier = {seen.me.tile}, deque([(seen.me.tile, 0, "")])
    while frontier:
        tile, steps, first = frontier.popleft()
        for way, to in seen.exits(tile).items():
            if to not in visited and (steps >= LOOKAHEAD or to not in danger[steps]):
                visited.add(to)
                frontier.append((to, steps + 1, first or way))
                yield frontier[-1]


def danger_by_step(seen: Observation) -> list[set[int]]:
    """The tiles to keep off in each of the next few steps. Ghosts announce their routes."""
    danger: list[set[int]] = [set() for _ in range(LOOKAHEAD)]
    for ghost in seen.ghosts:
        trail = [ghost.origin]
        for way in ghost.route:
            trail.append(NEIGHBOURS[trail[-1]][way])
        for step in range(max(ghost.scared - 1, seen.me.safe - 1, 0), LOOKAHEAD):
            danger[step].update(trail[: step + 3])
    able = [rival for rival in seen.rivals if not (rival.out or rival.frozen)]
    within_reach = {rival.tile for rival in able if rival.it or rival.power > seen.me.power}
    for tiles in danger:
        within_reach |= {to for tile in within_reach for to in seen.exits(tile).values()}
        tiles |= within_reach
    return danger


# ---- The library

COURTESY_SECONDS: Final = 5  # that people get, before a bot starts a round they are not ready for


def play(
    policy: Policy,
    url: str = "",
    *,
    pin: str = "",
    room: str = "",
    name: str = "Bot",
    arrays: bool = False,
    against: str | None = None,
    mode: str | None = None,
    rounds: int | None = None,
    records: bool = False,
) -> list[Json]:
    """Play until Ctrl+C, or for that many `rounds`. Returns their results, or raises Problem.

    `policy` gets an Observation, or with `arrays` what clients.env would give it. It runs in this
    thread, always on the newest tick. While no opponent is there the bot waits, or plays `against`
    a CPU level or "nobody"; that is also when it chooses `mode`. A bot that asks for either
    leaves a room that is taken, for one of its own.
    """
    controller, address = controller_for(policy, arrays), parse_address(url, pin, room)
    token = token_for(address, f"bot {name}") if records else ""
    hello = {"name": name, "bot": True, "token": token, "watch": bool(against)}
    while True:
        with suppress(RoomTaken), Connection(address, **hello) as connection:
            return Bot(connection, controller, against, mode).play(rounds)
        address = address._replace(room=f"practice-{secrets.token_hex(3)}")
        print("That room is taken. Moving to one of my own.", flush=True)


class RoomTaken(Exception):
    """A bot that came to practise would have to play another bot, or join other people's game."""


class Bot:
    def __init__(
        self, connection: Connection, controller: Controller, against: str | None, mode: str | None
    ) -> None:
        self.send, self.receive = connection.send, connection.receive
        self.controller, self.against, self.mode = controller, against, mode
        self.visit = Visit()
        self.results: list[Json] = []
        self.owed_result = False
        self.looking = False  # to practise, it comes as a watcher and disturbs nobody's round
        self.waiting_on: object = None  # what it will send once `due`, and who was seated by then
        self.due = math.inf

    def play(self, rounds: int | None) -> list[Json]:
        with suppress(KeyboardInterrupt):
            while rounds is None or len(self.results) < rounds:
                self.take_turn(last=len(self.results) + 1 == rounds)
        return self.results

    def take_turn(self, last: bool) -> None:
        """Catch up with everything that has happened, then act once."""
        messages, finished = self.receive(), len(self.results)
        for message in messages:
            if message["type"] == "welcome" and message["id"] != self.visit.id:
                self.looking = bool(self.against)  # again if a restarted game has forgotten it
            self.visit.hear(message)
            self._note(message)
        kinds = {message["type"] for message in messages}
        if self.visit.room and not (last and len(self.results) > finished):
            if "room" in kinds:
                self._arrange_next_round()
            self._start_when_due()
        seen = self.visit.observe() if kinds & {"frame", "round"} and self.visit.playing else None
        if seen and 0 <= seen.tick < seen.length:
            self.send("input", steer=self.controller(seen))

    def _note(self, message: Json) -> None:
        match message:
            case {"type": "welcome", "room": room}:
                self._check_choices()
                self.send("wait")
                print(f"Joined room {room}.", flush=True)
            case {"type": "dropped"}:
                print("The connection dropped. Coming back...", flush=True)
            case {"type": "room", "result": dict(result)} if self.owed_result:
                self.owed_result = False
                if (seat := self.visit.seat) is not None:
                    self.results.append({**result, "seat": seat})
                    print(self._report(result, seat), flush=True)
        self.owed_result |= self.visit.playing

    def _report(self, result: Json, seat: int) -> str:
        assert self.visit.tracker
        setup = self.visit.tracker.setup
        teams, names = setup["teams"] or (), setup["labels"]
        scores = " to ".join(map(str, side_totals(teams, result["scores"])))
        if result["reason"] != "time":
            scores += ", cut short"
        seen = self.visit.tracker.observe(seat)
        mates = [name for other, name in enumerate(names) if seen.is_mate(other)]
        rivals = [name for n, name in enumerate(names) if n != seat and not seen.is_mate(n)]
        part = f"I was player {seat + 1}"
        if mates:
            part += f", with {', '.join(mates)}"
        part += f", against {', '.join(rivals) or 'nobody'}, in {setup['mode']}."
        return f"{result['headline']}: {scores}. {part}"

    def _room_is_taken(self) -> bool:
        """Ids go up, so of bots that come together, all agree on which was first."""
        room, me = self.visit.room, self.visit.id
        bots = [p["id"] for p in room["people"] if p["bot"] and p["connected"]]
        has_seated_bot = any(person["bot"] for person in self.visit.next_players)
        unlisted = me not in bots  # in a crowd, it cannot tell who else has come
        return unlisted or min(bots) < me or has_seated_bot or all(room["seats"])

    def _suitable_modes(self) -> list[str]:
        way = "solo" if self.against == "nobody" else "cpu"
        return [mode["name"] for mode in self.visit.rules["modes"] if not self.against or mode[way]]

    def _check_choices(self) -> None:
        """The server says which modes and levels there are."""
        rules, modes = self.visit.rules, self._suitable_modes()
        if self.mode not in (None, *modes):
            raise Problem(f"The mode must be one of: {', '.join(modes)}.")
        if self.against not in (None, "nobody", *rules["levels"]):
            raise Problem(f"The opponent must be one of: nobody, {', '.join(rules['levels'])}.")

    def _arrange_next_round(self) -> None:
        room, offered = self.visit.room, self.visit.actions
        alone = ("solo" in offered or "cpu" in offered) and "start" not in offered
        modes = [self.mode] if self.mode else self._suitable_modes()
        self.looking &= "queue" in offered
        if self.looking and self._room_is_taken():
            raise RoomTaken
        if self.looking:
            self.send("queue")
        elif "queue" in offered:
            raise Problem(f"The bot is out of the game. {room['you']['notice']}")
        elif "duel" in offered and all(map(is_ready, self._rivals())):
            self.send("duel")  # nobody should have to wait for a program's practice
        elif alone and room["mode"] not in modes:
            self.send("mode", mode=modes[0])
        elif alone and self.against == "nobody":
            self.send("solo")
        elif alone and self.against:
            self.send("cpu", level=self.against)
        elif "rematch" in offered and not alone:
            self.send("rematch")

    def _rivals(self) -> list[Json]:
        return [person for person in self.visit.next_players if person["id"] != self.visit.id]

    def _way_to_start(self) -> str | None:
        """How to begin a round that is held up only by someone who has not pressed Ready."""
        offered, rivals = self.visit.actions, self._rivals()
        if "duel" in offered and any(rival["connected"] and rival["ready"] for rival in rivals):
            return "duel"
        has_ready_bot = any(rival["bot"] and is_ready(rival) for rival in rivals)
        if "start" in offered and has_ready_bot and not self.visit.free_seats:
            return "start"
        return None

    def _start_when_due(self) -> None:
        """The wait begins again for each person who comes."""
        action, now = self._way_to_start(), time.monotonic()
        if (waiting_on := (action, self.visit.room["seats"])) != self.waiting_on:
            self.waiting_on, self.due = waiting_on, now + COURTESY_SECONDS
        elif action and now >= self.due:
            self.waiting_on = None
            self.send(action)


# ---- The program


def main() -> None:
    parser = AddressParser("Let a program play Pac-Man Duel.")
    add = parser.add_argument
    add("--name", default="Bot", help="default %(default)s")
    policies = "a file, whose function is `policy` unless named; or greedy (the default) or boss"
    add("--policy", metavar="FILE[:FUNCTION]", help=policies)
    add("--arrays", action="store_true", help="the policy was written for clients.env")
    add(
        "--against", metavar="WHOM", help="a CPU level such as easy, or nobody, until someone comes"
    )
    add("--mode", help="such as classic or brawl; chosen whenever the bot is alone")
    add("--rounds", type=int, metavar="N", help="leave after this many")
    add("--records", action="store_true", help="keep this name's records on the leaderboard")
    options = vars(parser.parse())
    if options["arrays"] and not options["policy"]:
        parser.error("--arrays needs a --policy")
    try:
        source = options.pop("policy")
        play(load_policy(source) if source else greedy, **options)
    except (Problem, MissingPackage) as problem:
        sys.exit(str(problem))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
