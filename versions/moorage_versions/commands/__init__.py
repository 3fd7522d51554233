"""The commands that manage versions. Each module has a typer `app`, loaded only when it is used."""

_COMMANDS = {
    "installing": ["setup", "install", "update", "uninstall"],
    "switching": ["use", "rollback", "pin", "unpin"],
    "keeping": ["versions", "prune"],
    "mending": ["doctor"],
    "releasing": ["release"],
}
MODULES = {name: f"{__name__}.{module}" for module, names in _COMMANDS.items() for name in names}
