"""What the terminal draws and says, with no server and no screen."""

import json

import pytest
from rich.color import Color, ColorSystem

import game
from assets import colours_in_the_page
from clients.common.looks import BACKGROUND, COLOURS, TEAMS
from clients.common.offline import OfflineRound, seat_for
from clients.live.visit import Visit
from clients.screen import panels
from clients.screen.drawing import COLUMNS, SHORT, TALL, WALL_STYLE, Cast, draw_maze
from clients.screen.result_panel import WIDTH, result
from clients.screen.scoreboard import scoreboard
from clients.terminal import Terminal

RULES = game.rules_view(game.Rules(), game.RoomRules())
both_heights = pytest.mark.parametrize("lines", [SHORT, TALL], ids=["short", "tall"])


def new_round(players=2, mode="classic", teams=(), rules=game.Rules(), head_starts=()):
    """Its people have the ids 1 and up, and the longest names."""
    names = [letter * game.MAX_NAME_LENGTH for letter in "ABCDEFGH"[:players]]
    seats = tuple(seat_for(seat, name)._replace(bot=False) for seat, name in enumerate(names))
    return OfflineRound(game.Match(1, mode, seats, rules, teams, head_starts))


def visit_to(offline, own_id=1, clock=0, **result):
    """With `result`, at the end of the round."""
    visit, setup = Visit(), game.setup_view(offline.round, clock)
    visit.hear({"type": "welcome", "id": own_id, "room": "main", "rules": RULES})
    visit.hear({"type": "round", **setup})
    if result:
        shown = {"bests": [], "problem": "", "champion": None, "series": None}
        offline.round.over = True
        saved = json.loads(offline.replay().splitlines()[-1])["result"]
        visit.room = {"result": saved | shown | result}
    return visit


def look(seen, tile, lines, own_seat=0, colour=True):
    """The two characters at that tile, with their styles."""
    line = next(n for n, rows in enumerate(lines) if tile // game.WIDTH in rows)
    picture = draw_maze(seen, Cast(range(8), own_seat), RULES, lines, WALL_STYLE)
    cells = [
        (letter, segment.style if colour else bool(segment.style.reverse))
        for segment in picture[line]
        for letter in segment.text
    ]
    assert len(cells) == COLUMNS
    return tuple(cells[2 * (tile % game.WIDTH) :][:2])


def luminance(colour):
    """As WCAG defines it."""
    shares = [value / 255 for value in colour.get_truecolor()]
    linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_the_colours_and_the_teams_are_the_pages():
    assert colours_in_the_page("COLOURS") == COLOURS
    teams = zip(game.TEAM_NAMES, COLOURS, strict=False)
    assert [(team.name, team.colour) for team in TEAMS] == list(teams)[:2]
    assert colours_in_the_page("WALL_COLOURS")[0] == WALL_STYLE


@pytest.mark.parametrize("system", [ColorSystem.TRUECOLOR, ColorSystem.EIGHT_BIT])
def test_walls_and_players_stand_out_by_3_to_1_and_no_two_share_a_colour(system):
    assert f"Screen {{ background: {BACKGROUND};" in Terminal.CSS
    ground, *shown = [Color.parse(c).downgrade(system) for c in (BACKGROUND, WALL_STYLE, *COLOURS)]
    assert all((luminance(each) + 0.05) / (luminance(ground) + 0.05) >= 3 for each in shown)
    assert len({each.get_truecolor() for each in shown}) == len(shown)


@both_heights
def test_every_kind_of_thing_looks_different_and_no_dot_is_lost(lines):
    seen = visit_to(new_round()).observe()
    assert len({look(seen, ghost.tile, lines) for ghost in seen.ghosts}) == 4
    for tile in sorted(seen.dots)[:60]:
        eaten = seen._replace(maze=f"{seen.maze[:tile]} {seen.maze[tile + 1 :]}")
        assert look(seen, tile, lines, colour=False) != look(eaten, tile, lines, colour=False)


@both_heights
@pytest.mark.parametrize("players", [2, 8])
def test_without_colour_everyone_and_everything_is_told_apart(lines, players):
    seen = visit_to(new_round(players)).observe()
    ghost, first = seen.ghosts[0].tile, seen.players[0]
    sights = [(seen, tile) for tile in (ghost, *(player.tile for player in seen.players))]
    sights += [(seen, seen.maze.index(mark)) for mark in "#.*o"]
    for ticks in 50, 2:  # scared, and about to recover
        ghosts = tuple(each._replace(scared=ticks) for each in seen.ghosts)
        sights.append((seen._replace(ghosts=ghosts), ghost))
    for state in {"out": 9}, {"power": 9}, {"safe": 2}:
        sights.append(
            (seen._replace(players=(first._replace(**state), *seen.players[1:])), first.tile)
        )
    assert len({look(*sight, lines, colour=False) for sight in sights}) == len(sights)


def test_a_player_shows_their_team_and_only_a_big_rival_is_a_warning():
    offline = new_round(4, "brawl", teams=(0, 0, 1, 1))
    offline.round.mode.power[1] = offline.round.mode.power[2] = 50
    seen = visit_to(offline).observe()
    faces = ["".join(letter for letter, _ in look(seen, p.tile, TALL)) for p in seen.players]
    assert faces == ["@●", "2●", "3!", "4■"]


@pytest.mark.parametrize(
    ("players", "teams"),
    [(1, ()), (2, ()), (3, ()), (5, ()), (8, ()), (8, (0, 1) * 4), (8, (0, *[1] * 7))],
)
def test_the_scoreboard_and_the_result_hold_every_score_in_their_width(players, teams):
    offline = new_round(players, teams=teams)
    for player in offline.round.players:
        offline.round.award(player, "bite", 1001 + player.seat)
    visit = visit_to(offline, ending="")
    board, table = scoreboard(visit, visit.observe()).plain, result(visit).plain
    assert board.count("\n") == (players > 4)
    assert max(map(len, board.split("\n"))) == 80
    assert max(map(len, table.split("\n"))) <= WIDTH
    for seat in range(players):
        assert f"{seat + 1 if seat else '@'}:{1001 + seat}" in board
        assert table.count(str(1001 + seat)) >= 2  # where it came from, and the score
    for seat in range(2) if teams else ():
        total = str(offline.round.side_score(seat))
        assert total in board and total in table


@pytest.mark.parametrize(
    ("teams", "given", "shown"), [((), (0, 140), "13+140"), ((0, 1, 1), (0, 70, 70), "26+140")]
)
def test_a_head_start_stands_apart_from_what_was_scored(teams, given, shown):
    offline = new_round(len(given), teams=teams, head_starts=given)
    for player in offline.round.players:
        offline.round.award(player, "dot", 13)
    visit = visit_to(offline, ending="", remark="The head start decided it.")
    board, table = scoreboard(visit, visit.observe()).plain, result(visit).plain
    assert shown in board and shown in table and "decided it" in table
    assert "83" not in board + table


def test_a_relaxed_round_counts_real_seconds():
    visit = visit_to(new_round(rules=game.Rules().relaxed()), clock=-21)
    assert " 1:30 " in scoreboard(visit, visit.observe()).plain
    status = panels.status_in_play(visit, visit.observe())
    assert status == "Starting in 3. You are the yellow @, top left."


@pytest.mark.parametrize(
    ("own_id", "champions", "expected"),
    [
        (1, [1], "CIRCLES WIN  Your team wins!\nYou are the champion!"),
        (3, [1, 3], "CIRCLES WIN  Your team wins!\nYou and Pal 1 are the champions!"),
        (2, [1, 3], "CIRCLES WIN  \nPal 1 and Pal 3 are the champions!"),
        (9, [1], "CIRCLES WIN  \nPal 1 is the champion!"),
    ],
)
def test_a_result_says_you_only_to_those_it_means(own_id, champions, expected):
    offline = new_round(3, teams=(0, 1, 0))
    offline.round.award(offline.round.players[0], "dot", 1)
    champion = {"champions": [{"id": number, "label": f"Pal {number}"} for number in champions]}
    assert result(visit_to(offline, own_id, champion=champion)).plain.startswith(expected)


@pytest.mark.parametrize(("own_id", "headline"), [(1, "YOUR SCORE"), (9, "SCORE")])
def test_a_solo_score_is_yours_only_if_you_played(own_id, headline):
    assert result(visit_to(new_round(1), own_id, ending="")).plain.startswith(f"{headline}\n")
