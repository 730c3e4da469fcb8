"""Which mode is next: those for fewer players than the room can seat, and those that are backed."""

import pytest

from game import Refusal
from rooms import Driver, room_with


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
    b = room.enter()
    assert (room.view["mode"], "daily" in room.you(a)["modes"]) == ("classic", False)
    assert room.notice(a) == "Daily has no room for you all, so Classic is next."
    with pytest.raises(Refusal, match="no room"):
        room.act(a, "mode", "daily")
    room.act(b, "leave")
    assert (room.view["mode"], room.notice(a)) == ("daily", "")


def test_in_arcade_one_plays_on_when_the_other_leaves_and_nobody_wins():
    room, a, b = room_with(2)
    room.act(a, "mode", "arcade")
    room.reach("playing")
    room.act(b, "leave")
    room.tick(20)
    assert room.playing() == [a]
    room.reach("result")
    assert (room.result["headline"], room.result["winner"]) == ("YOUR SCORE", None)


def test_arcade_starts_with_two_however_many_seats_are_set():
    room, a = room_with(1)
    room.act(a, "seats", 4), room.act(a, "mode", "arcade")
    room.enter()
    assert room.reach("countdown") == 1


def test_someone_who_waits_behind_arcade_is_known_to_its_players_and_told_of_the_wait():
    room, a, b = room_with(2)
    room.act(a, "mode", "arcade")
    room.reach("playing")
    c = room.enter()
    assert {room.you(each)["status"] for each in (a, b)} == {"Waiting to play: C"}
    assert [room.you(each)["long_wait"] for each in (a, c)] == [False, True]


def test_two_who_quit_arcade_each_keep_the_teams_score_and_level_as_they_stood():
    room, a, b = room_with(2)
    room.act(a, "mode", "arcade")
    room.reach("playing")
    round_ = room.play.round
    round_.players[0].score, round_.players[1].score, round_.mode.stage = 308, 300, 2
    room.act(a, "leave"), room.tick(10)
    round_.players[1].score, round_.mode.stage = 341, 3
    room.act(b, "leave")
    assert room.result["achieved"] == [(608, 2), (649, 3)]


def test_those_who_wait_or_watch_back_a_mode_until_the_next_round_begins():
    room, a, b, c = room_with(3)
    watcher = room.enter(watch=True)
    room.reach("playing")
    assert ["back" in room.you(who)["actions"] for who in (a, b, c, watcher)] == [0, 0, 1, 1]
    room.act(c, "back", "tag"), room.act(c, "back", "brawl"), room.act(watcher, "back", "brawl")
    room.finish(2, 1)
    assert (room.view["backing"], room.view["mode"]) == ({"brawl": 2}, "classic")
    room.close_tab(watcher)
    assert room.view["backing"] == {"brawl": 1}
    room.reach("countdown")
    assert room.view["backing"] == {}


def test_a_room_that_begins_on_a_tv_begins_with_brawl():
    room = Driver()
    room.enter_tv()
    assert (room.view["everyone"], room.view["mode"]) == (True, "brawl")


@pytest.mark.parametrize("seed", range(5))
def test_the_mode_that_shuffle_shows_is_the_one_played_though_a_cpu_is_added(seed):
    room = Driver(seed=seed)
    room.act(a := room.enter(), "shuffle", True), room.act(a, "solo"), room.finish(3)
    shown = room.view["mode"]
    room.act(a, "cpu", "easy"), room.reach("playing")
    assert room.play.match.mode == shown
