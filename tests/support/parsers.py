"""The parsers that Moorage has of its own, each as a check that must hold for any bytes."""

import contextlib
import functools
import itertools
import json
import tempfile
import typing
from pathlib import Path
from types import SimpleNamespace

import httpx
import msgspec

from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.control import protocol, rpc
from moorage_runtime.models.client import ModelClient
from moorage_runtime.models.credentials import Credentials
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, jsonl
from moorage_runtime.sessions.history import well_formed
from moorage_runtime.sessions.questions import permission_verdict
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import ModelSettings, Settings
from moorage_runtime.surfaces import commands, export
from moorage_runtime.surfaces.web import markdown
from moorage_runtime.tools.action import Action
from moorage_runtime.tools.command_rules import is_denied, why_not_allowed
from moorage_runtime.tools.output import Output
from moorage_runtime.tools.permissions import Permissions, rule_to_save
from moorage_runtime.tools.view import View
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.store import builds, pin_file
from support.model_server import Raw, Reply, Request
from support.model_streams import STREAMS
from support.vendors import Vendor

_scratch = tempfile.TemporaryDirectory(prefix="moorage-parsers-")
PROFILE = Profile(Home(Path(_scratch.name)), None)
PROFILE.sessions.mkdir()


def _stamped(first, *records):
    for seq, record in enumerate(records, first):
        record.seq = seq
    return jsonl.encode(records)


HEAD = _stamped(1, r.Meta(1, "a", "/srv", "1.0"), r.Title("A"), r.Prefix("Be brief."))
TURN = _stamped(
    10,
    r.Turn("1.0"),
    r.Background("ask"),
    r.Model("m", "openai", "http://localhost"),
    r.Message("user", [r.Text("Go.")]),
    r.Message("assistant", [r.Thinking("Hm."), r.ToolUse("c", "shell", "{}")]),
    r.Usage(9, 1, 1, 1, 0.5),
    r.Question("permission", "May I?", "c"),
    r.Message("user", [r.ToolResult("c", "ok")]),
    r.Delta("Do"),
)
TAIL = _stamped(30, r.End("done"), r.Compaction("So far.", 14), r.Rewind(17), r.Pin("1.0", "b"))
ASIDE = _stamped(
    40,
    r.Aside(1, "Go.", rounds=[r.as_fields(r.Message("assistant", [r.ToolUse("d", "read", "{}")]))]),
    r.Change(10, "/srv/a", None, "00"),
    r.Undone(10),
    r.Note("A note"),
    r.Queued("Then this."),
)
KEY = "sk-0123456789abcdef"


def _events(api):
    vendor = Vendor(Request(api, {}, b"{}", 0), SimpleNamespace(ids=itertools.count()))
    events = STREAMS[api](Reply(thinking="Hm."), ["Hi"], [("c", "read", "{}")], vendor)
    return Raw.events(*events).body.encode()


SEEDS = {
    "stream": [_events(api) for api in STREAMS],
    "file": [b"\xef\xbb\xbfa\r\nK=" + KEY.encode() + b"\n\xe9\x1b[31m 1%\r\x1b]0;t\x07"],
    "typed": [b"/model a b", b"yes please", b"uv run pytest -x; ls", b"- [x] http://a.b <script>"],
    "session": [
        HEAD + TURN + TAIL + ASIDE,
        HEAD + b'{"type":"new","needs":"9"}\n{"ty\n{"type":"torn"}\n',
    ],
    "journal": [TURN, TURN + TAIL, TURN + ASIDE],
    "control": [
        rpc.line(id=1, method=name, params={"session": "a", "text": "b", "question": 1, "limit": 1})
        for name in protocol.METHODS
    ],
    "pin": [b'[versions]\nmoorage = "1.2"\nA_b = ">=1.0rc1,<2!1.*, ~=1.0.post1"\nc = 1.10\n'],
}
WORDS = [
    *(f'"{r.tag(kind)}"' for kind in typing.get_args(r.Stored | r.Passing | r.Block)),
    *['"blocks":', '"content":', '"seq":', "null", "[]", "{}", "-1", "1e999", "9" * 30],
    *["\\u0000", "\\ud800", "\n", "\r\n", "\ufeff", "===", "+local", ".dev", "-3fa9c2d1"],
]


def session(data, journal=b""):
    """It lists, and it opens to a request that a server takes, or names the version that can."""
    PROFILE.session_file("a").write_bytes(data)
    PROFILE.journal("a").write_bytes(journal)
    (row,) = catalog.rows(PROFILE, tidy=False)
    msgspec.json.encode(row)
    try:
        opened = Session.open(PROFILE, "a", save=False)
    except Failure as failure:
        assert "must not skip" in failure.what
        return
    jsonl.encode(opened.saved + opened.pending)
    export.as_markdown(opened)
    context = opened.history.context()
    assert [x.role == "user" for x in context] == [n % 2 == 0 for n in range(len(context))]
    for before, message in zip([r.Message(""), *context], [*context, r.Message("")], strict=True):
        assert {call.id for call in before.calls} == {result.id for result in message.results}


def journal(data):
    session(HEAD, data)


def control(data):
    """Any line gets one well-formed response or none, and never shows a fault of ours."""

    def handle(method, params):
        return rpc.answer_common(PROFILE, rpc.parse(method, params))

    if response := rpc.respond(data, handle):
        assert response.count(b"\n") == 1
        message = json.loads(response)
        assert ("result" in message) != ("error" in message)
        assert message.get("error", {}).get("code") != rpc.INTERNAL_ERROR, message


def pin(data):
    """It is refused, or each of its values is refused or picks among what is installed."""
    (path := PROFILE.sessions / ".moorage.toml").write_bytes(data)
    installed = {"1.2-3fa9c2d1": {}, "2!1.0rc1.post2+x.1-00000000": {}}
    try:
        pins = pin_file.read(str(path))
    except Failure:
        return
    for wanted in pins.values():
        try:
            assert builds.select(installed, [], wanted) in [None, *installed]
        except ValueError:
            continue


@functools.cache
def _client(api):
    settings = Settings(model=ModelSettings(retries=0))
    return ModelClient(r.Model("m", api, "http://localhost"), Credentials(), settings, Interrupts())


def stream(data):
    """Any stream gives a failure, or a reply that can be saved and sent back."""
    headers = {"content-type": "text/event-stream"}
    server = httpx.MockTransport(lambda _: httpx.Response(200, headers=headers, content=data))
    prompt = r.Message("user", [r.Text("Go.")])
    for client in map(_client, STREAMS):
        client._http = httpx.Client(transport=server, trust_env=False)
        with contextlib.suppress(Failure):
            reply, usage = client.reply(r.Prefix(""), [prompt], lambda x: jsonl.encode([x]))
            reply.seq = 1
            for record in reply, usage:
                assert r.decode(jsonl.encode([record])) == record
            json.loads(client._content(r.Prefix(""), well_formed([prompt, reply])))


def file(data):
    """What the model has seen of a file gives the same bytes again, and output becomes plain."""
    view = View("a", data, [KEY])
    assert KEY not in view.text and view.to_bytes(view.text, quoted=False) == data
    (output := Output()).add(data)
    assert "\x1b" not in output.text() + output.tail()


def typed(data):
    """Text is a command, an answer or a rule, or is refused; and it is shown as text."""
    text = data.decode(errors="replace")
    with contextlib.suppress(Failure):
        commands.parse(text)
    commands.in_script(text, is_typed=True)
    assert permission_verdict(text) in (None, "yes", "no", "always", "save")
    action = Action(text, print)
    if rule := rule_to_save("shell", action):
        assert Permissions("strict", [rule]).decide("shell", action) == "run"
    assert Permissions("auto", deny=["shell(*)"]).decide("shell", action) == "refuse"
    if not why_not_allowed(["ls *"], text):
        assert not is_denied("rm *", text)
    assert "<script" not in markdown.to_html(text)


CHECKS = {check.__name__: check for check in (session, journal, control, pin, stream, file, typed)}
