"""Fit the boxes that people drew to the objects inside."""

from changeboard.detect.detector import scale_for
from changeboard.detect.encoding import PretrainedEncoder
from changeboard.detect.outlines import fitted_to_box
from changeboard.detect.sections import MARGIN, home_of, sections_of
from changeboard.imagery.window import regridded
from changeboard.project.service import Service
from changeboard.store import lineage, pairs, regions
from changeboard.types.geometry import Footprint
from changeboard.types.pairs import DATES, Imagery, Pair
from changeboard.types.regions import Origin, Proposal, Region


class BoxFitter(Service):
    """SAM sees the section and the pixel size at which it outlined the proposals, so its features are at hand."""

    def fit(self, imagery: Imagery) -> None:
        """A box in which no object stands out stays as it was drawn."""
        for region in regions.current(self._db, pair_id=imagery.id):
            if isinstance(imagery, Pair) and region.origin is Origin.BOX and region.screen is None:
                footprint = self._outline(imagery, region)
                with self._db.transaction():
                    if footprint and regions.get(self._db, region.id).is_current:
                        proposal = Proposal(region.class_name, region.direction, footprint)
                        lineage.supersede(self._db, imagery, [region], [proposal], Origin.FITTED)

    def prepare(self, pair_id: int) -> None:
        """Load SAM, and encode the middle of a pair, before a box is drawn there."""
        pair = pairs.get(self._db, pair_id)
        sections = sections_of(pair.bounds, scale := self._scale(pair))
        window = self._workspace.window(
            pair, home_of(Footprint.filling(pair.bounds.square_around(1, pair.bounds)), sections).window
        ).scaled(scale)
        for date in DATES[::-1]:
            self._project._models.networks.outliner.in_box(
                window.image(date), window.bounds.square_around(32, window.bounds)
            )

    def _outline(self, pair: Pair, region: Region) -> Footprint | None:
        drawn, scale = region.footprint, self._scale(pair)
        box = home_of(drawn, sections_of(pair.bounds, scale)).window
        if drawn.box.intersection(box) != drawn.box:
            box = drawn.box.padded(MARGIN).clipped(pair.bounds)
        window = self._workspace.window(pair, box)
        seen = window.scaled(scale)
        inside = regridded(drawn.shifted(-box.x, -box.y), window.bounds, seen.bounds).box
        found = fitted_to_box(
            self._project._models.networks.outliner, seen.image(region.direction.date), inside
        )
        return found and regridded(found, seen.bounds, window.bounds).shifted(box.x, box.y)

    def _scale(self, pair: Pair) -> float:
        return scale_for(PretrainedEncoder, self._workspace.metres_of(pair))
