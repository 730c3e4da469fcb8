"""Pauses, dropped links and closed tabs."""

import pytest

from game import Claim, Hello, Refusal, Signal
from rooms import key_of, room_with


def in_play(people, ticks=200):
    room, *visitors = room_with(people, length=900)
    room.reach("playing")
    room.steer(visitors[0], "U")
    room.tick(ticks)
    return room, *visitors


def test_a_lone_round_pauses_for_as_long_as_wanted_and_resumes_with_a_count():
    room, a = in_play(1)
    room.act(a, "pause")
    room.tick(5000)
    assert (room.phase, room.view["pause"]) == ("playing", {"cause": "player", "seconds": None})
    room.act(a, "resume")
    assert room.view["pause"] == {"cause": "resuming", "seconds": 3}
    room.tick(29)
    assert room.play.clock == 200
    room.tick()
    assert (room.play.clock, room.view["pause"]) == (201, None)


def test_play_goes_on_one_second_after_a_failed_link_is_back():
    room, a, _ = in_play(2)
    room.drop(a), room.tick(100), room.come_back(a)
    assert room.view["pause"] == {"cause": "resuming", "seconds": 1}
    room.tick(9)
    assert room.play.clock == 200
    room.tick()
    assert (room.play.clock, room.view["pause"]) == (201, None)


def test_a_duel_cannot_be_paused():
    room, a, _ = in_play(2)
    with pytest.raises(Refusal):
        room.act(a, "pause")


def test_pauses_keep_a_visitor_waiting_for_20_s_in_all_with_their_counts_to_resume():
    room, a = in_play(1)
    room.enter()
    room.act(a, "pause")
    room.tick(70)
    assert room.you(a)["status"] == "Paused. It makes way for others in 10 s"
    room.act(a, "resume")
    room.tick(40)
    room.act(a, "pause")
    assert room.reach("lobby") == 200 - (70 + 30) - 30
    assert len(room.saves) == 1
    assert room.notice(a) == "Others were waiting, so your paused round has ended."


def test_no_pause_is_offered_that_would_end_the_round_without_warning():
    room, a = in_play(1)
    room.enter()
    room.act(a, "pause")
    room.tick(140)
    room.act(a, "resume")
    room.tick(40)
    with pytest.raises(Refusal):
        room.act(a, "pause")


def test_a_page_is_told_at_once_that_it_has_no_time_left_to_pause():
    room, a, _ = in_play(2)
    room.act(a, "unplugged"), room.tick(155), room.act(a, "resume"), room.tick(14)
    assert "unplugged" in room.you(a)["actions"]
    assert Signal.CHANGED in room.room.tick() and "unplugged" not in room.you(a)["actions"]


def test_a_paused_round_outlasts_a_phone_that_is_put_away():
    room, a = in_play(1)
    room.act(a, "pause")
    room.drop(a)
    room.tick(2000)
    room.come_back(a)
    assert "resume" in room.you(a)["actions"]


def test_each_player_has_20_s_of_waiting_over_any_number_of_failures():
    room, a, b = in_play(2)
    for _ in range(3):
        room.drop(a), room.tick(50), room.come_back(a), room.tick(40)
    room.drop(b), room.tick(190), room.come_back(b), room.tick(40)
    assert room.play.clock == 324
    room.drop(a)
    assert room.view["pause"] == {"cause": "connection", "seconds": 2}
    assert room.you(b)["status"] == "A: Reconnecting… 2 s"
    assert (room.reach("result"), room.play.clock) == (200 - 3 * (50 + 10), 324)


@pytest.mark.parametrize("unplugged_for", [0, 1, 25, 400])
def test_unplugging_again_and_again_keeps_a_rival_20_s_in_all(unplugged_for):
    room, a, _ = in_play(2)
    began = room.room.now
    for _ in range(100):
        if "unplugged" in room.you(a)["actions"]:
            room.act(a, "unplugged"), room.tick(unplugged_for), room.act(a, "resume")
        room.tick(5)
    waited = (room.room.now - began) - (room.play.clock - 200)
    assert 200 - 30 <= waited <= 200
    assert (room.view["pause"], room.play.forfeits) == (None, {})
    with pytest.raises(Refusal):
        room.act(a, "unplugged")


def test_nobody_pays_for_the_time_that_another_is_cut_off():
    room, a, b, _ = in_play(3)
    room.drop(a, b), room.tick(20), room.come_back(a), room.tick(170), room.come_back(b)
    room.tick(40), room.drop(a)
    assert room.view["pause"] == {"cause": "connection", "seconds": 20 - 2 - 1}


def test_a_link_that_flaps_cannot_hold_a_round_for_ever():
    room, a, _ = in_play(2)
    for _ in range(200):
        room.drop(a), room.come_back(a), room.tick()
    assert not room.result
    room.drop(a)
    assert room.result["reason"] == "dropped"


def test_the_next_round_brings_a_new_20_s():
    room, a, b = in_play(2)
    room.drop(a), room.tick(150), room.come_back(a)
    room.finish(1, 0), room.act(a, "rematch"), room.act(b, "rematch"), room.reach("playing")
    room.drop(a)
    assert room.reach("result") == 200


def test_a_failed_link_at_89_s_gives_a_win_that_counts_and_one_true_sentence():
    room, a, b = in_play(2, ticks=890)
    room.act(a, "series", 1)
    room.drop(a)
    assert room.reach("result") == 200
    assert [room.result[key] for key in ("reason", "winner", "tally")] == ["dropped", 1, [0, 1]]
    room.tick(300)
    room.come_back(a)
    assert room.notice(a) == "You were away for too long, so you were out of the round."
    assert (room.view["leader"], room.lineup) == (b.id, "AB")


@pytest.mark.parametrize("ticks, phase", [(2999, "playing"), (3000, "result")])
def test_with_nobody_kept_waiting_a_round_waits_five_minutes(ticks, phase):
    room, a = in_play(1)
    room.enter(watch=True), room.enter_tv()
    room.drop(a)
    room.tick(ticks)
    assert (room.phase, room.play.clock) == (phase, 200)


def test_the_20_s_begin_when_someone_is_kept_waiting():
    room, a = in_play(1)
    room.drop(a)
    room.tick(1000)
    room.enter()
    room.tick(199)
    assert not room.saves
    room.tick()
    assert len(room.saves) == 1


def test_closing_the_tab_does_not_pause_and_loses_after_5_s():
    room, a, _ = in_play(2)
    room.close_tab(a)
    room.tick(49)
    assert (room.play.clock, room.play.inputs[0]) == (249, "stop")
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
    room.tick(3000)
    assert room.result["headline"] == "NOBODY WINS"


@pytest.mark.parametrize("returns, winner", [(True, 0), (False, 1)])
def test_a_leader_who_reloads_at_the_whistle_wins_only_by_coming_back(returns, winner):
    room, a, _ = in_play(2, ticks=895)
    room.play.round.players[0].score = 99
    room.close_tab(a)
    room.tick(30)
    if returns:
        room.come_back(a)
    room.reach("result")
    assert (room.play.clock, room.result["winner"]) == (900, winner)


def test_when_everyone_is_cut_off_every_place_is_kept():
    room, *everyone = room_with(10)
    room.finish(*range(8))
    room.drop(*everyone)
    room.tick(2000)
    for visitor in reversed(everyone):
        room.come_back(visitor)
        room.tick(30)
    assert room.lineup == "ABCDEFIJ GH"


def test_an_absent_player_holds_others_up_for_20_s_and_gets_a_free_seat_back():
    room, a = room_with(1)
    room.drop(a)
    room.enter()
    room.tick(199)
    assert room.lineup == "AB"
    room.tick()
    assert room.lineup == "B-"
    room.come_back(a)
    assert room.lineup == "AB"


def test_someone_absent_is_skipped_and_keeps_their_wins_and_their_way_in():
    room, a, b, _ = room_with(3)
    room.finish(0, 1, 0), room.act(a, "lock", True), room.close_tab(b), room.tick(50)
    for _ in range(40):
        room.finish(1, 0)
        assert b not in room.play.players
    assert room.room.now > room.room.room_rules.memory_ticks
    assert room.enter(name="B") is b
    assert (room.lineup, room.view["people"][1]["wins"]) == ("ABC", 1)


def test_someone_who_comes_back_during_a_round_plays_the_next():
    room, a, b, c = room_with(3)
    room.close_tab(a), room.reach("playing"), room.come_back(a)
    assert (room.playing(), room.lineup) == ([b, c], "ABC")
    assert room.you(a)["status"] == "Watching. You play next."


def test_a_room_is_forgotten_5_s_after_the_last_page_closes_or_five_minutes_after_a_failure():
    room, a, b = room_with(2)
    room.close_tab(a), room.close_tab(b)
    assert room.room.forgotten_at == 50
    room.come_back(b), room.drop(b)
    assert room.room.forgotten_at == 3000


def test_a_new_connection_does_not_inherit_a_held_key():
    room, a, _ = in_play(2)
    room.come_back(a)
    room.tick()
    assert room.play.inputs[0] == "stop"


def test_someone_who_has_moved_to_another_device_mid_round_is_waited_for_like_anyone():
    room, a, _ = in_play(2)
    room.arrive(Hello(key_of("phone"), Claim(code=room.people.link_for(a.person))))
    room.drop(a)
    assert room.view["pause"] == {"cause": "connection", "seconds": 20}
