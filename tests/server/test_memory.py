"""What outlasts a restart, and what only the host may do."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from game import MERGE, Person, Question, Store, change_of, verify_replay
from harness import NO_GHOSTS, QUICK, ranked, run_game, until
from records import ONE, STORED, TWO, alone, board, duel, save

VERIFIABLE = QUICK | ranked(1)
SHORT = VERIFIABLE | NO_GHOSTS
ANN, BOB = {"token": "a" * 20, "name": "Ann"}, {"token": "b" * 20, "name": "Bob"}
STRANGER = {"Host": "game.test"}


def ann_beats_bob(server, ann=ANN):
    players = server.join(**ann), server.join(**BOB)
    players[0].expect("round"), players[0].send("input", steer="R")
    return *players, players[0].result()


def voices(client):
    client.send("directory")
    return {each["name"]: each["voice"] for each in client.expect("directory")["people"]}


@pytest.mark.parametrize("how", ["kill -9", "everyone leaves"])
@pytest.mark.parametrize("answer, wins", [("carry-on", [1, 0]), ("new-night", [])])
def test_a_rooms_settings_standings_and_series_come_back(serve, how, answer, wins):
    server = serve("--seed", 3, rules=SHORT | {"grace_ticks": 1, "result_ticks": 900})
    ann = server.join(**ANN)
    ann.send("series", wins=3), ann.send("shuffle", on=True), ann.expect("room", shuffle=True)
    server.join(**BOB)
    ann.expect("round"), ann.send("input", steer="R")
    mode = ann.expect("room", phase="result")["mode"]
    if how == "kill -9":
        server.stop(signal.SIGKILL)
        server = serve(rules=SHORT)
    else:
        for client in server.clients:
            client.close()
        until(lambda: not server.health()["rooms_in_memory"])
    bob, _ = server.join(**BOB, ask_me=True), server.join(**ANN)
    room = bob.expect("room", crowd=2)
    assert [room[key] for key in ("undecided", "series", "shuffle", "mode")] == [
        True,
        3,
        True,
        mode,
    ]
    bob.send(answer)
    room = bob.expect("room", phase="countdown")
    assert [standing["series"] for standing in room["standings"]] == wins


def test_a_program_is_not_asked_whether_to_carry_on(serve):
    server = serve("--seed", 3, rules=SHORT)
    ann_beats_bob(server), server.stop()
    ann, *_ = ann_beats_bob(serve("--seed", 3, rules=SHORT))
    ann.send("records")
    (pair,) = ann.expect("records")["rivals"]
    assert dict(zip(pair["labels"], pair["wins"], strict=True)) == {"Ann": 2, "Bob": 0}


def test_only_so_many_rooms_are_remembered_and_those_that_were_played_in_go_last(serve):
    server = serve("--seed", 3, rules=SHORT, limits={"MAX_NIGHTS": 2})
    ann_beats_bob(server)
    for room in "abc":
        visitor = server.join(f"room={room}")
        visitor.send("seats", count=4), visitor.expect("room", lambda it: len(it["seats"]) == 4)
    server.stop()
    with closing(sqlite3.connect(server.data / "records.sqlite3")) as db:
        assert sorted(db.execute("SELECT name FROM rooms")) == [("c",), ("main",)]


def test_a_damaged_night_is_reported_and_the_room_starts_afresh(serve):
    server = serve()
    server.stop()
    with closing(sqlite3.connect(server.data / "records.sqlite3")) as db, db:
        db.execute("INSERT INTO rooms VALUES ('main', '{\"everyone\": true', 1)")
    server = serve()
    assert server.join().expect("room")["seats"] == [1, None]
    assert "starts afresh" in server.errors


def test_admission_lasts_as_long_as_the_pin_does_and_the_hosts_link_for_good(serve):
    first = serve("--pin", "482913")
    cookie = first.get("/?pin=482913", STRANGER).headers["Set-Cookie"]
    assert "Max-Age" in cookie
    statuses, server = [], first
    for options in [(), ("--pin", "482913"), ("--pin", "111111"), ("--pin", "482913")]:
        server.stop()
        server = serve(*options, port=first.port)
        statuses.append(server.get("/", STRANGER | {"Cookie": cookie.partition(";")[0]}).status)
        assert server.host_key == first.host_key
    assert statuses == [403, 200, 403, 403]
    assert (server.data / "secrets.json").stat().st_mode & 0o077 == 0


def test_nobody_but_the_host_has_the_hosts_powers_and_nothing_shared_carries_the_key(serve):
    server = serve("--seed", 3, "--url", "https://p.hle.world", rules=SHORT)
    host, bob, result = ann_beats_bob(server, ANN | {"host": server.host_key})
    pretender = server.join(token="c" * 20, host="x" * 22, watch=True)
    ann, own = voices(bob)["Ann"], voices(bob)["Bob"]
    pretender.send("ask", voice=ann)
    (request,) = host.expect("requests", lambda it: it["requests"])["requests"]
    for client in (bob, pretender):
        for kind in ("lead", "rename", "merge", "forget", "answer"):
            client.send(kind, voice=ann, into=own, name="X", id=request["id"], yes=True)
            assert client.expect("error")["message"] == "Only the host can do that."
    host.send("leader", id=2), bob.expect("room", leader=2), bob.send("remove", id=1)
    assert bob.expect("error")["message"] == "The host cannot be removed."
    host.send("link")
    texts = [server.get(path).text for path in ("/", f"/replays/{result['replay']}", "/healthz")]
    assert server.host_key not in str([texts, host.expect("link"), bob.welcome])


def test_a_forgotten_person_is_in_no_room_record_replay_or_file_and_cannot_be_brought_back(serve):
    server = serve("--seed", 3, rules=VERIFIABLE)
    rude, bob = server.join(token="a" * 20, name="Zoë", picture="Q" * 4096), server.join(**BOB)
    me = rude.expect("people")["here"][0]
    rude.send("chat", text="boo"), rude.expect("frame", tick=3), rude.send("leave")
    name, old_name = bob.result()["replay"], "20261231-045120-f2c0e5e1.jsonl"
    (server.data / "replays" / old_name).write_bytes((STORED / "replay-1.jsonl").read_bytes())
    host = server.join(host=server.host_key, watch=True)
    host.send("forget", voice=voices(host)["Zoë"])
    bob.expect("forgotten")
    for _ in range(2):
        again = server.join(token="a" * 20, person=me["person"], name="Zoë", watch=True)
        replays = [server.get(f"/replays/{each}").text for each in (name, old_name)]
        records = server.get("/records?mode=classic").text
        assert not re.search(
            "Zoë|QQQQ", str([again.welcome, again.expect("room"), replays, records])
        )
        assert [verify_replay(text).tick > 0 for text in replays] == [True, True]
        server.stop()
        server = serve(rules=SHORT)
    assert not re.search("Zoë|QQQQ".encode(), (server.data / "records.sqlite3").read_bytes())


def test_two_who_are_merged_are_one_in_the_room_and_from_both_browsers(serve):
    server = serve("--seed", 3, rules=SHORT)
    old, bob, result = ann_beats_bob(server)
    old.send("leave"), bob.expect("room", seats=[None, 2])
    new = server.join(token="c" * 20, name="Annie")
    new.expect("round", ids=[3, 2]), new.send("input", steer="R"), new.expect("frame", tick=10)
    new.result()
    host = server.join(host=server.host_key, watch=True)
    known = voices(host)
    host.send("merge", voice=known["Annie"], into=known["Ann"])
    room = bob.expect("room", lambda room: any(each["wins"] == 2 for each in room["standings"]))
    assert [standing["name"] for standing in room["standings"]] == ["Ann", "Bob"]
    server.stop()
    server = serve(rules=SHORT)
    for token in ("a" * 20, "c" * 20):
        client = server.join(f"room={token}", token=token, name="Ann")
        client.send("records")
        assert len(client.expect("records")["recent"]) == 2
    assert (
        json.loads(server.get(f"/replays/{result['replay']}").text.split("\n")[0])["labels"][0]
        == "Ann"
    )


def test_a_merge_keeps_the_higher_best_with_its_replay_and_adds_up_wins(tmp_path):
    store, twin = Store(tmp_path), Person("c" * 64, "Twin")
    rounds = [duel(10, 0), duel(30, 0, one=twin), duel(0, 1, one=twin), duel(5, 0, two=twin)]
    for jobs in rounds:
        winner, loser = sorted(jobs[1:], key=lambda score: not score.won)
        jobs[1:] = [winner._replace(beat=[loser.person]), loser]
    saved = save(store, *rounds, alone(twin, 7))
    store.save([change_of(twin, *MERGE, into=ONE.id)])
    records = store.read_records(Question(ONE.id))
    assert board(store) == [("One", 30, 3), (TWO.name, 1, 1)]
    assert (records["boards"]["classic"][0]["replay"], board(store, group="solo")) == (
        saved[1].replay,
        [("One", 7, 0)],
    )
    assert ([pair["wins"] for pair in records["rivals"]], len(records["recent"])) == ([[2, 1]], 6)


def test_a_streak_is_the_days_in_a_row_up_to_today_or_yesterday(tmp_path):
    store = Store(tmp_path)
    saved = save(
        store,
        *(
            alone(ONE, 1, mode="daily", seed=day)
            for day in (20261228, 20261230, 20261231, 20270101)
        ),
    )
    assert [each.streak for each in saved] == [1, 1, 2, 3]
    assert [
        store.read_records(Question(ONE.id, today=day))["streak"] for day in (20270102, 20270103)
    ] == [3, 0]


def test_a_backup_of_a_running_game_restores_it(serve, tmp_path):
    server = serve("--seed", 3, rules=SHORT)
    *_, result = ann_beats_bob(server)
    runs = [run_game("--data", server.data, "--backup", tmp_path / "copy") for _ in range(2)]
    assert ["1 new replays" in runs[0].stdout, "0 new replays" in runs[1].stdout] == [True, True]
    assert re.search(
        rf"(?m)^\d{{4}}-\d\d-\d\d .*classic, 9 to 0 .*{result['replay']}$", server.output
    )
    restored = serve("--data", tmp_path / "copy", rules=SHORT)
    assert restored.join(**ANN).expect("room")["standings"][0]["wins"] == 1
    assert (restored.get(f"/replays/{result['replay']}").status, restored.host_key) == (
        200,
        server.host_key,
    )
    assert (
        "no records" in run_game("--data", tmp_path / "none", "--backup", tmp_path / "copy").stderr
    )


def test_a_relaxed_room_has_bests_of_its_own_and_its_replay_verifies(serve):
    server = serve("--seed", 3, rules=VERIFIABLE)
    ann = server.join(**ANN)
    ann.send("relaxed", on=True), ann.send("solo")
    assert ann.expect("round")["rules"]["tick_ms"] == 1000 / 7
    ann.send("input", steer="R")
    assert verify_replay(server.get(f"/replays/{ann.result()['replay']}").text).tick == 7
    boards = [
        json.loads(server.get(f"/records?mode=classic&pace={pace}").text)
        for pace in ("normal", "relaxed")
    ]
    assert [[row["best"] for row in each["boards"]["classic"]] for each in boards] == [[], [7]]
