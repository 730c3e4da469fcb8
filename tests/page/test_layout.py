"""Every screen, from the smallest phone to a TV: nothing is cut or covered, and axe is content."""

from browsers import TV, phone
from harness import NO_GHOSTS, QUICK, ranked
from layout import DESKTOPS, PHONES, SHARED, TVS, axe_faults, layout_faults, resize

PATIENT = dict.fromkeys(
    ("result_ticks", "champion_ticks", "ready_wait_ticks", "idle_ticks", "outage_ticks"), 9000
)
RULES = QUICK | NO_GHOSTS | ranked(900) | PATIENT | {"counted_ticks": 0}
NOTHING_SCROLLS = """[...document.querySelectorAll(".scrolls")]
  .every((it) => it.scrollHeight <= it.clientHeight + 1)"""
DOUBLE_TEXT = "document.documentElement.style.fontSize = '%s'"


class Inspector:
    def __init__(self, tab, sizes, prefix=""):
        self.tab, self.sizes, self.prefix, self.faults = tab, sizes, prefix, []

    def check(self, screen):
        self.faults += layout_faults(self.tab, self.prefix + screen, self.sizes)
        self.faults += axe_faults(self.tab, self.prefix + screen)


def assert_no_faults(*inspectors):
    faults = [fault for inspector in inspectors for fault in inspector.faults]
    assert not faults, "\n".join(faults)


def test_every_screen_of_a_duel(serve, visit):
    server = serve(*SHARED, rules=RULES | {"solo_wait_ticks": 9000})
    tab = visit(server.url, phone(), first_visit=True)
    inspector = Inspector(tab, PHONES)
    tab.set_up("Cursed")
    inspector.check("lobby")
    tab.click("Play the CPU"), tab.playing()
    inspector.check("round")
    friend = server.join(name="W" * 20)
    tab.click("Pause"), tab.sees("It makes way")
    inspector.check("paused")
    tab.click("Start duel now")
    friend.expect("round", ids=[1, 2]), friend.expect("frame", tick=2)
    server.join(name="Third"), friend.send("leave")
    tab.sees("You win!")
    inspector.check("result")
    tab.click("Chat")
    inspector.check("result-chat")
    tab.click("Close", "Details")
    inspector.check("details")
    tab.click("Watch replay")
    tab.button("Again").wait_for()
    inspector.check("replay")
    assert_no_faults(inspector)


def test_every_dialog_also_with_text_of_twice_the_size(serve, visit):
    server = serve(*SHARED, rules={"solo_wait_ticks": 9000})
    tab = visit(server.host_link)
    inspector = Inspector(tab, [(320, 454), (568, 270), (1280, 800)])
    tab.call_me("W" * 20), server.join(name="Bo", watch=True)
    inside = ["Rooms", "Records", "Players here", "Keys", "Another device", "People", "Help"]
    paths = [["Invite"], ["Game setup"], ["Someone else"], *(["Options", it] for it in inside)]
    for path in [["Options"], *paths, []]:
        tab.click(*path)
        inspector.check("-".join(path) or "desktop-lobby")
        tab.js(DOUBLE_TEXT % "200%")
        inspector.faults += layout_faults(tab, f"large-{'-'.join(path)}", [(390, 664), (1280, 800)])
        tab.js(DOUBLE_TEXT % "")
        tab.page.keyboard.press("Escape")
    assert_no_faults(inspector)


def test_every_screen_of_eight_in_teams_on_a_phone_a_desktop_and_a_tv(serve, visit):
    server = serve(*SHARED, rules=RULES)
    tv = visit(f"{server.url}/tv", TV)
    tv.sees("Scan to join")
    tab = visit(server.url, phone())
    tab.click("Game setup", "Brawl", "First to 1"), tab.switch("Teams").click(), tab.click("Close")
    desktop = visit(server.url)
    names = ("W" * 20, "Bo", "Christabel", "Sam", "Sam", "")
    friends = [server.join(name=name) for name in names]
    inspectors = [
        Inspector(tab, PHONES, "eight-"),
        Inspector(desktop, DESKTOPS, "eight-desktop-"),
        Inspector(tv, TVS, "eight-tv-"),
    ]
    for screen, sign in [("lobby", "Christabel"), ("round", "Christabel"), ("podium", "champion")]:
        for inspector in inspectors:
            inspector.tab.playing() if screen == "round" else inspector.tab.sees(sign)
            inspector.check(screen)
        assert tv.js(NOTHING_SCROLLS), screen
        if screen == "lobby":
            tab.click("Start now")
        if screen == "round":
            tab.click("Options"), tab.switch("Pad only").click()
            inspectors[0].check("pad-only")
            for friend in friends:
                friend.send("leave")
            desktop.click("Leave")
            tv.sees("WIN")
            inspectors[2].faults += layout_faults(tv, "eight-tv-result", TVS[:1])
            inspectors[0].faults += layout_faults(tab, "eight-result", PHONES[:1])
    assert_no_faults(*inspectors)


def test_a_round_has_a_large_maze_and_d_pad_and_the_count_covers_nobody(serve, visit):
    tab = visit(serve(*SHARED, rules={"countdown_ticks": 900}).url, phone())
    tab.click("Start Solo"), tab.sees("YOU")
    for size in PHONES:
        resize(tab, *size)
        field, key = (
            part.bounding_box() for part in (tab.page.locator("#field"), tab.button("Up"))
        )
        assert key["width"] >= (80 if min(size) > 700 else 44), size
        assert field["height"] >= 0.55 * min(size), size
        you = tab.page.get_by_text("YOU", exact=True).bounding_box()
        assert you["y"] + you["height"] < field["y"] + field["height"] / 3


def test_each_card_and_dialog_opens_at_its_top(serve, visit):
    tab = visit(serve(*SHARED, "--round-seconds", 1, rules=QUICK).url, phone(320, 270))
    scroller = tab.page.locator(".scrolls")
    for press, sign in [
        ("Game setup", "Classic"),
        ("Close", "Eat the most"),
        ("Start Solo", "YOUR SCORE"),
    ]:
        assert scroller.evaluate("(part) => (part.scrollBy(0, 999), part.scrollTop)") > 0
        tab.click(press), tab.sees(sign)
        assert scroller.evaluate("(part) => part.scrollTop") == 0


def test_the_layout_keeps_clear_of_a_notch_and_is_sharp(serve, visit):
    tab = visit(serve(rules=QUICK).url, phone(844, 390, density=3))
    insets = {"left": 47, "right": 47, "bottom": 21}
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Emulation.setSafeAreaInsetsOverride", {"insets": insets})
    tab.click("Start Solo"), tab.playing()
    for part in tab.page.locator("#game button, #field, .seat").all():
        x, y, width, height = part.bounding_box().values()
        assert x >= 47 and x + width <= 844 - 47 and y + height <= 390 - 21
    assert tab.js("actors.width / actors.clientWidth") >= 2.99
