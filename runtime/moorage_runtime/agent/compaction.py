"""Make room in a full context by having the model summarise its older part."""

import itertools
from collections.abc import Callable, Sequence

from moorage_runtime import records as r
from moorage_runtime.models.faults import ContextOverflow
from moorage_runtime.sessions.history import History
from moorage_versions.base.messages import Failure

INSTRUCTION = (
    "Summarise this conversation between a user and a programming agent, so that the agent can go "
    "on from the summary alone. Keep the user's goals and rules, decisions, file names, results, "
    "and what remains to do. Reply with the summary only."
)
_MAX_BLOCK = 4000
_MAX_TO_SUMMARISE = 1 << 20
_MIN_TO_SUMMARISE = 500
_MAX_KEPT = 60_000

Ask = Callable[[r.Prefix, Sequence[r.Message]], tuple[r.Message, r.Usage]]


def compact(history: History, ask: Ask, *, keep_recent: bool) -> list[r.Record]:
    """The records to add; none if nothing is old enough."""
    summary, messages = history.uncompacted()
    cut = cut_point(messages, keep_recent=keep_recent)
    if cut == 0:
        return []
    text = "\n\n".join([summary, *(line for m in messages[:cut] for line in _lines(m))]).strip()
    room = min(len(text), _MAX_TO_SUMMARISE)
    while True:
        try:
            request = r.Message("user", [r.Text(_clip(text, room))])
            reply, usage = ask(r.Prefix(INSTRUCTION), [request])
            break
        except ContextOverflow:
            if (room := room // 2) < _MIN_TO_SUMMARISE:
                raise
    if reply.cut:
        raise Failure(f"the summary is not whole, so the history stays as it is: {reply.cut}")
    if not reply.text.strip():
        raise Failure("the model gave no summary, so the context is as full as before")
    keep_from = messages[cut].seq if cut < len(messages) else messages[-1].seq + 1
    return [usage, r.Compaction(reply.text, keep_from)]


def expected_tokens(history: History) -> int:
    """Of the next request: what the server last counted, and a guess at what has come since."""
    since = itertools.takewhile(lambda x: x.role != "assistant", reversed(history.messages))
    added = sum(len(_content(block)) for message in since for block in message.blocks)
    return history.context_tokens and history.context_tokens + added // 3


def cut_point(messages: Sequence[r.Message], *, keep_recent: bool) -> int:
    """The first message to keep: never a result without its call, always an unanswered prompt."""
    cut = len(messages)
    if messages and messages[-1].is_prompt:
        cut -= 1
    sizes = [sum(len(_content(block)) for block in message.blocks) for message in messages]
    room = min(sum(sizes) // 4, _MAX_KEPT) if keep_recent else 0
    for index in reversed(range(len(messages))):
        if (room := room - sizes[index]) < 0:
            break
        if not messages[index].results:
            cut = min(cut, index)
    return cut


def _content(block: r.Block) -> str:
    return f"{block.name} {block.arguments}" if isinstance(block, r.ToolUse) else block.text


def _lines(message: r.Message) -> list[str]:
    lines = [f"{message.role}: {message.text}"] if message.text else []
    lines += [f"tool call: {_clip(_content(call), _MAX_BLOCK)}" for call in message.calls]
    return lines + [f"tool result: {_clip(x.text, _MAX_BLOCK)}" for x in message.results]


def _clip(text: str, size: int) -> str:
    """The start says what was wanted, and the end how far it got."""
    return text if len(text) <= size else f"{text[: size // 4]}\n[…]\n{text[-size * 3 // 4 :]}"
