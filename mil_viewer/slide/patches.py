"""Where a slide's patches lie."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mil_viewer.arrays import Ints, Mask
from mil_viewer.slide.geometry import Rect


@dataclass(frozen=True)
class Patches:
    coords: Ints
    """(N, 2) level-0 x and y of each top-left corner."""
    size: int
    """Level-0 pixels along one side."""
    unit: Literal["level0", "um", "none"] = "level0"
    """Another tool's file, without its slide, may give µm instead or nothing at all."""

    @classmethod
    def unplaced(cls, count: int) -> "Patches":
        """Return stand-ins for patches whose places are not known. No two are neighbours."""
        rows, columns = np.divmod(np.arange(count), int(count**0.5) + 1)
        return cls(2 * np.column_stack([columns, rows]), 1, "none")

    @classmethod
    def covering(cls, region: Rect, size: int) -> "Patches":
        """Return every cell of the lattice from (0, 0) that the region touches."""
        columns, rows = region.cells(size)
        cells = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
        return cls(cells.astype(np.int64) * size, size)

    def __len__(self) -> int:
        return len(self.coords)

    def __getitem__(self, chosen: Ints | Mask) -> "Patches":
        return replace(self, coords=self.coords[chosen])

    def rect(self, index: int) -> Rect:
        x, y = self.coords[index].tolist()
        return Rect(x, y, self.size, self.size)

    def extent(self) -> Rect:
        low, high = self.coords.min(axis=0), self.coords.max(axis=0) + self.size
        return Rect(*low.tolist(), *(high - low).tolist())

    def touching(self, region: Rect) -> Mask:
        x, y = self.coords.T
        across = (x < region.right) & (x + self.size > region.x)
        return np.asarray(across & (y < region.bottom) & (y + self.size > region.y))

    def keys(self) -> Ints:
        """Return one integer a patch, which sorts in row-major order."""
        x, y = self.coords.astype(np.int64).T
        return np.asarray((y << 32) + x)
