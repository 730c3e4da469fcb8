"""A policy is one function, from an observation to a move. This finds one, and reads its answer."""

import inspect
import operator
import reprlib
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, SupportsIndex

from clients.address import Problem
from clients.extras import needs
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


def load_policy(source: str) -> Policy:
    path, function = locate(source)
    if (folder := str(path.resolve().parent)) not in sys.path[:1]:
        sys.path.insert(0, folder)  # for the modules beside it
    policy: Policy | None = runpy.run_path(str(path)).get(function)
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
