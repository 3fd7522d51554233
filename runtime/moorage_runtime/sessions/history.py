"""What a session's records add up to. No I/O."""

from collections.abc import Iterable

import msgspec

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
        self.turn: r.Turn | None = None
        self.background: r.Background | None = None
        self.end: r.End | None = None
        self.totals = Totals()
        self.context_tokens = 0
        self.transcript: list[r.Record] = []  # What a replay shows: nothing that was rewound.
        for record in records:
            self.add(record)

    def add(self, record: r.Record) -> None:
        # Not `match`, which is far slower, for the records that make up a long file.
        if type(record) is r.Message:
            pass
        elif type(record) is r.Usage:
            self.totals.add(record)
            self.context_tokens = record.input + record.output
        elif type(record) is r.Turn:
            self.turn, self.background, self.end = record, None, None
        elif type(record) is r.End:
            self.end = record
        elif type(record) is r.Compaction:
            self.context_tokens = 0
        elif type(record) is r.Background:
            self.background = record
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
                self.directory = record.directory
            case r.Pin():
                self.pin = record
            case r.Waiting():
                self.waiting = record.question
            case r.Model():
                self.model = record
            # A failed first turn can be saved after the /refresh that followed it.
            case r.Prefix() if not self.prefix or record.seq >= self.prefix.seq:
                self.prefix = record

    @property
    def messages(self) -> list[r.Message]:
        return [record for record in self.transcript if type(record) is r.Message]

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

    def context(self) -> list[r.Message]:
        """The messages of the next request."""
        summary, messages = self.uncompacted()
        opening = [r.Message("user", [r.Text(_SUMMARY + summary)])] if summary else []
        since = self.model.seq if self.model else 0
        return well_formed(
            [*opening, *(m if m.seq > since else _without_thinking(m) for m in messages)]
        )


def _without_thinking(message: r.Message) -> r.Message:
    """One model rejects another's reasoning."""
    blocks: list[r.Block] = [b for b in message.blocks if not isinstance(b, r.Thinking)]
    return r.Message(message.role, blocks)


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
