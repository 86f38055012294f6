import os
import signal
import sys

import pytest

from changeboard.store import jobs
from changeboard.types.jobs import QuestionsJob
from tests.support.forking import forked_server
from tests.support.serving import eventually

if sys.platform != "linux":
    pytest.skip("limits the size of another process's files", allow_module_level=True)

from tests.support.full_disk import full_during_a_job, health, workers_of


def newest(workspace):
    return next(job for job in jobs.latest(workspace.db) if job.kind == "questions")


@pytest.mark.parametrize(("killed", "cause"), [(False, "free disk space"), (True, "The worker stopped")])
def test_a_full_disk_fails_the_job_and_the_health_route_until_there_is_space(town, killed, cause):
    with forked_server(town.root, worker=True) as server:
        [worker] = eventually(lambda: workers_of(server))
        assert health(server) == 200
        with full_during_a_job(town, server, lambda: killed and os.kill(worker, signal.SIGKILL)):
            eventually(lambda: health(server) == 503, 30)
        eventually(lambda: newest(town).state == "failed" and health(server) == 200)
        assert cause in newest(town).message
        jobs.enqueue(town.db, QuestionsJob())
        eventually(lambda: newest(town).state == "done")
        assert (workers_of(server) != [worker]) == killed
