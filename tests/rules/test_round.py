"""Players, dots, pellets and collisions, a tick at a time."""

import random

import pytest

from game import CORNERS, MODES, NEIGHBOURS, STEERS, FrameWriter, tile_set, tiles_in
from grid import arena, at, cpu_round, new_round, park_ghost, put_ghost, put_player, run, winner


def test_a_round_lasts_900_ticks_and_starts_in_opposite_corners():
    game = arena()
    assert [player.tile for player in game.players] == [at(1, 1), at(29, 25)]
    run(game, 899)
    assert not game.over
    run(game)
    assert game.over


def test_a_held_direction_moves_one_tile_a_tick_and_letting_go_stops():
    game = arena()
    run(game, 5, "R")
    assert game.players[0].tile == at(6, 1)
    run(game, 5)
    assert game.players[0].tile == at(6, 1)


def test_an_early_turn_goes_onward_until_it_opens():
    game = arena()
    player = put_player(game, 0, 2, 1, "R")
    run(game, 3, "D")
    assert player.tile == at(4, 2)


def test_reversing_is_immediate():
    game = arena()
    player = put_player(game, 0, 3, 1, "R")
    run(game, 1, "L")
    assert player.tile == at(2, 1)


def test_onward_runs_until_a_wall():
    game = arena()
    player = put_player(game, 0, 20, 1, "R")
    run(game, 20, "onward")
    assert player.tile == at(29, 1)


def test_walls_and_the_ghost_house_block():
    game = arena()
    put_player(game, 1, 15, 10)
    run(game, 3, "U", "D")
    assert [player.tile for player in game.players] == [at(1, 1), at(15, 10)]


def test_tunnels_wrap():
    game = arena()
    player = put_player(game, 0, 1, 7)
    run(game, 3, "L")
    assert player.tile == at(29, 7)


def test_players_pass_through_each_other_and_a_dot_is_eaten_once():
    game = arena()
    put_player(game, 1, 6, 1)
    run(game, 4, "R", "L")
    assert [(player.tile, player.score) for player in game.players] == [
        (at(5, 1), 2),
        (at(2, 1), 2),
    ]


def test_a_dot_that_both_reach_scores_for_both():
    game = arena()
    put_player(game, 0, 3, 4), put_player(game, 1, 5, 4)
    assert run(game, 1, "R", "L") == ["bonus", "bonus"]
    assert [player.score for player in game.players] == [10, 10]
    assert run(game) == []


def test_the_last_dot_refills_the_maze():
    game = arena()
    game.dots = 1 << at(2, 1)
    assert run(game, 1, "R") == ["dot", "refill"]
    assert game.dots == game.maze.tiles_of(".*")


@pytest.mark.parametrize(("players", "events"), [(2, ["dot"]), (3, ["dot", "refill"])])
def test_with_three_or_more_the_dots_come_back_when_a_quarter_are_left(players, events):
    game = arena(players)
    put_player(game, 0, 1, 1)
    far = list(tiles_in(game.all_dots))[-(game.all_dots.bit_count() // 4) :]
    game.dots = tile_set([at(2, 1), at(3, 1), *far])
    assert [run(game, 1, "R"), run(game, 1, "R")] == [["dot"], events]


def test_a_pellet_scores_nothing_and_is_back_after_30_s():
    game = arena()
    player = put_player(game, 0, 7, 4)
    assert run(game) == ["pellet"]
    assert run(game, 299) == []
    assert run(game) == ["pellet"]
    assert player.score == 0


@pytest.mark.parametrize("ticks_later, outcome", [(79, "ghost"), (80, "caught")])
def test_ghosts_are_vulnerable_to_both_players_for_8_s(ticks_later, outcome):
    game = arena()
    park_ghost(game, 0, 13, 1)
    put_player(game, 0, 7, 4)
    run(game, ticks_later)
    put_player(game, 1, 13, 1)
    assert outcome in run(game)


def test_a_second_pellet_gives_8_s_more():
    game = arena()
    put_player(game, 0, 7, 4)
    run(game, 70)
    put_player(game, 0, 23, 4)
    run(game)
    assert {ghost.scared_until - game.tick for ghost in game.ghosts} == {80}


def test_pellets_resolve_before_collisions_and_both_score_a_shared_ghost():
    game = arena()
    ghost = park_ghost(game, 0, 7, 4)
    put_player(game, 0, 6, 4), put_player(game, 1, 8, 4)
    run(game, 1, "R", "L")
    assert [player.score for player in game.players] == [20, 20]
    assert ghost.tile == at(15, 13)


def test_an_eaten_ghost_waits_then_comes_out_normal_despite_a_new_pellet():
    game = arena()
    ghost = park_ghost(game, 0, 7, 4)
    put_player(game, 0, 7, 4)
    run(game)
    put_player(game, 0, 23, 4)
    assert "pellet" in run(game, 19)
    assert ghost.tile == at(15, 13)
    run(game, 5)
    assert game.maze.walkable >> ghost.tile & 1
    assert ghost.scared_until == 0


@pytest.mark.parametrize("tenths", range(5))
@pytest.mark.parametrize("gap", [3, 4, 5, 6])
def test_running_head_on_at_a_ghost_is_always_a_catch(gap, tenths):
    game = arena()
    ghost = put_ghost(game, 0, 1 + gap, 1, "L" * gap, tenths)
    while "caught" not in run(game, 1, "R"):
        assert game.tick < 5
    assert game.players[0].tile == ghost.tile


@pytest.mark.parametrize("before, after", [(12, 7), (3, 0)])
def test_a_catch_costs_5_points_but_never_goes_below_0(before, after):
    game = arena()
    game.players[0].score = before
    park_ghost(game, 0, 1, 1), park_ghost(game, 1, 1, 1)
    assert run(game) == ["caught"]
    assert game.players[0].score == after


def test_back_at_the_start_after_3_s_and_safe_there_for_2_s():
    game = arena()
    player = put_player(game, 0, 13, 1)
    park_ghost(game, 0, 13, 1), park_ghost(game, 1, 1, 1)
    run(game)
    assert run(game, 29, "R") == []
    assert player.tile == at(13, 1)
    run(game, 1, "R")
    assert player.tile == CORNERS[0]
    assert run(game, 19) == []
    assert run(game) == ["caught"]


@pytest.mark.parametrize("mode", MODES)
def test_the_same_seed_and_inputs_give_the_same_round(mode):
    copy = new_round(5, 2, mode, longest_ticks=900)
    for game, inputs in cpu_round(5, mode):
        assert copy.step(inputs) == game.events
    assert FrameWriter(copy).whole(900) == FrameWriter(game).whole(900)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(8))
def test_random_play_keeps_the_invariants(seed, mode):
    game, rng = new_round(seed, 2 + seed % 3, mode, longest_ticks=900), random.Random(seed)
    steers = ["stop"] * len(game.players)
    while not game.over:
        steers = [rng.choice(STEERS) if rng.random() < 0.3 else steer for steer in steers]
        before = [player.tile for player in game.players]
        game.step(steers)
        for player, was in zip(game.players, before, strict=True):
            assert player.tile in (was, *NEIGHBOURS[was].values()) or game.tick == player.out_until
            assert game.maze.layout[player.tile] not in "#-"
            assert 0 <= player.score == sum(player.points.values())
        assert all(game.maze.layout[ghost.tile] != "#" for ghost in game.ghosts)


def test_neither_seat_wins_more():
    ends = [winner(list(cpu_round(seed, length=150))[-1][0]) for seed in range(200)]
    assert abs(ends.count(0) - ends.count(1)) < 40  # three standard deviations


def test_four_start_in_the_four_corners_none_of_which_has_a_dot():
    game = new_round(1, 4)
    assert [player.tile for player in game.players] == [at(1, 1), at(29, 25), at(29, 1), at(1, 25)]
    assert [game.maze.layout[tile] for tile in CORNERS] == list("1234")
    assert run(game) == []


def test_three_draw_their_corners_by_lot():
    assert {new_round(seed, 3).players[0].tile for seed in range(30)} == set(CORNERS)


def test_equal_scores_share_a_place_and_a_forfeit_is_last():
    game = arena(4)
    for player, score in zip(game.players, (5, 9, 9, 30), strict=True):
        player.score = score
    assert (game.places(), game.places(forfeited=[3])) == ([4, 2, 2, 1], [3, 1, 1, 4])
