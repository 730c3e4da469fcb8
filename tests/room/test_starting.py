"""How a round comes to start: the lobby, readiness, solo rounds and rematches."""

import pytest

from game import AWAY, BUSY, NEW, READY, Claim, Refusal
from rooms import room_with


def test_a_lone_player_starts_after_10_s_and_a_3_s_countdown():
    room, a = room_with(1)
    room.tick(30)
    assert (room.view["starts_in"], room.you(a)["status"]) == (7, "Solo starts in 7 s")
    assert [room.reach(phase) for phase in ("countdown", "playing", "result")] == [70, 30, 50]
    assert room.result["headline"] == "YOUR SCORE"
    room.tick(1000)
    assert room.phase == "result"


def test_start_solo_starts_at_once():
    room, a = room_with(1)
    assert room.you(a)["actions"][:4] == ["solo", "cpu", "mode", "wait"]
    room.act(a, "solo")
    assert room.reach("countdown") == 1


@pytest.mark.parametrize("attention, left, then", [(AWAY, None, 10), (BUSY, None, 10), (NEW, 1, 1)])
def test_the_solo_count_begins_again_for_someone_who_was_hidden_or_busy(attention, left, then):
    room, a = room_with(1)
    room.tick(40)
    room.attend(a, attention)
    room.tick(50)
    assert room.view["starts_in"] == left
    room.attend(a, READY)
    assert room.view["starts_in"] == then


def test_waiting_for_a_friend_stops_the_solo_count():
    room, a = room_with(1)
    room.act(a, "wait")
    room.tick(500)
    assert (room.phase, room.view["starts_in"]) == ("lobby", None)
    room.enter()
    assert (room.reach("countdown"), room.play.kind) == (1, "duel")


@pytest.mark.parametrize("attention, ticks", [(AWAY, 100), (NEW, 100), (BUSY, 300)])
def test_a_duel_waits_only_so_long_for_someone_who_is_not_ready(attention, ticks):
    room, a, b = room_with(2)
    room.attend(b, attention)
    assert room.you(a)["status"] == f"Waiting for B. Starting in {ticks // 10} s"
    assert room.you(b)["called"] == (attention != NEW)
    assert (room.reach("countdown"), room.reach("result")) == (ticks, 80)


def test_waiting_for_someone_who_is_busy_is_not_being_idle():
    room, a, b, _ = room_with(3, length=900)
    room.attend(b, BUSY)
    room.reach("countdown")
    room.tick(280)
    assert room.playing() == [a, b]


def test_a_newcomer_who_finishes_typing_gets_a_moment_and_ready_starts_at_once():
    room, _, b = room_with(2)
    room.attend(b, BUSY)
    room.tick(150)
    room.attend(b, NEW)
    room.tick(10)
    assert room.view["starts_in"] == 9
    room.attend(b, READY)
    assert room.reach("countdown") == 1


def test_a_rematch_needs_both_and_keeps_only_the_tally():
    room, a, b = room_with(2)
    room.finish(9, 3)
    old = room.play.round
    room.act(a, "rematch"), room.act(a, "rematch")
    room.tick(100)
    assert [person["rematch"] for person in room.view["people"]] == [True, False]
    assert room.you(b)["status"] == "A wants a rematch!"
    room.act(b, "rematch")
    room.tick()
    new = room.play.round
    assert new.maze.layout != old.maze.layout
    assert [player.score for player in new.players] == [0, 0]
    assert room.finish(5, 1)["tally"] == [2, 0]


def test_changing_the_mode_withdraws_a_rematch():
    room, a, b = room_with(2)
    room.finish(1, 0)
    room.act(a, "rematch"), room.act(b, "mode", "tag"), room.act(b, "rematch")
    room.tick(5)
    assert room.phase == "result"
    room.act(a, "rematch")
    room.tick()
    assert room.play.match.mode == "tag"


def test_a_rematch_calls_a_hidden_player_and_waits():
    room, a, b = room_with(2)
    room.finish(1, 0)
    room.act(a, "rematch")
    room.attend(a, AWAY)
    room.act(b, "rematch")
    assert (room.you(a)["called"], room.reach("countdown")) == (True, 100)


def test_tag_is_never_played_alone_but_works_against_the_cpu():
    room, a = room_with(1)
    room.act(a, "mode", "tag")
    room.tick(200)
    with pytest.raises(Refusal, match="cannot be done now"):
        room.act(a, "solo")
    room.act(a, "cpu", "hard")
    assert room.finish(0, 0)["kind"] == "cpu"


@pytest.mark.parametrize("chosen, level, tally", [(None, "hard", [2, 0]), ("easy", "easy", [1, 0])])
def test_a_rematch_is_at_the_chosen_level_which_has_its_own_tally(chosen, level, tally):
    room, a = room_with(1)
    room.act(a, "cpu", "hard")
    room.finish(900, 0)
    room.act(a, "rematch", chosen)
    assert room.finish(900, 0)["tally"] == tally
    assert room.play.match.seats[1].level == level
    assert room.view["people"][0]["wins"] == 0


@pytest.mark.parametrize("start", [("solo",), ("cpu", "easy")])
def test_an_arrival_watches_a_lone_round_and_the_next_is_a_duel(start):
    room, a = room_with(1)
    room.act(a, *start)
    room.reach("playing")
    room.steer(a, "R")
    b = room.enter()
    room.tick()
    assert room.playing() == [a]
    assert [room.you(each)["status"] for each in (a, b)] == [
        "Waiting to play: B",
        "Watching. You play next.",
    ]
    with pytest.raises(Refusal):
        room.act(b, "duel")
    room.reach("result"), room.reach("countdown")
    assert room.playing() == [a, b]


def test_an_untouched_solo_round_gives_way_at_once_and_its_player_is_called():
    room, a = room_with(1, length=900)
    room.reach("playing")
    room.attend(a, AWAY)
    room.act(a, "pause")
    b = room.enter()
    room.tick()
    assert (room.phase, room.you(a)["called"], room.saves) == ("lobby", True, [])
    assert room.notice(a) == "Someone came to play, so your solo round made way."
    room.reach("countdown")
    assert room.playing() == [a, b]


def test_start_duel_now_keeps_the_solo_score():
    room, a = room_with(1)
    room.reach("playing")
    room.steer(a, "R")
    room.tick(2)
    with pytest.raises(Refusal):
        room.act(a, "duel")
    room.enter()
    room.act(a, "duel")
    assert (room.reach("countdown"), room.play.kind) == (1, "duel")
    assert [save.play.round.players[0].score for save in room.saves] == [2]


def test_a_newcomer_is_shown_the_lobby_and_not_a_strangers_result():
    room, a = room_with(1)
    room.finish(0)
    b = room.enter()
    assert [room.you(each)["screen"] for each in (a, b)] == ["result", "lobby"]


def test_a_watcher_can_neither_steer_nor_choose():
    room, _, _, c = room_with(3)
    with pytest.raises(Refusal, match="seated"):
        room.act(c, "mode", "tag")
    room.reach("playing")
    room.steer(c, "R")
    room.tick()
    assert room.play.inputs == ["stop", "stop"]


def test_whoever_is_handed_the_controls_in_a_full_lobby_is_waited_for():
    room, a, b = room_with(2)
    room.attend(b, BUSY)
    room.hand_over(b, Claim("new", "C"))
    room.attend(b, NEW), room.hand_over(a, Claim("new", "D")), room.attend(b, READY)
    assert (room.you(b)["status"], room.reach("countdown")) == (
        "Waiting for D. Starting in 10 s",
        100,
    )


def test_a_rematch_is_not_taken_for_a_solo_round_when_the_rival_goes():
    room, a, b = room_with(2)
    room.finish(1, 0)
    room.act(a, "rematch"), room.act(b, "leave"), room.tick(200)
    assert (room.phase, room.you(a)["status"]) == ("result", "Nobody else is seated.")


def test_a_result_goes_once_its_players_have_and_someone_else_sits_down():
    room, a = room_with(1)
    tv = room.enter_tv()
    room.finish(0), room.close_tab(a), room.tick(100)
    assert room.you(tv)["screen"] == "result"
    room.enter()
    assert (room.you(tv)["screen"], room.view["starts_in"]) == ("lobby", 10)


def test_flickering_between_hidden_and_busy_holds_nobody_up_past_30_s():
    room, _, b = room_with(2)
    for attention in [AWAY, BUSY] * 3:
        room.attend(b, attention), room.tick(50)
    assert room.phase == "countdown"
