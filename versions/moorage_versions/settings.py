"""The tables of config.toml that concern versions."""

from typing import Annotated, Literal

import msgspec

from moorage_versions import config
from moorage_versions.home import Home


class Updates(msgspec.Struct):
    keep: Annotated[
        int, msgspec.Meta(ge=0, description="Recently active versions that prune keeps.")
    ] = 2
    trial_timeout: Annotated[
        float, msgspec.Meta(gt=0, le=86400, description="Seconds that a trial start may take.")
    ] = 30


class AppSettings(msgspec.Struct):
    trial: Annotated[
        Literal["import"] | list[str] | None,
        msgspec.Meta(description='Arguments for the trial start, or "import" to run nothing.'),
    ] = None


class StoreSettings(msgspec.Struct, kw_only=True):
    updates: Updates = msgspec.field(default_factory=Updates)
    apps: dict[str, AppSettings] = {}


def load(home: Home) -> StoreSettings:
    return config.load(home.config_file, StoreSettings, partial=True)
