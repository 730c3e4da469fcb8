"""Real Chromium, and the page as a visitor sees it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import Error, expect, sync_playwright

from harness import PATIENCE, until

expect.set_options(timeout=PATIENCE * 1000)

# The system's Chromium where there is one, else Playwright's. Only loopback resolves.
HOSTS = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
LAUNCH = {
    "executable_path": shutil.which("chromium") or shutil.which("chromium-browser"),
    "args": [f"--host-resolver-rules={HOSTS}", "--no-proxy-server"],
}
RETURNING = "try { localStorage['pacman.hasPlayed'] = true } catch {}"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}


def phone(width=390, height=664, density=2):
    size = {"width": width, "height": height}
    return {"viewport": size, "has_touch": True, "is_mobile": True, "device_scale_factor": density}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**LAUNCH)
        yield browser
        browser.close()


class Tab:
    """One tab on the game. `faults` collects script errors and policy violations."""

    def __init__(self, context, url, script=None, first_visit=False):
        self.page, self.faults = context.new_page(), []
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note)
        for each in filter(None, [script, not first_visit and RETURNING]):
            self.page.add_init_script(each)
        self.page.goto(url)
        self.js = self.page.evaluate

    def _note(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tap(self, *names):
        for name in names:
            self.button(name).tap()

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def label(self, name):
        return self.page.get_by_label(name, exact=True)

    def sees(self, text, patience=PATIENCE):
        found = self.page.get_by_text(text).locator("visible=true").first
        expect(found).to_be_visible(timeout=patience * 1000)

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

    def playing(self):
        self.until("app.live && !app.live.ended && app.live.timeline.latest.tick > 0")

    def tile(self, seat=0):
        """Where the server last said that a player is."""
        return self.js(f"app.live.timeline.latest.players[{seat}].tile")

    def wait_ticks(self, ticks):
        end = self.js("app.live.timeline.latest.tick") + ticks
        self.until(f"app.live.timeline.latest.tick >= {end}")

    def set_hidden(self, hidden):
        """Headless tabs are always visible, so the property is stood in for."""
        self.js(
            """(value) => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    def touch(self, *points):
        """Put one finger on a point, move it there, or with no point lift it."""
        if not hasattr(self, "devtools"):
            self.devtools, self.touching = self.page.context.new_cdp_session(self.page), False
        kind = "touchEnd" if not points else "touchMove" if self.touching else "touchStart"
        self.touching = bool(points)
        fingers = [{"x": x, "y": y} for x, y in points]
        self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def middle(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
