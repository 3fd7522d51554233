"""The files that are known by their names to hold secrets. Reading one needs permission."""

import glob
import os
from collections.abc import Sequence
from fnmatch import translate

from moorage_versions.base.home import Home

_NAMES = (
    *("*.env", ".env.*", ".env-*", ".envrc", ".dev.vars", "*.tfvars", "*.tfstate"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials"),
    *("credentials", "*credentials.json", "*credentials.toml", ".vault-token"),
    *(".secrets", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    *(".ssh/*", ".aws/*", ".gnupg/*", ".kube/config", ".docker/config.json", "gh/hosts.yml"),
)
_MADE_TO_BE_SHARED = r"(?!.*[.-](example|sample|template|dist|pub)\Z)"


def folded(path: str) -> str:
    """As it is compared: some systems ignore case, and Windows has two separators."""
    return path.replace(os.sep, "/").casefold()


def globs(home: Home) -> list[str]:
    """For folded, absolute paths."""
    root, config = (glob.escape(os.path.realpath(x)) for x in (home.root, home.config_file))
    own = [
        config,
        f"{root}/serve/*",
        f"{root}/profiles/*/config.toml",
        f"{root}/profiles/*/serve/*",
    ]
    return [f"*/{name}" for name in _NAMES] + [*map(folded, own)]


def expression(secret: Sequence[str], denied: Sequence[str] = ()) -> str:
    """One regular expression for both lists of globs."""
    choices = [_MADE_TO_BE_SHARED + translate(x) for x in secret] + [*map(translate, denied)]
    return "|".join(choices) or "(?!)"
