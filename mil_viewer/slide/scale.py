"""A slide's micrometres per pixel, and where that figure came from."""

import math
from typing import Literal, NamedTuple

from mil_viewer.errors import MilViewerError

FINEST_MPP, COARSEST_MPP = 0.05, 100.0
MPP_AT_1X = 10.0
"""By convention 0.25 µm/px is called 40×."""
_UM_PER_INCH = 25_400
_PRINTER_DPI = (300, 360, 400, 600, 720, 1200)


class Scale(NamedTuple):
    mpp: float
    source: Literal["file", "user"]

    def __str__(self) -> str:
        return f"{self.mpp:.4g} µm/px, from the {self.source}"


def file_scale(stated_mpp: float | None) -> Scale | None:
    """Return the file's scale, unless it is out of range or an image editor's default."""
    if stated_mpp is None or not FINEST_MPP <= stated_mpp <= COARSEST_MPP:
        return None
    if any(math.isclose(_UM_PER_INCH / stated_mpp, dpi, rel_tol=1e-4) for dpi in _PRINTER_DPI):
        return None
    return Scale(stated_mpp, "file")


def user_scale(mpp: float) -> Scale:
    if not FINEST_MPP <= mpp <= COARSEST_MPP:
        raise MilViewerError(
            f"A scale of {mpp:g} µm/px is outside {FINEST_MPP:g} to {COARSEST_MPP:g} µm/px."
        )
    return Scale(mpp, "user")
