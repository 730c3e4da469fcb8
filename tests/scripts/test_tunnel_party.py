"""Eight phones and a TV, all through the real `hle`."""

from browsers import TV, phone
from game import WIDTH
from harness import NO_GHOSTS, QUICK, ranked
from launcher import tunnel_to
from layout import screenshot

NAMES = ["Ada", "Ben", "Christabel", "Dev", "Eve", "Fay", "Gus", "Hal"]
RULES = QUICK | NO_GHOSTS | ranked(2)
# The page holds the key as its next round comes, which could be over before the test got to it.
STEER_INWARDS = """(width) => {
  const { round } = ON_MESSAGE;
  ON_MESSAGE.round = (app, setup, now) => {
    ON_MESSAGE.round = round;
    round(app, setup, now);
    const start = setup.state[1][2 * setup.ids.indexOf(app.view.own.id)];
    const [key, code] = start % width < Math.floor(width / 2) ? ["d", "KeyD"] : ["a", "KeyA"];
    dispatchEvent(new KeyboardEvent("keydown", { key, code }));
  };
}"""


def start_of(tab):
    """Returns the seat and the tile that it starts from."""
    setup = tab.hears("round")
    seat = setup["ids"].index(tab.heard["welcome"]["id"])
    return seat, setup["state"][1][2 * seat]


def result_after(last, tab):
    room = tab.hears("room", lambda it: it["result"] and it["result"]["replay"] != last["replay"])
    return room["result"]


def test_a_team_series_ends_on_the_same_podium_on_every_screen(serve, visit, relay, tmp_path):
    relay.pin = "482913"
    rules = RULES | {"countdown_ticks": 20}
    limits = {"SILENCE_TICKS": 200}  # nine pages on a busy machine can stall, and none is to drop
    server = serve("--url", relay.public_url, "--pin", relay.pin, rules=rules, limits=limits)

    def arrive(path, device):
        tab = visit(relay.visitor_url + path, device)
        tab.label("PIN").fill(relay.pin), tab.click("Enter"), tab.hears("room")
        return tab

    with tunnel_to(server.port, relay, tmp_path):
        tv, phones = arrive("/tv", TV), []
        for name in NAMES:
            phones.append(arrive("/", phone(320, 454)))
            phones[-1].call_me(name)
        leader = phones[0]
        leader.click("Series", "Teams"), tv.sees("Hal")
        for tab, name in [(tv, "tv"), (leader, "leader"), (phones[-1], "friend")]:
            screenshot(tab, f"party-lobby-{name}")
        for tab in phones:
            tab.js(STEER_INWARDS, WIDTH), tab.click("Ready")

        starts = [start_of(tab) for tab in phones]
        result = tv.hears("room", lambda room: room["result"])["result"]
        assert all(tv.tile(seat) != start for seat, start in starts)
        assert sorted(tv.heard["round"]["teams"]) == [0] * 4 + [1] * 4
        phones[-1].sees(f"You scored {result['scores'][starts[-1][0]]}.")
        screenshot(tv, "party-result-tv"), screenshot(phones[-1], "party-result-friend")
        for tab in phones:
            tab.page.keyboard.up("d"), tab.page.keyboard.up("a")
        while not result["champion"]:  # from here on, the leader's team wins
            leader.js(STEER_INWARDS, WIDTH)
            for tab in phones:
                tab.click("Rematch")
            result = result_after(result, leader)
            leader.page.keyboard.up("d"), leader.page.keyboard.up("a")

        champions = [each["label"] for each in result["champion"]["champions"]]
        for tab, name in zip([tv, *phones], ["TV", *NAMES], strict=True):
            tab.sees("champion")
            assert ("You are" in tab.text) == (name in champions)
            assert set(champions) <= set(tab.page.locator(".steps bdi").all_inner_texts())
            screenshot(tab, f"party-podium-{name}")
