"""A new ghost or mode is one class in game.py. This adds one of each to a copy, and plays it."""

from assets import GAME
from harness import QUICK, ranked

GHOST = """
class Homebody(Ghost):
    name, colour, hat = "green", "#00ff00", "M-.5 -.5V-1H.5V-.5Z"

    def target(self, round):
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
"""
GREEN_IS_DRAWN = """() => {
  const { width, height } = $("actors");
  const { data } = penOf($("actors")).getImageData(0, 0, width, height);
  return new Uint32Array(data.buffer).includes(0xff00ff00);
}"""


def test_one_class_adds_a_ghost_and_one_adds_a_mode(serve, visit, tmp_path):
    source = GAME.read_text()
    for addition, place in [(GHOST, "\nGHOSTS: Final"), (MODE, "\nMODES: Final")]:
        source = source.replace(place, addition + place)
    (tmp_path / "game.py").write_text(source)
    tab = visit(serve(rules=QUICK | ranked(1), folder=tmp_path).url)
    tab.click("Wait for a friend", "Wages")
    tab.sees("Every tick pays.")
    tab.click("Start Solo")
    tab.until(GREEN_IS_DRAWN)
    tab.sees("20 · Personal best: 20"), tab.sees("Salary")
    shifts = tab.js("app.live.timeline.known.slice(-7).map(({ status }) => status.shift)")
    assert shifts == [1, 1, 2, 2, 2, 3, 3]
    tab.click("Records")
    tab.button("Watch").first.click()
    tab.sees("Replay · wages")
