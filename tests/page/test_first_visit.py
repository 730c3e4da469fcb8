"""What a friend meets who has never seen the game."""

import pytest
from playwright.sync_api import expect

from browsers import DESKTOP, phone
from harness import NO_GHOSTS, QUICK
from layout import SHARED

# Whatever is rendered, scrolled to or not. A number is a word, and an icon is none.
COUNT = """() => {
  const shown = (what) => [...game.querySelectorAll(what)].filter((it) => it.checkVisibility());
  const fields = shown("input").map((it) => it.value || it.placeholder);
  const words = [game.innerText, ...fields].join(" ").match(/\\S*[\\p{L}\\p{N}]\\S*/gu);
  return [words.length, shown("button, input, a").length];
}"""


def test_each_first_screen_has_few_words_and_few_controls(serve, visit):
    server = serve(*SHARED, "--seed", 3, "--round-seconds", 1, rules=QUICK)
    host = visit(server.url)
    host.sees("Solo starts in")
    counts = [host.js(COUNT)]
    friend = visit(server.url, phone())
    friend.sees("Starting in")
    counts.append(friend.js(COUNT))
    host.click("Ready"), friend.tap("Ready")
    host.page.keyboard.down("d")
    host.page.set_viewport_size({"width": 390, "height": 664})
    for tab in (friend, host):
        tab.button("Rematch").wait_for()
        counts.append(tab.js(COUNT))
    limits = [(55, 19), (40, 7), (35, 7), (35, 7)]
    for (words, controls), (most_words, most_controls) in zip(counts, limits, strict=True):
        assert 10 < words <= most_words and 3 < controls <= most_controls, counts


def test_the_lobby_explains_the_game_and_ready_starts_the_duel(serve, visit):
    server = serve()
    host = server.join(name="Ann")
    host.send("mode", mode="tag")
    host.expect("room", mode="tag")
    tab = visit(server.url, phone())
    for words in ("Ann", "Whoever is IT", "+10", "−5", "Swipe", "Starting in"):
        tab.sees(words)
    assert all(tab.colours(f".legend canvas >> nth={number}") for number in range(8))
    tab.label("Name").fill("Bo")
    tab.tap("Ready")
    assert host.expect("round")["players"][1]["name"] == "Bo"
    tab.sees("Tag: Eat the most. Whoever is IT")
    tab.playing()
    tab.sees("IT")
    tab.tap("Leave"), tab.wait_ticks(7), tab.tap("Sure?")
    host.result()
    tab.page.reload()
    tab.click("Join in")
    host.expect("room", lambda room: all(room["seats"]) and room["people"][1]["ready"])


@pytest.mark.parametrize("interruption", ["round", "reload"])
def test_a_name_that_was_being_typed_is_kept(serve, visit, interruption):
    server = serve(rules=QUICK | NO_GHOSTS | {"solo_wait_ticks": 30})
    tab = visit(server.url)
    tab.label("Name").press_sequentially("Alex")
    tab.hears("room", lambda room: room["starts_in"] is None)
    if interruption == "reload":
        tab.page.reload()
        expect(tab.label("Name")).to_have_value("Alex")
    host = server.join()
    host.send("start"), tab.playing()
    tab.page.keyboard.press("d")
    expect(tab.label("Player 1 score").last).to_have_text("1")
    host.expect("room", lambda room: room["people"][0]["name"] == "Alex")


@pytest.mark.parametrize(("height", "scroller"), [(420, ".card .scrolls"), (250, ".card")])
def test_the_solo_count_waits_for_someone_who_scrolls_to_read(serve, visit, height, scroller):
    tab = visit(serve().url, phone(320, height))
    tab.sees("Solo starts in")
    tab.page.locator(scroller).evaluate("(part) => part.scrollBy(0, 30)")
    tab.hears("room", lambda room: room["starts_in"] is None)


def test_the_click_that_leaves_the_name_field_still_counts(serve, visit):
    server = serve()
    tab = visit(server.url)
    tab.label("Name").fill("Ann")
    friend = server.join()
    tab.label("ready").wait_for()
    tab.button("Tag").click(delay=250)
    tab.click("Ready")
    assert friend.expect("round")["mode"] == "tag"


def test_steering_never_goes_into_the_chat_box_and_the_draft_is_kept(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS)
    tab = visit(server.url)
    tab.click("Chat")
    tab.label("Chat message").press_sequentially("one mo")
    server.join().send("start")
    tab.playing(), expect(tab.page.locator("#stage")).to_be_focused()
    tab.page.keyboard.press("d")
    expect(tab.label("Player 1 score").last).to_have_text("1")
    expect(tab.label("Chat message")).to_have_value("one mo")


def test_a_newcomer_sees_the_lobby_and_not_a_strangers_result(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK)
    stranger = server.join()
    stranger.send("solo")
    stranger.result()
    expect(visit(server.url).page.get_by_role("heading", level=1)).to_have_text("PAC-MAN DUEL")


def test_help_invite_rooms_and_records_are_at_hand_in_a_round(serve, visit):
    server = serve("--url", "https://p.hle.world", "--pin", "482913", rules=QUICK)
    server.join()
    tab = visit(server.url, phone(320, 454))
    tab.duel()
    for path, words in [
        (["Options", "Help"], "Ghosts turn edible"),
        (["Options", "Invite"], "On a TV: https://p.hle.world/tv"),
        (["Options", "Rooms"], "You are in main"),
        (["Options", "Records"], "No scores yet"),
    ]:
        tab.click(*path)
        tab.sees(words)
        tab.click("Close")


def test_a_local_game_offers_no_link_to_share(serve, visit):
    tab = visit(serve().url)
    tab.sees("Only this computer can join")
    assert "localhost" not in tab.js("document.body.innerText")
    tab.click("Invite"), tab.sees("To invite a friend, host with")
    expect(tab.button("Copy")).to_have_count(0)


def test_forced_colours_and_a_lost_canvas_spoil_nothing(serve, visit):
    server = serve("--url", "https://p.hle.world", rules=QUICK | NO_GHOSTS)
    tab = visit(server.url, DESKTOP | {"forced_colors": "active", "color_scheme": "dark"})
    tab.click("Play the CPU")
    tab.playing()
    tab.js("""() => {
      for (const canvas of document.querySelectorAll("canvas")) {
        canvas.getContext("2d").reset();
        canvas.dispatchEvent(new Event("contextrestored"));
      }
    }""")
    tab.wait_ticks(3)
    assert {"ffe135", "22e4f5"} < set(tab.colours("#actors"))
    assert {f"#{it}" for it in tab.colours("#walls")} & set(tab.js("WALL_COLOURS"))
    assert "ffe135" in tab.colours(".seat canvas >> nth=0")


def test_a_first_visit_during_a_round_shows_the_round_and_then_its_result(serve, visit):
    server = serve(rules=QUICK)
    server.join(name="Ann"), (loser := server.join()).expect("round")
    tab = visit(server.url, phone())
    tab.playing(), tab.sees("Watching. You play next.")
    expect(tab.label("Lobby")).to_have_count(0)
    tab.call_me("Cy"), loser.expect("room", lambda room: room["people"][-1]["name"] == "Cy")
    loser.send("leave"), tab.sees("PLAYER 1 WINS"), tab.sees("Ann")
