"""The tables of config.toml that concern versions."""

import os
from typing import Annotated, ClassVar, Literal, get_args

import msgspec

from moorage_versions.base import config, ownership
from moorage_versions.base.home import Home

Mode = Literal["auto", "notify", "off"]
MODES = get_args(Mode)
Command = str | list[str]  # for a shell, or as words


class Updates(msgspec.Struct):
    mode: Annotated[
        Mode | None,
        msgspec.Meta(description="By default auto for a release repository, else notify."),
    ] = None
    interval_hours: Annotated[
        float, msgspec.Meta(gt=0, le=720, description="The least time between automatic checks.")
    ] = 6
    keep: Annotated[
        int, msgspec.Meta(ge=0, description="Recently active versions that prune keeps.")
    ] = 2
    trial_timeout: Annotated[
        float, msgspec.Meta(gt=0, le=86400, description="Seconds that a trial start may take.")
    ] = 30


class AppSettings(msgspec.Struct):
    updates: Annotated[Mode | None, msgspec.Meta(description="This app's own mode.")] = None
    trial: Annotated[
        Literal["import"] | list[str] | None,
        msgspec.Meta(description='Arguments for the trial start, or "import" to run nothing.'),
    ] = None
    before_switch: Annotated[
        Command | None,
        msgspec.Meta(description="A command to run before an update switches. It must succeed."),
    ] = None
    before_switch_timeout: Annotated[
        float, msgspec.Meta(gt=0, le=86400, description="Seconds that it may take.")
    ] = 3600
    after_switch: Annotated[
        Command | None,
        msgspec.Meta(description="A command to run after each switch."),
    ] = None
    after_switch_timeout: Annotated[
        float, msgspec.Meta(gt=0, le=86400, description="Seconds that it may take.")
    ] = 60
    health: Annotated[
        Command | None,
        msgspec.Meta(description="A command that must succeed after an update, or that is undone."),
    ] = None
    health_timeout: Annotated[
        float, msgspec.Meta(gt=0, le=86400, description="Seconds within which it must succeed.")
    ] = 60
    health_watch: Annotated[
        float, msgspec.Meta(ge=0, le=86400, description="Seconds that it must go on succeeding.")
    ] = 30


class StoreSettings(msgspec.Struct, kw_only=True):
    SECRET: ClassVar[tuple[str, ...]] = ()  # the keys whose values are never listed

    updates: Updates = msgspec.field(default_factory=Updates)
    apps: dict[str, AppSettings] = {}


def of_app(settings: StoreSettings, name: str) -> AppSettings:
    return settings.apps.get(name, AppSettings())


def file_of(home: Home) -> config.File[StoreSettings]:
    return config.File(home.config_file, StoreSettings)


def load_settings(home: Home) -> StoreSettings:
    return config.load(file_of(home), partial=True)


def sound_settings(home: Home) -> StoreSettings:
    """For going back and for repairs, which a bad setting must never block."""
    if not (ownership.is_own(home) or os.access(home.config_file, os.R_OK)):
        return StoreSettings()  # its owner may keep the file private
    return config.load_what_is_sound(file_of(home))
