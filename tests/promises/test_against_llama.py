"""Promises 1 and 7 against a real model server."""

import json
import os

import pytest

from support.conversations import APIS, Peer, configure, records, sessions
from support.editions import install, prune, update

pytestmark = [pytest.mark.llama, pytest.mark.registry]


@pytest.fixture(autouse=True)
def first_version(machine, llama):
    machine.env |= {"MOORAGE_BASE_URL": llama, "MOORAGE_MODEL": "smollm2"}
    configure(machine, "[models.smollm2]\nmax_tokens = 12\nrequest = { temperature = 0 }\n")
    install(machine, "1.0")


def turn(machine, *arguments, **options):
    """Its usage and its version. So small a model often talks until it is cut short."""
    run = machine.moorage("--json", *arguments, status=None, **options)
    last = {event["type"]: event for event in map(json.loads, run.stdout.splitlines())}
    assert last["end"]["outcome"] in ("done", "cut"), run.stderr
    return last["usage"], last["turn"]["version"]


def test_a_resume_on_a_new_version_finds_its_whole_prompt_cached(machine):
    for api, old, new in zip(APIS, ["1.0", "2.0", "3.0"], ["2.0", "3.0", "4.0"], strict=True):
        (place := machine.root / os.urandom(8).hex()).mkdir()
        turn(machine, "--api", api, "-p", "Name a colour.", cwd=place)
        before, version = turn(machine, "-c", "-p", "Name another.", cwd=place)
        assert version == old
        update(machine, new)
        after, version = turn(machine, "-c", "-p", "And a third.", cwd=place)
        assert version == new
        assert after["input"] > after["cached"] >= before["input"] > 500  # The tools are in it.
        assert after["input"] > before["input"] + before["output"] + 10  # And so is the reply.

    # The check can fail: the new version's own prompt misses the cache.
    machine.moorage("-c", "-p", "/refresh", cwd=place)
    assert turn(machine, "-c", "-p", "A fourth.", cwd=place)[0].get("cached", 0) < 100


def test_a_conversation_goes_on_through_an_update_and_a_prune(machine):
    control = Peer.on_stdio(machine)
    status = control.call("session.create")
    live = Peer.on_socket(status["socket"])
    live.call("session.attach")
    control.writer.close()
    control.process.wait()  # Now only the conversation holds its version.

    live.call("session.prompt", text="Count to twenty.")
    update(machine, "2.0")
    assert live.next_event("end")["outcome"] in ("done", "cut")
    assert machine.versions() == ["1.0", "2.0"]
    live.call("session.refresh")
    live.call("session.prompt", text="Now backwards.")
    assert live.next_event("turn")["version"] == "1.0"
    assert live.next_event("usage")["output"] > 0
    assert live.next_event("end")["outcome"] in ("done", "cut")
    live.leave()

    assert turn(machine, "-p", "Hello.")[1] == "2.0"
    for row, edition in zip(sessions(machine), ["2.0", "1.0"], strict=True):
        (prefix,) = (x for x in records(row["path"]) if x["type"] == "prefix")
        assert f"edition {edition}" in prefix["system"]
    prune(machine)
    assert machine.versions() == ["2.0"]
