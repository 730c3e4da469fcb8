"""Arcade's lives, levels and prizes."""

from game import Arcade, tiles_in
from grid import arena, at, park_ghost, put_player, run


def arcade(players=1, **rules):
    return arena(players, "arcade", **rules)


def test_the_third_catch_ends_it_and_costs_no_points():
    game = arcade()
    game.players[0].score = 40
    park_ghost(game, 0, 1, 1)
    events = run(game, 101)
    assert (events.count("caught"), game.mode.lives, game.over) == (3, 0, False)
    assert run(game, 20, "R") == []
    assert (game.over, game.players[0].score) == (True, 40)


def test_two_share_their_lives_and_neither_wins():
    game = arcade(2)
    park_ghost(game, 0, 1, 1), park_ghost(game, 1, 29, 25)
    game.players[1].score = 9
    run(game)
    assert (game.mode.lives, game.places()) == (1, [1, 1])


def test_the_last_dot_leads_to_a_new_maze_with_quicker_ghosts_and_shorter_pellets():
    game, seen = arcade(), []
    for _ in range(12):
        seen.append((game.maze.layout, game.rules.ghost_speed, game.rules.power_ticks))
        game.dots = 1 << game.players[0].tile
        assert "level" in run(game)
    layouts, speeds, powers = map(list, zip(*seen, strict=True))
    assert len(set(layouts)) == 12
    assert (speeds, speeds[0], speeds[-1]) == (sorted(speeds), 6, 10)
    assert powers == sorted(set(powers), reverse=True)
    run(game, 19, "R")
    assert (game.players[0].tile, game.dots) == (at(1, 1), game.maze.tiles_of(".*"))


def test_ghosts_on_one_pellet_double_in_value_and_the_pellet_does_not_come_back():
    game = arcade()
    player = put_player(game, 0, 7, 4)
    for index in range(4):
        park_ghost(game, index, 7, 4)
    assert [event.points for event in game.step(["stop"])] == [0, 20, 40, 80, 160]
    assert game.pellets[at(7, 4)] > game.rules.round_ticks
    put_player(game, 0, 23, 4), park_ghost(game, 0, 23, 4)
    run(game)
    assert player.score == 320


def test_a_prize_appears_twice_a_level_for_8_s():
    game, shown = arcade(), 0
    for tile in list(tiles_in(game.dots))[:-1]:
        game.dots ^= 1 << tile
        run(game)
        shown += game.tick < game.mode.prize_until
    assert shown == 2 * 80
    game.mode.prize_until, game.players[0].tile = game.tick + 2, Arcade.PRIZE_TILE
    assert (run(game, 2), game.players[0].score) == (["prize"], 50)


def test_1000_points_earn_one_life_once():
    game = arcade()
    for score, lives in [(999, 3), (1000, 4), (5000, 4)]:
        game.players[0].score = score
        run(game)
        assert game.mode.lives == lives


def test_the_longest_round_allowed_ends_with_its_score():
    game = arcade(longest_ticks=5)
    run(game, 5, "R")
    assert (game.over, game.players[0].score) == (True, 5)
