"""Projects and the workspace.

A project is a directory and its memory. Its sessions are those of that directory, so there is no
list of members to keep right. Its id comes from the directory, so two processes make the same one.
"""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moorage_runtime.profile import Profile
from moorage_runtime.settings import Settings
from moorage_versions.base.files import make_folder, names_in, remove, replace_file
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure

MAX_MEMORY = 256 << 10
_DIRECTORY = "directory"


class Project(NamedTuple):
    folder: Path
    directory: str

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return os.path.basename(self.directory) or self.directory

    @property
    def memory_file(self) -> Path:
        return self.folder / "memory.md"

    def memory(self) -> str:
        path = self.memory_file
        try:
            if path.stat().st_size > MAX_MEMORY:
                raise _too_large(path)
            text = path.read_text("utf-8-sig", "replace")
        except FileNotFoundError:
            return ""
        if "\0" in text:
            raise Failure(f"{path} is not saved as UTF-8")
        return text

    def change_memory(self, change: Callable[[str], str]) -> None:
        with locked(self.folder / ".lock"):
            if len(content := change(self.memory()).encode()) > MAX_MEMORY:
                raise _too_large(self.memory_file)
            replace_file(self.memory_file.resolve(), content, 0o600)  # It may be the user's link.


def workspace(settings: Settings) -> str:
    """A relative path starts at the user's home, never where a command was typed."""
    if "\0" in settings.workspace_dir:
        raise Failure("workspace_dir is not a path", "take the NUL out of that setting")
    return os.path.realpath(Path.home() / os.path.expanduser(settings.workspace_dir))


def id_of(directory: str) -> str:
    import hashlib

    name = re.sub(r"[^a-z0-9]+", "-", os.path.basename(directory).lower())[:40].strip("-")
    return f"{name or 'project'}-{hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]}"


def find(profile: Profile, settings: Settings, directory: str) -> Project | None:
    project = _project_for(profile, settings, directory)
    return project if project and (project.folder / _DIRECTORY).exists() else None


def find_or_create(profile: Profile, settings: Settings, directory: str) -> Project | None:
    """The directory's project, which is created if need be. The workspace has none."""
    project = _project_for(profile, settings, directory)
    if project and not (project.folder / _DIRECTORY).exists():
        make_folder(project.folder, 0o700)
        replace_file(project.folder / _DIRECTORY, os.fsencode(project.directory), 0o600)
    return project


def by_id(profile: Profile, project_id: str) -> Project | None:
    if re.fullmatch(r"[a-z0-9-]{1,64}", project_id):
        with contextlib.suppress(OSError):
            folder = profile.projects / project_id
            return Project(folder, (folder / _DIRECTORY).read_bytes().decode(errors="replace"))
    return None


def list_all(profile: Profile, settings: Settings) -> list[Project]:
    found, excluded = (by_id(profile, x) for x in names_in(profile.projects)), workspace(settings)
    return [project for project in found if project and project.directory != excluded]


def move(profile: Profile, settings: Settings, former: str, directory: str) -> None:
    """A renamed directory keeps its memory, after any that the new name has."""
    old = by_id(profile, id_of(former))
    if not old or not (new := find_or_create(profile, settings, directory)) or new == old:
        return
    if (memory := old.memory()) not in new.memory():
        new.change_memory(lambda present: append_lines(present, memory))
    remove(old.folder)


def append_lines(memory: str, lines: str) -> str:
    return "".join(f"{part.rstrip()}\n" for part in (memory, lines) if part.strip())


def _project_for(profile: Profile, settings: Settings, directory: str) -> Project | None:
    real = os.path.realpath(directory)
    return None if real == workspace(settings) else Project(profile.projects / id_of(real), real)


def _too_large(path: Path) -> Failure:
    return Failure(f"{path} cannot be larger than 256 KiB", "shorten it: every request carries it")
