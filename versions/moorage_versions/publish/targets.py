"""A target is a platform and a Python, such as linux-x86_64-3.12."""

import itertools
import re
from collections.abc import Iterator
from typing import cast

from packaging import markers, tags

from moorage_versions.base.messages import Failure
from moorage_versions.releases.documents import PLATFORMS

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def combine(platforms: list[str], pythons: list[str]) -> list[str]:
    for platform in set(platforms) - PLATFORMS.keys():
        raise Failure(f"{platform} is not a platform", f"choose from {', '.join(PLATFORMS)}")
    for python in (python for python in pythons if not re.fullmatch(r"3\.\d{1,2}", python)):
        raise Failure(f"{python} is not a Python version", "give one like 3.12")
    return sorted({"-".join(pair) for pair in itertools.product(platforms, pythons)})


def split(target: str) -> tuple[str, str]:
    platform, _, python = target.rpartition("-")
    return platform, python


def uv_options(target: str) -> list[str]:
    platform, python = split(target)
    return [
        f"--python-platform={PLATFORMS[platform]}",
        f"--python-version={python}",
        "--only-binary=:all:",
    ]


def environment(target: str) -> markers.Environment:
    system, *_, machine, python = target.split("-")
    name = "Darwin" if system == "macos" else "Linux"
    facts = {"os_name": "posix", "sys_platform": name.lower(), "platform_system": name}
    facts |= {"platform_machine": machine, "platform_release": "", "platform_version": ""}
    facts |= {"implementation_name": "cpython", "platform_python_implementation": "CPython"}
    facts |= dict.fromkeys(["python_full_version", "implementation_version"], f"{python}.99")
    return cast(markers.Environment, facts | {"python_version": python})


def wheel_tags(target: str) -> list[tags.Tag]:
    """The best first, for the oldest system that uv assumes for this platform."""
    platform, python = split(target)
    version, short, platforms = (3, int(python[2:])), "cp3" + python[2:], list(_platforms(platform))
    return [
        *tags.cpython_tags(version, [short], platforms),
        *tags.compatible_tags(version, short, platforms),
    ]


def _platforms(platform: str) -> Iterator[str]:
    machine = platform.rpartition("-")[2]
    if platform.startswith("macos"):
        yield from tags.mac_platforms((13, 0), machine)
        return
    if "musl" in platform:
        yield from (f"musllinux_1_{minor}_{machine}" for minor in (2, 1))
    for minor in () if "musl" in platform else range(28, 4, -1):
        yield f"manylinux_2_{minor}_{machine}"
        if minor in _OLD_MANYLINUX:
            yield f"{_OLD_MANYLINUX[minor]}_{machine}"
    yield f"linux_{machine}"
