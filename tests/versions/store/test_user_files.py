"""Promise 10: what a program keeps beside its code goes on, or is kept."""

import os
import sqlite3
import stat

import pytest

from support import advice, places, system, wheels
from support.other_tools import OtherTools
from support.releases import check_now
from support.toy import damage


def kept(machine):
    """Each kept file's name and text."""
    files = (path for path in (machine.home / "kept").rglob("*") if path.is_file())
    return sorted((path.name, path.read_text()) for path in files)


def note(toy, build=None):
    return toy.file("toy", build) / "notes.db"


@pytest.mark.slow
def test_added_files_go_on_through_updates_and_nothing_piles_up(machine, toy):
    toy.install("1.0")
    package, top = toy.file("toy"), machine.active("toy")
    (package / "private").mkdir(0o700), (package / "repo/refs").mkdir(parents=True)
    (package / "private/key").write_text("secret")
    (package / "link").symlink_to(package / "private/key")
    (package / os.fsdecode(b"odd \xff\nname")).touch()
    (
        (places.script(top, "fetched")).write_text("#!/bin/sh"),
        (places.script(top, "fetched")).chmod(0o755),
    )
    (top / "etc").mkdir(), (top / "etc/toy.conf").write_text("mine")
    package.with_name("sitecustomize.py").write_text("")
    os.mkfifo(package / "pipe")
    for version in "2.0", "3.0", "4.0", "5.0":
        with open(note(toy), "a") as notes:
            notes.write(f"{version} ")
        assert "Kept" not in toy.install(version).stderr
    package, top = toy.file("toy"), machine.active("toy")
    assert note(toy).read_text() == "2.0 3.0 4.0 5.0 "
    assert (package / "link").resolve() == package / "private/key"
    assert stat.S_IMODE((package / "private").stat().st_mode) == 0o700
    assert (package / "repo/refs").is_dir() and (package / os.fsdecode(b"odd \xff\nname")).exists()
    assert (
        os.access(places.script(top, "fetched"), os.X_OK)
        and (top / "etc/toy.conf").read_text() == "mine"
    )
    assert package.with_name("sitecustomize.py").exists()
    assert not (machine.home / "kept").exists()


@pytest.mark.slow
def test_modules_and_bytecode_of_the_old_version_stay_behind(machine, toy):
    toy.install("1.0", files={"toy/old/__init__.py": "", "toy/large.py": "#" * 500_000})
    toy.run("import toy.old, toy.large")
    toy.install("2.0")
    toy.prune()
    assert not list(toy.file("toy").glob("**/*large*")) + list(toy.file("toy").glob("old"))
    machine.moorage("uninstall", "toy")
    assert not (machine.home / "kept").exists()


@pytest.mark.slow
def test_what_the_trial_made_gives_way_to_the_users_file(machine, toy):
    create = "open(Path(__file__).with_name('notes.db'), 'a').close()"
    toy.install("1.0", at_import=create)
    note(toy).write_text("mine")
    toy.install("2.0", "3.0", "4.0", "5.0", at_import=create)
    assert (note(toy).read_text(), kept(machine)) == ("mine", [])


@pytest.mark.everywhere
@pytest.mark.slow
def test_a_rollback_takes_the_files_along_and_keeps_their_earlier_state(machine, toy):
    toy.install("1.0")
    note(toy).write_text("first"), note(toy).with_name("journal").write_text("stale")
    toy.install("2.0")
    note(toy).write_text("second"), note(toy).with_name("journal").unlink()
    said = machine.moorage("rollback", "toy").stderr
    assert note(toy).read_text() == "second" and not note(toy).with_name("journal").exists()
    assert kept(machine) == [("journal", "stale"), ("notes.db", "first")]
    assert str(machine.home / "kept/toy" / machine.active("toy").name) in said
    toy.prune()
    machine.moorage("uninstall", "toy")
    assert ("notes.db", "second") in kept(machine)


def test_a_version_that_was_only_tried_out_does_not_replace_the_users_file(machine, toy):
    toy.install("1.0")
    note(toy).write_text("years of notes")
    machine.moorage("install", "--no-switch", toy.wheel("2.0"))
    note(toy, machine.builds("toy")[1]).write_text("a test")
    machine.moorage("use", "2.0", "--app", "toy")
    assert (note(toy).read_text(), kept(machine)) == ("years of notes", [("notes.db", "a test")])


@pytest.mark.parametrize("then", ["prune", "rollback"])
def test_what_a_process_writes_on_the_old_build_is_not_lost(machine, toy, then):
    toy.install("1.0")
    (old := note(toy)).write_text("before")
    running = toy.hold()
    assert "does not get what is still written" in toy.install("2.0").stderr
    old.write_text("after")
    running.communicate("\n")
    if then == "prune":
        assert "Kept 1 file" in toy.prune().stderr
        assert (note(toy).read_text(), kept(machine)) == ("before", [("notes.db", "after")])
    else:
        machine.moorage("rollback", "toy")
        assert note(toy).read_text() == "after"


def test_a_database_that_is_open_in_the_build_that_is_gone_back_to_stays_whole(machine, toy):
    toy.install("1.0")
    with sqlite3.connect(note(toy)) as database:
        database.execute("create table notes (text)")
    with open(note(toy).with_name("log"), "w", buffering=1) as log:
        toy.install("2.0")
        note(toy).with_name("log").write_text("on 2.0")
        machine.moorage("rollback", "toy")
        log.write("still on 1.0\n")
    with database:
        database.execute("insert into notes values ('late')")
    assert sqlite3.connect(note(toy)).execute("select * from notes").fetchall() == [("late",)]
    assert kept(machine) == [("log", "still on 1.0\n")]


def test_a_file_that_the_new_version_ships_wins_and_the_users_is_kept(machine, toy):
    toy.install("1.0")
    note(toy).write_text("mine"), toy.file("toy/data.txt").write_text("edited")
    (toy.file("toy") / "themes").mkdir(), toy.file("toy/themes").joinpath("dark").write_text("x")
    toy.install("2.0", files={"toy/notes.db": "shipped", "toy/themes": "a file now"})
    toy.prune()
    assert (note(toy).read_text(), toy.file("toy/data.txt").read_text()) == ("shipped", "2.0")
    assert kept(machine) == [("dark", "x"), ("data.txt", "edited"), ("notes.db", "mine")]


def test_an_edit_that_keeps_the_size_and_the_time_is_kept(machine, toy):
    toy.install("1.0")
    before = (data := toy.file("toy/data.txt")).stat()
    data.write_text("9.9")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    machine.moorage("uninstall", "toy")
    assert kept(machine) == [("data.txt", "9.9")]


def test_nothing_is_written_through_a_link(machine, toy):
    toy.install("1.0")
    (outside := machine.root / "outside").mkdir()
    (toy.file("toy") / "store").mkdir(), toy.file("toy/store").joinpath("a").write_text("mine")
    machine.moorage("install", "--no-switch", toy.wheel("2.0"))
    (toy.file("toy", machine.builds("toy")[1]) / "store").symlink_to(outside)
    machine.moorage("use", "2.0", "--app", "toy")
    toy.prune()
    assert (list(outside.iterdir()), kept(machine)) == ([], [("a", "mine")])


def test_uninstall_keeps_them_and_doctor_says_how_to_be_rid_of_them(machine, toy):
    toy.install("1.0")
    note(toy).write_text("x" * 2_500_000)
    toy.install("2.0")
    said = machine.moorage("uninstall", "toy").stderr
    assert [name for name, _ in kept(machine)] == ["notes.db"]
    assert str(machine.home / "kept/toy/2.0-") in said
    assert stat.S_IMODE((machine.home / "kept").stat().st_mode) == 0o700
    doctor = machine.moorage("doctor")
    assert "1 file, 2.5 MB" in doctor.stdout
    assert machine.moorage("doctor", "--json").stdout == "[]\n"
    advice.follow(machine, doctor, "rm ")
    assert "kept" not in machine.moorage("doctor").stdout


def test_a_package_that_was_installed_by_hand_is_kept_and_does_not_go_on(machine, toy):
    toy.install("1.0")
    plugin = wheels.write(toy.wheels, "mine", "1", {"mine.py": "# private"})
    machine.run(system.UV, "pip", "install", "--python", machine.active("toy"), plugin)
    toy.install("2.0")
    toy.prune()
    assert (toy.packages(), kept(machine)) == (["toy==2.0"], [("mine.py", "# private")])


@pytest.mark.parametrize("damaged", ["toy/__init__.py", "toy-*/RECORD", "../../../manifest"])
def test_a_repair_takes_them_along(machine, toy, damaged):
    toy.install("1.0")
    note(toy).write_text("mine")
    damage(toy.file(damaged), b"")
    machine.moorage("doctor", "--fix")
    assert (toy.version(), note(toy).read_text()) == ("1.0", "mine")
    assert not [name for name, _ in kept(machine) if name in ("notes.db", "lazy.py")]


def test_a_fallback_takes_them_along(machine, toy):
    toy.install("1.0", "2.0")
    note(toy).write_text("mine")
    toy.file("toy/__init__.py").unlink()
    assert toy.version() == "1.0"
    assert note(toy).read_text() == "mine"


@pytest.mark.slow
def test_what_an_automatic_update_kept_is_told_at_the_next_start(machine, toy, index):
    machine.moorage("config", "set", "updates.keep", 0)
    toy.wheel("1.0")
    machine.moorage("install", "toy")
    toy.file("toy/data.txt").write_text("edited")
    toy.wheel("2.0")
    check_now(machine, "toy", MOORAGE_UPDATES="auto")
    assert str(machine.home / "kept/toy/1.0-") in (machine.home / "apps/toy/news").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["uv", "pipx"])
@pytest.mark.parametrize("command", [["adopt", "toy", "--yes"], ["install", "toy", "--force"]])
def test_they_come_along_from_another_tool(machine, toy, index, tool, command):
    toy.wheel("1.0")
    (others := OtherTools(machine)).install(tool, "toy")
    package = toy.file("toy", others.environment(tool, "toy"))
    (package / "notes.db").write_text("mine"), (package / "data.txt").write_text("edited")
    machine.moorage(*command)
    assert not others.has(tool, "toy")
    assert (note(toy).read_text(), kept(machine)) == ("mine", [("data.txt", "edited")])
    added = {p.name for p in machine.active("toy").glob("*")} | {
        p.name for p in toy.file("toy").parent.iterdir()
    }
    assert not added & {"uv-receipt.toml", "pipx_metadata.json", "pipx_shared.pth", "include"}


@pytest.mark.slow
def test_what_a_program_puts_beside_its_environment_stays(machine, toy):
    toy.install("1.0")
    toy.run("(data := Path(sys.prefix).parent / 'data').mkdir(); (data / 'a').write_text('mine')")
    toy.install("2.0")
    toy.prune()
    machine.moorage("doctor")
    assert toy.run("print((Path(sys.prefix).parent / 'data/a').read_text())").stdout == "mine\n"
    machine.moorage("uninstall", "toy")
    assert kept(machine) == [("a", "mine")]
