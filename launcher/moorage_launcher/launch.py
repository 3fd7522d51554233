"""The path of every start: `launcher.py APP COMMAND [+VERSION] [ARGUMENTS]`.

Only modules that Python has loaded anyway are imported here. All that is unusual (a pin, a version
that cannot start) lives in other modules, which load when they are needed.
"""

import fcntl
import gc
import os
import sys
import time

PIN_FILE = ".moorage.toml"

# These run on the active version wherever they are typed, so that an old pinned copy never
# changes the store and a missing pin can be mended.
MANAGING = (
    "config doctor install pin prune release rollback setup uninstall unpin update use versions"
)

# A check that is further off than this was planned by a clock that was wrong.
LONGEST_WAIT = 40 * 86400

# Why a build was chosen.
ACTIVE, ARGUMENT, VARIABLE, FOLDER = "active", "argument", "variable", "folder"


class Refusal(Exception):
    """No version can be started. The text says why, and what to do."""


def main(launcher: str) -> None:
    words = sys.argv[1:]
    chosen = None
    if words[0] == "--chosen":  # by the launcher that ran before, on another interpreter
        _, build, reason, lease, *words = words
        chosen = build, reason
        os.set_inheritable(int(lease), False)
    try:
        Launch(launcher, words).start(chosen)
    except Refusal as refusal:
        text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(refusal))
        sys.exit(f"error: {text}")


class Launch:
    def __init__(self, launcher: str, words: "list[str]") -> None:
        self.launcher, self.words = launcher, words
        self.name, self.command, *self.arguments = words
        self.home = os.path.dirname(launcher)
        self.app = f"{self.home}/apps/{self.name}"
        self.wanted = None
        if self.arguments and names_version(self.arguments[0]):
            self.wanted = self.arguments.pop(0)[1:]
        first = self.arguments[0] if self.arguments else ""
        self.managing = self.name == "moorage" and first in MANAGING.split()

    def start(self, chosen: "tuple[str, str] | None") -> None:
        while True:
            self.build, self.reason = chosen or self.choose()
            self.path = f"{self.app}/versions/{self.build}"
            try:
                lease = take_lease(self.path)
                # Prune uncommits under the exclusive lock, so what is committed now will stay.
                manifest = read_manifest(self.path)
                break
            except OSError as error:
                if os.path.exists(self.path + "/manifest") or self.build == active_build(self.app):
                    self.cannot_start(error)
                chosen = None  # pruned in this instant

        target = manifest.get("command:" + self.command)
        if target is None:
            if "complete" not in manifest:
                self.cannot_start(Refusal("its manifest is damaged"))
            raise Refusal(
                f"{self.name} {self.build} has no command {self.command}\n"
                f"  see the other versions:  moorage versions {self.name}"
            )
        if sys.executable.split("/")[-3:-2] != [self.build]:
            try:
                self.hand_over(self.build, self.reason, lease)
            except OSError:
                self.cannot_start(Refusal("its base Python is gone"))
        python = f"{sys.version_info[0]}.{sys.version_info[1]}"
        if python != manifest.get("python"):
            built = manifest.get("python")
            self.cannot_start(Refusal(f"its base Python has changed from {built} to {python}"))
        if not self.managing:
            self.attend_to_updates()
        self.enter(target, lease)

    def choose(self) -> "tuple[str, str]":
        if self.wanted != "current" and (
            self.wanted or (not self.managing and (os.getenv("MOORAGE_VERSION") or pin_files()))
        ):
            from .choose import choose_for

            if chosen := choose_for(self):
                return chosen
        if build := active_build(self.app):
            return build, ACTIVE
        raise Refusal(f"{self.name} has no active version\n  mend it:  moorage update {self.name}")

    def attend_to_updates(self) -> None:
        """Three looks at the disk. Whatever takes longer is the detached updater's."""
        if os.access(self.app + "/news", os.F_OK) or os.access(self.app + "/yanked", os.F_OK):
            from .notices import tell

            tell(self)
        try:
            wait = os.stat(self.app + "/next-check").st_mtime - time.time()
        except OSError:
            return
        if not 0 < wait < LONGEST_WAIT:
            from .notices import start_check

            start_check(self)

    def enter(self, target: str, lease: int) -> None:
        """Become the program, just as its script in the version's bin folder would."""
        script = f"{self.path}/bin/{self.command}"
        sys.argv = [script, *self.arguments]
        # multiprocessing starts its workers from this file.
        sys.modules["__main__"].__file__ = script
        sys._moorage_launch = {  # type: ignore[attr-defined]
            "reason": self.reason,
            "lease": lease,
            "cannot_start": self.cannot_start,
        }
        # All that is loaded by now lives until the exit, whose collections then pass over it.
        # That saves about as much as the stub's shell costs.
        gc.freeze()
        if target == "script":
            import runpy

            runpy.run_path(script, run_name="__main__")
            return
        try:
            if target == "binary":
                _execute(script, lease)
            module, _, attributes = target.partition(":")
            __import__(module)
            entry = sys.modules[module]
            for attribute in attributes.split("."):
                entry = getattr(entry, attribute)
        except Exception as error:
            self.cannot_start(error)
        sys.exit(entry())  # type: ignore[operator]

    def hand_over(self, build: str, reason: str, lease: int) -> None:
        """Go on under the build's own interpreter, so that the program's children find it too."""
        os.set_inheritable(lease, True)
        self.restart(build, "--chosen", build, reason, str(lease))

    def restart(self, build: str, *options: str, app: str = "") -> None:
        python = f"{app or self.app}/versions/{build}/bin/python"
        os.execv(python, [python, "-I", self.launcher, *options, *self.words])

    def cannot_start(self, error: Exception, restart: bool = True) -> None:
        """Never returns: it starts another version, or raises.

        A program that loads itself late may call this too, through `sys._moorage_launch`. Once
        it has begun its work it must not be restarted, and then only the link is repointed.
        """
        from .fallback import fall_back

        fall_back(self, error, restart)


def names_version(word: str) -> bool:
    """`+1.2`, `+3fa9c2d1` and `+current` are ours. Any other `+word` is the program's."""
    rest = word[1:]
    is_build = len(rest) == 8 and not rest.strip("0123456789abcdef")
    return word[:1] == "+" and (rest.lstrip("v")[:1].isdigit() or is_build or rest == "current")


def active_build(app: str) -> "str | None":
    try:
        return os.path.basename(os.readlink(app + "/current"))
    except OSError:
        return None


def take_lease(build: str) -> int:
    """The kernel drops it when the last process that has the descriptor ends, however it ends."""
    descriptor = os.open(build + "/lease", os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        # Clear of a closed standard stream, and of the numbers that shell scripts take.
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10)
    finally:
        os.close(descriptor)


def read_manifest(build: str) -> "dict[str, str]":
    with open(build + "/manifest", "rb") as file:
        lines = file.read().decode(errors="replace").split("\n")
    return {key: value for key, _, value in (line.partition(" ") for line in lines if line)}


def pin_files() -> "list[str]":
    """The pin files of the working folder and those above it, nearest first."""
    try:
        parts = os.getcwd().rstrip("/").split("/")
    except OSError:
        return []
    paths = ["/".join([*parts[:depth], PIN_FILE]) for depth in range(len(parts), 0, -1)]
    return [path for path in paths if os.access(path, os.F_OK)]


def _execute(binary: str, lease: int) -> None:
    import _signal  # type: ignore[import-not-found]

    # Python ignores these for itself, and an ignored signal would outlast the exec.
    for number in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(number, _signal.SIG_DFL)
    os.set_inheritable(lease, True)
    os.execv(binary, sys.argv)
