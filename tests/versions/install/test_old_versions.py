"""An old version gets the dependencies of its time, when it is asked to or when it needs them."""

import pytest

from support import advice

NEEDS_THE_OLD_LIB = "from importlib import metadata; assert metadata.version('lib') == '1.0'"


@pytest.fixture
def dated(toy, index):
    days = {
        toy.library("lib", "1.0"): "2020-01-01",
        toy.wheel("1.0", requires=["lib"], at_import=NEEDS_THE_OLD_LIB): "2020-06-01",
        toy.library("lib", "2.0"): "2021-01-01",
        toy.wheel("2.0", requires=["lib"]): "2022-01-01",
    }
    index.uploaded = {wheel.name: day for wheel, day in days.items()}


@pytest.mark.slow
def test_exclude_newer_is_remembered_until_it_is_lifted(machine, toy, dated):
    machine.moorage("install", "toy", "--exclude-newer", "2020-12-01")
    said = machine.moorage("update", "toy")
    assert toy.packages() == ["lib==1.0", "toy==1.0"]
    advice.follow(machine, said, "--exclude-newer false")
    assert toy.packages() == ["lib==2.0", "toy==2.0"]
    assert "up to date" in machine.moorage("update", "toy").stdout
    bad = machine.moorage("update", "toy", "--exclude-newer", "yesterweek", status=1)
    assert "give a date like" in bad.stderr


@pytest.mark.slow
def test_a_named_version_that_fails_is_tried_as_of_its_release(machine, toy, dated):
    assert "2020-06-01" in machine.moorage("install", "toy==1.0").stdout
    assert toy.packages() == ["lib==1.0", "toy==1.0"]
    machine.moorage("update", "toy")
    assert toy.packages() == ["lib==2.0", "toy==2.0"]


def test_an_index_with_no_dates_gets_the_first_error(machine, toy, index, dated):
    index.uploaded = {}
    said = machine.moorage("install", "toy==1.0", traceback="quoted").stderr
    assert "AssertionError" in said and said.count("Building") == 1


def test_the_newest_version_gets_no_second_try(machine, toy, dated):
    said = machine.moorage("install", "toy<2", traceback="quoted").stderr
    assert said.count("Building") == 1


@pytest.mark.registry
def test_an_old_gunicorn_starts(machine):
    assert "2019-11-26" in machine.moorage("install", "gunicorn==20.0.4").stdout
    assert "20.0.4" in machine.run("gunicorn", "--version").stdout


@pytest.mark.registry
def test_an_old_sdist_is_also_built_with_the_tools_of_its_time(machine):
    assert "2024-02-05" in machine.moorage("install", "zest.releaser==9.1.2").stdout
    machine.run("fullrelease", "--help")
