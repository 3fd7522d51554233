"""Read files from a web server, a folder or a bundle, with breaks mended and sizes bounded."""

import contextlib
import os
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from moorage_versions.base import index_settings, network_settings, urls
from moorage_versions.base.files import delete, rename
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.releases import documents
from moorage_versions.store import cache

if TYPE_CHECKING:
    import httpx

Job = TypeVar("Job")

FRUITLESS_ATTEMPTS = 4
BLOCK = 1 << 18
_BLANK = b" \t\r\n\xef\xbb\xbf"


class Absent(Failure):
    pass


class WebPage(Failure):
    pass


class Interrupted(Failure):
    kind = Kind.NETWORK


class Unreachable(Failure):
    """Trying again at once would not help."""

    kind = Kind.NETWORK


class Reader:
    """Reads below `base`, which is a URL, a folder or a zip file. With no base, any URL."""

    def __init__(self, base: str = "", logins: Indexes | None = None) -> None:
        self.base = base.rstrip("/")
        self.is_flat = self.stopping = False
        self._client = None
        if not base or "://" in base:
            from moorage_versions.base import http

            self._network = network_settings.read()
            self._client = http.client(self._network, logins or index_settings.read())

    def name_of(self, path: str) -> str:
        return documents.flat_name(path) if self.is_flat else path

    def blocks(self, path: str, start: int = 0) -> Iterator[tuple[int, bytes]]:
        """Each block with its offset. A server that cannot resume begins at 0 again."""
        path = self.name_of(path)
        if self._client:
            url = f"{self.base}/{quote(path)}" if self.base else path
            network_settings.require_online(self._network, urls.masked(self.base or url))
            for offset, block in self._from_server(self._client, url, start):
                # No file of a repository begins so. Hosts give any type to any file.
                if self.base and not offset and block.lstrip(_BLANK).startswith(b"<"):
                    raise WebPage(
                        f"{urls.masked(url)} was answered with a web page",
                        "check the address, and that your network needs no login",
                        "if it is right, the host must answer a missing file with HTTP 404: "
                        "the publisher has to turn off its fallback page",
                    )
                yield offset, block
            return
        try:
            with contextlib.ExitStack() as stack:
                if os.path.isfile(self.base):
                    archive = stack.enter_context(zipfile.ZipFile(self.base))
                    file = stack.enter_context(archive.open(path))
                else:
                    file = stack.enter_context(open(Path(self.base, path), "rb"))
                offset = 0
                while block := file.read(BLOCK):
                    yield offset, block
                    offset += len(block)
        except (FileNotFoundError, KeyError):
            raise Absent(f"{self.base} has no {path}", "check the source") from None
        except (zipfile.BadZipFile, zipfile.zlib.error):  # type: ignore[attr-defined]
            raise Failure(f"{self.base} is damaged", "copy the bundle again") from None

    def save(self, path: str, target: Path) -> None:
        """A file whose hash and size nobody has signed."""
        target.touch()
        self._complete(path, target, None, lambda _: None)

    def download(
        self, path: str, target: Path, sha256: str, size: int, on_bytes: Callable[[int], None]
    ) -> None:
        """Leave exactly these bytes at `target`, going on from where an earlier try broke off."""
        partial = target.with_name(target.name + ".part")
        with locked(target.with_name(".lock")):
            if target.exists() and cache.digest(target) == sha256:
                return
            # What an earlier run left may be the wrong part, so that earns one fresh start.
            for _ in range(1 + partial.exists()):
                self._complete(path, partial, size, on_bytes)
                if cache.digest(partial) == sha256:
                    rename(partial, target)
                    return
                delete(partial)
        raise Failure(
            f"{target.name} does not have the hash that was signed for it, and was refused",
            "the server or something on the way changed it: tell the publisher",
        )

    def _complete(
        self, path: str, partial: Path, size: int | None, report: Callable[[int], None]
    ) -> None:
        partial.touch()
        furthest, fruitless = partial.stat().st_size, 0
        while partial.stat().st_size != size:
            try:
                with open(partial, "r+b") as file:
                    for offset, block in self.blocks(path, file.seek(0, os.SEEK_END)):
                        if size is not None and offset + len(block) > size:
                            file.close()
                            delete(partial)
                            raise Failure(
                                f"{partial.stem} is longer than the {size} bytes that were signed "
                                "for it, and was refused",
                                "the server or something on the way changed it: tell the publisher",
                            )
                        if offset != file.tell():
                            file.truncate(file.seek(offset))
                        file.write(block)
                        file.flush()
                        report(offset + len(block))
                        if self.stopping:
                            raise Unreachable("the download was stopped")
                return
            except Interrupted:
                reached = partial.stat().st_size
                fruitless = 0 if reached > furthest else fruitless + 1
                furthest = max(furthest, reached)
                if fruitless == FRUITLESS_ATTEMPTS:
                    raise
                time.sleep(fruitless / 2)

    def in_parallel(self, work: Callable[[Job], None], jobs: Iterable[Job]) -> None:
        with ThreadPoolExecutor(6) as pool:
            try:
                for future in [pool.submit(work, job) for job in jobs]:
                    future.result()
            except BaseException:
                self.stopping = True
                pool.shutdown(cancel_futures=True)
                raise

    @staticmethod
    def _from_server(client: "httpx.Client", url: str, start: int) -> Iterator[tuple[int, bytes]]:
        import httpx

        shown = urls.masked(url)
        again = "check the network, the address and your proxy settings, then try again"
        try:
            with client.stream(
                "GET", url, headers={"Range": f"bytes={start}-"} if start else {}
            ) as r:
                status = r.status_code
                if status in (403, 404):  # object stores say 403 for a file that is not there
                    raise Absent(f"{shown} was not found (HTTP {status})", "check the address")
                if status == 401:
                    raise Unreachable(
                        f"{shown} wants a login, or another one (HTTP 401)",
                        "put it in ~/.netrc, or in the address, as in https://USER:PASSWORD@HOST/...",
                    )
                if status not in (200, 206):
                    kind = Interrupted if status >= 500 or status in (408, 429) else Unreachable
                    raise kind(f"{shown} was answered with HTTP {status}", again)
                offset = start if status == 206 else 0
                for block in r.iter_raw():
                    yield offset, block
                    offset += len(block)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if re.search("CERTIFICATE_VERIFY_FAILED|certificate is not", str(error)):
                raise Unreachable(
                    f"the certificate of {shown} is not trusted",
                    "add its authority to the system's store, or name it in SSL_CERT_FILE",
                ) from None
            if "CERTIFICATE_REQUIRED" in str(error):
                raise Unreachable(
                    f"{shown} wants a client certificate",
                    "name a PEM file with the certificate and its key in SSL_CLIENT_CERT",
                ) from None
            cause = str(error) or type(error).__name__
            raise Interrupted(f"cannot fetch {shown}: {cause}", again) from None
