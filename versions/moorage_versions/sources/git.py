"""Check out a git URL, with the user's network settings and without showing its login."""

import functools
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from moorage_versions.base import network_settings, system, urls
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.base.network import Network
from moorage_versions.sources import child_settings
from moorage_versions.sources.spec import Source

SHORTEST_TOKEN = 20  # a shorter user name with no password is a name, and git may ask for the rest
_GIT_HELPER = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$MOORAGE_GIT_USER" "$MOORAGE_GIT_KEY"; }; f"""
)


def clone(home: Home, source: Source, scratch: Path, version: str | None) -> tuple[Path, str]:
    """The project's folder and its commit. A `version` is sought among the tags."""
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
) -> tuple[Path, str]:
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
    return clone / source.subdirectory, git(clone, "rev-parse", "HEAD").strip()


def _git(source: Source, environment: dict[str, str], folder: Path, *arguments: str) -> str:
    if not (git := system.find_program("git")):
        raise Failure(f"cannot fetch {source}: git is not installed", "install git")
    done = subprocess.run(
        [git, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        advice = "check the URL, the ref and your access"
        raise Failure(f"cannot fetch {source}: git says", *quoted(urls.masked(done.stderr)), advice)
    return done.stdout
