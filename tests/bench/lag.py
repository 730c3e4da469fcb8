"""How the game feels over a slow link: real Chromium, real keys, a delaying proxy.

Each figure compares the frames that a page drew with what the server did, as seen by a watcher
with no delay. docs/netcode.md defines them.
"""

import argparse
import asyncio
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.async_api import async_playwright

from bench.judge import figures, judge
from bench.report import report
from browsers import LAUNCH, RETURNING
from harness import Server
from proxy import Proxy

PILOT = Path(__file__).with_name("pilot.js").read_text().strip().removesuffix(";")
ROOMS = 2
CONDITIONS = {
    "0 ms": {"round_trip": 0},
    "150 ms": {"round_trip": 150, "rounds": 3},
    "300 ms": {"round_trip": 300, "rounds": 3},
    "mobile": {"round_trip": 150, "trouble": "wander"},
    "stalls": {"round_trip": 150, "trouble": "stall"},
    "plain": {"round_trip": 150, "plain": True},
    "tag": {"round_trip": 150, "mode": "Tag"},
    "cursed": {"round_trip": 150, "mode": "Cursed"},
    "arcade": {"round_trip": 150, "mode": "Arcade"},
    "brawl": {"round_trip": 150, "mode": "Brawl", "rounds": 3},
}


async def open_player(browser, url, plain):
    page = await browser.new_page(viewport={"width": 420, "height": 520})
    held = [None]

    async def press(letter):
        previous, held[0] = held[0], letter
        await page.keyboard.down(letter)
        if previous not in (None, letter):
            await page.keyboard.up(previous)

    await page.expose_function("pressKey", press)
    await page.add_init_script(RETURNING)
    await page.goto(url)
    await page.evaluate(PILOT, plain)
    return page


def watch_round(watcher):
    """The next round's frames, each with its time of arrival in ms, and how the round ended."""
    watcher.expect("room", phase="playing", patience=60)
    reason = watcher.result(patience=120)["reason"]
    frames = list(zip([1000 * at for at in watcher.arrivals], watcher.frames, strict=True))
    watcher.arrivals.clear(), watcher.frames.clear()
    return frames, reason


async def play_room(
    browser, server, proxy, room, samples, plain=False, rounds=1, mode="Classic", **_
):
    pages = [await open_player(browser, f"{proxy.url}/?room={room}", plain)]
    await pages[0].get_by_role("button", name=mode).click()
    await pages[0].get_by_role("button", name=mode, pressed=True).wait_for()
    watcher = server.join(f"room={room}", watch=True)
    pages.append(await open_player(browser, f"{proxy.url}/?room={room}", plain))
    for played in range(rounds):
        for page in pages if played else []:
            await page.get_by_role("button", name="Rematch").click()
        frames, reason = await asyncio.to_thread(watch_round, watcher)
        samples["forfeits"].append(reason != "time")
        for page in pages:
            log, seat = await page.evaluate("[takeLog(), app.live.timeline.seats[0]]")
            judge(log, frames, seat, samples)
    watcher.close()
    for page in pages:
        await page.close()


async def stall(proxy):
    """Everything is held for 1 s, every 15 s."""
    while True:
        await asyncio.sleep(15)
        proxy.stall(1)


async def wander(proxy):
    """The round trip drifts between 80 and 250 ms, and about every 5 s data comes in a burst."""
    rng, round_trip = random.Random(1), 150
    while True:
        await asyncio.sleep(0.25)
        round_trip = min(max(round_trip + rng.gauss(0, 25), 80), 250)
        proxy.set_round_trip(round_trip)
        if rng.random() < 0.05:
            proxy.stall(0.25)


async def measure(browser, server, name, condition):
    samples, round_trip = defaultdict(list), condition["round_trip"]
    with Proxy(server.port, round_trip, jitter_ms=15 if round_trip else 0) as proxy:
        trouble = {"stall": stall, "wander": wander}.get(condition.get("trouble"))
        troubling = trouble and asyncio.create_task(trouble(proxy))
        rooms = [f"{name}-{index}" for index in range(ROOMS)]
        await asyncio.gather(
            *(play_room(browser, server, proxy, r, samples, **condition) for r in rooms)
        )
        if troubling:
            troubling.cancel()
    return figures(samples) | {"forfeits": sum(samples["forfeits"])}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one 30 s round for each row")
    parser.add_argument("--only", choices=CONDITIONS, help="this row, and 0 ms to compare it with")
    options = parser.parse_args()
    seconds = 30 if options.quick else 90
    wanted = {k: v for k, v in CONDITIONS.items() if options.only in (None, k) or k == "0 ms"}
    rules = {"lives": 99, "longest_ticks": 10 * seconds}  # so that Arcade lasts as long as the rest
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", seconds, rules=rules) as server,
    ):
        async with async_playwright() as playwright:
            browser, rows = await playwright.chromium.launch(**LAUNCH), {}
            for number, (name, condition) in enumerate(wanted.items()):
                briefly = {"rounds": 1} if options.quick else {}
                row = rows[name] = await measure(browser, server, number, condition | briefly)
                row["added_key_ms"] = row["key_ms"] - rows["0 ms"]["key_ms"]
                row["late_turns"] = round(row["near_turns"] / rows["0 ms"]["near_turns"], 3)
                print(f"Measured {name}: {row}", file=sys.stderr)
    report(rows, sideways=True, **rows[options.only or "150 ms"])


if __name__ == "__main__":
    asyncio.run(main())
