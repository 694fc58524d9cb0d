"""Export the window's view, off the GUI thread."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication, QImage

from mil_viewer.errors import describe
from mil_viewer.explain.ranking import describe_ranking
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.export.picture_file import check_destination, save_picture
from mil_viewer.ui.export.snapshot import Snapshot
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.workers.background import Background

DEFAULT_SHARPNESS = 2
"""Picture pixels along one pixel of the view."""


class Exporter(QObject):
    finished = Signal(str)
    failed = Signal(str)

    def __init__(
        self, slides: SlideState, overlays: OverlayState, navigator: Navigator, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._slides, self._overlays, self._navigator = slides, overlays, navigator
        self.background = Background(self, threads=1)

    def capture(self) -> Snapshot:
        slide, overlays = self._slides.slide, self._overlays
        assert slide is not None
        result = overlays.analysis.result
        ranked_by = overlays.rank_by, overlays.style.class_index, overlays.against
        ranking = describe_ranking(result, *ranked_by) if result else ""
        return Snapshot(
            slide,
            self._navigator.destination,
            overlays.overlay,
            result,
            slide.title(self._slides.desk.show_names),
            ranking,
        )

    def save(self, snapshot: Snapshot, width_px: int, path: Path) -> None:
        def work() -> str:
            check_destination(path, snapshot.slide)
            save_picture(snapshot.render(width_px), path)
            return f"Saved {path}"

        self.run(work)

    def run(self, work: Callable[[], str]) -> None:
        """The work returns what to say. Its slide stays open for it, even if the user moves on."""
        slide = self._slides.slide
        self.background.run(slide.kept_open(work) if slide else work, self.finished.emit, self.fail)

    def copy(self, snapshot: Snapshot, width_px: int) -> None:
        work = snapshot.slide.kept_open(lambda: snapshot.render(width_px))
        self.background.run(work, self._to_clipboard, self.fail)

    def copy_view(self) -> None:
        snapshot = self.capture()
        self.copy(snapshot, round(DEFAULT_SHARPNESS * snapshot.camera.width))

    def _to_clipboard(self, image: QImage) -> None:
        QGuiApplication.clipboard().setImage(image)
        self.finished.emit("Copied the view to the clipboard")

    def fail(self, error: BaseException) -> None:
        self.failed.emit(describe(error))
