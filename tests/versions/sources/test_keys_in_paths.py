"""Some hosts put the key into the path of an index's URL."""

import contextlib
import tomllib

import pytest
from packaging.pylock import Pylock

from moorage_versions.base import urls
from support import networks, servers
from support.machine import Machine
from support.networks import readable_with
from support.releases import check_now

KEY = "s3cr3tK3y"


@pytest.fixture
def keyed(machine, public):
    """Its pages and its files are all below the key."""
    with networks.Index(machine.root / "keyed") as server:

        class BelowTheKey(server.RequestHandlerClass):
            def content(self, path):
                is_below = path.startswith(f"/{KEY}/")
                return super().content(path.removeprefix(f"/{KEY}")) if is_below else None

            def link(self, wheel):
                return super().link(wheel).replace('href="', f'href="/{KEY}')

        server.RequestHandlerClass, server.simple = BelowTheKey, f"{server.url}/{KEY}/simple"
        server.toy("1.0", requires=["lib"])
        yield server


def colleague(machine, public):
    other = machine.servers.enter_context(contextlib.closing(Machine(machine.root / "other")))
    networks.clear_settings(other)
    other.env["UV_DEFAULT_INDEX"] = public.simple
    return other


@pytest.mark.slow
@pytest.mark.parametrize("source", ["index", "a file's URL"])
def test_it_is_in_no_output_no_lock_and_no_file_that_others_can_read(
    machine, public, keyed, source
):
    wheel = f"{keyed.url}/{KEY}/toy-1.0-py3-none-any.whl"
    calls = [
        ["install", "toy" if source == "index" else wheel, "--index", keyed.simple],
        ["install", "absent", "--index", keyed.simple],
        ["install", wheel.replace("1.0", "7.0")],
        ["update", "toy", "--with", "absent"],
        *(["pin", "--lock", "--app", "toy"], ["list"], ["list", "--json"], ["doctor"]),
        *(["versions", "toy", "--json"], ["which", "toy"], ["use", "3", "--app", "toy"]),
    ]
    runs = [machine.moorage(*call, status=None) for call in calls]
    assert [done.returncode for done in runs[:5]] == [0, 1, 1, 1, 0]
    runs.append(machine.moorage("update", "toy", env={"UV_INDEX": public.simple}))
    keyed.intercept = lambda handler, body: not handler.answer(500, b"")
    runs += [machine.moorage("update", "toy", status=1), check_now(machine, "toy", status=None)]
    assert [done for done in runs if KEY in done.stdout + done.stderr] == []
    assert readable_with(KEY, machine.home) == []
    lock = (machine.work / "pylock.moorage-toy.toml").read_text()
    assert KEY not in lock and f"{public.url}/lib-9.0" in lock
    Pylock.from_dict(tomllib.loads(lock))


@pytest.mark.slow
def test_a_colleague_gets_the_files_with_a_key_of_their_own(machine, public, keyed):
    machine.moorage("install", "toy", "--index", keyed.simple)
    machine.moorage("pin", "--lock", "--app", "toy")
    other, keyed.requests[:] = colleague(machine, public), []
    refused = other.moorage("sync", "--yes", cwd=machine.work, status=1).stderr
    assert "name that index in UV_INDEX" in refused and not keyed.requests
    other.moorage("sync", cwd=machine.work, env={"UV_INDEX": keyed.simple})
    assert other.run("toy").stdout == "toy 1.0\n"


@pytest.mark.slow
def test_whole_addresses_for_those_who_want_them(machine, public, keyed):
    machine.moorage("install", "toy", "--index", keyed.simple)
    machine.moorage("pin", "--full-urls", "--app", "toy", status=2)
    machine.moorage("pin", "--lock", "--full-urls", "--app", "toy")
    (other := colleague(machine, public)).moorage("sync", "--yes", cwd=machine.work)
    assert other.run("toy").stdout == "toy 1.0\n"


def test_uvs_own_words_are_veiled(machine, public):
    url = f"{servers.closed_port_url()}/{KEY}/simple"
    said = machine.moorage("install", "toy", "--index", url, status=1).stderr
    assert "/****" in said and KEY not in said


HASH = "/packages/ab/cd/" + "e" * 60


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://a.test/simple/toy/", None),
        (f"https://a.test{HASH}/toy-1.0.tar.gz", None),
        ("git+https://a.test/us/toy.git@main", None),
        ("at `https://a.test/KEY/simple/toy/`.", "at `https://a.test/****`."),
        ("(https://a.test/KEY)", "(https://a.test/****)"),
        ("https://a.test/KEY/x/toy-1.0.whl#sha256=0", "https://a.test/****/toy-1.0.whl#sha256=0"),
        (f"https://u:KEY@a.test/KEY{HASH}/a.whl?KEY", "https://****@a.test/****/a.whl?****"),
    ],
)
def test_what_is_veiled(text, shown):
    assert urls.veiled(text) == (shown or text)


@pytest.mark.slow
def test_a_wheel_that_was_named_by_such_a_url_is_copied_beside_the_lock(machine, public, keyed):
    machine.moorage("install", f"{keyed.url}/{KEY}/toy-1.0-py3-none-any.whl")
    machine.moorage("pin", "--lock", "--app", "toy")
    assert readable_with(KEY, machine.work) == []
    (other := colleague(machine, public)).moorage("sync", "--yes", cwd=machine.work)
    assert other.run("toy").stdout == "toy 1.0\n"
