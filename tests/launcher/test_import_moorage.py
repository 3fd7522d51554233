"""The module that a managed program may import."""

import json
import shutil
import sys

import pytest

from support import advice, released, system, wheels
from support.wheels import CHECKOUT

NAMES = ["app", "build", "manage", "pin", "restart", "resume", "unpin", "version", "waiting"]
RESUME = "moorage.resume('session'); print(VERSION, sys.argv[3:])"
MANAGE = "sys.exit(moorage.manage(sys.argv[3:], prog='shop'))"


@pytest.fixture
def pinned(machine, toy):
    """A session on 1.0, with 2.0 active."""
    toy.install("1.0")
    (machine.work / "session").touch()
    toy.run("moorage.pin('session')")
    toy.install("2.0")


@pytest.fixture
def shop(machine):
    machine.offer_the_checkout()
    return lambda *words, **options: machine.run("toy", "run", MANAGE, *words, **options)


def test_it_has_exactly_its_names_and_only_in_a_managed_program(machine, toy):
    toy.install("1.0")
    public = "[name for name in dir(moorage) if name[0] != '_']"
    show = f"print(moorage.app, moorage.version, moorage.build, {public})"
    expected = f"toy 1.0 {machine.active('toy').name} {NAMES}\n"
    assert toy.run(show).stdout == expected
    child = f"subprocess.run([sys.executable, '-Ic', {'import moorage; ' + show!r}])"
    assert toy.run(child).stdout == expected
    outside = machine.run(sys.executable, "-c", "import moorage", status=1, traceback="raw")
    assert "ImportError: Moorage did not install" in outside.stderr


def test_a_program_may_use_it_in_its_trial(machine, toy):
    uses = "import moorage; moorage.resume('.'); moorage.pin('.'); assert not moorage.waiting()"
    toy.install("1.0", "2.0", at_import=uses)
    assert not (machine.home / "apps/toy/pins").exists()


@pytest.mark.slow
@pytest.mark.everywhere
def test_waiting_and_restart_go_by_what_a_new_start_would_get(machine, toy):
    toy.install("1.0")
    code = (
        "print(VERSION, moorage.waiting(), flush=True); input();"
        "print(moorage.waiting()); moorage.restart(['wait'])"
    )
    running = machine.start("toy", "run", code)
    assert running.stdout.readline() == "1.0 None\n"
    toy.install("2.0")
    print(file=running.stdin, flush=True)
    assert [running.stdout.readline(), running.stdout.readline()] == ["2.0\n", "ready\n"]
    toy.prune()
    assert toy.installed == ["2.0"] and running.poll() is None

    toy.install("3.0")
    machine.moorage("pin", "2.0", "--app", "toy")
    assert toy.run("print(moorage.waiting())").stdout == "None\n"
    same = (
        "print(VERSION, moorage.waiting(), sys.argv[3:]); moorage.waiting() and moorage.restart()"
    )
    said = machine.run("toy", "+3.0", "run", same, "a b").stdout
    assert said == "3.0 2.0 ['a b']\n2.0 None ['a b']\n"


@pytest.mark.slow
def test_a_pin_keeps_its_build_until_its_file_is_gone(machine, toy, pinned):
    toy.prune()
    assert f"pinned by {machine.work}/session" in machine.moorage("versions", "toy").stdout
    assert machine.run("toy", "run", RESUME, "+1", "").stdout == "1.0 ['+1', '']\n"
    (machine.user / "session").symlink_to(machine.work / "session")
    assert toy.run(RESUME, cwd=machine.user).stdout == "1.0 []\n"
    code = f"import sys, moorage; from toy import VERSION; {RESUME}"
    child = f"subprocess.run([sys.executable, '-c', {code!r}])"
    assert toy.run(child).stdout == "1.0 []\n"

    (machine.work / "session").unlink()
    toy.prune()
    assert toy.installed == ["2.0"]
    refused = toy.run("moorage.pin('session')", status=1, traceback="raw")
    assert "cannot pin what does not exist: 'session'" in refused.stderr
    assert toy.run(RESUME).stdout == "2.0 []\n"
    (machine.work / "session").touch()
    assert toy.run(RESUME).stdout == "2.0 []\n"


@pytest.mark.everywhere
@pytest.mark.slow
def test_resume_lets_go_of_the_build_that_it_leaves(machine, toy, pinned):
    running = machine.start("toy", "run", RESUME + "; sys.stdout.flush(); input()")
    assert running.stdout.readline() == "1.0 []\n"
    toy.install("3.0"), toy.prune()
    assert toy.installed == ["1.0", "3.0"]
    toy.run("moorage.unpin('session'); moorage.unpin('session')")
    assert toy.run(RESUME).stdout == "3.0 []\n"


@pytest.mark.slow
def test_resume_never_loops_and_never_substitutes(machine, toy, pinned):
    (machine.work / "other").touch()
    toy.run("moorage.pin('other')")
    both = toy.run("moorage.resume('session'); moorage.resume('other')", status=1, traceback="raw")
    assert "has moved to 1.0-" in both.stderr

    shutil.rmtree(machine.builds("toy")[0])
    refused = toy.run(RESUME, status=1, traceback="raw")
    assert "RuntimeError" in refused.stderr and not refused.stdout
    advice.follow(machine, refused.stderr.rpartition("RuntimeError")[2], "moorage install")
    toy.prune()
    assert toy.run(RESUME).stdout == "1.0 []\n"


@pytest.mark.slow
def test_manage_speaks_under_the_programs_name(machine, toy, index, shop):
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    toy.wheel("2.0"), toy.wheel("1.5")
    said = [shop("update"), shop("rollback"), shop("use", "1.5", status=1)]
    assert said[0].stdout == "Updated toy 1.0 -> 2.0\n"
    assert advice.commands(said[1]) == ["shop update"]
    assert advice.commands(said[2]) == ["shop update --to 1.5", "shop versions"]
    said += [shop("--help"), shop("update", "--help"), shop("prune", status=2), shop(status=2)]
    assert "Usage: shop update" in said[4].stdout
    assert not any("moorage" in done.stdout + done.stderr for done in said)
    shop("update", "--to", "1.5")
    assert [r["version"] for r in json.loads(shop("versions", "--json").stdout) if r["active"]] == [
        "1.5"
    ]


@pytest.mark.slow
def test_manage_cannot_touch_another_app(machine, toy, shop):
    toy.install("1.0")
    machine.moorage("install", toy.library("other", "1.0", command="other"))
    newer = toy.library("other", "2.0", command="other")
    for words in "update other", "update --all", "update --app other", "use 1.0 --command other":
        shop(*words.split(), status=2)
    shop("use", "--", "--app=other", status=1), shop("update", "--from", newer, status=1)
    assert machine.versions("other") == ["1.0"]


@pytest.mark.system
@pytest.mark.registry
def test_it_works_on_an_old_python_and_with_the_latest_release_active(machine, toy, index):
    registry = {"UV_DEFAULT_INDEX": None}
    tree = released.tree_of(released.LATEST, machine.root / "tree")
    for version, checkout in ("1.0", tree), ("2.0", CHECKOUT):
        wheel = wheels.moorage(machine.root / "own", version, checkout=checkout)
        machine.moorage("setup", "--no-start", "--from", wheel, env=registry)
    toy.wheel("1.0")
    machine.moorage("install", "toy", "--python", system.older_python())
    (machine.work / "session").touch()
    toy.run("moorage.pin('session')")
    machine.moorage("rollback")

    toy.wheel("2.0")
    assert "Updated toy 1.0 -> 2.0" in machine.run("toy", "run", MANAGE, "update").stdout
    toy.prune()
    assert toy.run(RESUME).stdout == "1.0 []\n"
    (machine.work / ".moorage.toml").write_text('[versions]\ntoy = "1.0"')
    assert toy.run("print(moorage.version, moorage.waiting())", "+2.0").stdout == "2.0 1.0\n"


@pytest.mark.slow
def test_an_author_can_type_check_against_it(machine):
    shutil.copy(CHECKOUT / "docs/example/notes.py", machine.work)
    (machine.work / "wrong.py").write_text("import moorage\nmoorage.pin(1)\n")
    said = machine.run(sys.executable, "-m", "mypy", "--strict", ".", status=1).stdout
    assert "wrong.py:2" in said and "notes.py" not in said
