"""All that the launcher needs of Windows, which has no links and no exec.

A lease is the open file itself, since nobody can then open it for themselves alone.
"""

import os
import sys
import time

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Result = TypeVar("Result")

REPAIR = "repair.cmd"
NO_WINDOW = 0x08000000  # or a child of a program that has no console would open one
ENCODING = "utf-8"  # of what Moorage prints. A pipe would get a code page, which lacks most text
_PATIENCE = 20  # seconds

# The pids of the processes that have become this one, and wait for it.
_WAITERS = "_MOORAGE_WAITERS"
if _named := os.environ.pop(_WAITERS, "").split():
    vars(sys)["_moorage_waiters"] = _named


def script(environment: str, name: str = "python") -> str:
    path = os.path.join(environment, "Scripts", name)
    return path if os.path.isfile(path) and not os.path.exists(path + ".exe") else path + ".exe"


def interpreter(environment: str) -> str:
    """That which is like ours in having a console or not."""
    has_none = os.path.basename(sys.executable).lower() == "pythonw.exe"
    return script(environment, "pythonw" if has_none else "python")


def base_python(python: str) -> str:
    """What an environment's interpreter starts. Any other program stands for itself."""
    scripts, name = os.path.split(python)
    if name.lower() not in ("python.exe", "pythonw.exe"):
        return python
    try:
        lines = patiently(_read, os.path.dirname(scripts) + "/pyvenv.cfg").splitlines()
    except OSError:
        return python
    said = {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in lines)}
    base = said.get("executable") or os.path.join(said.get("home", scripts), "python.exe")
    folder, console = os.path.split(base)
    return os.path.join(folder, console.replace("python", name[:-4].lower(), 1))


def patiently(call: "Callable[..., Result]", *arguments: "Any") -> "Result":
    """Windows refuses much while a file is open, and a virus scanner opens each new one."""
    deadline, pause = time.monotonic() + _PATIENCE, 0.001
    while True:
        try:
            return call(*arguments)
        except PermissionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(pause := min(pause * 2, 0.05))


def read_pointer(path: str) -> str:
    return patiently(_read, path).strip()


def active_build(app: str) -> "str | None":
    for _ in range(5):  # not every file system replaces a file in one step
        try:
            return read_pointer(app + "/current").rpartition("/")[2] or None
        except OSError:
            if not os.path.exists(app + "/state.json"):
                break
        time.sleep(0.01)
    return None


def is_ours(path: str) -> bool:
    """A new file inherits its folder's rights, so whoever writes it locks nobody out."""
    return True


def guest_in(path: str) -> str:
    return ""


def take_lease(build: str) -> int:
    """It waits while a prune has the file to itself."""
    return patiently(os.open, build + "/lease", os.O_RDONLY)


def cling_to(lease: int) -> None:
    """No daemon here closes its descriptors."""


def open_leases(app: str) -> "dict[int, str]":
    """The build of each descriptor of this process that is a lease on the app."""
    found = {}
    for number in filter(os.path.isfile, range(3, 64)):
        for build in os.listdir(app + "/versions"):
            try:
                if os.path.samestat(os.stat(number), os.stat(f"{app}/versions/{build}/lease")):
                    found[number] = build
            except OSError:
                continue
    return found


def is_running(python: str) -> bool:
    """Whether that interpreter starts the same program as ours."""
    import _winapi

    base = base_python(python)
    return os.path.exists(base) and os.path.samefile(base, _winapi.GetModuleFileName(0))


def executed_build(app: str) -> str:
    inside = os.path.normcase(os.path.join(app, "versions", ""))
    return os.path.normcase(sys.executable).partition(inside)[2].partition(os.sep)[0]


def pose_as(main: "dict[str, Any]", script: str) -> "tuple[str, str]":
    """Make `__main__` that of the script. Gives the first of `sys.argv` and of `sys.path`."""
    from importlib.machinery import ModuleSpec, SourceFileLoader

    # multiprocessing runs the main module again in each child, unless it came from a zip file.
    if script.endswith(".exe"):
        main["__file__"] = os.path.join(script, "__main__.py")
        main["__spec__"] = ModuleSpec("__main__", main["__loader__"], origin=main["__file__"])
        return script[:-4], script
    main.update(__file__=script, __spec__=None, __package__=None)
    main["__loader__"] = SourceFileLoader("__main__", script)
    return script, os.path.dirname(script)


def become(words: "list[str]") -> None:
    """Never returns. This process only waits, and ends as the new one does.

    That one gets the descriptors that an exec would leave it. No thread here runs on.
    """
    import ctypes
    import gc
    import msvcrt
    from subprocess import list2cmdline

    # Straight to the base, so that its absence is an error here and descriptors are passed on.
    if (program := base_python(words[0])) != words[0]:
        os.environ["__PYVENV_LAUNCHER__"] = words[0]
        os.environ[_WAITERS] = " ".join([*getattr(sys, "_moorage_waiters", []), str(os.getpid())])
    for number in filter(os.get_inheritable, _descriptors()):
        os.dup2(copy := os.dup(number), number)  # the C library keeps a flag of its own
        os.close(copy)
    gc.unfreeze()
    kind = getattr(sys.modules.get("_socket"), "socket", ())
    sockets = [each.fileno() for each in gc.get_objects() if issubclass(type(each), kind)]
    try:
        quoted = [list2cmdline([word]) for word in [program, *words[1:]]]
        child = ctypes.c_void_p(os.spawnv(os.P_NOWAIT, program, quoted))
    finally:
        for name in "__PYVENV_LAUNCHER__", _WAITERS:
            os.environ.pop(name, None)

    # PyDLL's calls keep the interpreter's lock, and no other thread can now ask for it.
    sys.setswitchinterval(4000)
    kernel, winsock = ctypes.PyDLL("kernel32"), ctypes.PyDLL("ws2_32")
    kernel.SetConsoleCtrlHandler(kernel.GetCurrentProcessId, True)  # never 0, which means handled
    limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, 0x3000)  # the child ends with us; its own do not
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
    kernel.AssignProcessToJobObject(job, child)
    for number in sockets:
        winsock.closesocket(ctypes.c_void_p(number))
    for number in _descriptors():
        kernel.CancelIoEx(handle := ctypes.c_void_p(msvcrt.get_osfhandle(number)), None)
        kernel.CloseHandle(handle)
    kernel.SetCurrentDirectoryW(os.environ.get("SYSTEMROOT", os.sep))
    kernel.WaitForSingleObject(child, -1)
    kernel.GetExitCodeProcess(child, ctypes.byref(status := ctypes.c_uint32(1)))
    kernel.TerminateProcess(ctypes.c_void_p(-1), status)


def has_become_us(pid: int) -> bool:
    return str(pid) in getattr(sys, "_moorage_waiters", [])


def is_text(path: str) -> bool:
    return False  # a script for a shell is no command here


def detach(words: "list[str]", log: str) -> None:
    """Start a program that keeps nothing of the caller's open, and outlives it."""
    import subprocess

    with open(log, "ab") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        start_apart(words, subprocess.BELOW_NORMAL_PRIORITY_CLASS, cwd=os.sep, **streams)


def start_apart(words: "Any", flags: int = 0, **options: "Any") -> "Any":
    """With a hidden console of its own, and outside our job if that is allowed."""
    import subprocess

    flags |= NO_WINDOW
    try:
        apart = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
        return subprocess.Popen(words, creationflags=apart, **options)
    except PermissionError:
        return subprocess.Popen(words, creationflags=flags, **options)


def quote(word: str) -> str:
    """For PowerShell, which takes curly quotes for quotes, and splits an option at a dot."""
    import re

    if re.fullmatch(r"--?[\w=-]*|[\w+./\\][\w+=@:./\\-]*", word, re.ASCII):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def join(words: "list[str]") -> str:
    line = " ".join(map(quote, words))
    return f"& {line}" if line.startswith("'") else line


def repair_command(home: str) -> str:
    return join([os.path.join(home, REPAIR)])


def _descriptors() -> "list[int]":
    import contextlib
    import msvcrt

    found = []
    for number in range(3, 2048):
        with contextlib.suppress(OSError):
            msvcrt.get_osfhandle(number)
            found.append(number)
    return found


def _read(path: str) -> str:
    with open(path, "rb", 0) as file:
        return file.read().decode(errors="replace")
