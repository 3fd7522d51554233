"""What the agent advises works when it is pasted, in a profile too."""

import json

from support import advice
from support.conversations import sessions, shell
from support.model_server import Reply

PROFILE = "--profile", "work"


def test_no_model_is_set(machine, model):
    env = dict.fromkeys(model.env)
    refused = machine.moorage(*PROFILE, "-p", "hello", env=env, status=1)
    advice.follow(machine, refused, "model.base_url", fill={"URL": model.url})
    advice.follow(machine, refused, "model.name", fill={"NAME": "small"})
    model.respond = lambda request: Reply("hi")
    assert machine.moorage(*PROFILE, "-p", "hello", env=env).stdout == "hi\n"


def test_each_permission_is_added_to_those_before(machine, model):
    commands = ["touch 'a b'", "touch c", "touch d*"]

    def respond(request):
        done = sum((machine.work / name).exists() for name in ("a b", "c", "d*"))
        return shell(commands[done]) if done < 3 else Reply("done")

    model.respond = respond
    waiting = machine.moorage(*PROFILE, "-p", "go", status=3)
    for _ in range(2):
        waiting = advice.follow(machine, waiting, advice.commands(waiting)[0], status=3)
    # As a pattern, the last command would allow others too.
    done = advice.follow(machine, waiting, "PATTERN", fill={"PATTERN": "shell(touch *)"})
    assert "'shell(touch c)'" in done.args[-1] and done.stdout == "done\n"


def test_a_session_of_another_directory(machine, model):
    (other := machine.root / "it's there").mkdir()
    model.respond = lambda request: Reply("hi")
    machine.moorage(*PROFILE, "-p", "hello", cwd=other)
    (row,) = sessions(machine, *PROFILE, cwd=other)
    refused = machine.moorage(*PROFILE, "-r", row["id"], "-p", "again", status=1)
    assert advice.follow(machine, refused, "cd ", input="again").stdout == "hi\n"
    advice.follow(machine, refused, "move")
    assert machine.moorage(*PROFILE, "-r", row["id"], "-p", "again").stdout == "hi\n"


def test_there_is_no_agent_yet(machine, model):
    model.respond = lambda request: Reply("hi")
    none = machine.moorage("agents", *PROFILE)
    agent = advice.follow(machine, none, fill={"PROMPT": "hello"}).stdout.strip()
    machine.moorage("agents", "wait", agent, *PROFILE)
    assert len(json.loads(machine.moorage("agents", "--json", *PROFILE).stdout)) == 1
