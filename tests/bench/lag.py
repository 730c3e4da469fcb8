"""How the game feels over a slow link: real Chromium, real keys, a delaying proxy.

Each figure compares the frames that a page drew with what the server did, as seen by a watcher
with no delay. docs/netcode.md defines them.
"""

import argparse
import asyncio
import json
import math
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from playwright.async_api import async_playwright
from websockets.asyncio.client import connect

from bench.report import report
from browsers import LAUNCH, RETURNING
from game import NEIGHBOURS, OFFSETS, WIDTH
from harness import Server
from proxy import Proxy

PILOT = Path(__file__).with_name("pilot.js").read_text().strip().removesuffix(";")
ROOMS = 2
CONDITIONS = {
    "0 ms": {"round_trip": 0},
    "150 ms": {"round_trip": 150, "catches": 100},
    "150 ms, tag": {"round_trip": 150, "mode": "Tag"},
    "150 ms, cursed": {"round_trip": 150, "mode": "Cursed"},
    "300 ms": {"round_trip": 300},
    "150 ms, 1 s stall every 15 s": {"round_trip": 150, "stalls": True},
    "150 ms, plain interpolation": {"round_trip": 150, "plain": True},
}
VISIBLE_TILES = 0.1  # a smaller error than this is no correction


def distance(one, other):
    across = abs(one[0] - other[0]) % WIDTH
    return math.hypot(min(across, WIDTH - across), one[1] - other[1])


def point(pose):
    return pose["x"], pose["y"]


class Truth:
    """One seat's round, as the server played it."""

    def __init__(self, frames, seat):
        self.tiles = {frame[0]: frame[1][2 * seat] for _, frame in frames}
        self.catches = [
            (arrival, frame)
            for arrival, frame in frames
            for kind, who, *_ in (frame[4]["events"] if frame[4:] else [])
            if (kind, who) == ("caught", seat)
        ]

    def step(self, tick):
        """The way that the player moved in this tick, if it did."""
        ways = NEIGHBOURS[self.tiles.get(tick - 1, 0)].items()
        return next((way for way, tile in ways if tile == self.tiles.get(tick)), None)

    def position(self, moment):
        tick = math.floor(moment)
        (y, x), (dx, dy) = divmod(self.tiles[tick], WIDTH), OFFSETS.get(self.step(tick + 1), (0, 0))
        return x + dx * (moment - tick), y + dy * (moment - tick)

    def in_play(self, ticks):
        out = any(
            frame[0] - 1 <= tick <= frame[0] + 30 for _, frame in self.catches for tick in ticks
        )
        return ticks[-1] in self.tiles and not out


def judge_keys(log, truth, samples):
    for key in log["keys"]:
        frame = log["frames"][key["frame"]]
        now, pose = math.floor(frame["time"]), frame["me"]
        soon = range(now, now + 4)
        if not (pose["moving"] and truth.in_play(soon)):
            continue
        sideways = (key["way"] in "UD") != (pose["way"] in "UD")
        if key["purpose"] == "turn" and sideways and 0.5 <= key["distance"] <= 1.5:
            made = [(truth.tiles[tick - 1], truth.step(tick)) for tick in soon]
            samples["turns"].append((key["tile"], key["way"]) in made)
        elif key["purpose"] == "reverse":
            later = log["frames"][key["frame"] + 1 : key["frame"] + 25]
            shown = [f["at"] for f in later if f["me"]["moving"] and f["me"]["way"] == key["way"]]
            samples["key_ms"] += [at - key["at"] for at in shown[:1]]


def judge_catches(log, truth, samples):
    for arrival, (tick, _, ghosts, *_) in truth.catches:
        drawn = [frame for frame in log["frames"] if frame["at"] <= arrival]
        frame = next((frame for frame in drawn if frame["time"] >= tick), drawn[-1])
        for index, pose in enumerate(frame["ghosts"]):
            origin, tenths, route = ghosts[3 * index : 3 * index + 3]
            if (NEIGHBOURS[origin][route[0]] if tenths >= 5 else origin) == truth.tiles[tick]:
                samples["catches"].append(distance(point(pose), point(frame["me"])) <= 1)
                break


def judge_corrections(log, truth, samples):
    wrong = {
        math.floor(frame["time"]) + 1
        for frame in log["frames"]
        if distance(point(frame["me"]), truth.position(frame["time"])) > VISIBLE_TILES
    }
    moving = {tick for tick in truth.tiles if truth.step(tick)}
    samples["ticks"] += [tick in wrong for tick in moving | wrong]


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


async def watch_round(server, room):
    """One round's frames, each with its time of arrival in ms, and how the round ended."""
    frames = []
    async with connect(f"ws://127.0.0.1:{server.port}/ws?room={room}", proxy=None) as watcher:
        await watcher.send(json.dumps({"type": "hello", "version": 1, "watch": True}))
        async for text in watcher:
            message = json.loads(text)
            if isinstance(message, list):
                frames.append((time.time() * 1000, message))
            elif message["type"] == "ping":
                await watcher.send(json.dumps({"type": "pong", "id": message["id"]}))
            elif message.get("result") and frames:
                return frames, message["result"]["reason"]
    raise ConnectionError("the watcher was dropped")


async def play_room(
    browser, server, proxy, room, samples, plain=False, catches=0, mode="Classic", **_
):
    pages = [await open_player(browser, f"{proxy.url}/?room={room}", plain)]
    await pages[0].get_by_role("button", name=mode).click()
    await pages[0].get_by_role("button", name=mode, pressed=True).wait_for()
    pages.append(await open_player(browser, f"{proxy.url}/?room={room}", plain))
    for _ in range(12):
        frames, reason = await watch_round(server, room)
        samples["forfeits"].append(reason != "time")
        for page in pages:
            log, seat = await page.evaluate("[takeLog(), app.live.timeline.seats[0]]")
            truth = Truth(frames, seat)
            for judge in (judge_keys, judge_catches, judge_corrections):
                judge(log, truth, samples)
            samples["turns_made"] += [key["purpose"] != "start" for key in log["keys"]]
        samples["pellets"] += [
            event for _, f in frames if f[4:] for event in f[4]["events"] if event[0] == "pellet"
        ]
        if len(samples["catches"]) >= catches:
            break
        for page in pages:
            await page.get_by_role("button", name="Rematch").click()
    for page in pages:
        await page.close()


async def stall_regularly(proxy):
    while True:
        await asyncio.sleep(15)
        proxy.stall(1)


async def measure(browser, server, name, condition):
    samples, round_trip = defaultdict(list), condition["round_trip"]
    with Proxy(server.port, round_trip, jitter_ms=15 if round_trip else 0) as proxy:
        stalls = condition.get("stalls") and asyncio.create_task(stall_regularly(proxy))
        rooms = [f"{name}-{index}" for index in range(ROOMS)]
        await asyncio.gather(
            *(play_room(browser, server, proxy, r, samples, **condition) for r in rooms)
        )
        if stalls:
            stalls.cancel()
    return {
        "turns_taken": round(fmean(samples["turns"]), 3),
        "fair_deaths": round(fmean(samples["catches"]), 3),
        "key_ms": round(fmean(samples["key_ms"])),
        "corrections": round(fmean(samples["ticks"]), 4),
        "turns": len(samples["turns"]),
        "catches": len(samples["catches"]),
        "turns_per_s": round(sum(samples["turns_made"]) / (len(samples["ticks"]) / 10), 1),
        "pellets": len(samples["pellets"]),
        "forfeits": sum(samples["forfeits"]),
    }


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one 30 s round for each row")
    parser.add_argument("--only", choices=CONDITIONS, help="this row, and 0 ms to compare it with")
    options = parser.parse_args()
    quick = options.quick
    wanted = {
        k: v for k, v in CONDITIONS.items() if not options.only or k in ("0 ms", options.only)
    }
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", 30 if quick else 90) as server,
    ):
        async with async_playwright() as playwright:
            browser, rows = await playwright.chromium.launch(**LAUNCH), {}
            for number, (name, condition) in enumerate(wanted.items()):
                rows[name] = await measure(
                    browser, server, number, condition | ({"catches": 0} if quick else {})
                )
                rows[name]["added_key_ms"] = rows[name]["key_ms"] - rows["0 ms"]["key_ms"]
    report(rows, **rows[options.only or "150 ms"])


if __name__ == "__main__":
    asyncio.run(main())
