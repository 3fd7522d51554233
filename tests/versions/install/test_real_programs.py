"""Programs from the package index install, update, run and roll back."""

import pytest

from support import servers

pytestmark = pytest.mark.registry


def format_in_workers(machine):
    files = [machine.work / f"{number}.py" for number in range(4)]
    for file in files:
        file.write_text("x  =  'a'\n")
    machine.run("black", "--workers", 2, "--no-cache", *files)
    assert {file.read_text() for file in files} == {'x = "a"\n'}


def list_models(machine):
    assert "gpt-4o" in machine.run("llm", "models", "list").stdout


def fetch_a_page(machine):
    (machine.work / "page").write_text("served")
    # httpie would otherwise look for its own updates.
    (machine.user / "config.json").write_text('{"disable_update_warnings": true}')
    with servers.Files(machine.work) as server:
        arguments = ["--ignore-stdin", "--body", f"{server.url}/page"]
        done = machine.run("http", *arguments, env={"HTTPIE_CONFIG_DIR": machine.user})
    assert done.stdout == "served"


def find_an_unused_import(machine):
    done = machine.run("ruff", "check", "--select=F401", "-", input="import os\n", status=1)
    assert "F401" in done.stdout


@pytest.mark.parametrize(
    ("app", "old", "new", "work"),
    [
        ("llm", "0.35", "0.36", list_models),
        ("black", "26.10.1", "26.12.0", format_in_workers),
        ("httpie", "3.2.3", "3.2.4", fetch_a_page),
        ("ruff", "0.17.7", "0.17.8", find_an_unused_import),
    ],
)
def test_install_update_run_and_roll_back(machine, app, old, new, work):
    steps = [["install", f"{app}=={old}"], ["update", app, "--to", new], ["rollback", app]]
    for step, version in zip(steps, [old, new, old], strict=True):
        machine.moorage(*step)
        assert version in machine.run(app, "--version").stdout
        work(machine)
