"""Eight players can be told apart, and a TV says how they stand."""

from playwright.sync_api import expect

from browsers import LAPTOP, TV
from harness import NO_GHOSTS, QUICK, ranked, until
from layout import SHARED

CALM = QUICK | NO_GHOSTS
ROWS = """[...document.querySelectorAll(".scores .name")]
  .sort((a, b) => a.getBoundingClientRect().y - b.getBoundingClientRect().y)
  .map((it) => it.textContent)"""
DRAW_EVERYONE_AS = """(changes) => {
  const { painter } = app.stage;
  const players = painter.scene.players.map((pose) => ({ ...pose, ...changes }));
  app.stage.frame = () => {};
  painter.draw({ ...painter.scene, players });
}"""
FAINT_AT_THE_STARTS = """() => {
  const { pen, board } = app.stage.painter;
  return board.starts.map((tile) => {
    const { x, y } = board.point(tile);
    const pixel = pen.getTransform().transformPoint({ x, y: y + 0.6 });
    const opacity = pen.getImageData(pixel.x, pixel.y, 1, 1).data[3];
    return opacity > 80 && opacity < 200;
  });
}"""


def test_a_persons_mark_and_colour_are_the_same_in_the_lobby_the_round_and_the_standings(serve):
    server = serve(rules=CALM | ranked(1))
    people = [server.join(name=name, ready=True) for name in ("Mama", "Max", "Marie")]
    lobby = people[0].expect("room", crowd=3)["people"]
    worn = [(each["mark"], each["look"]) for each in lobby]
    assert worn == [("M", 0), ("MX", 1), ("MR", 2)]
    people[0].send("teams", on=True), people[0].send("start")
    assert people[0].expect("round")["marks"] == ["M", "MX", "MR"]
    people[2].send("input", steer="L")
    standings = people[0].expect("room", phase="result")["standings"]
    assert {(each["mark"], each["look"]) for each in standings} == set(worn)


def test_someone_who_leaves_in_front_goes_to_the_foot_of_a_tvs_scores(serve, visit):
    server = serve("--seed", 3, rules=CALM)
    tv = visit(f"{server.url}/tv", TV)
    ann, *_ = (server.join(name=name, ready=True) for name in ("Ann", "Bo", "Cy"))
    ann.send("start"), tv.playing()
    for way in "RL":
        ann.send("input", steer=way), tv.wait_ticks(4)
    assert tv.js(ROWS)[0] == "Ann"
    ann.send("leave"), until(lambda: tv.js(ROWS)[-1] == "Ann")


def test_eight_are_all_seen_on_one_tile_or_while_out_and_popups_lie_under_them(serve, visit):
    server = serve(rules=CALM)
    tv = visit(f"{server.url}/tv", TV)
    tv.sees("Add player")
    server.join().send("seats", count=8)
    for _ in range(7):
        server.join()
    tv.playing()
    for ticks_big in (0, 50):
        tv.js(DRAW_EVERYONE_AS, {"x": 7, "y": 7, "bigFor": ticks_big})
        assert {colour[1:] for colour in tv.js("COLOURS")} <= set(tv.colours("#actors"))
    tv.js(DRAW_EVERYONE_AS, {"outFor": 20})
    assert tv.js(FAINT_AT_THE_STARTS) == [True] * 8
    assert tv.js("document.querySelector('#popups + #actors') !== null")


def test_a_tv_ranks_its_teams_and_their_players_and_marks_who_is_big(serve, visit):
    server = serve("--seed", 3, rules=CALM, fault="second_player_is_big")
    tv = visit(f"{server.url}/tv", TV)
    players = {name: server.join(name=name, ready=True) for name in ("Ann", "Bo", "Cy", "Di")}
    players["Ann"].send("mode", mode="brawl")
    players["Ann"].send("teams", on=True), players["Ann"].send("start"), tv.playing()
    teams = dict(zip(players, tv.heard["round"]["teams"], strict=True))
    players["Di"].send("input", steer="R")
    own, other = (["Circles", "Squares"][team] for team in (teams["Di"], 1 - teams["Di"]))
    until(lambda: (rows := tv.js(ROWS))[:2] == [own, "Di"] and rows[3] == other)
    expect(tv.page.locator(".seat", has_text="BIG")).to_contain_text("Bo")
    in_the_maze = {f"#{colour}" for colour in tv.colours("#actors")}
    assert in_the_maze & set(tv.js("COLOURS")) - {"#ffffff"} == {"#ffe135", "#22e4f5"}


def test_a_bite_shakes_the_maze_unless_motion_is_reduced(serve, visit):
    tab = visit(serve(rules=CALM).url)
    tab.click("Play the CPU"), tab.playing()
    shakes = """() => {
      const [{ timeline }, { hud, painter }] = [app.session.live, app.stage];
      hud.popUp({ timeline, scene: painter.scene }, ["bite", 0, 40, 12]);
      return [field.getAnimations().length, hud.floats.length];
    }"""
    assert tab.js(shakes) == [0, 1]
    tab.page.emulate_media(reduced_motion="no-preference")
    assert tab.js(shakes)[0] == 1


def test_a_crowd_shows_only_ones_own_points_and_scores_four_times_a_second(serve, visit):
    tab = visit(serve(rules=CALM).url)
    tab.add_cpus(3), tab.duel()
    shown = tab.js("""() => {
      const [{ timeline }, { view, painter }] = [app.session.live, app.stage];
      const hud = new Hud(app.stage.speaker);
      const at = (time) => ({ timeline, view, you: 0, scene: { ...painter.scene, time } });
      for (const seat of [0, 1, 2]) hud.popUp(at(0), ["bonus", seat, 40 + 300 * seat, 10]);
      const scores = [20, 21, 22, 23, 24].map((time) => {
        const frame = at(time);
        frame.scene.scores = [time, 0, 0, 0];
        hud.showScores(frame);
        return Number($("scoreboard").querySelector(".score").textContent);
      });
      return { rows: hud.floats.map(({ y }) => y), scores };
    }""")
    assert shown == {"rows": [3], "scores": [20, 20, 20, 23, 23]}


def test_the_title_is_in_the_games_own_font_and_centred_with_or_without_the_qr_code(serve, visit):
    for number, options in enumerate([SHARED, ()]):
        with serve(*options) as server:
            tab = visit(server.url, LAPTOP)
            tab.sees("Start Solo")
            expect(tab.page.locator(".card .qr")).to_have_count(1 - number)
            assert abs(tab.middle(".title")[0] - tab.middle(".card")[0]) < 1
            tab.until("[...document.fonts].map((it) => it.status).join() === 'loaded'")
