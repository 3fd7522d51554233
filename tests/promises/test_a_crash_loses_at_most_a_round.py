"""Promise 6. The process is killed at each step at which a turn touches the disk or a tool."""

import random
import sys

import pytest

from support.conversations import APIS, AUTO, only_session, sessions
from support.model_server import Reply

# Moorage itself, but the STEP-th of these calls kills it. A write gets part of its bytes out.
DYING = """
import os, subprocess, sys
steps, share = int(sys.argv.pop(1)), float(sys.argv.pop(1))

def counted(function):
    def call(*arguments, **options):
        global steps
        steps -= 1
        if steps < 0:
            if function.__name__ == "write":
                function(arguments[0], arguments[1][: int(len(arguments[1]) * share)])
            os.kill(os.getpid(), 9)
        return function(*arguments, **options)
    return call

for name in "write", "fsync", "ftruncate", "replace", "unlink":
    setattr(os, name, counted(getattr(os, name)))
subprocess.Popen.__init__ = counted(subprocess.Popen.__init__)
from moorage_runtime.main import main
sys.exit(main())
"""
STEPS = 58  # A whole turn has fewer, which the last case shows.


def _marks(step):
    return [pytest.mark.slow] if step % 10 else [pytest.mark.everywhere] * (0 < step < 40)


def work(request):
    def mark(name):
        return "shell", {"command": f"echo {name} >>ran; echo {name}"}

    if request.prompt != "work":
        return Reply("Fine.")
    return {
        0: Reply("Two calls.", [mark("a"), mark("b")], thinking="First these."),
        2: Reply("One.", [mark("c")]),
    }.get(len(request.results), Reply("All done."))


@pytest.mark.parametrize("step", [pytest.param(n, marks=_marks(n)) for n in range(STEPS)])
def test_a_resume_is_valid_and_has_every_finished_round(machine, model, step):
    chance = random.Random(step)
    model.respond = work
    flags = ["--api", chance.choice(APIS), *AUTO]
    if chance.random() < 0.5:
        machine.moorage(*flags, "-p", "an earlier turn")
        flags.append("-c")
    run = machine.run(
        sys.executable, "-c", DYING, step, chance.random(), *flags, "-p", "work", status=None
    )
    assert abs(run.returncode) == 9 or step > 43
    assert run.returncode == 0 or step < STEPS - 1
    if not list(machine.home.glob("sessions/*.jsonl")):
        assert not model.requests
        return
    log, sent = machine.work / "ran", list(model.requests)
    ran = log.read_text() if log.exists() else ""

    assert machine.moorage(*flags, "-c", "-p", "resumed").stderr == ""
    resumed = model.requests[-1]
    assert resumed.problem() is None
    assert not sent or resumed.extends(sent[-1])  # Each request proves the rounds before it.
    assert (log.read_text() if log.exists() else "") == ran
    assert "".join(text for text in resumed.texts("result") if len(text) == 2) in (ran, ran[:-2])
    assert resumed.texts("user").count("work") <= 1
    assert not only_session(machine).with_suffix(".journal").exists()
    assert sessions(machine)[0]["state"] == "done"
