"""Every screen, from the smallest phone to a TV: nothing is cut or covered, and axe is content."""

from browsers import TV, phone
from harness import NO_GHOSTS, QUICK, ranked
from layout import (
    DESKTOPS,
    LARGE_TEXT_PHONES,
    PHONES,
    SHARED,
    TVS,
    axe_faults,
    layout_faults,
    resize,
    set_text_size,
)

PATIENT = {"outage_ticks": 9000}
RULES = QUICK | NO_GHOSTS | ranked(900) | PATIENT | {"counted_ticks": 0}
NOTHING_SCROLLS = """[...document.querySelectorAll(".scrolls")]
  .every((it) => it.scrollHeight <= it.clientHeight + 1)"""
# Only an overfull card does that, as in the test of a long status.
SCROLLS_TWICE = """[...document.querySelectorAll(".card, .card .scrolls")]
  .filter((it) => it.scrollHeight > it.clientHeight + 1).length > 1"""
# The podium would take over long before the result had been seen at every size.
HOLD_THE_RESULT = """window.screenNow = screenOf;
  void (screenOf = (...given) => screenNow(...given).replace("podium", "result"))"""
LONG_NAMES = ("W" * 20, "M" * 20, "Christabel Montgomer", "Christabel Montgomer", "Ж" * 20, "")
DIALOGS = [
    ["Options"],
    ["Invite"],
    *(["Options", it] for it in ("Game setup", "Rooms", "Records", "Players here", "Help")),
    *(["Options", it] for it in ("Another device", "People", "Someone else")),
]


class Inspector:
    """Looks at one page at each of its sizes, and at some with text of twice the size."""

    def __init__(self, tab, name, sizes, large_text=()):
        self.tab, self.name, self.sizes, self.large_text = tab, name, sizes, large_text
        self.faults = []

    def check(self, screen):
        where = f"{self.name}-{screen}"
        set_text_size(self.tab, 2)
        self.faults += layout_faults(self.tab, f"{where}-large", self.large_text)
        set_text_size(self.tab, 1)
        for size in self.sizes:
            self.faults += layout_faults(self.tab, where, [size])
            if self.tab.js(SCROLLS_TWICE):
                self.faults.append(f"{where}-{size}: it scrolls twice")
            if self.name == "tv" and not self.tab.js(NOTHING_SCROLLS):
                self.faults.append(f"{where}-{size}: it scrolls")
        self.faults += axe_faults(self.tab, where)

    def check_dialogs(self, paths):
        for path in paths:
            self.tab.click(*path)
            self.check(path[-1])
            self.tab.click("Close")


def assert_no_faults(*inspectors):
    faults = [fault for inspector in inspectors for fault in inspector.faults]
    assert not faults, "\n".join(faults)


def test_every_screen_of_a_duel(serve, visit):
    server = serve(*SHARED, rules=RULES | {"solo_wait_ticks": 9000})
    tab = visit(server.url, phone())
    inspector = Inspector(tab, "duel", PHONES, LARGE_TEXT_PHONES)
    tab.set_up("Cursed")
    inspector.check("lobby")
    resize(tab, 320, 568)
    assert tab.js(NOTHING_SCROLLS)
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


def test_every_screen_and_dialog_with_eight_long_names_from_a_small_phone_to_a_tv(serve, visit):
    server = serve(*SHARED, rules=RULES)
    tv = visit(f"{server.url}/tv", TV)
    tv.sees("Scan to join")
    tab = visit(server.host_link, phone())
    tab.call_me("Ww" * 10)
    tab.click("Game setup", "Brawl", "First to 1"), tab.switch("Teams").click(), tab.click("Close")
    desktop = visit(server.url)
    friends = [server.join(name=name, token=f"{n}" * 16) for n, name in enumerate(LONG_NAMES)]
    inspectors = small, large, sofa = [
        Inspector(tab, "phone", PHONES, LARGE_TEXT_PHONES),
        Inspector(desktop, "desktop", DESKTOPS, DESKTOPS[-1:]),
        Inspector(tv, "tv", TVS),
    ]

    def check(screen, sign):
        for inspector in inspectors:
            inspector.tab.sees(sign)
            inspector.check(screen)

    def check_chat(screen):
        for inspector in (small, large):
            inspector.tab.click("Chat"), inspector.check(f"{screen}-chat")
            inspector.tab.click("Close")

    check("lobby", "Christabel"), friends[0].send("chat", text="W" * 200), check_chat("lobby")
    tab.click("Start now"), tab.playing(), check("round", "Christabel"), check_chat("round")
    tab.click("Options"), tab.switch("Pad only").click(), small.check("pad-only")
    for inspector in inspectors:
        inspector.tab.js(HOLD_THE_RESULT)
    desktop.forfeit()
    for friend in friends:
        friend.send("leave")
    check("result", "WIN")
    for inspector in inspectors:
        inspector.tab.js("screenOf = screenNow; app.draw()")
    for friend in friends:
        friend.send("queue")
    check("podium", "champion")
    small.check_dialogs([["Details"], *DIALOGS])
    large.check_dialogs([["Options"], ["Options", "Keys"], ["Game setup"], ["Records"]])
    sofa.check_dialogs([["Options"], ["Play here"]])
    assert_no_faults(*inspectors)


def test_the_longest_status_leaves_room_for_the_result_and_the_presses(serve, visit):
    server = serve(*SHARED, rules=RULES | {"grace_ticks": 9000})
    leader, rival = (server.join(name="W" * 20, token=f"{n}" * 16) for n in range(2))
    leader.expect("frame", tick=2)
    friends = [rival, *(server.join(name="W" * 20, token=f"{n}" * 16) for n in (2, 3))]
    leader.close()
    tab = visit(server.url, phone())
    tab.sees("Reconnecting")
    faults = [*layout_faults(tab, "long-round", PHONES)]
    leader = server.join(name="W" * 20, token="0" * 16)
    friends[0].send("leave"), tab.sees("WIN")
    for friend in (leader, *friends[1:]):
        friend.close()
    tab.sees("to come back")
    faults += layout_faults(tab, "long-result", PHONES)
    tab.click("Chat")
    faults += layout_faults(tab, "long-result-chat", PHONES)
    assert not faults, "\n".join(faults)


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
    tab = visit(serve(*SHARED, "--round-seconds", 1, rules=QUICK).url, phone(320, 420))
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
