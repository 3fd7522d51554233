"""Write real wheels: small programs for the store to manage, and variants of Moorage itself."""

import base64
import hashlib
import re
import tempfile
import tomllib
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def write(
    folder,
    name,
    version,
    files,
    *,
    commands=None,
    windowed=None,
    requires=(),
    metadata="",
    tag="py3-none-any",
):
    """`files` maps paths to text or bytes. Those under `<name>-<version>.data/scripts` can run."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    headers = [f"Requires-Dist: {requirement}\n" for requirement in requires]
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join([*headers, metadata]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    for section, listed in {"console_scripts": commands, "gui_scripts": windowed}.items():
        if listed:
            lines = "".join(f"{command} = {target}\n" for command, target in listed.items())
            points = f"{info}/entry_points.txt"
            files[points] = files.get(points, "") + f"[{section}]\n{lines}"
    path = Path(folder, f"{stem}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    record = ""
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (0o100755 if ".data/scripts/" in member else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{member},sha256={digest},{len(data)}\n"
        archive.writestr(zipfile.ZipInfo(f"{info}/RECORD"), f"{record}{info}/RECORD,,\n")
    return path


def moorage(folder, version, edits=None, checkout=CHECKOUT):
    """The checkout's code as `version`. `edits` maps a path in the wheel to (old, new) text."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    files = {}
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        for path in sorted((checkout / package).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to((checkout / package).parent).as_posix()] = path.read_bytes()
    _edit(files, project["tool"]["hatch"]["version"]["path"].partition("/")[2], version, edits)
    return write(
        folder,
        "moorage",
        version,
        files,
        commands=project["project"]["scripts"],
        requires=project["project"]["dependencies"],
        metadata="Summary: {description}\nRequires-Python: {requires-python}\n".format_map(
            project["project"]
        ),
    )


def core(folder, version, edits=None):
    """The checkout's `moorage-core` as `version`."""
    from moorage_versions.publish import core_wheel

    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(core_wheel.write(Path(scratch))) as archive,
    ):
        files = {name: archive.read(name) for name in archive.namelist()}
    about = {Path(n).name: files.pop(n).decode() for n in list(files) if ".dist-info/" in n}
    _edit(files, "moorage_versions/__init__.py", version, edits)
    commands = dict([about["entry_points.txt"].splitlines()[1].split(" = ")])
    rest = about["METADATA"].split("\n", 3)[3]
    return write(folder, "moorage-core", version, files, commands=commands, metadata=rest)


def _edit(files, stamped, version, edits):
    files[stamped] = re.sub(rb'(?<=__version__ = ")[^"]+', version.encode(), files[stamped])
    for member, (old, new) in (edits or {}).items():
        assert old.encode() in files[member], f"{old!r} is not in {member}"
        files[member] = files[member].replace(old.encode(), new.encode(), 1)
