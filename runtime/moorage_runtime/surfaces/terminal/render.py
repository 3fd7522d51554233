"""Turn events into what is printed. Live turns and replays take the same path."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from moorage_runtime import records as r
from moorage_runtime.sessions.changes import ChangedFile
from moorage_runtime.surfaces import labels
from moorage_runtime.surfaces.terminal.markdown import Blocks, Markdown
from moorage_versions.base.messages import counted, inert

_RESULT_LINES = 4
_DIFF_LINES = 40
_PROMPT_LINES = 20
_LINE_WIDTH = 300
_REPLAYED_PROSE = 20_000
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_GAP = Text("")


def plain(text: str, style: str = "") -> Text:
    return Text(inert(text.replace("\r\n", "\n")), style, overflow="fold")


class Renderer:
    def __init__(self, *, collapse: bool = True, markdown: bool = True) -> None:
        self._collapse, self._markdown = collapse, markdown
        self._blocks = Blocks()
        self._streamed = False
        self._asked_permission = False
        self._calls: dict[str, r.ToolUse] = {}
        self._announced: set[str] = set()
        self._previewed: set[str] = set()
        self.collapsed: list[tuple[str, bool]] = []  # Each text, and whether it is a diff.

    def replay(self, events: Sequence[r.Record]) -> Iterator[RenderableType]:
        """As `render`, but since Markdown is slow, replies past a budget are collapsed."""
        room, long_ago = _REPLAYED_PROSE, set()
        for event in reversed(events):
            if isinstance(event, r.Message) and event.role == "assistant":
                room -= len(event.text)
                long_ago |= {event.seq} if room < 0 and event.text else set()
        for event in events:
            if isinstance(event, r.Message) and event.seq in long_ago:
                yield from (_GAP, self._folded(event.text, _RESULT_LINES))
                event = r.Message(event.role, list(event.calls))
            yield from self.render(event)

    def render(self, event: r.Record) -> Iterator[RenderableType]:
        if isinstance(event, r.Question):
            self._asked_permission = event.kind == "permission"  # Else the result is the answer.
        match event:
            case r.Delta(thinking=False):
                self._streamed = True
                for block in self._blocks.add(event.text):
                    yield from self._prose(block)
            case r.Message(role="assistant"):
                yield from self._reply(event.text)
                self._calls.update((call.id, call) for call in event.calls)
            case r.Message():
                for result in event.results:
                    yield from self._result(result)
                if event.said:
                    yield _GAP
                    yield self._folded(f"> {event.said}", _PROMPT_LINES, "bold")
            case r.Aside():
                yield _GAP
                yield self._folded(f"not sent: {event.prompt}", _PROMPT_LINES, "yellow")
                facts = "\n".join(labels.aside_facts(event))
                yield _indented(self._folded(facts, 2 * _RESULT_LINES, "dim"))
                yield _indented(plain("/resend takes it up again", "dim"))
            case r.Note():
                yield from (_GAP, plain(labels.note_title(event), "bold"))
                if event.text.strip():
                    yield _indented(self._folded_end(event.text, _PROMPT_LINES, "dim"))
            case r.Running():
                yield from self._header(event.call)
            case r.Question(kind="question"):
                yield from self._header(event.call)
                yield from (_indented(plain(line, "yellow")) for line in labels.choices(event))
            case r.Question():
                yield from self._header(event.call)
                if event.diff:
                    self._previewed.add(event.call)
                    yield _indented(_diff(event.diff))  # Nobody can allow what is folded away.
                yield plain(labels.question_text(event), "bold yellow")
                yield from (_indented(plain(x, "dim")) for x in labels.permission_terms(event))
            case r.Answer() if self._asked_permission:
                yield plain(f"→ {event.text}", "yellow")
            case r.Retry():
                yield from self._reply("")
                yield plain(labels.retry_line(event), "yellow")
            case r.Compaction():
                yield _GAP
                yield plain(
                    "compacted the earlier conversation; the session file has it all", "dim"
                )
            case r.Notice():
                yield plain(event.text, "yellow")
            case r.End() if event.outcome != "done":
                yield from self._reply(event.partial)
                yield _GAP
                yield plain(
                    labels.end_line(event), "red" if event.outcome == "failed" else "yellow"
                )

    def preview(self) -> RenderableType | None:
        text = self._blocks.preview()
        return Markdown(text) if text.strip() else None

    def unfinished(self) -> Iterator[RenderableType]:
        """For when no more events will come."""
        return self._reply("")

    def expanded(self, number: int) -> RenderableType:
        text, is_diff = self.collapsed[number - 1]
        return _indented(_diff(text) if is_diff else plain(_trimmed(text)))

    def _reply(self, text: str) -> Iterator[RenderableType]:
        """A stored reply is cut into the same blocks as a live one, and so looks the same."""
        blocks = [] if self._streamed else self._blocks.add(text)
        self._streamed = False
        for block in filter(str.strip, [*blocks, self._blocks.finish()]):
            yield from self._prose(block)

    def _prose(self, text: str) -> Iterator[RenderableType]:
        yield _GAP
        yield Markdown(text) if self._markdown else plain(text.strip("\n"))

    def _header(self, call_id: str) -> Iterator[RenderableType]:
        if (call := self._calls.get(call_id)) and call_id not in self._announced:
            self._announced.add(call_id)
            yield _GAP
            yield Text.assemble(("● ", "cyan"), plain(labels.call_line(call), "bold"))

    def _result(self, result: r.ToolResult) -> Iterator[RenderableType]:
        yield from self._header(result.id)
        call, style = self._calls.pop(result.id, None), "red" if result.error else "dim"
        self._announced.discard(result.id)
        if result.diff and result.id not in self._previewed:
            yield _indented(self._folded(result.diff, _DIFF_LINES, is_diff=True))
        elif call and call.name in labels.COMMAND_TOOLS:
            verdict = labels.success_line(call.name, result)
            yield _indented(self._folded_end(result.text, _RESULT_LINES + 1, style, verdict))
        else:
            yield _indented(self._folded(result.text, _RESULT_LINES, style))

    def _folded_end(self, text: str, room: int, style: str, verdict: str = "") -> Text:
        """A command's verdict comes last."""
        whole = _trimmed(text)
        tail = "\n".join(whole.rsplit("\n", room)[-room:])[-room * _LINE_WIDTH :]
        if not self._collapse or tail == whole:
            return plain(whole, style)
        self.collapsed.append((text, False))
        lines = whole.count("\n", 0, len(whole) - len(tail))
        more = counted(lines, "earlier line") if lines else "more"
        note = Text(f"… {more} (/expand {len(self.collapsed)})\n", "dim italic")
        return Text.assemble(note, plain(tail + verdict, style), overflow="fold")

    def _folded(self, text: str, room: int, style: str = "", *, is_diff: bool = False) -> Text:
        whole = text.rstrip("\n") if is_diff else _trimmed(text)
        head = "\n".join(whole.split("\n", room)[:room])[: room * _LINE_WIDTH]
        if not self._collapse or head == whole:
            return _diff(whole) if is_diff else plain(whole, style)
        self.collapsed.append((text, is_diff))
        lines = whole.count("\n", len(head))
        more = counted(lines, "more line") if lines else "more"
        note = Text(f"\n… {more} (/expand {len(self.collapsed)})", "dim italic")
        return Text.assemble(_diff(head) if is_diff else plain(head, style), note, overflow="fold")


def changed_file(file: ChangedFile) -> Iterator[RenderableType]:
    yield from (_GAP, plain(file.path, "bold"))
    if file.problem:
        yield _indented(plain(f"it cannot be put back: {file.problem}", "yellow"))
    if file.diff:
        yield _indented(_diff(file.diff))


def _trimmed(text: str) -> str:
    """Before any cut, which would leave half a line end of Windows to be spelled out."""
    return text.replace("\r\n", "\n").rstrip("\n")


def _diff(text: str) -> Text:
    lines = text.rstrip("\n").split("\n")
    body = lines[2:] if lines[0].startswith("--- ") else lines  # The call's line names the file.
    return Text("\n", overflow="fold").join(plain(x, _DIFF_STYLES.get(x[:1], "")) for x in body)


def _indented(text: Text) -> RenderableType:
    return Padding(text, (0, 0, 0, 2), expand=False)
