"""Our own client of the control protocol."""

import json
import socket

import msgspec

from moorage_runtime import records as r
from moorage_runtime.client import connection
from moorage_runtime.control import protocol


def test_our_client_skips_what_a_newer_version_adds():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        events = [{"type": "weather"}, {"type": "delta", "text": "hi", "font": "large"}]
        messages = [{"method": protocol.EVENT, "params": {"event": event}} for event in events]
        status = {"session": "s", "version": "9", "pid": 1, "directory": "/", "seq": 1, "mood": 3}
        messages += [{"method": "session.dance"}, {"id": 1, "result": status}]
        theirs.sendall(b"".join(json.dumps(message).encode() + b"\n" for message in messages))
        live = connection.Client(ours).attach(protocol.Attach())
        assert (live.status.version, live.received()) == ("9", [r.Delta("hi")])
        assert msgspec.json.decode(live.raw_status)["mood"] == 3
