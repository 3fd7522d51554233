"""Who gets in. Whoever does can run commands, and any page or local user can reach loopback.

The token travels in a header, never a cookie: a browser would send a cookie to every other server
on this machine, whatever its port.

Once the server has ended, another user can listen on its port and catch what is sent there. So a
token is good for one run of the server. To outlast a restart, a browser holds a key that it never
sends. With that it checks the server, and then works out its token for the new run.
"""

import hmac
import re
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from moorage_runtime.profile import Profile
from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure

MAX_BODY = 4 << 20
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
# Any port, so that `ssh -L` works. No name that DNS could point here.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")


HELLO, PAIRING = "/api/hello", "/api/pairing"


class Keys(NamedTuple):
    token: str  # In the link.
    for_browsers: str  # It lasts, and is this port's alone, so it is of no use to pass a proof on.

    def hello(self, nonce: str) -> dict[str, str]:
        return {
            "run": self._run,
            "proof": _signed(self.for_browsers, f"server {self._run} {nonce}"),
        }

    def admits(self, path: str, given: str) -> bool:
        """Only the link's token gets the key that lasts."""
        of_a_browser = [_signed(self.for_browsers, f"browser {self._run}")] * (path != PAIRING)
        tokens = self.token, *of_a_browser
        return any(hmac.compare_digest(given.encode(), token.encode()) for token in tokens)

    @property
    def _run(self) -> str:
        return _signed(self.token, "run")


def keys_for(profile: Profile, port: int, token: str | None) -> Keys:
    """`token` is that of a server which has handed over its port with no gap."""
    make_folder(profile.serve_folder, 0o700)
    path = profile.serve_folder / "secret"
    with locked(profile.serve_folder / ".lock"):
        if not path.exists():
            replace_file(path, f"{secrets.token_urlsafe(32)}\n".encode(), 0o600)
    secret = path.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[A-Za-z0-9_-]{32,200}", secret):
        raise Failure(f"{path} holds no secret", "delete it, and a new one is made")
    publish_token(profile, token := token or secrets.token_urlsafe(32))
    return Keys(token, _signed(secret, f"port {port}"))


def publish_token(profile: Profile, token: str) -> None:
    """For the user's own scripts."""
    replace_file(profile.serve_folder / "token", f"{token}\n".encode(), 0o600)


def refusal(path: str, headers: Mapping[str, str], keys: Keys) -> tuple[int, str] | None:
    """The status and the reason. The page's own files hold no data, and need no token."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):
        return 403, "this server answers only as 127.0.0.1 or localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "requests from other sites are refused"
    if path in ("/", HELLO) or path.startswith("/assets/"):
        return None
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not keys.admits(path, given):
        return 401, "the token is missing or wrong; it is in the link that `moorage serve` prints"
    return None


def _signed(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(errors="replace"), "sha256").hexdigest()
