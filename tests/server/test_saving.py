"""A real server keeps every round that was played, under the right name, whatever happens."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from game import verify_replay
from harness import NO_GHOSTS, QUICK, ranked, until

TOKEN = "t" * 20
SHORT = QUICK | NO_GHOSTS | ranked(1)


def scores_9(server, **hello):
    """Starts a solo round, and eats seed 3's top corridor."""
    player = server.join(token=TOKEN, **hello)
    player.send("solo")
    player.expect("round")
    player.send("input", steer="R")
    player.expect("frame", tick=9)
    return player


def board(client):
    client.send("records")
    return client.expect("records")["boards"]["classic"]


def entries(client):
    return [(row["name"], row["best"], row["wins"]) for row in board(client)]


@pytest.mark.parametrize("ending", ["duel", "leave", "close", signal.SIGTERM, signal.SIGHUP])
def test_a_round_keeps_its_best_and_replay_however_it_ends(serve, ending):
    server = serve("--seed", 3, rules=QUICK | {"grace_ticks": 1})
    player = scores_9(server)
    if isinstance(ending, signal.Signals):
        server.stop(ending)
    elif ending == "close":
        player.close()
    else:
        server.join()
        player.send(ending)
    until(lambda: list(server.data.glob("replays/*.jsonl")))
    server.stop()
    again = serve()
    (row,) = board(again.join())
    assert (
        row["best"]
        == verify_replay(again.get(f"/replays/{row['replay']}").text).players[0].score
        == 9
    )


@pytest.mark.parametrize("then", ["wait", "stop"])
def test_a_save_that_met_a_lock_is_tried_again(serve, then):
    server = serve(
        "--seed", 3, rules=SHORT, limits={"RETRY_SECONDS": 0.2 if then == "wait" else 99}
    )
    with closing(sqlite3.connect(server.data / "records.sqlite3")) as other:
        other.execute("BEGIN EXCLUSIVE")
        player = scores_9(server)
        assert "database is locked" in player.result()["problem"]
    if then == "wait":
        player.expect("room", lambda room: room["result"]["bests"] == [9], problem="")
    server.stop()
    assert entries(serve(rules=SHORT).join()) == [("", 9, 0)]


def test_records_follow_a_programs_picture_and_a_profile_changes_only_what_it_has(serve):
    server = serve("--seed", 3, rules=SHORT, fault="python_3_15")
    player = scores_9(server, name="Old", picture="A" * 4096)
    player.result(), player.close()
    until(lambda: not server.health()["sockets"])
    player = server.join(token=TOKEN, name="Old", picture="B" * 4096)
    player.send("profile", name="New")
    (row,) = until(lambda: [row for row in board(server.join(watch=True)) if row["name"] == "New"])
    assert (row["picture"], row["best"], board(player)[0]["you"]) == ("B" * 4096, 9, 1)


def test_a_win_over_another_person_counts_in_one_browser_too(serve):
    server = serve("--seed", 3, rules=SHORT)
    ann, bob = server.join(token=TOKEN, name="Ann"), server.join(token=TOKEN, name="Bob")
    ann.expect("round")
    ann.send("input", steer="R")
    assert ann.result()["bests"] == [9, 0]
    assert entries(bob) == [("Ann", 9, 1)]


def test_a_score_stays_with_its_person_when_someone_else_takes_over_and_after_a_restart(serve):
    server = serve("--seed", 3, rules=SHORT)
    page = scores_9(server, name="Bob")
    page.result()
    page.send("person", name="Cat")
    (bob,) = page.expect("people")["others"]
    assert [(row["name"], row["you"]) for row in board(page)] == [("Bob", 0)]
    server.stop()
    again = serve(rules=SHORT).join(token=TOKEN, person=bob["person"], name="A stale name")
    assert again.expect("people")["here"][0]["name"] == "Bob"
    assert [(row["name"], row["you"]) for row in board(again)] == [("Bob", 1)]


def test_a_history_is_only_for_the_token_that_has_its_person_and_never_for_a_ticket(serve):
    server = serve("--seed", 3, rules=SHORT)
    player = scores_9(server)
    voice = player.expect("room", phase="result")["people"][0]["voice"]
    path = f"/records?mode=classic&voice={voice}&ticket={player.welcome['ticket']}"
    replies = [server.get(path, {"Player-Token": token}) for token in ("", "u" * 20, TOKEN)]
    assert [len(json.loads(reply.text)["recent"]) for reply in replies] == [0, 0, 1]


@pytest.mark.parametrize("name", ["", "Sam"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("winner, steer, expected", [(0, "R", "Ann"), (1, "L", "Bob")])
def test_tabs_that_played_under_one_name_keep_their_own_scores_when_they_take_two(
    serve, name, order, winner, steer, expected
):
    server = serve("--seed", 3, rules=SHORT)
    tabs = [server.join(token=TOKEN, name=name) for _ in range(2)]
    tabs[winner].expect("round")
    tabs[winner].send("input", steer=steer)
    assert tabs[winner].result()["bests"][winner] == 9
    for tab, own in [*zip(tabs, ["Ann", "Bob"], strict=True)][::order]:
        tab.send("profile", name=own)
        tab.expect("player", name=own)
    server.stop()
    assert entries(serve(rules=SHORT).join()) == [(expected, 9, 1)]


def test_records_follow_a_rename_whatever_else_the_browser_has_open(serve):
    server = serve("--seed", 3, rules=SHORT)
    player = scores_9(server, name="Sam")
    player.result()
    server.join(token=TOKEN, big_screen=True)
    elsewhere = server.join("room=den", token=TOKEN, name="Sam")
    watcher = server.join(token=TOKEN, name="Sam", watch=True)
    for tab, name in [(player, "Ann"), (watcher, "Bob")]:
        tab.send("profile", name=name)
        tab.expect("people", lambda people, name=name: people["here"][0]["name"] == name)
    elsewhere.expect("room", lambda room: room["people"][0]["name"] == "Ann")
    server.stop()
    assert entries(serve(rules=SHORT).join()) == [("Ann", 9, 0)]


def test_a_forfeit_in_the_first_seconds_is_no_win_and_other_lengths_set_no_records(serve):
    for options, expected in [(("--round-seconds", 80), []), ((), [("Ann", 9, 0)])]:
        server = serve("--seed", 3, *options, rules=QUICK)
        ann, bob = server.join(token=TOKEN, name="Ann"), server.join(token="u" * 20)
        ann.expect("round")
        ann.send("input", steer="R")
        bob.expect("frame", tick=9)
        bob.send("leave")
        assert (ann.result()["winner"], entries(ann)) == (0, expected)
        server.stop()


def test_a_crash_while_writing_leaves_no_file_under_a_final_name(serve):
    server = serve(rules=SHORT, fault="crash_while_writing")
    server.join().send("solo")
    assert server.process.wait(20) == 9
    assert [path.suffix for path in (server.data / "replays").iterdir()] == [".part"]


def test_a_result_that_was_shown_survives_kill_9(serve):
    server = serve("--seed", 3, rules=SHORT, fault="slow_disk")
    scores_9(server).result()
    server.stop(signal.SIGKILL)
    again = serve(rules=SHORT)
    (row,) = board(again.join())
    assert (row["best"], again.get(f"/replays/{row['replay']}").status) == (9, 200)


def test_ticks_go_on_while_a_write_hangs(serve):
    player = scores_9(serve(rules=SHORT, fault="hung_disk"))
    assert "not saved yet" in player.result()["problem"]
    assert player.result()["replay"]


def test_the_game_plays_and_says_so_when_it_cannot_save(serve, tmp_path):
    (tmp_path / "data").write_text("a file where the folder should be")
    server = serve(rules=SHORT)
    assert "not being saved" in scores_9(server).result()["problem"]
    server.stop()
    assert "not being saved" in server.errors and "could not be made, and are lost" in server.errors


def test_a_disk_that_was_unusable_at_the_start_recovers_and_every_room_is_told(serve, tmp_path):
    (tmp_path / "data").touch()
    server = serve(limits={"RETRY_SECONDS": 0.1})
    clients = [server.join(f"room={room}", watch=True) for room in "ab"]
    assert all("not being saved" in client.expect("room")["problem"] for client in clients)
    (tmp_path / "data").unlink()
    for client in clients:
        client.expect("room", problem="")
    assert board(clients[0]) == []
    (tmp_path / "data" / "records.sqlite3").write_text("not a database, but a letter")
    clients[0].send("series", wins=3)
    clients[1].expect("room", lambda room: "not a database" in room["problem"])


def test_the_game_stops_and_says_why_if_its_writer_dies(serve):
    server = serve(rules=SHORT, fault="broken_writer")
    server.may_fail = True
    server.join().send("series", wins=3)
    assert server.process.wait(20) == 1
    assert "ZeroDivisionError" in server.errors
