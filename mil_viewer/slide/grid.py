"""Lay a grid of patches over tissue, and read their pixels."""

import cv2
import numpy as np

from mil_viewer.arrays import Ints, Pixels
from mil_viewer.errors import ScaleNeededError, SlideError
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask

MIN_TISSUE_SHARE = 0.2
MAX_UPSAMPLING = 2.1
"""A slide may be one objective step coarser than a model's input, and no more."""
MAX_PATCHES = 2_000_000


def patch_size_level0(slide: Slide, patch_um: float, input_px: int) -> int:
    name = slide.path.name
    if slide.mpp is None:
        stated = slide.info.stated_mpp
        problem = f"states an implausible scale ({stated:.3g} µm/px)" if stated else "has no scale"
        raise ScaleNeededError(f"{name} {problem}, so analysis needs its micrometres per pixel.")
    if slide.mpp > MAX_UPSAMPLING * patch_um / input_px:
        raise SlideError(
            f"{name} is too coarse for this model: it has {slide.mpp:.3g} µm/px, "
            f"and the model reads {patch_um / input_px:.3g} µm/px."
        )
    return round(patch_um / slide.mpp)


def steps_for(overlap: float) -> int:
    """Return how many patches start along the side of one."""
    return round(1 / (1 - overlap))


def tissue_grid(tissue: TissueMask, size: int, steps: int = 1) -> Patches:
    """Return the cells of the lattice from (0, 0) that hold tissue, in row-major order."""
    stride = size // steps
    columns, rows = tissue.extent.cells(stride)
    if len(columns) * len(rows) > 10 * MAX_PATCHES:
        raise SlideError(f"At this scale the slide exceeds the limit of {MAX_PATCHES:,} patches.")
    edges_x = np.arange(columns.start, columns.stop + steps) * stride
    edges_y = np.arange(rows.start, rows.stop + steps) * stride
    height, width = tissue.cells.shape
    at_x = np.rint((edges_x - tissue.x) / tissue.pitch).astype(int)
    at_y = np.rint((edges_y - tissue.y) / tissue.pitch).astype(int)
    # On a very large slide, a patch can be smaller than one cell of the mask.
    left, top = at_x[:-steps], at_y[:-steps]
    right, bottom = np.maximum(at_x[steps:], left + 1), np.maximum(at_y[steps:], top + 1)
    total = cv2.integral(tissue.cells.view(np.uint8))

    def above_left(y: Ints, x: Ints) -> Ints:
        return np.asarray(total[np.ix_(y.clip(0, height), x.clip(0, width))])

    covered = above_left(bottom, right) - above_left(top, right)
    covered -= above_left(bottom, left) - above_left(top, left)
    row, column = np.nonzero(covered >= MIN_TISSUE_SHARE * np.outer(bottom - top, right - left))
    if len(row) > MAX_PATCHES:
        raise SlideError(f"At this scale the slide exceeds the limit of {MAX_PATCHES:,} patches.")
    return Patches(np.column_stack([edges_x[column], edges_y[row]]), size)


def share_on_tissue(tissue: TissueMask, patches: Patches) -> float:
    centres = (patches.coords + patches.size / 2 - (tissue.x, tissue.y)) // tissue.pitch
    column, row = centres.astype(int).clip(0, np.subtract(tissue.cells.shape[::-1], 1)).T
    return float(tissue.cells[row, column].mean())


def read_patches(slide: Slide, patches: Patches, input_px: int) -> Pixels:
    """Return (N, side, side, 3) for neighbouring patches, with one read of the best level.

    The side is the patch's size at that level: the encoder resizes it on its own device.
    """
    level = slide.level_for(patches.size / input_px)
    downsample = slide.levels[level].downsample
    side = round(patches.size / downsample)
    corners = np.rint(patches.coords / downsample).astype(int)
    low, high = corners.min(axis=0), corners.max(axis=0) + side
    block = slide.read_level(level, *low.tolist(), *(high - low).tolist())
    return np.stack([block[y : y + side, x : x + side] for x, y in corners - low])
