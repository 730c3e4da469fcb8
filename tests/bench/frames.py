"""Frames drawn a second in a CPU duel, with Chromium's CPU slowed four times."""

import tempfile

from bench.report import report
from browsers import DESKTOP, Tab, chromium, phone
from harness import Server

SECONDS = 15
COUNT_FRAMES = """async (seconds) => {
  const draw = Painter.prototype.draw;
  let frames = 0;
  Painter.prototype.draw = function (scene) {
    frames++;
    draw.call(this, scene);
  };
  const start = performance.now();
  await new Promise((done) => setTimeout(done, 1000 * seconds));
  return (1000 * frames) / (performance.now() - start);
}"""


def measure(browser, url, device, smooth):
    """The last ten seconds, with their effects, are part of it."""
    tab = Tab(browser.new_context(**device), url)
    tab.click("Options")
    tab.page.get_by_role("switch", name="Smooth").set_checked(smooth)
    tab.click("Close", "Play the CPU")
    tab.page.keyboard.down("s")
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
    tab.playing()
    rate = tab.js(COUNT_FRAMES, SECONDS)
    tab.page.context.close()
    return round(rate, 1)


def main():
    rows = {}
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", SECONDS + 2) as server,
        chromium() as browser,
    ):
        for name, device in {"desktop": DESKTOP, "phone": phone(density=3)}.items():
            rows[name] = {
                key: measure(browser, f"{server.url}/?room={name}-{key}", device, smooth)
                for key, smooth in (("fps", False), ("smooth_fps", True))
            }
    report(rows, **{key: min(row[key] for row in rows.values()) for key in ("fps", "smooth_fps")})


if __name__ == "__main__":
    main()
