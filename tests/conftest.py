import os
import signal

import pytest

from browsers import DESKTOP, Tab, chromium
from forked import ForkedServer
from harness import Server
from launcher import Host, venv_in
from relay import Relay


@pytest.fixture
def serve(tmp_path):
    """Starts servers that share one data folder, and have the same mazes in every run unless a
    test chooses a seed. None may print a traceback."""
    servers = []

    def start(*options, **settings):
        kind = Server if {"env", "folder"} & settings.keys() else ForkedServer
        servers.append(kind(tmp_path / "data", "--seed", 1, *options, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
    for server in servers:
        assert getattr(server, "may_fail", False) or "Traceback" not in server.errors


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a tab: in a new browser profile, or `beside` another. None may hit a script error."""
    tabs = []

    def open_tab(url, device=DESKTOP, script=None, beside=None):
        context = beside.page.context if beside else browser.new_context(**device)
        tabs.append(Tab(context, url, script))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def relay(tmp_path):
    with Relay(tmp_path) as relay:
        yield relay


@pytest.fixture(scope="session")
def shared_venv(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    return venv_in(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder)


@pytest.fixture
def host(tmp_path, shared_venv, relay):
    """A machine that is ready to run start.sh against the loopback relay."""
    with Host(tmp_path) as host:
        host.venv.symlink_to(shared_venv)
        host.env |= relay.env
        yield host


def pytest_configure():
    """Under nohup or `&` these start out ignored, and a script cannot trap what it inherits so."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    """Browsers keep the cores busy while servers wait on their clocks, so each folder's files are
    spread over the whole run. Those that never wait come last, to fill the cores at its end."""
    files = list(dict.fromkeys(item.path for item in items))

    def progress_at(file):
        siblings = [each for each in files if each.parent == file.parent]
        return file.parent.name in ("room", "rules"), -siblings.index(file) / len(siblings)

    order = {file: progress_at(file) for file in files}
    items.sort(key=lambda item: order[item.path])
