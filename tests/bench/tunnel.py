"""What a newcomer costs those who are playing: the real `hle` on a slow uplink, and real browsers.

Two programs play a duel through the tunnel, and note when each frame comes. docs/netcode.md
defines the figures.
"""

import argparse
import asyncio
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import async_playwright

from bench.report import report
from browsers import LAUNCH
from game import SECOND, new_replay_name
from harness import QUICK, Server
from launcher import join, tunnel_to
from proxy import Proxy
from records import fill_the_boards
from relay import Relay
from rooms import record

QUIET_SECONDS = 3  # in which the duel's own traffic is measured
GIVE_UP_SECONDS = 40
REPLAY_SECONDS = {"replay": 90, "long replay": 3600}


class Case(NamedTuple):
    visitors: int
    opens: str = ""  # once the page has loaded
    deflates: bool = False  # the relay does


CASES = {
    "nobody": Case(0),
    "one, deflated": Case(1, deflates=True),
    "three, deflated": Case(3, deflates=True),
    "one": Case(1),
    "three": Case(3),
    "Records": Case(3, "records"),
    "replay": Case(3, "replay"),
    "long replay": Case(1, "long replay"),
}


async def arrive(page, relay):
    await page.goto(f"{relay.visitor_url}/?room=newcomers")
    await page.get_by_label("Name", exact=True).wait_for()


async def open_records(page):
    await page.evaluate("void openRecords(app, { mode: 'classic', group: 'people' })")
    await page.locator("table.records").wait_for()


async def open_replay(page, name):
    await page.evaluate("(name) => void app.watch(name)", name)
    await page.get_by_label("Seek").wait_for()


def store_replay(data, seconds):
    name, mode = new_replay_name(), "arcade" if seconds > 90 else "classic"
    (data / "replays" / name).write_text(record(1, mode, seconds * SECOND, lives=10**6))
    return name


async def new_page(browser, relay):
    page = await browser.new_page()
    page.set_default_timeout(1000 * GIVE_UP_SECONDS)
    name, value = relay.cookie.split("=")
    await page.context.add_cookies([{"name": name, "value": value, "url": relay.visitor_url}])
    return page


async def prepare(browser, relay, data, case):
    """The pages, and what each is timed doing."""
    pages = [await new_page(browser, relay) for _ in range(case.visitors)]
    if not case.opens:
        return pages, lambda page: arrive(page, relay)
    for page in pages:
        await arrive(page, relay)
        await page.evaluate("app.send('leave')")
    if case.opens == "records":
        return pages, open_records
    name = await asyncio.to_thread(store_replay, data, REPLAY_SECONDS[case.opens])
    return pages, lambda page: open_replay(page, name)


async def watch_a_duel(relay, uplink, pages, visit):
    duel = [join(relay.visitor_url, relay.cookie) for _ in range(2)]
    duel[0].expect("frame", tick=1)
    before = uplink.carried["up"]
    await asyncio.sleep(QUIET_SECONDS)
    started, usual = time.monotonic(), (uplink.carried["up"] - before) / QUIET_SECONDS
    await asyncio.gather(*map(visit, pages))
    seconds = time.monotonic() - started
    extra = uplink.carried["up"] - before - usual * (QUIET_SECONDS + seconds)
    await asyncio.sleep(QUIET_SECONDS)
    gaps = [b - a for each in duel for a, b in pairwise([*each.arrivals, time.time()])]
    lost = [each for each in duel if each.socket.protocol.close_code]
    for each in duel:
        each.close()
    return {
        "worst_gap_ms": round(1000 * max(gaps)),
        "kb_per_visit": round(extra / 1000 / len(pages)) if pages else 0,
        "last_in_s": round(seconds, 1),
        "disconnected": len(lost),
    }


async def measure(browser, folder, case, kbit_per_s):
    fill_the_boards(data := folder / "data")
    with (
        Relay(folder, deflates=case.deflates) as relay,
        Proxy(relay.proxy_port, round_trip_ms=40, kbit_per_s=kbit_per_s) as uplink,
        Server(data, "--url", relay.public_url, "--pin", "482913", rules=QUICK) as server,
        tunnel_to(server.port, relay, folder, HTTPS_PROXY=uplink.url, https_proxy=uplink.url),
    ):
        pages, visit = await prepare(browser, relay, data, case)
        figures = await watch_a_duel(relay, uplink, pages, visit)
        for page in pages:
            await page.close()
        return figures


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--kbit", type=int, default=2000, help="of the uplink, each second")
    options, rows = parser.parse_args(), {}
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**LAUNCH)
        for name in options.only:
            with tempfile.TemporaryDirectory() as folder:
                rows[name] = await measure(browser, Path(folder), CASES[name], options.kbit)
    report(rows, **rows.get("three", rows[options.only[0]]))


if __name__ == "__main__":
    asyncio.run(main())
