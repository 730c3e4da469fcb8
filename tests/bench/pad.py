"""From a key on a phone that is only a pad, to the frame on a TV that shows it."""

import asyncio
import random
from statistics import fmean

from browsers import open_game, phone
from proxy import Proxy

WATCH_KEYS = """sessionStorage["pacman.padOnly"] = true;
  window.keyLog = [];
  addEventListener("keydown", ({ key }) =>
    keyLog.push([performance.timeOrigin + performance.now(), { a: "L", d: "R" }[key]]));"""
WATCH_FRAMES = """() => {
  window.frameLog = [];
  const { draw } = Painter.prototype;
  Painter.prototype.draw = function (scene) {
    draw.call(this, scene);
    const { moving, way } = scene.players[0];
    frameLog.push([performance.timeOrigin + performance.now(), moving && way]);
  };
}"""
LONGEST_MS = 600  # a key that shows no sooner was pressed while the player was out


async def run_to_and_fro(pad, seconds):
    rng = random.Random(1)
    await pad.keyboard.down("d")
    await asyncio.sleep(0.5)
    for _ in range(int(seconds / 1.6)):
        hold = rng.uniform(0.6, 0.8)
        for key, other in ("ad", "da"):
            await pad.keyboard.down(key)
            await pad.keyboard.up(other)
            await asyncio.sleep(hold)


def delays(keys, frames):
    for pressed_at, way in keys[1:]:
        was_in_play = any(moved for at, moved in frames if -LONGEST_MS < at - pressed_at < 0)
        shown = (at - pressed_at for at, moved in frames if at > pressed_at and moved == way)
        if was_in_play and (delay := next(shown, LONGEST_MS)) < LONGEST_MS:
            yield delay


async def key_to_tv(browser, server, room, round_trip, seconds):
    with Proxy(server.port, round_trip, jitter_ms=15 if round_trip else 0) as proxy:
        tv = await browser.new_page(viewport={"width": 960, "height": 540})
        await open_game(tv, f"{proxy.url}/tv?room={room}")
        await tv.evaluate(WATCH_FRAMES)
        pad = await browser.new_page(**phone())
        await pad.add_init_script(WATCH_KEYS)
        await open_game(pad, f"{proxy.url}/?room={room}")
        await pad.get_by_role("button", name="Start Solo").click()
        await tv.get_by_text("GO!").first.wait_for()
        await run_to_and_fro(pad, seconds - 2)
        samples = list(delays(await pad.evaluate("keyLog"), await tv.evaluate("frameLog")))
        for page in (tv, pad):
            await page.close()
    return {"key_ms": round(fmean(samples)), "n keys": len(samples)}
