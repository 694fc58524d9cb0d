"""Pictures of single patches, read in the background."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from mil_viewer.slide.geometry import Rect
from mil_viewer.store.memory_cache import MemoryCache
from mil_viewer.ui.canvas.images import patch_picture
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.workers.background import Background

CACHE_BYTES = 32 << 20
Key = tuple[str, Rect, int]


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, slides: SlideState, parent: QObject) -> None:
        super().__init__(parent)
        self._slides = slides
        self._cache: MemoryCache[Key, QPixmap] = MemoryCache(CACHE_BYTES)
        self._asked: set[Key] = set()
        self._background = Background(self, threads=1)

    def get(self, patch: Rect, side_px: int) -> QPixmap | None:
        """Return the picture if it is ready; otherwise `arrived` follows once it is."""
        if (slide := self._slides.slide) is None:
            return None
        key = slide.fingerprint, patch, side_px
        picture = self._cache.get(key)
        if picture is None and key not in self._asked:
            self._asked.add(key)
            self._background.run(
                partial(patch_picture, slide, patch, side_px),
                partial(self._keep, key),
                lambda _: self._asked.discard(key),
            )
        return picture

    def shut_down(self) -> None:
        self._background.shut_down()

    def _keep(self, key: Key, image: QImage) -> None:
        self._cache.put(key, QPixmap.fromImage(image), image.sizeInBytes())
        self._asked.discard(key)
        self.arrived.emit()
