"""A figure for print: tissue, attention and Shapley side by side, over the top patches."""

from dataclasses import replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from mil_viewer.explain.heatmap import HeatmapStyle
from mil_viewer.explain.layers import Layer, format_value, shapley_name
from mil_viewer.explain.ranking import describe_ranking, top_patches
from mil_viewer.explain.result import Result
from mil_viewer.ui.canvas.images import patch_picture
from mil_viewer.ui.canvas.overlay import heatmap_for
from mil_viewer.ui.export.caption import PADDING, Caption
from mil_viewer.ui.export.snapshot import Snapshot
from mil_viewer.ui.theme import text_font

PANEL, GAP, TITLE, TOP = 500, 10, 26, 10
RATIO = 3
"""Makes it 39 cm wide at 300 dpi, or 650 dpi across a journal's two columns."""


def render_figure(snapshot: Snapshot, result: Result, style: HeatmapStyle) -> QImage:
    camera = snapshot.camera.in_device_pixels(PANEL / snapshot.camera.width)
    top = top_patches(result, Layer.SHAPLEY, style.class_index, TOP).tolist()
    width = 3 * PANEL + 2 * GAP + 2 * PADDING
    side = (width - 2 * PADDING - (TOP - 1) * GAP) / TOP
    strip_top = PADDING + TITLE + camera.height + GAP
    bottom = strip_top + (side + TITLE if top else 0)
    ranking = describe_ranking(result, Layer.SHAPLEY, style.class_index) if top else ""
    caption = Caption(snapshot.title, result, ranking, width)
    image = QImage(
        width * RATIO, round((bottom + caption.height) * RATIO), QImage.Format.Format_RGB32
    )
    image.fill(QColor("white"))
    with QPainter(image) as painter:
        painter.scale(RATIO, RATIO)
        caption.paint(painter, bottom)
        middle = Layer.PROBABILITY if result.attention is None else Layer.ATTENTION
        titles = "Tissue", middle.capitalize(), f"{shapley_name(result)}s"
        for index, layer in enumerate((Layer.NONE, middle, Layer.SHAPLEY)):
            left = PADDING + index * (PANEL + GAP)
            title = f"{'abc'[index]}   {titles[index]}"
            _write(painter, QRectF(left, PADDING, PANEL, TITLE), title, 17)
            overlay = replace(
                snapshot.overlay,
                heatmap=heatmap_for(replace(style, layer=layer), result, None),
                finer=None,
                selected=None,
                numbered=tuple(map(result.patches.rect, top)) if layer is Layer.SHAPLEY else (),
            )
            painter.save()
            painter.translate(left, PADDING + TITLE)
            replace(snapshot, overlay=overlay).paint(painter, camera, RATIO)
            painter.restore()
        for place, patch in enumerate(top):
            box = QRectF(PADDING + place * (side + GAP), strip_top, side, side)
            painter.drawImage(
                box, patch_picture(snapshot.slide, result.patches.rect(patch), round(side * RATIO))
            )
            value = format_value(Layer.SHAPLEY, result.shapley[patch, style.class_index])
            _write(
                painter, QRectF(box.left(), box.bottom(), side, TITLE), f"{place + 1}   {value}", 14
            )
    return image


def _write(painter: QPainter, box: QRectF, text: str, size: int) -> None:
    painter.setPen(QColor("black"))
    painter.setFont(text_font(size, bold=True))
    painter.drawText(box, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, text)
