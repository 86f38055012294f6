"""The resident process: answers the requests on its standard input, and keeps the models loaded between them."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path

from changeboard.jobs.failures import explain_failure
from changeboard.landcover.checkmate.predictions import PatchPrediction, PredictionRequest, predict
from changeboard.project.api import Project
from changeboard.project.landcover import LandCover
from changeboard.project.review.scenes import existing_pair
from changeboard.project.runs.pipeline import Pipeline
from changeboard.types.jobs import FinishDrawn, PrepareOutlines


def _answer(
    project: Project, request: PrepareOutlines | FinishDrawn | PredictionRequest
) -> PatchPrediction | None:
    project.reload()
    if isinstance(request, PredictionRequest):
        return predict(LandCover(project).models, request)
    pipeline, pair = Pipeline(project), existing_pair(project._workspace.db, request.pair_id)
    (pipeline.prepare_outlines if isinstance(request, PrepareOutlines) else pipeline.finish_drawn)(pair.id)
    return None


def main(root: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies, project = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)  # what libraries print is not for the pipe
    with suppress(EOFError, BrokenPipeError), replies:  # the server has gone
        while request := pickle.load(sys.stdin.buffer):
            try:
                project = project or Project.open(root)
                reply = _answer(project, request), ""
            except Exception as error:
                reply = None, explain_failure(error)
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
