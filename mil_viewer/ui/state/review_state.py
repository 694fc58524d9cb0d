"""The open slide's review: shapes with undo, verdicts and bookmarks, all saved as they happen."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from mil_viewer.review.records import SlideVerdict
from mil_viewer.review.saved import Change, Review
from mil_viewer.review.shapes import Shape
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.state.desk import Desk


class ReviewState(QObject):
    shapes_changed = Signal()
    notes_changed = Signal()
    regions_changed = Signal()
    selection_changed = Signal()

    def __init__(self, desk: Desk, parent: QObject) -> None:
        super().__init__(parent)
        self.desk, self.review = desk, Review()
        self.history = QUndoStack(self)
        self._slide: Slide | None = None
        self._selected = ""
        self._hid_others = desk.blind
        desk.changed.connect(self._follow_notes)

    @property
    def is_blind(self) -> bool:
        return self.desk.hides_model(self.review.notes)

    @property
    def shapes(self) -> list[Shape]:
        """While blind, other readers' marks are hidden too: they may be the model's findings."""
        everyone = self.review.shapes.values()
        return (
            [s for s in everyone if s.reader == self.desk.reader] if self.is_blind else [*everyone]
        )

    @property
    def selected(self) -> Shape | None:
        return self.review.shapes.get(self._selected)

    @property
    def own_verdict(self) -> SlideVerdict | None:
        return self.review.notes.latest_verdicts.get(self.desk.reader)

    def follow(self, slide: Slide | None, review: Review) -> None:
        self._slide, self.review, self._selected = slide, review, ""
        self.history.clear()

    def announce(self) -> None:
        for signal in (self.notes_changed, self.shapes_changed, self.selection_changed):
            signal.emit()

    def select(self, shape: Shape | None) -> None:
        self._selected = shape.id if shape else ""
        self.selection_changed.emit()

    def put(self, title: str, shapes: Iterable[Shape]) -> None:
        """Add or replace shapes, as one step that can be undone."""
        self._push(title, {shape.id: shape for shape in shapes})

    def delete_selected(self) -> None:
        if self.selected is not None:
            self._push("delete", {self.selected.id: None})

    def commit(self, change: Change) -> None:
        if self._slide is None:
            return
        touched = (*change.shapes.values(), *map(self.review.shapes.get, change.shapes))
        alters_regions = any(shape is not None and shape.role for shape in touched)
        self.review.apply(change)
        self.desk.writer.submit(self._slide.fingerprint, change)
        if change.shapes:
            self.shapes_changed.emit()
            self.selection_changed.emit()
        else:
            self._follow_notes()
        if alters_regions:
            self._slide.regions = self.review.regions
            self.regions_changed.emit()

    def _push(self, title: str, after: Mapping[str, Shape | None]) -> None:
        before = {key: self.review.shapes.get(key) for key in after}
        self.history.push(_Edit(self, title, Change(before), Change(after)))

    def _follow_notes(self) -> None:
        self.notes_changed.emit()
        if self.desk.blind or self._hid_others:
            self._selected = ""
            self.shapes_changed.emit()
            self.selection_changed.emit()
        self._hid_others = self.desk.blind


class _Edit(QUndoCommand):
    def __init__(self, state: ReviewState, title: str, before: Change, after: Change) -> None:
        super().__init__(title)
        self._state, self._before, self._after = state, before, after

    def redo(self) -> None:
        self._state.commit(self._after)

    def undo(self) -> None:
        self._state.commit(self._before)
