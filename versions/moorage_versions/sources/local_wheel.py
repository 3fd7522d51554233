"""Get the app's own wheel from a file, a folder or a git repository."""

import os
import subprocess
from pathlib import Path

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice, without_passwords
from moorage_versions.sources import index_settings, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.spec import GIT, WHEEL, Source
from moorage_versions.store import cache


def fetch(home: Home, source: Source, python: Interpreter, version: str | None) -> Path:
    """The wheel, in the cache. In git, a `version` is looked for among the tags."""
    if source.kind != GIT and not os.path.exists(source.location):
        raise Failure(f"{source.location} does not exist", "name another source with --from")
    if source.kind == WHEEL:
        return cache.add_wheel(home, Path(source.location))[0]
    with cache.scratch(home) as scratch:
        project = _clone(source, scratch, version) if source.kind == GIT else Path(source.location)
        if project.is_dir() and not {"pyproject.toml", "setup.py"} & set(os.listdir(project)):
            raise Failure(
                f"{source} is not a Python project: it has no pyproject.toml or setup.py",
                "name the folder that has one",
            )
        notice(f"Making a wheel of {source}")
        arguments = ["build", "--wheel", "--python", python.path, "--out-dir", scratch / "dist"]
        uv.run(home, f"make a wheel of {source}", *arguments, project, cache="build")
        return cache.add_wheel(home, next((scratch / "dist").glob("*.whl")))[0]


def _clone(source: Source, scratch: Path, version: str | None) -> Path:
    notice(f"Cloning {source}")
    clone = scratch / "clone"
    # All commits and tags, since many projects take their version number from them.
    _git(
        source,
        scratch,
        "clone",
        "--filter=blob:none",
        "--no-checkout",
        "--",
        source.location,
        "clone",
    )
    tags = _git(source, clone, "tag").split() if version else []
    ref = next((tag for tag in tags if tag.removeprefix("v") == version), source.ref or "HEAD")
    if ref.startswith("refs/"):
        _git(source, clone, "fetch", "origin", ref)
        ref = "FETCH_HEAD"
    _git(source, clone, "checkout", ref, "--")
    if (clone / ".gitmodules").exists():
        _git(source, clone, "submodule", "update", "--init", "--recursive")
    return clone / source.subdirectory


def _git(source: Source, folder: Path, *arguments: str) -> str:
    environment = index_settings.network_environment()
    if "SSL_CERT_FILE" in environment:
        environment.setdefault("GIT_SSL_CAINFO", environment["SSL_CERT_FILE"])
    for key in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE":  # set when a git hook runs us
        environment.pop(key, None)
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, capture_output=True, errors="replace"
        )
    except FileNotFoundError:
        raise Failure(f"cannot fetch {source}: git is not installed", "install git") from None
    if done.returncode:
        said = without_passwords(done.stderr).strip().splitlines()[-10:]
        advice = "check the URL, the ref and your access"
        raise Failure(f"cannot fetch {source}: git says", *(f"| {line}" for line in said), advice)
    return done.stdout
