"""What stands around the input: what is in flight above it, and one line below it. No I/O."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from moorage_runtime import records as r
from moorage_runtime.surfaces import labels
from moorage_runtime.surfaces.terminal.render import plain
from moorage_runtime.surfaces.terminal.state import ConversationState
from moorage_versions.base.messages import counted

_WAITING_SHOWN = 5


def in_flight(state: ConversationState, waiting: Sequence[str]) -> Iterator[Text]:
    if output := state.output:
        for line in output.text.splitlines():
            yield _one_row(f"  {line}", "dim")
        yield _one_row(f"  running for {labels.duration(output.seconds)}", "dim italic")
    for text in waiting[-_WAITING_SHOWN:]:
        yield _one_row(f"waiting: {labels.one_line(text, 300)}", "cyan")


def label(question: r.Question | None) -> str:
    if not question:
        return "> "
    if question.kind != "permission":
        return "answer: "
    return "y/n" + "/a" * bool(question.always) + "/s" * bool(question.rule) + ": "


def status(state: ConversationState, question: r.Question | None, waiting: int, *news: str) -> str:
    if question:
        return f"{labels.how_to_answer(question)} · Esc ends the turn"
    parts = [
        _doing(state),
        waiting and f"{waiting} queued (Up takes back)",
        *news,
        state.mode,
        state.jobs and counted(state.jobs, "job"),
        labels.context_line(state.context_tokens, state.context_window),
        labels.usage_line(state.totals),
        state.model,
    ]
    return " · ".join(part for part in parts if part)


def _doing(state: ConversationState) -> str:
    if state.question:
        return "a question waits until you pause…"
    if state.busy:
        return "thinking…" if state.thinking else "working…"
    outcome = state.end.outcome if state.end else "done"
    if outcome == "failed":
        return "/retry goes on, a message sets it aside"
    return "/retry goes on" * (outcome in ("interrupted", "limit"))


def _one_row(text: str, style: str) -> Text:
    row = plain(text, style)
    row.no_wrap, row.overflow = True, "ellipsis"
    return row
