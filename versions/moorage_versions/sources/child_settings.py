"""The user's settings in the form that uv and git are given them.

uv reads none of the user's files by itself. It gets one file that holds only what concerns us.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moorage_versions.base import index_settings, pip_config, uv_config
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.network import Network
from moorage_versions.base.pip_config import PipConfig
from moorage_versions.store import cache

# They would send a build elsewhere, change what is checked or linked, or clash with our flags.
_UNWANTED = re.compile(
    "VIRTUAL_ENV|CONDA_PREFIX|PYTHON.*|UV_(PYTHON|SYSTEM_PYTHON|PROJECT.*|WORKING_DIR.*|NO_CACHE"
    "|LINK_MODE|COMPILE_BYTECODE|VENV_.*|NO_VERIFY_HASHES|REQUIRE_HASHES|NO_INSTALLER_METADATA"
    "|PREVIEW.*|ISOLATED|NATIVE_TLS|SYSTEM_CERTS|PYTHON_DOWNLOADS|NO_SOURCES.*)"
)
# These are in the file, in the form that came of all the settings together.
_IN_THE_FILE = re.compile(
    "|".join(index_settings.VARIABLES)
    + "|UV_(CONFIG_FILE|NO_CONFIG|DEFAULT_INDEX_IS_PROXY|INDEX_STRATEGY|KEYRING_PROVIDER"
    "|INSECURE_HOST|OFFLINE|NO_(BUILD|BINARY)(_PACKAGE)?)"
)
_LIMITS = ["UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE"]  # they bear only on resolving


@contextlib.contextmanager
def network_environment(home: Home, network: Network) -> Iterator[dict[str, str]]:
    """The caller's environment, with the proxies and certificates under their commonest names."""
    replaced = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSL_CLIENT_CERT")
    environment = {key: value for key, value in os.environ.items() if key not in replaced}
    files = [path for path in network.authorities if not os.path.isdir(path)]
    wanted = {
        "SSL_CERT_FILE": files[0] if files else "",
        "SSL_CERT_DIR": ":".join(path for path in network.authorities if path not in files),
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
    table = _choice_of_files(uv_config.passed_on(files), pip, is_resolving)
    listed = [index for index in indexes.in_force if index.role != LINKS]
    asked = [index for index in listed if index.is_asked]
    default = next((index for index in listed if index.role == DEFAULT), None)
    if indexes.no_index and asked and not default:
        default = asked[-1]
    wanted = {
        "index": [_index_table(index, index is default) for index in listed],
        "find-links": [index.url for index in indexes.in_force if index.role == LINKS],
        "no-index": indexes.no_index and not default,
        "index-strategy": indexes.strategy or ("unsafe-best-match" if _as_pip(asked) else ""),
        "keyring-provider": indexes.keyring,
        "allow-insecure-host": network.insecure_hosts,
        "offline": network.offline,
    }
    return table | {key: value for key, value in wanted.items() if value}


def spare(indexes: Indexes) -> list[Index]:
    """pip's extra indexes on this disk, where uv's rule is in force.

    They often hold a few versions of public packages, and by that rule would hide all others.
    """
    asked = [index for index in indexes.in_force if index.role != LINKS and index.is_asked]
    if indexes.strategy == "unsafe-best-match" or _as_pip(asked):
        return []
    return [index for index in asked if index.for_pip and index.role == EXTRA and index.folder]


def _as_pip(asked: list[Index]) -> bool:
    """pip takes the best version of all its indexes, and settings made for it count on that."""
    return all(index.for_pip for index in asked) and any(index.role == EXTRA for index in asked)


def _index_table(index: Index, is_default: bool) -> dict[str, Any]:
    named = {"name": index.name} if index.name else {}
    return index.options | named | {"url": index.url, "default": is_default}


def _choice_of_files(table: dict[str, Any], pip: PipConfig, is_resolving: bool) -> dict[str, Any]:
    """Add pip's settings, and those of uv's variables that only `uv tool` reads."""
    # Once the files are chosen, or the user has named one, only uv's no-build is still to obey.
    pip = pip if is_resolving else PipConfig({}, {})
    if pip.is_on("pre"):
        table.setdefault("prerelease", "allow")
    for key, option in ("no-build", "only-binary"), ("no-binary", "no-binary"):
        variable = "UV_" + key.upper().replace("-", "_")
        names = pip.get(option).replace(",", " ").split()
        if os.getenv(variable):
            table[key] = pip_config.is_true(os.getenv(variable))
        elif ":all:" in names:
            table.setdefault(key, True)
        names = [name for name in names if not name.startswith(":")]
        names += os.getenv(f"{variable}_PACKAGE", "").split()
        if names:
            table[f"{key}-package"] = [*names, *table.get(f"{key}-package", [])]
    return {key: table[key] for key in table if is_resolving or not key.startswith("no-binary")}
