"""Which patch lies where: the one transform behind heatmaps, findings, hover and clicks."""

import math
from dataclasses import dataclass

import numpy as np

from mil_viewer.arrays import Ints
from mil_viewer.errors import MilViewerError
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches

MOST_STEPS = 12
WANTED_CELLS, MAX_CELLS = 2_000_000, 100_000_000


@dataclass(frozen=True)
class PatchMap:
    indices: Ints
    """(rows, columns) of patch indices, with -1 where there is none and all round the edge."""
    extent: Rect
    steps: int = 1
    """Cells along a patch's side: one on a lattice, and more for patches that are off it."""

    @classmethod
    def of(cls, patches: Patches) -> "PatchMap":
        around, size = patches.extent().grown(patches.size), patches.size
        offsets = patches.coords - (int(around.x), int(around.y))
        cells = around.width * around.height / size**2
        if cells > MAX_CELLS:
            raise MilViewerError("The patches lie too far apart to be those of one slide.")
        # Overlapping patches lie on a finer lattice. Others are drawn on the finest that fits.
        steps = size // int(np.gcd.reduce(offsets.ravel(), initial=size))
        if steps > MOST_STEPS:
            steps = min(max(int(math.sqrt(WANTED_CELLS / cells)), 2), MOST_STEPS)
        shape = (round(around.height * steps / size), round(around.width * steps / size))
        extent = Rect(around.x, around.y, shape[1] * size / steps, shape[0] * size / steps)
        return cls(cover(Patches(offsets, size), steps, shape), extent, steps)

    def patch_at(self, x_level0: float, y_level0: float) -> int | None:
        rows, columns = self.indices.shape
        pitch = self.extent.width / columns
        column = math.floor((x_level0 - self.extent.x) / pitch)
        row = math.floor((y_level0 - self.extent.y) / pitch)
        if 0 <= row < rows and 0 <= column < columns and self.indices[row, column] >= 0:
            return int(self.indices[row, column])
        return None


def cover(patches: Patches, steps: int, shape: tuple[int, int]) -> Ints:
    """Return the patch over each cell from (0, 0), or -1. Of several, the nearest wins."""
    column, row = np.floor(patches.coords * steps / patches.size + 0.5).astype(np.intp).T
    indices = np.full((shape[0] + steps + 1, shape[1] + steps + 1), -1, np.int32)
    within, numbers = np.indices((steps, steps)).reshape(2, -1).T, np.arange(len(patches))
    for down, across in within[np.argsort(-np.hypot(*(within - (steps - 1) / 2).T), kind="stable")]:
        indices[row + down, column + across] = numbers
    return np.ascontiguousarray(indices[: shape[0], : shape[1]])
