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
from typing import Annotated

import msgspec
from packaging.version import Version

CHANNELS = "channels.json"
BUNDLED = "bundle.json"  # in a bundle only: the version whose files it has
DEFAULT_CHANNEL = "stable"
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
    found: dict[str, list[Step]] = {}
    for channel, rollouts in catalog.rollouts.items():
        steps = found[channel] = []
        for version in sorted(rollouts.keys() - yanked.keys(), key=Version, reverse=True):
            steps.append(Step(version, catalog.releases[version], rollouts[version]))
            if rollouts[version] == 100:
                break
    return found


def step_for(steps: list[Step], client: str) -> Step | None:
    """The newest that has reached this client. Raising a percentage never drops a client."""

    def place(step: Step) -> int:
        return int.from_bytes(hashlib.sha256(f"{client} {step.version}".encode()).digest()) % 100

    return next((step for step in steps if place(step) < step.rollout), None)


def own_platform() -> str:
    if sys.platform == "darwin":
        return f"macos-{platform.machine()}"
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    return f"{sys.platform}-{'musl-' * is_musl}{platform.machine()}"
