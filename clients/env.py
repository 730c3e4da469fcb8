"""The game as reinforcement-learning environments, with no network and no clock.

    from clients.env import parallel_env, CpuEnv

Both step game.py's own Round, and read it through the frames that the server would send. A policy
therefore sees the same arrays here as it does live and in the arena.
docs/training.md describes the arrays, the actions and the rewards.
"""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from clients.common.extras import MissingPackage, needs
from clients.common.sides import side_of
from clients.live.address import Problem
from clients.observation import ACTIONS, Json
from clients.policy.policies import Controller, IsolatedPolicy, Policy, controller_for
from clients.policy.seeding import PrivateRandomness

with needs("env"):
    import gymnasium
    import numpy as np
    from gymnasium import spaces
    from numpy.typing import NDArray

    from clients.arrays import action_mask
    from clients.common.engine import game
    from clients.common.offline import ROUND_SECONDS, require, seat_for
    from clients.training.episodes import METADATA, SEEDS, Episodes, FilePath, steer_of

Rival = str | list[Controller]  # a CPU level, or what plays each of the other seats


def __getattr__(name: str) -> Any:
    """PettingZoo is imported only for those who use it, as it lags behind Python's releases."""
    if name not in ("parallel_env", "DuelEnv"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from clients.training.parallel import DuelEnv
    except ModuleNotFoundError as error:
        raise MissingPackage(
            f"{name} needs {error.name}, which is not installed. Run: pip install {error.name}. "
            "If pip finds no release for this Python, use an older Python, or CpuEnv."
        ) from None
    return DuelEnv


def as_rival(opponent: str | Policy, seats: int) -> Rival:
    """A CPU level stays a name. A file is loaded for each seat, so that they share no memory."""
    if callable(opponent):
        return [controller_for(opponent)] * seats
    if opponent in game.SKILLS:
        return opponent
    try:
        return [IsolatedPolicy(str(opponent)) for _ in range(seats)]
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
        teams: bool | Sequence[int] = False,
        seat: int = 0,
        round_seconds: int = ROUND_SECONDS,
        reward: str = "score",
        view: str = "dict",
        render_mode: str | None = None,
        replays: FilePath | None = None,
    ) -> None:
        self.episodes = Episodes(
            mode, players, teams, round_seconds, reward, view, render_mode, replays
        )
        self._usual = self._line_up({"level": level, "opponent": opponent}, seat, level)
        self.seat, self._rival = self._usual
        self.render_mode = render_mode
        self.observation_space = self.episodes.space()
        self.action_space = spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        super().reset(seed=seed)
        seat, rival = self._line_up(options or {}, *self._usual)
        level = rival if isinstance(rival, str) else None
        seats = [self._seat(number, seat, level) for number in range(self.episodes.players)]
        seed = int(self.np_random.integers(SEEDS)) if seed is None else seed
        self.episodes.start(seed, seats, options or {})
        self.seat, self._rival = seat, rival
        self._randomness = PrivateRandomness(seed)  # the opponents'
        return self.episodes.observation(seat), self.episodes.info(seat)

    def step(self, action: SupportsIndex) -> tuple[Any, float, bool, bool, Json]:
        episodes, seat = self.episodes, self.seat
        episodes.require_round()
        steers = {seat: steer_of(action)}
        if isinstance(self._rival, list):
            others = (number for number in range(episodes.players) if number != seat)
            with self._randomness:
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

    def _seat(self, number: int, own: int, level: str | None) -> game.Seat:
        if number == own:
            return seat_for(number, "Agent")
        if level:
            return seat_for(number, f"CPU ({level})", level)
        is_mate = number in side_of(self.episodes.teams, own)
        return seat_for(number, "Team-mate" if is_mate else "Opponent")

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
