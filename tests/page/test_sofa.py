"""Four in a maze: the sofa, the big screen and the leader, as a group meets them."""

from playwright.sync_api import expect

from browsers import phone
from grid import at
from harness import NO_GHOSTS, QUICK

GAMEPAD = """
    window.pad = { axes: [0, 0], mapping: "standard", buttons: [{ pressed: false }] };
    navigator.getGamepads = () => [window.pad];
"""
TV = {"viewport": {"width": 1920, "height": 1080}}


def test_two_keyboards_and_a_gamepad_share_a_page_with_a_remote_player(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS)
    sofa = visit(server.url, script=GAMEPAD)
    sofa.click("Add a player here")
    sofa.label("Seats").select_option("4")
    sofa.js("document.activeElement.blur()")
    sofa.page.keyboard.press("w"), sofa.page.keyboard.press("ArrowUp")
    sofa.label("Name for Arrows").fill("Bo")
    sofa.js("pad.buttons[0].pressed = true")
    sofa.label("Name for Gamepad 1").wait_for()
    sofa.click("Close")
    remote = server.join(name="Far")
    assert [player["name"] for player in remote.expect("round")["players"]] == ["", "Bo", "", "Far"]
    sofa.page.reload()
    sofa.playing()
    assert sofa.js("app.live.timeline.seats") == [0, 1, 2]
    sofa.page.keyboard.down("d"), sofa.page.keyboard.down("ArrowLeft")
    sofa.js("pad.axes[0] = -1")
    remote.expect(
        "frame",
        lambda frame: frame["frame"][1][::2] == [at(10, 1), at(20, 25), at(20, 1), at(1, 25)],
    )
    for number, score in enumerate("9990", 1):
        expect(sofa.label(f"Player {number} score")).to_have_text(score)


def test_a_big_screen_takes_no_seat_and_a_phone_can_be_only_a_pad(serve, visit):
    rules = QUICK | NO_GHOSTS | {"earned_win_ticks": 0, "idle_ticks": 900}
    server = serve("--seed", 3, "--url", "https://p.hle.world", rules=rules)
    tv = visit(server.url, TV)
    tv.click("Options")
    tv.page.get_by_role("switch", name="Big screen").click()
    tv.until("app.room.you.actions.includes('queue')")
    tv.page.reload()
    pad = visit(server.url, phone())
    pad.tap("Options")
    pad.page.get_by_role("switch", name="Pad only").tap()
    far, _ = server.join(name="Far"), server.join(name="Cy")
    pad.playing(), tv.sees("Next up: Cy")
    assert pad.page.locator("#pad").bounding_box()["width"] > 350
    assert tv.page.locator("#field").bounding_box()["height"] > 900
    expect(tv.page.locator("#big-qr")).to_be_visible()
    pad.touch(pad.middle("#padR"))
    expect(tv.label("Player 1 score")).to_have_text("9")
    far.send("leave")
    expect(tv.page.get_by_role("row", name="Guest 2 1 9")).to_be_visible()
    tv.click("Options")
    tv.page.get_by_role("switch", name="Big screen").click()
    tv.until("app.room.queue.includes(app.id)")


def test_a_guests_rematch_keeps_the_cpu_level_that_the_leader_chose(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK)
    leader = server.join()
    leader.send("seats", count=3)
    guest = visit(server.url)
    leader.expect("room", seats=[1, 2, None])
    leader.send("cpu", level="hard")
    leader.result(), leader.send("rematch")
    leader.expect("room", lambda room: room["people"][0]["rematch"])
    guest.click("Rematch")
    assert leader.expect("round")["players"][2]["name"] == "CPU (hard)"


def test_the_leader_locks_the_room_removes_a_visitor_and_passes_the_lead_on(serve, visit):
    server = serve()
    leader = visit(server.url)
    leader.label("Seats").select_option("4")
    pest, friend = visit(server.url), server.join(name="Bo")
    pest.sees("Room leader: Guest 1")
    leader.click("Rooms")
    leader.page.get_by_role("switch", name="Lock the room").click()
    row = leader.page.locator("#members li", has_text="Guest")
    for words in ("Remove", "Sure?"):
        row.get_by_text(words).click()
    pest.sees("Guest 1 has removed you from this room.")
    pest.page.reload()
    pest.sees("You were removed from this room."), pest.sees("Open a room of your own")
    visit(server.url).sees("This room is locked")
    leader.click("Make leader")
    friend.expect("room", leader=friend.welcome["id"], locked=True)
