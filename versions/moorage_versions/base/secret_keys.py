"""A publisher's keys as CI gives them, in variables. No child process may get them."""

import functools
import os
from collections.abc import Iterable

PREFIX = "MOORAGE_RELEASE_KEY_"


@functools.cache
def take() -> dict[str, str]:
    """By variable. They are gone from the environment afterwards."""
    return take_out(name for name in os.environ if name.startswith(PREFIX))


def take_out(names: Iterable[str]) -> dict[str, str]:
    found = {name: os.environ[name] for name in names if name in os.environ}
    for name in found:
        _blank_the_original(name)
        del os.environ[name]
    return found


def _blank_the_original(name: str) -> None:
    """/proc shows a process's first environment, whatever it has changed since."""
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(os.fsencode(name)):
        ctypes.memset(address, 0, len(os.environb[os.fsencode(name)]))
