"""A publisher's private keys: PEM files in a folder that is never served, or CI secrets."""

import base64
import importlib.util
import re
from pathlib import Path

from securesystemslib.signer import CryptoSigner, Key

from moorage_versions.base import secret_keys
from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.messages import Failure

# Each key and the TUF roles that it signs for. `refresh` needs only the last.
ROLES = {"root": ["root"], "targets": ["targets"], "online": ["snapshot", "timestamp"]}


class Keys:
    def __init__(self, folder: Path, served: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if self.folder.is_relative_to(served.resolve()):
            raise Failure(
                f"{folder} is inside the folder that is served, where anyone could read a key",
                "name a folder elsewhere with --keys",
            )

    def save(self, name: str, signer: CryptoSigner) -> None:
        make_folder(self.folder, 0o700)
        replace_file(self.path(name, signer.public_key), signer.private_bytes, 0o600)

    def path(self, name: str, key: Key) -> Path:
        return self.folder / f"{name}-{key.keyid[:12]}.pem"

    def find(self, name: str, key: Key) -> CryptoSigner | None:
        """None if neither its variable nor its file holds that key."""
        require_cryptography()
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        if (signer := _from_variable(name)) and signer.public_key == key:
            return signer
        try:
            signer = CryptoSigner(load_pem_private_key(self.path(name, key).read_bytes(), None))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return signer if signer.public_key == key else None


def require_cryptography() -> None:
    """Verifying does without it, so the core does not have it."""
    if not importlib.util.find_spec("cryptography"):
        raise Failure(
            "signing needs the package cryptography, which this Moorage does not have",
            "add it:  moorage update --with cryptography",
        )


def variable(name: str) -> str:
    return secret_keys.PREFIX + name.upper()


def trouble_with_variable(name: str) -> str:
    """For a key that was not found. It never quotes the value."""
    if (text := secret_keys.take().get(variable(name))) is None:
        return ""
    if not text.strip():
        return f"{variable(name)} is empty"
    return (
        f"{variable(name)} holds {'another key' if _from_variable(name) else 'no unencrypted PEM'}"
    )


def _from_variable(name: str) -> CryptoSigner | None:
    """CI systems join a secret's lines, escape them, or want the whole file in base64."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    text = secret_keys.take().get(variable(name), "")
    try:
        if "-----" not in text:
            text = base64.b64decode(text).decode()
        body = re.sub(r"-----[A-Z ]+-----|\\[nr]", "", text)
        return CryptoSigner(load_der_private_key(base64.b64decode(body), None))
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
