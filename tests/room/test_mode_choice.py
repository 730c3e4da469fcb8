"""Which mode is next: those with no room for everyone or too few for them, and Shuffle."""

import pytest

from game import Refusal, Settings
from rooms import Driver, pages, room_with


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


def test_arcade_is_for_two_and_a_third_makes_it_classic():
    room, a, _ = room_with(2)
    room.act(a, "mode", "arcade"), room.enter()
    assert (room.begin().mode, room.room.settings.mode) == ("classic", "arcade")


def test_a_mode_with_too_few_gives_way_to_classic_only_as_the_round_starts():
    room, a = pages(1)
    room.act(a, "mode", "tag")
    assert (room.view["mode"], room.you(a)["actions"][0]) == ("tag", "cpu")
    assert room.notice(a) == "Tag needs more players, or Classic is next."
    assert (room.reach("countdown"), room.play.match.mode) == (100, "classic")
    room.finish(0), room.enter()
    assert room.begin().mode == "tag"


def test_tag_offers_no_start_solo_and_one_that_is_sent_all_the_same_plays_classic():
    room, a = pages(1)
    room.act(a, "mode", "tag")
    assert "solo" not in room.you(a)["actions"]
    room.act(a, "solo")
    assert (room.reach("countdown"), room.play.kind, room.play.match.mode) == (1, "solo", "classic")


def test_tag_works_against_the_cpu():
    room, a = pages(1)
    room.act(a, "mode", "tag"), room.act(a, "cpu", "hard")
    assert (room.finish(0, 0)["kind"], room.play.match.mode) == ("cpu", "tag")


def test_a_mode_chosen_at_a_result_is_the_rematchs():
    room, a, b = room_with(2)
    room.finish(1, 0), room.press_ready(a), room.act(b, "mode", "tag"), room.press_ready(b)
    assert (room.reach("countdown"), room.play.match.mode) == (1, "tag")


def test_those_who_play_next_choose_the_mode_and_not_someone_who_sits_out():
    room, *_, h, i = room_with(9)
    room.finish(*range(8))
    assert room.lineup == "ABCDEFGI H"
    with pytest.raises(Refusal, match="seated"):
        room.act(h, "mode", "cursed")
    room.act(i, "mode", "tag")
    assert room.begin().mode == "tag"


def test_in_arcade_one_plays_on_when_the_other_leaves_and_nobody_wins():
    room, a, b = room_with(2)
    room.act(a, "mode", "arcade")
    room.reach("playing")
    room.act(b, "leave")
    room.tick(20)
    assert room.playing() == [a]
    room.reach("result")
    assert (room.result["headline"], room.result["winner"]) == ("YOUR SCORE", None)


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


def test_a_big_screen_changes_no_setting():
    room = Driver()
    room.enter_tv()
    assert (room.room.settings, room.lineup) == (Settings(), "--")


@pytest.mark.parametrize("switches", [(), ("teams",)])
def test_shuffle_changes_the_mode_each_round(switches):
    (room, a, *_), played = pages(3), []
    for switch in ("shuffle", *switches):
        room.act(a, switch, True)
    for _ in range(30):
        room.act(a, "start"), room.finish(1, 2, 3)
        played.append(room.play.match.mode)
    assert all(map(str.__ne__, played, played[1:]))
    assert {"classic", "cursed", "brawl"} <= set(played) and not {"arcade", "daily"} & set(played)
    assert ("tag" in played) == (not switches)


@pytest.mark.parametrize("seed", range(5))
def test_the_mode_that_shuffle_shows_is_the_one_played_though_a_cpu_is_added(seed):
    room = Driver(seed=seed)
    room.act(a := room.enter(), "shuffle", True), room.act(a, "solo"), room.finish(3)
    shown = room.view["mode"]
    room.act(a, "cpu", "easy"), room.reach("playing")
    assert room.play.match.mode == shown


def test_a_mode_chosen_during_a_round_holds_under_shuffle_which_changes_no_setting():
    room, a, *_ = pages(3)
    room.act(a, "shuffle", True)
    room.act(a, "start"), room.reach("playing"), room.act(a, "mode", "classic")
    settings = room.room.settings
    room.finish(1, 2, 3), room.act(a, "start"), room.finish(1, 2, 3)
    assert (room.play.match.mode, room.room.settings) == ("classic", settings)
    assert room.view["mode"] != "classic"


@pytest.mark.parametrize("chosen, first", [("arcade", "classic"), ("cursed", "cursed")])
def test_shuffle_begins_with_a_mode_that_it_could_draw(chosen, first):
    room, a, _ = pages(2)
    room.act(a, "mode", chosen), room.act(a, "shuffle", True)
    assert (room.view["mode"], room.room.settings.mode) == (first, first)
