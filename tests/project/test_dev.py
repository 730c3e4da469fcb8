"""The edit loop: a save restarts the game, and a typo is named at its own line."""

import shutil
import signal
import subprocess
import sys

import pytest

from harness import ROOT, until
from launcher import fetch, free_port

SOUND = "const TOAST_MS = 5000;"


@pytest.mark.parametrize(
    ("typo", "error"), [("const TOAST_MS = ;", "SyntaxError"), ("TOAST(5000);", "ReferenceError")]
)
def test_an_open_page_shows_a_typos_line_and_comes_back_once_it_is_mended(
    tmp_path, visit, typo, error
):
    (tmp_path / "tests/support").mkdir(parents=True)
    for name in ("game.py", "tests/dev.py", "tests/support/assets.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    file, port = tmp_path / "game.py", free_port()
    source = file.read_text()
    command = [sys.executable, "tests/dev.py", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, env={"PYTHONPATH": ".:tests/support"}) as dev:
        try:
            until(lambda: fetch(f"http://127.0.0.1:{port}/healthz"))
            tab = visit(f"http://127.0.0.1:{port}")
            tab.click("Wait for a friend"), file.write_text(source.replace(SOUND, typo))
            line = source.splitlines().index(SOUND) + 1
            tab.page.get_by_text(f"game.py:{line}: Uncaught {error}").wait_for()
            file.write_text(source.replace("Start Solo", "Go alone")), tab.sees("Go alone")
            assert len(tab.faults) == 1
            tab.faults.clear()
        finally:
            dev.send_signal(signal.SIGINT)
