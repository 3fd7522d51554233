"""Move a release between channels, or withdraw it."""

import re

from packaging.version import Version

from moorage_versions.base.messages import Failure, notice
from moorage_versions.publish import bootstrap, targets
from moorage_versions.publish.folder import Folder
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Catalog, Channels, Release
from moorage_versions.sources import resolve


def promote(folder: Folder, version: str, channel: str, rollout: int, *, drop_targets: bool) -> str:
    check_channel(channel)
    channels, catalog, version = published(folder, version)
    if version in channels.yanked:
        raise yanked(folder, version)
    if not drop_targets and version not in catalog.rollouts.get(channel, {}):
        require_targets(
            folder, channels, catalog, folder.read(catalog.releases[version], Release), channel
        )
    catalog.rollouts.setdefault(channel, {})[version] = rollout
    commit(folder, channels, catalog)
    return version


def yank(folder: Folder, version: str, reason: str | None) -> str:
    """With no reason, take the yank back."""
    channels, catalog, version = published(folder, version)
    channels.yanked.pop(version, None)
    if reason is not None:
        channels.yanked[version] = " ".join(reason.split())[:200]
    commit(folder, channels, catalog)
    for channel in (name for name, steps in channels.offers.items() if not steps):
        notice(f"warning: the channel {channel} now offers nothing")
    return version


def commit(folder: Folder, channels: Channels, catalog: Catalog) -> None:
    before = channels.offers
    channels.catalog = folder.add("catalog.json", catalog)
    channels.offers = documents.offers(catalog, channels.yanked)
    folder.commit(channels)
    for channel in sorted(_behind(channels.offers) & before.keys() - _behind(before)):
        stable = channels.offers[documents.DEFAULT_CHANNEL][-1].version
        notice(
            f"The channel {channel} stays on {channels.offers[channel][0].version}\n"
            f"  to move it too:  {folder.command('promote', stable, '--channel', channel)}"
        )
    bootstrap.write(folder, channels)


def require_targets(
    folder: Folder, channels: Channels | None, catalog: Catalog, new: Release, channel: str
) -> None:
    """It must suit all that the channel's release before it does, or its own earlier revision."""
    steps = documents.all_steps(catalog, channel, channels.yanked if channels else {})
    if earlier := [step for step in steps if Version(step.version) <= Version(new.version)]:
        old = folder.read(max(earlier, key=lambda step: Version(step.version)).release, Release)
        if lost := targets.dropped(old, new, has_old_clients=folder.choices.has_old_clients):
            raise Failure(
                f"{new.app} {new.version} would drop {', '.join(lost)}, "
                f"and those machines would stay on {old.version}",
                "to keep them, publish it with their --platform and --python",
                "to drop them, add --drop-targets",
            )


def _behind(offers: dict[str, list[documents.Step]]) -> set[str]:
    """The channels whose newest is older than what everyone on the default channel gets."""
    if not (stable := offers.get(documents.DEFAULT_CHANNEL)):
        return set()
    return {
        channel
        for channel, steps in offers.items()
        if steps and Version(steps[0].version) < Version(stable[-1].version)
    }


def yanked(folder: Folder, version: str) -> Failure:
    undo = folder.command("yank", version, "--undo")
    return Failure(f"{version} is yanked", f"offer it again:  {undo}")


def contents(folder: Folder) -> tuple[Channels, Catalog]:
    if not (channels := folder.channels()):
        raise Failure(
            f"nothing is published in {folder}",
            f"first:  {folder.command('publish', 'SOURCE')}",
        )
    return channels, folder.read(channels.catalog, Catalog)


def published(folder: Folder, version: str | None) -> tuple[Channels, Catalog, str]:
    """By default the version that everyone has."""
    channels, catalog = contents(folder)
    if version is None:
        if not (step := bootstrap.safest(channels)):
            raise Failure("every release is yanked", "publish another, or name one with --version")
        version = step.version
    if not (found := known(catalog, version)):
        raise Failure(f"{version} is not published", f"these are: {', '.join(catalog.releases)}")
    return channels, catalog, found


def known(catalog: Catalog, version: str) -> str | None:
    wanted = resolve.parse_version(version)
    return next((name for name in catalog.releases if Version(name) == wanted), None)


def check_channel(channel: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", channel):
        raise Failure(f"{channel[:80]!r} cannot be a channel", "use letters, digits, . _ and -")
