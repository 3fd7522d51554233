"""Changing which build is active, and the commands that reach it. Start at `update`."""

import sys

if sys.platform == "win32":
    from moorage_versions.install import windows as command_files
else:
    from moorage_versions.install import unix as command_files

__all__ = ["command_files"]
