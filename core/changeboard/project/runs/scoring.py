"""Regions against reference masks: pixel F1, true regions, and objects found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from changeboard.errors import ChangeboardError
from changeboard.imagery.components import components
from changeboard.project.pairs.references import is_true, pairs_with_masks, reference_of
from changeboard.project.workspace import Workspace, changed_error
from changeboard.store import heads, regions
from changeboard.types.geometry import Box, Footprint, Mask, paint
from changeboard.types.pairs import Pair
from changeboard.types.regions import ACCEPTED, Region

FOUND_SHARE = 0.5


@dataclass(frozen=True)
class Tally:
    """Counts that add up over pairs."""

    pairs: int = 0
    shared_pixels: int = 0
    region_pixels: int = 0
    reference_pixels: int = 0
    regions: int = 0
    true_regions: int = 0
    objects: int = 0
    found: int = 0
    found_alone: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float | None]:
        """A share of nothing is None."""

        def share(part: int, whole: int) -> float | None:
            return part / whole if whole else None

        return {
            "pairs": self.pairs,
            "regions": self.regions,
            "objects": self.objects,
            "pixel_f1": share(2 * self.shared_pixels, self.region_pixels + self.reference_pixels),
            "pixel_precision": share(self.shared_pixels, self.region_pixels),
            "pixel_recall": share(self.shared_pixels, self.reference_pixels),
            "true_regions": share(self.true_regions, self.regions),
            "objects_found": share(self.found, self.objects),
            "found_alone": share(self.found_alone, self.found),
        }


def tally(footprints: Sequence[Footprint], reference: Mask) -> Tally:
    """A found object is alone when the region that covers most of it does so for no other found object."""
    predicted = paint(footprints, Box(0, 0, reference.shape[1], reference.shape[0]))
    objects = components(reference)
    found = [item for item in objects if predicted[item.box.slices][item.mask].mean() >= FOUND_SHARE]
    owners = Counter(int(np.argmax([item.overlap(footprint) for footprint in footprints])) for item in found)
    return Tally(
        pairs=1,
        shared_pixels=int((predicted & reference).sum()),
        region_pixels=int(predicted.sum()),
        reference_pixels=int(reference.sum()),
        regions=len(footprints),
        true_regions=sum(is_true(footprint, reference) for footprint in footprints),
        objects=len(objects),
        found=len(found),
        found_alone=sum(count == 1 for count in owners.values()),
    )


def regions_at(workspace: Workspace, pair: Pair, class_name: str, stage: str) -> list[Region]:
    """`proposed` is every current region before screening; `accepted`, those that the judge or a person took."""
    if stage == "accepted":
        return regions.current(workspace.db, pair_id=pair.id, class_name=class_name, states=ACCEPTED)
    return [
        region for region in regions.current(workspace.db, pair_id=pair.id) if region.class_name == class_name
    ]


def score(workspace: Workspace, class_name: str, split: str | None) -> dict[str, Tally]:
    workspace.taxonomy.require(class_name)
    labelled = pairs_with_masks(workspace, split)
    if changed := workspace.changed(labelled):
        raise changed_error(changed[0])
    if not any(pair.proposal_key for pair in labelled):
        raise ChangeboardError("None of these pairs has been processed. Run `changeboard run` first.")
    totals = {"proposed": Tally(), "accepted": Tally()}
    for pair in labelled:
        if pair.proposal_key:
            reference = reference_of(pair)
            for stage in totals:
                totals[stage] += tally(
                    [r.footprint for r in regions_at(workspace, pair, class_name, stage)], reference
                )
    return totals


def pairs_that_taught(workspace: Workspace, class_name: str, split: str | None) -> int:
    head = heads.in_use(workspace.db, workspace.settings.models.features).get(class_name)
    return (
        sum(pair.name in head.report["pairs"] for pair in pairs_with_masks(workspace, split)) if head else 0
    )
