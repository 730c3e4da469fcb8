"""What to say when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class MissingPackage(ModuleNotFoundError):
    """The message says what to install."""


def how_to_install(extra: str) -> str:
    """pip reads the extras of an installed package from that copy, wherever it came from."""
    in_checkout = Path(__file__).parents[1].with_name("pyproject.toml").exists()
    package = "." if in_checkout else "pacman-duel"
    command = f'pip install "{package}[{extra}]"' if extra else f"pip install {package}"
    return f"In the game's folder, run: {command}" if in_checkout else f"Run: {command}"


@contextmanager
def needs(extra: str = "", *, as_program: bool = False) -> Iterator[None]:
    """Wraps imports. A program exits with one line; an importer gets it as an ImportError."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"{error.name} is not installed. {how_to_install(extra)}"
        advice = str(error) if isinstance(error, MissingPackage) else advice
        raise (SystemExit if as_program else MissingPackage)(advice) from None
