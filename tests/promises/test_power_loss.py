"""Each file and folder is on the disk before the rename that publishes it."""

import re
import sys
import zipfile

import pytest

from support import durability, faults, wheels

pytestmark = [pytest.mark.system, pytest.mark.on_disk]


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (faults.Install, {"format", "manifest", "launcher.py", "state.json", "current", "toy"}),
        (faults.Update, {"manifest", "state.json", "current"}),
        (faults.SignedUpdate, {"manifest", "state.json", "current"}),
        (faults.Migration, {"format", "launcher.py", "toy"}),
        (faults.Rollback, {"state.json", "current"}),
        (faults.Pin, {".moorage.toml"}),
        (faults.FirstTurn, {".jsonl", ".journal"}),
        (faults.LaterTurn, {".journal"}),
    ],
)
def test_nothing_is_published_before_it_is_flushed(machine, scenario, expected):
    arguments = scenario(machine).arguments
    trace = durability.traced(machine, machine.command("moorage"), *arguments)
    risks, published = durability.risks(trace, machine.root)
    assert risks == []
    assert all(any(path.endswith(name) for path in published) for name in expected)


class PlainUpdate(faults.Update):
    def write_beside_the_code(self, only_in):
        """Keeping a file flushes the whole disk, which would make up for any other flush."""


@pytest.mark.parametrize(
    ("module", "flush", "risk"),
    [
        (
            "moorage_versions/build/builder.py",
            "        system.flush_tree(path)\n",
            "manifest is published before",
        ),
        ("moorage_versions/base/files.py", "system.sync(descriptor)", "content"),
        ("moorage_versions/base/files.py", "flush(folder)", "current is published before"),
        ("moorage_versions/store/prune.py", "flush(build)", "uncommit"),
        ("moorage_runtime/sessions/jsonl.py", "system.sync(descriptor)", "before its session"),
    ],
)
def test_the_check_fails_when_a_flush_is_taken_out(machine, module, flush, risk):
    arguments = (faults.LaterTurn if "runtime" in module else PlainUpdate)(machine).arguments
    without = re.sub(r"[\w.]+\(", "str(", flush)
    with zipfile.ZipFile(wheels.moorage(machine.root, "1.0", {module: (flush, without)})) as wheel:
        wheel.extractall(machine.root / "edited")
    machine.env["PYTHONPATH"] = str(machine.root / "edited")
    trace = durability.traced(machine, sys.executable, "-Bm", "moorage_runtime", *arguments)
    assert any(risk in found for found in durability.risks(trace, machine.root)[0])
