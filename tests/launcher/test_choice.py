"""Which version starts."""

import pytest

from moorage_versions.store import builds, history


@pytest.mark.slow
def test_the_argument_beats_the_variable_beats_the_folder_beats_the_link(machine, toy):
    toy.install("1.0", "2.0", "3.0")
    assert toy.version() == "3.0"
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"\n')
    assert toy.version() == "1.0"
    assert toy.version(env={"MOORAGE_VERSION": "2.0"}) == "2.0"
    assert toy.version(env={"MOORAGE_VERSION": "other@9 toy@2"}) == "2.0"
    assert toy.version(env={"MOORAGE_VERSION": "other@9"}) == "1.0"
    assert toy.version("+3.0", env={"MOORAGE_VERSION": "2.0"}) == "3.0"
    assert toy.version("+current") == "3.0"
    build = machine.builds("toy")[1].name
    assert toy.version(f"+{build}") == toy.version(f"+{build[-8:]}") == toy.version("+v2") == "2.0"


def test_a_missing_version_is_an_error_that_gives_the_command(machine, toy):
    toy.install("1.0")
    for arguments, env in (["+1.5"], {}), ([], {"MOORAGE_VERSION": "1.5"}):
        done = machine.run("toy", *arguments, env=env, status=1)
        assert done.stdout == ""
        assert "install it:  moorage install --no-switch SOURCE\n" in done.stderr


@pytest.mark.parametrize("wanted", ["../../../../bin", "1/../..", "1.0\x1b[2J", "1" * 5000])
def test_no_version_string_leads_outside_the_store(machine, toy, wanted):
    toy.install("1.0")
    stderr = machine.run("toy", env={"MOORAGE_VERSION": wanted}, status=1).stderr
    assert "which is not a version" in stderr
    assert "\x1b" not in stderr
    assert "is not a version" in machine.moorage("use", wanted, "--app", "toy", status=1).stderr


def test_other_plus_words_belong_to_the_program(machine, toy):
    toy.install("1.0")
    assert machine.run("toy", "+nightly").stdout == "toy 1.0\n"
    assert machine.run("toy", "+current", "+5").stdout == "toy 1.0\n"


def test_a_version_or_a_range_means_the_active_build_if_that_fits():
    manifests = {
        "1.9-aaaaaaaa": {},
        "1.10-bbbbbbbb": {},
        "1.9-cccccccc": {"replaces": "1.9-dddddddd"},
        "2.0-eeeeeeee": {},
    }
    assert builds.select(manifests, ["1.9-aaaaaaaa"], "1.9.0") == "1.9-aaaaaaaa"
    assert builds.select(manifests, ["1.9-aaaaaaaa"], "<2") == "1.9-aaaaaaaa"
    assert builds.select(manifests, ["2.0-eeeeeeee"], "1.9.0") == "1.9-cccccccc"
    assert builds.select(manifests, ["2.0-eeeeeeee"], "<2") == "1.10-bbbbbbbb"
    assert builds.select(manifests, [], "1.9-dddddddd") == "1.9-cccccccc"
    assert builds.select(manifests, [], "1.9-ffffffff") is None


@pytest.mark.slow
def test_a_build_that_a_rollback_left_is_not_what_its_version_means(machine, toy):
    machine.moorage("install", toy.wheel("1.0", files={"toy/data.txt": "first"}))
    machine.moorage("update", "toy", "--from", toy.wheel("1.0", files={"toy/data.txt": "second"}))
    machine.moorage("rollback", "toy")
    machine.moorage("pin", "--app", "toy")
    assert "first" in machine.run("toy", "all").stdout
    assert "first" in machine.run("toy", "+1.0", "all", cwd=machine.user).stdout
    toy.install("2.0")
    assert "first" in machine.run("toy", "all").stdout


@pytest.mark.parametrize("name", ["zest.releaser", "Zest_Releaser", "zest-releaser"])
def test_the_variable_names_an_app_however_it_is_spelled(machine, toy, name):
    for version in "1.0", "2.0":
        toy.install(version, name="zest.releaser", commands={"toy": "toy:main"})
    assert toy.version(env={"MOORAGE_VERSION": f"{name}@1.0"}) == "1.0"
    which = machine.moorage("which", "toy", env={"MOORAGE_VERSION": f"{name}@1.0"})
    assert "/versions/1.0-" in which.stdout


@pytest.mark.parametrize("text", ["toy@", "@1.0", "toy@1.0 2.0", "toy@1@2"])
def test_a_variable_that_cannot_be_read_is_not_passed_over(machine, toy, text):
    toy.install("1.0")
    done = machine.run("toy", env={"MOORAGE_VERSION": text}, status=1)
    assert "cannot read MOORAGE_VERSION" in done.stderr


@pytest.mark.parametrize(
    ("steps", "way_back", "held"),
    [
        ("install:a update:b update:c", "ba", False),
        ("install:a update:b update:c rollback:b", "a", True),
        ("install:a update:b update:c rollback:b update:d", "ba", False),
        ("install:a update:b use:a", "b", True),
        ("install:a use:b repair:c", "a", True),
        ("install:a update:b update:c fallback:b", "a", False),
    ],
)
def test_history_gives_the_way_back_and_the_hold(steps, way_back, held):
    entries = [dict(zip(["reason", "build"], s.split(":"), strict=True)) for s in steps.split()]
    assert ("".join(history.rollback_order(entries)), history.is_held(entries)) == (way_back, held)
