"""Colour a layer: a small RGBA raster that covers the slide, and the legend that reads it."""

from dataclasses import dataclass

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Pixels
from mil_viewer.explain.colour_maps import CATEGORIES, DIVERGING, SEQUENTIAL, lookup_table, to_rgb
from mil_viewer.explain.finer import FinerMap
from mil_viewer.explain.layers import ColourScale, Layer, colour_scale, measure
from mil_viewer.explain.pseudo_bags import deal, descending
from mil_viewer.explain.result import Result
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.tissue import TissueMask

TISSUE_RGBA = (0, 200, 170, 170)
FAINT_ALPHA = 80
SMOOTH_RASTER_PX = 1536
_CLEAR = np.zeros((1, 4), np.uint8)


@dataclass(frozen=True)
class HeatmapStyle:
    layer: Layer = Layer.SHAPLEY
    class_index: int = 0
    threshold: float = 0.0
    """Patches nearer the clear end of the scale than this, from 0 to 1, are hidden."""
    sequential_map: str = next(iter(SEQUENTIAL))
    diverging_map: str = next(iter(DIVERGING))
    smooth: bool = False
    fade_unsupported: bool = True
    attention_by_rank: bool = False
    pseudo_bags: int = 3


@dataclass(frozen=True)
class Legend:
    title: str
    unit: str
    colours: Pixels
    """(K, 4) RGBA, from the low end to the high."""
    ticks: tuple[str, ...] = ()
    """Evenly spaced, with one at each end; or, as many as the colours, one under each."""
    note: str = ""
    threshold: str = ""


@dataclass(frozen=True)
class Heatmap:
    rgba: Pixels
    """Premultiplied, so that smoothing does not darken edges."""
    extent: Rect
    smooth: bool
    legend: Legend


def tissue_heatmap(tissue: TissueMask) -> Heatmap:
    colours = np.array([(0, 0, 0, 0), TISSUE_RGBA], np.uint8)
    legend = Legend("Tissue", "what the model is given to read", colours[1:])
    return Heatmap(_raster(colours, tissue.cells.view(np.uint8)), tissue.extent, False, legend)


def pseudo_bag_heatmap(result: Result, style: HeatmapStyle) -> Heatmap:
    """Show how PMIL would deal the slide, were it labelled as the chosen class."""
    bags = min(style.pseudo_bags, len(result.patches))
    palette = np.column_stack([to_rgb(CATEGORIES[:bags]), np.full(bags, 255, np.uint8)])
    colours = palette[deal(descending(result.shapley[:, style.class_index]), bags)]
    colours[result.patch_probabilities[:, style.class_index] <= 0.5, 3] = FAINT_ALPHA
    name = result.card.classes[style.class_index]
    ticks = tuple(str(number) for number in range(1, bags + 1))
    note = f"Strong where the patch looks like {name}"
    legend = Legend("Pseudo bags", "dealt by Shapley value", palette, ticks, note)
    return Heatmap(_patch_raster(colours, result), result.patch_map.extent, False, legend)


def result_heatmap(result: Result, style: HeatmapStyle) -> Heatmap:
    scale = colour_scale(result, style.layer, style.class_index, style.attention_by_rank)
    values = measure(result, style.layer, style.class_index)
    colours = _faded_colours(values, result.patch_probabilities[:, style.class_index], scale, style)
    rgba = _patch_raster(colours, result)
    rgba = _smoothed(rgba, result.patch_map.steps) if style.smooth else rgba
    return Heatmap(rgba, result.patch_map.extent, style.smooth, _legend(scale, style))


def finer_heatmap(finer: FinerMap, result: Result, style: HeatmapStyle) -> Heatmap:
    """It is coloured on the whole slide's scale, so one legend serves both."""
    scale = colour_scale(result, style.layer, style.class_index, style.attention_by_rank)
    values, probability = (
        finer.raster(each, style.class_index) for each in (style.layer, Layer.PROBABILITY)
    )
    known = ~np.isnan(values)
    colours = _faded_colours(values[known], probability[known], scale, style)
    indices = np.where(known, known.cumsum().reshape(known.shape) - 1, -1)
    rgba = _raster(np.vstack([colours, _CLEAR]), indices)
    rgba = _smoothed(rgba) if style.smooth else rgba
    return Heatmap(rgba, finer.extent, style.smooth, _legend(scale, style))


def _legend(scale: ColourScale, style: HeatmapStyle) -> Legend:
    low, is_faded = -1 if scale.is_signed else 0, scale.is_signed and style.fade_unsupported
    return Legend(
        scale.title,
        scale.unit,
        _colours(np.linspace(low, 1, 256), scale, style),
        tuple(scale.label_at(at) for at in np.linspace(low, 1, 5).tolist()),
        "Faded where the patch's own probability disagrees" if is_faded else "",
        scale.label_at(style.threshold).replace("+", "±"),
    )


def _faded_colours(
    values: Floats, probability: Floats, scale: ColourScale, style: HeatmapStyle
) -> Pixels:
    colours = _colours(scale.place(values), scale, style)
    if scale.is_signed and style.fade_unsupported:
        support = np.where(values > 0, probability, 1 - probability)
        colours[:, 3] = colours[:, 3] * np.interp(support, (0.25, 0.5), (0, 1))
    return colours


def _colours(positions: Floats, scale: ColourScale, style: HeatmapStyle) -> Pixels:
    table = lookup_table(style.diverging_map if scale.is_signed else style.sequential_map)
    along = (positions + 1) / 2 if scale.is_signed else positions
    strength = np.abs(positions)
    colours = np.empty((len(positions), 4), np.uint8)
    colours[:, :3] = table[(along * 256).astype(int).clip(0, 255)]
    # Weak values fade out, so that healthy tissue stays readable under the map.
    colours[:, 3] = 255 * np.minimum(strength / 0.6, 1) * (strength >= style.threshold)
    return colours


def _patch_raster(colours: Pixels, result: Result) -> Pixels:
    return _raster(np.vstack([colours, _CLEAR]), result.patch_map.indices)


def _raster(colours: Pixels, indices: np.ndarray) -> Pixels:
    premultiplied = cv2.cvtColor(colours[None], cv2.COLOR_RGBA2mRGBA)[0]
    packed = premultiplied.view(np.uint32)[:, 0][indices]
    return np.asarray(packed[..., None].view(np.uint8))


def _smoothed(rgba: Pixels, steps: int = 1) -> Pixels:
    """Round off the diamonds that the painter's bilinear scaling would make by itself."""
    factor = min(max(SMOOTH_RASTER_PX // max(rgba.shape), 1), 6)
    larger = cv2.resize(rgba, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.GaussianBlur(larger, (0, 0), 0.42 * factor * steps))
