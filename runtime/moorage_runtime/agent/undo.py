"""Show, put back and make again what `write` and `edit` changed in a turn. It needs no git."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.sessions.backups import Backups, digest
from moorage_runtime.sessions.changes import ChangedFile, Changes
from moorage_runtime.sessions.history import rebased, title_of
from moorage_runtime.tools.action import ToolError, Workspace
from moorage_runtime.tools.diff import diff
from moorage_runtime.tools.files import content_of
from moorage_runtime.tools.overwrite import overwrite
from moorage_versions.base.files import delete
from moorage_versions.base.messages import Failure

_CHANGED_SINCE = "something else has changed it since"


class Undo:
    """But for `before_change`, the caller holds the conversation's lock."""

    def __init__(self, recorder: Recorder, directory: Path) -> None:
        session = recorder.session
        self._recorder, self._directory = recorder, directory
        folder = session.profile.backups / session.id if session.lock else None
        self._backups = Backups(folder, recorder.keys)

    def before_change(self, path: Path, before: bytes | None, after: bytes) -> None:
        history = self._recorder.history
        earlier = history.standing_changes().get(history.task, [])
        if before is not None and str(path) not in (x.path for x in earlier):
            self._backups.put(before)
        self._recorder.emit(_change(history.task, path, before, after))

    def show(self, turn: int | None) -> Changes:
        turn, by_file = self._changes_of(turn)
        return self._report(turn, [self._look(*entry)[0] for entry in by_file.items()])

    def undo(self, turn: int | None) -> Changes:
        turn, by_file = self._changes_of(turn)
        files, undone, has_restored = list[ChangedFile](), r.Undone(turn, []), False
        for path, changes in reversed(by_file.items()):
            file, present, former = self._look(path, changes)
            files.insert(0, file)
            if file.problem:
                continue
            after = changes[-1].after
            if present is not None and present != former:
                with _explained(file, "/undo"):
                    self._backups.put(present)  # First, so that /redo can bring it back.
                    _put_back(path, present, former, changes[0].folders)
                after, has_restored = digest(present), True
            undone.files.insert(0, r.Restored(str(path), changes[0].before, after))
        report = self._report(turn, files)
        if not has_restored:
            raise self._nothing_undone(report)
        lines = "\n".join(file.outcome() for file in files)
        note = r.Note(f"The user undid the changes made for: {report.prompt}", lines)
        self._recorder.save_outside_turn(undone, note)
        return report

    def redo(self) -> Changes:
        history = self._recorder.history
        if not history.undone:
            raise Failure("there is no undo to take back")
        undone, files = history.undone[-1], list[ChangedFile]()
        if not undone.files:
            raise Failure("an older version made the last undo, and kept nothing to take it back")
        for restored in undone.files:
            path = self._located(history.after_moves(restored.path, undone))
            files.append(self._make_again(undone.turn, path, restored))
        report = self._report(undone.turn, files)
        lines = [file.outcome(redone=True) for file in files]
        if all(file.problem for file in files):
            raise Failure(f"nothing was redone for: {report.prompt}", *lines)
        note = r.Note(f"The user brought back the changes made for: {report.prompt}")
        note.text = "\n".join(lines)
        self._recorder.save_outside_turn(r.Redone(undone.seq), note)
        return report

    def _make_again(self, turn: int, path: Path, restored: r.Restored) -> ChangedFile:
        file, present = self._read(path, is_new=restored.before is None)
        if file.problem or _digest_of(present) == restored.after:
            return file
        if _digest_of(present) != restored.before:
            file.problem = _CHANGED_SINCE
        elif (content := self._backups.get(restored.after)) is None:
            file.problem = "its later content is no longer kept"
        else:
            with _explained(file, "/redo"):
                if present is not None:
                    self._backups.put(present)
                self._recorder.save_outside_turn(_change(turn, path, present, content))
                overwrite(path, present, content)
        return file

    def _changes_of(self, turn: int | None) -> tuple[int, dict[Path, list[r.Change]]]:
        """Of that turn, or else of the latest that has any."""
        standing = self._recorder.history.standing_changes()
        if not standing or (turn is not None and turn not in standing):
            raise Failure(
                f"write and edit have changed nothing{' in that turn' * bool(turn)} "
                "that is not undone",
                "what shell commands changed is not covered",
            )
        by_file: dict[Path, list[r.Change]] = {}
        for change in standing[turn := turn or max(standing)]:
            by_file.setdefault(self._located(change.path), []).append(change)
        return turn, by_file

    def _located(self, path: str) -> Path:
        """A link may have taken the directory's old place."""
        return Path(rebased(path, self._recorder.history.directory, str(self._directory)))

    def _report(self, turn: int, files: list[ChangedFile]) -> Changes:
        session = self._recorder.session  # Its history lacks a turn that an edit has dropped.
        since = [x for x in session.saved + session.pending if x.seq > turn]
        prompts = (
            x.prompt if isinstance(x, r.Aside) else x.said
            for x in since
            if isinstance(x, r.Message | r.Aside)
        )
        later = sum(isinstance(x, r.Turn) and not x.continues for x in since)
        return Changes(title_of(next(filter(None, prompts), "")), files, turn, later)

    def _nothing_undone(self, report: Changes) -> Failure:
        reasons = [
            file.outcome() if file.problem else f"{file.path} is as it was before already"
            for file in report.files
        ]
        earlier = [x for x in self._recorder.history.standing_changes() if x < report.turn]
        if earlier:
            reasons.append(f"undo the turn before it:  /undo {max(earlier)}")
        return Failure(f"nothing was undone for: {report.prompt}", *reasons)

    def _read(self, path: Path, *, is_new: bool) -> tuple[ChangedFile, bytes | None]:
        file = ChangedFile(Workspace(self._directory).name_of(path), created=is_new)
        try:
            present = content_of(path)
        except (OSError, ToolError):
            file.problem, present = "it can no longer be read", None
        if os.path.realpath(path) != str(path):
            file.problem = _CHANGED_SINCE
        return file, present

    def _look(
        self, path: Path, changes: list[r.Change]
    ) -> tuple[ChangedFile, bytes | None, bytes | None]:
        """The file, its content now, and its content before the turn."""
        first = changes[0]
        file, present = self._read(path, is_new=first.before is None)
        former, now = self._backups.get(first.before) if first.before else None, _digest_of(present)
        if file.problem:
            return file, present, former
        # A change is recorded before it is made, so it may never have been made.
        steps = [(a.before, a.after, b.before) for a, b in itertools.pairwise(changes)]
        steps.append((changes[-1].before, changes[-1].after, now))
        is_ours = all(found in (before, after) for before, after, found in steps)
        if now != first.before and not is_ours:
            file.problem = _CHANGED_SINCE
        if first.before and former is None:
            file.problem = "its earlier content is no longer kept"
        else:
            text = diff(file.path, former or b"", present or b"")
            file.diff = self._recorder.text_without_keys(text)
        return file, present, former


def _change(turn: int, path: Path, before: bytes | None, after: bytes) -> r.Change:
    folders = len([*itertools.takewhile(lambda x: not x.exists(), path.parents)])
    return r.Change(turn, str(path), _digest_of(before), digest(after), folders)


def _digest_of(content: bytes | None) -> str | None:
    return None if content is None else digest(content)


def _put_back(path: Path, present: bytes, former: bytes | None, new_folders: int) -> None:
    if former is not None:
        return overwrite(path, present, former)
    delete(path)
    with contextlib.suppress(OSError):  # Something else is in it.
        for folder in path.parents[:new_folders]:
            folder.rmdir()
    return None


@contextlib.contextmanager
def _explained(file: ChangedFile, command: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(
            f"cannot put back {file.path}: {error.strerror}", f"mend that, and {command} again"
        ) from None
