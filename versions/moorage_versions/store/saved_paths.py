"""Keep the paths of a pruned build working, on the active one.

Git hooks, Jupyter kernels and crontabs save `sys.executable` or a command's full path. So a pruned
build leaves a stand-in that leads to the app's one `retired/` folder, whose commands lead to the
active build. Neither a full disk nor any other error here may stop a prune.
"""

import contextlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import make_folder, names_in, remove
from moorage_versions.store.apps import App

if sys.platform == "win32":
    from moorage_versions.store import windows as stand_ins
else:
    from moorage_versions.store import unix as stand_ins

RETIRED = "retired"  # also the file that sends an interpreter on, if it starts during the prune
ASIDE = ".pruned"
MAX_LINKS = 1000

is_stand_in = stand_ins.is_stand_in


def prepare(app: App) -> None:
    """Write or renew the `retired/` folder. The caller holds the app's lock."""
    with contextlib.suppress(OSError):
        make_folder(system.scripts(retired := app.path / RETIRED))
        if not (retired / RETIRED).exists():
            (retired / RETIRED).touch()
        stand_ins.write_forwarders(app, retired)


def retire(build: Path, *, leave_link: bool) -> None:
    """It is renamed first, so that nobody takes half a build for one with files of the user's."""
    remove(aside := build.with_name(build.name + ASIDE))
    if stand_ins.set_aside(build, aside) and leave_link:
        with contextlib.suppress(OSError):
            stand_ins.make_stand_in(build, build.parents[1] / RETIRED)
    remove(aside)


def renew_links(app: App, once_active: Iterable[str]) -> None:
    """Also for a build whose prune was killed. The oldest links go."""
    present = set(names_in(app.versions))
    with contextlib.suppress(OSError):
        for name in set(once_active) - present - {app.active}:
            if os.path.basename(name) == name:
                stand_ins.make_stand_in(app.versions / name, app.path / RETIRED)
        if len(present) > MAX_LINKS:
            links = [path for name in present if is_stand_in(path := app.versions / name)]
            for link in sorted(links, key=lambda link: -link.lstat().st_mtime)[MAX_LINKS:]:
                remove(link)
