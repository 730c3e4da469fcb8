"""Several in a maze: the sofa, the big screen and the leader, as a group meets them."""

from playwright.sync_api import expect

from browsers import GAMEPADS, TV, phone
from grid import at
from harness import NO_GHOSTS, QUICK, ranked


def test_two_keyboards_and_a_gamepad_share_a_page_with_a_remote_player(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS)
    sofa = visit(server.url, script=GAMEPADS)
    sofa.click("Add player")
    sofa.page.keyboard.press("ArrowUp"), sofa.page.keyboard.press("w")
    sofa.call_me("Bo", "Name for Arrows")
    sofa.push(0)
    sofa.label("Name for Gamepad 1").wait_for()
    sofa.click("Close")
    remote = server.join(name="Far")
    sofa.sees("Far"), sofa.click("Ready")
    assert [player["name"] for player in remote.expect("round")["players"]] == ["", "Bo", "", "Far"]
    sofa.page.reload()
    sofa.label("Player 4 score").last.wait_for()
    sofa.page.keyboard.press("d"), sofa.page.keyboard.press("ArrowLeft")  # they keep going
    sofa.js("pads[0].axes[0] = -1")
    tiles = [at(10, 1), at(20, 25), at(20, 1), at(1, 25)]
    remote.expect("frame", lambda frame: frame["frame"][1][::2] == tiles)
    for number, score in enumerate("9990", 1):
        expect(sofa.label(f"Player {number} score")).to_have_text(score)


def test_a_big_screen_is_nobody_gathers_everyone_and_a_phone_can_be_only_a_pad(serve, visit):
    server = serve(
        "--seed", 3, "--url", "https://p.hle.world", rules=QUICK | NO_GHOSTS | {"counted_ticks": 0}
    )
    tv = visit(f"{server.url}/tv", TV)
    tv.sees("Scan to join")
    assert tv.hears("room").items() >= {"crowd": 0, "leader": None}.items()
    pad = visit(server.url, phone())
    pad.call_me("Pat"), pad.tap("Options")
    pad.switch("Pad only").tap()
    far = server.join(name="Far")
    tv.sees("Waiting for Pat…")
    pad.duel()
    assert pad.label("D-pad").bounding_box()["width"] > 350
    assert tv.page.locator("#field").bounding_box()["height"] > 0.85 * TV["viewport"]["height"]
    expect(tv.label("QR code of the link")).to_be_visible()
    pad.touch(pad.middle("[aria-label=Right]"))
    expect(tv.label("Player 1 score").last).to_have_text("9")
    far.send("leave")
    expect(tv.face("Pat").get_by_label("Wins: 1")).to_be_visible()  # in the lobby, by itself


def test_those_on_a_sofa_keep_their_seats_on_a_big_screen_and_each_leaves_alone(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    sofa = visit(server.url)
    sofa.click("Add player")
    sofa.page.keyboard.press("ArrowUp")
    sofa.label("Name for Arrows").wait_for()
    sofa.click("Close", "Options")
    sofa.page.get_by_role("link", name="Big screen").click()
    sofa.more("60 s"), sofa.click("Add player")
    sofa.page.keyboard.press("i")
    sofa.hears("room", lambda room: room["seats"] == [1, 2, 3])
    sofa.click("Close", "Start now"), sofa.playing(), sofa.click("Leave")
    sofa.button("Leave").nth(1).click(), sofa.confirm()
    sofa.hears("room", lambda room: room["seats"] == [1, 3])
    sofa.label("left the round").wait_for()


def test_a_big_screen_draws_no_ghost_as_edible_that_would_catch_someone(serve, visit):
    server = serve(rules=QUICK, fault="second_player_is_big")
    leader = server.join()
    leader.send("mode", mode="brawl"), leader.expect("room", mode="brawl")
    tv = visit(f"{server.url}/tv", TV)
    tv.click("Add player")
    tv.page.keyboard.press("w")
    tv.label("Name for WASD").wait_for(), tv.click("Close")
    tv.duel(), tv.wait_ticks(5)
    colours = tv.colours("#actors")
    assert "ff2b3a" in colours and "1219a8" not in colours  # spikes, but no dark blue


def test_the_leader_locks_the_room_removes_a_browser_undoes_it_and_passes_the_lead(serve, visit):
    server = serve(rules={"solo_wait_ticks": 9000})
    leader = visit(f"{server.url}/?room=den")
    pest = visit(leader.page.url)
    pest.call_me("Pest")
    second_tab, friend = visit(leader.page.url, beside=pest), server.join("room=den", name="Bo")
    leader.click("More"), leader.switch("Lock the room").click(), leader.click("Close")
    leader.face("Pest").click(), leader.click("Remove from room"), leader.confirm()
    for tab in (pest, second_tab):
        tab.sees("The room's leader has removed you.")
    second_tab.page.reload()
    second_tab.sees("You were removed from this room."), pest.sees("Open a room of your own")
    stranger = visit(leader.page.url)
    stranger.sees("This room is locked"), stranger.sees("Go to the main room")
    leader.click("More"), leader.button("Let back in").wait_for(), leader.click("Close")
    leader.face("Bo").click(), leader.click("Make leader")
    friend.expect("room", leader=friend.welcome["id"], locked=True)
    friend.send("readmit", id=2), friend.send("chat", text="undone"), friend.expect("chat")
    pest.click("Reload")
    friend.expect("room", lambda room: any(each["name"] == "Pest" for each in room["people"]))
    pest.label("locked").wait_for()


def test_a_third_who_comes_to_arcade_is_offered_a_room(serve, visit):
    server = serve(rules=QUICK | NO_GHOSTS)
    first = server.join()
    first.send("mode", mode="arcade"), first.expect("room", mode="arcade"), server.join()
    first.expect("round")
    tab = visit(server.url, phone(320, 454))
    tab.sees("This round has no clock."), tab.sees("Open a room of your own")


def test_a_remotes_arrows_at_a_tv_move_the_focus_and_make_nobody_a_player(serve, visit):
    server = serve()
    tv = visit(f"{server.url}/tv", TV)
    tv.button("Add player").wait_for()
    for key in ("ArrowDown", "ArrowUp", "w"):
        tv.page.keyboard.press(key)
    assert server.join(watch=True).expect("room")["crowd"] == 1


def test_enter_on_a_result_changes_no_setting_and_starts_nothing_for_the_unready(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK)
    leader, rival = visit(server.url), server.join(name="Bo")
    leader.click("Ready", "Rematch"), leader.sees("Waiting for Bo")
    leader.page.wait_for_timeout(1000)
    before = leader.hears("room")
    leader.page.keyboard.press("Enter")
    leader.click("Chat"), leader.click("👋"), rival.expect("chat")
    assert leader.hears("room", lambda room: room == before)["phase"] == "result"


def test_the_lobby_shows_the_next_teams_and_anyone_seated_can_start_on_a_second_press(serve, visit):
    server = serve("--round-seconds", 1, rules=QUICK)
    leader = server.join(name="Ann")
    leader.send("seats", count=3), leader.send("teams", on=True), leader.expect("room", teams=True)
    server.join(name="Bo", ready=True)
    tab = visit(server.url)
    tab.click("Ready", "Start now"), tab.confirm()
    tab.click("Lobby")
    for person in tab.hears("room")["people"]:
        team = ["Circles", "Squares"][person["team"]]
        expect(tab.label(team)).to_contain_text(person["label"])


def test_each_player_on_a_sofa_finds_their_own_rounds_in_records(serve, visit):
    rules = NO_GHOSTS | ranked(1) | {"countdown_ticks": 15}  # time for a held key to arrive
    sofa = visit(serve("--seed", 3, rules=rules).url)
    sofa.click("Add player"), sofa.page.keyboard.press("ArrowUp")
    sofa.call_me("Bo", "Name for Arrows"), sofa.click("Close")
    sofa.page.keyboard.down("ArrowLeft"), sofa.click("Ready"), sofa.sees("PLAYER 2 WINS")
    sofa.page.keyboard.up("ArrowLeft")
    sofa.click("Options", "Records"), sofa.sees("Your recent rounds")
    assert "★" not in sofa.page.locator("dialog").inner_text()
    sofa.click("Bo"), sofa.sees("★ 9")
