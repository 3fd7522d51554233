"""A process on a pseudo-console of Windows, with as much of pexpect's interface as tests use."""

import _winapi
import ctypes
import os
import subprocess
import sys
import time

kernel = ctypes.WinDLL("kernel32")
Handle = ctypes.c_void_p
# A process does not get a pseudo-console as its standard streams by itself. This acts as a shell.
_ON_THE_CONSOLE = """
import ctypes, os, subprocess, sys
kernel = ctypes.WinDLL("kernel32")
kernel.SetConsoleCtrlHandler(kernel.GetCurrentProcessId, True)  # so Ctrl-C is the child's alone
keys, screen = (os.open(name, os.O_RDWR) for name in ("CONIN$", "CONOUT$"))
sys.exit(subprocess.call(sys.argv[1:], stdin=keys, stdout=screen, stderr=screen))
"""
_PRESS = """
import ctypes, msvcrt, os, struct, sys
kernel, (pid, character) = ctypes.WinDLL("kernel32"), map(int, sys.argv[1:])
kernel.FreeConsole()
assert kernel.AttachConsole(pid)
keys = ctypes.c_void_p(msvcrt.get_osfhandle(os.open("CONIN$", os.O_RDWR)))
event = struct.pack("HiHHHHI", 1, True, 1, 0, 0, character, 0)
assert kernel.WriteConsoleInputW(keys, event, 1, ctypes.byref(ctypes.c_uint32()))
"""


class Console:
    def __init__(self, command, arguments, *, env, cwd, dimensions):
        (keys, self._input), (self._output, screen) = (_winapi.CreatePipe(None, 0) for _ in "io")
        for handle in keys, screen:  # Wine needs that
            os.set_handle_inheritable(handle, True)
        console, size = Handle(), dimensions[0] << 16 | dimensions[1]
        assert not kernel.CreatePseudoConsole(
            size, Handle(keys), Handle(screen), 0, ctypes.byref(console)
        )
        attributes, room = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
        assert kernel.InitializeProcThreadAttributeList(attributes, 1, 0, ctypes.byref(room))
        to_use_it = Handle(0x20016), console, Handle(8), None, None
        assert kernel.UpdateProcThreadAttribute(attributes, 0, *to_use_it)
        # STARTUPINFOEX
        start = (ctypes.c_uint64 * 14)(112)
        start[13], made = ctypes.addressof(attributes), (ctypes.c_uint64 * 3)()
        words = sys._base_executable, "-IS", "-c", _ON_THE_CONSOLE, command, *arguments
        line = ctypes.create_unicode_buffer(subprocess.list2cmdline(words))
        block = ctypes.create_unicode_buffer("".join(f"{k}={v}\0" for k, v in env.items()))
        rest = None, None, False, 0x80400, block, os.fspath(cwd), start, made
        assert kernel.CreateProcessW(None, line, *rest), command
        self._process, self.pid, self.flag_eof = made[0], made[2] & 0xFFFFFFFF, False

    def send(self, text):
        if text in ("\x03", "\x1b"):  # Wine's pseudo-console does not pass these on
            words = "-IS", "-c", _PRESS, str(self.pid), str(ord(text))
            subprocess.run([sys._base_executable, *words], check=True)
        else:
            _winapi.WriteFile(self._input, text.encode())

    def read_nonblocking(self, size, timeout):
        deadline = time.monotonic() + timeout
        while not (waiting := _winapi.PeekNamedPipe(self._output)[0]):
            self.flag_eof = not _winapi.WaitForSingleObject(self._process, 20)
            if self.flag_eof:
                time.sleep(0.2)  # for the last of its output
                self.flag_eof = not _winapi.PeekNamedPipe(self._output)[0]
            if self.flag_eof or time.monotonic() > deadline:
                return b""
        return _winapi.ReadFile(self._output, min(size, waiting))[0]

    def wait(self):
        _winapi.WaitForSingleObject(self._process, _winapi.INFINITE)
        return _winapi.GetExitCodeProcess(self._process)
