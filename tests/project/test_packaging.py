"""Each way of installing gives commands that work from any folder, even beside another game.py."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from game import __version__
from launcher import OFFLINE_PIP, PATIENCE, ROOT, fetch, free_port, wait_until

PROVENANCE = ("RECORD", "direct_url.json")


def run(*command, cwd, home):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), **OFFLINE_PIP}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, timeout=3 * PATIENCE)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def from_folder(source):
    return "."


def from_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ".", cwd=source, home=source.parent)
    [wheel] = source.glob("pacman_duel-*-py3-none-any.whl")
    return wheel


def from_git(source):
    author = "-c user.name=Test -c user.email=test@example.org"
    for arguments in "init", "add .", f"{author} commit -m Release":
        run("git", *arguments.split(), cwd=source, home=source.parent)
    return f"git+{source.as_uri()}"


def install(requirement, folder):
    """Returns the bin folder of a new venv that has the game, and no source beside it."""
    source, prefix = folder / "source", folder / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    run(*pip, "install", "--no-compile", requirement(source), cwd=source, home=folder)
    shutil.rmtree(source)
    return prefix / "bin"


def installed_files(commands):
    """Everything but what records where it came from. A command names its own venv's Python."""
    prefix = commands.parent
    files = [*commands.glob("pacman-duel*"), *prefix.glob("lib/*/site-packages/**/*")]
    return {
        path.relative_to(prefix): path.read_bytes().replace(bytes(prefix), b"")
        for path in files
        if path.is_file() and path.suffix != ".pyc" and path.name not in PROVENANCE
    }


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    return install(from_folder, tmp_path_factory.mktemp("installed"))


@pytest.mark.parametrize("requirement", [from_wheel, from_git])
def test_every_way_installs_the_same_files(commands, requirement, tmp_path_factory):
    """So the tests below, of one, hold for all."""
    expected = installed_files(commands)
    assert {"game.py", "cinema.js", "pacman-duel-arena"} <= {path.name for path in expected}
    assert installed_files(install(requirement, tmp_path_factory.mktemp("installed"))) == expected


def test_the_installed_command_serves_the_game(commands, tmp_path):
    assert __version__ in run(commands / "pacman-duel", "--version", cwd=tmp_path, home=tmp_path)
    port = free_port()
    command = [commands / "pacman-duel", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, env={"HOME": str(tmp_path)}) as game:
        try:
            wait_until(lambda: game.poll() is not None or fetch(f"http://127.0.0.1:{port}/healthz"))
            assert "Pac-Man Duel" in fetch(f"http://127.0.0.1:{port}/")
        finally:
            game.terminate()


def test_the_arena_plays_a_bot_that_has_a_game_py_of_its_own(commands, tmp_path):
    (tmp_path / "game.py").write_text("MOVE = 'R'\n")
    (tmp_path / "mine.py").write_text("import game\n\npolicy = lambda seen: game.MOVE\n")
    league = ["mine.py", "greedy", "--games", "2", "--round-seconds", "3", "--json"]
    for program in [commands / "pacman-duel-arena"], [commands / "python", "-m", "clients.arena"]:
        table = json.loads(run(*program, *league, cwd=tmp_path, home=tmp_path))["table"]
        assert [(row["name"], row["forfeits"]) for row in table] == [("greedy", 0), ("mine.py", 0)]


def test_the_starter_bot_plays_a_league_that_ends_in_a_page(commands, tmp_path):
    advice = run(commands / "pacman-duel-starter", cwd=tmp_path, home=tmp_path)
    program, *arguments = re.search("pacman-duel-arena .*", advice)[0].split()
    more = "--round-seconds", "1", "--page", "results.html"
    table = run(commands / program, *arguments, *more, cwd=tmp_path, home=tmp_path)
    assert re.search(r"\nmine.py +4 +\d +\d +0 ", table)
    assert "class Cinema" in (tmp_path / "results.html").read_text()


@pytest.mark.parametrize("extra", ["env", "train"])
def test_pettingzoo_is_not_asked_of_a_python_that_it_refuses(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [Requirement(line) for line in project["optional-dependencies"][extra]]

    def names_on(python):
        where = {"python_version": python}
        return {each.name for each in wanted if not each.marker or each.marker.evaluate(where)}

    assert names_on("3.14") - names_on("3.15") == {"pettingzoo"}


def test_the_other_commands_start_or_name_their_extra(commands, tmp_path):
    for name in "agent", "watch":
        usage = run(commands / f"pacman-duel-{name}", "--help", cwd=tmp_path, home=tmp_path)
        assert usage.startswith(f"usage: pacman-duel-{name}")
    done = subprocess.run(commands / "pacman-duel-terminal", capture_output=True, text=True, env={})
    assert done.stderr.splitlines() == [
        'textual is not installed. Run: pip install "pacman-duel[terminal]"'
    ]


def test_the_script_asks_uv_and_pipx_for_what_the_package_asks_pip():
    block = re.search(r"(?s)# /// script\n(.*?)# ///\n", (ROOT / "game.py").read_text())[1]
    script = tomllib.loads(re.sub(r"(?m)^# ", "", block))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert script["requires-python"] == project["requires-python"]
    for_clients = {each for each in project["dependencies"] if each.startswith("certifi")}
    assert set(script["dependencies"]) == set(project["dependencies"]) - for_clients
