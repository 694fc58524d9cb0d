"""The commands on a file that the user picks: each asks, then works in the background."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import Row, write_rows
from mil_viewer.review.exchange import ANNOTATION_SUFFIXES, read_annotations, write_annotations
from mil_viewer.review.saved import Review
from mil_viewer.review.shapes import Shape
from mil_viewer.review.sharing import export_reviews, import_reviews, new_shapes
from mil_viewer.ui.dialogs.export import FILE_TYPES
from mil_viewer.ui.dialogs.files import ask_folder, ask_open_path, ask_save_path
from mil_viewer.ui.export.figure import render_figure
from mil_viewer.ui.export.picture_file import check_destination, refuse_slide_files, save_picture
from mil_viewer.ui.export.report import Report
from mil_viewer.ui.worklist.items import label_rows, worklist_rows
from mil_viewer.wording import count

if TYPE_CHECKING:
    from mil_viewer.ui.window import MainWindow

ANNOTATION_TYPES = {"QuPath GeoJSON (*.geojson)": "geojson", "ASAP XML (*.xml)": "xml"}
HEATMAP_TYPES = {"OME-TIFF (*.ome.tif)": "ome.tif", "GeoJSON tiles (*.geojson)": "geojson"}


class FileCommands:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._exporter, self._desk = window, window.exporter, window.desk

    def figure(self) -> None:
        snapshot, style = self._exporter.capture(), self._window.overlays.style

        def write(path: Path) -> None:
            assert snapshot.result is not None
            check_destination(path, snapshot.slide)
            save_picture(render_figure(snapshot, snapshot.result, style), path)

        self._save_of_slide("figure", FILE_TYPES, write)

    def report(self) -> None:
        snapshot, review = self._exporter.capture(), self._window.slides.review.review
        assert snapshot.result is not None
        report = Report(
            snapshot.slide, snapshot.title, snapshot.result, Review(review.notes, review.shapes)
        )
        self._save_of_slide("report", {"PDF (*.pdf)": "pdf"}, report.write)

    def heatmaps(self) -> None:
        snapshot = self._exporter.capture()

        def write(path: Path) -> None:
            from mil_viewer.explain.heatmap_files import write_heatmaps

            assert snapshot.result is not None
            write_heatmaps(path, snapshot.result, snapshot.slide)

        self._save_of_slide("heatmaps", HEATMAP_TYPES, write)

    def export_annotations(self) -> None:
        shapes, bounds = self._window.slides.review.shapes, self._exporter.capture().slide.bounds
        self._save_of_slide(
            "annotations",
            ANNOTATION_TYPES,
            partial(write_annotations, shapes=shapes, bounds=bounds),
        )

    def ask_annotations(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in ANNOTATION_SUFFIXES)
        ask_open_path(
            self._window, "Import annotations", f"Annotations ({patterns})", self.import_annotations
        )

    def import_annotations(self, path: Path) -> None:
        slides, reader = self._window.slides, self._desk.reader
        if (slide := slides.slide) is None:
            self._exporter.failed.emit(f"Open the slide first, and then {path.name}.")
            return

        def done(shapes: list[Shape]) -> None:
            if slides.slide is slide:
                slides.review.put("import", shapes)
                self._window.docks.bring_forward("Annotations")
                self._exporter.finished.emit(f"Imported {count(len(shapes), 'annotation')}")

        present = slides.review.review.shapes

        def work() -> list[Shape]:
            read = read_annotations(path, slide.bounds)
            return new_shapes(present, (replace(s, reader=s.reader or reader) for s in read))

        self._exporter.background.run(work, done, self._exporter.fail)

    def worklist_table(self) -> None:
        self._save_rows("worklist", worklist_rows(self._window.worklist.items, self._desk))

    def label_table(self) -> None:
        self._save_rows("labels", label_rows(self._window.worklist.items, self._desk))

    def load_predictions(self) -> None:
        ask_folder(
            self._window,
            "Choose the folder that predict wrote",
            self._window.worklist.load_predictions,
        )

    def export_reviews(self) -> None:
        slide, items = self._window.slides.slide, self._window.worklist.items
        fingerprints = [i.survey.fingerprint for i in items if i.survey] + (
            [slide.fingerprint] if slide else []
        )

        def work(folder: Path) -> str:
            self._flush()
            return f"Exported {count(export_reviews(fingerprints, folder), 'review')} to {folder}"

        ask_folder(
            self._window,
            "Export the reviews into",
            lambda folder: self._exporter.run(partial(work, folder)),
        )

    def import_reviews(self) -> None:
        def work(folder: Path) -> int:
            self._flush()
            return import_reviews(folder)

        def done(number: int) -> None:
            self._window.worklist.read_again()
            self._window.slides.read_review_again()
            self._exporter.finished.emit(f"Imported {count(number, 'review')}")

        def start(folder: Path) -> None:
            self._exporter.background.run(partial(work, folder), done, self._exporter.fail)

        ask_folder(self._window, "Import the reviews in", start)

    def _flush(self) -> None:
        if not self._desk.writer.flush():
            raise MilViewerError("Some of your work is not saved yet.")

    def _save_rows(self, what: str, rows: list[Row]) -> None:
        if not rows:
            self._exporter.failed.emit("No slide in the worklist has your verdict yet.")
            return
        columns = list(dict.fromkeys(name for row in rows for name in row))
        self._save(
            what, what, {"CSV (*.csv)": "csv"}, partial(write_rows, columns=columns, rows=rows)
        )

    def _save_of_slide(
        self, what: str, types: Mapping[str, str], write: Callable[[Path], None]
    ) -> None:
        snapshot = self._exporter.capture()

        def checked(path: Path) -> None:
            refuse_slide_files(path, snapshot.slide)
            write(path)

        self._save(what, f"{snapshot.title.replace('.', ' ')} {what}", types, checked)

    def _save(
        self, what: str, stem: str, types: Mapping[str, str], write: Callable[[Path], None]
    ) -> None:
        def work(path: Path) -> str:
            write(path)
            return f"Saved {path}"

        ask_save_path(
            self._window,
            f"Save the {what}",
            stem,
            types,
            lambda path: self._exporter.run(partial(work, path)),
        )
