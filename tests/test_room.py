"""Lobby, countdown, result, drops and the queue, a tick at a time."""

import random

import pytest

from game import MODES, Profile, Refusal, room_view
from rooms import finish, reach, room_with, tick


def test_a_lone_player_starts_after_10_s_and_a_3_s_countdown():
    room, _ = room_with(1)
    tick(room, 30)
    assert room_view(room, "")["starts_in"] == 7
    assert (reach(room, "countdown"), reach(room, "playing"), reach(room, "result")) == (70, 30, 50)
    assert room.contest.result.headline == "YOUR SCORE"
    tick(room, 1000)
    assert room.phase == "result"


def test_start_solo_starts_at_once():
    room, one = room_with(1)
    room.play_alone(one)
    assert reach(room, "countdown") == 1


def test_the_solo_countdown_pauses_while_hidden_and_stops_for_a_friend():
    room, one = room_with(1)
    tick(room, 40)
    one.ready = False
    tick(room, 500)
    assert room_view(room, "")["starts_in"] == 6
    one.ready = one.waits_for_friend = True
    tick(room, 500)
    assert (room.phase, room_view(room, "")["starts_in"]) == ("lobby", None)
    room.enter(Profile())
    assert (reach(room, "countdown"), room.contest.kind) == (1, "duel")


def test_a_duel_waits_at_most_10_s_for_a_hidden_page_and_hiding_never_pauses_it():
    room, one, _ = room_with(2)
    one.ready = False
    assert (reach(room, "countdown"), reach(room, "result")) == (100, 80)


@pytest.mark.parametrize(
    "scores, headline", [((9, 3), "PLAYER 1 WINS"), ((3, 9), "PLAYER 2 WINS"), ((4, 4), "TIE")]
)
def test_the_higher_score_wins(scores, headline):
    assert finish(room_with(2)[0], scores).headline == headline


def test_a_rematch_needs_both_and_keeps_only_the_tally():
    room, one, two = room_with(2)
    finish(room, (9, 3))
    old = room.contest.game
    for ghost in old.ghosts:
        ghost.scared_until = 10**6
    room.rematch(one)
    tick(room, 200)
    assert [person["rematch"] for person in room_view(room, "")["people"]] == [True, False]
    room.rematch(two)
    tick(room)
    new = room.contest.game
    assert new.maze.layout != old.maze.layout
    assert not any(ghost.scared_until for ghost in new.ghosts)
    assert [player.score for player in new.players] == [0, 0]
    assert finish(room, (5, 1)).tally == [2, 0]


def test_changing_the_mode_withdraws_a_rematch():
    room, one, two = room_with(2)
    finish(room, (1, 0))
    room.rematch(one)
    room.choose_mode(two, "tag")
    room.rematch(two)
    tick(room, 5)
    assert room.phase == "result"
    room.rematch(one)
    tick(room)
    assert room.contest.game.mode.name == "tag"


def test_tag_is_never_played_alone_but_works_against_the_cpu():
    room, one = room_with(1)
    room.choose_mode(one, "tag")
    tick(room, 200)
    with pytest.raises(Refusal, match="needs two"):
        room.play_alone(one)
    room.play_alone(one, "hard")
    reach(room, "result")
    assert (room.contest.kind, room.contest.rival.level) == ("cpu", "hard")
    room.rematch(one)
    tick(room)
    assert (room.phase, room.contest.rival.level) == ("countdown", "hard")


@pytest.mark.parametrize("level", [None, "easy"])
def test_an_arrival_watches_a_lone_round_and_the_next_is_a_duel(level):
    room, one = room_with(1)
    room.play_alone(one, level)
    reach(room, "playing")
    two = room.enter(Profile())
    assert room.playing() == [one]
    with pytest.raises(Refusal):
        room.duel_now(two)
    reach(room, "result")
    reach(room, "countdown")
    assert room.playing() == [one, two]


def test_start_duel_now():
    room, one = room_with(1)
    reach(room, "playing")
    with pytest.raises(Refusal):
        room.duel_now(one)
    room.enter(Profile())
    room.duel_now(one)
    assert (reach(room, "countdown"), room.contest.kind) == (1, "duel")


def test_leaving_forfeits_at_once_even_when_ahead():
    room, one, _ = room_with(2)
    reach(room, "playing")
    room.contest.game.players[0].score = 99
    room.leave(one)
    assert room.contest.result[:3] == ("left", 1, "PLAYER 2 WINS")
    assert one not in room.roster.seats


def test_leaving_ends_a_solo_round():
    room, one = room_with(1)
    reach(room, "playing")
    room.leave(one)
    assert (room.contest.result.headline, room.roster.seats) == ("YOUR SCORE", [one, None])


def test_a_dropped_player_stops_and_has_5_s_while_the_round_runs_on():
    room, one, two = room_with(2, length=900)
    reach(room, "playing")
    room.steer(one, "R")
    room.drop(one)
    tick(room, 49)
    assert (room.contest.game.tick, room.contest.inputs[0]) == (49, "stop")
    assert room.enter(Profile(), one.ticket) is one
    assert room.roster.seats == [one, two]
    room.drop(one)
    assert reach(room, "result") == 50
    assert room.contest.result[:2] == ("dropped", 1)


def test_if_both_drop_nobody_wins():
    room, one, two = room_with(2, length=900)
    reach(room, "playing")
    room.drop(one)
    tick(room, 20)
    room.drop(two)
    reach(room, "result")
    assert room.contest.result.headline == "NOBODY WINS"


def test_between_rounds_an_absent_player_gets_a_free_seat_back_and_holds_nobody_up():
    room, one, two = room_with(2)
    finish(room, (0, 1))
    room.drop(one), room.drop(two)
    tick(room, 300)
    room.enter(Profile(), two.ticket)
    assert (room.roster.seats, two.wins) == ([None, two], 1)
    three = room.enter(Profile())
    room.enter(Profile(), one.ticket)
    assert (room.roster.seats, room.roster.queue()) == ([three, two], [one])


def test_a_seat_is_the_last_to_be_given_away_while_its_holder_is_expected_back():
    room, host = room_with(1)
    room.drop(host)
    friend = room.enter(Profile())
    room.enter(Profile(), host.ticket)
    assert room.roster.seats == [host, friend]


@pytest.mark.parametrize("returns, winner", [(True, 0), (False, 1)])
def test_a_leader_who_drops_at_the_whistle_wins_only_by_coming_back(returns, winner):
    room, one, _ = room_with(2)
    tick(room, 75)
    room.contest.game.players[0].score = 99
    room.drop(one)
    tick(room, 30)
    if returns:
        room.enter(Profile(), one.ticket)
    reach(room, "result")
    assert (room.contest.game.tick, room.contest.result.winner) == (50, winner)


def test_a_rematch_calls_a_hidden_player_and_waits():
    room, one, two = room_with(2)
    finish(room, (1, 0))
    room.rematch(one)
    one.ready = False
    room.rematch(two)
    assert (room.phase, reach(room, "countdown")) == ("lobby", 100)


def test_ignoring_a_rematch_for_30_s_frees_the_seat():
    room, one, _ = room_with(2)
    finish(room, (1, 0))
    room.rematch(one)
    tick(room, 320)
    assert room.roster.seats == [one, None]


def test_an_old_result_still_gives_notice_when_someone_arrives():
    room, *_ = room_with(2)
    finish(room, (1, 0))
    tick(room, 200)
    room.enter(Profile())
    assert reach(room, "lobby") == 60


def test_the_loser_cannot_reload_past_the_queue():
    room, one, two, three, four = room_with(4)
    finish(room, (1, 0))
    room.drop(two)
    room.enter(Profile(), two.ticket)
    assert (room.roster.seats, room.roster.queue()) == ([one, three], [four, two])


def test_absentees_are_forgotten():
    room, one, two = room_with(2)
    room.drop(one, on_purpose=True), room.drop(two)
    tick(room, 60)
    assert room.roster.visitors == [two]
    tick(room, 550)
    assert room.roster.visitors == []


def test_a_third_visitor_takes_the_next_free_seat():
    room, one, two, three = room_with(3)
    reach(room, "playing")
    room.leave(one)
    reach(room, "countdown")
    assert room.playing() == [three, two]


def test_the_winner_stays_and_the_loser_goes_to_the_back():
    room, one, two, three, four = room_with(4)
    finish(room, (9, 3))
    with pytest.raises(Refusal):
        room.rematch(one)
    reach(room, "countdown")
    assert (room.roster.seats, room.roster.queue()) == ([one, three], [four, two])


def test_on_a_tie_the_longer_seated_player_yields():
    room, one, two, three = room_with(3)
    finish(room, (3, 9))
    finish(room, (4, 4))
    reach(room, "countdown")
    assert (room.roster.seats, room.roster.queue()) == ([three, one], [two])


def test_someone_who_only_watches_takes_no_seat_until_queueing():
    room, one, _ = room_with(2)
    watcher = room.enter(Profile(), wants_seat=False)
    room.leave(one)
    assert watcher not in room.roster.seats
    room.join_queue(watcher)
    assert room.roster.seats[0] is watcher


def test_an_idle_player_loses_the_seat_only_while_someone_waits():
    room, one, two = room_with(2, length=2000)
    tick(room, 600)
    three = room.enter(Profile())
    for _ in range(310):
        two.idle_ticks = 0
        tick(room)
    assert room.contest.result[:2] == ("idle", 1)
    assert (room.roster.seats, room.roster.queue(), one.wants_seat) == ([three, two], [], False)


def test_a_watcher_can_neither_steer_nor_choose():
    room, _, _, three = room_with(3)
    with pytest.raises(Refusal, match="seated"):
        room.choose_mode(three, "tag")
    reach(room, "playing")
    room.steer(three, "R")
    tick(room)
    assert room.contest.inputs == ["stop", "stop"]


def test_a_full_room_refuses_but_absentees_make_way():
    room, *people = room_with(128)
    with pytest.raises(Refusal, match="full"):
        room.enter(Profile())
    room.drop(people[-1])
    assert room.enter(Profile()) in room.roster.visitors


def test_chat_is_limited_and_recovers():
    room, one = room_with(1)
    for _ in range(5):
        room.say(one, "hi")
    with pytest.raises(Refusal, match="chat"):
        room.say(one, "hi")
    tick(room, 20)
    assert room.say(one, "again").text == "again"


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_events_keeps_the_room_sound(seed):
    rng = random.Random(seed)
    (room,) = room_with(0, length=20)
    actions = [
        *(room.drop, room.leave, room.join_queue, room.play_alone, room.duel_now, room.rematch),
        lambda visitor: room.play_alone(visitor, "easy"),
        lambda visitor: room.choose_mode(visitor, rng.choice(list(MODES))),
    ]
    for _ in range(500):
        here = [visitor for visitor in room.roster.visitors if visitor.connected]
        if len(here) < rng.randint(1, 4):
            room.enter(
                Profile(), rng.choice(["", *(visitor.ticket for visitor in room.roster.visitors)])
            )
        else:
            try:
                rng.choice(actions)(rng.choice(here))
            except Refusal as refusal:
                assert refusal.code == "not-now"
        tick(room, rng.choice([0, 0, 1, 30]))
        assert len(set(room.roster.seated())) == len(room.roster.seated())
        assert set(room.playing()) <= set(room.roster.seated()) <= set(room.roster.visitors)
        assert all(
            visitor.connected or visitor in room.playing() for visitor in room.roster.seated()
        )
        assert all(room.roster.seats) or not room.roster.queue()
        assert room_view(room, "")["phase"] == room.phase


def test_two_idlers_both_lose():
    room, *_ = room_with(2, length=2000)
    three = room.enter(Profile())
    tick(room, 320)
    assert room.contest.result[:3] == ("idle", None, "NOBODY WINS")
    assert room.roster.seated() == [three]


def test_the_rivals_drop_does_not_lengthen_the_grace_period():
    room, one, two = room_with(2, length=900)
    reach(room, "playing")
    room.drop(one)
    tick(room, 45)
    room.drop(two)
    tick(room, 45)
    room.enter(Profile(), one.ticket), room.enter(Profile(), two.ticket)
    tick(room)
    assert room.contest.result[:2] == ("dropped", 1)


def test_a_new_connection_does_not_inherit_a_held_key():
    room, one, _ = room_with(2)
    reach(room, "playing")
    room.steer(one, "R")
    tick(room)
    room.enter(Profile(), one.ticket)
    tick(room)
    assert room.contest.inputs[0] == "stop"
