"""Move the camera, within the slide and smoothly."""

from dataclasses import replace

from PySide6.QtCore import (
    QAbstractAnimation,
    QEasingCurve,
    QObject,
    QPointF,
    QVariantAnimation,
    Signal,
)

from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.scale import MPP_AT_1X
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.canvas.camera import Camera

CLOSEST_DOWNSAMPLE = 1 / 8
FIT_MARGIN = 0.015
CONTEXT_UM = 110
STEP_MS, FLIGHT_MS = 140, 380


class Navigator(QObject):
    moved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.camera = self._start = self._target = Camera()
        self._slide: Slide | None = None
        self.is_fitted = True
        self._flight = QVariantAnimation(self)
        self._flight.setStartValue(0.0)
        self._flight.setEndValue(1.0)
        self._flight.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._flight.valueChanged.connect(self._advance)

    @property
    def is_flying(self) -> bool:
        return self._flight.state() == QAbstractAnimation.State.Running

    @property
    def destination(self) -> Camera:
        """Where the camera will come to rest, which quick repeated steps build on."""
        return self._target if self.is_flying else self.camera

    @property
    def magnification(self) -> float | None:
        mpp = self._slide.mpp if self._slide else None
        return MPP_AT_1X / (mpp * self.camera.downsample) if mpp else None

    def set_slide(self, slide: Slide | None) -> None:
        self._slide = slide
        self.camera = replace(self.camera, angle=0, is_flipped=False)
        self.fit(duration_ms=0)

    def resize(self, width: float, height: float) -> None:
        self.camera = replace(self.destination, width=max(width, 1), height=max(height, 1))
        if self.is_fitted:
            self.fit(duration_ms=0)
        else:
            self.go(self.camera)

    def go(self, camera: Camera, duration_ms: int = 0) -> None:
        self._flight.stop()
        self.is_fitted = False
        self._start, self._target = self.camera, self._allowed(camera)
        if duration_ms:
            self._flight.setDuration(duration_ms)
            self._flight.start()
        else:
            self.camera = self._target
            self.moved.emit()

    def fit(self, duration_ms: int = FLIGHT_MS) -> None:
        self.go(self._whole_slide(), duration_ms)
        self.is_fitted = True

    def zoom(self, factor: float, anchor: QPointF | None = None, ms: int = STEP_MS) -> None:
        camera = self.destination
        anchor = QPointF(camera.width / 2, camera.height / 2) if anchor is None else anchor
        self.go(camera.zoomed(self._allowed_downsample(camera.downsample / factor), anchor), ms)

    def magnify(self, power: float) -> None:
        if self._slide and self._slide.mpp:
            downsample = MPP_AT_1X / (power * self._slide.mpp)
            self.go(replace(self.destination, downsample=downsample), FLIGHT_MS)

    def fly_to(self, region: Rect) -> None:
        """Frame a patch, a finding or an annotation, with enough around it to judge it by."""
        mpp = (self._slide.mpp if self._slide else None) or 0.5
        margin = max(0.15 * max(region.width, region.height), CONTEXT_UM / mpp)
        self.go(self.destination.showing(region.grown(margin)), FLIGHT_MS)

    def rotate(self, degrees: float, ms: int = STEP_MS) -> None:
        self.go(self.destination.rotated(degrees), ms)

    def flip(self) -> None:
        self.go(self.destination.flipped())

    def set_upright(self) -> None:
        self.go(replace(self.destination, angle=0, is_flipped=False))

    def _whole_slide(self) -> Camera:
        if self._slide is None:
            return self.camera
        bounds = self._slide.bounds
        return self.camera.showing(bounds.grown(FIT_MARGIN * min(bounds.width, bounds.height)))

    def _allowed_downsample(self, downsample: float) -> float:
        return max(min(downsample, 2 * self._whole_slide().downsample), CLOSEST_DOWNSAMPLE)

    def _allowed(self, camera: Camera) -> Camera:
        if self._slide is None:
            return camera
        bounds = self._slide.bounds
        return replace(
            camera,
            x=min(max(camera.x, bounds.x), bounds.right),
            y=min(max(camera.y, bounds.y), bounds.bottom),
            downsample=self._allowed_downsample(camera.downsample),
        )

    def _advance(self, share: float) -> None:
        if self.is_flying:
            self.camera = self._start.towards(self._target, share) if share < 1 else self._target
            self.moved.emit()
