"""The page's CSS and JS, taken out of game.py so that tools report game.py's own line numbers."""

import ast
import re
from pathlib import Path

GAME = Path(__file__).resolve().parents[2] / "game.py"


def literals():
    """The string constants assigned at the top of game.py, as `ast` nodes by name."""
    assignments = [n for n in ast.parse(GAME.read_text()).body if isinstance(n, ast.AnnAssign)]
    return {n.target.id: n.value for n in assignments if isinstance(n.value, ast.Constant)}


def named(suffix):
    """The names of those that end so, such as "_CSS", in the order written."""
    return [name for name in literals() if name.endswith(suffix)]


def padded(*names):
    """These strings in one text, each on the lines that it has in game.py."""
    text, nodes = "", literals()
    for name in names:
        text += "\n" * (nodes[name].lineno - 1 - text.count("\n")) + nodes[name].value
    return text


def colours_in_the_page(name):
    """Of one constant in the page's script."""
    statement = re.search(rf"(?s)const {name} = .*?;", literals()["DRAWING_JS"].value)[0]
    return tuple(re.findall(r'"(#\w{6})"', statement))
