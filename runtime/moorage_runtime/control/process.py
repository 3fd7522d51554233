"""A conversation's own process. It lives while it has a client or a turn, and no longer."""

import os

import msgspec

from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.base import system, this_process
from moorage_runtime.control import protocol, rpc
from moorage_runtime.control.server import Connection, Server
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_versions.base.messages import WrongCall, notice


def main(arguments: list[str]) -> int:
    """`arguments` may name a profile. The first request must be `session.create`."""
    if not (starter := system.endpoint_as_input()):
        notice(f"error: {protocol.CONVERSATION_FLAG} is for Moorage itself; use `moorage control`")
        return 2
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    lines = rpc.request_lines(starter.makefile("rb"))
    opened: list[tuple[Server, protocol.Create]] = []

    def create(method: str, params: msgspec.Raw) -> None:
        if not isinstance(request := rpc.parse(method, params), protocol.Create):
            raise WrongCall("the first request must be session.create")
        profile = Profile.locate(arguments[0] if arguments else None)
        if request.session and not _is_id(profile, request.session):
            request.session = catalog.find(profile, request.session, tidy=False).id
        conversation = Conversation.open(
            profile,
            profile.settings(),
            request.options,
            request.session,
            request.directory,
            request.key,
        )
        opened.append((Server(conversation), request))

    if not (first := next(lines, None)):
        return 1
    refusal = rpc.respond(first, create)
    if not opened:
        starter.sendall(refusal)
        return 1
    server, request = opened[0]
    conversation = server.conversation
    warning = conversation.version.yank_warning
    if warning and this_process.was_launched():  # Our stderr is no user's.
        conversation.notices.append(warning)
    conversation.interrupts.install(conversation.runner.stop)
    connection = Connection(server, starter)
    connection.answer_creation(first, request)
    server.exits_when_idle = True
    connection.start(lines)
    server.start()
    while conversation.runner.run_next():
        server.close_if_idle()
    server.close()
    os._exit(0)  # All is on the disk, and freeing a long history only keeps the version leased.


def _is_id(profile: Profile, name: str) -> bool:
    return os.path.basename(name) == name and profile.session_file(name).is_file()
