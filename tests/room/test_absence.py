"""Pauses, dropped links and closed tabs."""

import pytest

from game import Refusal
from rooms import room_with


def in_play(people, ticks=200):
    room, *visitors = room_with(people, length=900)
    room.reach("playing")
    room.room.steer(visitors[0], "U")
    room.tick(ticks, active=visitors)
    return room, *visitors


def test_a_lone_round_pauses_for_as_long_as_wanted_and_resumes_with_a_count():
    room, a = in_play(1)
    room.act(a, "pause")
    room.tick(5000)
    assert (room.phase, room.view["pause"]) == ("playing", {"cause": "player", "seconds": None})
    room.act(a, "resume")
    assert room.view["pause"] == {"cause": "resuming", "seconds": 3}
    room.tick(30)
    assert (room.room.play.clock, room.view["pause"]) == (200, None)
    room.tick()
    assert room.room.play.clock == 201


def test_a_duel_cannot_be_paused():
    room, a, _ = in_play(2)
    with pytest.raises(Refusal):
        room.act(a, "pause")


def test_pauses_keep_a_visitor_waiting_for_15_s_in_all():
    room, a = in_play(1)
    room.enter()
    room.act(a, "pause")
    room.tick(70)
    assert room.you(a)["status"] == "Paused. It makes way for a duel in 8 s"
    room.act(a, "resume")
    room.tick(40)
    room.act(a, "pause")
    assert room.reach("lobby") == 50
    room.reach("countdown")
    assert len(room.saves) == 1
    assert a.notice == "Others were waiting, so your paused round was saved and ended."


def test_no_pause_is_offered_that_would_end_the_round_without_warning():
    room, a = in_play(1)
    room.enter()
    room.act(a, "pause")
    room.tick(120)
    room.act(a, "resume")
    room.tick(40)
    with pytest.raises(Refusal):
        room.act(a, "pause")


def test_a_paused_round_outlasts_a_phone_that_is_put_away():
    room, a = in_play(1)
    room.act(a, "pause")
    room.drop(a)
    room.tick(2000)
    room.come_back(a)
    assert "resume" in room.you(a)["actions"]


def test_an_accident_pauses_the_round_for_everyone_but_only_once_for_each():
    room, a, b = in_play(2)
    room.drop(a)
    room.tick(140)
    assert room.view["pause"] == {"cause": "connection", "seconds": 1}
    assert room.you(b)["status"] == "A: Reconnecting… 1 s"
    room.come_back(a)
    room.tick(40)
    assert room.room.play.clock == 210
    room.drop(a)
    assert (room.reach("result"), room.room.play.clock) == (50, 260)


def test_a_failed_link_forfeits_after_15_s_which_is_no_counted_win_and_is_explained():
    room, a, _ = in_play(2)
    room.drop(a)
    assert room.reach("result") == 150
    assert [room.result[key] for key in ("reason", "winner", "tally")] == ["dropped", 1, [0, 0]]
    room.tick(300)
    room.come_back(a)
    assert a.notice == (
        "You were away for too long, so you were out of the round. B won, 0 to 0. "
        "B leads the room now. Your place was given up while you were away."
    )


def test_a_solo_player_who_comes_back_late_is_told_how_the_round_ended():
    room, a = in_play(1)
    room.drop(a)
    room.tick(1000)
    room.come_back(a)
    assert a.notice.endswith("out of the round. A scored 0.")
    assert (room.you(a)["screen"], len(room.saves)) == ("result", 1)


def test_after_5_s_the_others_may_end_the_wait():
    room, a, b, c = in_play(3)
    room.drop(a)
    room.tick(49)
    with pytest.raises(Refusal):
        room.act(b, "stop-waiting")
    room.tick()
    assert "stop-waiting" not in room.you(c)["actions"]
    room.act(b, "stop-waiting")
    assert (room.result["winner"], room.lineup) == (1, "CB A")


def test_closing_the_tab_does_not_pause_and_loses_after_5_s():
    room, a, _ = in_play(2)
    room.close_tab(a)
    room.tick(49)
    assert (room.room.play.clock, room.room.play.inputs[0]) == (249, "stop")
    room.come_back(a)
    room.close_tab(a)
    assert (room.reach("result"), room.result["tally"]) == (50, [0, 1])


@pytest.mark.parametrize("returns, winner", [(True, 0), (False, None)])
def test_someone_absent_never_wins(returns, winner):
    room, a, b = in_play(2)
    room.close_tab(a)
    room.tick(20)
    room.act(b, "leave")
    room.tick(10)
    if returns:
        room.come_back(a)
    room.reach("result")
    assert room.result["winner"] == winner


def test_if_both_stay_away_nobody_wins():
    room, a, b = in_play(2)
    room.drop(a)
    room.tick(20)
    room.drop(b)
    room.reach("result")
    assert room.result["headline"] == "NOBODY WINS"


@pytest.mark.parametrize("returns, winner", [(True, 0), (False, 1)])
def test_a_leader_who_reloads_at_the_whistle_wins_only_by_coming_back(returns, winner):
    room, a, _ = in_play(2, ticks=895)
    room.room.play.round.players[0].score = 99
    room.close_tab(a)
    room.tick(30)
    if returns:
        room.come_back(a)
    room.reach("result")
    assert (room.room.play.clock, room.result["winner"]) == (900, winner)


def test_when_everyone_is_cut_off_every_place_is_kept():
    room, *everyone = room_with(4)
    room.finish(1, 0)
    room.drop(*everyone)
    room.tick(2000)
    for visitor in reversed(everyone):
        room.come_back(visitor)
        room.tick(30)
    assert room.lineup == "AC DB"


def test_an_absent_player_holds_others_up_for_15_s_and_gets_a_free_seat_back():
    room, a = room_with(1)
    room.drop(a)
    room.enter()
    room.tick(149)
    assert room.lineup == "AB"
    room.tick()
    assert room.lineup == "-B"
    room.come_back(a)
    assert room.lineup == "AB"


def test_absentees_are_forgotten():
    room, a, b = room_with(2)
    room.close_tab(a), room.drop(b)
    room.tick(50)
    assert room.roster.visitors == [b]
    room.tick(2950)
    assert room.roster.visitors == []


def test_a_new_connection_does_not_inherit_a_held_key():
    room, a, _ = in_play(2)
    room.come_back(a)
    room.tick()
    assert room.room.play.inputs[0] == "stop"
