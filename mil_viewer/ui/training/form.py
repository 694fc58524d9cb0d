"""Choose the slides, the table and the method."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QBoxLayout, QComboBox, QFormLayout, QLineEdit, QWidget

from mil_viewer.catalog.library import MODEL_SUFFIX, path_for_new
from mil_viewer.catalog.methods import ADAPTATIONS, METHODS, RECIPES, check_choices
from mil_viewer.catalog.published import ENCODERS
from mil_viewer.cohort.columns import ColumnChoices
from mil_viewer.cohort.study import Source, Study
from mil_viewer.errors import MilViewerError
from mil_viewer.store.folders import models_folder
from mil_viewer.store.settings import load_settings, update_settings
from mil_viewer.ui.dialogs.files import ask_folder, ask_open_path
from mil_viewer.ui.training.preview import Preview, study_page, try_out
from mil_viewer.ui.widgets import (
    button,
    column,
    combo,
    label,
    paragraph,
    row,
    say,
    scrolling,
    show_choices,
)
from mil_viewer.ui.workers.background import Background

AUTOMATIC = "Find by its name"
NONE = "None"
METHOD_NAMES = {f"{each.title} ({name})": name for name, each in METHODS.items()}
RECIPE_NAMES = {NONE: "", **{each.title: name for name, each in RECIPES.items()}}
ADAPTATION_NAMES = {"Leave it as it is": "", **{title: name for name, title in ADAPTATIONS.items()}}
PATCH_CHOICES = {
    "Plain grid": [],
    "Overlapping by half": ["--overlap=0.5"],
    "Two scales": ["--context=4"],
    "Stains normalised": ["--macenko"],
    "Two scales, stains normalised": ["--context=4", "--macenko"],
}
TYPING_MS = 250


class TrainingForm(QWidget):
    checked = Signal()

    def __init__(self, background: Background) -> None:
        super().__init__()
        self.study: Study | None = None
        self._background, self._generation = background, 0
        self.folder = QLineEdit(placeholderText="Searched with its subfolders")
        self.table = QLineEdit(placeholderText="CSV, TSV or Excel, with a row a slide or patient")
        self.holds = combo("The folder holds", ("Slides", "Features"))
        self.label_column, self.slide_column = (combo(n, [AUTOMATIC]) for n in ("Label", "Slide"))
        self.encoder = combo("Encoder", (*ENCODERS, "lymph-node"))
        self.encoder.setEditable(True)
        self.encoder.setToolTip("Or any timm or Hugging Face name, or a folder")
        self.method, self.recipe = combo("Method", METHOD_NAMES), combo("Recipe", RECIPE_NAMES)
        self.adapt, self.patches = combo("Adapt", ADAPTATION_NAMES), combo("Patches", PATCH_CHOICES)
        self.time_column, self.event_column = (combo(n, [NONE]) for n in ("Time", "Event"))
        self.method.setMaxVisibleItems(len(METHODS))
        self.name = QLineEdit(placeholderText="As it will appear in the list of models")
        self.tissue = QLineEdit(placeholderText="Such as “Metastasis in H&E lymph nodes”")
        self.problem = paragraph(role="notice")
        self.summary = scrolling(QWidget())
        self.setLayout(column(self._fields(), self.problem, self.summary, spacing=12))
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._typing.timeout.connect(self._preview)
        for field in (self.folder, self.table):
            field.textChanged.connect(self._invalidate)
        for choice in (
            self.holds,
            self.label_column,
            self.slide_column,
            self.time_column,
            self.event_column,
        ):
            choice.currentIndexChanged.connect(self._invalidate)
        self.name.textChanged.connect(self.checked)
        for choice in (self.method, self.recipe):
            choice.currentIndexChanged.connect(self.checked)
        self._restore()

    @property
    def out(self) -> Path:
        return models_folder() / f"{self.name.text().strip()}{MODEL_SUFFIX}"

    @property
    def missing(self) -> str:
        """What stands between the form and a run, if anything."""
        if self.study is None:
            return "Choose a folder and a table that match."
        try:
            recipes = list(filter(None, [RECIPE_NAMES[self.recipe.currentText()]]))
            method = METHOD_NAMES[self.method.currentText()]
            has_negative = self.study.negative_class
            check_choices(method, recipes, len(self.study.outputs), bool(has_negative))
            path_for_new(self.name.text().strip())
        except MilViewerError as error:
            return str(error)
        return ""

    def submit(self) -> list[str]:
        """Return the command's arguments, and keep the form so that a later session can resume."""
        update_settings(training_form={name: _text(each) for name, each in self._inputs().items()})
        source = self._source()
        chosen = {
            "out": self.out,
            "slides": source.slides,
            "features": source.features,
            "label-column": source.columns.label,
            "slide-column": source.columns.slide,
            "encoder": self.encoder.currentText().strip() if source.slides else None,
            "time-column": source.columns.time,
            "event-column": source.columns.event,
            "method": METHOD_NAMES[self.method.currentText()],
            "recipe": RECIPE_NAMES[self.recipe.currentText()],
            "adapt": ADAPTATION_NAMES[self.adapt.currentText()] if source.slides else None,
            "tissue": self.tissue.text().strip(),
        }
        return [
            *(f"--{name}={value}" for name, value in chosen.items() if value),
            *(PATCH_CHOICES[self.patches.currentText()] if source.slides else ()),
            str(source.table),
        ]

    def _fields(self) -> QFormLayout:
        types = "Tables (*.csv *.tsv *.txt *.xlsx)"
        folder = partial(
            ask_folder, self, "Choose the slides", lambda p: self.folder.setText(str(p))
        )
        labels = partial(
            ask_open_path, self, "Choose the labels", types, lambda p: self.table.setText(str(p))
        )
        self.holds.setFixedWidth(100)
        form = QFormLayout()
        for title, field in (
            ("Folder", row(self.folder, self.holds, button("Choose…", folder))),
            ("Table", row(self.table, button("Choose…", labels))),
            ("Label column", _pair(self.label_column, "Slide column", self.slide_column)),
            ("Or survival time", _pair(self.time_column, "Event column", self.event_column)),
            ("Encoder", _pair(self.encoder, "Adapt it", self.adapt)),
            ("Method", _pair(self.method, "Recipe", self.recipe)),
            ("Patches", row(self.patches)),
            ("Model name", row(self.name)),
            ("Intended for", row(self.tissue)),
        ):
            form.addRow(label(title, "muted"), field)
        return form

    def _inputs(self) -> dict[str, QLineEdit | QComboBox]:
        return {n: w for n, w in vars(self).items() if isinstance(w, QLineEdit | QComboBox)}

    def _restore(self) -> None:
        kept = load_settings().training_form
        for name, widget in self._inputs().items():
            if isinstance(widget, QLineEdit):
                widget.setText(kept.get(name, ""))
            elif name in kept:
                if widget.findText(kept[name]) < 0 and name.endswith(("_column", "encoder")):
                    widget.addItem(kept[name])
                widget.setCurrentText(kept[name])

    def _source(self) -> Source:
        folder, path = (
            Path(f.text().strip()).expanduser().absolute() for f in (self.folder, self.table)
        )
        slide, labelled, time, event = (
            box.currentText() if box.currentIndex() > 0 else None
            for box in (self.slide_column, self.label_column, self.time_column, self.event_column)
        )
        slides, features = (None, folder) if self.holds.currentIndex() else (folder, None)
        return Source(
            path,
            slides,
            features,
            ColumnChoices(slide=slide, label=labelled, time=time, event=event),
        )

    def _invalidate(self) -> None:
        self.study, self._generation = None, self._generation + 1
        for box in (self.encoder, self.adapt, self.patches):
            box.setEnabled(self.holds.currentIndex() == 0)
        self._typing.start()
        self.checked.emit()

    def _preview(self) -> None:
        if self.folder.text().strip() and self.table.text().strip():
            work = partial(try_out, self._source())
            self._background.run(work, partial(self._show, self._generation))

    def _show(self, generation: int, preview: Preview) -> None:
        if generation != self._generation:
            return
        names, outcome = preview
        for box in (self.label_column, self.slide_column, self.time_column, self.event_column):
            choices = list(
                dict.fromkeys([box.itemText(0), *filter(None, names), box.currentText()])
            )
            show_choices(box, choices, choices.index(box.currentText()))
        self.study, problem = (None, outcome) if isinstance(outcome, str) else (outcome, "")
        say(self.problem, re.sub(r"with --(slide|label)-column.*", "above.", problem))
        self.summary.setWidget(study_page(self.study) if self.study else QWidget())
        self.checked.emit()


def _pair(first: QWidget, title: str, second: QWidget) -> QBoxLayout:
    between = label(title, "muted")
    between.setFixedWidth(84)
    pair = row(first, between, second)
    for place in (0, 2):
        pair.setStretch(place, 1)
    return pair


def _text(widget: QLineEdit | QComboBox) -> str:
    return widget.text() if isinstance(widget, QLineEdit) else widget.currentText()
