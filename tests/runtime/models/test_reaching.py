"""Proxies, certificates, keys and headers on the way to a model's server."""

import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from support import networks, system
from support.conversations import AUTO, configure, shell
from support.model_server import ModelServer


@pytest.fixture
def secure(machine):
    networks.clear_settings(machine)
    (authority := trustme.CA()).cert_pem.write_to_path(machine.root / "authority.pem")
    configure(machine, "[model]\nretries = 0\n")
    with ModelServer(authority=authority) as server:
        machine.env |= server.env
        yield server


def test_a_named_authority_counts_on_loopback_too_and_pips_leniency_does_not(machine, secure):
    lenient = {"PIP_TRUSTED_HOST": "127.0.0.1", "UV_INSECURE_HOST": "127.0.0.1"}
    assert "SSL_CERT_FILE" in machine.moorage("-p", "hi", env=lenient, status=1).stderr
    trusting = {"SSL_CERT_FILE": str(machine.root / "authority.pem")}
    assert machine.moorage("-p", "hi", env=trusting).stdout == "You said: hi\n"


@pytest.mark.system
def test_an_authority_in_the_systems_store_counts(machine, secure):
    paths = ssl.get_default_verify_paths()
    mount = 'mount --bind "$0" "$1" && exec "$2" -p hi'
    unshare = *system.in_namespaces("--mount"), "/bin/sh", "-c", mount
    done = machine.run(
        *unshare, machine.root / "authority.pem", paths.openssl_cafile, machine.command("moorage")
    )
    assert done.stdout == "You said: hi\n"


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy(machine, secure, scheme):
    with networks.Socks(secure.listener) as proxy:
        address = f"{scheme}://127.0.0.1:{proxy.server_address[1]}"
        env = {"ALL_PROXY": address, "SSL_CERT_FILE": str(machine.root / "authority.pem")}
        url = f"https://model.test:{urlsplit(secure.url).port}/v1"
        assert machine.moorage("--base-url", url, "-p", "hi", env=env).stdout == "You said: hi\n"


def test_tokens_and_headers_go_to_their_own_server_alone_and_are_never_shown(machine, model):
    headers = '{ X-Team = "shop", X-Gateway-Key = "gateway-key-0123" }'
    configure(machine, f'[model]\nbase_url = "{model.url}"\nheaders = {headers}\n')
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": "a-token-0123456789",
        "ANTHROPIC_CUSTOM_HEADERS": "X-One: 1\nX-Two: a:b",
    }
    model.script(shell(f"env; cat {machine.home}/config.toml"))
    machine.moorage("--api", "anthropic", *AUTO, "-p", "go", env=env)
    wanted = {"authorization": "Bearer a-token-0123456789", "x-team": "shop", "x-two": "a:b"}
    assert wanted.items() <= model.requests[0].headers.items()
    shown = model.requests[1].results[0] + machine.moorage("config", "get").stdout
    assert "a-token" not in shown and "gateway-key" not in shown and "X-Gateway-Key" in shown
    with ModelServer() as other:
        machine.moorage("--api", "anthropic", "--base-url", other.url, "-p", "hi", env=env)
    assert not wanted.keys() & other.requests[0].headers.keys()


def test_azure_gets_its_version_its_header_and_the_newer_name_for_the_limit(machine, model):
    configure(machine, "[models.scripted]\nmax_tokens = 9\n")
    env = {"AZURE_OPENAI_ENDPOINT": model.url, "AZURE_OPENAI_API_KEY": "made-up"}
    machine.moorage(
        "--base-url", f"{model.url}/?api-version=2025-04-01-preview", "-p", "x", env=env
    )
    (request,) = model.requests
    assert request.path == "/v1/chat/completions?api-version=2025-04-01-preview"
    assert (request.headers["api-key"], request.body["max_completion_tokens"]) == ("made-up", 9)
