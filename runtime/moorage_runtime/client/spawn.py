"""Start a conversation's process, on the right version."""

import contextlib
import os
import sys
import tempfile
import threading
from typing import Any, Literal

import msgspec

from moorage_runtime.base import system, this_process
from moorage_runtime.client.connection import Client, Disconnected, Receiver, connect
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, pinning, writer_lock
from moorage_versions.base.messages import Failure

# A session's own version is the one that it is held to, else the launcher's choice in its
# directory. The explicit one is this process's, if `+VERSION` chose it.
Version = Literal["ours", "its own", "explicit or its own"]


def start(
    profile: Profile,
    request: p.Create,
    receive: Receiver | None = None,
    *,
    version: Version = "explicit or its own",
    params: dict[str, Any] | None = None,
) -> Client:
    """Give a new or saved session a process. A relay passes on `params` as it got them."""
    if request.key and not request.session and (made := catalog.made_by(profile, request.key)):
        again = msgspec.structs.replace(request, session=made)
        return connect_or_start(profile, again, receive, version=version)
    chosen: dict[str, Any] = {"session": request.session, "directory": request.directory}
    if request.directory or not request.session:
        chosen["directory"] = catalog.real_directory(request.directory or ".")
    place, command = chosen["directory"], [sys.executable, "-I", "-m", "moorage_runtime"]
    if version != "ours":
        build = None
        if row := request.session and catalog.find(profile, request.session):
            chosen["session"], place = row.id, row.directory or place
        if version == "explicit or its own" and this_process.has_explicit_version():
            build = pinning.running_build()
        elif row:
            build = pinning.required_build(profile, row.id, row.runs_on, row.pin)
        # Unless told a version, the launcher obeys MOORAGE_VERSION and the directory's pin.
        command = this_process.launcher_command(profile.home, *[f"+{build}"] if build else [])
    ours, theirs = system.pair()
    # Not our own stderr, or `$(moorage --bg …)` would wait for the agent.
    with tempfile.TemporaryFile() as errors:
        with theirs:
            process = system.start_group(
                [*command, p.CONVERSATION_FLAG, *([profile.name] if profile.name else [])],
                stdin=theirs.fileno(),
                stdout=errors,
                stderr=errors,
                cwd=place if place and os.path.isdir(place) else "/",
                env=os.environ | this_process.home_variable(profile.home),
                pass_fds=this_process.lease_descriptors() if version == "ours" else (),
            )
        threading.Thread(target=process.wait, daemon=True).start()
        request = msgspec.structs.replace(request, **chosen)
        try:
            return Client(ours, receive).attach(request, params and params | chosen)
        except Disconnected:
            errors.seek(0)
            said = errors.read()[-2000:].decode(errors="replace").strip().removeprefix("error: ")
            raise Failure("the conversation's process did not start", said) from None


def connect_or_start(
    profile: Profile,
    request: p.Create,
    receive: Receiver | None = None,
    *,
    version: Version = "explicit or its own",
) -> Client:
    """Attach to a session, and start its process if it has none."""
    assert request.session
    attach = msgspec.convert(msgspec.structs.asdict(request) | {"session": None}, p.Attach)
    with contextlib.suppress(writer_lock.Busy):  # Another client may start it first.
        live = connect(profile, request.session, attach, receive)
        return live or start(profile, request, receive, version=version)
    live = connect(profile, request.session, attach, receive)
    return live or start(profile, request, receive, version=version)
