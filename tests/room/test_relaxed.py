"""The relaxed pace."""

import pytest

import game
from rooms import room_with


def test_a_relaxed_round_lasts_as_many_seconds_and_only_its_own_ticker_steps_it():
    room, a = room_with(1, length=900)
    room.act(a, "relaxed", True), room.act(a, "solo"), room.tick(50)
    assert (room.play.clock, room.play.round.rules.round_ticks) == (-21, 630)
    for _ in range(21 + 630):
        room.apply(room.room.step(game.RELAXED_PACE))
    assert room.result["reason"] == "time"


@pytest.mark.parametrize("steps, tally", [(104, [0, 0]), (105, [1, 0])])
def test_a_relaxed_forfeit_counts_after_the_same_15_s(steps, tally):
    room, a = room_with(1, length=900)
    room.act(a, "relaxed", True)
    b = room.enter()
    room.reach("countdown")
    for _ in range(21 + steps):
        room.apply(room.room.step(game.RELAXED_PACE))
    room.act(b, "leave")
    assert room.result["tally"] == tally


def test_what_players_are_told_in_seconds_is_as_long_when_relaxed():
    rules = game.Rules().relaxed()
    ticks = rules.round_ticks, rules.countdown_ticks, rules.curse_ticks, rules.longest_ticks
    assert [each / rules.pace for each in ticks] == [90, 3, 15, 3600]
