"""The user's settings for `pip install`, from its files and variables."""

import configparser
import os
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.messages import Failure

_SPELLINGS = {"pypi-url": "index-url", "default-timeout": "timeout"}


class PipConfig(NamedTuple):
    values: dict[str, str]
    places: dict[str, str]  # the variable or the file that each value is from

    def get(self, option: str) -> str:
        return self.values.get(option, "")

    def is_on(self, option: str) -> bool:
        return is_true(self.get(option))


def is_true(text: str | None) -> bool:
    """pip and uv agree on these."""
    return (text or "").strip().lower() in ("1", "true", "t", "yes", "y", "on")


def read() -> PipConfig:
    """A variable beats [install], which beats [global], whichever files those are in."""
    sections: dict[str, dict[str, tuple[str, str]]] = {"global": {}, "install": {}}
    for file in _files():
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise Failure(f"cannot read pip's settings in {file}", "mend or remove it") from None
        for section in filter(parser.has_section, sections):
            sections[section] |= {_option(k): (v, str(file)) for k, v in parser.items(section)}
    variables = {_option(k[4:]): (v, k) for k, v in os.environ.items() if k.startswith("PIP_")}
    config = PipConfig({}, {})
    for layer in *sections.values(), variables:
        for option, (value, place) in layer.items():
            if value.strip():
                config.values[option], config.places[option] = value.strip(), place
    return config


def _option(key: str) -> str:
    option = key.lower().replace("_", "-").removeprefix("--")
    return _SPELLINGS.get(option, option)


def _files() -> list[Path]:
    """Later ones win."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    user, shared = system.pip_config_folders()
    if os.path.exists(named):  # it takes the place of the user's own files
        return [*(folder / system.PIP_FILE for folder in shared), Path(named)]
    return [folder / system.PIP_FILE for folder in shared + user]
