"""What macOS does otherwise, acted out here as far as Linux can. Nothing in this is a Mac."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from moorage_versions.base import files
from moorage_versions.base import system as product
from support import places, system
from support.machine import BASE_PYTHON
from support.other_tools import OtherTools
from support.toy import whole

F_FULLFSYNC = 51
# With the layout of struct proc_regionwithpathinfo. It gives the first region from an address on.
LIBPROC = r"""
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct region { uint32_t a[4]; uint64_t offset; uint32_t b[14]; uint64_t address, size;
                char vnode[152], path[1024]; };
int proc_pidinfo(int pid, int flavor, uint64_t from, struct region *out, int room) {
    char line[2048];
    unsigned long start, end;
    int at, found = 0;
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = flavor == 8 && room >= sizeof *out && !getenv("BLIND") ? fopen(line, "r") : 0;
    while (maps && !found && fgets(line, sizeof line, maps)) {
        sscanf(line, "%lx-%lx %*s %*s %*s %*s %n", &start, &end, &at);
        if ((found = end > from)) {
            *out = (struct region){.address = start, .size = end - start};
            memcpy(out->path, line + at, strcspn(line + at, "\n"));
        }
    }
    if (maps) fclose(maps);
    return found ? sizeof *out : 0;
}
"""


@pytest.mark.system
def test_a_daemon_whose_mapping_keeps_no_lock_is_found_by_that_mapping(machine, toy):
    if sys.platform != "linux":
        system.missing("Linux, for LD_PRELOAD")
    library = machine.root / "libproc.so"
    command = [system.program("cc", "gcc"), "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=LIBPROC, text=True, check=True)
    toy.install("1.0")
    daemon = (
        "import fcntl; fcntl.flock(sys._moorage_lease, fcntl.LOCK_UN); os.closerange(3, 4096);"
        "print('ready', flush=True); input(); print(everything())"
    )
    running = toy.hold(verb="run", rest=[daemon])
    toy.install("2.0")
    blind = toy.prune("--dry-run", env={"LD_PRELOAD": library, "BLIND": 1})
    assert "Would remove toy 1.0" in blind.stdout
    assert f"pid {running.pid} (toy)" in toy.prune(env={"LD_PRELOAD": library}).stdout
    assert running.communicate("\n")[0] == whole("1.0")


@pytest.mark.slow
def test_a_framework_python_that_has_replaced_its_name_is_not_adopted_from_under(
    machine, toy, index
):
    toy.wheel("1.0")
    (others := OtherTools(machine)).install("uv", "toy")
    noted = {"__PYVENV_LAUNCHER__": places.script(others.environment("uv", "toy"))}
    machine.start(BASE_PYTHON, "-c", "print(flush=True); input()", env=noted).stdout.readline()
    assert "it is running" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
    assert others.has("uv", "toy")


@pytest.fixture
def flushes(monkeypatch):
    """Acts as macOS, and lists what is asked of the disk."""
    asked, replace = [], os.replace
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(os, "fsync", lambda _: asked.append("fsync"))
    monkeypatch.setattr(os, "replace", lambda *paths: asked.append("rename") or replace(*paths))
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    return asked


def test_a_file_has_left_the_drives_cache_before_it_gets_its_name(machine, flushes):
    files.replace_file(machine.work / "state", b"new")
    assert flushes == [F_FULLFSYNC, "rename", F_FULLFSYNC]


def test_a_tree_is_flushed_though_files_vanish_and_some_are_none(machine, flushes, monkeypatch):
    for name in "a", "b", "c":
        (machine.work / name).touch()
    (machine.work / "dangling").symlink_to("nowhere")
    os.mkfifo(machine.work / "pipe")
    walked = list(os.walk(machine.work))
    (machine.work / "b").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(os, "walk", lambda _: walked)
        product.flush_tree(machine.work)
    assert flushes == ["fsync"] * 3 + [F_FULLFSYNC]


@pytest.mark.parametrize(
    ("shell", "present", "variables", "file"),
    [
        ("bash", [], {}, ".bash_profile"),
        ("bash", [".profile", ".bashrc"], {}, ".profile"),  # a new .bash_profile would hide it
        ("zsh", [], {"ZDOTDIR": "my zsh"}, "my zsh/.zshrc"),
    ],
)
def test_path_is_set_in_a_file_that_a_new_terminal_reads(
    machine, monkeypatch, shell, present, variables, file
):
    monkeypatch.setenv("SHELL", f"/bin/{shell}")
    for name, folder in variables.items():
        monkeypatch.setenv(name, str(machine.user / folder))
        (machine.user / folder).mkdir()
    for name in present:
        (machine.user / name).touch()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        machine.run("sh", "-c", product.to_put_on_path(Path("/opt/my tools")))
        assert product.is_put_on_path(Path("/opt/my tools"))
    assert (machine.user / file).read_text() == """export PATH='/opt/my tools':"$PATH"\n"""
