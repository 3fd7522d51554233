"""What the user sends to one conversation, and can take back."""

import contextlib
from collections.abc import Callable

from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import modes
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.settings import Options
from moorage_runtime.surfaces.terminal.state import ConversationState
from moorage_versions.base.messages import Failure


class Outbox:
    def __init__(
        self,
        profile: Profile,
        state: ConversationState,
        say: Callable[[str], None],
        limits: Options | None,
    ) -> None:
        """`limits` are this terminal's, where another client gave the conversation its own."""
        self._profile, self._state, self._say, self.limits = profile, state, say, limits
        self._own_turn = 0
        # For after the turn, where it cannot be steered or the conversation is about to move.
        self.held: list[str] = []

    @property
    def waiting(self) -> list[str]:
        return [*self._state.waiting.values(), *self.held]

    @property
    def owns_turn(self) -> bool:
        """Then leaving ends it."""
        state = self._state
        return state.busy and not state.background and state.turn == self._own_turn

    def send(self, text: str) -> None:
        self.narrow_permissions()
        try:
            self.note(self._state.client.send(text, is_busy=self._state.busy))
        except Busy:
            self.held.append(text)

    def note(self, begun: p.Begun | None) -> None:
        if begun and not begun.queued:
            self._own_turn = begun.seq

    def take_back_all(self) -> list[str]:
        taken, self.held = self.held, []
        for seq in reversed(list(self._state.waiting)):
            with contextlib.suppress(Failure):  # The model has just got it.
                taken.insert(
                    0, self._state.client.call_for(p.Withdrawn, p.Withdraw(queued=seq)).text
                )
        return taken

    def narrow_permissions(self) -> None:
        """Before the first thing that is typed. Looking at an agent must not block it."""
        state, limits = self._state, self.limits
        if not limits:
            return
        state.look_again()
        ours = limits.permissions or self._profile.settings().permissions.mode
        is_wider = modes.narrowest(state.mode, ours) != state.mode
        if is_wider or ours == "strict":
            state.client.call(p.Permissions(mode=ours, only=limits.allow))
        if is_wider:
            self._say(f"its permissions were {state.mode}, and are now this terminal's: {ours}")
        self.limits = None
