"""The advice for a full disk makes room."""

import pytest

from support import advice, system

pytestmark = pytest.mark.system


@pytest.fixture
def on_a_small_disk(machine):
    """Runs a line of shell where the home is a disk of 24 MB."""
    machine.home.mkdir()
    mount = 'mount -t tmpfs -o size=24m tmpfs "$MOORAGE_HOME" && echo && exec cat'
    holder = machine.start(*system.in_namespaces("--mount"), "sh", "-c", mount)
    assert holder.stdout.readline() == "\n"
    enter = [system.program("nsenter"), "-t", holder.pid, "-U", "-m", "--preserve-credentials"]
    return lambda line, **options: advice.paste(machine, line, inside=enter, **options)


@pytest.mark.parametrize("left", [0, 300_000], ids=["no byte left", "in mid-build"])
def test_the_room_comes_from_any_app(toy, on_a_small_disk, left):
    large = toy.wheel("1.0", name="other", files={"toy/filler": bytes(8_000_000)})
    for wheel in large, toy.wheel("2.0", name="other"):
        on_a_small_disk(f"moorage install {wheel}")
    fill = '"$MOORAGE_HOME"/filler'
    on_a_small_disk(f"cat /dev/zero >{fill}; truncate -s -{left} {fill}")
    install = f"moorage install {toy.wheel('1.0', files={'toy/filler': bytes(2_000_000)})}"
    (command,) = advice.commands(on_a_small_disk(install, status=1))
    assert "Removed other 1.0" in on_a_small_disk(command).stdout
    assert on_a_small_disk(f"{install} >&2 && toy && other").stdout == "toy 1.0\ntoy 2.0\n"
