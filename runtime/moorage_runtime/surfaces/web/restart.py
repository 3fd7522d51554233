"""Restart the server on the version that is ready. Conversations have their own processes.

That version first has to serve on a spare port. It then inherits our socket, so that nobody else
can take the port in between, and the token can stay.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable

import httpx

from moorage_launcher import system as launcher
from moorage_runtime.base import system, this_process
from moorage_runtime.client import handover
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import pinning
from moorage_runtime.surfaces.web import access
from moorage_versions.base.messages import Failure

_VARIABLE = "_MOORAGE_SERVE"  # The pid, the socket and the token. Other versions read it too.
_TRIAL_SECONDS = 60


def inherited() -> tuple[socket.socket, str] | None:
    pid, *handed = os.environ.pop(_VARIABLE, "").split(" ")
    if not (pid and launcher.has_become_us(int(pid))):
        return None
    # A copy, since Winsock need not know a handle that was only inherited.
    listener = socket.fromfd(int(handed[0]), socket.AF_INET, socket.SOCK_STREAM)
    with contextlib.suppress(OSError):
        socket.close(int(handed[0]))
    return listener, handed[1]


class Restart:
    def __init__(
        self, folder: str, listener: socket.socket, token: str, stop: Callable[[], None]
    ) -> None:
        """`folder` is where the server was started, whose pin goes on applying."""
        self._folder, self._token, self._stop = folder, token, stop
        self._listener = listener.dup()  # uvicorn closes the one that it gets.
        self._is_wanted = self._takes_socket = False

    def status(self, profile: Profile) -> dict[str, str | None]:
        build = pinning.running_build()
        return {"build": build, "ready": handover.ready(profile, build, self._folder).version}

    def begin(self, profile: Profile) -> dict[str, str | None]:
        version = self._ready(profile)
        try:
            self._takes_socket = self._try_on_a_spare_port(profile, version)
        finally:
            access.publish_token(profile, self._token)  # The trial has written its own.
        version = self._ready(profile)  # The launcher may have gone back from a broken build.
        self._is_wanted = True
        self._stop()
        return {"version": version}

    def finish(self, profile: Profile) -> None:
        """Once the server has stopped."""
        if not self._is_wanted:
            return
        if self._takes_socket:
            self._listener.set_inheritable(True)
            os.environ[_VARIABLE] = f"{os.getpid()} {self._listener.fileno()} {self._token}"
        os.chdir(self._place)
        handover.start_anew(profile, ["serve", f"--port={self._listener.getsockname()[1]}"])

    @property
    def _place(self) -> str:
        return self._folder if os.path.isdir(self._folder) else "/"

    def _ready(self, profile: Profile) -> str:
        version, why = handover.ready(profile, pinning.running_build(), self._folder)
        if not version:
            raise Failure(f"no update is ready: {why}", "look for one:  moorage update")
        return version

    def _try_on_a_spare_port(self, profile: Profile, version: str) -> bool:
        """Raises Failure unless it serves. Gives whether it is new enough to inherit a socket."""
        words = ["serve", "--port=0", *[f"--profile={profile.name}"] * bool(profile.name)]
        with tempfile.TemporaryFile() as errors:
            trial = system.start_group(
                this_process.launcher_command(profile.home, *words),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self._place,
                env=os.environ | this_process.home_variable(profile.home),
            )
            patience = threading.Timer(_TRIAL_SECONDS, system.kill_group, [trial.pid])
            with trial, system.group_ended_with_us(trial.pid), contextlib.ExitStack() as stack:
                patience.start()
                stack.callback(patience.cancel)
                assert trial.stdout
                with contextlib.suppress(httpx.HTTPError, httpx.InvalidURL):
                    return _serves(trial.stdout.readline().decode(errors="replace").strip())
                with contextlib.suppress(subprocess.TimeoutExpired):
                    trial.wait(1)  # It may be about to say why.
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:500]
        raise Failure(
            f"{version} cannot serve the page, so this server goes on as it is",
            *filter(None, [said]),
            "go back to the version before:  moorage rollback",
        )


def _serves(link: str) -> bool:
    url, _, token = link.partition("/#token=")
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=None) as http:
        for path in "/", "/api/projects":
            http.get(path).raise_for_status()
        return http.get(access.HELLO).is_success
