"""The commands that ask the user something first."""

from pathlib import Path
from typing import TYPE_CHECKING

from mil_viewer.catalog.library import MODEL_SUFFIX
from mil_viewer.demo.slides import demo_slide
from mil_viewer.errors import MilViewerError
from mil_viewer.slide.formats import SLIDE_SUFFIXES
from mil_viewer.ui.dialogs.export import ExportDialog
from mil_viewer.ui.dialogs.files import ask_open_path, present
from mil_viewer.ui.dialogs.scale import ScaleDialog
from mil_viewer.ui.dialogs.sheets import model_card_sheet, shortcuts_sheet

if TYPE_CHECKING:
    from mil_viewer.ui.training.dialog import TrainingDialog
    from mil_viewer.ui.window import MainWindow


class Prompts:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.training: TrainingDialog | None = None

    def open_slide(self) -> None:
        slides = self._window.slides
        file_type = f"Slides ({' '.join(f'*{suffix}' for suffix in SLIDE_SUFFIXES)})"
        folder = slides.slide.path.parent if slides.slide else None
        ask_open_path(self._window, "Open a slide", file_type, slides.open, folder)

    def open_demo(self) -> None:
        self._window.slides.open_made("the demo slide", demo_slide)

    def open_model(self) -> None:
        ask_open_path(self._window, "Open a model", f"Models (*{MODEL_SUFFIX})", self.use_model)

    def use_model(self, path: Path) -> None:
        try:
            self._window.analysis.choose_model(path)
        except MilViewerError as error:
            self._window.banner.show_problem(str(error))

    def train(self) -> None:
        if self.training is None:
            from mil_viewer.ui.training.dialog import TrainingDialog  # Slow to load, and rare.

            self.training = TrainingDialog(self._window)
            self.training.trained.connect(self.use_model)
            self.training.progress.slide_chosen.connect(self._window.slides.open)
        self.training.show()
        self.training.raise_()

    def set_scale(self) -> None:
        window = self._window
        if window.slides.slide is not None:
            dialog = ScaleDialog(window.slides.slide, window)
            dialog.accepted.connect(window.analysis.restart)
            dialog.accepted.connect(window.view.navigator.moved)
            present(dialog)

    def export(self) -> None:
        present(ExportDialog(self._window.exporter, self._window))

    def show_card(self) -> None:
        present(model_card_sheet(self._window.analysis.card, self._window))

    def show_shortcuts(self) -> None:
        present(shortcuts_sheet(self._window.menus.help(), self._window))
