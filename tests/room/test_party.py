"""More than two seats, the leader, a series, and several players on one page."""

import math
import random
from collections import Counter

import pytest

from game import BUSY, Refusal
from rooms import room_with


def party(people, seats=4, length=50):
    room, leader = room_with(1, length)
    room.act(leader, "seats", seats)
    return room, leader, *(room.enter() for _ in range(people - 1))


@pytest.mark.parametrize("starter", [0, 1])
def test_a_round_starts_when_the_seats_are_full_or_anyone_seated_says(starter):
    room, a, b, _ = party(3)
    room.tick(3000)
    assert (room.phase, room.view["starts_in"]) == ("lobby", None)
    assert room.you(b)["status"] == "Waiting for more players, or for A to start."
    assert room.you(a)["status"] == "Start now, or wait for more players."
    with pytest.raises(Refusal, match="wants to play"):
        room.act(room.enter(watch=True), "start")
    room.act([a, b][starter], "start")
    assert room.finish(1, 3, 2)["places"] == [3, 1, 2]
    room.enter()
    assert (room.reach("countdown"), len(room.playing())) == (60, 4)


@pytest.mark.parametrize("who, action", [(2, "rematch"), (0, "start"), (2, "leave")])
def test_with_seats_free_everyone_gets_a_rematch_which_waits_for_all(who, action):
    room, a, b, c = party(3)
    room.act(a, "start"), room.finish(1, 2, 3)
    assert all("rematch" in room.you(each)["actions"] for each in (a, b, c))
    room.act(a, "rematch"), room.act(b, "rematch"), room.tick(600)
    assert (room.lineup, room.you(a)["status"]) == ("ABC-", "You want a rematch. Waiting for C…")
    room.act([a, b, c][who], action)
    assert room.reach("countdown") == 1


def test_cpus_fill_the_free_seats_for_the_rematch_too():
    room, a, b = party(2)
    room.act(a, "cpu", "hard")
    assert room.finish(0, 0, 0, 900)["headline"] == "PLAYER 4 WINS"
    room.act(a, "rematch"), room.act(b, "rematch")
    room.tick()
    names = [seat.name for seat in room.play.match.seats]
    assert names == ["A", "B", "CPU 1 (hard)", "CPU 2 (hard)"]


def test_one_who_leaves_is_last_and_the_rest_play_on():
    room, a, *_ = party(3, seats=3)
    room.reach("playing")
    room.act(a, "leave")
    result = room.finish(99, 1, 2)
    assert (result["reason"], result["places"], result["earned"]) == ("time", [3, 2, 1], True)


@pytest.mark.parametrize("people, seats", [(5, 2), (5, 3), (8, 3), (8, 4)])
def test_turns_come_in_order_so_that_nobody_sits_out_for_long(people, seats):
    (room, *everyone), rng, sat_out = party(people, seats), random.Random(1), Counter()
    for _ in range(20):
        room.reach("playing")
        playing = room.playing()
        sat_out = Counter({each: sat_out[each] + 1 for each in everyone if each not in playing})
        assert max(sat_out.values()) <= math.ceil((people - seats) / (seats - 1))
        room.finish(*(rng.randrange(3) for _ in playing))


def test_the_lowest_placed_make_way():
    room, *_ = party(6)
    room.finish(2, 9, 1, 5)
    assert room.lineup == "EBFD AC"


def test_a_winners_streak_has_a_cap():
    room, a, *_ = room_with(3)
    assert [room.finish(9, 0) and room.lineup for _ in range(3)] == ["AC B", "AB C", "CB A"]
    assert room.notice(a) == "You have stayed on for 3 rounds, so you wait for a seat."


def test_a_round_against_the_cpu_does_not_count_towards_the_cap():
    room, a = room_with(1)
    room.act(a, "cpu", "easy"), room.reach("playing"), room.enter(), room.enter()
    assert [room.finish(9, 0) and room.lineup for _ in range(3)] == ["AB C", "AC B", "AB C"]


def test_fewer_seats_put_the_newest_first_in_the_queue_but_not_during_a_round():
    room, a, *_ = party(5)
    room.act(a, "seats", 2)
    assert room.lineup == "AB CDE"
    room.reach("playing")
    room.act(a, "seats", 3)
    with pytest.raises(Refusal, match="between rounds"):
        room.act(a, "seats", 2)
    assert room.lineup == "ABC DE"


@pytest.mark.parametrize(
    "action, value",
    [
        ("seats", 3),
        ("length", 60),
        ("series", 3),
        ("lock", True),
        ("remove", 1),
        ("leader", 2),
        ("hold", None),
    ],
)
def test_only_the_leader_leads(action, value):
    room, _, b, _ = room_with(3)
    room.finish(0, 1)
    with pytest.raises(Refusal, match="leader"):
        room.act(b, action, value)


def test_the_lead_survives_a_reload_can_be_passed_on_and_falls_to_the_longest_present():
    room, a, _, c = party(3)
    room.close_tab(a)
    room.tick(40)
    room.come_back(a)
    room.act(a, "leader", c.id)
    assert room.view["leader"] == c.id
    room.close_tab(c)
    room.tick(60)
    assert room.view["leader"] == a.id


def test_the_leader_sets_the_length_and_can_hold_a_result_for_two_minutes():
    room, a, *_ = room_with(3)
    room.act(a, "length", 30)
    room.finish(1, 0)
    assert room.play.clock == 300
    room.act(a, "hold")
    assert room.reach("countdown") == 1200 + 60


def test_a_title_that_two_would_share_goes_to_neither():
    room, a, _ = room_with(2)
    room.act(a, "series", 1), room.reach("playing")
    for player, bonuses in zip(room.play.round.players, (3, 4), strict=True):
        player.counts.update(bite=2, bonus=bonuses)
    titles = [each["title"] for each in room.finish(1, 0)["champion"]["titles"]]
    assert "Gold Digger" in titles and "Big Mouth" not in titles


def test_a_series_goes_on_by_itself_and_ends_on_a_champion_with_titles():
    room, a, b = room_with(2)
    room.act(a, "series", 3)
    for scores in [(1, 0), (0, 1), (1, 0), (1, 0)]:
        room.reach("playing")
        room.play.round.players[1].counts["bite"] = 2
        result = room.finish(*scores)
    assert (result["champion"]["name"], room.view["starts_in"]) == ("A", None)
    assert [(row["name"], row["series"]) for row in room.view["standings"]] == [("A", 3), ("B", 1)]
    title = result["champion"]["titles"][0]
    assert (title["title"], title["holder"]["name"], title["for"]) == ("Big Mouth", "B", "bites: 8")
    room.act(a, "rematch"), room.act(b, "rematch")
    assert room.finish(0, 1)["champion"] is None
    assert [(row["wins"], row["series"]) for row in room.view["standings"]] == [(2, 1), (3, 0)]


@pytest.mark.parametrize("steer, starts_in", [("R", 6), ("stop", None)])
def test_a_series_goes_on_after_a_tie_unless_nobody_played(steer, starts_in):
    room, a, _ = room_with(2)
    room.act(a, "series", 3)
    room.reach("playing")
    room.steer(a, steer)
    assert (room.finish(4, 4)["headline"], room.view["starts_in"]) == ("TIE", starts_in)


def series_of(room):
    return [standing["series"] for standing in room.view["standings"]]


def test_another_series_length_keeps_the_wins_and_only_a_win_crowns():
    room, a, _ = room_with(2)
    room.act(a, "series", 3)
    room.finish(0, 1), room.finish(0, 1)
    room.act(a, "series", 5)
    assert series_of(room) == [2, 0]
    room.act(a, "series", 1)
    assert (series_of(room), room.result["champion"]) == ([2, 0], None)
    podium = room.finish(1, 0)["champion"]["podium"]
    assert [(each["name"], each["place"]) for each in podium] == [("A", 1), ("B", 2)]


def test_ending_a_series_clears_its_wins_and_not_the_nights():
    room, a, _ = room_with(2)
    room.act(a, "series", 3), room.finish(0, 1), room.act(a, "series", 0), room.act(a, "series", 3)
    assert [(each["wins"], each["series"]) for each in room.view["standings"]] == [(1, 0), (0, 0)]


def test_everyone_who_ties_is_on_the_podium():
    room, a, *_ = party(5, seats=5)
    room.act(a, "series", 1)
    podium = room.finish(1, 2, 3, 4, 5)["champion"]["podium"]
    assert [each["place"] for each in podium] == [1, 2, 2, 2, 2]


def test_a_cpu_has_one_standing_whoever_comes_and_whatever_its_level():
    room, a, _ = party(2)
    room.act(a, "series", 3), room.act(a, "cpu", "easy")
    room.finish(0, 0, 1, 0), room.enter(), room.finish(0, 0, 0, 1), room.act(a, "level", "hard")
    assert room.finish(0, 0, 0, 1)["champion"]["name"] == "CPU (hard)"
    cpus = [(each["name"], each["wins"]) for each in room.view["standings"] if not each["id"]]
    assert cpus == [("CPU (hard)", 3), ("CPU 2 (easy)", 0)]


def test_a_series_counts_only_rounds_that_began_under_it():
    room, a, _ = room_with(2)
    room.reach("playing")
    room.act(a, "series", 1)
    assert (room.finish(1, 0)["champion"], series_of(room)) == (None, [0, 0])
    assert room.finish(0, 1)["champion"]["name"] == "B"
    room.act(a, "series", 3)
    assert room.result["champion"]["series"] == 1
    room.act(a, "start"), room.reach("playing")
    assert series_of(room) == [0, 0]


def test_a_series_keeps_the_wins_of_someone_who_is_cut_off():
    room, a, b = room_with(2)
    room.act(a, "series", 3)
    room.finish(0, 1), room.finish(0, 1)
    room.drop(b), room.tick(220)
    room.act(a, "solo")
    assert room.finish(5)["champion"] is None
    room.come_back(b)
    assert room.finish(0, 1)["champion"]["name"] == "B"


def test_the_cpus_level_is_the_rooms_setting():
    room, a, b = party(2)
    room.act(a, "cpu", "hard"), room.finish(0, 0, 0, 1)
    room.act(a, "rematch"), room.act(a, "level", "keen"), room.act(b, "rematch", "easy")
    room.tick()
    assert (room.view["level"], room.play.match.seats[-1].level) == ("keen", "keen")


def test_someone_who_comes_while_cpus_fill_the_seats_replaces_one():
    room, a, b = party(2)
    room.act(a, "cpu", "hard")
    room.reach("playing"), room.enter(), room.finish(0, 0, 0, 1)
    assert [cpu["label"] for cpu in room.view["cpus"]] == ["CPU (hard)"]
    room.act(a, "rematch"), room.act(b, "rematch"), room.tick()
    assert [seat.name for seat in room.play.match.seats] == ["A", "B", "C", "CPU (hard)"]


@pytest.mark.parametrize("series", [0, 3])
@pytest.mark.parametrize("press", ["rematch", "start"])
def test_the_next_round_is_the_same_match_with_its_cpus_and_teams(series, press):
    room, a, b = party(2)
    room.act(a, "teams", True), room.act(a, "series", series), room.act(a, "cpu", "easy")
    room.finish(9, 0, 0, 0)
    before = room.play.match
    room.act(b, "rematch"), room.act(a, press), room.tick()
    assert (room.play.match.seats, room.play.match.teams) == (before.seats, before.teams)
    assert room.play.match is not before and sorted(before.teams) == [0, 0, 1, 1]


def test_the_cpus_go_when_a_start_says_so():
    room, a, _ = party(2)
    room.act(a, "cpu", "easy"), room.finish(0, 0, 0, 1), room.act(a, "start", False), room.tick()
    assert len(room.play.match.seats) == 2


def test_a_leader_who_makes_way_is_told_why():
    room, a, *_ = room_with(5)
    room.finish(0, 1)
    assert room.notice(a) == "You did not win, so you wait for a seat."


def test_whoever_gets_the_lead_is_told_for_as_long_as_they_have_it():
    room, a, b = party(2)
    room.close_tab(a), room.tick(70), room.come_back(a)
    assert room.notice(b) == "You lead the room now."
    room.close_tab(b), room.tick(70)
    room.come_back(b)
    assert (room.notice(a), room.notice(b)) == ("You lead the room now.", "")


def test_the_others_are_told_when_someone_leaves_a_round():
    room, a, b, _ = party(3, seats=3, length=900)
    tv = room.enter_tv()
    room.reach("playing"), room.act(b, "leave")
    assert [room.notice(who) for who in (a, tv, b)] == ["B left the round."] * 2 + [""]
    room.tick(50)
    assert room.notice(a) == ""


def test_a_page_with_two_players_takes_its_time_pauses_and_rematches_as_one():
    room, a = room_with(1)
    room.attend(a, BUSY)
    room.add_companion(a)
    room.tick(900)
    assert (room.phase, room.lineup) == ("lobby", "AS")
    room.attend(a, "ready")
    room.reach("playing")
    room.act(a, "pause"), room.act(a, "resume")
    room.tick(30)
    assert room.finish(0, 1)["winner"] == 1
    room.act(a, "rematch")
    assert room.reach("countdown") == 1


def test_a_pages_own_queued_player_does_not_limit_its_pause():
    room, a = room_with(1, length=900)
    room.add_companion(a), room.add_companion(a)
    room.reach("playing")
    room.act(a, "pause")
    room.tick(600)
    assert (room.you(a)["status"], room.saves) == ("Paused.", [])


def test_a_page_that_leaves_while_someone_is_queued_gives_up_its_seats():
    room, a = room_with(1, length=900)
    room.add_companion(a), room.add_companion(a)
    room.reach("playing")
    room.enter()
    room.act(a, "leave")
    assert room.lineup == "B-"
    assert not room.notice(a)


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


def test_making_way_for_a_duel_gives_the_cpu_no_win():
    room, a = room_with(1, length=200)
    room.act(a, "series", 1), room.act(a, "cpu", "easy")
    room.reach("playing"), room.tick(160, active=[a])
    room.enter()
    room.act(a, "duel")
    assert (room.saves[0].outcome.winners, series_of(room)) == ([], [0, 0])


def test_a_series_does_not_go_on_into_a_mode_that_nobody_can_win():
    room, a = room_with(1)
    room.act(a, "series", 3), room.act(a, "cpu", "easy")
    room.finish(1, 0)
    room.act(a, "mode", "daily")
    room.tick(200)
    assert room.phase == "result"


def test_a_page_that_only_watched_joins_in_again_with_all_its_players():
    room, a = room_with(1)
    room.add_companion(a)
    room.act(a, "leave")
    assert room.lineup == "--"
    room.act(a, "queue")
    assert room.lineup == "AS"
    assert [person["page"] for person in room.view["people"]] == [a.id, a.id]


def test_companions_mix_with_others_drop_with_their_page_and_can_part_alone():
    room, a, b = party(2, seats=3, length=900)
    companion = room.add_companion(a)
    room.reach("playing")
    room.drop(a)
    assert room.you(b)["status"] == "A and S: Reconnecting… 20 s"
    room.come_back(a)
    room.apply(room.room.part(companion))
    assert (room.lineup, room.playing(), a.screen.members) == ("AB-", [a, b], [a])
