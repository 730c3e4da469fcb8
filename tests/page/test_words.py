"""What the page says is whole, true and in time."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from browsers import CLIPBOARD, TV, phone
from game import Person, Store
from harness import NO_GHOSTS, QUICK, ranked
from layout import SHARED
from records import alone

CALM = QUICK | NO_GHOSTS
TAG = "Tag: Eat the most. Whoever is IT cannot score"


def test_a_name_that_begins_another_is_not_taken_for_it(serve, visit):
    server = serve(rules=CALM)
    tab = visit(server.url)
    tab.call_me("Sam")
    rival = server.join(name="Sam B")
    tab.duel(), rival.send("leave")
    tab.sees("You win!"), tab.sees("Sam B left the round.")
    assert "You B" not in tab.text


@pytest.mark.parametrize(("counted_ticks", "is_said"), [(900, True), (0, False)])
def test_a_result_says_if_its_win_does_not_count(serve, visit, counted_ticks, is_said):
    server = serve(rules=CALM | {"counted_ticks": counted_ticks})
    tab = visit(server.url)
    tab.sees("Start Solo")
    rival = server.join()
    tab.duel(), rival.send("leave"), tab.sees("You win!")
    assert ("It was too short to count." in tab.text) == is_said


def test_the_mode_is_explained_before_its_first_tick_on_a_pad_and_a_tv(serve, visit):
    server = serve(rules=NO_GHOSTS)
    first = server.join(ready=True)
    tv, pad = visit(f"{server.url}/tv", TV), visit(server.url, phone())
    pad.click("Options"), pad.switch("Pad only").click()
    first.send("mode", mode="tag"), first.send("start")
    for tab in (pad, tv):
        tab.sees(TAG)
    assert pad.hears("frame")[0] < 0


def test_the_cursed_hint_goes_once_it_has_been_read(serve, visit):
    tab = visit(serve(rules=CALM | {"curse_ticks": 35}).url)
    tab.click("Cursed"), tab.click("Start Solo")
    tab.sees("Each arm of the compass")
    expect(tab.page.locator("#news")).not_to_contain_text("compass")
    assert tab.hears("room")["phase"] == "playing"


def test_a_round_may_have_fewer_players_than_the_last(serve, visit):
    server = serve("--round-seconds", 1, rules=CALM)
    tab = visit(server.url)
    rival, third = server.join(), server.join()
    tab.click("Ready")
    third.expect("round"), third.send("input", steer="L"), third.send("input", steer="R")
    third.result(), third.close()
    tab.hears("room", lambda room: room["seats"] == [1, 2])
    tab.more("30 s")  # or it could be over before it is looked at
    rival.send("rematch"), tab.click("Ready")
    tab.hears("round", lambda it: len(it["players"]) == 2), tab.playing()
    expect(tab.label("Player 3 score")).to_have_count(0)


def test_a_dailys_link_opens_the_daily(serve, visit):
    server = serve(*SHARED, rules=CALM | ranked(1))
    tab = visit(f"{server.url}/daily", script=CLIPBOARD)
    tab.click("Invite", "Copy")
    assert tab.until("window.copied").startswith("https://pacman-x7k2.hle.world/daily")


def test_a_pad_names_its_team_and_who_is_big(serve, visit):
    server = serve(rules=CALM, fault="second_player_is_big")
    tab = visit(server.url, phone())
    tab.click("Brawl", "Options"), tab.switch("Pad only").click()
    server.join(name="Bo", ready=True), server.join(ready=True), tab.click("Teams", "Start now")
    team = ["Circles", "Squares"][tab.hears("round")["teams"][0]]
    tab.sees(team), expect(tab.page.locator(".seat", has_text="BIG")).to_contain_text("Bo")


def test_a_phone_that_cannot_be_kept_awake_says_so_while_it_waits(serve, visit):
    tab = visit(serve(rules=CALM).url, phone(), script="delete Navigator.prototype.wakeLock")
    tab.sees("this screen may sleep")
    tab.click("Start Solo"), tab.playing()
    assert "may sleep" not in tab.text


def test_a_screen_reader_is_told_of_the_length_and_of_teams(serve, visit):
    server = serve(rules={"solo_wait_ticks": 9000})
    leader, tab = server.join(watch=True), visit(server.url)
    tab.sees("Start Solo")
    leader.send("length", seconds=60)
    expect(tab.page.get_by_role("log")).to_contain_text("A round lasts 60 s.")
    leader.send("teams", on=True)
    expect(tab.page.get_by_role("log")).to_contain_text("Teams are on.")


def test_an_earlier_day_in_records_has_its_scores(serve, visit, tmp_path):
    yesterday = int(f"{datetime.now(UTC) - timedelta(days=1):%Y%m%d}")
    Store(tmp_path / "data").save(alone(Person(name="Nana"), 77, mode="daily", seed=yesterday))
    server = serve("--round-seconds", 1, rules=CALM)
    server.join(), (tab := visit(server.url)).click("Ready"), tab.sees("Rematch")
    tab.click("Options", "Records", "Daily", "The day before")
    expect(tab.page.locator("table.records")).to_contain_text("Nana")
    expect(tab.button("Solo")).to_have_attribute("aria-pressed", "true")
