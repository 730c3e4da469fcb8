"""What to say when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingPackage(ModuleNotFoundError):
    """The message says what to install."""


@contextmanager
def needs(extra: str = "", *, as_program: bool = False) -> Iterator[None]:
    """Wraps imports. A program exits with one line; an importer gets it as an ImportError."""
    try:
        yield
    except ModuleNotFoundError as error:
        target = f'".[{extra}]"' if extra else "."
        advice = f"{error.name} is not installed. In the game's folder, run: pip install {target}"
        advice = str(error) if isinstance(error, MissingPackage) else advice
        raise (SystemExit if as_program else MissingPackage)(advice) from None
