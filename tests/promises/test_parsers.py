"""A seeded sample of what scripts/fuzz does, and the limits under a memory cap."""

import json
import random
import re
import resource

import pytest

from moorage_runtime import records as r
from moorage_runtime.sessions import jsonl
from support import parsers
from support.conversations import Peer, only_session, sessions


@pytest.mark.parametrize("name", parsers.CHECKS)
def test_a_parser_takes_or_refuses_whatever_it_is_given(name):
    chance = random.Random(name)
    words = [word.encode() for word in parsers.WORDS]
    for _ in range(1500):
        tokens = re.findall(rb'"[^"]*"|\d+|.', chance.choice(parsers.SEEDS[name]), re.S)
        for _ in range(chance.randint(1, 3)):
            other = chance.choice([words, tokens, [b"", chance.randbytes(1)]])
            tokens[chance.randrange(len(tokens))] = chance.choice(other)
        parsers.CHECKS[name](b"".join(tokens))


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".jsonl", ".journal"])
def test_an_endless_or_bottomless_line_is_skipped_under_a_memory_cap(machine, model, suffix):
    machine.moorage("-p", "before")
    with open(only_session(machine).with_suffix(suffix), "ab") as file:
        file.truncate(file.tell() + (1 << 30))
        file.write(b'\n{"type":"title","title":"x","more":' + b"[" * 1_000_000 + b"\n")
    (row,) = sessions(machine, preexec_fn=capped)
    assert "are damaged" in machine.moorage("sessions", "show", row["id"], preexec_fn=capped).stderr
    assert "are damaged" in machine.moorage("-c", "-p", "after", preexec_fn=capped).stderr
    assert model.requests[-1].texts("user") == ["before", "after"]


def test_the_longest_line_that_is_written_is_read(machine, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 1 << 19)
    longest = r.Title("x" * (jsonl.MAX_LINE - len(jsonl.encode([r.Title("", seq=1)]))), seq=1)
    (path := machine.work / "file").write_bytes(jsonl.encode([longest, longest]))
    assert jsonl.read(path).records == [longest, longest]
    path.write_bytes(b" " + path.read_bytes())
    assert (jsonl.read(path).records, jsonl.read(path).damaged) == ([longest], [1])
    with pytest.raises(OSError, match="cannot be saved"):
        jsonl.encode([r.Title(longest.title + "x", seq=1)])


@pytest.mark.slow
def test_an_endless_or_bottomless_request_is_refused_under_a_memory_cap(machine):
    peer = Peer.on_stdio(machine, preexec_fn=capped)
    for _ in range(600):
        peer.writer.write(b"x" * (1 << 20))
    peer.send(b"")
    assert "larger than 16 MiB" in peer.response()["error"]["message"]
    peer.send(b'{"jsonrpc":"2.0","id":1,"method":"session.list","params":' + b"[" * 1_000_000)
    assert peer.response()["error"]["code"] == -32700
    assert json.dumps(peer.call("session.list")) == '{"sessions": []}'


def test_an_endless_or_bottomless_pin_file_is_refused_under_a_memory_cap(machine, toy):
    toy.install("1.0")
    (pin := machine.work / ".moorage.toml").write_text("[versions]\ntoy = " + "[" * 60_000)
    assert "nested too deeply" in machine.run("toy", status=1, preexec_fn=capped).stderr
    pin.write_text("[" + "a." * 30_000 + "a]\n" + "b." * 2000 + "b = 1")
    assert "cannot read" in machine.run("toy", status=1, preexec_fn=capped).stderr
    pin.write_text("a." * 32_000 + "a = 1")
    assert "cannot read" in machine.run("toy", status=1, preexec_fn=capped).stderr
    (machine.home / "config.toml").write_text("'a'." * 200_000 + "a = 1")
    assert "too deeply" in machine.moorage("config", "get", status=1, preexec_fn=capped).stderr
    with open(pin, "ab") as file:
        file.truncate(1 << 30)
    assert "larger than 64 KiB" in machine.run("toy", status=1, preexec_fn=capped).stderr
