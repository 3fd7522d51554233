"""A large program's trial compiles what a start needs, and Python the rest on first use."""

import pytest

from support.toy import whole

LARGE = {"toy/large.py": "# a comment\n" * 40_000}


def compiled(toy, build=None):
    return {p.name.partition(".")[0]: p for p in toy.file("toy", build).glob("__pycache__/*.pyc")}


@pytest.mark.slow
def test_what_the_trial_imported_is_recorded_and_shared(machine, toy):
    files = LARGE | {"toy/shared.py": ""}
    toy.install("1.0", "2.0", files=files, at_import="import toy.shared")
    old, new = (compiled(toy, build) for build in machine.builds("toy"))
    assert set(new) == {"__init__", "shared"} and new["shared"].samefile(old["shared"])
    assert machine.run("toy", "all").stdout == whole("2.0")
    assert "lazy" in compiled(toy)
    machine.moorage("doctor")
    new["shared"].write_bytes(b"")
    assert "shared" in machine.moorage("doctor", status=1).stdout


@pytest.mark.slow
def test_torn_bytecode_that_python_wrote_is_found_and_costs_one_call(machine, toy):
    toy.install("1.0", "2.0", files=LARGE)
    machine.run("toy", "all")
    (torn := compiled(toy)["lazy"]).write_bytes(torn.read_bytes()[:30])
    assert "lazy" in machine.moorage("doctor", status=1).stdout
    machine.run("toy", "all", status=1, traceback="raw")
    assert machine.run("toy", "all").stdout == whole("2.0")
    machine.moorage("doctor")


@pytest.mark.slow
def test_a_start_that_is_slow_only_until_it_is_compiled_passes(machine, toy):
    machine.moorage("config", "set", "updates.trial_timeout", 2)
    probe = "__import__('glob').glob(os.path.dirname(__file__) + '/__pycache__/large.*')"
    toy.install("1.0", files=LARGE, at_start=f"{probe} or time.sleep(60)")
    machine.moorage("doctor")
