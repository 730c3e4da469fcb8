"""Who wins, which wins count, and who plays next. A and B play; C and D queue."""

import pytest

from game import Refusal
from rooms import room_with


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
    assert (room.lineup, room.result["ending"]) == ("-B", "A left the round.")
    assert room.view["people"][0]["wins"] == tally[1]


def test_leaving_alone_only_ends_the_round():
    room, a = room_with(1)
    room.reach("playing")
    room.act(a, "leave")
    assert (room.result["headline"], room.lineup) == ("YOUR SCORE", "A-")


def test_stopping_the_game_saves_the_round_with_no_winner():
    room, *_ = room_with(2, length=900)
    room.tick(300)
    room.play.round.players[0].score = 99
    room.apply(room.room.stop())
    assert (ending(room.result), len(room.saves)) == (("stopped", None, [0, 0]), 1)


def test_the_winner_stays_and_those_who_play_next_pick_the_mode():
    room, a, b, c, _ = room_with(4)
    room.finish(9, 3)
    assert room.lineup == "AC DB"
    assert room.notice(b) == "You did not win, so you wait for a seat."
    assert room.you(c)["status"] == "Next: A and you, in 6 s"
    for visitor, action in [(a, "rematch"), (b, "mode")]:
        with pytest.raises(Refusal):
            room.act(visitor, action, "cursed")
    room.act(c, "mode", "tag")
    assert room.reach("countdown") == 60
    assert (room.playing(), room.play.match.mode) == ([a, c], "tag")


def test_on_a_tie_the_longer_seated_player_yields():
    room, *_ = room_with(3)
    room.finish(3, 9), room.finish(4, 4)
    assert room.lineup == "CA B"


def test_an_old_result_still_gives_notice_when_someone_arrives():
    room, *_ = room_with(2)
    room.finish(1, 0)
    room.tick(200)
    room.enter()
    assert (room.lineup, room.reach("countdown")) == ("AC B", 60)


def test_a_winner_who_reloads_keeps_the_seat():
    room, a, _, c, _ = room_with(4)
    room.finish(9, 3)
    room.tick(50)
    room.close_tab(a)
    room.tick(40)
    assert room.you(c)["status"] == "Waiting for A to come back…"
    room.come_back(a)
    room.reach("countdown")
    assert room.lineup == "AC DB"


@pytest.mark.parametrize("how", ["leave", "close"])
def test_when_the_winner_goes_the_queue_plays_and_not_the_loser(how):
    room, a, *_ = room_with(4)
    room.finish(9, 3)
    room.act(a, "leave") if how == "leave" else room.close_tab(a)
    room.reach("countdown")
    assert room.lineup == "DC B"


def test_a_reload_neither_loses_a_place_in_the_queue_nor_jumps_it():
    room, _, b, _, d, _ = room_with(5)
    room.finish(1, 0)
    for visitor in (b, d):
        room.close_tab(visitor)
    room.tick(30)
    room.come_back(b, d)
    assert room.lineup == "AC DEB"


def test_a_tally_belongs_to_its_line_up():
    room, a, b = room_with(2)
    for _ in range(2):
        room.finish(1, 0)
        room.act(a, "rematch"), room.act(b, "rematch")
    assert room.finish(1, 0)["tally"] == [3, 0]
    room.enter()
    assert room.finish(0, 1)["tally"] == [0, 1]


def test_someone_who_only_watches_takes_no_seat_until_queueing():
    room, a, _ = room_with(2)
    watcher = room.enter(watch=True)
    room.act(a, "leave")
    assert room.lineup == "-B"
    room.act(watcher, "queue")
    assert room.lineup == "CB"


def test_ignoring_a_rematch_costs_nothing():
    room, a, b = room_with(2)
    room.finish(1, 0)
    room.act(a, "rematch")
    room.tick(3000)
    assert (room.lineup, room.you(b)["status"]) == ("AB", "A wants a rematch!")


def test_an_idler_is_warned_with_a_count_and_then_told_why_the_seat_went():
    room, a, b, _ = room_with(3, length=2000)
    room.tick(201, active=[a])
    assert room.you(b)["status"] == "Still there? You lose your seat in 10 s"
    room.act(b, "stay"), room.tick(290, active=[a])
    assert room.lineup == "AB C"
    room.tick(10, active=[a])
    assert (room.lineup, room.you(b)["actions"]) == ("AC", ["back", "queue"])
    assert "you did nothing while others were waiting" in room.notice(b)


def test_nobody_is_idle_while_a_newcomer_has_a_seat_of_their_own():
    room, a = room_with(1, length=2000)
    room.act(a, "seats", 3), room.enter(), room.act(a, "start"), room.tick(), room.enter()
    room.tick(1000)
    assert len(room.playing()) == 2


def test_an_idle_player_forfeits_only_while_someone_waits():
    room, _, b = room_with(2, length=2000)
    room.tick(600)
    room.enter()
    room.tick(300, active=[b])
    assert (ending(room.result), room.lineup) == (("idle", 1, [0, 1]), "CB")


def test_two_idlers_both_lose_but_only_the_seat_that_is_wanted_goes():
    room, *_ = room_with(3, length=2000)
    room.tick(301)
    assert (room.result["headline"], room.lineup) == ("NOBODY WINS", "CB")


def test_a_full_room_refuses_but_absentees_make_way():
    room, *people = room_with(128)
    with pytest.raises(Refusal, match="full"):
        room.enter()
    room.close_tab(people[-1])
    room.tick(50)
    assert room.enter() in room.roster.queue()


@pytest.mark.parametrize("cause", ["leave", "remove", "close", "drop", "idle"])
def test_after_15_s_a_forfeit_is_a_win_whatever_its_cause(cause):
    room, a, b, _ = room_with(3, length=900)
    room.act(a, "series", 1)
    room.reach("playing"), room.tick(150, active=[a, b])
    {
        "leave": lambda: room.act(b, "leave"),
        "remove": lambda: room.act(a, "remove", b.id),
        "close": lambda: room.close_tab(b),
        "drop": lambda: room.drop(b),
        "idle": lambda: room.tick(300, active=[a]),
    }[cause]()
    room.reach("result")
    assert (room.result["tally"], room.result["champion"]["name"]) == ([1, 0], "A")
    assert room.saves[0].outcome.win_counts


def test_a_round_that_ends_in_its_countdown_leaves_no_standing():
    room, a, _ = room_with(2)
    room.tick(5), room.act(a, "leave")
    assert (room.result["winner"], room.view["standings"]) == (1, [])
