"""The publisher's side of a repository: read it, sign it, and change it while clients read.

Files are only ever added, and each before anything that names it. Replacing `timestamp.json`
comes last, and is the one step that makes a change visible.
"""

import contextlib
import datetime
import hashlib
import tempfile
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

from moorage_versions.base import system, urls
from moorage_versions.base.files import delete
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, WrongCall
from moorage_versions.publish import github
from moorage_versions.publish.keys import ROLES, Keys, trouble_with_variable, variable
from moorage_versions.publish.place import Place
from moorage_versions.releases import documents
from moorage_versions.releases.documents import (
    FIRST_ROOT,
    SPARE_TIMESTAMP,
    TIMESTAMP,
    Blob,
    Channels,
)
from moorage_versions.releases.repository import is_flat
from moorage_versions.store import cache

Document = TypeVar("Document")
Role = TypeVar("Role", Root, Targets, Snapshot, Timestamp)

ROOT_DAYS, TARGETS_DAYS, TIMESTAMP_DAYS = 3650, 365, 7
CHOICES = "x-moorage"  # in the targets metadata


def in_days(days: float) -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)


def signed(payload: Signed, signers: Sequence[CryptoSigner]) -> bytes:
    metadata = Metadata(payload)  # type: ignore[type-var]
    for signer in {signer.public_key.keyid: signer for signer in signers}.values():
        metadata.sign(signer, append=True)
    return metadata.to_bytes()


def blob_of(file: Path, name: str = "") -> Blob:
    return Blob(name or file.name, cache.digest(file), file.stat().st_size)


def default_keys(home: Home, fingerprint: str) -> Path:
    return home.config_file.parent / "release-keys" / fingerprint[:16]


class Choices(msgspec.Struct):
    """What the publisher has said once. The defaults are for a repository that predates them."""

    url: str = ""
    ships_python: bool = False
    has_old_clients: bool = True  # which know of no Python but their own


def command(verb: str, place: Place, keys: Path | None, *arguments: str) -> str:
    """For advice, which works when it is pasted."""
    options = ["--keys", str(keys.expanduser().absolute())] if keys else []
    return system.join(["moorage", "release", verb, str(place), *arguments, *options])


@contextlib.contextmanager
def place_at(location: str | Path) -> Iterator[Place]:
    if "://" not in str(location):
        yield Place(Path(location))
    elif address := github.ADDRESS.fullmatch(str(location)):
        with tempfile.TemporaryDirectory(prefix="moorage-") as scratch:
            yield github.GitHubRelease(address, Path(scratch))
    else:
        raise WrongCall(
            f"Moorage cannot write to {urls.masked(str(location))}",
            "name the folder that is served there, or a release on GitHub, as in",
            "https://github.com/OWNER/PROJECT/releases/download/TAG",
        )


def first_root_in(place: Place) -> str | None:
    return next(filter(place.has, [FIRST_ROOT, documents.flat_name(FIRST_ROOT)]), None)


@contextlib.contextmanager
def opened(home: Home, location: str | Path, keys: Path | None) -> Iterator["Folder"]:
    with place_at(location) as place:
        if not (first_root := first_root_in(place)):
            raise Failure(
                f"{location} is not a release repository",
                f"make one:  {command('init', place, keys)}",
            )
        try:
            with place.alone():
                yield Folder(home, place, first_root, keys)
        except (RepositoryError, msgspec.DecodeError) as error:
            raise Failure(
                f"{location} was changed by something else: {error}",
                "restore it from a copy that you trust",
            ) from None


class Folder:
    """What it reads is verified first, so that nothing planted here is ever signed.

    Its methods take the paths of a repository with folders, whichever layout this one has.
    """

    def __init__(self, home: Home, place: Place, first_root: str, keys: Path | None) -> None:
        self.home, self.place, self._given_keys = home, place, keys
        self.fingerprint = cache.digest(place.file(first_root))
        self.is_flat = is_flat(place.file(first_root).read_bytes())
        self.keys = Keys(keys or default_keys(home, self.fingerprint), place.path)
        self.root = self._load("1.root.json", Root)
        while self.has("metadata/" + (name := f"{self.root.version + 1}.root.json")):
            self.root = self._load(name, Root, self.root)
        # A rotation keeps its root here until all else is signed with the new keys.
        self.next_root = self.keys.folder / f"next-{self.fingerprint[:12]}-{name}"
        if self.is_flat and not self.has(TIMESTAMP):  # it was being replaced
            self.write(TIMESTAMP, self.file(SPARE_TIMESTAMP).read_bytes())
        try:
            self._load_roles()
        except UnsignedMetadataError:
            if not self.next_root.exists():
                raise
            self.root = self._load(self.next_root, Root, self.root)
            self._load_roles()
            self.finish_rotation()
        self.choices = msgspec.convert(self.targets.unrecognized_fields.get(CHOICES, {}), Choices)

    def __str__(self) -> str:
        return str(self.place)

    def name_of(self, path: str) -> str:
        return documents.flat_name(path) if self.is_flat else path

    def has(self, path: str) -> bool:
        return self.place.has(self.name_of(path))

    def file(self, path: str) -> Path:
        return self.place.file(self.name_of(path))

    def finish_rotation(self) -> None:
        self.write(f"metadata/{self.root.version}.root.json", self.next_root.read_bytes())
        delete(self.next_root)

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
        return command(verb, self.place, self._given_keys, *arguments)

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
        content = self.file(self.channels_path).read_bytes()
        self.targets.targets[documents.CHANNELS].verify_length_and_hashes(content)
        return msgspec.json.decode(content, type=Channels)

    def read(self, blob: Blob, kind: type[Document]) -> Document:
        content = self.file(blob.path).read_bytes()
        TargetFile(blob.size, {"sha256": blob.sha256}, blob.path).verify_length_and_hashes(content)
        return msgspec.json.decode(content, type=kind)

    def stored(self, blob: Blob) -> Path:
        """On this disk, and under its own name. The caller has the cache in use."""
        if cache.digest(file := self.file(blob.path)) != blob.sha256:
            raise RepositoryError(f"{blob.name} does not have its hash")
        return cache.add_wheel(self.home, file, blob.name)[0] if self.is_flat else file.absolute()

    def add(self, name: str, document: object) -> Blob:
        content = msgspec.json.encode(document, order="sorted")
        blob = Blob(name, hashlib.sha256(content).hexdigest(), len(content))
        self._add_content(blob.path, content)
        return blob

    def add_file(self, file: Path, name: str = "") -> Blob:
        """By its hash, so a wheel is stored once for all releases."""
        blob = blob_of(file, name)
        self.place.add(self.name_of(blob.path), file, blob.sha256)
        return blob

    def _add_content(self, path: str, content: bytes) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "content")).write_bytes(content)
            self.place.add(self.name_of(path), file, cache.digest(file))

    def write(self, path: str, content: bytes) -> None:
        """For a file that clients look for by its name. All that was added is there before it."""
        self.place.replace(self.name_of(path), content)

    def commit(self, channels: Channels) -> None:
        signers = [self.signer("targets")], [self.signer("online")]
        content = msgspec.json.encode(channels, order="sorted")
        target = TargetFile.from_data(documents.CHANNELS, content, ["sha256"])
        self.targets.targets[documents.CHANNELS] = target
        self.targets.unrecognized_fields[CHOICES] = msgspec.to_builtins(self.choices)
        self._add_content(self.channels_path, content)
        self.sign_all(*signers)

    def sign_all(self, targets: list[CryptoSigner], online: list[CryptoSigner]) -> None:
        self.targets.version += 1
        self.targets.expires = self.snapshot.expires = in_days(TARGETS_DAYS)
        self._add_content(
            f"metadata/{self.targets.version}.targets.json", signed(self.targets, targets)
        )
        self.sign_snapshot(online)

    def sign_snapshot(self, online: list[CryptoSigner]) -> None:
        self.snapshot.version += 1
        self.snapshot.meta["targets.json"] = MetaFile(self.targets.version)
        self._add_content(
            f"metadata/{self.snapshot.version}.snapshot.json", signed(self.snapshot, online)
        )
        self.sign_timestamp(online)

    def sign_timestamp(self, online: list[CryptoSigner], days: float | None = None) -> None:
        """The number of days is remembered in the timestamp itself."""
        fields = self.timestamp.unrecognized_fields
        fields["x-seconds"] = round(days * 86400) if days else fields["x-seconds"]
        self.timestamp.version += 1
        self.timestamp.expires = in_days(fields["x-seconds"] / 86400)
        self.timestamp.snapshot_meta = MetaFile(self.snapshot.version)
        for path in [SPARE_TIMESTAMP, TIMESTAMP] if self.is_flat else [TIMESTAMP]:
            self.write(path, signed(self.timestamp, online))

    def _load(self, name: str | Path, role: type[Role], root: Root | None = None) -> Role:
        file = name if isinstance(name, Path) else self.file(f"metadata/{name}")
        metadata = Metadata[Role].from_bytes(file.read_bytes())
        if not isinstance(metadata.signed, role):
            raise RepositoryError(f"{name} is of another role")
        if root:
            root.verify_delegate(role.type, metadata.signed_bytes, metadata.signatures)
        return metadata.signed
