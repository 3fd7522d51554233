"""The files of an environment that no installer put there, or not as they are now.

The environment may be a build, or one that uv or pipx made. Bytecode does not count.
"""

import contextlib
import filecmp
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import changed_at
from moorage_versions.base.names import TEMPORARY
from moorage_versions.store import records
from moorage_versions.store.apps import HANDED_ON
from moorage_versions.store.records import OWN_RECORD

# What venv, uv, pipx and Moorage write, and no RECORD lists.
_AT_THE_TOP = {
    *("pyvenv.cfg", "lib64", ".gitignore", ".lock", "CACHEDIR.TAG"),
    *("uv-receipt.toml", "pipx_metadata.json"),
    *("manifest", "lease", "retired", "pylock.toml", "wheels", "plugin-wheels"),
    *(OWN_RECORD, HANDED_ON),
}
_AMONG_THE_PACKAGES = {"_virtualenv.py", "_virtualenv.pth", "pipx_shared.pth"}
_AMONG_THE_SCRIPTS = re.compile(r"(?i)(de)?activate([._].*)?|pydoc\.bat|𝜋thon")
_NEVER = (".pyc", "__pycache__", ".dist-info", ".egg-info", TEMPORARY)


def added(environment: Path) -> list[Path]:
    """Files, links and empty folders that belong to no package."""
    site = system.site_packages(environment)
    listed = records.listed_paths(f"{environment}/{OWN_RECORD}", str(environment))
    is_sure = True
    for info in site.glob("*.dist-info"):
        listed |= (own := records.listed_paths(f"{info}/RECORD", str(site)))
        is_sure = is_sure and bool(own)
    listed |= {str(environment / name) for name in _AT_THE_TOP}
    listed |= {str(site / name) for name in _AMONG_THE_PACKAGES}
    scripts = system.scripts(environment)
    for name in os.listdir(scripts) if scripts.is_dir() else ():
        if system.is_python(name) or _AMONG_THE_SCRIPTS.fullmatch(name):
            listed.add(str(scripts / name))
    unlisted = map(Path, _unlisted(str(environment), set(map(os.path.normcase, listed))))
    found = (path for path in unlisted if not _is_an_empty_frame(environment, site, path))
    # A package whose RECORD is damaged no longer lists its own files.
    return [path for path in found if is_sure or not is_as_built(environment, path)]


def changed(environment: Path) -> list[Path]:
    """Files that differ from their RECORD, and those of packages that came later than the build."""
    built_with, built = records.packages_listed(environment), _time_built(environment)
    hashes: dict[str, list[str]] = {}
    found = []
    for file in records.of_packages(str(environment)):
        with contextlib.suppress(OSError):
            facts = os.lstat(file.path)
            # Making or removing another link to a file moves its ctime too.
            if facts.st_mtime_ns < built and (facts.st_ctime_ns < built or facts.st_nlink > 1):
                continue
            if os.path.dirname(file.path).endswith(_NEVER) or not stat.S_ISREG(facts.st_mode):
                continue
            if built_with and file.name not in built_with:
                found.append(file.path)
            else:
                hashes.setdefault(file.path, []).append(file.hash)
    for path, recorded in hashes.items():
        with contextlib.suppress(ValueError, PermissionError):
            now = records.hash_of(path, recorded[0].partition("=")[0])
            if path.startswith(f"{system.scripts(environment)}{os.sep}") and not built:
                now = _hash_as_before_pipx(Path(path), now)
            if not any(records.same_hash(now, each) for each in recorded):
                found.append(path)
    return [path for path in map(Path, found) if path.is_relative_to(environment)]


def is_as_built(build: Path, path: Path) -> bool:
    """Whether it was there, just so, when the build's trial ended."""
    return changed_at(path.lstat()) <= _time_built(build)


def counterpart(path: Path, environment: Path, other: Path) -> Path:
    """Its place in another environment, whose Python may be of another version."""
    if path.is_relative_to(site := system.site_packages(environment)):
        return system.site_packages(other) / path.relative_to(site)
    return other / path.relative_to(environment)


def are_alike(first: Path, second: Path) -> bool:
    try:
        if first.is_symlink() or second.is_symlink():
            return os.readlink(first) == os.readlink(second)
        return (first.is_dir() and second.is_dir()) or filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def _hash_as_before_pipx(script: Path, as_it_is: str) -> str:
    """pipx adds an option to the first line of each script."""
    with open(script, "rb") as file:
        if (first := file.readline(8192)).startswith(b"#!") and first.endswith(b" -E\n"):
            return records.as_text(hashlib.sha256(first[:-4] + b"\n" + file.read()))
    return as_it_is


def _time_built(build: Path) -> int:
    with contextlib.suppress(OSError):
        return (build / OWN_RECORD).stat().st_mtime_ns
    return 0


def _unlisted(folder: str, listed: set[str]) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, PermissionError):  # then nothing in it can be deleted either
        return
    if not entries:
        yield folder
    for entry in entries:
        if os.path.normcase(entry.path) not in listed and not entry.name.endswith(_NEVER):
            if entry.is_dir(follow_symlinks=False):
                yield from _unlisted(entry.path, listed)
            elif entry.is_symlink() or entry.is_file():
                yield entry.path


def _is_an_empty_frame(environment: Path, site: Path, path: Path) -> bool:
    is_of_venv = site.is_relative_to(path) or path.is_relative_to(environment / "include")
    return is_of_venv and path.is_dir()
