"""The keys that a URL may hold: in its login, its query or, on an index, its path."""

import itertools
import os
import re
from urllib.parse import unquote, urlsplit

from moorage_versions.base.messages import Failure

Login = tuple[str, str]

VEIL = "****"
# The public index files everything under its hash in this way, and so do its mirrors.
PUBLIC_LAYOUT = r"/packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}"
_FILE = r"/[^/]+\.(?:whl|tar\.gz|tgz|zip|tar\.bz2|tar\.xz|tar)(?:\.metadata)?"
_URL = re.compile(r"""(?<!git\+)\b(https?://[^/\s`'"]+)(/[^\s?#`'"]*[^\s?#`'").,:])""")


def bare(url: str) -> str:
    """Without a login or a last slash, so that it can be compared and shown."""
    return re.sub(r"^([\w+]+://)[^/]*@", r"\1", url).rstrip("/")


def public(url: str) -> str:
    """Without a login, a query or a fragment. An ssh address keeps its user, which is no secret."""
    if not url.startswith(("http:", "https:")):
        return re.sub(r"^([\w+]+://[^/:@]*):[^/]*@", r"\1@", url)
    return re.split("[?#]", bare(url))[0]


def path_of(url: str) -> str:
    """Of a `file:` URL."""
    parts = urlsplit(url)
    if os.sep == "/":  # urllib.request would load ssl
        return unquote(parts.path, errors="surrogateescape")
    from urllib.request import url2pathname

    is_remote = parts.netloc not in ("", "localhost")
    return url2pathname(f"//{parts.netloc}{parts.path}" if is_remote else parts.path)


def login_of(url: str) -> Login | None:
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return unquote(parts.username), unquote(parts.password or "")


def server_of(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (80, 443)[parts.scheme == "https"]


def shared_parts(first: str, second: str) -> int:
    """How many of their leading parts two URLs or paths have in common."""
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def masked(text: str) -> str:
    """Hide each URL's login and query, and the path of an index or of a package's file."""
    text = re.sub(r"\b((?:https?|socks\w+)://)[^/\s]*@", rf"\1{VEIL}@", text)
    text = re.sub(r"""(\bhttps?://[^\s?]*\?)[^\s)`'"]+""", rf"\1{VEIL}", text)
    text = re.sub(r"-index[= ]\S+", lambda option: _URL.sub(_veil, option[0]), text)
    return _URL.sub(lambda url: _veil(url) if re.search(f"{_FILE}$", url[2]) else url[0], text)


def veiled(text: str) -> str:
    """For a text in which any URL may be an index's."""
    return _URL.sub(_veil, masked(text))


def _veil(url: re.Match[str]) -> str:
    """A file's name stays, and so do the paths that the public index has."""
    parts = re.fullmatch(f"(.*?)({_FILE})?", url[2])
    assert parts
    is_public = re.fullmatch(rf"(/simple(/[\w.-]+)?|{PUBLIC_LAYOUT})?/?", parts[1])
    return url[0] if is_public else f"{url[1]}/{VEIL}{parts[2] or ''}"


def require_readable(url: str, what: str) -> str:
    """The error never shows the URL, since nobody can tell which part of it is the password."""
    try:
        server_of(url)
    except ValueError:
        raise Failure(
            f"{what} is not a valid URL",
            "check its host and port; in a password, write / as %2F, # as %23 and ? as %3F",
        ) from None
    return url
