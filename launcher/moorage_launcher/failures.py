"""Tell Moorage of a launch that failed. It judges whether the build is broken, and goes back."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import traceback
from types import ModuleType
from typing import Any, NamedTuple

from . import FALLBACK, Refusal
from .asking import ask, repair_advice
from .handover import become


class Failed(NamedTuple):
    app: str
    build: str
    reason: str
    command: str
    error: BaseException

    def before_its_work(self, arguments: list[str]) -> None:
        """Start the last build that works, in place of this process, if this one is broken."""
        verdict, is_ours = self._judged(may_reload=True), isinstance(self.error, Refusal)
        if not (cause := verdict.get("cause") or (is_ours and str(self.error))):
            return
        failure = f"{os.path.basename(self.app)} {self.build} cannot start: {cause}"
        if other := verdict.get("build"):
            self._warn(f"{failure}\n  going back to {other}")
            with contextlib.suppress(OSError):
                become(self.app, other, FALLBACK, self.command, arguments)
        if not is_ours:
            traceback.print_exception(type(self.error), self.error, self.error.__traceback__, -2)
        raise Refusal(f"{failure}\n  {repair_advice(self.app)}")

    def at_work(self, is_script: bool) -> None:
        """Never raises, since the program's own error is on its way to the user."""
        with contextlib.suppress(Exception):
            if cause := (verdict := self._judged(may_reload=is_script)).get("cause"):
                text = f"{os.path.basename(self.app)} {self.build} is damaged: {cause}"
                if verdict.get("is_active"):
                    text += f"\n  the next launch goes back to {verdict['build']}"
                atexit.register(self._warn, text)  # below the traceback

    def _warn(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # the launch goes on if this cannot be said
            print(f"warning: {text}\n  {repair_advice(self.app)}", file=sys.stderr, flush=True)

    def _judged(self, may_reload: bool) -> dict[str, Any]:
        """A script's imports are part of its work, so there a reload can tell something too."""
        files, modules = what_was_being_loaded(self.error)
        files = list(dict.fromkeys(file for file in files if file.startswith(self.app + os.sep)))
        if not (files or modules or may_reload):
            return {}
        is_unloadable = may_reload and isinstance(self.error, (ImportError, SyntaxError))
        launch = {"build": self.build, "reason": self.reason, "command": self.command}
        report = {**launch, "files": files, "modules": modules, "is_unloadable": is_unloadable}
        return ask(self.app, "failed", json.dumps(report)) or {}


def what_was_being_loaded(error: BaseException | None) -> tuple[list[str], list[str]]:
    """Files, and the names of modules that were not found. Its causes count too."""
    files: list[object] = []
    modules: list[object] = []
    for _ in range(20):
        if error is None:
            break
        for frame, _line in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_name == "<module>":
                files.append(frame.f_code.co_filename)
            elif frame.f_code.co_name == "_compile_bytecode":
                files.append(frame.f_locals.get("bytecode_path"))
        if isinstance(error, ImportError):
            files.append(error.path)
            modules.append(error.name)
        elif isinstance(error, (SyntaxError, FileNotFoundError)):
            files.append(error.filename)
        elif isinstance(module := getattr(error, "obj", None), ModuleType):  # it lacked a name
            files.append(vars(module).get("__file__"))
        error = error.__cause__ or error.__context__
    return [str(file) for file in files if file], [str(name) for name in modules if name]
