"""What can be known of a project's folder without running its build code."""

import contextlib
import hashlib
import os
import tomllib
from pathlib import Path
from typing import Any

from moorage_versions.base.files import changed_at
from moorage_versions.base.names import normalize
from moorage_versions.store import cache

_NOT_SOURCE = "__pycache__", ".egg-info", "node_modules"


def with_sources(project: Path) -> set[str]:
    """The packages that `[tool.uv.sources]` names, here or in a workspace above."""
    folders = [project, *project.parents] if project.is_dir() else []
    return {normalize(name) for f in folders for name in _table(f, "tool", "uv", "sources")}


def is_a_workspace(folder: Path) -> bool:
    return bool(_table(folder, "tool", "uv", "workspace"))


def name_and_version(project: Path) -> tuple[str, str]:
    """Empty where its pyproject.toml does not say."""
    table = _table(project, "project")
    return normalize(str(table.get("name", ""))), str(table.get("version", ""))


def stamp(project: Path) -> str:
    """It changes whenever the archive does, or a file of the folder."""
    if not project.is_dir():
        return cache.digest(project)
    paths = [str(f / name) for f in project.parents for name in ("pyproject.toml", "uv.lock")]
    for parent, folders, names in os.walk(project):
        paths += (os.path.join(parent, name) for name in names)
        folders[:] = (name for name in folders if _may_be_source(project, Path(parent, name)))
    digest = hashlib.sha256()
    for path in sorted(paths):
        with contextlib.suppress(OSError):
            facts = os.stat(path)
            digest.update(os.fsencode(f"{path}\0{facts.st_size} {changed_at(facts)}\0"))
    return digest.hexdigest()


def _may_be_source(project: Path, folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name.endswith(_NOT_SOURCE):
        return False
    is_output = folder.parent == project and folder.name in ("build", "dist", "target")
    return not (is_output or os.path.exists(folder / "pyvenv.cfg"))


def _table(folder: Path, *keys: str) -> dict[str, Any]:
    """uv reports a file that is damaged."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        table = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))
        for key in keys:
            table = table[key]
        return dict(table)
    return {}
