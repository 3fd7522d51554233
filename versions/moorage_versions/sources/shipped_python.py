"""Have uv unpack the Python that a release brings."""

import json
import subprocess
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import make_folder, remove, replace_file
from moorage_versions.base.home import Home, uv_binary, without_uv_variables
from moorage_versions.base.messages import Failure
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Python
from moorage_versions.sources import interpreter, python_downloads, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.store import cache, signed_pythons


def expected(home: Home, python: Python) -> Interpreter:
    """As far as it is known before the download: enough to compare builds, but not to make one."""
    key = documents.uv_key(python.release, documents.own_platform())
    prefix = signed_pythons.folder(home, python.archive.sha256) / key
    path = system.base_python_in(prefix, python.version)
    return Interpreter(str(path), python.version, "", "", python.release)


def installed(home: Home, python: Python) -> Interpreter | None:
    path = Path(expected(home, python).path)
    is_whole = (
        signed_pythons.folder(home, python.archive.sha256) / signed_pythons.COMPLETE
    ).exists()
    return (
        interpreter.choose(home, str(path)) if is_whole and interpreter.version_at(path) else None
    )


def install(home: Home, python: Python, archive: Path) -> Interpreter:
    """The caller has the cache in use until a build is made on it, or it may be removed."""
    folder = signed_pythons.folder(home, python.archive.sha256)
    with python_downloads.lock(home):
        if found := installed(home, python):
            return found
        remove(folder / signed_pythons.COMPLETE)
        remove(folder)
        make_folder(folder)
        _unpack(home, python, archive, folder)
        system.flush_tree(folder)
        replace_file(folder / signed_pythons.COMPLETE, b"")
    if not (found := installed(home, python)):
        raise Failure(
            f"the release's Python {python.release} does not run on this machine",
            "tell the publisher which system this is",
        )
    return found


def _unpack(home: Home, python: Python, archive: Path, folder: Path) -> None:
    """uv also corrects the paths in it. The user's settings are for Pythons from elsewhere."""
    download = python.for_uv(documents.own_platform(), archive.as_uri())
    with cache.scratch(home) as scratch:
        (listed := scratch / "downloads.json").write_text(json.dumps({"only": download}))
        words = [
            "python",
            "install",
            "--no-config",
            "--no-bin",
            "--no-registry",
            "--offline",
            "--color=never",
        ]
        words += [f"--cache-dir={scratch}", f"--install-dir={folder}"]
        words += [f"--python-downloads-json-url={listed}"]
        words += [documents.uv_key(python.release, documents.own_platform())]
        done = subprocess.run(
            [uv_binary(), *words],
            env=without_uv_variables(),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        raise uv.UvFailure(f"unpack Python {python.release}", done.stderr)
