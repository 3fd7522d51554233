"""The commands that manage versions. Each module has a typer `app`, loaded only when it is used."""

_COMMANDS = {
    "setup": ["setup"],
    "install": ["install"],
    "update": ["update", "upgrade"],
    "adopt": ["adopt"],
    "transfer": ["export", "import"],
    "uninstall": ["uninstall"],
    "use": ["use", "rollback"],
    "pin": ["pin", "unpin", "sync"],
    "apps": ["list", "which"],
    "versions": ["versions", "prune"],
    "doctor": ["doctor"],
    "config": ["config"],
    "release": ["release"],
}
MODULES = {name: f"{__name__}.{module}" for module, names in _COMMANDS.items() for name in names}
