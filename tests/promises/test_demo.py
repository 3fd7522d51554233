import sys

import pytest

from support.wheels import CHECKOUT


@pytest.mark.registry
def test_the_demo_shows_old_work_finishing_beside_new(machine):
    demo = CHECKOUT / "scripts/demo.py"
    shown = machine.run(sys.executable, demo, env={"PYTHONPATH": CHECKOUT / "tests"}).stdout
    assert "The model is scripted" in shown and "Updated moorage 1.0 -> 2.0" in shown
    assert shown.count("Finished, and still on 1.0.") == 2
    assert "This conversation began on 2.0." in shown
    assert "Removed moorage 1.0" in shown.splitlines()[-1]
