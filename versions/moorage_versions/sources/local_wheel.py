"""Get the app's own wheel from a file, a URL, a folder or a git repository."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from moorage_versions.base import network_settings, urls
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.base.network import Network
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import child_settings, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.spec import GIT, SDIST, WHEEL, Source
from moorage_versions.store import cache

SHORTEST_TOKEN = 20  # a shorter user name with no password is a name, and git may ask for the rest
_GIT_HELPER = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$MOORAGE_GIT_USER" "$MOORAGE_GIT_KEY"; }; f"""
)


def url_of(
    home: Home, source: Source, python: Interpreter, version: str | None, indexes: Indexes
) -> str:
    """Of the wheel, which is mostly in the cache. In git, a `version` is sought among the tags."""
    is_remote = source.kind == GIT or "://" in source.location
    if not is_remote and not os.path.exists(source.location):
        raise Failure(f"{source.location} does not exist", "check the path, or name another source")
    # uv would write a password into the list of wheels, so it never sees such a URL.
    if source.kind == WHEEL and is_remote and not pylock.holds_a_key(source.location):
        return source.location
    with cache.scratch(home) as scratch:
        scratch.chmod(0o700)
        found = Path(source.location)
        if source.kind == GIT:
            found = _clone(home, source, scratch, version)
        elif source.kind in (WHEEL, SDIST) and is_remote:
            found = _download(source, scratch, indexes)
        if source.kind != WHEEL:
            found = _build(home, source, python, found, scratch / "dist", indexes)
        return cache.add_wheel(home, found)[0].as_uri()


def name_and_version(url: str, source: Source) -> tuple[str, Version]:
    try:
        return parse_wheel_filename(pylock.filename({"url": url}))[:2]
    except InvalidWheelFilename:
        raise Failure(
            f"{source} does not have a wheel's name",
            "give it back the name that it was built with, like app-1.0-py3-none-any.whl",
        ) from None


def _build(
    home: Home, source: Source, python: Interpreter, project: Path, out: Path, indexes: Indexes
) -> Path:
    if project.is_dir() and not {"pyproject.toml", "setup.py"} & set(os.listdir(project)):
        raise Failure(
            f"{source} is not a Python project: it has no pyproject.toml or setup.py",
            "name the folder that has one",
        )
    notice(f"Making a wheel of {source}")
    arguments = ["build", "--wheel", "--python", python.path, "--out-dir", out, project]
    uv.run(home, f"make a wheel of {source}", *arguments, indexes=indexes)
    return next(out.glob("*.whl"))


def _download(source: Source, scratch: Path, indexes: Indexes) -> Path:
    notice(f"Downloading {source}")
    target = scratch / pylock.filename({"url": source.location})
    Reader(logins=indexes).save(source.location, target)
    for algorithm, expected in parse_qsl(urlsplit(source.location).fragment):
        if algorithm in ("md5", "sha1", "sha256", "sha384", "sha512"):
            with open(target, "rb") as file:
                if hashlib.file_digest(file, algorithm).hexdigest() != expected.lower():
                    raise Failure(
                        f"{source} does not have the hash that its URL gives, and was refused",
                        "check the URL with whoever gave it to you",
                    )
    return target


def _clone(home: Home, source: Source, scratch: Path, version: str | None) -> Path:
    notice(f"Cloning {source}")
    network = network_settings.read()
    if not source.location.startswith("file:"):
        network_settings.require_online(network, source)
    with child_settings.network_environment(home, network) as environment:
        url = _prepare_git(environment, source.location, network)
        return _check_out(source, url, environment, scratch, version)


def _prepare_git(environment: dict[str, str], url: str, network: Network) -> str:
    """Put the user's settings into `environment`. Gives the URL for git's command line."""
    for key in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE":  # set when a git hook runs us
        environment.pop(key, None)
    if not url.startswith(("http:", "https:")):
        return url
    for ours, gits in ("SSL_CERT_FILE", "GIT_SSL_CAINFO"), ("SSL_CLIENT_CERT", "GIT_SSL_CERT"):
        if ours in environment:
            environment.setdefault(gits, environment[ours])
    server = urlsplit(urls.bare(url))._replace(path="", query="").geturl()
    settings = [(f"http.{server}.sslVerify", "false")] if network.is_insecure(url) else []
    user, password = urls.login_of(url) or ("", "")
    if password or len(user) >= SHORTEST_TOKEN:
        # The empty one keeps the user's own helpers from answering first.
        settings += [(f"credential.{server}.helper", helper) for helper in ("", _GIT_HELPER)]
        environment |= {"MOORAGE_GIT_USER": user, "MOORAGE_GIT_KEY": password}
        url = urls.bare(url)
    known = environment.get("GIT_CONFIG_COUNT", "")
    for number, (key, value) in enumerate(settings, int(known) if known.isdecimal() else 0):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment["GIT_CONFIG_COUNT"] = str(number + 1)
    return url


def _check_out(
    source: Source, url: str, environment: dict[str, str], scratch: Path, version: str | None
) -> Path:
    git, clone = functools.partial(_git, source, environment), scratch / "clone"
    # All commits and tags, since many projects take their version number from them.
    git(scratch, "clone", "--filter=blob:none", "--no-checkout", "--", url, "clone")
    tags = git(clone, "tag").split() if version else []
    ref = next((tag for tag in tags if tag.removeprefix("v") == version), source.ref or "HEAD")
    if ref.startswith("refs/"):
        git(clone, "fetch", "origin", ref)
        ref = "FETCH_HEAD"
    git(clone, "checkout", ref, "--")
    if (clone / ".gitmodules").exists():
        git(clone, "submodule", "update", "--init", "--recursive")
    return clone / source.subdirectory


def _git(source: Source, environment: dict[str, str], folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, capture_output=True, errors="replace"
        )
    except FileNotFoundError:
        raise Failure(f"cannot fetch {source}: git is not installed", "install git") from None
    if done.returncode:
        advice = "check the URL, the ref and your access"
        raise Failure(f"cannot fetch {source}: git says", *quoted(urls.masked(done.stderr)), advice)
    return done.stdout
