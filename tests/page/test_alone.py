"""Arcade, the daily maze, replay links, and what makes the page look and sound alive."""

from playwright.sync_api import expect

from browsers import DESKTOP
from harness import NO_GHOSTS, QUICK, ranked, until

CLIPBOARD = "navigator.clipboard.writeText = async (text) => { window.copied = text; }"
PICTURE = "actors.toDataURL()"


def test_arcade_shows_lives_survives_a_reload_and_has_its_own_records(serve, visit):
    tab = visit(serve("--seed", 3, rules=QUICK).url)
    tab.click("Arcade", "Start Solo")
    tab.page.keyboard.down("d")
    expect(tab.label("Player 1 score")).to_have_text("9")
    tab.page.reload()
    expect(tab.label("Lives")).to_have_text("♥♥♥")
    expect(tab.label("Time left")).to_be_hidden()
    tab.click("Leave")
    tab.sees("9 · Level 1 · Personal best: 9 Guest 1 left the round.")
    tab.click("Records")
    expect(tab.page.get_by_role("row", name="1 Guest 1 9 1 Watch")).to_be_visible()
    tab.sees("Arcade, solo")


def test_daily_races_the_shadow_of_the_days_best_and_the_result_can_be_copied(serve, visit):
    server = serve(rules=NO_GHOSTS | ranked(2) | {"countdown_ticks": 10})
    first = server.join("room=other", name="Ann", token="t" * 20)
    first.send("mode", mode="daily"), first.send("solo")
    maze = first.expect("round")["maze"]
    first.send("input", steer="R")
    (best,) = first.result()["scores"]
    tab = visit(server.url, script=CLIPBOARD)
    tab.click("Daily", "Start Solo")
    tab.until("app.stage.painter.scene.shadow?.x > 2")
    assert tab.js("app.live.timeline.setup.maze") == maze
    tab.sees(f"{best} behind the day's best, by Ann.")
    tab.page.reload()
    tab.sees(f"{best} behind the day's best, by Ann."), tab.sees("Time is up.")
    tab.click("Copy my result")
    assert tab.js("copied").startswith("I scored 0 in Pac-Man Duel's daily maze of 20")


def test_a_replays_link_leads_through_the_gate_to_that_tick_and_takes_no_seat(serve, visit):
    options = ("--seed", 3, "--round-seconds", 2, "--url", "http://host.test", "--pin", "482913")
    server = serve(*options, rules=QUICK | NO_GHOSTS)
    tab = visit(f"{server.url}/?pin=482913", script=CLIPBOARD)
    tab.button("Start Solo").wait_for()
    tab.page.keyboard.down("d")
    tab.click("Start Solo", "Watch replay", "Pause")
    tab.label("Seek").fill("4")
    tab.click("On a tick", "On a tick", "Back a tick", "Link")
    link = tab.js("copied")
    assert link.startswith("http://host.test/?pin=482913&invite=")
    friend = visit(f"{server.url}/?{link[link.index('replay=') :]}", first_visit=True)
    friend.label("PIN").fill("482913")
    friend.click("Play")
    expect(friend.label("Player 1 score")).to_have_text("5")
    assert friend.until("app.room?.seats") == [1, None]
    friend.page.reload()
    expect(friend.label("Player 1 score")).to_have_text("5")
    friend.click("Join in")
    friend.until("app.room.seats[1] && !app.replays.replay && !location.search")


def test_someone_who_comes_back_too_late_is_told_that_their_run_ended(serve, visit):
    server = serve(rules=QUICK | {"grace_ticks": 1})
    tab = visit(server.url)
    tab.click("Arcade", "Start Solo", "Pause")
    tab.page.goto(f"{server.url}/healthz")
    until(lambda: not server.health()["rooms_in_memory"])
    tab.page.go_back()
    tab.sees("Your round ended while you were away.")


def test_a_demo_plays_behind_the_lobby_unless_motion_is_reduced(serve, visit):
    server = serve()
    tab = visit(server.url, DESKTOP | {"reduced_motion": "reduce"})
    tab.click("Wait for a friend")
    tab.until("app.stage.painter.scene")
    still = tab.js(PICTURE)
    tab.click("Tag", "Classic")
    assert (tab.js(PICTURE), tab.js("app.stage.demo.drawn.time")) == (still, 0)
    tab.page.emulate_media(reduced_motion="no-preference")
    tab.until("app.stage.demo.drawn.time > 5")
    assert tab.js(PICTURE) != still
    assert server.health()["rounds"] == 0


def test_the_beat_rises_as_time_runs_out_at_the_chosen_volume(serve, visit):
    tab = visit(serve("--round-seconds", 4, rules=QUICK | NO_GHOSTS).url)
    tab.click("Options")
    tab.label("Volume").fill("0.5")
    tab.js("""() => {
      window.beats = [];
      playTune = (_, name, volume, { raise }) => name === "pulse" && beats.push([volume, raise]);
    }""")
    tab.click("Close", "Start Solo")
    tab.sees("YOUR SCORE")
    volumes, pitches = map(list, zip(*tab.js("beats"), strict=True))
    assert set(volumes) == {0.2}
    assert pitches == sorted(pitches) and pitches[-1] > pitches[0]
    tab.click("Watch replay", "Pause")
    tab.label("Seek").fill("20")
    tab.until("app.stage.hud.time === 20")
    tab.js("beats.length = app.speaker.beatAt = 0")
    tab.js("new Promise((done) => setTimeout(done, 300))")
    assert tab.js("beats") == [], "a paused replay has no beat"
