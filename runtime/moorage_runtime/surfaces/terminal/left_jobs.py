"""The jobs of the conversations that a terminal has switched away from. They end with it."""

import contextlib

from moorage_runtime.client.connection import Client
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import writer_lock
from moorage_runtime.surfaces import labels
from moorage_versions.base.messages import Failure


class LeftJobs:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._clients: list[Client] = []  # A conversation's process stays while it has one.

    def keep_running(self, client: Client) -> list[str]:
        """Take the connection over if its conversation has jobs, and name those."""
        if jobs := _running_jobs(client):
            with contextlib.suppress(Failure):
                client.call(p.Detach())
            self._clients.append(client)
        return jobs

    def running(self) -> list[str]:
        """It also lets go of each conversation whose jobs have ended."""
        found = {client: _running_jobs(client) for client in self._clients}
        for client in (client for client, jobs in found.items() if not jobs):
            self._clients.remove(client)
            client.close()
        return [job for jobs in found.values() for job in jobs]

    def let_go(self, session: str | None = None) -> list[str]:
        """Of that conversation, or of all. Gives the jobs that this has stopped."""
        chosen = [x for x in self._clients if session in (None, x.status.session)]
        self._clients = [client for client in self._clients if client not in chosen]
        return [job for client in chosen for job in self.close(client)]

    def close(self, client: Client) -> list[str]:
        """Gives the jobs that this has stopped: none, if something else keeps their process."""
        jobs = _running_jobs(client)
        client.close()
        return [] if writer_lock.holder(self._profile, client.status.session) else jobs


def _running_jobs(client: Client) -> list[str]:
    with contextlib.suppress(Failure):
        jobs = client.call_for(p.JobList, p.Jobs()).jobs
        return [
            f"job {job.number}: {labels.one_line(job.command, 160)}"
            for job in jobs
            if job.state == "running"
        ]
    return []
