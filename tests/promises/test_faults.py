"""A seeded sample of what scripts/faults does at every system call."""

import itertools
import random

import pytest

from support import fault_plan, faults, strace

pytestmark = pytest.mark.system


@pytest.mark.parametrize("scenario", faults.SCENARIOS)
def test_a_command_that_is_broken_midway_loses_nothing_and_can_be_repeated(machine, scenario):
    broken = scenario(machine)
    points = list(broken.points())
    chance = random.Random(scenario.__name__)
    # The renames are where a change becomes visible, so some of them are always among the sample.
    renames = [point for point in points if "rename" in point.call and not point.in_children]
    sample = [(point, "kill") for point in chance.sample(renames, min(3, len(renames)))]
    sample += [(chance.choice(points), fault) for fault in strace.FAULTS]
    struck = [broken.suffer(point, fault) for point, fault in sample]
    assert sum(struck) > len(sample) / 2


def test_a_manifest_that_fails_to_be_read_is_not_taken_for_absent(machine):
    broken = faults.Rollback(machine)
    broken.repeat()
    manifest = machine.active("toy").resolve() / "manifest"
    for nth in itertools.count(1):
        if not broken.suffer(strace.Point("openat", nth, False, str(manifest)), "I/O error"):
            break
    assert nth > 2


def test_no_command_is_converted_if_its_start_could_not_be_made(machine):
    broken = faults.Migration(machine)
    path = machine.home / "apps/toy/current/pyvenv.cfg"
    assert broken.suffer(strace.Point("openat", 1, False, str(path)), "I/O error")


def test_a_pin_that_could_not_be_recorded_is_recorded_by_the_next_launch(machine):
    assert faults.PinnedLaunch(machine).suffer(strace.Point("fsync", 1, True), "I/O error")


def test_the_sweep_takes_the_ends_of_a_run_of_calls_and_goes_on_after_a_crash(machine):
    files = {
        strace.Point("linkat", n, False): strace.kind_of(f"/site-packages/{n}.py")
        for n in range(99)
    }
    plan = fault_plan.of("any", files | {strace.Point("fsync", 1, False): "/manifest"})
    killed = [point.nth for point, fault in plan if fault == "kill"]
    assert (killed[0], killed[-1], len(killed)) == (0, 98, 3)
    assert plan[-1] == (strace.Point("fsync", 1, False), "I/O error")

    record = fault_plan.Record(path := machine.root / "record")
    record.note(plan=plan, points=100)
    record.note(begun=0, boot=0), record.note(number=0, outcome="struck")
    record.note(begun=1, boot=0)  # before the machine went down
    record.begin(2)  # and this one was only interrupted
    path.write_text(path.read_text() + '{"num')
    fault_plan.Record(path).note(number=3, outcome="missed")
    again = fault_plan.Record(path)
    assert again.outcomes == {0: "struck", 1: "left out", 3: "missed"}
    assert again.plan == plan and again.pending[:2] == [2, 4]
