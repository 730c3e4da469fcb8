"""The programs in clients/, run as a teacher runs them."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from harness import ROOT
from launcher import PATIENCE


def write_files(folder, files):
    """`files` maps each path to its text or bytes."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Programs:
    """Runs them in one folder, and at the end of `with` stops any that are left."""

    def __init__(self, folder):
        self.folder, self._started = folder, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:
                if process.poll() is None:
                    process.terminate()

    def start(self, name, *arguments, before=None, **env):
        command = [sys.executable, "-m", f"clients.{name}", *map(str, arguments)]
        env = os.environ | {"PYTHONPATH": str(ROOT)} | env
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._started.append(
            psutil.Popen(command, cwd=self.folder, env=env, text=True, preexec_fn=before, **pipes)
        )
        return self._started[-1]

    def run(self, name, *arguments, status=0, **settings):
        """Returns its stdout and its stderr."""
        process = self.start(name, *arguments, **settings)
        output, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, errors
        return output, errors

    def link_to(self, replay, *options, **settings):
        """From a viewer that goes on serving it."""
        viewer = self.start("watch", replay, *options, "--no-browser", **settings)
        links = (line.split()[-1] for line in viewer.stdout if line.startswith("Watch at"))
        return next(links, None) or pytest.fail(viewer.stderr.read())

    def league(self, *arguments, **settings):
        """Of short games. Returns its JSON and its stderr."""
        options = "--round-seconds", 2, "--jobs", 1, "--json"
        output, errors = self.run("arena", *options, *arguments, **settings)
        return json.loads(output), errors
