"""Every screen, in every state, from the smallest phone to tablets."""

import os
from itertools import combinations

from browsers import phone
from harness import NO_GHOSTS, QUICK, ranked

UPRIGHT = [(320, 454), (320, 520), (360, 640), (390, 664), (430, 830), (768, 1024), (1024, 1366)]
SIZES = [
    *UPRIGHT,
    *((height, width) for width, height in UPRIGHT[1:]),
    (568, 270),
    (640, 280),
    (844, 330),
]
SHARED = ("--url", "https://pacman-x7k2.hle.world", "--pin", "482913")
FRAME = "#share-text > span, #share button, nav button, #notice p, #notice button"
IN_ROUND = f"{FRAME}, #field, #pad, .seat, .clock, #replay-bar"
ON_CARD = f"{FRAME}, #card-body, #card footer :is(p, button, select)"
IN_DIALOG = "dialog[open] > *"
# Whatever holds more than it shows must be a part that scrolls, and says so.
CUT_OFF = """() => all("body :not(.scrolls, #chat-log, #people, #announcer, #stage, #notice-text)")
  .filter((it) => it.checkVisibility())
  .filter((it) => getComputedStyle(it).overflowY !== "visible" || it.matches("button, .panel"))
  .filter((it) => {
    const tooWide = it.matches("button") && it.scrollWidth > it.clientWidth + 1;
    return tooWide || it.scrollHeight > it.clientHeight + 2;
  })
  .map((it) => it.id || it.outerHTML.slice(0, 60))"""
SCROLLS_IN_SECRET = """() => all(".scrolls:not(.has-more)")
  .filter((it) => it.scrollHeight - it.scrollTop > it.clientHeight + 12)
  .map((it) => it.parentElement.id)"""


def boxes(tab, selector):
    return tab.js(
        """(selector) => all(selector)
          .filter((element) => element.checkVisibility({ visibilityProperty: true }))
          .map((element) => [element.id || element.textContent, element.getBoundingClientRect()])
          .map(([name, { left, top, right, bottom }]) => ({ name, left, top, right, bottom }))""",
        selector,
    )


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) >= 1


def resize(tab, width, height):
    tab.page.set_viewport_size({"width": width, "height": height})
    tab.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def faults_of(tab, screen, selector):
    """With SCREENSHOTS set to a folder, it also leaves a picture of each size there."""
    for width, height in SIZES:
        resize(tab, width, height)
        parts, where = boxes(tab, selector), f"{screen}-{width}x{height}"
        if folder := os.environ.get("SCREENSHOTS"):
            tab.page.screenshot(path=f"{folder}/{where}.png")
        for box in parts:
            if min(box["left"], box["top"], width - box["right"], height - box["bottom"]) <= -1:
                yield where, "outside", box["name"]
        yield from (
            (where, a["name"], b["name"]) for a, b in combinations(parts, 2) if overlap(a, b)
        )
        yield from ((where, "scrolls unannounced", name) for name in tab.js(SCROLLS_IN_SECRET))
        yield from ((where, "cut off", name) for name in tab.js(CUT_OFF))


def test_every_screen_fits_or_plainly_scrolls(serve, visit):
    patient = dict.fromkeys(
        ("result_ticks", "ready_wait_ticks", "busy_wait_ticks", "idle_ticks", "pause_ticks"), 9000
    )
    server = serve(*SHARED, rules=QUICK | NO_GHOSTS | ranked(900) | patient)
    tab, faults = visit(server.url, phone(density=1), first_visit=True), []

    def check(screen, selector):
        faults.extend(faults_of(tab, screen, selector))

    tab.click("Wait for a friend", "Cursed")
    check("lobby", ON_CARD)
    for dialog in ("Help", "Invite", "Rooms", "Options", "Records"):
        tab.click(dialog)
        tab.js(
            "openDialog().lastChild.append(make('p.toast', 'That replay is damaged at line 5.'))"
        )
        check(dialog, IN_DIALOG)
        tab.click("Close")
    tab.click("Play the CPU")
    tab.playing()
    check("round", IN_ROUND)
    friend = server.join(name="W" * 20)
    tab.sees("Start duel now")
    check("challenged", IN_ROUND)
    tab.click("Pause")
    check("paused", IN_ROUND)
    tab.click("Start duel now")
    server.join(name="Third")
    friend.expect("round", ids=[1, 2]), friend.expect("frame", tick=5)
    friend.send("leave")
    tab.sees("You win!")
    check("result", ON_CARD)
    tab.click("Watch replay")
    tab.button("Again").wait_for()
    check("replay", IN_ROUND)
    assert not faults, "\n".join(map(str, faults))


def test_every_screen_of_a_party_fits_or_plainly_scrolls(serve, visit):
    server = serve(
        *SHARED,
        rules=QUICK
        | NO_GHOSTS
        | {"earned_win_ticks": 0, "champion_ticks": 9000, "idle_ticks": 9000},
    )
    tab = visit(server.url, phone(density=1))
    tab.label("Seats").select_option("4"), tab.label("Series").select_option("1")
    tab.click("Brawl")
    friends = [server.join(name=name) for name in ("W" * 20, "Bo")]
    tab.sees("Fill with CPUs")
    faults = [*faults_of(tab, "party-lobby", ON_CARD)]
    tab.click("Rooms")
    faults += faults_of(tab, "party-Rooms", IN_DIALOG)
    tab.click("Close")
    friends.append(server.join(name="Christabel"))
    tab.playing()
    faults += faults_of(tab, "party-round", IN_ROUND)
    tab.click("Options")
    tab.page.get_by_role("switch", name="Pad only").click()
    faults += faults_of(tab, "pad-only", IN_ROUND)
    for friend in friends:
        friend.send("leave")
    tab.sees("is the champion")
    faults += faults_of(tab, "champion", ON_CARD)
    assert not faults, "\n".join(map(str, faults))


def test_a_round_has_a_large_maze_and_d_pad_and_a_tablet_has_room_for_the_chat(serve, visit):
    tab = visit(serve(*SHARED, rules=QUICK | NO_GHOSTS).url, phone(density=1))
    tab.click("Start Solo")
    tab.playing()
    for size in SIZES:
        resize(tab, *size)
        (field,), keys = boxes(tab, "#field"), boxes(tab, "#pad button")
        assert len(keys) == 4
        assert keys[0]["right"] - keys[0]["left"] >= (80 if min(size) > 700 else 44), size
        assert field["bottom"] - field["top"] >= 0.55 * min(size), size
    resize(tab, 1024, 768)
    tab.click("Chat")
    assert not any(
        overlap(*pair) for pair in combinations(boxes(tab, "#chat, #field, #pad, .seat"), 2)
    )


def test_the_layout_keeps_clear_of_a_notch_and_is_sharp(serve, visit):
    tab = visit(serve(rules=QUICK).url, phone(844, 390, density=3))
    insets = {"left": 47, "right": 47, "bottom": 21}
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Emulation.setSafeAreaInsetsOverride", {"insets": insets})
    tab.click("Start Solo")
    tab.playing()
    for box in boxes(tab, IN_ROUND):
        assert box["left"] >= 47 and box["right"] <= 844 - 47 and box["bottom"] <= 390 - 21, box
    assert tab.js("actors.width / actors.clientWidth") >= 2.99
