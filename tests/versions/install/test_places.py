"""Odd homes, the bin folder and PATH."""

import pexpect
import pytest

from support import advice, system


@pytest.mark.parametrize("data_home", ["", "relative"])
def test_an_empty_or_relative_data_home_means_the_default(machine, toy, data_home):
    del machine.env["MOORAGE_HOME"], machine.env["MOORAGE_BIN_DIR"]
    machine.env["XDG_DATA_HOME"] = data_home
    toy.install("1.0")
    assert machine.run(machine.user / ".local/bin/toy").stdout == "toy 1.0\n"
    assert list(machine.user.glob("**/moorage/apps/toy/current"))
    assert list(machine.work.iterdir()) == []


@pytest.mark.slow
def test_a_home_whose_path_a_shell_would_misread(machine, toy):
    machine.env["MOORAGE_HOME"] = str(machine.root / 'it\'s $(here) `x` "é" %s #[1]* @APP@')
    toy.install("1.0", "2.0")
    assert (toy.version(), toy.version("+1.0")) == ("2.0", "1.0")
    machine.moorage("uninstall", "toy")
    assert list(machine.bin.iterdir()) == []


@pytest.mark.system
def test_a_temporary_folder_that_is_noexec(machine, toy):
    (temporary := machine.root / "tmp").mkdir()
    script = 'mount -t tmpfs -o noexec tmpfs "$TMPDIR" && "$0" install "$1" >&2 && toy'
    shell = [*system.in_namespaces("--mount"), "sh", "-c", script, machine.command("moorage")]
    assert machine.run(*shell, toy.wheel("1.0"), env={"TMPDIR": temporary}).stdout == "toy 1.0\n"


def test_a_bin_folder_that_is_not_on_path_gets_advice_and_no_file_is_edited(machine, toy):
    env = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/bash"}
    stderr = machine.moorage("install", toy.wheel("1.0"), env=env).stderr
    assert f"{machine.bin} is not on PATH" in stderr
    assert list(machine.user.glob(".*rc")) + list(machine.user.glob(".*profile")) == []
    for before in *advice.commands(stderr), ". ~/.bashrc":  # in this shell, and in a new one
        assert machine.run("bash", "-c", f"{before}; toy", env=env).stdout == "toy 1.0\n"


def test_another_copy_earlier_on_path_is_named(machine, toy):
    (machine.work / "toy").touch(0o755)
    env = {"PATH": f"{machine.work}:{machine.env['PATH']}"}
    stderr = machine.moorage("install", toy.wheel("1.0"), env=env).stderr
    assert f"{machine.work / 'toy'} comes before {machine.bin / 'toy'}" in stderr


@pytest.mark.slow
def test_a_foreign_file_is_moved_aside_only_with_consent(machine, toy):
    machine.stub("toy").write_text("mine")
    arguments = ["install", str(toy.wheel("1.0"))]
    assert "--force" in machine.moorage(*arguments, status=1).stderr
    for answer, left in ("n", "toy"), ("y", "toy.before-moorage"):
        terminal = pexpect.spawn(
            machine.command("moorage"), arguments, env=machine.env, timeout=120
        )
        terminal.expect_exact("[y/N]")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        assert (machine.bin / left).read_text() == "mine"
    assert toy.version() == "1.0"


def test_updates_and_uninstall_leave_a_file_that_replaced_our_command(machine, toy):
    toy.install("1.0")
    machine.stub("toy").write_text("mine")
    said = toy.install("2.0").stderr
    assert "is not toy's" in said
    advice.follow(machine, said, "--force")
    assert toy.version() == "2.0"
    machine.stub("toy").write_text("mine")
    machine.moorage("uninstall", "toy")
    assert machine.stub("toy").read_text() == "mine"


@pytest.mark.parametrize("inside", ["apps/toy/current/bin", "apps/toy/current/new", "cache/bin"])
def test_a_bin_folder_that_moorage_would_delete_is_refused(machine, toy, inside):
    toy.install("1.0")
    (link := machine.root / "link").symlink_to(machine.home / inside)
    for folder in machine.home / inside, link:
        wheel, env = toy.wheel("1.0", name="other"), {"MOORAGE_BIN_DIR": folder}
        assert "cannot go into" in machine.moorage("install", wheel, env=env, status=1).stderr
        assert not (folder / "other").exists() and not machine.builds("other")
