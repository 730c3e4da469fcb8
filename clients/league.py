"""Who plays whom on which maze, and playing those games on every core."""

import math
import multiprocessing
import os
import random
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Final, NamedTuple

from clients.bots import SPAWN, BotProcess, Forfeit, NewGame, follow_parent
from clients.engine import game
from clients.offline import OfflineRound, seat_for

KEPT_BOTS: Final = 8  # processes for each core; a whole class's would fill the memory
# Sets of strings keep their order from run to run, and each bot keeps to its game's core.
BOT_ENVIRONMENT: Final = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}


class Entrant(NamedTuple):
    name: str
    source: str  # a CPU level, or a policy's FILE[:FUNCTION]

    @property
    def level(self) -> str | None:
        return self.source if self.source in game.SKILLS else None


class Settings(NamedTuple):
    mode: str
    rules: game.Rules
    move_seconds: float
    arrays: bool = False
    replays: Path | None = None


class Fixture(NamedTuple):
    number: int
    seed: int
    entrants: tuple[Entrant, ...]  # by seat


class Played(NamedTuple):
    fixture: Fixture
    scores: list[int]
    places: list[int]
    finished: bool  # whether it ran to its end
    forfeits: dict[int, Forfeit]  # by seat
    replay: Path | None


def schedule(entrants: Sequence[Entrant], seats: int, games: int, seed: int) -> list[Fixture]:
    """At least `games`, in whole mazes. On each, everyone plays as often, and from every seat."""
    fixtures: list[Fixture] = []
    while len(fixtures) < games:
        for lineup in lineups(entrants, seats, random.Random(seed)):
            for turn in range(seats):
                fixtures.append(Fixture(len(fixtures) + 1, seed, lineup[turn:] + lineup[:turn]))
        seed += 1
    return fixtures


def lineups(
    entrants: Sequence[Entrant], seats: int, rng: random.Random
) -> list[tuple[Entrant, ...]]:
    """Every group there is, or if there are more groups than pairs, neighbours in a random ring."""
    count, ring = len(entrants), rng.sample(entrants, len(entrants))
    if math.comb(count, seats) > math.comb(count, 2):
        return [tuple((ring * 2)[start : start + seats]) for start in range(count)]
    groups = list(combinations(ring, seats))
    return rng.sample(groups, len(groups))  # ratings are kinder to whoever meets the weak last


def play_all(fixtures: Sequence[Fixture], settings: Settings, jobs: int) -> Iterator[Played]:
    """In the order given, however many are played at once."""
    with ProcessPoolExecutor(min(jobs, len(fixtures)), SPAWN, prepare_worker) as pool:
        try:
            # Not `map`, which cancels what is left: a pool that then breaks prints a traceback.
            for future in [pool.submit(play, fixture, settings) for fixture in fixtures]:
                yield future.result()
        except BaseException:
            for worker in multiprocessing.active_children():  # or Ctrl+C would wait for the games
                worker.terminate()
            raise


def prepare_worker() -> None:
    follow_parent()
    os.environ.update(BOT_ENVIRONMENT)


@lru_cache(maxsize=KEPT_BOTS)
def process_of(entrant: Entrant, arrays: bool) -> BotProcess:
    """One that falls out of the cache has its pipe closed, which ends it."""
    return BotProcess(entrant.source, arrays)


def play(fixture: Fixture, settings: Settings) -> Played:
    seats = tuple(seat_for(n, each.name, each.level) for n, each in enumerate(fixture.entrants))
    offline = OfflineRound(game.Match(fixture.seed, settings.mode, seats, settings.rules))
    forfeits, replay = referee(offline, fixture, settings), None
    if settings.replays:
        replay = settings.replays / replay_name(fixture, settings.mode)
        ending = [f"{seats[seat].name} {forfeit.cause}." for seat, forfeit in forfeits.items()]
        replay.write_bytes(offline.replay(ending))
    round = offline.round
    scores = [player.score for player in round.players]
    return Played(fixture, scores, round.places(), round.over, forfeits, replay)


def referee(offline: OfflineRound, fixture: Fixture, settings: Settings) -> dict[int, Forfeit]:
    """Plays until the end, or as live until only one player is left. Returns the forfeits."""
    seated = enumerate(fixture.entrants)
    bots = {seat: process_of(each, settings.arrays) for seat, each in seated if not each.level}
    forfeits: dict[int, Forfeit] = {}
    frame, steers = "", {}
    while not offline.round.over and len(fixture.entrants) - len(forfeits) > 1:
        for seat in sorted(bots.keys() - forfeits.keys()):
            try:
                if not frame:
                    bots[seat].begin(NewGame(offline.setup, seat, 4 * fixture.seed + seat))
                steers[seat] = bots[seat].move(frame, settings.move_seconds)
            except Forfeit as forfeit:
                forfeits[seat], steers[seat] = forfeit, game.GONE
        frame = offline.step(steers)
    return forfeits


def replay_name(fixture: Fixture, mode: str) -> str:
    names = (each.name.replace(".py", "")[-game.MAX_NAME_LENGTH :] for each in fixture.entrants)
    versus = "-vs-".join(re.sub(r"\W+", "_", name).strip("_") for name in names)
    return f"{fixture.number:04}-{mode}-seed{fixture.seed}-{versus}.jsonl"
