"""Have uv fetch a missing Python into the home, where no `uv python uninstall` can take it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import ownership, system, uv_config
from moorage_versions.base.files import make_folder, names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.base.pip_config import is_true
from moorage_versions.sources import uv

_INSTALL_IT = "install it and put it on PATH"  # not each command that needs it has --python


def folder(home: Home) -> Path:
    return home.root / "pythons"


@contextlib.contextmanager
def lock(home: Home) -> Iterator[None]:
    """Whatever puts a Python into the home holds this."""
    file, other = home.root / "locks" / ".pythons", "another download of a Python"
    with ownership.writing(home), locked(file, waiting_for=other):
        yield


def forbidden_by() -> str:
    """The setting that keeps `uv tool` from fetching a Python, if there is one."""
    settings = uv_config.merged([file.passed_on for file in uv_config.read()])
    variable = os.getenv("UV_PYTHON_DOWNLOADS", "").lower()
    if variable in ("never", "manual", "false", "0"):
        return f"UV_PYTHON_DOWNLOADS={variable}"
    if not variable and (value := settings.get("python-downloads")) in ("never", "manual"):
        return f'python-downloads = "{value}" in uv.toml'
    if is_true(os.getenv("UV_NO_MANAGED_PYTHON")):
        return "UV_NO_MANAGED_PYTHON"
    if (os.getenv("UV_PYTHON_PREFERENCE") or settings.get("python-preference")) == "only-system":
        return "uv's python-preference, only-system,"
    return ""


def fetch(home: Home, versions: str) -> None:
    missing = f"no Python {versions} was found"
    if setting := forbidden_by():
        raise Failure(f"{missing}, and {setting} forbids fetching one", _INSTALL_IT)
    with lock(home):
        notice(f"Fetching Python {versions}")
        make_folder(place := folder(home))
        remove(place / ".temp")  # of a download that was killed
        known = names_in(place)
        arguments = [
            "python",
            "install",
            "--no-bin",
            "--no-registry",
            "--install-dir",
            place,
            versions.lstrip("-"),
        ]
        try:
            uv.run(home, "", *arguments, variables={"UV_PYTHON_DOWNLOADS": "manual"})
        except uv.UvFailure as failure:
            raise Failure(
                f"{missing}, and it could not be fetched. uv says",
                *quoted(failure.output),
                f"{_INSTALL_IT}, or name a mirror in UV_PYTHON_INSTALL_MIRROR",
            ) from None
        for new in (place / name for name in names_in(place) if name not in known):
            if new.is_dir() and not new.is_symlink():
                system.flush_tree(new)
