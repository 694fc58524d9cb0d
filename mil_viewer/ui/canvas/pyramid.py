"""The tiles that the canvas paints: the slide's own levels, with halvings to fill the gaps."""

import math
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtGui import QImage

from mil_viewer.slide.geometry import Rect, best_level
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.canvas.images import to_qimage

TILE_PX = 256
OVERVIEW_PX = 1024
DRAFT_STRETCH = 1.35
"""In motion a tier may be enlarged by this much, to leave a quarter as many pixels to read."""


class Tile(NamedTuple):
    tier: int
    column: int
    row: int


class Tier(NamedTuple):
    level: int
    shrink: int
    downsample: float


class Pyramid:
    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        self.tiers = _tiers(slide)
        self.top = len(self.tiers) - 1

    def tier_for(self, downsample: float, is_draft: bool = False) -> int:
        coarsest = downsample * (DRAFT_STRETCH if is_draft else 1)
        return best_level([tier.downsample for tier in self.tiers], coarsest)

    def tiles(self, tier: int, region: Rect) -> list[Tile]:
        pitch = TILE_PX * self.tiers[tier].downsample
        columns, rows = region.intersection(self.slide.bounds).cells(pitch)
        return [Tile(tier, column, row) for row in rows for column in columns]

    def rect(self, tile: Tile) -> Rect:
        columns, rows = self._pixel_ranges(tile)
        in_tier = (columns.start, rows.start, len(columns), len(rows))
        return Rect(*(value * self.tiers[tile.tier].downsample for value in in_tier))

    def read(self, tile: Tile, checkpoint: Callable[[], None] = lambda: None) -> QImage:
        level, shrink, _ = self.tiers[tile.tier]
        pixels = self.slide.read_shrunk(level, shrink, *self._pixel_ranges(tile), checkpoint)
        return to_qimage(self.slide.display_colour(pixels))

    def _pixel_ranges(self, tile: Tile) -> tuple[range, range]:
        downsample, bounds = self.tiers[tile.tier].downsample, self.slide.bounds

        def span(index: int, end_level0: float) -> range:
            start = index * TILE_PX
            return range(start, min(start + TILE_PX, math.ceil(end_level0 / downsample)))

        return span(tile.column, bounds.right), span(tile.row, bounds.bottom)


def _tiers(slide: Slide) -> list[Tier]:
    tiers: list[Tier] = []
    longest = max(slide.bounds.width, slide.bounds.height)
    next_downsamples = [level.downsample for level in slide.levels[1:]] + [math.inf]
    for index, (level, following) in enumerate(zip(slide.levels, next_downsamples, strict=True)):
        shrink = 1
        while shrink == 1 or level.downsample * shrink * 1.1 < following:
            tiers.append(Tier(index, shrink, level.downsample * shrink))
            if longest / tiers[-1].downsample <= OVERVIEW_PX:
                return tiers
            shrink *= 2
    return tiers
