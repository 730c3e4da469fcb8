"""The four rules, as a family meets them in real browsers."""

import signal

from playwright.sync_api import expect

from browsers import HIDDEN, TV, phone
from harness import NO_GHOSTS, QUICK, ranked
from layout import SHARED

CALM = QUICK | NO_GHOSTS
BRIEF = CALM | {"solo_wait_ticks": 20}


def ids_of_next_round(watcher):
    return watcher.expect("round", lambda setup: setup["state"][0] < 0)["ids"]


def stays_in(tab, phase, seconds=3):
    """For longer than the count."""
    tab.page.wait_for_timeout(1000 * seconds)
    assert (tab.hears("room")["phase"], tab.heard["room"]["starts_in"]) == (phase, None)


def test_a_host_who_went_to_send_the_link_comes_back_to_a_duel_with_no_press(serve, visit):
    server = serve(*SHARED, rules=BRIEF)
    host = visit(server.url, phone(), HIDDEN)  # or the brief count could beat the first tap
    host.tap("Invite"), host.set_hidden(False), host.tap("Close"), host.set_hidden(True)
    friend = visit(server.url, phone())
    stays_in(friend, "lobby")
    expect(host.page).to_have_title("▶ Others are waiting for you!")
    with friend.glimpses("Starting in"):
        host.set_hidden(False)
    friend.playing()
    assert friend.heard["round"]["ids"] == [1, 2]


def test_a_third_stops_the_count_and_whoever_comes_during_a_round_or_a_result_plays(serve, visit):
    server = serve(rules=CALM | ranked(3) | {"solo_wait_ticks": 9000, "outage_ticks": 9000})
    watcher, tabs = server.join(watch=True), [visit(server.url), visit(server.url)]
    tabs[1].sees("Starting in"), tabs.append(visit(server.url, phone()))
    tabs[0].hears("room", lambda room: room["crowd"] == 4 and room["starts_in"] is None)
    for tab in tabs:
        tab.click("Ready")
    assert ids_of_next_round(watcher) == [2, 3, 4]
    tabs[0].js("app.connection.send('unplugged')")  # a page may take longer to load than a round
    watcher.expect("room", lambda room: room["pause"])
    during = visit(server.url, phone())
    during.sees("You play next."), during.click("Ready")
    tabs[0].js("app.connection.send('resume')"), during.sees("TIE")
    after = visit(server.url, phone())
    for tab in tabs:
        tab.click("Ready")  # in the lobby, which takes over as the players have changed
    during.sees("Waiting for"), after.click("Ready")
    assert ids_of_next_round(watcher) == [2, 3, 4, 5, 6]


def test_five_at_a_tv_get_no_count_and_leave_the_room_as_they_found_it(serve, visit):
    server = serve(rules=BRIEF)
    tv, phones = visit(f"{server.url}/tv", TV), [visit(server.url, phone())]
    stays_in(tv, "lobby")
    phones += [visit(server.url, phone()) for _ in range(4)]
    for tab in phones:
        tab.tap("Ready")
    tv.playing()
    assert (len(tv.heard["round"]["ids"]), tv.heard["round"]["mode"]) == (5, "classic")


def test_a_ninth_is_told_and_plays_the_round_after(serve, visit):
    server = serve(rules=CALM | ranked(1))
    eight = [server.join(ready=True) for _ in range(8)]
    ninth = visit(server.url, phone())
    ninth.sees("you sit the next round out"), ninth.tap("Ready")
    for ids in ([1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 9]):
        for client in eight:
            client.send("rematch")
        assert ids_of_next_round(eight[0]) == ids
        eight[0].result()


def test_start_now_leaves_out_someone_who_walked_away_and_tells_them(serve, visit):
    server = serve("--seed", 3, rules=CALM | ranked(1) | {"solo_wait_ticks": 9000})
    rival, other, gone = server.join(), visit(server.url), visit(server.url, phone())
    other.page.keyboard.down("a"), other.click("Ready"), gone.tap("Ready")
    rival.expect("round"), rival.result(), rival.send("rematch"), other.click("Rematch")
    other.sees("Waiting for")
    expect(other.page.locator("#card .primary")).to_have_text("You're ready")
    other.click("Start now"), other.confirm()
    assert ids_of_next_round(rival) == [1, 2]
    gone.sees("You did not steer in your last round")
    gone.takes_in_the_card(), gone.tap("Join in")
    rival.expect("room", seats=[1, 2, 3])


def test_a_reload_on_any_screen_keeps_the_place_and_the_press(serve, visit):
    server = serve("--seed", 3, rules=CALM | ranked(3) | {"solo_wait_ticks": 9000})
    tab, rival = visit(server.url), server.join(name="Bo", ready=True)
    tab.click("Ready"), tab.hears("room", lambda room: room["people"][0]["rematch"])
    tab.page.reload(), rival.send("rematch")
    assert ids_of_next_round(rival) == [1, 2]
    rival.send("input", steer="L"), tab.page.reload(), tab.sees("PLAYER 2 WINS")
    tab.page.reload(), tab.sees("PLAYER 2 WINS"), tab.click("Rematch"), rival.send("rematch")
    assert ids_of_next_round(rival) == [1, 2]


def test_after_a_restart_two_pages_are_told_of_their_round_and_get_the_count(serve, visit):
    server = serve(rules=CALM)
    tabs = [visit(server.url), visit(server.url, phone())]
    tabs[0].click("Ready"), tabs[1].duel()
    server.stop(signal.SIGTERM), serve(port=server.port, rules=CALM)
    for tab in tabs:
        tab.sees("Your round was cut short. Records has its score.")
    for tab in tabs:
        tab.sees("Starting in")


def test_after_a_restart_someone_who_chose_to_watch_still_does(serve, visit):
    server = serve(rules=CALM)
    tab = visit(server.url)
    tab.face().click(), tab.click("Just watch"), tab.button("Join in").wait_for()
    ticket = tab.heard.pop("welcome")["ticket"]
    server.stop(signal.SIGTERM)
    server = serve(port=server.port, rules=CALM)
    tab.hears("welcome", lambda welcome: welcome["ticket"] != ticket)
    assert server.join(watch=True).expect("room", crowd=2)["seats"] == [None, None]


def test_a_series_that_is_made_longer_shows_whether_it_goes_on_or_begins_again(serve, visit):
    server = serve("--seed", 3, rules=CALM | ranked(1))
    tab, rival = visit(server.url), server.join()
    tab.play_one_round_series(), tab.page.keyboard.down("d"), tab.click("Ready")
    tab.sees("champion"), tab.click("Lobby"), tab.more("First to 3")
    expect(tab.face()).to_contain_text("☆☆☆")
    rival.send("rematch"), tab.click("Ready"), tab.sees("Series: first to 3")
    tab.click("Lobby"), tab.more("First to 5")
    expect(tab.face()).to_contain_text("★☆☆☆☆")
