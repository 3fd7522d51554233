"""A publisher's private keys: PEM files in a folder that is never served."""

from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from securesystemslib.signer import CryptoSigner, Key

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
        path = self.path(name, key)
        if not path.exists():
            return None
        try:
            signer = CryptoSigner(load_pem_private_key(path.read_bytes(), None))
        except (ValueError, TypeError):
            raise Failure(f"{path} is not an unencrypted PEM key", "restore it") from None
        if signer.public_key != key:
            raise Failure(f"{path} is not the {name} key that the repository names", "restore it")
        return signer

    def require(self, name: str, key: Key) -> CryptoSigner:
        if signer := self.find(name, key):
            return signer
        raise Failure(
            f"this needs the {name} key, and {self.path(name, key)} does not exist",
            "name its folder with --keys",
            *[f"if it is lost:  moorage release rotate FOLDER --key {name}"] * (name != "root"),
        )
