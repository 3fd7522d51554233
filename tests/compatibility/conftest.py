"""Each release against this checkout, through the public surface alone."""

import contextlib

import pytest
from packaging.version import Version

from support import released
from support.conversations import model
from support.machine import Machine
from support.wheels import CHECKOUT

__all__ = ["model"]


@pytest.fixture(scope="session", params=released.RELEASES, ids=lambda commit: commit[:7])
def both(request, tmp_path_factory):
    """A release and this checkout."""
    root = tmp_path_factory.mktemp("released")
    tree = released.tree_of(request.param, root / "tree")
    is_newer = Version(released.version_of(CHECKOUT)) > Version(released.version_of(tree))
    assert is_newer, "raise the checkout's version above the release's"
    # An unchanged launcher would not be taken, and then nothing would show that it can be.
    is_unchanged = released.launcher_files(CHECKOUT) == released.launcher_files(tree)
    with contextlib.closing(Machine(root)) as packager:
        return (
            released.package(tree, packager),
            released.package(CHECKOUT, packager, raise_revision=is_unchanged),
        )
