#!/usr/bin/env python3
"""Open replay files in the browser, one after another, each with what its bots printed.

    python -m clients.watch FILE...

It serves them on loopback until Ctrl+C. A browser in a sandbox, such as Ubuntu's, could not open
a page in the temporary folder.
"""

import argparse
import sys
import time
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.console import accept_any_letter
from clients.common.extras import needs
from clients.league.prints import prints_file_of, read_prints

with needs(as_program=__name__ == "__main__"):
    from clients.common.engine import game
    from clients.page.render import game_page
    from clients.replays import read_replay


class PageServer(ThreadingHTTPServer):
    """Each page has a secret path, so that no other user or site can read it."""

    def __init__(self, pages: list[bytes], port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), PageRequest)
        except OSError as error:
            raise ValueError(f"Cannot use port {port}: {error.strerror}.") from None
        self.pages = {f"/{game.new_secret()}": page for page in pages}
        self.links = [f"http://127.0.0.1:{self.server_port}{path}" for path in self.pages]


class PageRequest(BaseHTTPRequestHandler):
    server: PageServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        if not (page := self.server.pages.get(self.path)):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *_: object, **__: object) -> None:
        """The terminal is for the links."""


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Open Pac-Man Duel replays in the browser.")
    add = parser.add_argument
    add("files", nargs="+", type=game.typed_path, metavar="FILE", help="as the arena saves")
    add("--tick", type=game.number_between(0, game.FOREVER), default=0, help="where to start")
    add("--port", type=game.number_between(0, 65535), default=0, help="any free one by default")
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
    with PageServer(pages, options.port) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        print("Ctrl+C stops the viewer.")
        show(server.links, options.no_browser)
        while True:
            time.sleep(60)  # on Windows, Ctrl+C ends a sleep but not a wait for a thread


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
