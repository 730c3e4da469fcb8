"""What an Observation works out for a bot, against the game's own answers."""

import json
import math

import pytest

import game
from clients.common.offline import OfflineRound, seat_for
from clients.env import CpuEnv
from clients.observation import Tracker


@pytest.fixture
def seen():
    env = CpuEnv()
    env.reset(seed=4)
    return env.episodes.seen


def test_an_observation_follows_arcade_from_level_to_level():
    offline = OfflineRound(game.Match(3, "arcade", (seat_for(0, "", "hard"),)))
    tracker, round_, prizes = Tracker(offline.setup), offline.round, set()
    while round_.mode.stage < 4:
        tracker.advance(json.loads(offline.step({})))
        seen = tracker.observe()
        assert seen.dots == set(game.tiles_in(round_.dots))
        assert seen.pellets == {t for t, back in round_.pellets.items() if back <= round_.tick}
        assert set(game.tiles_in(round_.maze.walkable)) == seen.tiles_of(" .*o")
        assert (seen.level, seen.lives) == (round_.mode.stage, round_.mode.lives)
        assert (seen.me.heading, seen.ghost_speeds[0]) == (
            None if seen.me.out else round_.players[0].heading,
            round_.rules.ghost_speed,
        )
        prizes.add(seen.prize)
        assert not round_.over
    assert prizes == {None, game.Arcade.PRIZE_TILE}


def test_distances_are_the_games_own_tunnel_included(seen):
    maze = game.generate_maze(4)
    mouth = next(game.tiles_in(maze.walkable & game.WEST_EDGE))
    for start in seen.me.tile, mouth:
        for steps, ring in enumerate(maze.rings_from(1 << start)):
            assert {seen.distance(start, tile) for tile in game.tiles_in(ring)} == {steps}
    assert seen.distance(mouth, mouth + game.WIDTH - 1) == 1
    assert seen.distance(mouth, 0) == seen.distance(game.CENTRE, mouth) == math.inf


def test_a_first_step_leads_closer_unless_it_must_go_round(seen):
    here, exits = seen.me.tile, seen.exits(seen.me.tile)
    for goal in seen.dots:
        assert seen.distance(exits[seen.first_step(goal)], goal) == seen.distance(here, goal) - 1
    assert seen.first_step([seen.rival.tile, exits["D"]]) == "D"
    assert seen.first_step(exits["R"] + 1, avoid={exits["R"]}) == "D"
    assert seen.first_step(seen.dots, avoid=set(exits.values())) == "stop"
    assert seen.action_for(seen.first_step([])) == "stop"


@pytest.mark.parametrize("mode", ["classic", "brawl"])
def test_a_ghost_goes_where_it_was_said_to(mode):
    seats = seat_for(0, "", "hard"), seat_for(1, "", "hard")
    offline = OfflineRound(game.Match(2, mode, seats))
    tracker, recent, checked = Tracker(offline.setup), [], 0
    while not offline.round.over:
        recent = [tracker.observe(), *recent[:3]]
        tracker.advance(json.loads(offline.step({})))
        if any(event.kind in ("pellet", "ghost", "stuck") for event in offline.round.events):
            recent = []
        for ticks, earlier in enumerate(recent, 1):
            foretold = [earlier.ghost_tile(ghost, ticks) for ghost in earlier.ghosts]
            assert foretold == [ghost.tile for ghost in offline.round.ghosts]
            checked += any(ghost.scared for ghost in earlier.ghosts)
    assert checked > 100
