"""One app's folder in the store: its builds, its active link, its state and its lock."""

import contextlib
import fcntl
import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorage_launcher import STORE_FORMAT, builds, history
from moorage_launcher.fallback import store_format
from moorage_launcher.launch import active_build
from moorage_launcher.pin_file import normalize
from moorage_versions.base import ownership
from moorage_versions.base.files import names_in, replace_file
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, without_passwords

Manifest = dict[str, str]
State = dict[str, Any]

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,126}[a-z0-9])?")


class App(NamedTuple):
    home: Home
    name: str

    @classmethod
    def named(cls, home: Home, name: str) -> "App":
        """The only way from the user's text to a path, so no name can lead outside the store."""
        if not _NAME.fullmatch(normalize(name)):
            raise Failure(f"{name[:200]!r} is not the name of an app", _SEE_APPS)
        return cls(home, normalize(name))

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
        return active_build(str(self.path))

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
        return builds.committed(str(self.path), skip=lasting)

    def find(self, wanted: str) -> str | None:
        try:
            return builds.select(self.builds(), self.active, wanted.strip().removeprefix("+"))
        except ValueError:
            raise Failure(f"{wanted[:200]!r} is not a version", self._see_versions) from None

    def require(self, wanted: str) -> str:
        if build := self.find(wanted):
            return build
        from moorage_launcher.missing import how_to_get

        raise Failure(
            f"{self.name} {wanted} is not installed",
            *how_to_get(str(self.path), wanted.strip().removeprefix("+")),
            self._see_versions,
        )

    def state(self) -> State:
        try:
            return history.load(str(self.path))
        except ValueError as error:
            raise Failure(
                f"cannot read {self.path / 'state.json'}: {error}",
                "set it aside:  moorage doctor --fix",
            ) from None
        except PermissionError:
            ownership.require_own(self.home)
            raise Failure(
                f"cannot read {self.path / 'state.json'}, one of the files that another user left",
                *ownership.ways_to_reclaim(self.home),
            ) from None

    def save(self, state: State) -> None:
        history.save(str(self.path), state)

    def switch(self, state: State, build: str, reason: str, **details: str) -> None:
        history.switch(str(self.path), state, build, reason, **details)

    @contextlib.contextmanager
    def lock(self, *, wait: bool = True) -> Iterator[None]:
        """Whatever changes this app holds this. It lives outside what uninstall deletes."""
        ownership.require_own(self.home)
        require_known_format(self.home)
        lock = locked(
            self.home.root / "locks" / self.name,
            fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB,
            f"another command that is changing {self.name}",
        )
        with ownership.explaining_denials(self.home), lock:
            require_known_format(self.home)  # the holder before may have raised it
            if not (self.home.root / "format").exists():
                replace_file(self.home.root / "format", b"%d\n" % STORE_FORMAT)
            yield

    @property
    def _see_versions(self) -> str:
        return f"see what is:  moorage versions {self.name}"


_SEE_APPS = "see the apps:  moorage list"


def require_known_format(home: Home) -> None:
    """Older code may run in a newer store, but never changes it."""
    try:
        found = store_format(str(home.root))
    except ValueError:
        raise Failure(
            f"{home.root / 'format'} does not hold a number",
            f"if no newer Moorage has used this home:  rm {shlex.quote(str(home.root / 'format'))}",
        ) from None
    if found > STORE_FORMAT:
        able = [
            build
            for build, manifest in App(home, MOORAGE).builds().items()
            if int(manifest.get("store-format", 0)) >= found
        ]
        raise Failure(
            f"the store has format {found}, and this version only changes format {STORE_FORMAT}",
            _run_again_on(able[-1]) if able else "use a newer Moorage",
        )


def _run_again_on(build: str) -> str:
    again = shlex.join(["moorage", f"+{build}", *sys.argv[1:]])
    return f"run the command as:  {without_passwords(again)}"


def commands_of(manifest: Manifest) -> dict[str, str]:
    """Each command's `module:function`, or `script` or `binary`."""
    prefix = "command:"
    return {key[len(prefix) :]: value for key, value in manifest.items() if key.startswith(prefix)}


def plugins_of(manifest: Manifest) -> list[str]:
    """As they are shown."""
    with contextlib.suppress(ValueError, TypeError):
        return list(map(str, json.loads(manifest.get("plugins", "[]"))))
    return []
