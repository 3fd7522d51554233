"""A conversation's private endpoint: a named pipe that only its user can open, on this machine.

It acts as a socket does. A pipe cannot be closed halfway, so a byte that no JSON holds says that.
"""

import _winapi
import contextlib
import ctypes
import functools
import io
import msvcrt
import os
import socket
import sys
from pathlib import Path
from typing import IO, Any

from moorage_versions.base.windows import api

assert sys.platform == "win32"

CAN_PASS_DESCRIPTORS = False
_THE_END = b"\x04"
_ONLY_FROM_HERE, _BUFFER = 8, 1 << 16
_WITHOUT_OUR_RIGHTS = 0x110000  # the server may learn who we are, but not act as us


class Endpoint(io.RawIOBase):
    def __init__(self, handle: int) -> None:
        self._handle, self._is_at_end = handle, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        with contextlib.suppress(OSError):  # the other side has left
            while not (data or self._is_at_end):
                reading: Any = _winapi.ReadFile(self._handle, len(buffer), True)[0]
                self._is_at_end |= bool(reading.GetOverlappedResult(True)[1])  # cancelled
                data, end, _ = reading.getbuffer().partition(_THE_END)
                self._is_at_end |= bool(end)
        buffer[: len(data)] = data
        return len(data)

    def makefile(self, mode: str) -> IO[bytes]:
        return io.BufferedReader(self, _BUFFER)

    def sendall(self, data: bytes) -> None:
        if _winapi.WriteFile(self._handle, data, True)[0].GetOverlappedResult(True)[1]:
            raise BrokenPipeError

    def shutdown(self, how: int) -> None:
        if how == socket.SHUT_RDWR:
            self._is_at_end = True
            api.kernel.CancelIoEx(api.Handle(self._handle), None)
        writing = _winapi.WriteFile(self._handle, _THE_END, True)[0]
        if _winapi.WaitForSingleObject(writing.event, 1000):  # nobody reads
            writing.cancel()
            api.kernel.DisconnectNamedPipe(api.Handle(self._handle))

    def detach(self) -> None:
        """It then ends with this process."""
        self._handle = 0

    def close(self) -> None:
        if handle := vars(self).pop("_handle", 0):
            api.kernel.CancelIoEx(api.Handle(handle), None)
            _winapi.CloseHandle(handle)
        self._handle, self._is_at_end = 0, True


class Listener:
    def __init__(self, path: Path) -> None:
        """It listens at `address`, which nobody can have guessed."""
        self.address = rf"\\.\pipe\moorage-{os.urandom(16).hex()}"
        self.waiting = self._new_instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)

    def accept(self) -> Endpoint:
        with contextlib.suppress(BrokenPipeError):  # it has left already, and may have written
            _winapi.ConnectNamedPipe(self.waiting, True).GetOverlappedResult(True)
        taken, self.waiting = self.waiting, self._new_instance(0)
        return Endpoint(taken)

    def _new_instance(self, flags: int) -> int:
        flags |= _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED
        rest = _ONLY_FROM_HERE, _winapi.PIPE_UNLIMITED_INSTANCES, _BUFFER, _BUFFER, 0
        return _winapi.CreateNamedPipe(self.address, flags, *rest, ctypes.addressof(_only_us()))


def remove_endpoint(path: Path, address: str) -> None:
    """It goes with its process."""


def connect(address: str, seconds: float | None = None) -> Endpoint:
    if not address.startswith("\\\\.\\pipe\\"):
        raise FileNotFoundError(address)
    _winapi.WaitNamedPipe(address, 1000)
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags = _winapi.FILE_FLAG_OVERLAPPED | _WITHOUT_OUR_RIGHTS
    return Endpoint(_winapi.CreateFile(address, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0))


def pair() -> tuple[Endpoint, IO[bytes]]:
    """The second is for a child's standard input."""
    listener = Listener(Path())
    ours = connect(listener.address)
    return ours, open(msvcrt.open_osfhandle(listener.waiting, os.O_NOINHERIT), "rb", 0)


def endpoint_as_input() -> Endpoint | None:
    """The end of a `pair` that this process was started with."""
    handle, flags = api.Handle(msvcrt.get_osfhandle(0)), ctypes.c_uint32()
    instances = ctypes.c_uint32()
    api.kernel.GetNamedPipeInfo(handle, ctypes.byref(flags), None, None, ctypes.byref(instances))
    is_ours = instances.value >= _winapi.PIPE_UNLIMITED_INSTANCES  # a shell's pipe has just one
    return Endpoint(msvcrt.get_osfhandle(os.dup(0))) if is_ours else None


@functools.cache
def _only_us() -> "ctypes.Array[ctypes.c_size_t]":
    """Security attributes. By default, every user could open a pipe for reading."""
    security, byref = ctypes.WinDLL("advapi32", use_last_error=True), ctypes.byref
    token, user, name = api.Handle(), (ctypes.c_size_t * 32)(), ctypes.c_wchar_p()
    api.checked(security.OpenProcessToken(api.Handle(-1), 8, byref(token)))
    size, rights = ctypes.c_uint32(ctypes.sizeof(user)), ctypes.c_size_t()
    api.checked(security.GetTokenInformation(token, 1, user, size, byref(size)))
    api.checked(security.ConvertSidToStringSidW(api.Handle(user[0]), byref(name)))
    convert = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    api.checked(convert(f"D:P(A;;GA;;;{name.value})", 1, byref(rights), None))
    return (ctypes.c_size_t * 3)(3 * ctypes.sizeof(rights), rights.value, 0)
