"""Modes that are for fewer players than the room can seat."""

import pytest

from game import Refusal
from rooms import room_with


def test_daily_is_90_s_on_the_maze_of_the_day_on_which_it_began():
    room, a = room_with(1)
    room.act(a, "mode", "daily")
    assert "cpu" not in room.you(a)["actions"]
    room.act(a, "solo")
    room.tick()
    room.today = 20270101
    room.finish(5)
    match = room.saves[0].play.match
    assert (match.seed, match.rules.round_ticks) == (20261231, 900)


def test_a_mode_with_no_room_for_a_newcomer_gives_way_to_classic_and_says_so():
    room, a = room_with(1)
    room.act(a, "mode", "daily")
    room.enter()
    assert (room.view["mode"], "daily" in room.you(a)["modes"]) == ("classic", False)
    assert a.notice == "Daily has no room for you all, so Classic is next."
    with pytest.raises(Refusal, match="no room"):
        room.act(a, "mode", "daily")


def test_in_arcade_one_plays_on_when_the_other_leaves_and_nobody_wins():
    room, a, b = room_with(2)
    room.act(a, "mode", "arcade")
    room.reach("playing")
    room.act(b, "leave")
    room.tick(20)
    assert room.room.playing() == [a]
    room.reach("result")
    assert (room.result["headline"], room.result["winner"]) == ("YOUR SCORE", None)
