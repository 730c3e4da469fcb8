"""The boss: a policy that plans two seconds ahead, for students who have beaten `greedy`.

Each tick it forecasts the ghosts, prices every tile, and follows the most promising paths step by
step (a beam search). It sees only what any policy sees, and remembers nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from clients.common import paths
from clients.common.paths import NEIGHBOURS
from clients.observation import BONUS, DOT, HEADINGS, STOP, Ghost, Observation, Player

# ---- Where the ghosts are likely to be, further ahead than the routes that they announce

Chances = dict[int, float]  # by tile
TILE_TENTHS: Final = 10
PURPOSE: Final = 4.0  # the odds on a turn that nears a player, or that flees one when scared
LEAST_CHANCE: Final = 0.04  # anything less likely is not followed


@lru_cache(maxsize=2)
def corridors(bare_maze: str) -> tuple[tuple[int, ...], ...]:
    """For each tile, the open ones beside it."""
    return tuple(
        tuple(to for to in near.values() if bare_maze[to] not in paths.SOLID) for near in NEIGHBOURS
    )


def forecast(seen: Observation, ghost: Ghost, ticks: int) -> list[Chances]:
    """Its tile now, and after each of that many ticks."""
    usual, slow = seen.ghost_speeds
    slow_until = 0 if seen.me.power else ghost.scared  # a big player slows no ghost
    tenths, steps = ghost.tenths, []
    for tick in range(ticks + 1):
        if tick >= max(ghost.home, 1):
            tenths += slow if tick < slow_until else usual
        steps.append((tenths + TILE_TENTHS // 2) // TILE_TENTHS)
    trail = likely_trail(seen, ghost, steps[-1], fleeing=slow_until > 0)
    return [trail[step] for step in steps]


def likely_trail(seen: Observation, ghost: Ghost, steps: int, fleeing: bool) -> list[Chances]:
    """Its tile after each step: first its route, then every way on, as it never turns back."""
    route = [ghost.origin]
    for way in ghost.route:
        route.append(NEIGHBOURS[route[-1]][way])
    trail = [{tile: 1.0} for tile in route]
    maze = paths.bare(seen.maze)
    beside = corridors(maze)
    fields = [paths.distances(maze, player.tile) for player in seen.players if not player.gone]
    to_prey = min(fields, key=lambda field: field.get(route[-1], 0))
    moves = {(route[-2], route[-1]): 1.0}
    while len(trail) <= steps:
        following: dict[tuple[int, int], float] = defaultdict(float)
        tiles: Chances = defaultdict(float)
        for (last, tile), chance in moves.items():
            ways = [to for to in beside[tile] if to != last]
            odds = [PURPOSE if (to_prey[to] > to_prey[tile]) == fleeing else 1.0 for to in ways]
            for to, odd in zip(ways, odds, strict=True):
                if (share := chance * odd / sum(odds)) >= LEAST_CHANCE:
                    following[tile, to] += share
                    tiles[to] += share
        moves = following
        trail.append(tiles)
    return trail


# ---- The search

DEPTH: Final = 20  # ticks
BEAM: Final = 30  # paths kept after each
DISCOUNT: Final = 0.92  # what a point is worth if it comes one tick later

# Prices, in points.
FOOD: Final = {DOT: 1.0, BONUS: 10.0}
GHOST: Final = 20.0
CATCH: Final = 45.0  # the penalty, and the time out of play
RIVAL: Final = 60.0  # a tag or a bite, given or taken
PELLET_GHOST: Final = 8.0  # for each ghost that is beside the pellet, and less for one further off

RIVAL_FIRST: Final = 0.6  # the share of its price that a thing keeps if another player is nearer
STEP_FADE: Final = 0.93  # what a far goal is worth if it is one step further
CHASE_TICKS: Final = 1.5  # that it takes to close in on a scared ghost, for each step between
RIVAL_TICKS: Final = 6  # how far ahead a rival's moves are reckoned with


class Plan(NamedTuple):
    promise: float  # `worth`, and how near it ends to the far goal
    worth: float
    tile: int
    first: int  # the tile after its first step
    taken: int  # a bit for each tile that it empties, then one for each prey that it catches
    powered: bool  # whether it eats a pellet


class Outlook:
    """What each tile is worth, and what it risks, at each tick to come."""

    def __init__(self, seen: Observation) -> None:
        self.seen, self.maze = seen, paths.bare(seen.maze)
        self.depth = max(1, min(DEPTH, seen.length - seen.tick))
        ticks = range(self.depth + 1)
        self.risks: list[dict[int, float]] = [defaultdict(float) for _ in ticks]
        self.prey: list[dict[int, list[tuple[int, float]]]] = [defaultdict(list) for _ in ticks]
        self.targets: dict[int, float] = {}  # prey that is worth a journey
        self.rivals = [rival for rival in seen.rivals if not rival.out]
        self.my_steps = self.steps_from(seen.me.tile)
        eaters = [other for other in seen.rivals + seen.mates if not (other.out or other.it)]
        self.others_steps = [self.steps_from(other.tile) for other in eaters]
        self.food = {} if seen.me.it else self._price_food()
        self.pellets = {tile: self._price_pellet(tile) for tile in seen.pellet_waits}
        self._add_ghosts()
        self._add_rivals()
        self.steps_to_goal, self.goal_price = self._choose_goal()

    def steps_from(self, tile: int) -> dict[int, int]:
        return paths.distances(self.maze, tile)

    def _share_of(self, tile: int) -> float:
        """How much of what lies there can be counted on."""
        mine = self.my_steps.get(tile, 0)
        for theirs in self.others_steps:
            if theirs.get(tile, 0) < mine:
                return RIVAL_FIRST
        return 1.0

    def _price_food(self) -> dict[int, float]:
        marks = enumerate(self.seen.maze)
        return {tile: FOOD[mark] * self._share_of(tile) for tile, mark in marks if mark in FOOD}

    def _price_pellet(self, pellet: int) -> float:
        """It scares the ghosts for everyone, so it is worth most when they are near only us."""
        seen, from_pellet = self.seen, self.steps_from(pellet)
        if seen.mode == "brawl":
            return 0.0 if seen.me.power > DEPTH else RIVAL
        if seen.me.it:
            return 0.0
        hunting = [g.tile for g in seen.ghosts if g.scared < DEPTH and g.tile in from_pellet]
        shares = (self._share_of(tile) * STEP_FADE ** from_pellet[tile] for tile in hunting)
        return PELLET_GHOST * sum(shares)

    def _add_ghosts(self) -> None:
        me = self.seen.me
        for number, ghost in enumerate(self.seen.ghosts):
            whereabouts = forecast(self.seen, ghost, self.depth)
            price = 0.0 if me.it else GHOST * self._share_of(ghost.tile)
            for tick in range(1, self.depth + 1):
                if tick < ghost.scared:
                    self._add_prey(number, tick, whereabouts[tick], price)
                elif tick >= me.safe:  # swapping tiles is a meeting too, so where it was counts
                    for tile, chance in (whereabouts[tick - 1] | whereabouts[tick]).items():
                        self.risks[tick][tile] += chance * CATCH
            if price and self.seen.distance(me.tile, ghost.tile) * CHASE_TICKS < ghost.scared:
                self.targets[ghost.tile] = price

    def _add_rivals(self) -> None:
        me = self.seen.me
        for number, rival in enumerate(self.rivals, len(self.seen.ghosts)):
            is_prey = me.it or (me.power and not rival.power)
            if is_prey and rival.safe < DEPTH:
                self.targets[rival.tile] = RIVAL
                for tick in range(max(rival.safe, 1), min(RIVAL_TICKS, self.depth) + 1):
                    self._add_prey(number, tick, {rival.tile: 1 / tick}, RIVAL)
            elif rival.it or (rival.power and not me.power):
                self._add_hunter(rival)

    def _add_hunter(self, hunter: Player) -> None:
        for tile, steps in self.steps_from(hunter.tile).items():  # nearest first
            if steps > RIVAL_TICKS:
                return
            soonest = max(steps - hunter.it + hunter.frozen, self.seen.me.safe, 1)
            for tick in range(soonest, min(RIVAL_TICKS, self.depth) + 1):
                self.risks[tick][tile] += RIVAL / tick

    def _add_prey(self, number: int, tick: int, chances: Chances, price: float) -> None:
        for tile, chance in chances.items():
            self.prey[tick][tile].append((1 << len(self.maze) + number, chance * price))

    def _choose_goal(self) -> tuple[dict[int, int], float]:
        """The steps to the one thing that is most worth a journey, and its price."""
        mine, waits = self.my_steps, self.seen.pellet_waits
        ready = {tile: price for tile, price in self.pellets.items() if waits[tile] <= mine[tile]}
        prices = self.food | ready | self.targets
        if not prices:
            return mine, 0.0
        best = max(prices, key=lambda tile: prices[tile] * STEP_FADE ** mine[tile])
        return self.steps_from(best), prices[best]


def extend(plans: Iterable[Plan], outlook: Outlook, tick: int) -> list[Plan]:
    """The best plans that are one step longer."""
    beside, waits = corridors(outlook.maze), outlook.seen.pellet_waits
    food, risks, prey = outlook.food, outlook.risks[tick], outlook.prey[tick]
    steps_to_goal, goal_price = outlook.steps_to_goal, outlook.goal_price
    weight = DISCOUNT**tick
    best: dict[tuple[int, int], Plan] = {}
    for plan in plans:
        for to in beside[plan.tile]:
            gain, taken, powered = 0.0, plan.taken | 1 << to, plan.powered
            if taken != plan.taken:
                gain = food.get(to, 0.0)
                if to in waits and waits[to] <= tick:
                    gain, powered = outlook.pellets[to], True
            for bit, price in prey.get(to, ()):
                if not taken & bit:
                    gain, taken = gain + price, taken | bit
            if not powered:
                gain -= risks.get(to, 0.0)
            worth = plan.worth + weight * gain
            promise = worth + weight * goal_price * STEP_FADE ** steps_to_goal[to]
            first = to if tick == 1 else plan.first
            known = best.get((to, first))
            if known is None or promise > known.promise:
                best[to, first] = Plan(promise, worth, to, first, taken, powered)
    return sorted(best.values(), reverse=True)[:BEAM]


def policy(seen: Observation) -> str:
    if seen.me.out:
        return STOP
    outlook, here = Outlook(seen), seen.me.tile
    plans = [Plan(0.0, 0.0, here, here, 0, False)]
    for tick in range(1, outlook.depth + 1):
        plans = extend(plans, outlook, tick)
        if len({plan.first for plan in plans}) == 1:  # nothing further on can change the move
            break
    return seen.action_for(HEADINGS[here][plans[0].first])
