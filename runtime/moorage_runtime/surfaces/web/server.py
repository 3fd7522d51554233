"""Listen on loopback, and check each request before its route gets it."""

import contextlib
import os
import socket
from collections.abc import Callable

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moorage_runtime import __version__
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import projects
from moorage_runtime.settings import Settings
from moorage_runtime.surfaces.web import access, routes
from moorage_runtime.surfaces.web.restart import Restart
from moorage_versions.base.messages import Failure, notice, result

_ADDRESS = "127.0.0.1"


def serve(
    profile: Profile, settings: Settings, port: int, on_listening: Callable[[], None]
) -> None:
    workspace = projects.workspace(settings)
    token = access.load_or_create_token(profile)
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise Failure(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}",
            f"take any free one:  {profile.command('serve --port 0')}",
        ) from None
    port = listener.getsockname()[1]

    def stop() -> None:
        server.should_exit = True

    restart = Restart(_working_folder(), stop)
    os.chdir("/")  # So that nothing can come to depend on where this was typed.
    application = routes.application(profile, restart, stopping=lambda: server.should_exit)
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
    result(f"http://{_ADDRESS}:{port}/#token={token}")
    on_listening()
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
        restart.finish(profile, port)


def _working_folder() -> str:
    with contextlib.suppress(FileNotFoundError):
        return os.getcwd()
    return "/"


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
