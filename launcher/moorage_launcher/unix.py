"""All that the launcher needs of Linux and macOS."""

import os
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Result = TypeVar("Result")

REPAIR = "repair.sh"
NO_WINDOW = 0
ENCODING: "str | None" = None  # of what Moorage prints: the locale's
# Clear of a closed standard stream, and of the numbers that shells and their scripts take.
_FIRST_LEASE = 23


def script(environment: str, name: str = "python") -> str:
    return f"{environment}/bin/{name}"


interpreter, base_python, read_pointer = script, os.path.realpath, os.readlink


def patiently(call: "Callable[..., Result]", *arguments: "Any") -> "Result":
    """No open file stands in anything's way here."""
    return call(*arguments)


def active_build(app: str) -> "str | None":
    try:
        return os.path.basename(os.readlink(app + "/current"))
    except OSError:
        return None


def is_ours(path: str) -> bool:
    """Another user's launch, root's above all, must leave no file that locks the owner out."""
    return os.stat(path).st_uid == os.geteuid()


def guest_in(path: str) -> str:
    """Our user's number, if `path` is another's. Some file systems show all files as root's."""
    owner, user = os.stat(path).st_uid, os.geteuid()
    return "" if owner == user or (owner == 0 and os.access(path, os.W_OK)) else str(user)


def take_lease(build: str) -> int:
    """The kernel drops it when the last process that has the descriptor ends, however it ends."""
    import fcntl

    with open(build + "/lease", "rb", 0) as file:
        try:  # noqa: SIM105
            fcntl.flock(file, fcntl.LOCK_SH)
        except OSError:
            pass  # This file system has no locks. Prune cannot take one either, and holds back.
        return fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _FIRST_LEASE)


def cling_to(lease: int) -> None:
    """Keep it through an exec, and in a daemon that closes its descriptors: a mapping stays."""
    os.set_inheritable(lease, True)
    try:
        import gc
        import mmap

        os.close(copy := os.dup(lease))  # the number that mmap's own copy is about to get
        forever: list[object] = [mmap.mmap(lease, 1, access=mmap.ACCESS_READ)]
    except (ImportError, OSError, ValueError):
        return
    os.close(copy)
    forever.append(forever)  # never collected, or it would close that number again at the exit
    gc.freeze()


def open_leases(app: str) -> "dict[int, str]":
    """The build of each descriptor of this process that is a lease on the app."""
    # Listing them all is slow, and a start's lease gets the first number that is free.
    may_have_one, found = any(map(os.path.exists, range(_FIRST_LEASE, _FIRST_LEASE + 8))), {}
    for number in [n for n in _descriptors() if n >= _FIRST_LEASE] if may_have_one else ():
        for build in os.listdir(app + "/versions"):
            try:
                if os.path.samestat(os.stat(number), os.stat(f"{app}/versions/{build}/lease")):
                    found[number] = build
            except OSError:
                continue
    return found


def is_running(python: str) -> bool:
    """Whether that interpreter is the same program as ours, whose link may have moved since."""
    own = "/proc/self/exe" if os.path.exists("/proc/self/exe") else sys.executable
    return os.path.exists(python) and os.path.samefile(python, own)


def executed_build(app: str) -> str:
    """The build whose interpreter exec was given. Python goes by the name that came with it."""
    try:
        import ctypes

        (getauxval := ctypes.CDLL(None).getauxval).restype = ctypes.c_char_p
        python = os.fsdecode(getauxval(31))  # AT_EXECFN
    except (ImportError, AttributeError):
        python = sys.executable
    return python.partition(app + "/versions/")[2].partition("/")[0]


def pose_as(main: "dict[str, Any]", script: str) -> "tuple[str, str]":
    """Make `__main__` that of the script. Gives the first of `sys.argv` and of `sys.path`."""
    main["__file__"] = main["__loader__"].path = script
    return script, os.path.dirname(script)


def become(words: "list[str]") -> None:
    """Never returns. What Python has changed for itself must not outlast the exec."""
    import _signal  # type: ignore[import-not-found]

    if "LC_CTYPE" in os.environ and os.access("/proc/self/environ", os.R_OK):
        with open("/proc/self/environ", "rb") as file:
            given = (b"\0" + file.read()).partition(b"\0LC_CTYPE=")
        del os.environ["LC_CTYPE"]  # which Python sets in the C locale
        if given[1]:
            os.environb[b"LC_CTYPE"] = given[2].partition(b"\0")[0]
    for number in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execv(words[0], words)
    except OSError as error:
        if error.errno != 8 or not is_text(words[0]):  # ENOEXEC
            raise
    os.execv("/bin/sh", ["sh", *words])  # as a shell treats a script with no #! line


def has_become_us(pid: int) -> bool:
    return pid == os.getpid()


def is_text(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" not in file.read(256)


def detach(words: "list[str]", log: str) -> None:
    """Start a program that keeps nothing of the caller's open, and is no child of ours."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.chdir("/")
            os.nice(10)
            os.closerange(0, max(_descriptors(), default=2) + 1)
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
            os.set_inheritable(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), True)
            os.dup2(1, 2)
            os.execv(words[0], words)
    finally:
        os._exit(0)


def quote(word: str) -> str:
    import shlex

    return shlex.quote(word)


def join(words: "list[str]") -> str:
    return " ".join(map(quote, words))


def repair_command(home: str) -> str:
    return join(["sh", f"{home}/{REPAIR}"])


def _descriptors() -> "list[int]":
    try:
        return [int(name) for name in os.listdir("/dev/fd")]
    except OSError:
        return []
