"""What the status line says of background agents: which are blocked, and which have ended."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable

from moorage_runtime.client import background_agents
from moorage_runtime.profile import Profile
from moorage_versions.base.messages import Failure, counted

_LOOK_SECONDS = 2


class AgentNews:
    def __init__(self, profile: Profile, *, tidy: bool) -> None:
        self._profile, self._tidy = profile, tidy
        self._now: dict[str, tuple[str, str]] = {}  # By agent, its state and its time.
        self._known: dict[str, tuple[str, str]] | None = None  # Their ends are no news.

    def watch(self, redraw: Callable[[], None]) -> None:
        threading.Thread(target=self._look_for_ever, args=[redraw], daemon=True).start()

    def mark_as_seen(self) -> None:
        self._known = self._now

    def status(self, own: str) -> str:
        """`own` is the session on show."""
        known = self._now if self._known is None else self._known
        states = Counter(
            state
            for agent, (state, updated) in self._now.items()
            if agent != own and (state == "blocked" or known.get(agent) != (state, updated))
        )
        shown = [x for x in ("blocked", "failed", "stopped", "done") if states[x]]
        news = ", ".join(f"{counted(states[state], 'agent')} {state}" for state in shown)
        return news and f"{news}: /agents"

    def _look_for_ever(self, redraw: Callable[[], None]) -> None:
        while True:
            began, before = time.monotonic(), self._now
            with contextlib.suppress(Failure, OSError):
                rows = background_agents.list_all(self._profile, tidy=self._tidy)
                self._now = {row.id: (row.state, row.updated) for row in rows}
            if self._known is None:
                self.mark_as_seen()
            if self._now != before:
                redraw()
            # A large store is looked at less often.
            time.sleep(max(_LOOK_SECONDS, 50 * (time.monotonic() - began)))
