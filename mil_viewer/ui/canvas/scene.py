"""Paint a whole picture, in the one order that the window and every export use."""

from PySide6.QtGui import QPainter

from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.legends import paint_legend, paint_scale_bar
from mil_viewer.ui.canvas.marks import paint_marks
from mil_viewer.ui.canvas.overlay import Overlay
from mil_viewer.ui.canvas.painter import TileSource, paint_slide


def paint_scene(
    painter: QPainter,
    tiles: TileSource,
    overlay: Overlay,
    camera: Camera,
    ratio: float,
    legend_at_left: bool = False,
    is_draft: bool = False,
) -> None:
    """A draft is for a view in motion, where the eye cannot tell that nothing is smoothed."""
    paint_slide(painter, tiles, overlay, camera, ratio, is_draft)
    overlay.findings.paint(painter, camera, is_draft)
    paint_marks(painter, overlay, camera)
    overlay.annotations.paint(painter, camera, is_draft)  # Over all of the model's marks.
    paint_scale_bar(painter, camera, tiles.pyramid.slide.mpp)
    if overlay.heatmap is not None:
        paint_legend(painter, camera, overlay.heatmap.source.legend, legend_at_left)
