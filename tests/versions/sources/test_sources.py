"""Each kind of source, and the user's index, proxy and certificate settings."""

import pytest

from moorage_versions.sources.spec import Request, Source, parse
from support import servers

# A build backend that needs nothing from an index.
BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    (wheel,) = [name for name in os.listdir() if name.endswith(".whl")]
    shutil.copy(wheel, folder)
    return wheel
"""


def project(toy, folder, version, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.whl"):
        old.unlink()
    wheel = toy.wheel(version, **options)
    wheel.rename(folder / wheel.name)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("llm", Request(Source("index", "llm"), None, "llm")),
        (" black[d] == 26.1 ", Request(Source("index", "black", ("d",)), "26.1", "black")),
        ("black==26.*", Request(Source("index", "black", range="==26.*"), None, "black")),
        ("/a b/x.whl[b,a]", Request(Source("wheel", "/a b/x.whl", ("a", "b")))),
        ("file:///a%20b", Request(Source("folder", "/a b"))),
        ("git+ssh://git@host/a.git@v1", Request(Source("git", "ssh://git@host/a.git", ref="v1"))),
        ("git@host:a/b.git", Request(Source("git", "git@host:a/b.git"))),
        ("https://host/a.git@fix/it", Request(Source("git", "https://host/a.git", ref="fix/it"))),
        (
            "x[e] @ git+https://host/a#subdirectory=cli",
            Request(Source("git", "https://host/a", ("e",), subdirectory="cli"), None, "x"),
        ),
    ],
)  # fmt: skip
def test_how_a_source_is_read(text, expected):
    assert parse(text) == expected


@pytest.mark.slow
def test_a_folder_is_rebuilt_only_when_it_changes(machine, toy):
    folder = machine.work / "my app"
    project(toy, folder, "1.0")
    machine.moorage("install", ".", cwd=folder)
    assert "up to date" in machine.moorage("update", "toy").stdout
    project(toy, folder, "1.0", at_start="print('edited')")
    assert "a new build with changes in toy" in machine.moorage("update", "toy").stdout
    assert machine.run("toy").stdout == "edited\ntoy 1.0\n"


def test_a_git_url_follows_its_branch_and_finds_versions_among_its_tags(machine, toy, git):
    repository = machine.root / "repository"

    def commit(version):
        project(toy, repository / "cli", version)
        identity = "git -c user.name=Test -c user.email=test@example.invalid"
        script = f"git init -q; git add -A; {identity} commit -qm {version}; git tag v{version}"
        machine.run("sh", "-ec", script, cwd=repository)

    commit("1.0")
    commit("2.0")
    url = f"git+{repository.as_uri()}"
    machine.moorage("install", f"{url}#subdirectory=cli")
    commit("3.0")
    assert "2.0 -> 3.0" in machine.moorage("update", "toy").stdout
    machine.moorage("install", "toy==1.0")
    assert (toy.version(), toy.version("+1.0")) == ("3.0", "1.0")
    assert "git says" in machine.moorage("install", f"{url}@nowhere", status=1).stderr


def test_a_wheels_url(machine, toy, index):
    machine.moorage("install", f"{index.url}/{toy.wheel('1.0').name}")
    assert toy.version() == "1.0"
    assert "sha256" in (machine.active("toy") / "pylock.toml").read_text()


@pytest.mark.parametrize("where", ["PIP_INDEX_URL", "pip/pip.conf", "uv/uv.toml"])
def test_the_users_index_and_its_password_apply_and_a_projects_do_not(machine, toy, where):
    toy.wheel("1.0")
    (machine.work / "uv.toml").write_text(f'index-url = "{servers.closed_port_url()}"')
    with servers.Files(toy.wheels, password="hunter2") as server:
        url = server.url.replace("://", "://user:hunter2@") + "/simple"
        settings = {
            "pip/pip.conf": f"\ufeff[global]\r\nindex_url = {url}\r\nextra-index-url =\r\n",
            "uv/uv.toml": f'[[index]]\nurl = "{url}"\ndefault = true\n',
        }
        if where in settings:
            (machine.user / ".config" / where).parent.mkdir(parents=True)
            (machine.user / ".config" / where).write_text(settings[where])
        else:
            machine.env[where] = url
        done = machine.moorage("install", "toy")
    assert toy.version() == "1.0"
    lock = (machine.active("toy") / "pylock.toml").read_text()
    assert "hunter2" not in done.stdout + done.stderr + lock


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"])
@pytest.mark.slow
def test_a_proxy_and_a_private_authority_serve_the_check_and_the_download(machine, toy, variable):
    wheel = toy.wheel("1.0")
    authority, trust = servers.private_authority(machine.root)
    with servers.Files(toy.wheels, authority) as server, servers.Proxy(server) as proxy:
        # Nothing listens there, so only the proxy can reach this index.
        url = servers.closed_port_url().replace("http", "https")
        machine.env |= {"UV_DEFAULT_INDEX": f"{url}/simple", "HTTPS_PROXY": proxy.url}
        machine.env |= {"UV_HTTP_RETRIES": "0", "PIP_CONFIG_FILE": "/dev/null"}
        for name in "SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NO_PROXY", "no_proxy":
            machine.env.pop(name, None)
        assert "not trusted" in machine.moorage("install", "toy", status=1).stderr
        machine.moorage("install", "toy", env={variable: trust})
    assert {"/simple/toy/", f"/{wheel.name}"} <= set(server.requests)
    assert toy.version() == "1.0"


@pytest.mark.slow
def test_a_dependency_with_no_wheel_is_built_also_after_the_cache_dropped_it(machine, toy):
    project(toy, machine.root / "plain-1.0", "1.0", name="plain")
    (machine.root / "plain-1.0/PKG-INFO").write_text(
        "Metadata-Version: 2.2\nName: plain\nVersion: 1.0\n"
    )
    (links := machine.root / "links").mkdir()
    machine.run("tar", "czf", links / "plain-1.0.tar.gz", "plain-1.0", cwd=machine.root)
    machine.env |= {"PIP_FIND_LINKS": str(links), "PIP_NO_INDEX": "1"}
    for _ in range(2):
        toy.install("1.0", requires=["plain"])
        assert "plain-1.0.tar.gz" in (machine.active("toy") / "pylock.toml").read_text()
        machine.moorage("uninstall", "toy")
