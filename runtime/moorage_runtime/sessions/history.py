"""What a session's records add up to. No I/O."""

import itertools
from collections.abc import Iterable
from pathlib import PurePath

import msgspec
from msgspec.structs import replace

from moorage_runtime import records as r

# These go into requests. To change one is to change the prefix of stored conversations.
_LOST = "The result of this call was lost."
_NO_REPLY = "(no reply)"
_SUMMARY = "The conversation so far, summarised:\n\n"


class Totals(msgspec.Struct):
    """The tokens and cost of a whole session."""

    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float | None = None
    unpriced: bool = False

    def add(self, usage: r.Usage) -> None:
        self.input += usage.input
        self.cached += usage.cached
        self.output += usage.output
        if usage.cost is None:
            self.unpriced = True
        else:
            self.cost = (self.cost or 0) + usage.cost


class History:
    def __init__(self, records: Iterable[r.Record] = ()) -> None:
        self.meta: r.Meta | None = None
        self.title = ""
        self.directory: str | None = None
        self.pin = r.Pin()
        self.waiting: str | None = None
        self.prefix: r.Prefix | None = None
        self.model: r.Model | None = None
        self.quirks: dict[str, int] = {}  # Of that model's server.
        self.turn: r.Turn | None = None
        self.background: r.Background | None = None
        self.end: r.End | None = None
        self.task = 0  # The `seq` of the last turn that continues no other.
        self._changes: list[r.Change] = []  # A rewind changes no file, so these stay.
        self.undone: list[r.Undone] = []  # Those that are not redone.
        self._undone_at: dict[int, int] = {}
        self.jobs: dict[int, r.Job] = {}
        self._permitted = r.Permitted()
        self._moves: list[tuple[int, str | None, str]] = []  # When, from where, and to where.
        self.totals = Totals()
        self.context_tokens = 0
        self.window: int | None = None  # As the model's server last told it.
        self.transcript: list[r.Record] = []  # What a replay shows: nothing that was rewound.
        for record in records:
            self.add(record)

    def add(self, record: r.Record) -> None:
        # Not `match`, which is far slower, for the records that make up a long file.
        if type(record) is r.Message:
            pass
        elif type(record) is r.Usage:
            self.totals.add(record)
            self.context_tokens, self.window = record.input + record.output, record.window
        elif type(record) is r.Turn:
            self.turn, self.background, self.end = record, None, None
            self.task = self.task if record.continues else record.seq
        elif type(record) is r.End:
            self.end = record
        elif type(record) is r.Compaction:
            self.context_tokens = 0
        elif type(record) is r.Background:
            self.background = record
        elif type(record) in (r.Aside, r.Note):
            pass
        else:
            self._amend(record)
            return
        self.transcript.append(record)

    def _amend(self, record: r.Record) -> None:
        match record:
            case r.Rewind():
                self.context_tokens = 0
                while self.transcript and self.transcript[-1].seq >= record.to:
                    self.transcript.pop()
            case r.Meta():
                self.meta, self.directory = record, record.directory
            case r.Title():
                self.title = record.title
            case r.Directory():
                self._moves.append((record.seq, self.directory, record.directory))
                self.directory = record.directory
            case r.Pin():
                self.pin = record
            case r.Waiting():
                self.waiting = record.question
            case r.Change():
                self._changes.append(record)
            case r.Undone():
                self.undone.append(record)
                self._undone_at[record.turn] = record.seq
            case r.Redone():
                self.undone = [x for x in self.undone if x.seq != record.undone]
            case r.Job() if record.state != "running" or record.number not in self.jobs:
                self.jobs[record.number] = record
            case r.Permitted() if record.seq >= self._permitted.seq:
                self._permitted = record
            case r.Quirk() if self.model and record.seq > self.model.seq:
                self.quirks[record.name] = record.upto
            # A failed turn can be saved after the /model or /refresh that followed it.
            case r.Model() if not self.model or record.seq >= self.model.seq:
                self.model, self.quirks, self.window = record, {}, None
            case r.Prefix() if not self.prefix or record.seq >= self.prefix.seq:
                self.prefix = record

    @property
    def permitted(self) -> r.Permitted:
        """An "always" was meant for the directory in which it was said."""
        kept = self._permitted
        return replace(kept, granted={}) if self.has_moved_since(kept) else kept

    def has_moved_since(self, record: r.Record) -> bool:
        return bool(self._moves) and self._moves[-1][0] > record.seq

    @property
    def messages(self) -> list[r.Message]:
        return [record for record in self.transcript if type(record) is r.Message]

    @property
    def open_asides(self) -> list[r.Aside]:
        """Those that have not been taken up again."""
        found: dict[int | None, r.Aside] = {}
        for record in self.transcript:
            if type(record) is r.Turn:
                found.pop(record.resends, None)
            elif type(record) is r.Aside:
                found.pop(record.id, None)  # It was sent again, and failed again.
                found[record.id] = record
        return [*found.values()]

    def standing_changes(self) -> dict[int, list[r.Change]]:
        """By turn, those that are not undone."""
        by_turn: dict[int, list[r.Change]] = {}
        for change in sorted(self._changes, key=lambda change: change.seq):
            if not self.is_undone(change):
                here = replace(change, path=self.after_moves(change.path, change))
                by_turn.setdefault(change.turn, []).append(here)
        return by_turn

    def is_undone(self, change: r.Change) -> bool:
        return change.seq < self._undone_at.get(change.turn, 0)

    def after_moves(self, path: str, record: r.Record) -> str:
        """Where a file that the record names is now, if it was in the session's directory."""
        for seq, former, directory in self._moves:
            if seq > record.seq:
                path = rebased(path, former, directory)
        return path

    def seen(self, path: str) -> str | None:
        """What `Message.seen` last said of the file."""
        for message in (x for x in reversed(self.transcript) if type(x) is r.Message):
            for named, digest in message.seen.items():
                if self.after_moves(named, message) == path:
                    return digest
        return None

    def start_of_turn(self, seq: int) -> int:
        """Where the turn of the prompt `seq` begins. Imported messages have no turns."""
        for record in reversed(self.transcript):
            if record.seq < seq and not isinstance(record, r.Background):
                return record.seq if isinstance(record, r.Turn) else seq
        return seq

    def uncompacted(self) -> tuple[str, list[r.Message]]:
        """The latest summary, and the messages that it does not cover."""
        for record in reversed(self.transcript):
            if isinstance(record, r.Compaction):
                kept = [message for message in self.messages if message.seq >= record.keep_from]
                return record.summary, kept
        return "", self.messages

    def counts(self) -> dict[int, int]:
        """By a reply's `seq`, the tokens of its request, of those that the next one starts with.

        They are less what went into reasoning, which a server may leave out later.
        """
        start = max(x.seq if x else 0 for x in (self.model, self.prefix))
        counts, reasoning = dict[int, int](), 0
        for reply, usage in itertools.pairwise(self.transcript):
            if type(reply) is r.Compaction or type(usage) is r.Compaction:
                counts.clear()
            elif type(reply) is r.Message and type(usage) is r.Usage:
                if reply.seq > start:
                    counts[reply.seq] = usage.input - reasoning
                reasoning += usage.output * any(type(x) is r.Thinking for x in reply.blocks)
        return counts

    def context(self) -> list[r.Message]:
        """The messages of the next request."""
        summary, messages = self.uncompacted()
        opening = [r.Message("user", [r.Text(_SUMMARY + summary)])] if summary else []
        other_model = self.model.seq if self.model else 0
        starts = (x for x in reversed(self.transcript) if type(x) is r.Compaction)
        other_start = max(next(starts, r.Record()).seq, self.prefix.seq if self.prefix else 0)

        def sendable(message: r.Message) -> r.Message:
            if message.role == "assistant" and message.seq <= other_model:
                return for_another_model(message)
            return without_bound_reasoning(message) if message.seq < other_start else message

        return well_formed([*opening, *map(sendable, messages)])


def for_another_model(message: r.Message) -> r.Message:
    """One model rejects another's reasoning, and one server another's extras."""
    blocks: list[r.Block] = [
        block if isinstance(block, r.ToolResult) else replace(block, extra="")
        for block in message.blocks
        if not isinstance(block, r.Thinking)
    ]
    return replace(message, blocks=blocks)


def without_bound_reasoning(message: r.Message) -> r.Message:
    """Signed reasoning is refused once anything before it has changed."""
    blocks = [
        block
        for block in message.blocks
        if not (type(block) is r.Thinking and (block.signature or block.redacted or block.bound))
    ]
    return message if len(blocks) == len(message.blocks) else replace(message, blocks=blocks)


def well_formed(messages: Iterable[r.Message]) -> list[r.Message]:
    """Messages that any server takes, whatever was interrupted or damaged.

    The roles alternate, starting with the user, and each call's result follows it at once.
    More input only ever adds to the end, which keeps the server's cache valid.
    """
    formed: list[r.Message] = []
    calls: dict[str, r.ToolResult] = {}

    def close_round() -> None:
        if calls:
            formed.append(r.Message("user", list(calls.values())))
            calls.clear()

    for message in messages:
        calls.update((result.id, result) for result in message.results if result.id in calls)
        if not (message.text.strip() or message.calls):
            continue
        close_round()
        role = "assistant" if message.role == "assistant" else "user"
        if role == (formed[-1].role if formed else "assistant"):
            formed.append(r.Message("user" if role != "user" else "assistant", [r.Text(_NO_REPLY)]))
        if role == "user":
            formed.append(r.Message(role, [r.Text(message.text)]))
        else:
            formed.append(message)
            calls.update((c.id, r.ToolResult(c.id, _LOST, error=True)) for c in message.calls)
    close_round()
    return formed


def title_of(prompt: str) -> str:
    words = " ".join(prompt.strip()[:400].partition("\n")[0].split())
    return words if len(words) <= 72 else words[:71] + "…"


def rebased(path: str, former: str | None, directory: str) -> str:
    if not former or not PurePath(path).is_relative_to(former):
        return path
    return str(directory / PurePath(path).relative_to(former))
