"""Ending a process with everything that it has started."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final, NoReturn

import psutil

SPAWN: Final = multiprocessing.get_context("spawn")  # the one way that every platform has


def lead_group() -> None:
    """A helper that has lost its parent is nobody's descendant, but stays in this group."""
    if sys.platform != "win32":
        os.setsid()


def end_group(leader: int) -> None:
    """If that process leads one."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses if all are dead
            os.killpg(leader, signal.SIGKILL)


def descendants_of(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


@contextmanager
def ending_helpers_of(pid: int) -> Iterator[None]:
    """They are listed on entry, while that process can still be asked, and killed on exit."""
    helpers = descendants_of(pid)
    try:
        yield
    finally:
        for helper in helpers:
            with suppress(psutil.Error):
                helper.kill()
            end_group(helper.pid)
        end_group(pid)


def exit_with_helpers() -> NoReturn:
    with ending_helpers_of(os.getpid()):
        pass
    os._exit(1)


def follow_parent() -> None:
    """Leaves Ctrl+C to the parent process, and ends this one when that one ends, however."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            exit_with_helpers()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
