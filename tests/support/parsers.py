"""The parsers that Moorage has of its own, each as a check that must hold for any bytes."""

import json
import tempfile
import typing
from pathlib import Path

import msgspec

from moorage_launcher import builds, pin_file
from moorage_launcher.launch import Refusal
from moorage_runtime import records as r
from moorage_runtime.control import protocol, rpc
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions import jsonl as lines
from moorage_runtime.sessions.session import Session
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure

_scratch = tempfile.TemporaryDirectory(prefix="moorage-parsers-")
PROFILE = Profile(Home(Path(_scratch.name)), None)
PROFILE.sessions.mkdir()


def _stamped(first, *records):
    for seq, record in enumerate(records, first):
        record.seq = seq
    return lines.encode(records)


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
SEEDS = {
    "session": [HEAD + TURN + TAIL, HEAD + b'{"type":"new","needs":"9"}\n{"ty\n{"type":"torn"}\n'],
    "journal": [TURN, TURN + TAIL],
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
    lines.encode(opened.saved + opened.pending)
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
    except Refusal:
        return
    for wanted in pins.values():
        try:
            assert builds.select(installed, None, wanted) in [None, *installed]
        except ValueError:
            continue


CHECKS = {check.__name__: check for check in (session, journal, control, pin)}
