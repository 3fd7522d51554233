"""What a server, or something on the way, cannot make a client accept."""

import os
import re
import shutil
import time

import pytest

from support import servers
from support.machine import wait_for
from support.releases import Publisher, edit_json

OF_THE_CORE = re.compile(rb'"app":"moorage|"name":"moorage')


@pytest.fixture
def refused(machine, toy, publisher, subscribed):
    """1.0 is installed and 1.1 is published."""
    publisher.publish(toy.wheel("1.1"))

    def check(says, *arguments):
        stderr = machine.moorage("update", "toy", *arguments, status=1).stderr
        assert says in stderr
        assert "Traceback" not in stderr
        assert (toy.version(), toy.installed) == ("1.0", ["1.0"])

    return check


def newest(publisher, pattern):
    paths = [
        path for path in publisher.folder.glob(pattern) if not OF_THE_CORE.search(path.read_bytes())
    ]
    return max(paths, key=lambda path: path.stat().st_mtime_ns)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern", ["files/*/toy-1.1-*", "files/*/wheels.json", "files/*/release.json", "targets/*"]
)
def test_a_wrong_hash(machine, publisher, refused, pattern):
    flip_a_byte(changed := newest(publisher, pattern))
    refused("hash")
    flip_a_byte(changed)
    assert "1.0 -> 1.1" in machine.moorage("update", "toy").stdout


@pytest.mark.parametrize("pattern", ["timestamp.json", "*.snapshot.json", "*.targets.json"])
@pytest.mark.everywhere
@pytest.mark.slow
def test_a_wrong_signature(publisher, refused, pattern):
    later = {"expires": "2099-01-01T00:00:00Z"}
    edit_json(newest(publisher, f"metadata/{pattern}"), lambda m: m["signed"].update(later))
    refused("not signed by the trusted keys")


@pytest.mark.slow
def test_replayed_metadata(machine, publisher, refused):
    timestamp = publisher.folder / "metadata/timestamp.json"
    old = timestamp.read_bytes()
    publisher.release("refresh")
    machine.moorage("update", "toy", "--check")
    timestamp.write_bytes(old)
    refused("older than what was seen")


@pytest.mark.slow
def test_expired_metadata(machine, publisher, refused):
    publisher.release("refresh", "--days", 0.00001)
    signed_at = time.time()
    wait_for(lambda: time.time() > signed_at + 1)
    refused("its metadata has expired")
    publisher.release("refresh", "--days", 7)
    machine.moorage("update", "toy")


@pytest.mark.parametrize("name", ["timestamp.json", "targets.json", "channels.json", ".whl"])
@pytest.mark.slow
def test_an_endless_response(served, refused, name):
    def flood(handler, body):
        if handler.path.endswith(name):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body)
            for _ in range(20_000):
                handler.wfile.write(b" " * 50_000)
            pytest.fail("the client read a gigabyte")

    served.intercept = flood
    refused("longer than")


@pytest.mark.slow
def test_a_page_that_is_no_metadata(publisher, refused):
    (publisher.folder / "metadata/timestamp.json").write_text("<html>Sign in to the Wi-Fi")
    refused("was answered with a web page")
    (publisher.folder / "metadata/timestamp.json").write_text("Sign in to the Wi-Fi")
    refused("malformed")


@pytest.mark.slow
def test_another_root_unless_the_user_names_it(machine, toy, publisher, refused):
    stranger = Publisher(machine.root / "stranger")
    stranger.publish(toy.wheel("6.6"))
    refused("not the expected one", "--from", stranger.folder)
    assert "not the expected one" in machine.moorage("install", stranger.folder, status=1).stderr
    stranger.release("rotate")
    shutil.copytree(stranger.folder, publisher.folder, dirs_exist_ok=True)
    refused("not the expected one")
    machine.moorage("update", "toy", "--fingerprint", stranger.fingerprint)
    assert toy.version() == "6.6"


@pytest.mark.slow
def test_a_key_that_was_rotated_away(machine, toy, publisher, served, refused):
    shutil.copytree(publisher.folder, stolen := machine.root / "stolen")
    publisher.release("rotate")
    machine.moorage("update", "toy", "--check")
    for version in "6.6", "6.7", "6.8":
        publisher.machine.moorage("release", "publish", stolen, toy.wheel(version))
    served.folder = stolen
    refused("not signed by the trusted keys")


@pytest.mark.slow
def test_a_wrong_fingerprint_at_install(machine, toy, publisher, served):
    publisher.publish(toy.wheel("1.0"))
    done = machine.moorage("install", served.url, "--fingerprint", "ab" * 32, status=1)
    assert f"found     {publisher.fingerprint}" in done.stderr
    assert (
        "no release repository at" in machine.moorage("install", f"{served.url}/x", status=1).stderr
    )
    assert not (machine.home / "apps").exists()


@pytest.mark.slow
def test_no_network(refused):
    refused("cannot fetch", "--from", servers.closed_port_url())


@pytest.mark.slow
def test_a_server_that_drops_each_connection_after_a_third(
    machine, toy, publisher, served, subscribed
):
    wheel = toy.wheel("1.1", files={"toy/filler": os.urandom(1_000_000)})
    publisher.publish(wheel)

    def drop(handler, body):
        if handler.path.endswith(".whl"):
            time.sleep(0.2)
            handler.answer(*handler.ranged(body), only=len(body) * 3 // 10)
            return True
        return False

    served.intercept, served.sent = drop, 0
    machine.moorage("update", "toy")
    assert toy.version() == "1.1"
    assert sum(path.endswith(".whl") for path in served.requests) == 4
    assert served.sent < wheel.stat().st_size + 20_000


@pytest.mark.slow
def test_a_download_that_was_killed_goes_on_in_the_next_run(
    machine, toy, publisher, served, subscribed
):
    publisher.publish(toy.wheel("1.1", files={"toy/filler": os.urandom(1_000_000)}))

    def stall(handler, body):
        if handler.path.endswith(".whl"):
            handler.answer(200, body, only=700_000)
            return handler.rfile.read(1) or True
        return False

    served.intercept = stall
    update = machine.start("moorage", "update", "toy")
    wait_for(lambda: [p for p in machine.home.rglob("*.part") if p.stat().st_size == 700_000])
    update.kill()
    update.wait()
    toy.prune()
    served.intercept, served.sent = lambda *_: False, 0
    assert "1.0 -> 1.1" in machine.moorage("update", "toy").stdout
    assert served.sent < 320_000


@pytest.mark.slow
def test_a_proxy_and_a_private_authority(machine, toy, publisher):
    publisher.publish(toy.wheel("1.0"))
    authority, trust = servers.private_authority(machine.root)
    with servers.Files(publisher.folder, authority) as server, servers.Proxy(server) as proxy:
        url = servers.closed_port_url().replace("http", "https")
        env = {"HTTPS_PROXY": proxy.url, "NO_PROXY": None, "no_proxy": None}
        assert "not trusted" in machine.moorage("install", url, env=env, status=1).stderr
        machine.moorage("install", url, env=env | {"SSL_CERT_FILE": trust})
    assert toy.version() == "1.0"
