"""game.py's own round with no server and no clock, for the arena and the environments."""

from collections.abc import Collection, Sequence
from typing import Final

from clients.common.engine import game

ROUND_SECONDS: Final = game.Rules.round_ticks // game.SECOND
MODES: Final = [name for name, mode in game.MODES.items() if mode.allows_cpus()]


def require(name: str, value: object, options: Collection[object]) -> None:
    if value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, not {value!r}")


def rules_for(mode: str, players: int, seconds: float) -> game.Rules:
    """Raises ValueError for a round that the game does not have."""
    require("mode", mode, MODES)
    allowed = range(game.MODES[mode].fewest_players, game.MODES[mode].most_players + 1)
    require(f"players in {mode}", players, allowed)
    if not 1 <= seconds <= game.MAX_ROUND_SECONDS:
        raise ValueError(f"round_seconds must be from 1 to {game.MAX_ROUND_SECONDS}")
    return game.Rules(round_ticks=round(seconds * game.SECOND))


def teams_for(mode: str, players: int, teams: bool | Sequence[int]) -> tuple[int, ...]:
    """Each seat's team, or nothing. True puts the even seats against the odd ones."""
    if not teams:
        return ()
    require("mode for teams", mode, [name for name in MODES if game.MODES[name].teams])
    if players < game.FEWEST_FOR_TEAMS:
        raise ValueError(f"players for teams must be at least {game.FEWEST_FOR_TEAMS}")
    if teams is True:
        return tuple(seat % 2 for seat in range(players))
    if not isinstance(teams, Sequence) or len(teams) != players or set(teams) != {0, 1}:
        raise ValueError(f"teams must be True, or a 0 or 1 for each of {players} seats, with both")
    return tuple(map(int, teams))


def seat_for(number: int, name: str, level: str | None = None) -> game.Seat:
    """For a program, or with `level` for the CPU. A long path is best known by its end."""
    return game.Seat(0 if level else number + 1, name[-game.MAX_NAME_LENGTH :], True, level)


class OfflineRound:
    """Gives the `setup` and the frames that a server would send, and keeps them as a replay."""

    def __init__(self, match: game.Match) -> None:
        self.round = game.Round(match)
        self.setup = game.setup_view(self.round, 0)
        levels = {number: seat.level for number, seat in enumerate(match.seats) if seat.level}
        self.cpus = {n: game.Cpu(self.round, n, level) for n, level in levels.items()}
        self._frames = game.FrameWriter(self.round)
        self._ticks: list[tuple[list[str], str]] = []  # most rounds are never made into a replay

    def step(self, steers: dict[int, str]) -> str:
        """Takes a steer for each seat that is not the CPU's, and returns the frame."""
        round, cpus = self.round, self.cpus
        inputs = [cpus[n].steer() if n in cpus else steers[n] for n in range(len(round.players))]
        round.step(inputs)
        frame = self._frames.latest(round.tick)
        self._ticks.append((inputs, frame))
        return frame

    def sides_left(self) -> int:
        """How many still have a player who has not forfeited."""
        round = self.round
        return len({round.sides[player.seat] for player in round.players if not player.gone})

    def replay(self, forfeits: Sequence[str] = ()) -> bytes:
        """The round so far. `forfeits` has a sentence for each seat that gave up."""
        recording = game.Recording(game.Round(self.round.match))
        for inputs, frame in self._ticks:
            recording.add(inputs, frame)
        recording.close(self._result(" ".join(forfeits)))
        return bytes(recording)

    def _result(self, ending: str) -> game.Json:
        round, seats = self.round, range(len(self.round.players))
        reason = "time" if round.over else "left" if ending else "stopped"
        people = len(seats) - len(self.cpus)
        gone = [player.seat for player in round.players if player.gone]
        outcome = game.outcome_of(round, reason, gone, win_counts=reason != "stopped")
        tally = [int(seat in outcome.winners) for seat in seats]
        return {
            "kind": "duel" if people > 1 else "cpu" if self.cpus else "solo",
            **game.outcome_view(round, outcome, tally),
            "ending": "The round was saved before its end." if reason == "stopped" else ending,
        }
