"""Whether a home has been moved or copied, and what the paths that it remembers mean now.

A build's scripts name their interpreter, so a build belongs to the place where it was made.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from moorage_versions.store.apps import App, Manifest


class Moves(NamedTuple):
    home: Path
    former: tuple[Path, ...]

    def follow(self, text: str) -> str:
        """Where the file is now that had this path before the move. Other text stays as it is."""
        path = Path(text)
        # The longest first, since one home may lie within another.
        for root in sorted([self.home, *self.former], key=lambda root: -len(root.parts)):
            if path.is_relative_to(root):
                return str(self.home / path.relative_to(root))
        for former in self.former:
            old, new = what_was_renamed(former, self.home)
            if path.is_relative_to(old) and not path.is_relative_to(new):
                moved = new / path.relative_to(old)
                is_users = Path.home().resolve().is_relative_to(new)
                if os.path.exists(moved) and (is_users or not os.path.exists(path)):
                    return str(moved)
        return text


def of(app: App, manifests: dict[str, Manifest]) -> Moves:
    found = (former_home(app, manifest) for manifest in manifests.values())
    return Moves(app.home.root, tuple(dict.fromkeys(filter(None, found))))


def former_home(app: App, manifest: Manifest) -> Path | None:
    """None for a build that was made where it is."""
    with contextlib.suppress(KeyError, ValueError, TypeError):
        made_in = Path(json.loads(manifest["home"]))
        return made_in if made_in != app.home.root else None
    return None


def is_still_there(app: App, former: Path) -> bool:
    """Whether the home was copied. A link to the new place is no original."""
    return os.path.isdir(former / "apps" / app.name) and former.resolve() != app.home.root


def what_was_renamed(old: Path, new: Path) -> tuple[Path, Path]:
    """/home/ann and /home/bea, given the homes of Moorage that lie alike within them."""
    while old.name == new.name and len(old.parts) > 2 < len(new.parts):
        old, new = old.parent, new.parent
    return old, new
