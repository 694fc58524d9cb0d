"""Import a checkpoint, asking only for what its file does not say."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from mil_viewer.catalog.library import path_for_new
from mil_viewer.catalog.published import DEFAULT_ENCODER, ENCODERS
from mil_viewer.errors import ModelError
from mil_viewer.ui.models.job import JobStrip
from mil_viewer.ui.widgets import button, column, combo, label, paragraph, row

FILES_ONLY = "Not listed: run on feature files only"
SIZES = {"Resized to 224 pixels": 224, "256 pixels, as in CLAM before April 2024": 256}


class ImportDialog(QDialog):
    imported = Signal(Path)

    def __init__(self, source: Path, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import a checkpoint")
        self.setMinimumWidth(560)
        self._source = source.absolute()
        self.found, self.job = paragraph(source.name, "heading"), JobStrip()
        self.classes: list[QLineEdit] = []
        self.encoder, self.input_size = combo("Encoder"), combo("Input", SIZES)
        self.patch_um = QLineEdit(placeholderText="128 for 256 pixels at 20×; 64 at 40×")
        self.name = QLineEdit(source.stem)
        self.tissue = QLineEdit(placeholderText="Such as “Subtype of H&E lung carcinoma”")
        self._form, self._hint = QFormLayout(), paragraph(role="small")
        self.start = button("Import", self._start, "primary")
        self.start.setDefault(True)
        buttons = row(self._hint, button("Close", self.reject), self.start)
        buttons.setStretch(0, 1)
        layout = column(self.found, self._form, self.job, None, buttons, spacing=14)
        layout.setContentsMargins(18, 18, 18, 14)
        self.setLayout(layout)
        self._fields = {
            "Encoder": self.encoder,
            "Patch side, in µm": self.patch_um,
            "Given to the encoder": self.input_size,
            "Model name": self.name,
            "Intended for": self.tissue,
        }
        for field in self._fields.values():
            field.setParent(self)
            field.hide()
        for signal in (self.patch_um.textChanged, self.name.textChanged, self.job.changed):
            signal.connect(self._check)
        self.encoder.currentIndexChanged.connect(self._check)
        self.job.process.reported.connect(self._lay_out)
        self.finished.connect(self.job.process.shut_down)
        self.job.run("Reading the file", ["import", "--dry-run", str(self._source)], lambda: None)

    def _lay_out(self, event: dict[str, Any]) -> None:
        if event["event"] != "found" or self.classes:
            return
        self.found.setText(f"{self._source.name}\n{event['text']}")
        is_lone = event["outputs"] == 1
        titles = ["Class when low", "Class when high"] if is_lone else []
        for title in titles or [f"Class {index}" for index in range(event["outputs"])]:
            self.classes.append(field := QLineEdit(placeholderText="As numbered in training"))
            field.textChanged.connect(self._check)
            self._form.addRow(label(title, "muted"), field)
        fitting = [name for name, each in ENCODERS.items() if each.width == event["width"]]
        self.encoder.addItems([*fitting, FILES_ONLY])
        # Several encoders share a width, and a guess would pass for a fact.
        self.encoder.setPlaceholderText("What made the features it was trained on?")
        self.encoder.setCurrentIndex(-1 if fitting else 0)
        for title, widget in self._fields.items():
            self._form.addRow(label(title, "muted"), widget)
            widget.show()
        self.classes[0].setFocus()
        self._check()

    def _arguments(self) -> tuple[Path, list[str]]:
        classes = [field.text().strip() for field in self.classes]
        if not all(classes) or any("," in name for name in classes):
            raise ModelError("Name each class, without commas.")
        if not (encoder := self.encoder.currentText()):
            raise ModelError("Choose its encoder.")
        out, side = path_for_new(self.name.text().strip()), self.patch_um.text().replace(",", ".")
        chosen = {"out": out, "classes": ",".join(classes), "tissue": self.tissue.text().strip()}
        if encoder == FILES_ONLY:
            chosen["encoder"] = "none"
        elif side.strip().replace(".", "", 1).isdecimal() and 1 <= float(side) <= 10_000:
            pixels = SIZES[self.input_size.currentText()] if encoder == DEFAULT_ENCODER else None
            chosen |= {"encoder": encoder, "patch-um": float(side), "patch-px": pixels}
        else:
            raise ModelError("Give the side of its patches, as a number.")
        options = (f"--{name}={value}" for name, value in chosen.items() if value)
        return out, ["import", "--no-download", *options, str(self._source)]

    def _check(self) -> None:
        self.start.setEnabled(False)
        if not self.classes:
            return
        if self._form.rowCount() > len(self.classes) + 2:
            encoder = self.encoder.currentText()
            self._form.setRowVisible(self.patch_um, encoder != FILES_ONLY)
            self._form.setRowVisible(self.input_size, encoder == DEFAULT_ENCODER)
        try:
            self._arguments()
        except ModelError as error:
            self._hint.setText(str(error))
        else:
            self._hint.clear()
            self.start.setEnabled(not self.job.process.is_running)

    def _start(self) -> None:
        out, arguments = self._arguments()

        def done() -> None:
            self.imported.emit(out)
            self.accept()

        self.job.run("Importing", arguments, done)
