"""The modules that Moorage adds to a build. Each of its interpreters first runs `hook.py`."""

from pathlib import Path

import moorage_launcher

MODULE = "_moorage_hook"
# site runs .pth files in order of name, so this comes before any code of the version.
PTH = "!moorage-lease.pth"


def files(site_packages: Path) -> dict[Path, bytes]:
    source = Path(moorage_launcher.__file__).with_name("hook.py").read_bytes()
    # The hook allows bytecode again if this is the owner. Its own import comes too early to ask.
    call = f"import sys; sys.dont_write_bytecode = True; import {MODULE} as m; m.prepare()\n"
    return {site_packages / f"{MODULE}.py": source, site_packages / PTH: call.encode()}


def guard_files(site_packages: Path) -> dict[Path, bytes]:
    """The launcher's `guard.py`, for a build that has the means to install into itself."""
    if not any((site_packages / name).is_dir() for name in ("pip", "installer")):
        return {}
    source = Path(moorage_launcher.__file__).with_name("guard.py").read_bytes()
    call = b"import _moorage_guard; _moorage_guard.prepare()\n"
    return {site_packages / "_moorage_guard.py": source, site_packages / "moorage-guard.pth": call}


def public_files(site_packages: Path) -> dict[Path, bytes]:
    """What `import moorage` finds, unless a wheel has brought it."""
    if any((site_packages / name).exists() for name in ("moorage", "moorage.py")):
        return {}
    package = Path(moorage_launcher.__file__).parents[1] / "moorage"
    names = "__init__.py", "py.typed"
    return {site_packages / "moorage" / name: (package / name).read_bytes() for name in names}
