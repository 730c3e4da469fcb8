"""What outlasts a restart, and what only the host may do."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from game import Question, Store, verify_replay
from harness import NO_GHOSTS, QUICK, ranked, until
from records import ONE, STORED, alone, save, stored

VERIFIABLE = QUICK | ranked(1)
SHORT = VERIFIABLE | NO_GHOSTS
ANN, BOB = {"token": "a" * 20, "name": "Ann"}, {"token": "b" * 20, "name": "Bob"}
STORED_KINDS = (".jsonl", ".sqlite3", ".json")  # the rest come and go while the game writes
STRANGER = {"Host": "game.test"}


def ann_beats_bob(server, ann=ANN):
    players = server.join(**ann), server.join(**BOB)
    players[0].expect("round"), players[0].send("input", steer="R")
    return *players, players[0].result()


def holding(folder, pattern):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix in STORED_KINDS)
    return [path.name for path in files if re.search(pattern.encode(), path.read_bytes())]


def voices(client):
    client.send("directory")
    return {each["name"]: each["voice"] for each in client.expect("directory")["people"]}


@pytest.mark.parametrize("how", ["kill -9", "everyone leaves"])
def test_a_rooms_settings_standings_and_series_come_back_and_carry_on(serve, how):
    server = serve("--seed", 3, rules=SHORT | {"grace_ticks": 1})
    ann = server.join(**ANN)
    ann.send("series", wins=3), ann.send("shuffle", on=True), ann.expect("room", shuffle=True)
    server.join(**BOB)
    ann.expect("round"), ann.send("input", steer="R"), ann.result()
    if how == "kill -9":
        server.stop(signal.SIGKILL)
        server = serve(rules=SHORT)
    else:
        for client in server.clients:
            client.close()
        until(lambda: not server.health()["rooms_in_memory"])
    bob = server.join(**BOB)
    room = bob.expect("room")
    assert [room[key] for key in ("series", "shuffle", "starts_in")] == [3, True, 10]
    server.join(**ANN)
    room = bob.expect("room", phase="countdown")
    assert [standing["series"] for standing in room["standings"]] == [1, 0]


@pytest.mark.parametrize("room, series", [("open", [2, 1, 0]), ("won", [0, 0, 0])])
def test_a_room_stored_with_seats_keeps_its_standings_open_series_and_other_settings(
    serve, tmp_path, room, series
):
    (tmp_path / "data").mkdir()
    stored(tmp_path / "data", 5)
    server = serve()
    view = server.join(f"room={room}", watch=True).expect("room")
    rows = [(each["name"], each["wins"], each["points"]) for each in view["standings"]]
    assert rows == [("Zoë", 4, 2100), ("Greedy", 3, 1800), ("CPU (keen)", 0, 900)]
    assert [each["series"] for each in view["standings"]] == series
    settings = [view[key] for key in ("mode", "length", "series", "level")]
    switches = [view[key] for key in ("teams", "shuffle", "relaxed", "head_start")]
    assert (settings, switches) == (["brawl", 600, 3, "keen"], [True] * 4)
    assert (view["seats"], view["cpus"], server.errors) == ([None, None], [], "")


def test_a_rivalry_goes_on_after_a_restart(serve):
    server = serve("--seed", 3, rules=SHORT)
    ann_beats_bob(server), server.stop()
    ann, *_ = ann_beats_bob(serve("--seed", 3, rules=SHORT))
    ann.send("records")
    (pair,) = ann.expect("records")["rivals"]
    assert dict(zip(pair["labels"], pair["wins"], strict=True)) == {"Ann": 2, "Bob": 0}


def test_only_so_many_rooms_are_remembered_and_those_that_were_played_in_go_last(serve):
    server = serve("--seed", 3, rules=SHORT, limits={"MAX_STORED_ROOMS": 2})
    ann_beats_bob(server)
    for room in "abc":
        visitor = server.join(f"room={room}")
        visitor.send("series", wins=3), visitor.expect("room", series=3)
        server.join(f"room={room}"), visitor.expect("round")
        visitor.send("leave"), visitor.result()
    server.stop()
    with closing(sqlite3.connect(server.data / "records.sqlite3")) as db:
        assert sorted(db.execute("SELECT name FROM rooms")) == [("c",), ("main",)]


def test_whatever_is_wrong_with_a_stored_room_it_is_reported_and_starts_afresh(serve):
    server = serve("--seed", 3, rules=SHORT)
    ann_beats_bob(server), server.stop()
    with closing(sqlite3.connect(server.data / "records.sqlite3")) as db, db:
        (sound,) = db.execute("SELECT night FROM rooms").fetchone()
        changes = [('"wins": 1', "1e999"), ('"in_teams": false', "[]"), ('"mode": "classic"', "{}")]
        changes += [('"look": 0', "NaN"), ('"series": 0', "-1"), ('"seconds": null', "7")]
        assert all(old in sound for old, _ in changes)
        texts = [sound.replace(old, f"{old.split()[0]} {new}") for old, new in changes]
        texts += [None, b"\xff", 7, sound[:50], "[" * 10**5]
        db.executemany("INSERT INTO rooms VALUES (?, ?, 1)", enumerate(texts))
    server = serve()
    for number in range(len(texts)):
        room = server.join(f"room={number}").expect("room")
        assert (room["seats"], room["standings"]) == ([1, None], [])
    server.stop()  # a thread writes the log, and has finished by then
    assert server.errors.count("starts afresh") == len(texts)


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
    ann = voices(host)["Ann"]
    for client in (bob, pretender):
        for kind in ("lead", "rename", "forget", "link", "directory"):
            client.send(kind, voice=ann, name="X")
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
    host, far = server.join(host=server.host_key, watch=True), server.join("room=far")
    host.send("forget", voice=voices(host)["Zoë"])
    assert "Zoë" not in str([bob.expect("player", seat=0), far.expect("forgotten")])
    assert "Zoë" not in str(bob.expect("room"))
    until(lambda: not holding(server.data, "Zoë|QQQQ"))
    rude.close()
    heirs = set()
    for _ in range(2):
        again = server.join(token="a" * 20, person=me["person"], name="Zoë", watch=True)
        heirs.add(again.expect("people")["here"][0]["person"])
        replays = [server.get(f"/replays/{each}").text for each in (name, old_name)]
        records = server.get("/records?mode=classic").text
        assert not re.search("Zoë|QQQQ", str([again.welcome, again.expect("room"), records]))
        assert [verify_replay(text).tick > 0 for text in replays] == [True, True]
        server.stop()
        server = serve(rules=SHORT)
    assert len(heirs - {me["person"]}) == 1 and not holding(server.data, "Zoë|QQQQ")


def test_renaming_touches_no_file_and_a_replay_is_served_with_the_present_name(serve):
    server = serve("--seed", 3, rules=VERIFIABLE)
    host = server.join("room=office", host=server.host_key, watch=True)
    joker = server.join(token="a" * 20, name="CPU (hard)")
    joker.send("cpu", level="hard")
    path = server.data / "replays" / joker.result()["replay"]
    before = path.read_bytes()
    host.send("rename", voice=voices(host)["CPU (hard)"], name="Dave"), host.expect("directory")
    served = json.loads(server.get(f"/replays/{path.name}").text.partition("\n")[0])
    assert [player["name"] for player in served["players"]] == ["Dave", "CPU (hard)"]
    server.stop()
    assert path.read_bytes() == before


def test_a_name_that_the_host_changes_during_a_round_is_in_no_replay_that_is_served(serve):
    server = serve("--seed", 3, rules=VERIFIABLE)
    rude, bob = server.join(token="a" * 20, name="Zoë"), server.join(**BOB)
    host = server.join(host=server.host_key, watch=True)
    rude.expect("frame", tick=3), host.send("rename", voice=voices(host)["Zoë"], name="Nice")
    bob.expect("player", seat=0, name="Nice"), rude.send("leave")
    served = server.get(f"/replays/{bob.result()['replay']}").text
    assert ("Nice" in served, "Zoë" in served) == (True, False)


def test_clients_with_no_token_never_learn_each_others_ids(serve):
    server = serve()
    server.join()
    assert server.join().expect("people")["elsewhere"] == []


def test_forgetting_spares_a_namesake(serve):
    server = serve("--seed", 3, rules=SHORT)
    host, bob, result = ann_beats_bob(server, ANN | {"name": "Bob", "host": server.host_key})
    host.send("directory")
    listed = host.expect("directory")["people"]
    assert [(each["name"], each["rounds"]) for each in listed] == [("Bob", 1)] * 2
    assert len({each["label"] for each in listed}) == 2
    bob.send("people"), host.send("forget", voice=bob.expect("people")["here"][0]["voice"])
    host.expect("forgotten"), server.stop()
    header = json.loads((server.data / "replays" / result["replay"]).read_text().split("\n")[0])
    assert [player["name"] for player in header["players"]] == ["Bob", ""]


def test_someone_who_has_not_played_is_stored_only_once_their_link_is_used(serve):
    server, codes = serve(rules={"solo_wait_ticks": 9000}), {}
    for name in ("Idler", "Nana"):
        visitor = server.join(f"room={name}", token=name * 5, name=name)
        visitor.send("link")
        codes[name] = visitor.expect("link")["link"].partition("#be=")[2]
    nana = server.join(token="p" * 20, code=codes["Nana"]).expect("people")["here"][0]["person"]
    visitor.expect("linked"), server.stop()
    assert not holding(server.data, "Idler")
    server = serve()
    for token in ("Nana" * 5, "p" * 20):
        back = server.join(f"room={token}", token=token, person=nana)
        assert back.expect("people")["here"][0]["person"] == nana


def test_a_link_that_is_used_up_says_so_but_not_to_the_browser_that_used_it(serve):
    server = serve()
    ann = server.join(**ANN)
    ann.send("link")
    code = ann.expect("link")["link"].partition("#be=")[2]
    visits = [
        server.join(f"room={n}", token=token * 20, code=code) for n, token in enumerate("ccd")
    ]
    seen = [
        (room["people"][0]["name"], room["you"]["notice"])
        for room in (v.expect("room") for v in visits)
    ]
    assert seen[:2] == [("Ann", "")] * 2 and seen[2][0] == "" and "used up" in seen[2][1]


def test_the_host_cannot_be_removed_in_a_tab_that_was_open_before_their_link(serve):
    server = serve(rules={"solo_wait_ticks": 9000})
    leader, early = server.join(), server.join(token="h" * 20, watch=True)
    server.join("room=den", token="h" * 20, name="Host", host=server.host_key)
    leader.send("remove", id=early.welcome["id"])
    assert leader.expect("error")["message"] == "The host cannot be removed."


@pytest.mark.parametrize("limit", ["MAX_ROOM_VISITORS", "MAX_SOCKETS", "MAX_ROOMS"])
def test_no_limit_keeps_the_host_out(serve, limit):
    server = serve(limits={limit: 1})
    server.join()
    host = server.join("room=den" if limit == "MAX_ROOMS" else "", host=server.host_key)
    assert host.expect("people")["host"]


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
