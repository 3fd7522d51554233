"""Promise 8, with an earlier commit's own code beside today's, on one home."""

import io
import json
import subprocess
import tarfile

import pytest

from support import editions, wheels
from support.conversations import records, sessions
from support.machine import wait_for

# By subject, which outlasts a rebase. Add the commit of each release.
EARLIER = ["Add signed releases, automatic updates, fallback and doctor"]
OLD, NEW = "1.0", "2.0"


def checked_out(subject, folder):
    git = ["git", "-c", "safe.directory=*", "-C", wheels.CHECKOUT]
    log = subprocess.run([*git, "log", "--format=%H %s"], capture_output=True, text=True).stdout
    commits = [line[:40] for line in log.splitlines() if line[41:] == subject]
    if not commits:
        pytest.skip("needs the repository's history")
    archive = subprocess.check_output([*git, "archive", commits[-1]])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.mark.registry
@pytest.mark.parametrize("subject", EARLIER)
@pytest.mark.parametrize(("first", "second"), [(OLD, NEW), (NEW, OLD)])
def test_each_works_with_what_the_other_left(machine, model, subject, first, second):
    trees = {OLD: checked_out(subject, machine.root / "old"), NEW: wheels.CHECKOUT}
    wheel = {v: wheels.moorage(machine.root, v, editions.edits(v), trees[v]) for v in trees}
    model.respond = editions.tell_which

    def says(*arguments, **options):
        return machine.moorage(*arguments, **options).stdout.strip()

    # The first version makes the home with its own installer and launcher.
    packages = [trees[first] / name for name in ("launcher", "versions", "runtime")]
    source = {"PYTHONPATH": ":".join(map(str, packages)), "PYTHONDONTWRITEBYTECODE": 1}
    says("setup", "--no-start", "--from", wheel[first], env=source)
    says("-p", "saved")
    earlier = model.requests[-1]
    says("--pin", "-p", "pinned")
    pinned, saved = (row["id"] for row in sessions(machine))
    says("pin", cwd=machine.user)
    agent = says("--bg", "-p", "job after true")
    says("agents", "wait", agent, status=3)

    says("update", "--from", wheel[second])
    says("prune", "--keep", 0)
    assert says("--version") == f"moorage {second}"
    assert says("--version", cwd=machine.user) == f"moorage {first}"
    assert says("-r", pinned, "-p", "pinned") == f"pinned ran code {first}"
    assert says("-r", saved, "-p", "resumed") == f"resumed ran code {second}"
    assert model.requests[-1].extends(earlier)
    earlier = model.requests[-1]

    follower = machine.start("moorage", "agents", "logs", "-f", "--json", agent)
    while json.loads(follower.stdout.readline())["type"] != "question":
        pass
    says("agents", "reply", agent, "yes")
    assert f"job ran code {first}" in follower.stdout.read()

    says("sessions", "pin", saved)
    says("rollback")
    assert says("--version") == f"moorage {first}"
    says("prune", "--keep", 0)
    assert says("-r", saved, "-p", "held") == f"held ran code {second}"
    says("sessions", "unpin", saved)
    assert says("-r", saved, "-p", "back") == f"back ran code {first}"
    assert model.requests[-1].extends(earlier)
    turns = [x for x in records(machine.home / f"sessions/{saved}.jsonl") if x["type"] == "turn"]
    assert [turn["version"] for turn in turns] == [first, second, second, first]
    wait_for(lambda: editions.prune(machine) or machine.versions() == [first])
    assert "Nothing is wrong" in says("doctor")
