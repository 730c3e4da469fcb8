"""A real server keeps every round that was played, under the right name, whatever happens."""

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
    assert entries(serve().join()) == [("", 9, 0)]


def test_records_follow_a_change_made_while_disconnected(serve):
    server = serve("--seed", 3, rules=SHORT, fault="python_3_15")
    player = scores_9(server, name="Old", picture="A" * 4096)
    player.result(), player.close()
    until(lambda: not server.health()["sockets"])
    player = server.join(token=TOKEN, name="New")
    (row,) = until(lambda: [row for row in board(server.join(watch=True)) if row["name"] == "New"])
    assert (row["picture"], row["best"], board(player)[0]["you"]) == ("", 9, 1)


@pytest.mark.parametrize("second_token, wins", [(TOKEN, 0), ("u" * 20, 1)])
def test_a_score_is_under_its_own_name_and_beating_your_own_browser_is_no_win(
    serve, second_token, wins
):
    server = serve("--seed", 3, rules=SHORT)
    ann, bob = server.join(token=TOKEN, name="Ann"), server.join(token=second_token, name="Bob")
    ann.expect("round")
    ann.send("input", steer="R")
    assert ann.result()["bests"] == [9, 0]
    assert entries(bob) == [("Ann", 9, wins)]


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
    assert entries(serve().join()) == [(expected, 9, 0)]


def test_a_tab_that_only_watched_takes_no_score_to_its_new_name(serve):
    server = serve("--seed", 3, rules=SHORT)
    player = scores_9(server, name="Sam")
    player.result()
    watcher = server.join(token=TOKEN, name="Sam", watch=True)
    for tab, name in [(player, "Ann"), (watcher, "Bob")]:
        tab.send("profile", name=name)
        tab.expect(
            "room", lambda room, name=name: name in [each["name"] for each in room["people"]]
        )
    server.stop()
    assert entries(serve().join()) == [("Sam", 9, 0)]


def test_a_forfeit_in_the_first_seconds_is_no_win_and_other_lengths_set_no_records(serve):
    for options, expected in [(("--round-seconds", 80), []), ((), [("Ann", 9, 0)])]:
        server = serve("--seed", 3, *options, rules=QUICK)
        ann, bob = server.join(token=TOKEN, name="Ann"), server.join(token="u" * 20)
        ann.expect("round")
        ann.send("input", steer="R")
        bob.expect("frame", tick=9)
        bob.send("leave")
        assert (ann.result()["winner"], entries(ann)) == (0, expected)


def test_a_crash_while_writing_leaves_no_file_under_a_final_name(serve):
    server = serve(rules=SHORT, fault="crash_while_writing")
    server.join().send("solo")
    assert server.process.wait(20) == 9
    assert [path.suffix for path in (server.data / "replays").iterdir()] == [".part"]


def test_a_result_that_was_shown_survives_kill_9(serve):
    server = serve("--seed", 3, rules=SHORT, fault="slow_disk")
    scores_9(server).result()
    server.stop(signal.SIGKILL)
    again = serve()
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
