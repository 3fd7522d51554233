"""The words for tool calls, usage, questions and a turn's end, the same on every surface."""

import msgspec

from moorage_runtime import records as r
from moorage_runtime.sessions.history import Totals
from moorage_runtime.sessions.questions import labelled_choices

COMMAND_TOOLS = "shell", "start_job", "read_job", "stop_job"
_SHORT_RULE = 80
_SUBJECTS = "command", "pattern", "path", "question", "note", "job"


def call_subject(call: r.ToolUse) -> str:
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
    except (ValueError, RecursionError):
        return call.arguments
    if call.name.startswith("mcp__"):
        return call.arguments
    return " ".join(str(arguments[key]) for key in _SUBJECTS if arguments.get(key))


def call_line(call: r.ToolUse) -> str:
    whole = call.name == "ask_user"
    return (
        f"{call.name} {call_subject(call) if whole else one_line(call_subject(call), 160)}".rstrip()
    )


def success_line(tool: str, result: r.ToolResult) -> str:
    """Any other exit status is in the result's text."""
    return "\n[Exit status 0.]" * (tool == "shell" and not result.error)


def one_line(text: str, width: int) -> str:
    words = " ".join(text[: width * 8].split())
    return words if len(words) <= width else words[: width - 1] + "…"


def usage_line(totals: Totals) -> str:
    cached = f" ({_tokens(totals.cached)} cached)" if totals.cached else ""
    text = f"{_tokens(totals.input)} in{cached} · {_tokens(totals.output)} out"
    if totals.cost is None:
        return text
    dollars = f"${totals.cost:.4f}" if totals.cost < 0.1 else f"${totals.cost:.2f}"
    return f"{text} · {'at least ' * totals.unpriced}{dollars}"


def end_line(end: r.End) -> str:
    label = {"failed": "error", "limit": "stopped", "cut": "cut short"}.get(
        end.outcome, end.outcome
    )
    return f"{label}: {end.detail}" if end.detail else label


def retry_line(retry: r.Retry) -> str:
    return retry.reason + f"; trying again in {retry.seconds:g} s" * bool(retry.seconds)


def question_text(question: r.Question) -> str:
    if question.kind == "permission":
        return f"Allow {question.text}?"
    return "\n  ".join([question.text, *choices(question)])


def choices(question: r.Question) -> list[str]:
    return [f"{label}. {choice}" for label, choice in labelled_choices(question).items()]


def permission_terms(question: r.Question) -> list[str]:
    """Why it asks, and what each lasting answer would allow."""
    is_shown_above = question.rule == question.text and len(question.rule) > _SHORT_RULE
    rule = question.always if is_shown_above else question.rule
    terms = [
        question.why and f"It asks since {question.why.removesuffix(', so it always asks')}.",
        question.always and f"always: {question.always}, in this conversation",
        question.rule and f"save: {rule}, in this project from now on",
    ]
    return [term for term in terms if term]


def how_to_answer(question: r.Question) -> str:
    if question.kind != "permission":
        return "answer"
    lasting = "[a]lways, " * bool(question.always) + "[s]ave, " * bool(question.rule)
    return f"[y]es, [n]o, {lasting}or say why not"


def context_line(tokens: int, window: int | None) -> str:
    if not tokens:
        return ""
    return f"context {tokens / window:.0%}" if window else f"context {_tokens(tokens)}"


def duration(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def is_news(note: r.Note) -> bool:
    """It is about something that the user did not do."""
    return not note.title.startswith("The user")


def note_title(note: r.Note) -> str:
    """It was written for the model."""
    return note.title if is_news(note) else note.title.replace("The user", "You", 1)


def aside_facts(aside: r.Aside) -> list[str]:
    """Why it is not sent, and what its turn had done."""
    calls = [call_line(call) for message in r.messages_of(aside) for call in message.calls]
    changed = [f"changed {path}" for path in aside.changed]
    edit = ["it is an edit: once it gets a reply, it replaces its prompt and all that followed"]
    return [
        aside.detail,
        *edit * bool(aside.rewind),
        *(f"called {call}" for call in calls),
        *changed,
    ]


def _tokens(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1e3:.1f}k" if count < 1_000_000 else f"{count / 1e6:.2f}M"
