"""Which wheels uv's cache holds, and having uv drop them.

uv cannot list its cache, and drops only all versions of a package at once. So each wheel that it
has unpacked gets an empty file, `cache/unpacked/<package>/<key>`. A wrong one costs a download.
"""

import subprocess
from collections.abc import Collection

from moorage_versions.base.files import names_in, remove
from moorage_versions.base.home import Home, uv_binary, without_uv_variables


def keys(home: Home, package: str) -> set[str]:
    return set(names_in(home.cache / "unpacked" / package))


def note(home: Home, package: str, key: str) -> None:
    (folder := home.cache / "unpacked" / package).mkdir(parents=True, exist_ok=True)
    (folder / key).touch()


def drop(home: Home, packages: Collection[str], *, wait: bool = True) -> bool:
    """Says whether they are gone. Without `wait`, they stay for now if another uv is at work."""
    if packages and not _uv_cache(home, "uv", "clean", "--", *packages, wait=wait):
        return False
    for package in packages:
        remove(home.cache / "unpacked" / package)
    return True


def keep_only(home: Home, packages: set[str]) -> None:
    if (home.cache / "uv").exists():
        drop(home, set(names_in(home.cache / "unpacked")) - packages, wait=False)
        _uv_cache(home, "uv", "prune" if packages else "clean", wait=False)


def drop_after_resolving(home: Home, packages: Collection[str]) -> None:
    """To resolve a wheel on this disk, uv unpacks it into its other cache."""
    if packages:
        _uv_cache(home, "build", "clean", "--", *packages, wait=False)


def _uv_cache(home: Home, name: str, *arguments: str, wait: bool) -> bool:
    words = ["--no-config", f"--cache-dir={home.cache / name}", "cache", *arguments]
    environment = without_uv_variables()
    environment |= {} if wait else {"UV_LOCK_TIMEOUT": "0"}
    try:
        done = subprocess.run([uv_binary(), *words], env=environment, capture_output=True)
    except (ImportError, FileNotFoundError):  # this copy of Moorage has just been uninstalled
        return False
    return not done.returncode
