"""The game as reinforcement-learning environments, with no network and no clock.

    from clients.env import parallel_env, CpuEnv

Both step game.py's own Round, and read it through the frames that the server would send. A policy
therefore sees the same arrays here as it does live, through `agent.py --arrays`.
docs/clients.md describes the arrays, the actions and the rewards.
"""

import json
import random
from collections.abc import Collection, Sequence
from typing import Any, Final, SupportsIndex

from clients.extras import needs
from clients.observation import ACTIONS, HEIGHT, WIDTH, Json, Observation, Tracker

with needs("env"):
    import gymnasium
    import numpy as np
    from gymnasium import spaces
    from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

    import game
    from clients.arrays import PLANES, ROUTE_STEPS, Arrays, to_arrays

METADATA: Final = {"render_modes": ["ansi", "human"], "render_fps": game.SECOND}
SEEDS: Final = 2**48
MOST_POINTS: Final = 10**6


def make_observation_space(length: int, mode: str, players: int) -> spaces.Dict:
    def table(highest: Sequence[object]) -> spaces.Box:
        return spaces.Box(0, np.array(highest, np.int32), dtype=np.int32)

    place, ticks = [HEIGHT - 1, WIDTH - 1], game.Rules.pellet_return_ticks  # the longest timer
    rows = max(players, 2)
    space = spaces.Dict(
        observation=spaces.Box(0, 1, (len(PLANES), HEIGHT, WIDTH), np.uint8),
        players=table([[*place, 4, MOST_POINTS, ticks, ticks, ticks, 1]] * rows),
        ghosts=table([[*place, 9, ticks, ticks, *[3] * ROUTE_STEPS]] * len(game.GHOSTS)),
        timers=table([length, *[ticks] * 5]),
        curse=table([[3] * 4] * 2),
        action_mask=spaces.Box(0, 1, (len(ACTIONS),), np.int8),
    )
    if mode == "brawl":
        space["power"] = table([ticks] * rows)
    return space


def require(name: str, value: object, options: Collection[object]) -> None:
    if value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, not {value!r}")


def steer_of(action: SupportsIndex) -> str:
    require("an action", action, range(len(ACTIONS)))
    return ACTIONS[action]


def as_text(seen: Observation) -> str:
    """The marks of --print-maze, with 1 to 4 for players, G for ghosts and g for scared ones."""
    marks = list(seen.maze)
    for ghost in seen.ghosts:
        marks[ghost.tile] = "g" if ghost.scared else "G"
    heading = [f"tick {seen.tick}/{seen.length}"]
    for number, player in enumerate(seen.players, 1):
        heading.append(f"P{number} {player.score}" + " IT" * player.it + " out" * bool(player.out))
        if not player.out:
            marks[player.tile] = str(number)
    if seen.mode == "cursed":
        heading.append(f"URDL lead {seen.curse}")
    rows = ("".join(marks[start : start + WIDTH]) for start in range(0, len(marks), WIDTH))
    return "\n".join(["  ".join(heading), *rows])


class Arena:
    """What the two environments share: one round after another, as arrays, rewards and text."""

    def __init__(
        self, mode: str, players: int, seconds: int, reward: str, render_mode: str | None
    ) -> None:
        require("mode", mode, game.MODES)
        require(f"players in {mode}", players, range(game.MODES[mode].fewest_players, 5))
        require("reward", reward, ("score", "lead"))
        require("render_mode", render_mode, (None, "ansi", "human"))
        if not 1 <= seconds <= game.MAX_ROUND_SECONDS:
            raise ValueError(f"round_seconds must be from 1 to {game.MAX_ROUND_SECONDS}")
        self.mode, self.players, self.length = mode, players, round(seconds * game.SECOND)
        self.reward, self.render_mode = reward, render_mode
        self.running = False

    def start(self, seed: int) -> None:
        seats, rules = (game.Seat(),) * self.players, game.Rules(round_ticks=self.length)
        self.round = game.Round(game.Match(seed, self.mode, seats, rules))
        self.frames = game.FrameWriter(self.round)
        self.tracker = Tracker(game.setup_view(self.round, 0))
        self._look()

    def step(self, steers: Sequence[str]) -> list[float]:
        """Returns each seat's reward."""
        gains = [0.0] * self.players
        for event in self.round.step(steers):
            gains[event.seat] += event.points
        self.tracker.advance(json.loads(self.frames.latest(self.round.tick)))
        self._look()
        if self.reward == "score" or self.players == 1:
            return gains
        return [gain - (sum(gains) - gain) / (self.players - 1) for gain in gains]

    def observation_space(self) -> spaces.Dict:
        return make_observation_space(self.length, self.mode, self.players)

    def arrays(self, seat: int) -> Arrays:
        return to_arrays(self.seen.from_seat(seat))

    def require_round(self) -> None:
        if not self.running:
            raise gymnasium.error.ResetNeeded("No round is in play. Call reset() first.")

    def info(self, seat: int) -> Json:
        info = {"score": self.seen.players[seat].score}
        return (
            info if self.running else {**info, "won": game.winner_of(self.round.places()) == seat}
        )

    def render(self) -> str | None:
        if self.render_mode == "human":
            print(as_text(self.seen))
        return as_text(self.seen) if self.render_mode == "ansi" else None

    def _look(self) -> None:
        self.seen, self.running = self.tracker.observe(), not self.round.over
        if self.render_mode == "human":
            self.render()


class DuelEnv(ParallelEnv):  # type: ignore[misc]
    """PettingZoo: `player_0` to `player_3` move at once. With `players=1` it is a solo round."""

    def __init__(
        self,
        mode: str = "classic",
        *,
        players: int = 2,
        round_seconds: int = game.Rules.round_ticks // game.SECOND,
        reward: str = "score",
        render_mode: str | None = None,
    ) -> None:
        self.arena = Arena(mode, players, round_seconds, reward, render_mode)
        self.metadata = {**METADATA, "name": "pacman_duel_v0", "is_parallelizable": True}
        self.render_mode = render_mode
        self.possible_agents = names = [f"player_{seat}" for seat in range(players)]
        self.agents: list[str] = []
        self.observation_spaces = {n: self.arena.observation_space() for n in names}
        self.action_spaces = {name: spaces.Discrete(len(ACTIONS)) for name in names}
        self._seeds = random.Random()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Json | None = None
    ) -> tuple[dict[str, Arrays], dict[str, Json]]:
        """A seed gives the round of `game.py --seed`, and fixes those of later resets."""
        if seed is not None:
            self._seeds.seed(int(seed))
        self.arena.start(self._seeds.randrange(SEEDS) if seed is None else int(seed))
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: dict[str, SupportsIndex]
    ) -> tuple[
        dict[str, Arrays], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]
    ]:
        """Time running out terminates, not truncates: the clock is a rule, and is observed."""
        self.arena.require_round()
        names = self.possible_agents
        rewards = self.arena.step([steer_of(actions[name]) for name in names])
        if not self.arena.running:
            self.agents = []
        return (
            self._observations(),
            dict(zip(names, rewards, strict=False)),
            dict.fromkeys(names, not self.agents),
            dict.fromkeys(names, False),
            self._infos(),
        )

    def render(self) -> str | None:
        return self.arena.render()

    def _observations(self) -> dict[str, Arrays]:
        return {name: self.arena.arrays(seat) for seat, name in enumerate(self.possible_agents)}

    def _infos(self) -> dict[str, Json]:
        return {name: self.arena.info(seat) for seat, name in enumerate(self.possible_agents)}


parallel_env = DuelEnv


class CpuEnv(gymnasium.Env[Any, SupportsIndex]):
    """Gymnasium: one player against the CPU rival. Also `gymnasium.make("PacmanDuel-v0")`."""

    metadata = METADATA

    def __init__(
        self,
        mode: str = "classic",
        *,
        level: str = "normal",
        seat: int = 0,
        round_seconds: int = game.Rules.round_ticks // game.SECOND,
        reward: str = "score",
        render_mode: str | None = None,
    ) -> None:
        require("level", level, game.SKILLS)
        require("seat", seat, (0, 1))
        self.arena = Arena(mode, 2, round_seconds, reward, render_mode)
        self.level, self.seat, self.render_mode = level, seat, render_mode
        self.observation_space = self.arena.observation_space()
        self.action_space = spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Arrays, Json]:
        super().reset(seed=seed)
        self.arena.start(int(self.np_random.integers(SEEDS)) if seed is None else seed)
        self.cpu = game.Cpu(self.arena.round, 1 - self.seat, self.level)
        return self._observation(), self.arena.info(self.seat)

    def step(self, action: SupportsIndex) -> tuple[Arrays, float, bool, bool, Json]:
        arena = self.arena
        arena.require_round()
        steers = [steer_of(action), self.cpu.steer()]
        reward = arena.step(steers[::-1] if self.seat else steers)[self.seat]
        return self._observation(), reward, not arena.running, False, arena.info(self.seat)

    def render(self) -> Any:
        return self.arena.render()

    def _observation(self) -> Arrays:
        return self.arena.arrays(self.seat)


gymnasium.register("PacmanDuel-v0", "clients.env:CpuEnv")
