#!/usr/bin/env python3
"""Play policy files against each other and the CPU, with no server and no clock.

    python -m clients.arena mine.py theirs.py hard --games 100 --replays games

docs/arena.md has the rest.
"""

import argparse
import json
import math
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Final

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.address import Problem
from clients.extras import needs
from clients.policies import locate

with needs(as_program=__name__ == "__main__"):
    from clients import standings
    from clients.engine import game
    from clients.league import Entrant, Played, Settings, play_all, schedule
    from clients.offline import MODES, ROUND_SECONDS, rules_for

BUILT_IN: Final = {"greedy": f"{Path(__file__).with_name('agent.py')}:greedy"}
MOST_GAMES: Final = 10**6
MOST_JOBS: Final = 61  # what a process pool allows on Windows
LONGEST_MOVE_SECONDS: Final = 3600


def move_seconds(typed: str) -> float:
    with suppress(ValueError):
        if 0 < float(typed) <= LONGEST_MOVE_SECONDS:
            return float(typed)
    raise argparse.ArgumentTypeError(f"must be a number above 0, up to {LONGEST_MOVE_SECONDS}")


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Play a league of Pac-Man Duel bots, offline.")
    add, between = parser.add_argument, game.number_between
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    names = ", ".join([*game.SKILLS, *BUILT_IN])
    add("bots", nargs="+", metavar="BOT", help=f"a policy's FILE[:FUNCTION], or one of {names}")
    add("--games", type=between(1, MOST_GAMES), default=20, help="in all; default 20, rounded up")
    add("--mode", choices=MODES, default=game.Mode.name, help="default %(default)s")
    add("--seats", type=int, choices=game.SEAT_COUNTS, default=2, help="in a game; default 2")
    add("--seed", type=between(0, 2**48), default=0, help="of the first maze; default 0")
    add("--round-seconds", type=between(1, game.MAX_ROUND_SECONDS), default=ROUND_SECONDS)
    add("--move-seconds", type=move_seconds, default=1.0, help="the limit for a move; default 1")
    add("--arrays", action="store_true", help="every file was written for clients.env")
    add("--jobs", type=between(1, MOST_JOBS), default=min(cores, MOST_JOBS), help="games at once")
    add("--replays", type=Path, metavar="DIR", help="save every game there")
    add("--json", action="store_true", help="print the table and the games as JSON")
    return parser.parse_intermixed_args()


def entrants_of(bots: Sequence[str]) -> list[Entrant]:
    """A file goes by its name, or by its path if that is not enough. Repeats get a number."""
    for bot in bots:
        if bot not in (*game.SKILLS, *BUILT_IN):
            try:
                locate(bot)
            except Problem as problem:
                others = ", ".join([*game.SKILLS, *BUILT_IN])
                raise Problem(f"{problem} A bot is a policy file, or one of: {others}.") from None
    sharing = Counter(Path(bot).name for bot in set(bots))
    entrants = []
    for index, bot in enumerate(bots):
        name = bot if sharing[Path(bot).name] > 1 else Path(bot).name
        repeat = bots[: index + 1].count(bot)
        entrants.append(Entrant(name + f" #{repeat}" * (repeat > 1), BUILT_IN.get(bot, bot)))
    return entrants


def settings_of(options: argparse.Namespace) -> Settings:
    if len(options.bots) < options.seats:
        raise Problem(f"{options.seats} seats take {options.seats} bots or more. One may repeat.")
    try:
        rules = rules_for(options.mode, options.seats, options.round_seconds)
    except ValueError as error:
        raise Problem(f"The number of {error}.") from None
    if options.replays:
        options.replays.mkdir(parents=True, exist_ok=True)
    return Settings(options.mode, rules, options.move_seconds, options.arrays, options.replays)


def follow(games: Iterable[Played], total: int) -> list[Played]:
    """Shows progress, and each bot's first forfeit. A log gets a line for each tenth."""
    played, explained, live = [], set(), sys.stderr.isatty()
    for number, each in enumerate(games, 1):
        played.append(each)
        for seat, forfeit in each.forfeits.items():
            if (name := each.fixture.entrants[seat].name) not in explained:
                explained.add(name)
                heading = f"{name} forfeits game {number} (seed {each.fixture.seed})"
                print(f"{heading}: it {forfeit.cause}.\n{forfeit.trace}", file=sys.stderr)
        if live or number == total or number % math.ceil(total / 10) == 0:
            end = "\r" if live and number < total else "\n"
            print(f"{number} of {total} games", end=end, file=sys.stderr, flush=True)
    return played


def run(options: argparse.Namespace) -> None:
    entrants, settings = entrants_of(options.bots), settings_of(options)
    fixtures = schedule(entrants, options.seats, options.games, options.seed)
    games = follow(play_all(fixtures, settings, options.jobs), len(fixtures))
    table = standings.table_of(entrants, games)
    if options.json:
        views = [standings.game_view(played) for played in games]
        print(json.dumps({"table": table, "mode": settings.mode, "games": views}))
        return
    print(standings.as_text(table))
    for row in table:
        if row["worst_loss"] and row["name"] not in game.SKILLS:
            command = f"python -m clients.watch {shlex.quote(row['worst_loss'])}"
            print(f"\nThe worst loss of {row['name']}:\n  {command}")


def main() -> None:
    try:
        run(parse_options())
    except Problem as problem:
        sys.exit(str(problem))
    except OSError as error:
        sys.exit(
            f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error)
        )
    except BrokenExecutor:
        sys.exit("One of the league's processes was killed. If memory ran out, lower --jobs.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
