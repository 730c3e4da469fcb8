"""Playing one game between bots."""

import gzip
from collections.abc import Mapping
from typing import NamedTuple

from clients.common.engine import game
from clients.common.offline import OfflineRound, seat_for
from clients.league.bot_runner import Forfeit, NewGame
from clients.league.bots import BotProcess
from clients.league.fixtures import Fixture, Played
from clients.league.prints import Line, PrintLog


class Settings(NamedTuple):
    mode: str
    rules: game.Rules
    move_seconds: float
    arrays: bool = False
    recorded: bool = False


class Transcript(NamedTuple):
    """What there is to save of a game. It is empty unless the league is recorded."""

    packed_replay: bytes = b""  # gzip
    prints: tuple[Line, ...] = ()


def short_name(name: str) -> str:
    """A path is best known by its end, and a person by the beginning."""
    is_path = "/" in name or "\\" in name
    return name[-game.MAX_NAME_LENGTH :] if is_path else name[: game.MAX_NAME_LENGTH]


class Referee:
    def __init__(self, fixture: Fixture, settings: Settings, bots: Mapping[int, BotProcess]):
        """`bots` has a process for each seat that is not the CPU's."""
        self.fixture, self.settings, self.bots = fixture, settings, bots
        seated = enumerate(fixture.entrants)
        seats = tuple(seat_for(seat, short_name(each.name), each.level) for seat, each in seated)
        match = game.Match(fixture.seed, settings.mode, seats, settings.rules, fixture.teams)
        self.offline = OfflineRound(match)
        self.forfeits: dict[int, Forfeit] = {}
        self.log = PrintLog()

    def play(self) -> tuple[Played, Transcript]:
        """Until the end, or as live until only one side is left."""
        round_, frame = self.offline.round, ""
        while not round_.over and self.offline.sides_left() > 1:
            frame = self.offline.step({seat: self._steer(seat, frame) for seat in self.bots})
        scored = game.score_view(round_)
        played = Played(
            self.fixture,
            scored["scores"],
            round_.places(),
            round_.over,
            self.forfeits,
            scored["breakdown"],
            printers=frozenset(line.name for line in self.log.lines),
        )
        return played, self._transcript() if self.settings.recorded else Transcript()

    def _steer(self, seat: int, frame: str) -> str:
        if seat in self.forfeits:
            return game.GONE
        bot, tick = self.bots[seat], self.offline.round.tick
        name = bot.entrant.name
        try:
            if not frame:
                seed = len(self.fixture.entrants) * self.fixture.seed + seat
                self.log.add(tick, name, bot.begin(NewGame(self.offline.setup, seat, seed)).printed)
            steer, printed = bot.move(frame, self.settings.move_seconds)
        except Forfeit as forfeit:
            self.forfeits[seat] = forfeit
            self.log.force(tick, name, forfeit.details)
            return game.GONE
        self.log.add(tick, name, printed)
        return steer

    def _transcript(self) -> Transcript:
        seats = self.offline.round.match.seats
        ending = [f"{seats[seat].name} {each.cause}." for seat, each in self.forfeits.items()]
        packed = gzip.compress(self.offline.replay(ending), compresslevel=6, mtime=0)
        return Transcript(packed, tuple(self.log.lines))
