"""The scripts that a new machine begins with. Each has the hashes of all that it runs.

`install.py` starts the Moorage that the repository carries. `install.sh` and `install.ps1` only
get it a Python.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.version import Version

from moorage_versions.base.names import MOORAGE, app_of
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.targets import Target
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Channels, Release, Step

Installers = Mapping[str, Release]  # of Moorage, by platform


def write(folder: Folder, channels: Channels) -> None:
    releases = [folder.read(step.release, Release) for step in _by_safety(channels)]
    if installers := installers_of(folder, channels, releases):
        python = for_python(folder, channels, installers)
        shell = for_a_shell(folder, channels, installers, python)
        scripts = {"install.py": python, "install.sh": shell}
        if has_windows(installers):
            scripts["install.ps1"] = for_powershell(folder, channels, installers, python)
        for name, text in scripts.items():
            if not (folder.has(name) and folder.file(name).read_bytes() == text.encode()):
                folder.write(name, text.encode())


def safest(channels: Channels) -> Step | None:
    return next(iter(_by_safety(channels)), None)


def _by_safety(channels: Channels) -> list[Step]:
    """What everyone on the default channel has comes first."""
    names = dict.fromkeys([documents.DEFAULT_CHANNEL, *channels.offers])
    return [step for name in names for step in reversed(channels.offers.get(name, []))]


def installers_of(folder: Folder, channels: Channels, releases: Iterable[Release]) -> Installers:
    """For each platform, that of the first release which has it."""
    found: dict[str, Release] = {}
    for release in releases:
        blob = installer_of(channels, release)
        installer = folder.read(blob, Release) if blob else release
        for target in installer.wheels:
            found.setdefault(Target.parse(target).platform, installer)
    return found


def installer_of(channels: Channels, release: Release) -> Blob | None:
    """None for a release of Moorage itself."""
    return release.carried.release if release.carried else channels.installer


def for_python(folder: Folder, channels: Channels, installers: Installers) -> str:
    numbers: dict[tuple[str, str, str, int], int] = {}  # since most wheels serve every target

    def number(blob: Blob) -> int:
        row = blob.name, folder.name_of(blob.path), blob.sha256, blob.size
        return numbers.setdefault(row, len(numbers))

    platforms = {
        platform: {
            "python": number(r.pythons[platform].archive) if platform in r.pythons else None,
            "wheels": {v: list(map(number, ws)) for v, ws in _wheels(folder, r, platform).items()},
        }
        for platform, r in installers.items()
    }
    facts: dict[str, object] = {"APP": channels.app, "IS_MOORAGE": app_of(channels.app) == MOORAGE}
    facts |= {"URL": folder.choices.url, "FINGERPRINT": folder.fingerprint}
    lines = [f"{name} = {value!a}" for name, value in (facts | {"PLATFORMS": platforms}).items()]
    lines += ["FILES = [", *(f"    {row!a}," for row in numbers), "]"]
    return _filled("install.py.in", FACTS="\n".join(lines))


def for_a_shell(
    folder: Folder,
    channels: Channels,
    installers: Installers,
    python: str,
    offsets: Mapping[str, int] | None = None,
) -> str:
    """In a bundle, `offsets` says where each Python begins. They do not alter the length."""
    cases = []
    for platform, release in installers.items():
        if has_windows([platform]):
            continue
        lines = []
        if shipped := release.pythons.get(platform):
            archive = shipped.archive
            lines.append(f"archive={shlex.quote(archive.name)} version={shipped.version}")
            if offsets is None:
                wheels = _wheels(folder, release, platform)[shipped.version]
                rows = ([b.sha256, b.name, folder.name_of(b.path)] for b in [archive, *wheels])
                lines += (f"get {shlex.join(row)}" for row in rows)
            else:
                place = f"{offsets.get(archive.path, 0):15} {archive.size}"
                lines.append(f"cut_out {shlex.join([archive.sha256, archive.name])} {place}")
        cases += [f"    {platform})", *(f"        {line}" for line in lines), "        ;;"]
    source = shlex.quote(folder.choices.url) if offsets is None else "$0"
    facts = f"app={shlex.quote(channels.app)}\nfingerprint={folder.fingerprint}\nsource={source}"
    facts += f"\nplatforms={shlex.quote(', '.join(installers))}"
    return _filled("install.sh.in", FACTS=facts, PLATFORMS="\n".join(cases), PYTHON=python.rstrip())


def has_windows(platforms: Iterable[str]) -> bool:
    return any(platform.startswith("windows-") for platform in platforms)


def for_powershell(
    folder: Folder,
    channels: Channels,
    installers: Installers,
    python: str,
    *,
    is_bundle: bool = False,
) -> str:
    """Its facts are JSON in ASCII, so that neither a code page nor a quote can change them."""

    def file(blob: Blob) -> dict[str, str]:
        return {"name": blob.name, "path": folder.name_of(blob.path), "sha256": blob.sha256}

    platforms: dict[str, dict[str, object]] = {}
    for platform, release in installers.items():
        if has_windows([platform]):
            wheels = _wheels(folder, release, platform)
            version = max(wheels, key=Version)
            offered = platforms[platform] = {"key": documents.uv_key(version, platform)}
            offered["uv"] = next((file(w) for w in wheels[version] if w.name[:3] == "uv-"), None)
            if shipped := release.pythons.get(platform):
                offered |= {
                    "python": file(shipped.archive),
                    "download": shipped.for_uv(platform, ""),
                }
    facts = {
        "app": channels.app,
        "fingerprint": folder.fingerprint,
        "source": "" if is_bundle else folder.choices.url,
        "is_beside_a_bundle": is_bundle,
        "published": ", ".join(installers),
        "platforms": platforms,
    }
    return _filled("install.ps1.in", FACTS=json.dumps(facts, indent=1), PYTHON=python.rstrip())


def _wheels(folder: Folder, release: Release, platform: str) -> dict[str, list[Blob]]:
    """By version of Python."""
    shipped = release.pythons.get(platform)
    return {
        target.python: folder.read(release.wheels[str(target)], list[Blob])
        for target in map(Target.parse, release.wheels)
        if target.platform == platform and (not shipped or shipped.version == target.python)
    }


def _filled(template: str, **parts: str) -> str:
    text = Path(__file__).with_name(template).read_text("utf-8")
    return re.sub("@([A-Z]+)@", lambda hole: parts[hole[1]], text)
