"""The proxies and certificates for fetching packages, as uv's and pip's settings name them."""

import contextlib
import os

from moorage_versions.base import network, pip_config, uv_config
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.network import Network


def require_online(network: Network, to_fetch: object) -> None:
    if network.offline:
        what = f"cannot fetch {to_fetch}: your settings for uv say offline"
        raise Failure(what, "to go online, run the command with UV_OFFLINE=0", kind=Kind.NETWORK)


def read() -> Network:
    return of(pip_config.read(), uv_config.read())


def of(pip: pip_config.PipConfig, files: list[uv_config.UvFile]) -> Network:
    proxies, uv = {}, [file.keys for file in files]
    for scheme in "http", "https":
        candidates = [getattr(keys, f"{scheme}_proxy") for keys in uv]
        candidates += [
            network.variable(f"{scheme}_proxy"),
            network.variable("all_proxy"),
            pip.get("proxy"),
        ]
        if proxy := next(filter(None, candidates), ""):
            proxies[scheme] = proxy if "://" in proxy else f"http://{proxy}"
    no_proxy = [entry for keys in uv for entry in keys.no_proxy]
    no_proxy += network.variable("no_proxy").replace(",", " ").split()

    authorities = network.authorities(pip.get("cert"))
    client = network.existing(
        os.getenv("SSL_CLIENT_CERT", ""), "SSL_CLIENT_CERT"
    ) or network.existing(pip.get("client-cert"), "pip's client-cert")

    insecure = f"{os.getenv('UV_INSECURE_HOST', '')} {pip.get('trusted-host')}".split()
    insecure += [_host_text(entry) for keys in uv for entry in keys.allow_insecure_host]
    offline = next((keys.offline for keys in uv if keys.offline is not None), False)
    if os.getenv("UV_OFFLINE"):
        offline = pip_config.is_true(os.getenv("UV_OFFLINE"))
    timeout = None
    with contextlib.suppress(ValueError, OverflowError):
        timeout = min(
            max(1, round(float(os.getenv("UV_HTTP_TIMEOUT") or pip.get("timeout")))), 86400
        )
    return Network(proxies, no_proxy, authorities, client, insecure, offline, timeout)


def _host_text(entry: str | dict[str, object]) -> str:
    if isinstance(entry, str):
        return entry
    scheme, port = entry.get("scheme"), entry.get("port")
    return f"{scheme}://" * bool(scheme) + str(entry.get("host")) + f":{port}" * bool(port)
