"""A session as the page shows it: a whole frame, then frames that hold only what has changed.

The page keeps no state of its own, so a reload or a restart of the server is one more whole frame.
"""

import contextlib
import os
from collections.abc import Generator, Iterable
from typing import Annotated, Any

import msgspec

from moorage_runtime import records as r
from moorage_runtime.client import watch
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, modes, projects
from moorage_runtime.sessions.questions import open_question
from moorage_runtime.sessions.replay import replay
from moorage_runtime.settings import ModelFacts
from moorage_runtime.surfaces import labels
from moorage_runtime.surfaces.web import listings, markdown, page_items
from moorage_versions.base.messages import Failure, inert

Frame = dict[str, Any]


class Window(msgspec.Struct):
    last: Annotated[int, msgspec.Meta(ge=1)] = 80  # Messages.
    first: Annotated[int, msgspec.Meta(ge=0)] | None = None  # Or all from this index on.


def frames(profile: Profile, name: str, window: Window) -> Generator[Frame, None, None]:
    """An empty frame stands for no news."""
    session, first = catalog.find(profile, name).id, window.first
    with contextlib.closing(watch.follow(profile, session)) as updates:
        for update in updates:
            if isinstance(update, watch.Snapshot):
                # The window only grows, or what the user is reading would move or go.
                since = 0 if first is None else len(update.session.history.messages) - first
                builder = _FrameBuilder(update, since if since > 0 else window.last)
                first = builder.omitted
                yield builder.whole
            else:
                yield builder.changes(update) if update else {}


class _FrameBuilder:
    def __init__(self, snapshot: watch.Snapshot, last: int) -> None:
        self._session, self._busy = snapshot
        events, self.omitted = replay(self._session, last)
        self._items = page_items.ItemBuilder(self.omitted, self._session.failure)
        self._draft = _Draft()
        self._question = open_question(self._session.pending) if self._busy else None
        self._waiting: dict[int, str] = {}
        self._progress: r.Output | r.Retry | None = None
        self._settings = self._session.profile.settings()
        self._fixed = self._fixed_head()
        self.whole = {"whole": True, "earlier": self.omitted, **self._frame(events)}

    def changes(self, events: list[r.Record]) -> Frame:
        for event in events:
            if isinstance(event, r.Question | r.Answer):
                self._question = event if isinstance(event, r.Question) else None
            elif not isinstance(event, r.Passing):
                self._session.history.add(event)
        return self._frame(events)

    def _follow(self, event: r.Record) -> None:
        match event:
            case r.Queued():
                self._waiting[event.seq] = event.text
            case r.Unqueued():
                self._waiting.pop(event.queued, None)
            case r.Output() | r.Retry():
                self._progress = event
            case r.Message() | r.Delta() | r.End():
                self._progress = None

    def _frame(self, events: Iterable[r.Record]) -> Frame:
        items: dict[str, page_items.Item] = {}
        for event in events:
            items.update((item["key"], item) for item in self._items.add(event))
            self._draft.add(event)
            self._follow(event)
        return {"head": self._head(), "items": [*items.values()], "draft": self._draft.changes()}

    def _head(self) -> Frame:
        history, question = self._session.history, self._question
        messages = reversed(history.transcript)
        latest = next((record for record in messages if isinstance(record, r.Message)), None)
        created_on = history.meta.version if history.meta else None
        facts = self._settings.models.get(history.model.name if history.model else "", ModelFacts())
        return self._fixed | {
            "title": history.title,
            "version": history.turn.version if history.turn else created_on,
            "pin": history.pin.version,
            "model": history.model.name if history.model else None,
            "meter": labels.usage_line(history.totals),
            "context": labels.context_line(history.context_tokens, facts.window(history.window)),
            "permissions": modes.without_a_command_line(
                history.permitted, self._settings.permissions.mode
            ),
            "busy": self._busy,
            "progress": self._progress and _progress_of(self._progress),
            "queued": [{"seq": seq, "text": text} for seq, text in self._waiting.items()],
            "question": question and _safe_to_show(question),
            "waiting": history.waiting,
            "unanswered": bool(latest and latest.role == "user"),
            "outcome": history.end.outcome if history.end else None,
        }

    def _fixed_head(self) -> Frame:
        session, profile = self._session, self._session.profile
        history, settings = session.history, self._settings
        directory = history.directory or projects.workspace(settings)
        project = projects.find(profile, settings, directory)
        gone = bool(history.directory) and not os.path.isdir(directory)
        parent = None
        if history.meta and (source := history.meta.branched_from):
            parent = {"id": None, "title": "a deleted session"}
            with contextlib.suppress(Failure):
                row = catalog.find(profile, source)
                parent = {"id": row.id, "title": row.title}
        return {
            "id": session.id,
            "directory": directory,
            "project": project and listings.project_fields(project),
            "gone": gone and profile.command(f"sessions move {session.id} DIRECTORY"),
            "parent": parent,
            "warnings": session.warnings,
        }


def _progress_of(event: r.Output | r.Retry) -> Frame:
    if isinstance(event, r.Retry):
        return {"label": labels.retry_line(event), "text": ""}
    return {"label": f"running for {labels.duration(event.seconds)}", "text": event.text}


def _safe_to_show(question: r.Question) -> Frame:
    """What is approved must read as it will run, so no character may hide or reorder others."""
    return msgspec.structs.asdict(question) | {
        "text": inert(question.text),
        "diff": inert(question.diff),
        "terms": [inert(term) for term in labels.permission_terms(question)],
        "offers_always": bool(question.always),
    }


class _Draft:
    """The reply in flight. Each block is sent until it is finished, and then no more."""

    def __init__(self) -> None:
        self._fresh = True
        self._thinking: list[str] = []
        self._open: list[str] = []

    def add(self, event: r.Record) -> None:
        if isinstance(event, r.Delta):
            (self._thinking if event.thinking else self._open).append(event.text)
        elif isinstance(event, r.Message | r.Retry | r.End):
            self._fresh, self._thinking, self._open = True, [], []

    def changes(self) -> Frame:
        text = "".join(self._open)
        cut = markdown.finished_length(text)
        changes = {
            "fresh": self._fresh,
            "thinking": "".join(self._thinking),
            "settled": markdown.to_html(text[:cut]),
            "open": markdown.to_html(text[cut:]),
        }
        self._fresh, self._thinking, self._open = False, [], [text[cut:]]
        return changes
