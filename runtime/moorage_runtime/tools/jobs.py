"""The commands that run on beside a conversation, and end with it."""

import contextlib
import threading
import time
from collections.abc import Callable

from moorage_runtime.base import system
from moorage_runtime.settings import HandedJob
from moorage_runtime.tools.output import Output
from moorage_runtime.tools.process import Process

MAX_RUNNING = 20
_KEPT_AFTER_THEIR_END = 20


class Job:
    def __init__(self, number: int, command: str, started: float) -> None:
        self.number, self.command, self.started = number, command, started
        self.state = "running"
        self.is_awaited = False  # by a tool call
        self.ended: float | None = None
        self._lock = threading.Lock()
        self.log, self._unread = Output(), Output()

    @property
    def seconds(self) -> int:
        return int((self.ended or time.time()) - self.started)

    def add(self, data: bytes) -> None:
        with self._lock:
            self.log.add(data)
            self._unread.add(data)

    def take_unread(self) -> str:
        with self._lock:
            unread, self._unread = self._unread, Output()
        return unread.text()


class Jobs:
    def __init__(self) -> None:
        self.all: dict[int, Job] = {}
        self.on_change: Callable[[Job], None] = lambda _: None  # At a job's start and at its end.
        self._processes: dict[int, Process] = {}
        self._readers: dict[int, threading.Thread] = {}

    @property
    def running(self) -> list[Job]:
        return [job for job in list(self.all.values()) if not job.ended]

    def add(self, command: str, process: Process, number: int = 0, log: str = "") -> Job:
        job = Job(number or max(self.all, default=0) + 1, command, process.started)
        job.log.add(log.encode())
        self._keep(job)
        self._processes[job.number] = process
        self._readers[job.number] = threading.Thread(target=self._follow, args=[job], daemon=True)
        try:
            self.on_change(job)
        finally:
            self._readers[job.number].start()
        return job

    def add_ended(self, number: int, command: str, state: str, seconds: int, log: str) -> None:
        """One of an earlier process."""
        job = Job(number, command, (now := time.time()) - seconds)
        job.state, job.ended = state, now
        job.add(log.encode())
        self._keep(job)

    def _keep(self, job: Job) -> None:
        for old in [x for x in self.all.values() if x.ended][:-_KEPT_AFTER_THEIR_END]:
            for table in self.all, self._processes, self._readers:
                table.pop(old.number, None)
        self.all[job.number] = job

    def stop(self, *jobs: Job) -> None:
        running = [job for job in jobs if not job.ended]
        for job in running:
            job.state = "stopped"
        stoppers = [threading.Thread(target=self._processes[job.number].stop) for job in running]
        for thread in stoppers:
            thread.start()
        for thread in [*stoppers, *(self._readers[job.number] for job in running)]:
            thread.join(5)

    def hand_over(self) -> list[HandedJob]:
        """Let the running ones go, for a process on another version to take over."""
        handed = []
        for job in self.running:
            job.state, process = "handed over", self._processes[job.number]
            self._readers[job.number].join()
            pipe, family = process.family.hand_over(process.pipe), process.family
            del self.all[job.number]
            facts = job.number, job.command, family.group, job.started, pipe
            handed.append(HandedJob(*facts, job.log.text(), family.mark))
        return handed

    def take_over(self, handed: HandedJob) -> None:
        with contextlib.suppress(OSError):  # Its courier has given up.
            process = Process(*system.Family.take_over(handed.group, handed.mark, handed.pipe))
            process.started = handed.started
            self.add(handed.command, process, handed.number, handed.log)

    def _follow(self, job: Job) -> None:
        process, next_look = self._processes[job.number], 0.0
        while job.state != "handed over":
            process.read(job.add)
            if time.monotonic() >= next_look or process.at_end or job.state == "stopped":
                if not process.has_members(daemons_too=True):
                    break
                next_look = time.monotonic() + 1
        else:
            return
        process.read(job.add, 0)
        process.family.let_go()
        if job.state == "running":
            job.state = "ended" if process.status is None else f"exit status {process.status}"
        job.ended = time.time()
        threading.Thread(target=drain, args=[process], daemon=True).start()
        self.on_change(job)


def drain(process: Process) -> None:
    """A daemon that has left the session would die at its next write to a closed pipe."""
    with process.pipe:
        while not process.at_end:
            process.read(lambda _: None, 60)
