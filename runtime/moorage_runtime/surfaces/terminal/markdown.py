"""Markdown that arrives in pieces: finished blocks can be printed while the last one grows."""

import re

from markdown_it import MarkdownIt
from rich import markdown
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment

from moorage_versions.base.messages import inert

# Rich drops HTML, which would lose `List<T>`; and an entity could spell a control character.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable("entity")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_PREVIEW_LINES = 60
_PREVIEW_LINE = 4000


class Markdown(markdown.Markdown):
    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(inert(text.replace("\r\n", "\n")))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Without Rich's blank margins, so that blocks printed one by one are evenly spaced."""
        segments = (
            segment
            for part in super().__rich_console__(console, options)
            for segment in ([part] if isinstance(part, Segment) else console.render(part, options))
        )
        lines = list(Segment.split_lines(segments))
        filled = [n for n, line in enumerate(lines) if any(part.text.strip() for part in line)]
        for line in lines[filled[0] : filled[-1] + 1] if filled else []:
            # Padding would be copied along, and wrap when the window shrinks.
            width = cell_len("".join(part.text for part in line).rstrip())
            yield from (*Segment.adjust_line_length(line, width), Segment.line())


class Blocks:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._fence: str | None = None

    def add(self, text: str) -> list[str]:
        """The blocks that `text` completes."""
        finished = []
        for piece in re.findall(r"[^\n]*\n|[^\n]+", text):
            after_gap = self._lines and not self._lines[-1].strip() and not self._line
            if after_gap and not self._fence and not piece[0].isspace():
                finished.append(self.finish())
            self._line.append(piece)
            if piece.endswith("\n"):
                self._end_line("".join(self._line))
        return [block for block in finished if block.strip()]

    def finish(self) -> str:
        text = "".join(self._lines + self._line)
        self._lines, self._line, self._fence = [], [], None
        return text

    def preview(self) -> str:
        """The end of the unfinished block."""
        reopened = [f"{self._fence}\n"] if self._fence and self._lines[_PREVIEW_LINES:] else []
        line = "".join(self._line[-_PREVIEW_LINE:])[-_PREVIEW_LINE:]
        return "".join([*reopened, *self._lines[-_PREVIEW_LINES:], line])

    def _end_line(self, line: str) -> None:
        self._lines.append(line)
        self._line = []
        if match := _FENCE.match(line):
            if not self._fence:
                self._fence = match[1]
            elif line.strip() == match[1] and match[1].startswith(self._fence):
                self._fence = None
