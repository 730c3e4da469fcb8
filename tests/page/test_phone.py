"""Touch."""

from browsers import phone
from grid import at
from harness import NO_GHOSTS, QUICK


def test_the_d_pad_taps_slides_and_never_zooms_and_a_swipe_keeps_going(serve, visit):
    tab = visit(serve("--seed", 3, rules=QUICK | NO_GHOSTS).url, phone())
    tab.button("Start Solo").tap()
    tab.playing()

    def reaches(x, y):
        tab.until(f"app.live.timeline.latest.players[0].tile === {at(x, y)}")

    tab.touch(tab.middle("#padR"))
    reaches(10, 1)
    tab.touch(tab.middle("#padL"))
    reaches(1, 1)
    tab.touch()
    for _ in range(3):
        tab.button("Right").tap()
    tab.wait_ticks(8)
    stopped = tab.tile()
    tab.wait_ticks(3)
    assert at(4, 1) <= stopped == tab.tile()
    assert tab.js("[visualViewport.scale, String(getSelection())]") == [1, ""]
    menu = "padU.dispatchEvent(new Event('contextmenu', { bubbles: true, cancelable: true }))"
    assert tab.js(menu) is False
    x, y = tab.middle("#field")
    tab.touch((x, y)), tab.touch((x - 50, y)), tab.touch()
    reaches(1, 1)


def test_a_swipe_well_before_go_sets_the_player_off(serve, visit):
    tab = visit(serve("--seed", 3, rules=NO_GHOSTS).url, phone())
    tab.tap("Start Solo")
    tab.until("app.live?.timeline.latest.tick > -28")
    x, y = tab.middle("#field")
    tab.touch((x, y)), tab.touch((x + 50, y)), tab.touch()
    tab.until(f"app.live.timeline.latest.players[0].tile === {at(10, 1)}")


def test_leave_takes_a_second_separate_tap(serve, visit):
    server = serve(rules=QUICK)
    rival, tab = server.join(), visit(server.url, phone())
    tab.playing()
    tab.js("""() => {
      dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch" }));
      for (const detail of [1, 2]) leave.dispatchEvent(new MouseEvent("click", { detail }));
    }""")
    tab.sees("Sure?")
    tab.button("Leave").wait_for()
    assert tab.js("app.room.you.playing")
    tab.tap("Leave")
    tab.wait_ticks(6)
    tab.tap("Sure?")
    assert rival.result()["reason"] == "left"


def test_the_screen_stays_on_in_the_queue_once_a_tap_allows_it(serve, visit):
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
    tab = visit(server.url, phone(), script, first_visit=True)
    tab.tap("Ready")
    tab.until("window.locked")
    tab.click("Only watch")
    tab.until("!window.locked")


def test_the_second_half_of_a_double_tap_presses_nothing_else(serve, visit):
    tab = visit(serve().url, phone())
    tab.tap("Wait for a friend")
    tab.until("!app.actions.offered.includes('wait')")
    tap = """(id, x) => $(id).dispatchEvent(
      new MouseEvent("click", { detail: 1, clientX: x, bubbles: true, cancelable: true }))"""
    pressed = tab.js(f"[['sound', 50], ['cpu', 55], ['mode-tag', 90]].map((it) => ({tap})(...it))")
    assert pressed == [True, False, True]
    tab.until("app.room.mode === 'tag' && app.room.phase === 'lobby'")
