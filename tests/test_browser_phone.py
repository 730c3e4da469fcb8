"""Touch, and layout from the smallest phone to tablets."""

from itertools import combinations

from arena import at
from browsers import phone
from harness import NO_GHOSTS, QUICK

UPRIGHT = [(320, 520), (360, 640), (390, 664), (430, 830), (768, 1024), (1024, 1366)]
SIZES = [*UPRIGHT, *((height, width) for width, height in UPRIGHT), (844, 330)]
SHARED = ("--url", "https://pacman-x7k2.hle.world", "--pin", "482913")
PARTS = "#share-text > span, #field, #pad, .seat, .clock, #notice-text, #duel, nav button, #card"


def boxes(tab, selector):
    return tab.js(
        """(selector) => [...document.querySelectorAll(selector)]
          .filter((element) => element.checkVisibility())
          .map((element) => [element.id || element.className, element.getBoundingClientRect()])
          .map(([name, { left, top, right, bottom }]) => ({ name, left, top, right, bottom }))""",
        selector,
    )


def assert_fits(tab, width, height, selector=PARTS):
    tab.page.set_viewport_size({"width": width, "height": height})
    tab.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    parts = boxes(tab, selector)
    for box in parts:
        inside = min(box["left"], box["top"], width - box["right"], height - box["bottom"])
        assert inside > -1, (width, height, box)
    for a, b in combinations(parts, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 1, (width, height, a, b)
    assert tab.js("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]


def test_everything_fits_every_screen_both_ways_up(serve, visit):
    server = serve(*SHARED, patch=QUICK)
    tab = visit(server.url, phone(density=1))
    tab.click("Wait for a friend", "Cursed")
    for size in SIZES:
        assert_fits(tab, *size, PARTS.replace("#field, ", ""))
        assert tab.js("card.scrollHeight - card.clientHeight") <= 0, size
    tab.click("Play the CPU")
    tab.playing()
    server.join(name="W" * 20)
    tab.sees("Start duel now")
    for size in SIZES:
        assert_fits(tab, *size)
        keys = boxes(tab, "#pad button")
        assert len(keys) == 4
        assert all(
            min(key["right"] - key["left"], key["bottom"] - key["top"]) >= 44 for key in keys
        )
        (field,), (url, pin) = boxes(tab, "#field"), boxes(tab, "#url, #pin")
        assert field["bottom"] - field["top"] >= 0.65 * min(size), size
        assert url["top"] == pin["top"] and url["right"] < pin["left"], size


def test_the_layout_keeps_clear_of_a_notch_and_is_sharp(serve, visit):
    tab = visit(serve(patch=QUICK).url, phone(844, 390, density=3))
    insets = {"left": 47, "right": 47, "bottom": 21}
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Emulation.setSafeAreaInsetsOverride", {"insets": insets})
    tab.click("Start Solo")
    tab.playing()
    for box in boxes(tab, PARTS):
        assert box["left"] >= 47 and box["right"] <= 844 - 47 and box["bottom"] <= 390 - 21, box
    assert tab.js("actors.width / actors.clientWidth") >= 2.99


def test_the_d_pad_taps_slides_and_never_zooms_and_a_swipe_keeps_going(serve, visit):
    tab = visit(serve("--seed", 3, patch=QUICK + NO_GHOSTS).url, phone())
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
