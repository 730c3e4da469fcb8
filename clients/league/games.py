"""Checking bots and playing their games, on every core."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from typing import Final, Self, TypeVar

from clients.league.bot_runner import Forfeit
from clients.league.bots import BotProcess
from clients.league.entries import Entrant, LeftOut
from clients.league.fixtures import Fixture, Played
from clients.league.processes import SPAWN, ending_helpers_of, follow_parent
from clients.league.referee import Referee, Settings, Transcript

KEPT_BOTS: Final = 8  # processes for each core; a whole class's would fill the memory
# Sets of strings keep their order from run to run, and each bot keeps to its game's core.
BOT_ENVIRONMENT: Final = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class League:
    """Inside `with`. Results come in the order asked for, however many are worked on at once."""

    def __init__(self, settings: Settings, jobs: int) -> None:
        self.settings = settings
        self._pool = ProcessPoolExecutor(jobs, SPAWN, prepare_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:  # or Ctrl+C would wait for the games
            for worker in multiprocessing.active_children():
                assert worker.pid
                with ending_helpers_of(worker.pid):
                    worker.terminate()
        self._pool.shutdown()

    def check(self, entrants: Iterable[Entrant]) -> Iterator[LeftOut]:
        """Those that do not load."""
        files = [entrant for entrant in entrants if not entrant.is_built_in]
        return filter(None, self._work_through(check, files))

    def play(self, fixtures: Iterable[Fixture]) -> Iterator[tuple[Played, Transcript]]:
        return self._work_through(play, fixtures)

    def _work_through(
        self, task: Callable[[Job, Settings], Outcome], jobs: Iterable[Job]
    ) -> Iterator[Outcome]:
        # Not `map`, which cancels what is left: a pool that then breaks prints a traceback.
        futures = deque(self._pool.submit(task, job, self.settings) for job in jobs)
        while futures:
            yield futures.popleft().result()


# ---- In a worker's process


def prepare_worker() -> None:
    follow_parent()
    os.environ.update(BOT_ENVIRONMENT)


@lru_cache(maxsize=KEPT_BOTS)
def process_of(entrant: Entrant, arrays: bool) -> BotProcess:
    """One that falls out of the cache has its pipe closed, which ends it."""
    return BotProcess(entrant, arrays)


def check(entrant: Entrant, settings: Settings) -> LeftOut | None:
    bot = process_of(entrant, settings.arrays)
    try:
        bot.start()
    except Forfeit as forfeit:
        return LeftOut(entrant.name, forfeit.cause, forfeit.details)
    bot.rest()
    return None


def play(fixture: Fixture, settings: Settings) -> tuple[Played, Transcript]:
    seated = enumerate(fixture.entrants)
    bots = {seat: process_of(each, settings.arrays) for seat, each in seated if not each.level}
    outcome = Referee(fixture, settings, bots).play()
    for bot in bots.values():
        bot.rest()
    return outcome
