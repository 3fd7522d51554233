"""The HTTP client for packages. It follows the user's proxy, certificate and login settings."""

import base64
import threading

import httpx

from moorage_versions.base import credentials, urls
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.network import Network
from moorage_versions.base.transport import Routes

STALL_SECONDS = 30  # there is no limit on a download's total time


def client(network: Network, logins: Indexes) -> httpx.Client:
    """A server that refuses a request is offered the user's login for it."""
    return httpx.Client(
        transport=_Logins(Routes(network), logins),
        trust_env=False,
        timeout=network.timeout or STALL_SECONDS,
        # Nothing about this machine, and no compression that could outgrow a signed size.
        headers={"User-Agent": "moorage", "Accept-Encoding": "identity"},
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
