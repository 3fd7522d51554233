"""Reach a conversation's process, or start one on the right version."""

import contextlib
import itertools
import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

import msgspec

from moorage_runtime import records as r
from moorage_runtime.control import protocol as p
from moorage_runtime.control import rpc
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, pinning
from moorage_runtime.sessions import writer_lock as claim
from moorage_versions.base.messages import Failure
from moorage_versions.store import this_process as launching

_PATIENCE = 10

T = TypeVar("T")
# A session's own version is the one that it is held to, else the launcher's choice in its
# directory. The explicit one is this process's, if `+VERSION` chose it.
Version = Literal["ours", "its own", "explicit or its own"]
Receiver = Callable[[str, msgspec.Raw], None]


class Gone(Failure):
    """The conversation's process has ended, or has cut this client off."""


class _Error(msgspec.Struct):
    code: int
    message: str
    data: Any = None


class _Incoming(msgspec.Struct):
    method: str | None = None
    params: msgspec.Raw = msgspec.Raw(b"{}")
    result: msgspec.Raw = msgspec.Raw(b"{}")
    error: _Error | None = None


class _Event(msgspec.Struct):
    event: msgspec.Raw


def event_of(method: str, params: msgspec.Raw) -> r.Record | None:
    """None for whatever this version does not know."""
    if method == p.EVENT:
        with contextlib.suppress(ValueError):
            record = r.decode(msgspec.json.decode(params, type=_Event).event)
            return record if isinstance(record, r.Record) else None
    return None


class Client:
    """One connection. Notifications go to `receive`, on a thread of its own, or else to `events`.

    When the connection ends, `receive` gets a last `session.closed`.
    """

    status: p.Status  # As of the attach.

    def __init__(self, connection: socket.socket, receive: Receiver | None = None) -> None:
        self._socket = connection
        self._receive = receive or self._enqueue
        self._events: queue.SimpleQueue[r.Record | None] = queue.SimpleQueue()
        self._responses: queue.SimpleQueue[_Incoming | None] = queue.SimpleQueue()
        self._calling = threading.Lock()
        self._ids = itertools.count(1)
        self.raw_status = msgspec.Raw(b"{}")
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, request: p.Request) -> msgspec.Raw:
        return self.call_raw(request.method, request)

    def call_for(self, result: type[T], request: p.Request) -> T:
        return msgspec.json.decode(self.call(request), type=result)

    def call_raw(self, method: str, params: object) -> msgspec.Raw:
        with self._calling:
            with contextlib.suppress(OSError):  # The reader sees why.
                self._socket.sendall(rpc.line(id=next(self._ids), method=method, params=params))
            response = self._responses.get()
        if response is None:
            self._responses.put(None)
            raise Gone("the conversation's process has ended")
        if error := response.error:
            advice = error.data.get("advice", ()) if isinstance(error.data, dict) else ()
            raise rpc.FAILURES.get(error.code, Failure)(error.message, *advice)
        return response.result

    def events(self, deadline: float | None = None) -> Iterator[r.Record]:
        """Until the connection ends. Raises TimeoutError at `deadline` on the monotonic clock."""
        while True:
            seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
            try:
                if (event := self._events.get(timeout=seconds)) is None:
                    self._events.put(None)
                    return
            except queue.Empty:
                raise TimeoutError from None
            yield event

    def received(self) -> list[r.Record]:
        """The events that are here already, as are all that came before the last response."""
        events: list[r.Record] = []
        with contextlib.suppress(TimeoutError):
            events.extend(self.events(deadline=0))
        return events

    def wait(self) -> None:
        """Until the connection ends."""
        self._reader.join()

    def close(self) -> None:
        """If nothing else keeps the process, it is gone when this returns."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._reader.join(_PATIENCE)
        self._socket.close()

    def begin(self, request: p.Attach, params: object = None) -> "Client":
        """Attach, or close. A relay passes on `params` as it got them."""
        try:
            self.raw_status = self.call_raw(request.method, params or request)
            self.status = msgspec.json.decode(self.raw_status, type=p.Status)
        except BaseException:
            self._receive = lambda *_: None
            self.close()
            raise
        return self

    def _enqueue(self, method: str, params: msgspec.Raw) -> None:
        if (event := event_of(method, params)) or method == p.CLOSED:
            self._events.put(event)

    def _read(self) -> None:
        answered = False
        with contextlib.suppress(OSError), self._socket.makefile("rb") as stream:
            for text in stream:
                try:
                    message = msgspec.json.decode(text, type=_Incoming)
                except ValueError:
                    continue
                if message.method:
                    self._receive(message.method, message.params)
                else:
                    answered |= not message.error
                    self._responses.put(message)
        self._responses.put(None)
        if answered:
            self._receive(p.CLOSED, msgspec.Raw(b"{}"))


def connect(
    profile: Profile, session: str, request: p.Attach, receive: Receiver | None = None
) -> Client | None:
    """Attach to the session's process; None if it has none."""
    deadline = time.monotonic() + _PATIENCE
    while holder := claim.holder(profile, session):
        if holder.socket:
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.connect(holder.socket)
                return Client(connection, receive).begin(request)
            except (OSError, Gone, claim.Busy):  # It is on its way out.
                connection.close()
        if time.monotonic() > deadline:
            raise claim.Busy(f"process {holder.pid} holds session {session}, but does not answer")
        time.sleep(0.02)
    return None


def start(
    profile: Profile,
    request: p.Create,
    receive: Receiver | None = None,
    *,
    version: Version = "explicit or its own",
    params: dict[str, Any] | None = None,
) -> Client:
    """Give a new or saved session a process. A relay passes on `params` as it got them."""
    chosen: dict[str, Any] = {"session": request.session, "directory": request.directory}
    if request.directory or not request.session:
        chosen["directory"] = catalog.real_directory(request.directory or ".")
    place, command = chosen["directory"], [sys.executable, "-I", "-m", "moorage_runtime"]
    if version != "ours":
        build = None
        if row := request.session and catalog.find(profile, request.session):
            chosen["session"], place = row.id, row.directory or place
        if version == "explicit or its own" and launching.was_explicit():
            build = pinning.own_turn().build
        elif row:
            build = pinning.required_build(profile, row.id, row.runs_on, row.pin)
        # Unless told a version, the launcher obeys MOORAGE_VERSION and the directory's pin.
        command = [word for word in launching.command(profile.home, build) if word != "+current"]
    ours, theirs = socket.socketpair()
    home = {"MOORAGE_HOME": str(profile.home.root)} if os.environ.get("MOORAGE_HOME") else {}
    # Not our own stderr, or `$(moorage --bg …)` would wait for the agent.
    with tempfile.TemporaryFile() as errors:
        with theirs:
            process = subprocess.Popen(
                [*command, p.CONVERSATION_FLAG, *([profile.name] if profile.name else [])],
                stdin=theirs.fileno(),
                stdout=errors,
                stderr=errors,
                cwd=place if place and os.path.isdir(place) else "/",
                env=os.environ | home,
                start_new_session=True,
                pass_fds=launching.lease() if version == "ours" else (),
            )
        threading.Thread(target=process.wait, daemon=True).start()
        request = msgspec.structs.replace(request, **chosen)
        try:
            return Client(ours, receive).begin(request, params and params | chosen)
        except Gone:
            errors.seek(0)
            said = errors.read()[-2000:].decode(errors="replace").strip().removeprefix("error: ")
            raise Failure("the conversation's process did not start", said) from None


def reach(
    profile: Profile,
    request: p.Create,
    receive: Receiver | None = None,
    *,
    version: Version = "explicit or its own",
) -> Client:
    """Attach to a session, and start its process if it has none."""
    assert request.session
    attach = p.Attach(after=request.after, last=request.last, foreground=request.foreground)
    with contextlib.suppress(claim.Busy):  # Another client may start it first.
        live = connect(profile, request.session, attach, receive)
        return live or start(profile, request, receive, version=version)
    live = connect(profile, request.session, attach, receive)
    return live or start(profile, request, receive, version=version)
