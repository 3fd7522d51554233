"""The commands that manage versions. Each module has a typer `app`, loaded only when it is used."""

MODULES: dict[str, str] = {}
