"""Write a snapshot with no window, as the command line does."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QApplication

from mil_viewer.errors import MilViewerError
from mil_viewer.explain.heatmap import HeatmapStyle
from mil_viewer.explain.layers import MEASURES
from mil_viewer.explain.ranking import describe_ranking, top_patches
from mil_viewer.explain.result import Result
from mil_viewer.review.shapes import Shape
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.overlay import NUMBERED, Overlay, heatmap_for
from mil_viewer.ui.canvas.shape_layer import ShapeLayer
from mil_viewer.ui.export.picture_file import save_picture
from mil_viewer.ui.export.snapshot import Snapshot

LAYOUT_WIDTH = 1000
MAX_ASPECT = 3


@cache
def start_qt() -> QCoreApplication:
    return QApplication.instance() or QApplication(["", "-platform", "offscreen"])


def check_region(region: Rect, slide: Slide) -> None:
    if region.intersection(slide.bounds).is_empty:
        raise MilViewerError(f"The region lies outside the scanned part of {slide.path.name}.")


def write_snapshot(
    out: Path,
    slide: Slide,
    style: HeatmapStyle,
    result: Result | None,
    tissue: TissueMask | None,
    region: Rect,
    width_px: int,
    title: str,
    shapes: Sequence[Shape],
) -> None:
    start_qt()
    aspect = min(max(region.height / region.width, 1 / MAX_ASPECT), MAX_ASPECT)
    camera = Camera(width=LAYOUT_WIDTH, height=LAYOUT_WIDTH * aspect).showing(region)
    numbered: tuple[Rect, ...] = ()
    ranking = ""
    if result is not None and style.layer in MEASURES:
        top = top_patches(result, style.layer, style.class_index, NUMBERED)
        numbered = tuple(result.patches.rect(index) for index in top)
        ranking = describe_ranking(result, style.layer, style.class_index)
    overlay = Overlay(
        heatmap_for(style, result, tissue),
        numbered=numbered,
        annotations=ShapeLayer(shapes, slide.mpp),
    )
    save_picture(Snapshot(slide, camera, overlay, result, title, ranking).render(width_px), out)
