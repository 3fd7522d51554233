"""Background agents. One is a turn whose process has no need of a client."""

import contextlib
import itertools
import time
from typing import cast

from moorage_runtime import records as r
from moorage_runtime.client import connection, spawn
from moorage_runtime.control import protocol as p
from moorage_runtime.control.rpc import NoSuchMethod
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, modes
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.questions import open_question, resolve_choice
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Mode, Options
from moorage_versions.base.messages import Failure

_FROM_NOW = p.Attach(last=0)


def _with_agent_state(row: Row) -> Row:
    """An agent that waits is called blocked, whether or not it has a process."""
    row.state = "blocked" if row.state == "waiting" else row.state
    return row


def list_all(profile: Profile, *, tidy: bool = True) -> list[Row]:
    return [_with_agent_state(row) for row in catalog.rows(profile, background=True, tidy=tidy)]


def wait(profile: Profile, session: str, seconds: float | None) -> Row:
    """The agent once it has ended or blocked; still running if `seconds` have passed."""
    deadline = None if seconds is None else time.monotonic() + max(0, seconds)
    while True:
        with connection.attached(profile, session) as live, contextlib.suppress(TimeoutError):
            if live:
                _wait_until_blocked_or_ended(live, deadline)
        row = _with_agent_state(catalog.find(profile, session))
        if row.state != "running" or (deadline is not None and time.monotonic() >= deadline):
            return row


def stop(profile: Profile, session: str, *, jobs_too: bool = False) -> bool:
    """Whether there was anything to stop. It has ended when this returns."""
    if not (live := connection.connect(profile, session, _FROM_NOW)):
        return False
    with contextlib.closing(live), contextlib.suppress(connection.Disconnected):
        if live.status.busy:
            live.call(p.Cancel())
            any(isinstance(e, r.End) and e.seq > live.status.seq for e in live.events())
        if jobs_too:
            with contextlib.suppress(NoSuchMethod):
                live.call(p.Jobs(stop_all=True))
    return live.status.busy or (jobs_too and live.status.jobs > 0)


def reply(profile: Profile, row: Row, text: str) -> list[str]:
    """Answer the open question, steer the turn, or begin another. Gives notices."""
    with contextlib.closing(_connect_or_start(profile, row)) as live:
        if live.status.busy and (question := open_question(live.received())):
            live.call(p.Answer(question=question.seq, text=resolve_choice(question, text)))
            return []
        if live.send(text, is_busy=live.status.busy, background=True).queued:
            return ["it gets this after the round in flight"]
        return notices(live)


def continue_turn(profile: Profile, row: Row) -> list[str]:
    if row.state == "done":
        raise Failure(
            f"agent {row.id} is done",
            f"give it more to do:  {profile.command(f'agents reply {row.id} TEXT')}",
        )
    with contextlib.closing(_connect_or_start(profile, row)) as live:
        return begin_turn(live, p.Retry(background=True))


def begin_turn(live: connection.Client, request: p.Request) -> list[str]:
    """Begin a turn, and give what the user should be told of it."""
    live.call(request)
    return notices(live)


def notices(live: connection.Client) -> list[str]:
    """Those of the attach, and of the requests since."""
    new = (event for event in live.received() if event.seq > live.status.seq)
    return live.status.notices + [
        event.text if isinstance(event, r.Notice) else event.title
        for event in new
        if isinstance(event, r.Notice) or (isinstance(event, r.Note) and event.user_only)
    ]


def resume_request(profile: Profile, row: Row) -> p.Create:
    """An agent goes on with what it was started with, less what the user has taken back since."""
    request = p.Create(session=row.id, last=0, foreground=True)
    history = Session.open(profile, row.id, save=False).history if not row.pid else History()
    if first := history.background:
        since = history.permitted if history.permitted.seq > first.seq else r.Permitted()
        configured = profile.settings().permissions.mode if first.by_default else None
        mode = modes.narrowest(first.permissions, since.limit or since.mode, configured)
        allow = [] if history.has_moved_since(first) else first.allow
        request.options = Options(
            permissions=None if mode == configured else cast(Mode, mode),
            allow=[rule for rule in allow if rule not in since.removed],
            max_rounds=first.max_rounds,
        )
    elif not row.pid:
        request.options = Options(permissions=cast(Mode | None, _limit_of(profile, history)))
    return request


def _limit_of(profile: Profile, history: History) -> str | None:
    """These commands take no flag, so that of the session's last command line still holds."""
    kept = history.permitted
    return kept.limit and modes.narrowest(kept.limit, profile.settings().permissions.mode)


def _connect_or_start(profile: Profile, row: Row) -> connection.Client:
    return spawn.connect_or_start(profile, resume_request(profile, row))


def _wait_until_blocked_or_ended(live: connection.Client, deadline: float | None) -> None:
    so_far = live.received()
    if live.status.busy and not open_question(so_far):
        for event in itertools.chain(so_far, live.events(deadline)):
            if isinstance(event, r.Question | r.End) and event.seq > live.status.seq:
                return
