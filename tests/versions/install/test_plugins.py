"""Plugins belong to a build: they are remembered, tried and rolled back with it."""

import json

import pytest

from support import advice, networks, places, system
from support.toy import damage


@pytest.mark.slow
def test_plugins_are_remembered_and_a_rollback_brings_back_those_of_its_build(machine, toy, index):
    toy.wheel("1.0"), toy.library("one", "1.0"), toy.library("two", "1.0")
    assert "Plugins: one<2\n" in machine.moorage("install", "toy", "--with", "one<2").stdout
    toy.wheel("2.0"), toy.library("one", "1.5"), toy.library("one", "2.0")
    machine.moorage("upgrade", "toy", "-w", "two")
    assert toy.packages() == ["one==1.5", "toy==2.0", "two==1.0"]
    machine.moorage("update", "toy", "--without", "One")
    assert toy.packages() == ["toy==2.0", "two==1.0"]
    rows = json.loads(machine.moorage("versions", "toy", "--json").stdout)
    assert [row["plugins"] for row in rows] == [["two"], ["one<2", "two"], ["one<2"]]
    assert "with one<2, two\n" in machine.moorage("versions", "toy").stdout

    machine.moorage("rollback", "toy"), machine.moorage("rollback", "toy")
    assert toy.packages() == ["one==1.0", "toy==1.0"]
    machine.moorage("update", "toy")
    assert toy.packages() == ["one==1.5", "toy==2.0"]


@pytest.mark.slow
def test_a_plugin_that_breaks_the_app_changes_nothing(machine, toy, index):
    toy.wheel("1.0", at_import="import importlib.util as u; assert not u.find_spec('bad')")
    toy.library("bad", "1.0")
    machine.moorage("install", "toy")
    machine.moorage("update", "toy", "--with", "bad", status=1, traceback="quoted")
    assert "no such package" in machine.moorage("update", "toy", "--with", "x", status=1).stderr
    assert "is up to date" in machine.moorage("update", "toy").stdout
    assert "it has none" in machine.moorage("update", "toy", "--without", "bad", status=1).stderr


@pytest.mark.slow
def test_a_plugin_may_come_from_any_source_and_outlasts_its_file(machine, toy, index, git):
    toy.wheel("1.0")
    file = toy.library("filed", "1.0", folder=machine.work)
    networks.project_of(toy.library("foldered", "1.0"), machine.work / "project")
    served = f"{index.url}/{toy.library('served', '1.0').name}"
    clone = networks.project_of(toy.library("cloned", "1.0"), machine.root / "clone")
    identity = "-c", "user.name=t", "-c", "user.email=t@example.invalid"
    for words in ["init"], ["add", "."], [*identity, "commit", "-m", "first"]:
        machine.run("git", *words, cwd=clone)
    sources = [file.name, "./project", served, f"git+file://{clone}"]
    machine.moorage("install", "toy", *(f"--with={source}" for source in sources))
    file.unlink(), toy.wheel("2.0")
    machine.moorage("update", "toy", cwd=machine.user)
    wanted = ["cloned==1.0", "filed==1.0", "foldered==1.0", "served==1.0", "toy==2.0"]
    assert toy.packages() == wanted

    machine.run("rm", "-r", machine.home / "cache")
    damage(toy.file("filed.py"))
    machine.moorage("doctor", "--fix")
    assert toy.packages() == wanted


def test_a_requirements_file_as_people_save_it(machine, toy, index):
    toy.wheel("1.0"), toy.library("one", "1.0"), toy.library("two", "1.0")
    (machine.work / "more.txt").write_text("two \\\n  >=1  # why\n-r plugins.txt\n")
    text = "# ours\r\n\r\none\r\nabsent; os_name == 'nt'\r\n-r more.txt"
    (machine.work / "plugins.txt").write_text(text, "utf-8-sig")
    machine.moorage("install", "toy", "--with-requirements", "plugins.txt")
    assert toy.packages() == ["one==1.0", "toy==1.0", "two==1.0"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("one\n".encode("utf-16"), "not saved as UTF-8"),
        (b"one\n--index-url http://127.0.0.1:1/", "line 2: --index-url has no meaning"),
        (b"one two", "line 1: cannot read"),
        (b"one --hash=sha256:00", "none of the hashes"),
        (b"./one.whl ; python_version", "cannot read the marker"),
    ],
)
def test_a_bad_requirements_file_is_explained(machine, toy, index, content, said):
    toy.wheel("1.0"), toy.library("one", "1.0")
    (machine.work / "bad.txt").write_bytes(content)
    done = machine.moorage("install", "toy", "--with-requirements", "bad.txt", status=1)
    assert said in done.stderr and not toy.installed


@pytest.mark.slow
def test_a_package_with_no_command_names_the_dependencies_that_have_some(machine, toy, index):
    toy.library("suite", "1.0", requires=["suite-core"])
    toy.library("suite-core", "1.0", command="play")
    refused = machine.moorage("install", "suite", status=1)
    assert "suite-core has play" in refused.stderr
    advice.follow(machine, refused, "--with-executables-from")
    toy.library("suite-core", "2.0", command="play")
    machine.moorage("update", "suite")
    assert machine.run("play").stdout == "suite-core 2.0\n"


@pytest.mark.slow
def test_install_does_what_is_asked_of_an_app_that_is_installed(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("2.0"), toy.library("one", "1.0", command="one")
    machine.moorage("install", "toy==1.0")
    machine.moorage("install", "toy==1.0", "--with", "one")
    assert toy.packages() == ["one==1.0", "toy==1.0"] and not machine.stub("one").exists()
    said = machine.moorage("install", "toy==2.0", "--with-executables-from", "one")
    assert toy.version() == "1.0"
    advice.follow(machine, said, "moorage use")
    assert (toy.version(), machine.run("one").stdout) == ("2.0", "one 1.0\n")


@pytest.mark.slow
def test_an_app_from_a_release_repository_takes_plugins(machine, toy, publisher, subscribed, index):
    toy.library("one", "1.0", requires=["toy"])
    machine.moorage("update", "toy", "--with", "one")
    publisher.publish(toy.wheel("2.0"))
    machine.moorage("update", "toy")
    assert toy.packages() == ["one==1.0", "toy==2.0"]


@pytest.mark.slow
def test_what_uv_has_put_into_a_build_is_not_lost_silently(machine, toy, index):
    toy.wheel("1.0"), toy.library("one", "1.0")
    machine.moorage("install", "toy")
    machine.run(system.UV, "pip", "install", "--python", machine.active("toy"), "one")
    toy.wheel("2.0")
    advice.follow(machine, machine.moorage("update", "toy"), "--with one")
    assert toy.packages() == ["one==1.0", "toy==2.0"]


@pytest.mark.slow
def test_a_compiled_file_names_the_app_and_urls_with_markers(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("2.0")
    here, beside = toy.library("one", "1.0"), toy.library("two", "1.0", folder=machine.work)
    (machine.work / "all.txt").write_text(
        "toy==1.0\n    # via one\n"
        f'one @ {index.url}/{here.name} ; python_version >= "3.9"\n'
        f"./{beside.name} ; os_name == 'posix'\n"
        f'three @ {index.url}/three-1.0-py3-none-win_amd64.whl ; sys_platform == "win32"\n'
    )
    machine.moorage("install", "toy", "--with-requirements", "all.txt")
    machine.moorage("update", "toy")
    assert toy.packages() == ["one==1.0", "toy==1.0", "two==1.0"]
    machine.moorage("pin", "--lock", "--app", "toy", cwd=machine.user)
    machine.moorage("update", "toy", "--without", "toy")
    assert toy.version() == "2.0"
    assert not [path for path in index.requests if "three" in path]


@pytest.mark.registry
@pytest.mark.parametrize(
    ("words", "advised"),
    [
        (["--upgrade", "toy"], ""),
        (["-U", "--no-cache-dir", "--timeout", "5", "one"], " --with one"),
    ],
)
def test_the_advice_to_an_app_that_runs_pip_has_none_of_its_options(machine, toy, words, advised):
    machine.moorage("install", toy.wheel("1.0"), "--with", "pip")
    toy.wheel("2.0"), toy.library("one", "1.0")
    pip = [
        places.script(machine.active("toy")),
        "-m",
        "pip",
        "install",
        "--no-index",
        "-f",
        toy.wheels,
    ]
    said = machine.run(*pip, *words, status=1).stderr
    assert f"make a new one:  moorage update toy{advised}\n" in said
