"""Whether an error came from a file of the build that is missing or has changed.

Such an error is no caller's doing. It is the one ground for going back once the work has begun.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator

from .launch import Launch

# What reading a module or a data file raises, when it is not as it was installed.
_OF_READING = (ImportError, SyntaxError, OSError, EOFError, ValueError, AttributeError, LookupError)
_OF_LOADING = (ImportError, SyntaxError, FileNotFoundError)


def go_back_if_it_explains(launch: Launch, error: BaseException) -> None:
    """Never raises, and never restarts: the program's own error is on its way to the user."""
    caught = not isinstance(error, Exception)
    with contextlib.suppress(Exception):
        if caught and not any(isinstance(link, _OF_LOADING) for link in _chain(error)):
            return
        if file := explaining(launch.path, error):
            from .fallback import go_back_for_the_next_launch

            go_back_for_the_next_launch(launch, file)


def explaining(build: str, error: BaseException) -> str | None:
    """The damaged file that the error names or was loading, relative to the build."""
    paths: set[str] = set()
    words: set[str] = set()
    for link in _chain(error):
        paths.update(_being_loaded(link))
        if isinstance(link, _OF_READING):
            paths.update(str(getattr(link, name, "")) for name in ("filename", "path"))
        if isinstance(link, (ImportError, OSError, AttributeError, LookupError)):
            words.update(re.findall(r"[\w-]+", str(link)[:1000]))
    if not words and not any(path.startswith(build) for path in paths):
        return None

    def is_named(path: str) -> bool:
        folder, name = path.split("/")[-2:]
        stem = folder if name == "__init__.py" else name.partition(".")[0]
        return path in paths or (stem in words and not name.endswith(".pyc"))

    _drop_unlisted_bytecode(build, paths)
    return next((os.path.relpath(path, build) for path in damaged(build, is_named)), None)


def damaged(build: str, among: Callable[[str], bool]) -> Iterator[str]:
    from . import records

    claims: dict[str, list[str]] = {}  # two packages may ship the same path
    for file in records.of_build(build):
        if among(file.path):
            claims.setdefault(file.path, []).append(file.hash)
    for path, hashes in claims.items():
        try:
            found = records.hash_of(path, hashes[0].partition("=")[0])
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            found = ""
        except (OSError, ValueError):  # which may be this caller's matter
            continue
        if not any(records.same_hash(found, recorded) for recorded in hashes):
            yield path


def _drop_unlisted_bytecode(build: str, paths: set[str]) -> None:
    """Python wrote it and did not flush it, so a power cut may have torn it. It is made anew."""
    from . import records

    for path in (p for p in paths if p.startswith(build + "/") and p.endswith(".pyc")):
        if "/__pycache__/" in path and all(file.path != path for file in records.of_build(build)):
            with contextlib.suppress(OSError):
                os.unlink(path)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _being_loaded(error: BaseException) -> Iterator[str]:
    entry = error.__traceback__
    while entry:
        frame = entry.tb_frame
        if frame.f_code.co_name == "<module>":
            yield frame.f_code.co_filename
        elif frame.f_code.co_name == "_compile_bytecode":
            yield str(frame.f_locals.get("bytecode_path"))
        entry = entry.tb_next
