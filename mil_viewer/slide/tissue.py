"""A slide's tissue mask, found from an overview."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from mil_viewer.arrays import Mask, Pixels
from mil_viewer.errors import SlideError
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.segmentation import tissue_in
from mil_viewer.slide.slide import PIECE_PX, Slide

OVERVIEW_PX = 2048
FINEST_CELL_UM = 6.0
RETRY_PIECE_PX = 64
TYPICAL_SECTION_UM = 20_000
"""Sizes the clean-up of a slide with no scale, whose mask is shown but never analysed."""


@dataclass(frozen=True)
class TissueMask:
    cells: Mask
    x: float
    y: float
    pitch: float
    """Level-0 pixels along one cell."""

    @property
    def extent(self) -> Rect:
        rows, columns = self.cells.shape
        return Rect(self.x, self.y, columns * self.pitch, rows * self.pitch)


_found: WeakKeyDictionary[Slide, tuple[float | None, TissueMask]] = WeakKeyDictionary()


def detect_tissue(slide: Slide, checkpoint: Callable[[], None] = lambda: None) -> TissueMask:
    """An open slide's mask is found once for each scale, unless part of it could not be read."""
    if (known := _found.get(slide)) and known[0] == slide.mpp:
        return known[1]
    scale = slide.mpp
    longest = max(slide.bounds.width, slide.bounds.height)
    mpp = scale or TYPICAL_SECTION_UM / longest
    wanted = max(longest / OVERVIEW_PX, FINEST_CELL_UM / mpp, 1)
    # A level a little coarser than wanted is far cheaper than shrinking the one below it.
    level = slide.level_for(wanted * 1.5)
    shrink = max(math.ceil(wanted / slide.levels[level].downsample - 0.01), 1)
    shrink += -shrink % (8 if shrink > 24 else 4 if shrink > 8 else 1)  # Quicker from a JPEG.
    pitch = slide.levels[level].downsample * shrink
    columns, rows = slide.bounds.cells(pitch)
    pixels, unreadable = _overview(slide, level, shrink, columns, rows, checkpoint)
    # What cannot be seen may be tissue: analysis tries it, and counts what it cannot read.
    cells = tissue_in(pixels, pitch * mpp) | unreadable
    mask = TissueMask(cells, columns.start * pitch, rows.start * pitch, pitch)
    if not unreadable.any():
        _found[slide] = scale, mask
    return mask


def _overview(
    slide: Slide, level: int, shrink: int, columns: range, rows: range, check: Callable[[], None]
) -> tuple[Pixels, Mask]:
    unreadable = np.zeros((len(rows), len(columns)), bool)
    pixels, errors = np.full((*unreadable.shape, 3), 255, np.uint8), []

    def read(top: int, left: int, side: int) -> None:
        down, across = slice(top, top + side), slice(left, left + side)
        check()
        try:
            pixels[down, across] = slide.read_shrunk(level, shrink, columns[across], rows[down])
        except SlideError as error:
            errors.append(error)
            if side <= RETRY_PIECE_PX:
                unreadable[down, across] = True
                return
            for corner in product((top, top + side // 2), (left, left + side // 2)):
                if corner[0] < len(rows) and corner[1] < len(columns):
                    read(*corner, side // 2)

    side = max(2 ** int(math.log2(max(PIECE_PX / shrink, 1))) // 2, RETRY_PIECE_PX)
    corners = product(range(0, len(rows), side), range(0, len(columns), side))
    with ThreadPoolExecutor(slide.useful_threads, "overview") as pool:
        list(pool.map(lambda corner: read(corner[0], corner[1], side), corners))
    if unreadable.all():
        raise errors[0]
    return pixels, unreadable
