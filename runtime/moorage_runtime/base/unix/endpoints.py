"""A conversation's private endpoint: a socket, in a folder that only its owner can enter."""

import contextlib
import os
import socket
import stat
import sys
from pathlib import Path

assert sys.platform != "win32"

Endpoint = socket.socket
CAN_PASS_DESCRIPTORS = True
_MAX_PATH = 100  # sun_path holds 104 bytes on macOS and 108 on Linux.
_SPARE_FOLDER = "moorage-socket-"

pair = socket.socketpair


class Listener:
    def __init__(self, path: Path) -> None:
        """It listens at `address`, which is `path` unless that is too long."""
        os.chmod(path.parent, 0o700)
        self.address = str(path)
        if len(os.fsencode(path)) > _MAX_PATH:
            import tempfile

            parent = None if len(os.fsencode(tempfile.gettempdir())) < _MAX_PATH // 2 else "/tmp"
            self.address = tempfile.mkdtemp(prefix=_SPARE_FOLDER, dir=parent) + "/s.sock"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(self.address)
        os.chmod(self.address, 0o600)
        self._socket.listen(64)

    def accept(self) -> Endpoint:
        return self._socket.accept()[0]


def remove_endpoint(path: Path, address: str) -> None:
    path.unlink(missing_ok=True)
    if (spare := Path(address)).parent.name.startswith(_SPARE_FOLDER):
        with contextlib.suppress(OSError):
            spare.unlink(missing_ok=True)
            spare.parent.rmdir()


def connect(address: str, seconds: float | None = None) -> Endpoint:
    (connection := socket.socket(socket.AF_UNIX)).settimeout(seconds)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def endpoint_as_input() -> Endpoint | None:
    """The end of a `pair` that this process was started with."""
    return socket.socket(fileno=os.dup(0)) if stat.S_ISSOCK(os.fstat(0).st_mode) else None
