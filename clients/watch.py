#!/usr/bin/env python3
"""Open a replay file in the browser's viewer.

    python -m clients.watch FILE

The real game serves it, on loopback and from a temporary data folder, until Ctrl+C.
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

from clients.extras import needs

with needs(as_program=__name__ == "__main__"):
    from clients.engine import GAME_FILE, game
    from clients.replays import read_replay


def parse_options() -> argparse.Namespace:
    parser = game.OneLineParser(description="Open a Pac-Man Duel replay in the browser.")
    add = parser.add_argument
    add("file", type=Path, help="a replay, such as the arena or an environment saves")
    add("--tick", type=game.number_between(0, game.FOREVER), default=0, help="where to start")
    add("--port", type=game.number_between(0, 65535), default=0, help="any free one by default")
    add("--no-browser", action="store_true", help="only print the link")
    return parser.parse_args()


def serve(options: argparse.Namespace, data: Path) -> None:
    name = game.new_replay_name()
    (data / "replays").mkdir()
    shutil.copyfile(options.file, data / "replays" / name)
    command = [sys.executable, str(GAME_FILE), "--port", str(options.port), "--data", str(data)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://localhost:\d+", line) for line in server.stdout or ())
            if own_link := next(filter(None, found), None):  # or else the game has said why not
                tick = f"&tick={options.tick}" if options.tick else ""
                show(f"{own_link[0]}/?replay={name}{tick}", not options.no_browser)
            sys.exit(server.wait())
        finally:
            server.terminate()
            server.wait()


def show(link: str, in_browser: bool) -> None:
    print(f"Watch at {link}\nCtrl+C stops the viewer.", flush=True)
    if in_browser:
        webbrowser.open(link)


def main() -> None:
    options = parse_options()
    try:
        read_replay(options.file)
    except OSError as error:
        sys.exit(f"Cannot read {str(options.file)!r}: {error.strerror}.")
    except ValueError as error:
        sys.exit(str(error))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the game stops too
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="pacman-duel-") as data:
        serve(options, Path(data))


if __name__ == "__main__":
    main()
