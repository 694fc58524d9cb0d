"""Where the view is: the one transform between level-0 pixels and the screen."""

from dataclasses import dataclass, replace
from functools import cached_property

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from mil_viewer.slide.geometry import Rect


@dataclass(frozen=True)
class Camera:
    x: float = 0
    y: float = 0
    """The level-0 point at the centre of the view."""
    downsample: float = 1
    """Level-0 pixels along one pixel of the view."""
    width: float = 1
    height: float = 1

    @cached_property
    def transform(self) -> QTransform:
        centred = QTransform.fromTranslate(self.width / 2, self.height / 2)
        return centred.scale(1 / self.downsample, 1 / self.downsample).translate(-self.x, -self.y)

    @cached_property
    def region(self) -> Rect:
        left, top = self.to_level0(QPointF(0, 0))
        return Rect(left, top, self.width * self.downsample, self.height * self.downsample)

    def to_level0(self, point: QPointF) -> tuple[float, float]:
        mapped = self.transform.inverted()[0].map(point)
        return mapped.x(), mapped.y()

    def to_view(self, rect: Rect) -> QRectF:
        return self.transform.mapRect(QRectF(*rect))

    def showing(self, region: Rect) -> "Camera":
        x, y = region.centre
        downsample = max(region.width / self.width, region.height / self.height)
        return replace(self, x=x, y=y, downsample=downsample)

    def dragged(self, by: QPointF) -> "Camera":
        x, y = self.to_level0(QPointF(self.width / 2, self.height / 2) - by)
        return replace(self, x=x, y=y)

    def zoomed(self, downsample: float, anchor: QPointF) -> "Camera":
        """Zoom so that the tissue under `anchor` stays there."""
        x, y = self.to_level0(anchor)
        kept = downsample / self.downsample
        return replace(
            self, x=x + (self.x - x) * kept, y=y + (self.y - y) * kept, downsample=downsample
        )

    def in_device_pixels(self, ratio: float) -> "Camera":
        size = self.width * ratio, self.height * ratio
        return Camera(self.x, self.y, self.downsample / ratio, *size)

    def towards(self, target: "Camera", share: float) -> "Camera":
        """Return a step of a flight that zooms at an even rate, about a point that stays put."""
        downsample = self.downsample * (target.downsample / self.downsample) ** share
        change = target.downsample - self.downsample
        if abs(change) > 1e-6 * downsample:
            share = (downsample - self.downsample) / change
        x, y = self.x + (target.x - self.x) * share, self.y + (target.y - self.y) * share
        return replace(target, x=x, y=y, downsample=downsample)
