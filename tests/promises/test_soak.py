"""A short run of what scripts/soak does."""

import pytest

from support.soak import Soak


@pytest.mark.registry
def test_no_launch_fails_and_no_round_is_lost(machine):
    soak = Soak(machine, launches=120, operations=6).run()
    assert soak.problems == []
    assert soak.launched == 120 and soak.counts["update"] and soak.counts["rounds"] >= 36
