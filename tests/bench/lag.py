"""How the game feels over a slow link: real Chromium, real keys, a delaying proxy.

Each figure compares the frames that a page drew with what the server did, as seen by a watcher
with no delay. docs/netcode.md defines them.
"""

import argparse
import asyncio
import itertools
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import async_playwright

from bench.judge import figures, judge
from bench.pad import key_to_tv
from bench.report import report
from browsers import LAUNCH, open_game
from harness import PATIENCE, Server
from proxy import Proxy

PILOT = Path(__file__).with_name("pilot.js").read_text().strip().removesuffix(";")
LONGER_HUNTS = {"BRAWL_POWER_TICKS": 150}  # or a hundred bites would take an hour of duels
TAKE_LOG = """() => {
  const { seats, latest } = app.session.live.timeline;
  return { ...takeLog(), seat: seats[0], tickMs: latest.rules.tick_ms };
}"""


class Condition(NamedTuple):
    round_trip: int = 150
    rounds: int = 1
    trouble: str = ""
    plain: bool = False
    mode: str = "classic"
    seats: int = 2  # CPUs fill those that the two pages do not
    relaxed: bool = False
    touches: int = 0  # it plays on until it has seen so many
    rooms: int = 2


CONDITIONS = {
    "0 ms": Condition(round_trip=0),
    "150 ms": Condition(rounds=3),
    "300 ms": Condition(round_trip=300, rounds=3),
    "mobile": Condition(trouble="wander"),
    "stalls": Condition(trouble="stall"),
    "plain": Condition(plain=True),
    "eight": Condition(seats=8, rounds=3),
    "relaxed": Condition(relaxed=True),
    "tag": Condition(mode="tag", touches=100, rooms=4),
    "tag 0 ms": Condition(round_trip=0, mode="tag", touches=100, rooms=4),
    "cursed": Condition(mode="cursed"),
    "arcade": Condition(mode="arcade"),
    "brawl": Condition(mode="brawl", touches=100, rooms=4),
}
PAD_ROUND_TRIPS = {"pad 0 ms": 0, "pad": 150}


async def wait_until(page, expression):
    """Polled from outside: the page's policy forbids the eval that Playwright's wait uses."""
    async with asyncio.timeout(PATIENCE):
        while not await page.evaluate(expression):
            await asyncio.sleep(0.1)


async def send(page, kind, **fields):
    await page.evaluate("([kind, fields]) => app.send(kind, fields)", [kind, fields])


async def open_player(browser, url, plain):
    page = await browser.new_page(viewport={"width": 420, "height": 520})
    held = [None]

    async def press(letter):
        previous, held[0] = held[0], letter
        await page.keyboard.down(letter)
        if previous not in (None, letter):
            await page.keyboard.up(previous)

    await page.expose_function("pressKey", press)
    await open_game(page, url)
    await page.evaluate(PILOT, plain)
    await wait_until(page, "app.view.entered")
    return page


def watch_round(watcher):
    """The next round's frames, each with its time of arrival in ms, and how the round ended."""
    watcher.expect("room", phase="playing", patience=60)
    reason = watcher.result(patience=120)["reason"]
    frames = list(zip([1000 * at for at in watcher.arrivals], watcher.frames, strict=True))
    watcher.arrivals.clear(), watcher.frames.clear()
    return frames, reason


async def set_up_room(leader, condition):
    await send(leader, "wait")
    await send(leader, "seats", count=condition.seats)
    await send(leader, "relaxed", on=condition.relaxed)
    await send(leader, "mode", mode=condition.mode)
    wanted = f"{condition.seats},{condition.relaxed},{condition.mode}".lower()
    settings = "[app.view.room.seats.length, app.view.room.relaxed, app.view.room.mode].join()"
    await wait_until(leader, f"{settings} === '{wanted}'")


async def play_room(browser, server, url, room, condition, samples):
    leader = await open_player(browser, f"{url}/?room={room}", condition.plain)
    await set_up_room(leader, condition)
    watcher = server.join(f"room={room}", watch=True)
    pages = [leader, await open_player(browser, f"{url}/?room={room}", condition.plain)]
    await send(leader, "level", level="normal")
    await send(leader, "cpus", count=condition.seats - len(pages))
    for played in itertools.count():
        if played >= condition.rounds and len(samples["touches"]) >= 2 * condition.touches:
            break
        for page in pages:
            await page.get_by_role("button", name="Rematch" if played else "Ready").click()
        frames, reason = await asyncio.to_thread(watch_round, watcher)
        samples["forfeits"].append(reason != "time")
        for page in pages:
            log = await page.evaluate(TAKE_LOG)
            assert len(log["frames"][0]["players"]) == condition.seats
            judge(log, frames, samples)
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


async def measure(browser, server, number, condition):
    samples, round_trip = defaultdict(list), condition.round_trip
    with Proxy(server.port, round_trip, jitter_ms=15 if round_trip else 0) as proxy:
        trouble = {"stall": stall, "wander": wander}.get(condition.trouble)
        troubling = trouble and asyncio.create_task(trouble(proxy))
        rooms = [f"{number}-{index}" for index in range(condition.rooms)]
        await asyncio.gather(
            *(play_room(browser, server, proxy.url, room, condition, samples) for room in rooms)
        )
        if troubling:
            troubling.cancel()
    return figures(samples) | {"forfeits": sum(samples["forfeits"])}


def compared_with(row, undelayed):
    """A very short run may have no sample of either figure."""
    comparison = {}
    if row["key_ms"] and undelayed["key_ms"]:
        comparison["added_key_ms"] = row["key_ms"] - undelayed["key_ms"]
    if row["near_turns"] is not None and undelayed["near_turns"]:
        comparison["late_turns"] = round(row["near_turns"] / undelayed["near_turns"], 3)
    return comparison


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*CONDITIONS, *PAD_ROUND_TRIPS],
        default=[*CONDITIONS, *PAD_ROUND_TRIPS],
        help="these rows; with 0 ms first, the rest are compared with it",
    )
    parser.add_argument("--rounds", type=int, help="in every row; some otherwise have three")
    parser.add_argument("--touches", type=int, help="in place of 100, in Tag and Brawl")
    parser.add_argument("--round-seconds", type=int, default=90, choices=range(10, 91), metavar="N")
    return parser.parse_args()


def condition_of(name, options):
    usual = CONDITIONS[name]
    touches = usual.touches and (options.touches or usual.touches)
    return usual._replace(rounds=options.rounds or usual.rounds, touches=touches)


async def main():
    options = parse_options()
    seconds = options.round_seconds
    rules = {"lives": 99, "longest_ticks": 10 * seconds}  # so that Arcade lasts as long as the rest
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--round-seconds", seconds, rules=rules, limits=LONGER_HUNTS) as server,
    ):
        async with async_playwright() as playwright:
            browser, rows = await playwright.chromium.launch(**LAUNCH), {}
            for number, name in enumerate(options.only):
                if name in PAD_ROUND_TRIPS:
                    round_trip = PAD_ROUND_TRIPS[name]
                    rows[name] = await key_to_tv(browser, server, number, round_trip, seconds)
                else:
                    rows[name] = await measure(browser, server, number, condition_of(name, options))
                    rows[name] |= compared_with(rows[name], rows["0 ms"]) if "0 ms" in rows else {}
                print(f"Measured {name}: {rows[name]}", file=sys.stderr)
    report(rows, sideways=True, **rows.get("150 ms", rows[options.only[0]]))


if __name__ == "__main__":
    asyncio.run(main())
