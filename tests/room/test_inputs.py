"""When an input applies, however it is stamped."""

import random

from game import NEIGHBOURS, STEERS
from rooms import room_with


def applied(*inputs, ticks=5):
    """The steers of the next ticks, from tick 11 on, after these (steer, stamp) arrive at once."""
    room, one, _ = room_with(2)
    room.reach("playing")
    room.tick(10)
    for arguments in inputs:
        room.steer(one, *arguments)
    return [room.tick() or room.play.inputs[0] for _ in range(ticks)]


def test_an_input_applies_at_its_stamp():
    assert applied(("R", 13)) == ["stop", "stop", "R", "R", "R"]


def test_a_late_or_unstamped_input_applies_at_the_very_next_tick():
    assert applied(("R", 2))[0] == applied(("R",))[0] == "R"


def test_a_tap_shorter_than_a_tick_moves_one_tile():
    assert applied(("R", 11), ("stop", 11)) == ["R", "stop", "stop", "stop", "stop"]


def test_two_taps_in_one_tick_both_count_in_order():
    taps = [("R",), ("stop",), ("D",), ("stop",)]
    assert applied(*taps) == ["R", "D", "stop", "stop", "stop"]


def test_repeating_a_held_direction_builds_no_backlog():
    assert applied(*[("R",)] * 50, ("D",))[:2] == ["R", "D"]


def test_a_far_future_stamp_is_bounded_and_blocks_nothing():
    assert applied(("R", 10**30), ticks=11)[-2:] == ["stop", "R"]
    assert applied(("R", 10**30), ("D",), ticks=12) == ["D"] * 12


def test_a_burst_settles_on_its_last_input_within_four_ticks():
    assert applied(*[(steer,) for steer in "URDL" * 30], ("stop",))[3:] == ["stop"] * 2


def test_no_flood_of_inputs_moves_a_player_faster_or_grows_the_plan():
    room, one, _ = room_with(2, length=200)
    room.reach("playing")
    rng, player = random.Random(1), room.play.round.players[0]
    while room.phase == "playing":
        for _ in range(50):
            room.steer(one, rng.choice(STEERS), room.play.clock + rng.randint(-20, 20))
        was = player.tile
        room.tick()
        respawned = room.play.clock == player.out_until
        assert respawned or player.tile in (was, *NEIGHBOURS[was].values())
        assert len(room.play.plans[one].changes) <= 15
