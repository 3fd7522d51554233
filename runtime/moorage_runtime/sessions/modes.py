"""Which permission mode a session has when nothing new is chosen for it. No I/O."""

from moorage_runtime import records as r

_BY_WIDTH = "strict", "ask", "auto"


def narrowest(mode: str, *others: str | None) -> str:
    """One that only a newer version knows counts as strict."""
    given = {mode, *filter(None, others)}
    return min(given, key=_BY_WIDTH.index) if given <= {*_BY_WIDTH} else "strict"


def without_a_command_line(kept: r.Permitted, configured: str) -> str:
    """On the web page and in chat."""
    return narrowest(kept.mode or configured, kept.limit)
