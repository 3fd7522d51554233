"""The modules that Moorage adds to a build. Each of its interpreters first runs `hook.py`."""

import os
from pathlib import Path

import moorage_launcher

# site runs .pth files in order of name, so this comes before any code of the version. The hook
# allows bytecode again if this is the owner: its own import comes too early to ask.
_PTH = (
    'import sys; hasattr(sys, "_moorage_lease") or '
    '(setattr(sys, "dont_write_bytecode", True), __import__("_moorage.hook").hook.prepare())\n'
)


def files(site: Path) -> dict[Path, bytes]:
    """For that site-packages folder, once the wheels are in it."""
    package = Path(moorage_launcher.__file__).parent
    names = "__init__.py", "hook.py", os.path.basename(moorage_launcher.system.__file__)
    found = {site / "_moorage" / name: (package / name).read_bytes() for name in names}
    found[site / "!moorage-lease.pth"] = _PTH.encode()
    if any((site / name).is_dir() for name in ("pip", "installer")):  # it could install into itself
        found[site / "_moorage_guard.py"] = Path(__file__).with_name("guard.py").read_bytes()
        found[site / "moorage-guard.pth"] = b"import _moorage_guard; _moorage_guard.prepare()\n"
    if not any((site / name).exists() for name in ("moorage", "moorage.py")):
        for name in "moorage/__init__.py", "moorage/py.typed":
            found[site / name] = (package.parent / name).read_bytes()
    return found
