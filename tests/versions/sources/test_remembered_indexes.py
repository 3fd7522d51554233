"""An app keeps its indexes, and a public package never takes the place of a private one."""

import json
import shutil

import pytest

from moorage_versions.sources import provenance
from moorage_versions.sources.pylock import WheelList
from support import networks, released, servers
from support.advice import follow
from support.networks import PASSWORD, configure
from support.releases import check_now
from support.toy import damage


@pytest.mark.slow
@pytest.mark.parametrize("way", ["UV_INDEX", "UV_DEFAULT_INDEX", "--index", "--default-index"])
def test_an_update_from_another_shell_uses_the_apps_index(machine, toy, private, way):
    given = [way, private.with_login] if way.startswith("--") else []
    done = machine.moorage("install", "toy", *given, env={} if given else {way: private.with_login})
    assert f"From {private.simple}: toy\n" in done.stderr
    private.toy("2.0")
    assert "Updated toy 1.0 -> 2.0" in machine.moorage("update", "toy").stdout


@pytest.mark.slow
def test_so_do_a_background_check_an_added_version_and_a_repair(machine, toy, private):
    machine.moorage("install", "toy", "--index", private.with_login)
    private.toy("2.0")
    private.toy("0.5")
    assert "available: toy 1.0 -> 2.0" in check_now(machine, "toy").stdout
    assert "Added toy 0.5" in machine.moorage("install", "toy==0.5").stdout
    damage(toy.file("toy/lazy.py"))
    damage(toy.file("../../../pylock.toml", machine.builds("toy")[0]))
    shutil.rmtree(machine.home / "cache")
    machine.moorage("doctor", "--fix")
    assert (toy.version(), toy.version("+0.5")) == ("1.0", "0.5")


@pytest.mark.slow
def test_so_do_the_dependencies_and_the_build_of_a_folder(machine, toy, private, public):
    private.library("1.0")
    private.library("1.0", "builder")
    folder = networks.project_of(
        toy.wheel("1.0", requires=["lib"]), machine.work / "a", ["builder"]
    )
    machine.moorage("install", folder, env={"UV_INDEX": private.with_login})
    private.library("2.0")
    networks.project_of(toy.wheel("2.0", requires=["lib"]), folder, ["builder"])
    assert f"From {private.simple}: lib\n" in machine.moorage("install", folder).stderr
    assert toy.file("lib-2.0.dist-info") and not public.requests


@pytest.mark.slow
def test_an_index_that_is_named_later_does_not_take_the_app_over(machine, toy, private, public):
    machine.moorage("install", "toy", env={"UV_DEFAULT_INDEX": private.with_login})
    private.toy("2.0")
    machine.env["UV_INDEX"] = public.simple
    said = machine.moorage("update", "toy").stdout
    assert "1.0 -> 2.0" in said and f"9.0 from {public.simple} was passed over" in said
    assert "2.0 -> 9.0" in follow(machine, said, "--forget-indexes").stdout


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["extra-index-url", "find-links"])
def test_nor_does_a_higher_version_where_pip_would_take_it(machine, toy, private, public, setting):
    stranger = next(public.folder.glob("toy-*")).rename(machine.root / "later")
    place = private.folder if setting == "find-links" else private.with_login
    configure(machine, "pip", f"[global]\nindex-url = {public.simple}\n{setting} = {place}\n")
    del machine.env["UV_DEFAULT_INDEX"]
    machine.moorage("install", "toy")
    stranger.rename(public.folder / "toy-9.0-py3-none-any.whl")
    private.toy("2.0")
    assert "was passed over" in machine.moorage("update", "toy").stdout
    assert toy.version() == "2.0"


@pytest.mark.slow
def test_a_mirror_holds_nothing_back_and_a_private_package_holds_only_itself(
    machine, toy, private, public
):
    for server in private, public:
        server.toy("1.0", requires=["lib", "own"])
        server.library("10.0")
    next(public.folder.glob("toy-9*")).unlink()
    private.library("1.0", "own")
    del machine.env["UV_DEFAULT_INDEX"]
    configure(machine, "uv", 'index-strategy = "unsafe-best-match"')
    machine.env |= {"UV_INDEX_CORP_USERNAME": "user", "UV_INDEX_CORP_PASSWORD": PASSWORD}
    indexes = "--index", f"corp={private.simple}", "--default-index", public.simple
    said = machine.moorage("install", "toy", *indexes).stderr
    assert f"From {private.simple}: toy, lib, own" in said

    public.toy("2.0", requires=["lib", "own"])
    public.library("11.0")
    public.library("9.0", "own")
    private.library("2.0", "own")
    said = machine.moorage("update", "toy").stdout
    assert "1.0 -> 2.0" in said and said.count("passed over") == 1
    assert toy.file("lib-11.0.dist-info") and toy.file("own-2.0.dist-info")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["toy", "lib"])
def test_a_package_that_its_index_has_lost_is_not_fetched_elsewhere(machine, toy, private, name):
    private.toy("1.0", requires=["lib"])
    private.library("1.0")
    machine.moorage("install", "toy", "--index", private.with_login)
    next(private.folder.glob(f"{name}-*")).unlink()
    said = machine.moorage("update", "toy", status=1).stderr
    assert f"{name} came from {private.url}, so {name} 9.0 from" in said
    assert len(machine.builds("toy")) == 1


@pytest.mark.slow
def test_a_rotated_password_is_taken_from_the_settings_and_kept(machine, toy, private):
    machine.moorage("install", "toy", env={"UV_INDEX": private.with_login})
    private.password = "second"
    machine.moorage("update", "toy", env={"UV_INDEX": private.with_login})
    assert "up to date" in machine.moorage("update", "toy").stdout
    private.password = "third"
    said = machine.moorage("update", "toy", status=1).stderr
    assert "refused the request" in said and "second" not in said
    assert (
        "up to date" in follow(machine, said, " --index", fill={"URL": private.with_login}).stdout
    )


@pytest.mark.slow
def test_an_index_that_has_moved(machine, toy, private):
    with networks.Index(private.folder) as old:
        machine.moorage("install", "toy", "--default-index", old.simple)
    said = machine.moorage("update", "toy", status=1).stderr
    follow(machine, said, "--default-index", fill={"URL": private.with_login})
    private.toy("2.0")
    assert "1.0 -> 2.0" in machine.moorage("update", "toy").stdout


@pytest.mark.slow
def test_a_named_index_keeps_its_name_and_not_its_variables(machine, toy, private):
    login = {"UV_INDEX_OUR_CORP_USERNAME": "user", "UV_INDEX_OUR_CORP_PASSWORD": PASSWORD}
    table = f'[[index]]\nname = "our-corp"\nurl = "{private.simple}"\nexplicit = true'
    file = configure(machine, "uv", table)
    machine.moorage("install", "toy", "--index", "our-corp", env=login)
    file.unlink()
    private.toy("2.0")
    assert "refused the request" in machine.moorage("update", "toy", status=1).stderr
    assert "1.0 -> 2.0" in machine.moorage("update", "toy", env=login).stdout
    assert PASSWORD not in (machine.home / "apps/toy/state.json").read_text()


def test_an_index_in_a_file_that_gave_nothing_goes_with_its_line(machine, toy, public):
    with networks.Index(machine.root / "empty") as unused:
        file = configure(machine, "uv", f'extra-index-url = ["{unused.simple}"]')
        machine.moorage("install", "toy")
    file.unlink()
    assert "up to date" in machine.moorage("update", "toy").stdout


def test_damaged_memory_can_be_forgotten(machine, toy, public):
    machine.moorage("install", "toy")
    file = machine.home / "apps/toy/state.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"indexes": 3}))
    said = machine.moorage("update", "toy", status=1).stderr
    assert "up to date" in follow(machine, said, "--forget-indexes").stdout


@pytest.mark.slow
def test_an_app_of_the_first_release_is_guarded(machine, toy, private, git):
    old = released.runner(released.FIRST, machine)
    old("install", "toy", env={"UV_INDEX": private.with_login})
    said = machine.moorage("update", "toy", status=1).stderr
    assert f"toy came from {private.url}" in said
    assert (
        "up to date" in follow(machine, said, " --index", fill={"URL": private.with_login}).stdout
    )
    private.toy("2.0")
    assert "1.0 -> 2.0" in machine.moorage("update", "toy").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["install", "toy", "--index", "corp"], "is no URL, folder or index's name"),
        (["install", "toy", "--index", f"http://u:{PASSWORD}/x@127.0.0.1/"], "write / as %2F"),
        (["install", f"http://u:{PASSWORD}/x@127.0.0.1/a.whl"], "write / as %2F"),
        (["install", servers.closed_port_url(), "--index", "."], "no index is asked"),
        (["update", "--all", "--index", "."], "for one app"),
    ],
    ids=["name", "index", "source", "repository", "all"],
)
def test_a_wrong_call(machine, public, arguments, words):
    done = machine.moorage(*arguments, status=None)
    assert done.returncode and words in done.stderr and PASSWORD not in done.stderr


HASH = "ab/cd/" + "e" * 60


@pytest.mark.parametrize(
    ("before", "after", "has_moved"),
    [
        ("a.test/r/packages/my-app/1.0", "a.test/r/packages/my_app/2.0", False),
        ("a.test/me/dev/+f/0a1/2b3c", "a.test/me/dev/+f/fff/eeee", False),
        ("a.test/private/my-app/1.0", "a.test/public/my-app/2.0", True),
        ("a.test/files", f"b.test/packages/{HASH}", True),
        (f"a.test/mirror/packages/{HASH}", f"b.test/packages/{HASH}", False),
    ],
)
def test_what_counts_as_another_place(before, after, has_moved):
    def origins(folder, version):
        file = {"url": f"https://{folder}/my_app-{version}-py3-none-any.whl"}
        package = {"name": "my-app", "version": version, "wheels": [file]}
        return provenance.origins(WheelList("my-app", (), [package]))

    assert bool(provenance.moved(origins(before, "1.0"), origins(after, "2.0"))) == has_moved


@pytest.mark.slow
@pytest.mark.parametrize("name", ["toy", "lib"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_strangers_sdist_is_never_built(machine, toy, shop, private, public, name, is_lost):
    private.toy("1.0", requires=["lib"]), private.library("1.0")
    machine.moorage("install", "toy", env={"UV_DEFAULT_INDEX": private.with_login})
    shop.sdist(public.folder, name, "99.0", "stranger", static=False)
    for wheel in [
        *public.folder.glob("*.whl"),
        *(private.folder.glob(f"{name}-*") if is_lost else []),
    ]:
        wheel.unlink()
    said = machine.moorage("update", "toy", env={"UV_INDEX": public.simple}, status=is_lost)
    assert ("was refused" if is_lost else "up to date") in said.stdout + said.stderr
    assert not shop.builds()


@pytest.mark.slow
def test_a_private_sdist_is_built_and_goes_when_it_is_not_needed(machine, toy, shop, private):
    private.listed = "*"
    (
        private.toy("1.0", requires=["own"]),
        shop.sdist(private.folder, "own", "1.0", "ours", static=False),
    )
    machine.moorage("install", "toy", "--index", private.with_login)
    shop.sdist(private.folder, "own", "2.0", "ours", static=False)
    assert "passed over" not in machine.moorage("update", "toy").stdout
    assert toy.packages() == ["own==2.0", "toy==1.0"]
    private.toy("2.0")
    machine.moorage("update", "toy")
    assert toy.packages() == ["toy==2.0"]
