"""Restart the server on the version that is ready. Conversations have their own processes."""

import os
from collections.abc import Callable

from moorage_runtime.client import handover
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import pinning
from moorage_versions.base.messages import Failure


class Restart:
    def __init__(self, folder: str, stop: Callable[[], None]) -> None:
        """`folder` is where the server was started, whose pin goes on applying."""
        self._folder, self._stop, self._is_wanted = folder, stop, False

    def status(self, profile: Profile) -> dict[str, str | None]:
        build = pinning.running_build()
        return {"build": build, "ready": handover.ready(profile, build, self._folder).version}

    def begin(self, profile: Profile) -> dict[str, str | None]:
        version, why = handover.ready(profile, pinning.running_build(), self._folder)
        if not version:
            raise Failure(f"no update is ready: {why}", "look for one:  moorage update")
        self._is_wanted = True
        self._stop()
        return {"version": version}

    def finish(self, profile: Profile, port: int) -> None:
        """Once the server has stopped."""
        if self._is_wanted:
            os.chdir(self._folder if os.path.isdir(self._folder) else "/")
            handover.start_anew(profile, ["serve", f"--port={port}"])
