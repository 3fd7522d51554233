"""Serve one conversation on its private socket.

Each client has a thread that reads and one that writes, so none can stall the turn.
"""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator, Sequence

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.base import system
from moorage_runtime.control import methods, rpc
from moorage_runtime.control import protocol as p
from moorage_runtime.sessions.catalog import NotFound
from moorage_runtime.sessions.replay import replay
from moorage_runtime.sessions.writer_lock import Busy
from moorage_versions.base.messages import Failure

MAX_BACKLOG = 10_000  # A client that is this many events behind is cut off, and may reconnect.
_FAREWELL_SECONDS = 5


class Server:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.connections: list[Connection] = []
        self.exits_when_idle = False
        self.path: str | None = None
        conversation.job_records.after_an_end = self.close_if_idle
        if lock := conversation.session.lock:
            self._listener = lock.listen()
            self.path = self._listener.address

    def start(self) -> None:
        if self.path:
            threading.Thread(target=self._accept, daemon=True).start()

    def close_if_idle(self) -> None:
        conversation, setup = self.conversation, self.conversation.setup
        with conversation.changed:
            has_work = conversation.runner.busy or (
                setup.options.between_requests and setup.jobs.running
            )
            if self.exits_when_idle and not self.connections and not has_work:
                conversation.close()

    def close(self) -> None:
        """Give up the session, then let the clients have what is still on its way."""
        self.conversation.close()
        self.conversation.end_children()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        for connection in list(self.connections):
            connection.flush(deadline - time.monotonic())

    def _accept(self) -> None:
        while True:
            try:
                client = self._listener.accept()
            except OSError:  # Out of descriptors, for now.
                time.sleep(0.1)
                continue
            Connection(self, client).start(rpc.request_lines(client.makefile("rb")))


class Connection:
    def __init__(self, server: Server, client: system.Endpoint) -> None:
        self._server, self._conversation, self._socket = server, server.conversation, client
        self._outbox: queue.SimpleQueue[bytes | Sequence[r.Record] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._attached = p.Attach()
        self._releases = False
        self._turn = 0  # The last that this client began.
        self._writer.start()
        with self._conversation.changed:
            server.connections.append(self)

    def start(self, lines: Iterator[bytes | None]) -> None:
        threading.Thread(target=self._read, args=[lines], daemon=True).start()

    def answer_creation(self, text: bytes, request: p.Create) -> None:
        """Respond to the request that this process was started for."""
        with self._conversation.changed:
            self._send(rpc.respond(text, lambda *_: self._attach(request)))

    def flush(self, seconds: float) -> None:
        self._outbox.put(None)
        self._writer.join(max(seconds, 0))

    def _read(self, lines: Iterator[bytes | None]) -> None:
        conversation = self._conversation
        with contextlib.suppress(OSError):
            for text in lines:
                self._send(rpc.respond(text, self._handle))
        with conversation.changed:
            self._detach()
        self.flush(_FAREWELL_SECONDS)
        with conversation.changed:
            if self._owns_turn() and self._attached.keeps_turn:
                self._leave_turn_running()
            if self._owns_turn():
                conversation.cancel(by_user=False)
                conversation.changed.wait_for(lambda: not self._owns_turn())
            self._server.connections.remove(self)
            if self._releases and not conversation.runner.busy:
                conversation.close()
            self._server.close_if_idle()
            if conversation.closed:
                # The client learns from the end of its stream that the process is gone.
                self._socket.detach()
                return
        self._hang_up()
        self._socket.close()

    def _owns_turn(self) -> bool:
        conversation, history = self._conversation, self._conversation.session.history
        in_flight = conversation.runner.busy and not conversation.closed and not history.background
        is_watched = self._attached.foreground or self._attached.keeps_turn
        return is_watched and in_flight and bool(history.turn and history.turn.seq == self._turn)

    def _leave_turn_running(self) -> None:
        if not self._conversation.interrupts.requested:
            with contextlib.suppress(Failure, OSError):  # It is not saved, so nobody could return.
                self._conversation.send_to_background(orphaned=True)

    def _write(self) -> None:
        session = self._conversation.session.id
        with contextlib.suppress(OSError):
            while (item := self._outbox.get()) is not None:
                if isinstance(item, bytes):
                    self._socket.sendall(item)
                    continue
                for record in item:
                    event = {"session": session, "event": record}
                    self._socket.sendall(rpc.line(method=p.EVENT, params=event))

    def _send(self, item: bytes | Sequence[r.Record]) -> None:
        if self._outbox.qsize() >= MAX_BACKLOG:
            self._hang_up()
        elif item:
            self._outbox.put(item)

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _handle(self, method: str, params: msgspec.Raw) -> object:
        request = rpc.parse(method, params)
        if not isinstance(request, p.SessionRequest):
            return rpc.answer_common(self._conversation.session.profile, request)
        conversation, own = self._conversation, self._conversation.session.id
        if not (own.startswith(request.session or "") or own.endswith(request.session or "")):
            raise NotFound(f"this socket serves session {own} alone", "use `moorage control`")
        if conversation.closed:
            raise Busy(f"session {own} has closed")
        if isinstance(request, p.Attach | p.Detach | p.Release):
            with conversation.changed:
                return self._change_connection(request)
        result = methods.perform(conversation, request)
        if isinstance(result, p.Begun) and not result.queued:
            self._turn = result.seq
        return result

    def _change_connection(self, request: p.Attach | p.Detach | p.Release) -> object:
        own = self._conversation.session.id
        match request:
            case p.Create():
                raise Busy(
                    f"session {own} is open here", "use session.attach, or `moorage control`"
                )
            case p.Attach():
                return self._attach(request)
            case p.Release():
                options = self._conversation.options_to_go_on()
                self._releases = True
                return options
        self._detach()
        return p.Nothing()

    def _detach(self) -> None:
        with contextlib.suppress(ValueError):
            self._conversation.broadcaster.listeners.remove(self._send)

    def _attach(self, request: p.Attach) -> p.Status:
        conversation = self._conversation
        if request.after is None:
            events, omitted = replay(conversation.session, request.last)
        else:
            events, omitted = conversation.broadcaster.events_after(request.after), 0
        self._attached = request
        self._detach()
        self._send(events)
        conversation.broadcaster.listeners.append(self._send)
        status = methods.status(conversation)
        status.omitted, status.notices = omitted, conversation.notices
        return status
