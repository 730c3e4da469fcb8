"""What both environments share: one round after another, as observations, rewards and pictures."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Final, SupportsIndex

from gymnasium import spaces
from gymnasium.error import ResetNeeded

from clients.engine import game
from clients.extras import needs
from clients.files import write_whole
from clients.observation import ACTIONS, WIDTH, Json, Observation, Tracker
from clients.offline import OfflineRound, require, rules_for
from clients.views import VIEWS, space_of

RENDER_MODES: Final = ("ansi", "human", "rgb_array")
METADATA: Final = {"render_modes": list(RENDER_MODES), "render_fps": game.SECOND}
SEEDS: Final = 2**48
FilePath = str | PathLike[str]


def steer_of(action: SupportsIndex) -> str:
    require("an action", action, range(len(ACTIONS)))
    return ACTIONS[action]


def as_text(seen: Observation) -> str:
    """The marks of --print-maze, with players' numbers, G for ghosts and g for scared ones."""
    marks = list(seen.maze)
    for ghost in seen.ghosts:
        marks[ghost.tile] = "g" if ghost.scared else "G"
    heading = [f"tick {seen.tick}/{seen.length}"]
    for number, player in enumerate(seen.players, 1):
        states = [word for word, holds in (("IT", player.it), ("out", player.out)) if holds]
        heading.append(" ".join([f"P{number} {player.score}", *states]))
        if not player.out:
            marks[player.tile] = str(number)
    if seen.mode == "cursed":
        heading.append(f"URDL lead {seen.curse}")
    rows = ("".join(marks[start : start + WIDTH]) for start in range(0, len(marks), WIDTH))
    return "\n".join(["  ".join(heading), *rows])


class Episodes:
    def __init__(
        self,
        mode: str,
        players: int,
        seconds: int,
        reward: str,
        view: str,
        render_mode: str | None,
        replays: FilePath | None,
    ) -> None:
        self.length = rules_for(mode, players, seconds).round_ticks
        require("reward", reward, ("score", "lead"))
        require("view", view, VIEWS)
        require("render_mode", render_mode, (None, *RENDER_MODES))
        self.mode, self.players, self.seconds = mode, players, seconds
        self.reward, self.view, self.render_mode = reward, view, render_mode
        self.started = self.running = False
        self.replays = None if replays is None else Path(replays)
        if self.replays:
            self.replays.mkdir(parents=True, exist_ok=True)

    @property
    def round(self) -> game.Round:
        return self.offline.round

    def space(self, view: str = "", mode: str = "") -> spaces.Space[Any]:
        return space_of(view or self.view, self.length, mode or self.mode, self.players)

    def start(self, seed: int, seats: Sequence[game.Seat], options: Json) -> None:
        """`options` may change the mode and the length, within the env's spaces."""
        mode, seconds = options.get("mode", self.mode), options.get("round_seconds", self.seconds)
        rules = rules_for(mode, self.players, seconds)
        if seconds > self.seconds:
            raise ValueError(f"round_seconds must be at most this env's own, {self.seconds}")
        if mode != self.mode and self.space(mode=mode) != self.space():
            raise ValueError(f"mode must be one with the arrays of {self.mode}, not {mode!r}")
        self.offline = OfflineRound(game.Match(seed, mode, tuple(seats), rules))
        self.tracker, self.started = Tracker(self.offline.setup), True
        self._look()

    def step(self, steers: dict[int, str]) -> list[float]:
        """Returns each seat's reward."""
        self.tracker.advance(json.loads(self.offline.step(steers)))
        self._look()
        if self.replays and not self.running:
            self.save_replay(self.replays / game.new_replay_name())
        gains = [0.0] * self.players
        for event in self.round.events:
            gains[event.seat] += event.points
        if self.reward == "score" or self.players == 1:
            return gains
        return [gain - (sum(gains) - gain) / (self.players - 1) for gain in gains]

    def seen_by(self, seat: int) -> Observation:
        self._require_reset()
        return self.seen.from_seat(seat)

    def observation(self, seat: int) -> Any:
        return VIEWS[self.view](self.seen.from_seat(seat))

    def require_round(self) -> None:
        if not self.running:
            raise ResetNeeded("No round is in play. Call reset() first.")

    def info(self, seat: int) -> Json:
        info = {"score": self.seen.players[seat].score}
        return (
            info if self.running else {**info, "won": game.winner_of(self.round.places()) == seat}
        )

    def render(self, seat: int = 0) -> Any:
        seen = self.seen_by(seat)
        if self.render_mode == "rgb_array":
            with needs("env"):
                from clients.picture import picture_of
            return picture_of(seen)
        if self.render_mode == "human":
            print(as_text(seen))
        return as_text(seen) if self.render_mode == "ansi" else None

    def save_replay(self, path: FilePath) -> None:
        self._require_reset()
        write_whole(Path(path), self.offline.replay())

    def _require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("There has been no round yet. Call reset() first.")

    def _look(self) -> None:
        self.seen, self.running = self.tracker.observe(), not self.round.over
        if self.render_mode == "human":
            self.render()
