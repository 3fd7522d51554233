"""How far the bridge and each chat have got, in one file that is replaced at each step.

A message and the cursor past it are saved together, before the app is told that it arrived. It
leaves its chat's inbox only once it was acted on. So a restart loses none.
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from moorage_versions.base.files import replace_file
from moorage_versions.base.messages import Failure


class InboxMessage(msgspec.Struct):
    key: str
    text: str
    answers: int | None = None  # The question that the user had been sent when this arrived.


class ChatState(msgspec.Struct):
    session: str | None = None
    inbox: list[InboxMessage] = []
    seen: int | None = None  # While a turn is followed: the last `seq` that the chat has had.
    question: int | None = None


class BridgeState(msgspec.Struct):
    cursor: str = ""
    chats: dict[str, ChatState] = {}


class ProgressFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            self.state = msgspec.json.decode(path.read_bytes(), type=BridgeState)
        except FileNotFoundError:
            self.state = BridgeState()
        except ValueError as error:
            raise Failure(
                f"cannot read {path}: {error}", "delete it, and each chat starts a new session"
            ) from None

    @contextlib.contextmanager
    def update(self) -> Iterator[None]:
        with self._lock:
            yield
            replace_file(self._path, msgspec.json.encode(self.state), 0o600)
