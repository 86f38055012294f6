"""Regions, votes and evidence as the browser draws them, and as the actor may see them."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from skimage import measure

from changeboard.judge.example import Neighbour, Place, oriented
from changeboard.judge.gallery import Gallery
from changeboard.language.claims import claim
from changeboard.project.review.voting import counting
from changeboard.project.service import Service
from changeboard.store import examples, pairs
from changeboard.taxonomy import LandClass
from changeboard.types.geometry import Footprint
from changeboard.types.regions import Direction, Region, Source

Json = dict[str, Any]
_LARGEST_TRACED = 4096


def outline(footprint: Footprint) -> list[list[list[float]]]:
    """Closed rings of (x, y) along the footprint's edge."""
    step = 1 + max(footprint.mask.shape) // _LARGEST_TRACED
    corner = np.array([footprint.box.x, footprint.box.y]) - step / 2
    rings = [step * ring for ring in measure.find_contours(np.pad(footprint.mask[::step, ::step], 1), 0.5)]
    lines = (shapely.linestrings(ring[:, ::-1] + corner).simplify(0.8) for ring in rings)
    return [shapely.get_coordinates(line).tolist() for line in lines]


def class_view(found: LandClass) -> Json:
    claims = {direction: claim(found, direction) for direction in Direction}
    return {"name": found.name, "colour": found.colour, "background": found.background, "claims": claims}


class RegionViews(Service):
    """The base of the services that show regions."""

    @cached_property
    def _gallery(self) -> Gallery:
        return self._project._gallery.get()

    def _claim(self, class_name: str, direction: str) -> str:
        return claim(self._workspace.taxonomy.get(class_name), direction)

    def _view(self, region: Region) -> Json:
        region = self._blinding.view(region)
        allowed_when_blind = {
            "id": region.id,
            "pair_id": region.pair_id,
            "class_name": region.final_class,
            "direction": region.final_direction,
            "claim": self._claim(region.final_class, region.final_direction),
            "cells": region.cells,
            "area": region.footprint.area,
            "box": asdict(region.footprint.box),
        }
        if region.id in self._blinding.blind:
            return {**allowed_when_blind, "state": "blind"}
        names = ("state", "inherited", "wrong_outline", "is_current", "retired", "origin")
        standing = {name: getattr(region, name) for name in names}
        return {**allowed_when_blind, **standing, "source": region.verdict_source}

    def _votes(self, region: Region) -> list[Json]:
        """Each annotator's last vote that counts."""
        views = []
        for vote in {(vote.annotator, vote.source): vote for vote in counting(self._db, region.id)}.values():
            said = vote.claim_on(region)
            remarks = (
                said != (region.class_name, region.direction) and self._claim(*said),
                vote.wrong_outline and "wrong outline",
                vote.overrules and "ruling",
                vote.audit_id and "blind",
                vote.source is not Source.HUMAN and vote.source,
            )
            notes = list(filter(None, remarks))
            views.append({"annotator": vote.annotator, "answer": vote.answer, "notes": notes})
        return views

    def _neighbours(self, region: Region, k: int) -> list[Neighbour]:
        """Searched now, so that a verdict given a moment ago is among them."""
        embedding = examples.embedding(self._db, region.id, self._workspace.settings.models.features)
        if embedding is None or region.id in self._blinding.blind:
            return []
        place = Place.of(pairs.imagery_of(self._db, region.pair_id), region.footprint)
        without = self._gallery.overlapping(place) | self._blinding.hidden
        query = oriented(embedding, region.final_direction)
        return self._gallery.nearest(query, k=k, class_name=region.final_class, without=without)
