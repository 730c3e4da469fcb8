"""What a friend meets who has never seen the game."""

from playwright.sync_api import expect

from browsers import DESKTOP, phone
from harness import NO_GHOSTS, QUICK

OPAQUE_COLOURS = """(canvas) => {
  const { data } = penOf(canvas).getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(data.buffer).filter((pixel) => pixel >>> 24 === 255);
  return [...new Set(pixels)].map((pixel) => pixel.toString(16).slice(2));
}"""


def test_the_lobby_explains_the_game_and_ready_starts_the_duel(serve, visit):
    server = serve(rules={"ready_wait_ticks": 300})
    host = server.join(name="Ann")
    host.send("mode", mode="tag")
    host.expect("room", mode="tag")
    tab = visit(server.url, phone(), first_visit=True)
    for words in ("Ann", "Whoever is IT", "+10 Bonus dot", "−5 Avoid", "Swipe the", "Starting in"):
        tab.sees(words)
    assert all(icon.evaluate(OPAQUE_COLOURS) for icon in tab.page.locator("#legend canvas").all())
    tab.label("Name").fill("Bo")
    tab.tap("Ready")
    assert host.expect("round")["players"][1]["name"] == "Bo"
    expect(tab.page.locator("#briefing")).to_contain_text("TAG\nEat the most. Whoever is IT")
    expect(tab.page.locator("#hint")).to_contain_text("IT")
    assert tab.js("app.speaker.audio.state") == "running"
    tab.click("Leave")
    tab.page.reload()
    tab.click("Join in")
    host.expect("room", lambda room: len(room["people"]) == 2 and room["people"][1]["ready"])


def test_a_steering_key_is_as_good_as_ready(serve, visit):
    server = serve(rules={"ready_wait_ticks": 300})
    host, tab = server.join(), visit(server.url, first_visit=True)
    tab.sees("Hold WASD")
    tab.page.keyboard.press("a")
    host.expect("round")


def test_typing_a_name_holds_the_start_and_half_of_one_is_not_saved(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS | {"ready_wait_ticks": 5, "busy_wait_ticks": 40})
    tab = visit(server.url, first_visit=True)
    tab.label("Name").press_sequentially("Alexan")
    host = server.join()
    assert host.expect("room")["starts_in"] == 4
    tab.playing()
    tab.page.keyboard.press("d")
    tab.until("app.live.timeline.latest.players[0].score === 1")
    assert host.expect("round")["players"][0]["name"] == ""
    assert tab.js("[$('name').value, app.profile.fields.name]") == ["Alexan", ""]


def test_the_click_that_leaves_the_name_field_still_counts(serve, visit):
    server = serve()
    tab = visit(server.url)
    tab.label("Name").fill("Ann")
    friend = server.join()
    tab.sees("Guest 2")
    tab.button("Tag").click(delay=250)
    assert friend.expect("round")["mode"] == "tag"


def test_steering_never_goes_into_the_chat_box_and_the_draft_is_kept(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS | {"busy_wait_ticks": 10})
    tab = visit(server.url)
    tab.click("Chat")
    tab.page.keyboard.type("one mo")
    server.join()
    tab.playing()
    tab.page.keyboard.press("d")
    expect(tab.label("Player 1 score")).to_have_text("1")
    expect(tab.label("Chat message")).to_have_value("one mo")


def test_a_newcomer_sees_the_lobby_before_a_strangers_result_or_round(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK | {"result_ticks": 300})
    stranger = server.join()
    stranger.send("solo")
    stranger.result()
    for first_visit in (True, False):
        tab = visit(server.url, first_visit=first_visit)
        expect(tab.page.get_by_role("heading", level=1)).to_have_text("PAC-MAN DUEL")


def test_help_invite_rooms_and_records_are_at_hand_in_a_round(serve, visit):
    server = serve("--url", "https://p.hle.world", "--pin", "482913", rules=QUICK)
    server.join()
    tab = visit(server.url, phone(320, 454))
    tab.playing()
    for path, words in [
        (["Help"], "Ghosts turn edible"),
        (["Invite"], "Scan to join"),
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
    expect(tab.button("Copy")).to_have_count(0)


def test_forced_colours_and_a_lost_canvas_spoil_nothing(serve, visit):
    server = serve("--url", "https://p.hle.world", rules=QUICK | NO_GHOSTS)
    tab = visit(server.url, DESKTOP | {"forced_colors": "active", "color_scheme": "dark"})
    tab.click("Play the CPU")
    tab.playing()
    tab.js("""() => {
      for (const canvas of all("canvas")) {
        penOf(canvas).reset();
        canvas.dispatchEvent(new Event("contextrestored"));
      }
    }""")
    tab.wait_ticks(3)
    colours = {
        name: tab.page.locator(f"#{name}").evaluate(OPAQUE_COLOURS)
        for name in ("qr", "walls", "actors")
    }
    assert sorted(colours["qr"]) == ["000000", "ffffff"]
    assert {"35e1ff", "f5e422"} < set(colours["actors"])  # yellow and cyan, blue first
    fill = tab.js("WALL_COLOURS[app.stage.painter.palette][2]")
    assert bytes.fromhex(fill[1:])[::-1].hex() in colours["walls"]
