"""A new ghost or mode is one class in game.py. This adds some to a copy, and plays them."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from assets import GAME
from grid import at
from harness import NO_GHOSTS, QUICK, ROOT, ranked, until

GHOST = """
class Homebody(GhostKind):
    name, colour, hat = "green", "#00ff00", "M-.5 -.5V-1H.5V-.5Z"

    def target(self, round, tile):
        return 1 << CENTRE - 3 * WIDTH
"""
MODE = """
class Wages(Mode):
    name, summary = "wages", "Every tick pays."

    def after_tick(self):
        if self.round.tick == 10:
            self.round.award(self.round.players[0], "salary", 20)

    def status(self):
        return {"shift": self.round.tick // 3, "boss": {"mood": "good"}}


class Doubles(Brawl):
    name, summary, fewest_players, most_players = "doubles", "Two against two.", 4, 4

    @classmethod
    def sides(cls, match):
        return [0, 1, 1, 0]


class Mirror(Mode):
    name, summary, hints = "mirror", "Left is right.", {"flipped": "Steer the other way!"}

    def controls(self):
        return {"L": "R", "R": "L"}

    def status(self):
        return {"flipped": True}
"""


@pytest.fixture
def extended(tmp_path):
    source = GAME.read_text()
    for addition, place in [(GHOST, "\nGHOSTS: Final"), (MODE, "\nMODES: Final")]:
        source = source.replace(place, addition + place)
    (tmp_path / "game.py").write_text(source)
    return tmp_path / "game.py"


@pytest.fixture
def server(serve, extended):
    return serve("--seed", 3, rules=QUICK | NO_GHOSTS | ranked(2), folder=extended.parent)


def test_a_replay_from_before_the_new_ghost_still_verifies(extended):
    command = [sys.executable, extended, "--verify", ROOT / "tests/stored/replay-1-tag.jsonl"]
    assert subprocess.check_output(command, text=True).startswith("Confirmed")


def test_one_class_adds_a_ghost_and_one_adds_a_mode(server, visit):
    tab = visit(server.url)
    tab.click("Wages")
    tab.sees("Every tick pays.")
    tab.click("Start Solo")
    until(lambda: "00ff00" in tab.colours("#actors"))
    tab.sees("Personal best: 20"), tab.click("Details"), tab.sees("Salary ×1 +20")
    tab.click("Close", "Options", "Records")
    tab.button("Watch").first.click()
    tab.sees("Replay · wages")


def test_a_subclass_of_a_mode_may_have_sides_and_need_four(server, visit):
    tab = visit(server.url)
    tab.click("Doubles")
    others = [server.join() for _ in range(3)]
    tab.hears("room", lambda room: (room["crowd"], room["mode"]) == (4, "doubles"))
    tab.click("Ready"), tab.playing()
    tab.page.keyboard.down("d")
    others[0].send("input", steer="L"), others[1].send("input", steer="L")
    tab.sees("SQUARES WIN")
    expect(tab.page.locator(".team-scores b")).to_have_text(["18", "9"])
    assert others[2].result()["places"] == [2, 1, 1, 2]


def test_a_modes_own_controls_are_predicted_and_its_hints_show(server, visit):
    tab = visit(server.url)
    tab.click("Mirror"), tab.click("Start Solo")
    tab.sees("Steer the other way!")
    guess = "predict(new Timeline(setup, RULES).stateAt(0), ['L']).players[0].tile"
    setup = tab.heard["round"] | {"state": [0, *tab.heard["round"]["state"][1:]]}
    assert tab.js(f"(setup) => {guess}", setup) == at(2, 1)
    tab.page.keyboard.down("a")
    tab.hears("frame", lambda frame: frame[1][0] > at(1, 1))
