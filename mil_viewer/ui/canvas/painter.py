"""Paint tissue and heatmap for a camera. The view, the minimap and exports all come here."""

import math
from collections.abc import Iterator
from typing import Protocol

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QRegion

from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.overlay import Overlay, PreparedHeatmap
from mil_viewer.ui.canvas.pyramid import Pyramid, Tile
from mil_viewer.ui.canvas.tone import Tone

MAX_STRETCH = 12
"""Qt steps through an image in fixed point, which drifts visibly when it is stretched further."""
UNREADABLE = QBrush(QColor(200, 40, 40), Qt.BrushStyle.DiagCrossPattern)


class TileSource(Protocol):
    pyramid: Pyramid

    def image(self, tile: Tile) -> QImage | None: ...

    def has_failed(self, tile: Tile) -> bool: ...


def paint_slide(
    painter: QPainter,
    tiles: TileSource,
    overlay: Overlay,
    camera: Camera,
    ratio: float,
    is_draft: bool = False,
) -> None:
    """`ratio` is the number of device pixels along one of the camera's."""
    camera = camera.in_device_pixels(ratio)
    painter.save()
    painter.scale(1 / ratio, 1 / ratio)
    if not camera.is_upright:
        # The painter does the turning, so all below works as if the view were upright.
        painter.setTransform(camera.turning, combine=True)
        camera = camera.upright()
        painter.translate(-camera.width / 2, -camera.height / 2)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_draft)
    visible = camera.region.intersection(tiles.pyramid.slide.bounds)
    if not lies_within(camera, tiles.pyramid.slide.bounds):  # A turned clip slows all that follows.
        _clip(painter, camera, visible)
    tier = tiles.pyramid.tier_for(camera.downsample, is_draft)
    for tile, target in _placed(tiles.pyramid, tier, camera, visible):
        if (image := tiles.image(tile)) is not None:
            painter.drawImage(target, overlay.tone.applied_to(image))
        else:
            missing = tiles.pyramid.rect(tile).intersection(visible)
            _paint_stand_in(painter, tiles, overlay.tone, camera, tile, missing)
    if overlay.heatmap is not None:
        if overlay.finer is not None:
            _paint_heatmap(painter, overlay.finer, overlay.opacity, camera, is_draft)
            covered = _snapped(camera, overlay.finer.source.extent.intersection(visible))
            painter.setClipRegion(
                QRegion(_snapped(camera, visible)) - covered, Qt.ClipOperation.IntersectClip
            )
        _paint_heatmap(painter, overlay.heatmap, overlay.opacity, camera, is_draft)
    painter.restore()


def lies_within(camera: Camera, bounds: Rect) -> bool:
    return QRectF(*bounds).contains(QRectF(*camera.region))


def _placed(
    pyramid: Pyramid, tier: int, camera: Camera, visible: Rect
) -> Iterator[tuple[Tile, QRect]]:
    """Tiles in a column share their sides, and those in a row too, so each is worked out once."""
    sides: dict[int, tuple[int, int]] = {}
    ends: dict[int, tuple[int, int]] = {}
    for tile in pyramid.tiles(tier, visible):
        if tile.column not in sides or tile.row not in ends:
            box = _snapped(camera, pyramid.rect(tile))
            sides[tile.column], ends[tile.row] = (box.x(), box.width()), (box.y(), box.height())
        (x, width), (y, height) = sides[tile.column], ends[tile.row]
        yield tile, QRect(x, y, width, height)


def _paint_stand_in(
    painter: QPainter, tiles: TileSource, tone: Tone, camera: Camera, missing: Tile, region: Rect
) -> None:
    """Fill in from the nearest whole coarser tier, then from whatever finer tiles are at hand."""
    pyramid = tiles.pyramid
    found: list[tuple[Tile, QImage]] = []
    painter.save()
    _clip(painter, camera, region)
    for tier in (missing.tier - 1, *range(missing.tier + 1, pyramid.top + 1)):
        covering = pyramid.tiles(tier, region) if tier >= 0 else []
        ready = [(tile, image) for tile in covering if (image := tiles.image(tile)) is not None]
        found = ready + found
        if covering and len(ready) == len(covering):
            break
    else:
        painter.fillRect(_snapped(camera, region), QColor(*pyramid.slide.info.background))
    for tile, image in found:
        _paint_part(painter, tone.applied_to(image), pyramid.rect(tile), camera, region)
    if tiles.has_failed(missing):
        painter.fillRect(_snapped(camera, region), UNREADABLE)
    painter.restore()


def _paint_heatmap(
    painter: QPainter, heatmap: PreparedHeatmap, opacity: float, camera: Camera, is_draft: bool
) -> None:
    image = heatmap.image(opacity)
    pitch = heatmap.source.extent.width / image.width()
    # Cells smaller than a pixel are averaged, so that a lone hot patch does not flicker.
    smooth = (heatmap.source.smooth and not is_draft) or pitch < camera.downsample
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    _paint_part(painter, image, heatmap.source.extent, camera, camera.region, smooth)


def _paint_part(
    painter: QPainter, image: QImage, extent: Rect, camera: Camera, shown: Rect, smooth: bool = True
) -> None:
    """Paint only the part that shows: Qt clips what reaches beyond 32,768 pixels."""
    pitch = extent.width / image.width()
    part = shown.grown(pitch if smooth else 0).intersection(extent)
    columns, rows = Rect(part.x - extent.x, part.y - extent.y, *part[2:]).cells(pitch)
    source = QRect(columns.start, rows.start, len(columns), len(rows)) & image.rect()
    if source.isEmpty():
        return
    corner = extent.x + source.x() * pitch, extent.y + source.y() * pitch
    target = camera.to_view(Rect(*corner, source.width() * pitch, source.height() * pitch))
    repeat = math.ceil(pitch / camera.downsample / MAX_STRETCH)
    if repeat > 1:
        modes = Qt.TransformationMode
        mode = modes.SmoothTransformation if smooth else modes.FastTransformation
        image = image.copy(source).scaled(source.size() * repeat, mode=mode)
        source = image.rect()
    painter.drawImage(target, image, QRectF(source))


def _clip(painter: QPainter, camera: Camera, region: Rect) -> None:
    painter.setClipRect(_snapped(camera, region), Qt.ClipOperation.IntersectClip)


def _snapped(camera: Camera, rect: Rect) -> QRect:
    """Round each edge by itself, so that neighbours agree on the one they share."""
    view = camera.to_view(rect)
    edges = (view.left(), view.top(), view.right(), view.bottom())
    # The nudge keeps an edge at exactly half a pixel from rounding two ways.
    left, top, right, bottom = (math.floor(edge + 0.5001) for edge in edges)
    return QRect(left, top, right - left, bottom - top)
