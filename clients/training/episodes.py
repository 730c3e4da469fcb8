"""What both environments share: one round after another, as observations, rewards and pictures."""

import json
from collections.abc import Sequence
from os import PathLike
from typing import Any, Final, SupportsIndex

from gymnasium import spaces
from gymnasium.error import ResetNeeded

from clients.common.engine import game
from clients.common.extras import needs
from clients.common.files import write_whole
from clients.common.looks import TEAMS
from clients.common.offline import OfflineRound, require, rules_for, teams_for
from clients.common.sides import side_total, sides_of
from clients.observation import ACTIONS, WIDTH, Json, Observation, Tracker
from clients.training.views import VIEWS, space_of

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
    if seen.teams:
        for team, seats in zip(TEAMS, sides_of(seen.teams, len(seen.players)), strict=True):
            members = "+".join(f"P{seat + 1}" for seat in seats)
            heading.append(
                f"{team.name} ({members}) {side_total(seen.teams, seen.scores, seats[0])}"
            )
    if seen.mode == "cursed":
        heading.append(f"URDL lead {seen.curse}")
    rows = ("".join(marks[start : start + WIDTH]) for start in range(0, len(marks), WIDTH))
    return "\n".join(["  ".join(heading), *rows])


class Episodes:
    def __init__(
        self,
        mode: str,
        players: int,
        teams: bool | Sequence[int],
        seconds: int,
        reward: str,
        view: str,
        render_mode: str | None,
        replays: FilePath | None,
    ) -> None:
        self.length = rules_for(mode, players, seconds).round_ticks
        self.teams = teams_for(mode, players, teams)
        require("reward", reward, ("score", "lead"))
        require("view", view, VIEWS)
        require("render_mode", render_mode, (None, *RENDER_MODES))
        self.mode, self.players, self.seconds = mode, players, seconds
        self.reward, self.view, self.render_mode = reward, view, render_mode
        self.started = self.running = False
        self.replays = None if replays is None else game.typed_path(replays)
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
        teams = teams_for(mode, self.players, self.teams)
        if seconds > self.seconds:
            raise ValueError(f"round_seconds must be at most this env's own, {self.seconds}")
        if mode != self.mode and self.space(mode=mode) != self.space():
            raise ValueError(f"mode must be one with the arrays of {self.mode}, not {mode!r}")
        self.offline = OfflineRound(game.Match(seed, mode, tuple(seats), rules, teams))
        self.tracker, self.started = Tracker(self.offline.setup), True
        self._look()

    def step(self, steers: dict[int, str]) -> list[float]:
        """Returns each seat's reward, which team-mates share."""
        self.tracker.advance(json.loads(self.offline.step(steers)))
        self._look()
        if self.replays and not self.running:
            self.save_replay(self.replays / game.new_replay_name())
        points = [0] * self.players
        for event in self.round.events:
            points[event.seat] += event.points
        gains = [float(side_total(self.teams, points, seat)) for seat in range(self.players)]
        if self.reward == "score" or self.players == 1:
            return gains
        rival_sides = len(set(self.round.sides)) - 1
        return [gain - (sum(points) - gain) / rival_sides for gain in gains]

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
        if self.teams:
            info |= {"team": self.teams[seat], "team_score": self.round.side_score(seat)}
        if not self.running:
            info["won"] = seat in self.round.winners(self.round.places())
        return info

    def render(self, seat: int = 0) -> Any:
        seen = self.seen_by(seat)
        if self.render_mode == "rgb_array":
            with needs("env"):
                from clients.training.picture import picture_of
            return picture_of(seen)
        if self.render_mode == "human":
            print(as_text(seen))
        return as_text(seen) if self.render_mode == "ansi" else None

    def save_replay(self, path: FilePath) -> None:
        self._require_reset()
        write_whole(game.typed_path(path), self.offline.replay())

    def _require_reset(self) -> None:
        if not self.started:
            raise ResetNeeded("There has been no round yet. Call reset() first.")

    def _look(self) -> None:
        self.seen, self.running = self.tracker.observe(), not self.round.over
        if self.render_mode == "human":
            self.render()
