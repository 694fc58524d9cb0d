"""Lay out an imaginary lymph node: which tissue lies where."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Pixels

CELL_PX = 4
"""Slide pixels along one cell of the layout."""


class Zone(IntEnum):
    GLASS = 0
    FAT = 1
    CAPSULE = 2
    SINUS = 3
    CORTEX = 4
    MANTLE = 5
    GERMINAL_CENTRE = 6
    STROMA = 7
    CARCINOMA = 8
    GRANULOMA = 9
    NECROSIS = 10


CLASSES = ("normal", "carcinoma", "granuloma")
LESION_ZONES = {
    "carcinoma": (Zone.CARCINOMA, Zone.STROMA),
    "granuloma": (Zone.GRANULOMA, Zone.NECROSIS),
}


@dataclass(frozen=True)
class Lesion:
    kind: str
    x_share: float
    y_share: float
    radius_px: float


@dataclass(frozen=True)
class Anatomy:
    zones: Pixels
    fibre_angles: Floats
    """In degrees, along the capsule and around lesions."""


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Floats:
    coarse = rng.standard_normal([int(side / grain) + 3 for side in shape[:2]], np.float32)
    return np.asarray(cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def lay_out(
    rng: np.random.Generator, width: int, height: int, lesions: Sequence[Lesion]
) -> Anatomy:
    shape = (height // CELL_PX, width // CELL_PX)
    y, x = np.indices(shape, np.float32)
    across, down = 2 * x / shape[1] - 1, 2 * y / shape[0] - 1
    bean = np.hypot(across / 0.8, (down + 0.02 - 0.22 * across**2) / 0.72)
    bean += 0.035 * smooth_noise(rng, shape, shape[0] / 4)
    depth = cv2.distanceTransform((bean < 1).view(np.uint8), cv2.DIST_L2, 5)
    ripple = smooth_noise(rng, shape, 22)
    zones = np.zeros(shape, np.uint8)
    zones[bean < 1.07 + 0.07 * smooth_noise(rng, shape, shape[0] / 7) + 0.004 * ripple] = Zone.FAT
    zones[depth > 0] = Zone.CAPSULE
    zones[depth > 17 + 2 * ripple] = Zone.SINUS
    zones[depth > 23 + 3 * ripple] = Zone.CORTEX
    channels = smooth_noise(rng, shape, 70) + 0.22 * ripple
    zones[np.abs(channels) < 0.42 * (depth / depth.max() - 0.3)] = Zone.SINUS
    warped_x, warped_y = (axis + 7 * smooth_noise(rng, shape, 55) for axis in (x, y))
    _add_follicles(rng, zones, depth, warped_x, warped_y)
    nests = smooth_noise(rng, shape, 17)
    for lesion in lesions:
        centre_x, centre_y = lesion.x_share * shape[1], lesion.y_share * shape[0]
        reach = np.hypot(warped_x - centre_x, warped_y - centre_y) * CELL_PX / lesion.radius_px
        inside = (reach + 0.05 * ripple < 1) & (depth > 14)
        if lesion.kind == "carcinoma":
            zones[inside] = np.where(np.abs(nests[inside]) > 0.2, Zone.CARCINOMA, Zone.STROMA)
        else:
            zones[inside] = np.where(reach[inside] < 0.36, Zone.NECROSIS, Zone.GRANULOMA)
    slope_y, slope_x = np.gradient(np.where(zones == Zone.STROMA, nests, bean))
    return Anatomy(zones, np.degrees(np.arctan2(slope_y, slope_x)) + 90)


def _add_follicles(
    rng: np.random.Generator, zones: Pixels, depth: np.ndarray, x: Floats, y: Floats
) -> None:
    placed: list[tuple[int, int]] = []
    outer_cortex = np.argwhere((depth > 80) & (depth < 190))
    for row, column in rng.permutation(outer_cortex[::97])[: len(outer_cortex) // 7000].tolist():
        if any(np.hypot(row - other[0], column - other[1]) < 135 for other in placed):
            continue
        placed.append((row, column))
        near = np.s_[max(row - 90, 0) : row + 90, max(column - 90, 0) : column + 90]
        reach = np.hypot(x[near] - column, y[near] - row) / rng.uniform(38, 62)
        follicle = zones[near]
        follicle[(reach < 1) & (follicle == Zone.CORTEX)] = Zone.MANTLE
        follicle[(reach < 0.66) & (follicle == Zone.MANTLE)] = Zone.GERMINAL_CENTRE
