"""Fit the boxes that people drew to the objects inside."""

from changeboard.detect.outlines import fitted_to_box
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import lineage, regions
from changeboard.types.pairs import Pair
from changeboard.types.regions import Origin, Proposal


def fit_boxes(workspace: Workspace, toolkit: Models, pair: Pair) -> None:
    """A box in which no object stands out stays as it was drawn."""
    for region in regions.current(workspace.db, pair_id=pair.id):
        if region.origin is Origin.BOX and region.screen is None:
            image = workspace.image(pair, region.direction.date)
            footprint = fitted_to_box(toolkit.outliner, image, region.footprint.box)
            with workspace.db.transaction():
                if footprint and regions.get(workspace.db, region.id).is_current:
                    proposal = Proposal(region.class_name, region.direction, footprint)
                    lineage.supersede(workspace.db, pair, [region], [proposal], Origin.FITTED)
