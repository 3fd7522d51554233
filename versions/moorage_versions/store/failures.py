"""What has gone wrong with an app's updates and is not yet mended, for a monitor to see.

Each step has one file in the app's `failures/`, which goes when that step next succeeds.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from moorage_versions.base import full_disk, ownership, urls
from moorage_versions.base.files import delete, make_folder, replace_file
from moorage_versions.base.messages import Failure
from moorage_versions.store import history
from moorage_versions.store.apps import App

CHECK, BUILD, BEFORE_SWITCH = "check", "build", "before_switch"
AFTER_SWITCH, HEALTH, LAUNCH = "after_switch", "health", "launch"
STEPS = CHECK, BUILD, BEFORE_SWITCH, AFTER_SWITCH, HEALTH, LAUNCH


class Noted(NamedTuple):
    time: str
    step: str
    kind: str
    version: str | None
    message: str


@contextlib.contextmanager
def noted(app: App, step: str, version: str = "") -> Iterator[None]:
    try:
        yield
    except (Failure, OSError) as error:
        note(app, step, full_disk.as_failure(error), version)
        raise
    forget(app, step)


def note(app: App, step: str, failure: Failure, version: str) -> None:
    """Other users may read it, so it has nothing that a command printed."""
    kind, message = failure.kind.name.lower(), urls.veiled(failure.what)
    entry = Noted(history.timestamp(), step, kind, version or None, message)
    if app.active:
        with contextlib.suppress(OSError, Failure), ownership.writing(app.home):
            make_folder(app.path / "failures")
            replace_file(app.path / "failures" / step, json.dumps(entry._asdict()).encode() + b"\n")


def forget(app: App, *steps: str) -> None:
    for step in steps if (app.path / "failures").exists() else ():
        with contextlib.suppress(OSError):
            delete(app.path / "failures" / step)


def of_step(app: App, step: str) -> Noted | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        fields = json.loads((app.path / "failures" / step).read_bytes())
        return Noted(*(fields[name] for name in Noted._fields))
    return None


def last(app: App) -> Noted | None:
    found = filter(None, (of_step(app, step) for step in reversed(STEPS)))
    return max(found, key=lambda entry: str(entry.time), default=None)
