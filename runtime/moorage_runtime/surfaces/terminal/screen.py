"""The bottom of the terminal: text in flight, the input and a status line. The rest scrolls."""

import io
import re
import time
from collections.abc import Callable, Iterable

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import Output, create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.widgets import SearchToolbar
from rich.console import Console, RenderableType

from moorage_runtime.records import storable
from moorage_versions.base.messages import inert

_FIRST_BLANK_LINES = re.compile(r"\A\s*\n")


def terminal_output() -> Output:
    output = create_output()
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # Nothing here needs the cursor's row, and asking can stall.
    return output


class Screen:
    def __init__(
        self,
        *,
        completer: Completer,
        submit: Callable[[str], None],
        take_back: Callable[[], bool],
        keys: dict[str, Callable[[], object]],
        preview: Callable[[], list[RenderableType]],
        label: Callable[[], str],
        status: Callable[[], str],
    ) -> None:
        self.buffer = Buffer(
            multiline=True,
            completer=ThreadedCompleter(completer),
            complete_while_typing=True,
        )
        self.last_key = time.monotonic()
        self._preview = preview
        self._colours = Console().color_system
        bindings = KeyBindings()
        search = SearchToolbar()
        control = BufferControl(self.buffer, search_buffer_control=search.control)
        entry = Window(
            control,
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=lambda line, wrap: [("bold", "  " if line or wrap else label())],
        )
        typing = has_focus(self.buffer)

        @bindings.add("enter", filter=typing)
        def _(_event: KeyPressEvent) -> None:
            menu = self.buffer.complete_state
            if menu and menu.current_completion and not self.buffer.text.startswith("/"):
                self.buffer.complete_state = None
            elif self.buffer.document.text_before_cursor.endswith("\\"):
                self.buffer.delete_before_cursor()
                self.buffer.insert_text("\n")
            elif text := storable(_FIRST_BLANK_LINES.sub("", self.buffer.text).rstrip()):
                self.buffer.reset(append_to_history=len(text) > 1)
                submit(text)

        @bindings.add("up", filter=typing & Condition(lambda: not self.buffer.text))
        def _(_event: KeyPressEvent) -> None:
            if not take_back():
                self.buffer.auto_up()

        for new_line in ("escape", "enter"), ("c-j",):
            bindings.add(*new_line, filter=typing)(lambda _: self.buffer.insert_text("\n"))
        bindings.add("escape", "<any>")(lambda _: None)  # Alt with some key is no Esc.
        bindings.add("escape", "escape", filter=typing)(lambda _: keys["escape"]())
        bindings.add("c-z")(lambda event: event.app.suspend_to_background())
        for key, action in keys.items():
            bindings.add(key, filter=typing)(lambda _, act=action: act())
        rows: list[AnyContainer] = [
            Window(FormattedTextControl(self._in_flight), dont_extend_height=True),
            entry,
            CompletionsMenu(max_height=8),
            search,
            Window(
                FormattedTextControl(lambda: inert(status())), height=1, style="fg:ansibrightblack"
            ),
        ]
        self.app: Application[None] = Application(
            Layout(HSplit(rows), focused_element=entry),
            key_bindings=bindings,
            output=terminal_output(),
            erase_when_done=True,
            min_redraw_interval=0.04,
        )
        self.app.ttimeoutlen, self.app.timeoutlen = 0.05, 0.1  # So that Esc acts at once.
        self.app.key_processor.before_key_press += lambda _: self.note_key()

    def note_key(self) -> None:
        self.last_key = time.monotonic()

    def put_before_draft(self, text: str) -> None:
        self.buffer.document = Document("\n".join(filter(None, [text, self.buffer.text])))

    def print(self, parts: Iterable[RenderableType]) -> None:
        """Above the input. The terminal stays in raw mode, so no key is lost or echoed."""
        if text := self._ansi(parts):
            if self.app.is_running:
                self.app.renderer.erase()
            self.app.output.write_raw(text)
            if self.app.is_running and not self.app.is_done:  # At once, or the input flickers.
                self.app.render_counter += 1
                self.app.renderer.render(self.app, self.app.layout)
            self.app.output.flush()
        self.app.invalidate()

    def _ansi(self, parts: Iterable[RenderableType]) -> str:
        text = io.StringIO()
        console = Console(
            file=text,
            force_terminal=True,
            color_system=self._colours,  # type: ignore[arg-type]
            width=max(self.app.output.get_size().columns, 10),
            highlight=False,
        )
        for part in parts:
            console.print(part)
        return text.getvalue()

    def _in_flight(self) -> ANSI:
        if not (preview := self._preview()):
            return ANSI("")
        room = max(self.app.output.get_size().rows - 5, 1)
        return ANSI("\n".join(["", *self._ansi(preview).split("\n")[-room:]]))
