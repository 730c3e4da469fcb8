"""Real Chromium, and the page as a visitor sees it."""

import json
import shutil
from contextlib import contextmanager
from functools import cached_property

from playwright.sync_api import Error, expect, sync_playwright

from game import MODES
from harness import PATIENCE, until

expect.set_options(timeout=PATIENCE * 1000)

# A headless shell takes half the CPU of Chromium: Debian's, else Playwright's.
# Only loopback resolves.
HOSTS = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
LAUNCH = {
    "executable_path": shutil.which("chromium-headless-shell"),
    "args": [f"--host-resolver-rules={HOSTS}", "--no-proxy-server"],
}
NO_GAMEPADS = "navigator.getGamepads = () => []"  # whatever is plugged into this machine
STILL, MOVING = {"reduced_motion": "reduce"}, {"reduced_motion": "no-preference"}
DESKTOP = TV = {"viewport": {"width": 960, "height": 540}, **STILL}
LAPTOP = {"viewport": {"width": 1280, "height": 800}, **MOVING}
# The page has been let in or turned away, or is one that opens no socket.
IS_ANSWERED = """typeof app === "object"
    ? !app.connection.socket || app.view.entered
    : !document.getElementById("cover")?.textContent.startsWith("Loading")"""
CLIPBOARD = "navigator.clipboard.writeText = async (text) => { window.copied = text; }"
HIDDEN = "Object.defineProperty(document, 'hidden', { value: true, configurable: true })"
WATCH_FOR = """([text, selector]) => {
  window.hasShown = false;
  new MutationObserver((_, observer) => {
    window.hasShown = Boolean(document.querySelector(selector)?.innerText.includes(text));
    if (hasShown) observer.disconnect();
  }).observe(game, { subtree: true, childList: true, characterData: true });
}"""
# `pads` is what the page finds, and `newPad` makes one.
GAMEPADS = """
    window.newPad = (id) => {
      const buttons = Array.from({ length: 16 }, () => ({ pressed: false }));
      return { id, axes: [0, 0], mapping: "standard", buttons };
    };
    window.pads = [newPad("one")];
    navigator.getGamepads = () => pads;
"""
# `tunes` has the name, volume and pitch of each that is played.
TUNES = """
    window.tunes = [];
    new MutationObserver((_, observer) => {
      if (typeof playTune !== "function") return;
      observer.disconnect();
      const play = playTune;
      playTune = (audio, name, volume, cue) => {
        tunes.push([name, volume, cue.raise]);
        play(audio, name, volume, cue);
      };
    }).observe(document, { childList: true, subtree: true });
"""


def phone(width=390, height=664, density=1):
    size = {"width": width, "height": height}
    touch = {"has_touch": True, "is_mobile": True}
    return {"viewport": size, "device_scale_factor": density, **touch, **STILL}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**LAUNCH)
        yield browser
        browser.close()


async def open_game(page, url):
    """For an async page. The game's script comes after the page itself has loaded."""
    await page.goto(url)
    await page.locator("#tools button").first.wait_for()


class Tab:
    """One tab on the game. `faults` collects script errors and policy violations.

    `heard` has the last message of each type on its socket, so that what the page shows can be
    held against what the server said.
    """

    def __init__(self, context, url, script=None):
        self.page, self.faults = context.new_page(), []
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note)
        self.page.on("websocket", lambda socket: socket.on("framereceived", self._hear))
        self.heard, self.touching = {}, False
        for each in filter(None, [NO_GAMEPADS, script]):
            self.page.add_init_script(each)
        self.page.goto(url)
        self.js = self.page.evaluate
        self.until(IS_ANSWERED)  # or whoever comes next could take its seat

    @cached_property
    def devtools(self):
        return self.page.context.new_cdp_session(self.page)

    def _note(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _hear(self, text):
        message = json.loads(text)
        self.heard["frame" if isinstance(message, list) else message["type"]] = message
        if isinstance(message, dict) and message["type"] == "round":
            self.heard["frame"] = message["state"]  # the last was another round's

    @property
    def layer(self):
        """A dialog, if one is open."""
        return self.page.locator("dialog[open], body:not(:has(dialog[open]))")

    def button(self, name):
        """A mode's tile may have a note after its name."""
        return self.layer.get_by_role("button", name=name, exact=name.lower() not in MODES)

    def switch(self, name):
        return self.page.get_by_role("switch", name=name)

    def face(self, name=None):
        """In the lobby. With no name, the page's own. "Bo" is not the random "Bold Fig"."""
        page = self.page
        who = page.get_by_text(name, exact=True) if name else page.get_by_label("you", exact=True)
        return page.locator(".face").filter(has=who).first

    def more(self, *choices):
        self.click("More", *choices, "Close")

    def play_one_round_series(self):
        self.click("Series"), self.more("First to 1")

    def add_cpus(self, count):
        for number in range(1, count + 1):
            self.click("Add CPU")
            self.hears("room", lambda room, number=number: len(room["cpus"]) == number)

    def choose_file(self, button, data):
        with self.page.expect_file_chooser() as chooser:
            self.click(button)
        chooser.value.set_files({"name": "file", "mimeType": "text/plain", "buffer": data})

    def call_me(self, name, field="Name"):
        self.label(field).fill(name)
        self.label(field).press("Enter")

    @property
    def text(self):
        return self.page.locator("body").inner_text()

    def hears(self, kind, condition=bool):
        def holds():
            self.page.wait_for_timeout(1)  # in which Playwright passes on what has come
            return kind in self.heard and condition(self.heard[kind]) and self.heard[kind]

        return until(holds, describe=lambda: str(self.heard.get(kind)))

    def tap(self, *names):
        for name in names:
            self.button(name).tap()

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def forfeit(self):
        self.click("Leave")
        self.confirm()

    def confirm(self):
        """After a pause, or it would be a double click."""
        self.page.wait_for_timeout(600)
        self.click("Sure?")

    def label(self, name):
        return self.layer.get_by_label(name, exact=True)

    def sees(self, text, patience=PATIENCE):
        found = self.page.locator("#game, dialog, #gate, #cover").get_by_text(text)
        found = found.locator("visible=true").first
        expect(found).to_be_visible(timeout=patience * 1000)

    @contextmanager
    def glimpses(self, text, selector="#game"):
        """For what the block brings about too briefly to be polled for: the page notes it."""
        self.js(WATCH_FOR, [text, selector])
        yield
        until(lambda: self.js("hasShown"), describe=lambda: f"{selector} never showed {text}")

    def takes_in_the_card(self):
        """A tap or a key is ignored as a stray one while the card after a round is new."""
        self.until("app.view.menu && performance.now() > app.focus.shownAt + NOTICE_MS")

    def until(self, expression, patience=PATIENCE):
        """Polled from outside: the page's policy forbids the eval that Playwright's wait uses.

        An expression throws while a page loads, or a round is not there, which means "not yet".
        """
        errors = []

        def holds():
            try:
                return self.js(expression)
            except Error as error:
                errors.append(error.message)

        return until(holds, patience, lambda: "\n".join([expression, *errors[-1:]]))

    def duel(self):
        """With whoever else is here and ready."""
        self.click("Ready"), self.playing()

    def playing(self):
        self.hears("room", lambda room: room["phase"] == "playing")
        self.hears("frame", lambda frame: frame[0] > 0)
        self.label("Player 1 score").last.wait_for()

    def reaches(self, tile, seat=0):
        self.hears("frame", lambda frame: frame[1][2 * seat] == tile)

    def tile(self, seat=0):
        return self.hears("frame")[1][2 * seat]

    def wait_ticks(self, ticks):
        end = self.hears("frame")[0] + ticks
        self.hears("frame", lambda frame: frame[0] >= end)

    def set_hidden(self, hidden):
        """Headless tabs are always visible, so the property is stood in for."""
        self.js(
            """(value) => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    def push(self, *buttons, pad=0):
        """Each is held for long enough to be polled, as a thumb would.

        The timer is the page's own, so that its next poll comes first however slowly it runs.
        """
        for button in buttons:
            for pressed in ("true", "false"):
                self.js(f"void (pads[{pad}].buttons[{button}].pressed = {pressed})")
                self.js("new Promise((done) => setTimeout(done, 90))")

    def touch(self, *points):
        """Put one finger on a point, move it there, or with no point lift it."""
        kind = "touchEnd" if not points else "touchMove" if self.touching else "touchStart"
        self.touching = bool(points)
        fingers = [{"x": x, "y": y} for x, y in points]
        self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def colours(self, selector):
        """Those that a canvas has somewhere, fully opaque, as "ffe135"."""
        return self.page.locator(selector).evaluate("""(canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const distinct = [...new Set(new Uint32Array(data.buffer))];
          const opaque = distinct.filter((it) => it >>> 24 === 255);
          return opaque.map((it) => it.toString(16).slice(2).match(/../g).reverse().join(""));
        }""")

    def middle(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
