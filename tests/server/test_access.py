"""Who gets in. A stranger here is a loopback client with a foreign Host or another address."""

import http.client
import os
import re
import subprocess
import sys

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from game import Caller, Gate, Invitation, Refusal
from harness import ROOT, WEBSOCKETS_13, run_game, until

PIN = "482913"
STRANGER = {"Host": "rebound.example"}
PRIVATE_PATHS = [
    "/",
    "/records",
    "/?room=x",
    "/ws",
    "/replays/20260101-000000-00000000.jsonl",
    "/healthz/../",
]


def verdict(gate, address="192.0.2.7", host="192.0.2.1:1", now=0, **more):
    try:
        gate.admit(Caller(address, host, **more), now)
    except Refusal as refusal:
        return refusal.code
    return "in"


def gate_for(url="", pin=PIN, lan=True):
    return Gate(Invitation(1, url, pin, tunnelled=bool(url), lan=lan))


def handshake_status(server, query="", **options):
    try:
        with connect(f"ws://127.0.0.1:{server.port}/ws?{query}", proxy=None, **options):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


@pytest.mark.parametrize(
    "address, host, expected",
    [
        ("127.0.0.1", "localhost:19265", "in"),
        ("127.0.0.1", "127.0.0.1", "in"),
        ("::1", "[::1]:19265", "in"),
        ("192.0.2.7", "localhost:19265", "pin"),
        ("127.0.0.1", "localhost.example.com", "pin"),
        ("127.0.0.1", "127.0.0.1.example.com", "pin"),
        ("127.0.0.1", "", "pin"),
    ],
)
def test_under_lan_only_a_loopback_address_with_a_loopback_host_needs_no_pin(
    address, host, expected
):
    assert verdict(gate_for(), address, host) == expected


@pytest.mark.parametrize(
    "url, expected",
    [
        ("https://pacman-1.hle.world", "in"),
        ("https://tunnel.example", "pin"),
        ("https://nothle.world", "pin"),
        ("https://hle.world.example", "pin"),
    ],
)
def test_loopback_is_not_trusted_behind_another_tunnel(url, expected):
    assert verdict(gate_for(url), "127.0.0.1", "localhost") == expected


def test_with_no_pin_a_stranger_is_refused():
    assert verdict(gate_for(pin=""), pin="1234") == "closed"


@pytest.mark.parametrize("typed", [" 482 913 ", "482-913", "\uff14\uff18\uff12\uff19\uff11\uff13"])
def test_a_pin_as_people_type_it(typed):
    assert verdict(gate_for(), pin=typed) == "in"


def test_wrong_guesses_are_limited_for_each_address_and_spare_those_already_in():
    gate = gate_for()
    assert [verdict(gate, pin=f"{n}") for n in range(6)] == ["pin"] * 5 + ["rate"]
    assert verdict(gate, pin=PIN) == "rate"
    assert verdict(gate, cookies=f"a=b; {gate.cookie}") == "in"
    assert verdict(gate, invite=gate.invitation.key) == "in"
    assert verdict(gate, invite="stale") == "pin"
    assert verdict(gate, "192.0.2.8", pin=PIN) == verdict(gate, pin=PIN, now=600) == "in"


def test_the_same_wrong_pin_counts_once():
    gate = gate_for()
    assert [verdict(gate, pin=typed) for typed in ["111 111", "111111"] * 9] == ["pin"] * 18
    assert verdict(gate, pin=PIN) == "in"


def test_three_weeks_of_guessing_from_endless_addresses_covers_about_1_percent():
    gate = gate_for()
    moments = range(0, 21 * 86400, 20)
    tried = sum(verdict(gate, f"address {now}", pin=f"{now}0", now=now) == "pin" for now in moments)
    assert tried < 10_200
    assert len(gate.guesses) < 30


@pytest.mark.parametrize("env", [WEBSOCKETS_13, {}], ids=["websockets13", "newest"])
def test_the_pin_buys_a_cookie_and_nothing_leaks_before(serve, env):
    server = serve("--pin", PIN, env=env)
    for path in PRIVATE_PATHS:
        response = server.get(path, STRANGER)
        assert response.status == 403
        assert PIN not in response.text and "invite=" not in response.text
        assert "pacman_" not in response.text and 'id="config"' not in response.text
    response = server.get("/?room=Den&pin=482+913", STRANGER)
    assert (response.status, response.headers["Location"]) == (303, "/?room=den")
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and PIN not in cookie
    assert PIN in server.get("/", STRANGER | {"Cookie": cookie.split(";")[0]}).text
    assert server.get("/", STRANGER | {"Cookie": cookie.split("=")[0] + "=é"}).status == 403


def test_links_and_sockets_share_one_limit(serve):
    server = serve(
        "--pin", PIN, "--url", "https://tunnel.example", limits={"GUESS_RATE_OVERALL": (5, 1e-3)}
    )
    own_link = re.search(rf"localhost:\d+(/\?pin={PIN}&invite=\S+)", server.output)[1]
    player = server.join(f"pin={PIN}")
    assert [server.get(f"/?pin={n}").status for n in "123"] == [403] * 3
    assert [handshake_status(server, f"pin={n}") for n in "456"] == [403, 403, 429]
    assert "Too many wrong PINs" in server.get(f"/?pin={PIN}").text
    assert server.get(own_link).status == 200
    assert handshake_status(server, f"invite={player.welcome['invite']}") == 101
    player.send("rooms")
    player.expect("rooms")


@pytest.mark.parametrize("env", [WEBSOCKETS_13, {}], ids=["websockets13", "newest"])
def test_a_socket_with_an_origin_needs_the_right_one_and_the_pages_key(serve, env):
    server = serve(env=env)
    key = "key=" + re.search(r'"key": "(.*?)"', server.get("/").text)[1]
    assert handshake_status(server) == handshake_status(server, key, origin=server.url) == 101
    for query, origin in [(key, "https://evil.example"), (key, "null"), ("key=x", server.url)]:
        assert handshake_status(server, query, origin=origin) == 403
    twice = [("Origin", server.url)] * 2
    assert handshake_status(server, key, additional_headers=twice) == 400


def test_the_page_has_a_strict_policy_and_no_cors(serve):
    headers = serve().get("/", {"Origin": "https://evil.example"}).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and headers["X-Frame-Options"] == "DENY"
    assert not any(name.startswith("Access-Control") for name in headers)


def test_a_room_name_stays_text_on_the_pin_form(serve):
    page = serve("--pin", PIN).get('/?room="><script>{{css}}', STRANGER).text
    assert 'value="&quot;&gt;&lt;script&gt;{{css}}"' in page


def test_only_replays_are_served_from_the_data_folder(serve):
    server = serve()
    for name in ("../records.sqlite3", "..%2frecords.sqlite3", "/etc/passwd", ""):
        assert server.get(f"/replays/{name}").status == 404


@pytest.mark.parametrize("options, address", [((), "127.0.0.1"), (("--lan",), "0.0.0.0")])
def test_it_listens_on_loopback_unless_lan_which_makes_up_a_pin(serve, options, address):
    server = serve(*options)
    listeners = psutil.Process(server.process.pid).net_connections()
    assert [listener.laddr.ip for listener in listeners] == [address]
    assert bool(re.search(r"PIN: \d{6}\n", server.output)) == bool(options)
    assert bool(re.search(r'"link": "[^"]*pin=\d{6}', server.get("/").text)) == bool(options)


def test_nobody_learns_a_secret_takes_a_seat_or_steers_for_another(serve):
    server = serve("--seed", 3)
    one, _ = server.join(token="t" * 20), server.join()
    one.expect("round")
    intruder = server.join(ticket="guess" * 5, id=1, seat=0)
    intruder.send("input", steer="R", id=1, seat=0)
    intruder.send("records")
    one.send("chat", text="hello")
    heard = [intruder.inbox.get(timeout=20)]
    while heard[-1].get("tick") != 3:
        heard.append(intruder.inbox.get(timeout=20))
    assert intruder.frames[-1][1] == [32, 0, 804, 0]
    assert "hello" in str(heard)
    assert "tttt" not in str(heard) and one.welcome["ticket"] not in str(heard)


def test_a_url_outside_hle_gets_a_pin_that_even_loopback_needs(serve):
    server = serve("--url", "https://tunnel.example")
    pin = until(lambda: re.search(r"PIN: (\d{6})\n", server.output))[1]
    assert (server.get("/").status, handshake_status(server)) == (403, 403)
    assert handshake_status(server, f"pin={pin}") == 101


@pytest.mark.parametrize(
    "header",
    ["Forwarded", "X-Forwarded-For", "x-forwarded-host", "X-Real-IP", "Via", "CF-Connecting-IP"],
)
def test_outside_hle_a_forwarded_request_is_never_the_hosts_own(serve, header):
    for options, status in [((), 403), (("--url", "https://a.hle.world"), 200)]:
        with serve(*options) as server:
            assert server.get("/", {header: "192.0.2.7"}).status == status


@pytest.mark.parametrize(
    "options, headers", [(("--url", "https://a.example"), {}), ((), {"Via": "a"})]
)
def test_nothing_that_a_proxy_could_replay_or_share_admits_anyone(serve, options, headers):
    reply = serve("--pin", PIN, *options).get(f"/?pin={PIN}", headers)
    assert (reply.status, reply.headers["Set-Cookie"]) == (200, None)
    assert reply.headers["Cache-Control"] == "no-store"


def test_an_origin_equal_to_the_url_is_accepted(serve):
    server = serve("--url", "https://Game.example:443", "--pin", PIN)
    cookie = re.search(r'data-cookie="(.*?);', server.get(f"/?pin={PIN}").text)[1]
    key = re.search(r'"key": "(.*?)"', server.get("/", {"Cookie": cookie}).text)[1]
    for origin, status in [("https://game.example", 101), ("https://game.example:8443", 403)]:
        assert handshake_status(server, f"pin={PIN}&key={key}", origin=origin) == status


@pytest.mark.parametrize("path, words", [("/?room=a!", "only letters"), ("/oops", "no such page")])
def test_the_right_pin_holds_at_a_wrong_address_which_gets_a_page_for_people(serve, path, words):
    server = serve("--pin", PIN)
    reply = server.get(f"{path}{'&' if '?' in path else '?'}pin={PIN}", STRANGER)
    page = server.get(path, STRANGER | {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}).text
    assert words in page and '<p ><a href="/">' in page


def test_a_missing_replay_is_a_page_for_a_person_and_json_for_a_program(serve):
    server = serve()
    page = server.get("/replays/", {"Accept": "text/html,*/*"}).text
    assert "that replay" in page and '<a href="/">' in page
    assert '"code":"not-found"' in server.get("/replays/").text


@pytest.mark.parametrize("options", [(), ("--listen", "0.0.0.0")])
def test_a_pin_that_the_host_gave_is_asked_of_loopback_too_and_their_link_has_it(serve, options):
    server = serve(*options, env={"PACMAN_PIN": PIN})
    assert (server.get("/").status, handshake_status(server)) == (403, 403)
    assert server.get(re.search(r"localhost:\d+(\S+)", server.output)[1]).status == 303


@pytest.mark.parametrize("address, forwarded", [("127.0.0.1", False), ("192.0.2.7", True)])
def test_those_who_share_a_proxys_address_have_only_the_overall_allowance(address, forwarded):
    gate = gate_for("https://a.example")
    guesses = [verdict(gate, address, pin=f"{n}", forwarded=forwarded) for n in range(19)]
    assert (set(guesses), verdict(gate, address, pin=PIN, forwarded=forwarded)) == ({"pin"}, "in")
    assert [verdict(gate, address, pin=pin) for pin in ("20", PIN)] == ["pin", "rate"]


def test_a_forwarding_header_buys_a_lan_visitor_no_more_guesses():
    gate = gate_for()
    assert [verdict(gate, pin=f"{n}", forwarded=True) for n in range(6)][-1] == "rate"


def test_under_a_path_the_cookie_and_every_link_are_the_games_own(serve):
    server = serve("--pin", PIN, "--url", "https://a.example/pacman")
    assert "; Path=/pacman;" in server.get(f"/pacman/?pin={PIN}").text
    assert "Share this URL: https://a.example/pacman/\n" in until(
        lambda: "PIN" in server.output and server.output
    )
    assert re.search(r"host .*: https://a.example/pacman/\?pin=\S+#host=", server.output)


@pytest.mark.parametrize("path, status", [("/tv/", 200), ("/TV", 200), ("/Daily/", 303)])
def test_a_pages_address_as_people_type_it(serve, path, status):
    reply = serve().get(path)
    assert reply.status == status and ('"big_screen": true' in reply.text) == (status == 200)


def test_behind_hle_the_terminal_says_who_checks_the_pin(serve):
    server = serve("--url", "https://x.hle.world", "--pin", PIN)
    until(lambda: "HLE checks the PIN, not this game" in server.output)


def test_listening_on_every_ipv6_address_takes_ipv4_too(serve):
    server = serve("--lan", "--listen", "::")
    over_ipv6 = http.client.HTTPConnection("::1", server.port)
    over_ipv6.request("GET", "/")
    assert (server.get("/").status, over_ipv6.getresponse().status) == (200, 200)


def test_no_secret_goes_to_the_journal_and_links_prints_them(tmp_path):
    options = ["--data", tmp_path, "--url", "https://a.example", "--port", "0"]
    with (tmp_path / "journal").open("w") as journal:
        stream = os.fstat(journal.fileno())
        env = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}", "PACMAN_PIN": PIN}
        with subprocess.Popen(
            [sys.executable, ROOT / "game.py", *options], stdout=journal, env=env
        ) as game:
            try:
                logged = until((tmp_path / "journal").read_text)
                links = run_game(*options, "--links").stdout
            finally:
                game.terminate()
    assert "--links" in logged and not re.search(f"{PIN}|invite=|#host=", logged)
    host_key = re.search(r"#host=(\S+)", links)[1]
    assert f"PIN: {PIN}" in links and host_key in (tmp_path / "secrets.json").read_text()
