"""Which patch lies where: the one transform behind heatmaps, findings, hover and clicks."""

import math
from dataclasses import dataclass

import numpy as np

from mil_viewer.arrays import Ints
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches


@dataclass(frozen=True)
class PatchMap:
    indices: Ints
    """(rows, columns) of patch indices, with -1 where there is none and all round the edge."""
    extent: Rect

    @classmethod
    def of(cls, patches: Patches) -> "PatchMap":
        extent = patches.extent().grown(patches.size)
        column, row = ((patches.coords - (int(extent.x), int(extent.y))) // patches.size).T
        indices = np.full((row.max() + 2, column.max() + 2), -1, np.int32)
        indices[row, column] = np.arange(len(patches))
        return cls(indices, extent)

    def patch_at(self, x_level0: float, y_level0: float) -> int | None:
        rows, columns = self.indices.shape
        pitch = self.extent.width / columns
        column = math.floor((x_level0 - self.extent.x) / pitch)
        row = math.floor((y_level0 - self.extent.y) / pitch)
        if 0 <= row < rows and 0 <= column < columns and self.indices[row, column] >= 0:
            return int(self.indices[row, column])
        return None
