"""start.sh when all goes well: through the tunnel, on the LAN and on one machine."""

import re
import signal

import pytest
import segno

from launcher import PATIENCE, fetch, join, wait_until


def duel(host, relay):
    """Plays a duel and begins a rematch. Returns the result as each player was told it."""
    players = join(host.url), join(relay.visitor_url, relay.cookie)
    for player, steer in zip(players, "RL", strict=True):
        player.expect("round", patience=PATIENCE)
        player.send("input", steer=steer)
    results = [player.result(PATIENCE) for player in players]
    for player in players:
        player.send("rematch")
    for player in players:
        player.expect("round", patience=PATIENCE)
    for player in players:
        player.close()
    return results


def test_a_friend_plays_through_the_tunnel(host, relay):
    run = host.start("--round-seconds", "5", "--seed=7")
    run.expect("Ctrl.C")

    assert re.fullmatch(r"\d{6}", relay.pin)
    assert re.search(
        rf"Local URL +{host.url}\n +Share URL +{relay.public_url}\n +PIN +{relay.pin}\n", run.output
    )
    assert run.output.count(relay.pin) == 1
    assert relay.log == ["register", "pin", "stranger", "status"]
    assert relay.tunnel["service_label"] == "pacman"
    assert relay.tunnel["auth_mode"] == "sso"

    assert not fetch(relay.visitor_url)
    page = fetch(relay.visitor_url, Cookie=relay.cookie)
    assert "Pac-Man Duel" in page
    assert relay.pin in page
    at_home, away = duel(host, relay)
    assert at_home["scores"] == away["scores"]
    assert [points["dot"] for points in away["breakdown"]] == [[3, 3], [3, 3]]

    assert run.finish(signal.SIGINT) == 130
    wait_until(lambda: not relay.tunnel)
    assert relay.key not in run.output


def test_a_saved_key_stays_off_command_lines_and_out_of_traces(host, relay):
    config = host.home / ".config/hle/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'api_key = "{host.env.pop("HLE_API_KEY")}"\n')
    (host.home / ".curlrc").write_text(f'trace-ascii = "{host.home}/trace"\n')
    host.env["SHELLOPTS"] = "xtrace"
    relay.stall = "pin"
    run = host.start()
    wait_until(lambda: run.output and "pin" in relay.log)
    assert run.find("curl")
    assert not run.find(relay.key)
    assert not run.find("game.py")
    assert relay.key not in run.output
    assert not (host.home / "trace").exists()


def test_the_qr_code_is_black_on_white_with_a_quiet_zone(host, relay):
    host.env["LC_ALL"] = "C"
    run = host.start()
    run.expect("Ctrl.C")
    dark = []
    for line in re.findall("(?m)^\x1b\\[38;5;16;48;5;231m([ ▀▄█]+)\x1b\\[0m$", run.output):
        dark += [[block in "▀█" for block in line], [block in "▄█" for block in line]]
    code = [list(row) for row in segno.make_qr(relay.public_url, mask=2).matrix_iter(border=4)]
    assert dark == [*code, [False] * len(code)]


def test_the_tunnel_outlives_an_outage_and_the_game_outlives_the_tunnel(host, relay):
    run = host.start()
    run.expect("Ctrl.C")
    relay.drop(1012)
    wait_until(lambda: relay.log.count("register") == 2 and relay.tunnel)
    assert "Pac-Man Duel" in fetch(relay.visitor_url, Cookie=relay.cookie)
    assert "has closed" not in run.output

    relay.drop(4009, "Claimed by another laptop")
    run.expect("The game goes on")
    assert "Claimed by another laptop" in run.output
    assert "Pac-Man Duel" in fetch(host.url)
    assert run.finish(signal.SIGTERM) == 143


def test_local_skips_the_tunnel_and_passes_options_on(host, relay):
    (host.home / "socket.py").write_text("raise SystemExit('imported from the current folder')")
    run = host.start("--local", "--data", "my records", "--seed", "7", "--verbose")
    wait_until(lambda: "Pac-Man Duel" in fetch(host.url), lambda: run.output)
    [game] = run.find("game.py")
    assert game.cmdline()[2:] == [
        "--data=my records",
        "--seed=7",
        "--verbose",
        f"--port={host.port}",
    ]
    assert game.cwd() == str(host.home)
    assert relay.log == []
    game.terminate()
    assert run.finish() == 0


def test_lan_shares_behind_the_games_own_pin(host, relay):
    run = host.start("--lan")
    run.expect(r"PIN\D+\d{6}")
    assert run.find("--lan")
    assert relay.log == []


def test_with_no_key_and_no_terminal_it_explains_and_plays_locally(host, relay):
    del host.env["HLE_API_KEY"]
    host.replace_tool("curl")
    run = host.start()
    run.expect(host.url)
    assert "hle auth login" in run.output
    assert "Run it now" not in run.output
    assert "Pac-Man Duel" in fetch(host.url)
    assert relay.log == []


@pytest.mark.parametrize("keys", [["n\n"], ["\x04"], ["y\n", "not a key\n"]], ids=repr)
def test_a_login_that_is_declined_or_fails_leads_to_a_local_game(host, relay, keys):
    del host.env["HLE_API_KEY"]
    run = host.start(terminal=True)
    for prompt, typed in zip(["Run it now", "Credential"], keys, strict=False):
        run.expect(prompt)
        run.type(typed)
    run.expect(host.url)
    assert "Pac-Man Duel" in fetch(host.url)
    assert relay.log == []


def test_logging_in_opens_the_tunnel_on_a_machine_without_timeout(host, relay):
    del host.env["HLE_API_KEY"]
    host.replace_tool("timeout")
    run = host.start(terminal=True)
    run.expect("Run it now")
    run.type("\n")
    run.expect("Credential")
    run.type(relay.key + "\n")
    assert run.expect(r"PIN +(\d{6})")[1] == relay.pin
    assert relay.key not in run.output


def test_gtimeout_stands_in_for_timeout(host):
    host.replace_tool("timeout")
    host.replace_tool("gtimeout", 'echo "$3" >>"$HOME/limits"; shift 3; exec "$@"')
    host.start("--local").expect(host.url)
    assert set((host.home / "limits").read_text().split()) == {"30"}


def test_the_hosts_own_pin_is_set_on_the_tunnel(host, relay):
    host.start("--pin", "4829 13").expect("Ctrl.C")
    assert relay.pin == "482913"


def test_the_hosts_own_python_path_is_kept_out_of_the_game(host):
    (host.home / "websockets.py").write_text("raise SystemExit('the wrong websockets')")
    host.env["PYTHONPATH"] = str(host.home)
    run = host.start("--local")
    run.expect(host.url)
    assert "Installing" not in run.output
