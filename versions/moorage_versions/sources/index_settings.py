"""Make uv follow the index, proxy and certificate settings that the user made for pip.

uv reads its own variables and uv.toml by itself, and those come first.
"""

import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from moorage_versions.base.messages import Failure

_OPTIONS = [
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "trusted-host",
    "cert",
    "proxy",
]
_UV_INDEXES = [
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_CONFIG_FILE",
]


def for_uv() -> tuple[dict[str, str], list[str]]:
    """The environment for uv, and the options for those of its commands that use an index."""
    pip = _pip_settings()
    environment = network_environment(pip)
    options = []
    # Variables where uv has them: a URL may hold a password, and anyone can read a command line.
    wanted = {"UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split())}
    if not _uv_has_an_index():
        wanted["UV_DEFAULT_INDEX"] = pip.get("index-url", "")
        wanted["UV_INDEX"] = " ".join(_existing(pip.get("extra-index-url", "")))
        # pip takes the best version of all its indexes, and these settings were made for that.
        wanted["UV_INDEX_STRATEGY"] = "unsafe-best-match" if wanted["UV_INDEX"] else ""
        wanted["UV_FIND_LINKS"] = ",".join(_existing(pip.get("find-links", "")))
        if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            options.append("--no-index")
    return {key: value for key, value in wanted.items() if value} | environment, options


def with_credentials(url: str) -> str:
    """A file's URL with the user name and password of the index on the same server, if any."""
    environment = for_uv()[0]
    target = urlsplit(url)
    for entry in " ".join(environment.get(name, "") for name in _UV_INDEXES).split():
        index = urlsplit(entry[max(entry.find("http"), 0) :])  # it may begin with `name=`
        if (index.scheme, index.netloc.rpartition("@")[2]) == (target.scheme, target.netloc):
            return target._replace(netloc=index.netloc).geturl()
    return url


def network_environment(pip: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's environment, with its proxy and certificates under their commonest names."""
    pip = _pip_settings() if pip is None else pip
    environment = dict(os.environ)
    bundles = [pip.get("cert"), os.getenv("REQUESTS_CA_BUNDLE"), os.getenv("CURL_CA_BUNDLE")]
    if bundle := os.getenv("SSL_CERT_FILE") or next(filter(None, bundles), None):
        environment["SSL_CERT_FILE"] = os.path.abspath(os.path.expanduser(bundle))
    if "proxy" in pip and not any(
        key.lower() in ("https_proxy", "all_proxy") for key in os.environ
    ):
        environment |= {"HTTPS_PROXY": pip["proxy"], "HTTP_PROXY": pip["proxy"]}
    return environment


def _pip_settings() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    files = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    files = [*(folder / "pip/pip.conf" for folder in _system_folders()), *files]
    if sys.platform == "darwin":
        files.append(Path.home() / "Library/Application Support/pip/pip.conf")
    files += [_user_folder() / "pip/pip.conf", *([Path(named)] if named else [])]
    parser = configparser.RawConfigParser(strict=False)
    for file in files if named != os.devnull else ():
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise Failure(f"cannot read pip's settings in {file}", "mend or remove it") from None
    settings = {
        key.replace("_", "-"): value
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
    }
    for option in _OPTIONS:
        settings[option] = os.getenv("PIP_" + option.upper().replace("-", "_")) or settings.get(
            option, ""
        )
    return {option: settings[option] for option in _OPTIONS if settings[option]}


def _uv_has_an_index() -> bool:
    if any(map(os.getenv, _UV_INDEXES)):
        return True
    files = (folder / "uv/uv.toml" for folder in [_user_folder(), Path("/etc"), *_system_folders()])
    return any(b"url" in file.read_bytes() for file in files if os.access(file, os.R_OK))


def _existing(locations: str) -> list[str]:
    """pip passes over a local location that does not exist, and uv would stop at it."""
    kept = []
    for location in locations.split():
        url = urlsplit(location)
        if url.scheme not in ("", "file"):
            kept.append(location)
        elif (path := Path(unquote(url.path)).expanduser().absolute()).exists():
            kept.append(path.as_uri())
    return kept


def _user_folder() -> Path:
    return Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_folders() -> list[Path]:
    return [Path(folder) for folder in (os.getenv("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
