"""The names of apps and of builds."""

import re


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def version_of(build: str) -> str:
    return build.rpartition("-")[0]


def is_build_id(text: str) -> bool:
    """A whole one, or its last eight characters."""
    return bool(re.fullmatch(r"([0-9][0-9a-z.!+]*-)?[0-9a-f]{8}", text))
