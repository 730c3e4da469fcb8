"""The second rule: a round starts as soon as its seats are filled and all are ready."""

import json

import pytest

from game import AWAY, BUSY, LOOKING, Claim, Refusal, Role, parse_hello
from rooms import Driver, pages, room_with


@pytest.mark.parametrize("people", [2, 3, 8])
def test_a_round_starts_at_the_last_press_of_ready(people):
    room, *others, last = pages(people)
    assert all(room.you(each)["actions"][0] == "rematch" for each in (*others, last))
    room.press_ready(*others), room.tick(50)
    assert room.phase == "lobby"
    room.press_ready(last)
    assert room.reach("countdown") == 1


def test_it_waits_for_as_long_as_one_is_not_ready_and_says_who():
    room, a, b, c = pages(3)
    room.press_ready(a, b)
    assert room.stays_put()
    assert [each["rematch"] for each in room.view["people"]] == [True, True, False]
    assert [room.you(each)["status"] for each in (a, c)] == ["Waiting for C…", "A and B are ready."]
    assert ["rematch" in room.you(each)["actions"] for each in (a, c)] == [False, True]


@pytest.mark.parametrize("how, ticks", [("watches", 1), ("closes the tab", 50), ("drops", 200)])
def test_it_starts_once_the_one_who_was_not_ready_has_gone(how, ticks):
    room, a, b, c = pages(3)
    room.press_ready(a, b)
    {
        "watches": lambda: room.act(c, "leave"),
        "closes the tab": lambda: room.close_tab(c),
        "drops": lambda: room.drop(c),
    }[how]()
    assert (room.reach("countdown"), room.playing()) == (ticks, [a, b])


@pytest.mark.parametrize("attention", [AWAY, BUSY])
def test_someone_hidden_or_busy_is_called_and_is_not_ready_until_they_look(attention):
    room, a, b = room_with(2)
    room.attend(b, attention)
    assert room.stays_put()
    assert (room.you(a)["status"], room.you(b)["called"]) == ("Waiting for B…", True)
    room.attend(b, LOOKING)
    assert room.reach("countdown") == 1


def test_someone_who_asked_for_a_rematch_and_hid_is_called_once_the_other_is_ready():
    room, a, b = room_with(2)
    room.finish(1, 0), room.press_ready(a), room.attend(a, AWAY)
    assert not room.you(a)["called"]
    room.press_ready(b)
    assert room.stays_put() and room.you(a)["called"]


def test_someone_who_is_looking_is_not_called_though_the_other_is_ready():
    room, a, b = pages(2)
    room.press_ready(a)
    assert (room.you(b)["status"], room.you(b)["called"]) == ("Starting in 10 s", False)


def test_looking_is_not_pressing_ready():
    room, a, b = room_with(2)
    room.finish(1, 0), room.press_ready(a), room.attend(b, AWAY), room.attend(b, LOOKING)
    assert room.stays_put()
    assert [(it["ready"], it["rematch"]) for it in room.view["people"]] == [(1, 1), (1, 0)]


def test_ready_outlasts_a_reload_which_is_waited_for():
    room, a, b = room_with(2)
    room.finish(1, 0), room.press_ready(a), room.close_tab(a), room.press_ready(b), room.tick(40)
    assert (room.phase, room.you(b)["status"]) == ("result", "Waiting for A to come back…")
    room.come_back(a)
    assert room.reach("countdown") == 1


@pytest.mark.parametrize("people, series", [(1, 0), (2, 0), (2, 3), (3, 3)])
def test_a_round_uses_ready_up_so_nothing_follows_a_result_unasked(people, series):
    room, a, *_ = room_with(people)
    room.act(a, "series", series), room.finish(*range(people))
    assert room.stays_put() and room.you(a)["screen"] == "result"
    assert not any(each["rematch"] for each in room.view["people"])


def test_a_rematch_needs_both_and_keeps_only_the_tally():
    room, a, b = room_with(2)
    room.finish(9, 3)
    old = room.play.round
    room.press_ready(a, a)
    assert room.stays_put()
    assert (room.lineup, room.you(b)["status"]) == ("AB", "A is ready.")
    room.press_ready(b), room.tick()
    new = room.play.round
    assert new.maze.layout != old.maze.layout
    assert [player.score for player in new.players] == [0, 0]
    assert room.finish(5, 1)["tally"] == [2, 0]


def test_only_someone_who_is_not_in_a_round_can_get_ready_for_the_next():
    room, a, b = room_with(2)
    room.reach("playing")
    room.press_ready(c := room.open_page())
    with pytest.raises(Refusal, match="cannot be done now"):
        room.press_ready(a)
    room.finish(1, 0), room.press_ready(a, b), room.tick()
    assert room.playing() == [a, b, c]


def test_a_ninth_is_not_waited_for():
    room, *everyone = pages(9)
    room.press_ready(*everyone[:8])
    assert room.reach("countdown") == 1


@pytest.mark.parametrize(
    "fields, starts_in",
    [
        ({}, 0),
        ({"ready": True}, 10),
        ({"ready": False, "why": "new"}, 10),
        ({"ready": False}, None),
    ],
)
def test_a_hello_is_ready_only_if_it_has_no_ready_field(fields, starts_in):
    room, _ = room_with(1)
    room.arrive(parse_hello(json.dumps({"type": "hello", "version": 1, **fields})))
    assert room.view["starts_in"] == starts_in


def test_whoever_is_handed_the_controls_is_not_ready():
    room, a, _, _ = room_with(3)
    room.hand_over(a, Claim("new", "D"))
    assert room.stays_put() and room.you(a)["status"] == "B and C are ready."


def test_alone_start_solo_is_the_main_button_and_starts_at_once():
    room, a = pages(1)
    assert room.you(a)["actions"][:4] == ["solo", "cpu", "mode", "wait"]
    room.act(a, "solo")
    assert (room.reach("countdown"), room.play.kind) == (1, "solo")


def test_alone_rematch_is_the_main_button_and_starts_at_once():
    room, a = room_with(1)
    room.finish(3)
    assert room.you(a)["actions"][0] == "rematch"
    room.press_ready(a)
    assert (room.reach("countdown"), room.play.kind) == (1, "solo")


def test_a_rematch_is_not_taken_for_a_solo_round_when_the_rival_goes():
    room, a, b = room_with(2)
    room.finish(1, 0), room.press_ready(a), room.act(b, "leave")
    assert room.stays_put() and room.you(a)["actions"][0] == "solo"


def test_a_program_that_sets_four_seats_gets_a_round_once_four_have_come_and_no_count_before():
    room = Driver()
    room.act(first := room.enter(role=Role.PROGRAM), "seats", 4)
    for come in range(1, 4):
        assert room.stays_put()
        assert room.view["seats"] == [*range(1, come + 1), *[None] * (4 - come)]
        assert come == 1 or room.you(first)["status"] == "Waiting for more players…"
        room.enter(role=Role.PROGRAM)
    assert (room.reach("countdown"), len(room.playing())) == (1, 4)


def test_the_seats_that_are_set_are_the_fewest_that_play_and_not_the_most():
    room, a, *_ = room_with(5)
    room.act(a, "seats", 3), room.tick()
    assert len(room.playing()) == 5


def test_installed_programs_still_find_everyone_and_a_free_seat_as_null():
    room, a = room_with(1)
    assert (room.view["everyone"], room.view["seats"]) == (True, [a.id, None])
    room.act(a, "cpu", "easy")
    assert room.view["seats"] == [a.id, None]
