"""Listen on loopback, check each request, and run the chat bridge beside the page."""

import contextlib
import os
import socket

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moorage_runtime import __version__
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import projects
from moorage_runtime.surfaces.chat import bridge, telegram
from moorage_runtime.surfaces.web import access, routes
from moorage_versions.base.messages import Failure, notice, result

_ADDRESS = "127.0.0.1"


def serve(profile: Profile, port: int) -> None:
    settings = profile.settings()
    workspace = projects.workspace(settings)
    bot = telegram.Telegram(settings.telegram) if settings.telegram.token else None
    token = access.token_of(profile)
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise Failure(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}",
            f"choose another:  {profile.command('serve --port N')}",
        ) from None
    os.chdir("/")  # So that nothing can come to depend on where this was typed.
    application = routes.application(profile, stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        _guarded(application, token),
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    notice(f"moorage {__version__} is serving; new sessions run in {workspace}")
    result(f"http://{_ADDRESS}:{listener.getsockname()[1]}/#token={token}")
    if bot:
        bridge.start(profile, bot)
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])


def _guarded(application: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(access.HEADERS)
            await send(message)

        refused = access.refusal(scope["path"], Headers(scope=scope), token)
        respond = routes.error(*refused) if refused else application
        await respond(scope, receive, send_with_policy)

    return guard
