"""Each way of installing gives a `pacman-duel` command that serves the game from any folder."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from launcher import OFFLINE_PIP, PATIENCE, ROOT, fetch, free_port, wait_until


def run(*command, cwd, home):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), **OFFLINE_PIP}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr.decode()


def from_folder(source):
    return "."


def from_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ".", cwd=source, home=source.parent)
    [wheel] = source.glob("pacman_duel-*-py3-none-any.whl")
    return wheel


def from_git(source):
    author = "-c user.name=Test -c user.email=test@example.org"
    for arguments in "init", "add .", f"{author} commit -m Release":
        run("git", *arguments.split(), cwd=source, home=source.parent)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("requirement", [from_folder, from_wheel, from_git])
def test_the_installed_command_serves_the_game(tmp_path, requirement):
    source, prefix = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    run(*pip, "install", "--no-compile", requirement(source), cwd=source, home=tmp_path)
    shutil.rmtree(source)

    port = free_port()
    command = [prefix / "bin/pacman-duel", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, env={"HOME": str(tmp_path)}) as game:
        try:
            wait_until(lambda: game.poll() is not None or fetch(f"http://127.0.0.1:{port}/healthz"))
            assert "Pac-Man Duel" in fetch(f"http://127.0.0.1:{port}/")
        finally:
            game.terminate()
