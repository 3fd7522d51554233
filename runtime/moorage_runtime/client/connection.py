"""A connection to a conversation's process: requests go out, and events come in."""

import contextlib
import itertools
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from moorage_runtime import records as r
from moorage_runtime.base import system
from moorage_runtime.control import protocol as p
from moorage_runtime.control import rpc
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import writer_lock
from moorage_versions.base.messages import Failure

_PATIENCE = 10

T = TypeVar("T")
Receiver = Callable[[str, msgspec.Raw], None]


class Disconnected(Failure):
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


def parse_event(method: str, params: msgspec.Raw) -> r.Record | None:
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

    def __init__(self, connection: system.Endpoint, receive: Receiver | None = None) -> None:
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

    def send(
        self, text: str, *, is_busy: bool, background: bool = False, key: str | None = None
    ) -> p.Begun:
        """Begin a turn, or steer the one that runs. It may have begun or ended since `is_busy`."""
        if not is_busy:
            with contextlib.suppress(writer_lock.Busy):
                prompt = p.Prompt(text=text, background=background, key=key, mentions=True)
                return self.call_for(p.Begun, prompt)
        return self.call_for(p.Begun, p.Steer(text=text, background=background, key=key))

    def call_raw(self, method: str, params: object) -> msgspec.Raw:
        with self._calling:
            with contextlib.suppress(OSError):  # The reader sees why.
                self._socket.sendall(rpc.line(id=next(self._ids), method=method, params=params))
            response = self._responses.get()
        if response is None:
            self._responses.put(None)
            raise Disconnected("the conversation's process has ended")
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

    def attach(self, request: p.Attach, params: object = None) -> "Client":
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
        if (event := parse_event(method, params)) or method == p.CLOSED:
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
    while holder := writer_lock.holder(profile, session):
        if holder.socket:
            with contextlib.suppress(OSError, Disconnected, writer_lock.Busy):  # On its way out.
                return Client(system.connect(holder.socket), receive).attach(request)
        if time.monotonic() > deadline:
            raise writer_lock.Busy(
                f"process {holder.pid} holds session {session}, but does not answer"
            )
        time.sleep(0.02)
    return None


@contextlib.contextmanager
def attached(
    profile: Profile, session: str, request: p.Attach | None = None
) -> Iterator[Client | None]:
    """For the length of a block, and by default from now on. None if the session has no process."""
    live = connect(profile, session, request or p.Attach(last=0))
    with contextlib.closing(live) if live else contextlib.nullcontext():
        yield live
