import pytest

from harness import Server


@pytest.fixture
def serve(tmp_path):
    """Starts servers that share one data folder. None may print a traceback."""
    servers = []

    def start(*options, **settings):
        servers.append(Server(tmp_path / "data", *options, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
    for server in servers:
        assert getattr(server, "may_fail", False) or "Traceback" not in server.errors
