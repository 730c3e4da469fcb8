"""Bad clients and limits. Beside each fault a duel is in play, and must not miss a frame or freeze.

How evenly those frames arrive under such clients is measured by `tests/run bench flood`.
"""

import random
import re
import signal
import socket
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

import game
from fuzz import scramble
from harness import QUICK, WEBSOCKETS_13, Server, until
from wire import frame, raw_socket, read_to_end


@pytest.fixture(scope="module", params=[WEBSOCKETS_13, {}], ids=["websockets13", "newest"])
def busy_server(request, tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("data"), "--round-seconds", 3600, env=request.param
    ) as server:
        server.duel = [server.join("room=duel"), server.join("room=duel")]
        yield server


@pytest.fixture
def server(busy_server):
    first = len(busy_server.duel[0].arrivals)
    yield busy_server
    for player in busy_server.duel:
        seen = len(player.frames)
        until(lambda player=player, seen=seen: len(player.frames) > seen)
        ticks = [state[0] for state in player.frames]
        assert ticks == list(range(-29, len(ticks) - 29))
        gaps = [after - before for before, after in pairwise(player.arrivals[max(first - 1, 0) :])]
        assert max(gaps, default=0) < game.SILENCE_TICKS / game.SECOND, "a page would give up"
    until(lambda: busy_server.health()["sockets"] == 2)
    assert busy_server.errors == ""


@pytest.mark.parametrize(
    "payload",
    [
        frame('{"type":"input","steer":"U"}') * 5000,
        frame("", opcode=9) * 50_000,
        frame("", opcode=1, last=False) + frame("", opcode=0, last=False) * 50_000,
        frame('{"type":"pong","id":1}') * 200,
    ],
    ids=["inputs", "pings", "fragments", "just over the rate"],
)
def test_a_flood_gets_a_quick_refusal(server, payload):
    with raw_socket(server.port, "flood") as flooder:
        with suppress(ConnectionError):
            flooder.sendall(payload)
        assert b'"code":"rate"' in read_to_end(flooder)


def test_pings_from_clients_that_vanish_at_once_print_nothing(server):
    for _ in range(30):
        with raw_socket(server.port, "flood") as flooder:
            flooder.recv(1)  # the welcome; else writing it would find the reset before any pong
            flooder.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            flooder.sendall(frame("", opcode=9) * 1000)  # closing now resets the connection
    until(lambda: server.health()["sockets"] == 2)
    assert server.errors == ""


def test_an_oversized_message_closes_the_socket(server):
    client = server.join("room=big")
    client.socket.send("x" * 9000)
    client.expect("closed", code=1009)


def test_nested_binary_and_wrong_messages_get_an_error_and_play_goes_on(server):
    client = server.join("room=odd")
    for message in (
        "[" * 4000,
        b"\xff\x00",
        '{"type":7}',
        '{"type":"pong","id":' + "9" * 5000 + "}",
    ):
        client.socket.send(message)
        client.expect("error", code="bad-message")
    client.close()


def test_a_whole_message_does_not_overtake_one_sent_in_fragments(server):
    listener = server.join("room=order")
    with raw_socket(server.port, "order") as talker:
        talker.recv(1)
        halves = frame('{"type":"chat",', last=False) + frame('"text":"first"}', opcode=0)
        talker.sendall(halves + frame('{"type":"chat","text":"second"}'))
        assert [listener.expect("chat")["text"] for _ in "12"] == ["first", "second"]
    listener.close()


def test_a_flood_of_downloads_is_refused_but_the_page_still_loads(serve):
    server = serve(
        "--url", "https://a.hle.world", limits={"DOWNLOAD_RATE": (2, 0.01), "QR_RATE": (2, 0.01)}
    )
    assert [server.get("/replays/x").status for _ in range(3)] == [404, 404, 429]
    pages = [server.get("/") for _ in range(3)]
    assert [(page.status, '"qr": []' in page.text) for page in pages] == [
        (200, False),
        (200, False),
        (200, True),
    ]


def test_reading_records_holds_up_no_result(serve):
    server = serve("--round-seconds", 1, rules=QUICK, fault="slow_reads")
    for _ in range(40):  # more than any default pool has threads
        server.join("room=readers", watch=True).send("records")
    player = server.join()
    player.send("solo")
    assert player.result()["replay"]


def test_a_crowd_that_asks_for_slow_records_is_told_that_the_server_is_busy(serve):
    server = serve(fault="slow_reads", limits={"READ_WAIT_SECONDS": 0.1})
    reader = server.join()
    reader.send("records"), reader.send("rooms"), reader.expect("rooms")
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(server.get, ["/records?mode=classic"] * 128)
    assert {reply.status for reply in replies} == {429}
    server.stop(signal.SIGKILL)


def test_a_crowd_of_large_downloads_is_served_a_few_at_a_time(serve):
    server, name, size = serve(), game.new_replay_name(), 5_500_000
    (server.data / "replays" / name).write_bytes(b"x" * size)

    def download(_):
        return len(server.get(f"/replays/{name}").text)

    def peak_bytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    before = peak_bytes()
    with ThreadPoolExecutor(100) as pool:
        assert list(pool.map(download, range(100))).count(size) > 2 * game.MAX_DOWNLOADS
    assert peak_bytes() - before < 25 * size


def test_rapid_joining_and_leaving_leaves_nothing_behind(server):
    tasks = server.health()["tasks"]
    for visit in range(300):
        with raw_socket(
            server.port, "duel" if visit % 2 else f"room{visit}", watch=True
        ) as visitor:
            visitor.recv(1)
    until(lambda: server.health()["rooms"] == 1 and server.health()["tasks"] <= tasks)


def test_ticks_go_on_through_a_crowd_of_requests(serve):
    server = serve(fault="slow_pages")
    server.join()
    crowd = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(100)]
    for visitor in crowd:
        visitor.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    served_at = [re.search(rb'"at": (\d+)', read_to_end(visitor))[1] for visitor in crowd]
    assert max(Counter(served_at).values()) <= 24
    for visitor in crowd:
        visitor.close()


def test_idle_connections_cannot_block_the_door(server):
    idlers = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(600)]
    assert server.get("/").status == 200
    assert psutil.Process(server.process.pid).num_fds() < 540
    for idler in idlers:
        idler.close()


def test_a_socket_that_never_says_hello_is_closed(server):
    server.connect().expect("error", code="silent")


def test_fuzzed_requests_get_an_answer_or_a_close(server):
    rng, statuses = random.Random(1), set()
    targets = ["/?room=a&pin=1", "/ws?key=a", "/replays/a.jsonl", "/healthz", "//[", "*"]
    headers = "Host: localhost\r\nOrigin: http://[\r\nCookie: a=b"
    for _ in range(400):
        head = f"GET {rng.choice(targets)} HTTP/1.1\r\n{headers}"
        with socket.create_connection(("127.0.0.1", server.port)) as probe:
            probe.sendall(scramble(head.encode(), rng) + b"\r\n\r\n")
            statuses.add(read_to_end(probe)[9:12])
    assert b"403" in statuses and b"500" not in statuses


def test_a_client_that_stops_reading_is_dropped_and_its_rival_wins(serve):
    # Rooms listed at great length fill the socket's buffers in a second.
    server = serve(fault="huge_room_lists", rules={"outage_ticks": 20})
    with raw_socket(server.port, "main") as deaf:
        rival = server.join()
        with suppress(ConnectionError):
            for _ in range(200):
                deaf.sendall(frame('{"type":"rooms"}'))
                time.sleep(0.05)
            pytest.fail("it was never cut off")
    assert rival.result()["reason"] == "dropped"
    assert [state[0] for state in rival.frames] == list(range(-29, len(rival.frames) - 29))


@pytest.mark.parametrize(
    "limit, query",
    [({"MAX_ROOMS": 1}, "room=b"), ({"MAX_SOCKETS": 2}, ""), ({"MAX_ROOM_VISITORS": 2}, "")],
)
def test_past_a_limit_the_newcomer_is_told_and_the_rest_play_on(serve, limit, query):
    server = serve(limits=limit)
    one, _, late = server.join(), server.join(), server.connect(query)
    with suppress(Exception):  # the refusal may come first
        late.send("hello", version=1)
    assert "full" in late.expect("error", code="full")["message"]
    one.expect("frame", tick=-20)


def test_an_error_in_one_room_ends_its_round_with_a_message_and_the_others_play_on(serve):
    server = serve(fault="cursed_is_broken")
    server.may_fail = True
    doomed, lucky = server.join("room=doomed"), server.join()
    doomed.send("mode", mode="cursed")
    doomed.send("solo"), lucky.send("solo")
    doomed.expect("error", code="fault")
    lucky.expect("frame", tick=10)
    until(lambda: list(server.data.glob("replays/*.jsonl")))
    assert until(lambda: server.errors.count("ZeroDivisionError")) == 1
    assert server.join("room=doomed").expect("room")["phase"] == "lobby"


def test_a_room_that_was_reset_after_an_error_can_chat_at_once(serve):
    server = serve(fault="cursed_is_broken", rules=QUICK, limits={"ROOM_CHAT_RATE": (1, 1000)})
    server.may_fail = True
    before = server.join()
    before.expect("ping", lambda ping: ping["id"] >= 20)
    before.send("chat", text="one"), before.send("mode", mode="cursed"), before.send("solo")
    before.expect("error", code="fault")
    after = server.join()
    after.send("chat", text="two")
    after.expect("chat", text="two", patience=5)
