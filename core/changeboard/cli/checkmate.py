"""checkmate train and evaluate, and ask."""

from pathlib import Path
from typing import Annotated, Any

import typer

from changeboard.cli.chessboard import ChessboardSplit, DatasetOption, SeedOption
from changeboard.cli.common import (
    JsonOption,
    OverwriteOption,
    WorkspaceOption,
    open_workspace,
    print_json,
    print_table,
    say,
    showing_progress,
    warn,
)
from changeboard.errors import ChangeboardError

commands = typer.Typer(
    no_args_is_help=True, help="Train and evaluate the models that answer land-cover questions."
)
ReaderOption = Annotated[str, typer.Option(metavar="NAME", help="exact, or a trained reader.")]
_MODELS = "unet, segformer, dofa-frozen, dofa; distilbert; or a baseline: blind, end-to-end, cell-based."


@commands.command()
def train(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=_MODELS)],
    dataset: DatasetOption = None,
    name: Annotated[str | None, typer.Option(help="Default: MODEL.")] = None,
    preset: Annotated[str, typer.Option(help="laptop, or paper for the paper's schedules.")] = "laptop",
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Finish within this much training.")] = None,
    questions: Annotated[
        int | None, typer.Option(min=4, help="A reader learns from at most this many.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, max=1)] = None,
    text_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A DistilBERT or BERT model or folder.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="No pretrained image encoder.")
    ] = False,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train on a dataset's train split. After an interruption, the same command resumes."""
    from changeboard.landcover.checkmate.reader import EXACT
    from changeboard.landcover.checkmate.trained import ORACLE, SEGMENTERS, recipe_for
    from changeboard.landcover.chessboard.dataset import Dataset

    if name in (EXACT, ORACLE):
        raise ChangeboardError(f"{name} is a built-in name. Choose another --name.")
    opened = open_workspace(context, workspace)
    found = Dataset(opened.root, dataset)
    schedule = {"epochs": epochs, "minutes": minutes, "questions": questions, "learning_rate": learning_rate}
    recipe = recipe_for(
        model, preset, found.name, **schedule, text=text_model, from_scratch=from_scratch, seed=seed
    )

    from changeboard.landcover.checkmate import training
    from changeboard.landcover.checkmate.evaluation import assess_segmenter
    from changeboard.landcover.checkmate.loading import CheckmateModels

    figures = None
    with showing_progress() as progress:
        trained = training.train(opened, name or model, recipe, progress, overwrite=overwrite)
        if model in SEGMENTERS and any(found.imagery("validation").values()):
            figures, _ = assess_segmenter(
                CheckmateModels(opened), found, "validation", trained.name, progress
            )
    if as_json:
        print_json({"name": trained.name, **trained.card.model_dump(), "validation": figures})
        return
    for note in trained.card.notes:
        warn(note)
    if figures:
        _print_segmentation(figures, trained.name, "validation")
    say(
        f"{trained.name} saw {trained.card.examples_seen:,} examples in {trained.card.seconds / 60:.1f} minutes."
    )
    role = "segmenter" if model in SEGMENTERS else "reader"
    say(f"Next: changeboard checkmate evaluate --dataset {found.name} --{role} {trained.name}")


@commands.command()
def evaluate(
    context: typer.Context,
    dataset: DatasetOption = None,
    split: ChessboardSplit = ChessboardSplit.TEST,
    reader: ReaderOption = "exact",
    segmenter: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the oracle's reference maps.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="A second reader, to measure the lead over.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="A random sample of this many questions.")] = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score answers and cells, and say which stage the errors came from."""
    from changeboard.landcover.checkmate import evaluation
    from changeboard.landcover.checkmate.loading import CheckmateModels
    from changeboard.landcover.checkmate.trained import READERS, SEGMENTERS, trained_models
    from changeboard.landcover.chessboard.dataset import Dataset

    opened = open_workspace(context, workspace)
    found = Dataset(opened.root, dataset)
    for model in trained_models(opened.root, SEGMENTERS + READERS):
        if model.name in (reader, segmenter, against) and model.card.recipe.dataset_stamp != found.stamp:
            warn(
                f"{model.name} learned from another build. If that shared these patches, the figures flatter it."
            )
    with showing_progress() as progress:
        report = evaluation.evaluate(
            CheckmateModels(opened),
            found,
            split,
            reader,
            segmenter=None if segmenter == "oracle" else segmenter,
            against=against,
            limit=limit,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print_json(report)
    else:
        _print_report(report)


def ask(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(metavar="MAP_OR_IMAGE", help="A CORINE map; or an image, or a reBEN patch's folder."),
    ],
    question: str,
    reader: ReaderOption = "exact",
    segmenter: Annotated[
        str | None, typer.Option(metavar="NAME", help="For an image. Default: the newest.")
    ] = None,
    pixel_size: Annotated[
        float | None, typer.Option(min=0.01, max=1e5, metavar="METRES", help="Default: the file's.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a land-cover question. A map and the exact reader need no workspace."""
    from changeboard.errors import DatasetError, WorkspaceError
    from changeboard.landcover.checkmate.exact import ExactReader
    from changeboard.landcover.checkmate.image_maps import segmented
    from changeboard.landcover.checkmate.loading import CheckmateModels
    from changeboard.landcover.checkmate.reader import EXACT, ReaderInput, Reading
    from changeboard.landcover.chessboard.cell_table import CellTable
    from changeboard.landcover.chessboard.corine import read_map
    from changeboard.landcover.chessboard.sentinel import is_image

    if not file.exists():
        raise ChangeboardError(f"{file} does not exist. Name a CORINE map or an image.")
    if is_image(file):
        try:
            land = segmented(CheckmateModels(open_workspace(context, workspace)), segmenter, file, pixel_size)
        except WorkspaceError as error:
            raise DatasetError(
                f"{file} is an image, not a one-band map of CORINE codes. Give a map, or name with -w a workspace "
                "in which `changeboard checkmate train unet` has run."
            ) from error
    else:
        land = read_map(file, pixel_size)
    chosen = (
        ExactReader()
        if reader == EXACT
        else CheckmateModels(open_workspace(context, workspace)).reader(reader)
    )
    [reading] = chosen.read(
        [ReaderInput(question, CellTable.of(land.labels, land.pixel_m2), file if file.is_dir() else None)]
    )
    if not isinstance(reading, Reading):
        raise reading
    if as_json:
        found = {"answer": reading.answer, "cells": reading.cells, "explanation": reading.sentence}
        print_json({**found, "steps": reading.steps, "notes": land.notes})
        return
    for note in land.notes:
        warn(note)
    for line in (reading.sentence, *(f"  {step}" for step in reading.steps)):
        say(line)


def _print_report(report: dict[str, Any]) -> None:
    if report["segmenter"]:
        _print_segmentation(report["segmentation"], report["segmenter"], report["split"])
    maps = report["segmenter"] or "the oracle"
    say(
        f"{sum(report['questions'].values()):,} {report['split']} questions of {report['dataset']}, on maps from {maps}"
    )
    columns = [report, *([report["against"]] if "against" in report else [])]
    labels = {"accuracy": "accuracy,", "cells": "cells,", "area_errors": "area errors (in ranges),"}
    rows = [
        (f"{label} {name}".replace("_", " "), *(_shown(column[group][name]) for column in columns))
        for group, label in labels.items()
        for name in report[group]
    ]
    rows.insert(
        len(report["accuracy"]),
        ("land cover, micro F1", *(_shown(c["land_cover_micro_f1"]) for c in columns)),
    )
    print_table(("", *(column["reader"] for column in columns)), rows)
    blamed = report["errors"]
    say(
        f"Wrong answers: {blamed['segmentation']:,} from the segmentation, {blamed['reader']:,} from the reader, "
        f"{blamed['both']:,} from both. Refused: {report['refused']:,}."
    )
    for name, lead in report.get("against", {}).get("margins", {}).items():
        interval = f"95% interval {lead['low']:+.3f} to {lead['high']:+.3f}"
        say(f"Lead in {name.replace('_', ' ')}: {lead['margin']:+.3f} ({interval})")


def _print_segmentation(figures: dict[str, Any], name: str, split: str) -> None:
    rows = [
        (key.replace("_", " "), _shown(value), _shown(figures["majority"][key]))
        for key, value in figures["model"].items()
    ]
    print_table((f"{figures['patches']:,} {split} patches", name, "majority class"), rows)
    say("")


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
