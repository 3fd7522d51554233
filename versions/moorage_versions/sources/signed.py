"""From a release repository or a bundle to an exact list of wheels."""

import functools
import os
import sys
from pathlib import Path

import typer
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Release
from moorage_versions.releases.reader import Reader
from moorage_versions.releases.repository import Repository
from moorage_versions.sources import release_choice, shipped_python
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer, Package, Signed, WheelList
from moorage_versions.sources.spec import BUNDLE, Source
from moorage_versions.store import cache, news, signed_pythons
from moorage_versions.store.apps import App


def offer(home: Home, source: Source, python: Interpreter, wanted: Version | None) -> Offer:
    notice(f"Checking {source}")
    is_bundle = source.kind == BUNDLE
    repository = Repository(home, source.location, source.fingerprint, is_bundle=is_bundle)
    app = App.named(home, repository.channels.app)
    try:
        if source.installer and app.name != MOORAGE:
            chosen = release_choice.of_moorage(app, repository, source, python)
        else:
            chosen = release_choice.of_the_app(app, repository, source, python, wanted)
    except Failure:
        # No update follows to pass the yanks on, and whoever is stuck on one needs them most.
        if (
            not source.installer
            and release_choice.known_source(app).fingerprint == repository.fingerprint
        ):
            news.record_yanked(app, repository.channels.yanked)
            for version in repository.channels.yanked:
                if warning := news.yank_warning(app, version):
                    notice(warning)
        raise
    release, platform = chosen.release, documents.own_platform()
    blobs = repository.read(
        release.wheels[str(release.target_for(platform, python.release))], list[Blob]
    )
    shipped, packages = release.pythons.get(platform), [_package(home, wheel) for wheel in blobs]
    wheels = WheelList(release.app, tuple(release.extras), packages)
    return Offer(
        wheels._replace(python=signed_pythons.name_of(shipped.archive.sha256))
        if shipped
        else wheels,
        source._replace(fingerprint=repository.fingerprint),
        chosen.remarks,
        release.notes,
        {} if source.installer else repository.channels.yanked,
        Signed(repository.reader, blobs, shipped, release.carried),
        {"serial": chosen.serial} if chosen.serial else {},
        held_back=chosen.held_back,
        python_needed=chosen.python_needed,
        python=shipped_python.expected(home, shipped) if shipped else None,
    )


def for_all_targets(home: Home, source: Source, version: str) -> list[Package]:
    """A release as pylock packages, each marked with the targets that it was published for."""
    repository = Repository(home, source.location, source.fingerprint, is_bundle=False)
    release = repository.read(release_choice.by_version(repository, version), Release)
    files: dict[tuple[str, str], dict[str, dict[str, object]]] = {}
    markers: dict[tuple[str, str], dict[str, None]] = {}
    for target, listed in release.wheels.items():
        for wheel in repository.read(listed, list[Blob]):
            package = _package(home, wheel)
            key = package["name"], package["version"]
            place = f"{source.location}/{repository.reader.name_of(wheel.path)}"
            file = {"url" if "://" in place else "path": place, "hashes": {"sha256": wheel.sha256}}
            file |= {"name": wheel.name} if repository.reader.is_flat else {}
            files.setdefault(key, {})[wheel.name] = file | {"size": wheel.size}
            markers.setdefault(key, {})[f"({documents.marker_of(target)})"] = None
    return [
        {"name": key[0], "version": key[1], "marker": " or ".join(markers[key])}
        | {"wheels": list(files[key].values())}
        for key in files
    ]


def _package(home: Home, wheel: Blob) -> Package:
    try:
        name, version, *_ = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename:
        raise Failure(f"the release lists {wheel.name}, which is no wheel") from None
    path = str(cache.wheel_path(home, wheel.sha256, wheel.name))
    file = {"path": path, "size": wheel.size, "hashes": {"sha256": wheel.sha256}}
    return {"name": name, "version": str(version), "wheels": [file]}


def download(home: Home, release: Signed | None) -> None:
    """Bring the wheels that the cache lacks into it."""
    assert release
    _fetch(home, release.reader, release.wheels, "")


def python_of(home: Home, release: Signed) -> Interpreter:
    """The one that the release brings. It is downloaded unless the home has it."""
    python = release.python
    assert python
    if found := shipped_python.installed(home, python):
        return found
    _fetch(home, release.reader, [python.archive], f"Python {python.release}")
    archive = cache.wheel_path(home, python.archive.sha256, python.archive.name)
    return shipped_python.install(home, python, archive)


def _fetch(home: Home, reader: Reader, files: list[Blob], what: str) -> None:
    def place(file: Blob) -> Path:
        return cache.wheel_path(home, file.sha256, file.name)

    # The bootstrap script has fetched some already, and names their folder here.
    for folder in filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")):
        for file in files:
            if not place(file).exists() and os.path.isfile(Path(folder, file.name)):
                cache.add_wheel(home, Path(folder, file.name))
    missing = [file for file in files if not place(file).exists()]
    if total := sum(file.size for file in missing):
        notice(f"Downloading {what or counted(len(missing), 'wheel')}, {total / 1000:,.0f} kB")
    is_shown, done = total and sys.stderr.isatty(), dict.fromkeys((w.sha256 for w in files), 0)
    with typer.progressbar(length=total, file=sys.stderr, hidden=not is_shown) as bar:

        def advance(file: Blob, reached: int) -> None:
            bar.update(reached - done[file.sha256])
            done[file.sha256] = reached

        def fetch(file: Blob) -> None:
            report = functools.partial(advance, file)
            reader.download(file.path, place(file), file.sha256, file.size, report)

        reader.in_parallel(fetch, sorted(files, key=lambda file: -file.size))
