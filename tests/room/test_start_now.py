"""The third rule: Start now does not wait."""

import pytest

from game import AWAY, BUSY, Refusal, Role
from rooms import pages, room_with


@pytest.mark.parametrize("starter", [0, 1])
@pytest.mark.parametrize("attention", [AWAY, BUSY])
def test_anyone_who_is_to_play_starts_it_with_nobody_ready_and_everyone_in_it(starter, attention):
    room, *everyone = pages(3)
    room.attend(everyone[2], attention), room.act(everyone[starter], "start")
    assert (room.reach("countdown"), room.playing()) == (1, everyone)


@pytest.mark.parametrize("how, players", [("hides", "ABC"), ("watches", "BC")])
def test_it_needs_nothing_of_the_leader(how, players):
    room, a, b, _ = pages(3)
    room.attend(a, AWAY) if how == "hides" else room.act(a, "leave")
    room.act(b, "start")
    assert (room.reach("countdown"), room.view["leader"]) == (1, a.id)
    assert [member.label for member in room.playing()] == list(players)


def test_of_those_who_watch_only_the_leader_may_start_it():
    room, a, b, c, d = pages(4)
    room.act(a, "leave"), room.act(d, "leave")
    with pytest.raises(Refusal, match="wants to play"):
        room.act(d, "start")
    room.act(a, "start"), room.tick()
    assert room.playing() == [b, c]


def test_it_does_not_wait_for_free_seats():
    room, a, *_ = pages(3)
    room.act(a, "seats", 4), room.act(a, "start")
    assert room.finish(1, 3, 2)["places"] == [3, 1, 2]


def test_it_does_not_wait_for_a_failed_link_which_would_pause_the_round():
    room, a, b, c = pages(3)
    room.drop(c), room.act(a, "start"), room.tick()
    assert (room.playing(), room.view["pause"]) == ([a, b], None)
    room.come_back(c)
    assert room.lineup == "ABC"


def test_ready_comes_before_it_among_the_actions():
    room, *everyone = pages(3)
    for actions in (room.you(each)["actions"] for each in everyone):
        assert actions[0] == "rematch" and "start" in actions


def after_c_never_steered():
    room, a, b, c = room_with(3)
    room.reach("playing"), room.steer(a, "R"), room.steer(b, "L"), room.steer(c, "stop")
    room.reach("result")
    return room, a, b, c


def test_whoever_never_steered_then_watches_until_they_join_in_again():
    room, a, b, c = after_c_never_steered()
    assert room.lineup == "ABC"
    room.act(a, "start"), room.tick()
    assert room.playing() == [a, b]
    assert (
        room.notice(c) == "You did not steer in your last round, so the others went on without you."
    )
    room.finish(1, 0), room.finish(1, 0)
    assert (room.lineup, room.you(c)["actions"]) == ("AB", ["queue"])
    room.act(c, "queue"), room.act(a, "start"), room.tick()
    assert (room.playing(), room.notice(c)) == ([a, b, c], "")


@pytest.mark.parametrize("press", ["rematch", "mode", "chat", "start"])
def test_any_press_since_keeps_them_in(press):
    room, a, b, c = after_c_never_steered()
    if press == "chat":
        room.room.say(c, "back now")
    else:
        room.act(c, press, "cursed" if press == "mode" else None)
    room.act(a, "start"), room.tick()
    assert room.playing() == [a, b, c]


@pytest.mark.parametrize("role, leader", [(Role.PLAYER, "C"), (Role.PROGRAM, "A")])
def test_a_leader_who_is_left_behind_passes_the_lead_to_a_person_who_plays(role, leader):
    room, a = room_with(1)
    if role is Role.PLAYER:
        room.enter(watch=True)
    players = [room.enter(role=role) for _ in range(2)]
    room.finish(0, 1, 2, idle=[a]), room.act(players[0], "start"), room.tick()
    assert (room.playing(), room.roster.leader.label) == (players, leader)


def test_a_reload_is_no_press():
    room, a, b, c = after_c_never_steered()
    room.close_tab(c), room.come_back(c), room.act(a, "start"), room.tick()
    assert room.playing() == [a, b]


def test_only_their_last_round_counts():
    room, a, b, c = after_c_never_steered()
    room.finish(1, 2, 3), room.act(a, "start"), room.tick()
    assert room.playing() == [a, b, c]


def test_a_round_that_ended_in_its_countdown_gave_nobody_a_chance_to_steer():
    room, a, b = room_with(2)
    room.tick(5), room.act(a, "leave"), room.act(a, "queue"), room.act(a, "start"), room.tick()
    assert room.playing() == [a, b]


def test_the_ninth_plays_in_place_of_someone_who_never_steered():
    room, a, b, *others = room_with(9)
    room.finish(*range(8), idle=[b]), room.act(a, "start"), room.tick()
    assert room.playing() == [a, *others]


def test_if_nobody_is_left_to_play_it_starts_nothing_then_or_later():
    room, a, b, c = room_with(3)
    room.act(a, "leave"), room.finish(0, 0, idle=[b, c]), room.act(a, "start"), room.act(b, "queue")
    assert room.stays_put() and room.lineup == "B-"
