"""What a shape has besides its outline: a head, a marker, a label, a wash, or handles."""

import math

import shapely
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from mil_viewer.arrays import Floats
from mil_viewer.review.editing import handles_of
from mil_viewer.review.measures import format_length
from mil_viewer.review.shapes import Kind, Role, Shape
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.legends import INK, PLATE
from mil_viewer.ui.theme import text_font

HANDLE, MOST_HANDLES = 3.5, 400
LONGEST_LABEL = 320
_WASHES = {Role.EXCLUDE: QColor(30, 30, 30, 120), Role.INCLUDE: QColor(0, 200, 170, 35)}


def needs_details(shape: Shape) -> bool:
    return bool(shape.role) or shape.kind in (Kind.ARROW, Kind.RULER, Kind.POINT, Kind.TEXT)


def paint_details(painter: QPainter, shape: Shape, camera: Camera, mpp: float | None) -> None:
    if shape.role:
        painter.fillPath(_path(shape, camera), _WASHES[shape.role])
        return
    points = _points(camera.project(shapely.get_coordinates(shape.geometry)))
    painter.setPen(QPen(QColor(0, 0, 0, 170), 1))
    painter.setBrush(QColor(*shape.shown_colour))
    if shape.kind is Kind.ARROW:
        tip, along = points[-1], points[-1] - points[-2]
        angle = math.atan2(along.y(), along.x())
        barbs = (tip - QPointF(math.cos(angle + s), math.sin(angle + s)) * 16 for s in (-0.4, 0.4))
        painter.drawPolygon(QPolygonF([tip, *barbs]))
        return
    radius = 4.5 if shape.kind is Kind.POINT else 2.5
    for point in points:
        painter.drawEllipse(point, radius, radius)
    if shape.kind is Kind.RULER:
        _paint_label(
            painter, (points[0] + points[-1]) / 2, format_length(shape.geometry.length, mpp)
        )
    elif shape.kind is Kind.TEXT:
        _paint_label(painter, points[0], shape.name)


def paint_handles(painter: QPainter, shape: Shape, camera: Camera) -> None:
    handles = handles_of(shape)
    shown = handles[camera.shows(*handles.T)]
    painter.setPen(QPen(QColor("black"), 1))
    painter.setBrush(QColor("white"))
    for point in _points(camera.project(shown[:: len(shown) // MOST_HANDLES + 1])):
        painter.drawRect(QRectF(point.x() - HANDLE, point.y() - HANDLE, 2 * HANDLE, 2 * HANDLE))


def _points(coordinates: Floats) -> list[QPointF]:
    return [QPointF(x, y) for x, y in coordinates.tolist()]


def _path(shape: Shape, camera: Camera) -> QPainterPath:
    path = QPainterPath()
    for ring in shapely.get_parts(shape.geometry.boundary):
        path.addPolygon(QPolygonF(_points(camera.project(shapely.get_coordinates(ring)))))
    return path


def _paint_label(painter: QPainter, anchor: QPointF, text: str) -> None:
    painter.setFont(text_font(13, bold=True))
    metrics = painter.fontMetrics()
    text = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, LONGEST_LABEL)
    plate = QRectF(anchor.x() + 7, anchor.y() - 27, metrics.horizontalAdvance(text) + 14, 22)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(INK)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
