"""Who is in a league: from the names, files and folders of entries on a command line."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from clients.common.console import one_line
from clients.common.engine import game
from clients.live.address import Problem
from clients.policy.policies import BUILT_IN, is_utf16, locate

BUILT_IN_NAMES: Final = (*game.SKILLS, *BUILT_IN)
# What systems and tools leave in a folder unasked. Hidden files are passed over too.
LITTER: Final = {"__macosx", "__pycache__", "__init__.py", "thumbs.db", "desktop.ini"}
MAIN_FILES: Final = ("mine.py", "bot.py", "main.py")
# Not by parsing, so that a file with a syntax error is still found, and its error shown.
DEFINES_POLICY: Final = re.compile(
    r"^(def\s+policy\b|policy\s*[:=]|from\s.*\simport\s.*\bpolicy\b)", re.MULTILINE
)


class Entrant(NamedTuple):
    name: str
    source: str  # a CPU level, a built-in policy, or a FILE[:FUNCTION]
    home: Path | None = None  # the folder that it runs in, if not the league's
    remark: str = ""  # on which of its files was taken, if that was a choice

    @property
    def level(self) -> str | None:
        return self.source if self.source in game.SKILLS else None

    @property
    def is_built_in(self) -> bool:
        return self.source in BUILT_IN_NAMES


class LeftOut(NamedTuple):
    name: str
    cause: str  # follows "it" in a sentence
    details: str = ""


class Candidate(NamedTuple):
    entrant: Entrant
    path: str  # its name if another has the short one


def gather(bots: Sequence[str]) -> tuple[list[Entrant], list[LeftOut]]:
    """Raises Problem for a bot that was named and is not there."""
    found: list[Candidate | LeftOut] = []
    for bot in bots:
        if bot not in BUILT_IN_NAMES and game.typed_path(bot).is_dir():
            found += entries_in(game.typed_path(bot))
        else:
            found.append(named_bot(bot))
    candidates = [each for each in found if isinstance(each, Candidate)]
    return tell_apart(candidates), [each for each in found if isinstance(each, LeftOut)]


def named_bot(bot: str) -> Candidate:
    if bot not in BUILT_IN_NAMES:
        try:
            locate(bot)
        except Problem as problem:
            others = ", ".join(BUILT_IN_NAMES)
            raise Problem(
                f"{problem} A bot is a policy file, a folder of entries, or one of: {others}."
            ) from None
    return Candidate(Entrant(one_line(Path(bot).name), bot), bot)


def tell_apart(candidates: Sequence[Candidate]) -> list[Entrant]:
    """A bot goes by its path if its name is not enough. Repeats get a number."""
    sharing = Counter(candidate.entrant.name for candidate in set(candidates))
    entrants: dict[str, Entrant] = {}
    for entrant, path in candidates:
        name = first_choice = one_line(path) if sharing[entrant.name] > 1 else entrant.name
        repeat = 1
        while name in entrants:
            repeat += 1
            name = f"{first_choice} #{repeat}"
        entrants[name] = entrant._replace(name=name)
    return list(entrants.values())


def entries_in(folder: Path) -> Iterator[Candidate | LeftOut]:
    for entry in sorted(filter(is_wanted, folder.iterdir())):
        try:
            file, *spares = (each.absolute() for each in policy_files_of(entry))
        except Problem as problem:
            yield LeftOut(one_line(entry.name), str(problem))
        except OSError as error:
            yield LeftOut(one_line(entry.name), f"cannot be read: {error.strerror}")
        else:
            name = one_line(entry.name if entry.is_dir() else entry.stem)
            others = ", ".join(each.name for each in spares)
            remark = others and one_line(f"{name} plays {file.name}, and not {others}.")
            yield Candidate(Entrant(name, str(file), file.parent, remark), str(entry))


def is_wanted(path: Path) -> bool:
    is_litter = path.name.startswith(".") or path.name.lower() in LITTER
    return not is_litter and not os.path.lexists(path / "pyvenv.cfg")


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def policy_files_of(entry: Path) -> list[Path]:
    """The one to play, then any spares. Raises Problem, with words that follow "it"."""
    if entry.is_dir():
        return choose_policy_files(entry, list(python_files_in(entry)))
    if entry.suffix.lower() == ".zip":
        raise Problem("is an archive, which must be unpacked first")
    if not is_python(entry):
        raise Problem("is neither a .py file nor a folder")
    if not entry.is_file():
        raise Problem("is a link to a file that is not there")
    return [entry]


def python_files_in(folder: Path) -> Iterator[Path]:
    """At any depth, as unpacking an archive often adds a level."""
    for path in sorted(filter(is_wanted, folder.iterdir())):
        if path.is_dir() and not path.is_symlink():
            yield from python_files_in(path)
        elif is_python(path) and path.is_file():
            yield path


def choose_policy_files(folder: Path, files: Sequence[Path]) -> list[Path]:
    if not files:
        raise Problem("has no .py file")
    defining = [file for file in files if defines_policy(file)] if files[1:] else files
    if not defining:
        raise Problem("has no .py file with a function named policy")
    least_depth = min(len(file.parts) for file in defining)
    nearest = [file for file in defining if len(file.parts) == least_depth]
    chosen = [file for file in nearest if file.name.lower() in MAIN_FILES] or nearest
    if len(chosen) > 1:
        names = ", ".join(one_line(str(file.relative_to(folder))) for file in chosen)
        raise Problem(f"has a policy in each of {names}. Keep one, or name only one mine.py")
    return chosen + [file for file in nearest if file not in chosen]


def defines_policy(file: Path) -> bool:
    """One in UTF-16 may, and loading it will say what is wrong."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    return bool(DEFINES_POLICY.search(text)) or is_utf16(file)
