"""Run each turn on the main thread, where a signal can cancel it, and end it whatever happens."""

import contextlib
import dataclasses
import functools
import queue
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent.approvals import Approvals
from moorage_runtime.agent.asker import Asker, NobodyThere
from moorage_runtime.agent.calls import Calls
from moorage_runtime.agent.recorder import Recorder, cannot_save
from moorage_runtime.agent.setup import Setup
from moorage_runtime.agent.steering import Steering
from moorage_runtime.agent.turn import Turn
from moorage_runtime.agent.undo import Undo
from moorage_runtime.agent.user_message import Compose
from moorage_runtime.base import secrets
from moorage_runtime.base.interrupts import Cancelled, Interrupts
from moorage_runtime.sessions.turn_end import STOPPED
from moorage_runtime.tools import secret_files
from moorage_runtime.tools.action import Workspace
from moorage_runtime.tools.guarded import is_guarded
from moorage_versions.base.messages import Failure


class Work(NamedTuple):
    run: Callable[[Turn], r.End]
    model: r.Model
    # For work that is of no use half done: what the journal held before it.
    former: Sequence[r.Record] | None = None


class Runner:
    def __init__(
        self, setup: Setup, recorder: Recorder, approvals: Approvals, changed: threading.Condition
    ) -> None:
        self.busy = False  # From `submit` until the turn has ended.
        self.can_retract = True  # Every listener can take back text when a request is retried.
        self.interrupts = Interrupts()
        self.asker = Asker(recorder, self.interrupts, changed)
        self.undo = Undo(recorder, setup.real_directory())
        self.is_tentative = False  # The turn in flight is dropped unless it succeeds.
        home = recorder.session.profile.home
        self._workspace = Workspace(
            setup.real_directory(),
            setup.jobs,
            keys=recorder.keys,
            is_guarded=functools.partial(is_guarded, recorder.session.profile),
            seen=lambda path: recorder.history.seen(path),
            before_change=self.undo.before_change,
            secret_files=secret_files.globs(home),
            unreadable=lambda: approvals.current().unreadable(),
            lock_folder=recorder.session.profile.live,
        )
        self.compose = Compose(self._workspace, approvals.current)
        self.steering = Steering(recorder, changed, self.compose)
        self._setup, self._recorder, self._approvals = setup, recorder, approvals
        self._changed = changed
        self._work: queue.SimpleQueue[Work | None] = queue.SimpleQueue()

    def submit(self, work: Work) -> None:
        """The caller holds the conversation's lock, and has recorded the turn's start."""
        self.busy = self.steering.is_open = True
        self.is_tentative = work.former is not None
        self._work.put(work)

    def stop(self) -> None:
        """Make `run_next` return None. Safe in a signal handler."""
        self._work.put(None)

    def run_next(self, then: Callable[[], None] = lambda: None) -> r.End | None:
        """Wait for a turn, and run it. `then` is called before any client can begin another."""
        if (work := self._work.get()) is None:
            return None
        began = self._recorder.session.seq
        try:
            end = self._run(work)
        except (Cancelled, NobodyThere):
            end = r.End("interrupted", STOPPED)
        except Failure as failure:
            with contextlib.suppress(Failure):
                self._setup.reload_settings()
            failure.advice += tuple(self._setup.advice_on(work.model))
            end = r.End("failed", r.storable(str(failure)))
        except OSError as error:
            end = cannot_save(error)
        except Exception as error:
            end = r.End("failed", f"a fault in Moorage {__version__}: {error!a}")
        with self._changed:
            asker, turn = self.asker, self._recorder.session.pending
            is_steered = any(isinstance(x, r.Queued) and x.seq > began for x in turn)
            instead = None if end.outcome == "done" or is_steered else work.former
            end = self._recorder.end_turn(
                end, asker.question, attended=asker.attended, instead=instead
            )
            self.busy = self.steering.is_open = self.interrupts.requested = False
            asker.question = None
            self._recorder.broadcaster.publish([end])
            self._changed.notify_all()
            then()
        return end

    def _run(self, work: Work) -> r.End:
        # Here, so that a client's attach does not wait for httpx to load.
        from moorage_runtime.models.client import ModelClient

        setup, recorder, interrupts = self._setup, self._recorder, self.interrupts
        if not recorder.history.prefix:  # It waited for the tools of MCP servers.
            prefix, notes = setup.with_servers(setup.todays_prefix(), interrupts.sleep)
            recorder.emit(prefix, *notes)
        client = ModelClient(
            recorder.history.model or work.model,
            setup.credentials_for(work.model),
            setup.settings,
            interrupts,
            quirks=recorder.history.quirks,
            can_retract=self.can_retract,
        )
        workspace = dataclasses.replace(
            self._workspace,
            project=setup.project() if recorder.session.lock else None,
            environment=secrets.without_own(setup.settings),
        )
        calls = Calls(
            recorder, self.asker.ask, self._approvals, workspace, setup.servers, interrupts
        )
        with contextlib.closing(client):
            return work.run(Turn(recorder, client, calls, self.steering, setup.options.max_rounds))
