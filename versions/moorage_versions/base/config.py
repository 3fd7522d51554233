"""Read and edit a TOML config file whose keys are the fields of a msgspec struct."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from moorage_launcher.pin_file import load_toml
from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.messages import Failure, notice

MAX_BYTES = 1 << 20

Schema = TypeVar("Schema", bound=msgspec.Struct)


def load(path: Path, schema: type[Schema], *, partial: bool = False) -> Schema:
    """A `partial` schema covers only some of the file's tables, and leaves the rest unjudged."""
    table = read_table(path)
    settings = _convert(table, schema, path)
    if partial:
        table = {key: table[key] for key in schema.__struct_fields__ if key in table}
    for key in _unknown_keys(table, settings):
        notice(f"warning: unknown key {key} in {path}")
    return settings


def read_table(path: Path) -> dict[str, Any]:
    if not (text := _read_text(path)):
        return {}
    try:
        return load_toml(text)
    except ValueError as error:
        raise _unreadable(path, error) from None


def get(path: Path, schema: type[Schema], key: str | None) -> Any:
    """The value in force for a dotted key, or all of them."""
    value = msgspec.to_builtins(load(path, schema))
    for part in _split(key) if key else ():
        if not isinstance(value, dict) or value.get(part) is None:
            raise Failure(f"{key} is not set in {path}", "see what is:  moorage config get")
        value = value[part]
    return value


def set_value(path: Path, schema: type[Schema], key: str, text: str) -> None:
    """Store `text` as the type that the key needs, keeping the file's comments."""
    import tomlkit

    read_table(path)
    *tables, last = _split(key)
    readings: list[Any] = [text]
    try:
        typed = tomlkit.value(text).unwrap()
        # A key that takes anything gets the number 0, not the text "0".
        readings.insert(isinstance(typed, str), typed)
    except ValueError:
        readings.append([text])
    problems = []
    for value in readings:
        alone = {last: value}
        for part in reversed(tables):
            alone = {part: alone}
        try:
            unknown = list(_unknown_keys(alone, msgspec.convert(alone, schema)))
            break
        except msgspec.ValidationError as error:
            problems.append(error)
    else:
        raise Failure(f"{text!r} does not suit {key}: {problems[0]}")
    if unknown:
        raise Failure(f"there is no setting {key}", "see them all:  moorage config get")

    document = tomlkit.parse(_read_text(path))
    table: Any = document
    for part in tables:
        if not isinstance(table.get(part), dict):
            table[part] = tomlkit.table(is_super_table=part != tables[-1])
        table = table[part]
    table[last] = value
    make_folder(path.parent)
    # The file may hold keys, and may be a link into the user's dotfiles.
    replace_file(path.resolve(), document.as_string().encode(), 0o600)


def _split(key: str) -> list[str]:
    """The parts of a dotted key. A part that holds a dot goes in quotes, as in TOML."""
    import tomlkit

    try:
        return [part.key for part in tomlkit.key_value(f"{key} = 0")[0]]
    except ValueError:
        raise Failure(f"{key!r} is not a config key") from None


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _unreadable(path, "it is larger than 1 MiB")
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise _unreadable(path, "it is not saved as UTF-8") from None


def _convert(table: dict[str, Any], schema: type[Schema], path: Path) -> Schema:
    try:
        return msgspec.convert(table, schema, strict=False)
    except msgspec.ValidationError as error:
        raise _unreadable(path, str(error).replace("`$.", "`")) from None


def _unknown_keys(table: object, parsed: object, prefix: str = "") -> Iterator[str]:
    if isinstance(parsed, msgspec.Struct):
        parsed = msgspec.structs.asdict(parsed)
    if isinstance(table, dict) and isinstance(parsed, dict):
        for key, value in table.items():
            if key in parsed:
                yield from _unknown_keys(value, parsed[key], f"{prefix}{key}.")
            else:
                yield prefix + key


def _unreadable(path: Path, cause: object) -> Failure:
    return Failure(f"cannot read {path}: {cause}", "mend it:  moorage config edit")
