#!/usr/bin/env python3
"""Open replay files in the browser, one after another, each with what its bots printed.

python -m clients.watch FILE...
"""

import argparse
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.console import accept_any_letter
from clients.common.extras import needs
from clients.common.files import write_whole
from clients.league.prints import prints_file_of, read_prints

with needs(as_program=__name__ == "__main__"):
    from clients.common.engine import game
    from clients.page.render import game_page
    from clients.replays import read_replay


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Open Pac-Man Duel replays in the browser.")
    add = parser.add_argument
    add("files", nargs="+", type=game.typed_path, metavar="FILE", help="as the arena saves")
    add("--tick", type=game.number_between(0, game.FOREVER), default=0, help="where to start")
    add("--no-browser", action="store_true", help="only print the link")
    return parser.parse_intermixed_args()


def page_for(file: Path, tick: int) -> bytes:
    records, saved = read_replay(file), prints_file_of(file)
    return game_page(file.name, records, read_prints(saved) if saved.exists() else [], tick)


def show(links: list[str], only_print: bool) -> None:
    for number, link in enumerate(links, 1):
        if number > 1 and not only_print:
            print(f"Press Enter for game {number}.", flush=True)
            only_print = not sys.stdin.readline()  # with no keyboard, the links will have to do
        print(f"Watch at {link}", flush=True)
        if not only_print:
            webbrowser.open(link)


def watch(options: argparse.Namespace) -> None:
    pages = [page_for(file, options.tick) for file in options.files]
    folder = Path(mkdtemp(prefix="pacman-duel-"))  # it stays, as the browser outlives this program
    paths = [folder / f"game-{number}.html" for number in range(1, len(pages) + 1)]
    for path, page in zip(paths, pages, strict=True):
        write_whole(path, page)
    show([path.resolve().as_uri() for path in paths], options.no_browser)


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
