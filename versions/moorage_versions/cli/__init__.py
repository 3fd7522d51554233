"""The commands that manage versions. Each module has a typer `app`, loaded only when it is used."""

_COMMANDS = {
    "install": ["setup", "install", "update", "uninstall"],
    "use": ["use", "rollback", "pin", "unpin"],
    "versions": ["versions", "prune"],
    "doctor": ["doctor"],
    "release": ["release"],
}
MODULES = {name: f"{__name__}.{module}" for module, names in _COMMANDS.items() for name in names}
