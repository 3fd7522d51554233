"""Add a release to a repository, move it between channels, withdraw it, or pack it in one file."""

import functools
import itertools
import json
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from moorage_versions.base.files import flush, remove
from moorage_versions.base.home import MOORAGE, Home, own_build
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.publish.folder import Folder
from moorage_versions.releases import documents
from moorage_versions.releases.documents import PLATFORMS, Blob, Catalog, Channels, Release
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import index_settings, interpreter, resolve
from moorage_versions.sources import pylock as locks
from moorage_versions.sources.spec import Request, Source, parse
from moorage_versions.store import cache

MAX_NOTES = 4000
MAX_WHEEL_BYTES = 8 << 30


class Publication(NamedTuple):
    channel: str
    rollout: int
    notes: str
    platforms: list[str]  # by default those of the newest release, or else this machine's
    pythons: list[str]
    installer: Request | None


def publish(home: Home, folder: Folder, request: Request, wish: Publication) -> Release:
    folder.signer("targets"), folder.signer("online")  # fail before the work, not after
    _check_channel(wish.channel)
    if len(wish.notes) > MAX_NOTES:
        raise Failure(f"the notes are longer than {MAX_NOTES} characters", "link to the rest")
    channels = folder.channels()
    catalog = folder.read(channels.catalog, Catalog) if channels else Catalog()
    targets = _targets(home, folder, catalog, wish)
    with cache.in_use(home):
        release = _gather(home, folder, request, targets, wish.notes)
        if channels and channels.app != release.app:
            raise Failure(
                f"{folder.path} is the repository of {channels.app}, not of {release.app}",
                "give each app its own:  moorage release init DIR",
            )
        blob = folder.add("release.json", release)
        if (known := _known(catalog, release.version)) and catalog.releases[known] != blob:
            raise Failure(
                f"{release.app} {known} is published already, and a release never changes",
                "give this one a new version number",
            )
        catalog.releases[release.version] = blob
        channels = channels or Channels(documents.FORMAT, release.app, blob)
        if release.app != MOORAGE:
            channels.installer = _installer(home, folder, channels, wish.installer, targets)
    cache.trim(home)
    catalog.rollouts.setdefault(wish.channel, {})[release.version] = wish.rollout
    _commit(folder, channels, catalog)
    return release


def promote(folder: Folder, version: str, channel: str, rollout: int) -> str:
    _check_channel(channel)
    channels, catalog, version = _published(folder, version)
    if version in channels.yanked:
        raise Failure(f"{version} is yanked", f"first:  moorage release yank DIR {version} --undo")
    catalog.rollouts.setdefault(channel, {})[version] = rollout
    _commit(folder, channels, catalog)
    return version


def yank(folder: Folder, version: str, reason: str | None) -> str:
    """With no reason, take the yank back."""
    channels, catalog, version = _published(folder, version)
    channels.yanked.pop(version, None)
    if reason is not None:
        channels.yanked[version] = " ".join(reason.split())[:200]
    _commit(folder, channels, catalog)
    for channel in (name for name, steps in channels.offers.items() if not steps):
        notice(f"warning: the channel {channel} now offers nothing")
    return version


def bundle(folder: Folder, version: str | None, platforms: list[str], output: Path) -> Release:
    """A zip file that Python runs: the bootstrap script, the metadata and one release's files."""
    channels, catalog, version = _published(folder, version)
    release = folder.read(catalog.releases[version], Release)
    paths = {folder.channels_path, channels.catalog.path, "metadata/timestamp.json"}
    paths |= {f"metadata/{number + 1}.root.json" for number in range(folder.root.version)}
    paths |= {f"metadata/{r.version}.{r.type}.json" for r in (folder.snapshot, folder.targets)}
    for blob in filter(None, [catalog.releases[version], channels.installer]):
        lists = folder.read(blob, Release).wheels
        chosen = [lists[t] for t in lists if not platforms or t.rpartition("-")[0] in platforms]
        if not chosen:
            raise Failure(f"{version} was not published for that platform", f"it has {list(lists)}")
        wheels = [wheel for listed in chosen for wheel in folder.read(listed, list[Blob])]
        paths |= {file.path for file in [blob, *chosen, *wheels]}
    partial = output.with_name(f".{output.name}.partial")
    try:
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            installer = channels.installer or catalog.releases[version]
            archive.writestr("__main__.py", _bootstrap(folder, channels, installer))
            archive.writestr(documents.BUNDLED, json.dumps(version))
            for path in sorted(paths):
                archive.write(folder.path / path, path)
        flush(partial)
        partial.replace(output)
    finally:
        remove(partial)
    return release


def _commit(folder: Folder, channels: Channels, catalog: Catalog) -> None:
    channels.catalog = folder.add("catalog.json", catalog)
    channels.offers = documents.offers(catalog, channels.yanked)
    folder.commit(channels)
    if installer := channels.installer or ((step := _safest(channels)) and step.release):
        folder.write("install.py", _bootstrap(folder, channels, installer))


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


def _gather(
    home: Home, folder: Folder, request: Request, targets: list[str], notes: str
) -> Release:
    reader, lists = Reader(), {}
    resolved = resolve.for_targets(home, request, {t: _uv_options(t) for t in targets})
    for target, lock in resolved.items():
        notice(f"Storing {counted(len(lock.packages), 'wheel')} for {target}")
        files = [locks.file_of(package) for package in lock.packages]
        paths = [_wheel(home, folder, file) for file in files]
        reader.in_parallel(
            [
                functools.partial(_download, reader, file, path)
                for file, path in zip(files, paths, strict=True)
                if not path.exists()
            ]
        )
        lists[target] = folder.add("wheels.json", [folder.add_wheel(path) for path in paths])
    if len(versions := {lock.version for lock in resolved.values()}) > 1:
        raise Failure(f"the targets would get different versions: {versions}", "name one with ==")
    return Release(lock.app, str(Version(lock.version)), list(lock.extras), notes, lists)


def _wheel(home: Home, folder: Folder, file: dict[str, object]) -> Path:
    """Where the wheel is, or is to be downloaded to."""
    name = locks.filename(file) if file else "a dependency on a repository or a folder"
    if "path" in file and name.endswith(".whl"):
        return Path(str(file["path"]))
    sha256 = locks.sha256_of(file)
    if not (sha256 and name.endswith(".whl")):
        raise Failure(
            f"{name} is not a wheel with a known hash",
            "put its wheel in a folder, and name that folder in UV_FIND_LINKS",
        )
    stored = folder.path / Blob(name, sha256, 0).path
    if stored.exists() and cache.digest(stored) == sha256:
        return stored
    return cache.wheel_path(home, sha256, name)


def _download(reader: Reader, file: dict[str, object], path: Path) -> None:
    url = index_settings.with_credentials(str(file["url"]))
    reader.download(url, path, locks.sha256_of(file), MAX_WHEEL_BYTES, lambda _: None)


def _installer(
    home: Home, folder: Folder, channels: Channels, given: Request | None, targets: list[str]
) -> Blob:
    """The release of Moorage that the bootstrap script starts with."""
    targets = [t for t in targets if Version(t.rpartition("-")[2]) >= Version("3.11")]
    if not targets:
        raise Failure("Moorage itself needs Python 3.11 or later", "add one:  --python 3.12")
    known = channels.installer
    if known and not given and set(targets) <= folder.read(known, Release).wheels.keys():
        return known
    release = _gather(home, folder, given or Request(_own_source()), targets, "")
    if release.app != MOORAGE:
        raise Failure(f"--installer names {release.app}", "it must be a source of Moorage")
    return folder.add("release.json", release)


def _own_source() -> Source:
    from moorage_versions.sources.origin import own_source

    build = own_build()
    if wheel := build and next(build.glob("wheels/*.whl"), None):
        return parse(str(wheel)).source
    try:
        return own_source()
    except Failure as failure:
        raise Failure(failure.what, "name a source of Moorage with --installer") from None


def _targets(home: Home, folder: Folder, catalog: Catalog, wish: Publication) -> list[str]:
    if catalog.releases:
        newest = folder.read(catalog.releases[max(catalog.releases, key=Version)], Release)
        before = [target.rpartition("-")[::2] for target in newest.wheels]
    else:
        before = [(documents.own_platform(), interpreter.choose(home, None).version)]
    platforms = wish.platforms or [platform for platform, _ in before]
    pythons = wish.pythons or [python for _, python in before]
    for platform in set(platforms) - PLATFORMS.keys():
        raise Failure(f"{platform} is not a platform", f"choose from {', '.join(PLATFORMS)}")
    for python in (python for python in pythons if not re.fullmatch(r"3\.\d{1,2}", python)):
        raise Failure(f"{python} is not a Python version", "give one like 3.12")
    return sorted({"-".join(pair) for pair in itertools.product(platforms, pythons)})


def _uv_options(target: str) -> list[str]:
    platform, _, python = target.rpartition("-")
    return [f"--python-platform={PLATFORMS[platform]}", f"--python-version={python}"]


def _published(folder: Folder, version: str | None) -> tuple[Channels, Catalog, str]:
    if not (channels := folder.channels()):
        raise Failure(f"nothing is published in {folder.path}", "first:  moorage release publish")
    catalog = folder.read(channels.catalog, Catalog)
    version = version or (step.version if (step := _safest(channels)) else "0")
    if not (known := _known(catalog, version)):
        raise Failure(f"{version} is not published", f"these are: {', '.join(catalog.releases)}")
    return channels, catalog, known


def _known(catalog: Catalog, version: str) -> str | None:
    wanted = resolve.parse_version(version)
    return next((known for known in catalog.releases if Version(known) == wanted), None)


def _check_channel(channel: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", channel):
        raise Failure(f"{channel[:80]!r} cannot be a channel", "use letters, digits, . _ and -")
