"""What a release repository holds, and which release a client is offered. No I/O.

TUF signs one target, `channels.json`. It names every other file by hash and size, so an update
costs the same few kilobytes however many releases there have been:

    Channels -> Release (one a version) -> list[Blob] (one a platform and Python) -> wheels
                                        -> a Python for each platform
                                        -> the Release of the Moorage that it carries
             -> Catalog (every version; read only when one is asked for by number)
"""

import hashlib
import re
from collections.abc import Iterable
from typing import Annotated

import msgspec
from packaging.version import Version

from moorage_versions.base import system

CHANNELS = "channels.json"
BUNDLED = "bundle.json"  # in a bundle only: the version whose files it has
DEFAULT_CHANNEL = "stable"
# These run ahead of the default channel, so they offer its releases too. Any other, such as `lts`,
# may be meant to stay behind.
PREVIEW_CHANNELS = (
    "alpha beta canary candidate dev edge experimental insiders next nightly pre prerelease "
    "preview rc testing unstable"
)
FIRST_ROOT, TIMESTAMP = "metadata/1.root.json", "metadata/timestamp.json"
FLAT = "x-flat"  # in the first root: the repository has no folders
# A flat host may replace a file by deleting it first. Meanwhile this copy stands in.
SPARE_TIMESTAMP = "metadata/timestamp-spare.json"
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
    "windows-x86_64": "x86_64-pc-windows-msvc",
    "windows-aarch64": "aarch64-pc-windows-msvc",
}


class Blob(msgspec.Struct):
    # Both become parts of paths.
    name: Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.+!-]{0,240}\Z")]
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    size: Annotated[int, msgspec.Meta(ge=0)]

    @property
    def path(self) -> str:
        return f"files/{self.sha256}/{self.name}"


class Python(msgspec.Struct):
    release: Annotated[str, msgspec.Meta(pattern=r"\A3\.\d{1,2}\.\d{1,3}\Z")]
    archive: Blob  # as uv downloads it

    @property
    def version(self) -> str:
        return self.release.rpartition(".")[0]

    def for_uv(self, platform: str, url: str) -> dict[str, object]:
        """As an entry in uv's list of downloads."""
        name, machine, library = as_uv_names(platform)
        numbers = zip(("major", "minor", "patch"), map(int, self.release.split(".")), strict=True)
        where = {"os": name, "arch": {"family": machine}, "libc": library}
        return {
            "name": "cpython",
            **where,
            **dict(numbers),
            "url": url,
            "sha256": self.archive.sha256,
        }


class Carried(msgspec.Struct):
    """The Moorage that installs and updates another app."""

    package: str
    version: str
    serial: int  # rises with each that its repository gets, since a version may come twice
    release: Blob


class Release(msgspec.Struct, omit_defaults=True):
    app: str
    version: str
    extras: list[str]
    notes: str
    wheels: dict[str, Blob]  # by target, such as linux-x86_64-3.12; each a JSON list of Blob
    pythons: dict[str, Python] = {}  # by platform
    oldest_patch: dict[str, int] = {}  # by target, where not every patch level of Python will do
    carried: Carried | None = None
    built: dict[str, Blob] = {}  # the wheels that the publisher made, by what they were made of
    revision: int = 0

    def target_for(self, platform: str, python: str) -> str | None:
        """None if it does not suit a machine that has this Python, such as 3.12.1."""
        if platform in self.pythons:
            return f"{platform}-{self.pythons[platform].version}"
        version, _, patch = python.rpartition(".")
        target = f"{platform}-{version}"
        fits = target in self.wheels and int(patch) >= self.oldest_patch.get(target, 0)
        return target if fits else None

    def pythons_for(self, platform: str) -> str:
        """A specifier of the Pythons that it was published for there, or nothing."""
        parts = (target.rpartition("-3.") for target in self.wheels)
        if not (minors := sorted(int(minor) for place, _, minor in parts if place == platform)):
            return ""
        oldest = {minor: self.oldest_patch.get(f"{platform}-3.{minor}", 0) for minor in minors}
        clauses = [
            f">=3.{minors[0]}.{oldest[minors[0]]}".removesuffix(".0"),
            f"<3.{minors[-1] + 1}",
        ]
        clauses += (f"!=3.{gap}.*" for gap in range(minors[0], minors[-1]) if gap not in minors)
        clauses += (
            f"!=3.{minor}.{patch}" for minor in minors[1:] for patch in range(oldest[minor])
        )
        return ",".join(clauses)


class Step(msgspec.Struct):
    version: str
    release: Blob
    rollout: int  # percent


class Catalog(msgspec.Struct):
    releases: dict[str, Blob] = {}
    rollouts: dict[str, dict[str, int]] = {}  # by channel, then by version
    pruned: list[str] = []  # their numbers are not used again


class Channels(msgspec.Struct):
    format: int
    app: str
    catalog: Blob
    offers: dict[str, list[Step]] = {}  # newest first, down to the first that everyone gets
    yanked: dict[str, str] = {}  # version to reason
    installer: Blob | None = None  # a release of the whole Moorage, for those who came by one
    carried: Carried | None = None  # the latest that any release got


def flat_name(path: str) -> str:
    """For a host with no folders. GitHub renames an asset that has any other characters."""
    *folders, name = path.split("/")
    name = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    return f"{folders[1][:32]}-{name[-200:]}" if folders[1:] else name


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
    platform, _, python = target.rpartition("-")
    facts = markers_of(platform) | {"python_version": python}
    keys = "sys_platform", "platform_machine", "python_version"
    return " and ".join(f"{key} == '{facts[key]}'" for key in keys)


def markers_of(platform: str) -> dict[str, str]:
    name, *_, machine = platform.split("-")
    values = {
        "linux": ("posix", "linux", "Linux", machine),
        "macos": ("posix", "darwin", "Darwin", machine),
        "windows": ("nt", "win32", "Windows", "AMD64" if machine == "x86_64" else "ARM64"),
    }
    keys = "os_name", "sys_platform", "platform_system", "platform_machine"
    return dict(zip(keys, values[name], strict=True))


def as_uv_names(platform: str) -> tuple[str, str, str]:
    """Its system, processor and C library, in the key of one of uv's Pythons."""
    name, *musl, machine = platform.split("-")
    library = "none" if name != "linux" else "musl" if musl else "gnu"
    return name, machine.replace("arm64", "aarch64"), library


def uv_key(python: str, platform: str) -> str:
    return "-".join(["cpython", python, *as_uv_names(platform)])


own_platform = system.own_platform
