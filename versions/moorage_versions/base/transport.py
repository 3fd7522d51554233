"""Send each HTTP request directly or through its proxy, and trust the right certificates.

httpx can read those settings by itself, but not as uv and pip do, and it refuses to start over an
entry that it does not know, even one that no request would need.
"""

import os
import ssl
import threading

import httpx

from moorage_versions.base.messages import Failure
from moorage_versions.base.network import Network


class Routes(httpx.BaseTransport):
    """A route is set up when first needed."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._routes: dict[object, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = str(request.url)
        proxy, insecure = self._network.proxy_for(url), self._network.is_insecure(url)
        with self._lock:
            if (key := (request.url.scheme, proxy, insecure)) not in self._routes:
                self._routes[key] = self._route(*key)
        try:
            return self._routes[key].handle_request(request)
        except Exception as error:
            # httpx lets these through, when what answers is no SOCKS proxy.
            if type(error).__module__.startswith("socksio"):
                raise httpx.ProxyError("the proxy does not speak SOCKS5") from error
            raise

    def close(self) -> None:
        for route in self._routes.values():
            route.close()

    def _route(self, scheme: str, proxy: str | None, insecure: bool) -> httpx.HTTPTransport:
        # Loading the authorities takes longer than a whole check over plain HTTP.
        unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context = _tls(self._network, insecure) if scheme == "https" else unused
        if not proxy:
            return httpx.HTTPTransport(context)
        try:
            to_proxy = _tls(self._network, False) if proxy.startswith("https:") else None
            return httpx.HTTPTransport(context, proxy=httpx.Proxy(proxy, ssl_context=to_proxy))
        except (ValueError, httpx.InvalidURL):
            kind, _, address = proxy.partition("://")
            raise Failure(
                f"cannot use the proxy {kind}://{address.rpartition('@')[2]}",
                "name one as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT",
            ) from None


def _tls(network: Network, insecure: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    path = ""
    try:
        if insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif network.authorities:
            for path in network.authorities:
                _trust(context, path)
        else:
            import truststore

            context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if path := network.client_certificate:
            context.load_cert_chain(path, password="")  # never ask for one
    except OSError as error:
        is_own = path == network.client_certificate
        wanted = "a certificate and its key, unencrypted" if is_own else "certificates"
        raise Failure(
            f"cannot use {path}, which your certificate settings name: {error.strerror}",
            f"it must be a PEM file that holds {wanted}",
        ) from None
    return context


def _trust(context: ssl.SSLContext, path: str) -> None:
    if not os.path.isdir(path):
        return context.load_verify_locations(path)
    context.load_verify_locations(capath=path)
    # OpenSSL looks only at files that are named by their hash, and uv reads them all.
    names = os.listdir(path)
    for name in () if any(name.endswith(".0") for name in names) else names:
        try:
            context.load_verify_locations(os.path.join(path, name))
        except OSError:
            continue
    return None
