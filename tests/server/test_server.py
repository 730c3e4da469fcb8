"""The real process over real sockets, on the oldest and the newest websockets."""

import ctypes
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from itertools import islice, takewhile
from types import SimpleNamespace

import pytest

from game import allow_escape_codes, generate_maze, verify_replay
from harness import QUICK, ROOT, WEBSOCKETS_13, Server, run_game, until

BEHIND_HLE = ("--url", "https://pacman-1.hle.world")


@pytest.fixture(params=[WEBSOCKETS_13, {}], ids=["websockets13", "newest"])
def env(request):
    return request.param


def test_the_old_websockets_is_really_the_one_under_test():
    command = [sys.executable, "-c", "import websockets; print(websockets.__version__)"]
    assert subprocess.check_output(command, env=os.environ | WEBSOCKETS_13).startswith(b"13.")


def test_a_duel_a_replay_and_a_rematch(serve, env):
    server = serve("--seed", 3, "--round-seconds", 1, "--lan", "--pin", "918273", env=env)
    one, two, watcher = server.join(token="t" * 20), server.join(), server.join(watch=True)
    assert one.expect("round")["maze"] == generate_maze(3).rows()
    one.send("input", steer="R")
    result = one.result()
    assert result == two.result() == watcher.result()
    assert (result["headline"], result["scores"]) == ("PLAYER 1 WINS", [9, 0])
    assert [frame[0] for frame in one.frames] == list(range(-29, 11))
    replay = server.get(f"/replays/{result['replay']}").text
    assert verify_replay(replay).players[0].score == 9
    assert not re.search(f"918273|tttt|{one.welcome['ticket']}", replay)
    one.send("rematch"), two.send("rematch")
    assert one.expect("round")["maze"] == generate_maze(4).rows()


def test_a_ticket_replaces_a_stale_connection_mid_round(serve, env):
    server = serve("--seed", 3, env=env)
    stale, other = server.join(), server.join()
    stale.expect("round")
    stale.send("input", steer="R")
    stale.expect("frame", tick=10)
    fresh = server.join(ticket=stale.welcome["ticket"])
    stale.expect("error", code="replaced")
    setup = fresh.expect("round")
    assert setup["ids"] == [fresh.welcome["id"], other.welcome["id"]]
    assert setup["state"][1][1] == len(setup["state"][3]) == 9


def test_a_silent_player_is_noticed_within_3_s_and_the_round_waits(serve, env):
    server = serve(env=env, rules={"outage_ticks": 40})
    quiet, other = server.join(), server.join()
    quiet.expect("round")
    quiet.answers_pings = False
    other.expect("room", pause={"cause": "connection", "seconds": 4})
    assert other.result()["reason"] == "dropped"
    assert len(other.frames) <= 30
    quiet.expect("error", code="silent")


@pytest.mark.parametrize(
    "options, last_words, code, pauses",
    [
        ((), [], 1000, False),
        ((), [], 4000, True),
        (BEHIND_HLE, [], 1001, False),
        (BEHIND_HLE, [], 1000, True),
        (BEHIND_HLE, ["bye"], 1000, False),
    ],
)
def test_only_a_close_that_may_be_an_accident_pauses_the_round(
    serve, options, last_words, code, pauses
):
    server = serve(*options)
    going, other = server.join(), server.join()
    going.expect("round")
    for kind in last_words:
        going.send(kind)
    going.close(code)
    room = other.expect("room", lambda room: not room["people"][0]["connected"])
    assert bool(room["pause"]) == pauses


@pytest.mark.parametrize("action", ["leave", "rematch"])
def test_a_double_click_is_one_click(serve, action):
    player = serve("--round-seconds", 1, rules=QUICK, limits={"DOUBLE_CLICK_SECONDS": 60}).join()
    player.send("solo")
    player.expect("room", phase="result" if action == "rematch" else "playing")
    player.send(action)
    player.expect("room", phase="countdown" if action == "rematch" else "result")
    player.send(action), player.send("chat", text="done"), player.send("ready", ready=False)
    heard = list(takewhile(lambda message: message["type"] != "chat", iter(player.inbox.get, None)))
    assert "error" not in [message["type"] for message in heard]
    assert player.expect("room", lambda room: not room["people"][0]["ready"])["seats"] == [1, None]


def test_a_new_name_or_picture_is_seen_at_once_in_a_round(serve):
    server = serve()
    one, two = server.join(), server.join()
    one.expect("round")
    one.send("profile", name="Ann", picture="A" * 4096)
    two.expect("player", seat=0, name="Ann", picture="A" * 4096)
    assert server.join().expect("round")["players"][0]["name"] == "Ann"


def test_chat_is_limited_for_each_visitor_and_for_the_room(serve):
    server = serve(limits={"CHAT_RATE": (2, 0.001), "ROOM_CHAT_RATE": (3, 0.001)})
    for talker, allowed in [(server.join(), 2), (server.join(), 1)]:
        for number in range(allowed + 1):
            talker.send("chat", text=f"{number}")
        talker.expect("error", code="chat-rate", text=f"{allowed}")
    assert [line["text"] for line in server.join().welcome["chat"]] == ["0", "1", "0"]


def test_each_line_of_chat_gets_one_answer_which_names_it(serve):
    talker = serve(limits={"CHAT_RATE": (1, 1e-9)}).join()
    for text in ("\u200b", "one", "two", "three"):
        talker.send("chat", text=text)
    answers = (each for each in iter(talker.inbox.get, None) if each["type"] in ("chat", "error"))
    assert [(each.get("code"), each["text"]) for each in islice(answers, 4)] == [
        ("chat-empty", ""),
        (None, "one"),
        ("chat-rate", "two"),
        ("chat-rate", "three"),
    ]


def test_a_reset_during_accept_does_not_stop_the_game_accepting(serve):
    server = serve(fault="windows_accept")
    server.may_fail = True
    assert server.join().expect("room")["phase"] == "lobby"
    until(lambda: "ConnectionResetError" in server.errors)


def test_the_qr_code_in_the_terminal_has_its_own_colours(serve):
    server = serve("--lan")
    lines = until(lambda: [line for line in server.output.splitlines() if "█" in line])
    assert all(line.startswith("\x1b[38;5;16;48;5;231m    ") for line in lines)


def test_rooms_are_independent_listed_and_vanish(serve, env):
    server = serve(env=env)
    main, away = server.join(), server.join("room=Game+Night")
    away.send("chat", text="only here")
    away.expect("chat")
    assert server.join("room=game-night").welcome["chat"][0]["text"] == "only here"
    assert server.join().welcome["chat"] == []
    main.send("rooms")
    listed = [(room["name"], room["crowd"]) for room in main.expect("rooms")["rooms"]]
    assert listed == [("main", 2), ("game-night", 2)]
    for client in server.clients:
        client.close()
    until(lambda: server.health()["rooms"] == 0)
    until(lambda: server.health()["rooms_in_memory"] == 0)


def test_a_lobby_waits_for_a_host_whose_phone_went_to_send_the_link(serve):
    server = serve()
    host = server.join()
    host.send("mode", mode="tag")
    host.answers_pings = False
    host.expect("error", code="silent")
    friend = server.join()
    server.join(ticket=host.welcome["ticket"])
    setup = friend.expect("round")
    assert (setup["mode"], setup["ids"]) == ("tag", [host.welcome["id"], friend.welcome["id"]])


def test_fetching_takes_no_seat_and_prints_nothing(serve, env):
    server = serve("--url", "https://pacman-1.hle.world", "--pin", "123456", env=env)
    page = server.get("/", {"Cookie": "big=" + "x" * 20_000})
    assert page.headers.get_all("Content-Type") == ["text/html; charset=utf-8"]
    assert "https://pacman-1.hle.world" in page.text
    assert server.get("/favicon.ico").status == 404
    socket.create_connection(("127.0.0.1", server.port)).close()
    for request in (b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET / HTTP/1.0\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", server.port)) as probe:
            probe.sendall(request)
            reply = probe.makefile("rb").read()
        assert b"HEAD" not in request or b"<html" not in reply
        assert reply.startswith(b"HTTP/1.1") or env  # 13.x hangs up on both
    assert server.health()["rooms_in_memory"] == server.health()["ticks"] == 0
    assert "123456" not in server.get("/healthz").text
    assert server.errors == ""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_without_waiting_for_idle_connections(serve, env, how):
    server = serve(env=env)
    player, mute = server.join(), server.connect()
    with socket.create_connection(("127.0.0.1", server.port)):
        server.health()
        server.process.send_signal(how)
        assert server.process.wait(4) == 0  # waiting for either would take 5 s or more
    for client in (player, mute):
        client.expect("error", code="stopped")
    assert server.errors == ""


def test_it_runs_copied_alone_with_only_websockets(tmp_path):
    shutil.copy(ROOT / "game.py", tmp_path)
    options = ["--port", "0", "--data", "data", "--url", "https://a.hle.world"]
    command = [sys.executable, "-S", "game.py", *options]  # -S hides every installed package
    with subprocess.Popen(command, cwd=tmp_path, env=WEBSOCKETS_13, stdout=subprocess.PIPE) as game:
        try:
            port = next(
                found[1] for line in game.stdout if (found := re.search(rb"host:(\d+)", line))
            )
            page = subprocess.check_output(["curl", "-s", "--noproxy", "*", b"127.0.0.1:" + port])
        finally:
            game.terminate()
    assert b'"qr": []' in page


def test_verbose_logs_without_secrets_or_escapes(serve):
    server = serve("--verbose")
    server.join(token="t" * 20, name="\x1b[2J").send("solo")
    server.get("/%1b[2J?pin=424242")
    until(lambda: "started seed" in server.errors)
    assert not re.search("tttt|424242|\x1b", server.errors)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--port", "99999"], "0 to 65535"),
        (["--round-seconds", "0"], "1 to 3600"),
        (["--seed", "x"], "whole number"),
        (["--pin", "12a4"], "4 to 8 digits"),
        (["--url", "example.com"], "https://example.com"),
        (["--url", "https://a.com/</script>"], "plain path"),
        (["--what\nnow"], "unrecognized"),
    ],
)
def test_a_bad_option_gives_one_clear_line(options, cause):
    run = run_game(*options)
    assert (run.returncode, run.stderr.count("\n"), run.stdout) == (2, 1, "")
    assert cause in run.stderr


def test_a_busy_port_gives_one_clear_line(serve, tmp_path):
    run = run_game("--port", serve().port, "--data", tmp_path / "other")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "in use" in run.stderr


def test_print_maze():
    assert run_game("--print-maze", "--seed", 7).stdout.splitlines() == generate_maze(7).rows()


@pytest.mark.parametrize(("options", "different"), [((), 2), (("--seed", 7), 1)])
def test_rooms_have_mazes_of_their_own_unless_there_is_a_seed(tmp_path, options, different):
    with Server(tmp_path, *options) as server:
        players = [server.join(f"room={room}") for room in "aabb"]
        assert len({tuple(player.expect("round")["maze"]) for player in players}) == different


def test_only_the_rooms_that_the_daily_link_makes_are_unlisted_and_open_on_daily(serve):
    server = serve()
    own = server.get("/daily").headers["Location"].removeprefix("/?")
    alone, crew = server.join(own), server.join("room=Daily+crew")
    assert [each.expect("room")["mode"] for each in (alone, crew)] == ["daily", "classic"]
    crew.send("rooms")
    assert [room["name"] for room in crew.expect("rooms")["rooms"]] == ["daily-crew"]


def test_the_link_and_qr_code_follow_the_room(serve):
    server = serve("--url", " https://pacman-1.hle.world/ ", "--pin", "123 456")
    tidy = server.get("/?room=Game%20Night").headers["Location"]
    pages = [server.get(path).text for path in ("/", tidy)]
    main, other = (json.loads(re.search(r'json">(.*?)</script>', page)[1]) for page in pages)
    assert (main["link"], main["pin"]) == ("https://pacman-1.hle.world", "123456")
    assert other["link"] == "https://pacman-1.hle.world/?room=game-night"
    assert main["qr"] and other["qr"] != main["qr"]


def test_a_page_speaks_only_for_its_own_players(serve):
    server = serve()
    one, two = server.join(name="One"), server.join(name="Two")
    one.send("profile", name="Taken over", **{"as": two.welcome["id"]})
    assert one.expect("error")["message"] == "That player is not on this page."


def test_opening_the_link_afresh_takes_ones_own_absent_place_and_nobody_elses(serve):
    server = serve(rules={"outage_ticks": 600})
    ann, bob = server.join(), server.join(token="b" * 20, name="Bob")
    bob.close(4000)
    ann.expect("room", lambda room: [each["connected"] for each in room["people"]] == [True, False])
    others = [{"token": "c" * 20}, {"name": "Cy"}, {"big_screen": True}]
    hellos = [{"token": "b" * 20, "name": "Bob"} | differences for differences in [*others, {}]]
    assert [server.join(**hello).welcome["id"] for hello in hellos] == [3, 4, 0, 2]
    assert server.join(token="b" * 20, ticket=bob.welcome["ticket"]).welcome["id"] == 5


def test_the_tvs_link_is_printed_and_leads_through_the_gate(serve):
    server = serve("--pin", "482913")
    assert f"http://localhost:{server.port}/tv" in until(
        lambda: "/tv" in server.output and server.output
    )
    reply = server.get("/tv?room=Den&pin=482913")
    assert reply.headers["Location"] == "/tv?room=den"
    assert '"big_screen": true' in server.get("/tv", {"Cookie": reply.headers["Set-Cookie"]}).text


def test_a_windows_console_is_told_to_obey_the_qr_codes_colours(monkeypatch):
    modes = []
    kernel32 = SimpleNamespace(
        GetConsoleMode=lambda _, mode: ctypes.memset(mode, 3, 1),
        SetConsoleMode=lambda _, mode: modes.append(mode),
    )
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=int))
    allow_escape_codes()
    assert modes == [7]


def test_the_leaders_settings_and_teams_are_never_held_back(serve):
    server = serve(limits={"CROWD_NEWS_RATE": (1, 1e-9)})
    leader, watcher = server.join(ready=False), server.join(watch=True)
    for _ in range(3):
        server.join()
    for switch in ("shuffle", "relaxed", "teams"):
        leader.send(switch, on=True)
        people = watcher.expect("room", **{switch: True})["people"]
    leader.send("swap", id=people[0]["id"])
    assert watcher.expect("room")["people"][0]["team"] == 1 - people[0]["team"]


def test_news_of_a_crowd_is_held_back_from_a_watcher_but_never_from_a_big_screen(serve):
    server = serve(limits={"CROWD_NEWS_RATE": (1, 1e-9)})
    leader, tv = server.join(ready=False), server.join(big_screen=True)
    watcher = server.join(watch=True)
    for crowd in range(3, 6):
        server.join(watch=True), tv.expect("room", crowd=crowd)
    leader.send("chat", text="done")
    heard = takewhile(lambda message: message["type"] != "chat", iter(watcher.inbox.get, None))
    assert {message["crowd"] for message in heard if message["type"] == "room"} == {2}
