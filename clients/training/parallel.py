"""The PettingZoo environment. It is apart from clients.env, which works without PettingZoo."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from clients.arrays import action_mask, flat
from clients.common.offline import ROUND_SECONDS, seat_for
from clients.observation import ACTIONS, Json
from clients.training.episodes import METADATA, SEEDS, Episodes, FilePath, steer_of


class DuelEnv(ParallelEnv):  # type: ignore[misc]
    """`player_0`, `player_1` and so on move at once. With `players=1` it is a solo round."""

    def __init__(
        self,
        mode: str = "classic",
        *,
        players: int = 2,
        teams: bool | Sequence[int] = False,
        round_seconds: int = ROUND_SECONDS,
        reward: str = "score",
        view: str = "dict",
        render_mode: str | None = None,
        replays: FilePath | None = None,
    ) -> None:
        self.episodes = Episodes(
            mode, players, teams, round_seconds, reward, view, render_mode, replays
        )
        self.metadata = {**METADATA, "name": "pacman_duel_v0", "is_parallelizable": True}
        self.render_mode = render_mode
        self.possible_agents = names = [f"player_{seat}" for seat in range(players)]
        self.agents: list[str] = []
        self.observation_spaces = {name: self.episodes.space() for name in names}
        self.action_spaces = {name: spaces.Discrete(len(ACTIONS)) for name in names}
        self.state_space = self.episodes.space("flat")

    @cached_property
    def np_random(self) -> np.random.Generator:
        """SuperSuit reads this name. It is made late, so that copies of a new env differ."""
        return np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Json | None = None
    ) -> tuple[dict[str, Any], dict[str, Json]]:
        """A seed gives the round of `game.py --seed`, and fixes those of later resets."""
        if seed is not None:
            self.np_random = np.random.default_rng(int(seed))
        seed = int(self.np_random.integers(SEEDS) if seed is None else seed)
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
