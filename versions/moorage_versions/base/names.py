"""The names of apps, of builds and of temporary files."""

import re

MOORAGE, CORE = "moorage", "moorage-core"  # the core is Moorage's installer alone
TEMPORARY = ".moorage-new"  # ends the name of what is being made, or is left over


def app_of(package: str) -> str:
    """The core and the whole are one app, so that an update leads from one to the other."""
    return MOORAGE if normalize(package) == CORE else normalize(package)


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def version_of(build: str) -> str:
    return build.rpartition("-")[0]


def is_build_id(text: str) -> bool:
    """A whole one, or its last eight characters."""
    return bool(re.fullmatch(r"([0-9][0-9a-z.!+]*-)?[0-9a-f]{8}", text))
