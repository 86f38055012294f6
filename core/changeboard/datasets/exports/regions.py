"""Accepted regions as GeoJSON, as a GeoPackage and as COCO."""

import io
import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from shapely.geometry import mapping

from changeboard.datasets.region_frame import WGS84, properties_of
from changeboard.outputs import Kind, starts_with
from changeboard.settings import Settings
from changeboard.textfiles import parse_json
from changeboard.types.geometry import Box, Footprint
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Region

if TYPE_CHECKING:
    import geopandas as gpd

_NOT_IN_GEOJSON = ["site", "before_date", "after_date", "state", "geometry"]
_LAYER, _MARK = "regions", {"SOFTWARE": "Changeboard"}


def _is_ours(path: Path, start: bytes, listed: str, is_ours: Callable[[Any], bool]) -> bool:
    """A file that another program has saved again is laid out otherwise, and may hold someone's edits."""
    return starts_with(path, start) and all(map(is_ours, parse_json(path.read_bytes(), path)[listed]))


def _is_our_geopackage(path: Path) -> bool:
    import pyogrio

    with path.open("rb") as stream:
        if stream.read(72)[68:] != b"GPKG":  # GDAL is given no other format to open
            return False
    with warnings.catch_warnings(action="ignore"):  # of a name without .gpkg
        return len(pyogrio.list_layers(path)) == 1 and pyogrio.read_info(path)["layer_metadata"] == _MARK


_GEOJSON_START, _COCO_START = b'{"type": "FeatureCollection", "features": [', b'{"info": {"description": '
_GEOJSON = Kind(
    "an earlier GeoJSON export",
    lambda path: _is_ours(path, _GEOJSON_START, "features", lambda one: "decided_by" in one["properties"]),
)
COCO = Kind(
    "an earlier COCO export",
    lambda path: _is_ours(path, _COCO_START, "images", lambda image: "before_file_name" in image),
)


def write_geojson(frame: "gpd.GeoDataFrame", path: Path) -> None:
    properties = frame.drop(columns=_NOT_IN_GEOJSON + ([] if frame.crs else ["area_m2"])).to_dict("index")
    features = [
        {"type": "Feature", "id": at, "geometry": mapping(outline), "properties": properties[at]}
        for at, outline in frame.geometry.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding="utf-8")


def write_geopackage(frame: "gpd.GeoDataFrame", path: Path) -> None:
    """Built in memory, so that a full disk is reported as for any other file."""
    frame, content = frame.assign(cells=frame["cells"].map(" ".join).astype(str)), io.BytesIO()
    options = {"geometry_type": "MultiPolygon", "promote_to_multi": True, "layer_metadata": _MARK}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of pixel coordinates' missing CRS
        frame.to_file(content, driver="GPKG", layer=_LAYER, index=True, **options)
    path.write_bytes(content.getbuffer())


# What each may replace, its writer, and its CRS if it has but one.
OUTLINE_FORMATS = {
    "geojson": (_GEOJSON, write_geojson, WGS84),
    "geopackage": (Kind("an earlier GeoPackage export", _is_our_geopackage), write_geopackage, None),
}


def write_coco(
    by_pair: Mapping[Pair, Sequence[Region]], classes: Sequence[str], settings: Settings, path: Path
) -> str:
    """Returns the folder that the images' names are relative to, if they have one in common."""
    accepted = [(pair, region) for pair, regions in by_pair.items() for region in regions]
    names = list(dict.fromkeys([*classes, *(region.final_class for _, region in accepted)]))
    root = _common_folder([pair.image_path(date) for pair in by_pair for date in DATES])
    images = [
        {
            "id": pair.id,
            "name": pair.name,
            "file_name": pair.after.as_posix().removeprefix(root),
            "before_file_name": pair.before.as_posix().removeprefix(root),
            "width": pair.bounds.width,
            "height": pair.bounds.height,
        }
        for pair in by_pair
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
            "attributes": properties_of(pair, region, settings.questions),
        }
        for pair, region in accepted
    ]
    licence = settings.dataset.imagery_licence
    content = {
        "info": {"description": settings.dataset.name},
        "licenses": [{"id": 1, "name": licence}] if licence else [],
        "images": images,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annotations": annotations,
    }
    path.write_text(json.dumps(content), encoding="utf-8")
    return root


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
