"""Programs from the index that are little use without their plugins."""

import pytest

from support import advice, places

pytestmark = pytest.mark.registry


def through_an_update_and_back(machine, app, old, options, check):
    """`check` gives the version that is running, once it has seen the plugins at work."""
    machine.moorage("install", f"{app}=={old}", *options)
    first = check()
    machine.moorage("update", app)
    assert check() != first
    machine.moorage("rollback", app)
    assert check() == first
    machine.moorage("doctor")


def test_llm_with_two_plugins(machine):
    def check():
        plugins = machine.run("llm", "plugins").stdout
        assert '"llm-cmd"' in plugins and '"llm-echo"' in plugins
        assert "hello" in machine.run("llm", "-m", "echo", "hello").stdout
        return machine.run("llm", "--version").stdout

    through_an_update_and_back(machine, "llm", "0.35", ["-w", "llm-cmd,llm-echo"], check)


def test_mkdocs_with_a_theme(machine):
    (machine.work / "docs").mkdir()
    (machine.work / "docs/index.md").write_text("# Hello")
    (machine.work / "mkdocs.yml").write_text("site_name: Ours\ntheme: gitbook\n")

    def check():
        machine.run("mkdocs", "build")
        assert "gitbook" in (machine.work / "site/index.html").read_text().lower()
        return machine.run("mkdocs", "--version").stdout

    through_an_update_and_back(machine, "mkdocs", "1.5.3", ["--with", "mkdocs-gitbook"], check)


def test_ansible_with_the_commands_of_its_core(machine):
    def check():
        ping = machine.run("ansible", "localhost", "-m", "ping", env={"LC_ALL": "C.UTF-8"})
        assert "pong" in ping.stdout
        return machine.run("ansible-community", "--version").stdout

    options = ["--with-executables-from", "ansible-core"]
    through_an_update_and_back(machine, "ansible", "11.1.0", options, check)


def test_llm_cannot_install_into_its_build_and_is_told_how(machine):
    machine.moorage("install", "llm")
    refused = machine.run("llm", "install", "llm-echo", status=1)
    machine.moorage("doctor")
    advice.follow(machine, refused, "moorage update llm --with llm-echo")
    assert '"llm-echo"' in machine.run("llm", "plugins").stdout

    refused = machine.run("llm", "uninstall", "-y", "llm-echo", status=1)
    machine.moorage("doctor")
    advice.follow(machine, refused, "moorage update llm --without llm-echo")
    assert "llm-echo" not in machine.run("llm", "plugins").stdout


def test_poetry_is_told_too_and_installs_nowhere_else(machine):
    machine.moorage("install", "poetry")
    refused = machine.run("poetry", "self", "add", "poetry-plugin-export", status=1)
    assert "moorage update poetry --with poetry-plugin-export" in refused.stdout + refused.stderr
    assert not any(machine.user.glob(f".local/{places.SITE}/poetry*"))
    machine.moorage("doctor")


def test_pip_still_installs_elsewhere(machine, toy):
    machine.moorage("install", "pip")
    wheel = toy.library("one", "1.0")
    machine.run("pip", "install", "--target", "elsewhere", wheel)
    assert (machine.work / "elsewhere/one.py").exists()
    refused = machine.run(
        places.script(machine.active("pip")), "-m", "pip", "install", wheel, status=1
    )
    assert f"moorage update pip --with {wheel}" in refused.stderr
