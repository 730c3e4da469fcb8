"""Real pages, pressed at random: they work, and agree with the server."""

import random
from contextlib import suppress

from playwright.sync_api import Error

from browsers import TV, phone
from harness import QUICK, ranked, until
from layout import DESKTOPS, PHONES, SHARED, TVS, resize

STEPS = 130
RULES = QUICK | ranked(2) | {"result_ticks": 30, "champion_ticks": 70, "counted_ticks": 5}
# Those that would leave the page, or make the rounds too long for the walk to see them end.
AVOIDED = r"face$|file$|^Open$|^\\d+ s$|Arcade|Remove|Full screen|Share"
PRESS = f"""(luck) => {{
  const layer = document.querySelector("dialog[open]") ?? game;
  const name = (it) => it.ariaLabel ?? it.textContent;
  const all = [...layer.querySelectorAll("button:enabled")].filter((it) => it.checkVisibility());
  const buttons = all.filter((it) => !/{AVOIDED}/.test(name(it)));
  const likely = luck < 0.55 && layer.querySelector(".primary, [aria-label=Close]");
  (likely || buttons[Math.floor(luck * 1e4) % buttons.length])?.click();
}}"""
SHOWN = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    screen: all(".card")[0]?.ariaLabel ?? (all(".chart").length ? "Replay" : "Round"),
    headline: all(".result h1")[0]?.textContent,
    names: all(".line-up bdi").map((it) => it.textContent),
    scores: Object.fromEntries(all(".ranking b").map((it) => [it.ariaLabel, +it.textContent])),
    mayRematch: all("#card button").some((it) => it.textContent === "Rematch"),
    dialog: all("dialog[open]").length,
  };
}"""


def agrees(tab):
    """Returns the screen, once what it shows is what the server last said."""
    shown, room = tab.js(SHOWN), tab.heard.get("room")
    if not room or shown["dialog"] or shown["screen"] == "Replay":
        return room and "Other"
    result, labels = room["result"], {person["label"] for person in room["people"]}
    scores = {f"Player {n} score": s for n, s in enumerate(result["scores"], 1)} if result else {}
    holds = {
        "Lobby": set(shown["names"]) <= labels and not room["you"]["playing"],
        "Round": room["phase"] in ("countdown", "playing"),
        "Result": result
        and shown["headline"] in (result["headline"], "SOLO SCORE")
        and shown["scores"] in ({}, scores),
        "Podium": result and result["champion"],
    }
    offered = not shown["mayRematch"] or "rematch" in room["you"]["actions"]
    return holds.get(shown["screen"]) and offered and shown["screen"]


def test_a_phone_a_desktop_and_a_tv(serve, visit):
    server, rng = serve(*SHARED, rules=RULES), random.Random(1)
    desktop = visit(server.url)
    desktop.set_up("First to 1")
    sizes = {visit(server.url, phone(density=1), first_visit=True): PHONES, desktop: DESKTOPS}
    sizes[visit(f"{server.url}/tv", TV)] = TVS
    seen, others = set(), []
    for step in range(10 * STEPS):
        tab, luck = rng.choice(list(sizes)), rng.random()
        if luck < 0.03:
            tab.page.reload()
        elif luck < 0.08:
            others.pop().close() if len(others) > 2 else others.append(server.join(name="W" * 20))
        elif luck < 0.25:
            resize(tab, *rng.choice(sizes[tab]))
        elif luck < 0.45:
            tab.page.keyboard.press(rng.choice(["d", "a", "ArrowDown", "Escape", "p"]))
        elif luck < 0.75:
            with suppress(Error):  # the page may be reloading
                tab.js(PRESS, rng.random())
        seen.add(until(lambda tab=tab: agrees(tab), describe=lambda tab=tab: str(tab.js(SHOWN))))
        if step >= STEPS and seen >= {"Lobby", "Round", "Result"}:
            return
    raise AssertionError(f"it saw only {seen}")
