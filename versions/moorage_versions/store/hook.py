"""The modules that Moorage adds to a build. Each of its interpreters first runs `hook.py`."""

from pathlib import Path

import moorage_launcher

# site runs .pth files in order of name, so this comes before any code of the version. The hook
# allows bytecode again if this is the owner: its own import comes too early to ask.
_PTH = (
    'import sys; hasattr(sys, "_moorage_lease") or '
    '(setattr(sys, "dont_write_bytecode", True), __import__("_moorage.hook").hook.prepare())\n'
)


def files(site_packages: Path) -> dict[Path, bytes]:
    package = Path(moorage_launcher.__file__).parent
    sources = package / "__init__.py", package / "hook.py", Path(moorage_launcher.system.__file__)
    copies = {site_packages / "_moorage" / source.name: source.read_bytes() for source in sources}
    return copies | {site_packages / "!moorage-lease.pth": _PTH.encode()}


def guard_files(site_packages: Path) -> dict[Path, bytes]:
    """`guard.py`, for a build that has the means to install into itself."""
    if not any((site_packages / name).is_dir() for name in ("pip", "installer")):
        return {}
    source = Path(__file__).with_name("guard.py").read_bytes()
    call = b"import _moorage_guard; _moorage_guard.prepare()\n"
    return {site_packages / "_moorage_guard.py": source, site_packages / "moorage-guard.pth": call}


def public_files(site_packages: Path) -> dict[Path, bytes]:
    """What `import moorage` finds, unless a wheel has brought it."""
    if any((site_packages / name).exists() for name in ("moorage", "moorage.py")):
        return {}
    package = Path(moorage_launcher.__file__).parents[1] / "moorage"
    names = "__init__.py", "py.typed"
    return {site_packages / "moorage" / name: (package / name).read_bytes() for name in names}
