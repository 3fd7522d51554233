"""A seeded sample of what scripts/faults does at every system call."""

import random

import pytest

from support import faults, strace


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
