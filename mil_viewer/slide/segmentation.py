"""Tell tissue from glass, ink and coverslip edges. Missed tissue is the worse error."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mil_viewer.arrays import Floats, Mask, Pixels

FAT_CELL_UM = 130
SPECK_UM = 60
HOLE_UM = 450
FAT_GRAIN = 0.003
STAIN_SHARE, STAIN_GRAIN = 0.35, 0.06


def tissue_in(pixels: Pixels, mpp: float) -> Mask:
    """Return the tissue in an RGB overview that has `mpp` micrometres per pixel."""
    darkest, brightest = _channel_range(pixels)
    is_dark_field = np.median(brightest[::4, ::4]) < 60 and (darkest > 150).mean() < 0.002
    if is_dark_field:
        floor = np.percentile(brightest[::4, ::4], 10)
        return _tidied(brightest > floor + 12, mpp)
    to_density = -np.log(np.maximum(np.arange(256), 1)[:, None] / _glass_colour(pixels))
    density = cv2.LUT(pixels, to_density.clip(min=0).astype(np.float32).reshape(256, 1, 3))
    least, most = _channel_range(density)
    stained = most - least > 0.035
    ink = _ink(density, least, most, brightest, stained)
    # Fat is almost colourless, but its walls are darker than the glass right beside them.
    walls = _morph(most, cv2.MORPH_TOPHAT, 2)
    plain = (stained | (walls > 0.04)) & ~ink
    return _tidied(plain | _faint_fat(walls, plain | ink, darkest, mpp) & ~ink, mpp)


def _faint_fat(walls: NDArray[Any], plain: Mask, darkest: Pixels, mpp: float) -> Mask:
    """The thinnest walls show only on average, as more grain than the slide's own glass has."""
    is_glass = (~plain & (darkest < 253))[::4, ::4]
    if not is_glass.any():
        return plain
    side = 4 * _fat_radius(mpp) + 1
    # Without what is plainly there, whose edges would otherwise grow by the blur.
    grain = cv2.blur(np.where(plain, 0, walls), (side, side))
    is_grainy = grain > np.percentile(grain[::4, ::4][is_glass], 30) + FAT_GRAIN
    return _without_small(is_grainy, (HOLE_UM / mpp) ** 2)  # Dust is grainy too, but small.


def _fat_radius(mpp: float) -> int:
    return min(max(round(FAT_CELL_UM / 2 / mpp), 1), 12)


def _channel_range(image: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    red, green, blue = cv2.split(image)
    return np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)


def _glass_colour(pixels: Pixels) -> Floats:
    darkest, brightest = _channel_range(pixels)
    flat = _morph(darkest, cv2.MORPH_GRADIENT, 2) < 8
    blank = flat & (darkest > 170) & (brightest - darkest < 25)
    # Scanners pad what they skipped with pure white, which is brighter than real glass.
    for candidates in (blank & (darkest < 253), blank):
        if candidates.mean() > 0.02:
            return np.asarray(np.median(pixels[::3, ::3][candidates[::3, ::3]], axis=0))
    return np.full(3, 245.0)


def _ink(
    density: NDArray[Any], least: Floats, most: Floats, brightest: Pixels, stained: Mask
) -> Mask:
    """Haematoxylin, eosin and DAB absorb green about as much as red, or more; pens do not."""
    red, green, blue = cv2.split(density)
    strokes = _opened((least > 0.35) & (most - least < 0.12 * most) | (brightest < 35))
    green_or_blue = _opened(red > 1.35 * green + 0.06)
    if not _is_a_stain(green_or_blue, red, stained):
        strokes = strokes | green_or_blue
    if not strokes.any():
        return strokes
    # Black ink turns brown where it is thin. That goes too, if most of the mark is plainly ink.
    marks = strokes | (blue > green) & (blue > 0.15)
    labels = np.asarray(cv2.connectedComponents(marks.view(np.uint8))[1], np.int32)
    is_ink = (
        np.bincount(labels[strokes], minlength=labels.max() + 1) > np.bincount(labels.ravel()) / 2
    )
    return np.asarray(_morph((strokes | is_ink[labels]).view(np.uint8), cv2.MORPH_DILATE, 3), bool)


def _is_a_stain(coloured: Mask, density: NDArray[Any], stained: Mask) -> bool:
    """Trichrome and the like colour much of the tissue, and have its grain, which ink lacks."""
    if np.count_nonzero(coloured) <= STAIN_SHARE * np.count_nonzero(stained):
        return False
    inner = _morph(coloured.view(np.uint8), cv2.MORPH_ERODE, 2).view(bool)
    grain = np.abs(density - cv2.blur(density, (5, 5)))[inner] / density[inner]
    return bool(len(grain) and np.median(grain) > STAIN_GRAIN)


def _opened(mask: Mask) -> Mask:
    return _morph(mask.view(np.uint8), cv2.MORPH_OPEN, 1).view(bool)


def _tidied(evidence: Mask, mpp: float) -> Mask:
    """Bridge gaps up to the size of a fat cell, fill small holes, then drop specks of dust."""
    radius = _fat_radius(mpp)
    # Closing would otherwise join tissue to a nearby edge of the image.
    padded = np.pad(evidence, 2 * radius).view(np.uint8)
    closed = _morph(padded, cv2.MORPH_CLOSE, radius)[(slice(2 * radius, -2 * radius),) * 2]
    holes = _without_small(closed == 0, min((HOLE_UM / mpp) ** 2, evidence.size / 200))
    return _without_small(~holes, min(max((SPECK_UM / mpp) ** 2, 4), evidence.size / 4))


def _without_small(mask: Mask, least_cells: float) -> Mask:
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    keep = statistics[:, cv2.CC_STAT_AREA] >= least_cells
    keep[0] = False
    return np.asarray(keep[np.asarray(labels, np.int32)])


def _morph(image: NDArray[Any], operation: int, radius: int) -> NDArray[Any]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.morphologyEx(image, operation, disc)
