"""File changes that a crash or a power cut cannot leave half done."""

import os
from pathlib import Path

from moorage_launcher.durable import flush, replace_file, replace_link

__all__ = ["flush", "make_folder", "replace_file", "replace_link"]


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Create `path` and its parents, so that they outlast a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        os.makedirs(path, mode, exist_ok=True)
        flush(path.parent)
