"""A real game.py in its own process, and a plain client for it."""

import asyncio
import http.client
import json
import os
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

ROOT = Path(__file__).resolve().parents[2]
WEBSOCKETS_13 = {"PYTHONPATH": str(ROOT / ".tools" / "websockets13")}
PATIENCE = int(
    os.environ.get("PATIENCE", 20)
)  # seconds before a wait fails; never a measure of speed
# Rules for a Server, where a test is about something else.
QUICK = {"countdown_ticks": 5, "resume_ticks": 5, "rejoin_ticks": 5}
NO_GHOSTS = {"ghost_speed": 0, "scared_speed": 0, "stuck_ticks": 10**6}


def ranked(seconds):
    """Rules under which rounds are this short, and set records all the same."""
    return {"round_ticks": seconds * 10, "ranked_ticks": seconds * 10}


def until(condition, patience=PATIENCE, describe=str):
    """Polls for a truthy `condition()`, and returns it. `describe()` explains a failure."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < patience, f"waited in vain\n{describe()}"
        time.sleep(0.03 if waited < 0.3 else 0.09)
    return value


def run_async(coroutine):
    """In another thread, since Playwright keeps this one's event loop once it has started."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def run_game(*options, **kwargs):
    """For the options that make game.py exit by itself."""
    command = [sys.executable, ROOT / "game.py", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **kwargs)


class Server:
    """game.py on a free port.

    `rules` are fields of Rules and RoomRules, `limits` are constants, and `fault` is in faults.py.
    """

    def __init__(self, data, *options, port=0, **settings):
        self.data, self.clients = Path(data), []
        self.stdout, self.stderr = (tempfile.NamedTemporaryFile("a+") for _ in range(2))  # noqa: SIM115
        arguments = list(map(str, ["--port", port, "--data", data, *options]))
        self.process = self.launch(arguments, **settings)
        until(lambda: "localhost" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.errors
        self.port = int(re.search(r"localhost:(\d+)", self.output)[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def launch(self, arguments, env=None, folder=ROOT, **settings):
        program, env = ["-m", "game"], os.environ | (env or {})
        if any(settings.values()):
            program = [Path(__file__).with_name("serve.py"), json.dumps(settings)]
            env["PYTHONPATH"] = os.pathsep.join([str(folder), env.get("PYTHONPATH", "")])
        command = [sys.executable, *program, *arguments]
        return subprocess.Popen(
            command, cwd=folder, env=env, stdout=self.stdout, stderr=self.stderr
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        return os.pread(self.stdout.fileno(), 10**6, 0).decode(errors="replace")

    @property
    def errors(self):
        return os.pread(self.stderr.fileno(), 10**6, 0).decode(errors="replace")

    @property
    def host_key(self):
        return until(lambda: re.search(r"#host=(\S+)", self.output))[1]

    @property
    def host_link(self):
        return f"{self.url}/#host={self.host_key}"

    def get(self, path, headers=None, method="GET", source="127.0.0.1"):
        """An HTTP response, with its body as `.text`. Redirects are not followed."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE, (source, 0))
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def health(self):
        return json.loads(self.get("/healthz").text)

    def join(self, query="", **hello):
        """A client that has been welcomed."""
        return self.connect(query).greet(**hello)

    def connect(self, query="", **options):
        self.clients.append(Client(f"ws://127.0.0.1:{self.port}/ws?{query}", **options))
        return self.clients[-1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            for client in self.clients:
                client.close()


class Client:
    """Reads in a thread and answers pings. Frames become `{"type": "frame", ...}`."""

    def __init__(self, url, **options):
        self.socket = connect(url, proxy=None, close_timeout=1, **options).__enter__()
        self.inbox, self.answers_pings = queue.Queue(), True
        self.frames, self.arrivals = [], []  # each frame, and the time at which it came
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(ConnectionClosed):
            for text in self.socket:
                message = json.loads(text)
                if isinstance(message, list):
                    self.arrivals.append(time.time())
                    self.frames.append(message)
                    message = {"type": "frame", "tick": message[0], "frame": message}
                elif message["type"] == "ping" and self.answers_pings:
                    with suppress(ConnectionClosed):
                        self.send("pong", id=message["id"])
                self.inbox.put(message)
        self.inbox.put({"type": "closed", "code": self.socket.protocol.close_code})

    def greet(self, **hello):
        self.send("hello", **{"version": 1, **hello})
        self.welcome = self.expect("welcome")
        return self

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def expect(self, kind, where=lambda message: True, patience=PATIENCE, **fields):
        """Skips ahead to the next message of this kind with these fields."""
        deadline = time.monotonic() + patience
        while True:
            message = self.inbox.get(timeout=max(0, deadline - time.monotonic()))
            if message["type"] == kind and fields.items() <= message.items() and where(message):
                return message
            assert message["type"] != "closed", f"closed while waiting for {kind} {fields}"
            assert time.monotonic() < deadline, f"no {kind} {fields} came"

    def result(self, patience=PATIENCE):
        return self.expect("room", phase="result", patience=patience)["result"]

    def close(self, code=1000):
        self.socket.close(code)
