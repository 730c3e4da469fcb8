"""Rounds on a plain grid of corridors, where a test can place everything by hand."""

from unittest.mock import patch

import game
from game import STOP, WIDTH

PELLETS = [(7, 4), (23, 4), (7, 22), (23, 22)]
BONUS_DOT = (4, 4)
NEVER = 10**6


def at(x, y):
    return y * WIDTH + x


def grid():
    """Corridors on columns 1, 4, 7, 10, 13, 17... and rows 1, 4, 7..., with a tunnel on row 7."""
    corridors = game.CROSSINGS & ~game.HOUSE_BLOCK | sum(game.STRETCHES)
    layers = {
        game.FLOOR: 1 << at(0, 7) | 1 << at(30, 7),
        game.DOT: corridors,
        game.BONUS: 1 << at(*BONUS_DOT),
        game.PELLET: sum(1 << at(*pellet) for pellet in PELLETS),
        "1": 1 << game.CORNERS[0],
        "2": 1 << game.CORNERS[1],
    }
    return game.Maze(game.paint(layers))


def new_round(seed, players=2, mode="classic", **rules):
    seats = (game.Seat(),) * min(players, game.MODES[mode].most_players)
    return game.Round(game.Match(seed, mode, seats, game.Rules(**rules)))


def winner(round_):
    return game.winner_of(round_.places())


def arena(players=2, mode="classic", seed=1, **rules):
    """Its ghosts stay at home until placed."""
    with patch("game.generate_maze", return_value=grid()):
        round_ = new_round(seed, players, mode, **rules)
    for ghost in round_.ghosts:
        ghost.home_until = ghost.lingering_since = NEVER
    return round_


def put_player(round_, seat, x, y, heading=None):
    player = round_.players[seat]
    player.tile = player.previous = at(x, y)
    player.heading = heading
    return player


def put_ghost(round_, index, x, y, route, tenths=0):
    ghost = round_.ghosts[index]
    ghost.tile = ghost.previous = ghost.origin = ghost.route_end = at(x, y)
    ghost.home_until, ghost.lingering_since, ghost.tenths, ghost.route = 0, round_.tick, tenths, ""
    for way in route:
        ghost._commit(way)
    return ghost


def park_ghost(round_, index, x, y):
    """A ghost that stands still on a tile."""
    ghost = put_ghost(round_, index, x, y, "RRRR")
    ghost.home_until = ghost.lingering_since = NEVER
    return ghost


def run(round_, ticks=1, first=STOP, second=STOP):
    """Steps with these steers held. Returns the kinds of event that happened."""
    steers = [first, second, STOP, STOP][: len(round_.players)]
    return [event.kind for _ in range(ticks) for event in round_.step(steers)]


def cpu_round(seed, mode="classic", levels=("normal", "normal"), length=900):
    """Yields a real round, and the inputs just played, after each tick."""
    levels = levels[: game.MODES[mode].most_players]
    round_ = new_round(seed, len(levels), mode, round_ticks=length, longest_ticks=length)
    rivals = [game.Cpu(round_, seat, level) for seat, level in enumerate(levels)]
    while not round_.over:
        inputs = [rival.steer() for rival in rivals]
        round_.step(inputs)
        yield round_, inputs
