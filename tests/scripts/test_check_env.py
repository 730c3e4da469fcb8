"""check_env.sh reports what a machine has, and never the key."""

import platform
import socket
import subprocess

import pytest

from launcher import PATIENCE, Host

KEY = "hle_" + "5e" * 16


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def check(host, status=0):
    """Runs the script and returns its rows, by name."""
    command = [host.project / "check_env.sh", str(host.port)]
    done = subprocess.run(
        command, cwd=host.home, env=host.env, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stderr) == (status, "")
    assert KEY[4:12] not in done.stdout
    return {line[:12].strip(): line[13:] for line in done.stdout.splitlines()}


@pytest.mark.parametrize("timer", ["timeout", "python"])
def test_a_machine_with_only_python3_and_curl(host, timer):
    if timer == "python":
        host.replace_tool("timeout")
    rows = check(host)
    assert rows["python3"] == f"Python {platform.python_version()} ({host.bin}/python3)"
    assert rows["python"] == rows["pip"] == rows["hle"] == "not found"
    assert rows["curl"].startswith("curl ")
    assert rows["Python"] == f"{platform.python_version()} will do (python3)"
    assert rows["HLE config"] == "none"
    assert rows["HLE key"].startswith("none")
    assert rows[f"port {host.port}"] == "free"


def test_it_finds_the_venvs_programs(host, shared_venv):
    host.venv.symlink_to(shared_venv)
    rows = check(host)
    for name in "pip", "hle":
        assert rows[name].startswith(name)
        assert rows[name].endswith(f"({host.venv}/bin/{name})")


def test_a_broken_python_is_a_failure(host):
    host.replace_tool("python3", "exit 1")
    rows = check(host, status=1)
    assert rows["python3"].startswith("does not run")
    assert "install 3.11 or newer" in rows["Python"]


def test_it_says_where_the_key_is(host):
    config = host.home / ".config/hle/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'# api_key = "{KEY}"\napi_key = ""\n')
    rows = check(host)
    assert rows["HLE config"] == str(config)
    assert rows["HLE key"].startswith("none")

    config.write_text(f'api_key = "{KEY}"\n')
    assert check(host)["HLE key"] == "saved in the config"

    host.env["HLE_API_KEY"] = KEY
    assert check(host)["HLE key"] == "set in HLE_API_KEY"


def test_a_busy_port(host):
    with socket.create_server(("127.0.0.1", host.port)):
        assert check(host)[f"port {host.port}"].startswith("in use")


def test_an_argument_that_is_not_a_port(host):
    done = subprocess.run([host.project / "check_env.sh", "--help"], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Usage")
