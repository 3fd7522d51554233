"""A seeded sample of what scripts/faults does at every system call."""

import itertools
import random

import pytest

from support import faults, strace

pytestmark = pytest.mark.system


@pytest.mark.parametrize("scenario", faults.SCENARIOS)
def test_a_command_that_is_broken_midway_loses_nothing_and_can_be_repeated(machine, scenario):
    broken = scenario(machine)
    points = broken.points()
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
