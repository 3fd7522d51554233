"""Take messages from a chat app, and hand each to its chat."""

import itertools
import threading
import time

from moorage_runtime.profile import Profile
from moorage_runtime.settings import Settings
from moorage_runtime.surfaces.chat.app import ChatApp, Incoming
from moorage_runtime.surfaces.chat.progress import ChatState, InboxMessage, ProgressFile
from moorage_runtime.surfaces.chat.telegram import Telegram
from moorage_runtime.surfaces.chat.worker import PAUSE_AFTER_FAULT, ChatWorker
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, notice


def configured_apps(settings: Settings) -> list[ChatApp]:
    return [Telegram(settings.telegram)] if settings.telegram.token else []


def start(profile: Profile, apps: list[ChatApp]) -> None:
    """Its threads just end with the process: the progress file makes any instant safe."""
    for app in apps:
        threading.Thread(target=_run_with_lock, args=[profile, app], daemon=True).start()


def _run_with_lock(profile: Profile, app: ChatApp) -> None:
    other = f"the other `moorage serve` to end, which has {app.name}"
    try:
        with locked(profile.serve_folder / f"{app.name}.lock", waiting_for=other):
            _run(profile, app, ProgressFile(profile.serve_folder / f"{app.name}.json"))
    except (Failure, OSError) as error:
        notice(f"error: {app.name} is off: {error}")


def _run(profile: Profile, app: ChatApp, progress: ProgressFile) -> None:
    workers: dict[str, ChatWorker] = {}
    # The backlog comes first, so that none of it can answer a question that is yet to be sent.
    for wait in itertools.chain([False], itertools.repeat(True)):
        messages, cursor = app.receive(progress.state.cursor, wait=wait)
        if cursor != progress.state.cursor:
            _save_to_inboxes(progress, messages, cursor)
        for name, state in progress.state.chats.items():
            if name not in workers:
                workers[name] = ChatWorker(profile, app, progress, name, state)
            workers[name].wake()


def _save_to_inboxes(progress: ProgressFile, messages: list[Incoming], cursor: str) -> None:
    """The next `receive` lets the app forget them, so this waits until the disk has room."""
    while True:
        try:
            with progress.update():
                progress.state.cursor = cursor
                while messages:
                    _add(progress.state.chats, messages.pop(0))
            return
        except OSError as error:
            notice(f"warning: chat messages wait: {error.strerror}: {error.filename}")
            time.sleep(PAUSE_AFTER_FAULT)


def _add(chats: dict[str, ChatState], message: Incoming) -> None:
    if not message.former:
        state = chats.setdefault(message.chat, ChatState())
        state.inbox.append(InboxMessage(message.key, message.text, state.question))
    elif message.former in chats:
        chats.setdefault(message.chat, ChatState(chats[message.former].session))
