"""Hosts with no folders or with a fallback page, and keeping a repository small."""

import contextlib
import json
import re

import pytest

from support import advice, networks, system
from support.github import TOKEN
from support.machine import Machine
from support.wheels import CHECKOUT

pytestmark = pytest.mark.slow


@pytest.fixture
def on_github(machine, toy, publisher, github):
    publisher.start_anew(at=github.address)
    publisher.publish(toy.wheel("1.0+local"))
    machine.env["SSL_CERT_FILE"] = str(github.trust)
    machine.moorage("install", github.address, "--fingerprint", publisher.fingerprint)


def test_a_flat_folder_serves_installs_new_keys_locks_and_bundles(machine, toy, publisher, served):
    publisher.start_anew("--flat")
    publisher.publish(toy.wheel("1!1.0+local"))
    machine.moorage("install", served.url)
    publisher.release("rotate")
    publisher.publish(toy.wheel("1!1.1+local"))
    machine.moorage("update", "toy")
    assert all(
        re.fullmatch(r"\w[\w.-]+\w", path.name) and path.is_file()
        for path in publisher.folder.iterdir()
    )

    machine.moorage("pin", "--lock", "--app", "toy")
    publisher.release("bundle", bundle := machine.root / "toy.pyz")
    for number, words in enumerate(
        [["sync", "--yes"], ["install", bundle], ["install", publisher.folder]]
    ):
        with contextlib.closing(Machine(machine.root / f"colleague{number}")) as colleague:
            colleague.moorage(*words, cwd=machine.work if words[0] == "sync" else None)
            assert colleague.run("toy").stdout == "toy 1!1.1+local\n"


@pytest.mark.system
def test_a_client_succeeds_after_each_single_change_on_github(
    machine, toy, publisher, github, on_github
):
    statuses = []

    def check():
        done = machine.moorage("update", "toy", "--check", status=None)
        statuses.append(done.stderr if done.returncode else "timestamp.json" in github.assets)

    github.after_a_change = check
    publisher.publish(toy.wheel("1.1"))
    publisher.release("rotate")
    assert set(statuses) == {True, False}
    assert "-> 1.1" in machine.moorage("update", "toy").stdout


@pytest.mark.system
@pytest.mark.parametrize("name", ["toy-1.1", "3.targets", "timestamp-spare", "timestamp.json"])
def test_an_upload_that_fails_is_finished_by_the_next_run(
    machine, toy, publisher, github, on_github, name
):
    github.fails_upload_of = lambda asset: name in asset
    assert "run this again" in publisher.publish(toy.wheel("1.1"), status=1).stderr
    machine.moorage("update", "toy")
    github.fails_upload_of = lambda asset: False
    publisher.publish(toy.wheel("1.1"))
    machine.moorage("update", "toy")
    assert toy.version() == "1.1"


@pytest.mark.system
def test_a_full_release_is_pruned_and_no_build_sees_the_token(
    machine, toy, publisher, github, on_github
):
    for version in "1.1", "1.2", "1.3":
        publisher.publish(toy.wheel(version))
    while len(github.assets) < 978:
        github.put(f"theirs-{len(github.assets)}.txt", b"x")
    project = networks.project_of(toy.wheel("2.0"), machine.work / "project")
    with open(project / "backend.py", "a") as backend:
        seen = "str(os.environ) + open(f'/proc/{os.getppid()}/environ').read()"
        backend.write(f"assert {TOKEN!r} not in {seen}")
    advice.follow(publisher.machine, publisher.publish(project, status=1))
    publisher.publish(project)
    assert "theirs-977.txt" in github.assets
    assert "-> 2.0" in machine.moorage("update", "toy").stdout


@pytest.mark.system
def test_the_daily_refresh_downloads_next_to_nothing(publisher, github, on_github):
    github.storage.sent = 0
    publisher.release("refresh")
    assert 0 < github.storage.sent < 5000


@pytest.mark.system
def test_the_workflow_passes_actionlint(machine):
    shellcheck = f"-shellcheck={system.program('shellcheck')}"
    machine.run(
        system.prepared("github/bin/actionlint"), shellcheck, CHECKOUT / "docs/example/release.yml"
    )


def test_a_host_that_has_a_page_for_every_address(machine, toy, served, subscribed, monkeypatch):
    content = served.RequestHandlerClass.content
    page = b"\n<!doctype html><title>Shop</title>"
    monkeypatch.setattr(
        served.RequestHandlerClass, "content", lambda *words: content(*words) or page
    )
    for words in ["update", "toy"], ["install", f"{served.url}/elsewhere"]:
        said = machine.moorage(*words, status=1).stderr
        assert "was answered with a web page" in said and "HTTP 404" in said


@pytest.mark.parametrize("layout", [[], ["--flat"]])
def test_prune_spares_what_any_machine_is_offered(machine, toy, publisher, served, layout):
    publisher.start_anew(*layout)
    for version, *options in [
        ["1.0"],
        ["1.1", "--channel=lts"],
        ["1.2"],
        ["1.3", "--platform=macos-arm64", "--drop-targets"],
        ["1.4"],
        ["1.5"],
        ["1.6", "--rollout=10"],
    ]:
        publisher.publish(toy.wheel(version), *options)
    machine.moorage("install", served.url), machine.moorage("update", "toy", "--to", "1.0")
    publisher.release("yank", "1.0", "--reason", "old"), publisher.release("yank", "1.5")
    (publisher.folder / "README.md").write_text("theirs")
    (logo := publisher.folder / f"{'a' * 32}-logo.png").write_text("theirs")
    before = set(publisher.folder.rglob("*"))
    said = publisher.release("prune", "--keep", 0, "--dry-run").stdout
    assert "Would remove 1.0, 1.3, 1.5," in said and set(publisher.folder.rglob("*")) == before

    publisher.release("prune", "--keep", 0)
    left = sorted(
        re.search(r"toy-([\d.]+)", p.name)[1] for p in publisher.folder.rglob("*toy-*.whl")
    )
    assert left == ["1.1", "1.2", "1.4", "1.6"] and (publisher.folder / "README.md").exists()
    assert list(json.loads(publisher.release("status", "--json").stdout)["targets"]) == left[::-1]
    assert len(list(publisher.folder.rglob("*.targets.json"))) == 3
    assert logo.exists()
    assert "no release, and 0 files" in publisher.release("prune", "--keep", 0).stdout
    done = machine.moorage("update", "toy")
    assert "1.0 -> 1.2" in done.stdout and "1.0 was yanked" in done.stderr
    assert "published and pruned" in publisher.publish(toy.wheel("1.0"), status=1).stderr
    publisher.release("bundle", "toy.pyz")
