"""The results page, from a file in real Chromium."""

from collections import Counter
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect
from teacher import Programs, write_files

import game
from browsers import phone
from clients.common.offline import OfflineRound, seat_for
from clients.observation import HEIGHT, WIDTH
from harness import ROOT

MARKUP = "<img src=x onerror=alert(1)><!--<script>$config"
EATER = "def policy(seen):\n    return seen.first_step(seen.dots)\n"
CHATTY = """
def policy(seen):
    if seen.tick in (7, 12):
        print(f"</script><b>at {seen.tick}")
    return "stop" if seen.tick % 2 else seen.first_step(seen.dots)
"""
PLAYER_IS_DRAWN = """() => {
  const canvas = document.getElementById("actors");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).includes(0xff35e1ff);
}"""


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """The programs in the tournament's folder, and its JSON."""
    folder = tmp_path_factory.mktemp("tournament")
    entries = {f"{MARKUP}.py": EATER, "Zoë.py": CHATTY, "idle.py": "policy = lambda seen: 4"}
    write_files(folder / "in", entries | {"<i>notes.pdf": ""})
    options = "--games", 12, "--page", "results.html", "--final", 3, "--replays", "games"
    with Programs(folder) as programs:
        yield programs, programs.league("in", *options, "--round-seconds", 4)[0]


@pytest.fixture
def tab(held, visit):
    return visit((held[0].folder / "results.html").as_uri())


def sees(tab, text):
    """`tab.sees` looks only in the game's own page."""
    expect(tab.page.get_by_text(text)).to_be_visible()


def watch_to_the_end(tab):
    expect(tab.label("The maze")).to_be_visible()
    tab.label("Seek").press("End")
    expect(tab.button("Again")).to_be_visible()


def test_the_table_is_the_leagues_with_names_as_text_and_no_requests(held, tab):
    requests = []
    tab.page.on("request", lambda request: requests.append(request.url))
    tab.page.reload()
    rows = tab.page.locator("#standings tbody tr")
    for row, shown in zip(held[1]["table"], rows.all(), strict=True):
        cells = shown.locator("th, td").all_text_contents()
        assert cells[:4] == [str(row[key]) for key in ("rank", "name", "games", "wins")]
        assert cells[-1] == f"{row['rating']}±{row['uncertainty']}"
    sees(tab, "Left out: <i>notes.pdf")
    assert tab.page.locator("img, i").count() == 0
    assert requests == [tab.page.url]


def test_a_cell_of_the_grid_plays_that_pairings_closest_game(held, tab):
    games = [each for each in held[1]["games"] if set(each["players"]) == {"Zoë", "idle"}]
    closest = min(games, key=lambda each: abs(each["scores"][0] - each["scores"][1]))
    tab.click("Head to head", "idle 0–4 Zoë")
    tab.until(PLAYER_IS_DRAWN)
    tab.label("Seek").press("Home")
    expect(tab.label("Points by kind")).to_be_hidden()
    watch_to_the_end(tab)
    dots = ["{}×+{}".format(*own["dot"]) if own else "–" for own in closest["breakdown"]]
    expect(tab.page.get_by_role("row", name="dot").locator("td")).to_have_text(dots)
    for seat, score in enumerate(closest["scores"], 1):
        expect(tab.label(f"Player {seat} score")).to_have_text(str(score))
    tab.page.keyboard.press("Escape")
    expect(tab.button("idle 0–4 Zoë")).to_be_focused()


def test_the_final_gives_nothing_away_before_it_is_watched(held, tab):
    final, tally = held[1]["final"], tab.page.locator("#finalists b")
    assert (final["players"], final["wins"]) == ([MARKUP, "Zoë"], [2, 0])
    tab.click("Final", "Play game 1", "Pause", "Back")
    expect(tally).to_have_text(["0", "0"])
    for number in 1, 2:
        assert "wins the final" not in tab.page.inner_text("body")
        tab.click(f"Play game {number}")
        watch_to_the_end(tab)
        tab.click("Back")
        expect(tally).to_have_text([str(number), "0"])
    sees(tab, f"{MARKUP} wins the final, 2 to 0.")
    assert tab.page.locator("img").count() == 0


def test_a_game_of_eight_shows_each_teams_total_on_one_screen(programs, visit):
    options = "--seats", 8, "--teams", "--games", 8, "--page", "teams.html", "--final", 1
    report, _ = programs.league(*["easy", "hard"] * 4, *options)
    [played] = report["final"]["games"]
    tab = visit((programs.folder / "teams.html").as_uri())
    sees(tab, "classic in teams")
    tab.click("Final", "Play game 1")
    watch_to_the_end(tab)
    totals = Counter()
    for seat, (team, score) in enumerate(zip(played["teams"], played["scores"], strict=True), 1):
        expect(tab.label(f"Player {seat} score")).to_have_text(str(score))
        totals["Squares" if team else "Circles"] += score
    for name, total in totals.items():
        expect(tab.label(f"{name} score")).to_have_text(str(total))
    dots = [f"+{own['dot'][1]}" for own in played["breakdown"]]
    expect(tab.page.get_by_role("row", name="dot").locator("td")).to_have_text(dots)
    expect(tab.button("Back")).to_be_in_viewport(ratio=1)
    tab.click("Back")
    expect(tab.page.locator("#finalists b")).to_have_text(list(map(str, report["final"]["wins"])))


def test_prints_show_as_text_at_their_tick(held, visit):
    programs, report = held
    replay = next(each["replay"] for each in report["games"] if each["prints"])
    tab = visit(programs.link_to(replay, "--tick", 6))
    sees(tab, "Nothing has been printed yet.")
    tab.page.keyboard.press("ArrowRight")
    expect(tab.label("Prints")).to_have_text("tick 7 · Zoë</script><b>at 7")
    tab.click("Next print")
    expect(tab.page.locator("#game-title")).to_have_text("Tick 12")
    expect(tab.page.locator("pre.now")).to_have_text("</script><b>at 12")

    file = programs.folder / replay
    file.write_text(file.read_text().replace('"state":[3,', '"state":[33,'))
    tab.page.goto(programs.link_to(replay))
    sees(tab, "This game cannot be shown. That replay is damaged at line 4.")


def test_a_replay_with_no_prints_opens_at_its_tick_and_ends_with_its_points(programs, visit):
    tab = visit(programs.link_to(ROOT / "tests/stored/replay-1-tag.jsonl", "--tick", 9))
    expect(tab.page.locator("#game-title")).to_have_text("Tick 9")
    expect(tab.page).to_have_title("replay-1-tag.jsonl")
    expect(tab.label("Prints")).to_be_hidden()
    watch_to_the_end(tab)
    rows = tab.label("Points by kind").locator("tbody tr").all()
    assert [row.locator("th, td").all_text_contents() for row in rows] == [
        ["dot", "133×+133", "44×+44"],
        ["ghost", "6×+80", "–"],
        ["bonus", "6×+60", "2×+20"],
        ["catch-up", "1×+28", "–"],
        ["caught", "–", "1×−5"],
    ]


def test_the_viewer_gives_out_only_its_own_links_and_names_a_port_that_is_taken(programs):
    replay = ROOT / "tests/stored/replay-1.jsonl"
    link = urlsplit(programs.link_to(replay))
    for path in ("/", link.path[:-1], "/../game.py"):
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"http://{link.netloc}{path}")
    _, errors = programs.run("watch", replay, "--port", link.port, status=1)
    assert errors == f"Cannot use port {link.port}: Address already in use.\n"


def test_an_arcade_run_shows_its_level_and_lives_and_no_clock(programs, visit):
    offline = OfflineRound(game.Match(0, "arcade", (seat_for(0, "Ann"),)))
    offline.step({0: "stop"})
    (programs.folder / "run.jsonl").write_bytes(offline.replay())
    tab = visit(programs.link_to("run.jsonl"))
    sees(tab, "Level 1 · Lives 3")
    expect(tab.label("Time left")).to_be_empty()


def test_a_pointer_or_a_finger_shows_the_number_of_its_tile(programs, visit):
    link = programs.link_to(ROOT / "tests/stored/replay-1.jsonl", "--tick", 1)
    desk, hand = visit(link), visit(link, phone())
    for tab, point in (desk, desk.page.mouse.move), (hand, hand.page.touchscreen.tap):
        tab.until(PLAYER_IS_DRAWN)
        box, number = tab.label("The maze").bounding_box(), tab.page.locator("#pointed b")
        side = box["width"] / WIDTH
        for row, column in (0, 0), (3, 7), (HEIGHT - 1, WIDTH - 1):
            point(box["x"] + (column + 0.5) * side, box["y"] + (row + 0.5) * side)
            expect(number).to_have_text(f"tile {row * 31 + column}")
            expect(number).to_be_in_viewport(ratio=0.99)
    desk.label("Seek").hover()
    expect(desk.page.locator("#pointed")).to_be_empty()
