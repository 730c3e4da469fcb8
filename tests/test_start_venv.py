"""How start.sh finds Python, and makes, keeps and repairs .venv."""

import signal

import pytest

from launcher import PYTHON, Host, fetch, wait_until


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host


def play(host):
    """Starts a local game, stops it, and returns what was printed."""
    run = host.start("--local")
    run.expect(host.url)
    assert "Pac-Man Duel" in fetch(host.url)
    assert run.finish(signal.SIGTERM) == 143
    return run.output


def test_the_life_of_a_venv(host):
    requirements = host.project / "requirements.txt"
    requirements.write_text(requirements.read_text(), newline="\r\n")

    interrupted = host.start("--local")
    wait_until(lambda: interrupted.find("-m ensurepip"), lambda: interrupted.output)
    assert interrupted.finish(signal.SIGINT) == 130
    assert (host.venv / "bin/python").exists()

    host.env["PATH"] = f"{host.venv}/bin:{host.bin}"  # as if the half-made venv were activated
    repaired = play(host)
    assert "Making a Python environment" in repaired
    assert "Installing" in repaired
    assert not (host.home / ".local").exists()

    assert "Installing" not in play(host)

    requirements.write_text(requirements.read_text() + "packaging\n", newline="\r\n")
    assert "Making" not in play(host)
    assert list(host.venv.glob("lib/*/site-packages/packaging"))

    (host.venv / "bin/hle").unlink()
    assert host.start("--local").expect("Making a Python environment")


def test_a_failed_install_names_the_package_and_is_tried_again(host, tmp_path_factory):
    host.borrow_venv(tmp_path_factory)
    (host.project / "requirements.txt").write_text("no-such-package\n")
    for _ in range(2):
        run = host.start("--local")
        assert run.finish() == 1
        assert "Could not install" in run.output
        assert "no-such-package" in run.output


@pytest.mark.parametrize("python3", [None, "exit 1"], ids=["missing", "unsuitable"])
def test_with_no_suitable_python_it_says_what_to_install(host, python3):
    host.replace_tool("python3", python3)
    run = host.start()
    assert run.finish() == 1
    assert "Python 3.11 or newer" in run.output
    assert "brew install" in run.output
    assert not host.venv.exists()


def test_it_looks_past_an_old_python3(host, tmp_path_factory):
    (host.home / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 6)")
    host.replace_tool("python3", f'PYTHONPATH=$HOME exec "{PYTHON}" "$@"')
    assert host.start().finish() == 1

    (host.bin / "python3.12").symlink_to(PYTHON)
    host.borrow_venv(tmp_path_factory)
    assert host.url in play(host)
