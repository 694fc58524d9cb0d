"""Where the view is: the one transform between level-0 pixels and the screen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPolygonF, QTransform

from mil_viewer.arrays import Floats, Mask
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
    angle: float = 0
    """Clockwise on the screen, in degrees, after any flip."""
    is_flipped: bool = False

    @cached_property
    def turning(self) -> QTransform:
        """From an upright view whose centre is at (0, 0), to this one."""
        turned = QTransform.fromTranslate(self.width / 2, self.height / 2).rotate(self.angle)
        return turned.scale(-1 if self.is_flipped else 1, 1)

    @cached_property
    def transform(self) -> QTransform:
        scaled = QTransform(self.turning).scale(1 / self.downsample, 1 / self.downsample)
        return scaled.translate(-self.x, -self.y)

    @cached_property
    def inverse(self) -> QTransform:
        """Built up, not inverted: Qt takes a very small scale for a singular one."""
        back = QTransform.fromTranslate(self.x, self.y).scale(self.downsample, self.downsample)
        return self.turning.inverted()[0] * back

    @cached_property
    def region(self) -> Rect:
        """The upright rectangle that holds all that is in view."""
        box = self.inverse.mapRect(QRectF(0, 0, self.width, self.height))
        return Rect(box.x(), box.y(), box.width(), box.height())

    @property
    def is_upright(self) -> bool:
        return self.angle == 0 and not self.is_flipped

    def to_level0(self, point: QPointF) -> tuple[float, float]:
        mapped = self.inverse.map(point)
        return mapped.x(), mapped.y()

    def to_view(self, rect: Rect) -> QRectF:
        """Return the upright box around it."""
        return self.transform.mapRect(QRectF(*rect))

    def corners_in_view(self, rect: Rect) -> QPolygonF:
        return self.transform.map(QPolygonF(QRectF(*rect)))

    def project(self, points_level0: Floats) -> Floats:
        """(..., 2) -> (..., 2) in the view."""
        t = self.transform
        x, y = points_level0[..., 0], points_level0[..., 1]
        return np.stack(
            [x * t.m11() + y * t.m21() + t.dx(), x * t.m12() + y * t.m22() + t.dy()], -1
        )

    def shows(self, x_level0: Floats, y_level0: Floats) -> Mask:
        points = self.project(np.stack([x_level0, y_level0], axis=-1))
        return np.asarray(((points >= 0) & (points < (self.width, self.height))).all(axis=-1))

    def showing(self, region: Rect) -> "Camera":
        (x, y), turned = region.centre, self.turning.mapRect(QRectF(*region))
        downsample = max(turned.width() / self.width, turned.height() / self.height)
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

    def rotated(self, degrees: float) -> "Camera":
        return replace(self, angle=round(self.angle + degrees, 6) % 360)

    def flipped(self) -> "Camera":
        """Mirror what is on the screen left to right, however it is turned."""
        return replace(self, angle=-self.angle % 360, is_flipped=not self.is_flipped)

    def in_device_pixels(self, ratio: float) -> "Camera":
        width, height = self.width * ratio, self.height * ratio
        return replace(self, downsample=self.downsample / ratio, width=width, height=height)

    def upright(self) -> "Camera":
        """Return the unturned camera that sees the whole of `region`."""
        size = self.region.width / self.downsample, self.region.height / self.downsample
        return Camera(self.x, self.y, self.downsample, *size)

    def towards(self, target: "Camera", share: float) -> "Camera":
        """Return a step of a flight that zooms at an even rate, about a point that stays put."""
        angle = self.angle + ((target.angle - self.angle + 180) % 360 - 180) * share
        downsample = self.downsample * (target.downsample / self.downsample) ** share
        change = target.downsample - self.downsample
        if abs(change) > 1e-6 * downsample:
            share = (downsample - self.downsample) / change
        x, y = self.x + (target.x - self.x) * share, self.y + (target.y - self.y) * share
        return replace(target, x=x, y=y, downsample=downsample, angle=angle % 360)
