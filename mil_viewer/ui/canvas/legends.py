"""Paint what a picture needs to be read: the scale bar and the heatmap's legend."""

import math

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from mil_viewer.explain.heatmap import Legend
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.images import to_qimage
from mil_viewer.ui.theme import text_font

MARGIN, PADDING = 12, 10
LONGEST_BAR = 140
LEGEND_WIDTH = 290
PLATE, INK, FAINT_INK = QColor("#272a31"), QColor("#f2f4f7"), QColor("#b4bcc8")
_LEFT, _CENTRE, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (
        Qt.AlignmentFlag.AlignLeft,
        Qt.AlignmentFlag.AlignHCenter,
        Qt.AlignmentFlag.AlignRight,
    )
)


def scale_bar(downsample: float, mpp: float | None) -> tuple[float, str]:
    """Return the length in view pixels, and the label, of the longest round distance that fits."""
    per_pixel = downsample * (mpp or 1)
    decade = 10.0 ** math.floor(math.log10(LONGEST_BAR * per_pixel))
    length = max(n * decade for n in (1, 2, 5) if n * decade <= LONGEST_BAR * per_pixel * 1.0001)
    if mpp is None:
        return length / per_pixel, f"{length:,.0f} px"
    return length / per_pixel, f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"


def paint_scale_bar(painter: QPainter, camera: Camera, mpp: float | None) -> None:
    length, label = scale_bar(camera.downsample, mpp)
    plate = QRectF(MARGIN, camera.height - MARGIN - 36, length + 2 * PADDING, 36)
    _paint_plate(painter, plate)
    painter.fillRect(QRectF(plate.left() + PADDING, plate.bottom() - 11, length, 3), INK)
    painter.setPen(INK)
    painter.setFont(text_font(12))
    painter.drawText(plate.adjusted(0, 3, 0, -13), _CENTRE, label)


def paint_legend(painter: QPainter, camera: Camera, legend: Legend, at_left: bool = False) -> None:
    height = 2 * PADDING + 31 + 16 * bool(legend.ticks) + 15 * bool(legend.note)
    corner = QPointF(camera.width - MARGIN - LEGEND_WIDTH, camera.height - MARGIN - height)
    if at_left or camera.width < LEGEND_WIDTH + LONGEST_BAR + 3 * MARGIN + 2 * PADDING:
        corner = QPointF(MARGIN, corner.y() - 44)  # Above the scale bar.
    plate = QRectF(corner.x(), corner.y(), LEGEND_WIDTH, height)
    _paint_plate(painter, plate)
    line = QRectF(plate.left() + PADDING, plate.top() + 8, LEGEND_WIDTH - 2 * PADDING, 16)
    painter.setFont(text_font(11))
    painter.setPen(FAINT_INK)
    painter.drawText(line, _RIGHT, legend.unit)
    room = int(line.width()) - painter.fontMetrics().horizontalAdvance(legend.unit) - 8
    painter.drawText(line.translated(0, 50), _LEFT, legend.note)
    painter.setPen(INK)
    bar = QRectF(line.left(), line.bottom() + 5, line.width(), 11)
    painter.fillRect(bar, QColor("#e9e4ea"))
    ramp = np.asarray(cv2.cvtColor(legend.colours[None], cv2.COLOR_RGBA2mRGBA), np.uint8)
    painter.drawImage(bar, to_qimage(ramp))
    for index, tick in enumerate(legend.ticks):
        is_categorical = len(legend.ticks) == len(legend.colours)
        along = (index + is_categorical / 2) / (len(legend.ticks) - 1 + is_categorical)
        x = bar.left() + along * (bar.width() - 1)
        painter.fillRect(QRectF(x, bar.bottom(), 1, 3), FAINT_INK)
        side, left = {0.0: (_LEFT, x), 1.0: (_RIGHT, x - 80)}.get(along, (_CENTRE, x - 40))
        painter.drawText(QRectF(left, bar.bottom() + 3, 80, 15), side, tick)
    painter.setFont(text_font(12, bold=True))
    title = painter.fontMetrics().elidedText(legend.title, Qt.TextElideMode.ElideRight, room)
    painter.drawText(line, _LEFT, title)


def _paint_plate(painter: QPainter, plate: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(plate, 6, 6)
