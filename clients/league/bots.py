"""A policy file in a process of its own, so that its mistakes cost only its own game.

This is no sandbox: the process may do whatever its user may.
"""

from contextlib import suppress
from typing import Final

from clients.league.bot_runner import Forfeit, NewGame, Reply, Request, serve
from clients.league.entries import Entrant
from clients.league.processes import SPAWN, descendants_of, ending_helpers_of

LOAD_SECONDS: Final = 60  # for the file's imports, and a model perhaps
LAST_WORDS_SECONDS: Final = 1


class BotProcess:
    """Starts when it is first needed, and again after it had to be stopped.

    Whatever goes wrong in it is raised as a Forfeit.
    """

    def __init__(self, entrant: Entrant, arrays: bool) -> None:
        self.entrant, self.arrays = entrant, arrays and not entrant.is_built_in
        self._pid = 0  # while it is not running

    def start(self) -> None:
        """Loads the file once, so that its libraries are there to be seeded."""
        if self._pid:
            return
        self._pipe, far_end = SPAWN.Pipe()
        arguments = far_end, self.entrant.source, self.arrays, self.entrant.home
        self._process = SPAWN.Process(target=serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        self._pid = self._process.pid or 0
        try:
            self._ask(None, LOAD_SECONDS, "to load")
        except Forfeit:
            self.stop()
            raise

    def begin(self, new_game: NewGame) -> Reply:
        self.start()
        return self._ask(new_game, LOAD_SECONDS, "to load")

    def move(self, frame: str, seconds: float) -> Reply:
        """`frame` is the last tick's, or empty before the first."""
        return self._ask(frame, seconds, "for a move")

    def rest(self) -> None:
        """After a game. Programs that it started would pile up, as each game loads it again."""
        if self._pid and descendants_of(self._pid):
            self.stop()

    def stop(self) -> None:
        if self._pid:
            with ending_helpers_of(self._pid):
                self._process.kill()
            self._process.join()
            self._pipe.close()
            self._pid = 0

    def _ask(self, request: Request, seconds: float, purpose: str) -> Reply:
        try:
            self._pipe.send(request)
            if not self._pipe.poll(seconds):
                raise self._interrupt(f"took over {seconds:g} s {purpose}")
            answer: Reply | Forfeit = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(LAST_WORDS_SECONDS)
            self.stop()
            raise Forfeit(f"exited with code {self._process.exitcode}") from None
        if isinstance(answer, Forfeit):
            raise answer
        return answer

    def _interrupt(self, cause: str) -> Forfeit:
        """Stops the process, and says where it was, if it can tell."""
        last_words = None
        with ending_helpers_of(self._pid), suppress(EOFError, OSError):
            self._process.terminate()
            last_words = self._pipe.poll(LAST_WORDS_SECONDS) and self._pipe.recv()
        self.stop()
        if isinstance(last_words, Forfeit):
            return Forfeit(cause, last_words.trace, last_words.printed)
        return Forfeit(cause)
