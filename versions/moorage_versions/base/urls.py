"""The user name and password that a URL may hold."""

import itertools
import re
from urllib.parse import unquote, urlsplit

from moorage_versions.base.messages import Failure

Login = tuple[str, str]


def bare(url: str) -> str:
    """Without a login or a last slash, so that it can be compared and shown."""
    return re.sub(r"^([\w+]+://)[^/]*@", r"\1", url).rstrip("/")


def public(url: str) -> str:
    """Without a login, a query or a fragment. An ssh address keeps its user, which is no secret."""
    if not url.startswith(("http:", "https:")):
        return re.sub(r"^([\w+]+://[^/:@]*):[^/]*@", r"\1@", url)
    return re.split("[?#]", bare(url))[0]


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
    """Hide the login and the query of each URL in `text`. Either may be a key."""
    text = re.sub(r"\b((?:https?|socks\w+)://)[^/\s]*@", r"\1****@", text)
    return re.sub(r"""(\bhttps?://[^\s?]*\?)[^\s)`'"]+""", r"\1****", text)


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
