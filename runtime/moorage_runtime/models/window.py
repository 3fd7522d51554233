"""Notice that a server has dropped a part of a request, and ask it how much it can take.

Ollama answers a request that is too long as if nothing were wrong. Only its count gives it away.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import httpx

from moorage_runtime import records as r
from moorage_runtime.models.faults import ContextOverflow

# Some servers and stand-ins do not really count. No real context is smaller than the first of
# these, and no real request with our tools is smaller than the second.
_SMALLEST_WINDOW, _SMALLEST_REQUEST = 1000, 300
_ASK_SECONDS = 2
# Tokenizers split text about here before they look anything up.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\W\dA-Za-z]{1,4}|[^\w\s]+")
_LARGER_OLLAMA = "OLLAMA_CONTEXT_LENGTH=32768 ollama serve"


class Window(NamedTuple):
    tokens: int
    advice: str


def ask(http: httpx.Client, base_url: str, model: str) -> Window | None:
    """Of Ollama or llama.cpp."""
    root = base_url.partition("?")[0].removesuffix("/v1")
    with contextlib.suppress(*_NO_ANSWER):
        for _ in range(2):
            for loaded in http.get(f"{root}/api/ps", timeout=_ASK_SECONDS).json()["models"]:
                if loaded["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                    return _window(loaded["context_length"], f"give Ollama more:  {_LARGER_OLLAMA}")
            # It tells only for a model that is loaded, which a request with no prompt sees to.
            http.post(f"{root}/api/generate", json={"model": model})
        return None
    with contextlib.suppress(*_NO_ANSWER):
        facts = http.get(f"{root}/props", timeout=_ASK_SECONDS).json()
        more = "give llama-server more, with --ctx-size"
        return _window(facts["default_generation_settings"]["n_ctx"], more)
    return None


def require_room(window: Window | None, prefix: r.Prefix, messages: Sequence[r.Message]) -> None:
    """Before a request, so that no reply to half of it is ever shown."""
    if not window:
        return
    texts = [prefix.system, *_texts(messages)]
    if all(measure(texts) >= window.tokens for measure in _MEASURES):
        raise ContextOverflow(
            f"the request does not fit the server's context of {window.tokens} tokens",
            window.advice,
        )


def require_whole(
    window: Window | None,
    prefix: r.Prefix,
    messages: Sequence[r.Message],
    counted: int,
    earlier: Mapping[int, int],
) -> None:
    """After a request, of which the server has `counted` so many tokens.

    `earlier` is as from `History.counts`.
    """
    is_real = counted >= _SMALLEST_REQUEST and max([counted, *earlier.values()]) >= _SMALLEST_WINDOW
    if not (is_real or (counted and window)):
        return
    # Behind a gateway, each request may meet another tokenizer.
    slack = 0 if window else max(256, counted // 8)
    is_short = all(counted + slack < _fewest(x, prefix, messages, earlier) for x in _MEASURES)
    if is_short or (window and counted >= window.tokens):
        raise ContextOverflow(
            f"the server read only {counted} tokens of a longer request, so its reply is not used: "
            f"its context{f' of {window.tokens} tokens' if window else ''} is too small",
            window.advice if window else f"give it more. For Ollama:  {_LARGER_OLLAMA}",
        )


def _fewest(
    measure: "_Measure", prefix: r.Prefix, messages: Sequence[r.Message], earlier: Mapping[int, int]
) -> float:
    """The tokens that the request must have, by its text and by what the server counted before."""
    fewest = measure([prefix.system])
    for message in messages:
        fewest = max(fewest, earlier.get(message.seq, 0)) + measure([*_texts([message])])
    return fewest


def _by_length(texts: Sequence[str]) -> float:
    return sum(map(len, texts)) / 5


def _by_pieces(texts: Sequence[str]) -> float:
    return 0.7 * sum(_PIECE.subn("", text)[1] for text in texts)


def _texts(messages: Sequence[r.Message]) -> Iterator[str]:
    """Without reasoning, which a server may rightly leave out."""
    for block in (block for message in messages for block in message.blocks):
        if not isinstance(block, r.Thinking):
            yield block.arguments if isinstance(block, r.ToolUse) else block.text


def _window(tokens: object, advice: str) -> Window | None:
    return Window(tokens, advice) if isinstance(tokens, int) and tokens > 0 else None


_Measure = Callable[[Sequence[str]], float]
# Each is too high for some texts, so both must agree. The first is the cheap one.
_MEASURES: tuple[_Measure, ...] = _by_length, _by_pieces
_NO_ANSWER = httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError
