import pytest

from federation.teams import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by the tests that need no particular version. It never has a quorum."""
    running = Server(tmp_path_factory.mktemp("server"), "--quorum", "1000").start()
    yield running
    running.kill()


@pytest.fixture
def own_server(tmp_path):
    """Not yet started, with default settings."""
    fresh = Server(tmp_path / "server")
    yield fresh
    if hasattr(fresh, "process"):
        fresh.kill()
