"""Arcade, the daily maze, replay links, and what makes the page look and sound alive."""

import re
import signal

import pytest
from playwright.sync_api import expect

from browsers import CLIPBOARD, TUNES
from harness import NO_GHOSTS, QUICK, ranked


def test_arcade_shows_lives_survives_a_reload_and_has_its_own_records(serve, visit):
    tab = visit(serve("--seed", 3, rules=QUICK).url)
    tab.click("Arcade"), tab.click("Start Solo")
    tab.page.keyboard.down("d")
    expect(tab.label("Player 1 score").last).to_have_text("9")
    tab.page.reload()
    expect(tab.label("Lives")).to_have_text("♥♥♥")
    expect(tab.label("Time left")).to_be_hidden()
    tab.forfeit()
    tab.sees("Level 1"), tab.sees("Personal best: 9"), tab.sees("You left the round.")
    tab.click("Options", "Records")
    expect(
        tab.page.get_by_role("row", name=f"1 {tab.heard['round']['labels'][0]} 9 1 Watch")
    ).to_be_visible()
    tab.sees("Arcade, solo")


def test_daily_races_the_shadow_of_the_days_best_and_the_result_can_be_copied(serve, visit):
    server = serve(
        "--url",
        "http://host.test",
        "--pin",
        "482913",
        rules=NO_GHOSTS | ranked(2) | {"countdown_ticks": 10},
    )
    first = server.join("pin=482913", name="Ann", token="t" * 20)
    first.send("mode", mode="daily"), first.send("solo")
    maze = first.expect("round")["maze"]
    first.send("input", steer="R")
    (best,) = first.result()["scores"]
    stranger = visit(f"{server.url}/daily", script=CLIPBOARD)
    stranger.label("PIN").fill("482913")
    with stranger.page.expect_response("**/replays/best?*") as shadow:
        stranger.click("Play", "Start Solo")
    assert (stranger.hears("round")["maze"], shadow.value.ok) == (maze, True)
    stranger.sees(f"{best} behind the day's best, by Ann.")
    stranger.page.reload()
    stranger.sees(f"{best} behind the day's best, by Ann.")
    stranger.click("Copy my result")
    line = r"I scored 0 in Pac-Man Duel's daily maze of (\S+). http://host.test/daily"
    date = re.fullmatch(line, stranger.js("copied"))[1]
    stranger.click("Options", "Records")
    stranger.sees(date), stranger.sees("Your streak: 1 day"), stranger.sees("Ann")
    stranger.click("The day before")
    stranger.sees("No scores yet.")


def test_a_replays_link_leads_through_the_gate_to_that_tick_and_takes_no_seat(serve, visit):
    options = ("--seed", 3, "--round-seconds", 2, "--url", "http://host.test", "--pin", "482913")
    server = serve(*options, rules=QUICK | NO_GHOSTS)
    tab = visit(f"{server.url}/?pin=482913", script=CLIPBOARD)
    tab.button("Start Solo").wait_for()
    tab.page.keyboard.down("d")
    tab.click("Start Solo", "Details", "Watch replay", "Pause")
    tab.label("Seek").fill("4")
    tab.click("On a tick", "On a tick", "Back a tick", "Link")
    link = tab.js("copied")
    assert link.startswith("http://host.test/?pin=482913&invite=")
    friend = visit(f"{server.url}/?{link[link.index('replay=') :]}")
    friend.label("PIN").fill("482913")
    friend.click("Play")
    expect(friend.label("Player 1 score").last).to_have_text("5")
    assert server.health()["sockets"] == 1
    friend.page.reload()
    expect(friend.label("Player 1 score").last).to_have_text("5")
    friend.click("Join in")
    friend.button("Ready").wait_for()
    assert "?" not in friend.page.url
    friend.page.goto(f"{server.url}/?{link[link.index('replay=') : -1]}0")
    friend.button("Play").wait_for()
    friend.page.keyboard.press("Enter")
    friend.button("Again").wait_for()


@pytest.mark.parametrize(
    "how, countdown, fate",
    [
        (signal.SIGTERM, 5, "Records has its score."),
        (signal.SIGKILL, 5, "It has no score in Records."),
        (signal.SIGTERM, 900, "It has no score in Records."),
    ],
)
def test_after_a_restart_the_page_says_what_became_of_its_round(serve, visit, how, countdown, fate):
    server = serve(rules={"countdown_ticks": countdown})
    tab = visit(server.url)
    tab.click("Start Solo")
    tab.playing() if countdown == 5 else tab.sees("YOU")
    server.stop(how)
    serve(port=server.port)
    tab.sees(f"Your round was cut short. {fate}")


def test_the_beat_rises_as_time_runs_out_at_the_chosen_volume(serve, visit):
    tab = visit(serve("--round-seconds", 4, rules=QUICK | NO_GHOSTS).url, script=TUNES)
    beats = "tunes.filter(([name]) => name === 'pulse')"
    tab.click("Options")
    tab.label("Volume").fill("0.5")
    tab.click("Close", "Start Solo")
    tab.sees("YOUR SCORE")
    _, volumes, pitches = map(list, zip(*tab.js(beats), strict=True))
    assert set(volumes) == {0.2}
    assert pitches == sorted(pitches) and pitches[-1] > pitches[0]
    tab.click("Details", "Watch replay", "Pause")
    tab.label("Seek").fill("20")
    expect(tab.label("Time left")).to_have_text("2")
    tab.js("tunes.length = 0")
    tab.page.wait_for_timeout(800)
    assert tab.js(beats) == [], "a paused replay has no beat"
