"""Write a build's exact wheels as a lock that other platforms can use too.

uv resolves once more, for all platforms, held to the build's versions on this one.
"""

import contextlib
import os
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from packaging.version import Version

from moorage_launcher import FOLDER, PIN_FILE
from moorage_versions.base import urls
from moorage_versions.base.files import delete, make_folder, replace_file
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import is_build_id, version_of
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import (
    app_indexes,
    interpreter,
    other_pythons,
    pylock,
    python_tags,
    unbuilt,
    wheel_search,
)
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.spec import INDEX, RELEASES, Source
from moorage_versions.store import cache, choice, folder_pins
from moorage_versions.store.apps import App, base_of
from moorage_versions.store.folder_pins import Written
from moorage_versions.team.lock_format import Asked, Lock, LockedPlugin, Repository

_HEADER = "# Written by `moorage pin --lock`. `moorage sync` installs exactly this.\n"
_THIS_PLATFORM = "sys_platform", "platform_machine", "implementation_name", "python_version"


def lock(app: App, version: str | None, *, as_it_applies: bool, full_urls: bool) -> Written:
    """Killed midway, it leaves the old pin or the new one, with its own lock or none."""
    with cache.in_use_then_trimmed(app.home), app.lock():
        path, wanted, build = _what_to_lock(app, version, as_it_applies)
        folder_pins.edited(path, app.name, wanted)  # to refuse a damaged file early
        notice(f"Locking {app.name} {build}")
        document, copies = _document(app, build, path, full_urls)
        lock_path, text = folder_pins.lock_of(app, path), _HEADER + tomlkit.dumps(document)
        folder_pins.note_locked(app, tomllib.loads(text), build)
        folder_pins.register(app, path, build, build)
        with folder_pins.editing(app, path):
            pin_text = folder_pins.edited(path, app.name, wanted)
            for target, wheel in copies.items():
                make_folder(target.parent)
                replace_file(target, wheel.read_bytes())
            if not path.exists() or path.read_bytes() != pin_text:
                delete(lock_path)
                replace_file(path.resolve(), pin_text)
            replace_file(lock_path, text.encode())
            folder_pins.remove_wheels(app, path, but=copies)
    return Written(path, wanted, build, (lock_path.name, *[folder_pins.WHEELS] * bool(copies)))


def _what_to_lock(app: App, version: str | None, as_it_applies: bool) -> tuple[Path, str, str]:
    """The pin file, what it is to ask for, and the build. A build's id means nothing elsewhere."""
    path, request = Path.cwd() / PIN_FILE, None
    if not version and as_it_applies:
        request = choice.request_here(app)
    if request:
        path, version = Path(request.origin) if request.reason == FOLDER else path, request.wanted
    wanted = (version or app.active or "").strip().removeprefix("+")
    with contextlib.suppress(Failure):  # a lock that is broken or out of date is being replaced
        if request and not is_build_id(wanted):
            return path, wanted, choice.resolve(app, request).build
    build = choice.require(app, wanted)
    is_id = is_build_id(wanted) and version_of(build) != wanted
    return path, version_of(build) if is_id else wanted, build


def _document(
    app: App, build: str, pin: Path, full_urls: bool
) -> tuple[dict[str, Any], dict[Path, Path]]:
    """Also gives the wheels that must be copied, by where they go."""
    wheels, manifest = WheelList.of_build(app.versions / build), app.builds().get(build, {})
    if not (wheels and (base := base_of(manifest))):
        raise app.damaged(build)
    python, indexes = interpreter.choose(app.home, base), app_indexes.of(app).indexes
    source = Source.remembered_or_index(app.state(), app.name)
    cache.restore_wheels(app.home, app.versions / build)
    released = _released(app, source, wheels, python)
    names = {package["name"] for package in released}
    oldest = other_pythons.oldest_patch_level(app.versions / build, python)
    packages, placed = list(released), unbuilt.placed(app.versions / build, wheels)
    if any(package["name"] not in names for package in wheels.packages):
        resolved = _for_all_platforms(app, placed, source, wheels, python, oldest, indexes)
        packages += [package for package in resolved if package["name"] not in names]

    copies: dict[Path, Path] = {}
    typed = {app.name, *(plugin.name for plugin in wheels.plugins if plugin.source)}
    for package in packages:
        name, url = package["name"], package.get("archive", {}).get("url", "")
        is_private = not full_urls and name not in names
        if is_private and name in typed and urls.veiled(urls.public(url)) != urls.public(url):
            package["archive"] = _fetched(app, package["archive"], indexes)
        _make_portable(app, package, pin, indexes, copies)
        if is_private:
            _veil(package, indexes, is_of_an_index=not url or name in placed)
    repository = None
    if released:
        repository = Repository(urls.bare(source.location), source.fingerprint, source.channel)
    held = {package["name"] for package in wheels.packages}
    plugins = [p for p in wheels.plugins if p.requirement or p.name in held]
    listed = tuple(LockedPlugin(p.name, p.requirement, p.commands) for p in plugins)
    asked = Asked(app.name, python.version, wheels.extras, listed, repository)
    document = {
        "lock-version": "1.0",
        "created-by": "moorage",
        **({} if released else {"requires-python": f">={oldest}"}),
        "packages": sorted(packages, key=lambda package: package["name"]),
        "tool": {"moorage": msgspec.json.decode(msgspec.json.encode(asked))},
    }
    _hold_to_the_build(folder_pins.lock_of(app, pin), document, wheels, python)
    return document, copies


def _released(app: App, source: Source, wheels: WheelList, python: Interpreter) -> list[Package]:
    """The publisher has chosen the wheels for each platform already."""
    if not source.is_signed:
        return []
    from moorage_versions.sources import signed

    signed.download(
        app.home, signed.offer(app.home, source, python, Version(wheels.version)).signed
    )
    return (
        signed.for_all_targets(app.home, source, wheels.version) if source.kind == RELEASES else []
    )


def _for_all_platforms(
    app: App,
    placed: Collection[str],
    source: Source,
    wheels: WheelList,
    python: Interpreter,
    oldest: str,
    indexes: Indexes,
) -> list[Package]:
    facts: dict[str, Any] = dict(python_tags.environment(python))
    here = " and ".join(f"{key} == '{facts[key]}'" for key in _THIS_PLATFORM)
    named = {p.name: Source.from_state(p.source) for p in wheels.plugins if p.source}
    named[app.name] = source._replace(extras=wheels.extras)
    lines = [plugin.requirement for plugin in wheels.plugins if plugin.requirement]
    markers = {plugin.name: f" ; {plugin.marker}" for plugin in wheels.plugins if plugin.marker}
    for package in wheels.packages:
        name, file = package["name"], pylock.file_of(package)
        own = named.get(name, Source(INDEX, name))
        if name in placed or (file and (own.kind != INDEX or _is_only_here(app, file))):
            url = pylock.url_of(package)
            lines.append(f"{name}{own.extras_text} @ {url}{markers.get(name, '')}")
        elif file:
            marker = "" if name == app.name else f" ; {here}"
            lines.append(f"{name}{own.extras_text}=={package['version']}{marker}")
    versions = {p["name"]: p["version"] for p in wheels.packages if "version" in p}
    shown = Source("", f"{app.name} {wheels.version} on all platforms")
    wanted = wheel_search.Wanted(
        app.name, lines[0], shown, python, tuple(lines[1:]), wheels.exclude_newer, versions
    )
    options = "--universal", f"--python-version={oldest}"
    return wheel_search.list_files(app.home, wanted, indexes, *options)


def _is_only_here(app: App, file: dict[str, Any]) -> bool:
    return Path(file.get("path", "")).is_relative_to(app.home.cache)


def _make_portable(
    app: App, package: Package, pin: Path, indexes: Indexes, copies: dict[Path, Path]
) -> None:
    """Every file gets a hash, and loses any login and any path into the home."""
    if "directory" in package:
        raise Failure(f"cannot lock {package['name']}: it is a folder, which has no hash")
    package.pop("index", None)
    if "vcs" in package:
        package["vcs"]["url"] = urls.public(package["vcs"]["url"])
    if "archive" in package and pylock.filename(package["archive"]).endswith(".whl"):
        package["wheels"] = [package.pop("archive")]
    for file in _files(package):
        file.pop("upload-time", None)
        if file.get("url", "").startswith("file:"):
            file["path"] = urls.path_of(file.pop("url"))
        file["hashes"] = {"sha256": pylock.sha256_of(file) or _sha256(app, file, indexes)}
        if "path" not in file:
            file["url"] = urls.public(file["url"])
            continue
        file.pop("url", None)
        path = Path(os.path.abspath(file["path"]))
        if _is_only_here(app, {"path": path}):
            copies[copy := folder_pins.wheel_folder(app, pin) / path.name] = path
            path = copy
        folder = pin.parent.resolve()
        file["path"] = (
            path.relative_to(folder) if path.is_relative_to(folder) else path
        ).as_posix()


def _veil(package: Package, indexes: Indexes, *, is_of_an_index: bool) -> None:
    """An index's path may hold a key. `sync` finds such a file by its hash, and no other."""
    servers = [urls.server_of(index.url) for index in indexes.all]
    for file in _files(package):
        if "url" in file and (is_of_an_index or urls.server_of(file["url"]) in servers):
            file["url"] = urls.veiled(file["url"])


def _fetched(app: App, file: dict[str, Any], indexes: Indexes) -> dict[str, Any]:
    """No index need have a wheel that the user named by its URL, so the lock gets a copy."""
    with cache.scratch(app.home) as folder:
        Reader(logins=indexes).save(file["url"], folder / pylock.filename(file))
        path, sha256 = cache.add_wheel(app.home, folder / pylock.filename(file))
    return {"path": str(path), "hashes": {"sha256": sha256}}


def _files(package: Package) -> list[dict[str, Any]]:
    return [*package.get("wheels", []), *(package[k] for k in ("sdist", "archive") if k in package)]


def _sha256(app: App, file: dict[str, Any], indexes: Indexes) -> str:
    if "path" in file:
        return cache.digest(Path(file["path"]))
    with cache.scratch(app.home) as folder:
        Reader(logins=indexes).save(file["url"], folder / "file")
        return cache.digest(folder / "file")


def _hold_to_the_build(
    path: Path, document: dict[str, Any], wheels: WheelList, python: Interpreter
) -> None:
    """A release may have gained a wheel that would now be preferred here. That one is left out."""
    built = {package["name"]: package for package in wheels.packages}
    while True:
        chosen = {p["name"]: p for p in Lock.of(path, document, wheels.app).packages_for(python)}
        names = sorted(built.keys() | chosen.keys())
        if not (name := next((n for n in names if not _is_alike(built.get(n), chosen.get(n))), "")):
            return
        other = pylock.file_of(chosen.get(name, {})).get("hashes")
        lists = (package.get("wheels", []) for package in document["packages"])
        files = next((fs for fs in lists if fs[1:] and other in [f["hashes"] for f in fs]), None)
        if not files or name not in built:
            raise Failure(
                f"cannot lock this build: its sources no longer give the same {name}",
                f"build what they have now:  moorage install {wheels.app}=={wheels.version}",
            )
        files[:] = [file for file in files if file["hashes"] != other]


def _is_alike(built: Package | None, chosen: Package | None) -> bool:
    if not (built and chosen):
        return False
    ours, theirs = pylock.file_of(built), pylock.file_of(chosen)
    if not (ours and theirs):
        return bool(built.get("vcs", {}).get("commit-id") == chosen.get("vcs", {}).get("commit-id"))
    if pylock.sha256_of(ours):
        return pylock.sha256_of(ours) == pylock.sha256_of(theirs)
    return pylock.filename(ours) == pylock.filename(theirs)
