"""Show, and put back, what `write` and `edit` changed in a turn. It needs no git."""

import contextlib
import itertools
import os
from pathlib import Path

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.sessions.backups import Backups, digest
from moorage_runtime.sessions.changes import ChangedFile, Changes
from moorage_runtime.sessions.history import title_of
from moorage_runtime.tools.action import ToolError, Workspace
from moorage_runtime.tools.diff import diff
from moorage_runtime.tools.files import content_of
from moorage_runtime.tools.overwrite import overwrite
from moorage_versions.base.messages import Failure


class Undo:
    """But for `before_change`, the caller holds the conversation's lock."""

    def __init__(self, recorder: Recorder, directory: Path) -> None:
        session = recorder.session
        self._recorder, self._name_of = recorder, Workspace(directory).name_of
        folder = session.profile.backups / session.id if session.lock else None
        self._backups = Backups(folder, recorder.keys)

    def before_change(self, path: Path, before: bytes | None, after: bytes) -> None:
        history = self._recorder.history
        earlier = (x for x in history.last_changes() if x.turn == history.task)
        if before is not None and str(path) not in (x.path for x in earlier):
            self._backups.put(before)
        folders = len([*itertools.takewhile(lambda x: not x.exists(), path.parents)])
        old = None if before is None else digest(before)
        self._recorder.emit(r.Change(history.task, str(path), old, digest(after), folders))

    def show(self) -> Changes:
        by_file = self._last_changes()
        return Changes(self._prompt(), [self._look(changes)[0] for changes in by_file.values()])

    def undo(self) -> Changes:
        by_file, files = self._last_changes(), list[ChangedFile]()
        prompt, turn = self._prompt(), self._recorder.history.last_changes()[0].turn
        for changes in reversed(by_file.values()):
            file, present, former = self._look(changes)
            if not file.problem and present != former:
                try:
                    _put_back(changes[0], present, former)
                except OSError as error:
                    raise Failure(
                        f"cannot put back {file.path}: {error.strerror}",
                        "mend that, and /undo again",
                    ) from None
            files.insert(0, file)
        lines = [file.after_undo for file in files]
        note = r.Note(f"The user undid the changes made for: {prompt}", "\n".join(lines))
        self._recorder.save_outside_turn(r.Undone(turn), note)
        return Changes(prompt, files)

    def _last_changes(self) -> dict[str, list[r.Change]]:
        by_file: dict[str, list[r.Change]] = {}
        for change in self._recorder.history.last_changes():
            by_file.setdefault(change.path, []).append(change)
        if not by_file:
            raise Failure(
                "write and edit have changed nothing that is not undone",
                "what shell commands changed is not covered",
            )
        return by_file

    def _prompt(self) -> str:
        history = self._recorder.history
        turn = history.last_changes()[0].turn
        for record in (x for x in history.transcript if x.seq > turn):
            if isinstance(record, r.Message | r.Aside):
                return title_of(record.said if isinstance(record, r.Message) else record.prompt)
        return ""

    def _look(self, changes: list[r.Change]) -> tuple[ChangedFile, bytes | None, bytes | None]:
        """The file, its content now, and its content before the turn."""
        first, path = changes[0], Path(changes[0].path)
        file = ChangedFile(self._name_of(path), created=first.before is None)
        former = self._backups.get(first.before) if first.before else None
        try:
            present = content_of(path)
        except (OSError, ToolError):
            file.problem = "it can no longer be read"
            return file, None, former
        now = None if present is None else digest(present)
        # A change is recorded before it is made, so it may never have been made.
        steps = [(a.before, a.after, b.before) for a, b in itertools.pairwise(changes)]
        steps.append((changes[-1].before, changes[-1].after, now))
        is_ours = all(found in (before, after) for before, after, found in steps)
        if now != first.before and not (is_ours and os.path.realpath(path) == str(path)):
            file.problem = "something else has changed it since"
        if first.before and former is None:
            file.problem = "its earlier content is no longer kept"
        else:
            text = diff(file.path, former or b"", present or b"")
            file.diff = self._recorder.text_without_keys(text)
        return file, present, former


def _put_back(change: r.Change, present: bytes | None, former: bytes | None) -> None:
    path = Path(change.path)
    if former is not None:
        return overwrite(path, present, former)
    path.unlink()
    with contextlib.suppress(OSError):  # Something else is in it.
        for folder in path.parents[: change.folders]:
            folder.rmdir()
    return None
