"""A check, automatic or asked for, runs no code of any package."""

import shutil

import pytest

from support.releases import check_now

pytestmark = pytest.mark.slow


def check(machine, shop):
    shop.builds()
    said = machine.moorage("update", "app", "--check").stdout
    assert not shop.builds()
    return said


@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
@pytest.mark.parametrize("kind", ["folder", "git", "sdist", "sdist's URL"])
@pytest.mark.parametrize("who", ["app", "plug"])
def test_a_source_that_has_changed(machine, shop, public, git, who, kind, static):
    def write(version):
        if "sdist" in kind:
            file = shop.sdist(machine.work, who, version, "own", ["lib"], static=static)
            file = file.rename(public.folder / "latest.tar.gz")
            return file if kind == "sdist" else f"{public.url}/{file.name}"
        folder = shop.folder(machine.root / who, who, version, "own", ["lib"], static=static)
        return shop.commit(folder) if kind == "git" else folder

    shop.wheel(public.folder, "app", "1.0", "public")
    machine.moorage("install", *(["app", "--with"] if who == "plug" else []), write("1.0"))
    shutil.rmtree(machine.home / "cache")
    assert "app 1.0 is up to date" in check(machine, shop)
    public.library("10.0")
    assert "changes in lib" in check(machine, shop)
    write("2.0")
    is_known = static and who == "app" and "sdist" not in kind
    assert ("app 1.0 -> 2.0" if is_known else "the source has changed") in check(machine, shop)
    machine.moorage("update", "app")
    assert f"{who} 2.0 own" in shop.installed(machine.active("app"))
    assert "is up to date" in check(machine, shop)


@pytest.mark.parametrize("mode", ["notify", "auto, but held"])
def test_a_background_check(machine, shop, git, mode):
    url = shop.commit(shop.folder(machine.root / "app", "app", "1.0", "own", static=False))
    machine.moorage("install", url)
    if mode != "notify":
        machine.moorage("use", "1.0", "--app", "app")
    shop.commit(shop.folder(machine.root / "app", "app", "2.0", "own", static=False))
    shop.builds()
    check_now(machine, "app", MOORAGE_UPDATES=mode.partition(",")[0])
    assert not shop.builds()
    if mode == "notify":
        assert "the source has changed" in (machine.home / "apps/app/news").read_text()


@pytest.mark.parametrize("new", ["app", "a dependency"])
def test_a_new_version_on_an_index_that_needs_building(machine, shop, public, new):
    shop.wheel(public.folder, "app", "1.0", "public")
    machine.moorage("install", "app")
    if new == "app":
        shop.sdist(public.folder, "app", "2.0", "public", static=False)
    else:
        shop.wheel(public.folder, "app", "2.0", "public", ["old"])
        shop.sdist(public.folder, "old", "1.0", "public", static=False)
    assert "app 1.0 -> 2.0" in check(machine, shop)
    assert "1.0 -> 2.0" in machine.moorage("update", "app").stdout


@pytest.mark.parametrize("env", [{}, {"UV_NO_BINARY": "1"}, {"UV_NO_BUILD": "0"}], ids=str)
def test_a_dependency_that_has_only_sdists(machine, shop, public, env):
    machine.env |= env
    shop.wheel(public.folder, "app", "1.0", "public", ["old"])
    shop.sdist(public.folder, "app", "1.0", "public", ["old"], static=False)
    shop.sdist(public.folder, "old", "1.0", "public", static=False)
    machine.moorage("install", "app")
    assert "is up to date" in check(machine, shop)
    shop.sdist(public.folder, "old", "2.0", "public", static=False)
    assert "changes in old" in check(machine, shop)


@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_dependency_that_is_named_by_its_url(machine, shop, git, kind):
    def write(version):
        folder = shop.folder(machine.root / "dep", "dep", version, "own", static=False)
        return shop.commit(folder) if kind == "git" else folder.as_uri()

    machine.moorage(
        "install", shop.wheel(machine.work, "app", "1.0", "own", [f"dep @ {write('1')}"])
    )
    assert "is up to date" in check(machine, shop)
    write("2")
    assert "available" in check(machine, shop)
    machine.moorage("update", "app")
    assert "dep 2 own" in shop.installed(machine.active("app"))


def test_a_package_that_was_built_once_is_not_built_from_a_new_place(machine, shop, public, git):
    shop.sdist(public.folder, "old", "1.0", "public", static=False)
    machine.moorage("install", shop.wheel(machine.work, "app", "1.0", "own", ["old"]))
    url = shop.commit(shop.folder(machine.root / "old", "old", "2.0", "new", static=False))
    shop.wheel(machine.work, "app", "1.0", "own", [f"old @ {url}"])
    assert "may be available" in check(machine, shop)
