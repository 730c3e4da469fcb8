"""CPUs are chosen, never inferred, and go with whoever chose them."""

import pytest

from game import Refusal, Role
from rooms import Driver, pages, room_with


def names(match):
    return [seat.name for seat in match.seats]


def test_play_the_cpu_starts_at_once_and_turns_it_on_until_start_solo():
    room, a = pages(1)
    room.act(a, "cpu", "hard")
    assert room.reach("countdown") == 1
    for _ in range(2):
        assert (room.finish(0, 0)["kind"], room.lineup) == ("cpu", "A*")
        assert room.stays_put() and room.you(a)["actions"][:2] == ["rematch", "solo"]
    room.act(a, "solo")
    assert [room.finish(0)["kind"] for _ in range(2)] == ["solo", "solo"]


def test_neither_free_seats_nor_a_level_bring_any():
    room, a, _ = pages(2)
    room.act(a, "seats", 4), room.act(a, "level", "hard"), room.act(a, "start")
    assert names(room.begin()) == ["A", "B"]


def test_the_last_round_having_had_one_does_not_bring_it_back():
    room, a = pages(1)
    room.act(a, "cpu", "easy"), room.finish(0, 0), room.act(a, "cpus", 0), room.press_ready(a)
    assert names(room.begin()) == ["A"]


def test_adding_one_takes_a_free_seat_or_else_adds_one_and_starts_nothing():
    room, a = pages(1)
    room.act(a, "wait")
    lineups = [room.act(a, "cpus", count) and room.lineup for count in (1, 2, 7, 0)]
    assert lineups == ["A*", "A**", "A*******", "A-"]
    room.act(a, "cpus", 1)
    assert room.stays_put()


def test_each_wears_its_number():
    room, a = pages(1)
    marks = [room.act(a, "cpus", n) and [cpu["mark"] for cpu in room.view["cpus"]] for n in (1, 3)]
    assert marks == [["C1"], ["C1", "C2", "C3"]]


def test_they_never_make_more_than_eight():
    room, a, *_ = pages(7)
    room.act(a, "cpus", 1)
    with pytest.raises(Refusal, match="room for 8"):
        room.act(a, "cpus", 2)
    assert room.lineup == "ABCDEFG*"


@pytest.mark.parametrize("action", [("cpus", 1), ("cpu", "easy"), ("level", "easy")])
def test_only_the_leader_or_a_lone_player_chooses_them(action):
    room, a, b = pages(2)
    room.act(a, "seats", 3)
    with pytest.raises(Refusal, match="cannot be done now"):
        room.act(b, *action)
    room.act(a, "leave"), room.act(b, *action)
    assert room.view["cpus"] or room.view["level"] == "easy"


def test_a_person_who_arrives_takes_ones_place():
    room, a = pages(1)
    room.act(a, "level", "hard"), room.act(a, "cpus", 2), room.begin(), room.open_page()
    room.finish(0, 0, 1)
    assert [cpu["label"] for cpu in room.view["cpus"]] == ["CPU (hard)"]
    assert names(room.begin()) == ["A", "B", "CPU (hard)"]
    assert [room.open_page() and room.lineup for _ in range(2)] == ["ABC", "ABCD"]


def test_cpus_fill_the_free_seats_for_the_rematch_too():
    room, a, _ = room_with(2)
    room.act(a, "seats", 4), room.act(a, "cpu", "hard")
    assert room.finish(0, 0, 0, 900)["headline"] == "PLAYER 4 WINS"
    assert names(room.begin()) == ["A", "B", "CPU 1 (hard)", "CPU 2 (hard)"]


@pytest.mark.parametrize("keeps_them, seats", [(None, 4), (True, 4), (False, 2)])
def test_they_stay_at_a_start_unless_it_says_not(keeps_them, seats):
    room, a, _ = room_with(2)
    room.act(a, "cpus", 2), room.finish(0, 0, 0, 1), room.act(a, "start", keeps_them)
    assert len(room.begin().seats) == seats


@pytest.mark.parametrize("chosen, level", [(None, "hard"), ("easy", "easy")])
def test_a_rematch_is_at_the_chosen_level_and_is_no_win_for_the_night(chosen, level):
    room, a = room_with(1)
    room.act(a, "cpu", "hard"), room.finish(900, 0), room.act(a, "rematch", chosen)
    assert room.finish(900, 0)["tally"] == [0, 0]
    assert room.play.match.seats[1].level == level
    assert room.view["people"][0]["wins"] == 0


def test_the_cpus_level_is_the_rooms_setting():
    room, a, b = room_with(2)
    room.act(a, "seats", 4)
    room.act(a, "cpu", "hard"), room.finish(0, 0, 0, 1)
    room.act(a, "rematch"), room.act(a, "level", "keen"), room.act(b, "rematch", "easy")
    room.tick()
    assert (room.view["level"], room.play.match.seats[-1].level) == ("keen", "keen")


def test_a_mode_with_no_cpu_rival_has_none_until_the_mode_changes_back():
    room, a = pages(1)
    room.act(a, "cpus", 1)
    assert [room.act(a, "mode", m) and room.lineup for m in ("arcade", "tag")] == ["A-", "A*"]


def test_a_room_remembers_their_level_but_neither_them_nor_their_seats():
    room, a = pages(1)
    room.act(a, "seats", 4), room.act(a, "cpu", "hard"), room.finish(0, 0, 0, 1)
    again = room.restarted()
    again.open_page()
    assert (again.lineup, again.view["level"], again.view["starts_in"]) == ("A-", "hard", 10)


def test_they_and_their_seats_outlast_a_reload_and_go_with_whoever_chose_them():
    room, a, _ = pages(2)
    room.act(a, "seats", 4), room.act(a, "cpus", 1)
    room.close_tab(a), room.tick(49), room.come_back(a)
    assert room.lineup == "AB*-"
    room.close_tab(a), room.tick(50)
    assert room.lineup == "B-"
    room.come_back(a)
    assert room.lineup == "AB"


def test_they_go_with_whoever_chose_them_at_a_big_screen_that_stays_on():
    room = Driver()
    tv = room.enter_tv()
    bo = room.add_companion(tv, "Bo")
    room.act(bo, "seats", 4), room.act(bo, "cpus", 1), room.apply(room.room.part(bo))
    room.open_page()
    assert room.lineup == "A-"


def test_a_program_gets_brawl_against_the_cpu_and_leaves_no_cpu_behind():
    room = Driver()
    bot = room.enter(role=Role.PROGRAM)
    room.act(bot, "wait"), room.act(bot, "mode", "brawl"), room.act(bot, "cpu", "easy")
    assert (room.finish(0, 0)["kind"], room.play.match.mode) == ("cpu", "brawl")
    room.act(bot, "leave"), room.close_tab(bot), room.enter()
    assert (room.lineup, room.reach("countdown"), room.play.kind) == ("B-", 100, "solo")


def test_playing_the_cpu_keeps_those_that_were_added_and_setting_the_seats_does_not():
    room, a = room_with(1)
    room.attend(a, "busy"), room.act(a, "cpus", 3), room.act(a, "cpu", "hard")
    assert len(room.finish(0, 0, 0, 0)["scores"]) == 4
    room.act(a, "seats", 3)
    assert room.lineup == "A--"
