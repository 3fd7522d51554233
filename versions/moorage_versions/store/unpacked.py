"""Which wheels uv's cache holds, and having uv drop them.

uv cannot list its cache, and drops only all versions of a package at once. So each wheel that it
has unpacked gets an empty file, `cache/unpacked/<package>/<key>`. A wrong one costs a download.
"""

import os
import subprocess
from collections.abc import Collection

from moorage_versions.base.files import names_in, remove
from moorage_versions.base.home import Home, uv_binary


def keys(home: Home, package: str) -> set[str]:
    return set(names_in(home.cache / "unpacked" / package))


def note(home: Home, package: str, key: str) -> None:
    (folder := home.cache / "unpacked" / package).mkdir(parents=True, exist_ok=True)
    (folder / key).touch()


def drop(home: Home, packages: Collection[str], *, wait: bool = True) -> None:
    """Without `wait`, they stay for now if another uv is at work."""
    if packages and _uv_cache(home, "clean", "--", *packages, wait=wait):
        for package in packages:
            remove(home.cache / "unpacked" / package)


def keep_only(home: Home, packages: set[str]) -> None:
    if not (home.cache / "uv").exists():
        return
    drop(home, set(names_in(home.cache / "unpacked")) - packages, wait=False)
    _uv_cache(home, "prune" if packages else "clean", wait=False)


def _uv_cache(home: Home, *arguments: str, wait: bool) -> bool:
    command = [uv_binary(), "--no-config", f"--cache-dir={home.cache}/uv", "cache", *arguments]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("UV_")}
    environment |= {} if wait else {"UV_LOCK_TIMEOUT": "0"}
    return not subprocess.run(command, env=environment, capture_output=True).returncode
