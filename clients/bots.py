"""A policy file in a process of its own, so that its mistakes cost only its own game.

This is no sandbox: the process may do whatever its user may.
"""

import io
import json
import multiprocessing
import os
import random
import signal
import sys
import threading
import traceback
from contextlib import suppress
from itertools import dropwhile
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType, ModuleType
from typing import Final, NamedTuple

from clients.observation import Json, Tracker
from clients.policies import Controller, controller_for, load_policy, locate

SPAWN: Final = multiprocessing.get_context("spawn")  # the one way that every platform has
LOAD_SECONDS: Final = 60  # for the file's imports, and a model perhaps
LAST_WORDS_SECONDS: Final = 1


class Forfeit(Exception):
    """A bot has lost its game. `cause` follows its name in a sentence."""

    def __init__(self, cause: str, trace: str = "") -> None:
        super().__init__(cause, trace)
        self.cause, self.trace = cause, trace


class NewGame(NamedTuple):
    setup: Json
    seat: int
    seed: int


# ---- In the league's process


class BotProcess:
    """Starts when it is first needed, and again after it had to be stopped."""

    def __init__(self, source: str, arrays: bool) -> None:
        self.source, self.arrays = source, arrays
        self._running = False
        self._unloadable: Forfeit | None = None

    def begin(self, new_game: NewGame) -> None:
        if not (self._running or self._unloadable):
            self._start()
        if self._unloadable:
            raise Forfeit(*self._unloadable.args)
        self._ask(new_game, LOAD_SECONDS, "to load")

    def move(self, frame: str, seconds: float) -> str:
        """`frame` is the last tick's, or empty before the first."""
        return self._ask(frame, seconds, "for a move")

    def close(self) -> None:
        if self._running:
            self._running = False
            self._process.kill()
            self._process.join()
            self._pipe.close()

    def _start(self) -> None:
        self._pipe, far_end = SPAWN.Pipe()
        arguments = far_end, self.source, self.arrays
        self._process = SPAWN.Process(target=serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        self._running = True
        try:
            self._ask(None, LOAD_SECONDS, "to load")
        except Forfeit as forfeit:
            self._unloadable = forfeit  # or each of its games would wait for the same failure
            self.close()

    def _ask(self, request: NewGame | str | None, seconds: float, purpose: str) -> str:
        try:
            self._pipe.send(request)
            if not self._pipe.poll(seconds):
                raise Forfeit(f"took over {seconds:g} s {purpose}", self._interrupt())
            answer: str | Forfeit = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(LAST_WORDS_SECONDS)
            self.close()
            raise Forfeit(f"exited with code {self._process.exitcode}") from None
        if isinstance(answer, Forfeit):
            raise answer
        return answer

    def _interrupt(self) -> str:
        """Stops the process, and returns where it was, if it can say."""
        self._process.terminate()
        last_words = None
        with suppress(EOFError, OSError):
            last_words = self._pipe.poll(LAST_WORDS_SECONDS) and self._pipe.recv()
        self.close()
        return last_words.trace if isinstance(last_words, Forfeit) else ""


# ---- In the bot's process


class Printed(BaseException):
    """Not an Exception, so that the policy's own handlers let it through."""


class NoPrinting(io.TextIOWrapper):
    """A bot's stdout. It is one real stream throughout, as a logger keeps the one that it found."""

    loading = False  # libraries greet whoever imports them

    def write(self, text: str) -> int:
        if not self.loading:
            raise Printed("a policy must not print during a move; use print(..., file=sys.stderr)")
        return len(text)


def lies_in(folder: Path, module: ModuleType) -> bool:
    """Directly, as a file or a package. A library in a venv inside the folder does not."""
    spec = getattr(module, "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent == folder for place in places)


class Player:
    def __init__(self, source: str, arrays: bool) -> None:
        self.source, self.arrays = source, arrays
        self.path, self.home = locate(source)[0], Path.cwd()
        self.tracker: Tracker
        self.controller: Controller
        self.seat = 0
        self.stdout = NoPrinting(sys.stderr.buffer)

    def answer(self, request: NewGame | str | None) -> str:
        if isinstance(request, str):
            if request:
                self.tracker.advance(json.loads(request))
            return self.controller(self.tracker.observe(self.seat))
        if request:
            self.tracker, self.seat = Tracker(request.setup), request.seat
            seed_libraries(request.seed)
        self.controller = self._load_afresh()  # the first time, only for what it imports
        return ""

    def _load_afresh(self) -> Controller:
        """Nothing is remembered from an earlier game, so no result depends on their order."""
        os.chdir(self.home)
        folder = self.path.resolve().parent
        tops = [name for name in sys.modules if "." not in name and name != __package__]
        own = {name for name in tops if lies_in(folder, sys.modules[name])}
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]
        self.stdout.loading = True
        try:
            return controller_for(load_policy(self.source), self.arrays)
        finally:
            self.stdout.loading = False

    def trace(self, stack: traceback.StackSummary) -> str:
        """Without the arena's own frames."""
        frames = dropwhile(lambda frame: Path(frame.filename) != self.path, stack)
        lines = traceback.format_list([frame for frame in frames if frame.filename != __file__])
        return "".join(["Traceback (most recent call last):\n", *lines]) if lines else ""

    def forfeit_for(self, error: BaseException) -> Forfeit:
        summary = "".join(traceback.format_exception_only(error))
        trace = self.trace(traceback.extract_tb(error.__traceback__))
        if isinstance(error, Printed):
            return Forfeit("printed", f"{trace}{error}\n")
        cause = "exited" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
        return Forfeit(cause, trace + summary)


def seed_libraries(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def follow_parent() -> None:
    """Leaves Ctrl+C to the parent process, and ends this one when that one ends, however."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def serve(pipe: Connection, source: str, arrays: bool) -> None:
    def say_where(_: int, frame: FrameType | None) -> None:
        try:
            pipe.send(Forfeit("", player.trace(traceback.extract_stack(frame))))
        finally:
            os._exit(1)

    player = Player(source, arrays)
    follow_parent()
    signal.signal(signal.SIGTERM, say_where)
    os.dup2(2, 1)  # so that not even native code can spoil the league's output
    sys.stdout = player.stdout
    with suppress(EOFError, OSError):
        while True:
            request = pipe.recv()
            try:
                answer: str | Forfeit = player.answer(request)
            except BaseException as error:
                answer = player.forfeit_for(error)
            pipe.send(answer)
