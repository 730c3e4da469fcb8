"""The first rule: everyone who is here plays the next round, unless they choose to watch."""

from collections import Counter

import pytest

from game import AWAY, BUSY, MAX_ROOM_VISITORS, Refusal
from rooms import pages, room_with


@pytest.mark.parametrize("people", range(2, 9))
def test_everyone_who_is_here_plays(people):
    room, *everyone = room_with(people)
    room.tick()
    assert (room.playing(), room.view["queue"]) == (everyone, [])


@pytest.mark.parametrize("phase", ["lobby", "countdown", "playing", "result"])
def test_a_third_plays_the_next_round_whenever_they_come(phase):
    room, a, b = pages(2)
    room.reach(phase)
    c = room.open_page()
    assert room.lineup == "ABC"
    if room.playing():
        assert (room.playing(), room.you(c)["status"]) == ([a, b], "Watching. You play next.")
        room.reach("result")
    room.begin()
    assert room.playing() == [a, b, c]


def test_winning_or_losing_moves_nobody():
    room, *_ = room_with(3)
    for scores in [(9, 0, 0)] * 4 + [(0, 9, 0), (4, 4, 4)]:
        assert room.finish(*scores) and room.lineup == "ABC"


def test_someone_who_never_steers_plays_to_the_end_though_others_wait():
    room, *everyone = room_with(9, length=900)
    room.reach("result")
    assert (room.result["reason"], room.result["forfeited"]) == ("time", [])
    assert room.play.players == everyone[:8]


def test_someone_who_watches_is_not_waited_for_and_plays_once_they_join_in():
    room, a, b = room_with(2)
    room.finish(1, 0)
    c = room.open_page(watch=True)
    assert (room.lineup, room.you(c)["status"]) == ("AB", "Watching.")
    assert room.you(c)["actions"] == ["queue"]
    room.finish(1, 0), room.act(a, "leave")
    assert room.lineup == "B-"
    room.act(c, "queue"), room.press_ready(b), room.tick()
    assert room.playing() == [b, c]


def test_a_watcher_can_neither_steer_nor_choose():
    room, *_ = room_with(2)
    c = room.enter(watch=True)
    with pytest.raises(Refusal, match="seated"):
        room.act(c, "mode", "tag")
    room.reach("playing")
    room.steer(c, "R")
    room.tick()
    assert room.play.inputs == ["stop", "stop"]


@pytest.mark.parametrize("attention", [AWAY, BUSY])
def test_a_page_that_is_hidden_or_busy_is_still_here(attention):
    room, a, b, c = pages(3)
    room.attend(c, attention), room.tick(4000), room.act(a, "start"), room.tick()
    assert room.playing() == [a, b, c]


@pytest.mark.parametrize("ticks, players", [(49, 3), (50, 2)])
def test_a_page_that_is_reloading_is_still_here_for_5_s(ticks, players):
    room, a, b, c = pages(3)
    room.close_tab(c), room.tick(ticks), room.act(a, "start")
    room.apply(room.room.state.step())
    assert room.playing() == [a, b, c][:players]


def test_past_eight_those_who_have_just_played_go_to_the_back():
    room, *_, i, _ = room_with(10)
    assert room.lineup == "ABCDEFGH IJ"
    assert "Only 8 can play at once, so you sit the next round out." in room.you(i)["status"]
    lineups = [room.finish(*range(8, 0, -1)) and room.lineup for _ in range(3)]
    assert lineups == ["ABCDEFIJ GH", "ABCDGHIJ EF", "ABEFGHIJ CD"]


def test_a_ninth_who_comes_during_a_round_or_its_result_goes_ahead_of_its_players():
    room, *_ = room_with(8)
    room.reach("playing"), room.enter()
    assert room.lineup == "ABCDEFGI H"
    room.finish(*range(8)), room.enter()
    assert room.lineup == "ABCDEFIJ GH"


def test_watching_for_a_moment_does_not_jump_the_line():
    room, *_, h, _ = room_with(9)
    room.finish(*range(8)), room.act(h, "leave"), room.act(h, "queue")
    assert room.lineup == "ABCDEFGI H"


@pytest.mark.parametrize("people, longest", [(9, 1), (13, 1), (16, 1), (17, 2)])
def test_up_to_sixteen_nobody_sits_out_two_rounds_running(people, longest):
    (room, *everyone), sat_out, waits = room_with(people), Counter(), []
    for _ in range(people):
        room.finish(*range(8))
        resting = [each for each in everyone if each not in room.play.players]
        sat_out = Counter({each: sat_out[each] + 1 for each in resting})
        waits += sat_out.values()
    assert max(waits) == longest


def test_a_reload_neither_loses_a_place_in_the_line_nor_jumps_it():
    room, *_, g, _, i, _ = room_with(10)
    room.finish(*range(8))
    room.close_tab(g), room.close_tab(i), room.tick(30), room.come_back(g, i)
    assert room.lineup == "ABCDEFIJ GH"


def test_someone_who_has_gone_is_skipped_and_keeps_their_turn():
    room, a, *_ = pages(9)
    room.close_tab(a), room.tick(50)
    assert room.lineup == "BCDEFGHI"
    room.finish(*range(8)), room.come_back(a)
    assert room.lineup == "ABCDEFGH I"


def test_a_person_keeps_their_look_and_no_two_in_a_round_share_one():
    room, a, *_ = pages(10)
    worn = {}
    for number in range(3):
        room.act(a, "start"), room.reach("playing")
        looks = [seat.look for seat in room.play.match.seats]
        assert sorted(looks) == list(range(8))
        kept = sum(worn.get(m, look) == look for m, look in zip(room.playing(), looks, strict=True))
        assert kept >= 6 or number > 1
        worn |= dict(zip(room.playing(), looks, strict=True))
        room.finish(*range(8, 0, -1))
    room, a, b, c = pages(3)
    room.act(a, "leave"), room.act(a, "queue"), room.act(a, "start"), room.tick()
    assert [room.room.look_of(member) for member in (a, b, c)] == [0, 1, 2]


def test_a_full_room_refuses_but_absentees_make_way():
    room, *people = room_with(MAX_ROOM_VISITORS)
    with pytest.raises(Refusal, match="full"):
        room.enter()
    room.close_tab(people[-1])
    room.tick(50)
    assert room.enter() in room.roster.queue()


def test_a_full_room_does_not_forget_someone_for_whom_a_round_is_waiting():
    room, a, *_ = room_with(MAX_ROOM_VISITORS)
    room.reach("playing"), room.drop(a)
    with pytest.raises(Refusal, match="full"):
        room.enter()
    room.reach("result")
    assert room.result["forfeited"] == [0]
