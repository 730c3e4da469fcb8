"""The random generators that a policy may use, so that one seed gives one round."""

import random
import sys
from typing import Any


def seed_libraries(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def snapshot() -> dict[str, object]:
    states: dict[str, object] = {"random": random.getstate()}
    if numpy := sys.modules.get("numpy"):
        states["numpy"] = numpy.random.get_state()
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state()
    return states


def restore(states: dict[str, Any]) -> None:
    random.setstate(states["random"])
    if "numpy" in states:
        sys.modules["numpy"].random.set_state(states["numpy"])
    if "torch" in states:
        sys.modules["torch"].set_rng_state(states["torch"])


class PrivateRandomness:
    """Inside `with`, the generators follow this seed. Outside it, they are the program's own."""

    def __init__(self, seed: int) -> None:
        outer = snapshot()
        seed_libraries(seed)
        self._own = snapshot()
        restore(outer)

    def __enter__(self) -> None:
        self._outer = snapshot()
        restore(self._own)

    def __exit__(self, *_: object) -> None:
        self._own = snapshot()
        restore(self._outer)
