"""Render a view as an annotated picture, from tiles read at the picture's own resolution."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from mil_viewer.errors import MilViewerError
from mil_viewer.explain.result import Result
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.overlay import Overlay
from mil_viewer.ui.canvas.pyramid import Pyramid, Tile
from mil_viewer.ui.canvas.scene import paint_scene
from mil_viewer.ui.export.caption import Caption

MAX_SIDE_PX = 12_000
LEAST_LAYOUT_WIDTH = 640


@dataclass(frozen=True)
class Snapshot:
    slide: Slide
    camera: Camera
    overlay: Overlay
    result: Result | None
    title: str
    ranking: str = ""
    """What the numbered patches are, in words."""

    def size(self, width_px: int) -> tuple[int, int]:
        camera, ratio, caption = self._layout(width_px)
        return width_px, round((camera.height + caption.height) * ratio)

    def render(self, width_px: int) -> QImage:
        """Any thread may call this. A tile that cannot be read fails it: no picture has a hole."""
        if max(self.size(width_px)) > MAX_SIDE_PX:
            raise MilViewerError(f"A snapshot can have at most {MAX_SIDE_PX:,} pixels a side.")
        camera, ratio, caption = self._layout(width_px)
        image = QImage(*self.size(width_px), QImage.Format.Format_RGB32)
        image.fill(QColor("white"))
        with QPainter(image) as painter:
            painter.scale(ratio, ratio)
            caption.paint(painter, camera.height)
            self.paint(painter, camera, ratio)
        return image

    def paint(self, painter: QPainter, camera: Camera, ratio: float) -> None:
        painter.setClipRect(QRectF(0, 0, camera.width, camera.height))
        paint_scene(painter, _FreshTiles(Pyramid(self.slide)), self.overlay, camera, ratio)

    def _layout(self, width_px: int) -> tuple[Camera, float, Caption]:
        """Lay out as on screen, but never so narrow that the legend would cover the scale bar."""
        camera = self.camera.in_device_pixels(max(LEAST_LAYOUT_WIDTH / self.camera.width, 1))
        ranking = self.ranking if self.overlay.numbered else ""
        return (
            camera,
            width_px / camera.width,
            Caption(self.title, self.result, ranking, camera.width),
        )


class _FreshTiles:
    def __init__(self, pyramid: Pyramid) -> None:
        self.pyramid = pyramid

    def image(self, tile: Tile) -> QImage:
        return self.pyramid.read(tile)

    def has_failed(self, tile: Tile) -> bool:
        return False
