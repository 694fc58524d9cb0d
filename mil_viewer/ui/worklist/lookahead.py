"""Have the worklist's next slide read ahead, for the view that it will open in."""

from PySide6.QtCore import QTimer

from mil_viewer.ui.canvas.view import SlideView
from mil_viewer.ui.worklist.state import WorklistState

PAUSE_MS = 500
"""Until then, the open slide has the disk and the cores to itself."""


class Lookahead(QTimer):
    def __init__(self, worklist: WorklistState, view: SlideView) -> None:
        super().__init__(view, singleShot=True, interval=PAUSE_MS)
        self._worklist, self._view = worklist, view
        self.timeout.connect(self._fetch)
        for changed in (view.slides.changed, worklist.changed):
            changed.connect(self._soon)

    def _soon(self) -> None:
        if not self.isActive():
            self.start()

    def _fetch(self) -> None:
        view = self._view
        if view.slides.slide is not None and (item := self._worklist.following):
            camera = view.navigator.camera.in_device_pixels(view.devicePixelRatioF())
            view.slides.prefetcher.fetch(item.path, camera)
