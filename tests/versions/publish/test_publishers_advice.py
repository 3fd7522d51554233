"""What a publisher is advised to do works when it is pasted."""

import shutil

import pytest

from moorage_versions.base.home import Home
from moorage_versions.publish import folder as folders
from moorage_versions.publish import metadata
from support import advice

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["root", "online", "targets"])
def test_rotating_with_only_the_root_key(machine, toy, publisher, subscribed, name):
    (stick := machine.root / "it's a stick").mkdir()
    shutil.move(next(publisher.keys.glob("root-*")), stick)
    rotate = "rotate", "--key", name, "--keys", stick
    if name == "targets":  # the online key signs for each new targets file
        advice.follow(publisher.machine, publisher.release(*rotate, status=1))
    else:
        publisher.release(*rotate)
    assert "up to date" in machine.moorage("update", "toy").stdout
    shutil.copytree(stick, publisher.keys, dirs_exist_ok=True)
    publisher.publish(toy.wheel("1.1"))
    assert "1.0 -> 1.1" in machine.moorage("update", "toy").stdout


@pytest.mark.parametrize("harm", ["lost", "damaged"])
def test_both_signing_keys_are_replaced_at_once(machine, publisher, subscribed, harm):
    for key in [*publisher.keys.glob("targets-*"), *publisher.keys.glob("online-*")]:
        key.unlink() if harm == "lost" else key.write_text("")
    advice.follow(publisher.machine, publisher.release("yank", "1.0", status=1))
    publisher.release("yank", "1.0")
    assert "was yanked" in machine.moorage("update", "toy", status=1).stderr


def test_from_no_repository_to_a_bundle(machine, toy):
    def release(verb, *arguments, **options):
        return machine.moorage("release", verb, "my site", *arguments, **options)

    keys = "--keys", "my keys"
    advice.follow(machine, release("promote", "1.0", *keys, status=1))
    wheel = toy.wheel("1.0", name="moorage")
    advice.follow(machine, release("promote", "1.0", *keys, status=1), fill={"SOURCE": wheel})
    release("yank", "1.0", *keys)
    assert "is yanked" in release("publish", wheel, *keys).stderr
    assert "every release is yanked" in release("bundle", "my app.pyz", status=1).stderr
    advice.follow(machine, release("promote", "1.0", *keys, status=1))
    release("promote", "1.0", *keys)
    assert advice.commands(release("bundle", "my app.pyz")) == ["sh 'my app.pyz'"]


def test_replacing_a_lost_key_can_be_cut_short(machine, publisher, subscribed, monkeypatch):
    next(publisher.keys.glob("online-*")).unlink()
    write = folders.Folder.write

    def write_all_but_the_root(folder, name, content):
        if name.endswith(".root.json"):
            raise KeyboardInterrupt
        write(folder, name, content)

    monkeypatch.setattr(folders.Folder, "write", write_all_but_the_root)
    opened = folders.opened(Home.locate(), publisher.folder, publisher.keys)
    with pytest.raises(KeyboardInterrupt), opened as folder:
        metadata.rotate(folder, ["online"])
    publisher.release("refresh")
    assert "up to date" in machine.moorage("update", "toy").stdout
