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


def test_a_gathering_does_not_wait_for_ever_for_a_leader_whose_page_is_hidden():
    room, a, _ = gathering(2)
    room.attend(a, AWAY)
    assert room.reach("countdown") == 1200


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
    teams = room.roster.teams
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
    assert game.names_of(people[:3], reader) == "A, B and you"
    assert game.names_of(people, reader) == "you and 4 others"
    assert game.names_of(people[1:]) == "B and 3 others"


def test_cpus_join_the_smaller_of_the_teams_that_the_lobby_showed():
    for people in (3, 5, 7):
        room, a, *_ = gathering(people, "teams")
        shown = [room.roster.teams[member] for member in room.roster.seated()]
        room.act(a, "cpu", "easy"), room.reach("countdown")
        *theirs, cpus = room.play.match.teams
        assert theirs == shown and shown.count(cpus) == people // 2


def test_teams_that_the_leader_has_changed_stand_until_they_have_played():
    room, a, b, *_ = gathering(4, "teams")
    room.act(a, "swap", b.id)
    chosen = dict(room.roster.teams)
    for newcomer in (room.enter(), room.enter()):
        assert room.roster.teams[newcomer] == 1 - chosen[b]
    assert room.roster.teams.items() > chosen.items()
    room.act(a, "swap", b.id), room.act(a, "start"), room.finish(*range(6))
    assert sorted(room.roster.teams.values()) == [0, 0, 0, 1, 1, 1]


def test_everyone_in_a_seat_is_in_the_standings_ahead_of_those_who_have_gone():
    room, a, *others = gathering(8)
    room.act(a, "start"), room.finish(*range(10, 18))
    room.act(others[-1], "leave"), room.enter()
    room.act(a, "start"), room.finish(*[0] * 8)
    assert {each["label"] for each in room.view["standings"]} == set("ABCDEFGI")


def test_teams_that_were_switched_off_no_longer_stand():
    room, a, b, *_ = gathering(4, "teams")
    room.act(a, "swap", b.id), room.act(a, "teams", False), room.act(a, "teams", True)
    assert not room.roster.teams_stand
