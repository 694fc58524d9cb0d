"""Stain normalisation (Macenko et al. 2009).

A slide's stains are estimated once, from a sample of its tissue, and not for each patch: a patch of
one tissue does not show both stains.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Pixels
from mil_viewer.errors import SlideError
from mil_viewer.slide.grid import read_patches, tissue_grid
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import detect_tissue

GLASS = 240
LEAST_DENSITY, EXTREME_PERCENT = 0.15, 1
SAMPLE_PATCHES, SAMPLE_UM, SAMPLE_PX = 64, 64, 64
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / GLASS)
Colour = tuple[float, float, float]


class Stains(NamedTuple):
    """The optical density in red, green and blue of each stain, where it is nearly at its most."""

    haematoxylin: Colour
    eosin: Colour


USUAL_STAINS = Stains((1.1086, 1.4190, 0.8004), (0.2225, 0.8259, 0.5753))
"""The reference that most implementations of the method share."""


def estimate_stains(pixels: Pixels) -> Stains | None:
    density = _DENSITY[pixels.reshape(-1, 3)].astype(np.float64)
    density = density[(density > LEAST_DENSITY).all(axis=1)]
    if len(density) < 100:
        return None
    # Uncentred, since the plane of two stains passes through zero density.
    plane = np.linalg.eigh(density.T @ density)[1][:, :0:-1]
    plane[:, 0] *= np.sign(plane[:, 0].sum())
    along, across = (density @ plane).T
    angles = np.percentile(np.arctan2(across, along), (EXTREME_PERCENT, 100 - EXTREME_PERCENT))
    if angles[1] - angles[0] < 0.01:
        return None
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T
    vectors = vectors[np.argsort(-vectors[:, 0])]  # Haematoxylin absorbs more red.
    most = np.percentile(density @ np.linalg.pinv(vectors), 100 - EXTREME_PERCENT, axis=0)
    return Stains(*map(tuple, (vectors * most[:, None]).tolist()))


def stains_of(slide: Slide) -> Stains:
    patches = tissue_grid(detect_tissue(slide), round(SAMPLE_UM / (slide.mpp or 1)))
    chosen = np.unique(
        np.linspace(0, len(patches) - 1, min(SAMPLE_PATCHES, len(patches))).astype(int)
    )
    read = [read_patches(slide, patches[each], SAMPLE_PX) for each in chosen[:, None]]
    if not read or (stains := estimate_stains(np.concatenate(read))) is None:
        raise SlideError(f"{slide.path.name} does not show two stains, so it cannot be normalised.")
    return stains


def restained(pixels: Pixels, source: Stains, target: Stains) -> Pixels:
    mixing: Floats = np.linalg.pinv(np.array(source)) @ np.array(target)
    density = cv2.transform(cv2.LUT(pixels.reshape(-1, 1, 3), _DENSITY), -mixing.T)
    return (
        np.asarray(cv2.exp(density) * GLASS - 0.5)
        .clip(0, 255)
        .astype(np.uint8)
        .reshape(pixels.shape)
    )


def normaliser_for(slide: Slide, target: Stains | None) -> Callable[[Pixels], Pixels]:
    if target is None:
        return lambda pixels: pixels
    source = stains_of(slide)
    return lambda pixels: restained(pixels, source, target)
