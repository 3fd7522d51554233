"""One app's folder in the store: its builds, its active link, its state and its lock."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorage_launcher import GUEST_PINS, STORE_FORMAT, read_manifest
from moorage_launcher import system as launcher
from moorage_versions.base import advice, ownership, system, urls
from moorage_versions.base.files import (
    delete,
    flush,
    names_in,
    remove,
    rename,
    replace_file,
    replace_pointer,
)
from moorage_versions.base.home import Home, own_build
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import MOORAGE, TEMPORARY, app_of, normalize
from moorage_versions.store import builds, history, public_state

Manifest = builds.Manifest
State = dict[str, Any]

MAX_HISTORY = 1000
MAX_REJECTED = 50
SWITCHED_FROM, UNPROVEN, HANDED_ON = "switched-from", "unproven", "handed-on"

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,126}[a-z0-9])?")


class App(NamedTuple):
    home: Home
    name: str

    @classmethod
    def named(cls, home: Home, name: str) -> "App":
        """The only way from the user's text to a path, so no name can lead outside the store."""
        if not _NAME.fullmatch(normalize(name)):
            raise Failure(f"{name[:200]!r} is not the name of an app", _SEE_APPS)
        if cause := system.why_unreachable(app_of(name)):
            raise Failure(f"no app can be called {name}", cause=cause)
        return cls(home, app_of(name))

    @classmethod
    def managed(cls, home: Home, name: str) -> "App":
        app = cls.named(home, name)
        app.require_managed()
        return app

    @classmethod
    def all(cls, home: Home) -> list["App"]:
        """Also those whose first install never finished."""
        return [cls(home, name) for name in names_in(home.apps) if _NAME.fullmatch(name)]

    @property
    def path(self) -> Path:
        return self.home.apps / self.name

    @property
    def versions(self) -> Path:
        return self.path / "versions"

    @property
    def active(self) -> str | None:
        return launcher.active_build(str(self.path))

    @property
    def active_path(self) -> Path:
        """With no active build, a folder that does not exist."""
        return self.versions / (self.active or "none")

    @property
    def active_manifest(self) -> Manifest:
        return self.builds().get(self.active or "", {})

    @property
    def way_back(self) -> str | None:
        """The build to return to, or its repair, while the active one has yet to prove healthy."""
        with contextlib.suppress(FileNotFoundError):
            text = (self.path / UNPROVEN).read_text("ascii", "replace")
            new, _, old = text.strip().partition(" ")
            return builds.by_id(self.builds(), old) if new == self.active else None
        return None

    @property
    def is_managed(self) -> bool:
        return self.active is not None or (self.path / "state.json").exists()

    def require_managed(self) -> None:
        if not self.is_managed:
            verb = "setup" if self.name == MOORAGE else f"install {self.name}"
            raise Failure(
                f"{self.name} is not installed in {self.home.root}",
                f"install it:  moorage {verb}",
                _SEE_APPS,
            )

    def builds(self) -> dict[str, Manifest]:
        """The committed builds, oldest first."""
        # Any other error may pass, and a build that was taken for absent would lose its commands.
        lasting = FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError
        found = {}
        for name in names_in(self.versions):
            with contextlib.suppress(*lasting):
                found[name] = read_manifest(str(self.versions / name))
        return dict(sorted(found.items(), key=lambda item: (item[1].get("created", ""), item[0])))

    def select(self, wanted: str) -> str | None:
        """Raises ValueError for text that is no version."""
        return builds.select(self.builds(), self.recently_active(), wanted)

    def find(self, wanted: str) -> str | None:
        try:
            return self.select(wanted.strip().removeprefix("+"))
        except ValueError:
            raise Failure(f"{wanted[:200]!r} is not a version", self.see_versions) from None

    def recently_active(self) -> list[str]:
        """The active build first."""
        earlier = history.recently_active(self.state_if_readable()["history"])
        return list(dict.fromkeys([self.active or "", *earlier]))

    def state(self) -> State:
        """Keys that this code does not know are kept. Another user gets what is no secret."""
        file, state = self.path / "state.json", {}
        if not (os.access(file, os.R_OK) or ownership.is_own(self.home)):
            file = self.path / "public.json"
        try:
            with contextlib.suppress(FileNotFoundError):
                state = json.loads(launcher.patiently(file.read_bytes))
            entries = history.without_unfinished_switch(state.get("history", []), self.active)
            if all(isinstance(entry["build"] + entry["reason"], str) for entry in entries):
                return state | {"history": entries}
        except PermissionError:
            ownership.require_own(self.home)
            mend = f"take it back:  {system.to_take_over(self.home.root)}"
            raise Failure(f"cannot read {file}", mend, cause="another user left it") from None
        except (ValueError, AttributeError, KeyError, TypeError):
            pass
        mend = "set it aside:  moorage doctor --fix"
        raise Failure(f"cannot read {file}", mend, cause="it is damaged")

    def state_if_readable(self) -> State:
        """For whoever can do without: it may be damaged, or another user's."""
        with contextlib.suppress(Failure):
            return self.state()
        return {"history": []}

    def save(self, state: State) -> None:
        content = json.dumps(state, indent=1).encode() + b"\n"
        replace_file(self.path / "state.json", content, 0o600)  # a URL may hold a password
        self._provide_for_other_users(state)

    def _provide_for_other_users(self, state: State) -> None:
        (guests := self.path / GUEST_PINS).mkdir(exist_ok=True)
        if not guests.stat().st_mode & stat.S_IWOTH:
            with contextlib.suppress(PermissionError):  # the file system has no modes
                guests.chmod(0o1777)
        # Last, so that its flush covers the new folder too.
        replace_file(self.path / "public.json", json.dumps(public_state.of(state)).encode() + b"\n")

    def reject(self, wheels: str, cause: str) -> None:
        """So that automatic updates do not try the wheels with this digest again."""
        rejected = (state := self.state()).get("rejected", {}) | {wheels: cause}
        self.save(state | {"rejected": dict(list(rejected.items())[-MAX_REJECTED:])})

    def switch(
        self, state: State, build: str, reason: str, way_back: str | None = None, **details: str
    ) -> None:
        """Make `build` active, with a `way_back` if it is watched. The caller holds the lock."""
        entry = {"time": history.timestamp(), "build": build, "reason": reason, **details}
        state["history"] = [*state["history"], entry][-MAX_HISTORY:]
        if (before := self.active) and before != build:
            # Kept until the user's after_switch command has had its turn, also if we are killed.
            with contextlib.suppress(OSError):
                system.make_pointer(before, self.path / SWITCHED_FROM)
        # What it once handed on may be nowhere else from now on.
        delete(self.versions / build / HANDED_ON)
        self.save(state)
        if way_back:
            replace_file(self.path / UNPROVEN, f"{build} {way_back}\n".encode())
        replace_pointer(self.path / "current", f"versions/{build}")
        if not way_back:
            delete(self.path / UNPROVEN)

    @contextlib.contextmanager
    def lock(self, *, wait: bool = True) -> Iterator[None]:
        """Whatever changes this app holds this. No answer to a launch is kept meanwhile."""
        require_known_format(self.home)
        file, other = self.home.root / "locks" / self.name, "another command that is changing"
        with (
            ownership.writing(self.home),
            locked(file, wait=wait, waiting_for=f"{other} {self.name}"),
        ):
            require_known_format(self.home)  # the holder before may have raised it
            note_format(self.home)
            if (answers := self.path / "answers").exists():
                rename(answers, dropped := self.path / f".{os.urandom(6).hex()}{TEMPORARY}")
                flush(self.path)
                remove(dropped)
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    if self.is_managed:
                        answers.mkdir()

    def damaged(self, build: str | None) -> Failure:
        return Failure(f"{self.name} {build} is damaged", "repair it:  moorage doctor --fix")

    @property
    def see_versions(self) -> str:
        return f"see what is:  {advice.command('versions', self.name)}"


_SEE_APPS = "see the apps:  moorage list"


def store_format(home: Home) -> int:
    try:
        return int((home.root / "format").read_bytes())
    except FileNotFoundError:
        return STORE_FORMAT
    except ValueError:
        raise Failure(
            f"{home.root / 'format'} does not hold a number",
            f"if no newer Moorage has used this home:  {system.to_delete(home.root / 'format')}",
        ) from None


def note_format(home: Home) -> None:
    """Also where this copy of Moorage is, if no build of the home is it, for launches to ask."""
    files = {"format": b"%d\n" % STORE_FORMAT}
    if not ((own := own_build()) and own.is_relative_to(home.root)):
        script = system.script(Path(sys.prefix), MOORAGE)
        started = Path(sys.argv[0]).absolute()
        script = script if script.exists() else system.command_file(started.parent, started.name)
        files["installer"] = os.fsencode(f"{sys.executable}\0{script}")
    for name, content in files.items():
        if not (file := home.root / name).exists() or file.read_bytes() != content:
            replace_file(file, content)


def able_to_manage(moorage: App, format: int = STORE_FORMAT) -> list[str]:
    """The builds of Moorage that can change a store of that format, oldest first."""
    return [b for b, m in moorage.builds().items() if int(m.get("store-format", 0)) >= format]


def require_known_format(home: Home) -> None:
    """Other code may run in a store, but never changes it."""
    if (found := store_format(home)) == STORE_FORMAT:
        return
    mend = "use a newer Moorage" if found > STORE_FORMAT else "use the home's own moorage command"
    if able := able_to_manage(App(home, MOORAGE), found):
        again = system.join(["moorage", f"+{able[-1]}", *sys.argv[1:]])
        mend = f"run the command as:  {urls.masked(again)}"
    raise Failure(
        f"the store has format {found}, and this version only changes format {STORE_FORMAT}", mend
    )


def commands_of(manifest: Manifest) -> dict[str, str]:
    """Each command's `module:function`, or `script` or `binary`."""
    prefix = "command:"
    return {key[len(prefix) :]: value for key, value in manifest.items() if key.startswith(prefix)}


def base_of(manifest: Manifest) -> str:
    """The path of the Python that a build was made on. Empty if its manifest is cut short."""
    return str(json.loads(manifest["base"])) if "complete" in manifest else ""


def plugins_of(manifest: Manifest) -> list[str]:
    """As they are shown."""
    with contextlib.suppress(ValueError, TypeError):
        return list(map(str, json.loads(manifest.get("plugins", "[]"))))
    return []
