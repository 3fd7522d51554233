"""The settings of uv and pip mean what they mean to those tools."""

import os
import re
from datetime import UTC, datetime

import pytest

from support import networks, places, servers, system
from support.advice import follow
from support.machine import BASE_PYTHON
from support.networks import PASSWORD, configure


def packages(environment):
    return sorted(path.stem for path in environment.glob(f"{places.SITE}/*.dist-info"))


# Each is (uv.toml, variables, what is installed). The public index has toy 9.0 and lib 9.0.
AS_UV_TOOL = {
    "order": ('[[index]]\nurl = "{public}"', {"UV_INDEX": "{private}"}, "lib-2.0 toy-1.0"),
    "best": ('index-strategy = "unsafe-best-match"', {"UV_INDEX": "{private}"}, "toy-9.0"),
    "pip table": (
        'extra-index-url = ["{private}"]\nconstraint-dependencies = ["lib<2"]\n[pip]\n'
        'target = "t"\noutput-file = "o.txt"\nno-deps = true\nuniversal = true\n'
        'require-hashes = true\npython-version = "3.8"\nindex-url = "{dead}"',
        {},
        "lib-2.0 toy-1.0",
    ),
    "relative": ('[[index]]\nurl = "../../../private"\nformat = "flat"', {}, "lib-2.0 toy-1.0"),
    "explicit": ('[[index]]\nname = "x"\nurl = "{private}"\nexplicit = true', {}, "toy-9.0"),
    "no index": ('no-index = true\nfind-links = ["../../../private"]', {}, "lib-2.0 toy-1.0"),
    "no config": ('[[index]]\nurl = "{private}"', {"UV_NO_CONFIG": "1"}, "toy-9.0"),
    "own file": ('[[index]]\nurl = "{dead}"', {"UV_CONFIG_FILE": "own.toml"}, "lib-2.0 toy-1.0"),
    "constraint": ("", {"UV_INDEX": "{private}", "UV_CONSTRAINT": "old.txt"}, "lib-1.0 toy-1.0"),
    "override": ("", {"UV_INDEX": "{private}", "UV_OVERRIDE": "old.txt"}, "lib-1.0 toy-1.0"),
    "exclude": ("", {"UV_INDEX": "{private}", "UV_EXCLUDE": "lib.txt"}, "toy-1.0"),
    "prerelease": ('prerelease = "allow"', {"UV_INDEX": "{private}"}, "lib-3.0a1 toy-1.0"),
    "flags of ours": (
        'link-mode = "symlink"\ncompile-bytecode = true\nupgrade = true',
        {"UV_NATIVE_TLS": "0", "UV_NO_PROGRESS": "1", "UV_NO_SOURCES": "1", "UV_PREVIEW": "0"},
        "toy-9.0",
    ),
}


@pytest.mark.parametrize("case", AS_UV_TOOL)
def test_the_same_wheels_as_uv_tool(machine, private, public, case):
    text, variables, expected = AS_UV_TOOL[case]
    private.toy("1.0", requires=["lib"])
    for version in "1.0", "2.0", "3.0a1":
        private.library(version)
    places = {"private": private.with_login, "public": public.simple}
    configure(machine, "uv", text.format(**places, dead=servers.closed_port_url()))
    machine.env |= {name: value.format(**places) for name, value in variables.items()}
    (machine.work / "old.txt").write_text("lib<2")
    (machine.work / "lib.txt").write_text("lib")
    (machine.work / "own.toml").write_text(f'extra-index-url = ["{private.with_login}"]')

    machine.moorage("install", "toy")
    machine.run(system.UV, "tool", "install", "--python", BASE_PYTHON, "toy")
    theirs = packages(machine.user / ".local/share/uv/tools/toy")
    assert packages(machine.active("toy")) == theirs == expected.split()
    assert sorted(os.listdir(machine.work)) == ["lib.txt", "old.txt", "own.toml"]


@pytest.mark.slow
def test_no_build_and_no_binary(machine, toy, public):
    (links := machine.root / "links").mkdir()
    public.sdist("10.0").rename(links / "toy-10.0.tar.gz")
    machine.env["UV_FIND_LINKS"] = str(links)
    for env in {"UV_NO_BUILD": "1"}, {"PIP_ONLY_BINARY": ":all:"}:
        machine.moorage("install", "toy", env=env)
        assert toy.version() == "9.0"
    public.toy("11.0")
    said = machine.moorage("update", "toy", "--forget-indexes", env={"UV_NO_BINARY_PACKAGE": "toy"})
    assert "9.0 -> 10.0" in said.stdout and "held back" not in said.stdout


def test_a_version_of_uv_that_the_user_requires_is_not_ours(machine, toy, public):
    configure(machine, "uv", 'required-version = "<0.1"')
    machine.moorage("install", "toy")
    assert toy.version() == "9.0"


@pytest.mark.parametrize("text", ["index-url = 3", "[[index]]", "[index", 'resolution = "odd"'])
def test_a_bad_uv_toml_is_named(machine, public, text):
    file = configure(machine, "uv", text)
    assert str(file) in machine.moorage("install", "toy", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", ["variable", "file"])
def test_offline(machine, toy, public, how):
    wheel = toy.wheel("1.0")
    if how == "file":
        configure(machine, "uv", "offline = true")
    else:
        machine.env["UV_OFFLINE"] = "1"
    machine.moorage("install", wheel)
    for source in "lib", public.url:
        assert "UV_OFFLINE=0" in machine.moorage("install", source, status=1).stderr
    assert not public.requests
    machine.moorage("update", "toy", "--from", "toy", env={"UV_OFFLINE": "0"})
    assert toy.version() == "9.0"


@pytest.mark.parametrize("beside", ["a variable", "a comment"])
def test_pips_index_applies_beside_uvs_settings(machine, toy, private, public, beside):
    private.toy("1.0", requires=["lib"])
    del machine.env["UV_DEFAULT_INDEX"]
    next(public.folder.glob("toy-*")).unlink()
    configure(machine, "pip", f"[global]\nindex-url = {private.with_login}")
    if beside == "a comment":
        configure(machine, "uv", "# no url here")
        private.library("1.0")
    else:
        machine.env["UV_EXTRA_INDEX_URL"] = public.simple
    said = machine.moorage("install", "toy").stderr
    lines = [f"From {private.simple}: toy", f"From {public.simple}: lib"]
    expected = lines if beside == "a variable" else [f"{lines[0]}, lib"]
    assert re.findall("From .*", said) == expected


@pytest.mark.slow
def test_pips_index_gives_way_to_uvs_default_and_that_is_said(machine, private):
    file = configure(machine, "pip", f"[global]\nindex-url = {private.with_login}")
    said = machine.moorage("install", "toy").stderr
    assert f"{private.simple}, from {file}, is not asked, since UV_DEFAULT_INDEX names" in said
    assert "note:" not in machine.moorage("update", "toy").stderr
    said = machine.moorage("update", "toy", env={"UV_DEFAULT_INDEX": None}).stderr
    assert f"{private.simple}, from {file}, is not asked, since toy remembers" in said


def test_pips_extra_index_comes_before_uvs_default(machine, toy, private):
    machine.moorage("install", "toy", env={"PIP_EXTRA_INDEX_URL": private.with_login})
    assert toy.version() == "1.0"


@pytest.mark.parametrize("default", ["UV_DEFAULT_INDEX", "PIP_INDEX_URL"])
def test_local_indexes_with_a_few_packages_hide_nothing(machine, toy, public, default):
    disk = machine.root / "disk"
    public.toy("9.0", requires=["lib", "rare"])
    for name in "toy", "rare":
        wheel = networks.toy.wheel(disk / "files", "1.0", name=name)
        (disk / "simple" / name).mkdir(parents=True)
        (disk / "simple" / name / "index.html").write_text(
            f'<a href="../../files/{wheel.name}">a</a>'
        )
    (machine.root / "caps.txt").write_text("# as an administrator wrote it\nlib<9\nabsent<2\n")
    public.library("8.0")
    configure(
        machine,
        "pip",
        f"[global]\nconstraint = {machine.root}/caps.txt\nfind-links = /nowhere\n"
        f"extra-index-url =\n  {disk.as_uri()}/simple\n  file:///nowhere/simple\n",
    )
    machine.moorage("install", "toy", env={"UV_DEFAULT_INDEX": None, default: public.simple})
    assert packages(machine.active("toy")) == ["lib-8.0", "rare-1.0", "toy-9.0"]


def test_which_of_pips_files_and_sections_wins(machine, toy, private, public):
    del machine.env["UV_DEFAULT_INDEX"]
    (shared := machine.root / "etc/pip").mkdir(parents=True)
    (shared / "pip.conf").write_text(f"[install]\nindex-url = {private.with_login}")
    dead = servers.closed_port_url()
    configure(machine, "pip", f"[global]\nindex-url = {dead}\nextra-index-url = {dead}")
    (machine.work / "named.conf").write_text(f"[global]\nindex_url = {public.simple}\npre = yes")
    private.toy("2.0a1")
    machine.moorage("install", "toy", env={"PIP_CONFIG_FILE": "named.conf", "PIP_INDEX_URL": ""})
    assert toy.version() == "2.0a1"


@pytest.mark.parametrize("store", ["netrc", "pip's keyring", "uv's keyring"])
def test_a_login_that_is_kept_elsewhere(machine, toy, private, store):
    url = private.simple.replace("://", "://user@")
    if store == "netrc":
        url, machine.env["NETRC"] = private.simple, str(machine.root / "logins")
        (machine.root / "logins").write_text(f"machine 127.0.0.1 login user password {PASSWORD}")
    elif store == "pip's keyring":
        configure(machine, "pip", "[global]\nkeyring-provider = import")
    else:
        configure(machine, "uv", 'keyring-provider = "subprocess"')
    networks.add_keyring(machine)
    machine.moorage("install", "toy", "--index", url)
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_pips_certificates_count_beside_the_variables(machine, toy, public):
    authority, trust = servers.private_authority(machine.root)
    _, other = servers.private_authority(machine.work)
    with networks.Index(public.folder, authority) as server:
        client = server.require_client_certificate(authority, machine.root)
        machine.env |= {"UV_DEFAULT_INDEX": server.simple, "SSL_CERT_FILE": str(other)}
        configure(machine, "pip", f"[global]\ncert = {trust}")
        assert "SSL_CLIENT_CERT" in machine.moorage("install", "toy", status=1).stderr
        configure(machine, "pip", f"[global]\ncert = {trust}\nclient-cert = {client}")
        machine.moorage("install", "toy")
    assert toy.version() == "9.0"


@pytest.mark.parametrize(
    "form", ["toy@9.0", "toy@latest", "{url}/toy-9.0.tar.gz", "toy @ {url}/main.tar.gz"]
)
def test_the_forms_of_a_source_that_uv_tool_takes(machine, toy, public, form):
    if "url" in form:
        (public.folder / "main.tar.gz").hardlink_to(public.sdist("9.0"))
    public.toy("10.0" if form == "toy@9.0" else "8.0")
    machine.moorage("install", form.format(url=public.url))
    assert toy.version() == "9.0"


NEEDS = {"metadata": "Requires-Python: >=3.12\n"}


@pytest.mark.slow
@pytest.mark.parametrize("who", ["the app", "a dependency"])
def test_a_version_for_a_python_that_is_not_here(machine, toy, public, who):
    far = {"metadata": "Requires-Python: >=3.98\n"}
    public.library("10.0", **far)
    public.toy("10.0", **(far if who == "the app" else {"requires": ["lib>=10"]}))
    machine.moorage("install", "toy")
    said = machine.moorage("update", "toy").stdout
    assert "up to date" not in said and "toy 10.0 is held back: it needs Python >=3.98" in said
    assert "install such a Python, then:  moorage update toy --python '>=3.98'" in said


def test_a_version_that_is_held_back_for_another_reason(machine, toy, public):
    public.toy("10.0", requires=["lib>20"])
    assert re.search("10.0 is held back.*lib>20", machine.moorage("install", "toy").stdout)


@pytest.mark.slow
def test_a_range_is_lifted_with_its_extras_kept(machine, toy, public):
    public.toy("8.0")
    public.toy("9.0", requires=['lib; extra == "x"'], metadata="Provides-Extra: x\n")
    follow(machine, machine.moorage("install", "toy[x]<9").stdout, "--from")
    assert packages(machine.active("toy")) == ["lib-9.0", "toy-9.0"]


@pytest.fixture
def newer_python(machine):
    if BASE_PYTHON.resolve().name != "python3.11":
        system.missing("to run on Python 3.11")
    machine.env["PATH"] += os.pathsep + str(system.newer_python().parent)


@pytest.mark.parametrize("arguments", [[], ["--to", "10.0"]], ids=["newest", "named"])
def test_an_installed_app_is_told_of_a_python_that_fits(
    machine, toy, public, newer_python, arguments
):
    machine.moorage("install", "toy")
    public.toy("10.0", **NEEDS)
    done = machine.moorage("update", "toy", *arguments, status=bool(arguments))
    assert "9.0 -> 10.0" in follow(machine, done.stdout + done.stderr, "--python").stdout


@pytest.mark.parametrize("source", ["name", "wheel"])
def test_a_new_app_gets_a_python_that_fits(machine, toy, public, newer_python, source):
    wheel = public.toy("10.0", **NEEDS)
    done = machine.moorage("install", wheel if source == "wheel" else "toy")
    assert "Python >=3.12 is needed" in done.stderr and toy.version() == "10.0"


@pytest.mark.system
def test_a_wheel_for_an_installed_app_is_resolved_for_that_apps_python(machine, toy, public):
    if BASE_PYTHON.resolve().name != "python3.11":
        system.missing("to run on Python 3.11")
    machine.moorage("install", toy.wheel("1.0", **NEEDS), "--python", system.newer_python())
    assert "1.0 -> 2.0" in machine.moorage("install", toy.wheel("2.0", **NEEDS)).stdout


def test_pips_only_binary_does_not_stop_a_folder_that_the_user_names(machine, toy, public):
    folder = networks.project_of(toy.wheel("1.0"), machine.work / "app")
    machine.moorage("install", folder, env={"PIP_ONLY_BINARY": ":all:"})
    assert toy.version() == "1.0"


def test_the_page_of_an_index_may_say_which_python_a_version_needs(machine, toy, public):
    public.toy("10.0", metadata="Requires-Python: >=3.98\n")

    def with_the_requirement(handler, body):
        link = b'<a href="/toy-10.0'
        marked = body.replace(link, b'<a data-requires-python="&gt;=3.98"' + link[2:])
        return marked != body and not handler.answer(200, marked)

    public.intercept = with_the_requirement
    assert "10.0 is held back: it needs Python >=3.98" in machine.moorage("install", "toy").stdout


@pytest.mark.parametrize(
    ("setting", "version"),
    [("P7D", "9.0"), ("{today}", "9.0"), ("2020-01-02T00:00:00Z", "8.0"), ("2020-06-01", "8.0")],
)
def test_pips_cooldown(machine, toy, public, setting, version):
    today = datetime.now(UTC).date()
    for number, day in ("8.0", "2020-01-01"), ("9.0", "2020-06-01"), ("10.0", today):
        public.uploaded[public.toy(number).name] = day
    configure(machine, "pip", f"[install]\nuploaded-prior-to = {setting.format(today=today)}")
    machine.moorage("install", "toy", env={"TZ": "UTC"})
    assert toy.version() == version
    said = machine.moorage("update", "toy", env={"PIP_UPLOADED_PRIOR_TO": "soon"}, status=1).stderr
    assert "uploaded-prior-to in PIP_UPLOADED_PRIOR_TO" in said


def test_pips_choice_of_pre_releases(machine, toy, public):
    public.toy("10.0a1", requires=["lib"]), public.library("10.0a1")
    machine.moorage("install", "toy", env={"PIP_ALL_RELEASES": ":all:", "PIP_ONLY_FINAL": "lib"})
    assert packages(machine.active("toy")) == ["lib-9.0", "toy-10.0a1"]


def test_a_setting_that_cannot_be_honoured_is_named_once(machine, public):
    of_pip = configure(machine, "pip", "[global]\nprefer-binary = yes\nprogress-bar = off")
    of_uv = configure(machine, "uv", "of-tomorrow = 1")
    said = machine.moorage("install", "toy").stderr
    assert said.count(f"prefer-binary, from {of_pip}, does not apply") == 1
    assert said.count(f"`of-tomorrow` in `{of_uv}`") == 1
    assert "progress-bar" not in said


@pytest.mark.parametrize("form", ["folder", "sdist", "sdist's URL", "git"])
@pytest.mark.parametrize("setting", ["no-build = true", 'no-build-package = ["app"]'])
def test_uvs_no_build_holds_for_every_source(machine, shop, public, git, form, setting):
    source = shop.folder(machine.root / "app", "app", "1.0", "own")
    if "sdist" in form:
        source = shop.sdist(public.folder, "app", "1.0", "own")
    source = {"sdist's URL": f"{public.url}/{source.name}"}.get(form, source)
    source = shop.commit(source) if form == "git" else source
    configure(machine, "uv", setting)
    for arguments in [source], ["toy", "--with", source]:
        assert "settings forbid" in machine.moorage("install", *arguments, status=1).stderr
    assert not shop.builds()


@pytest.mark.system
@pytest.mark.parametrize("who", ["the app", "a dependency"])
def test_an_upper_bound_on_python(machine, toy, public, who):
    bound = {"metadata": "Requires-Python: >=3.7, <3.10\n"}
    machine.moorage("install", "toy")
    public.library("10.0", **bound)
    (
        public.library("1.0", "newer"),
        public.library("2.0", "newer", metadata="Requires-Python: >=3.11\n"),
    )
    needs = ["newer"] if who == "the app" else ["newer", "lib>=10"]
    public.toy("10.0", requires=needs, **(bound if who == "the app" else {}))
    machine.env["PATH"] += os.pathsep + str(system.older_python().parent)
    refused = machine.moorage("update", "toy", status=1)
    assert "needs Python <3.10,>=3.7" in refused.stderr and toy.installed == ["9.0"]
    assert "9.0 -> 10.0" in follow(machine, refused, "--python").stdout
    machine.moorage("uninstall", "toy")
    machine.moorage("install", "toy", "--python", BASE_PYTHON, status=1)
    assert "is needed, so" in machine.moorage("install", "toy").stderr
    assert toy.run("print(sys.version_info[1])").stdout == "9\n"


@pytest.mark.system
def test_uvs_python_counts_for_a_new_app(machine, toy, public):
    machine.moorage("install", "toy", env={"UV_PYTHON": system.older_python()})
    machine.moorage("update", "toy", env={"UV_PYTHON": BASE_PYTHON})
    assert toy.run("print(sys.version_info[1])").stdout == "9\n"


@pytest.mark.slow
def test_a_pre_release_follows_its_line_and_no_other(machine, toy, public):
    public.toy("10.0rc1", requires=["lib"])
    machine.moorage("install", "toy==10.0rc1")
    public.toy("11.0a1"), public.library("10.0a1")
    assert machine.moorage("update", "toy").stdout == "toy 10.0rc1 is up to date\n"
    public.toy("10.0rc2", requires=["lib"])
    assert "10.0rc1 -> 10.0rc2" in machine.moorage("update", "toy", "--check").stdout
    machine.moorage("update", "toy")
    assert packages(machine.active("toy")) == ["lib-9.0", "toy-10.0rc2"]
    for version in "10.0", "10.1":
        public.toy(version)
        machine.moorage("update", "toy")
        assert toy.version() == version
