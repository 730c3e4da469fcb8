"""Touch."""

from playwright.sync_api import expect

from browsers import phone
from grid import at
from harness import NO_GHOSTS, QUICK


def test_the_d_pad_taps_slides_and_never_zooms_and_a_swipe_keeps_going(serve, visit):
    tab = visit(serve("--seed", 3, rules=QUICK | NO_GHOSTS).url, phone())
    tab.button("Start Solo").tap()
    tab.playing()

    def reaches(x, y):
        tab.reaches(at(x, y))

    tab.touch(tab.middle("[aria-label=Right]"))
    reaches(10, 1)
    tab.touch(tab.middle("[aria-label=Left]"))
    reaches(1, 1)
    tab.touch()
    for _ in range(3):
        tab.button("Right").tap()
    reaches(10, 1)
    assert tab.js("[visualViewport.scale, String(getSelection())]") == [1, ""]
    menu = "pad.dispatchEvent(new Event('contextmenu', { bubbles: true, cancelable: true }))"
    assert tab.js(menu) is False
    x, y = tab.middle("#field")
    tab.touch((x, y)), tab.touch((x - 50, y)), tab.touch()
    reaches(1, 1)


def test_a_swipe_well_before_go_sets_the_player_off(serve, visit):
    tab = visit(serve("--seed", 3, rules=NO_GHOSTS).url, phone())
    tab.tap("Start Solo")
    tab.hears("frame", lambda frame: frame[0] > -28)
    x, y = tab.middle("#field")
    tab.touch((x, y)), tab.touch((x + 50, y)), tab.touch()
    tab.reaches(at(10, 1))


def test_leave_takes_a_second_separate_tap(serve, visit):
    server = serve(rules=QUICK)
    rival, tab = server.join(), visit(server.url, phone())
    tab.duel()
    tab.button("Leave").evaluate("""async (leave) => {
      leave.click();
      await null;
      document.querySelector("[data-asking]").click();
    }""")
    tab.sees("Sure?")
    tab.button("Leave").wait_for()
    assert tab.hears("room")["you"]["playing"]
    tab.tap("Leave")
    tab.wait_ticks(6)
    tab.tap("Sure?")
    assert rival.result()["reason"] == "left"


def test_the_screen_stays_on_for_a_player_once_a_tap_allows_it(serve, visit):
    script = """
        addEventListener("pointerdown", () => { window.tapped = true; }, { capture: true });
        navigator.wakeLock.request = async () => {
          if (!window.tapped) throw new DOMException("", "NotAllowedError");
          window.locked = true;
          return { release() { window.locked = false; } };
        };
    """
    server = serve()
    server.join(), server.join()
    tab = visit(server.url, phone(), script)
    tab.tap("Options", "Close")
    tab.until("window.locked")
    tab.click("Leave")
    tab.until("!window.locked")


def test_the_second_half_of_a_double_tap_presses_nothing_else(serve, visit):
    tab = visit(serve().url, phone())
    tab.tap("Wait for a friend")
    expect(tab.button("Wait for a friend")).to_have_count(0)
    tap = """([label, x]) => document.querySelector(`[aria-label="${label}"]`).dispatchEvent(
      new PointerEvent("click",
        { detail: 1, clientX: x, pointerType: "touch", cancelable: true }))"""
    taps = [["Chat", 50], ["Options", 55], ["More", 90]]
    assert tab.js(f"(taps) => taps.map({tap})", taps) == [True, False, True]
    tab.sees("Round length")


def test_danger_comes_before_other_news_and_a_pad_alone_shows_it_and_the_count(serve, visit):
    server = serve(rules=NO_GHOSTS | {"countdown_ticks": 20}, fault="second_player_is_big")
    tab = visit(server.url, phone(320, 454))
    tab.tap("Brawl", "Options")
    tab.switch("Pad only").tap()
    with tab.glimpses("1", "[aria-label=D-pad]"):
        server.join(), server.join(), server.join(watch=True), tab.tap("Ready")
    tab.sees("Run! A big rival")
