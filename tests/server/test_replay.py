"""The replay format, and --verify."""

import json
import random
from pathlib import Path

import pytest

from fuzz import mangle, scramble
from game import MODES, BadReplay, verify_replay
from harness import QUICK, run_game
from rooms import record

REPLAY = record(4)
LINES = REPLAY.splitlines()
RELEASED = Path(__file__).parents[1] / "stored" / "replay-1.jsonl"


def with_line(number, old, new):
    assert old in LINES[number - 1]
    return "\n".join([*LINES[: number - 1], LINES[number - 1].replace(old, new), *LINES[number:]])


@pytest.mark.parametrize("mode", MODES)
def test_a_replay_is_a_header_ticks_and_a_result_that_verify(mode):
    text = record(9, mode)
    header, *ticks, last = map(json.loads, text.splitlines())
    assert (header["version"], header["seed"], header["mode"]) == (1, 9, mode)
    assert [player["name"] for player in header["players"]] in (["Zoë", "CPU (normal)"], ["Zoë"])
    assert [tick["state"][0] for tick in ticks] == list(range(1, 301))
    assert [player.score for player in verify_replay(text).players] == last["result"]["scores"]
    assert "secret-key" not in text


def test_four_players_verify_when_one_leaves_and_the_rest_play_on(serve):
    server = serve("--round-seconds", 2, rules=QUICK)
    leader = server.join()
    leader.send("seats", count=4), leader.send("mode", mode="brawl")
    leader.expect("room", mode="brawl")
    _, quitter, _ = (server.join() for _ in range(3))
    quitter.expect("frame", tick=3)
    quitter.send("leave")
    result = leader.result()
    assert (result["reason"], result["places"], result["headline"]) == ("time", [1, 1, 4, 1], "TIE")
    assert verify_replay(server.get(f"/replays/{result['replay']}").text).places() == [1, 1, 4, 1]


def test_a_released_replay_still_verifies():
    assert "Confirmed: 160 ticks of cursed" in run_game("--verify", RELEASED).stdout


@pytest.mark.parametrize("name", ["crowd", "head-start"])
def test_eight_verify_from_before_and_after_the_dots_came_back_sooner(name):
    text = RELEASED.with_stem(f"replay-1-{name}").read_text()
    assert verify_replay(text).tick == 130 and ('["refill"' in text) == (name == "head-start")


@pytest.mark.parametrize("name", ["classic", "tag"])
def test_the_other_released_modes_still_play_tick_for_tick(name):
    assert verify_replay(RELEASED.with_stem(f"replay-1-{name}").read_text()).tick == 400


def test_crlf_a_bom_and_blank_lines_change_nothing(tmp_path):
    (tmp_path / "plain").write_text(REPLAY)
    (tmp_path / "resaved").write_text("\ufeff\r\n" + REPLAY.replace("\n", "\r\n \r\n"))
    plain, resaved = (run_game("--verify", tmp_path / name) for name in ("plain", "resaved"))
    assert (resaved.returncode, resaved.stdout) == (0, plain.stdout)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "not a Pac-Man Duel replay"),
        ("name,score\n", "not a Pac-Man Duel replay"),
        ("[" * 100_000, "not a Pac-Man Duel replay"),
        (REPLAY[:100], "cut short"),
        (REPLAY[:5000], "cut short"),
        ("\n".join(LINES[:-1]), "cut short"),
        ("\n".join([*LINES[:50], LINES[-1]]), "cut short"),
        (with_line(1, '"version":1', '"version":2'), "format version"),
        (with_line(1, '"seed":4', '"seed":5'), "line 1 differs"),
        (with_line(20, '"state":[19,', '"state":[18,'), "line 20 differs"),
        (with_line(20, "{", "{{"), "line 20 is damaged"),
        (with_line(302, '"scores":[', '"scores":[1'), "line 302 differs"),
        (with_line(302, "PLAYER 1 WINS", "PLAYER 2 WINS"), "line 302 differs"),
        (with_line(302, '"places":[1,2]', '"places":[2,1]'), "gives places"),
        (with_line(20, "}", "}" + " " * 70_000), "line 20 is damaged"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(text, cause):
    with pytest.raises(BadReplay, match=cause):
        verify_replay(text)


@pytest.mark.parametrize("name", ["missing", "binary", "."])
def test_the_command_fails_in_one_line(tmp_path, name):
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    run = run_game("--verify", tmp_path / name)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)


def test_fuzzed_files_verify_or_are_refused():
    rng, text, refused = random.Random(1), record(4, length=12), 0
    records = [json.loads(line) for line in text.splitlines()]
    for attempt in range(1000):
        damaged = scramble(text.encode(), rng).decode(errors="replace")
        if attempt % 2:
            line = rng.choice([0, -1, rng.randrange(len(records))])
            changed = records.copy()
            changed[line] = mangle(changed[line], rng)
            damaged = "\n".join(map(json.dumps, changed))
        try:
            verify_replay(damaged)
        except BadReplay:
            refused += 1
    assert refused > 700


@pytest.mark.parametrize("start", ["", LINES[0] + "\n"], ids=["no header", "a header"])
def test_16_mb_of_something_else_is_refused_at_its_first_line(monkeypatch, start):
    parsed = []
    monkeypatch.setattr("game.parse_line", lambda line: parsed.append(line) or json.loads(line))
    with pytest.raises(BadReplay):
        verify_replay(start + "{}\n" * 5_000_000)
    assert len(parsed) == 1 + bool(start)


def test_the_places_after_a_forfeit_are_checked_too(serve):
    server = serve(rules=QUICK)
    one, two = server.join(), server.join()
    two.expect("frame", tick=3), two.send("leave")
    text = server.get(f"/replays/{one.result()['replay']}").text
    assert verify_replay(text).tick >= 3
    with pytest.raises(BadReplay, match="gives places"):
        verify_replay(text.replace('"places":[1,2]', '"places":[2,1]'))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_replay_in_utf_16_is_refused_by_that_name(tmp_path, encoding):
    (file := tmp_path / "saved.jsonl").write_text(RELEASED.read_text(), encoding)
    run = run_game("--verify", file)
    assert run.returncode == 1 and "UTF-16" in run.stdout + run.stderr
