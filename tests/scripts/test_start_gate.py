"""start.sh shares a link only if a gate is there, and nothing says that the PIN cannot open it."""

import pytest

from launcher import output_of_failed_share, wait_until


def announced_pin(host):
    return host.start().expect(r"PIN +(\d+)\n")[1]


@pytest.mark.parametrize(
    ("pin_page", "status_reply"),
    [
        (200, (500, b'{"basic_auth": {"enabled": true}}')),
        (302, (200, b"<html>")),
        (401, (200, b'{"pin": {"state": "set"}, "basic_auth": "no", "gates": [1]}')),
        (403, (200, b'{"is_protected": false, "access_rules": [{"allowed_email": "a@b.test"}]}')),
    ],
    ids=["an error", "not JSON", "unknown fields", "unknown meaning"],
)
def test_any_pin_page_will_do_whatever_a_status_that_proves_nothing_says(
    host, relay, pin_page, status_reply
):
    relay.gate, relay.status_reply = pin_page, status_reply
    assert announced_pin(host) == relay.pin
    assert "status" in relay.log


def test_an_open_gate(host, relay):
    relay.gate = "open"
    assert "without the PIN" in output_of_failed_share(host)
    wait_until(lambda: not relay.tunnel)


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        ("down", "curl: "),
        (404, "HTTP 404: it knows no tunnel"),
        (410, "HTTP 410, which is not a PIN page"),
        (429, "HTTP 429: a rate limit, or the plan's allowance"),
        (500, "HTTP 500: it has a fault"),
        (502, "HTTP 502: it has a fault"),
    ],
)
def test_a_gate_that_is_never_seen_does_not_count_as_shut(host, relay, gate, cause):
    relay.gate = gate
    host.set_limits(GATE_TRIES=2)
    output = output_of_failed_share(host)
    assert f"Could not reach {relay.public_url}" in output
    assert cause in output
    assert relay.log.count("stranger") == 2


def test_a_gate_that_is_late_is_waited_for(host, relay):
    relay.gate = 404
    host.set_limits(GATE_TRIES=60)
    run = host.start()
    wait_until(lambda: relay.log.count("stranger") > 1, lambda: run.output)
    relay.gate = 401
    assert run.expect(r"PIN +(\d+)\n")[1] == relay.pin


def test_the_status_adds_to_the_cause(host, relay):
    relay.gate, relay.status = 404, {"is_active": False}
    host.set_limits(GATE_TRIES=1)
    assert "lists the tunnel as offline" in output_of_failed_share(host)


@pytest.mark.parametrize("seen_by", ["probe", "status"])
def test_basic_auth_is_named_with_its_remedy(host, relay, seen_by):
    if seen_by == "probe":
        relay.gate, relay.status_reply = "basic", (500, b"")
    else:
        relay.status = {"basic_auth": {"enabled": True, "username": "me"}}
    assert "hle tunnel basic-auth delete pacman" in output_of_failed_share(host)


def test_a_pin_that_the_relay_did_not_keep(host, relay):
    relay.status = {"pin": {"has_pin": False}}
    assert "the tunnel has none" in output_of_failed_share(host)


def test_a_status_call_that_hangs_does_not_stop_a_sound_gate(host, relay):
    relay.stall = "status"
    host.set_limits(STATUS_SECONDS=1)
    assert announced_pin(host) == relay.pin
