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
) -> None:
    paint_slide(painter, tiles, overlay, camera, ratio)
    for layer in overlay.layers[:1]:
        layer.paint(painter, camera)
    paint_marks(painter, overlay, camera)
    for layer in overlay.layers[1:]:  # The reader's own marks go over all of the model's.
        layer.paint(painter, camera)
    paint_scale_bar(painter, camera, tiles.pyramid.slide.mpp)
    if overlay.heatmap is not None:
        paint_legend(painter, camera, overlay.heatmap.source.legend, legend_at_left)
