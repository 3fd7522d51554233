"""The methods of the control protocol. The reference in docs/protocol.md is made from these.

Old and new versions talk both ways, so a field may be added but never changed or removed.
"""

from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta

from moorage_runtime import records as r
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.changes import Changes
from moorage_runtime.sessions.history import Totals
from moorage_runtime.settings import Api, Mode, Options

PROTOCOL = 1
EVENT = "session.event"
CLOSED = "session.closed"

# Starts a conversation's process, whose standard input is a socket that speaks this protocol.
# A version of any age starts any other this way, so the flag is for ever.
CONVERSATION_FLAG = "--conversation"

_Count = Annotated[int, Meta(ge=0)] | None
_Background = Annotated[bool, Meta(description="Run the turn as a background agent.")]
_Turn = Annotated[int | None, Meta(description="Else the latest whose changes still stand.")]
_Key = Annotated[
    str | None, Meta(description="A request with a key that was used before is not done again.")
]


class Nothing(msgspec.Struct):
    """An empty object."""


class Greeting(msgspec.Struct):
    """Who answers."""

    protocol: int
    version: str
    methods: list[str] = []


class Listing(msgspec.Struct):
    """Sessions, newest first."""

    sessions: list[Row]


class Status(msgspec.Struct):
    """A live conversation."""

    session: str
    version: Annotated[str, Meta(description="The version that runs it.")]
    pid: int
    directory: str
    seq: Annotated[int, Meta(description="Events up to here came before this result.")]
    title: str = ""
    model: str | None = None
    pin: str | None = None
    socket: str | None = None
    busy: Annotated[bool, Meta(description="A turn is in flight.")] = False
    background: Annotated[bool, Meta(description="Its last turn is a background agent.")] = False
    permissions: str = "ask"
    totals: Totals = msgspec.field(default_factory=Totals)
    omitted: Annotated[int, Meta(description="Messages that `last` left out.")] = 0
    notices: Annotated[list[str], Meta(description="To show once.")] = []
    build: Annotated[str | None, Meta(description="The build that runs it.")] = None
    base_url: Annotated[str | None, Meta(description="The model's server.")] = None
    api: str | None = None
    context_tokens: Annotated[int, Meta(description="Of the last request and its reply.")] = 0
    context_window: Annotated[
        int | None, Meta(description="If the config or the server gives it.")
    ] = None
    jobs: Annotated[int, Meta(description="How many are running.")] = 0
    mcp: Annotated[dict[str, str], Meta(description="The state of each MCP server.")] = {}


class Rules(msgspec.Struct):
    """What runs without a question."""

    mode: str
    everywhere: Annotated[list[str], Meta(description="From `permissions.allow`.")] = []
    project: Annotated[list[str], Meta(description="Saved for this directory.")] = []
    conversation: Annotated[list[str], Meta(description="From flags, and from `always`.")] = []
    denied: Annotated[list[str], Meta(description="From `permissions.deny`.")] = []


class Job(msgspec.Struct):
    """A command that runs beside the conversation."""

    number: int
    command: str
    state: Annotated[str, Meta(description="`running`, `stopped`, `ended` or its exit status.")]
    seconds: int
    log: Annotated[str, Meta(description="Its last lines; or, if asked for, all that is kept.")]


class JobList(msgspec.Struct):
    """Oldest first."""

    jobs: list[Job]


class Withdrawn(msgspec.Struct):
    """A message that was taken back."""

    text: str


class Begun(msgspec.Struct):
    """The turn is on the disk and runs. An `end` event follows."""

    seq: Annotated[int, Meta(description="Of its `turn` event.")]
    queued: Annotated[
        bool, Meta(description="A turn was running, and `seq` is that of a `queued` event.")
    ] = False


class Request(msgspec.Struct, omit_defaults=True, kw_only=True):
    method: ClassVar[str]
    result: ClassVar[type[msgspec.Struct]] = Nothing


class Initialize(Request):
    """The handshake."""

    method, result = "initialize", Greeting


class List(Request, kw_only=True):
    """List sessions."""

    method, result = "session.list", Listing
    directory: Annotated[str | None, Meta(description="Only those of this directory.")] = None
    background: Annotated[bool, Meta(description="Only background agents.")] = False
    limit: _Count = None
    search: Annotated[str, Meta(description="Only those in which these words were said.")] = ""


class SessionRequest(Request, kw_only=True):
    session: Annotated[str | None, Meta(description="Its id. Optional on its own socket.")] = None


class Changing(SessionRequest, kw_only=True):
    key: _Key = None


class Attach(SessionRequest, kw_only=True):
    """Get a conversation's events: first those so far, then the result, then new ones.

    On stdio, a session that has no process is given one.
    """

    method, result = "session.attach", Status
    after: Annotated[int | None, Meta(description="The last `seq` that you have seen.")] = None
    last: Annotated[_Count, Meta(description="Without `after`: replay this many messages.")] = None
    directory: Annotated[
        str | None, Meta(description="Where a new session, or one without a directory, runs.")
    ] = None
    foreground: Annotated[
        bool, Meta(description="On a disconnect, cancel your turn unless it is a background agent.")
    ] = False
    keeps_turn: Annotated[
        bool, Meta(description="On a disconnect, make your turn a background agent.")
    ] = False


class Create(Attach, kw_only=True):
    """Start a conversation and attach to it. With `session`, resume one that has no process."""

    method = "session.create"
    session: Annotated[
        str | None, Meta(description="An id, a unique start or end of one, or `last`.")
    ] = None
    options: Options = msgspec.field(default_factory=Options)
    key: Annotated[
        str | None, Meta(description="If a saved session was created with it, attach to that.")
    ] = None


class Detach(SessionRequest):
    """Stop getting events. The turn goes on."""

    method = "session.detach"


class Prompt(Changing, kw_only=True):
    """Begin a turn. A failed turn is set aside.

    So is one with `replace` that ends before the model has replied. Its `rewind` is then void.
    """

    method, result = "session.prompt", Begun
    text: str
    background: _Background = False
    replace: Annotated[
        int | None, Meta(description="The `seq` of a prompt to drop, with all that followed it.")
    ] = None
    mentions: Annotated[bool, Meta(description="Attach the files named as `@FILE`.")] = False


class Steer(Changing, kw_only=True):
    """Give the model a message after the round in flight. With no turn running, begin one.

    Files named as `@FILE` are attached. If the turn ends first, the message is set aside.
    """

    method, result = "session.steer", Begun
    text: str
    background: _Background = False


class Withdraw(Changing, kw_only=True):
    """Take back a message that has not been delivered."""

    method, result = "session.withdraw", Withdrawn
    queued: Annotated[int | None, Meta(description="Its `seq`; else the last.")] = None


class Resend(Changing, kw_only=True):
    """Begin a turn with a prompt that was set aside, and with its finished rounds."""

    method, result = "session.resend", Begun
    aside: Annotated[int | None, Meta(description="Its `id`; else the last.")] = None


class Shell(Changing, kw_only=True):
    """Run a command of the user's, as a turn. The model gets its output with the next prompt."""

    method, result = "session.shell", Begun
    command: str


class Retry(Changing, kw_only=True):
    """Go on from the last finished round of a failed or interrupted turn."""

    method, result = "session.retry", Begun
    background: _Background = False


class Answer(Changing, kw_only=True):
    """Answer a question. For a permission: `yes`, `always`, `save`, `no`, or a reason to refuse."""

    method = "session.answer"
    question: Annotated[int, Meta(description="The `seq` of the `question` event.")]
    text: str


class Cancel(Changing):
    """End the turn in flight, if there is one."""

    method = "session.cancel"


class Compact(Changing):
    """Summarise the conversation so far, as a turn of its own."""

    method, result = "session.compact", Begun


class Refresh(Changing):
    """Take up today's system prompt and tools."""

    method = "session.refresh"


class Background(Changing):
    """Make the turn in flight a background agent."""

    method = "session.background"


class Pin(Changing, kw_only=True):
    """Pin the session."""

    method, result = "session.pin", r.Pin
    version: Annotated[str | None, Meta(description="Or a build; else the one it runs.")] = None


class Unpin(Changing):
    """Let the session follow the active version again."""

    method = "session.unpin"


class GetStatus(SessionRequest):
    """As after an attach."""

    method, result = "session.status", Status


class Model(Changing, kw_only=True):
    """Change the model or its server. With no field, take those that a new session would get."""

    method, result = "session.model", Status
    name: str | None = None
    base_url: str | None = None
    api: Api | None = None


class Rename(Changing, kw_only=True):
    """Give the session a title."""

    method = "session.rename"
    title: str


class Permissions(Changing, kw_only=True):
    """Get the permissions, after any change that the fields ask for."""

    method, result = "session.permissions", Rules
    mode: Mode | None = None
    save: Annotated[str | None, Meta(description="A rule to save for this project.")] = None
    remove: Annotated[str | None, Meta(description="A rule to drop.")] = None
    only: Annotated[
        list[str] | None,
        Meta(description="With `mode`: drop the conversation's own rules, except for these."),
    ] = None


class Jobs(Changing, kw_only=True):
    """List the jobs, after stopping any that the fields name."""

    method, result = "session.jobs", JobList
    stop: Annotated[int | None, Meta(description="A job's number.")] = None
    stop_all: bool = False
    log: Annotated[int | None, Meta(description="Give only this job, with its whole log.")] = None


class Diff(SessionRequest, kw_only=True):
    """What `session.undo` would put back."""

    method, result = "session.diff", Changes
    turn: _Turn = None


class Undo(Changing, kw_only=True):
    """Put back the files that a turn changed. It fails if it can put back none."""

    method, result = "session.undo", Changes
    turn: _Turn = None


class Redo(Changing):
    """Take back the latest undo."""

    method, result = "session.redo", Changes


class Release(SessionRequest):
    """Have the process end when you disconnect, so that another version can take the session.

    Other clients are then disconnected too. The result is for the next `session.create`.
    """

    method, result = "session.release", Options


METHODS: dict[str, type[Request]] = {
    request.method: request
    for request in (
        Initialize, List, Create, Attach, Detach, Prompt, Retry, Answer, Cancel, Compact, Refresh,
        Background, Pin, Unpin, Release, Steer, Withdraw, Resend, Shell, GetStatus, Model, Rename,
        Permissions, Jobs, Diff, Undo, Redo,
    )
}  # fmt: skip
