"""The path of every start. Whatever is unusual lives in modules that load when they are needed."""

import gc
import os
import site
import sys
import time

from . import (
    ACTIVE,
    REPEATED,
    STORE_FORMAT,
    Refusal,
    build_folder,
    names_version,
    pin_files,
    read_manifest,
    system,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

APPS = os.path.dirname(os.path.dirname(__file__)) + os.sep + "apps"

# These obey no pin, so that an old copy never changes the store and a missing pin can be mended.
MANAGING = (
    "adopt config doctor export import install list pin prune release rollback setup sync "
    "uninstall unpin update upgrade use versions which"
)
LONGEST_WAIT = 40 * 86400  # a check that is further off was planned by a clock that was wrong


def start(name: str, command: str) -> None:
    """What a command's file calls."""
    launch = Launch(name, command, sys.argv[1:])
    # If a build's own interpreter runs that file, the program is repeating its command line.
    build = launch.inherited and system.executed_build(launch.app)
    launch.run((build, REPEATED) if build else None)


def look_up(app: str, plus: str = "", *words: str) -> "tuple[str, str]":
    """The build that a start gets here, and why. `plus` is its `+VERSION`, if it has one."""
    if plus != "+current" and (plus or os.environ.get("MOORAGE_VERSION") or pin_files()):
        from .answers import recall_or_ask

        return recall_or_ask(app, plus, words)
    if build := system.active_build(app):
        return build, ACTIVE
    name = os.path.basename(app)
    raise Refusal(f"{name} has no active version\n  mend it:  moorage doctor --fix")


def enter(build: str) -> None:
    """Make this interpreter, which began in the app's `start/`, one of the build."""
    sys.path[:] = [path for path in sys.path if not (path + os.sep).startswith(sys.prefix + os.sep)]
    if vars(sys)["_base_executable"] == sys.executable:  # before Python 3.11
        vars(sys)["_base_executable"] = system.interpreter(build)
    sys.executable, sys.prefix, sys.exec_prefix = system.interpreter(build), build, build
    site.PREFIXES[:] = [build]
    sys.path += filter(os.path.isdir, site.getsitepackages())
    _put_pythonpath_last()
    site.addsitepackages(set(map(os.path.normcase, sys.path)))


def _put_pythonpath_last() -> None:
    if os.environ.get("PYTHONPATH"):
        from .hook import put_pythonpath_last

        put_pythonpath_last()


class Launch:
    has_moved = is_judged = False

    def __init__(self, name: str, command: str, arguments: "list[str]") -> None:
        self.name, self.command, self.app = name, command, APPS + os.sep + name
        self.plus = arguments[0] if arguments and names_version(arguments[0]) else ""
        self.arguments = arguments[1:] if self.plus else arguments
        self.is_managing = name == "moorage" and "".join(self.arguments[:1]) in MANAGING.split()
        self.inherited = system.open_leases(self.app)
        # The file that calls us has put the home first on the path, before its own folder. A zip
        # file, as a command is on Windows, is there itself whatever the flags.
        self.has_script_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
        del sys.path[: 2 if self.has_script_folder or sys.path[1] == sys.argv[0] else 1]
        sys.modules.pop("launcher", None)
        _put_pythonpath_last()

    def run(self, chosen: "tuple[str, str] | None") -> None:
        try:
            self.hold(chosen)
            if self.is_managing and int(self.manifest.get("store-format", 0)) < STORE_FORMAT:
                from .asking import become_moorage

                become_moorage(self.app, self.arguments)
            if self.target != "binary":
                self.move_into_the_build()
            if not self.is_managing and self.reason != REPEATED:
                self.attend_to_updates()
            self.call()
        except Refusal as refusal:
            sys.exit(f"error: {refusal}")

    def hold(self, chosen: "tuple[str, str] | None") -> None:
        plus = self.plus or ("+current" if self.is_managing else "")
        while True:
            self.build, self.reason = chosen or look_up(
                self.app, plus, self.command, *self.arguments
            )
            self.path = build_folder(self.app, self.build)
            try:
                self.lease = vars(sys)["_moorage_lease"] = system.take_lease(self.path)
                # Prune uncommits under the exclusive lock, so what is committed now will stay.
                self.manifest = read_manifest(self.path)
                break
            except (FileNotFoundError, NotADirectoryError) as error:
                is_active = self.build == system.active_build(self.app)
                if is_active or os.path.exists(self.path + "/manifest"):
                    self.cannot_start(Refusal(f"{error.filename} is missing"))
                chosen, self.inherited = None, system.open_leases(self.app)  # pruned just now
            except OSError as error:  # no descriptor is free, say, which is this caller's matter
                raise Refusal(f"cannot read {error.filename}: {error.strerror}") from None
        for lease in self.inherited:  # or a program that execs its command would keep its old build
            os.close(lease)
        is_ours, self.script = system.is_ours(self.app), system.script(self.path, self.command)
        sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode) or not is_ours
        self.target = self.manifest.get("command:" + self.command, "")
        if self.target == "binary":
            os.set_inheritable(self.lease, True)
        elif self.name != "moorage":  # which must be able to let go, to uninstall itself
            system.cling_to(self.lease)
        if not self.target and "complete" not in self.manifest:
            self.cannot_start(Refusal("its manifest is damaged"))
        if not self.target:
            raise Refusal(
                f"{self.name} {self.build} has no command {self.command}\n"
                f"  see the other versions:  moorage versions {self.name}"
            )

    def move_into_the_build(self) -> None:
        built, found = self.manifest.get("python"), "{}.{}".format(*sys.version_info)
        is_inside = os.path.basename(sys.prefix) == self.build
        is_in_start = sys.modules.get("sitecustomize", False) is None  # its .pth file put that off
        # Asking Moorage loads modules that the program would not find loaded the next time.
        can_enter = is_in_start and built == found and "subprocess" not in sys.modules
        if not is_inside and not (can_enter and system.is_running(system.interpreter(self.path))):
            from .handover import become

            if self.has_moved:
                self.cannot_start(Refusal("its Python does not find its packages"))
            try:
                become(self.app, self.build, self.reason, self.command, self.arguments)
            except OSError as error:
                self.cannot_start(Refusal(f"its Python cannot be run: {error.strerror}"))
        if built != found:
            self.cannot_start(Refusal(f"its base Python has changed from {built} to {found}"))
        if not is_inside:
            enter(self.path)
            del sys.modules["sitecustomize"]
            site.execsitecustomize()

    def attend_to_updates(self) -> None:
        """Show any update notice, and start a background check if one is due."""
        try:
            is_due = not 0 < os.stat(self.app + "/next-check").st_mtime - time.time() < LONGEST_WAIT
        except OSError:
            is_due = False
        marks = "/news", "/yanked", "/unproven"
        if is_due or any(os.access(self.app + name, os.F_OK) for name in marks):
            from .notices import pass_on

            pass_on(self.app, self.build, is_due)

    def call(self) -> None:
        """Become the program, just as its script in the build would."""
        main = vars(sys.modules["__main__"])
        name, first_on_path = system.pose_as(main, self.script)
        sys.argv = [name, *self.arguments]
        if hasattr(sys, "orig_argv"):  # reloaders start the program again from this
            flags = ["-I"] if sys.flags.isolated else []
            sys.orig_argv = [sys.executable, *flags, self.script, *self.arguments]
        if self.has_script_folder:
            sys.path.insert(0, first_on_path)
        shared = "reason", "lease", "command", "arguments", "cannot_start"
        vars(sys)["_moorage_launch"] = {name: getattr(self, name) for name in shared}
        gc.freeze()  # All that is loaded by now lives until the exit, which then passes over it.
        try:
            work, arguments = self.load(main)
        except Exception as error:
            self.cannot_start(error)
            raise
        try:
            sys.exit(work(*arguments))
        except BaseException as error:
            # An exit counts too if it answers an error, which the program may have caught.
            if isinstance(error, Exception) or (getattr(error, "code", None) and error.__context__):
                self.cannot_start(error, restart=False)
            raise

    def load(self, main: "dict[str, Any]") -> "tuple[Any, list[Any]]":
        """Do all that comes before the program's work. Gives the call that does the work."""
        if self.target == "binary":
            system.become([self.script, *self.arguments])
        if self.target == "script":
            return exec, [
                compile(main["__loader__"].get_data(self.script), self.script, "exec"),
                main,
            ]
        module, _, attributes = self.target.partition(":")
        name, *rest = attributes.split(".")
        exec(f"from {module} import {name}", main)
        entry = main[name]
        for attribute in rest:
            entry = getattr(entry, attribute)
        return entry, []

    def cannot_start(self, error: BaseException, restart: bool = True) -> None:
        """Returns unless the build is broken. Once the work has begun, it is never restarted.

        A program that loads itself late may call this too, through `sys._moorage_launch`.
        """
        if not self.is_judged:
            from .failures import Failed

            self.is_judged = True
            failed = Failed(self.app, self.build, self.reason, self.command, error)
            if restart:
                failed.before_its_work(self.arguments)
            failed.at_work(is_script=self.target == "script")
