"""Move a release between channels, withdraw it, or pack it in one file."""

import json
import re
import zipfile
from pathlib import Path

from packaging.version import Version

from moorage_versions.base.files import flush, replacing
from moorage_versions.base.messages import Failure, notice
from moorage_versions.publish.folder import Folder
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Channels, Release
from moorage_versions.sources import resolve


def promote(folder: Folder, version: str, channel: str, rollout: int) -> str:
    check_channel(channel)
    channels, catalog, version = _published(folder, version)
    if version in channels.yanked:
        raise yanked(folder, version)
    catalog.rollouts.setdefault(channel, {})[version] = rollout
    commit(folder, channels, catalog)
    return version


def yank(folder: Folder, version: str, reason: str | None) -> str:
    """With no reason, take the yank back."""
    channels, catalog, version = _published(folder, version)
    channels.yanked.pop(version, None)
    if reason is not None:
        channels.yanked[version] = " ".join(reason.split())[:200]
    commit(folder, channels, catalog)
    for channel in (name for name, steps in channels.offers.items() if not steps):
        notice(f"warning: the channel {channel} now offers nothing")
    return version


def bundle(folder: Folder, version: str | None, platforms: list[str], output: Path) -> Release:
    """A zip file that Python runs: the bootstrap script, the metadata and one release's files."""
    channels, catalog, version = _published(folder, version)
    release = folder.read(catalog.releases[version], Release)
    if version in channels.yanked:
        reason = f": {channels.yanked[version]}" * bool(channels.yanked[version])
        notice(f"warning: {version} is yanked{reason}\n  its users are warned at each start")
    paths = {folder.channels_path, channels.catalog.path, "metadata/timestamp.json"}
    paths |= {f"metadata/{number + 1}.root.json" for number in range(folder.root.version)}
    paths |= {f"metadata/{r.version}.{r.type}.json" for r in (folder.snapshot, folder.targets)}
    for blob in filter(None, [catalog.releases[version], channels.installer]):
        lists = folder.read(blob, Release).wheels
        chosen = [lists[t] for t in lists if not platforms or t.rpartition("-")[0] in platforms]
        if not chosen:
            raise Failure(
                f"{version} was not published for that platform", f"it has {', '.join(lists)}"
            )
        wheels = [wheel for listed in chosen for wheel in folder.read(listed, list[Blob])]
        paths |= {file.path for file in [blob, *chosen, *wheels]}
    with replacing(output) as partial:
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            installer = channels.installer or catalog.releases[version]
            archive.writestr("__main__.py", _bootstrap(folder, channels, installer))
            archive.writestr(documents.BUNDLED, json.dumps(version))
            for path in sorted(paths):
                archive.write(folder.path / path, path)
        flush(partial)
    return release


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
    if installer := channels.installer or ((step := _safest(channels)) and step.release):
        folder.write("install.py", _bootstrap(folder, channels, installer))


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


def _safest(channels: Channels) -> documents.Step | None:
    """What everyone on the default channel has, or else on some other."""
    everywhere = [channels.offers.get(documents.DEFAULT_CHANNEL, []), *channels.offers.values()]
    return next((steps[-1] for steps in everywhere if steps), None)


def _bootstrap(folder: Folder, channels: Channels, installer: Blob) -> bytes:
    lists = folder.read(installer, Release).wheels
    facts = {
        "app": channels.app,
        "fingerprint": folder.fingerprint,
        "wheels": {target: [b.name, b.sha256, b.size] for target, b in lists.items()},
    }
    template = Path(__file__).with_name("install.py.in").read_text()
    return template.replace("@FACTS@", json.dumps(facts, indent=4)).encode()


def _published(folder: Folder, version: str | None) -> tuple[Channels, Catalog, str]:
    if not (channels := folder.channels()):
        raise Failure(
            f"nothing is published in {folder.path}",
            f"first:  {folder.command('publish', 'SOURCE')}",
        )
    catalog = folder.read(channels.catalog, Catalog)
    if version is None:
        if not (step := _safest(channels)):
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
