"""A policy is one function, from an observation to a move. This finds one, and reads its answer."""

import inspect
import operator
import reprlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, SupportsIndex

from clients.address import Problem
from clients.extras import needs
from clients.modules import comes_from, import_file
from clients.observation import ACTIONS, ONWARD, Observation

Policy = Callable[[Any], str | SupportsIndex]
Controller = Callable[[Observation], str]


def locate(source: str) -> tuple[Path, str]:
    """The file and the function's name, from `FILE` or `FILE:FUNCTION`."""
    path, _, function = source.rpartition(":")
    if not (path and function.isidentifier()):
        path, function = source, "policy"
    if not Path(path).is_file():
        raise Problem(f"There is no file {path!r}.")
    return Path(path), function


def import_afresh(path: Path) -> ModuleType:
    """It goes by its file's name, where pickle will look for it, unless a library has that name."""
    owner = sys.modules.get(path.stem)
    is_taken = owner and not comes_from(owner, path)
    return import_file(f"{path.stem}_policy" if is_taken else path.stem, path)


def load_policy(source: str) -> Policy:
    path, function = locate(source)
    if (folder := str(path.resolve().parent)) not in sys.path[:1]:
        sys.path.insert(0, folder)  # for the modules beside it
    policy: Policy | None = getattr(import_afresh(path), function, None)
    if not callable(policy):
        raise Problem(f"{str(path)!r} has no function named {function}.")
    return policy


def controller_for(policy: Policy, arrays: bool = False) -> Controller:
    """The policy gets arrays if told to, or if it calls its parameter `arrays`."""
    with suppress(ValueError):  # native code may have no signature
        arrays |= list(inspect.signature(policy).parameters)[:1] == ["arrays"]
    if not arrays:
        return lambda seen: steer_of(policy(seen))
    with needs("env"):
        from clients.arrays import to_arrays
    return lambda seen: steer_of(policy(to_arrays(seen)))


def steer_of(answer: Any) -> str:
    if isinstance(answer, str) and answer in (*ACTIONS, ONWARD):
        return answer
    with suppress(TypeError):
        if 0 <= operator.index(answer) < len(ACTIONS):
            return ACTIONS[operator.index(answer)]
    raise ValueError(
        f"a policy returns U, R, D, L, stop, onward or 0 to 4, not {reprlib.repr(answer)}"
    )
