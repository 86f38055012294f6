"""Class maps that the user supplies, in place of a model."""

import numpy as np

from changeboard.errors import ImageryError, SettingsError
from changeboard.imagery.masks import read_class_map
from changeboard.imagery.raster import RasterFile
from changeboard.models.segmentation import NO_CLASS, HardSegmentation
from changeboard.taxonomy import Taxonomy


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

    def segment(self, image: RasterFile, class_map: RasterFile | None) -> HardSegmentation:
        if class_map is None:
            raise ImageryError(
                f"{image.path} has no class map. Put the maps in A_map/ and B_map/, and import the folder again."
            )
        codes = read_class_map(class_map.path)
        labels = np.full(codes.shape, NO_CLASS, dtype=np.uint8)
        for code, index in self._class_of_code.items():
            labels[codes == code] = index
        if unknown := np.unique(codes[(labels == NO_CLASS) & (codes != 0)]).tolist():
            listed = ", ".join(f"#{code:06x}" if code > 255 else str(code) for code in unknown[:5])
            raise ImageryError(
                f"{class_map.path} holds values that no class has: {listed}. Add them to map_values in the taxonomy."
            )
        return HardSegmentation(labels)
