"""Plain state for the painter: all that lies over the tissue."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from PySide6.QtGui import QImage

from mil_viewer.explain.heatmap import (
    Heatmap,
    HeatmapStyle,
    pseudo_bag_heatmap,
    result_heatmap,
    tissue_heatmap,
)
from mil_viewer.explain.layers import RANKABLE, Layer
from mil_viewer.explain.result import Result
from mil_viewer.explain.reviewed import ReviewedFindings
from mil_viewer.review.shapes import Colour, Kind, Shape
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.tissue import TissueMask
from mil_viewer.ui.canvas.images import to_qimage
from mil_viewer.ui.canvas.shape_layer import ShapeLayer
from mil_viewer.ui.canvas.tone import Tone

DEFAULT_OPACITY = 0.55
NUMBERED = 5
NEUTRAL, NO_SHAPES = Tone(), ShapeLayer([])
FINDING_COLOURS = {None: (255, 255, 255), True: (255, 70, 40), False: (130, 130, 130)}
CURRENT = (47, 245, 200)


class PreparedHeatmap:
    def __init__(self, source: Heatmap) -> None:
        self.source = source
        self._latest: tuple[float, QImage] | None = None

    def image(self, opacity: float) -> QImage:
        """Qt blends several times faster where the opacity is in the image, not in the painter."""
        if (latest := self._latest) is None or latest[0] != opacity:
            faded = np.asarray(cv2.convertScaleAbs(self.source.rgba, alpha=opacity), np.uint8)
            latest = self._latest = opacity, to_qimage(faded)
        return latest[1]


@dataclass(frozen=True)
class Overlay:
    heatmap: PreparedHeatmap | None = None
    opacity: float = DEFAULT_OPACITY
    numbered: tuple[Rect, ...] = ()
    selected: Rect | None = None
    findings: ShapeLayer = NO_SHAPES
    annotations: ShapeLayer = NO_SHAPES
    finer: PreparedHeatmap | None = None
    """Takes the heatmap's place where it lies."""
    tone: Tone = NEUTRAL


def finding_layer(
    reviewed: ReviewedFindings, places: Iterable[int], current: int | None = None
) -> ShapeLayer:
    def colour(place: int) -> Colour:
        state = reviewed.states.get(place)
        return CURRENT if place == current and state is None else FINDING_COLOURS[state]

    return ShapeLayer(
        [Shape(reviewed.outline(p), Kind.POLYGON, colour=colour(p)) for p in places], width=1.5
    )


def heatmap_for(
    style: HeatmapStyle, result: Result | None, tissue: TissueMask | None
) -> PreparedHeatmap | None:
    if style.layer is Layer.TISSUE and tissue is not None:
        heatmap = tissue_heatmap(tissue)
    elif style.layer is Layer.PSEUDO_BAGS and result is not None:
        heatmap = pseudo_bag_heatmap(result, style)
    elif style.layer in RANKABLE and result is not None:
        heatmap = result_heatmap(result, style)
    else:
        return None
    return PreparedHeatmap(heatmap)
