"""The one vocabulary of a conversation: lines of a session file and events alike.

Every version reads what every other wrote, so a field may be added but never changed or removed.
"""

from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta as Doc

FORMAT = 1
# Two of the reasons for which a reply is `cut`.
FILTERED = "the server's content filter ended the reply"
REFUSED = "the model refused to go on"
USER_RAN = "The user ran: "  # How the `note` of a `!COMMAND` begins.


class _Tagged(msgspec.Struct, tag_field="type", tag=str.lower, omit_defaults=True, gc=False):
    pass


_Extra = Annotated[
    str, Doc(description="A JSON object that the server sent with it, and that it alone gets back.")
]


class Text(_Tagged):
    """Words of the user or of the model."""

    text: str
    extra: _Extra = ""
    note: Annotated[bool, Doc(description="Moorage added it to a prompt, for the model.")] = False


class Thinking(_Tagged):
    """The model's reasoning, kept as it came so that it can be sent back."""

    text: str = ""
    signature: str = ""
    redacted: Annotated[str, Doc(description="Reasoning that the server encrypted.")] = ""
    field: Annotated[str, Doc(description="Its name on an OpenAI-compatible server.")] = ""
    extra: _Extra = ""
    bound: Annotated[
        bool, Doc(description="As with a `signature`, it holds only after the same history.")
    ] = False


class ToolUse(_Tagged, tag="tool_use"):
    """A call that the model made."""

    id: str
    name: str
    arguments: Annotated[str, Doc(description="JSON text, exactly as received.")]
    extra: _Extra = ""


class ToolResult(_Tagged, tag="tool_result"):
    """The answer to the call with the same id."""

    id: str
    text: str
    error: bool = False
    diff: Annotated[str, Doc(description="For display; the model does not get it.")] = ""


Block = Text | Thinking | ToolUse | ToolResult


class Record(_Tagged, kw_only=True):
    # Microseconds since 1970, raised where needed so that it always grows: a time and a cursor.
    seq: int = 0


class Meta(Record):
    """The first line of a session file."""

    format: int
    id: str
    directory: str | None = None
    version: Annotated[str, Doc(description="The version that created the session.")] = ""
    branched_from: str | None = None
    key: Annotated[str | None, Doc(description="Of the request that created it.")] = None


class ToolSchema(msgspec.Struct):
    """A tool as the model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class Prefix(Record):
    """The frozen start of every request."""

    system: str
    tools: list[ToolSchema] = []
    builds: Annotated[
        dict[str, str], Doc(description="By name, the builds of the MCP servers that Moorage runs.")
    ] = {}


class Model(Record):
    """The model and server in use from here on."""

    name: str
    api: str
    base_url: str


class Quirk(Record):
    """The model's server refused a request until it was sent in this other way."""

    name: str
    upto: Annotated[int, Doc(description="The `seq` of the last message that it applies to.")]


class Turn(Record):
    """A turn begins."""

    version: str
    build: Annotated[str | None, Doc(description="Unset where no launcher started it.")] = None
    key: Annotated[str | None, Doc(description="Of the request that began it.")] = None
    continues: Annotated[bool, Doc(description="It goes on with the last prompt.")] = False
    resends: Annotated[int | None, Doc(description="The `id` of the `aside` it takes up.")] = None
    rewind: Annotated[int, Doc(description="If it edits a prompt, the `to` of its `rewind`.")] = 0


class Background(Record):
    """This turn is a background agent, and is continued with these limits."""

    permissions: str
    allow: list[str] = []
    max_rounds: int | None = None
    by_default: Annotated[bool, Doc(description="No flag and no command chose that mode.")] = False
    orphaned: Annotated[bool, Doc(description="Nobody sent it there: its terminal was lost.")] = (
        False
    )


class Message(Record):
    """A prompt, a whole reply, or a tool's result."""

    role: Annotated[str, Doc(description="`user` (also for tool results) or `assistant`.")]
    blocks: list[Block] = []
    content: Annotated[str | None, Doc(description="Read as one text block; never written.")] = None
    cut: Annotated[str, Doc(description="Why the server ended the reply early.")] = ""
    seen: Annotated[
        dict[str, str],
        Doc(
            description="By path, the SHA-256 of each file as the model now knows it. If it has "
            "read only a part, `:` and the first unread line follow."
        ),
    ] = {}
    key: Annotated[str | None, Doc(description="What its client gave to `session.steer`.")] = None
    mentions: Annotated[bool, Doc(description="Its `@FILE`s are yet to be attached.")] = False

    def __post_init__(self) -> None:
        if self.content and not self.blocks:
            self.blocks = [Text(self.content)]
        self.content = None

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.blocks if isinstance(block, Text))

    @property
    def said(self) -> str:
        """The text without Moorage's notes."""
        return "".join(x.text for x in self.blocks if isinstance(x, Text) and not x.note)

    @property
    def calls(self) -> list[ToolUse]:
        return [block for block in self.blocks if isinstance(block, ToolUse)]

    @property
    def results(self) -> list[ToolResult]:
        return [block for block in self.blocks if isinstance(block, ToolResult)]

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and not self.results


class Usage(Record):
    """The tokens of one request."""

    input: Annotated[int, Doc(description="The whole prompt, cached or not.")] = 0
    cached: int = 0
    cache_written: int = 0
    output: int = 0
    cost: Annotated[float | None, Doc(description="Unset where config has no prices.")] = None
    window: Annotated[int | None, Doc(description="The context's size, if the server told.")] = None


class End(Record):
    """A turn ends."""

    outcome: Annotated[
        str, Doc(description="`done`, `waiting`, `interrupted`, `limit`, `cut` or `failed`.")
    ]
    detail: str = ""
    partial: Annotated[str, Doc(description="Text of a reply that never finished.")] = ""
    rounds: Annotated[int, Doc(description="Finished rounds that a failed turn holds.")] = 0


class Compaction(Record):
    """In requests, `summary` stands for the messages before `keep_from`."""

    summary: str
    keep_from: Annotated[int, Doc(description="A `seq`.")]


class Rewind(Record):
    """The conversation from `to` up to here no longer counts."""

    to: Annotated[int, Doc(description="A `seq`.")]


class Aside(Record):
    """A prompt that is kept but not sent: its turn failed, or ended before it was delivered."""

    id: int
    prompt: str
    detail: Annotated[str, Doc(description="Why.")] = ""
    changed: Annotated[list[str], Doc(description="The files that its turn changed.")] = []
    rounds: Annotated[list[dict[str, Any]], Doc(description="Its turn's later messages.")] = []
    model: Annotated[int, Doc(description="The `seq` of the `model` that wrote those.")] = 0
    rewind: Annotated[int, Doc(description="It is an edit, and would go back to this `seq`.")] = 0
    key: Annotated[str | None, Doc(description="Those of its requests, with spaces between.")] = (
        None
    )
    mentions: Annotated[bool, Doc(description="Its `@FILE`s are attached when it is sent.")] = False


class Note(Record):
    """Something that has happened, which the model is told with the next prompt."""

    title: str
    text: str = ""
    user_only: Annotated[bool, Doc(description="The model is not told.")] = False


class Change(Record):
    """`write` or `edit` is about to change a file."""

    turn: Annotated[int, Doc(description="The `seq` of the `turn` that had the prompt.")]
    path: str
    before: Annotated[str | None, Doc(description="A SHA-256; null for a new file.")]
    after: str
    folders: Annotated[int, Doc(description="How many are made for it.")] = 0


class Restored(msgspec.Struct):
    """A file, and the SHA-256 of its contents before and after a turn."""

    path: str
    before: str | None
    after: str


class Undone(Record):
    """The changes of this turn so far were put back."""

    turn: int
    files: Annotated[
        list[Restored],
        Doc(description="For a redo: each one's `path`, and its SHA-256 `before` and `after`."),
    ] = []


class Redone(Record):
    """An undo was taken back. Its files have new `change` records."""

    undone: Annotated[int, Doc(description="Its `seq`.")]


class Job(Record):
    """A job began, or it ended."""

    number: int
    command: str
    state: Annotated[str, Doc(description="`running`, `stopped`, `ended` or its exit status.")]
    seconds: int = 0
    log: str = ""


class Receipt(Record):
    """A request with this `key` was carried out, and began no turn."""

    key: str
    method: str
    result: Annotated[str, Doc(description="JSON text.")]


class Permitted(Record):
    """What the user has chosen for the session. The highest `seq` wins."""

    mode: Annotated[str | None, Doc(description="From `/permissions`.")] = None
    granted: Annotated[
        dict[str, list[str]], Doc(description="As in `Options`. A later `directory` voids it.")
    ] = {}
    limit: Annotated[str | None, Doc(description="A later command line's mode.")] = None
    removed: Annotated[list[str], Doc(description="Rules of `--allow` that were dropped.")] = []


class Title(Record):
    """The session's title. The last one wins."""

    title: str


class Directory(Record):
    """The session was moved. The last one wins."""

    directory: str


class Pin(Record):
    """The session runs on this build; without fields, on the active one. The last one wins."""

    version: str | None = None
    build: str | None = None


class Waiting(Record):
    """The session stopped to ask this; without fields, it waits no more. The last one wins."""

    question: str | None = None


class Torn(Record):
    """The line before this one is a write that a crash cut short, and no damage."""


class Delta(Record):
    """A piece of the reply in flight. The `message` that follows holds all of it."""

    text: str
    thinking: bool = False


class Retry(Record):
    """The request is sent again, so the deltas since the last message are void."""

    reason: str
    seconds: float = 0


class Running(Record):
    """A tool call is taken up. It may yet need permission."""

    call: str


class Started(Record):
    """The call is allowed, and runs."""

    call: str


class Output(Record):
    """The last lines of a running command. They replace the ones before."""

    call: Annotated[str, Doc(description="Empty for the user's own command.")]
    text: str
    seconds: int = 0


class Queued(Record):
    """A message waits for the end of the round."""

    text: str
    key: str | None = None


class Unqueued(Record):
    """The message with this `seq` waits no more: it is delivered, taken back or set aside."""

    queued: int


class Question(Record):
    """The turn waits for `session.answer`, which names this event's `seq`."""

    kind: Annotated[str, Doc(description="`permission` or `question`.")]
    text: str
    call: str
    diff: str = ""
    choices: list[str] = []
    always: Annotated[str, Doc(description="What `always` would cover; if empty, nothing.")] = ""
    rule: Annotated[str, Doc(description="What `save` would allow in this project.")] = ""
    why: Annotated[str, Doc(description="Why a rule or the mode does not allow it.")] = ""


class Answer(Record):
    """Some client has answered the question with this `seq`."""

    question: int
    text: str


class Notice(Record):
    """Something that the user should know."""

    text: str


Stored = (
    Meta | Prefix | Model | Turn | Background | Message | Usage | End | Compaction | Rewind
    | Title | Directory | Pin | Waiting | Torn | Quirk | Aside | Note | Change | Undone
    | Permitted | Redone | Job | Receipt
)  # fmt: skip
Passing = (
    Delta | Retry | Running | Question | Answer | Notice | Started | Output | Queued | Unqueued
)
AnyRecord = TypeVar("AnyRecord", bound=Record)


class Unknown(msgspec.Struct):
    """A record of a newer version. With `needs`, it must not be skipped."""

    type: str
    needs: str | None = None


def tag(kind: type[msgspec.Struct]) -> str:
    return str(kind.__struct_config__.tag)


_decode = msgspec.json.Decoder(Stored | Passing).decode
_RECORD_TAGS = [tag(kind) for kind in get_args(Stored | Passing)]
_BLOCK_TAGS = [tag(kind) for kind in get_args(Block)]


def decode(line: bytes | msgspec.Raw) -> Record | Unknown:
    """Raises ValueError for a damaged line. Unknown fields and blocks are skipped."""
    try:
        try:
            record: Record = _decode(line)
        except msgspec.ValidationError:
            return _decode_newer(line)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return record


def _decode_newer(line: bytes | msgspec.Raw) -> Record | Unknown:
    head = msgspec.json.decode(line, type=Unknown)
    if head.type not in _RECORD_TAGS:
        return head
    fields = msgspec.json.decode(line)
    if isinstance(blocks := fields.get("blocks"), list):
        fields["blocks"] = [
            block for block in blocks if msgspec.convert(block, Unknown).type in _BLOCK_TAGS
        ]
    record: Record = msgspec.convert(fields, Stored | Passing)
    return record


def as_fields(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(message)
    return fields


def messages_of(aside: Aside) -> list[Message]:
    try:
        decoded = [decode(msgspec.json.encode(fields)) for fields in aside.rounds]
    except ValueError:  # Its prompt can still be sent again.
        return []
    return [record for record in decoded if isinstance(record, Message)]


def storable(text: str) -> str:
    """Join the halves of surrogate pairs, and replace lone ones, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
