import pytest

from support import networks
from support.projects import Workshop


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


@pytest.fixture
def shop(machine, public):
    """Makes projects, and has the public index list their sdists too."""
    public.listed = "*"
    return Workshop(machine)
