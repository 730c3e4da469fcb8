#!/usr/bin/env python3
"""Play policy files against each other and the CPU, with no server and no clock.

    python -m clients.arena mine.py theirs.py hard --games 100 --replays games
    python -m clients.arena hand_in boss --page results.html --final 3

docs/arena.md has the rest.
"""

import argparse
import json
import os
import sys
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.console import accept_any_letter, printable, tell
from clients.common.extras import needs
from clients.common.files import require_file_place, write_whole
from clients.live.address import Problem

with needs(as_program=__name__ == "__main__"):
    from clients.common.engine import game
    from clients.common.offline import MODES, ROUND_SECONDS, rules_for
    from clients.league import reports
    from clients.league.entries import BUILT_IN_NAMES, gather
    from clients.league.games import League
    from clients.league.referee import Settings
    from clients.league.tournament import Tournament
    from clients.page.render import results_page

MOST_GAMES: Final = 10**6
MOST_FINAL_GAMES: Final = 15
MOST_JOBS: Final = 61  # what a process pool allows on Windows
LONGEST_MOVE_SECONDS: Final = 3600
INTERRUPTED: Final = 130  # the exit status that shells give to Ctrl+C


class Failure(NamedTuple):
    message: str
    status: int = 1


def move_seconds(typed: str) -> float:
    with suppress(ValueError):
        if 0 < float(typed) <= LONGEST_MOVE_SECONDS:
            return float(typed)
    raise argparse.ArgumentTypeError(f"must be a number above 0, up to {LONGEST_MOVE_SECONDS}")


def page_path(typed: str) -> Path:
    """The suffix keeps a slip, such as `--page mine.py easy hard`, from replacing a bot."""
    if Path(typed).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError("must be a file name that ends in .html")
    return game.typed_path(typed)


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Play a league of Pac-Man Duel bots, offline.")
    add, between = parser.add_argument, game.number_between
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    kinds = f"a policy's FILE[:FUNCTION], a folder of entries, or {', '.join(BUILT_IN_NAMES)}"
    add("bots", nargs="+", metavar="BOT", help=kinds)
    add("--games", type=between(1, MOST_GAMES), default=20, help="in all; default 20, rounded up")
    add("--mode", choices=MODES, default=game.Mode.name, help="default %(default)s")
    add("--seats", type=int, choices=game.SEAT_COUNTS, default=2, help="in a game; default 2")
    add("--teams", action="store_true", help="split each game's players into two teams")
    add("--seed", type=between(0, 2**48), default=0, help="of the first maze; default 0")
    add("--round-seconds", type=between(1, game.MAX_ROUND_SECONDS), default=ROUND_SECONDS)
    add("--move-seconds", type=move_seconds, default=1.0, help="the limit for a move; default 1")
    add("--arrays", action="store_true", help="every file was written for clients.env")
    add("--jobs", type=between(1, MOST_JOBS), default=min(cores, MOST_JOBS), help="games at once")
    add(
        "--replays",
        type=game.typed_path,
        metavar="DIR",
        help="save every game there, and its prints",
    )
    add("--page", type=page_path, metavar="FILE", help="write a results page for a projector")
    add("--final", type=between(1, MOST_FINAL_GAMES), metavar="N", help="add a best-of-N final")
    add("--json", action="store_true", help="print the table and the games as JSON")
    return parser.parse_intermixed_args()


def settings_of(options: argparse.Namespace) -> Settings:
    try:
        rules = rules_for(options.mode, options.seats, options.round_seconds)
    except ValueError as error:
        raise Problem(f"The number of {error}.") from None
    if options.teams:
        check_teams(options)
    recorded = bool(options.replays or options.page)
    return Settings(options.mode, rules, options.move_seconds, options.arrays, recorded)


def check_teams(options: argparse.Namespace) -> None:
    if not game.MODES[options.mode].teams:
        raise Problem(f"The mode {options.mode} has no teams.")
    if options.seats < game.FEWEST_FOR_TEAMS:
        raise Problem(f"--teams needs --seats {game.FEWEST_FOR_TEAMS} or more.")


def prepare_outputs(options: argparse.Namespace) -> None:
    """Before the games, so that a wrong path costs no time."""
    if options.replays:
        options.replays.mkdir(parents=True, exist_ok=True)
    if options.page:
        options.page.parent.mkdir(parents=True, exist_ok=True)
        require_file_place(options.page)


def hold(tournament: Tournament, options: argparse.Namespace) -> None:
    (entrants, unfit), settings = gather(options.bots), settings_of(options)
    prepare_outputs(options)
    for entrant in entrants:
        if entrant.remark:
            tell(entrant.remark)
    with League(settings, options.jobs) as league:
        tournament.admit(league, entrants, unfit)
        tournament.play_league(league, options.games, options.seed)
        if options.final:
            tournament.play_final(league, options.final)
    if options.page:
        write_whole(options.page, results_page(tournament))


def try_to_hold(tournament: Tournament, options: argparse.Namespace) -> Failure | None:
    try:
        hold(tournament, options)
    except Problem as problem:
        return Failure(str(problem))
    except OSError as error:
        action = "save" if tournament.games else "use"
        named = f"Cannot {action} {error.filename}: {error.strerror}."
        return Failure(named if error.filename else f"The system refused: {error}.")
    except BrokenExecutor:
        return Failure("One of the league's processes was killed. If memory ran out, lower --jobs.")
    except KeyboardInterrupt:
        return Failure("Stopped by Ctrl+C.", INTERRUPTED)
    return None


def report(tournament: Tournament, options: argparse.Namespace, failure: Failure | None) -> None:
    if options.json:
        results = json.dumps(reports.as_json(tournament, failure.message if failure else None))
    else:
        results = printable(reports.as_text(tournament, None if failure else options.page))
    try:
        print(results, flush=True)
    except OSError as error:  # stdout may be a file on the disk that has filled up
        tell(f"{results}\nCannot write the results to stdout: {error.strerror}.")
        os._exit(1)  # an ordinary exit would try to flush it again


def main() -> None:
    accept_any_letter()
    options = parse_options()
    tournament = Tournament(options.mode, options.seats, options.teams, options.replays)
    failure = try_to_hold(tournament, options)
    if tournament.games:
        report(tournament, options, failure)
    if failure:
        played, planned = len(tournament.games), tournament.planned_games
        extent = f" The table has {played} of {planned} games." if played else ""
        page = " No page was written." if played and options.page else ""
        tell(failure.message + extent + page)
        sys.exit(failure.status)


if __name__ == "__main__":
    main()
