"""The publisher's side of a repository: read it, sign it, and change it while clients read.

Files are only ever added, and each before anything that names it. Replacing `timestamp.json`
comes last, and is the one step that makes a change visible.
"""

import contextlib
import datetime
import hashlib
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from securesystemslib.signer import CryptoSigner, Key
from tuf.api.exceptions import RepositoryError, UnsignedMetadataError
from tuf.api.metadata import (
    Metadata,
    MetaFile,
    Root,
    Signed,
    Snapshot,
    TargetFile,
    Targets,
    Timestamp,
)

from moorage_versions.base import system
from moorage_versions.base.files import flush, make_folder, replace_file, replacing
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.publish.keys import ROLES, Keys, trouble_with_variable, variable
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Channels
from moorage_versions.store import cache

Document = TypeVar("Document")
Role = TypeVar("Role", Root, Targets, Snapshot, Timestamp)

ROOT_DAYS, TARGETS_DAYS, TIMESTAMP_DAYS = 3650, 365, 7


def in_days(days: float) -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)


def signed(payload: Signed, signers: Sequence[CryptoSigner]) -> bytes:
    metadata = Metadata(payload)  # type: ignore[type-var]
    for signer in {signer.public_key.keyid: signer for signer in signers}.values():
        metadata.sign(signer, append=True)
    return metadata.to_bytes()


def default_keys(home: Home, fingerprint: str) -> Path:
    return home.config_file.parent / "release-keys" / fingerprint[:16]


def command(verb: str, path: Path, keys: Path | None, *arguments: str) -> str:
    """For advice, which works when it is pasted."""
    options = ["--keys", str(keys.expanduser().absolute())] if keys else []
    return shlex.join(["moorage", "release", verb, str(path.absolute()), *arguments, *options])


@contextlib.contextmanager
def opened(home: Home, path: Path, keys: Path | None) -> Iterator["Folder"]:
    """One publisher at a time."""
    if not (path / "metadata/1.root.json").exists():
        raise Failure(
            f"{path} is not a release repository", f"make one:  {command('init', path, keys)}"
        )
    descriptor = os.open(path, os.O_RDONLY)
    try:
        system.flock(descriptor, wait=True)
        yield Folder(home, path, keys)
    except (RepositoryError, msgspec.DecodeError) as error:
        raise Failure(
            f"{path} was changed by something else: {error}",
            "restore it from a copy that you trust",
        ) from None
    finally:
        os.close(descriptor)


class Folder:
    """What it reads is verified first, so that nothing planted here is ever signed."""

    def __init__(self, home: Home, path: Path, keys: Path | None) -> None:
        self.path, self._given_keys = path, keys
        self.fingerprint = cache.digest(path / "metadata/1.root.json")
        self.keys = Keys(keys or default_keys(home, self.fingerprint), path)
        self.root = self._load("1.root.json", Root)
        while (path / "metadata" / (name := f"{self.root.version + 1}.root.json")).exists():
            self.root = self._load(name, Root, self.root)
        # A rotation keeps its root here until all else is signed with the new keys.
        self.next_root = self.keys.folder / f"next-{self.fingerprint[:12]}-{name}"
        try:
            self._load_roles()
        except UnsignedMetadataError:
            if not self.next_root.exists():
                raise
            self.root = self._load(self.next_root, Root, self.root)
            self._load_roles()
            self.finish_rotation()

    def finish_rotation(self) -> None:
        self.write(f"metadata/{self.root.version}.root.json", self.next_root.read_bytes())
        self.next_root.unlink()

    def _load_roles(self) -> None:
        self.timestamp = self._load("timestamp.json", Timestamp, self.root)
        version = self.timestamp.snapshot_meta.version
        self.snapshot = self._load(f"{version}.snapshot.json", Snapshot, self.root)
        version = self.snapshot.meta["targets.json"].version
        self.targets = self._load(f"{version}.targets.json", Targets, self.root)

    def key(self, name: str) -> Key:
        (keyid,) = self.root.roles[ROLES[name][0]].keyids
        return self.root.keys[keyid]

    def command(self, verb: str, *arguments: str) -> str:
        return command(verb, self.path, self._given_keys, *arguments)

    def find_signer(self, name: str) -> CryptoSigner | None:
        return self.keys.find(name, self.key(name))

    def signer(self, name: str, replacing: Sequence[str] = ()) -> CryptoSigner:
        """`replacing` names the keys that the command at hand was to replace."""
        if signer := self.find_signer(name):
            return signer
        path = self.keys.path(name, self.key(name))
        if wrong := trouble_with_variable(name):
            raise Failure(
                f"this needs the {name} key, and {wrong}", f"give it the content of {path.name}"
            )
        if path.exists():
            trouble, advice = "does not hold it as an unencrypted PEM", ["restore that file"]
        else:
            trouble, advice = (
                "does not exist",
                [f"name its folder with --keys, or put it in {variable(name)}"],
            )
        if name != "root":
            # New targets need the online key's signature, so a lost one goes in the same step.
            lost = dict.fromkeys([*replacing, name, *["online"] * (not self.find_signer("online"))])
            rotate = self.command("rotate", *(word for key in lost for word in ("--key", key)))
            first = "" if self.find_signer("root") else "put the root key in that folder, and "
            advice.append(f"if it is lost, {first}replace it:  {rotate}")
        raise Failure(f"this needs the {name} key, and {path} {trouble}", *advice)

    @property
    def channels_path(self) -> str:
        target = self.targets.targets.get(documents.CHANNELS)
        return f"targets/{target.hashes['sha256']}.{target.path}" if target else ""

    def channels(self) -> Channels | None:
        if not self.channels_path:
            return None
        content = (self.path / self.channels_path).read_bytes()
        self.targets.targets[documents.CHANNELS].verify_length_and_hashes(content)
        return msgspec.json.decode(content, type=Channels)

    def read(self, blob: Blob, kind: type[Document]) -> Document:
        content = (self.path / blob.path).read_bytes()
        TargetFile(blob.size, {"sha256": blob.sha256}, blob.path).verify_length_and_hashes(content)
        return msgspec.json.decode(content, type=kind)

    def add(self, name: str, document: object) -> Blob:
        content = msgspec.json.encode(document, order="sorted")
        blob = Blob(name, hashlib.sha256(content).hexdigest(), len(content))
        if not (path := self.path / blob.path).exists() or path.read_bytes() != content:
            self.write(blob.path, content)
        return blob

    def add_wheel(self, wheel: Path) -> Blob:
        """By its hash, so a wheel is stored once for all releases."""
        blob = Blob(wheel.name, cache.digest(wheel), wheel.stat().st_size)
        target = self.path / blob.path
        if not target.exists() or cache.digest(target) != blob.sha256:
            make_folder(target.parent)
            with replacing(target) as copy:
                flush(shutil.copyfile(wheel, copy))
        return blob

    def write(self, name: str, content: bytes) -> None:
        make_folder((self.path / name).parent)
        replace_file(self.path / name, content)

    def commit(self, channels: Channels) -> None:
        signers = [self.signer("targets")], [self.signer("online")]
        content = msgspec.json.encode(channels, order="sorted")
        target = TargetFile.from_data(documents.CHANNELS, content, ["sha256"])
        self.targets.targets[documents.CHANNELS] = target
        self.write(self.channels_path, content)
        self.sign_all(*signers)

    def sign_all(self, targets: list[CryptoSigner], online: list[CryptoSigner]) -> None:
        self.targets.version += 1
        self.targets.expires = self.snapshot.expires = in_days(TARGETS_DAYS)
        self.write(f"metadata/{self.targets.version}.targets.json", signed(self.targets, targets))
        self.sign_snapshot(online)

    def sign_snapshot(self, online: list[CryptoSigner]) -> None:
        self.snapshot.version += 1
        self.snapshot.meta["targets.json"] = MetaFile(self.targets.version)
        self.write(f"metadata/{self.snapshot.version}.snapshot.json", signed(self.snapshot, online))
        self.sign_timestamp(online)

    def sign_timestamp(self, online: list[CryptoSigner], days: float | None = None) -> None:
        """The number of days is remembered in the timestamp itself."""
        fields = self.timestamp.unrecognized_fields
        fields["x-seconds"] = round(days * 86400) if days else fields["x-seconds"]
        self.timestamp.version += 1
        self.timestamp.expires = in_days(fields["x-seconds"] / 86400)
        self.timestamp.snapshot_meta = MetaFile(self.snapshot.version)
        self.write("metadata/timestamp.json", signed(self.timestamp, online))

    def _load(self, name: str | Path, role: type[Role], root: Root | None = None) -> Role:
        metadata = Metadata[Role].from_bytes((self.path / "metadata" / name).read_bytes())
        if not isinstance(metadata.signed, role):
            raise RepositoryError(f"{name} is of another role")
        if root:
            root.verify_delegate(role.type, metadata.signed_bytes, metadata.signatures)
        return metadata.signed
