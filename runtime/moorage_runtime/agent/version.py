"""A conversation and its version of Moorage: its pin, and what the user is told about either."""

import threading

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.sessions import pinning
from moorage_versions.base.messages import Failure, WrongCall


class VersionKeeper:
    def __init__(self, recorder: Recorder, changed: threading.Condition, *, pin: bool) -> None:
        self._recorder, self._session, self._changed = recorder, recorder.session, changed
        self._pin_wanted = pin  # A new session has no file to pin until its first turn.
        self.yank_warning = pinning.yank_warning(self._session.profile)  # The launch has said it.

    def resume_notices(self) -> list[str]:
        if (turn := self._session.history.turn) and turn.version != __version__:
            return [f"resuming on moorage {__version__}; it last ran on {turn.version}"]
        return []

    def pin(self, version: str | None) -> r.Pin:
        with self._changed:
            if not self._session.lock:
                raise WrongCall("a conversation that is not saved cannot be pinned")
            pin = self._session.pin(version)
            self._pin_wanted = False
            self._recorder.broadcaster.publish([pin])
            return pin

    def unpin(self) -> None:
        with self._changed:
            self._pin_wanted = False
            if self._session.history.pin.build:
                self._recorder.broadcaster.publish([self._session.unpin()])

    def require_free_to_move(self) -> None:
        if pinned := self._session.history.pin.version or (self._pin_wanted and __version__):
            raise Failure(f"this session stays, since it is pinned to {pinned}", "free it:  /unpin")

    def before_turn(self) -> None:
        """Make the pin that was asked for, and warn once if this version has been withdrawn."""
        if self._pin_wanted:
            self.pin(None)
        warning = pinning.yank_warning(self._session.profile)
        if warning and warning != self.yank_warning:
            self._recorder.notify(warning)
        self.yank_warning = warning
