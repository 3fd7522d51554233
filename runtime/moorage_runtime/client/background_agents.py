"""Background agents. One is a turn whose process has no need of a client."""

import contextlib
import itertools
import time

from moorage_runtime import records as r
from moorage_runtime.client import connection as client
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.turn_end import open_question
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.settings import Options
from moorage_versions.base.messages import Failure

_FROM_NOW = p.Attach(last=0)


def as_agent(row: Row) -> Row:
    """An agent that waits is called blocked, whether or not it has a process."""
    row.state = "blocked" if row.state == "waiting" else row.state
    return row


def listed(profile: Profile) -> list[Row]:
    return [as_agent(row) for row in catalog.rows(profile, background=True)]


def wait(profile: Profile, session: str, seconds: float | None) -> Row:
    """The agent once it has ended or blocked; still running if `seconds` have passed."""
    deadline = None if seconds is None else time.monotonic() + max(0, seconds)
    while True:
        if live := client.connect(profile, session, _FROM_NOW):
            with contextlib.closing(live), contextlib.suppress(TimeoutError):
                _until_pause(live, deadline)
        row = as_agent(catalog.find(profile, session))
        if row.state != "running" or (deadline is not None and time.monotonic() >= deadline):
            return row


def stop(profile: Profile, session: str) -> bool:
    """Whether there was a turn to stop. It has ended when this returns."""
    if not (live := client.connect(profile, session, _FROM_NOW)):
        return False
    with contextlib.closing(live), contextlib.suppress(client.Gone):
        if live.status.busy:
            live.call(p.Cancel())
            any(isinstance(e, r.End) and e.seq > live.status.seq for e in live.events())
    return live.status.busy


def reply(profile: Profile, row: Row, text: str) -> list[str]:
    """Answer the open question; or, if the turn is over, begin another. Gives notices."""
    with contextlib.closing(_reach(profile, row)) as live:
        if not live.status.busy:
            return begin(live, p.Prompt(text=text, background=True))
        if not (question := open_question(live.received())):
            raise Busy(
                f"agent {row.id} is running, and has asked nothing",
                f"wait for it:  {profile.command(f'agents wait {row.id}')}",
            )
        live.call(p.Answer(question=question.seq, text=text))
        return []


def go_on(profile: Profile, row: Row) -> list[str]:
    if row.state == "done":
        raise Failure(
            f"agent {row.id} is done",
            f"give it more to do:  {profile.command(f'agents reply {row.id} TEXT')}",
        )
    with contextlib.closing(_reach(profile, row)) as live:
        return begin(live, p.Retry(background=True))


def begin(live: client.Client, request: p.Request) -> list[str]:
    """Begin a turn, and give what the user should be told of it."""
    live.call(request)
    new = (event for event in live.received() if event.seq > live.status.seq)
    return live.status.notices + [event.text for event in new if isinstance(event, r.Notice)]


def resumption(profile: Profile, row: Row, last: int, otherwise: Options | None = None) -> p.Create:
    """An agent goes on with the permissions and the limit that it was started with."""
    request = p.Create(session=row.id, last=last, options=otherwise or Options(), foreground=True)
    if row.background and not row.pid:
        limits = Session.open(profile, row.id, save=False).history.background
        if limits:
            request.options = Options(
                permissions=limits.permissions,  # type: ignore[arg-type]  # The process checks it.
                allow=limits.allow,
                max_rounds=limits.max_rounds,
            )
    return request


def _reach(profile: Profile, row: Row) -> client.Client:
    return client.reach(profile, resumption(profile, row, last=0))


def _until_pause(live: client.Client, deadline: float | None) -> None:
    so_far = live.received()
    if live.status.busy and not open_question(so_far):
        for event in itertools.chain(so_far, live.events(deadline)):
            if isinstance(event, r.Question | r.End) and event.seq > live.status.seq:
                return
