"""What is advised for a version that is not installed works when it is pasted."""

import os

import pytest

from support import advice

GONE = "1.0-0123abcd"


def pin(machine, wanted):
    (machine.work / ".moorage.toml").write_text(f'[versions]\ntoy = "{wanted}"\n')


@pytest.fixture
def from_index(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("2.0")
    machine.moorage("install", "toy")


@pytest.mark.parametrize("wanted", ["1.0", "<2, 1.0", GONE])
@pytest.mark.slow
def test_a_folder_above_pins_it(machine, toy, from_index, wanted):
    pin(machine, wanted)
    (below := machine.work / "below").mkdir()
    refused = machine.run("toy", cwd=below, status=1)
    advice.follow(machine, refused, "install", cwd=below)
    assert toy.version() == toy.version(cwd=below) == "1.0"
    advice.follow(machine, refused, "unpin", cwd=below)
    assert toy.version() == "2.0"


@pytest.mark.slow
def test_a_colleagues_build_of_a_version_that_is_here(machine, toy):
    toy.install("1.0")
    for wanted in GONE, GONE[-8:]:
        pin(machine, wanted)
        advice.follow(machine, machine.run("toy", status=1), "moorage pin")
        assert toy.version() == "1.0"
    assert "ask for 1.0," in machine.moorage("use", GONE, "--app", "toy", status=1).stderr


@pytest.mark.slow
def test_a_pruned_build_as_an_argument(machine, toy):
    toy.install("1.0")
    build = machine.active("toy").name
    toy.install("2.0"), toy.prune()
    refused = machine.run("toy", f"+{build[-8:]}", "facts", "it's $HOME", status=1)
    started = advice.follow(machine, refused, "install").stdout
    assert "/versions/1.0-" in started and '"facts", "it\'s $HOME"]' in started
    assert advice.follow(machine, refused, "+current").stdout == "toy 2.0\n"


@pytest.mark.parametrize("value", [GONE, f"other@3 toy@{GONE}"])
@pytest.mark.slow
def test_the_variable_names_it(machine, toy, from_index, value):
    env = {"MOORAGE_VERSION": value}
    take, stop = advice.commands(machine.run("toy", env=env, status=1))
    for line, version in (take, "1.0"), (stop, "2.0"):
        after = advice.paste(machine, f'{line} && toy && echo "$MOORAGE_VERSION"', env=env).stdout
        assert f"toy {version}\n" in after and after.count("other@3") == value.count("other@3")


def test_the_variable_is_meant_for_another_app(machine, toy):
    toy.install("1.0"), toy.install("3.0", name="other")
    env = {"MOORAGE_VERSION": "3.0"}
    line = advice.commands(machine.run("toy", env=env, status=1))[-1]
    assert line == "export MOORAGE_VERSION=other@3.0"
    assert advice.paste(machine, f"{line} && toy", env=env).stdout == "toy 1.0\n"


@pytest.mark.parametrize("wanted", ["1.5", "<2"])
def test_the_source_is_a_wheel_which_holds_no_other_version(machine, toy, wanted):
    toy.install("2.0")
    pin(machine, wanted)
    assert advice.commands(machine.run("toy", status=1))[0] == "moorage install --no-switch SOURCE"
    toy.wheel("1.5")
    advice.follow(machine, machine.run("toy", status=1), "install")
    assert (toy.version(), toy.version(cwd=os.sep)) == ("1.5", "2.0")
