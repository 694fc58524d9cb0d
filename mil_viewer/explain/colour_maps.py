"""Colour maps that readers with any common colour-vision deficiency can tell apart."""

from functools import cache

import cv2
import numpy as np

from mil_viewer.arrays import Pixels

SEQUENTIAL = {
    "Viridis": cv2.COLORMAP_VIRIDIS,
    "Inferno": cv2.COLORMAP_INFERNO,
    "Cividis": cv2.COLORMAP_CIVIDIS,
}
# Against, then for. None of these hues occurs in H&E, and zero is clear rather than white.
DIVERGING = {
    "Blue/amber": ("0047d6", "2e9bff", "9fe0ff", "fff3a8", "ffd21f", "ff8a00"),
    "Blue/red": ("053a9e", "3b86d9", "b8dcf5", "ffd9b8", "ff6a3d", "d90000"),
}
# Paul Tol's vibrant and muted schemes, without the purples and pinks of H&E.
CATEGORIES = (
    *("0077bb", "ee7733", "009988", "ddcc77", "cc3311"),
    *("33bbee", "117733", "bbbbbb", "332288", "999933"),
)


def to_rgb(colours: tuple[str, ...]) -> Pixels:
    return np.array([list(bytes.fromhex(colour)) for colour in colours], np.uint8)


@cache
def lookup_table(name: str) -> Pixels:
    """Return (256, 3) RGB."""
    if name in SEQUENTIAL:
        ramp = np.arange(256, dtype=np.uint8)[:, None]
        return np.asarray(cv2.applyColorMap(ramp, SEQUENTIAL[name])[:, 0, ::-1])
    stops = to_rgb(DIVERGING[name])
    at = (0, 64, 127, 128, 191, 255)
    return np.column_stack([np.interp(range(256), at, row) for row in stops.T]).astype(np.uint8)
