"""Which version starts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from moorage_launcher import builds, history, specifiers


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


def test_a_version_means_its_newest_build_and_a_range_prefers_the_active_one():
    manifests = {
        "1.9-aaaaaaaa": {},
        "1.10-bbbbbbbb": {},
        "1.9-cccccccc": {"replaces": "1.9-dddddddd"},
        "2.0-eeeeeeee": {},
    }
    assert builds.select(manifests, "1.9-aaaaaaaa", "1.9.0") == "1.9-cccccccc"
    assert builds.select(manifests, "1.9-aaaaaaaa", "<2") == "1.9-aaaaaaaa"
    assert builds.select(manifests, "2.0-eeeeeeee", "<2") == "1.10-bbbbbbbb"
    assert builds.select(manifests, None, "1.9-dddddddd") == "1.9-cccccccc"
    assert builds.select(manifests, None, "1.9-ffffffff") is None


numbers = st.lists(st.integers(0, 2), min_size=1, max_size=3).map(lambda n: ".".join(map(str, n)))
public = st.tuples(
    st.sampled_from(["", "", "", "1!"]),
    numbers,
    st.sampled_from(["", "", "a1", "b0", "rc1", "rc2"]),
    st.sampled_from(["", "", ".post0", ".post1"]),
    st.sampled_from(["", "", ".dev0", ".dev1"]),
).map("".join)
clauses = st.one_of(
    st.tuples(st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), public),
    st.tuples(st.sampled_from(["==", "!="]), numbers, st.just(".*")),
    st.tuples(st.just("~="), numbers, st.just(".1")),
).map("".join)


@given(
    st.lists(st.tuples(public, st.sampled_from(["", "+a.1"])).map("".join), min_size=30), clauses
)
@pytest.mark.slow
def test_specifiers_agree_with_packaging(versions, clause):
    for version in versions:
        expected = SpecifierSet(clause).contains(version, prereleases=True)
        assert specifiers.matches(version, clause) == expected, version


@given(st.lists(public, min_size=20))
@pytest.mark.slow
def test_versions_sort_as_in_packaging(versions):
    assert sorted(versions, key=specifiers.key) == sorted(versions, key=Version)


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
