"""Which builds an app has, and which of them a version, a specifier or a build id names."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from .launch import active_build, read_manifest


def committed(app: str, skip: tuple[type[OSError], ...] = (OSError,)) -> dict[str, dict[str, str]]:
    """Build id to manifest, oldest first, less those whose reading fails with one of `skip`."""
    manifests = {}
    for build in os.listdir(app + "/versions") if os.path.isdir(app + "/versions") else ():
        with contextlib.suppress(*skip):
            manifests[build] = read_manifest(f"{app}/versions/{build}")
    return dict(sorted(manifests.items(), key=lambda item: (item[1].get("created", ""), item[0])))


def version_of(build: str) -> str:
    return build.rpartition("-")[0]


def find(app: str, wanted: str) -> str | None:
    return select(committed(app), active_build(app), wanted)


def select(manifests: dict[str, dict[str, str]], active: str | None, wanted: str) -> str | None:
    """A version means its newest build. A range prefers the active build, then the highest.

    The id of a build that was repaired means the repair. Raises ValueError for other text.
    """
    for build in reversed(manifests):
        for name in [build, *manifests[build].get("replaces", "").split()]:
            if wanted in (name, name[-8:]):
                return build
    if is_build_id(wanted):
        # Eight digits can also be a date that serves as a version.
        return next((build for build in reversed(manifests) if version_of(build) == wanted), None)

    from . import specifiers

    specifiers.matches("0", wanted)  # so that bad text is refused with nothing installed too
    fitting = [build for build in manifests if specifiers.matches(version_of(build), wanted)]
    if active in fitting and specifiers.is_range(wanted):
        return active

    def rank(build: str) -> tuple[Any, bool]:
        # What one folder's lock brought must not change what runs elsewhere.
        return specifiers.key(version_of(build)), build == active or "lock" not in manifests[build]

    return max(reversed(fitting), key=rank, default=None)


def is_build_id(text: str) -> bool:
    version, _, suffix = text.rpartition("-")
    plain = not version or (version[0].isdigit() and not version.strip("0123456789.!+" + _LETTERS))
    return plain and len(suffix) == 8 and not suffix.strip("0123456789abcdef")


_LETTERS = "abcdefghijklmnopqrstuvwxyz"
