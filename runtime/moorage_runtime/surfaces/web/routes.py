"""HTTP: which request calls what, and how results and failures are sent."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Generator, Sequence
from importlib import resources
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions.catalog import NotFound
from moorage_runtime.surfaces.web import access, actions, composer, frames, listings
from moorage_runtime.surfaces.web.once import Once
from moorage_runtime.surfaces.web.restart import Restart
from moorage_versions.base.messages import Failure, WrongCall

_FRAME_SECONDS = 0.05
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class _Hello(msgspec.Struct):
    nonce: str = ""


class _Keyed(msgspec.Struct):
    key: actions.Key = None


def application(
    profile: Profile, keys: access.Keys, restart: Restart, stopping: Callable[[], bool]
) -> Starlette:
    once = Once()

    def route(
        line: str, work: Callable[..., object], given: type | None = None, status: int = 200
    ) -> Route:
        """`work` gets the profile, the path's id, and the query or the body as a `given`."""
        method, path = line.split()

        async def respond(request: Request) -> Response:
            arguments = [*request.path_params.values()]
            if given:
                arguments.append(await _parsed(request, given))
            run = functools.partial(run_in_threadpool, work, profile, *arguments)
            key = None if method == "GET" else await _key_of(request)
            found = await (once.do((method, request.url.path, key), run) if key else run())
            if isinstance(found, Generator):
                lines = _lines(await run_in_threadpool(next, found), found, stopping)
                return StreamingResponse(lines, media_type="application/x-ndjson")
            return _json({} if found is None else found, status)

        return Route(path, respond, methods=[method])

    routes = [
        route("GET /api/sessions", listings.sessions, listings.Search),
        route("POST /api/sessions", actions.start, actions.Start, 201),
        route("GET /api/sessions/{id}", listings.session),
        route("DELETE /api/sessions/{id}", actions.delete),
        route("GET /api/sessions/{id}/export", listings.export),
        route("GET /api/sessions/{id}/process", composer.process),
        route("GET /api/sessions/{id}/log", composer.job_log, composer.JobNumber),
        route("POST /api/sessions/{id}/rename", actions.rename, actions.Title),
        route("POST /api/sessions/{id}/withdraw", composer.withdraw, composer.Withdraw),
        route("POST /api/sessions/{id}/resend", composer.resend, composer.Resend),
        route("POST /api/send", composer.send, composer.Typed),
        route("GET /api/completions", composer.completions, composer.Word),
        route("GET /api/sessions/{id}/frames", frames.frames, frames.Window),
        route("POST /api/sessions/{id}/prompt", actions.prompt, actions.Prompt),
        route("POST /api/sessions/{id}/answer", actions.answer, actions.Answer),
        route("POST /api/sessions/{id}/stop", actions.stop),
        route("POST /api/sessions/{id}/pin", actions.pin, actions.Pin),
        route("POST /api/sessions/{id}/unpin", actions.unpin),
        route("POST /api/sessions/{id}/branch", actions.branch, actions.Branch, 201),
        route("POST /api/sessions/{id}/edit_message", actions.edit, actions.Edit),
        route("GET /api/projects", listings.all_projects),
        route("GET /api/projects/{id}", listings.project),
        route("PUT /api/projects/{id}/memory", actions.write_memory, actions.Memory),
        route("GET /api/versions", listings.versions),
        route(f"GET {access.HELLO}", lambda _, query: keys.hello(query.nonce), _Hello),
        route(f"GET {access.PAIRING}", lambda _: {"key": keys.for_browsers}),
        route("GET /api/update", restart.status),
        route("POST /api/update", restart.begin),
    ]
    return Starlette(
        routes=[*routes, *_assets()],
        exception_handlers=dict.fromkeys(
            [Failure, OSError, HTTPException, ClientDisconnect], _failed
        ),
        max_body_size=access.MAX_BODY,
    )


def error(status: int, what: str, advice: Sequence[str] = ()) -> Response:
    response = _json({"error": r.storable(what), "advice": [*map(r.storable, advice)]}, status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def _assets() -> list[Route]:
    files = resources.files(__package__).joinpath("assets").iterdir()
    contents = {file.name: file.read_bytes() for file in files}

    async def respond(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in contents:
            raise HTTPException(404)
        return Response(contents[name], media_type=_TYPES[name.rpartition(".")[2]])

    return [Route("/", respond), Route("/assets/{name}", respond)]


async def _parsed(request: Request, kind: type) -> Any:
    try:
        if request.method in ("GET", "HEAD"):
            return msgspec.convert(dict(request.query_params), kind, strict=False)
        return msgspec.json.decode(await request.body() or b"{}", type=kind)
    except (ValueError, RecursionError) as problem:
        raise WrongCall(f"the request does not suit this route: {problem}") from None


async def _key_of(request: Request) -> str | None:
    with contextlib.suppress(WrongCall):  # A route that takes no body has never read one.
        return str((await _parsed(request, _Keyed)).key or "")
    return None


async def _lines(
    first: object, rest: Generator[object, None, None], stopping: Callable[[], bool]
) -> AsyncIterator[bytes]:
    """Starlette cancels this when the page leaves. After a failure, the page asks again."""
    try:
        with contextlib.suppress(Failure, OSError):
            frame, took = first, 0.0
            while not stopping():
                if frame:
                    yield msgspec.json.encode(frame) + b"\n"
                # A long block is rendered again as it grows, which must not take all the time.
                await asyncio.sleep(min(max(_FRAME_SECONDS, 3 * took), 1))
                start = time.monotonic()
                frame = await run_in_threadpool(next, rest)
                took = time.monotonic() - start
    finally:
        asyncio.get_running_loop().run_in_executor(None, rest.close)


def _failed(_: Request, problem: Exception) -> Response:
    match problem:
        case Failure():
            status = {WrongCall: 400, NotFound: 404}.get(type(problem), 409)
            # Neither a variable nor a flag can reach a server that is running.
            advice = [x for x in problem.advice if "_API_KEY" not in x and "for one run" not in x]
            return error(status, problem.what, advice)
        case HTTPException():
            return error(problem.status_code, problem.detail.lower())
        case OSError():
            return error(500, f"{problem.strerror}: {problem.filename}")
    return error(400, "the request was cut short")


def _json(value: object, status: int) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
