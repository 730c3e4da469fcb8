"""The results page, from a file in real Chromium."""

from collections import Counter

import pytest
from playwright.sync_api import expect
from teacher import Programs, write_files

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
    dots = [f"+{own['dot'][1]}×{own['dot'][0]}" if own else "–" for own in closest["breakdown"]]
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
    expect(tab.button("Back")).to_be_in_viewport(ratio=1)
    tab.click("Back")
    expect(tab.page.locator("#finalists b")).to_have_text(list(map(str, report["final"]["wins"])))


def test_prints_show_as_text_at_their_tick(held, visit):
    programs, report = held
    replay = next(each["replay"] for each in report["games"] if each["prints"])
    output, _ = programs.run("watch", replay, "--prints", "--tick", 6, "--no-browser")
    tab = visit(output.split()[-1])
    sees(tab, "Nothing has been printed yet.")
    tab.page.keyboard.press("ArrowRight")
    expect(tab.label("Prints")).to_have_text("tick 7 · Zoë</script><b>at 7")
    tab.click("Next print")
    expect(tab.page.locator("#game-title")).to_have_text("Tick 12")
    expect(tab.page.locator("pre.now")).to_have_text("</script><b>at 12")

    file = programs.folder / replay
    file.write_text(file.read_text().replace('"state":[3,', '"state":[33,'))
    programs.run("watch", replay, "--prints", "--no-browser")
    tab.page.reload()
    sees(tab, "This game cannot be shown. That replay is damaged at line 4.")
