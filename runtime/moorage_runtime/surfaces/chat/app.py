"""All that the bridge needs of a chat app."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Incoming(NamedTuple):
    """A message, or a pressed button, of a user who may be answered."""

    key: str  # The same whenever the app delivers this one, and never another's.
    chat: str
    text: str  # Empty for a picture or the like.
    former: str = ""  # If set, this is no message: that chat goes on under this name.


class Button(NamedTuple):
    label: str
    says: str  # A press arrives as a message with this text.


class Outgoing(NamedTuple):
    """Only `markdown` is formatted. The others are shown exactly, in this order."""

    markdown: str = ""
    text: str = ""
    code: str = ""
    buttons: Sequence[Button] = ()


class ChatApp(Protocol):
    """Its methods wait out the app's rate limits and passing faults."""

    name: str  # Of this account. It names a file.

    def receive(self, cursor: str, *, wait: bool) -> tuple[list[Incoming], str]:
        """What follows `cursor`, and the next cursor. The app may forget what is before."""

    def send(self, chat: str, message: Outgoing) -> None:
        """Of any length."""

    def show_typing(self, chat: str) -> None: ...
