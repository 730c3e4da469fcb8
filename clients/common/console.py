"""Text for a terminal: other people's words made harmless, and commands that can be pasted."""

import io
import re
import shlex
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Final

# Control codes but for the tab and the newline, halves of pairs, and what reverses the text.
UNPRINTABLE: Final = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    return UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str) -> str:
    """macOS saves an accent apart from its letter, so this joins them too."""
    return " ".join(printable(unicodedata.normalize("NFC", text)).split())


def width_of(text: str) -> int:
    """In a terminal's columns."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def tell(text: str) -> None:
    """For all that is not a program's result."""
    print(printable(text), file=sys.stderr, flush=True)


def accept_any_letter() -> None:
    """Redirected on Windows, stdout has a small alphabet, and would raise on some names."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def command_line(program: str, *arguments: object) -> str:
    """Names one of these programs in the way that this one was started."""
    is_installed_command = Path(sys.argv[0]).name.startswith("pacman-duel-")
    start = f"pacman-duel-{program}" if is_installed_command else f"python -m clients.{program}"
    return printable(" ".join([start, *map(quoted, arguments)]))


def quoted(argument: object) -> str:
    word = str(argument)
    if isinstance(argument, Path) and word.startswith("-"):  # or it would be read as an option
        word = f"./{word}"
    if sys.platform == "win32":  # cmd.exe knows only double quotes, which no path there contains
        return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'
    return shlex.quote(word)


def listed(names: Sequence[str]) -> str:
    """As in "Ann, Ben and Cy"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
