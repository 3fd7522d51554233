"""The commands that run on beside a conversation, and end with it."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable

from moorage_runtime.base import system
from moorage_runtime.settings import HandedJob
from moorage_runtime.tools.output import Output
from moorage_runtime.tools.process import Process

MAX_RUNNING = 20
_KEPT_AFTER_THEIR_END = 20
# It carries a job's output to the next process, and ends the job if none has come for it in time.
_COURIER = """
(sleep 60; [ -p "$1" ] && { kill -15 -$2; rm -r "${1%/*}"; kill 0; }) </dev/null >&2 &
exec cat
"""


class Job:
    def __init__(self, number: int, command: str, process: Process) -> None:
        self.number, self.command, self.process = number, command, process
        self.state = "running"
        self.is_awaited = False  # by a tool call
        self.ended: float | None = None
        self._lock = threading.Lock()
        self.log, self._unread = Output(), Output()

    @property
    def seconds(self) -> int:
        return int((self.ended or time.time()) - self.process.started)

    def add(self, data: bytes) -> None:
        with self._lock:
            self.log.add(data)
            self._unread.add(data)

    def take_unread(self) -> str:
        with self._lock:
            unread, self._unread = self._unread, Output()
        return unread.text()


class Jobs:
    def __init__(self, on_end: Callable[[Job], None] = lambda _: None) -> None:
        self.all: dict[int, Job] = {}
        self.on_end = on_end  # Called on the job's thread, if it ends by itself.
        self._readers: dict[int, threading.Thread] = {}

    @property
    def running(self) -> list[Job]:
        return [job for job in list(self.all.values()) if not job.ended]

    def add(self, command: str, process: Process, number: int = 0, log: str = "") -> Job:
        job = Job(number or max(self.all, default=0) + 1, command, process)
        job.log.add(log.encode())
        for old in [x for x in self.all.values() if x.ended][:-_KEPT_AFTER_THEIR_END]:
            del self.all[old.number], self._readers[old.number]
        self.all[job.number] = job
        self._readers[job.number] = threading.Thread(target=self._follow, args=[job], daemon=True)
        self._readers[job.number].start()
        return job

    def stop(self, *jobs: Job) -> None:
        running = [job for job in jobs if not job.ended]
        for job in running:
            job.state = "stopped"
        stoppers = [threading.Thread(target=job.process.stop) for job in running]
        for thread in stoppers:
            thread.start()
        for thread in [*stoppers, *(self._readers[job.number] for job in running)]:
            thread.join(5)

    def hand_over(self) -> list[HandedJob]:
        """Let the running ones go, for a process on another version to take over."""
        handed = []
        for job in self.running:
            job.state, process = "handed over", job.process
            self._readers[job.number].join()
            os.mkfifo(pipe := os.path.join(tempfile.mkdtemp(prefix="moorage-job-"), "output"))
            os.set_blocking(process.pipe.fileno(), True)
            with open(pipe, "r+b", 0) as onward:  # For reading too, or opening it would wait.
                system.start_group(
                    ["/bin/sh", "-c", _COURIER, "sh", pipe, str(process.group)],
                    stdin=process.pipe,
                    stdout=onward,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                )
            process.let_go()
            del self.all[job.number]
            handed.append(
                HandedJob(
                    job.number, job.command, process.group, process.started, pipe, job.log.text()
                )
            )
        return handed

    def take_over(self, handed: HandedJob) -> None:
        with contextlib.suppress(OSError):  # Its courier has given up.
            pipe = open(os.open(handed.pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", 0)  # noqa: SIM115
            process = Process().watch(handed.group, pipe)
            process.started = handed.started
            os.unlink(handed.pipe)
            os.rmdir(os.path.dirname(handed.pipe))
            self.add(handed.command, process, handed.number, handed.log)

    def _follow(self, job: Job) -> None:
        process, next_look = job.process, 0.0
        while job.state != "handed over":
            process.read(job.add)
            if time.monotonic() >= next_look or process.at_end or job.state == "stopped":
                if not process.has_members():
                    break
                next_look = time.monotonic() + 1
        else:
            return
        process.read(job.add, 0)
        process.let_go()
        if by_itself := job.state == "running":
            job.state = "ended" if process.status is None else f"exit status {process.status}"
        job.ended = time.time()
        threading.Thread(target=drain, args=[process], daemon=True).start()
        if by_itself:
            self.on_end(job)


def drain(process: Process) -> None:
    """A daemon that has left the session would die at its next write to a closed pipe."""
    with process.pipe:
        while not process.at_end:
            process.read(lambda _: None, 60)
