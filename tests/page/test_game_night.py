"""Rooms, chat, profiles, records, modes and replays, as a group meets them."""

import base64
import struct
from pathlib import Path

from playwright.sync_api import expect

from browsers import phone
from game import Store, verify_replay
from harness import NO_GHOSTS, QUICK, ranked
from records import ONE, alone

RELEASED = Path(__file__).parents[1] / "stored" / "replay-1.jsonl"
MARKUP = "<img src=x onerror=f()>"


def test_five_visitors_in_two_rooms(serve, visit):
    patient = {"counted_ticks": -9}
    server = serve("--seed", 3, "--round-seconds", 900, rules=QUICK | NO_GHOSTS | patient)
    small = phone()
    one = visit(server.url, small)
    one.click("Wait for a friend")
    four = visit(server.url + "/?room=nowhere", small)
    four.click("Options", "Rooms")
    four.label("Room name").fill("The Den")
    four.click("Open", "Wait for a friend")
    assert four.page.url.endswith("/?room=the-den")
    four.sees("the-den")
    one.click("Options", "Rooms")
    one.page.get_by_role("link", name="the-den (1)").wait_for()
    one.click("Close")
    two = visit(server.url, small)
    one.click("Ready"), two.duel()
    three, five = (visit(server.url, small) for _ in range(2))
    five.sees("Watching. You play next."), five.click("Leave")
    five.button("Join in").wait_for()
    five.page.goto(server.url + "/?room=THE+DEN")
    four.click("Ready"), five.duel()
    three.click("Ready"), two.forfeit()
    one.label("Wins: 1").wait_for(), one.click("Rematch")
    three.hears("room", lambda room: room["you"]["playing"])
    two.sees("Watching.")
    assert server.health()["rounds"] == 2


def test_a_solo_player_is_told_of_an_arrival_and_may_start_the_duel(serve, visit):
    server = serve(rules=QUICK)
    one = visit(server.url)
    one.click("Add CPU"), one.face("CPU").click(), one.click("8. Hard", "Close")
    expect(one.face("CPU")).to_contain_text("Hard")
    one.click("Tag", "Ready")
    one.sees("CPU (hard)")
    expect(one.page.locator(".label", has_text="IT")).to_be_visible()
    two = visit(server.url)
    two.sees("Watching. You play next."), one.sees("Waiting to play:")
    one.page.keyboard.press("Enter")
    two.hears("round", lambda setup: setup["ids"] == [1, 2])


def test_a_curse_is_announced_and_the_compass_tells_the_truth(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS | {"curse_ticks": 40})
    tab = visit(server.url)
    tab.click("Cursed")
    tab.sees("Directions scramble")
    watcher = server.join(watch=True)
    tab.click("Start Solo")
    tab.sees("CURSE IN"), tab.sees("Each arm of the compass")
    curse = watcher.expect("frame", lambda it: "curse" in it["frame"][-1])["frame"][-1]["curse"]
    tab.click("Pause")
    arrows = "".join({"U": "▲", "R": "▶\ufe0e", "D": "▼", "L": "◀\ufe0e"}[way] for way in curse)
    expect(tab.label("Where each direction leads")).to_have_text(arrows)


def test_the_points_for_tags_first_touch_are_explained_as_they_come(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS, fault="everyone_is_within_reach")
    tab = visit(server.url)
    tab.click("Tag")
    rival = server.join()
    tab.duel()
    rival.send("input", steer="L"), tab.page.keyboard.down("d")
    tab.sees("+4: The first IT is paid once, for the others' early run.")


def test_chat_stays_text_can_be_muted_and_gives_back_a_refused_line(serve, visit):
    server = serve(limits={"CHAT_RATE": (5, 0.001)})
    tab, other = visit(server.url, phone(320, 520)), server.join(watch=True, name="<b>مرحبا</b>")
    tab.click("Wait for a friend", "Chat")
    other.send("chat", text=MARKUP + "W" * 150)
    tab.sees(MARKUP)
    assert tab.js("document.querySelectorAll('#chat img, #chat b').length") == 0
    assert tab.page.locator(".chat-log").evaluate("(log) => log.scrollWidth <= log.clientWidth")
    tab.click("Mute <b>مرحبا</b>")
    other.send("chat", text="still here")
    other.expect("chat", text="still here")
    tab.click("👋")
    other.expect("chat", text="👋")
    tab.page.locator(".chat-log").get_by_text("👋").wait_for()
    expect(tab.page.get_by_text("still here")).to_have_count(0)
    tab.click("Unmute <b>مرحبا</b>")
    tab.sees("still here")
    for text in [*"1234", "too many"]:
        tab.label("Chat message").fill(text), tab.label("Chat message").press("Enter")
    tab.sees("a lot of chat")
    expect(tab.label("Chat message")).to_have_value("too many")


def rotated_photo(tab):
    """A 12-megapixel JPEG, red on the left and blue on the right, tagged to be shown turned."""
    url = tab.js("""() => {
      const size = { width: 4032, height: 3024 };
      const pen = Object.assign(document.createElement("canvas"), size).getContext("2d");
      for (const [colour, x] of [["red", 0], ["blue", 2016]]) {
        pen.fillStyle = colour;
        pen.fillRect(x, 0, 2016, 3024);
      }
      return pen.canvas.toDataURL("image/jpeg");
    }""")
    jpeg = base64.b64decode(url.partition(",")[2])
    exif = b"Exif\0\0MM\0*" + struct.pack("!IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack("!H", len(exif) + 2) + exif + jpeg[2:]


def test_a_profile_is_worn_and_its_record_is_kept(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(2))
    tab, watcher = visit(server.url), server.join(watch=True)
    tab.call_me("  Zoë  <i> ")
    tab.face().click(), tab.choose_file("Add your face", b"not a picture")
    tab.sees("cannot open that file")
    tab.choose_file("Add your face", rotated_photo(tab))
    tab.button("Change your face").wait_for(), tab.click("Close")
    tab.page.keyboard.down("d")
    tab.click("Start Solo")
    setup = watcher.expect("round")
    pixels = base64.b64decode(setup["pictures"][0])
    assert (setup["players"][0]["name"], len(pixels)) == ("Zoë <i>", 32 * 32 * 3)
    assert pixels[31 * 3] > 200 and pixels[-32 * 3 + 2] > 200  # red on top, blue below
    tab.sees("Personal best: 9")
    assert len(tab.colours(".winners canvas")) > 3
    tab.click("Options", "Records", "Bots")
    tab.sees("No scores yet.")
    tab.click("Solo")
    tab.sees("Only rounds of 2 s set a best score.")
    expect(tab.page.get_by_role("row", name="1 Zoë <i> 9 Watch")).to_be_visible()
    tab.button("Watch").first.click()
    tab.sees("Replay · classic")


def test_a_replay_pauses_seeks_speeds_up_and_downloads(serve, visit):
    tab = visit(serve("--seed", 3, "--round-seconds", 2, rules=QUICK).url)
    tab.page.keyboard.down("d")
    tab.click("Start Solo", "Details", "Watch replay", "Pause")
    for tick, score in [(9, "9"), (0, "0")]:
        tab.label("Seek").fill(str(tick))
        expect(tab.label("Player 1 score").last).to_have_text(score)
    assert tab.js("document.querySelector('polyline').points.length") == 21
    tab.page.wait_for_timeout(900), tab.page.keyboard.press("ArrowUp")
    expect(tab.label("Seek")).to_be_focused()
    for _ in range(5):  # all but the first are repeats
        tab.page.keyboard.down("ArrowRight")
    tab.page.keyboard.up("ArrowRight"), expect(tab.label("Seek")).to_have_value("5")
    tab.click("1×", "2×")
    tab.label("Seek").fill("20")
    tab.sees("SOLO SCORE · 9")
    tab.label("Seek").click(position={"x": 1, "y": 10})
    tab.page.keyboard.press("Enter")
    tab.button("Again").wait_for()
    with tab.page.expect_download() as download:
        tab.label("Download").click()
    assert verify_replay(download.value.path().read_text()).tick == 20
    tab.page.keyboard.press("Escape")
    tab.sees("YOUR SCORE")


def test_a_saved_file_opens_or_says_why_not(serve, visit):
    tab, saved = visit(serve().url), RELEASED.read_bytes()
    tab.click("Options", "Records")
    for data, outcome in [
        (b"\x89PNG", "not a Pac-Man Duel replay"),
        (saved[:3000], "cut short"),
        (b"a,b,c\n" * 2_500_000, "not a Pac-Man Duel replay"),
        (b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n\r\n"), "Replay · cursed"),
    ]:
        tab.choose_file("Open a replay file", data)
        tab.sees(outcome)
    tab.sees("Zoë")


def test_a_clear_picture_shows_the_players_colour_and_reaches_others_mid_round(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    one, two = visit(server.url), visit(server.url)
    one.click("Ready"), two.duel()
    clear = base64.b64decode(
        two.js("document.createElement('canvas').toDataURL()").partition(",")[2]
    )
    two.click("Options", "You")
    two.choose_file("Add your face", clear), two.click("Rename")
    two.label("Name").fill("Bo")
    two.click("Close")
    expect(one.label("Scoreboard")).to_contain_text("Bo")
    one.hears("player", lambda player: player["picture"])
    assert "22e4f5" in one.colours(".seat canvas >> nth=1")


def test_a_watcher_keeps_the_chat_box_their_place_in_the_log_and_a_composition(serve, visit):
    server = serve(rules=QUICK, limits={"CHAT_RATE": (99, 1), "ROOM_CHAT_RATE": (99, 1)})
    talker = server.join()
    server.join().expect("round")
    tab = visit(server.url)
    tab.playing()
    tab.click("Chat")
    tab.label("Chat message").press_sequentially("one\ntwo\n")
    talker.expect("chat", text="two")
    for number in range(27):
        talker.send("chat", text=f"line {number}")
    tab.sees("line 26")
    line = tab.page.get_by_text("line 3", exact=True)
    line.scroll_into_view_if_needed()
    before = line.bounding_box()
    talker.send("chat", text="latest")
    tab.sees("latest")
    assert abs(line.bounding_box()["y"] - before["y"]) < 1
    escape = {"key": "Escape", "isComposing": True}
    tab.label("Chat message").dispatch_event("keydown", escape)
    expect(tab.label("Chat message")).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(tab.label("Chat message")).to_be_hidden()


def test_a_last_word_does_not_hide_that_its_speaker_has_gone(serve, visit):
    server = serve(rules=QUICK)
    tab, friend = visit(server.url, phone()), server.join(name="Bo")
    tab.duel()
    friend.send("chat", text="brb")
    friend.close()
    tab.sees("Bo: Reconnecting…"), tab.sees("brb")


def test_someone_watching_a_replay_is_told_of_a_rematch_and_keeps_their_seat(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK)
    rival, tab = server.join(name="Ann"), visit(server.url)
    tab.click("Ready", "Details", "Watch replay")
    tab.label("Seek").wait_for()
    rival.send("rematch")
    tab.sees("Ann is ready."), tab.page.wait_for_timeout(1500)
    assert tab.hears("room")["seats"] == [1, 2]


def test_a_second_tab_follows_the_settings(serve, visit):
    server = serve()
    one = visit(server.url)
    one.click("Options")
    two = visit(server.url + "/?room=den", beside=one)
    two.click("Mute", "Options")
    two.switch("Smooth").check()
    expect(one.switch("Smooth")).to_be_checked()
    one.click("Close"), one.button("Unmute").wait_for()


def test_a_result_says_whom_it_waits_for_and_rooms_leads_back_to_an_empty_main(serve, visit):
    server = serve("--seed", 3, "--round-seconds", 1, rules=QUICK)
    tab = visit(server.url + "/?room=den")
    tab.page.keyboard.down("d")
    tab.click("Start Solo")
    tab.sees("YOUR SCORE")
    server.join("room=den", ready=False, name="Bo")
    tab.hears("room", lambda room: room["crowd"] == 2), tab.page.locator("#card .primary").click()
    tab.sees("Waiting for Bo")
    tab.click("Options", "Rooms")
    tab.page.get_by_role("link", name="main (0)").click()
    tab.page.wait_for_url(f"{server.url}/")


def test_records_opens_on_a_board_that_has_scores_and_shows_each_whole(serve, visit, tmp_path):
    Store(tmp_path / "data").save(alone(ONE, 23456, mode="arcade", level=12))
    tab = visit(serve().url, phone(320, 454))
    tab.click("Options", "Records")
    assert tab.page.get_by_role("row").nth(1).inner_text().split() == ["1", "One", "23456", "12"]
    assert "Wins" not in tab.text
