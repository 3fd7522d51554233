"""The HTTP client for packages. It follows the user's proxy, certificate and login settings."""

import base64
import threading
from collections.abc import Mapping

import httpx

from moorage_versions.base import credentials, network_settings, urls
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.network import Network
from moorage_versions.base.transport import Routes


def client(
    *,
    timeout: float | httpx.Timeout,
    headers: Mapping[str, str],
    network: Network | None = None,
    logins: Indexes | None = None,
) -> httpx.Client:
    """With `logins`, a server that refuses a request is offered the user's login for it."""
    transport: httpx.BaseTransport = Routes(network or network_settings.read())
    return httpx.Client(
        transport=transport if logins is None else _Logins(transport, logins),
        trust_env=False,
        timeout=timeout,
        headers=headers,
        follow_redirects=True,
    )


class _Logins(httpx.BaseTransport):
    def __init__(self, inner: httpx.BaseTransport, indexes: Indexes) -> None:
        self._inner, self._indexes = inner, indexes
        self._known: dict[object, urls.Login | None] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.password:
            return self._inner.handle_request(request)
        url, user = str(request.url), request.url.username
        key = urls.server_of(url), user
        sent = self._known.get(key)
        response = self._send(request, sent)
        # Some servers hide what is private behind a 404.
        if sent or response.status_code not in (401, 403, 404):
            return response
        with self._lock:
            if key not in self._known:
                if login := credentials.on_file(url, user, self._indexes):
                    self._known[key] = login
                elif response.status_code != 404:
                    self._known[key] = credentials.in_keyring(url, user, self._indexes)
        if not (login := self._known.get(key)):
            return response
        response.close()
        return self._send(request, login)

    def close(self) -> None:
        self._inner.close()

    def _send(self, request: httpx.Request, login: urls.Login | None) -> httpx.Response:
        if login:
            encoded = base64.b64encode(":".join(login).encode()).decode()
            request.headers["Authorization"] = f"Basic {encoded}"
        return self._inner.handle_request(request)
