"""The order in which patches are encoded: the user's view first, then evenly over the slide."""

import threading

import numpy as np

from mil_viewer.arrays import Ints, Mask
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches

CENTRE_FIRST_BLOCKS = 24
"""A view with more blocks than this fills in evenly, not from its centre."""


class Schedule:
    """Hands out square blocks of patches.

    A block is read in one piece and encoded as one batch. The grid alone decides what is in it, so
    the features do not depend on where the user looked.
    """

    def __init__(self, patches: Patches, wanted: Mask, block_side: int) -> None:
        pitch = patches.size * block_side
        indices = np.flatnonzero(wanted)
        cells = patches.coords[indices] // pitch
        spread_keys = _spread_keys(cells)
        order = np.argsort(spread_keys, kind="stable")
        starts = np.unique(spread_keys[order], return_index=True)[1]
        self._members = np.split(indices[order], starts[1:])
        self._blocks = Patches(cells[order[starts]] * pitch, pitch)
        self._waiting = np.ones(len(starts), bool)
        self._lock = threading.Lock()

    def take(self, focus: Rect | None) -> Ints | None:
        """Return the next block's patch indices, or None when all have been handed out."""
        with self._lock:
            if not self._waiting.any():
                return None
            block = self._in_view(focus) if focus else None
            block = int(self._waiting.argmax()) if block is None else block
            self._waiting[block] = False
            return self._members[block]

    def _in_view(self, focus: Rect) -> int | None:
        visible = self._blocks.touching(focus)
        candidates = np.flatnonzero(visible & self._waiting)
        if len(candidates) == 0:
            return None
        if visible.sum() > CENTRE_FIRST_BLOCKS:
            return int(candidates[0])
        offsets = self._blocks.coords[candidates] + self._blocks.size / 2 - focus.centre
        return int(candidates[np.hypot(*offsets.T).argmin()])


def _spread_keys(cells: Ints) -> Ints:
    """Return bit-reversed Morton codes: sorted by them, any first few cover the slide evenly."""
    x, y = cells.astype(np.int64).T
    keys = np.zeros(len(cells), np.int64)
    for bit in range(int(cells.max(initial=0)).bit_length()):
        keys = keys << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1
    return keys
