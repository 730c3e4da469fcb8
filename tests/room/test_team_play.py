"""Everyone plays: eight seats, teams, Shuffle and the relaxed pace."""

import random

import pytest

import game
from game import AWAY, Refusal, pick_teams
from rooms import room_with


def gathering(people, *switches):
    room = room_with(0)[0]
    room.enter_tv()
    everyone = [room.enter() for _ in range(people)]
    for switch in switches:
        room.act(everyone[0], switch, True)
    return room, *everyone


def test_the_leader_is_offered_everyone_plays_when_a_third_arrives():
    room, a, _ = room_with(2)
    room.enter_tv()
    assert "everyone" not in room.you(a)["actions"] and len(room.view["seats"]) == 2
    room.reach("playing"), room.enter()
    assert "everyone" in room.you(a)["actions"]
    room.act(a, "everyone"), room.finish(1, 0)
    assert room.lineup == "ABC-----"


def test_a_gathering_waits_for_the_leader_and_later_arrivals_join_the_next_round():
    room, a, *_ = gathering(7)
    room.tick(3000)
    assert room.phase == "lobby"
    room.act(a, "start"), room.reach("playing"), room.enter(), room.enter()
    assert room.finish(*range(7))["places"] == [7, 6, 5, 4, 3, 2, 1]
    assert room.lineup.endswith(" A") and {"H", "I"} < set(room.lineup[:8])


@pytest.mark.parametrize("how", ["hides", "leaves"])
def test_a_gathering_can_be_started_without_its_leader(how):
    room, a, b, _ = gathering(3)
    room.attend(a, AWAY) if how == "hides" else room.act(a, "leave")
    room.act(b, "start")
    assert room.reach("countdown") <= 100


def test_a_gathering_with_every_seat_taken_does_not_say_that_it_waits_for_more():
    room, a, b, *_ = gathering(8)
    assert [room.you(m)["status"] for m in (a, b)] == [
        "Every seat is taken.",
        "Waiting for A to start.",
    ]


def test_one_of_eight_who_asks_for_a_rematch_costs_the_rest_nothing():
    room, a, b, *_ = gathering(8)
    room.act(a, "start"), room.finish(*range(8)), room.act(b, "rematch"), room.tick(1000)
    assert (room.lineup, room.phase) == ("ABCDEFGH", "result")


@pytest.mark.parametrize("how", ["chose", "played"])
def test_a_tv_sets_the_seats_only_of_a_room_that_has_no_settings(how):
    room, a, b = room_with(2)
    room.act(a, "seats", 2) if how == "chose" else room.finish(1, 0)
    room.close_tab(a), room.close_tab(b), room.tick(100), room.enter_tv()
    assert (room.lineup, room.view["everyone"]) == ("--", False)


def test_a_person_keeps_their_look_and_no_two_in_a_round_share_one():
    room, a, *_ = gathering(10)
    worn = {}
    for number in range(3):
        room.act(a, "start"), room.reach("playing")
        looks = [seat.look for seat in room.play.match.seats]
        assert sorted(looks) == list(range(8))
        kept = sum(worn.get(m, look) == look for m, look in zip(room.playing(), looks, strict=True))
        assert kept >= 7 or number > 1
        worn |= dict(zip(room.playing(), looks, strict=True))
        room.finish(*range(8, 0, -1))
    room, a, b, c = gathering(3)
    room.act(a, "leave"), room.act(a, "queue"), room.act(a, "start"), room.tick()
    assert [room.roster.look_of(member) for member in (a, b, c)] == [0, 1, 2]


def test_a_teams_score_is_its_members_and_a_win_counts_for_each_in_the_series_too():
    room, a, *_ = gathering(4, "teams")
    room.act(a, "series", 1), room.act(a, "start"), room.reach("playing")
    teams = room.play.match.teams
    scores = [
        [[50, 0], [30, 30]][team][teams[:seat].count(team)] for seat, team in enumerate(teams)
    ]
    result = room.finish(*scores)
    assert (result["headline"], result["winner"]) == ("SQUARES WIN", None)
    assert result["places"] == [2 - team for team in teams]
    assert result["tally"] == result["series"] == list(teams)
    assert len(result["champion"]["champions"]) == 2


def test_a_team_plays_on_until_its_last_member_has_left():
    room, a, *everyone = gathering(4, "teams")
    room.act(a, "start"), room.reach("playing")
    teams = dict(zip(room.playing(), room.play.match.teams, strict=True))
    first, last = [member for member in everyone if teams[member] != teams[a]]
    room.act(first, "leave"), room.tick()
    assert room.phase == "playing"
    room.act(last, "leave")
    assert len(room.result["winners"]) == 2


def test_the_leader_moves_people_between_teams_but_empties_none():
    room, a, *_ = gathering(3, "teams")
    teams = room.room.teams
    lone = next(member for member in teams if teams[member] == 0)
    with pytest.raises(Refusal, match="needs a player"):
        room.act(a, "swap", lone.id)
    room.act(a, "swap", next(member for member in teams if teams[member]).id)
    chosen = [person["team"] for person in room.view["people"]]
    room.act(a, "start"), room.tick()
    assert (sorted(chosen), list(room.play.match.teams)) == ([0, 0, 1], chosen)


def test_teams_are_even_by_recent_scores_and_vary():
    strengths, rng = [8, 7, 6, 5, 4, 3, 2, 1], random.Random(1)
    splits = {tuple(pick_teams(strengths, rng)) for _ in range(30)}
    assert len(splits) >= 3
    for split in splits:
        assert sum(strength for strength, team in zip(strengths, split, strict=True) if team) == 18


@pytest.mark.parametrize("people, mode", [(2, "classic"), (4, "tag")])
def test_two_players_or_tag_have_no_teams(people, mode):
    room, a, *_ = gathering(people, "teams")
    room.act(a, "mode", mode), room.act(a, "start"), room.tick()
    assert room.play.round.teams() is None


def test_nobody_bites_or_stumbles_for_a_team_mate():
    round_ = game.Round(game.Match(1, "brawl", (game.Seat(),) * 3, teams=(0, 0, 1)))
    big, mate, rival = round_.players
    round_.ghosts.clear()
    round_.mode.power[0], mate.tile, mate.score, rival.score = 99, big.tile, 40, 40
    for _ in range(4):
        round_.step(["stop"] * 3)
    assert (round_.mode.may_move(mate), round_.mode.may_move(rival)) == (True, False)
    rival.tile = big.tile
    round_.step(["stop"] * 3)
    assert [player.score for player in round_.players] == [10, 40, 30]


@pytest.mark.parametrize("switches, modes", [((), 4), (("teams",), 3)])
def test_shuffle_changes_the_mode_each_round(switches, modes):
    (room, a, *_), played = gathering(3, "shuffle", *switches), []
    for _ in range(12):
        room.act(a, "start"), room.finish(1, 2, 3)
        played.append(room.play.match.mode)
    assert all(map(str.__ne__, played, played[1:])) and len(set(played)) == modes


def test_a_relaxed_round_lasts_as_many_seconds_and_only_its_own_ticker_steps_it():
    room, a = room_with(1, length=900)
    room.act(a, "relaxed", True), room.act(a, "solo"), room.tick(50)
    assert (room.play.clock, room.play.round.rules.round_ticks) == (-21, 630)
    for _ in range(21 + 630):
        room.apply(room.room.step(game.RELAXED_PACE))
    assert room.result["reason"] == "time"


@pytest.mark.parametrize("steps, tally", [(104, [0, 0]), (105, [1, 0])])
def test_a_relaxed_forfeit_counts_after_the_same_15_s(steps, tally):
    room, a = room_with(1, length=900)
    room.act(a, "relaxed", True)
    b = room.enter()
    room.reach("countdown")
    for _ in range(21 + steps):
        room.apply(room.room.step(game.RELAXED_PACE))
    room.act(b, "leave")
    assert room.result["tally"] == tally


def test_what_players_are_told_in_seconds_is_as_long_when_relaxed():
    rules = game.Rules().relaxed()
    ticks = rules.round_ticks, rules.countdown_ticks, rules.curse_ticks, rules.longest_ticks
    assert [each / rules.pace for each in ticks] == [90, 3, 15, 3600]


def test_a_sentence_names_three_people_at_most():
    _, *people = room_with(5)
    reader = people[2].screen
    assert game.names_of(people[:3], reader) == [{"name": "A"}, ", ", {"name": "B"}, " and ", "you"]
    assert game.text_of(game.names_of(people, reader)) == "you and 4 others"
    assert game.text_of(game.names_of(people[1:], None)) == "B and 3 others"


def test_cpus_join_the_smaller_of_the_teams_that_the_lobby_showed():
    for people in (3, 5, 7):
        room, a, *_ = gathering(people, "teams")
        shown = [room.room.teams[member] for member in room.roster.seated()]
        room.act(a, "cpu", "easy"), room.reach("countdown")
        *theirs, cpus = room.play.match.teams
        assert theirs == shown and shown.count(cpus) == people // 2


def teams_of(room):
    return [person["team"] for person in room.view["people"]]


@pytest.mark.parametrize("until", ["the players change", "the leader asks"])
def test_teams_that_the_leader_sets_stand_even_if_set_during_a_round(until):
    room, a, b, *_ = gathering(4, "teams")
    room.act(a, "start"), room.reach("playing"), room.act(a, "swap", b.id)
    chosen = teams_of(room)
    assert sorted(room.play.match.teams) == [0, 0, 1, 1] != sorted(chosen)
    for _ in range(2):
        room.finish(1, 2, 3, 4)
        assert (teams_of(room), room.view["teams_stand"]) == (chosen, True)
        room.act(a, "start"), room.tick()
        assert list(room.play.match.teams) == chosen
    (room.enter(), room.enter()) if until == "the players change" else room.act(a, "teams", True)
    assert 2 * sum(teams_of(room)) == len(teams_of(room)) and not room.view["teams_stand"]


def test_a_result_has_the_teams_that_play_next():
    room, a, *_ = gathering(5, "teams")
    for _ in range(4):
        shown = teams_of(room)
        room.act(a, "start"), room.finish(*range(5))
        assert list(room.play.match.teams) == shown


def test_a_mode_chosen_during_a_round_holds_under_shuffle_which_changes_no_setting():
    room, a, *_ = gathering(3, "shuffle")
    room.act(a, "start"), room.reach("playing"), room.act(a, "mode", "classic")
    settings = room.room.settings
    room.finish(1, 2, 3), room.act(a, "start"), room.finish(1, 2, 3)
    assert (room.play.match.mode, room.room.settings) == ("classic", settings)
    assert room.view["mode"] != "classic"


def test_only_the_other_side_is_beaten_when_a_team_mate_has_left():
    room, a, *_ = gathering(4, "teams")
    room.act(a, "start"), room.reach("playing")
    teams = room.play.match.teams
    stayer, quitter = (seat for seat, team in enumerate(teams) if team == 0)
    room.act(room.playing()[quitter], "leave")
    room.finish(*(9 * (seat == stayer) for seat in range(4)))
    beaten = [room.saves[0].outcome.beaten_by(seat, teams) for seat in range(4)]
    assert beaten.pop(stayer) == [seat for seat, team in enumerate(teams) if team == 1]
    assert beaten == [[], [], []]


def test_everyone_in_a_seat_is_in_the_standings_ahead_of_those_who_have_gone():
    room, a, *others = gathering(8)
    room.act(a, "start"), room.finish(*range(10, 18))
    room.act(others[-1], "leave"), room.enter()
    room.act(a, "start"), room.finish(*[0] * 8)
    assert {each["label"] for each in room.view["standings"]} == set("ABCDEFGI")


def test_teams_that_were_switched_off_no_longer_stand():
    room, a, b, *_ = gathering(4, "teams")
    room.act(a, "swap", b.id), room.act(a, "teams", False), room.act(a, "teams", True)
    assert not room.view["teams_stand"]
