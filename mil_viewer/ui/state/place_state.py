"""The reader's way round a slide: the last position, bookmarks, and what was seen at high power."""

from dataclasses import asdict, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from mil_viewer.arrays import Mask
from mil_viewer.review.place import TRACE_CELLS, Place, load_place, save_place
from mil_viewer.review.records import Bookmark
from mil_viewer.review.saved import Change
from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.navigator import FLIGHT_MS, Navigator
from mil_viewer.ui.state.slide_state import SlideState

HIGH_POWER = 9.9
DWELL_MS, SAVE_MS = 300, 5000


class PlaceState(QObject):
    traced = Signal(object, object)
    """With the cells that have been seen, and the extent that they cover."""

    def __init__(self, slides: SlideState, navigator: Navigator, parent: QObject) -> None:
        super().__init__(parent)
        self._slides, self._navigator = slides, navigator
        self.seen: Mask = np.zeros((TRACE_CELLS, TRACE_CELLS), bool)
        # Tissue that only flew past has not been looked at.
        self._dwell = QTimer(self, singleShot=True, interval=DWELL_MS)
        self._dwell.timeout.connect(self._trace)
        self._saving = QTimer(self, singleShot=True, interval=SAVE_MS)
        self._saving.timeout.connect(self._save)
        navigator.moved.connect(self._dwell.start)
        navigator.moved.connect(self._saving.start)
        slides.leaving.connect(self._save)
        slides.changed.connect(self._restore)

    @property
    def bookmarks(self) -> dict[str, Bookmark]:
        return {} if self._slides.review.is_blind else self._slides.review.review.notes.bookmarks

    def add_bookmark(self, name: str) -> None:
        self._slides.review.commit(Change(bookmarks={name: self._here()}))

    def remove_bookmark(self, name: str) -> None:
        self._slides.review.commit(Change(bookmarks={name: None}))

    def go_to(self, bookmark: Bookmark, duration_ms: int = FLIGHT_MS) -> None:
        self._navigator.go(replace(self._navigator.camera, **bookmark.model_dump()), duration_ms)

    def _here(self) -> Bookmark:
        return Bookmark.model_validate(asdict(self._navigator.destination))

    def _extent(self) -> Rect:
        bounds = self._slides.slide.bounds if self._slides.slide else Rect(0, 0, 1, 1)
        return Rect(bounds.x, bounds.y, *[max(bounds.width, bounds.height)] * 2)

    def _trace(self) -> None:
        if (self._navigator.magnification or 0) >= HIGH_POWER:
            extent = self._extent()
            row, column = (np.indices(self.seen.shape) + 0.5) * extent.width / TRACE_CELLS
            self.seen = self.seen | self._navigator.camera.shows(extent.x + column, extent.y + row)
            self.traced.emit(self.seen, extent)

    def _save(self) -> None:
        if self._slides.slide is not None:
            camera = None if self._navigator.is_fitted else self._here()
            place = Place(camera=camera, seen=np.flatnonzero(self.seen).tolist())
            save_place(self._slides.slide.fingerprint, self._slides.desk.reader, place)

    def _restore(self) -> None:
        slide = self._slides.slide
        place = load_place(slide.fingerprint, self._slides.desk.reader) if slide else Place()
        self.seen = np.isin(np.arange(TRACE_CELLS**2), place.seen).reshape(self.seen.shape)
        self.traced.emit(self.seen, self._extent())
        if place.camera is not None:
            self.go_to(place.camera, duration_ms=0)
