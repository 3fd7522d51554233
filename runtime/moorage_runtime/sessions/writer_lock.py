"""The writer lock of a session. It ends with its process, however that ends."""

import contextlib
import os
import time
from pathlib import Path

import msgspec

from moorage_launcher import system as launcher
from moorage_runtime import __version__
from moorage_runtime.base import system
from moorage_runtime.profile import Profile
from moorage_versions.base import claims, locks
from moorage_versions.base.files import make_folder
from moorage_versions.base.messages import Failure

_PATIENCE = 0.5  # Listings, and edits of closed sessions, take the lock for an instant.


class Holder(msgspec.Struct):
    pid: int | None = None
    version: str | None = None
    socket: str | None = None


class Busy(Failure):
    """The session has a process already, or that process is in a turn."""


class WriterLock:
    def __init__(self, profile: Profile, session: str, patience: float = _PATIENCE) -> None:
        make_folder(profile.live, 0o700)
        self._path = profile.live / f"{session}.lock"
        deadline = time.monotonic() + patience
        while isinstance(taken := _try_lock(self._path), OSError):
            if time.monotonic() >= deadline:
                other = holder(profile, session) or Holder()
                who = f"process {other.pid} (moorage {other.version})" if other.pid else "a process"
                raise Busy(
                    f"session {session} is open in {who}",
                    f"attach to it:  {profile.command(f'agents attach {session}')}",
                    *([taken.advice] if isinstance(taken, claims.Claimed) else []),
                )
            time.sleep(0.01 + os.urandom(1)[0] / 10_000)
        self._descriptor, self._claim = taken
        self._remove_socket()  # Of a holder that was killed.
        self._describe(None)

    def listen(self) -> system.Listener:
        """The address is announced once it listens."""
        self._describe((listener := system.Listener(self._path.with_suffix(".sock"))).address)
        return listener

    def release(self) -> None:
        self._remove_socket()
        try:
            self._path.unlink(missing_ok=True)
        except PermissionError:  # Windows deletes no open file, so neither the next holder's.
            _unlock(self._descriptor, self._claim)
            with contextlib.suppress(OSError):
                self._path.unlink()
        else:
            _unlock(self._descriptor, self._claim)

    def _describe(self, socket: str | None) -> None:
        self.socket = socket
        os.ftruncate(self._descriptor, 0)
        with contextlib.suppress(OSError):  # A full disk must not stop `sessions delete`.
            description = msgspec.json.encode(Holder(os.getpid(), __version__, socket))
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            os.write(self._descriptor, description)

    def _remove_socket(self) -> None:
        address = _read(self._descriptor).socket or ""
        system.remove_endpoint(self._path.with_suffix(".sock"), address)


def holder(profile: Profile, session: str) -> Holder | None:
    try:
        file = launcher.patiently(open, profile.live / f"{session}.lock", "rb")
    except FileNotFoundError:
        return None
    with file:
        return _read(file.fileno()) if locks.has_writer(file.fileno(), Path(file.name)) else None


def _try_lock(path: Path) -> tuple[int, Path | None] | OSError:
    """The descriptor and the claim that hold the lock, or why it cannot be had now."""
    descriptor, claim = launcher.patiently(os.open, path, os.O_RDWR | os.O_CREAT, 0o600), None
    try:
        claim = locks.take(descriptor, path)
        # The last holder unlinks the file, and a lock on an unlinked file guards nothing.
        if not os.path.samestat(os.fstat(descriptor), os.stat(path)):
            raise FileNotFoundError
    except (BlockingIOError, FileNotFoundError) as error:
        _unlock(descriptor, claim)
        return error
    return descriptor, claim


def _unlock(descriptor: int, claim: Path | None) -> None:
    if claim:
        claim.unlink(missing_ok=True)
    os.close(descriptor)


def _read(descriptor: int) -> Holder:
    try:
        os.lseek(descriptor, 0, os.SEEK_SET)
        return msgspec.json.decode(os.read(descriptor, 1 << 16), type=Holder)
    except ValueError:
        return Holder()
