"""Solo, duel and the keyboard, in real Chromium."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from browsers import LAPTOP, TUNES
from game import PAGE_FILES
from grid import at
from harness import NO_GHOSTS, QUICK, ranked, until
from proxy import Proxy

# Seed 3's top corridor runs from column 1 to 10, where it turns down.
CALM_ROUND = {"rules": QUICK | NO_GHOSTS}
COUNT_NOTES = """
    window.notes = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (...when) {
      notes++;
      window.audio = this.context;
      start.apply(this, when);
    };
"""


def solo(serve, visit, *options, **settings):
    tab = visit(serve("--seed", 3, *options, **CALM_ROUND).url, **settings)
    tab.click("Start Solo")
    tab.playing()
    return tab


def test_a_solo_round_by_keyboard_alone_keeps_a_personal_best(serve, visit):
    tab = visit(serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(2)).url)
    tab.click("Classic")  # a clicked button does not keep Enter for itself
    tab.page.keyboard.down("d")
    tab.page.keyboard.press("Enter")
    tab.sees("YOUR SCORE")
    tab.page.keyboard.up("d")
    expect(tab.label("Player 1 score").last).to_have_text("9")
    expect(tab.page.get_by_role("log")).to_contain_text("YOUR SCORE. 9. Personal best: 9")
    expect(tab.button("Start Solo")).to_have_count(0)
    tab.click("Details"), tab.sees("Dots +9")
    tab.page.reload()
    tab.sees("YOUR SCORE")
    tab.page.keyboard.press("Enter")
    tab.playing(), tab.sees("Personal best: 9")
    expect(tab.label("Player 1 score").last).to_have_text("0")


def test_two_tabs_duel_and_rematch(serve, visit):
    shared = ("--url", "https://p.hle.world", "--pin", "123456")
    server = serve("--seed", 3, "--round-seconds", 6, *shared, **CALM_ROUND)
    one = visit(server.url)
    one.click("Wait for a friend")
    one.sees("PIN: 123456"), one.sees("Share this URL: https://p.hle.world")
    two = visit(server.url, beside=one)
    two.page.keyboard.down("a"), one.click("Ready"), two.click("Ready")
    for tab in (one, two):
        tab.sees("PLAYER 2 WINS")
        expect(tab.label("Wins: 1")).to_have_count(1)
        expect(tab.label("Result").get_by_label("Player 2 score").last).to_have_text("9")
    first, second = one.heard["round"]["labels"]
    expect(one.page.get_by_role("heading", level=2)).to_have_text(second)
    two.sees("You win!"), one.sees("Good Sport")
    two.button("Rematch").dblclick(), expect(two.button("You're ready")).to_be_focused()
    one.sees(f"{second} is ready."), two.sees(f"Waiting for {first}…")
    one.takes_in_the_card(), one.page.keyboard.press("Enter")
    one.button("Leave").dblclick(), one.wait_ticks(2)
    assert one.hears("room")["you"]["playing"]
    one.confirm()
    two.sees(f"{first} left the round."), one.sees("You left the round.")
    two.sees("It was too short to count.")
    assert two.hears("room")["seats"] == [2, None]
    assert one.js("getComputedStyle(document.body).backgroundColor") == "rgb(10, 10, 10)"


def test_taps_layouts_text_fields_and_lost_focus(serve, visit):
    tab = solo(serve, visit)

    def settles_at(x, y):
        tab.reaches(at(x, y)), tab.wait_ticks(8)
        assert tab.tile() == at(x, y)

    for key in "ddd":
        tab.page.keyboard.press(key)
    settles_at(4, 1)
    tab.click("Chat")
    tab.page.keyboard.type("wasd" * 2 + "dd")
    tab.page.keyboard.press("Escape")
    settles_at(4, 1)
    # The key where A is on a US keyboard types q in France. Its key-up is never seen.
    tab.js("""() => {
      dispatchEvent(new KeyboardEvent("keydown", { code: "KeyA", key: "q" }));
      dispatchEvent(new Event("blur"));
    }""")
    settles_at(3, 1)


def test_settings_are_remembered_and_keep_going_runs_to_the_wall(serve, visit):
    tab = visit(serve("--seed", 3, **CALM_ROUND).url)
    tab.click("Mute", "Options")
    switches = [tab.switch(name) for name in ("Smooth", "Keep going")]
    for switch in switches:
        switch.check()
    tab.page.reload()
    tab.click("Unmute", "Options")
    for switch in switches:
        expect(switch).to_be_checked()
    tab.click("Close", "Start Solo")
    tab.playing()
    tab.page.keyboard.press("d")
    tab.reaches(at(10, 1))


def test_sound_plays_comes_back_after_an_interruption_and_mutes(serve, visit):
    tab = solo(serve, visit, script=COUNT_NOTES)
    tab.until("notes > 0")
    tab.js("audio.suspend()")
    tab.page.mouse.click(5, 300)
    tab.until("audio.state === 'running'")
    tab.wait_ticks(8)
    before = tab.js("notes")
    tab.page.keyboard.press("d")
    tab.until(f"notes > {before}")
    tab.click("Mute")
    before = tab.js("notes")
    tab.page.keyboard.press("d")
    tab.reaches(at(3, 1)), tab.wait_ticks(5)
    assert (tab.tile(), tab.js("notes")) == (at(3, 1), before)


def test_a_catch_is_heard_felt_and_shown_and_the_screen_stays_awake(serve, visit):
    script = """
        window.calls = [];
        navigator.vibrate = () => calls.push("vibrate");
        navigator.wakeLock.request = async () => calls.push("lock") && { release() {} };
    """
    tab = visit(serve("--seed", 3, rules=QUICK | {"ghost_speed": 10}).url, script=script + TUNES)
    tab.click("Start Solo")
    tab.sees("CAUGHT!"), tab.sees("YOU")
    assert {"lock", "start", "caught", "vibrate"} <= set(tab.js("[calls, tunes].flat(2)"))


def test_the_game_plays_with_every_optional_feature_missing(serve, visit):
    script = """
        const blocked = { get() { throw new DOMException("blocked", "SecurityError"); } };
        for (const name of ["localStorage", "sessionStorage", "AudioContext"]) {
          Object.defineProperty(window, name, blocked);
        }
        for (const name of ["vibrate", "wakeLock", "getGamepads", "clipboard"]) {
          Object.defineProperty(navigator, name, { value: undefined });
        }
    """
    tab = visit(serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(5)).url, script=script)
    tab.click("Start Solo"), tab.playing()
    tab.page.keyboard.down("d")
    tab.sees("Personal best: 9")


def test_the_last_ten_seconds_throb_unless_motion_is_reduced(serve, visit):
    tab = solo(serve, visit, "--round-seconds", 9)
    tab.page.locator("body.urgent").wait_for()
    assert tab.js("getComputedStyle(game, '::after').borderTopColor") == "rgb(255, 163, 31)"
    assert tab.js("document.getAnimations().length") == 0
    tab.page.emulate_media(reduced_motion="no-preference")
    tab.until("document.getAnimations().length > 0")


def test_the_page_loads_nothing_but_its_own_style_and_script(serve, visit):
    tab = visit(serve().url)
    tab.click("Start Solo")
    tab.sees("YOU")
    loaded = tab.js("performance.getEntriesByType('resource').map(({ name }) => name)")
    assert {urlsplit(url).path for url in loaded} == set(PAGE_FILES)


def test_p_escape_a_dialog_and_hiding_each_pause_a_lone_round(serve, visit):
    tab = solo(serve, visit)
    keys = tab.page.keyboard
    for pause, resume in [
        (lambda: keys.press("p"), lambda: keys.press("Escape")),
        (lambda: tab.click("Pause"), lambda: keys.press("s")),
        (lambda: tab.click("Options", "Help"), lambda: keys.press("Escape")),
        (lambda: tab.set_hidden(True), lambda: tab.set_hidden(False)),
    ]:
        pause()
        tab.sees("PAUSED")
        resume()
        tab.hears("room", lambda room: not room["pause"])
        tab.wait_ticks(6)


def test_a_pause_that_was_lost_with_the_link_is_asked_for_again(serve, visit):
    with Proxy(serve(**CALM_ROUND).port) as network:
        tab = visit(network.url)
        tab.click("Start Solo")
        tab.playing()
        network.change_network()
        tab.click("Options", "Help")
        tab.hears("room", lambda room: room["pause"] and room["pause"]["cause"] == "player")


def test_on_ios_the_players_own_music_plays_on(serve, visit):
    tab = visit(serve().url, script="navigator.audioSession = { type: 'auto' }")
    tab.click("Start Solo"), tab.playing()
    assert tab.js("[navigator.audioSession.type, app.speaker.audio.state]") == ["auto", "running"]


def test_typing_a_second_line_of_chat_neither_resumes_nor_ends_a_round(serve, visit):
    server = serve(**CALM_ROUND)
    tab = visit(server.url)
    tab.click("Play the CPU"), tab.playing()
    friend = server.join()
    tab.click("Chat")
    tab.page.keyboard.type("one\n"), tab.page.keyboard.type("was a sad day\n", delay=30)
    friend.expect("chat", text="was a sad day")
    assert tab.hears("room")["pause"]["cause"] == "player"


def test_whoever_is_ahead_wears_a_crown_and_a_change_is_seen_and_heard(serve, visit):
    server = serve("--seed", 3, **CALM_ROUND)
    rival, tab = server.join(), visit(server.url, LAPTOP, script=TUNES)
    tab.duel()
    rival.send("input", steer="R"), rival.send("input", steer="stop")
    until(lambda: "fff3c4" in tab.colours("#actors"))  # the crown's rim
    tab.wait_ticks(30)
    with tab.glimpses("AHEAD!"):
        tab.page.keyboard.down("a")
    assert "lead" in tab.js("tunes.flat()")


def test_a_tapped_button_skips_neither_the_result_nor_the_podium(serve, visit):
    server = serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(1))
    tab = visit(server.url, LAPTOP)
    rival = server.join(name="Ann")
    tab.play_one_round_series()
    tab.click("Ready")
    rival.expect("round"), rival.send("input", steer="L"), rival.result(), rival.send("rematch")
    seen = []
    while seen.count("podium") < 8:
        tab.page.keyboard.press("Enter"), tab.page.keyboard.press("ArrowDown")
        tab.page.wait_for_timeout(100)
        text = tab.text
        seen.append("podium" if "Ann is the champion" in text else "PLAYER 2 WINS" in text)
        assert len(seen) < 200
    assert True in seen and tab.hears("room")["phase"] == "result"
    tab.until("!app.focus.isStray")
    expect(tab.button("Rematch")).to_be_focused()
    tab.page.keyboard.press("Enter")
    rival.expect("round")


def test_presses_twice_a_second_are_one_run_and_one_after_a_second_is_fresh(serve, visit):
    strays = visit(serve().url).js("""() => {
      app.focus.shownAt = 200;
      const isStrayAt = (now) => {
        performance.now = () => now;
        app.focus.notePress(true);
        return app.focus.isStray;
      };
      return [0, 500, 1100, 1600, 2600].map(isStrayAt);
    }""")
    assert strays == [True, True, True, True, False]
