"""Class maps that the user supplies, in place of a model."""

from pathlib import Path

import numpy as np

from changeboard.errors import ImageryError, SettingsError
from changeboard.imagery.masks import palette_codes, read_codes
from changeboard.imagery.opening import open_raster
from changeboard.imagery.raster import RasterFile
from changeboard.models.segmentation import NO_CLASS, HardSegmentation
from changeboard.taxonomy import Taxonomy

_WHITE = 0xFFFFFF  # SECOND's "no change"


class SuppliedMaps:
    name = "supplied class maps"
    loose = False

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._class_of_code = {
            value if isinstance(value, int) else int(value[1:], 16): index
            for index, land_class in enumerate(taxonomy.classes)
            for value in land_class.map_values
        }
        if not self._class_of_code:
            raise SettingsError("No class has map_values. Give each class its pixel values in the taxonomy.")

    def segment(self, image: RasterFile, class_map: Path | None) -> HardSegmentation:
        if class_map is None:
            raise ImageryError(
                f"{image.path} has no class map. Put the maps in A_map/ and B_map/, and import the folder again."
            )
        with open_raster(class_map) as dataset:
            if dataset.width < image.extent.right or dataset.height < image.extent.bottom:
                raise ImageryError(
                    f"{class_map} has changed size since it was imported. Put the original back."
                )
            codes, colours = read_codes(dataset, image.extent), palette_codes(dataset)
        by_colour = {
            index: self._class_of_code[code]
            for index, code in colours.items()
            if code and code in self._class_of_code
        }
        labels = np.full(codes.shape, NO_CLASS, dtype=np.uint8)
        for code, index in (self._class_of_code | by_colour).items():
            labels[codes == code] = index
        unlisted = np.unique(codes[(labels == NO_CLASS) & (codes != 0)]).tolist()
        if unknown := [code for code in unlisted if colours.get(code, code) != _WHITE]:
            listed = ", ".join(f"#{code:06x}" if code > 255 else str(code) for code in unknown[:5])
            raise ImageryError(
                f"{class_map} holds values that no class has: {listed}. Add them to map_values in the taxonomy."
            )
        return HardSegmentation(labels)
