"""The words for calls, meters and endings, whoever prints them. No library is needed."""

import msgspec

from moorage_runtime import records as r
from moorage_runtime.sessions.history import Totals

_SUBJECTS = "command", "pattern", "path", "question", "note"


def subject(call: r.ToolUse) -> str:
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
    except (ValueError, RecursionError):
        return call.arguments
    return " ".join(str(arguments[key]) for key in _SUBJECTS if arguments.get(key))


def call_line(call: r.ToolUse) -> str:
    whole = call.name == "ask_user"
    return f"{call.name} {subject(call) if whole else one_line(subject(call), 160)}".rstrip()


def one_line(text: str, width: int) -> str:
    words = " ".join(text[: width * 8].split())
    return words if len(words) <= width else words[: width - 1] + "…"


def meter(totals: Totals) -> str:
    cached = f" ({_tokens(totals.cached)} cached)" if totals.cached else ""
    text = f"{_tokens(totals.input)} in{cached} · {_tokens(totals.output)} out"
    if totals.cost is None:
        return text
    dollars = f"${totals.cost:.4f}" if totals.cost < 0.1 else f"${totals.cost:.2f}"
    return f"{text} · {'at least ' * totals.unpriced}{dollars}"


def ending(end: r.End) -> str:
    label = {"failed": "error", "limit": "stopped", "cut": "cut short"}.get(
        end.outcome, end.outcome
    )
    return f"{label}: {end.detail}" if end.detail else label


def retrying(retry: r.Retry) -> str:
    return f"{retry.reason}; trying again in {retry.seconds:g} s"


def asking(question: r.Question) -> str:
    if question.kind == "permission":
        return f"Allow {question.text}?"
    return "\n  ".join([question.text, *choices(question)])


def choices(question: r.Question) -> list[str]:
    return [f"{number}. {choice}" for number, choice in enumerate(question.choices, 1)]


def how_to_answer(question: r.Question) -> str:
    return "[y]es, [n]o, [a]lways, or say why not" if question.kind == "permission" else "answer"


def answer(question: r.Question, typed: str) -> str:
    """A number stands for the choice that it was shown with."""
    numbered = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    return numbered.get(typed.strip(), typed) if question.kind == "question" else typed


def _tokens(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1e3:.1f}k" if count < 1_000_000 else f"{count / 1e6:.2f}M"
