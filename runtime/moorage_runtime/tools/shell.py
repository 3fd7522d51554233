"""The tools that run commands: to their end, or as jobs beside the conversation."""

import os
import sys
import threading
import time
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from moorage_runtime.base import system
from moorage_runtime.base.interrupts import Cancelled, Interrupts
from moorage_runtime.tools import jobs, secret_files
from moorage_runtime.tools.action import Action, Arguments, ToolError, Workspace
from moorage_runtime.tools.output import Output
from moorage_runtime.tools.process import Process

_SEARCH_SECONDS = 60
_SHOW_SECONDS = 0.25
_Wait = Annotated[float, Meta(ge=0, le=3600, description="Seconds to wait, unless it ends first.")]


class Shell(Arguments):
    """Run a command in the working directory. It gets no input, and each call starts afresh."""

    command: str
    timeout: Annotated[float, Meta(gt=0, le=86400, description="Seconds.")] = 120

    def plan(self, workspace: Workspace) -> Action:
        words = system.in_the_models_shell(self.command)
        return Action(
            self.command, lambda stop: run(words, workspace, self.timeout, stop, self.command)
        )


class Search(Arguments):
    """Find lines that match a Python regular expression. With an empty one, list the files."""

    pattern: str
    path: str = "."
    glob: Annotated[
        str, Meta(description="Only files like this, as in ripgrep: *.{ts,tsx}, src/**, !*.lock.")
    ] = "*"

    def plan(self, workspace: Workspace) -> Action:
        _, name = workspace.locate(self.path)
        # In a child, since nothing can interrupt a runaway expression but a kill.
        script = str(Path(__file__).with_name("grep.py"))
        command = [sys.executable, "-I", "-X", "utf8", script, self.pattern, name, self.glob]
        is_secret = workspace.holds_secrets(self.path)  # Then it is asked for, and not skipped.

        def search(stop: Interrupts) -> str:
            secret = () if is_secret else workspace.secret_files
            skipped = secret_files.expression(secret, workspace.unreadable())
            return run([*command, skipped], workspace, _SEARCH_SECONDS, stop, "search")

        return Action(name, search, not (os.path.isabs(name) or is_secret), is_secret=is_secret)


class StartJob(Arguments):
    """Start a server, a watcher or another long command. It runs until you stop it, or the
    conversation ends."""

    command: str
    wait: _Wait = 2

    def plan(self, workspace: Workspace) -> Action:
        def start(interrupts: Interrupts) -> str:
            if len(workspace.jobs.running) >= jobs.MAX_RUNNING:
                raise ToolError(f"{jobs.MAX_RUNNING} jobs are running already. Stop one first.")
            process = _start(system.in_the_models_shell(self.command), workspace)
            return _news(
                workspace.jobs.add(self.command, process), self.wait, workspace, interrupts
            )

        return Action(self.command, start, counts_as="shell")


class ReadJob(Arguments):
    """Read what a job has printed since you last did, and whether it still runs."""

    job: int
    wait: _Wait = 0

    def plan(self, workspace: Workspace) -> Action:
        job = _find(workspace, self.job)
        return Action(job.command, lambda stop: _news(job, self.wait, workspace, stop), True)


class StopJob(Arguments):
    """Stop a job, and all that it started."""

    job: int

    def plan(self, workspace: Workspace) -> Action:
        job = _find(workspace, self.job)

        def stop(interrupts: Interrupts) -> str:
            workspace.jobs.stop(job)
            return _news(job, 0, workspace, interrupts)

        return Action(job.command, stop, harmless=True)


def run(
    command: list[str], workspace: Workspace, seconds: float, interrupts: Interrupts, label: str
) -> str:
    process, output = _start(command, workspace), Output()
    live, deadline = _LiveOutput(workspace, output), time.monotonic() + seconds
    try:
        while (status := process.status) is None and time.monotonic() < deadline:
            with interrupts:
                process.read(output.add, _SHOW_SECONDS)
            live.show()
    except BaseException as error:
        _finish(process, output, stop=True)
        if isinstance(error, Cancelled):
            error.output = output.text()
        raise
    notes = [f"Exit status {status}."] if status else []
    if status is None:
        notes = [f"Stopped after {seconds:g} seconds."]
    for _ in range(2):  # What is left in the pipe, and then its end.
        process.read(output.add, 0)
    if status is not None and process.has_members():
        job = workspace.jobs.add(label, process)
        notes.insert(
            0, f"What it left running is job {job.number}, which ends with the conversation."
        )
    else:
        _finish(process, output, stop=status is None)
    text = "\n".join([output.text(), *(f"[{note}]" for note in notes)])
    if status != 0:
        raise ToolError(text.lstrip("\n"))
    return text or "[No output.]"


def _start(command: list[str], workspace: Workspace) -> Process:
    return Process.start(command, workspace.directory, workspace.environment)


def _finish(process: Process, output: Output, *, stop: bool) -> None:
    if stop:
        process.stop()
        process.read(output.add, 0)
    process.family.let_go()
    if process.at_end:
        process.pipe.close()
    else:
        threading.Thread(target=jobs.drain, args=[process], daemon=True).start()


class _LiveOutput:
    def __init__(self, workspace: Workspace, output: Output) -> None:
        self._workspace, self._output = workspace, output
        self._began = self._looked = time.monotonic()
        self._shown = "", 0

    def show(self) -> None:
        if (now := time.monotonic()) >= self._looked + _SHOW_SECONDS:
            self._looked = now
            if (state := (self._output.tail(), int(now - self._began))) != self._shown:
                self._shown = state
                self._workspace.show_output(*state)


def _find(workspace: Workspace, number: int) -> jobs.Job:
    if job := workspace.jobs.all.get(number):
        return job
    running = "".join(f"\nJob {x.number} runs: {x.command}" for x in workspace.jobs.running)
    raise ToolError(f"There is no job {number}.{running}")


def _news(job: jobs.Job, seconds: float, workspace: Workspace, interrupts: Interrupts) -> str:
    live, deadline = _LiveOutput(workspace, job.log), time.monotonic() + seconds
    job.is_awaited = True
    try:
        while not job.ended and time.monotonic() < deadline:
            interrupts.sleep(0.05)
            live.show()
    finally:
        job.is_awaited = False
    return f"{job.take_unread()}\n[Job {job.number}: {job.state}.]".lstrip("\n")
