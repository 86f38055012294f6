"""Hand batch jobs to the worker, and follow them."""

from changeboard.project.service import Service
from changeboard.store import jobs
from changeboard.types.jobs import BatchJob, Job


class JobQueue(Service):
    def submit(self, job: BatchJob) -> None:
        self._require(job.role)
        jobs.enqueue(self._db, job)

    def latest(self) -> list[Job]:
        """The unfinished jobs and the newest of each kind, newest first."""
        return jobs.latest(self._db)
