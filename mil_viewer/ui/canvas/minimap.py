"""The whole slide in a corner of the view; click or drag in it to go there."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
)
from PySide6.QtWidgets import QWidget

from mil_viewer.arrays import Mask
from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.images import to_qimage
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.canvas.overlay import Overlay
from mil_viewer.ui.canvas.painter import paint_slide
from mil_viewer.ui.workers.tile_loader import TileLoader

LONGEST_SIDE, SHORTEST_SIDE = 180, 36
FRAME = QColor("#0aa5ff")
TRACE = (0, 130, 70, 150)


class Minimap(QWidget):
    def __init__(self, navigator: Navigator, parent: QWidget) -> None:
        super().__init__(parent)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        self.camera = Camera()
        self._navigator = navigator
        self._tiles: TileLoader | None = None
        self._overlay = Overlay()
        self._picture: QPixmap | None = None
        self._trace: tuple[QImage, Rect] | None = None

    def show_slide(self, tiles: TileLoader | None, overlay: Overlay) -> None:
        self._tiles, self._overlay, self._picture = tiles, replace(overlay, finer=None), None
        if tiles is not None:
            bounds = tiles.pyramid.slide.bounds
            shrink = min(LONGEST_SIDE, self._navigator.camera.width / 4.5) / max(
                bounds.width, bounds.height
            )
            width, height = (max(round(side * shrink), SHORTEST_SIDE) for side in bounds[2:])
            self.resize(width, height)
            self.camera = Camera(width=width, height=height).showing(bounds)

    def show_trace(self, seen: Mask, extent: Rect) -> None:
        self._trace = to_qimage(np.where(seen[..., None], TRACE, 0).astype(np.uint8)), extent
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._tiles is None:
            return
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture or self._render(self._tiles))
            if self._trace is not None:
                painter.drawImage(self.camera.to_view(self._trace[1]), self._trace[0])
            painter.setPen(QColor(0, 0, 0, 130))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            seen = self.camera.to_view(self._navigator.camera.region)
            if seen.width() < 10:
                x, y = seen.center().x(), seen.center().y()
                painter.setPen(FRAME)
                painter.drawLines([QLineF(x, 0, x, self.height()), QLineF(0, y, self.width(), y)])
            painter.setPen(QPen(FRAME, 2))
            view = self._navigator.camera
            if view.angle % 90:
                corners = view.inverse.map(QPolygonF(QRectF(0, 0, view.width, view.height)))
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.drawPolygon(self.camera.transform.map(corners))
            else:
                painter.drawRect(seen & QRectF(self.rect()).adjusted(1, 1, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x, y = self.camera.to_level0(event.position())
        self._navigator.go(replace(self._navigator.destination, x=x, y=y))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def _render(self, tiles: TileLoader) -> QPixmap:
        # Painted large and then shrunk: the painter's own scaling is good only down to a half.
        ratio = self.camera.downsample / tiles.pyramid.tiers[-1].downsample / 1.5
        ratio = max(ratio, self.devicePixelRatioF())
        large = QPixmap(self.size() * ratio)
        large.fill(QColor(*tiles.pyramid.slide.info.background))
        with QPainter(large) as painter:
            painter.scale(ratio, ratio)
            paint_slide(painter, tiles, self._overlay, self.camera, ratio)
        size = self.size() * self.devicePixelRatioF()
        picture = large.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        if tiles.is_sharp(self.camera):
            self._picture = picture
        return picture
