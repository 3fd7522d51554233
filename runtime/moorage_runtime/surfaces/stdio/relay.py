"""`moorage control`: the protocol on stdio, for any number of conversations.

It runs no turns. What it does not understand it passes on, so it also serves newer versions.
"""

import contextlib
import os
import threading
from typing import IO

import msgspec

from moorage_runtime.client import connection, spawn
from moorage_runtime.client.connection import Client
from moorage_runtime.control import protocol as p
from moorage_runtime.control import rpc
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, writer_lock
from moorage_versions.base.messages import WrongCall


class Relay:
    def __init__(self, profile: Profile, output: IO[bytes]) -> None:
        self._profile, self._output = profile, output
        self._writing = threading.Lock()
        self._clients: dict[str, Client] = {}

    def serve(self, requests: IO[bytes]) -> None:
        for text in rpc.request_lines(requests):
            self._write(rpc.respond(text, self._handle))
        for session in list(self._clients):
            self._detach(session)

    def _write(self, data: bytes) -> None:
        with self._writing, contextlib.suppress(BrokenPipeError):
            self._output.write(data)
            self._output.flush()

    def _handle(self, method: str, params: msgspec.Raw) -> object:
        try:
            request = rpc.parse(method, params)
        except rpc.NoSuchMethod as unknown:
            with contextlib.suppress(ValueError, KeyError):
                if method != "session.resume":
                    named = msgspec.json.decode(params, type=p.SessionRequest).session
                    return self._clients[named or ""].call_raw(method, params)
            raise unknown from None
        if not isinstance(request, p.SessionRequest):
            return rpc.answer_common(self._profile, request)
        if isinstance(request, p.Create):
            fields = msgspec.json.decode(params) or None
            return self._keep(spawn.start(self._profile, request, self._relay, params=fields))
        if not request.session:
            raise WrongCall(f"{method} needs `session`")
        session = self._resolve(request.session)
        if isinstance(request, p.Detach):
            self._detach(session)
            return p.Nothing()
        if known := self._clients.get(session):
            try:
                return known.call_raw(method, params)
            except connection.Disconnected:
                self._detach(session)
                if not isinstance(request, p.Attach):
                    raise
        if not isinstance(request, p.Attach):
            raise catalog.NotFound(f"not attached to session {session}", "use session.attach")
        create = msgspec.convert(request, p.Create, from_attributes=True)
        create.session = session
        return self._keep(spawn.connect_or_start(self._profile, create, self._relay))

    def _resolve(self, name: str) -> str:
        """A conversation that has had no prompt yet has a process, but no file."""
        plain = name.isprintable() and os.path.basename(name) == name and len(name) < 200
        if name in self._clients or (plain and writer_lock.holder(self._profile, name)):
            return name
        return catalog.find(self._profile, name).id

    def _keep(self, new: Client) -> msgspec.Raw:
        session = new.status.session
        self._detach(session)
        self._clients[session] = new
        threading.Thread(target=self._watch, args=[session, new], daemon=True).start()
        return new.raw_status

    def _watch(self, session: str, watched: Client) -> None:
        watched.wait()
        if self._clients.get(session) is watched:
            self._write(rpc.line(method=p.CLOSED, params={"session": session}))

    def _detach(self, session: str) -> None:
        if known := self._clients.pop(session, None):
            known.close()

    def _relay(self, method: str, params: msgspec.Raw) -> None:
        if method != p.CLOSED:
            self._write(rpc.line(method=method, params=params))
