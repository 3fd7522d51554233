"""A local mirror of uv's Python downloads. conda-forge's builds stand in: they can be moved."""

import hashlib
import json
import platform
import re
import subprocess
import tarfile
from urllib.parse import quote

from support import places, system
from support.servers import Files

RELEASES = "https://github.com/astral-sh/python-build-standalone/releases/download"
HERE = ("windows", "x86_64", "none") if places.IS_WINDOWS else ("linux", platform.machine(), "gnu")
LEFT_OUT = re.compile(
    r"__pycache__|/(test|config-3.*|site-packages/.*|idlelib|_test.*|_tkinter.*)$"
)


class Mirror(Files):
    """`offer` adds a Python. A machine that has `env` fetches from here."""

    def __init__(self, machine):
        super().__init__((machine.shared or machine.root) / "pythons")
        self.downloads, self.listed_in = {}, machine.root / "downloads.json"
        self.env = {"UV_PYTHON_DOWNLOADS": "automatic", "UV_PYTHON_INSTALL_MIRROR": self.url}
        self.env["UV_PYTHON_DOWNLOADS_JSON_URL"] = str(self.listed_in)

    def offer(self, version, where=HERE):
        """Gives its whole version."""
        prefix = system.prepared(f"{'windows-' * places.IS_WINDOWS}python{version}")
        python = prefix / ("python.exe" if places.IS_WINDOWS else "bin/python")
        release = subprocess.check_output([python, "-V"], text=True).split()[1]
        archive = self.folder / "1" / f"cpython-{release}+1-install_only.tar.gz"
        archive.parent.mkdir(parents=True, exist_ok=True)
        with places.in_turn(self.folder / f"{version}.lock"):
            if not archive.exists():
                pack = _pack_for_windows if places.IS_WINDOWS else _pack
                pack(prefix, version, self.folder / f"{version}.part").rename(archive)
        numbers = zip(["major", "minor", "patch"], map(int, release.split(".")), strict=True)
        self.downloads["-".join([release, *where])] = {
            "name": "cpython",
            "os": where[0],
            "arch": {"family": where[1]},
            "libc": where[2],
            **dict(numbers),
            "url": f"{RELEASES}/1/{quote(archive.name)}",
            "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
        }
        self.listed_in.write_text(json.dumps(self.downloads))
        return release


def _pack(prefix, version, path):
    python, library = prefix / f"bin/python{version}", prefix / f"lib/python{version}"
    native = [n for n in [python, *library.glob("lib-dynload/*.so")] if not LEFT_OUT.search(str(n))]
    linked = subprocess.check_output(["ldd", *native], text=True)
    names = set(re.findall(rf"(\S+) => {re.escape(str(prefix))}/", linked))
    stripped = path.with_suffix(".python")
    subprocess.run([system.program("strip"), "-o", stripped, python], check=True)
    with tarfile.open(path, "w:gz", compresslevel=6, dereference=True) as tar:
        tar.add(stripped, f"python/bin/{python.name}")
        for part in [library, *(prefix / "lib" / name for name in sorted(names))]:
            tar.add(
                part,
                f"python/lib/{part.name}",
                filter=_unless_left_out,
            )
        for name in "python", "python3":
            link = tarfile.TarInfo(f"python/bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, python.name
            tar.addfile(link)
    return path


def _pack_for_windows(prefix, version, path):
    parts = [*prefix.glob("python*.exe"), *prefix.glob("*.dll"), prefix / "DLLs", prefix / "Lib"]
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for part in parts:
            tar.add(part, f"python/{part.name}", filter=_unless_left_out)
        for library in prefix.glob("Library/bin/*.dll"):
            tar.add(library, f"python/DLLs/{library.name}")
    return path


def _unless_left_out(entry):
    return None if LEFT_OUT.search(entry.name) or entry.name.endswith(".pdb") else entry
