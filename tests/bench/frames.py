"""Frame rates and main-thread time against CPU rivals, with Chromium's CPU slowed four times."""

import argparse
import tempfile

from bench.report import report
from browsers import LAPTOP, MOVING, Tab, chromium, phone
from harness import Server

CASES = {
    "desktop": (LAPTOP, 2),
    "phone": (phone(density=3) | MOVING, 2),
    "desktop-eight": (LAPTOP, 8),
    "phone-eight": (phone(density=3) | MOVING, 8),
}
STILL_SECONDS = 3  # for which a screen with no play on it is timed
SETTLE_SECONDS = 1
RESULT_SETTLE_SECONDS = 4  # the freeze, the count-up and the celebration
# With no seconds given, it counts until just before the round's end.
COUNT_FRAMES = """async (seconds) => {
  const timeline = app.session.live?.timeline;
  seconds ??= ((timeline.setup.length - timeline.latest.tick) * RULES.tick_ms) / 1000 - 0.5;
  const draw = Painter.prototype.draw;
  let frames = 0;
  Painter.prototype.draw = function (scene) {
    frames++;
    draw.call(this, scene);
  };
  const start = performance.now();
  await new Promise((done) => setTimeout(done, 1000 * seconds));
  Painter.prototype.draw = draw;
  return (1000 * frames) / (performance.now() - start);
}"""


class SlowTab(Tab):
    """A tab that waits in the lobby of a room with this many seats."""

    def __init__(self, context, url, seats, smooth):
        super().__init__(context, url)
        self.js("app.send('wait')")
        self.js("(count) => app.send('seats', { count })", seats)
        self.js("(on) => app.prefer('smooth', on)", smooth)
        self.until(f"app.view.room.seats.length === {seats} && app.view.online")
        self.devtools = context.new_cdp_session(self.page)
        self.devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.devtools.send("Emulation.setCPUThrottlingRate", {"rate": 4})

    def clocks(self):
        metrics = self.devtools.send("Performance.getMetrics")["metrics"]
        values = {metric["name"]: metric["value"] for metric in metrics}
        return values["TaskDuration"], values["Timestamp"]

    def watch(self, seconds=None):
        """Frames drawn, and the main thread's busy milliseconds, in a second."""
        busy_before, start = self.clocks()
        rate = self.js(COUNT_FRAMES, seconds)
        busy, end = self.clocks()
        return round(rate, 1), 1000 * (busy - busy_before) / (end - start)

    def cost_once_settled(self, condition, settle_seconds=SETTLE_SECONDS):
        self.until(condition)
        self.page.wait_for_timeout(1000 * settle_seconds)
        _, cost = self.watch(STILL_SECONDS)
        assert self.js(condition), f"no longer so: {condition}"
        return cost

    def start_round(self):
        self.click("Play the CPU")
        self.page.keyboard.down("s")
        self.wait_for_play()

    def wait_for_play(self):
        self.until("!app.view.pause && app.session.live.timeline.latest.tick > 0")


def measure_default(tab):
    costs = {"lobby": tab.cost_once_settled("app.view.screen === 'lobby'")}
    tab.start_round()
    tab.js("app.send('pause')")
    costs["paused"] = tab.cost_once_settled("Boolean(app.view.pause)")
    tab.js("app.send('resume')")
    tab.wait_for_play()
    rate, play = tab.watch()
    costs["result"] = tab.cost_once_settled("app.view.screen === 'result'", RESULT_SETTLE_SECONDS)
    ratios = {f"{name}_vs_play": round(cost / play, 3) for name, cost in costs.items()}
    return {"fps": rate, "play_ms_per_s": round(play), **ratios}


def measure_smooth(tab):
    tab.start_round()
    rate, _ = tab.watch()
    return {"smooth_fps": rate}


def measure(browser, url, name):
    """Play is timed to the round's end, so that the last ten seconds' effects are part of it."""
    (device, seats), row = CASES[name], {}
    for smooth, figures_of in ((False, measure_default), (True, measure_smooth)):
        with browser.new_context(**device) as context:
            tab = SlowTab(context, f"{url}/?room={name}-{int(smooth)}", seats, smooth)
            row |= figures_of(tab)
            assert not tab.faults, tab.faults
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--round-seconds", type=int, default=17, choices=range(8, 21), metavar="N")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", options.round_seconds) as server,
        chromium() as browser,
    ):
        rows = {name: measure(browser, server.url, name) for name in options.only}
    rates = {key: min(row[key] for row in rows.values()) for key in ("fps", "smooth_fps")}
    ratios = ("paused_vs_play", "result_vs_play", "lobby_vs_play")
    report(rows, **rates, **{key: max(row[key] for row in rows.values()) for key in ratios})


if __name__ == "__main__":
    main()
