"""Print a session's events, for `sessions show` and `agents logs`."""

import sys
import textwrap
from collections.abc import Iterable

import msgspec
from rich.console import Console, RenderableType
from rich.padding import Padding

from moorage_runtime import records as r
from moorage_runtime.surfaces.terminal.render import Renderer


def show(events: Iterable[r.Record]) -> None:
    terminal = sys.stdout.isatty()
    # In a pipe, lines stay whole and Markdown stays as it was written.
    console = Console(force_terminal=terminal, highlight=False)
    renderer = Renderer(collapse=False, markdown=terminal)
    for event in events:
        _print(console, renderer.render(event))
    _print(console, renderer.unfinished())


def stream_json(events: Iterable[r.Record]) -> None:
    for event in events:
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
        sys.stdout.flush()


def _print(console: Console, parts: Iterable[RenderableType]) -> None:
    for part in parts:
        if console.is_terminal:
            console.print(part)
        elif isinstance(part, Padding):
            print(textwrap.indent(str(part.renderable), "  "), flush=True)
        else:
            print(part, flush=True)
