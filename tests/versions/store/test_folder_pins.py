"""A folder's .moorage.toml."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage_versions.base import toml
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.store import pin_file, pins, prune
from moorage_versions.store.apps import App
from support import system


@pytest.fixture
def pinned(machine, toy):
    """A folder that pins 1.0, while 2.0 is active and the test stands elsewhere."""
    (folder := machine.root / "project" / "deep").mkdir(parents=True)
    toy.install("1.0")
    machine.moorage("pin", "--app", "toy", cwd=folder.parent)
    toy.install("2.0")
    return folder.parent


@pytest.mark.slow
def test_a_pin_applies_below_its_folder_and_outlasts_a_prune_from_elsewhere(machine, toy, pinned):
    assert (pinned / ".moorage.toml").read_text() == '[versions]\ntoy = "1.0"\n'
    toy.prune()
    (pinned / "deep/.moorage.toml").write_text('[versions]\nother = "5"\n')
    assert (toy.version(cwd=pinned / "deep"), toy.version()) == ("1.0", "2.0")
    machine.moorage("unpin", "--app", "toy", cwd=pinned / "deep")
    assert not (pinned / ".moorage.toml").exists()
    toy.prune()
    assert toy.installed == ["2.0"]


@pytest.mark.parametrize("change", ["deleted", "edited"])
def test_a_pin_lapses_with_its_owner(toy, pinned, change):
    if change == "deleted":
        shutil.rmtree(pinned)
    else:
        (pinned / ".moorage.toml").write_text('[versions]\ntoy = "2.0"\n')
    toy.prune()
    assert toy.installed == ["2.0"]


@pytest.mark.parametrize("unreadable", ["owner", "record"])
def test_a_pin_that_cannot_be_read_protects_its_version(machine, toy, pinned, unreadable):
    record = next((machine.home / "apps/toy/pins").iterdir())
    (record if unreadable == "record" else pinned / ".moorage.toml").write_text("<<<<<<< HEAD")
    toy.prune()
    assert toy.installed == ["1.0", "2.0"]
    assert "which cannot be read" in machine.moorage("versions", "toy").stdout


@pytest.mark.system
def test_a_pin_on_a_disk_that_is_away_protects_its_version(machine, toy):
    toy.install("1.0")
    (disk := machine.root / "disk").mkdir()
    script = 'mount -t tmpfs tmpfs "$1" && cd "$1" && "$0" pin --app toy'
    machine.run(
        *system.in_namespaces("--mount"), "sh", "-c", script, machine.command("moorage"), disk
    )
    toy.install("2.0")
    toy.prune()
    assert "on a disk that is not mounted" in machine.moorage("versions", "toy").stdout


@pytest.mark.slow
@pytest.mark.parametrize("wanted", ["1.0", ">=1, <2"])
def test_a_fresh_clone_gets_the_one_command_that_installs_its_version(machine, toy, index, wanted):
    toy.wheel("1.0"), toy.wheel("2.0")
    machine.moorage("install", "toy")
    (clone := machine.root / "clone").mkdir()
    (clone / ".moorage.toml").write_text(f'[versions]\ntoy = "{wanted}"\n')
    advice = machine.run("toy", cwd=clone, status=1).stderr.partition("install it:  moorage")[2]
    machine.run("sh", "-c", f'"$0" {advice.splitlines()[0]}', machine.command("moorage"), cwd=clone)
    toy.prune()
    assert (toy.version(cwd=clone), toy.version()) == ("1.0", "2.0")
    toy.wheel("3.0")
    assert "2.0 -> 3.0" in machine.moorage("update", "toy").stdout


def test_a_cloned_pin_protects_its_version_from_the_first_launch(machine, toy):
    toy.install("1.0", "2.0")
    (clone := machine.root / "clone").mkdir()
    (clone / ".moorage.toml").write_text('[versions]\ntoy = "1.*"\n')
    assert toy.version(cwd=clone) == "1.0"
    toy.prune()
    assert toy.installed == ["1.0", "2.0"]


def test_pinning_keeps_comments_and_other_apps(machine, toy):
    toy.install("1.0")
    file = machine.work / ".moorage.toml"
    file.write_text('# for the team\n[versions]\nblack = "26"  # keep\nToy = "0.1"\n')
    machine.moorage("pin", "~=1.0", "--app", "toy")
    assert file.read_text() == '# for the team\n[versions]\nblack = "26"  # keep\nToy = "~=1.0"\n'
    assert "7 is not installed" in machine.moorage("pin", "7", "--app", "toy", status=1).stderr
    machine.moorage("unpin", "--app", "toy")
    assert file.read_text() == '# for the team\n[versions]\nblack = "26"  # keep\n'


@pytest.mark.slow
def test_pinning_beside_a_prune_holds_the_version_or_fails_clearly(machine, toy):
    toy.install("9.0")
    app = App(Home(machine.home), "toy")
    (owner := machine.root / "session.jsonl").touch()
    for _ in range(4):
        machine.moorage("install", "--no-switch", toy.wheel("1.0"))
        with ThreadPoolExecutor() as pool:
            pruning = pool.submit(toy.prune)
            while not pruning.done():
                try:
                    build = pins.add(app, owner, "1.0")
                except Failure as failure:
                    assert "moorage install" in str(failure)
                    break
                assert all((app.versions / build / "manifest").exists() for _ in range(200))
                pins.remove(app, owner)
                for _ in range(20_000):
                    pruning.done()
        pruning.result()


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf[versions]\r\ntoy = "1.10"\r\n',
        b"[versions]\ntoy = 1.10",
        b"versions.TOY = ' 1.10 '\n[later]\nkey = 1\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(machine, content):
    (machine.work / "pin").write_bytes(content)
    assert pin_file.read("pin") == {"toy": "1.10"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[versions]\ntoy = 1.2.3", "line 2"),
        (b'toy = "1.0"', "toy stands outside the"),
        (b'[version]\ntoy = "1.0"', r"no \[versions\] table"),
        (b"[versions]\ntoy = true", "the value of toy"),
        (b'[versions]\ntoy = "1"\nTOY = "2"', "pinned twice"),
        ('[versions]\ntoy = "1"'.encode("utf-16"), "not saved as UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 70_000, "64 KiB"),
    ],
    ids=range(8),
)
def test_a_file_that_is_unclear_names_the_cause(machine, content, cause):
    (machine.work / "pin").write_bytes(content)
    with pytest.raises(Failure, match=cause):
        pin_file.read("pin")


def _age_records(machine, days):
    then = time.time() - days * 86400
    for record in machine.home.glob("apps/toy/used/*"):
        os.utime(record, (then, then))


@pytest.mark.slow
@pytest.mark.parametrize("with_lock", [False, True])
def test_a_pin_of_another_branch_keeps_its_build_for_30_days_after_its_last_use(
    machine, toy, with_lock
):
    machine.moorage("config", "set", "updates.keep", 0)
    (project := machine.root / "project").mkdir()
    toy.install("1.0")
    machine.moorage("pin", "--app", "toy", *["--lock"] * with_lock, cwd=project)
    toy.install("2.0")
    for _ in range(2):  # the second launch has its answer already
        _age_records(machine, 40)
        assert toy.version(cwd=project) == "1.0"
    project.rename(machine.root / "other-branch")
    toy.install("3.0")
    assert toy.installed == ["1.0", "3.0"]
    assert "in the last 30 days" in machine.moorage("versions", "toy").stdout
    _age_records(machine, 29)
    machine.moorage("prune", "--app", "toy")
    assert toy.installed == ["1.0", "3.0"]
    _age_records(machine, 31)
    machine.moorage("prune", "--app", "toy")
    assert toy.installed == ["3.0"]
    assert not list(machine.home.glob("apps/toy/used/*"))


@pytest.mark.parametrize("with_lock", [False, True])
@pytest.mark.slow
def test_unpinning_ends_those_days(machine, toy, with_lock):
    machine.moorage("config", "set", "updates.keep", 0)
    toy.install("1.0")
    machine.moorage("pin", "--app", "toy", *["--lock"] * with_lock)
    assert toy.version() == "1.0"
    machine.moorage("unpin", "--app", "toy")
    toy.install("2.0")
    assert toy.installed == ["2.0"]


@pytest.mark.slow
def test_pins_that_are_written_at_once_all_stand(machine, toy):
    names = [f"app{number}" for number in range(4)]
    for name in names:
        toy.install("1.0", name=name)
    calls = [["pin", "--app", name, *["--lock"] * (n % 2)] for n, name in enumerate(names)]
    for _ in range(3):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda call: machine.moorage(*call), calls))
            assert pin_file.read(".moorage.toml") == dict.fromkeys(names, "1.0")
            list(pool.map(lambda name: machine.moorage("unpin", "--app", name), names))
        assert list(machine.work.iterdir()) == []


def test_a_lock_is_parsed_once_however_many_checkouts_have_it(machine, toy, monkeypatch):
    toy.install("1.0")
    machine.moorage("pin", "--lock", "--app", "toy")
    app, parsed, load = App(Home(machine.home), "toy"), [], toml.load
    for number in range(5):
        checkout = shutil.copytree(machine.work, machine.root / f"checkout{number}")
        pins.add(app, checkout / ".moorage.toml", "1.0")
    shutil.rmtree(machine.home / "cache/locks", ignore_errors=True)
    monkeypatch.setattr(toml, "load", lambda text, **how: parsed.append(text) or load(text, **how))
    prune.prune(app, 0)
    assert sum("lock-version" in text for text in parsed) == 1
