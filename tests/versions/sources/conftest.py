import pytest

from support import networks


@pytest.fixture
def public(machine):
    """Stands in for the public index, where a stranger has a `toy` and a `lib` too."""
    networks.clear_settings(machine)
    with networks.Index(machine.root / "public") as server:
        server.toy("9.0")
        server.library("9.0")
        machine.env["UV_DEFAULT_INDEX"] = server.simple
        yield server


@pytest.fixture
def private(machine, public):
    with networks.Index(machine.root / "private", password=networks.PASSWORD) as server:
        server.toy("1.0")
        yield server
