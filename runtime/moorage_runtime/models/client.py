"""Send a request, stream its reply, and try again after a passing fault."""

import email.utils
import gc
import itertools
import json
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import urlsplit

import httpx
import msgspec
from httpx_sse import EventSource, SSEError

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.models import anthropic, openai
from moorage_runtime.models.api import CUT_REASONS, Api, Passing, Reader, refusal
from moorage_runtime.settings import ModelFacts, Settings
from moorage_versions.base.messages import Failure

MAX_REPLY_CHARACTERS = 8 << 20
_MAX_WAIT = 900
_UNFINISHED = None, "error", "abort"  # Gateways and vLLM give these as a reason to stop.
_APIS: dict[str, Api] = {"openai": openai, "anthropic": anthropic}


class ModelClient:
    def __init__(
        self,
        model: r.Model,
        key: str | None,
        settings: Settings,
        interrupts: Interrupts,
        *,
        can_retract: bool = True,
    ) -> None:
        """Without `can_retract`, text that has been shown is final, and a cut stream fails."""
        self._model, self._key, self._api = model, key, _APIS[model.api]
        self._facts = settings.models.get(model.name, ModelFacts())
        self._limits = settings.model
        self._interrupts, self._can_retract = interrupts, can_retract
        self.context_window = self._facts.context_window
        server = urlsplit(model.base_url)
        try:
            self._http = httpx.Client(
                verify=server.scheme == "https",  # Loading the certificates takes 50 ms.
                trust_env=server.hostname not in ("localhost", "127.0.0.1", "::1"),
                timeout=httpx.Timeout(self._limits.stall_timeout, connect=15),
                headers={
                    "user-agent": f"moorage/{__version__}",
                    "content-type": "application/json",
                    "accept": "text/event-stream",
                    **self._api.headers(key),
                },
            )
        except (ValueError, ImportError, OSError, httpx.InvalidURL) as error:
            raise Failure(f"the proxy or certificate variables cannot be used: {error}") from None

    def close(self) -> None:
        self._http.close()

    def reply(
        self, prefix: r.Prefix, messages: Sequence[r.Message], emit: Callable[[r.Record], None]
    ) -> tuple[r.Message, r.Usage]:
        body = self._api.body(self._model, prefix, messages, self._facts.max_tokens)
        # The messages come last, so that each request starts with the bytes of the one before.
        entries = body.pop("messages")
        content = msgspec.json.encode(body | self._facts.request | {"messages": entries})
        for attempt in itertools.count():
            reader, shown = self._api.reader(), False
            try:
                for delta in self._stream(content, reader):
                    shown |= not delta.thinking
                    emit(delta)
                break
            except Passing as fault:
                wait = fault.wait or min(0.5 * 2**attempt, 30) * random.uniform(0.75, 1)
                if wait > _MAX_WAIT:
                    raise Failure(fault.what, f"it asks to wait {wait / 60:.0f} minutes") from None
                if attempt >= self._limits.retries or (shown and not self._can_retract):
                    raise
                emit(r.Retry(fault.what, round(wait, 1)))
                with self._interrupts:
                    time.sleep(wait)
        # httpx leaves each request in a cycle, with its copy of the whole history.
        gc.collect(1)
        reader.usage.cost = cost(reader.usage, self._facts)
        return _message(reader, messages), reader.usage

    def _stream(self, content: bytes, reader: Reader) -> Iterator[r.Delta]:
        url = self._api.url(self._model.base_url)
        response = None
        try:
            with self._interrupts:
                request = self._http.build_request("POST", url, content=content)
                response = self._http.send(request, stream=True)
                if response.status_code != 200:
                    raise self._refusal(response)
            yield from self._read(response, reader)
        except httpx.ReadTimeout:
            silence = self._limits.stall_timeout
            raise Passing(f"{url} stalled: it sent nothing for {silence:g} s") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            kind = Failure if "CERTIFICATE" in str(error) else Passing
            raise kind(f"cannot reach {url}: {error}") from None
        except (SSEError, httpx.InvalidURL, UnicodeError) as error:
            raise Failure(f"{url} gives no event stream: {error}", "check the base URL") from None
        except httpx.RequestError as error:
            raise Passing(f"the reply from {url} was cut off: {error}") from None
        finally:
            if response is not None:
                response.close()
        if reader.stop in _UNFINISHED:
            raise Passing(f"the reply from {url} was cut off before its end")

    def _read(self, response: httpx.Response, reader: Reader) -> Iterator[r.Delta]:
        events, size = EventSource(response).iter_sse(), 0
        while not reader.ended:
            with self._interrupts:
                event = next(events, None)
            if event is None or event.data == "[DONE]":
                return
            if not event.data:
                continue
            try:
                # Not msgspec, which refuses an emoji whose halves come in two events.
                fields = json.loads(event.data)
                if fields.get("error"):
                    raise refusal(fields["error"], None)
                deltas = [r.Delta(r.storable(d.text), d.thinking) for d in reader.feed(fields)]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise Passing(f"the server sent a malformed event: {event.data[:200]}") from None
            size += sum(len(delta.text) for delta in deltas) or len(event.data) // 16
            if size > MAX_REPLY_CHARACTERS:
                raise Failure("the reply is longer than 8 million characters")
            yield from deltas

    def _refusal(self, response: httpx.Response) -> Failure:
        data = b""
        for chunk in response.iter_bytes():
            if len(data := data + chunk) > 1 << 16:
                break
        text = data.decode(errors="replace")
        try:
            error = (parsed := json.loads(text)).get("error") or parsed
        except (ValueError, AttributeError, RecursionError):
            error = text or response.reason_phrase
        failure = refusal(error, response.status_code, retry_after(response.headers))
        if response.status_code in (401, 403) and not self._key:
            url = self._model.base_url
            return Failure(
                failure.what,
                f"no key was sent, since none is set for {url}",
                f"set one:  export {self._model.api.upper()}_BASE_URL={url} "
                f"{self._model.api.upper()}_API_KEY=…",
            )
        if response.status_code == 404 or response.is_redirect:
            return Failure(failure.what, f"check the model's name and the URL {response.url}")
        if isinstance(failure, Passing) and response.headers.get("x-should-retry") == "false":
            return Failure(failure.what)
        return failure


def retry_after(headers: httpx.Headers) -> float | None:
    """Seconds to wait. The header holds either those or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0
    return seconds if seconds > 0 else None


def cost(usage: r.Usage, facts: ModelFacts) -> float | None:
    if facts.input_price is None or facts.output_price is None:
        return None
    parts = [
        (usage.input - usage.cached - usage.cache_written, facts.input_price),
        (usage.cached, facts.cached_price),
        (usage.cache_written, facts.cache_write_price),
        (usage.output, facts.output_price),
    ]
    return sum(n * (facts.input_price if price is None else price) for n, price in parts) / 1e6


def _message(reader: Reader, earlier: Sequence[r.Message]) -> r.Message:
    try:
        message = r.Message("assistant", reader.blocks(), cut=CUT_REASONS.get(str(reader.stop), ""))
    except (LookupError, TypeError) as error:
        raise Failure(f"the server sent a malformed reply: {error}") from None
    if message.cut:  # A call may lack the end of its arguments, and reasoning its signature.
        message.blocks = [block for block in message.blocks if isinstance(block, r.Text)]
    taken = {call.id for old in earlier for call in old.calls} | {""}
    for call in message.calls:
        if call.id in taken:  # Some servers send no ids, or count from zero in each reply.
            call.id = f"call_{os.urandom(8).hex()}"
        taken.add(call.id)
    return message
