"""Paint any number of shapes: their outlines go to Qt as a few arrays, not one by one."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mil_viewer.arrays import Floats, Ints
from mil_viewer.review.shapes import Shape
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.shape_details import needs_details, paint_details

FINE_SEGMENTS = 1500
"""With more than this in view, outlines are hairlines, which cost a twentieth as much."""
DRAFT_SEGMENTS = 100
DETAILED_SHAPES = 150
CASING = QColor(0, 0, 0, 150)


class ShapeLayer:
    def __init__(self, shapes: Sequence[Shape], mpp: float | None = None, width: float = 2) -> None:
        self.shapes, self._mpp, self._width = shapes, mpp, width
        self._geometries = np.array([shape.geometry for shape in shapes], dtype=object)
        self._by_tier: dict[int, tuple[Floats, Ints]] = {}

    def shape_at(self, x: float, y: float, reach: float) -> Shape | None:
        """Return the shape whose outline, or point, is nearest and within reach."""
        boxes = self._boxes
        near = np.flatnonzero(
            ((boxes[:, :2] - reach <= (x, y)) & ((x, y) <= boxes[:, 2:] + reach)).all(1)
        )
        distances = shapely.distance(self._edges[near], shapely.Point(x, y))
        return self.shapes[near[distances.argmin()]] if (distances <= reach).any() else None

    def paint(self, painter: QPainter, camera: Camera, is_draft: bool = False) -> None:
        if not self.shapes:
            return
        region = camera.region.grown(200 * camera.downsample)
        boxes = self._boxes
        in_view = (
            (boxes[:, :2] < (region.right, region.bottom)) & (boxes[:, 2:] > region[:2])
        ).all(1)
        segments, owners = self._segments(math.floor(math.log2(camera.downsample)))
        kept = np.take(in_view, owners)
        lines, owners = _clipped(camera.project(segments[kept]), owners[kept], camera)
        is_fine = len(lines) <= FINE_SEGMENTS
        painter.save()
        is_rough = is_fine and is_draft and len(lines) > DRAFT_SEGMENTS
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_fine and not is_rough)
        draw = _draw_from_hairlines if is_rough else _draw
        if is_fine:
            draw(painter, lines, CASING, self._width + 1.6)
        colours = self._colours[owners]
        for colour in np.unique(self._colours[in_view]).tolist():
            draw(painter, lines[colours == colour], QColor(colour), self._width if is_fine else 0)
        detailed = np.flatnonzero(in_view & self._has_details)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index in detailed.tolist() if len(detailed) <= DETAILED_SHAPES else ():
            paint_details(painter, self.shapes[index], camera, self._mpp)
        painter.restore()

    @cached_property
    def _boxes(self) -> Floats:
        return np.asarray(shapely.bounds(self._geometries)).reshape(-1, 4)

    @cached_property
    def _edges(self) -> np.ndarray:
        is_area = shapely.get_dimensions(self._geometries) == 2
        return np.where(is_area, shapely.boundary(self._geometries), self._geometries)

    @cached_property
    def _colours(self) -> Ints:
        return np.array([int.from_bytes(shape.shown_colour) for shape in self.shapes])

    @cached_property
    def _has_details(self) -> np.ndarray:
        return np.array([needs_details(shape) for shape in self.shapes])

    @cached_property
    def _vertices(self) -> tuple[Floats, Ints, Ints]:
        """Return all vertices, the line that each is on, and the shape that each line is of."""
        parts, shape_of_part = shapely.get_parts(self._edges, return_index=True)
        return *shapely.get_coordinates(parts, return_index=True), shape_of_part

    def _segments(self, tier: int) -> tuple[Floats, Ints]:
        """Return segments (S, 2, 2) and their shapes, without detail finer than about a pixel."""
        if tier not in self._by_tier:
            points, line, shape_of_line = self._vertices
            cells = points // 2.0 ** (tier + 1)
            is_first, is_last = np.diff(line, prepend=-1) != 0, np.diff(line, append=-1) != 0
            kept = is_first | is_last | np.diff(cells, axis=0, prepend=np.nan).any(axis=1)
            points, line, is_last = points[kept], line[kept], is_last[kept]
            # A point is a segment with no length, which Qt draws as a dot.
            starts = np.flatnonzero(~is_last | is_first[kept])
            segments = np.stack([points[starts], points[starts + ~is_last[starts]]], axis=1)
            self._by_tier[tier] = segments, shape_of_line[line[starts]]
        return self._by_tier[tier]


def _clipped(lines: Floats, owners: Ints, camera: Camera) -> tuple[Floats, Ints]:
    x0, y0, x1, y1 = lines.reshape(-1, 4).T
    across = ((x0 > -4) | (x1 > -4)) & ((x0 < camera.width + 4) | (x1 < camera.width + 4))
    shown = across & ((y0 > -4) | (y1 > -4)) & ((y0 < camera.height + 4) | (y1 < camera.height + 4))
    return lines[shown], owners[shown]


def _draw_from_hairlines(painter: QPainter, lines: Floats, colour: QColor, width: float) -> None:
    """Four hairlines, at the corners of the pen, look much the same as it in motion."""
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * (width - 1) / 2
    _draw(painter, (lines + corners[:, None, None]).reshape(-1, 2, 2), colour, 0)


def _draw(painter: QPainter, lines: Floats, colour: QColor, width: float) -> None:
    if len(lines):
        # Thin lines are fast only in device pixels, which an export's are too small to see.
        width = width or (1 if painter.transform().m11() > 2 else 0)
        painter.setPen(QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.SquareCap))
        array = PrimitiveArray(QLineF, 4)
        array.resize(len(lines))
        array.ndarray()[:] = lines.reshape(-1, 4)
        painter.drawLines(*array.drawargs())
