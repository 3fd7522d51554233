"""What a release repository holds, and which release a client is offered. No I/O.

TUF signs one target, `channels.json`. It names every other file by hash and size, so an update
costs the same few kilobytes however many releases there have been:

    Channels -> Release (one a version) -> list[Wheel] (one a platform and Python) -> wheels
             -> Catalog (every version; read only when one is asked for by number)
"""

import hashlib
import platform
import sys
import sysconfig
from collections.abc import Iterable
from typing import Annotated

import msgspec
from packaging.version import Version

CHANNELS = "channels.json"
BUNDLED = "bundle.json"  # in a bundle only: the version whose files it has
DEFAULT_CHANNEL = "stable"
# These run ahead of the default channel, so they offer its releases too. Any other, such as `lts`,
# may be meant to stay behind.
PREVIEW_CHANNELS = (
    "alpha beta canary candidate dev edge experimental insiders next nightly pre prerelease "
    "preview rc testing unstable"
)
FORMAT = 1
MAX_DOCUMENT_BYTES = 16 << 20

# Our names for platforms, and uv's.
PLATFORMS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "linux-musl-x86_64": "x86_64-unknown-linux-musl",
    "linux-musl-aarch64": "aarch64-unknown-linux-musl",
    "macos-arm64": "aarch64-apple-darwin",
    "macos-x86_64": "x86_64-apple-darwin",
}


class Blob(msgspec.Struct):
    # Both become parts of paths.
    name: Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.+!-]{0,240}\Z")]
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    size: Annotated[int, msgspec.Meta(ge=0)]

    @property
    def path(self) -> str:
        return f"files/{self.sha256}/{self.name}"


class Release(msgspec.Struct):
    app: str
    version: str
    extras: list[str]
    notes: str
    wheels: dict[str, Blob]  # by target, such as linux-x86_64-3.12; each a JSON list of Blob


class Step(msgspec.Struct):
    version: str
    release: Blob
    rollout: int  # percent


class Catalog(msgspec.Struct):
    releases: dict[str, Blob] = {}
    rollouts: dict[str, dict[str, int]] = {}  # by channel, then by version


class Channels(msgspec.Struct):
    format: int
    app: str
    catalog: Blob
    offers: dict[str, list[Step]] = {}  # newest first, down to the first that everyone gets
    yanked: dict[str, str] = {}  # version to reason
    installer: Blob | None = None  # a release of Moorage, for a repository of another app


def offers(catalog: Catalog, yanked: dict[str, str]) -> dict[str, list[Step]]:
    return {channel: newest(all_steps(catalog, channel, yanked)) for channel in catalog.rollouts}


def all_steps(catalog: Catalog, channel: str, yanked: dict[str, str]) -> list[Step]:
    return [
        Step(version, catalog.releases[version], rollout)
        for name in feeding(channel)
        for version, rollout in catalog.rollouts.get(name, {}).items()
        if version not in yanked
    ]


def steps_on(offered: dict[str, list[Step]], channel: str) -> list[Step]:
    """A client joins the channels too, since a repository may list each by itself."""
    if channel not in offered:
        return []
    return newest(step for name in feeding(channel) for step in offered.get(name, []))


def feeding(channel: str) -> list[str]:
    """The channels whose releases this one offers."""
    is_preview = channel.lower() in PREVIEW_CHANNELS.split()
    return [channel, DEFAULT_CHANNEL] if is_preview else [channel]


def newest(steps: Iterable[Step]) -> list[Step]:
    """Newest first, each at its highest percentage, down to the first that everyone gets."""
    found: dict[str, Step] = {}
    for step in sorted(steps, key=lambda step: (Version(step.version), step.rollout), reverse=True):
        found.setdefault(step.version, step)
        if step.rollout == 100:
            break
    return list(found.values())


def step_for(steps: list[Step], client: str) -> Step | None:
    """The newest that has reached this client. Raising a percentage never drops a client."""

    def place(step: Step) -> int:
        return int.from_bytes(hashlib.sha256(f"{client} {step.version}".encode()).digest()) % 100

    return next((step for step in steps if place(step) < step.rollout), None)


def marker_of(target: str) -> str:
    """Markers cannot tell musl from glibc. The wheels' own tags do."""
    system, *_, machine, python = target.split("-")
    facts = {"sys_platform": "darwin" if system == "macos" else system}
    facts |= {"platform_machine": machine, "python_version": python}
    return " and ".join(f"{key} == '{value}'" for key, value in facts.items())


def own_platform() -> str:
    if sys.platform == "darwin":
        return f"macos-{platform.machine()}"
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    return f"{sys.platform}-{'musl-' * is_musl}{platform.machine()}"
