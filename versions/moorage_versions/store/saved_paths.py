"""Keep the paths of a pruned build working, on the active one.

Git hooks, Jupyter kernels and crontabs save `sys.executable` or a command's full path. So a build
is not simply deleted. It goes through two stages:

    a husk   keeps its interpreter, for a launch that read `current` just before the switch.
             Its hook sees the file `retired`, and moves to the active build.
    a link   to the app's one `retired/` folder, whose `bin/` leads to the active build.
"""

import contextlib
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import shell
from moorage_versions.base.files import make_folder, names_in, remove, replace_file
from moorage_versions.store import hook
from moorage_versions.store.apps import App

RETIRED = "retired"
ASIDE = ".pruned"
MAX_LINKS = 1000


def prepare(app: App) -> None:
    """Write or renew the `retired/` folder. The caller holds the app's lock."""
    folder = app.path / RETIRED
    # With these two, Moorage 0.1 takes a link to this folder for a running build, and leaves it.
    for name in "bin", "lib", "lease":
        make_folder(folder / name)
    script, python = _forwarder(app), folder / "bin/python"
    if not python.exists() or python.read_bytes() != script:
        replace_file(python, script, 0o777)
    for name in set(names_in(app.path / "current/bin")) - set(names_in(folder / "bin")):
        target = "python" if _is_python(name) else f"../../current/bin/{name}"
        (folder / "bin" / name).symlink_to(target)


def retire(build: Path) -> None:
    """From now on, an interpreter that starts in `build` moves to the active build."""
    for site in build.glob("lib/*/site-packages"):
        for path, content in hook.files(site).items():
            if not path.exists() or path.read_bytes() != content:  # made by Moorage 0.1
                replace_file(path, content)
    (build / RETIRED).touch()


def is_retired(build: Path) -> bool:
    return os.path.isfile(build / RETIRED)


def is_husk(build: Path) -> bool:
    return is_retired(build) and not os.path.exists(build / "pylock.toml")


def make_husk(build: Path) -> None:
    for name in names_in(build / "bin"):
        if not _is_python(name):
            remove(build / "bin" / name)
            with contextlib.suppress(OSError):
                (build / "bin" / name).symlink_to(f"../../../current/bin/{name}")
    for site in build.glob("lib/*/site-packages"):
        for name in set(names_in(site)) - {hook.PTH, f"{hook.MODULE}.py"}:
            remove(site / name)
    kept = {"bin", "lib", "lib64", "pyvenv.cfg", "lease", RETIRED, "pylock.toml"}
    for name in set(names_in(build)) - kept:
        remove(build / name)
    retire(build)  # again, in case the disk was full before
    remove(build / "pylock.toml")  # last, since that marks a finished husk


def make_link(build: Path) -> None:
    aside = build.with_name(build.name + ASIDE)
    remove(aside)
    build.rename(aside)
    try:
        build.symlink_to(f"../{RETIRED}")
    finally:
        remove(aside)


def renew_links(app: App, once_active: Iterable[str]) -> None:
    """Also for a build that Moorage 0.1 pruned, or whose prune was killed. The oldest links go."""
    present = set(names_in(app.versions))
    for name in set(once_active) - present - {app.active}:
        if "/" not in name:
            (app.versions / name).symlink_to(f"../{RETIRED}")
    if len(present) > MAX_LINKS:
        links = [path for name in present if (path := app.versions / name).is_symlink()]
        for link in sorted(links, key=lambda link: -link.lstat().st_mtime)[MAX_LINKS:]:
            link.unlink()


def _is_python(name: str) -> bool:
    return name.rstrip("0123456789.t") in ("python", "pypy")


def _forwarder(app: App) -> bytes:
    folder = shlex.quote(str(app.path))
    return os.fsencode(
        f"#!{shell.silent()}\n"
        "# Written by Moorage. It stands in for the interpreter of a build that was pruned.\n"
        f"{shell.RESTORE_LOCALE}unset _MOORAGE_LC_ALL\n"
        f"read -r _moorage _moorage <{folder}/current/manifest &&\n"
        f'    exec {folder}/versions/"$_moorage"/bin/python "$@"\n'
    )
