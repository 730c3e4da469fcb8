"""Playing through the real `hle`: outages, restarts, room links and TLS."""

import signal
import subprocess
import sys

from launcher import PATIENCE, ROOT, fetch, free_port, join, tunnel_to, wait_until


def people(room):
    return {person["id"]: person["connected"] for person in room["people"]}


def test_a_duel_then_an_outage_then_a_rematch_between_the_same_seats(host, relay):
    run = host.start("--round-seconds", "3", "--seed", "3")
    run.expect("Ctrl.C")

    def arrive(**hello):
        return join(relay.visitor_url, relay.cookie, **hello)

    before = one, two, watcher = arrive(name="One"), arrive(name="Two"), arrive(watch=True)
    ids = [client.welcome["id"] for client in before]
    assert one.expect("round")["ids"] == ids[:2]
    one.send("input", steer="R")
    watcher.send("chat", text="good luck")
    result = one.result()
    assert (result["headline"], result["reason"]) == ("PLAYER 1 WINS", "time")
    assert two.result() == watcher.result() == result

    with relay.away():
        for client in before:
            client.expect("closed")
        run.expect("tunnel is down")
    run.expect("The tunnel is back")

    # Last first, so that a place cannot come from the order of arrival.
    after = watcher, two, one = [arrive(ticket=old.welcome["ticket"]) for old in before[::-1]]
    for old, new in zip(before[::-1], after, strict=True):
        assert (new.welcome["id"], new.welcome["ticket"]) == (
            old.welcome["id"],
            old.welcome["ticket"],
        )
        assert [line["text"] for line in new.welcome["chat"]] == ["good luck"]
    room = one.expect("room")
    assert people(room) == dict.fromkeys(ids, True)
    assert (room["phase"], room["seats"], room["queue"]) == ("result", ids[:2], [])
    assert room["result"] == result

    one.send("rematch")
    two.send("rematch")
    watcher.expect("room", phase="countdown", seats=ids[:2], queue=[])
    two.expect("room", phase="countdown")
    two.send("input", steer="L")
    rematch = watcher.result()
    assert (rematch["headline"], rematch["tally"]) == ("PLAYER 2 WINS", [1, 1])
    assert run.finish(signal.SIGINT) == 130


def test_the_game_stops_and_starts_again_behind_one_tunnel(serve, relay, tmp_path):
    options, port = ("--url", relay.public_url, "--pin", "123456"), free_port()
    with tunnel_to(port, relay, tmp_path):
        server = serve(*options, port=port)
        friend = join(relay.visitor_url, relay.cookie)
        assert server.stop() == 0
        friend.expect("error", code="stopped")
        friend.expect("closed")
        assert not fetch(relay.visitor_url, Cookie=relay.cookie)

        serve(*options, port=port)
        assert "Pac-Man Duel" in fetch(relay.visitor_url, Cookie=relay.cookie)
        again = join(relay.visitor_url, relay.cookie, ticket=friend.welcome["ticket"])
        assert again.expect("room")["seats"][0] == again.welcome["id"]
        assert relay.log == ["register"]


def test_start_sh_stops_and_starts_again_on_the_same_port_and_address(host, relay):
    for _ in range(2):
        run = host.start()
        assert run.expect(r"PIN +(\d+)\n")[1] == relay.pin
        assert relay.pin in fetch(relay.visitor_url, Cookie=relay.cookie)
        friend = join(relay.visitor_url, relay.cookie)
        assert run.finish(signal.SIGINT) == 130
        friend.expect("closed")
        wait_until(lambda: not relay.tunnel)
    assert relay.log.count("pin") == 2


def test_a_room_link_leads_through_the_gate_to_that_room(host, relay, visit):
    host.start().expect("Ctrl.C")
    inside = join(host.url, query="room=game-night", watch=True)
    inside.expect("room", crowd=1)
    page = visit(f"{relay.visitor_url}/?room=Game+Night").page
    page.get_by_label("PIN").fill(relay.pin)
    page.get_by_role("button", name="Enter").click()
    assert inside.expect("room", crowd=2)["seats"][0] is not None
    assert page.url == f"{relay.visitor_url}/?room=game-night"


def run_agent(url, home, **env):
    command = [sys.executable, ROOT / "clients/agent.py", url, "--against=nobody", "--rounds=1"]
    env["HOME"] = str(home)
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


def test_the_agent_plays_over_wss_but_only_with_a_certificate_it_trusts(serve, relay, tmp_path):
    relay.gate, relay.public_url = "open", relay.secure_url
    server = serve("--url", relay.secure_url, "--pin", "123456", "--round-seconds", 1)
    link = f"{relay.secure_url}/?pin=123456&room=Game+Night"
    with tunnel_to(server.port, relay, tmp_path):
        wary = run_agent(link, tmp_path)
        assert (wary.returncode, wary.stdout) == (1, "")
        assert "secure connection" in wary.stderr

        played = run_agent(link, tmp_path, SSL_CERT_FILE=relay.env["SSL_CERT_FILE"])
        assert (played.returncode, played.stderr) == (0, "")
        assert "Joined room game-night" in played.stdout
        assert "YOUR SCORE" in played.stdout


def test_behind_a_public_tunnel_one_visitors_pin_admits_nobody_else(serve, visit, relay, tmp_path):
    relay.gate = "open"
    server = serve("--url", "https://game.example.org", "--pin", "123456")
    with tunnel_to(server.port, relay, tmp_path):
        visit(f"{relay.visitor_url}/?pin=123456").sees("Start Solo")
        assert not fetch(relay.visitor_url)
        visit(relay.visitor_url).sees("Enter the PIN")
