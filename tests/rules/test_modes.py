"""Tag, Cursed and Brawl, and the CPU rival in every mode."""

import pytest

from game import MODES, OFFSETS, SKILLS, STEERS, Cpu, status_view
from grid import arena, at, cpu_round, park_ghost, put_player, run, winner


def tag(it=0):
    game = arena(mode="tag")
    game.mode.it = game.players[it]
    return game


def test_either_seat_may_start_as_it():
    assert {arena(mode="tag", seed=seed).mode.it.seat for seed in range(10)} == {0, 1}


def test_it_scores_nothing_and_leaves_the_dots():
    game = tag()
    park_ghost(game, 0, 7, 4)
    put_player(game, 0, 3, 4)
    assert "ghost" in run(game, 4, "R", "L")
    assert [player.score for player in game.players] == [0, 4]
    assert game.dots >> at(4, 4) & 1


@pytest.mark.parametrize("gap", [4, 5])
def test_a_touch_swaps_roles_and_freezes_the_new_it_for_a_second(gap):
    game = tag()
    runner = put_player(game, 1, 1 + gap, 1)
    assert "tag" in run(game, 2, "R", "L")
    frozen_at = runner.tile
    assert "tag" not in run(game, 10, "R", "L")
    assert (game.mode.it.seat, runner.tile) == (1, frozen_at)
    run(game, 1, "R", "L")
    assert runner.tile == frozen_at - 1


def test_only_the_first_touch_pays_a_catch_up():
    game = tag()
    game.dots = 1 << at(13, 25)
    put_player(game, 1, 2, 1).score = 50
    assert run(game, 30).count("tag") == 3
    assert [player.score for player in game.players] == [30, 50]


def test_a_safe_runner_cannot_be_tagged_and_ghosts_hunt_it_too():
    game = tag()
    put_player(game, 1, 2, 1).safe_until = 5
    assert "tag" not in run(game, 3)
    park_ghost(game, 0, 1, 1)
    assert run(game, 5) == ["caught"]


def test_a_curse_falls_every_15_s_after_a_warning_and_always_differs():
    game, curses, news = arena(mode="cursed"), ["URDL"], []
    while not game.over:
        news += [(game.tick, kind) for kind in run(game)]
        if game.tick % 150 == 0 and not game.over:
            assert game.mode.curse not in ("URDL", curses[-1])
            curses.append(game.mode.curse)
    assert news[:4] == [(120, "omen"), (150, "curse"), (270, "omen"), (300, "curse")]
    assert len(news) == 10


def test_both_players_are_scrambled_as_the_compass_says():
    game = arena(mode="cursed")
    run(game, 150)
    for key, leads in zip("URDL", status_view(game)["curse"], strict=True):
        players = [put_player(game, seat, 7, 7) for seat in (0, 1)]
        run(game, 1, key, key)
        dx, dy = OFFSETS[leads]
        assert [player.tile for player in players] == [at(7 + dx, 7 + dy)] * 2


@pytest.mark.parametrize("level", ["easy", "hard"])
def test_a_cpu_takes_a_while_to_learn_a_curse(level):
    game = arena(mode="cursed")
    cpu, muddled = Cpu(game, 0, level), []
    while game.tick < 200:
        steer = cpu.steer()
        muddled += [game.tick] if cpu.controls != game.mode.controls() else []
        game.step([steer, "stop"])
    assert muddled == list(range(150, 150 + SKILLS[level].muddle_ticks))


def brawl(players=2, big=(0,)):
    game = arena(players, "brawl")
    game.dots = 1 << at(13, 25)
    for seat in big:
        game.mode.on_pellet(game.players[seat])
    return game


def test_in_brawl_a_ghost_is_food_only_for_whoever_ate_the_pellet():
    game = brawl(big=())
    put_player(game, 0, 7, 4)
    put_player(game, 1, 13, 1).score = 95
    assert run(game) == ["pellet"]
    park_ghost(game, 0, 7, 4), park_ghost(game, 1, 13, 1)
    assert run(game) == ["ghost", "caught"]
    assert [player.score for player in game.players] == [20, 85]
    assert (game.mode.status(), game.pellets[at(7, 4)]) == ({"power": [61, 0]}, 201)


@pytest.mark.parametrize("gap", [2, 3])
def test_a_bite_takes_a_quarter_of_the_score_and_sends_the_victim_home(gap):
    game = brawl()
    victim = put_player(game, 1, 1 + gap, 1)
    victim.score = 100
    assert run(game, 3, "R", "L") == ["bitten", "bite"]
    assert [player.score for player in game.players] == [25, 75]
    run(game, 30)
    assert victim.tile == at(29, 25)


def test_nobody_bites_the_big_or_the_safe_and_two_biters_share():
    game = brawl(4, big=(0, 1))
    for seat in range(4):
        put_player(game, seat, 7, 7).score = 80
    game.players[3].safe_until = 9
    run(game)
    assert [player.score for player in game.players] == [90, 90, 60, 80]


def test_the_hunted_lose_one_step_in_four_and_the_big_none():
    game = brawl()
    run(game, 12, "R", "L")
    assert [player.tile for player in game.players] == [at(13, 1), at(20, 25)]


def test_when_it_forfeits_someone_else_becomes_it():
    game = arena(4, "tag")
    gone = game.mode.it
    game.step(["gone" if player is gone else "stop" for player in game.players])
    assert game.mode.it is not gone and game.places()[gone.seat] == 4


@pytest.mark.parametrize("mode", MODES)
def test_the_rival_plays_every_mode_with_ordinary_inputs(mode):
    for game, inputs in cpu_round(2, mode, ("hard", "hard")):  # noqa: B007
        assert set(inputs) <= set(STEERS)
    for player in game.players:
        assert player.score > 100
        assert player.counts["pellet"] and (player.counts["ghost"] or player.counts["bite"])
        assert player.counts["caught"] < 1.5 * len(game.ghosts)


@pytest.mark.parametrize("levels", [("normal", "easy"), ("hard", "normal")])
def test_each_level_beats_the_one_below(levels):
    winners = [winner(list(cpu_round(seed, levels=levels))[-1][0]) for seed in range(12)]
    assert winners.count(0) >= 9
