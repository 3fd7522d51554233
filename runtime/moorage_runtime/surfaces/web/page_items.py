"""Events as the items of the page. An item whose key was sent before takes its place. No I/O."""

from collections.abc import Iterator
from typing import Any

from moorage_runtime import records as r
from moorage_runtime.surfaces import labels as wording
from moorage_runtime.surfaces.web import markdown

Item = dict[str, Any]


class Transcript:
    def __init__(self, first_index: int) -> None:
        self._index = first_index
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
                    yield _item("reply", event, html=markdown.rendered(event.partial), thinking="")
                failed = event.outcome == "failed"
                yield _item("note", event, text=wording.ending(event), failed=failed)
            case r.Compaction():
                yield _item("note", event, text="compacted the earlier conversation")
            case r.Retry():
                yield _item("note", event, text=wording.retrying(event))
            case r.Notice():
                yield _item("note", event, text=event.text)

    def _message(self, message: r.Message) -> Iterator[Item]:
        if message.is_prompt:
            yield _item("prompt", message, text=message.text, index=self._index)
            return
        thinking = "".join(x.text for x in message.blocks if isinstance(x, r.Thinking))
        if message.text.strip() or thinking:
            yield _item("reply", message, html=markdown.rendered(message.text), thinking=thinking)
        for number, use in enumerate(message.calls):
            subject = wording.subject(use)
            call = _item(f"call{number}", message, name=use.name, subject=subject, state="planned")
            self._calls[use.id] = call
            call["kind"] = "call"
            yield call
        for result in message.results:
            if answered := self._calls.pop(result.id, None):
                state = "failed" if result.error else "done"
                answered.update(state=state, result=result.text, diff=result.diff)
                yield answered


def _item(kind: str, record: r.Record, **fields: object) -> Item:
    return {"key": f"{record.seq}-{kind}", "kind": kind, **fields}
