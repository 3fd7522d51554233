"""Each release against this checkout, through the public surface alone."""

import contextlib
import functools

import pytest
from packaging.version import Version

from support import released
from support.conversations import model
from support.machine import Machine
from support.wheels import CHECKOUT

__all__ = ["model"]


@pytest.fixture(scope="session")
def packaged(tmp_path_factory):
    """Gives a commit's code, or with None this checkout's. Each is made once."""

    @functools.cache
    def package(commit):
        root = tmp_path_factory.mktemp("released")
        tree = released.tree_of(commit, root / "tree") if commit else CHECKOUT
        with contextlib.closing(Machine(root)) as packager:
            return released.package(tree, packager)

    return package


@pytest.fixture(scope="session", params=released.RELEASES, ids=lambda commit: commit[:7])
def both(request, packaged):
    """Any release, and this checkout."""
    return packaged(request.param), packaged(None)


@pytest.fixture(scope="session")
def neighbours(packaged):
    """The release that this checkout can roll back to, and this checkout."""
    latest, checkout = packaged(released.LATEST), packaged(None)
    assert Version(checkout.version) > Version(latest.version), "raise the checkout's version"
    return latest, checkout
