"""Changing which build is active, and the commands that reach it. Start at `update`."""

from moorage_versions.install import unix as command_files

__all__ = ["command_files"]
