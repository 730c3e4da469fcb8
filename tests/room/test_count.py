"""The fourth rule: one count, of 10 s, for a newcomer to a room of one or two."""

import pytest

from game import AWAY, BUSY, LOOKING, Claim, Role
from rooms import Driver, pages, room_with


def test_a_lone_player_starts_after_10_s_and_a_3_s_countdown():
    room, a = room_with(1)
    room.tick(30)
    assert (room.view["starts_in"], room.you(a)["status"]) == (7, "Solo starts in 7 s")
    assert [room.reach(phase) for phase in ("countdown", "playing", "result")] == [70, 30, 50]
    assert room.result["headline"] == "YOUR SCORE"
    room.tick(1000)
    assert room.phase == "result"


def test_two_start_with_no_press_10_s_after_the_second_comes():
    room, a = pages(1)
    room.tick(70)
    b = room.open_page()
    assert room.you(a)["status"] == "Starting in 10 s"
    assert (room.reach("countdown"), room.playing()) == (100, [a, b])


def test_one_of_two_pressing_ready_leaves_it_running():
    room, a, _ = pages(2)
    room.tick(40), room.press_ready(a)
    assert room.reach("countdown") == 60


def test_a_third_who_is_to_play_stops_it_and_a_watcher_does_not():
    room, *_ = pages(2)
    room.tick(40)
    c = room.open_page(watch=True)
    assert room.view["starts_in"] == 6
    room.act(c, "queue")
    assert room.stays_put()
    room.act(c, "leave")
    assert room.reach("countdown") == 100


def test_it_runs_for_a_newcomer_who_joins_someone_who_has_played():
    room, a = pages(1)
    room.finish(0)
    assert room.stays_put()
    b = room.open_page()
    assert (room.reach("countdown"), room.playing()) == (100, [a, b])
    room.finish(1, 0)
    assert room.stays_put()


def test_waiting_for_a_friend_stops_it_until_one_comes():
    room, a = pages(1)
    room.act(a, "wait")
    assert room.stays_put() and room.you(a)["status"] == "Waiting for a friend…"
    assert "wait" not in room.you(a)["actions"]
    room.open_page()
    assert (room.reach("countdown"), room.play.kind) == (100, "duel")


def test_two_who_have_both_chosen_to_wait_have_none():
    room, a, b = pages(2)
    room.act(a, "wait"), room.act(b, "wait")
    assert room.stays_put()


def test_a_programs_wait_counts_only_while_it_is_alone():
    room = Driver()
    room.act(room.enter(role=Role.PROGRAM), "wait")
    assert room.stays_put()
    room.act(room.open_page(), "wait")
    assert room.reach("countdown") == 100


@pytest.mark.parametrize("people", [1, 2])
def test_there_is_none_while_there_is_a_big_screen_even_one_that_is_reloading(people):
    room, *_ = pages(people)
    tv = room.enter_tv()
    assert room.stays_put()
    room.apply(room.room.disconnect(tv, on_purpose=True)), room.tick(49)
    assert room.view["starts_in"] is None
    assert room.reach("countdown") == 1 + 100


@pytest.mark.parametrize("people, who", [(1, 0), (2, 0), (2, 1)])
@pytest.mark.parametrize("attention", [AWAY, BUSY])
def test_it_starts_again_after_either_was_away_or_busy(people, who, attention):
    room, *everyone = pages(people)
    room.tick(40), room.attend(everyone[who], attention)
    assert room.stays_put()
    room.attend(everyone[who], LOOKING)
    assert room.reach("countdown") == 100


def test_it_starts_again_for_whoever_is_handed_the_controls():
    room, a, _ = pages(2)
    room.tick(90), room.hand_over(a, Claim("new", "C"))
    assert (room.reach("countdown"), room.lineup) == (100, "CB")


def test_it_starts_again_after_a_reload():
    room, _, b = pages(2)
    room.tick(90), room.close_tab(b), room.tick(20), room.come_back(b)
    assert room.reach("countdown") == 100


@pytest.mark.parametrize("choice", [("mode", "cursed"), ("length", 60), ("cpus", 1)])
def test_it_starts_again_at_each_choice(choice):
    room, a, _ = pages(2)
    room.tick(90), room.act(a, *choice)
    assert room.reach("countdown") == 100


def test_two_pages_that_come_back_after_a_restart_get_it():
    room, *_ = room_with(2)
    room.finish(1, 0)
    again = room.restarted()
    again.open_page(), again.open_page()
    assert again.reach("countdown") == 100
