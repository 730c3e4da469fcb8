import compileall

import pytest
from teacher import Programs

from harness import ROOT


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Under PYTHONDONTWRITEBYTECODE, every process would compile the game afresh."""
    compileall.compile_file(ROOT / "game.py", quiet=1)
    compileall.compile_dir(ROOT / "clients", quiet=1)


@pytest.fixture
def programs(tmp_path):
    with Programs(tmp_path) as programs:
        yield programs
