"""Photographs an evening in real browsers, for the README and for looking at.

    tests/run art pictures [FOLDER]

With a folder, it leaves each screen there, on a laptop, a phone and a TV. Without, it renews
docs/screenshot.png and docs/brawl.gif.
"""

import base64
import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from browsers import LAPTOP, MOVING, Tab, chromium, phone
from harness import ROOT, Server
from layout import END_ENTRANCES, SHARED

TV = {"viewport": {"width": 1280, "height": 720}, **MOVING}
RULES = {"countdown_ticks": 10, "solo_wait_ticks": 9000}
# Steers the page's own player to the nearest dot.
AUTOPILOT = """setInterval(() => {
  const { timeline } = app.session.live ?? {};
  if (!timeline?.seats.length || !app.view.running) return;
  const { board, dots, players } = timeline.stateAt(Math.ceil(app.session.live.drawn.time));
  const left = [...dots.keys()].filter((tile) => dots[tile]);
  app.input.steer(OWN, board.wayTowards(players[timeline.seats[0]].tile, left, 99) ?? "stop");
}, 40)"""
FILM_SECONDS, FILM_WIDTH = 6, 560


class Evening:
    """A TV, a laptop that leads, and a phone."""

    def __init__(self, browser, url):
        devices = {"laptop": LAPTOP, "phone": phone(density=2) | MOVING}
        self.tv = Tab(browser.new_context(**TV), f"{url}/tv")
        self.tv.sees("Scan to join"), self.tv.page.mouse.click(1, 1)
        self.tabs = {"tv": self.tv}
        for name, device in devices.items():
            self.tabs[name] = tab = Tab(browser.new_context(**device), url)
            tab.js(AUTOPILOT)
        self.pictures = {}

    def send(self, kind, **fields):
        self.tabs["laptop"].js("([kind, fields]) => app.send(kind, fields)", [kind, fields])

    def photograph(self, screen):
        for name, tab in self.tabs.items():
            if screen in ("result", "podium"):
                tab.js(END_ENTRANCES)
            self.pictures[f"{name}-{screen}"] = Image.open(io.BytesIO(tab.page.screenshot()))

    def reach(self, tick):
        self.tv.hears("frame", lambda frame: tick <= frame[0] < tick + 20)

    def film(self):
        """The TV's frames, each with its time."""
        frames, devtools = [], self.tv.devtools

        def keep(frame):
            picture = Image.open(io.BytesIO(base64.b64decode(frame["data"])))
            frames.append((frame["metadata"]["timestamp"], picture))
            devtools.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

        devtools.on("Page.screencastFrame", keep)
        devtools.send("Page.startScreencast", {"format": "png", "maxWidth": FILM_WIDTH})
        self.tv.page.wait_for_timeout(1000 * FILM_SECONDS)
        devtools.send("Page.stopScreencast")
        return frames

    def play(self):
        self.tv.sees("Eat the most"), self.photograph("lobby")
        self.send("start"), self.reach(25), self.photograph("duel")
        self.tv.sees("WIN"), self.tv.page.wait_for_timeout(2000), self.photograph("result")
        self.send("cpus", count=6), self.send("level", level="tough"), self.send("teams", on=True)
        self.tv.sees("Circles"), self.photograph("teams-lobby"), self.send("start")
        self.reach(24), self.photograph("eight"), self.tv.sees("WIN")
        self.send("mode", mode="brawl"), self.send("series", wins=1), self.send("start")
        self.reach(5)
        film = self.film()
        self.tv.sees("WIN"), self.tv.page.wait_for_timeout(2000), self.photograph("teams-result")
        self.tv.sees("champion"), self.photograph("podium")
        return film


def save_for_the_readme(pictures, film):
    tv, mobile = pictures["tv-eight"], pictures["phone-eight"]
    mobile = mobile.resize((mobile.width * 680 // mobile.height, 680))
    sheet = Image.new("RGB", (tv.width + mobile.width + 40, tv.height), "#1b1d33")
    sheet.paste(tv), sheet.paste(mobile, (tv.width + 20, 20))
    sheet.save(ROOT / "docs/screenshot.png", optimize=True)
    kept = film[:1]
    for frame in film:
        kept += [frame] if frame[0] - kept[-1][0] >= 0.06 else []
    palette = tv.convert("RGB").quantize(96)
    first, *rest = (each.convert("RGB").quantize(palette=palette, dither=0) for _, each in kept)
    duration = 1000 * (kept[-1][0] - kept[0][0]) / len(rest)
    first.save(
        ROOT / "docs/brawl.gif", save_all=True, append_images=rest, duration=duration, loop=0
    )


def main():
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, *SHARED, "--seed", 4, "--round-seconds", 14, rules=RULES) as server,
        chromium() as browser,
    ):
        evening = Evening(browser, server.url)
        film = evening.play()
    if not sys.argv[1:]:
        return save_for_the_readme(evening.pictures, film)
    for name, picture in evening.pictures.items():
        picture.save(Path(sys.argv[1], f"{name}.png"))
    return None


if __name__ == "__main__":
    main()
