"""The game's own game.py, found by its place beside this package.

Coursework often has a game.py too. `import game` would find that one, or else take its name.
"""

import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Final

from clients.common.modules import comes_from, import_file

GAME_FILE: Final = Path(__file__).resolve().parents[2] / "game.py"


def load_game() -> ModuleType:
    imported = sys.modules.get("game")
    if imported and comes_from(imported, GAME_FILE):
        return imported
    return import_file("clients.common.engine.game", GAME_FILE)


if TYPE_CHECKING:
    import game as game
else:
    game = load_game()
