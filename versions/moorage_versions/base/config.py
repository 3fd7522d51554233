"""Read and edit a TOML config file whose keys are the fields of a msgspec struct."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from moorage_versions.base import toml
from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import normalize

MAX_BYTES = 1 << 20
APPS = "apps"  # the table whose keys are names of apps, in any spelling that pip would take

Schema = TypeVar("Schema", bound=msgspec.Struct)


class File(NamedTuple, Generic[Schema]):
    path: Path
    schema: type[Schema]
    edit_command: str = "moorage config edit"


def load(file: File[Schema], *, partial: bool = False) -> Schema:
    """A `partial` schema covers only some of the file's tables, and leaves the rest unjudged."""
    path, schema, table = file.path, file.schema, _read_table(file)
    try:
        table = _with_app_names(table)
        settings = _convert(table, schema)
    except ValueError as error:
        raise _unreadable(file, _plainly(error)) from None
    if partial:
        table = {key: table[key] for key in schema.__struct_fields__ if key in table}
    for key in _unknown_keys(table, settings):
        notice(f"warning: unknown key {key} in {path}")
    return settings


def load_what_is_sound(file: File[Schema]) -> Schema:
    """Never fails. What cannot be read gets a warning, and has its default."""
    try:
        return load(file, partial=True)
    except Failure as failure:
        notice(f"warning: {failure}\n  this command goes on without what it cannot read")
    sound: dict[str, Any] = {}
    with contextlib.suppress(Failure, ValueError):
        for parts, value in _leaves(_with_app_names(_read_table(file), strict=False)):
            with contextlib.suppress(ValueError):
                _convert(_put({}, parts, value), file.schema)
                _put(sound, parts, value)
    return _convert(sound, file.schema)


def _read_table(file: File[Any]) -> dict[str, Any]:
    try:
        return toml.load(_read_text(file.path))
    except ValueError as error:
        raise _unreadable(file, error) from None


def get(file: File[Any], key: str | None) -> Any:
    """The value in force for a dotted key, or all of them."""
    value = msgspec.to_builtins(load(file))
    for part in _split(key) if key else ():
        if not isinstance(value, dict) or value.get(part) is None:
            raise Failure(f"{key} is not set in {file.path}", "see what is:  moorage config get")
        value = value[part]
    return value


def set_value(file: File[Any], key: str, text: str) -> None:
    """Store `text` as the type that the key needs, keeping the file's comments."""
    import tomlkit

    path, schema, in_file = file.path, file.schema, _read_table(file)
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
        alone = _in_lower_case(_put({}, [*tables, last], value), schema)
        try:
            unknown = list(_unknown_keys(alone, msgspec.convert(alone, schema)))
            break
        except msgspec.ValidationError as error:
            problems.append(error)
    else:
        raise Failure(f"{text!r} does not suit {key}: {_plainly(problems[0])}")
    if unknown:
        raise Failure(f"there is no setting {key}", "see them all:  moorage config get")

    value = functools.reduce(operator.getitem, [*tables, last], alone)
    for parts, _ in _leaves(in_file):  # a key that is there keeps its spelling
        if _with_app_name(parts) == [*tables, last]:
            tables = parts[:-1]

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
        return _with_app_name([part.key for part in tomlkit.key_value(f"{key} = 0")[0]])
    except ValueError:
        raise Failure(f"{key!r} is not a config key") from None


def _read_text(path: Path) -> str:
    return toml.text_of(path, MAX_BYTES, "1 MiB", may_wait=True) if path.exists() else ""


def _convert(table: dict[str, Any], schema: type[Schema]) -> Schema:
    try:
        return msgspec.convert(table, schema, strict=False)
    except msgspec.ValidationError:
        return msgspec.convert(_in_lower_case(table, schema), schema, strict=False)


def _in_lower_case(table: dict[str, Any], schema: type[Schema]) -> Any:
    """Only the values that are one of a few fixed words, such as "Notify"."""
    from msgspec import inspect

    def lowered(value: Any, kind: inspect.Type) -> Any:
        match kind, value:
            case inspect.Metadata(), _:
                return lowered(value, kind.type)
            case inspect.UnionType(), _:
                return functools.reduce(lowered, kind.types, value)
            case inspect.LiteralType(), str() if value.strip().lower() in kind.values:
                return value.strip().lower()
            case inspect.DictType(), dict():
                return {key: lowered(each, kind.value_type) for key, each in value.items()}
            case inspect.StructType(), dict():
                given = (field for field in kind.fields if field.name in value)
                return value | {f.name: lowered(value[f.name], f.type) for f in given}
        return value

    return lowered(table, inspect.type_info(schema))


def _with_app_names(table: dict[str, Any], *, strict: bool = True) -> dict[str, Any]:
    if not isinstance(table.get(APPS), dict):
        return table
    named: dict[tuple[str, ...], Any] = {}
    for parts, value in _leaves({APPS: table[APPS]}):
        key = tuple(_with_app_name(parts))
        if named.setdefault(key, value) != value and strict:
            raise ValueError(f"{'.'.join(key)} is set twice, in two spellings of the app's name")
    table = table | {APPS: {}}
    for key, value in named.items():
        _put(table, key, value)
    return table


def _with_app_name(parts: list[str]) -> list[str]:
    """A name with dots, as in [apps.zest.releaser], is several parts to TOML."""
    if parts[0] != APPS or len(parts) < 2:
        return parts
    end = max(2, len(parts) - 1)
    return [APPS, normalize("-".join(parts[1:end])), *parts[end:]]


def _leaves(table: dict[str, Any], *above: str) -> Iterator[tuple[list[str], Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, *above, key)
        else:
            yield [*above, key], value


def _put(table: dict[str, Any], parts: Sequence[str], value: object) -> dict[str, Any]:
    inner = table
    for part in parts[:-1]:
        if not isinstance(inner := inner.setdefault(part, {}), dict):
            raise ValueError(f"{part} should be a table")
    inner[parts[-1]] = value
    return table


def _plainly(error: Exception) -> str:
    return str(error).replace("`$.", "`")


def _unknown_keys(table: object, parsed: object, prefix: str = "") -> Iterator[str]:
    if isinstance(parsed, msgspec.Struct):
        parsed = msgspec.structs.asdict(parsed)
    if isinstance(table, dict) and isinstance(parsed, dict):
        for key, value in table.items():
            if key in parsed:
                yield from _unknown_keys(value, parsed[key], f"{prefix}{key}.")
            else:
                yield prefix + key


def _unreadable(file: File[Any], cause: object) -> Failure:
    return Failure(f"cannot read {file.path}: {cause}", f"mend it:  {file.edit_command}")
