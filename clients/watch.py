#!/usr/bin/env python3
"""Open replay files in the browser's viewer, one after another.

    python -m clients.watch FILE...

The real game serves them, on loopback and from a temporary data folder, until Ctrl+C.
With --prints, a page beside the file shows the game with what its bots printed.
"""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.console import accept_any_letter, printable
from clients.common.extras import needs
from clients.common.files import write_whole
from clients.league.prints import prints_file_of, read_prints

with needs(as_program=__name__ == "__main__"):
    from clients.common.engine import GAME_FILE, game
    from clients.page.render import prints_page
    from clients.replays import read_replay


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Open Pac-Man Duel replays in the browser.")
    add = parser.add_argument
    add("files", nargs="+", type=game.typed_path, metavar="FILE", help="as the arena saves")
    add("--tick", type=game.number_between(0, game.FOREVER), default=0, help="where to start")
    add("--prints", action="store_true", help="show what the bots printed, tick by tick")
    add("--port", type=game.number_between(0, 65535), default=0, help="any free one by default")
    add("--no-browser", action="store_true", help="only print the link")
    return parser.parse_intermixed_args()


def write_prints_page(file: Path, tick: int) -> str:
    """Returns its link."""
    prints = prints_file_of(file)
    if not prints.exists():
        raise ValueError(f"No prints were saved with this game: there is no {str(prints)!r}.")
    page = prints.with_suffix(".html")
    write_whole(page, prints_page(read_replay(file), read_prints(prints), tick))
    return page.resolve().as_uri()


def serve(options: argparse.Namespace, data: Path) -> None:
    names = [game.new_replay_name() for _ in options.files]
    (data / "replays").mkdir()
    for file, name in zip(options.files, names, strict=True):
        shutil.copyfile(file, data / "replays" / name)
    command = [sys.executable, str(GAME_FILE), "--port", str(options.port), "--data", str(data)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://localhost:\d+", line) for line in server.stdout or ())
            if own_link := next(filter(None, found), None):  # or else the game has said why not
                tick = f"&tick={options.tick}" if options.tick else ""
                print("Ctrl+C stops the viewer.")
                show([f"{own_link[0]}/?replay={name}{tick}" for name in names], options.no_browser)
            sys.exit(server.wait())
        finally:
            server.terminate()
            server.wait()


def show(links: list[str], only_print: bool) -> None:
    for number, link in enumerate(links, 1):
        if number > 1 and not only_print:
            print(f"Press Enter for game {number}.", flush=True)
            only_print = not sys.stdin.readline()  # with no keyboard, the links will have to do
        print(f"Watch at {link}", flush=True)
        if not only_print:
            webbrowser.open(link)


def watch(options: argparse.Namespace) -> None:
    for file in options.files:
        read_replay(file)
    if options.prints:
        show([write_prints_page(file, options.tick) for file in options.files], options.no_browser)
        return
    for file in options.files:
        if prints_file_of(file).exists():
            print(printable(f"To see what was printed in {file}, add --prints."))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the game stops too
    with TemporaryDirectory(prefix="pacman-duel-") as data:
        serve(options, Path(data))


def main() -> None:
    accept_any_letter()
    try:
        with suppress(KeyboardInterrupt):
            watch(parse_options())
    except OSError as error:
        sys.exit(f"Cannot use {error.filename!r}: {error.strerror}.")
    except ValueError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
