"""The tools. Each is a struct of its arguments, whose docstring the model reads.

Stored sessions keep the schemas that they began with, so an argument may be added with a default,
but never renamed or removed.

    files, shell, memory, mcp     the tools themselves
    mcp_connection, mcp_schemas   talking to an MCP server, and fitting its tools to the vendors
    action, permissions           a call before it runs, and whether it may
    command_rules                 what a rule says about a command line
    shell_syntax, powershell_syntax   what a line of bash, or of PowerShell, would run
    guarded, secret_files         the files that need permission to be changed, or to be read
    view, overwrite, diff         changing a file without harm
    process, output, jobs, grep   running a command
"""

import inspect
from typing import Annotated

import msgspec

from moorage_runtime.records import ToolSchema, ToolUse
from moorage_runtime.tools.action import Arguments, ToolError
from moorage_runtime.tools.files import Edit, Read, Write
from moorage_runtime.tools.memory import Remember
from moorage_runtime.tools.shell import ReadJob, Search, Shell, StartJob, StopJob

__all__ = ["TOOLS", "AskUser", "parse", "schemas"]


class AskUser(Arguments):
    """Ask the user a question, and wait for the answer."""

    question: str
    choices: Annotated[list[str], msgspec.Meta(description="Suggested answers.")] = msgspec.field(
        default_factory=list
    )


Tool = Read | Write | Edit | Search | Shell | StartJob | ReadJob | StopJob | Remember | AskUser
TOOLS: dict[str, type[Tool]] = {
    "read": Read,
    "write": Write,
    "edit": Edit,
    "search": Search,
    "shell": Shell,
    "start_job": StartJob,
    "read_job": ReadJob,
    "stop_job": StopJob,
    "remember": Remember,
    "ask_user": AskUser,
}


def schemas() -> list[ToolSchema]:
    _, described = msgspec.json.schema_components(TOOLS.values())
    return [
        ToolSchema(
            name,
            " ".join(inspect.cleandoc(tool.__doc__ or "").split()),
            {key: described[tool.__name__][key] for key in ("type", "properties", "required")},
        )
        for name, tool in TOOLS.items()
    ]


def parse(call: ToolUse) -> Tool:
    if call.name not in TOOLS:
        raise ToolError(
            f"There is no tool {call.name!r} in this version. The tools are {', '.join(TOOLS)}. "
            "The user can type /refresh to give you today's tools."
        )
    try:
        return msgspec.json.decode(call.arguments or "{}", type=TOOLS[call.name], strict=False)
    except (ValueError, RecursionError) as error:
        taken = ", ".join(TOOLS[call.name].__struct_fields__)
        raise ToolError(
            f"The arguments do not suit {call.name}: {error}. It takes {taken}."
        ) from None
