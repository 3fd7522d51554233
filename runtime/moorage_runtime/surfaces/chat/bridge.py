"""Take messages from a chat app, and hand each to its chat."""

import fcntl
import itertools
import threading
import time

from moorage_runtime.profile import Profile
from moorage_runtime.surfaces.chat.app import ChatApp, Incoming
from moorage_runtime.surfaces.chat.progress import Ledger, Letter, Standing
from moorage_runtime.surfaces.chat.worker import PAUSE_AFTER_FAULT, Chat
from moorage_versions.base.files import locked
from moorage_versions.base.messages import Failure, notice


def start(profile: Profile, app: ChatApp) -> None:
    """Its threads just end with the process: the ledger makes any instant safe for that."""
    threading.Thread(target=_hold, args=[profile, app], daemon=True).start()


def _hold(profile: Profile, app: ChatApp) -> None:
    other = f"the other `moorage serve` to end, which has {app.name}"
    try:
        with locked(profile.serving / f"{app.name}.lock", fcntl.LOCK_EX, other):
            _run(profile, app, Ledger(profile.serving / f"{app.name}.json"))
    except (Failure, OSError) as error:
        notice(f"error: {app.name} is off: {error}")


def _run(profile: Profile, app: ChatApp, ledger: Ledger) -> None:
    chats: dict[str, Chat] = {}
    # The backlog comes first, so that none of it can answer a question that is yet to be sent.
    for wait in itertools.chain([False], itertools.repeat(True)):
        messages, cursor = app.receive(ledger.state.cursor, wait=wait)
        if cursor != ledger.state.cursor:
            _keep(ledger, messages, cursor)
        for name, standing in ledger.state.chats.items():
            if name not in chats:
                chats[name] = Chat(profile, app, ledger, name, standing)
            chats[name].wake()


def _keep(ledger: Ledger, messages: list[Incoming], cursor: str) -> None:
    """The next `receive` lets the app forget them, so this waits until the disk has room."""
    while True:
        try:
            with ledger.changing():
                ledger.state.cursor = cursor
                while messages:
                    key, chat, text = messages.pop(0)
                    standing = ledger.state.chats.setdefault(chat, Standing())
                    standing.inbox.append(Letter(key, text, standing.question))
            return
        except OSError as error:
            notice(f"warning: chat messages wait: {error.strerror}: {error.filename}")
            time.sleep(PAUSE_AFTER_FAULT)
