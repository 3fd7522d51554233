"""The tour of the control protocol, and of the editors' protocol."""

import threading

from support.conversations import Peer
from support.model_server import Refusal, Reply

WRONG_PARAMS = -32602


class Client(Peer):
    @classmethod
    def start(cls, tour, command):
        process = tour.machine.start("moorage", *tour.words(command), text=False)
        client = cls(process.stdout, process.stdin)
        client.tour, client.process = tour, process
        return client

    def call(self, method, **params):
        self.tour.methods[method] |= params.keys()
        return self.tour.note(method, super().call(method, **params))

    def refuses(self, code, method, **params):
        response = self.tour.note("an error", self.ask(method, **params))
        assert response.get("error", {}).get("code") == code, (method, params, response)

    def finish(self):
        self.writer.close()
        assert self.process.wait() == 0


def drive_a_conversation(tour):
    model, client = tour.model, Client.start(tour, "control")
    assert tour.reference.methods.keys() <= set(client.call("initialize")["methods"])
    _send_wrong_types(tour, client)
    options = {"model": "priced", "api": "openai", "permissions": "ask", "max_rounds": 9}
    status = client.call("session.create", directory=str(tour.machine.user), options=options)
    assert (status["directory"], status["model"]) == (str(tour.machine.user), "priced")
    session = status["session"]

    def call(verb, **params):
        return client.call(f"session.{verb}", session=session, **params)

    def ends(outcome):
        assert client.next_event("end")["outcome"] == outcome

    write = ("write", {"path": "written.txt", "content": "text"})
    ask = ("ask_user", {"question": "Which?", "choices": ["this", "that"]})
    calls = [write, ask, ("read", {"path": "absent"})]
    model.script(Refusal(503), Reply("First this.", calls, thinking="Hm."), Reply())
    begun = call("prompt", text="begin", key="once")
    for answer in "yes", "this":
        question = client.next_event("question")
        client.refuses(2, "session.prompt", session=session, text="too early")
        call("answer", question=question["seq"], text=answer)
    ends("done")
    assert (tour.machine.user / "written.txt").read_text() == "text"
    assert call("prompt", text="begin", key="once") == begun

    model.script(Reply(calls=[("read", {"path": "written.txt"})]), Refusal(400))
    call("prompt", text="fail")
    ends("failed")
    call("retry", key="again", background=True)
    ends("done")

    model.script(Reply("Half of this never comes.", hold=(held := threading.Event())))
    call("prompt", text="hang")
    prompt = client.next_event("message")
    client.next_event("delta")
    call("background")
    [row] = client.call("session.list", directory=status["directory"], background=True)["sessions"]
    assert (row["id"], row["state"]) == (session, "running")
    call("cancel")
    ends("interrupted")
    held.set()
    call("prompt", text="instead", replace=prompt["seq"], background=True)
    ends("done")
    assert "hang" not in model.requests[-1].texts("user")

    call("compact")
    ends("done")
    call("refresh")
    assert call("pin", version=tour.code.version)["version"] == tour.code.version
    on_socket = Peer.on_socket(status["socket"])
    joined = tour.note("session.attach", on_socket.call("session.attach", last=1))
    assert joined["pin"] == tour.code.version and joined["omitted"]
    on_socket.leave()
    call("unpin")
    call("detach")
    assert call("attach", after=joined["seq"], foreground=True)["pin"] is None
    call("detach")
    assert len(client.call("session.list", limit=1)["sessions"]) == 1
    client.refuses(3, "session.attach", session="no-such-session")
    client.refuses(-32601, "no.such.method")
    client.finish()
    tour.note("session.event", client.events)
    tour.json("sessions show", session)


def _send_wrong_types(tour, client):
    """Unknown parameters are skipped, so only a known one is refused for its type."""
    wrong, required = [[]], {"string": "text", "integer": 1}
    for method, types in tour.reference.methods.items():
        right = {name: required[kind] for name, kind in types.items() if kind in required}
        right |= {"session": "no-such-session"}
        for name in types:
            client.refuses(WRONG_PARAMS, method, **right | {name: wrong})
    for name in tour.reference.objects["Options"]:
        client.refuses(WRONG_PARAMS, "session.create", options={name: wrong})


def drive_an_editor(tour):
    editor = Client.start(tour, "acp")
    editor.call("initialize", protocolVersion=1)
    place = {"cwd": str(tour.machine.work), "mcpServers": []}
    session = {"sessionId": editor.call("session/new", **place)["sessionId"]}
    ended = editor.call("session/prompt", **session, prompt=[{"type": "text", "text": "edit"}])
    assert ended["stopReason"] == "end_turn"
    editor.call("session/close", **session)
    listed = editor.call("session/list", cwd=place["cwd"])["sessions"]
    assert listed[0]["sessionId"] == session["sessionId"]
    editor.call("session/load", **session, **place)
    editor.finish()
    tour.note("session/update", editor.others)
