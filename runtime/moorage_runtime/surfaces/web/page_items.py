"""Events as the items of the page. An item whose key was sent before takes its place. No I/O."""

from collections.abc import Iterator
from typing import Any

from moorage_runtime import records as r
from moorage_runtime.surfaces import labels
from moorage_runtime.surfaces.web import markdown

Item = dict[str, Any]

_TAIL_LINES, _TAIL_WIDTH = 3, 200


class ItemBuilder:
    def __init__(self, first_index: int, standing: r.End | None) -> None:
        """`standing` is the end of the last turn, which the user can still act on."""
        self._index, self._standing = first_index, standing
        self._calls: dict[str, Item] = {}

    def add(self, event: r.Record) -> Iterator[Item]:
        match event:
            case r.Message():
                yield from self._message(event)
                self._index += 1
            case r.Running() if call := self._calls.get(event.call):
                call["state"] = "running"
                yield call
            case r.End() if event.outcome not in ("done", "waiting"):
                if event.partial:
                    yield _reply(event, event.partial, "")
                yield self._end(event)
            case r.Aside():
                facts = labels.aside_facts(event)
                yield _item("aside", event, id=event.id, text=event.prompt, facts=facts)
            case r.Note():
                yield _item("event", event, title=labels.note_title(event), text=event.text)
            case r.Compaction():
                yield _item("note", event, text="compacted the earlier conversation")
            case r.Notice():
                yield _item("note", event, text=event.text, passing=True)

    def _end(self, end: r.End) -> Item:
        if end.outcome != "failed":
            return _item("note", end, text=labels.end_line(end))
        what, *advice = labels.end_line(end).split("\n  ")
        return _item(
            "failure",
            end,
            text=what,
            advice=advice,
            standing=end is self._standing,
            settings_differ=end.detail.endswith("/model default"),
        )

    def _message(self, message: r.Message) -> Iterator[Item]:
        if message.is_prompt:
            if message.said:
                yield _item("prompt", message, text=message.said, index=self._index)
            return
        thinking = "".join(x.text for x in message.blocks if isinstance(x, r.Thinking))
        if message.text.strip() or thinking:
            yield _reply(message, message.text, thinking)
        for number, use in enumerate(message.calls):
            subject = labels.call_subject(use)
            call = _item(f"call{number}", message, name=use.name, subject=subject, state="planned")
            self._calls[use.id] = call
            call["kind"] = "call"
            yield call
        for result in message.results:
            if answered := self._calls.pop(result.id, None):
                state, tail = "failed" if result.error else "done", _tail(answered["name"], result)
                answered.update(state=state, result=result.text, diff=result.diff, tail=tail)
                yield answered


def _tail(tool: str, result: r.ToolResult) -> str:
    """What shows of a folded result."""
    if not (result.error or tool in labels.COMMAND_TOOLS):
        return ""
    text = result.text.rstrip() + labels.success_line(tool, result)
    lines = [
        line for line in text.rsplit("\n", 2 * _TAIL_LINES)[-2 * _TAIL_LINES :] if line.strip()
    ]
    return "\n".join(line[-_TAIL_WIDTH:] for line in lines[-_TAIL_LINES:])


def _reply(record: r.Record, text: str, thinking: str) -> Item:
    return _item("reply", record, text=text, html=markdown.to_html(text), thinking=thinking)


def _item(kind: str, record: r.Record, **fields: object) -> Item:
    return {"key": f"{record.seq}-{kind}", "kind": kind, "seq": record.seq, **fields}
