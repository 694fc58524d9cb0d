"""Paint the numbered top patches and the selected one."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.overlay import Overlay
from mil_viewer.ui.theme import text_font

BADGE_RADIUS = 10
LEAST_BOX = 6
SELECTION = QColor("#2ff5c8")
WHITE, DARK = QColor("white"), QColor(16, 18, 22, 225)


def paint_marks(painter: QPainter, overlay: Overlay, camera: Camera) -> None:
    view = QRectF(0, 0, camera.width, camera.height)
    boxes = {
        number: box
        for number, rect in enumerate(overlay.numbered, start=1)
        if (box := _visible_size(camera.to_view(rect))).intersects(view)
    }
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for number in boxes:
        _outline(painter, overlay.numbered[number - 1], camera, WHITE, 1.4)
    if overlay.selected is not None:
        _outline(painter, overlay.selected, camera, SELECTION, 2.5)
    taken = list(boxes.values())
    painter.setFont(text_font(12, bold=True))
    for number, box in boxes.items():
        badge = _free_place(box, taken, view, camera)
        taken.append(badge)
        _paint_badge(painter, badge, box, number)
    painter.restore()


def _visible_size(box: QRectF) -> QRectF:
    growth = max(LEAST_BOX - box.width(), 0) / 2
    return box.adjusted(-growth, -growth, growth, growth)


def _outline(painter: QPainter, patch: Rect, camera: Camera, colour: QColor, width: float) -> None:
    corners = camera.corners_in_view(
        patch.grown(max(LEAST_BOX * camera.downsample - patch.width, 0) / 2)
    )
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(DARK, width + 1.8), QPen(colour, width)):
        pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
        painter.setPen(pen)
        painter.drawPolygon(corners)


def _free_place(box: QRectF, taken: list[QRectF], view: QRectF, camera: Camera) -> QRectF:
    """Find room for a number that hides no ranked patch and no other number."""
    size = 2 * BADGE_RADIUS
    corner = QRectF(box.left() + 4, box.top() + 4, size, size)
    if box.width() > 3 * size and camera.angle % 90 == 0:
        return corner
    for ring in range(1, 5):
        for eighth in (5, 7, 3, 1, 6, 0, 2, 4):
            angle, reach = eighth * math.pi / 4, box.width() * 0.71 + ring * size
            centre = box.center() + QPointF(math.cos(angle), math.sin(angle)) * reach
            badge = QRectF(centre.x() - BADGE_RADIUS, centre.y() - BADGE_RADIUS, size, size)
            if view.contains(badge) and not any(badge.intersects(other) for other in taken):
                return badge
    return corner


def _paint_badge(painter: QPainter, badge: QRectF, box: QRectF, number: int) -> None:
    centre = badge.center()
    nearest = QPointF(
        min(max(centre.x(), box.left()), box.right()), min(max(centre.y(), box.top()), box.bottom())
    )
    for pen in (QPen(DARK, 2.6), QPen(WHITE, 1.2)):
        painter.setPen(pen)
        painter.drawLine(QLineF(centre, nearest))
    painter.setBrush(QColor(DARK.rgb()))
    painter.drawEllipse(badge)
    painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, str(number))
