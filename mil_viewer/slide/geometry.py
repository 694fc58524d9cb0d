"""Rectangles and pyramid levels, apart from any I/O."""

import math
from collections.abc import Sequence
from typing import NamedTuple

LEVEL_TOLERANCE = 1.01
"""Scanners report a downsample of 4 as 4.0001; without slack, a finer level would be read."""


class Rect(NamedTuple):
    """A rectangle in uncropped level-0 pixels."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def is_empty(self) -> bool:
        return not (self.width > 0 and self.height > 0)

    def intersection(self, other: "Rect") -> "Rect":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Rect(x, y, max(right - x, 0), max(bottom - y, 0))

    def grown(self, margin: float) -> "Rect":
        return Rect(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def cells(self, pitch: float) -> tuple[range, range]:
        """Return the columns and rows that this touches, on a lattice that starts at (0, 0)."""
        if self.is_empty:
            return range(0), range(0)
        return (
            range(math.floor(self.x / pitch), math.ceil(self.right / pitch)),
            range(math.floor(self.y / pitch), math.ceil(self.bottom / pitch)),
        )


class Level(NamedTuple):
    width: int
    height: int
    downsample: float


def levels_from_sizes(sizes: Sequence[tuple[int, int]]) -> tuple[Level, ...]:
    """Build levels from (width, height) pairs, with the downsample that OpenSlide would give."""
    width_level0, height_level0 = sizes[0]
    return tuple(Level(w, h, (width_level0 / w + height_level0 / h) / 2) for w, h in sizes)


def best_level(downsamples: Sequence[float], wanted: float) -> int:
    """Return the coarsest level that has at least the wanted detail."""
    fine_enough = [i for i, each in enumerate(downsamples) if each <= wanted * LEVEL_TOLERANCE]
    return max(fine_enough, default=0)
