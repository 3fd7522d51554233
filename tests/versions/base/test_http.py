"""A release repository is reached with the same network settings as an index."""

import pytest

from moorage_versions.base.network import Network
from support import networks, servers
from support.networks import PASSWORD, configure


@pytest.fixture
def folder(machine, toy, publisher):
    wheel = toy.wheel("1.0")
    publisher.once("toy 1.0", lambda: publisher.publish(wheel))
    networks.clear_settings(machine)
    return publisher.folder


@pytest.mark.parametrize("setting", ["ALL_PROXY", "http_proxy", "PIP_PROXY", "uv.toml"])
@pytest.mark.slow
def test_a_socks_proxy(machine, toy, folder, setting):
    with servers.Files(folder) as server, networks.Socks(server) as proxy:
        if setting == "uv.toml":
            configure(machine, "uv", f'http-proxy = "{proxy.url}"')
        # Nothing listens there, so only the proxy can reach the repository.
        env = {setting: proxy.url, "NO_PROXY": "fd00::/8,.corp.test,[::1]:80"}
        machine.moorage("install", servers.closed_port_url(), env=env)
    assert toy.version() == "1.0"


def test_an_index_through_the_same_proxy(machine, toy):
    networks.clear_settings(machine)
    with networks.Index(toy.wheel("1.0").parent) as server, networks.Socks(server) as proxy:
        index = f"{servers.closed_port_url()}/simple"
        machine.moorage("install", "toy", "--default-index", index, env={"PIP_PROXY": proxy.url})
    assert toy.version() == "1.0"


def test_a_proxy_that_cannot_be_used_matters_only_where_it_applies(machine, toy, folder):
    with servers.Files(folder) as server:
        machine.env["ALL_PROXY"] = f"socks4://me:{PASSWORD}@127.0.0.1:1"
        said = machine.moorage("install", server.url, status=1).stderr
        assert "cannot use the proxy socks4://127.0.0.1:1" in said and PASSWORD not in said
        machine.moorage("install", server.url, env={"NO_PROXY": "fd00::/8, 127.0.0.0/8"})


@pytest.mark.parametrize(
    "setting", ["PIP_TRUSTED_HOST", "UV_INSECURE_HOST", "uv.toml", "SSL_CERT_DIR"]
)
def test_a_server_whose_authority_the_system_does_not_know(machine, toy, folder, setting):
    authority, _ = servers.private_authority(machine.work)
    with servers.Files(folder, authority) as server:
        elsewhere = {"UV_INSECURE_HOST": "127.0.0.1:1 other.test"}
        assert (
            "not trusted" in machine.moorage("install", server.url, env=elsewhere, status=1).stderr
        )
        if setting == "uv.toml":
            configure(machine, "uv", f'allow-insecure-host = ["{server.url}"]')
        value = machine.work if setting == "SSL_CERT_DIR" else "127.0.0.1"
        machine.moorage("install", server.url, env={setting: value})
    assert toy.version() == "1.0"


@pytest.mark.parametrize("setting", ["SSL_CLIENT_CERT", "PIP_CLIENT_CERT"])
def test_a_client_certificate(machine, toy, folder, setting):
    authority, trust = servers.private_authority(machine.root)
    machine.env["PIP_CERT"] = str(trust)
    with networks.Index(folder, authority) as server:
        client = server.require_client_certificate(authority, machine.root)
        said = machine.moorage("install", server.url, env={setting: trust}, status=1).stderr
        assert "a certificate and its key" in said
        machine.moorage("install", server.url, env={setting: client})
    assert toy.version() == "1.0"


@pytest.mark.parametrize("store", ["url", "netrc", "keyring", "index"])
def test_a_login(machine, toy, folder, store):
    with servers.Files(folder, password=PASSWORD) as server:
        assert "wants a login" in machine.moorage("install", server.url, status=1).stderr
        user = {"url": f"user:{PASSWORD}@", "keyring": "user@"}.get(store, "")
        if store == "netrc":
            (machine.user / ".netrc").write_text(
                f"machine 127.0.0.1 login user password {PASSWORD}"
            )
        elif store == "keyring":
            networks.add_keyring(machine)
            machine.env["PIP_KEYRING_PROVIDER"] = "subprocess"
        elif store == "index":
            machine.env |= {"UV_INDEX": f"corp={server.url}/simple"}
            machine.env |= {"UV_INDEX_CORP_USERNAME": "user", "UV_INDEX_CORP_PASSWORD": PASSWORD}
        machine.moorage("install", server.url.replace("://", f"://{user}"))
    assert toy.version() == "1.0"
    assert not networks.readable_with(PASSWORD, machine.home)


def test_an_indexs_login_goes_to_no_other_server(machine, folder):
    with servers.Files(folder, password=PASSWORD) as server:
        other = servers.closed_port_url().replace("://", f"://user:{PASSWORD}@")
        done = machine.moorage("install", server.url, env={"UV_INDEX": other}, status=1)
    assert "wants a login" in done.stderr


@pytest.mark.parametrize(
    ("entry", "url", "is_direct"),
    [
        ("*", "https://a.test", True),
        ("a.test", "https://b.a.test", True),
        (".A.test", "https://a.test", True),
        ("a.test", "https://ba.test", False),
        ("a.test:8443", "https://a.test:8443", True),
        ("a.test:8443", "https://a.test", False),
        ("fd00::/8", "https://[fd12::1]", True),
        ("fd00::/8", "https://10.0.0.1", False),
        ("fd00::443", "https://[fd00::443]", True),
        ("[::1]:443", "https://[::1]", True),
        ("10.0.0.0/8", "https://10.1.2.3", True),
        ("<local>", "https://a.test", False),
    ],
)
def test_which_hosts_no_proxy_exempts(entry, url, is_direct):
    network = Network({"https": "http://proxy.test"}, [entry], [], "", [], False, None)
    assert (network.proxy_for(url) is None) == is_direct
