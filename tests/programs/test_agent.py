"""clients/agent.py, and the connection that it shares with the terminal client."""

import queue
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import game
from clients import agent as agent_module
from clients.agent import greedy, play
from clients.common.offline import MODES
from clients.env import CpuEnv
from clients.live import connection
from clients.live.address import Problem, parse_address
from clients.live.identity import token_for
from clients.observation import ACTIONS
from clients.policy.policies import steer_of
from harness import PATIENCE, QUICK, ROOT, WEBSOCKETS_13
from proxy import Proxy

GATED = ("--url", "https://game.example.org", "--pin", "123456")  # even loopback needs the PIN
COURTESY = 0.5  # seconds
both_versions = pytest.mark.parametrize("version", [{}, WEBSOCKETS_13], ids=["newest", "13.1"])


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def agent(tmp_path, closed_port):
    """Runs it from another folder, with proxies set that would refuse it."""
    started = []
    proxies = {f"{kind}_proxy": f"http://127.0.0.1:{closed_port}" for kind in ("http", "https")}

    def start(*arguments, env=None, flags=()):
        process = subprocess.Popen(
            [sys.executable, *flags, ROOT / "clients/agent.py", *map(str, arguments)],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), **proxies, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def complaint(process):
    output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output, errors.count("\n")) == (1, "", 1), errors
    return errors


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("", "ws://localhost:19265/ws?room=&pin="),
        (" 192.168.1.20 ", "ws://192.168.1.20:19265/ws?room=&pin="),
        ("Den.local:8000/", "ws://den.local:8000/ws?room=&pin="),
        ("den:80?room=a&pin=12-34", "ws://den:80/ws?room=a&pin=1234"),
        (
            "http://[::1]:81/?room=Game+Night&pin=123%20456",
            "ws://[::1]:81/ws?room=Game+Night&pin=123456",
        ),
        ("den/?pin=1234&invite=abc", "ws://den:19265/ws?room=&pin=1234&invite=abc"),
        ("game.example.org", "wss://game.example.org:443/ws?room=&pin="),
        ("<HTTPS://game.example.org/>", "wss://game.example.org:443/ws?room=&pin="),
        ("ws://den:81/ws", "ws://den:81/ws?room=&pin="),
        ("https://example.org/pacman/tv", "wss://example.org:443/pacman/ws?room=&pin="),
    ],
)
def test_addresses_as_people_paste_them(pasted, expected):
    assert parse_address(pasted).socket_url == expected


@pytest.mark.parametrize("pasted", ["http://", "den:port", "ftp://den", "a b", "[::1", "a..b"])
def test_what_is_not_an_address_is_refused(pasted):
    with pytest.raises(Problem, match="is not an address"):
        parse_address(pasted)


@pytest.mark.parametrize("answer", [None, "up", "", -1, 5, 1.0])
def test_a_policy_must_return_a_move(answer):
    with pytest.raises(ValueError, match="a policy returns"):
        steer_of(answer)


def lead_of_the_example(mode, seed):
    """Over the normal CPU, from either seat by turns."""
    env = CpuEnv(mode, round_seconds=20, seat=seed % 2)
    env.reset(seed=seed)
    while env.episodes.running:
        seen = env.episodes.seen_by(env.seat)
        action = greedy(seen)
        assert action in seen.valid_actions or seen.valid_actions == ["stop"]
        env.step(ACTIONS.index(action))
    return env.episodes.seen_by(env.seat).me.score - env.episodes.seen_by(env.seat).rival.score


@pytest.mark.parametrize("mode", MODES)
def test_the_example_beats_the_normal_cpu_on_most_mazes(mode):
    leads = [lead_of_the_example(mode, seed) for seed in range(8)]
    assert sum(lead > 0 for lead in leads) >= 6, leads
    assert sum(leads) > 0


@both_versions
def test_it_waits_plays_comes_back_and_accepts_a_rematch(serve, agent, version, request):
    server = serve(*GATED, "--round-seconds", 1, rules=QUICK)
    request.addfinalizer((network := Proxy(server.port)).__exit__)
    person = server.join("room=den&pin=123456", name="Ann", watch=True)
    link = f"{network.url}/?room=Den"
    bot = agent(link, "--pin", "123", "456", "--name", "Greedy", "--rounds", 2, env=version)
    person.expect("room", seats=[2, None], starts_in=None)
    person.send("queue")
    assert person.expect("round")["players"][1] == {"name": "Greedy", "bot": True}
    assert person.result()["scores"][1] > 0

    # Other people's guesses shut the door on the PIN, but not on someone who was already in.
    assert [server.get(f"/?pin=00000{n}").status for n in range(21)][-1] == 429
    person.send("rematch")
    person.expect("round")
    network.cut()
    person.expect("room", lambda room: not room["people"][1]["connected"])
    person.expect("room", lambda room: room["people"][1]["connected"], seats=[1, 2])
    output, errors = bot.communicate(timeout=PATIENCE)
    reports = output.count("I was player 2, against Ann, in classic.")
    assert (bot.returncode, errors, reports) == (0, "", 2)


def test_it_plays_among_eight_in_teams_at_the_relaxed_pace(serve, capsys):
    server, sightings = serve("--round-seconds", 1, rules=QUICK), []
    leader = server.join(name="Ann")
    leader.send("seats", count=8), leader.send("teams", on=True), leader.send("relaxed", on=True)
    leader.expect("room", relaxed=True)

    def watchful(seen):
        sightings.append(seen)
        return greedy(seen)

    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play, watchful, server.url, rounds=1)
        leader.expect("room", crowd=2)
        leader.send("cpu", level="easy")
        teams = leader.expect("round")["teams"]
        [result] = playing.result(PATIENCE)
    seen = sightings[0]
    assert (seen.teams, seen.pace, len(seen.mates), len(seen.rivals)) == (tuple(teams), 7, 3, 4)
    totals = [
        sum(s for s, t in zip(result["scores"], teams, strict=True) if t == n) for n in (0, 1)
    ]
    report = rf"{totals[0]} to {totals[1]}. I was player 2, with (.*), against (.*), in classic."
    mates, rivals = re.search(report, capsys.readouterr().out).groups()
    assert (mates.count(",") + 1, rivals.count(",") + 1) == (3, 4)
    assert ("Ann" in mates) == (teams[0] == teams[1])


def test_a_slow_policy_keeps_its_seat_and_skips_to_the_present(serve):
    server, ticks = serve("--round-seconds", 60, rules=QUICK), []
    person, thought = server.join(), threading.Event()

    def slow(seen):
        ticks.append(seen.tick)
        thought.wait(PATIENCE)
        return "R"

    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play, slow, server.url, rounds=1)
        person.expect("room", phase="playing")
        person.expect("frame", tick=game.SILENCE_TICKS + 5)
        assert server.health()["sockets"] == 2
        thought.set()
        person.expect("frame", lambda message: len(ticks) > 1)
        person.send("leave")
        assert playing.result(PATIENCE)[0]["reason"] == "left"
    assert ticks[1] >= game.SILENCE_TICKS + 4


def test_a_crashed_policy_leaves_and_shows_its_traceback(serve, agent, tmp_path):
    server = serve(rules=QUICK)
    (tmp_path / "mine.py").write_text("def clumsy(seen):\n    return 1 / 0\n")
    person, bot = server.join(), agent(server.url, "--policy", "mine.py:clumsy")
    assert person.result().items() >= {"reason": "left", "winner": 0}.items()
    _, errors = bot.communicate(timeout=PATIENCE)
    assert bot.returncode == 1
    assert "line 2, in clumsy" in errors
    assert errors.endswith("ZeroDivisionError: division by zero\n")


def test_it_drops_its_practice_for_a_person_and_leaves_on_ctrl_c(serve, agent):
    server = serve(rules=QUICK)
    person = server.join(watch=True)
    bot = agent(server.url, "--against", "easy", "--mode", "tag")
    assert person.expect("round", mode="tag")["players"][1]["name"] == "CPU (easy)"
    person.send("queue")
    person.expect("round", ids=[1, 2])
    bot.send_signal(signal.SIGINT)
    assert person.result()["reason"] == "left"
    assert bot.communicate(timeout=PATIENCE)[1] == ""


@pytest.fixture
def start_bot(serve, monkeypatch):
    """Plays in a thread, with little patience, until the test ends and its game stops."""
    monkeypatch.setattr(agent_module, "COURTESY_SECONDS", COURTESY)

    def until_stopped(server, **options):
        with suppress(Problem):
            play(greedy, server.url, **options)

    def start(server, **options):
        threading.Thread(target=until_stopped, args=[server], kwargs=options, daemon=True).start()

    return start


def assert_no_round_starts(person):
    """For several times as long as a bot waits."""
    with pytest.raises(queue.Empty):
        person.expect("round", patience=3 * COURTESY)


def test_an_untouched_tab_does_not_stall_two_bots(serve, start_bot):
    server = serve("--round-seconds", 1, rules=QUICK)
    tab, since = server.join(ready=False), time.monotonic()
    start_bot(server), start_bot(server)
    assert tab.expect("round")["ids"] == [1, 2, 3]
    assert time.monotonic() - since >= COURTESY
    assert tab.expect("round")["ids"] == [2, 3]


def test_it_never_hurries_a_person_who_is_its_only_rival(serve, start_bot):
    person = (server := serve("--round-seconds", 1, rules=QUICK)).join()
    start_bot(server)
    person.result()
    person.expect("room", lambda room: room["people"][1]["rematch"])
    assert_no_round_starts(person)
    person.send("rematch")
    assert person.expect("round")["ids"] == [1, 2]


def test_bots_wait_for_the_seats_that_the_leader_asked_for(serve, start_bot):
    leader = (server := serve(rules=QUICK)).join()
    leader.send("seats", count=4)
    leader.expect("room", seats=[1, None, None, None])
    start_bot(server), start_bot(server)
    leader.expect("room", seats=[1, 2, 3, None])
    assert_no_round_starts(leader)
    server.join()
    assert leader.expect("round")["ids"] == [1, 2, 3, 4]


def test_its_practice_ends_once_a_person_has_had_time_to_look(serve, start_bot):
    watcher = (server := serve(rules=QUICK)).join(watch=True)
    start_bot(server, against="easy")
    watcher.expect("round")
    person = server.join(ready=False)
    assert_no_round_starts(watcher)
    since = time.monotonic()
    person.send("ready", ready=True)
    assert watcher.expect("round")["ids"] == [2, 3]
    assert time.monotonic() - since >= COURTESY


def test_its_practice_ends_at_once_for_a_person_who_is_ready(serve, start_bot, monkeypatch):
    monkeypatch.setattr(agent_module, "COURTESY_SECONDS", 10 * PATIENCE)
    watcher = (server := serve(rules=QUICK)).join(watch=True)
    start_bot(server, against="easy")
    watcher.expect("round")
    server.join(ready=True).send("rematch")
    assert watcher.expect("round")["ids"] == [2, 3]


def test_it_brawls_with_the_cpu_and_leaves_none_behind(serve, capsys):
    server = serve("--round-seconds", 1, rules=QUICK)
    play(greedy, server.url, against="easy", mode="brawl", rounds=2)
    assert capsys.readouterr().out.count("against CPU (easy), in brawl.") == 2
    room = server.join(ready=True).expect("room")
    assert (room["seats"], room["cpus"]) == ([2, None], [])


@pytest.mark.parametrize(("left_on", "against"), [("arcade", "easy"), ("tag", "nobody")])
def test_it_changes_a_mode_that_has_no_place_for_its_opponent(serve, agent, left_on, against):
    person = (server := serve(rules=QUICK)).join()
    person.send("mode", mode=left_on), person.send("leave")
    person.expect("room", mode=left_on, seats=[None, None])
    agent(server.url, "--against", against)
    assert person.expect("round")["mode"] == "classic"


def test_agents_that_ask_for_the_cpu_are_not_paired_with_each_other(serve, agent):
    server = serve("--round-seconds", 1, rules=QUICK)
    bots = [agent(server.url, "--against", "easy", "--rounds", 2) for _ in range(3)]
    for bot in bots:
        output, errors = bot.communicate(timeout=PATIENCE)
        assert (errors, output.count("I was player 1, against CPU (easy), in classic.")) == ("", 2)
        assert "cut short" not in output


def test_an_agent_that_came_to_practise_leaves_two_people_alone(serve, agent):
    server = serve("--round-seconds", 1, rules=QUICK)
    server.join(), server.join()
    bot = agent(server.url, "--against", "nobody", "--rounds", 1)
    output, _ = bot.communicate(timeout=PATIENCE)
    assert "Joined room practice-" in output
    assert output.endswith("against nobody, in classic.\n")


@both_versions
def test_each_refusal_is_one_plain_line(serve, agent, closed_port, version, tmp_path):
    gated = serve(*GATED, limits={"MAX_ROOM_VISITORS": 0})
    newer = serve("--data", tmp_path / "other", limits={"PROTOCOL_VERSION": 2})
    for arguments, expected in {
        (gated.url,): "Give it with --pin",
        (gated.url, "--pin", "654321"): "That PIN is wrong",
        (f"{gated.url}/?pin=123456",): "This room is full",
        (newer.url,): "protocol version 2",
        (f"127.0.0.1:{closed_port}",): "Nothing is listening",
    }.items():
        assert expected in complaint(agent(*arguments, env=version))


@both_versions
@pytest.mark.parametrize(
    "answer",
    [
        "200 OK\r\nContent-Length: 6\r\n\r\n<form>",
        "401 Unauthorized\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n<form>\r\n0\r\n\r\n",
        "302 Found\r\nLocation: /pin\r\nContent-Length: 0\r\n\r\n",
        "303 See Other\r\nLocation: https://127.0.0.1/pin\r\nContent-Length: 0\r\n\r\n",
        '403 Forbidden\r\nContent-Length: 14\r\n\r\n{"detail": ""}',
    ],
    ids=lambda answer: answer[:3],
)
def test_a_pin_page_is_named_whatever_its_status(agent, version, answer):
    with socket.create_server(("127.0.0.1", 0)) as gate:
        gate.settimeout(PATIENCE)
        bot = agent(f"127.0.0.1:{gate.getsockname()[1]}", env=version)
        with gate.accept()[0] as visitor:
            visitor.recv(65536)
            visitor.sendall(f"HTTP/1.1 {answer}".encode())
        assert "PIN page, which only a browser can pass" in complaint(bot)


def test_local_mistakes_are_one_plain_line(agent, tmp_path):
    (tmp_path / "empty.py").touch()
    assert "no file" in complaint(agent("--policy", "absent.py"))
    assert "no function named policy" in complaint(agent("--policy", "empty.py"))
    assert "pip install ." in complaint(agent(flags=["-S"]))  # -S hides installed packages


@pytest.mark.parametrize(
    ("how", "expected"), [(signal.SIGTERM, "host stopped"), (signal.SIGKILL, "did not come back")]
)
def test_it_ends_when_the_game_does(serve, monkeypatch, how, expected):
    monkeypatch.setattr(connection, "RETURN_SECONDS", 0.3)
    server, deadline = serve(), time.monotonic() + PATIENCE
    with connection.Connection(parse_address(server.url)) as link:
        server.stop(how)
        with pytest.raises(Problem, match=expected):
            while time.monotonic() < deadline:
                link.receive()


def test_control_codes_from_a_host_never_reach_the_terminal():
    assert connection.parse(r'{"type": "chat", "text": "a\u001b[2Jb"}')["text"] == "a [2Jb"


def test_tokens_are_private_lasting_and_different_for_each_host(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    here, there = parse_address("here"), parse_address("there")
    assert token_for(here, "me") == token_for(here, "me") != token_for(there, "me")
    [secret] = (tmp_path / "pacman-duel").iterdir()
    assert secret.stat().st_mode & 0o077 == 0
    secret.write_bytes(b"")
    assert token_for(here, "me") == ""
    assert "damaged" in capsys.readouterr().err


def test_a_host_that_runs_release_1_1_is_said_to_be_older(agent, serve):
    assert "The host runs an older Pac-Man Duel" in complaint(agent(serve(fault="release_1_1").url))
