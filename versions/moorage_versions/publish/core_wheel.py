"""Write the wheel of `moorage-core` from the running Moorage, be that the core or the whole.

So any publisher has one to put into a repository. The same code gives the same bytes.
"""

import hashlib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

import moorage_launcher
import moorage_versions
from moorage_versions.base.names import CORE
from moorage_versions.sources.origin import own_distribution
from moorage_versions.store import records

LIBRARIES = (
    "distlib httpx msgspec packaging platformdirs psutil securesystemslib tomlkit truststore tuf "
    "typer uv"
)
FOR_PUBLISHING = "cryptography"

_DESCRIPTION = """\
This is the core of Moorage. The whole of it is:
  {summary}
To get that, name its wheel or its git URL:  moorage setup --from SOURCE
"""


def write(folder: Path) -> Path:
    stem = f"{CORE.replace('-', '_')}-{moorage_versions.__version__}"
    launcher = Path(moorage_launcher.__file__).parent
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for package in (launcher.with_name("moorage"), launcher, Path(moorage_versions.__path__[0]))
        for path in sorted(package.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }
    about = {
        "METADATA": _metadata(),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: moorage\nRoot-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nmoorage = moorage_versions.cli.entry:main\n",
    }
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    rows = [f"{n},{records.as_text(hashlib.sha256(c))},{len(c)}\n" for n, c in files.items()]
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join([*rows, f"{record},,\n"]).encode()
    with zipfile.ZipFile(wheel := folder / f"{stem}-py3-none-any.whl", "w") as archive:
        for name, content in files.items():
            (entry := zipfile.ZipInfo(name)).external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def _metadata() -> str:
    own = own_distribution()
    if own.name == CORE:
        return own.read_text("METADATA") or ""
    needs = []
    for need in map(Requirement, own.requires or ()):
        if need.name in LIBRARIES.split():
            needs.append(str(need))
        elif need.name == FOR_PUBLISHING:
            marker = f" and ({need.marker})" if need.marker else ""
            needs.append(f"{need.name}{need.specifier}; extra == 'publish'{marker}")
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {CORE}",
        f"Version: {moorage_versions.__version__}",
        "Summary: An installer that can update a Python program while it runs",
        f"Requires-Python: {own.metadata['Requires-Python']}",
        "Provides-Extra: publish",
        *(f"Requires-Dist: {need}" for need in needs),
    ]
    return "\n".join([*lines, "", _DESCRIPTION.format(summary=own.metadata["Summary"])])
