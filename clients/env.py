"""The game as reinforcement-learning environments, with no network and no clock.

    from clients.env import parallel_env, CpuEnv

Both step game.py's own Round, and read it through the frames that the server would send. A policy
therefore sees the same arrays here as it does live and in the arena.
docs/training.md describes the arrays, the actions and the rewards.
"""

import random
from typing import Any, Final, SupportsIndex

from clients.address import Problem
from clients.extras import needs
from clients.observation import ACTIONS, Json
from clients.policies import Controller, Policy, controller_for, load_policy

with needs("env"):
    import gymnasium
    import numpy as np
    from gymnasium import spaces
    from numpy.typing import NDArray
    from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

    from clients.arrays import action_mask, flat
    from clients.engine import game
    from clients.episodes import RENDER_MODES, Episodes, FilePath
    from clients.offline import ROUND_SECONDS, require, seat_for

METADATA: Final = {"render_modes": list(RENDER_MODES), "render_fps": game.SECOND}
SEEDS: Final = 2**48
Rival = str | list[Controller]  # a CPU level, or what plays each of the other seats


def steer_of(action: SupportsIndex) -> str:
    require("an action", action, range(len(ACTIONS)))
    return ACTIONS[action]


class DuelEnv(ParallelEnv):  # type: ignore[misc]
    """PettingZoo: `player_0` to `player_3` move at once. With `players=1` it is a solo round."""

    def __init__(
        self,
        mode: str = "classic",
        *,
        players: int = 2,
        round_seconds: int = ROUND_SECONDS,
        reward: str = "score",
        view: str = "dict",
        render_mode: str | None = None,
        replays: FilePath | None = None,
    ) -> None:
        self.episodes = Episodes(mode, players, round_seconds, reward, view, render_mode, replays)
        self.metadata = {**METADATA, "name": "pacman_duel_v0", "is_parallelizable": True}
        self.render_mode = render_mode
        self.possible_agents = names = [f"player_{seat}" for seat in range(players)]
        self.agents: list[str] = []
        self.observation_spaces = {name: self.episodes.space() for name in names}
        self.action_spaces = {name: spaces.Discrete(len(ACTIONS)) for name in names}
        self.state_space = self.episodes.space("flat")
        self._seeds = random.Random()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Json | None = None
    ) -> tuple[dict[str, Any], dict[str, Json]]:
        """A seed gives the round of `game.py --seed`, and fixes those of later resets."""
        if seed is not None:
            self._seeds.seed(int(seed))
        seed = self._seeds.randrange(SEEDS) if seed is None else int(seed)
        seats = [seat_for(number, name) for number, name in enumerate(self.possible_agents)]
        self.episodes.start(seed, seats, options or {})
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: dict[str, SupportsIndex]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]]:
        """Time running out terminates, not truncates: the clock is a rule, and is observed."""
        self.episodes.require_round()
        names = self.possible_agents
        rewards = self.episodes.step({n: steer_of(actions[name]) for n, name in enumerate(names)})
        if not self.episodes.running:
            self.agents = []
        return (
            self._observations(),
            dict(zip(names, rewards, strict=False)),
            dict.fromkeys(names, not self.agents),
            dict.fromkeys(names, False),
            self._infos(),
        )

    def state(self) -> NDArray[np.float32]:
        """Nothing is hidden from any player, so the first one's flat view is the whole state."""
        return flat(self.episodes.seen_by(0))

    def render(self) -> Any:
        return self.episodes.render()

    def save_replay(self, path: FilePath) -> None:
        self.episodes.save_replay(path)

    def _observations(self) -> dict[str, Any]:
        return {name: self.episodes.observation(n) for n, name in enumerate(self.possible_agents)}

    def _infos(self) -> dict[str, Json]:
        infos = {name: self.episodes.info(n) for n, name in enumerate(self.possible_agents)}
        if self.episodes.view != "dict":  # where PettingZoo looks if the observation has no mask
            for seat, info in enumerate(infos.values()):
                info["action_mask"] = action_mask(*self.episodes.seen_by(seat).valid_actions).copy()
        return infos


parallel_env = DuelEnv


def as_rival(opponent: str | Policy, seats: int) -> Rival:
    """A CPU level stays a name. A file is loaded for each seat, so that they share no memory."""
    if callable(opponent):
        return [controller_for(opponent)] * seats
    if opponent in game.SKILLS:
        return opponent
    try:
        return [controller_for(load_policy(str(opponent))) for _ in range(seats)]
    except Problem as problem:
        wanted = f"a policy, its file, or one of {list(game.SKILLS)}"
        raise ValueError(f"opponent must be {wanted}. {problem}") from None


class CpuEnv(gymnasium.Env[Any, SupportsIndex]):
    """Gymnasium: one player, against the CPU, an `opponent` policy, or with `players=1` nobody.

    Also `gymnasium.make("PacmanDuel-v0")`.
    """

    metadata = METADATA

    def __init__(
        self,
        mode: str = "classic",
        *,
        level: str = "normal",
        opponent: str | Policy | None = None,
        players: int = 2,
        seat: int = 0,
        round_seconds: int = ROUND_SECONDS,
        reward: str = "score",
        view: str = "dict",
        render_mode: str | None = None,
        replays: FilePath | None = None,
    ) -> None:
        self.episodes = Episodes(mode, players, round_seconds, reward, view, render_mode, replays)
        self._usual = self._line_up({"level": level, "opponent": opponent}, seat, level)
        self.seat, self._rival = self._usual
        self.render_mode = render_mode
        self.observation_space = self.episodes.space()
        self.action_space = spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        super().reset(seed=seed)
        seat, rival = self._line_up(options or {}, *self._usual)
        level = rival if isinstance(rival, str) else None
        name = f"CPU ({level})" if level else "Opponent"
        seats = [seat_for(number, name, level) for number in range(self.episodes.players)]
        seats[seat] = seat_for(seat, "Agent")
        seed = int(self.np_random.integers(SEEDS)) if seed is None else seed
        self.episodes.start(seed, seats, options or {})
        self.seat, self._rival = seat, rival
        return self.episodes.observation(seat), self.episodes.info(seat)

    def step(self, action: SupportsIndex) -> tuple[Any, float, bool, bool, Json]:
        episodes, seat = self.episodes, self.seat
        episodes.require_round()
        steers = {seat: steer_of(action)}
        if isinstance(self._rival, list):
            others = (number for number in range(episodes.players) if number != seat)
            for number, controller in zip(others, self._rival, strict=True):
                steers[number] = controller(episodes.seen_by(number))
        reward = episodes.step(steers)[seat]
        return episodes.observation(seat), reward, not episodes.running, False, episodes.info(seat)

    def action_masks(self) -> NDArray[np.bool_]:
        """The name that sb3-contrib's MaskablePPO calls."""
        return action_mask(*self.episodes.seen_by(self.seat).valid_actions).astype(bool)

    def render(self) -> Any:
        return self.episodes.render(self.seat)

    def save_replay(self, path: FilePath) -> None:
        self.episodes.save_replay(path)

    def _line_up(self, options: Json, seat: int, rival: Rival) -> tuple[int, Rival]:
        """The seat and the rival, as `options` change them."""
        seat = options.get("seat", seat)
        require("seat", seat, range(self.episodes.players))
        if "level" in options:
            require("level", rival := options["level"], game.SKILLS)
        if options.get("opponent") is not None:
            rival = as_rival(options["opponent"], self.episodes.players - 1)
        return seat, rival


gymnasium.register("PacmanDuel-v0", "clients.env:CpuEnv")
