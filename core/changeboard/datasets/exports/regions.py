"""Accepted regions as GeoJSON and as COCO."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from pyproj import Geod
from rasterio import features, warp
from shapely.geometry import mapping, shape

from changeboard.datasets.exports.targets import ExportReport, left_out, refuse_leaks
from changeboard.datasets.questions.windows import split_at
from changeboard.errors import ChangeboardError
from changeboard.imagery.opening import Georeference
from changeboard.outputs import Kind, new_file, starts_with
from changeboard.project.datasets.contents import Contents
from changeboard.textfiles import parse_json
from changeboard.types.geometry import Box, Footprint
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Region

_EARTH = Geod(ellps="WGS84")
_DECIMALS = 8  # about a millimetre


def _is_ours(path: Path, start: bytes, listed: str, is_ours: Callable[[Any], bool]) -> bool:
    """A file that another program has saved again is laid out otherwise, and may hold someone's edits."""
    return starts_with(path, start) and all(map(is_ours, parse_json(path.read_bytes(), path)[listed]))


_GEOJSON = Kind(
    "an earlier GeoJSON export",
    lambda path: _is_ours(
        path,
        b'{"type": "FeatureCollection", "features": [',
        "features",
        lambda feature: "decided_by" in feature["properties"],
    ),
)
_COCO = Kind(
    "an earlier COCO export",
    lambda path: _is_ours(
        path, b'{"info": {"description": ', "images", lambda image: "before_file_name" in image
    ),
)


def export_geojson(
    contents: Contents, path: Path, *, overwrite: bool, in_pixels: bool = False
) -> ExportReport:
    found, unplaced = [], []
    with new_file(path, _GEOJSON, overwrite=overwrite) as partial:
        for pair in contents.with_regions:
            placed = None if in_pixels else contents.workspace.image(pair, "before").georeference
            if placed or in_pixels:
                found += [_feature(contents, pair, region, placed) for region in contents.accepted(pair)]
            else:
                unplaced.append(pair.name)
        if unplaced and len(unplaced) == len(contents.with_regions):
            raise ChangeboardError(
                "No pair has map coordinates. Import georeferenced images, or export in pixels, with --pixels."
            )
        partial.write_text(json.dumps({"type": "FeatureCollection", "features": found}), encoding="utf-8")
    notes = (
        [f"Without map coordinates, and left out: {len(unplaced)} pairs, such as {unplaced[0]}."]
        if unplaced
        else []
    )
    return ExportReport(len(found), "regions", [*notes, *left_out(contents)])


def export_coco(contents: Contents, path: Path, *, overwrite: bool) -> ExportReport:
    refuse_leaks(contents)
    workspace = contents.workspace
    accepted = [(pair, region) for pair in contents.with_regions for region in contents.accepted(pair)]
    names = list(
        dict.fromkeys([*workspace.taxonomy.target_names, *(region.final_class for _, region in accepted)])
    )
    root = _common_folder([pair.image_path(date) for pair in contents.with_regions for date in DATES])
    images = [
        {
            "id": pair.id,
            "name": pair.name,
            "file_name": pair.after.as_posix().removeprefix(root),
            "before_file_name": pair.before.as_posix().removeprefix(root),
            "width": pair.bounds.width,
            "height": pair.bounds.height,
        }
        for pair in contents.with_regions
    ]
    annotations = [
        {
            "id": region.id,
            "image_id": pair.id,
            "category_id": names.index(region.final_class) + 1,
            "segmentation": _run_lengths(region.footprint, pair.bounds),
            "bbox": list(vars(region.footprint.box).values()),
            "area": region.footprint.area,
            "iscrowd": 0,
            "attributes": _properties(contents, pair, region),
        }
        for pair, region in accepted
    ]
    content = {
        "info": {"description": workspace.settings.dataset.name},
        "licenses": [{"id": 1, "name": licence}]
        if (licence := workspace.settings.dataset.imagery_licence)
        else [],
        "images": images,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annotations": annotations,
    }
    with new_file(path, _COCO, overwrite=overwrite) as partial:
        partial.write_text(json.dumps(content), encoding="utf-8")
    return ExportReport(
        len(annotations), "regions", [f"File names are relative to {root}."] * bool(root) + left_out(contents)
    )


def _feature(contents: Contents, pair: Pair, region: Region, placed: Georeference | None) -> dict[str, Any]:
    box, mask = region.footprint.box, region.footprint.mask
    transform = placed.at(box).affine if placed else Affine.translation(box.x, box.y)
    parts = features.shapes(mask.astype(np.uint8), mask=mask, transform=transform)
    outline = shapely.union_all([shapely.make_valid(shape(part)) for part, _ in parts])
    if placed:
        outline = shape(warp.transform_geom(placed.crs, "EPSG:4326", mapping(outline), precision=_DECIMALS))
    outline = shapely.orient_polygons(outline)
    properties = {**_properties(contents, pair, region), "area_px": region.footprint.area}
    if placed:
        properties["area_m2"] = round(abs(_EARTH.geometry_area_perimeter(outline)[0]), 2)
    return {"type": "Feature", "id": region.id, "geometry": mapping(outline), "properties": properties}


def _properties(contents: Contents, pair: Pair, region: Region) -> dict[str, Any]:
    return {
        "pair": pair.name,
        "split": split_at(pair, region.footprint.box, contents.workspace.settings.questions),
        "class": region.final_class,
        "direction": region.final_direction,
        "decided_by": region.verdict_source or "machine",
        "inherited": region.inherited,
        "wrong_outline": region.wrong_outline,
        "cells": region.cells,
    }


def _run_lengths(footprint: Footprint, bounds: Box) -> dict[str, list[int]]:
    """COCO's uncompressed runs, down the columns, without painting the whole image."""
    columns, rows = np.nonzero(footprint.mask.T)
    places = (columns + footprint.box.x) * bounds.height + rows + footprint.box.y
    breaks = np.flatnonzero(np.diff(places) > 1)
    edges = np.column_stack([places[np.r_[0, breaks + 1]], places[np.r_[breaks, -1]] + 1]).ravel()
    counts = np.diff(np.r_[0, edges, bounds.width * bounds.height])
    return {"size": [bounds.height, bounds.width], "counts": np.trim_zeros(counts, "b").tolist()}


def _common_folder(paths: list[Path]) -> str:
    try:
        return Path(os.path.commonpath([path.parent for path in paths])).as_posix().rstrip("/") + "/"
    except ValueError:  # none, or on several drives
        return ""
