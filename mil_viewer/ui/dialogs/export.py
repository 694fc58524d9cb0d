"""Preview the picture, choose its size, and save or copy it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QSpinBox, QWidget
from shiboken6 import isValid

from mil_viewer.ui.canvas.overlay import NO_SHAPES
from mil_viewer.ui.dialogs.files import ask_save_path
from mil_viewer.ui.export.exporter import DEFAULT_SHARPNESS, Exporter
from mil_viewer.ui.export.picture_file import PRINT_DPI
from mil_viewer.ui.export.snapshot import LEAST_LAYOUT_WIDTH, MAX_SIDE_PX, Snapshot
from mil_viewer.ui.widgets import button, column, label, row

PREVIEW = QSize(620, 420)
FILE_TYPES = {"PNG (*.png)": "png", "JPEG (*.jpg *.jpeg)": "jpg", "TIFF (*.tif *.tiff)": "tif"}


class ExportDialog(QDialog):
    def __init__(self, exporter: Exporter, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the view")
        self._exporter, self._captured = exporter, exporter.capture()
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(PREVIEW)
        self.with_heatmap = QCheckBox("Heatmap")
        self.with_numbers = QCheckBox("Numbered top patches")
        self.with_shapes = QCheckBox("Annotations and findings")
        overlay = self._captured.overlay
        for box, shown in (
            (self.with_heatmap, overlay.heatmap),
            (self.with_numbers, overlay.numbered),
            (self.with_shapes, overlay.findings.shapes or overlay.annotations.shapes),
        ):
            box.setChecked(bool(shown))
            box.setEnabled(bool(shown))
            box.toggled.connect(self._refresh_preview)
        self.width_px = QSpinBox(suffix=" px", singleStep=500)
        width, height = self._captured.size(MAX_SIDE_PX)
        self.width_px.setRange(LEAST_LAYOUT_WIDTH, width * width // max(width, height + 1))
        self.width_px.setValue(round(DEFAULT_SHARPNESS * self._captured.camera.width))
        self.width_px.valueChanged.connect(self._show_size)
        self._size = label(role="small")
        self.copy_button = button("Copy", self._copy)
        self.save_button = button("Save…", self._choose_file, "primary")
        layout = column(
            self.preview,
            row(self.with_heatmap, self.with_numbers, self.with_shapes, None, spacing=16),
            row(label("Width", "muted"), self.width_px, self._size, None),
            row(None, button("Cancel", self.reject), self.copy_button, self.save_button),
            spacing=12,
        )
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.save_button.setDefault(True)
        self._refresh_preview()

    def _snapshot(self) -> Snapshot:
        overlay = self._captured.overlay
        heatmap = overlay.heatmap if self.with_heatmap.isChecked() else None
        numbered = overlay.numbered if self.with_numbers.isChecked() else ()
        return replace(
            self._captured,
            overlay=replace(
                overlay,
                heatmap=heatmap,
                numbered=numbered,
                findings=overlay.findings if self.with_shapes.isChecked() else NO_SHAPES,
                annotations=overlay.annotations if self.with_shapes.isChecked() else NO_SHAPES,
            ),
        )

    def _show_size(self) -> None:
        width, height = self._snapshot().size(self.width_px.value())
        across = width / PRINT_DPI * 2.54
        self._size.setText(f"{width:,} × {height:,} px; {across:.0f} cm wide at {PRINT_DPI} dpi")

    def _refresh_preview(self) -> None:
        self._show_size()
        work = partial(self._snapshot().render, 2 * PREVIEW.width())
        self._exporter.background.run(work, self._show_preview)

    def _show_preview(self, image: QImage) -> None:
        if isValid(self):
            ratio = self.devicePixelRatioF()
            keep = Qt.AspectRatioMode.KeepAspectRatio
            small = image.scaled(PREVIEW * ratio, keep, Qt.TransformationMode.SmoothTransformation)
            small.setDevicePixelRatio(ratio)
            self.preview.setPixmap(QPixmap.fromImage(small))

    def _copy(self) -> None:
        self._exporter.copy(self._snapshot(), self.width_px.value())
        self.accept()

    def _choose_file(self) -> None:
        ask_save_path(self, "Save the view", "snapshot", FILE_TYPES, self._save)

    def _save(self, path: Path) -> None:
        self._exporter.save(self._snapshot(), self.width_px.value(), path)
        self.accept()
