"""Which question a turn waits on, and what a typed answer to it means. No I/O."""

import re
import string
from collections.abc import Sequence

from moorage_runtime import records as r

YES, ALWAYS, SAVE, NO = "yes", "always", "save", "no"
REFUSED = "The user refused this call"  # Any reason follows.
_PHRASES = {
    YES: "y|yes|yeah|yep|yup|ok|okay|sure|allow|allowed|approve|approved|go ahead|do it|proceed",
    ALWAYS: "a|always|always allow|allow always",
    SAVE: "s|save",
    NO: "n|no|nope|deny|refuse|don't",
}
_COURTESY = r"\b(please|pls|thanks|thank you)\b|[,.!]"


def open_question(events: Sequence[r.Record]) -> r.Question | None:
    for event in reversed(events):
        if isinstance(event, r.Question | r.Answer | r.Turn | r.End):
            return event if isinstance(event, r.Question) else None
    return None


def labelled_choices(question: r.Question) -> dict[str, str]:
    """By the label that picks each. No label could be meant as an answer in its own right."""
    choices = question.choices
    labels = [str(number) for number in range(1, len(choices) + 1)]
    if any(re.match(r"\W*\d", choice) for choice in choices):
        has_letters = any(re.match(r"\W*[a-zA-Z]\b", choice) for choice in choices)
        fits = len(choices) <= len(string.ascii_lowercase) and not has_letters
        labels = list(string.ascii_lowercase) if fits else [f"#{label}" for label in labels]
    return dict(zip(labels, choices, strict=False))


def resolve_choice(question: r.Question, typed: str) -> str:
    """A label stands for the choice that it was shown with."""
    if question.kind != "question":
        return typed
    return labelled_choices(question).get(typed.strip().lower(), typed)


def permission_verdict(typed: str) -> str | None:
    """None if there are other words, such as a condition: those are a reason to refuse."""
    words = " ".join(re.sub(_COURTESY, " ", typed[:200].lower()).split()) + " "
    for verdict, phrases in _PHRASES.items():
        opening = f"(({_PHRASES[YES]}) )*" if verdict != NO else ""
        if re.fullmatch(f"{opening}({phrases}) ", words):
            return verdict
    return None
