"""game.py is laid out as its docstring says."""

import ast
import re

import pytest

import game
from assets import GAME, named

SOURCE = GAME.read_text()
BANNERS = list(re.finditer(r"^# =+\n# ([A-Z]+):", SOURCE, re.MULTILINE))
ENDS = [banner.start() for banner in BANNERS[1:]] + [len(SOURCE)]
SECTIONS = {
    banner[1].lower(): ast.parse(SOURCE[banner.start() : end])
    for banner, end in zip(BANNERS, ENDS, strict=True)
}
OUTSIDE_WORLD = {"time", "json", "os", "sys", "Path", "sqlite3", "print", "open", "log", "secrets"}
SOCKETS = {"asyncio", "socket", "broadcast", "serve", "ServerConnection"}


def defined_in(section):
    names = set()
    for node in SECTIONS[section].body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            inner = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            names |= {name.id for name in inner if isinstance(name.ctx, ast.Store)}
    return {name for name in names if hasattr(game, name)}


def used_in(section):
    """Global names only: a parameter or a local may share a name with anything."""
    names = [node for node in ast.walk(SECTIONS[section]) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in ast.walk(SECTIONS[section]) if isinstance(node, ast.arg)}
    return {name.id for name in names} - bound


def test_the_docstring_maps_the_sections_in_order():
    assert re.findall(r"^    ([a-z]+)  +\w", game.__doc__, re.MULTILINE) == list(SECTIONS)


def test_each_section_uses_only_those_above_it():
    order = list(SECTIONS)
    for index, section in enumerate(order):
        for later in order[index + 1 :]:
            assert not used_in(section) & defined_in(later), f"{section} uses {later}"


def test_the_rules_touch_no_clock_or_io():
    for section in ("rules", "limits", "maze", "round", "cpu", "play", "room"):
        assert not used_in(section) & OUTSIDE_WORLD


def test_only_the_last_four_sections_are_async_or_have_sockets():
    for section in SECTIONS.keys() - {"wire", "server", "site", "main"}:
        assert not used_in(section) & SOCKETS
        assert not any(isinstance(node, ast.Await) for node in ast.walk(SECTIONS[section]))


def test_the_store_knows_no_room():
    assert not used_in("store") & {"Room", "Screen", "Member", "Play"}


def test_the_page_names_no_mode_level_or_ghost():
    """That it has no numbers of its own is shown by the odd rules of page/test_core.py."""
    page = game.PAGE_HTML + game.PAGE_STYLE + game.PAGE_SCRIPT
    code = re.sub(r"(?s)/\*.*?\*/|// [^\n]*", "", page)
    words = set(re.findall(r"(?<![\w-])[a-z]+(?![\w-])", code.lower()))
    names = {*game.MODES, *game.SKILLS, *(ghost.name.lower() for ghost in game.GHOSTS)}
    assert "lobby" in words
    # An event, a mode's flag, a pace, and what an event calls out.
    assert words & names == {"tag", "daily", "normal", "cursed"}


def test_the_page_has_its_parts_in_the_order_that_the_linters_read():
    styles, scripts = (named(suffix) for suffix in ("_CSS", "_JS"))
    scripts.remove("GATE_JS"), scripts.remove("LOADER_JS")
    assert "".join(getattr(game, name) for name in styles) == game.PAGE_STYLE
    assert "".join(getattr(game, name) for name in scripts) == game.PAGE_SCRIPT


def test_no_global_is_rebound():
    assert not any(isinstance(node, ast.Global) for node in ast.walk(ast.parse(SOURCE)))


@pytest.mark.parametrize(
    ("suffix", "language"), [("_JS", "JavaScript"), ("_CSS", "CSS"), ("_HTML", "HTML")]
)
def test_an_editor_is_told_the_language_of_each_inline_string(suffix, language):
    assert re.findall(rf"# language={language}\n(\w+):", SOURCE) == named(suffix)
