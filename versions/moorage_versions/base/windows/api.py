"""The calls of Windows that Python has no function for."""

import ctypes
import os
import sys
from typing import Any

assert sys.platform == "win32"

Handle = ctypes.c_void_p

READ, WRITE = 0x80000000, 0x40000000
SHARE_ALL = 7
_OPEN_EXISTING, _FOLDERS_TOO = 3, 0x02000000
_NO_HANDLE = Handle(-1).value

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
for _name in "CreateFileW", "CreateJobObjectW", "CreateMutexW", "OpenProcess":
    getattr(kernel, _name).restype = Handle


def checked(result: Any, path: object = None) -> Any:
    if not result or result == _NO_HANDLE:
        code = ctypes.get_last_error()
        raise OSError(0, ctypes.FormatError(code).strip(), path and str(path), code)
    return result


def open_file(path: str | os.PathLike[str], access: int, share: int) -> Handle:
    rest = share, None, _OPEN_EXISTING, _FOLDERS_TOO, None
    return Handle(
        checked(kernel.CreateFileW(unlimited(path), ctypes.c_uint32(access), *rest), path)
    )


def unlimited(path: str | os.PathLike[str]) -> str:
    """In this form, a path may be longer than 260 characters."""
    whole = os.path.abspath(path)
    if whole.startswith(("\\\\?\\", "\\\\.\\")):
        return whole
    return "\\\\?\\UNC" + whole[1:] if whole.startswith("\\\\") else "\\\\?\\" + whole
