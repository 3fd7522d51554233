"""Who gets in. Whoever does can run commands, and any page or local user can reach loopback.

The token travels in a header, never a cookie: a browser would send a cookie to every other server
on this machine, whatever its port.
"""

import hmac
import re
import secrets
from collections.abc import Mapping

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


def load_or_create_token(profile: Profile) -> str:
    """It outlasts a restart, so that an open page can catch up."""
    make_folder(profile.serve_folder, 0o700)
    path = profile.serve_folder / "token"
    with locked(profile.serve_folder / ".lock"):
        if not path.exists():
            replace_file(path, f"{secrets.token_urlsafe(32)}\n".encode(), 0o600)
    token = path.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[A-Za-z0-9_-]{32,200}", token):
        raise Failure(f"{path} holds no token", "delete it, and a new one is made")
    return token


def refusal(path: str, headers: Mapping[str, str], token: str) -> tuple[int, str] | None:
    """The status and the reason. The page's own files hold no data, and need no token."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):
        return 403, "this server answers only as 127.0.0.1 or localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "requests from other sites are refused"
    if path == "/" or path.startswith("/assets/"):
        return None
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
        return 401, "the token is missing or wrong; it is in the link that `moorage serve` prints"
    return None
