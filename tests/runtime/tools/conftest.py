import json

import pytest

from moorage_runtime import tools
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.records import ToolUse
from moorage_runtime.tools.action import Workspace


@pytest.fixture
def workspace(machine):
    made = Workspace(machine.work)
    yield made
    made.jobs.stop(*made.jobs.running)


@pytest.fixture
def plan(workspace):
    return lambda name, **given: tools.parse(ToolUse("1", name, json.dumps(given))).plan(workspace)


@pytest.fixture
def run(plan, workspace):
    def run(name, **given):
        result = (action := plan(name, **given)).run(Interrupts())
        seen.update(action.seen)
        return result

    workspace.seen = (seen := {}).get
    return run
