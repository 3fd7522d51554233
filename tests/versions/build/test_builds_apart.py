"""A write to one build never shows in another, or in the cache."""

import os
import shutil

import pytest

from support import places, strace, system, wheels
from support.toy import damage, whole

ELF = b"\x7fELF" + bytes(100)
WRITABLE = ["lookup/__init__.py", "lookup/table.txt", "lookup/cacert.pem", "lookup/empty"]


@pytest.fixture
def lookup(toy, index):
    files = dict.fromkeys(WRITABLE[:-1], "# shipped") | {WRITABLE[-1]: ""}
    files |= {"lookup/fast.so": ELF, "lookup/bundled": ELF, "lookup/large": os.urandom(200_000)}
    files |= {
        "lookup-1.0.data/data/share/lookup.conf": "",
        "lookup-1.0.data/scripts/run": "#!/bin/sh",
    }
    wheels.write(toy.wheels, "lookup", "1.0", files)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_only_native_code_and_bytecode_are_linked(machine, toy, lookup):
    toy.install("1.0", "2.0", requires=["lookup"])
    old, new = machine.builds("toy")
    files = [path for path in new.rglob("*") if path.is_file() and not path.is_symlink()]
    linked = {path.name for path in files if path.stat().st_nlink > 1 and path.suffix != ".pyc"}
    assert linked <= {"fast.so", "bundled"}
    if not system.can_clone(machine.root):
        for name in "lookup/fast.so", "lookup/bundled":
            assert toy.file(name, old).samefile(toy.file(name, new))
    assert os.access(places.script(new, "run"), os.X_OK)
    machine.moorage("doctor")


@pytest.mark.slow
def test_a_write_in_one_app_reaches_no_other_build_and_no_later_one(machine, toy, lookup):
    toy.install("1.0", name="other", requires=["lookup"])
    toy.install("1.0", requires=["lookup"])
    before = contents(machine.active("other")), contents(machine.home / "cache")
    for name in WRITABLE:
        with open(toy.file(name), "a") as file:
            file.write("\n# appended")
    assert (contents(machine.active("other")), contents(machine.home / "cache")) == before
    toy.install("2.0", requires=["lookup"])
    assert toy.file("lookup/table.txt").read_text() == "# shipped"


REGENERATE = "import lookup; Path(lookup.__file__).with_name({!r}).write_text('VALUE = 2')"


@pytest.mark.parametrize("name", ["table.txt", "__init__.py"])
@pytest.mark.slow
def test_a_failed_trial_has_changed_nothing(machine, toy, lookup, name):
    toy.install("1.0", requires=["lookup"])
    before = contents(machine.active("toy"))
    bad = toy.wheel("2.0", requires=["lookup"], at_import=REGENERATE.format(name) + "; 1 / 0")
    failed = machine.moorage("install", bad, status=1, traceback="quoted")
    assert "failed its trial" in failed.stderr
    assert contents(machine.active("toy")) == before


@pytest.mark.parametrize("filler", [0, 500_000], ids=["small", "large"])
@pytest.mark.parametrize("name", ["table.txt", "__init__.py"])
@pytest.mark.slow
def test_a_program_may_rewrite_its_own_files_as_it_starts(machine, toy, lookup, name, filler):
    files = {"toy/filler.py": "#" * filler}
    toy.install("1.0", requires=["lookup"], at_import=REGENERATE.format(name), files=files)
    assert toy.version() == "1.0"
    machine.moorage("doctor")
    toy.install("2.0", requires=["lookup"])
    assert toy.run("import lookup; print(hasattr(lookup, 'VALUE'))").stdout == "False\n"


@pytest.mark.slow
def test_the_cache_keeps_the_wheels_of_the_active_builds_and_no_others(machine, toy, index):
    def cached():
        return sorted(path.stem for path in machine.home.glob("cache/uv/archive*/*/*.dist-info"))

    toy.library("lib", "1.0"), toy.library("gone", "1.0")
    toy.install("1.0", name="other", requires=["lib==1.0"])
    toy.install("1.0", requires=["lib", "gone"])
    toy.library("lib", "2.0")
    toy.install("2.0", requires=["lib"])
    toy.prune()
    assert cached() == ["lib-1.0", "lib-2.0", "other-1.0", "toy-2.0"]
    machine.moorage("uninstall", "other")
    assert "other-1.0" not in cached()


@pytest.mark.parametrize("lost", ["uv", "unpacked", "uv/archive*"])
def test_any_part_of_the_cache_may_be_deleted(machine, toy, lookup, lost):
    toy.install("1.0", requires=["lookup"])
    damage(toy.file("lookup/table.txt"))
    shutil.rmtree(next(machine.home.glob(f"cache/{lost}")))
    toy.install("2.0", requires=["lookup"])
    assert toy.file("lookup/table.txt").read_text() == "# shipped"


@pytest.mark.parametrize("lost", ["*/RECORD", "*/entry_points.txt", "toy/lazy.py"])
def test_a_half_deleted_entry_of_the_cache_is_fetched_again(machine, toy, lookup, lost):
    """As when uv is stopped while it cleans its cache."""
    toy.install("1.0")
    next(machine.home.glob(f"cache/uv/archive*/*/{lost}")).unlink()
    machine.moorage("update", "toy", "--with", "lookup")
    assert machine.run("toy", "all").stdout == whole("1.0")


def update_with_failing(machine, calls, *options):
    options = ["-f", "-e", f"inject={calls}:error=EIO", *options]
    return strace.run(machine, options, "moorage", "update", "toy", "--with", "lookup")[0]


@pytest.mark.slow
def test_a_package_that_uv_left_half_installed_is_not_taken_for_whole(machine, toy, index):
    toy.wheel("1.0"), toy.library("lookup", "1.0")
    machine.moorage("install", "toy")
    failed = update_with_failing(machine, "?chmod,?fchmodat")  # as uv writes the command
    assert "Input/output error" in failed.stderr and toy.packages() == ["toy==1.0"]


@pytest.mark.slow
def test_damage_that_cannot_be_dropped_from_the_cache_is_not_installed(machine, toy, lookup):
    toy.install("1.0")
    damage(next(machine.home.glob("cache/uv/archive*/*/toy/data.txt")), b"6.6")
    entry = [f"-P{path}" for path in machine.home.glob("cache/uv/wheels*/**/toy/*")]
    update_with_failing(machine, "?unlink,?unlinkat", *entry)
    assert machine.run("toy", "all").stdout == whole("1.0")
    machine.moorage("update", "toy", "--with", "lookup")
    assert machine.run("toy", "all").stdout == whole("1.0") and "lookup==1.0" in toy.packages()
