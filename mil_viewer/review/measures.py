"""Lengths and areas, in the units that a pathologist would use."""

import numpy as np
import shapely

from mil_viewer.review.shapes import Geometry, Shape

SIZE_CATEGORIES = {
    200.0: "Isolated tumour cells",
    2000.0: "Micrometastasis",
    np.inf: "Macrometastasis",
}
"""By the greatest length in µm that each takes in."""


def format_length(length_px: float, mpp: float | None) -> str:
    if mpp is None:
        return f"{length_px:,.0f} px"
    length = length_px * mpp
    return f"{length / 1000:.2f} mm" if length >= 999.5 else f"{length:.{int(length < 99.95)}f} µm"


def format_area(area_px: float, mpp: float | None) -> str:
    if mpp is None:
        return f"{area_px:,.0f} px²"
    area = area_px * mpp**2
    return f"{area / 1e6:.3g} mm²" if area >= 1e4 else f"{area:,.0f} µm²"


def describe_size(shape: Shape, mpp: float | None) -> str:
    if shape.is_area:
        return format_area(shape.filled.area, mpp)
    return format_length(shape.geometry.length, mpp) if shape.geometry.length else ""


def longest_extent(geometry: Geometry) -> float:
    corners = shapely.get_coordinates(geometry.convex_hull)
    return float(np.linalg.norm(corners[:, None] - corners, axis=2).max())


def size_category(length_um: float) -> str:
    return next(name for limit, name in SIZE_CATEGORIES.items() if length_um <= limit)
