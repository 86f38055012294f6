"""Questions, exports and evaluations, with the models that they need."""

from collections.abc import Callable
from typing import Any

from changeboard.models.language import WritingModel
from changeboard.progress import Progress
from changeboard.project.workspace import Workspace
from changeboard.types.jobs import ExportJob


def writing_model(workspace: Workspace, name: str) -> WritingModel:
    """`gemini`, `local` for the judge's local model, or any vision-language model by name or folder."""
    if name == "gemini":
        from changeboard.models.gemini import Gemini

        return Gemini(workspace.settings.gemini)
    from changeboard.models.local_language import LocalModel
    from changeboard.models.runtime import choose_runtime

    name, models = (
        workspace.settings.judge.local_model if name == "local" else name,
        workspace.settings.models,
    )
    return LocalModel(name, workspace.model_name(name), choose_runtime(models.device, models.precision))


def bertscore(workspace: Workspace) -> Callable[[str, list[str]], float]:
    from changeboard.models.bertscore import BertScore
    from changeboard.models.runtime import choose_runtime

    settings = workspace.settings
    return BertScore(
        workspace.model_name(settings.dataset.bertscore_model),
        choose_runtime(settings.models.device, "float32"),
    )


def make_questions(workspace: Workspace, progress: Progress, reword: str | None = None) -> str:
    from changeboard.project.api import Project
    from changeboard.project.datasets.questions import Questions

    return Questions(Project(workspace)).make(reword, progress).summary


def export_for_download(workspace: Workspace, progress: Progress, **job: Any) -> Any:
    from changeboard.project.api import Project
    from changeboard.project.datasets.exports import Exports

    return Exports(Project(workspace)).for_download(ExportJob(**job), progress)
