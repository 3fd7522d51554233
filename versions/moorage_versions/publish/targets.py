"""A target is a platform and a Python, such as linux-x86_64-3.12."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from packaging import markers, tags

from moorage_versions.base.messages import Failure
from moorage_versions.releases.documents import PLATFORMS, Release, markers_of

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


NEWEST_PATCH = 99


class Target(NamedTuple):
    platform: str
    python: str  # major and minor
    patch: int = 0  # the oldest patch level that it is for
    is_exact: bool = False  # and the only one, since that Python comes with the release

    def __str__(self) -> str:
        return f"{self.platform}-{self.python}"

    @classmethod
    def parse(cls, text: str) -> "Target":
        platform, _, python = text.rpartition("-")
        return cls(platform, python)

    @property
    def release(self) -> str:
        return f"{self.python}.{self.patch}"

    @property
    def uv_options(self) -> list[str]:
        return [f"--python-platform={PLATFORMS[self.platform]}", f"--python-version={self.release}"]

    def environment(self) -> markers.Environment:
        facts = markers_of(self.platform) | {"platform_release": "", "platform_version": ""}
        facts |= {"implementation_name": "cpython", "platform_python_implementation": "CPython"}
        facts |= dict.fromkeys(["python_full_version", "implementation_version"], self.release)
        return cast(markers.Environment, facts | {"python_version": self.python})

    def wheel_tags(self) -> list[tags.Tag]:
        """The best first, for the oldest system that uv assumes for this platform."""
        minor, platforms = self.python[2:], list(_platforms(self.platform))
        return [
            *tags.cpython_tags((3, int(minor)), [f"cp3{minor}"], platforms),
            *tags.compatible_tags((3, int(minor)), f"cp3{minor}", platforms),
        ]


def combine(platforms: list[str], pythons: list[str]) -> list[Target]:
    for platform in set(platforms) - PLATFORMS.keys():
        raise Failure(f"{platform} is not a platform", f"choose from {', '.join(PLATFORMS)}")
    found = {}
    for platform, python in itertools.product(sorted(platforms), pythons):
        if not (parts := re.fullmatch(r"(3\.[1-9]\d?)(?:\.(\d{1,2}))?", python)):
            raise Failure(f"{python} is not a Python version", "give one like 3.12 or 3.12.8")
        found[platform, parts[1]] = Target(platform, parts[1], int(parts[2] or 0))
    return sorted(found.values(), key=str)


def dropped(old: Release, new: Release, *, has_old_clients: bool) -> list[str]:
    """The targets whose machines could take the one release, and cannot take the other."""
    served = set() if has_old_clients else new.pythons.keys()
    lacking = (target for target in old.wheels if target not in new.wheels)
    return [target for target in lacking if Target.parse(target).platform not in served]


def _platforms(platform: str) -> Iterator[str]:
    machine = platform.rpartition("-")[2]
    if platform.startswith("macos"):
        yield from tags.mac_platforms((13, 0), machine)
        return
    if platform.startswith("windows"):
        yield "win_amd64" if machine == "x86_64" else "win_arm64"
        return
    if "musl" in platform:
        yield from (f"musllinux_1_{minor}_{machine}" for minor in (2, 1))
    for minor in () if "musl" in platform else range(28, 4, -1):
        yield f"manylinux_2_{minor}_{machine}"
        if minor in _OLD_MANYLINUX:
            yield f"{_OLD_MANYLINUX[minor]}_{machine}"
    yield f"linux_{machine}"
