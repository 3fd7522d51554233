"""The terminal's side of an update: noticing that one is ready, and `/update`."""

import asyncio
from collections.abc import Callable

from moorage_runtime.client import handover
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.settings import Options
from moorage_runtime.surfaces.terminal.state import ConversationState
from moorage_versions.base.messages import Failure

LOOK_SECONDS = 2


class Updating:
    def __init__(self, profile: Profile, state: ConversationState) -> None:
        self._profile, self._state = profile, state
        self._version: str | None = None
        self.is_wanted = False  # once the turn has ended
        self.options: Options | None = None  # once the conversation's process has agreed

    @property
    def status(self) -> str:
        if not self._version:
            return ""
        if self._state.pin:
            return f"{self._version} is ready; pinned to {self._state.pin}"
        return f"{self._version} is ready: {'after this turn' if self.is_wanted else '/update'}"

    def watch(self, loop: asyncio.AbstractEventLoop, redraw: Callable[[], None]) -> None:
        """For as long as the loop runs."""

        def look() -> None:
            before, self._version = self._version, self._ready().version
            if self._version != before:
                redraw()
            loop.call_later(LOOK_SECONDS, look)

        loop.call_later(LOOK_SECONDS / 4, look)

    def ask(self) -> None:
        self._version, why = self._ready()
        if not self._version:
            raise Failure(f"no update is ready: {why}", "look for one in a shell:  moorage update")
        self.is_wanted = True

    def release_if_due(self) -> bool:
        if not self.is_wanted or (self._state.busy and not self._state.pin):
            return False
        self.is_wanted = False
        if self._state.pin:
            raise Failure(
                f"this session stays, since it is pinned to {self._state.pin}", "free it:  /unpin"
            )
        self.options = self._state.client.call_for(Options, p.Release())
        return True

    def move(self, queued: list[str], text: str) -> None:
        """If the process has agreed, this one becomes the new version's terminal."""
        if self.options:
            self._state.wake = lambda: None
            self._state.client.close()
            session = self._state.status.session
            is_saved = self._profile.session_file(session).exists()
            kept = handover.Handover(self.options.granted, queued, text, True, self.options.jobs)
            handover.move_terminal(self._profile, session if is_saved else None, self.options, kept)

    def _ready(self) -> handover.Ready:
        return handover.ready(self._profile, self._state.status.build)
