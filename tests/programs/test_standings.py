"""Ratings, head-to-head records and the final, from games that are made up."""

import math
import random
from collections import Counter
from itertools import combinations, permutations

import pytest

from clients.league.bot_runner import Forfeit
from clients.league.entries import Entrant
from clients.league.final import FinalSeries
from clients.league.fixtures import Fixture, Played, in_teams, schedule
from clients.league.pairings import Pairings
from clients.league.standings import as_text, points_as_text, ratings_of, table_of


def entrants(names):
    return tuple(Entrant(name, f"{name}.py") for name in names)


def played(names, *scores, number=1, forfeited=()):
    merits = [-1 if seat in forfeited else score for seat, score in enumerate(scores)]
    places = [1 + sum(other > merit for other in merits) for merit in merits]
    forfeits = {seat: Forfeit("exited") for seat in forfeited}
    finished = len(scores) - len(forfeits) > 1
    fixture, dots = Fixture(number, 0, entrants(names)), [{"dot": [n, n]} for n in scores]
    return Played(fixture, list(scores), places, finished, forfeits, dots)


def played_in_teams(fixture, scores):
    totals = [sum(s for s, t in zip(scores, fixture.teams, strict=True) if t == n) for n in (0, 1)]
    places = [1 + (totals[team] < totals[1 - team]) for team in fixture.teams]
    return Played(fixture, list(scores), places, True, {}, [{} for _ in scores])


@pytest.mark.parametrize(("seats", "games"), [(3, 3), (4, 12), (5, 10), (6, 30), (8, 280)])
def test_in_a_league_of_teams_everyone_is_as_often_everyones_mate(seats, games):
    mates = Counter()
    for fixture in in_teams(schedule(entrants("abcdefgh"[:seats]), seats, games, seed=0)):
        assert fixture.teams.count(0) == seats // 2
        for one, other in combinations(range(seats), 2):
            pair = frozenset((fixture.entrants[one], fixture.entrants[other]))
            mates[pair] += fixture.teams[one] == fixture.teams[other]
    assert len(set(mates.values())) == 1


def test_ratings_find_the_order_of_bots_that_only_ever_play_in_teams():
    rng, names = random.Random(0), "abcdef"
    games = [
        played_in_teams(each, [rng.randrange(30) - 8 * names.index(e.name) for e in each.entrants])
        for each in in_teams(schedule(entrants(names), 4, games=1200, seed=0))
    ]
    assert "".join(row["name"] for row in table_of(entrants(names), games)) == names


def test_a_team_game_is_won_on_the_sum_and_says_nothing_between_mates():
    fixture = Fixture(1, 0, entrants("abcd"), teams=(0, 1, 0, 1))
    won, tied = played_in_teams(fixture, [50, 30, 0, 30]), played_in_teams(fixture, [9, 5, 1, 5])
    assert (won.summary, tied.summary) == ("b and d win, 60 to 50.", "A tie, 10 to 10.")
    table = table_of(entrants("abcd"), [won, tied])
    rows = [(row["name"], row["rank"], row["wins"], row["ties"]) for row in table]
    assert rows == [("b", 1, 1, 1), ("d", 1, 1, 1), ("a", 3, 0, 1), ("c", 4, 0, 1)]
    assert table[0]["rating"] == table[1]["rating"] > table[2]["rating"] == table[3]["rating"]
    pairings = Pairings()
    pairings.add(won, b"")
    assert {"".join(sorted(pair)) for pair in pairings.by_names} == {"ab", "ad", "bc", "cd"}


def test_of_two_close_bots_the_one_with_more_wins_is_first_in_any_order():
    games = [played("ab", 1, 2)] * 51 + [played("ab", 900, 2)] * 49 + [played("ab", 3, 3)] * 4
    table, rng = table_of(entrants("ab"), games), random.Random(0)
    assert [(row["rank"], row["name"], row["wins"]) for row in table] == [
        (1, "b", 51),
        (2, "a", 49),
    ]
    for _ in range(20):
        assert table_of(entrants("ba"), rng.sample(games, len(games))) == table


@pytest.mark.parametrize("seats", [2, 3, 8])
def test_no_table_depends_on_the_order_of_its_games(seats):
    rng, names = random.Random(seats), "abcdefghi"
    games = [played(rng.sample(names, seats), *rng.choices(range(9), k=seats)) for _ in range(99)]
    assert table_of(entrants(names), games) == table_of(entrants(names[::-1]), games[::-1])


def test_when_all_have_met_equally_often_the_order_is_that_of_their_points():
    rng = random.Random(1)
    games = [played(pair, *rng.choices(range(4), k=2)) for pair in permutations("abcdefghijkl", 2)]
    points = [row["wins"] + row["ties"] / 2 for row in table_of(entrants("abcdefghijkl"), games)]
    assert points == sorted(points, reverse=True)


def test_a_rating_is_the_odds_on_the_elo_scale():
    better, worse = ratings_of([[0, 29.5], [2.5, 0]])  # with the lent tie, 30 to 3
    assert (better.value, worse.value) == pytest.approx((1200, 800))
    assert better.error == pytest.approx(400 / math.log(10) * math.sqrt(1 / 30 + 1 / 3))


def test_equals_share_a_rank_and_wide_letters_keep_the_columns_straight():
    table = table_of(entrants(["王明", "ab"]), [played(["王明", "ab"], 5, 5)])
    assert [(row["rank"], row["rating"]) for row in table] == [(1, 1000)] * 2
    _, narrow, wide = as_text(table).splitlines()
    assert narrow.replace("ab  ", "王明") == wide


def test_mean_points_are_by_kind_over_the_games_that_the_mean_score_counts():
    first = [{"bite": [1, 9], "caught": [1, -5], "dot": [6, 6]}, {"pellet": [2, 0], "dot": [3, 3]}]
    games = [
        played("ab", 10, 3)._replace(breakdown=first),
        played("ba", 4, 20),
        played("ac", 99, 99, forfeited=[1]),
    ]
    table = sorted(table_of(entrants("abc"), games), key=lambda row: row["name"])
    assert [row["mean_score"] for row in table] == [15, 3.5, None]
    assert table[2]["mean_points"] is None
    assert points_as_text(table).splitlines() == [
        "mean points   dot  caught  bite",
        "a            13.0    -2.5   4.5",
        "b             3.5     0.0   0.0",
        "c               -       -     -",
    ]


def test_a_pairings_closest_game_is_never_a_forfeit_while_it_has_a_whole_one():
    pairings = Pairings()
    games = [((0, 0), [1]), ((9, 1), []), ((5, 7), []), ((3, 1), []), ((0, 0), [0, 1])]
    for number, (scores, forfeited) in enumerate(games):
        pairings.add(played("ab", *scores, number=number, forfeited=forfeited), bytes([number]))
    [pairing] = pairings.by_names.values()
    assert (pairing.wins, pairing.ties, pairing.packed_replay) == ({"a": 3, "b": 1}, 0, b"\2")


@pytest.mark.parametrize(
    ("scores", "summary"),
    [
        ([(1, 2), (1, 2)], "b wins the final, 2 to 0."),
        ([(9, 1), (1, 2), (1, 2)], "b wins the final, 2 to 1."),
        ([(9, 1), (1, 1), (1, 2)], "a wins the final on total score, 11 to 4."),
        ([(2, 1), (1, 1), (1, 2)], "a and b share the title."),
    ],
)
def test_a_final_ends_once_it_is_decided(scores, summary):
    final = FinalSeries(entrants("ab"), best_of=3)
    for pair in scores:
        assert not final.is_over
        final.games.append(played("ab", *pair))
    assert (final.is_over, final.summary) == (True, summary)


def test_a_final_has_a_new_maze_and_new_seats_for_each_game():
    fixtures = FinalSeries(entrants("abc"), best_of=4).fixtures(seed=7)
    lineups = [(each.seed, "".join(bot.name for bot in each.entrants)) for each in fixtures]
    assert lineups == [(7, "abc"), (8, "bca"), (9, "cab"), (10, "abc")]
