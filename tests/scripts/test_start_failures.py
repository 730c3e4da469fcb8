"""start.sh when something goes wrong: it names the cause, shows no PIN and leaves nothing."""

import signal
import socket

import pytest

from launcher import ROOT, free_port, output_of_failed_share, wait_until


def fake_game(host, code):
    """A game.py that accepts its options, then runs `code`."""
    header = "import os, signal, sys, time\nif '--check' in sys.argv: sys.exit()\n"
    (host.project / "game.py").write_text(header + code)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--url https://example.org", "sets --url itself"),
        ("--pin=12a456", "4 to 8 digits"),
        ("--pi 123456", "Unknown option: --pi"),
        ("--local --lan", "only one"),
        ("--seed", "--seed needs a value"),
        ("--port 0", "1 to 65535"),
        ("--port=65536", "1 to 65535"),
        ("--port http", "1 to 65535"),
        ("--round-seconds soon", "--round-seconds"),
    ],
)
def test_a_bad_option_is_one_line_and_opens_no_tunnel(host, relay, options, complaint):
    run = host.start(*options.split())
    assert run.finish() == 2
    [line] = run.output.splitlines()
    assert complaint in line
    assert relay.log == []


def test_help_lists_the_options(host):
    run = host.start("--help")
    assert run.finish() == 0
    assert {"--local", "--lan", "--port", "--seed", "--data"} < set(run.output.split())


def test_a_busy_port_opens_no_tunnel(host, relay):
    with socket.create_server(("127.0.0.1", host.port)):
        run = host.start()
        assert run.finish() == 1
    assert f"Port {host.port} is not free" in run.output
    assert relay.log == []


@pytest.mark.parametrize("same_port", [True, False])
def test_a_second_start_gives_the_link_of_the_first_and_leaves_its_pin(host, relay, same_port):
    first = host.start()
    first.expect("Ctrl.C")
    first.process.send_signal(signal.SIGSTOP)  # as Ctrl+Z does
    second = host.start(*([] if same_port else ["--port", str(free_port())]))
    assert second.process.wait(60) == 1
    assert f"already running at {host.url} " in second.output and "--data" not in second.output
    assert relay.log.count("pin") == 1


def test_no_curl_opens_no_tunnel(host, relay):
    host.replace_tool("curl")
    assert "curl" in output_of_failed_share(host)
    assert relay.log == []


def test_a_revoked_key(host):
    host.env["HLE_API_KEY"] = "hle_" + "0" * 32
    assert "invalid or revoked" in output_of_failed_share(host)


def test_the_relays_reason_is_shown_without_its_escapes(host, relay):
    relay.refusal = (4004, f"\x1b]0;title\x07\x9b2J\r\u202eTaken by {relay.key}")
    assert "Taken by" in output_of_failed_share(host)


@pytest.mark.parametrize("url", ["https://a.hle.world/\x1b[2J", "http://a.hle.world"], ids=repr)
def test_an_odd_public_url_is_not_used(host, relay, url):
    relay.public_url = url
    assert "not a plain https" in output_of_failed_share(host)
    assert relay.log == ["register"]


def test_a_relay_that_cannot_be_reached(host):
    host.set_limits(TUNNEL_SECONDS=3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        host.env |= {"HTTPS_PROXY": proxy, "https_proxy": proxy}
        assert "did not open within 3 s" in output_of_failed_share(host)


@pytest.mark.parametrize("status", [302, 403])
def test_a_refused_pin_starts_no_game(host, relay, status):
    relay.pin_status = status
    fake_game(host, "open('started', 'w')")
    assert f"set the PIN: the relay answered HTTP {status}" in output_of_failed_share(host)
    assert not (host.home / "started").exists()


@pytest.mark.parametrize("timer", ["timeout", "python"])
def test_a_pin_call_that_hangs(host, relay, timer):
    relay.stall = "pin"
    host.set_limits(QUICK_SECONDS=5)
    if timer == "python":
        host.replace_tool("timeout")
    assert "Could not set the PIN:\n  Timed out" in output_of_failed_share(host)


def test_a_reply_while_the_tunnel_is_down_does_not_count_as_shut(host, relay):
    relay.gate = 200
    host.set_limits(GATE_TRIES=1)
    fake_game(
        host,
        "while not os.path.exists('go'): time.sleep(0.05)\n"
        f"os.execv(sys.executable, [sys.executable, {str(ROOT / 'game.py')!r}, *sys.argv[1:]])",
    )
    run = host.start()
    run.expect("Starting the game")
    relay.drop(4009)
    wait_until(lambda: not run.find("tunnel create"))
    (host.home / "go").touch()
    assert run.finish() == 1
    assert "The tunnel is down" in run.output
    assert relay.pin not in run.output


def test_a_game_that_does_not_start(host, relay):
    fake_game(host, "sys.exit('No room on the disk.')")
    run = host.start()
    assert run.finish() == 1
    assert "No room on the disk.\nThe game did not start" in run.output
    assert relay.pin not in run.output


def test_a_game_that_neither_answers_nor_stops_is_killed(host, relay):
    fake_game(host, "signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(300)")
    host.set_limits(QUICK_SECONDS=5)
    run = host.start()
    assert run.finish() == 1
    assert "The game did not answer" in run.output
    assert relay.pin not in run.output


def test_the_tunnel_closes_when_the_game_dies(host, relay):
    run = host.start()
    run.expect("Ctrl.C")
    [game] = run.find("game.py")
    game.kill()
    assert run.finish() == 1
    assert "The game stopped with exit status 137" in run.output
    wait_until(lambda: not relay.tunnel)
