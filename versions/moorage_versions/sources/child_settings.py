"""The user's settings in the form that uv and git are given them.

uv gets one file, since it would take the `[pip]` table of the user's own to be meant for us.
It has their uv.toml as it is, pip's settings where uv's say nothing, and what the app remembers.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moorage_versions.base import index_settings, pip_config, pip_translation, uv_config
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.network import Network
from moorage_versions.base.pip_config import PipConfig
from moorage_versions.store import cache

# They would send a build elsewhere, change what is checked or linked, or clash with our flags.
_UNWANTED = re.compile(
    "VIRTUAL_ENV|CONDA_PREFIX|PYTHON.*|UV_(PYTHON|SYSTEM_PYTHON|PROJECT.*|WORKING_DIR.*|NO_CACHE"
    "|LINK_MODE|COMPILE_BYTECODE|VENV_.*|NO_VERIFY_HASHES|REQUIRE_HASHES|NO_INSTALLER_METADATA"
    "|PREVIEW.*|ISOLATED|NATIVE_TLS|SYSTEM_CERTS|PYTHON_DOWNLOADS)"
)
# These are in the file, in the form that came of all the settings together.
_IN_THE_FILE = re.compile(
    "|".join(index_settings.VARIABLES)
    + "|UV_(CONFIG_FILE|NO_CONFIG|DEFAULT_INDEX_IS_PROXY|INDEX_STRATEGY|KEYRING_PROVIDER"
    "|INSECURE_HOST|OFFLINE|NO_(BUILD|BINARY|SOURCES)(_PACKAGE)?)"
)
_LIMITS = ["UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE"]  # they bear only on resolving
MAX_PAGES = 1000


@contextlib.contextmanager
def network_environment(home: Home, network: Network) -> Iterator[dict[str, str]]:
    """The caller's environment, with the proxies and certificates under their commonest names."""
    replaced = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSL_CLIENT_CERT")
    environment = {key: value for key, value in os.environ.items() if key not in replaced}
    files = [path for path in network.authorities if not os.path.isdir(path)]
    wanted = {
        "SSL_CERT_FILE": files[0] if files else "",
        "SSL_CERT_DIR": os.pathsep.join(path for path in network.authorities if path not in files),
        "SSL_CLIENT_CERT": network.client_certificate,
    }
    for name, value in (network.proxies | {"no": ",".join(network.no_proxy)}).items():
        wanted |= {f"{name}_proxy": value, f"{name.upper()}_PROXY": value}
    with contextlib.ExitStack() as stack:
        if files[1:]:
            joined = stack.enter_context(cache.scratch(home)) / "authorities.pem"
            joined.touch(0o600)  # a bundle may hold a key too
            joined.write_bytes(b"\n".join(Path(file).read_bytes() for file in files))
            wanted["SSL_CERT_FILE"] = str(joined)
        yield environment | {key: value for key, value in wanted.items() if value}


def uv_environment(
    environment: dict[str, str], pip: PipConfig, network: Network, is_resolving: bool
) -> dict[str, str]:
    kept = {
        key: value
        for key, value in environment.items()
        if not (_UNWANTED.fullmatch(key) or _IN_THE_FILE.fullmatch(key))
        and (value or not key.startswith("UV_"))
    }
    # Variables, since a URL may hold a password, and anyone can read a command line.
    for option in "constraint", "build-constraint":
        name = "UV_" + option.upper().replace("-", "_")
        if files := [*kept.get(name, "").split(), *pip.get(option).split()]:
            kept[name] = " ".join(map(os.path.expanduser, files))
    for name in () if is_resolving else _LIMITS:
        kept.pop(name, None)
    if network.timeout:
        kept["UV_HTTP_TIMEOUT"] = str(network.timeout)
    if pip.get("retries").isdecimal():
        kept.setdefault("UV_HTTP_RETRIES", pip.get("retries"))
    # The same source then gives the same wheel, which is how "up to date" is known.
    kept.setdefault("SOURCE_DATE_EPOCH", "315532800")
    return kept


def uv_file(
    pip: PipConfig,
    files: list[uv_config.UvFile],
    indexes: Indexes,
    network: Network,
    *,
    is_resolving: bool,
) -> dict[str, Any]:
    # Once the files are chosen, or the user has named one, pip would not refuse to build it.
    table = _choices(files, pip_translation.for_uv(pip) if is_resolving else {}) | indexes.settings
    listed = [index for index in indexes.in_force if index.role != LINKS]
    asked = [index for index in listed if index.is_asked]
    strategy = indexes.strategy or ("unsafe-best-match" if _as_pip(asked) else "")
    links = [index.url for index in indexes.in_force if index.role == LINKS]
    for index in asked[:] if strategy != "unsafe-best-match" else ():
        if pages := _pages_on_this_disk(index):
            links += pages
            listed.remove(index)
            asked.remove(index)
    default = next((index for index in listed if index.role == DEFAULT), None)
    if indexes.no_index and asked and not default:
        default = asked[-1]
    wanted = {
        "index": [_index_table(index, index is default) for index in listed],
        "find-links": links,
        "no-index": indexes.no_index and not default,
        "index-strategy": strategy,
        "keyring-provider": indexes.keyring,
        "allow-insecure-host": network.insecure_hosts,
        "offline": network.offline,
    }
    table |= {key: value for key, value in wanted.items() if value}
    return {key: value for key, value in table.items() if value is not None}


def in_force(indexes: Indexes) -> dict[str, Any]:
    """uv's own settings, and over them those of `indexes`."""
    return _choices(uv_config.read(), {}) | indexes.settings


def _choices(files: list[uv_config.UvFile], of_pip: dict[str, Any]) -> dict[str, Any]:
    """With those of uv's variables that `uv tool` reads and `uv pip` does not."""
    variables: dict[str, Any] = {}
    for key in "no-build", "no-binary", "no-sources":
        if value := os.getenv(name := "UV_" + key.upper().replace("-", "_")):
            variables[key] = pip_config.is_true(value)
        if packages := os.getenv(f"{name}_PACKAGE", "").split():
            variables[f"{key}-package"] = packages
    return uv_config.merged([variables, *(file.passed_on for file in files), of_pip])


def _pages_on_this_disk(index: Index) -> list[str]:
    """Of an extra index of pip's. By uv's rule, its few old wheels would hide all newer ones."""
    if not (index.for_pip and index.role == EXTRA and index.folder):
        return []
    pages = list(itertools.islice(index.folder.glob("*/index.html"), MAX_PAGES + 1))
    return [page.as_uri() for page in pages] if len(pages) <= MAX_PAGES else []


def _as_pip(asked: list[Index]) -> bool:
    """pip takes the best version of all its indexes, and settings made for it count on that."""
    return all(index.for_pip for index in asked) and any(index.role == EXTRA for index in asked)


def _index_table(index: Index, is_default: bool) -> dict[str, Any]:
    named = {"name": index.name} if index.name else {}
    return index.options | named | {"url": index.url, "default": is_default}
