"""What a server's error, or its reason to stop, means for the request. No I/O."""

import re

from moorage_runtime.records import FILTERED, REFUSED
from moorage_versions.base.messages import Failure

_WHOLE = {
    *("stop", "end_turn", "stop_sequence", "completed", "complete", "end", "done", "finished"),
    *("eos", "eos_token", "tool_calls", "tool_call", "tool_use", "function_call"),
}
_WORTH_ANOTHER_TRY = re.compile(
    r"error|abort|cancel|insufficient_system_resource|schema_enforcement_failed|malformed"
)
_CUT = {
    r"context|model_length": "the reply filled the context",
    r"length|max_(output_)?tokens": "the reply reached its token limit",
    r"content_filter|safety|sensitive|recitation|prohibited|guardrail": FILTERED,
    r"refusal": REFUSED,
    r"pause_turn": "the server paused the reply",
}
_OVERFLOW = (
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|request_too_large"
    r"|maximum (model|prompt|allowed input) length|exceeded model token limit"
    r"|input token count.{0,40} exceeds|prompt token count.{0,40} exceeds|prompt exceeds max"
    r"|reduce the length of the messages|range of input length|input tokens exceed"
    r"|too large for model"
)
_BILLING = (
    r"insufficient.(quota|balance|credits|funds)|billing_|exceeded_current_quota"
    r"|credit balance|payment.required|usage_limit_reached"
)
_LASTING_KINDS = (
    r"invalid_|authentication|permission|not_found|forbidden|unauthorized|policy|content_filter"
)


class ContextOverflow(Failure):
    """The request does not fit the model's context."""


class Refusal(Failure):
    """The same request would be refused again."""

    said = ""  # All of the server's error, in which a quirk may show.


class TransientError(Failure):
    """A fault that another try may not meet."""

    def __init__(self, what: str, *advice: str, wait: float | None = None) -> None:
        super().__init__(what, *advice)
        self.wait = wait


def why_cut(stop: str) -> str:
    """Empty for a whole reply. A reason that we do not know is never taken for that."""
    if (reason := stop.lower()) in _WHOLE:
        return ""
    what = f"the server ended the reply early: {stop[:100]}"
    if _WORTH_ANOTHER_TRY.search(reason):
        raise TransientError(what)
    return next((why for pattern, why in _CUT.items() if re.search(pattern, reason)), what)


def classify_error(error: object, status: int | None, wait: float | None = None) -> Failure:
    """Sort an error from a response's body. With no status, the response itself was a 200."""
    fields = _error_fields(error)
    kind = f"{fields.get('type')} {fields.get('code')} {fields.get('status')}"
    text = " ".join(str(fields.get("message") or fields.get("detail") or error).split())[:600]
    what = f"the server answered {status}: {text}" if status else f"the server reported: {text}"
    status = status or _inner_status(fields)
    said = f"{kind} {text} {str(fields.get('metadata', ''))[:2000]}"  # A gateway's upstream error.
    is_limited = status == 429 or "rate_limit" in kind
    if status == 413 or (not is_limited and re.search(_OVERFLOW, said, re.IGNORECASE)):
        return ContextOverflow(what)
    if status is None:
        may_pass = not re.search(_LASTING_KINDS, kind, re.IGNORECASE)
    else:
        may_pass = status in (408, 409, 429) or status >= 500
    if may_pass and not re.search(_BILLING, said, re.IGNORECASE):
        return TransientError(what, wait=wait)
    refusal = Refusal(what)
    refusal.said = said
    return refusal


def _error_fields(error: object) -> dict[str, object]:
    if isinstance(error, list) and error:  # Gemini
        error = error[0]
    if isinstance(error, dict) and isinstance(inner := error.get("error"), dict):
        return inner
    if isinstance(error, dict):
        return error | {"message": error.get("message") or error.get("error")}
    return {"message": error}


def _inner_status(fields: dict[str, object]) -> int | None:
    given = (str(fields.get(key)) for key in ("code", "status_code", "status", "http_code"))
    return next((int(text) for text in given if re.fullmatch(r"[45]\d\d", text)), None)
