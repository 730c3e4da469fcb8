"""Real pages, pressed at random: they agree with the server, hide nothing and lose nothing."""

import os
import random
import re
from contextlib import suppress

from playwright.sync_api import Error

from browsers import LAPTOP, MOVING, TV, phone
from harness import QUICK, ranked, until
from layout import DESKTOPS, FAULTS, PHONES, SHARED, TVS, come_to_rest, resize, screenshot

STEPS = 100
LONGEST_FLURRY = 8
SEED = int(os.environ.get("WALK_SEED", 1))
TIMERS = {"counted_ticks": 5, "solo_wait_ticks": 300}
RULES = QUICK | ranked(2) | TIMERS
# Those that would leave the page, or make the rounds too long for the walk to see them end.
AVOIDED = r"face$|file$|^Open$|^\\d+ s$|Arcade|Remove|Full screen|Share"
PRESS = f"""(luck) => {{
  const layer = document.querySelector("dialog[open]") ?? game;
  const name = (it) => it.ariaLabel ?? it.textContent;
  const all = [...layer.querySelectorAll("button:enabled")].filter((it) => it.checkVisibility());
  const buttons = all.filter((it) => !/{AVOIDED}/.test(name(it)));
  const likely = luck < 0.55 && layer.querySelector(".primary, [aria-label=Close]");
  (likely || buttons[Math.floor(luck * 1e4) % buttons.length])?.click();
}}"""
SHOWN = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    screen: all(".card")[0]?.ariaLabel ?? (all(".chart").length ? "Replay" : "Round"),
    headline: all(".result h1")[0]?.textContent,
    names: all(".face bdi").map((it) => it.textContent),
    scores: Object.fromEntries(all(".ranking b").map((it) => [it.ariaLabel, it.textContent])),
    mayRematch: all("#card button").some((it) => it.textContent === "Rematch"),
    dialog: all("dialog[open]").length,
  };
}"""


# The first key of a word is part of taking the field, as a round may begin before the next.
FOCUS_CHAT = """() => {
  const field = document.querySelector("body:not(:has(dialog[open])) [name=chat]");
  field?.focus();
  field?.dispatchEvent(new KeyboardEvent("keydown", { key: "Shift", bubbles: true }));
  return Boolean(field);
}"""
# Notes whatever forfeits or erases something, and is sent with no "Sure?" on show.
WATCH_LOSSES = """window.unasked = [];
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (text) {
    const { type, wins } = JSON.parse(text);
    const { room, steering } = app.view;
    const endsSeries = type === "series" && !wins && room.standings.some((it) => it.series);
    const forfeits = steering && ["leave", "part"].includes(type);
    const destroys = endsSeries || forfeits || ["remove", "new-night"].includes(type);
    if (destroys && !document.querySelector("[data-asking]")) unasked.push(type);
    send.call(this, text);
  };"""


def scores_as_shown(result, setup):
    """A head start stands apart, and a team's is not its players'."""
    pairs = zip(result["scores"], setup["head_starts"] or [0] * 8, strict=False)
    return {
        f"Player {seat} score": f"{score - given} + {given}"
        if given and not setup["teams"]
        else str(score - given)
        for seat, (score, given) in enumerate(pairs, 1)
    }


def agrees(tab):
    """Returns the screen, once what it shows is what the server last said."""
    shown, room = tab.js(SHOWN), tab.heard.get("room")
    if not room or shown["dialog"] or shown["screen"] == "Replay":
        return room and "Other"
    result, labels = room["result"], {each["label"] for each in room["people"] + room["cpus"]}
    scores = result and scores_as_shown(result, tab.heard["round"])
    holds = {
        "Lobby": set(shown["names"]) <= labels | {"CPU"} and not room["you"]["playing"],
        "Round": room["phase"] in ("countdown", "playing"),
        "Result": result
        and shown["headline"] in (result["headline"], "SOLO SCORE")
        and shown["scores"] in ({}, scores),
        "Podium": result and result["champion"],
    }
    offered = not shown["mayRematch"] or "rematch" in room["you"]["actions"]
    return holds.get(shown["screen"]) and offered and shown["screen"]


class Walk:
    """Each step is a flurry of moves that wait for no answer. Then their pages are looked at."""

    def __init__(self, server, sizes):
        self.server, self.sizes, self.rng = server, sizes, random.Random(SEED)
        self.seen, self.others = {tab: set() for tab in sizes}, []
        self.typed = dict.fromkeys(sizes, "")  # into the chat's field
        self.listener, self.said = server.join(watch=True), []

    def look_at(self, tab):
        self.seen[tab].add(until(lambda: agrees(tab), describe=lambda: str(tab.js(SHOWN))))
        come_to_rest(tab)
        if faults := tab.js(FAULTS):
            screenshot(tab, "walk")
        assert faults == [], (tab.page.viewport_size, tab.js(SHOWN))
        assert tab.js("unasked") == []
        until(lambda: self.has_kept_what_was_typed(tab), describe=lambda: self.typed[tab])

    def type_a_word(self, tab):
        """In digits, which no stray key of the walk adds."""
        if not tab.js("app.view.chatting"):
            self.press(tab, "[aria-label=Chat]")
        word = str(self.rng.randrange(1000, 9999))
        if tab.js(FOCUS_CHAT):
            tab.page.keyboard.type(word, delay=40)
            self.typed[tab] += word

    def has_kept_what_was_typed(self, tab):
        """It has been said, or else it is still in the field."""
        while not self.listener.inbox.empty():
            if (message := self.listener.inbox.get())["type"] == "chat":
                self.said.append(message["text"])
        kept = "".join([*self.said, tab.js("app.ui.drafts.chat ?? ''")])
        words = re.findall("....", self.typed[tab])
        return all(word in re.sub(r"\D", "", kept) for word in words)

    def press(self, tab, selector):
        tab.js("(selector) => document.querySelector(selector)?.click()", selector)

    def reload(self, tab):
        tab.page.reload(), tab.until("typeof app === 'object'")  # the script follows the page

    def turn_the_screen(self, tab):
        resize(tab, *self.rng.choice(self.sizes[tab]))

    def come_or_go(self, _):
        if len(self.others) > 2:
            self.others.pop().close()
        else:
            self.others.append(self.server.join(name="W" * 20))

    def press_a_key(self, tab):
        tab.page.keyboard.press(self.rng.choice(["d", "a", "ArrowDown", "Escape", "p"]))

    def press_a_button(self, tab):
        with suppress(Error):  # the page may be reloading
            tab.js(PRESS, self.rng.random())

    def step(self, odds):
        tabs = self.rng.choices(list(self.sizes), k=self.rng.randint(1, LONGEST_FLURRY))
        for tab in tabs:
            [move] = self.rng.choices(list(odds), odds.values())
            move(tab)
        for tab in dict.fromkeys(tabs):
            self.look_at(tab)

    def watch_for_the_podium(self):
        for tab in self.sizes:
            self.turn_the_screen(tab), self.look_at(tab)
        return self.has_shown_each("Podium")

    def has_shown_each(self, *screens):
        return all(seen.issuperset(screens) for seen in self.seen.values())


def test_a_phone_a_desktop_and_a_tv(serve, visit):
    """It begins with a series that is sure to be won, as chance seldom lets one end."""
    server = serve(*SHARED, "--seed", 3, rules=RULES)
    desktop = visit(server.url, LAPTOP, WATCH_LOSSES)
    desktop.click("Wait for a friend")
    tv, mobile = (
        visit(f"{server.url}/tv", TV, WATCH_LOSSES),
        visit(server.url, phone() | MOVING, WATCH_LOSSES),
    )
    desktop.play_one_round_series()
    walk = Walk(server, {mobile: PHONES, desktop: DESKTOPS, tv: TVS})
    for tab in walk.sizes:
        walk.look_at(tab)
    desktop.page.keyboard.down("d"), desktop.click("Ready"), mobile.tap("Ready")
    until(walk.watch_for_the_podium)
    desktop.page.keyboard.up("d")
    odds = {
        walk.reload: 3,
        walk.come_or_go: 5,
        walk.turn_the_screen: 17,
        walk.press_a_key: 20,
        walk.press_a_button: 35,
        walk.type_a_word: 10,
        lambda tab: None: 10,
    }
    for step in range(5 * STEPS):
        walk.step(odds)
        if step >= STEPS and walk.has_shown_each("Lobby", "Round", "Result", "Podium"):
            return
    raise AssertionError(f"the pages showed only {list(walk.seen.values())}")
