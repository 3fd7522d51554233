"""The signed state of a repository, as far as TUF vouches for it.

A repository's fingerprint is the SHA-256 of its first root. What has been verified is kept under
`trust/<fingerprint>`, so mirrors share it and nothing older is accepted afterwards.
"""

import contextlib
import datetime
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from tuf.api import exceptions
from tuf.api.metadata import Metadata
from tuf.ngclient import FetcherInterface, Updater

from moorage_versions.base import urls
from moorage_versions.base.files import make_folder, names_in, remove, rename, replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import TEMPORARY
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Channels
from moorage_versions.releases.reader import Absent, Interrupted, Reader, WebPage

Document = TypeVar("Document")

MAX_ROOT_BYTES = 512_000
DOCUMENT_SECONDS = 120
KEPT_DOCUMENTS = 32

_TELL = "if this goes on, tell the publisher"
_REFUSALS: list[tuple[type[Exception], str, str]] = [
    (
        exceptions.ExpiredMetadataError,
        "its metadata has expired",
        "check this machine's clock; otherwise the publisher must run `moorage release refresh`",
    ),
    (exceptions.BadVersionNumberError, "it is older than what was seen there before", _TELL),
    (exceptions.UnsignedMetadataError, "it is not signed by the trusted keys", _TELL),
    (exceptions.LengthOrHashMismatchError, "a file does not have its signed hash", _TELL),
    (exceptions.DownloadLengthMismatchError, "a response is longer than it may be", _TELL),
    (exceptions.DownloadHTTPError, "a part of it is missing", "check the address"),
    (exceptions.RepositoryError, "its metadata is malformed", _TELL),
]


class Repository:
    def __init__(
        self,
        home: Home,
        location: str,
        fingerprint: str,
        *,
        is_bundle: bool,
        only_looks: bool = False,
    ) -> None:
        """`only_looks` accepts metadata that has expired, as for a bundle."""
        self._only_looks, is_bundle = only_looks, is_bundle or only_looks
        self.shown = urls.masked(location)
        self.reader = Reader(location)
        self._fetcher = _Fetcher(self.reader)
        with self._refusing():
            root = self._first_root(home, fingerprint)
            self.fingerprint = hashlib.sha256(root).hexdigest()
            self._folder = home.root / "trust" / self.fingerprint
            with locked(self._folder / "lock"):
                try:
                    content = self._verified_channels(root, is_bundle)
                except exceptions.UnsignedMetadataError:
                    # It may be another repository altogether, or keys were rotated just now.
                    self._served_root(self.fingerprint)
                    content = self._verified_channels(root, is_bundle)
                if not (self._folder / "first-root.json").exists():
                    replace_file(self._folder / "first-root.json", root)
        self.channels = self._decode(content, Channels)
        if self.channels.format > documents.FORMAT:
            raise Failure(f"{self.shown} has a newer format than this Moorage reads", _TELL)

    def read(self, blob: Blob, kind: type[Document]) -> Document:
        with self._refusing():
            return self._decode(self._content(blob.path, blob.sha256, blob.size), kind)

    def read_unsigned(self, path: str) -> bytes:
        with self._refusing():
            return self._fetcher.download_bytes(path, 4096)

    def _first_root(self, home: Home, fingerprint: str) -> bytes:
        with contextlib.suppress(OSError):
            root = (home.root / "trust" / fingerprint / "first-root.json").read_bytes()
            if hashlib.sha256(root).hexdigest() == fingerprint:
                return root
        return self._served_root(fingerprint)

    def _served_root(self, fingerprint: str) -> bytes:
        root = self._root_in_either_layout()
        found = hashlib.sha256(root).hexdigest()
        if fingerprint and found != fingerprint:
            raise Failure(
                f"{self.shown} was refused: its fingerprint is not the expected one",
                f"expected  {fingerprint}\nfound     {found}",
                "only if the publisher confirms the second, give it with --fingerprint",
            )
        if not fingerprint and not self._only_looks:
            notice(f"Trusting {self.shown} on first use. Its fingerprint is {found}")
        return root

    def _root_in_either_layout(self) -> bytes:
        failure = Failure(
            f"there is no release repository at {self.shown}",
            "check the address; a git URL begins with git+",
        )
        for self.reader.is_flat in False, True:
            try:
                return self._fetcher.download_bytes(documents.FIRST_ROOT, MAX_ROOT_BYTES)
            except exceptions.DownloadHTTPError:
                continue
            except WebPage as page:
                failure = page
        raise failure

    def _verified_channels(self, root: bytes, is_bundle: bool) -> bytes:
        self.reader.is_flat = is_flat(root)
        metadata = self._folder
        if is_bundle:
            # A bundle is as old as it is, but it too must be signed by the newest known keys.
            remove(metadata := self._folder / "bundle")
            _copy_roots(self._folder, metadata)
        updater = _Updater(str(metadata), "metadata", fetcher=self._fetcher, bootstrap=root)
        if is_bundle:
            updater._trusted_set.reference_time = datetime.datetime.fromtimestamp(0, datetime.UTC)
        try:
            target = updater.get_targetinfo(documents.CHANNELS)
        finally:
            if is_bundle:
                _copy_roots(metadata, self._folder)
        self.roles = updater._trusted_set
        if target is None:
            raise Failure(f"nothing has been published at {self.shown} yet")
        sha256 = target.hashes["sha256"]
        return self._content(f"targets/{sha256}.{target.path}", sha256, target.length)

    def _content(self, path: str, sha256: str, size: int) -> bytes:
        """Kept, so that a check that finds nothing new fetches nothing but the timestamp."""
        kept = self._folder / "documents" / sha256
        with contextlib.suppress(FileNotFoundError):
            if hashlib.sha256(content := kept.read_bytes()).hexdigest() == sha256:
                kept.touch()
                return content
        content = self._fetcher.download_bytes(path, min(size, documents.MAX_DOCUMENT_BYTES))
        if hashlib.sha256(content).hexdigest() != sha256:
            raise exceptions.LengthOrHashMismatchError(path)
        make_folder(kept.parent)
        kept.write_bytes(content)
        with contextlib.suppress(FileNotFoundError):  # another check is tidying too
            by_age = sorted(map(kept.with_name, names_in(kept.parent)), key=_last_used)
            for old in by_age[:-KEPT_DOCUMENTS]:
                remove(old)
        return content

    def _decode(self, content: bytes, kind: type[Document]) -> Document:
        try:
            return msgspec.json.decode(content, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise Failure(f"{self.shown} holds a malformed document: {error}", _TELL) from None

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.RepositoryError, exceptions.DownloadError) as error:
            cause, advice = next(
                (row[1:] for row in _REFUSALS if isinstance(error, row[0])), (str(error), _TELL)
            )
            raise Failure(
                f"{self.shown} was refused: {cause}", advice, "what is installed keeps working"
            ) from None


class _Fetcher(FetcherInterface):
    """TUF stops reading at each file's size limit. This adds a limit on time, and retries."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def download_bytes(self, url: str, max_length: int) -> bytes:
        for _ in range(2):
            with contextlib.suppress(Interrupted):
                return super().download_bytes(url, max_length)
        return super().download_bytes(url, max_length)

    def _fetch(self, url: str) -> Iterator[bytes]:
        deadline = time.monotonic() + DOCUMENT_SECONDS
        try:
            for _, block in self.reader.blocks(url):
                if time.monotonic() > deadline:
                    raise exceptions.SlowRetrievalError("a response does not end")
                yield block
        except Absent as absent:
            if not (url == documents.TIMESTAMP and self.reader.is_flat):
                raise exceptions.DownloadHTTPError(absent.what, 404) from None
            yield from self._fetch(documents.SPARE_TIMESTAMP)


def is_flat(first_root: bytes) -> bool:
    return bool(Metadata.from_bytes(first_root).signed.unrecognized_fields.get(documents.FLAT))


def _last_used(path: Path) -> float:
    return path.stat().st_mtime


class _Updater(Updater):
    def _update_root_symlink(self) -> None:
        """It always starts from the first root, and Windows may have no links."""

    def _persist_file(self, filename: str, data: bytes) -> None:
        """TUF's own would fail while a virus scanner has the file open."""
        Path(draft := f"{filename}{TEMPORARY}").write_bytes(data)
        rename(draft, filename)


def _copy_roots(source: Path, target: Path) -> None:
    make_folder(history := target / "root_history")
    for root in source.glob("root_history/*.json"):
        replace_file(history / root.name, root.read_bytes())
