"""A round that one page has to itself, when others come to play."""

import pytest

from game import AWAY, LOOKING, Refusal
from rooms import room_with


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
    room.reach("result")
    assert room.reach("countdown") == 100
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
    room.attend(a, LOOKING)
    assert (room.reach("countdown"), room.playing()) == (100, [a, b])


def test_an_untouched_solo_round_does_not_give_way_to_a_watcher_or_a_big_screen():
    room, a = room_with(1)
    room.reach("playing"), room.enter(watch=True), room.enter_tv(), room.tick()
    assert room.playing() == [a]


def test_start_duel_now_keeps_the_solo_score():
    room, a = room_with(1)
    room.reach("playing")
    room.steer(a, "R")
    room.tick(2)
    with pytest.raises(Refusal):
        room.act(a, "duel")
    room.open_page()
    room.act(a, "duel")
    assert (room.reach("countdown"), room.play.kind) == (1, "duel")
    assert [save.play.round.players[0].score for save in room.saves] == [2]


def test_making_way_for_a_duel_gives_the_cpu_no_win():
    room, a = room_with(1, length=200)
    room.act(a, "series", 1), room.act(a, "cpu", "easy")
    room.reach("playing"), room.tick(160)
    room.enter()
    room.act(a, "duel")
    assert room.saves[0].outcome.winners == []
    assert [standing["series"] for standing in room.view["standings"]] == [0, 0]


def test_whoever_plays_on_alone_may_pause_and_make_way_and_has_the_teams_score_alone():
    room, a = room_with(1)
    room.act(a, "mode", "arcade")
    b = room.enter()
    room.reach("playing")
    room.act(b, "leave")
    room.tick()
    assert "pause" in room.you(a)["actions"]
    round_ = room.play.round
    round_.players[0].score, round_.players[1].score = 500, 7
    assert round_.achieved_by(0) == (507, 1)
    room.act(b, "queue")
    room.act(a, "duel")
    room.reach("countdown")
    assert room.playing() == [a, b]
