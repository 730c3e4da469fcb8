"""Who wins, which wins count, and who is shown the result."""

import pytest

from game import names_of, text_of
from rooms import pages, room_with


def ending(result):
    return result["reason"], result["winner"], result["tally"]


@pytest.mark.parametrize(
    "scores, headline, places",
    [((9, 3), "PLAYER 1 WINS", [1, 2]), ((3, 9), "PLAYER 2 WINS", [2, 1]), ((4, 4), "TIE", [1, 1])],
)
def test_the_higher_score_wins(scores, headline, places):
    result = room_with(2)[0].finish(*scores)
    assert (result["headline"], result["places"]) == (headline, places)


@pytest.mark.parametrize("ticks, tally", [(10, [0, 0]), (31, [0, 0]), (180, [0, 0]), (181, [0, 1])])
def test_leaving_forfeits_at_once_but_is_a_counted_win_only_after_15_s(ticks, tally):
    room, a, _ = room_with(2, length=900)
    room.tick(ticks)
    room.play.round.players[0].score = 99
    room.act(a, "leave")
    assert ending(room.result) == ("left", 1, tally)
    assert (room.lineup, room.result["ending"]) == ("B-", "A left the round.")
    assert room.view["people"][0]["wins"] == tally[1]


def test_leaving_alone_only_ends_the_round():
    room, a = room_with(1)
    room.reach("playing")
    room.act(a, "leave")
    assert (room.result["headline"], room.lineup) == ("YOUR SCORE", "A-")


def test_one_who_leaves_is_last_and_the_rest_play_on():
    room, a, *_ = room_with(3)
    room.reach("playing")
    room.act(a, "leave")
    result = room.finish(99, 1, 2)
    assert (result["reason"], result["places"], result["earned"]) == ("time", [3, 2, 1], True)


def test_the_others_are_told_when_someone_leaves_a_round():
    room, a, b, _ = room_with(3, length=900)
    tv = room.enter_tv()
    room.reach("playing"), room.act(b, "leave")
    assert [room.notice(who) for who in (a, tv, b)] == ["B left the round."] * 2 + [""]
    room.tick(50)
    assert room.notice(a) == ""


def test_stopping_the_game_saves_the_round_with_no_winner():
    room, *_ = room_with(2, length=900)
    room.tick(300)
    room.play.round.players[0].score = 99
    room.apply(room.room.stop())
    assert (ending(room.result), len(room.saves)) == (("stopped", None, [0, 0]), 1)


@pytest.mark.parametrize("cause", ["leave", "remove", "close", "drop"])
def test_after_15_s_a_forfeit_is_a_win_whatever_its_cause(cause):
    room, a, b = room_with(2, length=900)
    room.act(a, "series", 1)
    room.reach("playing"), room.tick(150)
    {
        "leave": lambda: room.act(b, "leave"),
        "remove": lambda: room.act(a, "remove", b.id),
        "close": lambda: room.close_tab(b),
        "drop": lambda: room.drop(b),
    }[cause]()
    room.reach("result")
    assert (room.result["tally"], room.result["champion"]["name"]) == ([1, 0], "A")
    assert room.saves[0].outcome.win_counts


def test_a_round_that_ends_in_its_countdown_leaves_no_standing():
    room, a, _ = room_with(2)
    room.tick(5), room.act(a, "leave")
    assert (room.result["winner"], room.view["standings"]) == (1, [])


def test_the_tally_is_each_players_wins_in_the_standings_whoever_else_plays():
    room, *_ = room_with(2)
    assert [room.finish(1, 0)["tally"] for _ in range(3)] == [[1, 0], [2, 0], [3, 0]]
    room.enter()
    assert room.finish(0, 1, 0)["tally"] == [3, 1, 0]
    assert [each["wins"] for each in room.view["standings"]] == [3, 1, 0]


def test_there_is_one_tally_across_a_restart():
    room, *_ = room_with(2)
    for scores in [(1, 0)] * 4 + [(0, 1)] * 3:
        room.finish(*scores)
    again = room.restarted()
    again.enter(), again.enter()
    assert again.finish(1, 0)["tally"] == [5, 3]
    for listed in ("people", "standings"):
        assert [each["wins"] for each in again.view[listed]] == [5, 3]


def test_everyone_in_a_seat_is_in_the_standings_ahead_of_those_who_have_gone():
    room, a, *others = pages(8)
    room.act(a, "start"), room.finish(*range(10, 18))
    room.act(others[-1], "leave"), room.enter()
    room.act(a, "start"), room.finish(*[0] * 8)
    assert {each["label"] for each in room.view["standings"]} == set("ABCDEFGI")


def test_a_newcomer_is_shown_the_lobby_and_not_a_strangers_result():
    room, a = room_with(1)
    room.finish(0)
    b = room.enter()
    assert [room.you(each)["screen"] for each in (a, b)] == ["result", "lobby"]


@pytest.mark.parametrize("watch", [False, True])
def test_someone_who_saw_a_round_on_their_first_visit_is_shown_its_result(watch):
    room, *_ = room_with(2)
    room.reach("playing")
    c = room.open_page(watch=watch)
    room.finish(1, 0), room.close_tab(c), room.come_back(c)
    assert room.you(c)["screen"] == "result"


def test_a_sentence_names_three_people_at_most():
    _, *people = room_with(5)
    reader = people[2].screen
    assert names_of(people[:3], reader) == [{"name": "A"}, ", ", {"name": "B"}, " and ", "you"]
    assert text_of(names_of(people, reader)) == "you and 4 others"
    assert text_of(names_of(people[1:], None)) == "B and 3 others"
