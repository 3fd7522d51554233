"""`moorage doctor` is the installer's command. Here it learns to read the agent's settings too."""

from moorage_runtime.settings import Settings
from moorage_versions.cli.doctor import app
from moorage_versions.doctor import surroundings

__all__ = ["app"]

surroundings.SCHEMAS.append(Settings)
