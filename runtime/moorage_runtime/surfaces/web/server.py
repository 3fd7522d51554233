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
from moorage_runtime.surfaces.web import access, restart, routes
from moorage_versions.base.messages import Failure, notice, result

_ADDRESS = "127.0.0.1"


def serve(
    profile: Profile, settings: Settings, port: int, on_listening: Callable[[], None]
) -> None:
    workspace = projects.workspace(settings)
    listener, token = restart.inherited() or (_listen(profile, port), None)
    port = listener.getsockname()[1]
    keys = access.keys_for(profile, port, token)

    def stop() -> None:
        server.should_exit = True

    restarting = restart.Restart(_working_folder(), listener, keys.token, stop)
    os.chdir("/")  # So that nothing can come to depend on where this was typed.
    application = routes.application(profile, keys, restarting, stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        _guarded(application, keys),
        loop="asyncio:SelectorEventLoop",  # Windows' own would keep the socket from a successor.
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
    result(f"http://{_ADDRESS}:{port}/#token={keys.token}")
    on_listening()
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
        restarting.finish(profile)


def _listen(profile: Profile, port: int) -> socket.socket:
    try:
        return socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise Failure(
            f"cannot listen on port {port}: {str(error.strerror).partition(' (while')[0]}",
            f"take any free one:  {profile.command('serve --port 0')}",
        ) from None


def _working_folder() -> str:
    with contextlib.suppress(FileNotFoundError):
        return os.getcwd()
    return "/"


def _guarded(application: ASGIApp, keys: access.Keys) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(access.HEADERS)
            await send(message)

        refused = access.refusal(scope["path"], Headers(scope=scope), keys)
        respond = routes.error(*refused) if refused else application
        await respond(scope, receive, send_with_policy)

    return guard
