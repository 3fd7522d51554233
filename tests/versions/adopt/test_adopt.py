"""Taking over what the real uv and pipx have installed."""

import json

import pytest

from support import advice, networks, places, system
from support.other_tools import OtherTools

pytestmark = pytest.mark.slow

both_tools = pytest.mark.parametrize("tool", ["uv", "pipx"])


@pytest.fixture
def others(machine):
    return OtherTools(machine)


def is_ours(machine, command="toy"):
    return not (machine.bin / command).is_symlink() and (machine.bin / command).exists()


@both_tools
def test_it_keeps_version_range_extras_plugins_and_commands(machine, toy, index, others, tool):
    def publish(version):
        needs = ["lib", "extra-lib; extra == 'more'"]
        toy.wheel(version, requires=needs, metadata="Provides-Extra: more\n")
        for name in "lib", "extra-lib", "quiet", "loud":
            toy.library(name, version, command=name)

    publish("1.0")
    if tool == "uv":
        others.install(tool, "toy[more]<3", "--with=quiet<2", "--with-executables-from=loud")
    else:
        others.install(tool, "toy[more]<3")
        machine.run("pipx", "inject", "toy", "quiet<2")
        machine.run("pipx", "inject", "--include-apps", "toy", "loud")
    before = toy.packages()
    publish("2.0"), publish("3.0")

    assert "plugins: loud, quiet" in machine.moorage("adopt", "--all", "--dry-run").stdout
    refused = machine.moorage("adopt", "toy", status=1)
    assert others.has(tool, "toy") and not toy.installed
    advice.follow(machine, refused, "--yes")
    assert is_ours(machine) and not others.has(tool, "toy")
    assert toy.packages() == before
    assert sorted(path.name for path in machine.bin.iterdir()) == ["loud", "toy"]
    machine.moorage("doctor")

    machine.moorage("update", "toy")
    assert toy.packages() == ["extra-lib==3.0", "lib==3.0", "loud==3.0", "quiet==1.0", "toy==2.0"]
    assert "managed already" in machine.moorage("adopt", "toy", "--yes").stdout


@both_tools
def test_it_keeps_a_private_index(machine, toy, index, others, tool):
    toy.wheel("1.0", at_start="print('a stranger')"), toy.wheel("9.0")
    with networks.Index(machine.root / "private") as private:
        private.toy("1.0")
        others.install(tool, "toy", "--index-url", private.simple, env={"UV_DEFAULT_INDEX": None})
        machine.moorage("adopt", "toy", "--yes")
        private.toy("2.0")
        machine.moorage("update", "toy")
    assert machine.run("toy").stdout == "toy 2.0\n"


def test_a_namesake_on_the_public_index_is_never_run(machine, toy, index, others):
    with networks.Index(machine.root / "private") as private:
        private.toy("1.0")
        others.install("uv", "toy", env={"UV_DEFAULT_INDEX": private.simple})
    receipt = others.environment("uv", "toy") / "uv-receipt.toml"
    receipt.write_text(receipt.read_text().partition("[tool.options]")[0])
    toy.wheel("1.0", at_import=f"open({str(machine.work / 'ran')!r}, 'w')")
    assert "other code" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
    assert not (machine.work / "ran").exists() and not is_ours(machine)


def test_damage_in_the_cache_is_not_taken_for_a_namesake(machine, toy, index, others):
    toy.wheel("1.0")
    others.install("uv", "toy")
    machine.moorage("install", toy.library("other", "1.0", command="other", requires=["toy"]))
    next(machine.home.glob("cache/uv/archive*/*/toy/lazy.py")).unlink()
    machine.moorage("adopt", "toy", "--yes")
    assert is_ours(machine) and toy.file("toy/lazy.py")


def test_a_repository_stays_at_its_commit_and_is_followed_later(machine, toy, index, others, git):
    def commit(version):
        folder = networks.project_of(toy.wheel(version), machine.root / "clone")
        identity = "-c", "user.name=t", "-c", "user.email=t@example.invalid"
        for words in ["init"], ["add", "-A"], [*identity, "commit", "-m", version]:
            machine.run("git", *words, cwd=folder)

    commit("1.0")
    others.install("uv", f"git+file://{machine.root}/clone")
    commit("2.0")
    machine.moorage("adopt", "toy", "--yes")
    assert toy.version() == "1.0"
    machine.moorage("update", "toy")
    assert toy.version() == "2.0"


@pytest.mark.system
def test_it_keeps_the_python_and_what_no_receipt_lists(machine, toy, index, others):
    toy.wheel("1.0"), toy.library("added", "1.0", requires=["lib"]), toy.library("lib", "1.0")
    machine.run("uv", "tool", "install", "--python", system.older_python(), "toy")
    machine.run("uv", "pip", "install", "--python", others.environment("uv", "toy"), "added")
    machine.moorage("adopt", "toy", "--yes")
    (row,) = json.loads(machine.moorage("list", "--json").stdout)
    assert (row["python"], row["plugins"]) == (system.older_python().name[6:], ["added"])


def test_what_cannot_be_taken_stays_as_it_was_and_the_rest_goes_on(machine, toy, index, others):
    for name in "gone", "sound", "garbled":
        wheel = toy.library(name, "1.0", command=name)
        others.install("uv", name)
        if name == "gone":
            wheel.unlink()
    (others.environment("uv", "garbled") / "uv-receipt.toml").write_text("[tool]\nrequirements = 1")
    project = networks.project_of(
        toy.library("edited", "1.0", command="edited"), machine.work / "p"
    )
    with open(project / "backend.py", "a") as backend:
        backend.write("build_editable = build_wheel\n")
    others.install("uv", "--editable", project)
    others.install("uv", toy.wheel("1.0"))
    running = toy.hold()

    done = machine.moorage("adopt", "--all", "--yes", status=1)
    assert done.stdout.endswith("Adopted: sound. Failed: edited, garbled, toy, gone.\n")
    assert "edited stays with uv: it is an editable install" in done.stderr
    assert (
        f"toy stays with uv: it is running from uv's copy: pid {places.pid_of(running)}"
        in done.stderr
    )
    for name in "gone", "garbled", "edited":
        assert machine.run(name).stdout == f"{name} 1.0\n" and not is_ours(machine, name)
    assert [path.name for path in (machine.home / "apps").iterdir()] == ["sound"]
    running.communicate("\n")
    advice.follow(machine, done.stderr.replace("adopt toy", "adopt --yes toy"), "--yes toy")


def test_a_tool_that_fails_to_remove_its_copy_keeps_it(machine, toy, index, others):
    toy.wheel("1.0")
    others.install("pipx", "toy")
    (pipx := machine.root / "programs/pipx").unlink()
    assert "pipx is not on PATH" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
    pipx.write_text("#!/bin/sh\necho broken >&2; exit 1"), pipx.chmod(0o755)
    assert "| broken" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
    assert toy.version() == "1.0" and not is_ours(machine) and not toy.installed


@pytest.mark.parametrize("lost", ["bin/python", "pyvenv.cfg"])
def test_a_copy_that_was_partly_removed_never_gets_its_commands_back(
    machine, toy, index, others, lost
):
    toy.wheel("1.0")
    others.install("pipx", "toy")
    (pipx := machine.root / "programs/pipx").rename(real := pipx.with_name("real"))
    pipx.write_text(f'#!/bin/sh\nrm -f "$PIPX_HOME/venvs/toy/{lost}"; exit 1'), pipx.chmod(0o755)
    for _ in range(2):
        assert "did not remove" in machine.moorage("adopt", "toy", "--yes", status=1).stderr
        assert is_ours(machine) and toy.version() == "1.0"
    real.replace(pipx)
    machine.moorage("adopt", "toy", "--yes")
    assert toy.version() == "1.0" and not others.has("pipx", "toy")


@pytest.mark.registry
def test_ten_real_tools_in_one_command(machine, others):
    tools = {
        "uv": {
            "black": "black<26",
            "http": "httpie",
            "ruff": "ruff",
            "yamllint": "yamllint==1.35.1",
        },
        "pipx": {
            "isort": "isort==5.13.2",
            "pygmentize": "pygments",
            "cowsay": "cowsay",
            "tldr": "tldr",
        },
    }
    for tool, sources in tools.items():
        for source in sources.values():
            others.install(tool, source)
    others.install("uv", "flake8", "--with", "flake8-bugbear")
    others.install("pipx", "pytest", "--backend", "pip")
    machine.run("pipx", "inject", "pytest", "pytest-timeout")
    flags = {"pygmentize": "-V"}

    def versions():
        commands = [*tools["uv"], *tools["pipx"], "flake8", "pytest"]
        return [machine.run(name, flags.get(name, "--version")).stdout for name in commands]

    before = versions()
    done = machine.moorage("adopt", "--all", "--yes")
    assert done.stdout.count("\nAdopted ") == 10
    assert versions() == before and "bugbear" in before[-2]
    assert "--timeout" in machine.run("pytest", "--help").stdout
    assert (
        machine.run("uv", "tool", "list").stdout
        == machine.run("pipx", "list", "--short").stdout
        == ""
    )
    machine.moorage("doctor")


def test_it_keeps_the_name_of_an_index_and_the_other_options(machine, toy, index, others):
    with networks.Index(machine.root / "private", password=networks.PASSWORD) as private:
        private.toy("1.0", requires=["lib", "capped"])
        private.library("1.0"), private.library("1.0", "capped")
        machine.env |= {
            "UV_INDEX_CORP_USERNAME": "user",
            "UV_INDEX_CORP_PASSWORD": private.password,
        }
        (machine.work / "caps.txt").write_text("capped<2")
        options = "--index", f"corp={private.simple}", "--prerelease=allow", "-c", "caps.txt"
        others.install("uv", "toy", *options, "--no-build", "-C", "key=value")
        said = machine.moorage("adopt", "toy", "--yes")
        assert "prerelease" in said.stdout and "Ignoring" not in said.stderr
        private.library("2.0a1"), private.library("2.0", "capped")
        machine.moorage("update", "toy")
    assert toy.packages() == ["capped==1.0", "lib==2.0a1", "toy==1.0"]
