"""Class maps that the user supplies, in place of a model."""

import numpy as np

from changeboard.errors import ImageryError, SettingsError
from changeboard.imagery.raster import Raster
from changeboard.imagery.window import ClassMap
from changeboard.models.segmentation import NO_CLASS, HardSegmentation
from changeboard.taxonomy import Taxonomy

_WHITE = 0xFFFFFF  # SECOND's "no change"


class SuppliedMaps:
    name = "supplied class maps"

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._class_of_code = {
            value if isinstance(value, int) else int(value[1:], 16): index
            for index, land_class in enumerate(taxonomy.classes)
            for value in land_class.map_values
        }
        if not self._class_of_code:
            raise SettingsError("No class has map_values. Give each class its pixel values in the taxonomy.")

    def segment(self, image: Raster, class_map: ClassMap | None) -> HardSegmentation:
        if class_map is None:
            raise ImageryError("The window has no class map. Give it one for each date.")
        codes, colours = class_map.codes, class_map.colours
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
                f"{class_map.name} holds values that no class has: {listed}. Add them to map_values in the taxonomy."
            )
        return HardSegmentation(labels)
