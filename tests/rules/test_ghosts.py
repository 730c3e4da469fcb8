"""The four personalities, their speeds, and getting unstuck."""

import pytest

from game import CENTRE, CORNERS, NEIGHBOURS
from grid import NEVER, arena, at, cpu_round, new_round, put_ghost, put_player, run

RED, PINK, BLUE, ORANGE = range(4)


def turns(index, players, tick=0, scared=False):
    """Every way that a ghost near (7, 10), heading down, goes on from (7, 13) over many seeds."""
    found = set()
    for seed in range(30):
        game = arena(seed=seed)
        game.tick = tick
        for seat, place in enumerate(players):
            put_player(game, seat, *place)
        ghost = put_ghost(game, index, 7, 9, "DDDD", tenths=9)
        ghost.scared_until = NEVER * scared
        run(game)
        found.add(ghost.route[-1])
    return found


def test_red_chases_the_nearest_player():
    assert turns(RED, [(1, 13), (7, 25)]) == {"L"}
    assert turns(RED, [(29, 1), (7, 19)]) == {"D"}


def test_red_breaks_a_tie_between_players_at_random():
    assert turns(RED, [(1, 13), (7, 19)]) == {"L", "D"}


def test_distance_is_along_corridors_and_through_tunnels():
    maze = arena().maze
    assert maze.ways_towards(1 << at(29, 7), at(4, 7), "LRD") == "L"


def test_pink_aims_four_tiles_ahead_of_the_nearest_player():
    game = arena()
    ghost = put_ghost(game, PINK, 7, 7, "RRRR")
    put_player(game, 0, 4, 1, "R")
    assert ghost.kind.target(game, ghost.tile) == 1 << at(8, 1)
    put_player(game, 1, 7, 10, "D")
    assert ghost.kind.target(game, ghost.tile) == 1 << at(7, 14)


def test_blue_chases_within_five_tiles_and_otherwise_patrols_at_random():
    assert turns(BLUE, [(4, 13)]) == {"L"}
    assert turns(BLUE, [(3, 13)]) == {"L", "D", "R"}


@pytest.mark.parametrize("tick, chases", [(0, True), (99, True), (100, False), (200, True)])
def test_orange_alternates_every_10_s(tick, chases):
    game = arena(players=1)
    game.tick = tick
    put_player(game, 0, 7, 7)
    expected = [at(7, 7)] if chases else CORNERS
    assert game.ghosts[ORANGE].kind.target(game, CENTRE) in [1 << tile for tile in expected]


def test_a_vulnerable_ghost_keeps_away():
    assert turns(RED, [(1, 13)], scared=True) == {"D", "R"}


def test_ghosts_ignore_a_player_who_is_out_or_safe():
    game = arena(players=1)
    game.players[0].safe_until = 10
    assert [ghost.kind.target(game, ghost.tile) for ghost in game.ghosts[:4]] == [0, 0, 0, 0]


@pytest.mark.parametrize("scared_until, tiles", [(0, 16), (NEVER, 10)])
def test_speed_is_80_or_50_percent(scared_until, tiles):
    game = arena()
    ghost = put_ghost(game, RED, 4, 1, "R" * 24)
    ghost.scared_until = scared_until
    run(game, 20)
    assert (ghost.tile, ghost.tenths) == (at(4 + tiles, 1), 0)


def test_a_ghost_shuttling_for_5_s_restarts_from_the_centre():
    game = arena()
    ghost = put_ghost(game, RED, 13, 1, "RRLL" * 20)
    assert "stuck" not in run(game, 49)
    assert "stuck" in run(game)
    assert ghost.tile == at(15, 13)


def test_a_ghost_standing_for_5_s_restarts_but_not_one_waiting_at_home():
    game = arena(ghost_speed=0)
    put_ghost(game, RED, 13, 1, "RRRR")
    assert run(game, 50).count("stuck") == 1


def test_ghosts_keep_to_the_route_they_announce():
    promised = None
    for game, _ in cpu_round(3):
        for ghost, (origin, route) in zip(game.ghosts, promised or [], strict=False):
            if not ghost.is_resting(game.tick) and ghost.origin != origin:
                assert ghost.origin == NEIGHBOURS[origin][route[0]]
                assert ghost.route.startswith(route[1:])
            assert len(ghost.route) >= 4
        promised = [(ghost.origin, ghost.route) for ghost in game.ghosts]


def test_places_exits_and_corners_come_from_the_seed():
    games = [new_round(seed) for seed in range(40)]
    assert len({game.ghosts[RED].tile for game in games}) == 4
    assert {game.ghosts[RED].route[-2] for game in games} == {"U", "D"}
    assert {game.corners[0] for game in games} == set(CORNERS)
