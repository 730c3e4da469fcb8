"""Runs the real start.sh in a scratch copy of the project, with a scratch HOME and no network."""

import contextlib
import fcntl
import os
import pty
import re
import shutil
import socket
import subprocess
import sys
import termios
from itertools import cycle, islice
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil

from harness import ROOT, Client, until

PYTHON = Path(sys.executable).resolve()
OFFLINE_PIP = {
    "PIP_NO_INDEX": "1",
    "PIP_COMPILE": "0",  # most of what is installed is never imported
    "PIP_FIND_LINKS": (ROOT / ".tools/wheels").as_uri(),
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
# All that the scripts find on PATH, so a new dependency on the host's machine shows up here.
TOOLS = "bash cat curl dirname env grep mktemp mv rm sed sleep stty tail timeout tr uname"
PATIENCE = 60
# Each pytest worker's own, and below those that the system may hand to any socket meanwhile.
PORTS_EACH = 200
FIRST_PORT = 20000 + PORTS_EACH * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
PORTS = cycle(range(FIRST_PORT, FIRST_PORT + PORTS_EACH))

# Makes the terminal on stdin the controlling one, as a terminal emulator does, then runs argv.
TAKE_TERMINAL = """import fcntl, os, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(sys.argv[1], sys.argv[1:])"""


def wait_until(condition, describe=str):
    return until(condition, PATIENCE, describe)


def free_port():
    for port in islice(PORTS, PORTS_EACH):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def fetch(url, **headers):
    """The page's text, or "" if it is refused or not there."""
    try:
        opener = build_opener(ProxyHandler({}))
        with opener.open(Request(url, headers=headers), timeout=PATIENCE) as reply:
            return reply.read().decode()
    except OSError:
        return ""


@contextlib.contextmanager
def tunnel_to(port, relay, home, **env):
    """The real `hle` alone, for a game that a test starts itself."""
    command = [Path(sys.executable).with_name("hle"), "tunnel", "create", "pacman"]
    env = relay.env | {"HOME": str(home), "NO_PROXY": "127.0.0.1"} | env
    with subprocess.Popen([*command, f"http://127.0.0.1:{port}"], env=env, stdout=2) as hle:
        try:
            wait_until(lambda: relay.tunnel)
            yield
        finally:
            hle.kill()


def join(url, cookie=None, query="", **hello):
    """A client that the game at this http URL has welcomed."""
    headers = {"Cookie": cookie} if cookie else None
    address = f"{url.replace('http', 'ws', 1)}/ws?{query}"
    return Client(address, additional_headers=headers).greet(**hello)


def output_of_failed_share(host):
    """Runs start.sh, which must stop, offer the other ways to play, and show no PIN or key."""
    run = host.start()
    assert run.finish() == 1, run.output
    assert "--local" in run.output and "--lan" in run.output, run.output
    assert not re.search(r"\b\d{6}\b", run.output)
    assert host.env["HLE_API_KEY"] not in run.output
    assert all(line.isprintable() for line in run.output.split("\n"))
    return run.output


def site_packages(venv):
    return next(venv.glob("lib/*/site-packages"))


def venv_in(shared):
    """start.sh makes it for whichever worker asks first."""
    venv = shared / "lender/pac man/.venv"
    with (shared / "lender.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not venv.exists():
            with Host(shared / "lender") as lender:
                lender.start("--local").expect(lender.url)
            prepare_to_lend(venv)
    return venv


def prepare_to_lend(venv):
    """Its Python reads the `.pth` files in a borrower's ~/site."""
    hook = "import os, site; site.addsitedir(os.path.expanduser('~/site'))"
    (site_packages(venv) / "borrower.pth").write_text(hook)


class Host:
    """Someone's machine with a copy of the project, in a folder whose name has a space."""

    def __init__(self, folder):
        self.project = folder / "pac man"
        self.venv = self.project / ".venv"
        self.home, self.bin, self.tmp = folder / "home", folder / "bin", folder / "tmp"
        for path in self.project, self.home, self.bin, self.tmp:
            path.mkdir(parents=True)
        for name in "start.sh", "check_env.sh", "game.py", "requirements.txt":
            shutil.copy(ROOT / name, self.project)
        for tool in filter(None, map(shutil.which, TOOLS.split())):
            (self.bin / Path(tool).name).symlink_to(tool)
        (self.bin / "python3").symlink_to(PYTHON)
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "TMPDIR": str(self.tmp)}
        self.env |= OFFLINE_PIP
        self.port = free_port()
        self.url = f"http://localhost:{self.port}"
        self._runs = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for run in self._runs:
            run.close()

    def start(self, *options, terminal=False):
        """Runs start.sh from the home folder, on this host's port."""
        command = [self.project / "start.sh", "--port", str(self.port), *options]
        self._runs.append(Run(command, self, terminal))
        return self._runs[-1]

    def set_limits(self, **limits):
        """Changes limits at the top of this copy of start.sh, so a test need not sit them out."""
        script = self.project / "start.sh"
        for name, value in limits.items():
            text, count = re.subn(rf"(?m)^{name}=\d+", f"{name}={value}", script.read_text())
            assert count == 1, name
            script.write_text(text)

    def replace_tool(self, name, script=None):
        """Takes a program off PATH, and puts the shell script, if any, in its place."""
        (self.bin / name).unlink(missing_ok=True)
        if script:
            (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.bin / name).chmod(0o755)


class Run:
    """One run of start.sh, in a session of its own. `output` is its stdout and stderr so far."""

    def __init__(self, command, host, terminal):
        self._host, self._received = host, b""
        self._near, far = pty.openpty() if terminal else os.pipe()
        os.set_blocking(self._near, False)
        if terminal:
            command = [PYTHON, "-c", TAKE_TERMINAL, *command]
        self.process = subprocess.Popen(
            command,
            cwd=host.home,
            env=host.env,
            stdin=far if terminal else subprocess.DEVNULL,
            stdout=far,
            stderr=far,
            start_new_session=True,
        )
        os.close(far)

    @property
    def output(self):
        with contextlib.suppress(OSError):
            while self._near is not None and (data := os.read(self._near, 65536)):
                self._received += data
        return self._received.decode(errors="replace")

    def expect(self, pattern):
        """Waits for the output to match, and returns the match."""

        def look():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, f"ended without {pattern!r}:\n{self.output}"
            return match

        return wait_until(look, lambda: self.output)

    def type(self, text):
        os.write(self._near, text.encode())

    def echoes(self):
        return bool(termios.tcgetattr(self._near)[3] & termios.ECHO)

    def hang_up(self):
        """Closes the terminal or pipe."""
        if self._near is not None:
            os.close(self._near)
            self._near = None

    def processes(self):
        """Every live process of this run, orphans included."""
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(pid) == self.process.pid:
                    process = psutil.Process(pid)
                    found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
        return found

    def find(self, word):
        """The processes of this run that have `word` in their command line."""
        found = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                found += [process] if word in " ".join(process.cmdline()) else []
        return found

    def finish(self, signal=None):
        """Waits for the end, sees that no process or scratch file is left, returns the status."""
        if signal:
            self.process.send_signal(signal)
        status = self.process.wait(PATIENCE)
        wait_until(lambda: not self.processes(), lambda: f"left running: {self.processes()}")
        assert not list(self._host.tmp.iterdir())
        assert "Traceback" not in self.output
        assert "start.sh: line" not in self.output
        return status

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.hang_up()
