"""What a publisher does, and what clients make of it."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage_versions.releases.documents import Blob, Step, step_for
from support import servers, system, wheels
from support.releases import check_now, edit_json


@pytest.mark.slow
def test_only_changed_wheels_are_stored_and_fetched(machine, toy, index, publisher, served):
    publisher.machine.env["UV_DEFAULT_INDEX"] = machine.env.pop("UV_DEFAULT_INDEX")
    wheels.write(toy.wheels, "shared", "1.0", {"shared.py": ""})
    publisher.publish(toy.wheel("1.0", requires=["shared"]))
    assert publisher.fingerprint in machine.moorage("install", served.url).stderr
    publisher.publish(toy.wheel("1.1", requires=["shared"]), "--notes", "Faster.\x1b[2J")
    assert len(list(publisher.folder.rglob("shared-*.whl"))) == 1

    served.requests.clear()
    assert "available: toy 1.0 -> 1.1" in machine.moorage("update", "toy", "--check").stdout
    assert not [path for path in served.requests if path.endswith(".whl")]
    assert machine.moorage("update", "toy").stdout == "Updated toy 1.0 -> 1.1\n  Faster.\\x1b[2J\n"
    fetched = [path.rpartition("/")[2] for path in served.requests if path.endswith(".whl")]
    assert fetched == ["toy-1.1-py3-none-any.whl"]

    publisher.release("refresh")
    served.requests.clear()
    served.sent = 0
    assert "up to date" in machine.moorage("update", "toy").stdout
    assert served.requests == ["/metadata/2.root.json", "/metadata/timestamp.json"]
    assert served.sent < 2000


@pytest.mark.slow
def test_channels_ranges_and_versions_by_number(machine, toy, publisher, subscribed):
    publisher.publish(toy.wheel("2.0b1"), "--channel", "beta")
    assert "up to date" in machine.moorage("update", "toy").stdout
    assert (
        "--channel: beta, stable"
        in machine.moorage("update", "toy", "--channel=x", status=1).stderr
    )
    assert "1.0 -> 2.0b1" in machine.moorage("update", "toy", "--channel", "beta").stdout
    assert "ahead of its source" in machine.moorage("update", "toy", "--channel", "stable").stdout
    publisher.publish(toy.wheel("2.0"), "--channel", "beta")
    assert "ahead of its source" in machine.moorage("update", "toy").stdout
    publisher.release("promote", "2")
    assert "2.0b1 -> 2.0" in machine.moorage("update", "toy").stdout

    toy.prune()
    machine.moorage("install", "toy==1.0")
    assert (toy.version(), toy.version("+1.0")) == ("2.0", "1.0")
    assert "has no version 7" in machine.moorage("install", "toy==7", status=1).stderr
    assert "2.0 is held back by the range <2" in machine.moorage("install", "toy<2").stdout
    check_now(machine, "toy")
    assert toy.version() == "1.0"


def test_a_rollout_reaches_its_share_and_keeps_whom_it_reached():
    def reached(percent):
        blob = Blob("release.json", "0" * 64, 0)
        steps = [Step("1.1", blob, percent), Step("1.0", blob, 100)]
        return {n for n in range(4000) if step_for(steps, str(n)).version == "1.1"}

    assert (len(reached(0)), len(reached(100))) == (0, 4000)
    assert 900 < len(reached(25)) < 1100
    assert reached(10) < reached(25)


@pytest.mark.slow
def test_a_rollout_is_decided_here_and_nothing_is_reported(
    machine, toy, publisher, served, subscribed
):
    headers = []
    served.intercept = lambda handler, body: headers.append(str(handler.headers))
    publisher.publish(toy.wheel("1.1"), "--rollout", 0)
    assert "has not reached this machine" in machine.moorage("update", "toy").stdout
    publisher.release("promote", "1.1", "--rollout", 100)
    assert "1.0 -> 1.1" in machine.moorage("update", "toy").stdout
    names = {
        line.partition(":")[0].lower() for sent in headers for line in sent.strip().splitlines()
    }
    assert names == {"host", "accept", "accept-encoding", "connection", "user-agent"}
    identity = (machine.home / "rollout-id").read_text().strip()
    assert identity not in "".join([*headers, *served.requests])


@pytest.mark.slow
def test_a_yanked_version_is_left_unless_held_and_warns_whoever_stays(
    machine, toy, publisher, subscribed
):
    publisher.publish(toy.wheel("1.1"))
    machine.moorage("update", "toy")
    machine.moorage("use", "1.1", "--app", "toy")
    running = toy.hold()
    publisher.release("yank", "1.1", "--reason", "loses data")
    check_now(machine, "toy")
    warning = "warning: toy 1.1 was yanked by its publisher: loses data\n"
    launch = machine.run("toy")
    assert (launch.stdout, launch.stderr) == ("toy 1.1\n", warning)

    done = machine.moorage("update", "toy")
    assert "Downgraded toy 1.1 -> 1.0" in done.stdout
    assert warning in done.stderr
    assert (machine.run("toy").stderr, machine.run("toy", "+1.1").stderr) == ("", warning)
    assert "yanked by its publisher" in machine.moorage("versions", "toy").stdout
    assert running.communicate("\n")[0].startswith("1.1")

    publisher.release("yank", "1.1", "--undo")
    check_now(machine, "toy")
    assert machine.run("toy").stdout + machine.run("toy").stderr == "toy 1.1\n"
    publisher.release("yank", "1.1")
    check_now(machine, "toy")
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_private_keys_stay_out_of_the_served_folder(machine, toy, publisher):
    publisher.publish(toy.wheel("1.0"))
    publisher.release("rotate")
    files = [path for path in publisher.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
    assert {key.stat().st_mode & 0o777 for key in publisher.keys.iterdir()} == {0o600}
    (machine.work / "link").symlink_to("site")
    refused = machine.moorage("release", "init", "site", "--keys", "link/keys", status=1)
    assert "inside the folder that is served" in refused.stderr
    assert not (machine.work / "site").exists()


@pytest.mark.slow
def test_refresh_needs_only_the_online_key_and_a_lost_key_can_be_replaced(
    machine, toy, publisher, subscribed
):
    root = next(publisher.keys.glob("root-*"))
    offline = root.rename(machine.root / root.name)
    next(publisher.keys.glob("targets-*")).unlink()
    publisher.release("refresh", "--days", 30)
    assert "needs the targets key" in publisher.publish(toy.wheel("1.1"), status=1).stderr
    assert "needs the root key" in publisher.release("rotate", status=1).stderr
    offline.rename(root)
    publisher.release("rotate", "--key", "targets")
    publisher.publish(toy.wheel("1.1"))
    assert "1.0 -> 1.1" in machine.moorage("update", "toy").stdout


@pytest.mark.slow
def test_clients_succeed_while_releases_are_published_and_keys_rotated(
    machine, toy, publisher, subscribed
):
    done = threading.Event()

    def check():
        checks = 0
        while not done.is_set():
            machine.moorage("update", "toy", "--check")
            checks += 1
        return checks

    with ThreadPoolExecutor() as pool:
        checking = pool.submit(check)
        try:
            for version in "1.1", "1.2", "1.3":
                publisher.publish(toy.wheel(version))
                publisher.release("rotate")
        finally:
            done.set()
    assert checking.result() > 1
    assert "1.0 -> 1.3" in machine.moorage("update", "toy").stdout


@pytest.mark.slow
def test_a_publishers_mistakes_change_nothing(toy, publisher):
    publisher.publish(toy.wheel("1.0"))
    publisher.publish(toy.wheel("1.0"))  # the same again is harmless
    timestamp = (publisher.folder / "metadata/timestamp.json").read_bytes()
    mistakes = {
        "never changes": ["publish", toy.wheel("1.0.0", at_import="CHANGED = 1")],
        "not of other": ["publish", toy.wheel("2.0", name="other")],
        "is not a platform": ["publish", toy.wheel("2.0"), "--platform", "amiga"],
        "cannot be a channel": ["promote", "1.0", "--channel", "../x"],
        "9 is not published": ["yank", "9"],
        "a release repository already": ["init"],
    }
    for cause, arguments in mistakes.items():
        assert cause in publisher.release(*arguments, status=1).stderr
    assert (publisher.folder / "metadata/timestamp.json").read_bytes() == timestamp


def test_what_was_planted_in_the_served_folder_is_never_signed(toy, publisher):
    publisher.publish(toy.wheel("1.0"))
    edit_json(next(publisher.folder.glob("targets/*")), lambda c: c.update(yanked={"1.0": "no"}))
    assert "changed by something else" in publisher.release("promote", "1.0", status=1).stderr


@pytest.mark.registry
def test_each_platform_and_python_gets_its_own_wheels(machine, toy, publisher, served):
    matrix = [
        "--platform=macos-arm64",
        "--platform=linux-musl-aarch64",
        "--python=3.12",
        "--python=3.13",
    ]
    publisher.publish(toy.wheel("1.0", requires=["msgspec"]), *matrix)
    names = sorted(path.name for path in publisher.folder.rglob("msgspec-*.whl"))
    assert [("macosx" in name, "musllinux" in name) for name in names] == [(1, 0), (0, 1)] * 2
    assert "was not published for linux-" in machine.moorage("install", served.url, status=1).stderr
    assert "macos-arm64-3.13" in publisher.publish(toy.wheel("1.1")).stdout


def test_a_publisher_can_use_an_index_that_needs_a_password(toy, publisher):
    toy.wheel("1.0")
    with servers.Files(toy.wheels, password="secret") as private:
        url = private.url.replace("://", "://user:secret@")
        publisher.publish("toy", env={"PIP_INDEX_URL": f"{url}/simple"})
    assert len(list(publisher.folder.rglob("toy-1.0-*.whl"))) == 1


@pytest.mark.system
@pytest.mark.registry
def test_a_bundle_installs_moorage_and_the_app_with_no_network(machine, toy, publisher):
    installer = wheels.moorage(toy.wheels, "1.0")
    publisher.release("publish", toy.wheel("1.0"), "--installer", installer)
    publisher.release("publish", toy.wheel("1.1"))
    publisher.release("refresh", "--days", 0.00001)  # a bundle may be carried for months
    publisher.release("bundle", machine.work / "old.pyz", "--version", "1.0")
    publisher.release("bundle", machine.work / "new.pyz")
    shutil.rmtree(publisher.folder)

    offline = system.in_namespaces("--net")
    wrong = machine.run(*offline, "python3", "old.pyz", "--fingerprint", "0" * 64, status=1)
    assert "not the expected one" in wrong.stderr
    machine.run(*offline, "python3", "old.pyz", "--fingerprint", publisher.fingerprint)
    assert (toy.version(), machine.versions()) == ("1.0", ["1.0"])
    machine.run(*offline, machine.bin / "moorage", "update", "toy", "--from", "new.pyz")
    assert toy.version() == "1.1"
    assert json.loads(machine.moorage("doctor", "--json").stdout) == []
