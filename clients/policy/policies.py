"""A policy is one function, from an observation to a move. This finds one, and reads its answer."""

import codecs
import inspect
import operator
import os
import reprlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Final, Self, SupportsIndex

from clients.common.extras import needs
from clients.common.modules import comes_from, import_file
from clients.live.address import Problem
from clients.observation import ACTIONS, ONWARD, Observation
from clients.policy.private_imports import PrivateImports

Policy = Callable[[Any], str | SupportsIndex]
Controller = Callable[[Observation], str]

HERE: Final = Path(__file__).resolve().parent
BUILT_IN: Final = {
    "greedy": (HERE.parent / "agent.py", "greedy"),
    "boss": (HERE / "boss.py", "policy"),
}


def locate(source: str) -> tuple[Path, str]:
    """The file and the function's name, from `FILE`, `FILE:FUNCTION` or a built-in name."""
    if source in BUILT_IN:
        return BUILT_IN[source]
    path, _, function = source.rpartition(":")
    if not (path and function.isidentifier()):
        path, function = source, "policy"
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (as game.typed_path, which bots never import)
    if not file.is_file():
        raise Problem(f"There is no file {path!r}.")
    return file, function


def is_utf16(path: Path) -> bool:
    """As PowerShell's `>` saves a file."""
    return path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def import_afresh(path: Path) -> ModuleType:
    """It goes by its file's name, where pickle will look for it, unless a library has that name."""
    name = path.stem.replace(".", "_")
    owner = sys.modules.get(name)
    is_taken = owner and not comes_from(owner, path)
    return import_file(f"{name}_policy" if is_taken else name, path.resolve())


def load_policy(source: str) -> Policy:
    """For a process that has only this one. Otherwise, see IsolatedPolicy."""
    path, function = locate(source)
    if is_utf16(path):
        raise Problem(f"{str(path)!r} is saved as UTF-16. Python needs it saved as UTF-8.")
    if (folder := str(path.resolve().parent)) not in sys.path[:1]:
        sys.path.insert(0, folder)  # for the modules beside it
    policy: Policy | None = getattr(import_afresh(path), function, None)
    if not callable(policy):
        raise Problem(f"{str(path)!r} has no function named {function}.")
    if not takes_one_argument(policy):
        raise Problem(f"In {str(path)!r}, {function} must take one argument: what the bot sees.")
    return policy


def takes_one_argument(policy: Policy) -> bool:
    try:
        with suppress(ValueError):  # native code may have no signature
            inspect.signature(policy, follow_wrapped=False).bind(None)
    except TypeError:
        return False
    return True


class IsolatedPolicy:
    """A policy file as a controller, with its own copy of the modules beside it."""

    def __init__(self, source: str) -> None:
        path, function = locate(source)
        self._source = f"{path.resolve()}:{function}"
        self._imports = PrivateImports(path.resolve().parent)
        with self._imports:
            self._controller = controller_for(load_policy(source))

    def __call__(self, seen: Observation) -> str:
        with self._imports:
            return self._controller(seen)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        """Modules cannot be pickled, so another process loads the file for itself."""
        return type(self), (self._source,)

    def __deepcopy__(self, _: object) -> Self:
        """As for any function. A search that copies its env must not load a model each time."""
        return self


def controller_for(policy: Policy, arrays: bool = False) -> Controller:
    """The policy gets arrays if told to, or if it calls its parameter `arrays`."""
    with suppress(ValueError):  # native code may have no signature
        arrays |= list(inspect.signature(policy).parameters)[:1] == ["arrays"]
    if not arrays:
        return partial(ask, policy, None)
    with needs("env"):
        from clients.arrays import to_arrays
    return partial(ask, policy, to_arrays)


def ask(policy: Policy, view: Callable[[Observation], object] | None, seen: Observation) -> str:
    return steer_of(policy(view(seen) if view else seen))


def steer_of(answer: Any) -> str:
    if isinstance(answer, str) and answer in (*ACTIONS, ONWARD):
        return answer
    with suppress(TypeError):
        if 0 <= operator.index(answer) < len(ACTIONS):
            return ACTIONS[operator.index(answer)]
    raise ValueError(
        f"a policy returns U, R, D, L, stop, onward or 0 to 4, not {reprlib.repr(answer)}"
    )
