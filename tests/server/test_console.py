"""Nothing waits for the console, or fails with it."""

import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import ExitStack, contextmanager

import pytest

from harness import PATIENCE, ROOT, Client, until
from launcher import fetch, free_port


@contextmanager
def game_on(folder, port, *options, **streams):
    command = [sys.executable, ROOT / "game.py", "--data", folder, "--port", str(port), *options]
    with subprocess.Popen(command, **streams) as game:
        try:
            yield game
        finally:
            game.kill()


def play_a_round(port):
    until(lambda: fetch(f"http://127.0.0.1:{port}/healthz"))
    player = Client(f"ws://127.0.0.1:{port}/ws").greet(token="t" * 20)
    player.send("solo")
    result = player.result()
    player.close()
    return result


def test_a_round_is_played_and_saved_while_the_terminal_is_stopped(tmp_path):
    port, (near, far) = free_port(), pty.openpty()
    termios.tcflow(far, termios.TCOOFF)  # as Ctrl+S does
    options = ("--verbose", "--round-seconds", "1")
    with ExitStack() as stack, game_on(tmp_path, port, *options, stdout=far, stderr=far):
        stack.callback(os.close, near), stack.callback(os.close, far)
        result = play_a_round(port)
        assert (tmp_path / "replays" / result["replay"]).exists() and not result["problem"]
        termios.tcflow(far, termios.TCOON)
        shown = b""
        while not re.search(rb"Room 'main': classic.*jsonl", shown):
            shown += os.read(near, 65536)
        assert b"Play here" in shown


def pipe_with_no_reader():
    reader, writer = os.pipe()
    os.close(reader)
    return {"stdout": os.fdopen(writer, "wb")}


def closed_stdout():
    return {"preexec_fn": lambda: os.close(1)}


@pytest.mark.parametrize("stdout", [pipe_with_no_reader, closed_stdout])
def test_with_nobody_to_read_stdout_the_game_and_its_links_say_nothing(tmp_path, stdout):
    port = free_port()
    with game_on(
        tmp_path, port, "--round-seconds", "1", stderr=subprocess.PIPE, **stdout()
    ) as game:
        assert play_a_round(port)["replay"]
        game.terminate()
        assert (game.wait(PATIENCE), game.stderr.read()) == (0, b"")
    with game_on(tmp_path, port, "--links", stderr=subprocess.PIPE, **stdout()) as links:
        assert (links.wait(PATIENCE), links.stderr.read()) == (0, b"")
