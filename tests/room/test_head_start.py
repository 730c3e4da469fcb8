"""A head start: its size, what it counts for, and how it is offered."""

from dataclasses import replace

import pytest

import game
from game import Match, Round, Rules, Seat
from rooms import room_with

FULL = Rules.round_ticks


def after_rounds(*rounds, length=FULL):
    """A duel's room, with these scores behind it. Only the last tick of each is played."""
    room, a, b = room_with(2, length, ranked_ticks=length)
    for scores in rounds:
        play(room, *scores)
    return room, a, b


def begin(room):
    return room.begin().head_starts


def play(room, *scored, idle=()):
    begin(room)
    room.play.steered.update(member for member in room.playing() if member not in idle)
    round_ = room.play.round
    round_.tick = room.play.clock = round_.rules.round_ticks - 1
    for player, points in zip(round_.players, scored, strict=True):
        player.score += points
    room.reach("result")
    return room.result


def test_a_duel_has_none_until_chosen_and_then_nine_tenths_of_the_gap_between_recent_bests():
    room, a, _ = after_rounds((500, 200), (520, 180), (480, 260))
    assert play(room, 500, 200)["scores"] == [500, 200]
    room.act(a, "head-start", True)
    assert room.view["head_starts"] == begin(room) == (0, 234)


def test_it_shrinks_as_the_weaker_improves_and_follows_the_length():
    room, a, _ = after_rounds(*[(900, 200)] * 5, *[(500, 400)] * 3)
    room.act(a, "head-start", True), room.act(a, "length", 30)
    assert begin(room) == (0, 30)


def test_short_rounds_give_a_long_one_its_share():
    room, a, _ = after_rounds(*[(200, 100)] * 2, length=300)
    room.act(a, "head-start", True), room.act(a, "length", 90)
    assert begin(room) == (0, 270)


def test_each_mode_has_its_own_and_one_that_is_new_goes_by_the_last_rounds_of_any():
    room, a, _ = after_rounds((500, 200))
    room.act(a, "head-start", True), room.act(a, "mode", "brawl")
    assert begin(room) == (0, 270)
    play(room, 100, 600), room.act(a, "mode", "classic")
    assert begin(room) == (0, 270)


def test_the_lobby_is_told_when_there_is_no_round_to_go_by_and_when_none_can_apply():
    room, a = room_with(1, FULL)
    room.act(a, "head-start", True), room.act(a, "cpus", 1)
    assert room.view["head_starts"] is None
    room.enter()
    assert room.view["head_starts"] == () == begin(room)


def test_a_newcomer_counts_as_the_average_of_the_others():
    room, a, _ = after_rounds((500, 300))
    room.act(a, "head-start", True), room.enter()
    assert begin(room) == (0, 180, 90)


@pytest.mark.parametrize("honest_rounds", range(4))
def test_idling_buys_nothing_however_long(honest_rounds):
    room, a, b = after_rounds(*[(400, 400)] * honest_rounds)
    room.act(a, "head-start", True)
    for _ in range(4):
        play(room, 400, 0, idle=[b])
    assert begin(room) == ()


def test_nor_does_throwing_two_rounds():
    room, a, _ = after_rounds((400, 400), (400, 10), (400, 10))
    room.act(a, "head-start", True)
    assert begin(room) == ()


def test_it_is_offered_to_the_winner_and_the_leader_after_three_straight_wins_in_any_modes():
    room, *people = room_with(3, FULL, ranked_ticks=FULL)
    for mode in ("classic", "brawl", "cursed"):
        assert not any("head-start" in room.you(who)["actions"] for who in people)
        room.act(people[0], "mode", mode), play(room, 200, 500, 200)
    assert ["head-start" in room.you(who)["actions"] for who in people] == [True, True, False]
    room.act(people[1], "head-start", True)
    assert "head-start" not in room.you(people[1])["actions"] and begin(room) == (270, 0, 270)


def test_a_loss_starts_the_three_straight_wins_again():
    room, a, b = after_rounds((200, 500), (200, 100), (200, 500), (200, 500))
    assert ["head-start" in room.you(who)["actions"] for who in (a, b)] == [False, False]
    play(room, 200, 500)
    assert ["head-start" in room.you(who)["actions"] for who in (a, b)] == [True, True]


def test_it_is_not_offered_where_it_would_be_nothing():
    room, a, _ = after_rounds(*[(401, 400)] * 3)
    assert "head-start" not in room.you(a)["actions"]


def test_it_counts_for_the_night_and_the_series_and_records_gets_only_what_was_scored():
    room, a, _ = after_rounds(*[(500, 200)] * 2)
    room.act(a, "head-start", True), room.act(a, "series", 1)
    result = play(room, 400, 200)
    assert (result["scores"], result["champion"]["label"]) == ([400, 470], "B")
    assert result["remark"] == "The head start decided it."
    assert result["breakdown"][1]["head-start"] == [1, 270]
    assert [(each["wins"], each["points"]) for each in room.view["standings"]] == [
        (2, 1400),
        (1, 600),
    ]
    scores = game.scores_of(room.saves[-1], None, FULL)
    assert [(it.points, it.won, it.beat) for it in scores] == [(400, False, []), (200, False, [])]
    assert not any(it.champion for it in scores)


def test_teams_have_none_unasked_and_are_offered_one_if_they_differ_in_size():
    room, leader, *_ = room_with(3, FULL, ranked_ticks=FULL)
    room.act(leader, "teams", True)
    assert begin(room) == ()
    play(room, 100, 100, 100)
    assert "head-start" in room.you(leader)["actions"]
    room.act(leader, "head-start", True)
    head_starts, teams = begin(room), room.play.match.teams
    assert head_starts == tuple(90 * (teams.count(team) == 1) for team in teams)
    assert play(room, 100, 100, 100)["remark"] == ""
    assert not any(score.won for score in game.scores_of(room.saves[-1], None, FULL))


def test_a_series_that_had_one_in_any_round_stores_no_champion_even_after_a_restart():
    room, a, _ = after_rounds((500, 200))
    room.act(a, "head-start", True), room.act(a, "series", 3), play(room, 100, 200)
    room.act(a, "head-start", False)
    room = room.restarted()
    room.enter(), room.enter()
    for champions in ([False, False], [False, True]):
        while not play(room, 100, 200)["champion"]:
            pass
        assert [it.champion for it in game.scores_of(room.saves[-1], None, FULL)] == champions


@pytest.mark.parametrize("mode", ["classic", "tag", "cursed", "brawl"])
def test_it_changes_nothing_in_play_so_it_cannot_be_lost_or_stolen(mode):
    match = Match(5, mode, (Seat(level="easy"), Seat(level="hard")))
    plays = [game.Play(each, []) for each in (match, replace(match, head_starts=(300, 0)))]
    while not plays[0].round.over:
        plays[0].step(), plays[1].step()
    plain, helped = ([player.score for player in each.round.players] for each in plays)
    assert helped == [plain[0] + 300, plain[1]]


def test_its_replay_verifies():
    round_ = Round(Match(5, rules=Rules(round_ticks=1), head_starts=(0, 70)))
    frames, recording = game.FrameWriter(round_), game.Recording(round_)
    round_.step(["R", "L"]), recording.add(["R", "L"], frames.latest(1))
    recording.close(game.outcome_view(round_, game.outcome_of(round_, "time", [], True), [0, 1]))
    assert [p.score for p in game.verify_replay(bytes(recording).decode()).players] == [1, 71]


def test_what_it_goes_by_outlasts_a_restart():
    room, a, _ = after_rounds(*[(500, 200)] * 2)
    room.act(a, "head-start", True)
    again = room.restarted()
    again.enter(), again.enter()
    assert begin(again) == (0, 270)


def test_wins_before_a_restart_count_towards_the_offer():
    room, *_ = after_rounds(*[(500, 200)] * 2)
    again = room.restarted()
    a, _ = again.enter(), again.enter()
    play(again, 500, 200)
    assert "head-start" in again.you(a)["actions"]


def test_it_wins_no_round_that_nobody_plays():
    room, a, _ = after_rounds(*[(500, 200)] * 2)
    room.act(a, "head-start", True), room.act(a, "series", 3)
    result = play(room, 0, 0)
    assert (result["headline"], result["remark"]) == ("TIE", "Nobody scored, so it is a tie.")


def test_a_cpus_scores_at_one_level_say_nothing_of_another():
    tallies, seats = game.Tallies(), (Seat(level="hard"), Seat(level="easy"))
    for seed in range(2):
        play_ = game.Play(Match(seed, seats=seats), [])
        while not play_.round.over:
            play_.step()
        tallies.add(play_, play_.outcome(0), series_target=5)
    hard, average = tallies.usual_scores([1, 2], "classic", "hard")
    assert hard == average > tallies.usual_scores([1, 2], "classic", "easy")[1] + 300


@pytest.mark.parametrize(("is_on", "is_always_split"), [(False, True), (True, False)])
def test_teams_are_drawn_by_lot_while_it_evens_them_out(is_on, is_always_split):
    room, leader, *_ = room_with(6, FULL, ranked_ticks=FULL)
    play(room, 900, 900, 100, 100, 100, 100), room.act(leader, "head-start", is_on)
    draws = []
    for _ in range(20):
        room.act(leader, "teams", True), draws.append(room.room.next_teams())
    assert all(teams[0] != teams[1] for teams in draws) == is_always_split


def test_a_tie_at_nothing_does_not_deny_points_that_were_lost_again():
    room, *_ = after_rounds()
    begin(room)
    round_ = room.play.round
    round_.award(round_.players[0], "dot", 1), round_.award(round_.players[0], "caught", -1)
    assert play(room, 0, 0)["remark"] == "Nobody kept any points, so it is a tie."
