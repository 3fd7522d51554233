"""What Telegram delivers, and what a message in it says. No I/O."""

from typing import Any

import msgspec

_CONTENT = {
    *("photo", "document", "audio", "voice", "video", "video_note", "sticker", "animation"),
    *("location", "venue", "contact", "poll", "dice", "story", "paid_media", "checklist", "game"),
}


class Id(msgspec.Struct):
    id: int


class Entity(msgspec.Struct):
    offset: int
    length: int
    url: str = ""


class Message(msgspec.Struct):
    chat: Id
    sender: Id | None = msgspec.field(name="from", default=None)
    text: str = ""
    entities: list[Entity] = []
    message_thread_id: int | None = None
    is_topic_message: bool = False  # A reply in any supergroup has a thread too.
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None

    @property
    def place(self) -> str:
        """Each topic of a forum is a chat of its own."""
        return str(self.chat.id) + f"/{self.message_thread_id}" * self.is_topic_message

    @property
    def text_with_addresses(self) -> str:
        """A link's address follows its words. Offsets count UTF-16 units."""
        units, parts, start = self.text.encode("utf-16-le"), [], 0
        for end, url in sorted((2 * (x.offset + x.length), x.url) for x in self.entities if x.url):
            parts += [units[start:end].decode("utf-16-le", "replace"), f" ({url})"]
            start = end
        return "".join([*parts, units[start:].decode("utf-16-le", "replace")])


class Press(msgspec.Struct):
    id: str
    sender: Id = msgspec.field(name="from")
    message: Message | None = None
    data: str = ""


class Update(msgspec.Struct):
    update_id: int
    message: Message | None = None
    callback_query: Press | None = None


def is_service_message(update: dict[str, Any]) -> bool:
    """Such as a join or a pin, of which Telegram keeps adding kinds."""
    return bool(update.get("message")) and not {"text", *_CONTENT} & update["message"].keys()


def address_of(place: str) -> dict[str, int]:
    chat, _, topic = place.partition("/")
    return {"chat_id": int(chat)} | ({"message_thread_id": int(topic)} if topic else {})
