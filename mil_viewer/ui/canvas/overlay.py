"""Plain state for the painter: all that lies over the tissue."""

from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtGui import QImage

from mil_viewer.explain.heatmap import (
    Heatmap,
    HeatmapStyle,
    pseudo_bag_heatmap,
    result_heatmap,
    tissue_heatmap,
)
from mil_viewer.explain.layers import MEASURES, Layer
from mil_viewer.explain.result import Result
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.tissue import TissueMask
from mil_viewer.ui.canvas.images import to_qimage

DEFAULT_OPACITY = 0.55
NUMBERED = 5


class PreparedHeatmap(NamedTuple):
    source: Heatmap
    image: QImage


@dataclass(frozen=True)
class Overlay:
    heatmap: PreparedHeatmap | None = None
    opacity: float = DEFAULT_OPACITY
    numbered: tuple[Rect, ...] = ()
    selected: Rect | None = None


def heatmap_for(
    style: HeatmapStyle, result: Result | None, tissue: TissueMask | None
) -> PreparedHeatmap | None:
    if style.layer is Layer.TISSUE and tissue is not None:
        heatmap = tissue_heatmap(tissue)
    elif style.layer is Layer.PSEUDO_BAGS and result is not None:
        heatmap = pseudo_bag_heatmap(result, style)
    elif style.layer in MEASURES and result is not None:
        heatmap = result_heatmap(result, style)
    else:
        return None
    return PreparedHeatmap(heatmap, to_qimage(heatmap.rgba))
