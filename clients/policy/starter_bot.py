"""A Pac-Man Duel bot. It eats the nearest dot, and keeps out of the ghosts' way.

Ideas, easiest first:
1. A ghost can be eaten for 20 points while `ghost.scared` is above 0. Chase it.
2. A bonus dot is worth ten dots: they are `seen.tiles_of("*")`.
3. Take one of `seen.pellets` only when ghosts are near: `seen.distance(a, b)` counts the steps.
4. Leave alone the dots that `seen.rival` will reach before you.

`help(Observation)` lists all that a bot can see and ask.
"""

from clients.observation import Observation

LOOK_AHEAD = 3  # ticks; there are ten in a second


def policy(seen: Observation) -> str:
    """Called once a tick. Return "U", "R", "D", "L" or "stop"."""
    # A tile is one number, `row * 31 + column`. Yours is `seen.me.tile`.
    danger = set()
    for ghost in seen.ghosts:
        if ghost.scared <= LOOK_AHEAD:  # it is dangerous, or soon will be
            for ticks in range(LOOK_AHEAD + 1):
                danger.add(seen.ghost_tile(ghost, ticks))

    # The first step on the shortest path to any dot, or "stop" if the ghosts block every path.
    way = seen.first_step(seen.dots, avoid=danger)

    # Print whatever you like. The arena keeps it, and shows it by tick beside the saved game.
    if way == "stop":
        print("No safe way to a dot from tile", seen.me.tile)

    # The Cursed mode scrambles the keys. This gives the key that really leads that way.
    return seen.action_for(way)
