"""Where an app comes from, and how the text that names a source is read."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from moorage_versions.base import urls
from moorage_versions.base.messages import Failure

MAX_LENGTH = 4096
INDEX, WHEEL, FOLDER, GIT = "index", "wheel", "folder", "git"
RELEASES, BUNDLE = "releases", "bundle"
SDIST = "sdist"  # at a URL. One on this disk counts as a folder
KINDS = [INDEX, WHEEL, FOLDER, GIT, RELEASES, BUNDLE, SDIST]
ARCHIVES = (".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz", ".tar")

_FORMS = (
    "give a name like black or 'black<27', a wheel or an sdist, a folder like ./app, "
    "a git+https:// URL, or a release repository"
)


class Source(NamedTuple):
    kind: str
    location: str  # a package name, an absolute path or a URL
    extras: tuple[str, ...] = ()
    range: str = ""  # stays in force
    ref: str = ""
    subdirectory: str = ""
    channel: str = ""
    fingerprint: str = ""
    installer: bool = False  # the Moorage that another app's repository carries
    locked: bool = False  # its dependencies are those of its project's lock

    @property
    def is_signed(self) -> bool:
        return self.kind in (RELEASES, BUNDLE)

    @property
    def extras_text(self) -> str:
        return f"[{','.join(self.extras)}]" * bool(self.extras)

    def __str__(self) -> str:
        extras = self.extras_text
        if self.kind == INDEX:
            return f"the index ({self.location}{extras}{self.range})"
        locked = "locked" if self.locked else ""
        details = ", ".join(filter(None, [self.channel, self.range, locked]))
        place = urls.masked(self.location) + f"@{self.ref}" * bool(self.ref)
        return place + extras + f" ({details})" * bool(details)

    def to_state(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value}

    @classmethod
    def from_state(cls, fields: dict[str, Any]) -> "Source":
        source = cls(**{key: value for key, value in fields.items() if key in cls._fields})
        return source._replace(extras=tuple(source.extras))

    @classmethod
    def remembered_in(cls, state: dict[str, Any]) -> "Source | None":
        return cls.from_state(state["source"]) if "source" in state else None

    @classmethod
    def remembered_or_index(cls, state: dict[str, Any], app: str) -> "Source":
        return cls.remembered_in(state) or cls(INDEX, app)


class Request(NamedTuple):
    source: Source
    version: str | None = None  # for this once
    name: str | None = None  # what the source claims to hold


def parse(text: str) -> Request:
    text = text.strip()
    if len(text) > MAX_LENGTH or re.search("[\x00-\x1f]", text):
        raise Failure("that source is too long, or holds a control character", _FORMS)
    if text.endswith("#installer"):
        return Request(parse(text.partition("#installer")[0]).source._replace(installer=True))
    name, extras = None, ""
    if named := re.fullmatch(
        r"([\w.-]+)\s*(?:\[([\w\s,.-]*)\])?\s*@\s*([\w+]+://.+|[./~\\].*|\w:\\.*)", text
    ):
        name, extras, text = named[1], named[2] or "", named[3]
    elif (
        at := re.fullmatch(r"([\w.-]+(?:\[[\w\s,.-]*\])?)@(latest|v?\d[\w.!+*-]*)", text)
    ) and not text.endswith((".whl", *ARCHIVES)):
        text = at[1] if at[2] == "latest" else f"{at[1]}=={at[2]}"
    elif (suffixed := re.fullmatch(r"(.+)\[([\w\s,.-]*)\]", text)) and not os.path.exists(text):
        text, extras = suffixed.groups()
    try:
        request = _parse_location(text)
    except ValueError as error:
        cause = str(error).splitlines()[0]
        raise Failure(f"cannot read the source {urls.masked(text)!r}: {cause}", _FORMS) from None
    wanted = {*request.source.extras, *filter(None, re.split(r"[\s,]+", extras))}
    source = request.source._replace(extras=tuple(sorted(wanted)))
    return Request(source, request.version, name or request.name)


def _parse_location(text: str) -> Request:
    is_remote = re.match(r"[\w+]+://|[\w.-]+@[\w.-]+:", text)
    if re.match(r"(git\+)?https?://", text):
        urls.require_readable(text, "that source")
    if re.match(r"git\+|git://|ssh://|[\w.-]+@[\w.-]+:", text) or (
        is_remote and re.search(r"\.git/?($|[@#])", text)
    ):
        return Request(_parse_git(text.removeprefix("git+")))
    if text.startswith("file://"):
        return Request(_parse_path(urls.path_of(text)))
    if is_remote:
        return Request(_parse_url(text))
    if (
        os.path.dirname(text)
        or text.startswith((".", "~"))
        or text.endswith((".whl", ".pyz", *ARCHIVES))
    ):
        return Request(_parse_path(text))
    return _parse_requirement(text)


def _parse_requirement(text: str) -> Request:
    from packaging.requirements import Requirement

    requirement = Requirement(text)
    if requirement.marker or requirement.url:
        raise ValueError("a marker or a bare URL has no meaning here")
    clauses = list(requirement.specifier)
    source = Source(INDEX, requirement.name, tuple(requirement.extras))
    if len(clauses) == 1 and clauses[0].operator == "==" and "*" not in clauses[0].version:
        return Request(source, clauses[0].version, requirement.name)
    return Request(source._replace(range=str(requirement.specifier)), None, requirement.name)


def _parse_git(text: str) -> Source:
    text, _, fragment = text.partition("#")
    # An @ before the path belongs to the user name.
    parts = re.fullmatch(r"(\w+://[^/]*/[^@]*|[\w.-]+@[\w.-]+:[^@]*)(?:@([^-].*))?", text)
    subdirectory = parse_qs(fragment).get("subdirectory", [""])[0]
    if not parts or ".." in subdirectory.split("/") or subdirectory.startswith("/"):
        raise ValueError("it is not a git URL with an optional @REF and #subdirectory=")
    return Source(GIT, parts[1], ref=unquote(parts[2] or ""), subdirectory=subdirectory)


def _parse_url(text: str) -> Source:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("a URL must begin with https://, http:// or git+")
    if url.path.endswith((".whl", *ARCHIVES)):
        return Source(WHEEL if url.path.endswith(".whl") else SDIST, text)
    return Source(RELEASES, text.rstrip("/"))


def _parse_path(text: str) -> Source:
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if any(os.path.exists(path / folder / "1.root.json") for folder in ("metadata", "")):
        return Source(RELEASES, str(path))
    return Source({".whl": WHEEL, ".pyz": BUNDLE}.get(path.suffix, FOLDER), str(path))
