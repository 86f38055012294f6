"""Questions, exports and evaluations, with the models that they need."""

import shutil
from collections.abc import Callable
from pathlib import Path

from changeboard.datasets.exports.targets import ExportReport
from changeboard.files import named_folder, partial_folder, replacing
from changeboard.models.language import WritingModel
from changeboard.progress import Progress
from changeboard.project.workspace import Workspace

EXPORT_SUFFIXES = {
    "rsrcc": ".zip",
    "geojson": ".geojson",
    "pixels": ".geojson",
    "coco": ".json",
    "votes": ".csv",
}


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
    from changeboard.datasets.questions import rewording
    from changeboard.project.datasets import making

    if not (asked := making.make(workspace, progress)):
        return making.why_none(workspace)
    reworded = (
        rewording.reword(workspace, writing_model(workspace, reword), progress).summary if reword else ""
    )
    return f"{len(asked):,} questions. {reworded}".strip()


def export(
    workspace: Workspace,
    kind: str,
    path: Path,
    progress: Progress,
    *,
    overwrite: bool = False,
    snapshot: str | None = None,
    names: bool = False,
) -> ExportReport:
    from changeboard.datasets.exports import regions, rsrcc, votes
    from changeboard.project.datasets.contents import Contents
    from changeboard.project.pairs.splits import fix_splits

    if kind == "votes":
        return votes.export_votes(workspace, path, overwrite=overwrite, names=names)
    fix_splits(workspace, progress)
    contents = Contents(workspace, snapshot)
    contents.require_unchanged()
    if kind == "rsrcc":
        return rsrcc.export_rsrcc(contents, path, overwrite=overwrite, progress=progress)
    if kind == "coco":
        return regions.export_coco(contents, path, overwrite=overwrite)
    return regions.export_geojson(contents, path, overwrite=overwrite, in_pixels=kind == "pixels")


def export_for_download(
    workspace: Workspace, progress: Progress, kind: str, name: str, snapshot: str | None
) -> ExportReport:
    """As one file in the workspace's exports folder."""
    path = named_folder(workspace.exports, name + EXPORT_SUFFIXES[kind])
    if kind != "rsrcc":
        return export(workspace, kind, path, progress, snapshot=snapshot)
    with partial_folder(workspace.cache) as folder, replacing(path) as partial:
        report = export(workspace, kind, Path(folder, name), progress, snapshot=snapshot)
        progress("Packing", 0, 1)
        shutil.make_archive(str(partial.with_suffix("")), "zip", folder, name)
    return report
