"""Proxies and certificates, and what the environment says of them."""

import contextlib
import ipaddress
import os
from typing import NamedTuple
from urllib.parse import urlsplit

from moorage_versions.base import urls
from moorage_versions.base.messages import notice_once

_BUNDLE_VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]
_LOOPBACK = ["localhost", "127.0.0.0/8", "::1"]


class Network(NamedTuple):
    proxies: dict[str, str]  # for "http" and "https"
    no_proxy: list[str]
    authorities: list[str]  # files and folders; with none, the system's store
    client_certificate: str
    insecure_hosts: list[str]
    offline: bool
    timeout: int | None  # seconds of silence

    def proxy_for(self, url: str) -> str | None:
        scheme, host, port = urls.server_of(url)
        if any(_is_exempt(host, port, entry) for entry in self.no_proxy):
            return None
        return self.proxies.get(scheme)

    def is_insecure(self, url: str) -> bool:
        """Whether the user has said that this server's certificate is not to be checked."""
        scheme, host, port = urls.server_of(url)
        for entry in self.insecure_hosts:
            with contextlib.suppress(ValueError):
                named = urlsplit(entry if "://" in entry else f"//{entry}")
                if entry == "*" or (
                    named.hostname == host
                    and named.scheme in ("", scheme)
                    and named.port in (None, port)
                ):
                    return True
        return False


def for_services() -> Network:
    """For servers that get a key. What the user has told pip or uv does not count for those."""
    named = {x: variable(f"{x}_proxy") or variable("all_proxy") for x in ("http", "https")}
    proxies = {x: url if "://" in url else f"http://{url}" for x, url in named.items() if url}
    no_proxy = [*_LOOPBACK, *variable("no_proxy").replace(",", " ").split()]
    client = existing(os.getenv("SSL_CLIENT_CERT", ""), "SSL_CLIENT_CERT")
    return Network(proxies, no_proxy, authorities(), client, [], False, None)


def authorities(of_pip: str = "") -> list[str]:
    # Each tool trusts what was named for it, so all of them count here.
    named = [(os.getenv(name, ""), name) for name in _BUNDLE_VARIABLES]
    named += [(of_pip, "pip's cert")]
    named += [
        (folder, "SSL_CERT_DIR") for folder in os.getenv("SSL_CERT_DIR", "").split(os.pathsep)
    ]
    found = [path for place in named if (path := existing(*place))]
    if found and not (os.getenv("SSL_CERT_FILE") or os.getenv("SSL_CERT_DIR")):
        import ssl

        # pip's own settings add to the system's store, where those two take its place.
        system = ssl.get_default_verify_paths()
        found += filter(None, [system.cafile or system.capath])
    return list(dict.fromkeys(found))


def variable(name: str) -> str:
    return (os.getenv(name.upper()) or os.getenv(name) or "").strip()


def existing(path: str, setting: str) -> str:
    if path and not os.path.exists(path := os.path.abspath(os.path.expanduser(path))):
        notice_once(f"warning: {setting} names {path}, which does not exist")
        return ""
    return path


def _is_exempt(host: str, port: int, entry: str) -> bool:
    """An entry of NO_PROXY is `*`, an address, a network or a domain, perhaps with a port."""
    if entry.count(":") == 1 or "]" in entry:  # else the colons are those of an address
        entry = entry.removesuffix(f":{port}").strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    return entry == "*" or f".{host}".endswith("." + entry.lower().lstrip("*."))
