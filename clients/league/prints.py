"""What bots print: caught in their own process, bounded, and saved by tick beside the replay."""

import io
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, NamedTuple

from clients.common.console import printable

MOVE_BYTES: Final = 2000  # enough for the whole maze as text
GAME_BYTES: Final = 200_000  # for each bot, as the lines of the saved file


class Line(NamedTuple):
    tick: int  # the `seen.tick` of the move
    name: str
    text: str

    def __str__(self) -> str:
        return f"tick {self.tick}\t{self.name}\t{self.text}\n"


class Capture(io.RawIOBase):
    """Stands under stdout and stderr for good, as a logger keeps the stream that it found."""

    def __init__(self) -> None:
        self._kept, self._dropped = bytearray(), 0

    def install(self) -> None:
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(self, "utf-8", "backslashreplace", write_through=True) for _ in "12"
        )

    def take(self) -> str:
        """All that was printed since the last time."""
        with suppress(Exception):  # the bot may have put a stream of its own there
            sys.stdout.flush()
        text = self._kept.decode(errors="replace")
        if self._dropped:
            text += f"\n[{self._dropped} more bytes were not kept]"
        self._kept, self._dropped = bytearray(), 0
        return text

    def write(self, content: Any, /) -> int:
        room = MOVE_BYTES - len(self._kept)
        self._kept += content[:room]
        self._dropped += max(0, len(content) - room)
        return len(content)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        """For a bot that hands its stdout to another program."""
        return 2

    def close(self) -> None:
        """A wrapper that is thrown away closes what is under it, which others still need."""

    @property
    def name(self) -> str:
        return "<prints>"


class PrintLog:
    """One game's prints."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._used: Counter[str] = Counter()

    def add(self, tick: int, name: str, printed: str) -> None:
        if self._used[name] >= GAME_BYTES:
            return
        self._used[name] += sum(len(str(line).encode()) for line in self.force(tick, name, printed))
        if self._used[name] >= GAME_BYTES:
            self.force(tick, name, f"[a game keeps {GAME_BYTES // 1000} kB of prints, and no more]")

    def force(self, tick: int, name: str, printed: str) -> list[Line]:
        """Adds it even past the limit, and returns the new lines."""
        lines = [Line(tick, name, printable(text)) for text in printed.splitlines()]
        self.lines += lines
        return lines


def prints_file_of(replay: Path) -> Path:
    return replay.with_suffix(".prints.txt")


def as_file(lines: Iterable[Line]) -> bytes:
    return "".join(map(str, lines)).encode()


def read_prints(path: Path) -> list[Line]:
    """Raises ValueError if it is not such a file."""
    lines = []
    rows = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, row in enumerate(rows, 1):
        try:
            tick, name, text = row.split("\t", 2)
            lines.append(Line(int(tick.removeprefix("tick ")), name, text))
        except ValueError:
            raise ValueError(f"Cannot read {str(path)!r}: line {number} is damaged.") from None
    return lines
