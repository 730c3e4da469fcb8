"""Two teams: how they are made, kept and scored."""

import random

import pytest

import game
from game import Refusal, pick_teams
from rooms import pages


def in_teams(people):
    room, *everyone = pages(people)
    room.act(everyone[0], "teams", True)
    return room, *everyone


def teams_of(room):
    return [person["team"] for person in room.view["people"]]


def test_a_teams_score_is_its_members_and_a_win_counts_for_each_in_the_series_too():
    room, a, *_ = in_teams(4)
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
    room, a, *everyone = in_teams(4)
    room.act(a, "start"), room.reach("playing")
    teams = dict(zip(room.playing(), room.play.match.teams, strict=True))
    first, last = [member for member in everyone if teams[member] != teams[a]]
    room.act(first, "leave"), room.tick()
    assert room.phase == "playing"
    room.act(last, "leave")
    assert len(room.result["winners"]) == 2


def test_the_leader_moves_people_between_teams_but_empties_none():
    room, a, *_ = in_teams(3)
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
    room, a, *_ = in_teams(people)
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


def test_cpus_join_the_smaller_of_the_teams_that_the_lobby_showed():
    for people in (3, 5, 7):
        room, a, *_ = in_teams(people)
        shown = [room.room.teams[member] for member in room.roster.seated]
        room.act(a, "cpus", 1), room.begin()
        *theirs, cpus = room.play.match.teams
        assert theirs == shown and shown.count(cpus) == people // 2


@pytest.mark.parametrize("until", ["the players change", "the leader asks"])
def test_teams_that_the_leader_sets_stand_even_if_set_during_a_round(until):
    room, a, b, *_ = in_teams(4)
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
    room, a, *_ = in_teams(5)
    for _ in range(4):
        shown = teams_of(room)
        room.act(a, "start"), room.finish(*range(5))
        assert list(room.play.match.teams) == shown


def test_only_the_other_side_is_beaten_when_a_team_mate_has_left():
    room, a, *_ = in_teams(4)
    room.act(a, "start"), room.reach("playing")
    teams = room.play.match.teams
    stayer, quitter = (seat for seat, team in enumerate(teams) if team == 0)
    room.act(room.playing()[quitter], "leave")
    room.finish(*(9 * (seat == stayer) for seat in range(4)))
    beaten = [room.saves[0].outcome.beaten_by(seat, teams) for seat in range(4)]
    assert beaten.pop(stayer) == [seat for seat, team in enumerate(teams) if team == 1]
    assert beaten == [[], [], []]


def test_teams_that_were_switched_off_no_longer_stand():
    room, a, b, *_ = in_teams(4)
    room.act(a, "swap", b.id), room.act(a, "teams", False), room.act(a, "teams", True)
    assert not room.view["teams_stand"]


@pytest.mark.parametrize("series", [0, 3])
@pytest.mark.parametrize("press", ["rematch", "start"])
def test_the_next_round_has_the_same_cpus_and_even_teams(series, press):
    room, a, b = in_teams(2)
    room.act(a, "series", series), room.act(a, "cpus", 2), room.finish(9, 0, 0, 0)
    before = room.play.match
    room.act(b, "rematch"), room.act(a, press), room.tick()
    match = room.play.match
    assert match is not before and match.seats == before.seats
    assert [sorted(match.teams[:2]), sorted(match.teams[2:])] == [[0, 1], [0, 1]]
