"""Gamepads, remotes, remapped keys, old browsers, translators and screen readers."""

import pytest
from playwright.sync_api import expect

from browsers import GAMEPADS, TUNES, TV
from grid import at
from harness import NO_GHOSTS, QUICK

CALM = QUICK | NO_GHOSTS
CONFIRM, BACK, START, UP, DOWN, LEFT, RIGHT = 0, 1, 9, 12, 13, 14, 15
FOCUSED = "(({ ariaLabel, textContent }) => ariaLabel ?? textContent)(document.activeElement)"
# As Chrome's does, it swaps each text node for an element, unless told to leave it alone.
TRANSLATOR = """() => {
  const translate = () => {
    const walker = document.createTreeWalker(game.parentElement, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    for (const node of nodes) {
      if (node.parentElement.closest("font, script, [translate=no]")) continue;
      const font = document.createElement("font");
      font.textContent = node.data.replace(/\\p{L}+/gu, (word) => `${word}o`);
      node.replaceWith(font);
      window.translated = (window.translated ?? 0) + 1;
    }
  };
  new MutationObserver(translate).observe(document.body, { subtree: true, childList: true });
  translate();
}"""


def test_a_gamepad_alone_uses_the_menus_starts_steers_and_pauses(serve, visit):
    tab = visit(serve("--seed", 3, rules=CALM | {"solo_wait_ticks": 9000}).url, script=GAMEPADS)
    tab.sees("Start Solo"), tab.page.wait_for_timeout(400)
    focused = []

    def push(*buttons):
        for button in buttons:
            tab.push(button)
            focused.append(tab.js(FOCUSED))
            assert tab.js("getComputedStyle(document.activeElement).outlineStyle") == "solid"

    push(START, DOWN, DOWN, BACK)
    while focused[-1] not in ("Classic", "Tag", "Cursed", "Brawl"):
        push(UP if len(focused) % 2 else RIGHT)
        assert len(focused) < 14, focused
    push(LEFT if focused[-1] == "Brawl" else RIGHT, CONFIRM)
    tab.hears("room", lambda room: room["mode"] == focused[-1].lower() != "classic")
    tab.button("Play the CPU").focus()
    tab.push(CONFIRM), tab.playing()
    tab.js("pads[0].axes[0] = 1"), tab.reaches(at(10, 1))
    tab.js("pads[0].axes[0] = 0"), tab.push(BACK), tab.sees("PAUSED")
    assert tab.js(FOCUSED) == "Resume"
    tab.push(CONFIRM)
    tab.js(f"pads[0].buttons[{LEFT}].pressed = true"), tab.reaches(at(1, 1))


def two_pads_at_a_big_screen(serve, visit):
    server = serve("--seed", 3, rules=CALM)
    tv = visit(f"{server.url}/tv", TV, script=GAMEPADS + "pads.push(newPad('two'));")
    tv.click("Add player"), tv.page.wait_for_timeout(400)
    return server, tv


def test_pads_that_return_in_other_slots_keep_their_players_and_the_round_waits(serve, visit):
    server, tv = two_pads_at_a_big_screen(serve, visit)
    tv.push(CONFIRM), tv.push(CONFIRM, pad=1)
    rival = server.join()
    tv.hears("room", lambda room: room["crowd"] == 3)
    tv.click("Close", "Ready"), tv.playing(), tv.push(UP), tv.push(DOWN, pad=1)
    tv.wait_ticks(8), tv.js("window.pads = []")
    assert "gamepad" in rival.expect("room", lambda room: room["pause"])["you"]["status"]
    tv.js("window.pads = [newPad('two'), null, newPad('one')]")
    rival.expect("room", pause=None)
    before, resumed = tv.hears("frame")[1][::2], len(rival.frames) - 1
    tv.js("pads[2].axes[0] = 1"), tv.wait_ticks(4), tv.js("pads[2].axes[0] = -1"), tv.wait_ticks(2)
    tiles = {tuple(frame[1][::2]) for frame in rival.frames[resumed:]}
    assert [len({each[seat] for each in tiles}) > 1 for seat in range(3)] == [True, False, False]
    assert tv.hears("room")["crowd"] == len(before)


@pytest.mark.parametrize("late", [0, 1])
def test_a_pad_that_is_listed_twice_is_one_player(serve, visit, late):
    """Mapping software's copy reports each press a moment after the pad itself."""
    _, tv = two_pads_at_a_big_screen(serve, visit)
    echo = """([late, button, pressed]) => {
      pads[1 - late].buttons[button].pressed = pressed;
      setTimeout(() => { pads[late].buttons[button].pressed = pressed; }, 15);
    }"""
    for button in (CONFIRM, DOWN, UP):
        for pressed in (True, False):
            tv.js(echo, [late, button, pressed]), tv.page.wait_for_timeout(150)
    assert tv.hears("room", lambda room: room["crowd"])["crowd"] == 1


def test_a_pad_that_returns_by_cable_under_another_id_is_still_its_players(serve, visit):
    server, tv = two_pads_at_a_big_screen(serve, visit)
    tv.push(CONFIRM)
    rival = server.join()
    tv.hears("room", lambda room: room["crowd"] == 2)
    tv.click("Close", "Start now"), tv.playing(), tv.push(UP), tv.js("window.pads = []")
    rival.expect("room", lambda room: room["pause"])
    tv.js("window.pads = [newPad('one, by cable')]"), tv.page.wait_for_timeout(400), tv.push(UP)
    rival.expect("room", pause=None)
    tv.js("pads[0].axes[0] = 1"), tv.reaches(at(10, 1))


def test_a_big_screen_says_how_to_get_sound(serve, visit):
    script = """AudioContext = class extends AudioContext {
      get state() { return window.allowed ? "running" : "suspended"; }
    }; addEventListener("pointerdown", () => { window.allowed = true; })"""
    tv = visit(f"{serve().url}/tv", TV, script=script)
    tv.page.get_by_text("For sound, click or press a key.").click()
    expect(tv.page.get_by_text("For sound")).to_have_count(0)


@pytest.mark.parametrize(
    "key", [{"key": "ArrowRight", "code": ""}, {"key": "6", "code": "Numpad6"}]
)
def test_a_remotes_arrows_and_the_number_pad_steer(serve, visit, key):
    tab = visit(serve("--seed", 3, rules=CALM).url)
    tab.click("Start Solo"), tab.playing()
    tab.js("(key) => dispatchEvent(new KeyboardEvent('keydown', key))", key)
    tab.reaches(at(10, 1))


def test_a_key_can_be_changed_and_is_remembered(serve, visit):
    tab = visit(serve("--seed", 3, rules=CALM).url)
    tab.click("Options", "Keys", "Right for player 1: D")
    tab.page.keyboard.press("p")
    tab.page.reload()
    tab.sees("W A S P"), tab.click("Start Solo"), tab.playing()
    tab.page.keyboard.down("p")
    tab.reaches(at(10, 1))


@pytest.mark.parametrize("age", ["delete DecompressionStream", "CSS.supports = () => false"])
def test_an_old_browser_is_told_so_and_takes_no_seat(serve, visit, age):
    server = serve()
    tab = visit(server.url, script=age)
    tab.sees("too old")
    assert tab.text.split()[:3] == ["This", "browser", "is"] and "HDMI" in tab.text
    assert server.health()["rooms_in_memory"] == 0


def test_a_translator_changes_no_name_chat_or_pin_and_sets_nothing_off(serve, visit):
    server = serve("--url", "https://p.hle.world", "--pin", "482913", rules=CALM)
    tab = visit(f"{server.url}/?room=kitchen", script=TUNES)
    tab.click("Start Solo"), tab.playing(), tab.page.keyboard.press("d"), tab.js(TRANSLATOR)
    tab.reaches(at(2, 1))  # a solo round in which nobody has steered would make way
    server.join("room=kitchen", name="Hunter").send("chat", text="hello there")
    tab.sees("Waitingo too playo: Hunter"), tab.sees("Hunter: hello there")
    tab.page.keyboard.press("p"), tab.sees("PAUSEDo")
    before = tab.js("[tunes.length, translated]")
    tab.page.wait_for_timeout(1000)
    tunes, translated = tab.js("[tunes.length, translated]")
    assert (tunes, translated < before[1] + 5) == (before[0], True)
    assert not {"Huntero", "kitcheno", "helloo", "httpso"} & set(tab.text.replace(":", " ").split())


def test_a_screen_reader_hears_an_arrival_the_mode_the_series_and_the_count_once_each(serve, visit):
    server = serve(rules={"solo_wait_ticks": 25})
    leader = server.join(name="Ann", ready=True)
    leader.send("wait")
    tab = visit(
        server.url,
        script="""window.said = [];
      addEventListener("DOMContentLoaded", () => new MutationObserver((changes) => {
        for (const { addedNodes } of changes)
          said.push(...[...addedNodes].map((it) => it.textContent));
      }).observe(announcer, { childList: true }));""",
    )
    tab.sees("Ann")
    (
        leader.send("mode", mode="tag"),
        leader.send("series", wins=3),
        server.join(name="Bo", watch=True),
    )
    tab.playing()
    said = tab.js("said")
    for news in ("Bo is here.", "The mode is tag.", "The series is first to 3.", "3", "2", "1"):
        assert said.count(news) == 1, said
    assert sum(words.startswith("Starting in") for words in said) == 1
