"""Every screen, from the smallest phone to a TV: nothing is cut or covered, and axe is content."""

from playwright.sync_api import expect

from browsers import TV, phone
from harness import NO_GHOSTS, QUICK, ranked
from layout import (
    DESKTOPS,
    LARGE_TEXT_PHONES,
    PHONES,
    SHARED,
    TVS,
    WITH_KEYBOARD,
    axe_faults,
    layout_faults,
    resize,
    screenshot,
    set_text_size,
)

PATIENT = {"outage_ticks": 9000}
RULES = QUICK | NO_GHOSTS | ranked(900) | PATIENT | {"counted_ticks": 0}
NOTHING_SCROLLS = """[...document.querySelectorAll(".scrolls")]
  .every((it) => it.scrollHeight <= it.clientHeight + 1)"""
IS_A_WIDE_CARD = "app.view.wide && !app.view.dialog"
# Only an overfull card does that, as in the test of a long status.
SCROLLS_TWICE = """[...document.querySelectorAll(".card, .card .scrolls")]
  .filter((it) => it.scrollHeight > it.clientHeight + 1).length > 1"""
# Another screen would take over long before this one had been seen at every size.
HOLD = """(screen) => { window.screenNow ??= screenOf; screenOf = () => screen; app.draw(); }"""
LET_GO = "screenOf = screenNow; app.draw()"
# Everyone has a slow link, the longest scores and a head start.
AT_ITS_WORST = """() => {
  ON_MESSAGE.ping = ({ session }) => { session.pings = Array(8).fill(1200); };
  ON_MESSAGE.ping(app);
  const { timeline } = app.session.live;
  const scene = timeline.scene.bind(timeline);
  timeline.setup.head_starts = timeline.setup.players.map(() => 140);
  timeline.scene = (time) => ({ ...scene(time), scores: timeline.setup.players.map(() => 988) });
}"""
LONG_NAMES = ("W" * 20, "M" * 20, "Christabel Montgomer", "Christabel Montgomer", "Ж" * 20, "")
DIALOGS = [
    ["Options"],
    *(["Options", it] for it in ("Invite", "More", "Rooms", "Records", "Add player", "Help")),
    *(["Options", "You", *it] for it in ([], ["Another device"], ["Someone else"])),
    ["Options", "All players"],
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
            must_fit = self.name == "tv" or (size[1] >= 680 and self.tab.js(IS_A_WIDE_CARD))
            if must_fit and not self.tab.js(NOTHING_SCROLLS):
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
    tab.click("Cursed")
    inspector.check("lobby")
    resize(tab, 390, 750)
    assert tab.js(NOTHING_SCROLLS)
    tab.click("Play the CPU"), tab.playing(), tab.js(AT_ITS_WORST)
    inspector.check("round")
    friend = server.join(name="W" * 20)
    tab.click("Pause"), tab.sees("It makes way")
    inspector.check("paused")
    tab.click("Start duel now")
    friend.expect("round", ids=[1, 2]), friend.expect("frame", tick=2)
    server.join(name="Third"), friend.send("leave")
    tab.sees("You win!")
    tab.js(HOLD, "result"), inspector.check("result")
    tab.click("Chat")
    inspector.faults += layout_faults(tab, "keyboard", [WITH_KEYBOARD])
    assert tab.label("Chat message").bounding_box()["width"] > 250
    inspector.check("result-chat")
    tab.click("Close", "Details")
    inspector.check("details")
    tab.js(LET_GO), tab.click("Watch replay")
    tab.button("Again").wait_for()
    inspector.check("replay")
    assert_no_faults(inspector)


def test_every_screen_and_dialog_with_eight_long_names_from_a_small_phone_to_a_tv(serve, visit):
    server = serve(*SHARED, rules=RULES)
    tv = visit(f"{server.url}/tv", TV)
    tv.sees("Scan to join")
    tab = visit(server.host_link, phone())
    tab.call_me("Ww" * 10)
    desktop = visit(server.url)
    friends = [server.join(name=name, token=f"{n}" * 16) for n, name in enumerate(LONG_NAMES)]
    tab.click("Brawl", "Teams", "Head start"), tab.play_one_round_series()
    watchers = [server.join(name=name, watch=True) for name in LONG_NAMES[:4]]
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

    for inspector in inspectors:  # news of a crowd may be held back for a few seconds
        inspector.tab.until("document.querySelectorAll('.face').length === 12")
    check("lobby", "Christabel"), watchers[0].send("chat", text="W" * 200), check_chat("lobby")
    tab.click("Start now")
    for inspector in inspectors:
        inspector.tab.playing(), inspector.tab.js(AT_ITS_WORST)
    check("round", "Christabel"), check_chat("round")
    tab.click("Options"), tab.switch("Pad only").click(), small.check("pad-only")
    desktop.forfeit()
    for friend in friends:
        friend.send("leave")
    for screen, sign in (("result", "WIN"), ("podium", "champion")):
        for inspector in inspectors:
            inspector.tab.hears("room", lambda room: room["result"]), inspector.tab.js(HOLD, screen)
        check(screen, sign)
        for friend in friends:
            friend.send("queue")
    small.check_dialogs([["Details"], *DIALOGS])
    large.check_dialogs([["Options"], ["Options", "Keys"], ["Options", "Records"]])
    sofa.check_dialogs([["Options"], ["Options", "Add player"]])
    assert_no_faults(*inspectors)


def test_a_hosts_first_lobby_fits_a_laptop_in_every_mode(serve, visit):
    tab = visit(serve(*SHARED, rules=RULES | {"solo_wait_ticks": 9000}).url)
    inspector = Inspector(tab, "host", DESKTOPS[-2:])
    for mode in ("Brawl", "Daily"):
        tab.click(mode), tab.hears("room", lambda room, mode=mode: room["mode"] == mode.lower())
        inspector.check(mode)
    assert_no_faults(inspector)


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
    friends[0].send("leave"), tab.sees("WIN"), tab.js(HOLD, "result")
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
        assert key["width"] >= (56 if min(size) > 700 else 44), size
        assert size != (1024, 768) or field["width"] * field["height"] >= 0.55 * 1024 * 768
        assert field["height"] >= 0.55 * min(size), size
        you = tab.page.get_by_text("YOU", exact=True).bounding_box()
        assert you["y"] + you["height"] < field["y"] + field["height"] / 3


def test_the_modes_rule_covers_no_name_in_the_countdown(serve, visit):
    server = serve(*SHARED, rules={"countdown_ticks": 900})
    tv = visit(f"{server.url}/tv", TV)
    leader, *_ = (server.join(name="W" * 20, ready=True) for _ in range(8))
    leader.send("mode", mode="brawl"), leader.send("start")
    expect(tv.page.locator(".label")).to_have_count(8)
    for size in [*TVS, (390, 664)]:
        resize(tv, *size), screenshot(tv, f"countdown-{size[0]}")
        rule = tv.page.locator(".intro").bounding_box()
        for name in (each.bounding_box() for each in tv.page.locator(".label").all()):
            is_above = name["y"] + name["height"] <= rule["y"]
            assert is_above or name["y"] >= rule["y"] + rule["height"], size


def test_each_card_and_dialog_opens_at_its_top(serve, visit):
    tab = visit(serve(*SHARED, "--round-seconds", 1, rules=QUICK).url, phone(320, 330))
    scroller = tab.layer.locator(".scrolls")
    for press, sign in [
        ("Options", "Rooms"),
        ("Help", "Eat the most"),
    ]:
        assert scroller.evaluate("(part) => (part.scrollBy(0, 999), part.scrollTop)") > 0
        tab.click(press), tab.sees(sign)
        assert scroller.evaluate("(part) => part.scrollTop") == 0
    tab.click("Close", "Start Solo", "Lobby")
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
