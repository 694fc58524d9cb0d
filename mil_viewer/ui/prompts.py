"""The commands that ask the user something first."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mil_viewer.catalog.library import CHECKPOINT_SUFFIXES, MODEL_SUFFIX
from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.demo.slides import demo_slide
from mil_viewer.errors import MilViewerError
from mil_viewer.review.exchange import ANNOTATION_SUFFIXES
from mil_viewer.review.shapes import Shape
from mil_viewer.slide.formats import SLIDE_SUFFIXES
from mil_viewer.store.settings import load_settings
from mil_viewer.ui.compare import Mode
from mil_viewer.ui.dialogs.display import DisplayDialog
from mil_viewer.ui.dialogs.export import ExportDialog
from mil_viewer.ui.dialogs.files import ask_folder, ask_open_path, present
from mil_viewer.ui.dialogs.palette import Palette
from mil_viewer.ui.dialogs.properties import properties_sheet
from mil_viewer.ui.dialogs.scale import ScaleDialog
from mil_viewer.ui.dialogs.sheets import model_card_sheet, shortcuts_sheet
from mil_viewer.ui.dialogs.text import ask_text

if TYPE_CHECKING:
    from mil_viewer.ui.models.manager import ModelManager
    from mil_viewer.ui.training.dialog import TrainingDialog
    from mil_viewer.ui.window import MainWindow


class Prompts:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.manager: ModelManager | None = None
        self.training: TrainingDialog | None = None

    def open_slide(self) -> None:
        self._ask_slide("Open a slide", self._window.slides.open)

    def _ask_slide(self, title: str, chosen: Callable[[Path], None]) -> None:
        slides = self._window.slides
        file_type = f"Slides ({' '.join(f'*{suffix}' for suffix in SLIDE_SUFFIXES)})"
        folder = slides.slide.path.parent if slides.slide else None
        ask_open_path(self._window, title, file_type, chosen, folder)

    def open_folder(self) -> None:
        ask_folder(self._window, "Open a folder of slides", self._window.worklist.open)

    def open_any(self, path: Path) -> None:
        """Do what a dropped file or folder calls for."""
        if path.is_dir():
            self._window.worklist.open(path)
        elif path.suffix.lower() in ANNOTATION_SUFFIXES:
            self._window.files.import_annotations(path)
        elif path.suffix.lower() == MODEL_SUFFIX:
            self.use_model(path)
        elif path.suffix.lower() in CHECKPOINT_SUFFIXES:
            self.manage_models().import_checkpoint(path)
        else:
            self._window.slides.open(path)

    def compare_slide(self) -> None:
        self._ask_slide("Compare with", partial(self._window.area.set_mode, Mode.SPLIT))

    def recent_slides(self) -> dict[str, Callable[[], object]]:
        return {name: partial(self.open_any, Path(name)) for name in load_settings().recent_slides}

    def bookmarks(self) -> dict[str, Callable[[], object]]:
        place = self._window.place
        visits = {name: partial(place.go_to, mark) for name, mark in place.bookmarks.items()}
        return {**visits, **{f"Remove “{n}”": partial(place.remove_bookmark, n) for n in visits}}

    def add_bookmark(self) -> None:
        place = self._window.place
        name = next(f"View {n}" for n in itertools.count(1) if f"View {n}" not in place.bookmarks)
        ask_text(self._window, "Bookmark this view", "Name", name, place.add_bookmark)

    def name_reader(self) -> None:
        desk = self._window.desk
        ask_text(
            self._window,
            "Reader",
            "Your name, which signs your verdicts",
            desk.reader,
            lambda name: desk.set(reader=name),
        )

    def write_text(self, shape: Shape) -> None:
        ask_text(
            self._window,
            "Text",
            "Text to show there",
            "",
            lambda text: self._window.editor.add(replace(shape, name=text)),
        )

    def write_note(self) -> None:
        self._window.docks.bring_forward("Review")
        self._window.review.verdict.note.setFocus()

    def adjust_display(self) -> None:
        present(DisplayDialog(self._window.overlays, self._window.view.navigator, self._window))

    def show_properties(self) -> None:
        if self._window.slides.slide is not None:
            present(properties_sheet(self._window.slides.slide, self._window))

    def find_command(self) -> None:
        present(Palette(self._window.menus.actions, self._window))

    def open_demo(self) -> None:
        self._window.slides.open_made("the demo slide", demo_slide)

    def open_model(self) -> None:
        ask_open_path(self._window, "Open a model", f"Models (*{MODEL_SUFFIX})", self.use_model)

    def use_model(self, path: Path) -> None:
        try:
            self._window.analysis.choose_model(path)
        except MilViewerError as error:
            self._window.banner.show_problem(str(error))

    def manage_models(self) -> "ModelManager":
        window = self._window
        if self.manager is None:
            from mil_viewer.ui.models.manager import ModelManager

            self.manager = ModelManager(window.analysis, self.use_model, window)
            self.manager.changed.connect(window.model_chooser.refresh)
        self.manager.read_again(window.analysis.model_path)
        self.manager.show()
        self.manager.raise_()
        return self.manager

    def ask_checkpoint(self) -> None:
        self.manage_models().ask_checkpoint()

    def toggle_features(self) -> None:
        window = self._window

        def search(folder: Path) -> None:
            exporter = window.exporter
            exporter.background.run(
                partial(FeatureFolder, folder), window.desk.use_features, exporter.fail
            )

        if window.desk.features is not None:
            window.desk.use_features(None)
        else:
            ask_folder(window, "Choose the folder of feature files", search)

    def shut_down(self) -> None:
        for dialog in (self.training, self.manager):
            if dialog is not None:
                dialog.shut_down()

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
            dialog.accepted.connect(window.slides.read_review_again)
            present(dialog)

    def export(self) -> None:
        present(ExportDialog(self._window.exporter, self._window))

    def show_card(self) -> None:
        present(model_card_sheet(self._window.analysis.card, self._window))

    def show_shortcuts(self) -> None:
        present(shortcuts_sheet(self._window.menus.help(), self._window))
