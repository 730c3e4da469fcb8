"""Servers forked from a process that has the game imported, which saves most of a start."""

import multiprocessing
import os

from harness import Server
from serve import serve_into

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["game"])


class ForkedServer(Server):
    def launch(self, arguments, **settings):
        return Fork(serve_into, self.stdout.name, self.stderr.name, arguments, settings)


class Fork:
    """As much of a Popen as tests use."""

    def __init__(self, target, *arguments):
        self._process = FORKS.Process(target=target, args=arguments, daemon=True)
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout):
        self._process.join(timeout)
        assert self.poll() is not None, f"still running after {timeout} s"
        return self.poll()
