"""Stopping start.sh, at any stage, leaves no process and no scratch file (see `Run.finish`)."""

import signal

import pytest

from launcher import wait_until

STATUS = {"ctrl-c": 130, "sigterm": 143, "closed terminal": 129}


@pytest.fixture
def host(host):
    host.set_limits(QUICK_SECONDS=600, TUNNEL_SECONDS=600)
    return host


def stop(run, how):
    if how == "ctrl-c":
        run.type("\x03")
    elif how == "sigterm":
        run.process.send_signal(signal.SIGTERM)
    else:
        run.hang_up()
    return run.finish()


@pytest.mark.parametrize("how", STATUS)
def test_during_play(host, relay, how):
    run = host.start(terminal=True)
    run.expect("Ctrl.C")
    assert stop(run, how) == STATUS[how]
    wait_until(lambda: not relay.tunnel)


@pytest.mark.parametrize(
    ("step", "how"), [("register", "ctrl-c"), ("pin", "sigterm"), ("stranger", "closed terminal")]
)
def test_while_waiting_for_the_relay(host, relay, step, how):
    relay.stall = step
    run = host.start(terminal=True)
    wait_until(lambda: step in relay.log, lambda: run.output)
    assert stop(run, how) == STATUS[how]


@pytest.mark.parametrize("how", STATUS)
def test_during_pip(host, how):
    """pip is held inside a build, where it has a child process and temporary folders."""
    package = host.home / "slow"
    package.mkdir()
    (package / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "slow"\nbackend-path = ["."]\n'
    )
    (package / "slow.py").write_text("import time; open('building', 'w'); time.sleep(300)")
    (host.project / "requirements.txt").write_text("./slow\n")
    if how == "sigterm":
        host.replace_tool("timeout")
    run = host.start(terminal=True)
    wait_until((package / "building").exists, lambda: run.output)
    assert stop(run, how) == STATUS[how]


@pytest.mark.parametrize("how", ["ctrl-c", "sigterm"])
@pytest.mark.parametrize("prompt", ["Run it now", "Credential"])
def test_at_a_login_prompt(host, prompt, how):
    del host.env["HLE_API_KEY"]
    run = host.start(terminal=True)
    run.expect("Run it now")
    if prompt == "Credential":
        run.type("y\n")
        run.expect(prompt)
        assert not run.echoes()
    assert stop(run, how) == STATUS[how]
    assert run.echoes()
