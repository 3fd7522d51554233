"""Send a request, stream its reply, and try again after a passing fault."""

import email.utils
import functools
import gc
import json
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import urlsplit

import httpx
import msgspec
from httpx_sse import EventSource, SSEError

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.models import anthropic, openai, responses, window
from moorage_runtime.models.api import Api, Reader, Request, is_object
from moorage_runtime.models.credentials import Credentials
from moorage_runtime.models.faults import (
    ContextOverflow,
    Refusal,
    TransientError,
    classify_error,
    why_cut,
)
from moorage_runtime.models.quirks import Quirks, short_id
from moorage_runtime.settings import ModelFacts, Settings
from moorage_versions.base import network
from moorage_versions.base.messages import Failure
from moorage_versions.base.transport import Routes

MAX_REPLY_CHARACTERS = 8 << 20
_MAX_WAIT = 900
_ROOMY_WINDOW = 32_768
_APIS: dict[str, Api] = {"openai": openai, "responses": responses, "anthropic": anthropic}

Emit = Callable[[r.Record], None]


class ModelClient:
    def __init__(
        self,
        model: r.Model,
        credentials: Credentials,
        settings: Settings,
        interrupts: Interrupts,
        *,
        quirks: Mapping[str, int] = {},
        can_retract: bool = True,
    ) -> None:
        """Without `can_retract`, text that has been shown is final, and a cut stream fails."""
        self._model, self._credentials, self._api = model, credentials, _APIS[model.api]
        self._facts = settings.models.get(model.name, ModelFacts())
        self._limits, self._quirks = settings.model, Quirks(model, quirks)
        self._interrupts, self._can_retract = interrupts, can_retract
        server = urlsplit(model.base_url)
        self._url = server._replace(path=self._api.path(server.path.rstrip("/"))).geturl()
        self._http = httpx.Client(
            transport=Routes(network.for_services()),
            trust_env=False,
            timeout=httpx.Timeout(self._limits.stall_timeout, connect=15),
            headers={
                "user-agent": f"moorage/{__version__}",
                "content-type": "application/json",
                "accept": "text/event-stream",
                **self._api.headers(credentials.key),
                **credentials.headers,
            },
        )

    def close(self) -> None:
        self._http.close()

    @functools.cached_property
    def server_window(self) -> window.Window | None:
        """Asked once a turn, since it changes with a restart. Hosted services do not tell."""
        server = urlsplit(self._model.base_url)
        if server.scheme != "http" and server.port is None:
            return None
        return self._interrupts.wait_for(
            lambda: window.ask(self._http, self._model.base_url, self._model.name)
        )

    @property
    def context_window(self) -> int | None:
        return self._facts.window(self.server_window.tokens if self.server_window else None)

    @property
    def advice_on_context(self) -> str | None:
        if not (told := self.server_window) or told.tokens >= _ROOMY_WINDOW:
            return None
        return f"the server's context holds only {told.tokens} tokens\n  {told.advice}"

    def reply(
        self,
        prefix: r.Prefix,
        messages: Sequence[r.Message],
        emit: Emit,
        counts: Mapping[int, int] = {},
    ) -> tuple[r.Message, r.Usage]:
        """`counts` are as from `History.counts`."""
        window.require_room(self.server_window, prefix, messages)
        while True:
            try:
                message, usage = self._with_retries(self._content(prefix, messages), emit)
                break
            except Refusal as refusal:
                if not (quirk := self._quirks.learn(refusal.said, messages)):
                    raise
                emit(quirk)
        # httpx leaves each request in a cycle, with its copy of the whole history.
        gc.collect(1)
        try:
            window.require_whole(self.server_window, prefix, messages, usage.input, counts)
        except ContextOverflow as short:
            emit(r.Retry("the server dropped a part of the request"))
            # A summary, which has no tools, is never shown.
            if message.text and prefix.tools and not self._can_retract:
                raise Failure(short.what, *short.advice, "or make room:  /compact") from None
            raise
        usage.cost = cost(usage, self._facts)
        usage.window = self.server_window.tokens if self.server_window else None
        _make_ids_unique(message, messages)
        return message, usage

    def _content(self, prefix: r.Prefix, messages: Sequence[r.Message]) -> bytes:
        quirks, facts = self._quirks, self._facts
        request = Request(self._model, prefix, quirks.adapted(messages), facts.max_tokens, quirks)
        body = self._api.body(request)
        history = dict([body.popitem()])
        return msgspec.json.encode(body | facts.request | history)

    def _with_retries(self, content: bytes, emit: Emit) -> tuple[r.Message, r.Usage]:
        attempt = 0
        while True:
            reader, shown = self._api.reader(), False
            try:
                for delta in self._stream(content, reader):
                    shown |= not delta.thinking
                    emit(delta)
                return self._message(reader), reader.usage
            except TransientError as fault:
                wait = fault.wait or min(0.5 * 2**attempt, 30) * random.uniform(0.75, 1)
                if wait > _MAX_WAIT:
                    raise Failure(fault.what, f"it asks to wait {wait / 60:.0f} minutes") from None
                if attempt >= self._limits.retries or (shown and not self._can_retract):
                    raise
                emit(r.Retry(fault.what, round(wait, 1)))
                self._interrupts.sleep(wait)
            attempt += 1

    def _stream(self, content: bytes, reader: Reader) -> Iterator[r.Delta]:
        url, response = self._url, None
        try:
            request = self._http.build_request("POST", url, content=content)
            response = self._interrupts.wait_for(lambda: self._http.send(request, stream=True))
            if response.status_code != 200 or "json" in response.headers.get("content-type", ""):
                raise self._interrupts.wait_for(functools.partial(self._refusal, response))
            yield from self._read(response, reader)
        except httpx.ReadTimeout:
            silence = self._limits.stall_timeout
            raise TransientError(f"{url} stalled: it sent nothing for {silence:g} s") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if "CERTIFICATE" in str(error):
                trust = "add its authority to the system's store, or name it in SSL_CERT_FILE"
                raise Failure(f"cannot reach {url}: {error}", trust) from None
            by_proxy = " through the proxy" * bool(network.for_services().proxy_for(url))
            raise TransientError(f"cannot reach {url}{by_proxy}: {error}") from None
        except (SSEError, httpx.InvalidURL, UnicodeError) as error:
            raise Failure(f"{url} gives no event stream: {error}", "check the base URL") from None
        except httpx.RequestError as error:
            raise TransientError(f"the reply from {url} was cut off: {error}") from None
        finally:
            if response is not None:
                response.close()

    def _read(self, response: httpx.Response, reader: Reader) -> Iterator[r.Delta]:
        events, size = EventSource(response).iter_sse(), 0
        while not reader.ended:
            event = self._interrupts.wait_for(lambda: next(events, None))
            if event is None or event.data.strip() == "[DONE]":
                reader.ended = event is not None
                return
            if not event.data:
                continue
            try:
                # Not msgspec, which refuses an emoji whose halves come in two events.
                fields = json.loads(event.data)
                if fields.get("error") or event.event == "error":
                    raise classify_error(fields, None)
                deltas = [r.Delta(r.storable(d.text), d.thinking) for d in reader.feed(fields)]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise TransientError(
                    f"the server sent a malformed event: {event.data[:200]}"
                ) from None
            size += sum(len(delta.text) for delta in deltas) or len(event.data) // 16
            if size > MAX_REPLY_CHARACTERS:
                raise Failure("the reply is longer than 8 million characters")
            yield from deltas

    def _message(self, reader: Reader) -> r.Message:
        try:
            message = r.Message("assistant", reader.blocks())
        except (LookupError, TypeError, AttributeError) as error:
            raise Failure(f"the server sent a malformed reply: {error}") from None
        if reader.stop:
            message.cut = why_cut(str(reader.stop))
        elif not (reader.ended and self._api is openai and _looks_whole(message)):
            raise TransientError(f"the reply from {self._url} was cut off before its end")
        if message.cut:  # A call may lack the end of its arguments, and reasoning its signature.
            message.blocks = [r.Text(x.text) for x in message.blocks if isinstance(x, r.Text)]
        return message

    def _refusal(self, response: httpx.Response) -> Failure:
        status, error = response.status_code, _error_in(response)
        is_error = isinstance(error, list) or (isinstance(error, dict) and "choices" not in error)
        if status == 200 and not (is_error and "error" in str(error)):
            return Failure(f"{self._url} gives no event stream", "check the base URL")
        wait = retry_after(response.headers)
        failure = classify_error(error, None if status == 200 else status, wait)
        match response.headers.get("x-should-retry"), failure:
            case "true", Refusal():
                return TransientError(failure.what, wait=wait)
            case "false", TransientError():
                return Failure(failure.what)
        if status in (401, 403) and self._credentials.advice:
            return Failure(failure.what, *self._credentials.advice)
        if status == 404 or response.is_redirect:
            return Failure(failure.what, f"check the model's name and the URL {response.url}")
        return failure


def _error_in(response: httpx.Response) -> object:
    data = b""
    for chunk in response.iter_bytes():
        if len(data := data + chunk) > 1 << 16:
            break
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text or response.reason_phrase


def retry_after(headers: httpx.Headers) -> float | None:
    """Seconds to wait. `Retry-After` holds either those or a date."""
    value = headers.get("retry-after-ms") or headers.get("retry-after", "")
    try:
        seconds = float(value) / (1000 if headers.get("retry-after-ms") else 1)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0
    return seconds if seconds > 0 else None


def cost(usage: r.Usage, facts: ModelFacts) -> float | None:
    if facts.input_price is None or facts.output_price is None:
        return None
    parts = [
        (max(usage.input - usage.cached - usage.cache_written, 0), facts.input_price),
        (usage.cached, facts.cached_price),
        (usage.cache_written, facts.cache_write_price),
        (usage.output, facts.output_price),
    ]
    return sum(n * (facts.input_price if price is None else price) for n, price in parts) / 1e6


def _looks_whole(message: r.Message) -> bool:
    """For a server that ends its stream properly, but gives no reason."""
    calls = message.calls
    return bool(message.text or calls) and all(is_object(x.arguments or "{}") for x in calls)


def _make_ids_unique(message: r.Message, earlier: Sequence[r.Message]) -> None:
    """Some servers send no ids, or count from zero in each reply."""
    taken = {call.id for old in earlier for call in old.calls} | {""}
    for call in message.calls:
        if call.id in taken:
            call.id = short_id(os.urandom(8).hex())
        taken.add(call.id)
