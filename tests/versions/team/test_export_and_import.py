"""Apps move to another machine."""

import contextlib
import json
import tomllib

import pytest

from support import advice, system
from support.machine import Machine
from support.projects import Workshop
from support.servers import Files

slow = pytest.mark.slow


@pytest.fixture
def other(machine):
    with contextlib.closing(Machine(machine.root / "other")) as other:
        other.env["PATH"] += ":" + machine.env["PATH"].partition(":")[2]
        yield other


def exported(machine, *options):
    (file := machine.root / "apps.toml").write_text(machine.moorage("export", *options).stdout)
    return file


@slow
def test_an_app_arrives_with_all_that_was_asked_of_it(machine, other, toy, index):
    for version in "1.0", "1.5", "2.0":
        toy.wheel(version, requires=["spare; extra == 'more'"], metadata="Provides-Extra: more\n")
    toy.library("spare", "1.0"), toy.library("helper", "1.0", command="helper")
    local = toy.library("local", "1.0", folder=machine.root / "my wheels")
    plugins = "--with", local, "--with-executables-from", "helper<2"
    machine.moorage("install", "toy[more]<2", *plugins)
    machine.moorage("update", "toy", "--to", "1.0")
    file = exported(machine)

    refused = other.moorage("import", file, status=1)
    assert "toy 1.0 from the index (toy[more]<2)" in refused.stderr and not other.builds("toy")
    advice.follow(other, refused)
    assert other.run("toy", "packages").stdout.split() == toy.packages()
    assert other.moorage("export").stdout == file.read_text()
    assert other.run("helper").stdout == "helper 1.0\n"
    assert "Held: toy" in other.moorage("update", "--all").stdout

    other.moorage("update", "toy")
    other.stub("toy").unlink()
    assert "In place: toy." in other.moorage("import", file).stdout
    assert other.run("toy").stdout == "toy 1.5\n"


@slow
def test_it_goes_on_past_each_kind_of_bad_entry(machine, toy, index):
    toy.wheel("1.0"), toy.wheel("1.1"), toy.library("near", "1.0", command="near")
    (file := machine.root / "apps.toml").write_text(
        "\ufeff[apps.absent]\r\n[apps.typo]\r\nplugin = ['x']\r\n[apps.odd]\r\nrange = 'one'\r\n"
        "[apps.fake]\r\nsource = 'toy'\r\n[apps.signed]\r\nfingerprint = 'ab'\r\n"
        "[apps.near]\r\nsource = 'wheels/near-1.0-py3-none-any.whl'\r\n"
        "[apps.Toy]\r\nversion = 1.0\r\npython = 3.11\r\n"
    )
    done = machine.moorage("import", file, "--yes", status=1)
    assert "Installed: near, toy. Failed: typo, odd, fake, signed, absent." in done.stdout
    assert toy.version() == "1.0"
    file.write_text("[apps.toy]\nrange = '<1'")
    assert "stays, though the file differs in range" in machine.moorage("import", file).stdout


@pytest.mark.parametrize(
    "text", [None, "[apps", "[tools.toy]", "apps = 1", "#" * (2 << 20)], ids=range(5)
)
def test_a_file_that_is_no_list(machine, text):
    if text:
        (machine.work / "apps.toml").write_text(text)
    assert "cannot read apps.toml" in machine.moorage("import", "apps.toml", status=1).stderr


@slow
def test_no_secret_is_written_and_no_stranger_takes_a_private_apps_place(machine, other, toy):
    toy.wheel("1.0")
    with Files(toy.wheels, password="hunter2") as private, Files(machine.root / "public") as public:
        private.RequestHandlerClass = type(
            "Keyed",
            (private.RequestHandlerClass,),
            {
                "content": lambda self, path: super(type(self), self).content(
                    path.removeprefix("/k3y")
                )
            },
        )
        url = private.url.replace("//", "//user:hunter2@")
        plugin = f"{url}/k3y/{toy.library('plugin', '1.0').name}"
        machine.moorage("install", "toy", "--default-index", f"{url}/k3y/simple", "--with", plugin)
        assert "k3y" in (text := exported(machine, "--full-urls").read_text())
        assert "hunter2" not in text
        assert "k3y" not in exported(machine).read_text()
        assert (
            "leaves out the path"
            in other.moorage("import", machine.root / "apps.toml", "--yes", status=1).stderr
        )

        machine.moorage("update", "toy", "--without", "plugin")
        toy.library("toy", "1.0", command="toy", folder=public.folder)
        other.env["UV_DEFAULT_INDEX"] = f"{public.url}/simple"
        refused = other.moorage("import", file := exported(machine), "--yes", status=1)
        assert "needs the index" in refused.stderr and not public.requests
        other.moorage("import", file, "--yes", env={"UV_INDEX": f"{url}/k3y/simple"})
        other.moorage("update", "toy")
        assert other.run("toy", "all").stdout == "1.0 1.0 1.0 1.0\n"


@pytest.mark.system
def test_a_repository_a_git_url_and_another_python(machine, other, publisher, subscribed, git):
    other.env["PATH"] += f":{machine.env['PATH'].rpartition(':')[2]}:{system.older_python().parent}"
    workshop = Workshop(machine)
    workshop.folder(machine.root / "repo/cli", "cloned", "1.0", "ours")
    url = workshop.commit(machine.root / "repo") + "@HEAD#subdirectory=cli"
    machine.moorage("install", url, "--python", system.older_python())
    apps = tomllib.loads((file := exported(machine)).read_text())["apps"]
    assert (apps["toy"]["fingerprint"], apps["cloned"]["source"]) == (publisher.fingerprint, url)
    other.moorage("import", file, "--yes")
    assert other.moorage("export").stdout == file.read_text()
    assert json.loads(other.moorage("list", "--json").stdout)[0]["python"] in ("3.9", "3.10")


@slow
def test_several_are_installed_and_all_are_uninstalled(machine, toy, index):
    toy.wheel("1.0"), toy.library("second", "1.0", command="second")
    done = machine.moorage("install", "toy", "absent", "second", status=1)
    assert done.stdout.endswith("Installed: toy, second. Failed: absent.\n")
    machine.moorage("install", "toy", "second", "--with", "x", status=2)
    running = toy.hold()
    refused = machine.moorage("uninstall", "--all", status=1)
    assert "Uninstalled: second. Failed: toy." in advice.follow(machine, refused, status=1).stdout
    running.communicate("\n")
    machine.moorage("uninstall", "--all", "--yes")
    assert not any(machine.bin.iterdir())


# What is asked for, a command, and its manual page.
REAL = [
    ("'black[d]<26'", "black", None),
    ("llm --with llm-cmd", "llm", None),
    ("mkdocs --with mkdocs-minify-plugin", "mkdocs", None),
    ("'flake8>=7,<8' --with 'flake8-bugbear<25'", "flake8", None),
    ("ruff==0.17.7", "ruff", None),
    ("httpie", "http", "http"),
    ("yt-dlp", "yt-dlp", "yt-dlp"),
    ("'ipython<9' --with-executables-from pygments", "ipython", "ipython"),
    ("streamlink", "streamlink", "streamlink"),
    ("glances", "glances", "glances"),
    ("gallery-dl", "gallery-dl", "gallery-dl.conf"),
    ("ranger-fm", "ranger", "ranger"),
]


@pytest.mark.registry
@pytest.mark.system
def test_twelve_real_tools_move_and_man_finds_their_pages(machine, other):
    advice.paste(machine, "set -e;" + ";".join(f"moorage install {asked}" for asked, *_ in REAL))
    other.moorage("import", file := exported(machine), "--yes")
    assert other.moorage("export").stdout == file.read_text()
    assert len(tomllib.loads(file.read_text())["apps"]) == 12
    for _, command, page in REAL:
        other.run(command, "--version")
        if page:
            found = other.run(system.program("man"), "-w", page, env={"MANPATH": None}).stdout
            assert found.startswith(str(other.root)), page
    assert "llm-cmd" in other.run("llm", "plugins").stdout
    assert (other.root / "share/bash-completion/completions/yt-dlp").is_file()
