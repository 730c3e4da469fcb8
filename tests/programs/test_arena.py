"""The league as a teacher runs it, and the command that shows its replays."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

import game
from clients.league import Entrant, schedule
from harness import ROOT, until
from launcher import PATIENCE, fetch

WANDERER = """
import random
import numpy as np
import memory

def policy(seen):
    memory.moves += 1
    ways = list(set(seen.exits(seen.me.tile)))
    return ways[(memory.moves + random.randrange(4) + np.random.randint(4)) % len(ways)]
"""
FAULTY = """
import logging, os, sys
sys.stdout.reconfigure(encoding="utf-8"), logging.basicConfig(stream=sys.stdout)
print("Loading is no move, so this is allowed.")

def policy(seen):
    if seen.tick == 3 and seen.seat == 0:
        {}
    return seen.first_step(seen.dots)
"""


@pytest.fixture
def start(tmp_path):
    """Starts one of the programs in the test's own folder."""
    started = []

    def program(name, *arguments, **env):
        command = [sys.executable, "-m", f"clients.{name}", *map(str, arguments)]
        env = os.environ | {"PYTHONPATH": str(ROOT)} | env
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(psutil.Popen(command, cwd=tmp_path, env=env, text=True, **pipes))
        return started[-1]

    yield program
    for process in started:
        with process:
            if process.poll() is None:
                process.terminate()


@pytest.fixture
def league(start):
    def run(*arguments):
        process = start("arena", "--round-seconds", 5, "--json", *arguments)
        output, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, errors
        return json.loads(output), errors

    return run


def confirmed_result(path):
    text = path.read_text()
    game.verify_replay(text)
    return json.loads(text.splitlines()[-1])["result"]


@pytest.mark.parametrize(("bots", "seats"), [(2, 2), (5, 2), (3, 3), (5, 4), (30, 4)])
def test_on_each_maze_everyone_plays_as_often_from_each_seat(bots, seats):
    entrants = [Entrant(str(number), "easy") for number in range(bots)]
    fixtures = schedule(entrants, seats, games=25, seed=7)
    sittings = Counter((f.seed, *sitting) for f in fixtures for sitting in enumerate(f.entrants))
    mazes = {fixture.seed for fixture in fixtures}
    assert (len(sittings), len(set(sittings.values()))) == (len(mazes) * seats * bots, 1)
    assert all(len(set(fixture.entrants)) == seats for fixture in fixtures)
    assert (min(mazes), len(fixtures) >= 25) == (7, True)
    assert sum(fixture.seed < max(mazes) for fixture in fixtures) < 25


def test_a_league_is_the_same_on_any_number_of_cores(league, tmp_path):
    (tmp_path / "mine.py").write_text(WANDERER)
    (tmp_path / "memory.py").write_text("moves = 0\n")
    bots = "mine.py", "greedy", "mine.py", "--games", 12
    (alone, progress), (shared, _) = league(*bots, "--jobs", 1), league(*bots, "--jobs", 3)
    assert alone == shared
    assert progress.endswith("12 of 12 games\n")
    best, *rest = alone["table"]
    assert best.items() >= {"name": "greedy", "games": 8, "wins": 8, "forfeits": 0}.items()
    assert {row["name"]: row["forfeits"] for row in rest} == {"mine.py": 0, "mine.py #2": 0}
    assert best["rating"] > rest[0]["rating"] >= rest[1]["rating"]
    assert 0 < best["uncertainty"] < 8.3
    own = [g for g in alone["games"] if "greedy" in g["players"]]
    total = sum(g["scores"][g["players"].index("greedy")] for g in own)
    assert best["mean_score"] == round(total / 8, 1)


def test_a_library_in_a_venv_beside_the_bot_is_imported_once(start, tmp_path):
    packages = tmp_path / "fragile-env"
    packages.mkdir()
    once = "import sys\nassert not hasattr(sys, 'fragile')\nsys.fragile = True\n"
    (packages / "fragile.py").write_text(once)
    (tmp_path / "mine.py").write_text("import fragile\npolicy = lambda seen: 'stop'\n")
    options = "--games", 2, "--round-seconds", 1, "--json"
    arena = start("arena", "mine.py", "easy", *options, PYTHONPATH=f"{ROOT}{os.pathsep}{packages}")
    output, errors = arena.communicate(timeout=PATIENCE)
    assert [row["forfeits"] for row in json.loads(output)["table"]] == [0, 0], errors


@pytest.mark.parametrize(
    ("mistake", "cause", "shown"),
    [
        ("while True: pass", "took over 2 s for a move", 'bad.py", line 8'),
        ("1 / 0", "raised ZeroDivisionError", 'bad.py", line 8'),
        ("sys.exit()", "exited", 'bad.py", line 8'),
        ("os._exit(7)", "exited with code 7", "exited with code 7"),
        ("print('hello')", "printed", 'bad.py", line 8'),
        ("logging.error('hello')", "printed", 'bad.py", line 8'),
        ("return 'left'", "raised ValueError", "not 'left'"),
    ],
)
def test_a_faulty_bot_forfeits_that_game_only(league, tmp_path, mistake, cause, shown):
    (tmp_path / "bad.py").write_text(FAULTY.format(mistake))
    options = "--games", 4, "--jobs", 1, "--move-seconds", 2, "--replays", "games"
    report, errors = league("bad.py", "easy", *options)
    assert (errors.count(shown), errors.count("forfeits")) == (1, 1), errors
    assert "clients" not in errors
    assert {row["name"]: row["forfeits"] for row in report["table"]} == {"bad.py": 2, "easy": 0}
    for played in report["games"]:
        result = confirmed_result(tmp_path / played["replay"])
        if played["players"][0] == "bad.py":
            assert (played["forfeits"], played["places"]) == ([cause, None], [2, 1])
            assert (result["headline"], result["ending"]) == ("PLAYER 2 WINS", f"bad.py {cause}.")
        else:
            assert (played["forfeits"], result["reason"]) == ([None, None], "time")


@pytest.mark.parametrize("mode", ["classic", "tag", "cursed", "brawl"])
def test_three_play_on_without_a_file_that_does_not_load(league, tmp_path, mode):
    (tmp_path / "typo.py").write_text("def policy(:\n")
    (tmp_path / "net.py").write_text("policy = lambda arrays: arrays['action_mask'].argmax()\n")
    options = "--seats", 4, "--mode", mode, "--games", 4, "--jobs", 1, "--replays", "a/b"
    report, errors = league("typo.py", "net.py", "easy", "hard", *options)
    assert errors.count("SyntaxError: ") == 1
    assert [row["forfeits"] for row in report["table"]] == [0, 0, 0, 4]
    results = [confirmed_result(path) for path in (tmp_path / "a/b").iterdir()]
    assert [result["reason"] for result in results] == ["time"] * 4


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("arena hrad easy", "There is no file 'hrad'. A bot is a policy file, or one of: easy"),
        ("arena easy hard --seats 3", "3 seats take 3 bots"),
        ("arena easy hard --games 0", "--games: must be a whole number"),
        ("arena easy hard --move-seconds nan", "--move-seconds: must be a number"),
        ("arena easy hard --mode chess", "invalid choice"),
        ("arena easy hard --replays notes.txt", "Cannot use notes.txt"),
        ("watch absent.jsonl", "No such file"),
        ("watch notes.txt", "not a Pac-Man Duel replay"),
    ],
)
def test_a_mistake_is_one_plain_line(start, tmp_path, arguments, expected):
    (tmp_path / "notes.txt").write_text("hello")
    process = start(*arguments.split())
    output, errors = process.communicate(timeout=PATIENCE)
    assert (bool(process.returncode), output, errors.count("\n")) == (True, "", 1), errors
    assert expected in errors


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_bot_outlives_its_league(start, tmp_path, how):
    stuck = "open('thinking', 'w').close()\n        while True: pass"
    (tmp_path / "bad.py").write_text(FAULTY.format(stuck))
    process = start("arena", "bad.py", "easy", "--move-seconds", 3600, "--jobs", 1)
    until((tmp_path / "thinking").exists)
    family = process.children(recursive=True)
    process.send_signal(how)
    _, errors = process.communicate(timeout=PATIENCE)
    until(lambda: not any(map(is_running, family)))
    assert len(family) >= 2
    assert "Traceback" not in errors


def test_the_table_names_a_command_that_opens_the_worst_loss(start, tmp_path):
    (tmp_path / "idle.py").write_text("policy = lambda seen: 'stop'\n")
    arena = start("arena", "idle.py", "hard", "--games", 2, "--round-seconds", 5, "--replays", "r")
    output, _ = arena.communicate(timeout=PATIENCE)
    assert re.match(r"name +games +wins .* rating +±\nhard +2 +2 .*\nidle.py +2 +0 ", output)
    [replay] = re.findall(r"python -m clients.watch (.*)", output)

    opened = tmp_path / "opened"
    browser = f"sh -c 'echo \"$0\" > {opened}' %s"
    viewer = start("watch", replay, "--tick", 9, BROWSER=browser, TMPDIR=str(tmp_path))
    link = until(lambda: opened.exists() and opened.read_text().strip())
    site, name = re.fullmatch(r"(http://localhost:\d+)/\?replay=(.*)&tick=9", link).groups()
    assert "Pac-Man Duel" in fetch(link)
    assert fetch(f"{site}/replays/{name}") == Path(tmp_path, replay).read_text()
    viewer.terminate()
    output, errors = viewer.communicate(timeout=PATIENCE)
    assert (link in output, errors, fetch(link)) == (True, "", "")
    assert not list(tmp_path.glob("pacman-duel-*"))
