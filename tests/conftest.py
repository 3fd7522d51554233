import os

import pytest
from hypothesis import settings

from support import system
from support.github import GitHub
from support.machine import Machine
from support.pythons import Mirror
from support.releases import Publisher
from support.servers import Files
from support.toy import Toy

pytest_plugins = ["support.selection", "support.scratch"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(scratch_folder, shared_folder, snapshots, monkeypatch):
    """Every test runs on a scratch machine, whether it starts commands or calls functions."""
    scratch = Machine(scratch_folder, shared_folder, snapshots)
    for key in os.environ.keys() - scratch.env.keys():
        monkeypatch.delenv(key)
    for key, value in scratch.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.chdir(scratch.work)
    yield scratch
    scratch.close()


@pytest.fixture
def git(machine, monkeypatch):
    """Puts git on the machine's PATH."""
    machine.env["PATH"] += os.pathsep + os.path.dirname(system.program("git"))
    monkeypatch.setenv("PATH", machine.env["PATH"])


@pytest.fixture
def toy(machine):
    return Toy(machine)


@pytest.fixture
def index(machine, toy):
    """The machine's package index, which serves every wheel that `toy` writes."""
    with Files(toy.wheels) as server:
        machine.env |= {"UV_DEFAULT_INDEX": f"{server.url}/simple", "UV_HTTP_RETRIES": "0"}
        yield server


@pytest.fixture
def publisher(machine):
    scratch = Publisher(machine.root, machine.snapshots)
    yield scratch
    scratch.machine.close()


@pytest.fixture
def served(publisher):
    with Files(publisher.folder) as server:
        yield server


@pytest.fixture
def mirror(machine):
    """Of Pythons. It has none yet, and no machine uses it yet."""
    with Mirror(machine) as server:
        yield server


@pytest.fixture
def github(publisher):
    with GitHub(publisher.machine.root) as server:
        server.log_in(publisher.machine)
        yield server


@pytest.fixture
def subscribed(machine, toy, publisher, served):
    """toy 1.0, installed from the publisher's server."""
    wheel = toy.wheel("1.0")
    publisher.once("toy 1.0", lambda: publisher.publish(wheel))
    machine.moorage("install", served.url, "--fingerprint", publisher.fingerprint)
    served.requests.clear()
