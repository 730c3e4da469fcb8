#!/usr/bin/env python3
"""Write a first bot to start from, and say what to run next.

python -m clients.starter [FILE]
"""

import sys
from pathlib import Path
from typing import Final

if not __package__:  # run as a file, from any folder
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from clients.common.console import accept_any_letter, command_line, printable
from clients.common.extras import needs
from clients.common.files import write_whole

with needs(as_program=__name__ == "__main__"):
    from clients.common.engine import game

TEMPLATE: Final = Path(__file__).parent / "policy" / "starter_bot.py"


def next_steps(file: Path) -> str:
    against_easy = command_line("arena", file, "easy", "--games", 4, "--replays", "games")
    against_all = command_line("arena", file, "hard", "greedy", "boss")
    live = command_line("agent", "--policy", file)
    return (
        f"Wrote {file}. Open it in an editor: it has ideas to try.\n\n"
        f"Play it against the easiest CPU, and save the games to watch:\n  {against_easy}\n\n"
        f"When it wins, try stronger rivals:\n  {against_all}\n\n"
        f"Or play against it yourself, while the game is running on this computer:\n  {live}"
    )


def main() -> None:
    accept_any_letter()
    parser = game.OneLineParser(description="Write a commented Pac-Man Duel bot to start from.")
    parser.add_argument(
        "file", nargs="?", type=game.typed_path, default="mine.py", help="default %(default)s"
    )
    file: Path = parser.parse_args().file
    if file.suffix != ".py":
        parser.error("the file's name must end in .py")
    try:
        if file.exists():
            sys.exit(printable(f"{file} is there already, and was left alone. Give another name."))
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, TEMPLATE.read_bytes())
    except OSError as error:
        sys.exit(printable(f"Cannot write {file}: {error.strerror}."))
    print(printable(next_steps(file)))


if __name__ == "__main__":
    main()
