"""Fit the boxes that people drew to the objects inside."""

from changeboard.detect.detector import scale_for
from changeboard.detect.encoding import Description, PretrainedEncoder, describe
from changeboard.detect.outlines import fitted_to_box
from changeboard.detect.sections import MARGIN, home_of, sections_of
from changeboard.imagery.window import regridded
from changeboard.project.review import lineage
from changeboard.project.service import Service
from changeboard.store import pairs, regions
from changeboard.types.geometry import Footprint
from changeboard.types.pairs import DATES, Imagery, Pair
from changeboard.types.regions import Origin, Proposal, Region


def awaits_outline(region: Region) -> bool:
    return region.origin is Origin.BOX and region.is_current and region.screen is None


class BoxFitter(Service):
    """SAM sees the section and the pixel size at which it outlined the proposals, so its features are at hand."""

    def fit(self, imagery: Imagery) -> set[int]:
        """Returns the boxes that it tried. One in which no object stands out stays as it was drawn."""
        boxes = list(filter(awaits_outline, regions.current(self._db, pair_id=imagery.id)))
        for region in boxes:
            footprint = self._outline(
                pair := pairs.get(self._db, imagery.id), region.footprint, region.direction.date
            )
            with self._db.transaction():
                if footprint and regions.get(self._db, region.id).is_current:
                    proposal = Proposal(region.class_name, region.direction, footprint)
                    lineage.supersede(self._db, pair, [region], [proposal], Origin.FITTED)
        return {region.id for region in boxes}

    def prepare(self, pair_id: int) -> None:
        """Load the models and encode the middle of a pair, by trying a box there before anyone draws one."""
        pair, models = pairs.get(self._db, pair_id), self._project._models
        trial = Footprint.filling(pair.bounds.square_around(32, pair.bounds))
        for date in DATES[::-1]:
            self._outline(pair, trial, date)
        box = home_of(trial, sections_of(pair.bounds, self._scale(pair))).window
        unknown = {trial.shifted(-box.x, -box.y): Description()}
        describe(
            models.encoder(), self._workspace.window(pair, box), self._workspace.taxonomy.classes, unknown
        )

    def _outline(self, pair: Pair, drawn: Footprint, date: str) -> Footprint | None:
        scale = self._scale(pair)
        box = home_of(drawn, sections_of(pair.bounds, scale)).window
        if drawn.box.intersection(box) != drawn.box:
            box = drawn.box.padded(MARGIN).clipped(pair.bounds)
        window = self._workspace.window(pair, box)
        seen = window.scaled(scale)
        inside = regridded(drawn.shifted(-box.x, -box.y), window.bounds, seen.bounds).box
        found = fitted_to_box(self._project._models.networks.outliner, seen.image(date), inside)
        return found and regridded(found, seen.bounds, window.bounds).shifted(box.x, box.y)

    def _scale(self, pair: Pair) -> float:
        return scale_for(PretrainedEncoder, self._workspace.metres_of(pair))
