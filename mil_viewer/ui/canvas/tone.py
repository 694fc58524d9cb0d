"""Brightness, contrast and gamma, for the eye only: the model never sees them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PySide6.QtGui import QImage

from mil_viewer.arrays import Pixels
from mil_viewer.store.memory_cache import MemoryCache
from mil_viewer.ui.canvas.images import bgra_of

CACHE_BYTES = 96 << 20


@dataclass(frozen=True)
class Tone:
    """Each runs from -1 to 1, and 0 changes nothing."""

    brightness: float = 0
    contrast: float = 0
    gamma: float = 0

    @property
    def is_neutral(self) -> bool:
        return not (self.brightness or self.contrast or self.gamma)

    def applied_to(self, image: QImage) -> QImage:
        if self.is_neutral:
            return image
        toned = self._toned.get(image.cacheKey())
        if toned is None:
            toned = QImage(image.size(), image.format())
            cv2.LUT(
                bgra_of(image, image.constBits()), self._table, dst=bgra_of(toned, toned.bits())
            )
            self._toned.put(image.cacheKey(), toned, toned.sizeInBytes())
        return toned

    @cached_property
    def _toned(self) -> MemoryCache[int, QImage]:
        return MemoryCache(CACHE_BYTES)

    @cached_property
    def _table(self) -> Pixels:
        level = np.linspace(0, 1, 256) ** 3.0**-self.gamma
        level = ((level - 0.5) * 3.0**self.contrast + 0.5 + self.brightness / 2).clip(0, 1)
        channels = np.column_stack([level, level, level, np.ones(256)])
        return np.asarray(np.rint(255 * channels), np.uint8).reshape(256, 1, 4)
