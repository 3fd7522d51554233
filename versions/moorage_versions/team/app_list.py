"""The file that `export` writes and `import` reads: a table for each app."""

import msgspec

from moorage_versions.base import toml
from moorage_versions.base.messages import Failure

MAX_BYTES = 1 << 20
_HEADER = "# Written by `moorage export`. `moorage import FILE` installs these apps.\n\n"


class _Table(msgspec.Struct, omit_defaults=True, rename="kebab", forbid_unknown_fields=True):
    """A key that is misspelt, or of a later Moorage, may be one that keeps strangers out."""


class PluginEntry(_Table):
    """For a plugin of which there is more to say than its requirement."""

    requirement: str
    commands: bool = False
    hashes: tuple[str, ...] = ()
    channel: str = ""
    fingerprint: str = ""


class Entry(_Table):
    source: str = ""  # by default the app's name, on an index
    range: str = ""
    extras: tuple[str, ...] = ()
    version: str = ""
    held: bool = False
    python: str = ""
    plugins: tuple[str | PluginEntry, ...] = ()
    locked: bool = False
    channel: str = ""
    fingerprint: str = ""
    exclude_newer: str = ""
    indexes: tuple[str, ...] = ()
    default_index: str = ""
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    index_strategy: str = ""


def as_text(entries: dict[str, Entry]) -> str:
    import tomlkit

    def table(entry: Entry) -> str:
        document = tomlkit.document()
        for key, value in msgspec.to_builtins(entry).items():
            document[key] = value if key != "plugins" else tomlkit.array()
            for plugin in value if key == "plugins" else ():
                document[key].append(plugin)
        return document.as_string()

    return _HEADER + "\n".join(f"[apps.{name}]\n{table(entry)}" for name, entry in entries.items())


def read(path: str) -> dict[str, object]:
    """The tables as they are, so that a bad one stops no other."""
    try:
        text = toml.text_of(path, MAX_BYTES, "1 MiB", may_wait=True)
        document = toml.load(text, parse_float=str)  # or python = 3.10 would be 3.1
        if others := document.keys() - {"apps"}:
            raise ValueError(f"it has {min(others)[:100]}, where only [apps.NAME] can be")
        return msgspec.convert(document.get("apps", {}), dict[str, object])
    except ValueError as error:
        advice = "give a file that moorage export has written"
        raise Failure(f"cannot read {path}: {error}", advice) from None


def entry_of(name: str, table: object) -> Entry:
    try:
        return msgspec.convert(table, Entry)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        raise Failure(f"cannot read [apps.{name[:200]}]: {cause}", "mend the file") from None
