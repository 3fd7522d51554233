import os

import pytest
from hypothesis import settings

from support.machine import Machine
from support.releases import Publisher
from support.servers import Files
from support.toy import Toy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Every test runs on a scratch machine, whether it starts commands or calls functions."""
    scratch = Machine(tmp_path)
    for key in os.environ.keys() - scratch.env.keys():
        monkeypatch.delenv(key)
    for key, value in scratch.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.chdir(scratch.work)
    yield scratch
    scratch.close()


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
    scratch = Publisher(machine.root)
    yield scratch
    scratch.machine.close()


@pytest.fixture
def served(publisher):
    with Files(publisher.folder) as server:
        yield server


@pytest.fixture
def subscribed(machine, toy, publisher, served):
    """toy 1.0, installed from the publisher's server."""
    publisher.publish(toy.wheel("1.0"))
    machine.moorage("install", served.url, "--fingerprint", publisher.fingerprint)
    served.requests.clear()
