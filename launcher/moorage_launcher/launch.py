"""The path of every start: `launcher.py [OPTION] APP COMMAND [+VERSION] [ARGUMENTS]`.

Only modules that Python has loaded anyway are imported here. All that is unusual (a pin, a version
that cannot start) lives in other modules, which load when they are needed.

    --chosen BUILD REASON LEASE  a launcher has chosen, and has moved to that build's interpreter
    --source                     print the shell's command that sources this script
"""

import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

PIN_FILE = ".moorage.toml"

# These run on the active version wherever they are typed, so that an old pinned copy never
# changes the store and a missing pin can be mended.
MANAGING = (
    "adopt config doctor install list pin prune release rollback setup sync uninstall unpin "
    "update upgrade use versions which"
)

# A check that is further off than this was planned by a clock that was wrong.
LONGEST_WAIT = 40 * 86400

# They would make Python take itself for another installation, so it starts without them.
HIDDEN = "PYTHONHOME", "PYTHONEXECUTABLE"

# Why a build was chosen.
ACTIVE, ARGUMENT, VARIABLE, FOLDER = "active", "argument", "variable", "folder"
REPEATED, FALLBACK = "repeated", "fallback"


class Refusal(Exception):
    """No version can be started. The text says why, and what to do."""


def main(launcher: str) -> None:
    words = sys.argv[1:]
    adds_script_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if adds_script_folder:
        del sys.path[0]
    if not hasattr(sys, "_moorage_lease"):  # Moorage 0.1 made this build, and gave it no hook
        from .hook import prepare

        prepare(sys.prefix)
        offer_the_public_module()
    chosen = None
    # The stub's shortcut, if it had one, and the caller's LC_CTYPE.
    shortcut, from_a_stub, caller_ctype = os.environ.pop("_MOORAGE_STUB", "").partition("/")
    ctype = caller_ctype if from_a_stub else None
    if words[0] == "--chosen":
        _, build, reason, lease, *words = words
        chosen = build, reason
        try:  # noqa: SIM105
            os.set_inheritable(int(lease), False)
        except OSError:
            pass  # The program repeats its command line.
    elif sys._xoptions.pop("moorage-stub", None) and ctype is None:
        # A stub's command line without its variable: the program is running itself again.
        chosen = os.path.basename(sys.prefix), REPEATED
    elif shortcut:
        build, reason = shortcut.split()
        chosen = build, reason
    try:
        if words[0] == "--source":
            from .sourcing import print_command

            print_command(Launch(launcher, words[1:], ctype, words[0]))
        else:
            Launch(launcher, words, ctype).start(chosen, adds_script_folder)
    except Refusal as refusal:
        text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(refusal))
        sys.exit(f"error: {text}")


class Launch:
    def __init__(
        self, launcher: str, words: "list[str]", ctype: "str | None", *options: str
    ) -> None:
        self.launcher, self.words, self.ctype = launcher, [*options, *words], ctype
        self.name, self.command, *self.arguments = words
        self.home = os.path.dirname(launcher)
        self.app = f"{self.home}/apps/{self.name}"
        self.wanted = None
        if self.arguments and names_version(self.arguments[0]):
            self.wanted = self.arguments.pop(0)[1:]
        first = self.arguments[0] if self.arguments else ""
        self.managing = self.name == "moorage" and first in MANAGING.split()

    def start(self, chosen: "tuple[str, str] | None", adds_script_folder: bool) -> None:
        lease, manifest = self.hold(chosen)
        target = self.target_in(manifest)
        if target != "binary":
            self.move_to_its_python(lease, manifest, has_moved=bool(chosen))
        if lease > 23:  # the first number that a lease gets, so an earlier one may be there
            from .inherited import close_earlier_leases

            lease = close_earlier_leases(self.app, lease)
        if not self.managing and self.reason != REPEATED:
            self.check_for_updates()
        self.enter(target, lease, adds_script_folder)

    def hold(self, chosen: "tuple[str, str] | None") -> "tuple[int, dict[str, str]]":
        """Choose a build and take its lease. Gives the lease and the manifest."""
        while True:
            self.build, self.reason = chosen or self.choose()
            self.path = f"{self.app}/versions/{self.build}"
            try:
                lease: int = sys._moorage_lease  # type: ignore[attr-defined]
                if lease < 0 or os.path.basename(sys.prefix) != self.build:
                    from .hook import take_lease

                    lease = take_lease(self.path)
                # Prune uncommits under the exclusive lock, so what is committed now will stay.
                return lease, read_manifest(self.path)
            except (FileNotFoundError, NotADirectoryError) as error:
                if os.path.exists(self.path + "/manifest") or self.build == active_build(self.app):
                    self.cannot_start(Refusal(f"{error.filename} is missing"))
                chosen = None  # pruned in this instant
            except OSError as error:  # no descriptor is free, say, which is this caller's matter
                raise Refusal(f"cannot read {error.filename}: {error.strerror}") from None

    def choose(self) -> "tuple[str, str]":
        if self.wanted or (not self.managing and (os.getenv("MOORAGE_VERSION") or pin_files())):
            from .choose import choose_for

            if chosen := choose_for(self):
                return chosen
        if build := active_build(self.app):
            return build, ACTIVE
        raise Refusal(f"{self.name} has no active version\n  mend it:  moorage doctor --fix")

    def target_in(self, manifest: "dict[str, str]") -> str:
        if target := manifest.get("command:" + self.command):
            return target
        if "complete" not in manifest:
            self.cannot_start(Refusal("its manifest is damaged"))
        raise Refusal(
            f"{self.name} {self.build} has no command {self.command}\n"
            f"  see the other versions:  moorage versions {self.name}"
        )

    def move_to_its_python(self, lease: int, manifest: "dict[str, str]", has_moved: bool) -> None:
        if os.path.basename(sys.prefix) != self.build:
            if has_moved and sys.executable.startswith(self.path + "/"):
                self.cannot_start(Refusal("its Python does not find its packages"))
            self.hand_over(self.build, self.reason, lease)
        python = f"{sys.version_info[0]}.{sys.version_info[1]}"
        if python != manifest.get("python"):
            built = manifest.get("python")
            self.cannot_start(Refusal(f"its base Python has changed from {built} to {python}"))

    def owns_store(self) -> bool:
        """Another user's launch, root's above all, must leave no file that locks the owner out."""
        return os.stat(self.app).st_uid == os.geteuid()

    def check_for_updates(self) -> None:
        """Show any update notice, and start a background check if one is due."""
        if os.access(self.app + "/news", os.F_OK) or os.access(self.app + "/yanked", os.F_OK):
            from .notices import show

            show(self)
        try:
            wait = os.stat(self.app + "/next-check").st_mtime - time.time()
        except OSError:
            return
        if not 0 < wait < LONGEST_WAIT:
            from .notices import start_check

            start_check(self)

    def enter(self, target: str, lease: int, adds_script_folder: bool) -> None:
        """Become the program, just as its script in the build's bin folder would."""
        script = f"{self.path}/bin/{self.command}"
        sys.argv = [script, *self.arguments]
        # Reloaders and multiprocessing start the program again from these.
        if hasattr(sys, "orig_argv"):
            sys.orig_argv = [sys.executable, *["-I"] * sys.flags.isolated, *sys.argv]
        program = sys.modules["__main__"].__dict__
        program["__file__"] = program["__loader__"].path = script
        if adds_script_folder:
            sys.path.insert(0, self.path + "/bin")
        sys._moorage_launch = {  # type: ignore[attr-defined]
            "reason": self.reason,
            "lease": lease,
            "cannot_start": self.cannot_start,
            "command": self.command,
            "arguments": self.arguments,
        }
        # All that is loaded by now lives until the exit, whose collections then pass over it.
        # That saves a good part of what the stub's shell costs.
        gc.freeze()
        for name in HIDDEN:
            if "_MOORAGE_" + name in os.environ:
                os.environ[name] = os.environ.pop("_MOORAGE_" + name)
        try:
            if target == "binary":
                from .binary import execute

                self.restore_locale()
                execute(script, lease)
            run = _load(target, script, program)
        except Exception as error:
            self.cannot_start(error)
        try:
            sys.exit(run())
        except BaseException as error:
            # An exit counts too if it answers an error, which the program may have caught.
            if isinstance(error, Exception) or (getattr(error, "code", None) and error.__context__):
                from .damage import go_back_if_it_explains

                go_back_if_it_explains(self, error)
            raise

    def hand_over(self, build: str, reason: str, lease: int) -> None:
        """Go on under the build's own interpreter, so that the program's children find it too."""
        os.set_inheritable(lease, True)
        try:
            self.restart(build, "--chosen", build, reason, str(lease))
        except OSError as error:
            if os.access(f"{self.app}/versions/{build}/bin/python", os.X_OK):
                raise Refusal(f"cannot start {self.name} {build}: {error.strerror}") from None
            self.cannot_start(Refusal("its base Python is gone"))

    def restart(self, build: str, *options: str, app: str = "") -> None:
        python = f"{app or self.app}/versions/{build}/bin/python"
        isolated = ["-I"] * (app or self.app).endswith("/apps/moorage")
        for name in os.environ.keys() & HIDDEN:
            os.environ["_MOORAGE_" + name] = os.environ.pop(name)
        self.restore_locale()
        os.execv(python, [python, *isolated, self.launcher, *options, *self.words])

    def restore_locale(self) -> None:
        """In the C locale Python sets LC_CTYPE for itself. What it execs must not inherit that."""
        if self.ctype:
            os.environ["LC_CTYPE"] = self.ctype
        elif self.ctype == "":
            os.environ.pop("LC_CTYPE", None)

    def cannot_start(self, error: Exception, restart: bool = True) -> None:
        """Never returns: it starts another version, or raises.

        A program that loads itself late may call this too, through `sys._moorage_launch`. Once
        it has begun its work it must not be restarted, and then only the link is repointed.
        """
        from .fallback import fall_back

        fall_back(self, error, restart)


def offer_the_public_module() -> None:
    class Finder:
        def find_spec(self, name: str, *_: object) -> "Any":
            from importlib.machinery import ModuleSpec

            return ModuleSpec(name, self) if name == "moorage" else None  # type: ignore[arg-type]

        def create_module(self, _: object) -> None:
            return None

        def exec_module(self, module: object) -> None:
            from . import program

            vars(module).update({name: getattr(program, name) for name in program.__all__})

    sys.meta_path.append(Finder())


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


def read_manifest(build: str) -> "dict[str, str]":
    with open(build + "/manifest", "rb", 0) as file:
        lines = file.read().decode(errors="replace").split("\n")
    return {key: value for key, _, value in (line.partition(" ") for line in lines if line)}


def pin_files(folder: str = "") -> "list[str]":
    """The pin files of a folder, by default the working one, and those above it, nearest first."""
    try:
        parts = (folder or os.getcwd()).rstrip("/").split("/")
    except OSError:
        return []
    paths = ["/".join([*parts[:depth], PIN_FILE]) for depth in range(len(parts), 0, -1)]
    return [path for path in paths if os.access(path, os.F_OK)]


def _load(target: str, script: str, program: "dict[str, object]") -> "Callable[[], Any]":
    """All that comes before the program's work, and what then does the work."""
    program.pop("main", None)  # ours
    if target == "script":
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
        return lambda: exec(code, program)
    # As `from MODULE import NAME`, where the name may be a submodule.
    module, _, attributes = target.partition(":")
    name, *rest = attributes.split(".")
    entry = program[name] = getattr(__import__(module, fromlist=[name]), name)
    for attribute in rest:
        entry = getattr(entry, attribute)
    return entry  # type: ignore[no-any-return]
