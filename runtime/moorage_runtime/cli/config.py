"""The installer's `config`, with the agent's settings and its profiles."""

from moorage_runtime.cli import ProfileName
from moorage_runtime.profile import Profile
from moorage_versions.cli import config


def _file(profile: ProfileName = None) -> config.File:
    return Profile.locate(profile, only_reading=True).settings_file


app = config.commands(_file)
