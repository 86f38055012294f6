"""Regions and their evidence, as the browser draws them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import shapely
from skimage import measure

from changeboard.judge.example import Neighbour, Place, oriented
from changeboard.language.claims import NO_CHANGE, claim
from changeboard.store import evidence, examples, names, votes
from changeboard.types.geometry import Footprint
from changeboard.types.pairs import DATES, Imagery, Pair
from changeboard.types.regions import Direction, Region, Source
from changeboard.web.site import Site

Json = dict[str, Any]
_MIN_CONTEXT, _LARGEST_TRACED = 384, 4096
_SCORES_SHOWN = 4


def outline(footprint: Footprint) -> list[list[list[float]]]:
    """Closed rings of (x, y) along the footprint's edge."""
    step = 1 + max(footprint.mask.shape) // _LARGEST_TRACED
    corner = np.array([footprint.box.x, footprint.box.y]) - step / 2
    rings = [step * ring for ring in measure.find_contours(np.pad(footprint.mask[::step, ::step], 1), 0.5)]
    lines = (shapely.linestrings(ring[:, ::-1] + corner).simplify(0.8) for ring in rings)
    return [shapely.get_coordinates(line).tolist() for line in lines]


def thumbnail_url(site: Site, region_id: int) -> str:
    return f"api/regions/{region_id}/thumbnail.png?v={site.identity}"


def region_view(site: Site, region: Region) -> Json:
    taxonomy, region = site.workspace.taxonomy, site.blinding.view(region)
    return {
        "id": region.id,
        "pair_id": region.pair_id,
        "class_name": region.final_class,
        "direction": region.final_direction,
        "claim": claim(taxonomy.get(region.final_class), region.final_direction),
        "state": "blind" if region.id in site.blinding.blind else region.state,
        "source": region.verdict_source,
        "inherited": region.inherited,
        "wrong_outline": region.wrong_outline,
        "is_current": region.is_current,
        "retired": region.retired,
        "origin": region.origin,
        "cells": region.cells,
        "area": region.footprint.area,
        "box": asdict(region.footprint.box),
    }


def picture_view(site: Site, pair: Imagery, region: Region) -> Json:
    """A region with its surroundings on both dates."""
    box = region.footprint.box
    window = box.square_around(max(_MIN_CONTEXT, 2 * max(box.width, box.height)), pair.bounds)
    return {
        **region_view(site, region),
        "outline": outline(region.footprint),
        "window": asdict(window),
        "images": [site.image_url(pair.id, date, window) for date in DATES],
        "pair": {
            "name": pair.name,
            "split": pair.split if isinstance(pair, Pair) else None,
            "synthetic": pair.synthetic,
            "bounds": asdict(pair.bounds),
            "map": site.image_url(pair.id, region.direction.date, size=160),
        },
    }


def evidence_view(site: Site, pair: Imagery, region: Region) -> Json:
    return {
        "screen": _screen_view(site, region),
        "judge": _judge_view(site, region),
        "neighbours": [neighbour_view(site, found) for found in neighbours(site, pair, region)],
    }


def vote_views(site: Site, region: Region) -> list[Json]:
    """Each annotator's last vote that counts."""
    latest = {(vote.annotator, vote.source): vote for vote in votes.counting(site.workspace.db, region.id)}
    views = []
    for vote in latest.values():
        said = vote.class_name or region.class_name, vote.direction or region.direction
        corrected = said != (region.class_name, region.direction)
        notes = (
            corrected and claim(site.workspace.taxonomy.get(said[0]), said[1]),
            vote.wrong_outline and "wrong outline",
            vote.overrules and "ruling",
            vote.audit_id and "blind",
            vote.source is not Source.HUMAN and vote.source,
        )
        views.append({"annotator": vote.annotator, "answer": vote.answer, "notes": list(filter(None, notes))})
    return views


def own_vote_views(site: Site, region: Region, audit_id: int | None = None) -> list[Json]:
    """This person's entries in the log, in the form in which the outbox holds them. In an audit, only its own."""
    db = site.workspace.db
    return [
        {
            "event_id": vote.event_id,
            "answer": vote.answer,
            "undoes": vote.undoes,
            "class_name": vote.class_name or region.class_name,
            "direction": vote.direction or region.direction,
            "wrong_outline": vote.wrong_outline,
            "shown": {"claim": vote.shown.get("claim")},
        }
        for vote in votes.on_region(db, region.id)
        if vote.source is Source.HUMAN
        and (vote.undoes or audit_id in (None, vote.audit_id))
        and names.spelling(db, vote.annotator) == site.actor.name
    ]


def neighbours(site: Site, pair: Imagery, region: Region, k: int | None = None) -> list[Neighbour]:
    """Searched now, so that a verdict given a moment ago is among them."""
    settings, gallery = site.workspace.settings, site.gallery.get()
    embedding = examples.embedding(site.workspace.db, region.id, settings.models.features)
    if embedding is None or region.id in site.blinding.blind:
        return []
    return gallery.nearest(
        oriented(embedding, region.final_direction),
        k=k or settings.judge.k,
        class_name=region.final_class,
        without=gallery.overlapping(Place.of(pair, region.footprint)) | site.blinding.hidden,
    )


def neighbour_view(site: Site, neighbour: Neighbour) -> Json:
    example = neighbour.example
    site.blinding.note_shown([example.region_id])
    return {
        "id": example.region_id,
        "accepted": example.accepted,
        "source": example.source,
        "claim": claim(site.workspace.taxonomy.get(example.class_name), example.direction),
        "similarity": round(neighbour.similarity, 2),
        "thumbnail": thumbnail_url(site, example.region_id),
    }


def _screen_view(site: Site, region: Region) -> Json | None:
    found = evidence.latest(site.workspace.db, region.id, "screen")
    if found is None:
        return None
    before, after = (found.payload["scores"][date] for date in DATES)
    ranked = sorted(before, key=lambda name: (name != region.class_name, -max(before[name], after[name])))
    return {
        "model": found.model,
        "outcome": found.payload["outcome"],
        "reason": found.payload["reason"],
        "rows": [
            {"class_name": name, "before": before[name], "after": after[name]}
            for name in ranked[:_SCORES_SHOWN]
        ],
    }


def _judge_view(site: Site, region: Region) -> Json | None:
    found = evidence.latest(site.workspace.db, region.id, "judge") if region.judged else None
    if found is None:
        return None

    gallery = site.gallery.get()

    def hypothesis_view(hypothesis: Json) -> Json:
        land_class = site.workspace.taxonomy.get(hypothesis["class_name"])
        shown = [example for example in hypothesis["examples"] if example[0] not in site.blinding.hidden]
        site.blinding.note_shown(region_id for region_id, *_ in shown)
        return {
            **hypothesis,
            "claim": claim(land_class, Direction(hypothesis["direction"]))
            if hypothesis["real"]
            else NO_CHANGE,
            "examples": [
                {
                    "id": region_id,
                    "accepted": accepted,
                    "source": gallery.source_of(region_id),
                    "similarity": similarity,
                    "thumbnail": thumbnail_url(site, region_id),
                }
                for region_id, accepted, similarity in shown
            ],
        }

    return {
        **found.payload,
        "model": found.model,
        "hypotheses": list(map(hypothesis_view, found.payload["hypotheses"])),
    }
