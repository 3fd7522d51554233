"""The reference parts of the docs on the protocol and the session format, made from the types."""

from typing import get_args

from msgspec import inspect as types

from moorage_runtime import records
from moorage_runtime.control import protocol
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.changes import ChangedFile, Changes
from moorage_runtime.sessions.history import Totals
from moorage_runtime.settings import HandedJob, McpServer, Options
from support.wheels import CHECKOUT

MARK = "<!-- generated: "
_NAMES = {
    types.StrType: "string",
    types.IntType: "integer",
    types.FloatType: "number",
    types.BoolType: "boolean",
    types.NoneType: "null",
    types.DictType: "object",
}


def pages():
    """Each page's path, and its text with the reference up to date."""
    results = [protocol.Greeting, protocol.Listing, Row, protocol.Status, Totals, protocol.Begun]
    results += [protocol.Withdrawn, protocol.Rules, protocol.JobList, protocol.Job]
    results += [Changes, ChangedFile, McpServer, HandedJob]
    references = {
        "protocol.md": [
            "## Methods",
            "Each table lists the fields of a request's `params`.",
            *(_method(request) for request in protocol.METHODS.values()),
            "## Objects",
            "The methods above take and return these objects.",
            *(_entry(kind.__name__, kind) for kind in [Options, *results]),
            "## Passing events",
            "These events show a turn's progress. They are not saved in the session file.",
            *_tagged(records.Passing),
        ],
        "session-format.md": [
            "## Records",
            "Each heading is a record's `type`. Every record also has a `seq`.",
            *_tagged(records.Stored),
            "## Blocks",
            "The content of a `message` is a list of blocks. Each heading is a block's `type`.",
            *_tagged(records.Block),
        ],
    }
    for name, parts in references.items():
        path = CHECKOUT / "docs" / name
        written = path.read_text().partition(MARK)[0]
        yield path, "\n\n".join([f"{written}{MARK}scripts/reference -->", *parts]) + "\n"


def _method(request):
    result = "`{}`" if request.result is protocol.Nothing else f"`{request.result.__name__}`"
    return _entry(request.method, request, f" Returns {result}.")


def _tagged(union):
    return [_entry(records.tag(kind), kind) for kind in get_args(union)]


def _entry(title, kind, more=""):
    text = f"### `{title}`\n\n{' '.join(kind.__doc__.split())}{more}"
    fields = types.type_info(kind).fields
    rows = [_row(x) for x in fields if x.name != "seq" or not issubclass(kind, records.Record)]
    table = ["| Field | Type | Meaning |", "|---|---|---|", *rows]
    return "\n".join([text, "", *table]) if rows else text


def _row(field):
    described = getattr(field.type, "extra_json_schema", None) or {}
    optional = "" if field.required else ", optional"
    return (
        f"| `{field.name}` | {_name(field.type)}{optional} | {described.get('description', '')} |"
    )


def _name(kind):
    match kind:
        case types.Metadata():
            return _name(kind.type)
        case types.UnionType() if all(isinstance(x, types.StructType) for x in kind.types):
            return "blocks"
        case types.UnionType():
            return " or ".join(map(_name, kind.types))
        case types.ListType():
            return f"array of {_name(kind.item_type)}"
        case types.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case types.StructType() if kind.cls is records.ToolSchema:
            return "`{" + ", ".join(field.name for field in kind.fields) + "}`"
        case types.StructType():
            return f"`{kind.cls.__name__}`"
    return _NAMES[type(kind)]


if __name__ == "__main__":
    for page, content in pages():
        page.write_text(content)
