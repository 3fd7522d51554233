"""A publisher's keys as CI gives them, in variables. No child process may get them."""

import functools
import os
from collections.abc import Iterable

from moorage_versions.base import system

PREFIX = "MOORAGE_RELEASE_KEY_"


@functools.cache
def take() -> dict[str, str]:
    """By variable. They are gone from the environment afterwards."""
    return take_out(name for name in os.environ if name.startswith(PREFIX))


def take_out(names: Iterable[str]) -> dict[str, str]:
    found = {name: os.environ[name] for name in names if name in os.environ}
    for name in found:
        system.blank_variable(name)
        del os.environ[name]
    return found
