"""What a repository offers, as a client would verify it, and what needs the publisher's care."""

import datetime
import tempfile
from pathlib import Path

import msgspec
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.publish.metadata import WARNING_DAYS
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Catalog, Release
from moorage_versions.releases.repository import Repository

MAX_RELEASES = 20  # beyond those that are offered, since each costs a request


class Offered(msgspec.Struct):
    version: str
    rollout: int


class Status(msgspec.Struct):
    app: str
    fingerprint: str
    channels: dict[str, list[Offered]]
    targets: dict[str, list[str]]  # by version, the newest first
    pythons: dict[str, list[str]]  # that come with them
    yanked: dict[str, str]
    expires: dict[str, datetime.datetime]
    problems: list[str]


def of(location: str, fingerprint: str, days: float | None) -> Status:
    """`days` is how long the timestamp must still last. By default a third of its life."""
    with tempfile.TemporaryDirectory() as folder:  # looking at a repository is not trusting it
        repository = Repository(
            Home(Path(folder)), location, fingerprint, is_bundle=False, only_looks=True
        )
        channels = repository.channels
        releases = repository.read(channels.catalog, Catalog).releases
        offered = {
            name: [
                Offered(step.version, step.rollout)
                for step in documents.steps_on(channels.offers, name)
            ]
            for name in channels.offers
        }
        versions = sorted(releases, key=Version, reverse=True)
        in_use = {step.version for steps in offered.values() for step in steps}
        shown = [v for index, v in enumerate(versions) if index < MAX_RELEASES or v in in_use]
        read = {version: repository.read(releases[version], Release) for version in shown}
    targets = {version: list(release.wheels) for version, release in read.items()}
    pythons = {v: sorted({p.release for p in read[v].pythons.values()}) for v in read}
    expires = {
        name: repository.roles[name].expires
        for name in ("timestamp", "snapshot", "targets", "root")
    }
    life = repository.roles["timestamp"].unrecognized_fields.get("x-seconds", 0) / 86400
    margins = dict.fromkeys(expires, float(WARNING_DAYS)) | {
        "timestamp": life / 3 if days is None else days
    }
    problems = [
        f"the channel {name} offers nothing" for name, steps in offered.items() if not steps
    ]
    now = datetime.datetime.now(datetime.UTC)
    for name, moment in expires.items():
        if moment < now + datetime.timedelta(margins[name]):
            verb = "expired" if moment < now else "expires"
            remedy = "release rotate --key root" if name == "root" else "release refresh"
            problems.append(
                f"the {name} {verb} on {moment:%Y-%m-%d %H:%M} UTC; `{remedy}` renews it"
            )
    return Status(
        channels.app,
        repository.fingerprint,
        offered,
        targets,
        pythons,
        channels.yanked,
        expires,
        problems,
    )
