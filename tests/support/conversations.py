"""Fixtures and helpers for tests that hold conversations."""

import contextlib
import io
import json
import os
import shutil
import socket
from pathlib import Path

import psutil
import pytest

from support import places
from support.model_server import ModelServer, Reply

APIS = ["openai", "anthropic", "responses"]
AUTO = ["--permissions", "auto"]


@pytest.fixture
def model(machine):
    """A scripted model that every command of the machine uses."""
    with ModelServer() as server:
        machine.env |= server.env
        yield server
    machine.close()
    for lock in machine.home.glob("**/live/*.lock"):  # Long homes keep their sockets elsewhere.
        with contextlib.suppress(ValueError, KeyError, TypeError):
            folder = Path(json.loads(lock.read_text())["socket"]).parent
            if folder.name.startswith("moorage-socket-"):
                shutil.rmtree(folder, ignore_errors=True)
    assert not server.problems


def shell(command, text=""):
    return Reply(text, calls=[("shell", {"command": command})])


def until(name):
    """A command that makes `name.reached`, then runs until the file `name` exists."""
    if places.IS_WINDOWS:
        return (
            f"$null > {name}.reached; while (-not (Test-Path {name})) {{ sleep -Milliseconds 200 }}"
        )
    return f"touch {name}.reached; until [ -e {name} ]; do sleep 0.05; done"


def sessions(machine, *arguments, **options):
    return json.loads(machine.moorage("sessions", "--json", *arguments, **options).stdout)


def agents(machine):
    return {row["id"]: row for row in json.loads(machine.moorage("agents", "--json").stdout)}


def only_session(machine):
    (path,) = machine.home.glob("sessions/*.jsonl")
    return path


def records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def configure(machine, text):
    machine.home.mkdir(exist_ok=True)
    (machine.home / "config.toml").write_text(text)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Peer:
    """A client of the control protocol that shares no code with the product."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.events, self.others = [], []
        self._taken = 0

    @classmethod
    def on_stdio(cls, machine, *before, **options):
        process = machine.start("moorage", *before, "control", text=False, **options)
        peer = cls(process.stdout, process.stdin)
        peer.process = process
        return peer

    @classmethod
    def on_socket(cls, path):
        if places.IS_WINDOWS:
            pipe = open(path, "r+b", 0)  # noqa: SIM115
            return cls(io.BufferedReader(pipe), pipe)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            return cls(connection.makefile("rb"), connection.makefile("wb"))

    def send(self, data):
        self.writer.write(data + b"\n")
        self.writer.flush()

    def response(self):
        while "method" in (message := self._read()):
            pass
        return message

    def ask(self, method, **params):
        self.send(
            json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode()
        )
        response = self.response()
        assert (response["jsonrpc"], response["id"]) == ("2.0", 7)
        return response

    def call(self, method, **params):
        response = self.ask(method, **params)
        assert "error" not in response, response
        return response["result"]

    def skip_events(self):
        self._taken = len(self.events)

    def next_event(self, *kinds):
        while True:
            while self._taken == len(self.events):
                self._read()
            self._taken += 1
            if (event := self.events[self._taken - 1])["type"] in kinds:
                return event

    def next_other(self):
        while not self.others:
            self._read()
        return self.others.pop(0)

    def leave(self):
        """Close a socket, and wait until the conversation has noticed."""
        with socket.socket(fileno=os.dup(self.writer.fileno())) as connection:
            connection.shutdown(socket.SHUT_WR)
        self.reader.read()
        self.close()

    def close(self):
        self.writer.close()
        self.reader.close()

    def _read(self):
        line = self.reader.readline()
        assert line, "the connection ended"
        message = json.loads(line)
        if message.get("method") == "session.event":
            self.events.append(message["params"]["event"])
        elif "method" in message:
            self.others.append(message)
        return message
