"""What runs in a bot's own process: it loads the policy, and answers the league's requests."""

import json
import os
import signal
import traceback
from contextlib import ExitStack
from itertools import dropwhile
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Final, NamedTuple

from clients.common.extras import MissingPackage
from clients.league.prints import Capture
from clients.league.processes import exit_with_helpers, follow_parent, lead_group
from clients.live.address import Problem
from clients.observation import Json, Tracker
from clients.policy.policies import Controller, controller_for, load_policy, locate
from clients.policy.private_imports import PrivateImports
from clients.policy.seeding import seed_libraries

MOST_TRACE_LETTERS: Final = 4000


class NewGame(NamedTuple):
    setup: Json
    seat: int
    seed: int


Request = NewGame | str | None  # a string is the last tick's frame; None only loads the file


class Reply(NamedTuple):
    steer: str
    printed: str


class Forfeit(Exception):
    """A bot has lost its game. `cause` follows its name in a sentence."""

    def __init__(self, cause: str, trace: str = "", printed: str = "") -> None:
        super().__init__(cause, trace, printed)
        self.cause, self.trace, self.printed = cause, trace, printed

    @property
    def details(self) -> str:
        """What it printed in its last move, and where it went wrong."""
        return "\n".join(part.rstrip() for part in (self.printed, self.trace) if part.strip())


class Runner:
    def __init__(self, source: str, arrays: bool, home: Path | None) -> None:
        self.source, self.arrays, self.home = source, arrays, home or Path.cwd()
        self.path = Path()
        self.tracker: Tracker
        self.controller: Controller
        self.seat = 0
        self.capture = Capture()
        self._imports = ExitStack()

    def answer(self, request: Request) -> Reply | Forfeit:
        try:
            return Reply(self._carry_out(request), self.capture.take())
        except (Problem, MissingPackage) as problem:
            return self.forfeit("could not be loaded", [], str(problem))
        except BaseException as error:
            cause = "exited" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
            summary = "".join(traceback.format_exception_only(error))
            return self.forfeit(cause, traceback.extract_tb(error.__traceback__), summary)

    def forfeit(self, cause: str, stack: list[traceback.FrameSummary], summary: str) -> Forfeit:
        """The traceback leaves out the arena's own frames."""
        frames = dropwhile(lambda frame: Path(frame.filename) != self.path, stack)
        lines = traceback.format_list(list(frames))
        heading = "Traceback (most recent call last):\n" if lines else ""
        trace = heading + "".join(lines)[-MOST_TRACE_LETTERS:] + summary[:MOST_TRACE_LETTERS]
        return Forfeit(cause, trace, self.capture.take())

    def _carry_out(self, request: Request) -> str:
        if isinstance(request, str):
            if request:
                self.tracker.advance(json.loads(request))
            return self.controller(self.tracker.observe(self.seat))
        if request:
            self.tracker, self.seat = Tracker(request.setup), request.seat
            seed_libraries(request.seed)
        self._load_afresh()
        return ""

    def _load_afresh(self) -> None:
        """Nothing is remembered from an earlier game, so no result depends on their order."""
        os.chdir(self.home)
        self.path = locate(self.source)[0].resolve()
        self._imports.close()
        self._imports.enter_context(PrivateImports(self.path.parent))
        self.controller = controller_for(load_policy(self.source), self.arrays)


def serve(pipe: Connection, source: str, arrays: bool, home: Path | None) -> None:
    def say_where(_: int, frame: FrameType | None) -> None:
        try:
            pipe.send(runner.forfeit("", traceback.extract_stack(frame), ""))
        finally:
            exit_with_helpers()

    runner = Runner(source, arrays, home)
    lead_group()
    follow_parent()
    signal.signal(signal.SIGTERM, say_where)
    os.dup2(2, 1)  # so that not even native code can spoil the league's output
    runner.capture.install()
    try:
        while True:
            pipe.send(runner.answer(pipe.recv()))
    finally:  # the league has closed the pipe
        exit_with_helpers()
