"""Keep the paths of a pruned build working, on the active one.

Git hooks, Jupyter kernels and crontabs save `sys.executable` or a command's full path. So a pruned
build becomes a link to the app's one `retired/` folder, whose commands lead to the active build.
Neither a full disk nor any other error here may stop a prune.
"""

import contextlib
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import shell, system
from moorage_versions.base.files import make_folder, names_in, remove, replace_file
from moorage_versions.store.apps import App

RETIRED = "retired"  # also the file that sends an interpreter on, if it starts during the prune
ASIDE = ".pruned"
MAX_LINKS = 1000


def prepare(app: App) -> None:
    """Write or renew the `retired/` folder. The caller holds the app's lock."""
    python, script = system.python(app.path / RETIRED), _forwarder(app)
    with contextlib.suppress(OSError):
        make_folder(python.parent)
        if not python.exists() or python.read_bytes() != script:
            (app.path / RETIRED / RETIRED).touch()
            replace_file(python, script, 0o777)
        active = system.scripts(app.path / "current")
        for name in set(names_in(active)) - set(names_in(python.parent)):
            target = python if system.is_python(name) else active / name
            python.with_name(name).symlink_to(os.path.relpath(target, python.parent))


def retire(build: Path, *, leave_link: bool) -> None:
    """It is renamed first, so that nobody takes half a build for one with files of the user's."""
    remove(aside := build.with_name(build.name + ASIDE))
    with contextlib.suppress(OSError):
        build.rename(aside)
        if leave_link:
            build.symlink_to(f"../{RETIRED}")
    remove(aside)
    if not build.is_symlink():  # a full disk may refuse a rename
        remove(build)


def renew_links(app: App, once_active: Iterable[str]) -> None:
    """Also for a build whose prune was killed. The oldest links go."""
    present = set(names_in(app.versions))
    with contextlib.suppress(OSError):
        for name in set(once_active) - present - {app.active}:
            if "/" not in name:
                (app.versions / name).symlink_to(f"../{RETIRED}")
        if len(present) > MAX_LINKS:
            links = [path for name in present if (path := app.versions / name).is_symlink()]
            for link in sorted(links, key=lambda link: -link.lstat().st_mtime)[MAX_LINKS:]:
                link.unlink()


def _forwarder(app: App) -> bytes:
    folder = shlex.quote(str(app.path))
    return os.fsencode(
        f"{shell.line_for_a_script()}"
        "# Written by Moorage. It stands in for the interpreter of a build that was pruned.\n"
        f"{shell.RESTORE_LOCALE}"
        f"read -r _moorage _moorage <{folder}/current/manifest &&\n"
        f'    exec {folder}/versions/"$_moorage"/bin/python "$@"\n'
    )
