"""A publisher's keys as CI gives them, in variables. No child process may get them."""

import functools
import os

PREFIX = "MOORAGE_RELEASE_KEY_"


@functools.cache
def take() -> dict[str, str]:
    """By variable. They are gone from the environment afterwards."""
    found = {name: value for name, value in os.environ.items() if name.startswith(PREFIX)}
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
