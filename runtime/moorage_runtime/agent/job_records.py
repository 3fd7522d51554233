"""Keep a conversation's jobs in its session, so that neither their logs nor their ends are lost."""

import contextlib
from collections.abc import Callable, Sequence

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.settings import HandedJob
from moorage_runtime.tools.jobs import Job, Jobs


class JobRecords:
    def __init__(
        self,
        recorder: Recorder,
        jobs: Jobs,
        handed: Sequence[HandedJob],
        keep: Callable[[r.Record], None],
    ) -> None:
        self._recorder, self._jobs, self._keep = recorder, jobs, keep
        self.after_an_end: Callable[[], None] = lambda: None
        for _, old in sorted(recorder.history.jobs.items()):
            state = "stopped" if old.state == "running" else old.state
            jobs.add_ended(old.number, old.command, state, old.seconds, old.log)
        jobs.on_change = self._record
        for job in handed:
            jobs.take_over(job)

    def unrecorded_ends(self, *, closing: bool = False) -> list[r.Record]:
        """For the jobs that ended with an earlier process or, if `closing`, end with this one."""
        records: list[r.Record] = []
        for number, known in self._recorder.history.jobs.items():
            job = self._jobs.all.get(number)
            if known.state == "running" and job and (job.ended or closing):
                records += [_as_record(job, job.state if job.ended else "stopped"), _note(job)]
        return records

    def _record(self, job: Job) -> None:
        with contextlib.suppress(OSError):  # `unrecorded_ends` makes up for it.
            self._keep(_as_record(job, job.state))
            # Whoever stops a job, or waits for it, says so.
            if job.ended and job.state != "stopped" and not job.is_awaited:
                self._keep(_note(job))
        if job.ended:
            self.after_an_end()


def _as_record(job: Job, state: str) -> r.Job:
    log = "" if state == "running" else job.log.text()
    return r.Job(job.number, r.storable(job.command), state, job.seconds, log)


def _note(job: Job) -> r.Note:
    how = "stopped with its conversation" if job.state in ("running", "stopped") else job.state
    return r.Note(f"Job {job.number} ended ({how}): {r.storable(job.command)}", job.log.tail())
