"""One file that installs a release with no network: `install.sh`, then a zip that Python runs."""

import json
import zipfile
from pathlib import Path

from moorage_versions.base.files import flush, replace_file, replacing
from moorage_versions.base.messages import Failure, notice
from moorage_versions.publish import bootstrap, catalog, pruning
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.targets import Target
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Release


def write(folder: Folder, version: str | None, platforms: list[str], output: Path) -> Release:
    channels, listed, version = catalog.published(folder, version)
    release = folder.read(listed.releases[version], Release)
    if version in channels.yanked:
        reason = f": {channels.yanked[version]}" if channels.yanked[version] else ""
        notice(f"warning: {version} is yanked{reason}\n  its users are warned at each start")
    for platform in (platform for platform in platforms if not release.pythons_for(platform)):
        raise Failure(
            f"{version} was not published for {platform}", f"it has {', '.join(release.wheels)}"
        )
    paths = {folder.channels_path, channels.catalog.path, documents.TIMESTAMP}
    paths |= {f"metadata/{number + 1}.root.json" for number in range(folder.root.version)}
    paths |= {f"metadata/{r.version}.{r.type}.json" for r in (folder.snapshot, folder.targets)}
    chosen = set(platforms) or {Target.parse(target).platform for target in release.wheels}
    for blob in filter(None, [listed.releases[version], bootstrap.installer_of(channels, release)]):
        paths |= pruning.files_of(folder, blob, chosen)
    installers = {
        platform: installer
        for platform, installer in bootstrap.installers_of(folder, channels, [release]).items()
        if platform in chosen
    }
    python, offsets = bootstrap.for_python(folder, channels, installers), dict[str, int]()

    def script() -> bytes:
        return bootstrap.for_a_shell(folder, channels, installers, python, offsets).encode()

    beside, powershell = output.with_suffix(".ps1"), b""
    if bootstrap.has_windows(installers):  # which runs no file that is also a zip
        text = bootstrap.for_powershell(folder, channels, installers, python, is_bundle=True)
        powershell = text.encode()
        if beside.exists() and _heading(beside) != text.splitlines()[0]:
            raise Failure(
                f"the bundle's script for Windows would replace {beside}",
                "give the bundle another name",
            )
    with replacing(output) as partial:
        with open(partial, "wb") as file:
            file.write(script())
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                archive.writestr("__main__.py", python)
                archive.writestr(documents.BUNDLED, json.dumps(version))
                for path in sorted(paths):
                    archive.write(source := folder.file(path), folder.name_of(path))
                    offsets[path] = file.tell() - source.stat().st_size  # it is not compressed
            file.seek(0)
            file.write(script())
        flush(partial)
    if powershell:
        replace_file(beside, powershell)
    return release


def _heading(script: Path) -> str:
    return script.read_text("utf-8", "replace").partition("\n")[0]
