"""Channels, yanks and new keys, with one version as the publisher and the other as its client."""

import pytest

from support import wheels

pytestmark = [pytest.mark.registry, pytest.mark.slow]


@pytest.mark.parametrize("publishes", ["the release", "the checkout"])
def test_beta_is_never_behind_stable(machine, toy, both, publishes):
    publisher, client = both if publishes == "the release" else reversed(both)
    folder, keys = machine.root / "served", machine.root / "keys"
    hollow = wheels.write(machine.work, "moorage", "0", {"hollow.py": ""})

    def release(verb, *arguments):
        words = "release", verb, folder, *arguments, "--keys", keys
        machine.run(publisher.copy, *words, env={"MOORAGE_HOME": machine.root / "publisher"})

    release("init")
    release("publish", toy.wheel("1.1"), "--channel", "beta", "--installer", hollow)
    machine.run(client.copy, "install", folder, "--channel", "beta")
    release("publish", toy.wheel("1.2"))
    assert "1.1 -> 1.2" in machine.run(client.copy, "update", "toy").stdout

    release("yank", "1.1"), release("yank", "1.2")
    if publishes == "the checkout":
        next(keys.glob("targets-*")).unlink(), next(keys.glob("online-*")).unlink()
    release("rotate", "--key", "online")
    assert "offers nothing" in machine.run(client.copy, "update", "toy", status=1).stderr
    if client.version != "0.1.0":  # which stops before it looks at the yanks
        assert "was yanked" in machine.run("toy").stderr
