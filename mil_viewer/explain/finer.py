"""A finer heatmap of one view, from overlapping patches that are no part of the slide's bag."""

from dataclasses import dataclass

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.layers import Layer
from mil_viewer.explain.pooling import attention_columns, explained, probabilities
from mil_viewer.explain.result import Result
from mil_viewer.explain.shapley import shapley_lines
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches

STEPS = 3
"""Positions along each side of a patch."""
MAX_PATCHES_IN_VIEW = 400


def overlapping_patches(result: Result, view: Rect) -> Patches | None:
    """Return the shifted patches that cover the view's tissue, or None if it shows too much."""
    size = result.patches.size
    if not 0 < np.count_nonzero(result.patches.touching(view)) <= MAX_PATCHES_IN_VIEW:
        return None
    around = result.patches[result.patches.touching(view.grown(size / 2))]
    shifts = np.rint((np.indices((STEPS, STEPS)).reshape(2, -1).T - STEPS // 2) * size / STEPS)
    # Another tool's patches may be off the lattice that the finer map is drawn on.
    corners = np.rint(np.rint(around.coords * STEPS / size) * size / STEPS)
    coords = (corners[:, None] + shifts).reshape(-1, 2)
    cells = np.unique(np.rint(coords[(coords >= 0).all(axis=1)] * STEPS / size), axis=0)
    shifted = Patches(np.rint(cells * size / STEPS).astype(np.int64), size)
    return shifted[np.argsort(shifted.keys())]


@dataclass(frozen=True)
class FinerMap:
    extent: Rect
    shape: tuple[int, int]
    cells: Ints
    """(N, 2) row and column of the cell at each overlapping patch's centre."""
    values: dict[Layer, Floats]
    """(N, C) for each measure that a patch has outside the bag, on the slide's own scales."""

    @classmethod
    def of(
        cls, result: Result, patches: Patches, logits: Floats | None, scores: Floats
    ) -> "FinerMap":
        size, pitch = patches.size, patches.size / STEPS
        cells = ((patches.coords + size / 2) // pitch).astype(int)
        low = cells.min(axis=0) // STEPS * STEPS
        columns, rows = (cells.max(axis=0) - low + 1).tolist()
        extent = Rect(low[0] * pitch, low[1] * pitch, columns * pitch, rows * pitch)
        values = {Layer.PROBABILITY: probabilities(result.card, scores)}
        if result.pooling == "attention":
            values |= _attended(result, logits, scores)
        return cls(extent, (rows, columns), (cells - low)[:, ::-1], values)

    def raster(self, layer: Layer, class_index: int) -> Floats:
        """Return each cell's mean over the patches that overlap it, and NaN off the tissue."""
        sums, counts = np.zeros((2, *self.shape))
        sums[*self.cells.T], counts[*self.cells.T] = self.values[layer][:, class_index], 1
        # A patch says most about its middle.
        window = np.array([1.0, 4.0, 1.0])
        total, weight = (cv2.sepFilter2D(each, -1, window, window) for each in (sums, counts))
        return np.asarray(np.where(counts > 0, total / np.maximum(weight, 1), np.nan))


def _attended(result: Result, logits: Floats | None, scores: Floats) -> dict[Layer, Floats]:
    """Give each patch the values that a member of the bag with its attention and scores has."""
    own, bag = (
        np.broadcast_to(attention_columns(each, len(table)), table.shape)
        for each, table in ((logits, scores), (result.attention_logits, result.scores))
    )
    shapley = np.empty(scores.shape)
    for index, bag_logits in enumerate(bag.T):
        slopes, intercepts = shapley_lines(bag_logits, result.scores[:, [index]].astype(np.float64))
        order = np.argsort(bag_logits)
        slope, intercept = (
            np.interp(own[:, index], bag_logits[order], each[order])
            for each in (slopes, intercepts[:, 0])
        )
        shapley[:, index] = slope * scores[:, index] + intercept
    top = bag.max(axis=0)
    attention = np.exp(own - top) / np.exp(bag - top).mean(axis=0)
    return {Layer.SHAPLEY: explained(result.card, shapley), Layer.ATTENTION: attention}
