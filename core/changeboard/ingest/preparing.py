"""Make a pair of files ready for use. Plain 8-bit images on one grid stay where they are; others are converted once."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from rasterio.enums import Resampling

from changeboard.errors import ImageryError, Option
from changeboard.imagery.bands import BandReader, Reader, Values, chosen_files
from changeboard.imagery.grids import Grid, common_grid, same_grid
from changeboard.imagery.ground import pixel_side
from changeboard.imagery.masks import mask_reading, palette_codes, read_codes
from changeboard.imagery.opening import blocks_of, georeference_of, open_raster
from changeboard.imagery.raster import KEPT_PIXELS
from changeboard.imagery.stretch import Stretch, Survey, collar, sample_places, stretches, survey
from changeboard.ingest.converting import reading_on, write_tiff
from changeboard.ingest.registration import measure_shift
from changeboard.progress import Progress
from changeboard.types.geometry import Box
from changeboard.types.pairs import ImportOptions, PairFiles

MAX_SIDE, MAX_PIXELS = 100_000, 40_000**2
LEAST_SHIFT, HARMFUL_SHIFT, MOST_SHIFT = 3, 12, 32
"""In pixels. Leaning roofs and shadows pass for shifts below the second, whose correction loses more than it gains."""
_LAYERS = ("reference", "before_map", "after_map")


@dataclass
class Prepared:
    files: PairFiles
    bounds: Box
    metres: float | None
    notes: list[str] = field(default_factory=list)
    """What was done, in words that are the same for every pair to which it was done."""
    problems: list[str] = field(default_factory=list)


def sources_of(files: PairFiles, options: ImportOptions) -> list[BandReader]:
    sources = []
    for path, band_files in ((files.before, files.before_bands), (files.after, files.after_bands)):
        chosen = chosen_files(band_files, options.bands) if band_files else [path]
        if chosen is None:
            raise ImageryError(
                f"Beside {path} there are no files for the bands {','.join(options.bands) or 'B04, B03 and B02'}. "
                "Name others with ",
                Option("bands"),
                ".",
            )
        source = BandReader(chosen, () if band_files else options.bands)
        width, height = source.bounds.width, source.bounds.height
        if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
            raise ImageryError(
                f"{path} is {source.grid.size}, over the limit of 40,000 x 40,000 px. Cut it into parts."
            )
        sources.append(source)
    if files.before.resolve() == files.after.resolve():
        raise ImageryError(f"{files.before} is both dates of {files.name}. Name two different files.")
    if len({source.world_file for source in sources} - {None}) > 1:
        raise ImageryError(
            f"{files.before} and {files.after} lie at different coordinates, in no CRS. Add a .prj file to each."
        )
    return sources


def prepare(files: PairFiles, options: ImportOptions, folder: Path, progress: Progress) -> Prepared:
    """Check a pair's files, and convert into `folder` those that cannot be used as they are.

    The result's images are 8-bit, on one grid with its mask and class maps. A mask or map that does not fit is
    left out, and named among the problems; an image that does not raises ImageryError.
    """
    sources = sources_of(files, options)
    grid = common_grid(*(source.grid for source in sources))
    surveys = [survey(source) for source in sources]
    metres = pixel_side(grid) or options.metres
    prepared = Prepared(files, grid.bounds, metres, [source.note for source in sources if source.note])
    warped, deep = not all(same_grid(s.grid, grid) for s in sources), not all(s.eight_bit for s in sources)
    causes = {
        "The dates were warped to a common grid on their overlap.": warped,
        "The values were stretched to 8 bits.": deep,
        "Borders of a solid fill value were taken as nodata.": any(found.has_collar for found in surveys),
    }
    if not all(found.sample.size for found in surveys):
        prepared.notes.append("A date holds nothing but nodata, so no change can be found.")
    prepared.notes += [note for note, holds in causes.items() if holds]
    layers = {role: path for role in _LAYERS if (path := getattr(files, role))}
    steps, total = itertools.count(), len(blocks_of(grid.bounds)) * (2 + len(layers))

    def on_block() -> None:
        if total > len(_LAYERS) + 2:
            progress(f"Converting {files.name}", next(steps), total)

    with ExitStack() as stack:
        readers = []
        for source, found in zip(sources, surveys, strict=True):
            read = _without_collar(stack.enter_context(source.reading()), found)
            placed = reading_on(grid, read, source.grid, folder, Resampling.bilinear)
            readers.append(stack.enter_context(placed))
        samples = [found.sample for found in surveys]
        scales = stretches(samples, sample_places(readers, grid.bounds)) if deep else [Stretch()] * 2
        before, after = map(_in_colour, readers, scales)
        shift = measure_shift(before, after, grid.bounds) if options.align is not False else None
        dx, dy = _correction(shift, LEAST_SHIFT if options.align else HARMFUL_SHIFT, prepared)
        chosen = options.bands or files.before_bands or files.after_bands or any(s.note for s in sources)
        large = grid.bounds.width * grid.bounds.height > KEPT_PIXELS
        newly_placed = grid.georeference and not sources[0].georeference
        if any(causes.values()) or chosen or large or newly_placed or dx or dy:
            first = write_tiff(folder / "before.tif", grid, _moved(before, dx, dy), on_block)
            second = write_tiff(folder / "after.tif", grid, after, on_block)
            prepared.files = replace(files, before=first, after=second)
    for role, path in layers.items():
        shift, dates = ((dx, dy), sources) if role == "before_map" else ((0, 0), sources[::-1])
        try:
            path = _layer(path, folder / f"{role}.tif", grid, dates, shift, prepared, on_block)
        except ImageryError as error:
            path = None
            prepared.problems.append(f"{error} The pair comes in without this file.")
        prepared.files = replace(prepared.files, **{role: path})
    return prepared


def _without_collar(read: Reader, found: Survey) -> Reader:
    def trimmed(box: Box) -> Values:
        bands, valid = values = read(box)
        return bands, valid & ~collar(values)

    return trimmed if found.has_collar else read


def _in_colour(read: Reader, stretch: Stretch) -> Reader:
    def coloured(box: Box) -> Values:
        values = read(box)
        return np.ascontiguousarray(np.moveaxis(stretch.colours(values), -1, 0)), values[1]

    return coloured


def _moved(read: Reader, dx: int, dy: int) -> Reader:
    return lambda box: read(box.shifted(-dx, -dy))


def _correction(shift: tuple[int, int] | None, least: int, prepared: Prepared) -> tuple[int, int]:
    """It is the before image that moves: masks mostly outline what is new."""
    if shift is None or max(map(abs, shift)) < least:
        return 0, 0
    moved = f"{shift[0]:+} px across and {shift[1]:+} px down"
    if max(map(abs, shift)) > MOST_SHIFT:
        prepared.problems.append(
            f"{prepared.files.after} is shifted by {moved} against the before image, too far to correct. "
            "Expect false changes, or remove the pair and import it co-registered."
        )
        return 0, 0
    prepared.notes.append(f"The before image was moved {moved}, to lie on the after image.")
    return shift


def _layer(
    path: Path,
    target: Path,
    grid: Grid,
    dates: Sequence[BandReader],
    shift: tuple[int, int],
    prepared: Prepared,
    on_block: Callable[[], None],
) -> Path:
    """A mask or a class map, on the pair's grid. One without coordinates has those of the date of its size."""
    is_mask = target.stem == "reference"
    with open_raster(path) as dataset:
        own = Grid(path, Box(0, 0, dataset.width, dataset.height), georeference_of(dataset))
        if not (own.georeference and grid.georeference):
            twin = next((date for date in dates if date.bounds == own.bounds), None)
            if twin is None:
                raise ImageryError(
                    f"{path} is {own.size} but {dates[0].path} is {dates[0].grid.size}. "
                    "Resample it to that size."
                )
            if is_mask and dates[0].bounds == dates[1].bounds and not same_grid(dates[0].grid, dates[1].grid):
                raise ImageryError(
                    f"{path} has no coordinates, and could belong to either date. Georeference it."
                )
            own = replace(own, georeference=twin.georeference)
        common_grid(grid, own)  # they must overlap
        reading = mask_reading(dataset) if is_mask else None
        prepared.notes += [f"The mask was read as {reading.words}."] if reading else []
        slow = dataset.driver != "GTiff" and dataset.width * dataset.height > KEPT_PIXELS
        if same_grid(own, grid) and shift == (0, 0) and not slow:
            return path

        def read(box: Box) -> Values:
            found = reading.read(dataset, box).astype(np.uint8) * 255 if reading else read_codes(dataset, box)
            return found[None], np.ones(found.shape, dtype=bool)

        palette = {} if reading else palette_codes(dataset)
        with reading_on(grid, read, own, target.parent, Resampling.nearest) as placed:
            return write_tiff(target, grid, _moved(placed, *shift), on_block, palette)
