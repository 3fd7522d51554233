"""A repository as the assets of one GitHub release, changed through the `gh` command.

Only the files that a command reads are downloaded. GitHub replaces an asset by deleting it first,
and a failed upload can leave an empty one.
"""

import contextlib
import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from moorage_versions.base import secret_keys, system
from moorage_versions.base.messages import Failure, counted, notice, quoted
from moorage_versions.publish.place import Place
from moorage_versions.releases.reader import Reader

ADDRESS = re.compile(r"https://(\w[\w.:-]*/[\w.-]+/[\w.-]+)/releases/download/(\w[^/?#]*)/?")
MAX_ASSETS, MAX_BYTES = 1000, 2 << 30
SPARE_ASSETS = 20  # which new wheels leave free, so that a yank or a prune can still be signed

_TOKENS = "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"
_NAMED_BY_ITS_HASH = re.compile("[0-9a-f]{32}")


class GitHubRelease(Place):
    has_folders = False

    def __init__(self, address: re.Match[str], scratch: Path) -> None:
        super().__init__(scratch)
        self.url = address[0].rstrip("/")
        self._repository, self._tag = address[1], unquote(address[2])
        self._tokens = secret_keys.take_out(_TOKENS)  # or a package's build code would get them
        self._reader, self._waiting = Reader(self.url), dict[str, None]()
        self._assets: dict[str, str] | None = None  # the address of each in the API
        self._has_written = False

    def __str__(self) -> str:
        return str(self.url)

    def create(self) -> None:
        try:
            self.names()
        except Failure:
            about = "These files are what the app installs and updates itself from."
            self._release("create", "--title", self._tag, "--notes", about, "--latest=false")

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """GitHub has no lock. The first write looks whether another publisher has been at work."""
        yield

    def names(self) -> list[str]:
        if self._assets is None:
            self._assets = self._listed()
        return list(self._assets)

    def has(self, name: str) -> bool:
        return name in self.names()

    def file(self, name: str) -> Path:
        if not (path := self.path / name).exists():
            if not (self.has(name) and self._assets):
                raise Failure(f"{self} has no {name}", "upload it again from a copy")
            if _NAMED_BY_ITS_HASH.match(name):
                self._reader.save(name, path)
            else:  # by its id, since a cache may still have the one that it replaced
                as_it_is = "--header", "Accept: application/octet-stream"
                path.write_bytes(self._gh("api", *as_it_is, self._assets[name]))
        return path

    def add(self, name: str, file: Path, sha256: str) -> None:
        if file.stat().st_size >= MAX_BYTES:
            raise Failure(f"{file.name} is too large for GitHub, which takes less than 2 GiB")
        if not (self.has(name) and _NAMED_BY_ITS_HASH.match(name)):
            super().add(name, file, sha256)
            self._waiting[name] = None

    def replace(self, name: str, content: bytes) -> None:
        if not self._has_written:
            self._require_room()
            if self._listed() != self._assets:
                raise Failure(f"{self} was changed in the meantime", "run this again")
            self._has_written = True
        if self._waiting:
            notice(f"Uploading {counted(len(self._waiting), 'file')}")
            self._release("upload", "--clobber", *(str(self.path / each) for each in self._waiting))
            self._waiting = {}
        super().replace(name, content)
        self._release("upload", "--clobber", str(self.path / name))

    def delete(self, names: Iterable[str]) -> None:
        assets = self._listed()
        for name in assets.keys() & set(names):
            self._gh("api", "--method", "DELETE", assets[name])

    def _require_room(self) -> None:
        has_wheels = any(name.endswith(".whl") for name in self._waiting)
        total = len({*self.names(), *self._waiting})
        if total > MAX_ASSETS - (SPARE_ASSETS if has_wheels else 0):
            raise Failure(
                f"{self} would have {total} files, and GitHub takes {MAX_ASSETS} at most",
                f"remove old releases:  moorage release prune {self} --keep 1",
            )

    def _listed(self) -> dict[str, str]:
        assets = json.loads(self._release("view", "--json", "assets"))["assets"]
        return {a["name"]: a["apiUrl"] for a in assets if a["state"] == "uploaded"}

    def _release(self, verb: str, *words: str) -> bytes:
        return self._gh("release", verb, self._tag, "--repo", self._repository, *words)

    def _gh(self, *words: str) -> bytes:
        host = {"GH_HOST": self._repository.partition("/")[0]}
        if not (gh := system.find_program("gh")):
            raise Failure(
                "a repository on GitHub is changed through the command gh, which is not installed",
                "install it, then:  gh auth login",
            )
        done = subprocess.run(
            [gh, *words],
            env=os.environ | self._tokens | host,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            raise Failure(
                f"cannot use {self}. gh says",
                *quoted(done.stderr.decode(errors="replace")),
                "once that is mended, run this again",
            )
        return done.stdout
