"""Serve one conversation on its private socket.

Each client has a thread that reads and one that writes, so none can stall the turn.
"""

import contextlib
import copy
import os
import queue
import socket
import threading
import time
from collections.abc import Iterator, Sequence

import msgspec

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent import broadcast as feed
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.control import protocol as p
from moorage_runtime.control import rpc
from moorage_runtime.sessions.catalog import NotFound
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
        if claim := conversation.session.claim:
            self._listener = socket.socket(socket.AF_UNIX)
            with claim.publishing_socket() as self.path:
                self._listener.bind(self.path)
                os.chmod(self.path, 0o600)
                self._listener.listen(64)

    def start(self) -> None:
        if self.path:
            threading.Thread(target=self._accept, daemon=True).start()

    def close_if_idle(self) -> None:
        with self.conversation.changed:
            if self.exits_when_idle and not self.connections and not self.conversation.busy:
                self.conversation.close()

    def close(self) -> None:
        """Give up the session, then let the clients have what is still on its way."""
        self.conversation.close()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        for connection in list(self.connections):
            connection.flush(deadline - time.monotonic())

    def _accept(self) -> None:
        while True:
            try:
                client = self._listener.accept()[0]
            except OSError:  # Out of descriptors, for now.
                time.sleep(0.1)
                continue
            Connection(self, client).start(rpc.request_lines(client.makefile("rb")))


class Connection:
    def __init__(self, server: Server, client: socket.socket) -> None:
        self._server, self._conversation, self._socket = server, server.conversation, client
        self._outbox: queue.SimpleQueue[bytes | Sequence[r.Record] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._foreground = False
        self._turn = 0  # The last that this client began.
        self._writer.start()
        with self._conversation.changed:
            server.connections.append(self)

    def start(self, lines: Iterator[bytes | None]) -> None:
        threading.Thread(target=self._read, args=[lines], daemon=True).start()

    def answer_creation(self, text: bytes, request: p.Create) -> None:
        """Respond to the request that this process was started for."""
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
            if self._owns_turn():
                conversation.cancel()
                conversation.changed.wait_for(lambda: not self._owns_turn())
            self._server.connections.remove(self)
            self._server.close_if_idle()
            if conversation.closed:
                # The client learns from the end of its stream that the process is gone.
                self._socket.detach()
                return
        self._hang_up()
        self._socket.close()

    def _owns_turn(self) -> bool:
        conversation, history = self._conversation, self._conversation.history
        in_flight = conversation.busy and not conversation.closed and not history.background
        return (
            self._foreground and in_flight and bool(history.turn and history.turn.seq == self._turn)
        )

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
        with self._conversation.changed:
            result = self._act(request)
        if isinstance(result, p.Begun):
            self._turn = result.seq
        return result

    def _act(self, request: p.SessionRequest) -> object:
        conversation, own = self._conversation, self._conversation.session.id
        if not own.startswith(request.session or ""):
            raise NotFound(f"this socket serves session {own} alone", "use `moorage control`")
        if conversation.closed:
            raise Busy(f"session {own} has closed")
        match request:
            case p.Create():
                raise Busy(
                    f"session {own} is open here", "use session.attach, or `moorage control`"
                )
            case p.Attach():
                return self._attach(request)
            case p.Prompt(text=text, background=background, replace=replace, key=key):
                seq = conversation.prompt(text, background=background, replace=replace, key=key)
                return p.Begun(seq)
            case p.Retry():
                return p.Begun(conversation.retry(background=request.background, key=request.key))
            case p.Compact():
                return p.Begun(conversation.compact())
            case p.Pin():
                return conversation.pin(request.version)
            case p.Detach():
                self._detach()
            case p.Answer():
                conversation.answer(request.question, request.text)
            case p.Cancel():
                conversation.cancel()
            case p.Refresh():
                conversation.refresh()
            case p.Background():
                conversation.send_to_background()
            case p.Unpin():
                conversation.unpin()
        return p.Nothing()

    def _detach(self) -> None:
        with contextlib.suppress(ValueError):
            self._conversation.feed.listeners.remove(self._send)

    def _attach(self, request: p.Attach) -> p.Status:
        conversation, history = self._conversation, self._conversation.history
        if request.after is None:
            events, omitted = feed.replay(conversation.session, request.last)
        else:
            events, omitted = conversation.feed.missed(request.after), 0
        self._foreground = request.foreground
        self._detach()
        self._send(events)
        conversation.feed.listeners.append(self._send)
        model = None
        with contextlib.suppress(Failure):  # The next prompt will say what is wrong.
            model = conversation.model(retrying=True).name
        return p.Status(
            conversation.session.id,
            __version__,
            os.getpid(),
            conversation.directory,
            conversation.session.seq,
            history.title,
            model,
            history.pin.version,
            self._server.path,
            conversation.busy,
            history.background is not None,
            conversation.permissions.mode,
            copy.copy(history.totals),
            omitted,
            conversation.notices,
        )
