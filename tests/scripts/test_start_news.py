"""What start.sh tells the host about a tunnel that is open."""

import pytest

from launcher import wait_until

DOWN = "The tunnel is down, so the share URL does not work. Reconnecting ..."
BACK = "The tunnel is back."


@pytest.fixture
def run(host):
    run = host.start()
    run.expect("Ctrl.C to stop.\n")
    return run


def news(run):
    return run.output.partition("Ctrl+C to stop.\n")[2].splitlines()


def test_each_notice_is_one_clean_line_and_is_not_repeated(run, relay):
    relay.notify("90% of 2 GB is used.")
    relay.notify(f"\x1b[2J\x9bTwo\r\nlines\u202e for {relay.key}")
    relay.notify("90% of 2 GB is used.")
    relay.notify("x" * 20_000)
    run.expect("xx\n")
    assert news(run) == [
        "HLE says: 90% of 2 GB is used.",
        "HLE says: [2J Two lines for (key)",
        "HLE says: " + "x" * 300,
    ]


@pytest.mark.parametrize("close_code", [None, 1001], ids=["cut", "closed politely"])
def test_an_outage_is_two_lines_however_often_hle_tries(run, relay, close_code):
    with relay.away(close_code):
        wait_until(lambda: relay.log.count("away") >= 4)  # each try is two calls
        run.expect("Reconnecting")
    run.expect("is back.\n")
    assert news(run) == [DOWN, BACK]


def test_each_outage_is_reported(run, relay):
    for count in 1, 2:
        relay.drop(1012)
        run.expect(f"(?s)(is back.\n.*){{{count}}}")
    assert news(run) == [DOWN, BACK, DOWN, BACK]
