"""The game's own game.py, found by its place beside this package.

Coursework often has a game.py too. `import game` would find that one, or else take its name.
"""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Final

GAME_FILE: Final = Path(__file__).resolve().parent.parent / "game.py"


def load_game() -> ModuleType:
    imported = sys.modules.get("game")
    if imported and Path(getattr(imported, "__file__", None) or "").resolve() == GAME_FILE:
        return imported
    spec = importlib.util.spec_from_file_location("clients.engine.game", GAME_FILE)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import game as game
else:
    game = load_game()
