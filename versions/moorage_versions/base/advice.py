"""The commands that messages advise. A program that has `moorage.manage` gets its own name."""

_programs: dict[str, str] = {}  # by app


def speak_as(program: str, app: str) -> None:
    _programs[app] = program


def has_own_commands(app: str) -> bool:
    return app in _programs


def command(verb: str, app: str) -> str:
    """`update`, `rollback`, `versions` or `uninstall`. Options may follow."""
    return f"{_programs[app]} {verb}" if app in _programs else f"moorage {verb} {app}"


def use(app: str, version: str) -> str:
    if app in _programs:
        return f"{_programs[app]} use {version}"
    return f"moorage use {version} --app {app}"
