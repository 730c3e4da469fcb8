"""A class's beginning: the starter bot, a folder of entries, prints, and the boss."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from teacher import write_files

import game
from clients.agent import greedy
from clients.common.console import command_line
from clients.common.offline import OfflineRound, seat_for
from clients.league.entries import gather
from clients.league.prints import GAME_BYTES, MOVE_BYTES, read_prints
from clients.observation import Tracker
from clients.policy import boss

EATER = "def policy(seen):\n    return seen.first_step(seen.dots)\n"
CHATTY = """
import io, logging, sys
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
logging.basicConfig(format="%(message)s")
print("loaded")

def policy(seen):
    if seen.tick == 2:
        print("Zoë\\x1b[2J", "at", seen.tick, end="")
    if seen.tick == 3:
        logging.error("two\\r\\nlines")
    if seen.tick > 3:
        print("x" * 5000)
    return seen.first_step(seen.dots)
"""


def test_the_starter_bot_beats_easy_by_the_command_that_it_prints(programs, tmp_path):
    advice, _ = programs.run("starter", "my bot.py")
    arguments = shlex.split(re.search("python -m clients.arena (.*)", advice)[1])
    report, _ = programs.league(*arguments, "--round-seconds", 10)
    assert report["table"][0].items() >= {"name": "my bot.py", "wins": 4}.items()

    (tmp_path / "my bot.py").write_text("an evening's work")
    _, errors = programs.run("starter", "my bot.py", status=1)
    assert "is there already" in errors
    assert (tmp_path / "my bot.py").read_text() == "an evening's work"


def test_a_folder_gives_a_bot_for_each_entry_and_a_reason_for_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bots = {
        "ann": "ann/mine.py",
        "Ben Ode": "Ben Ode.PY",
        "Zoë": "Zoe\u0308/unpacked/project/pac.py",
        "cy": "cy/bot.py",
        "in/hard.py": "hard.py",
        "odd\ufffd[2J name": "odd\x1b[2J\nname.py",
    }
    spares = ["ann/old/mine.py", "cy/second try.py", "two/a.py", "two/b.py"]
    litter = ["__MACOSX/ann/._mine.py", ".hidden.py", "__pycache__/x.py", "cy/venv/lib/x.py"]
    others = [
        "ann/brain.py",
        "cy/venv/pyvenv.cfg",
        "Thumbs.db",
        "notes.pdf",
        "dan.zip",
        "eve/a.doc",
    ]
    write_files(tmp_path / "in", dict.fromkeys([*bots.values(), *spares, *litter], EATER))
    write_files(tmp_path / "in", dict.fromkeys(others, ""))
    (tmp_path / "in/gone.py").symlink_to("nowhere")
    entrants, left_out = gather(["in", "hard"])
    files = {name: str(tmp_path / "in" / file) for name, file in bots.items()}
    assert {each.name: each.source for each in entrants} == files | {"hard": "hard"}
    assert {each.name: each.cause for each in left_out} == {
        "dan.zip": "is an archive, which must be unpacked first",
        "eve": "has no .py file",
        "gone.py": "is a link to a file that is not there",
        "notes.pdf": "is neither a .py file nor a folder",
        "two": "has a policy in each of a.py, b.py. Keep one, or name only one mine.py",
    }


def test_an_entry_that_does_not_load_is_one_message_and_plays_no_game(programs, tmp_path):
    files = {
        "ann/mine.py": "from brain import policy\n",
        "ann/brain.py": "WAY = open('way.txt').read()\npolicy = lambda seen: WAY\n",
        "ann/way.txt": "stop",
        "ben.py": "\ufeff" + EATER.replace("\n", "\r\n"),
        "typo/mine.py": "def policy(seen)\n",
        "typo/other.py": "",
        "blind.py": "def policy():\n    return 'U'\n",
        "helpers.py": "",
    }
    write_files(tmp_path / "in", files)
    report, errors = programs.league("in", "greedy", "--games", 6, "--final", 1)
    forfeits = {row["name"]: row["forfeits"] for row in report["table"]}
    assert forfeits == {"greedy": 0, "ben": 0, "ann": 0}
    assert [each["name"] for each in report["left_out"]] == ["blind", "helpers", "typo"]
    for message in "SyntaxError: ", "must take one argument", "has no function named policy":
        assert errors.count(message) == 1
    assert (report["final"]["players"], report["final"]["champions"]) == (["ben", "ann"], ["ben"])


def test_prints_are_kept_by_tick_within_bounds_and_cost_nothing(programs, tmp_path):
    (tmp_path / "mine.py").write_text(CHATTY)
    arguments = "mine.py", "easy", "--games", 2, "--round-seconds", 15, "--replays", "games"
    report, errors = programs.league(*arguments)
    assert errors == "1 of 2 games\n2 of 2 games\n"
    for played in report["games"]:
        assert played["forfeits"] == [None, None]
        lines = read_prints(tmp_path / played["prints"])
        assert [(tick, text) for tick, _, text in lines[:6]] == [
            (0, "loaded"),
            (2, "Zoë\ufffd[2J at 2"),
            (3, "two"),
            (3, "lines"),
            (4, "x" * MOVE_BYTES),
            (4, "[3001 more bytes were not kept]"),
        ]
        assert lines[-1].text == "[a game keeps 200 kB of prints, and no more]"
        assert (tmp_path / played["prints"]).stat().st_size < GAME_BYTES + 2 * MOVE_BYTES

    (tmp_path / "mine.py").write_text(EATER)
    programs.league(*arguments)
    assert not list(tmp_path.glob("games/*.txt"))  # they were of the games that these replace


@pytest.mark.parametrize(
    ("platform", "path", "expected"),
    [
        ("win32", r"games\0001-Zoë.jsonl", r"games\0001-Zoë.jsonl"),
        ("win32", r"C:\Year 9's & co\1.jsonl", '"C:\\Year 9\'s & co\\1.jsonl"'),
        ("linux", "my $games/1.jsonl", "'my $games/1.jsonl'"),
        ("linux", "-games/1.jsonl", "./-games/1.jsonl"),
    ],
)
def test_a_printed_command_is_quoted_for_its_systems_shell(monkeypatch, platform, path, expected):
    file = Path(path)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        command = command_line("watch", file)
    assert command == f"python -m clients.watch {expected}"


def scores_of(mode, policies):
    seats = tuple(seat_for(seat, "") for seat in range(len(policies)))
    offline = OfflineRound(game.Match(0, mode, seats))
    tracker = Tracker(offline.setup)
    while offline.round.tick < 300:
        steers = {seat: policy(tracker.observe(seat)) for seat, policy in enumerate(policies)}
        tracker.advance(json.loads(offline.step(steers)))
    return [player.score for player in offline.round.players]


@pytest.mark.parametrize("mode", ["classic", "cursed"])
def test_the_boss_outscores_greedy_over_both_seats_of_a_maze(mode):
    """`tests/run bench arena --boss` measures by how much."""
    first, second = scores_of(mode, [boss.policy, greedy]), scores_of(mode, [greedy, boss.policy])
    assert first[0] + second[1] > first[1] + second[0]


def test_the_boss_plays_alone_too():
    assert scores_of("arcade", [boss.policy])[0] > 200


def test_the_league_says_which_of_two_files_plays_and_names_utf_16(programs, tmp_path):
    files = ["ann/mine.py", "ann/mine_v2.py", "bo/mine.py", "bo/notes.py"]
    write_files(tmp_path / "in", dict.fromkeys(files, EATER) | {"bo/notes.py": ""})
    (tmp_path / "in/bo/mine.py").write_text(EATER, "utf-16")
    report, errors = programs.league("in", "easy", "--games", 2, "--round-seconds", 1)
    assert "ann plays mine.py, and not mine_v2.py." in errors and "saved as UTF-16" in errors
    assert [each["name"] for each in report["left_out"]] == ["bo"]


def test_every_command_takes_a_tilde_for_the_home_folder(programs, tmp_path):
    home = tmp_path / "home"
    (home / "class").mkdir(parents=True)
    programs.run("starter", "~/class/ann.py", HOME=str(home))
    (home / "class/ann.py").write_text(CHATTY)
    options = "--games", 2, "--replays=~/games", "--page=~/results.html"
    report, _ = programs.league("~/class", "~/class/ann.py", *options, HOME=str(home))
    assert [row["forfeits"] for row in report["table"]] == [0, 0]
    assert {path.name for path in home.iterdir()} == {"class", "games", "results.html"}
    replay = min((home / "games").glob("*.jsonl")).name
    assert programs.link_to(f"~/games/{replay}", HOME=str(home))
    assert not (tmp_path / "~").exists()
