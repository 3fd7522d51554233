"""Find a login for a server where uv and pip would: in the index settings, netrc or a keyring."""

import netrc
import os
import re
import subprocess
from urllib.parse import urlsplit

from moorage_versions.base import system, urls
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.urls import Login

KEYRING_SECONDS = 120  # it may ask the user to unlock it


def on_file(url: str, user: str, indexes: Indexes) -> Login | None:
    """`user` is the name that the URL itself gives, if any."""
    found = [*_of_indexes(url, indexes), _in_netrc(urls.server_of(url)[1])]
    return next((login for login in found if login and login[1] and user in ("", login[0])), None)


def in_keyring(url: str, user: str, indexes: Indexes) -> Login | None:
    if indexes.keyring != "subprocess" or not (keyring := system.find_program("keyring")):
        return None
    user = user or next((login[0] for login in _of_indexes(url, indexes)), "")
    for service in urls.bare(url), urlsplit(urls.bare(url)).netloc:
        command = [keyring, "get", service, *([user] if user else ["--mode", "creds"])]
        try:
            printed = subprocess.check_output(
                command, stdin=subprocess.DEVNULL, text=True, timeout=KEYRING_SECONDS
            )
        except (OSError, subprocess.SubprocessError):
            continue
        if len(lines := [user] * bool(user) + printed.splitlines()) >= 2:
            return lines[0], lines[1]
    return None


def _of_indexes(url: str, indexes: Indexes) -> list[Login]:
    """Of those on the same server, beginning with the one whose address is most like `url`."""
    same = [index for index in indexes.all if urls.server_of(index.url) == urls.server_of(url)]
    same.sort(key=lambda index: -urls.shared_parts(urls.bare(index.url), urls.bare(url)))
    logins = []
    for index in same:
        prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', index.name.upper())}_"
        named = os.getenv(prefix + "USERNAME", ""), os.getenv(prefix + "PASSWORD", "")
        if login := named if index.name and any(named) else urls.login_of(index.url):
            logins.append(login)
    return logins


def _in_netrc(host: str) -> Login | None:
    try:
        entry = netrc.netrc(os.path.expanduser(os.getenv("NETRC") or "~/.netrc")).authenticators(
            host
        )
    except (OSError, ValueError, netrc.NetrcParseError):
        return None
    return (entry[0], entry[2]) if entry else None
