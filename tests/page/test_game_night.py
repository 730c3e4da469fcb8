"""Rooms, the queue, chat, profiles, records, modes and replays, as a group meets them."""

import base64
import struct
from pathlib import Path

from playwright.sync_api import expect

from browsers import phone
from game import verify_replay
from harness import NO_GHOSTS, PATIENCE, QUICK, ranked

RELEASED = Path(__file__).parents[1] / "stored" / "replay-1.jsonl"
PIXEL_AT = """((x, y) => {
  const scale = actors.width / 31;
  return penOf(actors).getImageData((x + 0.5) * scale, (y + 0.5) * scale, 1, 1).data;
})"""
MARKUP = "<img src=x onerror=f()>"


def test_five_visitors_in_two_rooms(serve, visit):
    patient = {"idle_ticks": 9000, "result_ticks": 100, "earned_win_ticks": -9}
    server = serve("--seed", 3, "--round-seconds", 900, rules=QUICK | NO_GHOSTS | patient)
    small = phone(density=1)
    one = visit(server.url, small)
    one.click("Wait for a friend")
    four = visit(server.url + "/?room=nowhere", small)
    four.click("Rooms")
    four.label("Room name").fill("The Den")
    four.click("Open", "Wait for a friend")
    assert four.page.url.endswith("/?room=the-den")
    one.sees("the-den (1)")
    two, three, five = (visit(server.url, small) for _ in range(3))
    three.sees("You are number 1 in the queue"), five.sees("You are number 2 in the queue")
    five.click("Only watch")
    five.button("Join in").wait_for()
    five.page.goto(server.url + "/?room=THE+DEN")
    five.playing(), four.playing()
    two.click("Leave")
    one.sees("Guest 1 ★1")
    three.until("app.live?.timeline.seats[0] === 1", patience=2 * PATIENCE)
    two.sees("Watching.")
    assert server.health()["rounds"] == 2


def test_a_solo_player_is_told_of_an_arrival_and_may_start_the_duel(serve, visit):
    server = serve(rules=QUICK)
    one = visit(server.url)
    one.label("CPU level").select_option("hard")
    one.click("Tag", "Play the CPU")
    one.sees("CPU (hard)")
    expect(one.page.locator(".label", has_text="IT")).to_be_visible()
    two = visit(server.url)
    two.sees("Watching. You play next."), one.sees("Waiting to play: Guest 2")
    one.page.keyboard.press("Enter")
    two.until("app.live?.timeline.seats[0] === 1")


def test_a_curse_is_announced_and_the_compass_tells_the_truth(serve, visit):
    tab = visit(serve(rules=QUICK | {"curse_ticks": 40}).url)
    tab.click("Cursed")
    tab.sees("Directions scramble")
    tab.click("Start Solo")
    tab.sees("CURSE IN"), tab.sees("Each arm of the compass")
    tab.until("""() => {
      const { curse } = app.live.timeline.latest.status;
      const shown = [..."URDL"].map((key) => $(`compass${key}`).textContent[0]).join("");
      const real = [...curse].map((way) => "▲▶▼◀"["URDL".indexOf(way)]).join("");
      return curse !== "URDL" && shown === real;
    }""")


def test_chat_stays_text_can_be_muted_and_gives_back_a_refused_line(serve, visit):
    server = serve()
    tab, other = visit(server.url, phone(320, 520)), server.join(watch=True, name="<b>مرحبا</b>")
    tab.click("Wait for a friend", "Chat")
    other.send("chat", text=MARKUP + "W" * 150)
    tab.sees(MARKUP)
    assert tab.js("document.querySelectorAll('#chat img, #chat b').length") == 0
    assert tab.js("$('chat-log').scrollWidth <= $('chat-log').clientWidth")
    tab.click("Mute <b>مرحبا</b>")
    other.send("chat", text="still here")
    other.expect("chat", text="still here")
    tab.click("👋")
    other.expect("chat", text="👋")
    tab.until("app.chat.lines.length === 3")
    expect(tab.page.get_by_text("still here")).to_have_count(0)
    tab.click("Unmute <b>مرحبا</b>")
    tab.sees("still here")
    tab.js("for (let line = 0; line < 5; line++) app.connection.send('chat', { text: 'x' })")
    tab.js("$('chat-text').value = 'too many'; $('chat-form').requestSubmit()")
    tab.sees("a lot of chat")
    expect(tab.label("Chat message")).to_have_value("too many")


def rotated_photo(tab):
    """A 12-megapixel JPEG, red on the left and blue on the right, tagged to be shown turned."""
    url = tab.js("""() => {
      const pen = penOf(Object.assign(make("canvas"), { width: 4032, height: 3024 }));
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
    tab.click("Options")
    tab.label("Name").fill("  Zoë  <i> ")
    for name, data in [("notes.jpg", b"not a picture"), ("photo.jpg", rotated_photo(tab))]:
        tab.page.set_input_files("#photo", {"name": name, "mimeType": "image/jpeg", "buffer": data})
        tab.sees("cannot open that file" if name == "notes.jpg" else "Remove")
    tab.click("Close")
    tab.page.keyboard.down("d")
    tab.click("Start Solo")
    setup = watcher.expect("round")
    pixels = base64.b64decode(setup["pictures"][0])
    assert (setup["players"][0]["name"], len(pixels)) == ("Zoë <i>", 32 * 32 * 3)
    assert pixels[31 * 3] > 200 and pixels[-32 * 3 + 2] > 200  # red on top, blue below
    tab.sees("Personal best: 9")
    tab.js("prefs.set('best.classic.20', 77)")
    tab.click("Records")
    tab.label("Ranking").select_option("bots")
    tab.sees("Your best in this browser: 77")
    tab.label("Ranking").select_option("solo")
    tab.sees("Your best: 9"), tab.sees("Only rounds of 2 s set records")
    expect(tab.page.get_by_role("row", name="1 Zoë <i> 9 0")).to_be_visible()
    tab.button("Watch").first.click()
    tab.sees("Replay · classic")


def test_a_replay_pauses_seeks_speeds_up_and_downloads(serve, visit):
    tab = visit(serve("--seed", 3, "--round-seconds", 2, rules=QUICK).url)
    tab.page.keyboard.down("d")
    tab.click("Start Solo", "Watch replay", "Pause")
    for tick, score in [(9, "9"), (0, "0")]:
        tab.label("Seek").fill(str(tick))
        expect(tab.label("Player 1 score")).to_have_text(score)
    assert tab.js("line0.points.length") == 21
    tab.label("Speed").select_option("4")
    tab.label("Seek").fill("20")
    tab.sees("SOLO SCORE · Guest 1 scored 9.")
    tab.click("Again")
    tab.until("app.replays.replay.time > 0 && !app.replays.replay.paused")
    with tab.page.expect_download() as download:
        tab.page.get_by_text("Download").click()
    assert verify_replay(download.value.path().read_text()).tick == 20
    tab.page.keyboard.press("Escape")
    tab.sees("YOUR SCORE")


def test_a_saved_file_opens_or_says_why_not(serve, visit):
    tab, saved = visit(serve().url), RELEASED.read_bytes()
    tab.click("Records")
    for data, outcome in [
        (b"\x89PNG", "not a Pac-Man Duel replay"),
        (saved[:3000], "cut short"),
        (b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n\r\n"), "Replay · cursed"),
    ]:
        file = {"name": "a.jsonl", "mimeType": "text/plain", "buffer": data}
        tab.page.set_input_files("#replay-file", file)
        tab.sees(outcome)
    tab.sees("Zoë")


def test_a_clear_picture_shows_the_players_colour_and_reaches_others_mid_round(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    one, two = visit(server.url), visit(server.url)
    two.playing()
    clear = base64.b64decode(two.js("makeCanvas(8).toDataURL()").partition(",")[2])
    two.click("Options")
    two.page.set_input_files("#photo", {"name": "a.png", "mimeType": "image/png", "buffer": clear})
    two.label("Name").fill("Bo")
    two.click("Close")
    expect(one.page.locator("#name1")).to_have_text("Bo")
    assert one.js("app.stage.painter.faces.map(Boolean)") == [False, True]
    one.until(f"String({PIXEL_AT}(29.3, 25)) === '34,228,245,255'")


def test_a_watcher_keeps_the_chat_box_their_place_in_the_log_and_a_composition(serve, visit):
    server = serve(rules=QUICK, limits={"CHAT_RATE": (99, 1), "ROOM_CHAT_RATE": (99, 1)})
    talker, _, tab = server.join(), server.join(), visit(server.url)
    tab.playing()
    tab.click("Chat")
    tab.page.keyboard.type("one\ntwo\n")
    talker.expect("chat", text="two")
    for number in range(60):
        talker.send("chat", text=f"line {number}")
    tab.sees("line 59")
    tab.js("$('chat-log').scrollTop = 100")
    talker.send("chat", text="latest")
    tab.sees("latest")
    assert tab.js("$('chat-log').scrollTop") == 100
    escape = {"key": "Escape", "isComposing": True}
    tab.label("Chat message").dispatch_event("keydown", escape)
    expect(tab.label("Chat message")).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(tab.label("Chat message")).to_be_hidden()


def test_a_last_word_does_not_hide_that_its_speaker_has_gone(serve, visit):
    server = serve(rules=QUICK)
    tab, friend = visit(server.url, phone()), server.join(name="Bo")
    tab.playing()
    friend.send("chat", text="brb")
    friend.close()
    tab.sees("Bo: Reconnecting…"), tab.sees("brb")


def test_someone_watching_a_replay_sees_the_count_and_then_the_reason(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK | {"idle_ticks": 60, "idle_warning_ticks": 40})
    rival, tab = server.join(), visit(server.url)
    tab.click("Watch replay")
    tab.label("Seek").wait_for()
    rival.send("rematch")
    tab.sees("Still there? You lose your seat in")
    tab.sees("You lost your seat, as you did nothing")


def test_a_second_tab_follows_the_settings_but_keeps_its_own_name(serve, visit):
    server = serve()
    one = visit(server.url)
    one.label("Name").fill("Ann")
    one.click("Wait for a friend")
    two = visit(server.url + "/?room=den", beside=one)
    two.label("Name").fill("Bo")
    two.page.get_by_role("switch", name="Smooth").check()
    two.click("Mute")
    expect(one.page.get_by_role("switch", name="Smooth")).to_be_checked()
    one.button("Unmute").wait_for()
    one.page.reload()
    expect(one.label("Name")).to_have_value("Ann")


def test_rooms_leads_back_to_an_empty_main_and_the_lobby_forgets_the_last_scores(serve, visit):
    server = serve("--seed", 3, "--round-seconds", 1, rules=QUICK | {"result_ticks": 10})
    tab = visit(server.url + "/?room=den")
    tab.page.keyboard.down("d")
    tab.click("Start Solo")
    tab.sees("9 · Personal best")
    server.join("room=den", ready=False)
    tab.sees("Waiting for Guest 2")
    expect(tab.label("Player 1 score")).to_have_text("0")
    tab.click("Rooms")
    tab.page.get_by_role("link", name="main (0)").click()
    tab.until("CONFIG.room === 'main'")
