"""The Annotations dock: the list of shapes, and what the model makes of the selected one."""

from dataclasses import replace

from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QColorDialog, QLineEdit, QWidget

from mil_viewer.explain.agreement import layer_agreement
from mil_viewer.review.measures import describe_size
from mil_viewer.review.shapes import Shape
from mil_viewer.slide.regions import box_of
from mil_viewer.ui.annotate.editor import Editor
from mil_viewer.ui.annotate.what_if import WhatIfPanel
from mil_viewer.ui.dialogs.files import present
from mil_viewer.ui.lists import LazyTable
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import button, column, combo, paragraph, row, say, show_choices


class AnnotationsPanel(QWidget):
    def __init__(self, overlays: OverlayState, editor: Editor) -> None:
        super().__init__()
        self._overlays, self._editor, self._slides = overlays, editor, overlays.analysis.slides
        self._review = self._slides.review
        self._shapes: list[Shape] = []
        self.table = LazyTable(
            "Annotations", {"Annotation": None, "Size": 84}, self._cells, self._swatch
        )
        self.table.chosen.connect(self._visit)
        self.hint, self.agreement = paragraph(role="small"), paragraph(role="small")
        self.agreement.setToolTip(
            "AUC and average precision: 1 means that the layer picks out just the annotated patches"
        )
        self.classes = combo("Class")
        self.classes.setEditable(True)
        self.classes.textActivated.connect(self._set_class)
        if (typed := self.classes.lineEdit()) is not None:
            typed.setPlaceholderText("Class")
            typed.editingFinished.connect(lambda: self._set_class(typed.text()))
        self.colour = button("Colour…", self._ask_colour)
        self.name = QLineEdit(placeholderText="Name or text")
        self.name.editingFinished.connect(self._rename)
        self._slides.leaving.connect(self._rename)
        self.delete = button("Delete", self._review.delete_selected)
        self.what_if = WhatIfPanel(overlays)
        choices, naming = row(self.classes, self.colour), row(self.name, self.delete)
        choices.setStretch(0, 1)
        layout = column(
            self.hint, self.table, self.agreement, choices, naming, self.what_if, spacing=6
        )
        layout.setStretchFactor(self.table, 1)
        self.setLayout(layout)
        self._review.shapes_changed.connect(self._follow_shapes)
        self._review.selection_changed.connect(self._follow_selection)
        overlays.ranking_changed.connect(self._show_agreement)
        self._follow_shapes()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_agreement()

    def _cells(self, place: int) -> tuple[str, str]:
        shape, slide = self._shapes[place], self._slides.slide
        role = f"{shape.role.capitalize()}d" if shape.role else ""
        title = (
            ": ".join(filter(None, (role, shape.class_name, shape.name))) or shape.kind.capitalize()
        )
        return title, describe_size(shape, slide.mpp if slide else None)

    def _swatch(self, place: int) -> QColor:
        return QColor(*self._shapes[place].shown_colour)

    def _visit(self, place: int) -> None:
        self._review.select(self._shapes[place])
        self._overlays.fly_requested.emit(box_of(self._shapes[place].geometry))

    def _edit(self, title: str, **changes: object) -> None:
        shape = self._review.selected
        if shape is not None and any(getattr(shape, k) != value for k, value in changes.items()):
            self._review.put(title, [replace(shape, **changes)])  # type: ignore[arg-type]

    def _set_class(self, name: str) -> None:
        """It becomes the class of the selected shape, and of those drawn next."""
        name, shape = name.strip(), self._review.selected
        self._editor.class_name = name
        if shape is not None and shape.class_name != name:
            self._edit("change the class", class_name=name, colour=self._editor.colour_of(name))

    def _rename(self) -> None:
        if self.name.isModified():
            self._edit("rename", name=self.name.text().strip())

    def _ask_colour(self) -> None:
        if (shape := self._review.selected) is None:
            return

        def recolour(chosen: QColor) -> None:
            """A class has one colour."""
            alike = [
                s for s in self._shapes if shape.class_name and s.class_name == shape.class_name
            ]
            colour = chosen.red(), chosen.green(), chosen.blue()
            self._review.put("recolour", [replace(s, colour=colour) for s in alike or [shape]])

        dialog = QColorDialog(QColor(*shape.shown_colour), self)
        dialog.colorSelected.connect(recolour)
        present(dialog)

    def _follow_shapes(self) -> None:
        self._shapes = self._review.shapes
        empty = "Draw with the tools above, or drop an annotation file on the window."
        say(self.hint, "" if self._shapes else empty)
        self._follow_selection()
        self._show_agreement()

    def _follow_selection(self) -> None:
        shape = self._review.selected
        place = self._shapes.index(shape) if shape is not None and shape in self._shapes else None
        self.table.show_rows(len(self._shapes), place, reveal=True)
        current = shape.class_name if shape else self._editor.class_name
        used = dict.fromkeys(each.class_name for each in self._shapes)
        names = list(dict.fromkeys(["", *self._overlays.analysis.card.classes, *used, current]))
        show_choices(self.classes, names, names.index(current))
        self.name.setText(shape.name if shape else "")
        for control in (self.colour, self.name, self.delete):
            control.setEnabled(shape is not None)

    def _show_agreement(self) -> None:
        overlays, result = self._overlays, self._overlays.analysis.result
        inside = overlays.annotated if self.isVisible() else None
        if result is None or inside is None or not result.is_complete:
            say(self.agreement, "")
            return
        found = layer_agreement(result, overlays.style.class_index, inside).items()
        lines = [f"{layer.capitalize()}: AUC {auc:.2f}, AP {ap:.2f}" for layer, (auc, ap) in found]
        title = f"Agreement with these, for {result.card.classes[overlays.style.class_index]}"
        say(self.agreement, "\n".join([title, *lines]) if lines else "")
