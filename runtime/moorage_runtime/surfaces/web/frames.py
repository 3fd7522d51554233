"""A session as the page shows it: a whole frame, then frames that hold only what has changed.

The page keeps no state of its own, so a reload or a restart of the server is one more whole frame.
"""

import contextlib
import os
from collections.abc import Generator, Iterable
from typing import Annotated, Any

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent import broadcast as feed
from moorage_runtime.client import watch as following
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, projects
from moorage_runtime.sessions.turn_end import open_question
from moorage_runtime.surfaces import labels as wording
from moorage_runtime.surfaces.web import listings, markdown
from moorage_runtime.surfaces.web import page_items as transcript
from moorage_versions.base.messages import Failure, inert

Frame = dict[str, Any]


class Window(msgspec.Struct):
    last: Annotated[int, msgspec.Meta(ge=1)] = 80  # Messages.


def frames(profile: Profile, name: str, window: Window) -> Generator[Frame, None, None]:
    """An empty frame stands for no news."""
    session = catalog.find(profile, name).id
    with contextlib.closing(following.follow(profile, session)) as news:
        for new in news:
            if isinstance(new, following.Snapshot):
                view = _View(new, window.last)
                yield view.whole
            else:
                yield view.changes(new) if new else {}


class _View:
    def __init__(self, snapshot: following.Snapshot, last: int) -> None:
        self._session, self._busy = snapshot
        events, omitted = feed.replay(self._session, last)
        self._transcript = transcript.Transcript(omitted)
        self._draft = _Draft()
        self._question = open_question(self._session.pending) if self._busy else None
        self._fixed = self._surroundings()
        self.whole = {"whole": True, "earlier": omitted, **self._frame(events)}

    def changes(self, events: list[r.Record]) -> Frame:
        for event in events:
            if isinstance(event, r.Question | r.Answer):
                self._question = event if isinstance(event, r.Question) else None
            elif not isinstance(event, r.Passing):
                self._session.history.add(event)
        return self._frame(events)

    def _frame(self, events: Iterable[r.Record]) -> Frame:
        items: dict[str, transcript.Item] = {}
        for event in events:
            items.update((item["key"], item) for item in self._transcript.add(event))
            self._draft.add(event)
        return {"head": self._head(), "items": [*items.values()], "draft": self._draft.news()}

    def _head(self) -> Frame:
        history, question = self._session.history, self._question
        messages = reversed(history.transcript)
        latest = next((record for record in messages if isinstance(record, r.Message)), None)
        created_on = history.meta.version if history.meta else None
        return self._fixed | {
            "title": history.title,
            "version": history.turn.version if history.turn else created_on,
            "pin": history.pin.version,
            "model": history.model.name if history.model else None,
            "meter": wording.meter(history.totals),
            "busy": self._busy,
            "question": question and _spelt_out(question),
            "waiting": history.waiting,
            "unanswered": bool(latest and latest.role == "user"),
            "rounds_at_stake": history.end.rounds if history.end else 0,
        }

    def _surroundings(self) -> Frame:
        session, profile = self._session, self._session.profile
        history, settings = session.history, profile.settings()
        directory = history.directory or projects.workspace(settings)
        project = projects.of(profile, settings, directory)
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
            "project": project and listings.described(project),
            "gone": gone and profile.command(f"sessions move {session.id} DIRECTORY"),
            "parent": parent,
            "warnings": session.warnings,
        }


def _spelt_out(question: r.Question) -> r.Question:
    """What is approved must read as it will run, so no character may hide or reorder others."""
    diff = inert(question.diff)
    return msgspec.structs.replace(question, text=inert(question.text), diff=diff)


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

    def news(self) -> Frame:
        text = "".join(self._open)
        cut = markdown.settled(text)
        news = {
            "fresh": self._fresh,
            "thinking": "".join(self._thinking),
            "settled": markdown.rendered(text[:cut]),
            "open": markdown.rendered(text[cut:]),
        }
        self._fresh, self._thinking, self._open = False, [], [text[cut:]]
        return news
