"""pip's settings for the choice of wheels, in uv's words. Others have modules of their own."""

import re
from datetime import datetime
from typing import Any

from moorage_versions.base.messages import Failure, notice_once
from moorage_versions.base.pip_config import PipConfig

_HONOURED = """
    index-url extra-index-url find-links no-index keyring-provider proxy cert client-cert
    trusted-host timeout retries constraint build-constraint
    pre all-releases only-final only-binary no-binary uploaded-prior-to
"""
# Where pip installs to, and what it prints.
_OF_PIP_ITSELF = """
    user target prefix root src python break-system-packages require-virtualenv root-user-action
    upgrade upgrade-strategy force-reinstall ignore-installed compile no-compile exists-action
    cache-dir no-cache-dir config-file quiet verbose log progress-bar no-color no-input format
    disable-pip-version-check no-warn-script-location no-warn-conflicts no-python-version-warning
    use-pep517 use-feature resume-retries
"""


def for_uv(pip: PipConfig) -> dict[str, Any]:
    """The keys of a uv.toml. What has none is named."""
    for option in sorted(pip.values.keys() - {*_HONOURED.split(), *_OF_PIP_ITSELF.split()}):
        notice_once(f"note: pip's {option}, from {pip.places[option]}, does not apply to Moorage")
    table: dict[str, Any] = {"prerelease": "allow"} if pip.is_on("pre") else {}
    for option, key in ("only-binary", "no-build"), ("no-binary", "no-binary"):
        is_all, names = _packages(pip, option)
        table |= {key: is_all, f"{key}-package": names}
    for option, mode in ("all-releases", "allow"), ("only-final", "disallow"):
        is_all, names = _packages(pip, option)
        table |= {"prerelease": mode} if is_all else {}
        table.setdefault("prerelease-package", {}).update(dict.fromkeys(names, mode))
    table["exclude-newer"] = _moment(pip, "uploaded-prior-to")
    return {key: value for key, value in table.items() if value}


def _packages(pip: PipConfig, option: str) -> tuple[bool, list[str]]:
    """Whether it is for all, and the others that it is for. `:none:` empties the list so far."""
    words = pip.get(option).rpartition(":none:")[2].replace(",", " ").split()
    return ":all:" in words, [word for word in words if word != ":all:"]


def _moment(pip: PipConfig, option: str) -> str:
    """To pip a date means its first instant, and to uv its last. Both read `P7D` alike."""
    if not (text := pip.get(option)) or re.fullmatch(r"P\d+D", text):
        return text
    try:
        return datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise Failure(
            f"cannot read pip's {option} in {pip.places[option]}",
            "give a date like 2026-01-31, or days like P7D",
        ) from None
