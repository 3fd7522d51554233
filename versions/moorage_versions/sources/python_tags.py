"""What chooses among the files of a lock, for a Python on this machine."""

from collections.abc import Iterator
from typing import cast

from packaging import markers, tags

from moorage_versions.sources.interpreter import Interpreter


def environment(python: Interpreter) -> markers.Environment:
    return cast(markers.Environment, {**markers.default_environment(), **python.markers})


def accepted(python: Interpreter) -> Iterator[tags.Tag]:
    version, short = tuple(map(int, python.version.split("."))), python.version.replace(".", "")
    if python.cache_tag.startswith("pypy"):
        yield from tags.generic_tags(f"pp{short}", [f"pypy{short}_pp73"])
        yield from tags.compatible_tags(version, "pp3")
    else:
        yield from tags.cpython_tags(version, [f"cp{short}{'t' * python.magic.endswith('t')}"])
        yield from tags.compatible_tags(version, f"cp{short}")
