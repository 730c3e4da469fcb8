"""The league as a teacher runs it, and the command that shows its replays."""

import json
import os
import re
import resource
import signal
from collections import Counter
from urllib.request import urlopen

import pytest
from teacher import is_running, write_files

import game
from clients.league.entries import Entrant
from clients.league.fixtures import schedule
from harness import ROOT, until
from launcher import PATIENCE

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
import os, sys

def policy(seen):
    if seen.tick == 3 and seen.seat == 0:
        print("last words")
        {}
    return seen.first_step(seen.dots)
"""
# One helper is a child, one has a session of its own, and one has lost its parent.
STARTS_HELPERS = """
import os, subprocess, sys

def note(pid):
    with open("helpers", "a") as file:
        print(pid, file=file)

for alone in False, True:
    note(subprocess.Popen(["sleep", "60"], start_new_session=alone).pid)
os.system("sleep 60 & echo $! >> helpers")
"""


def confirmed_result(path):
    text = path.read_text()
    game.verify_replay(text)
    return json.loads(text.splitlines()[-1])["result"]


@pytest.mark.parametrize(
    ("bots", "seats"), [(2, 2), (5, 2), (3, 3), (5, 4), (30, 4), (8, 8), (10, 8)]
)
def test_on_each_maze_everyone_plays_as_often_from_each_seat(bots, seats):
    entrants = [Entrant(str(number), "easy") for number in range(bots)]
    fixtures = schedule(entrants, seats, games=25, seed=7)
    sittings = Counter((f.seed, *sitting) for f in fixtures for sitting in enumerate(f.entrants))
    mazes = {fixture.seed for fixture in fixtures}
    assert (len(sittings), len(set(sittings.values()))) == (len(mazes) * seats * bots, 1)
    assert all(len(set(fixture.entrants)) == seats for fixture in fixtures)
    assert (min(mazes), len(fixtures) >= 25) == (7, True)
    assert sum(fixture.seed < max(mazes) for fixture in fixtures) < 25


def test_a_league_is_the_same_on_any_number_of_cores(programs, tmp_path):
    write_files(tmp_path, {"mine.py": WANDERER, "memory.py": "moves = 0\n"})
    bots = "mine.py", "greedy", "mine.py", "--games", 12, "--round-seconds", 5
    (alone, progress), (shared, _) = programs.league(*bots), programs.league(*bots, "--jobs", 3)
    assert alone == shared
    assert progress.endswith("12 of 12 games\n")
    best, *rest = alone["table"]
    assert best.items() >= {"name": "greedy", "games": 8, "wins": 8, "forfeits": 0}.items()
    assert {row["name"]: row["forfeits"] for row in rest} == {"mine.py": 0, "mine.py #2": 0}
    assert best["rating"] > rest[0]["rating"] >= rest[1]["rating"]
    own = [g for g in alone["games"] if "greedy" in g["players"]]
    total = sum(g["scores"][g["players"].index("greedy")] for g in own)
    assert best["mean_score"] == round(total / 8, 1)


def test_a_library_in_a_venv_beside_the_bot_is_imported_once(programs, tmp_path):
    once = "import sys\nassert not hasattr(sys, 'fragile')\nsys.fragile = True\n"
    bot = "import fragile\npolicy = lambda seen: 'stop'\n"
    write_files(tmp_path, {"fragile-env/fragile.py": once, "mine.py": bot})
    paths = f"{ROOT}{os.pathsep}{tmp_path / 'fragile-env'}"
    report, errors = programs.league("mine.py", "easy", "--games", 2, PYTHONPATH=paths)
    assert [row["forfeits"] for row in report["table"]] == [0, 0], errors


@pytest.mark.parametrize(
    ("mistake", "cause", "shown"),
    [
        ("while True: pass", "took over 1 s for a move", r'last words\n.*\n.*bad.py", line 7'),
        ("1 / 0", "raised ZeroDivisionError", r'last words\n.*\n.*bad.py", line 7'),
        ("sys.exit()", "exited", 'bad.py", line 7'),
        ("os._exit(7)", "exited with code 7", "exited with code 7"),
        ("return 'left'", "raised ValueError", "not 'left'"),
    ],
)
def test_a_faulty_bot_forfeits_that_game_only(programs, tmp_path, mistake, cause, shown):
    (tmp_path / "bad.py").write_text(FAULTY.format(mistake))
    report, errors = programs.league("bad.py", "easy", "--games", 4, "--replays", "games")
    assert (len(re.findall(shown, errors)), errors.count("forfeits game")) == (1, 1), errors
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
def test_three_play_on_without_a_bot_that_forfeits(programs, tmp_path, mode):
    masked = "policy = lambda seen: seen['action_mask'].argmax()\n"
    write_files(tmp_path, {"bad.py": "policy = lambda seen: 1 / 0\n", "net.py": masked})
    options = "--seats", 4, "--mode", mode, "--games", 4, "--arrays", "--replays", "a/b"
    report, errors = programs.league("bad.py", "net.py", "boss", "hard", *options)
    assert errors.count("ZeroDivisionError: ") == 1
    assert [row["forfeits"] for row in report["table"]] == [0, 0, 0, 4]
    results = [confirmed_result(path) for path in (tmp_path / "a/b").glob("*.jsonl")]
    assert [result["reason"] for result in results] == ["time"] * 4
    for played in report["games"]:
        assert played["breakdown"] == confirmed_result(tmp_path / played["replay"])["breakdown"]


def test_eight_play_in_teams_and_a_win_counts_for_each_member(programs, tmp_path):
    (tmp_path / "bad.py").write_text(FAULTY.format("1 / 0"))
    options = "--seats", 8, "--teams", "--games", 8, "--replays", "games", "--final", 1
    report, _ = programs.league("bad.py", "greedy", *["easy", "hard"] * 3, *options)
    wins = Counter()
    for played in report["games"]:
        result, teams = confirmed_result(tmp_path / played["replay"]), played["teams"]
        totals = Counter()
        for team, score in zip(teams, played["scores"], strict=True):
            totals[team] += score
        ahead = [seat for seat, team in enumerate(teams) if totals[team] > totals[1 - team]]
        winners = [seat for seat in ahead if not played["forfeits"][seat]]
        assert (sum(teams), result["reason"], result["winners"]) == (4, "time", winners)
        wins.update(played["players"][seat] for seat in winners)
    assert Counter({row["name"]: row["wins"] for row in report["table"]}) == wins
    assert sum(row["forfeits"] for row in report["table"]) == 1
    assert sum(report["final"]["games"][0]["teams"]) == 4


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("arena hrad easy", "There is no file 'hrad'. A bot is a policy file, a folder of"),
        ("arena easy hard --seats 3", "3 seats take 3 bots"),
        ("arena easy hard --seats 9", "invalid choice"),
        ("arena easy hard --teams", "--teams needs --seats 3 or more"),
        ("arena easy hard --teams --seats 4 --mode tag", "tag has no teams"),
        ("arena easy hard --games 0", "--games: must be a whole number"),
        ("arena easy hard --move-seconds nan", "--move-seconds: must be a number"),
        ("arena easy hard --mode chess", "invalid choice"),
        ("arena easy hard --replays notes.txt", "Cannot use notes.txt"),
        ("arena easy hard --page notes.txt", "ends in .html"),
        ("arena easy hard --page folder.html", "Cannot use folder.html"),
        ("watch absent.jsonl", "No such file"),
        ("watch notes.txt", "not a Pac-Man Duel replay"),
    ],
)
def test_a_mistake_is_one_plain_line(programs, tmp_path, arguments, expected):
    write_files(tmp_path, {"notes.txt": "hello", "folder.html/inside": ""})
    process = programs.start(*arguments.split())
    output, errors = process.communicate(timeout=PATIENCE)
    assert (bool(process.returncode), output, errors.count("\n")) == (True, "", 1), errors
    assert expected in errors


def helpers_in(folder):
    return [int(pid) for pid in (folder / "helpers").read_text().split()]


@pytest.mark.parametrize("third_move", ["pass", "while True: pass"])
def test_no_helper_outlives_its_game(programs, tmp_path, third_move):
    (tmp_path / "mine.py").write_text(STARTS_HELPERS + FAULTY.format(third_move))
    programs.league("mine.py", "easy", "--games", 2)
    assert len(helpers_in(tmp_path)) >= 9
    until(lambda: not any(map(is_running, helpers_in(tmp_path))))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_bot_or_helper_outlives_its_league(programs, tmp_path, how):
    stuck = "open('thinking', 'w').close()\n        while True: pass"
    (tmp_path / "bad.py").write_text(STARTS_HELPERS + FAULTY.format(stuck))
    process = programs.start("arena", "bad.py", "easy", "--move-seconds", 3600, "--jobs", 1)
    until((tmp_path / "thinking").exists)
    family = [child.pid for child in process.children(recursive=True)]
    process.send_signal(how)
    _, errors = process.communicate(timeout=PATIENCE)
    until(lambda: not any(map(is_running, family + helpers_in(tmp_path))))
    assert len(family) >= 2
    assert "Traceback" not in errors


def test_a_disk_that_takes_no_more_leaves_the_table_so_far_and_no_broken_file(programs, tmp_path):
    """The first game is a short forfeit, and the second's replay is too large to be written."""

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    earlier = "games/0002-classic-seed0-bad-vs-easy.jsonl"
    bad = FAULTY.format("1 / 0").replace("seat == 0", "seat == 1")
    write_files(tmp_path, {"bad.py": bad, earlier: "an earlier league's"})
    options = "--games", 6, "--round-seconds", 20, "--replays", "games"
    report, errors = programs.league("bad.py", "easy", *options, before=limit_files, status=1)
    assert report["stopped"] == f"Cannot save {earlier}: File too large."
    assert errors.endswith(f"{report['stopped']} The table has 2 of 6 games.\n")
    assert [row["games"] for row in report["table"]] == [2, 2]
    first, second = report["games"]
    assert confirmed_result(tmp_path / first["replay"])["reason"] == "left"
    assert (second["replay"], (tmp_path / earlier).read_text()) == (None, "an earlier league's")
    left = {str(path.relative_to(tmp_path)) for path in (tmp_path / "games").iterdir()}
    assert left == {first["replay"], first["prints"], earlier}


def test_the_table_names_commands_that_open_the_worst_loss_and_the_final(programs, tmp_path):
    (tmp_path / "idle.py").write_text("policy = lambda seen: 'stop'\n")
    options = "--games", 2, "--round-seconds", 5, "--replays", "r", "--final", 3
    output, _ = programs.run("arena", "idle.py", "hard", *options)
    assert re.match(r"name +games +wins .* rating +±\nhard +2 +2 .*\nidle.py +2 +0 ", output)
    assert re.search(r"\n\nmean points +dot.*\nhard +[1-9].*\nidle.py +0.0\b", output)
    assert re.search(r"Game 2: hard wins, \d+ to 0.\nhard wins the final, 2 to 0.", output)
    worst, final = re.findall(r"python -m clients.watch (.*)", output)
    replays = [worst, *final.split()]
    assert len(replays) == 3

    opened = tmp_path / "opened"
    opened.touch()
    browser = f"sh -c 'echo \"$0\" >> {opened}' %s"
    saved = set((tmp_path / "r").iterdir())
    viewer = programs.start("watch", *replays, BROWSER=browser)
    for number, replay in enumerate(replays, 1):
        if number > 1:
            print(file=viewer.stdin, flush=True)
        links = until(lambda count=number: opened.read_text().split()[count - 1 :])
        [link] = links  # the next one waits for Enter
        with urlopen(link) as page:
            assert f'"name": "{replay.removeprefix("r/")}"' in page.read().decode()
    viewer.send_signal(signal.SIGINT)
    output, errors = viewer.communicate(timeout=PATIENCE)
    assert (link in output, errors, viewer.returncode) == (True, "", 0)
    assert set((tmp_path / "r").iterdir()) == saved
