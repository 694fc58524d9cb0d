"""What each layer measures, and how its values are placed on a colour scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from mil_viewer.arrays import Floats
from mil_viewer.catalog.card import RISK
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.result import Result

SHAPLEY_RANGE = 100.0
"""The scale is linear up to 1/100 of the slide's largest value, and logarithmic beyond."""
LEAST_ATTENTION = 0.1
NO_ATTENTION = "This model does not weigh patches by attention, so it has no such map."


class Layer(StrEnum):
    SHAPLEY = "shapley"
    ATTENTION = "attention"
    PROBABILITY = "probability"
    SIMILARITY = "similarity"
    REGIONAL = "regional"
    TISSUE = "tissue"
    PSEUDO_BAGS = "pseudo-bags"
    NONE = "none"


MEASURES = (Layer.SHAPLEY, Layer.ATTENTION, Layer.PROBABILITY)
RANKABLE = (*MEASURES, Layer.SIMILARITY, Layer.REGIONAL)


@dataclass(frozen=True)
class ColourScale:
    title: str
    unit: str
    place: Callable[[Floats], Floats]
    """Each value's place on the scale: -1 to 1 if it is signed, otherwise 0 to 1."""
    label_at: Callable[[float], str]
    """The real value at a place on the scale."""
    is_signed: bool = False


def measures_of(result: Result) -> tuple[Layer, ...]:
    return tuple(layer for layer in MEASURES if has_layer(result, layer))


def has_layer(result: Result, layer: Layer) -> bool:
    optional = {
        Layer.ATTENTION: result.attention_logits,
        Layer.SIMILARITY: result.similarity,
        Layer.REGIONAL: result.regional,
    }
    return optional.get(layer, result.scores) is not None


def measure(result: Result, layer: Layer, class_index: int) -> Floats:
    """Return each patch's value. Attention is given as a multiple of an even share."""
    if layer is Layer.SIMILARITY:
        return np.zeros(len(result.patches)) if result.similarity is None else result.similarity
    if layer is Layer.REGIONAL and result.regional is not None:
        return result.regional[:, class_index]
    if layer is Layer.ATTENTION:
        if result.class_attention is None:
            raise MilViewerError(NO_ATTENTION)
        return result.class_attention[:, class_index] * len(result.patches)
    return (result.shapley if layer is Layer.SHAPLEY else result.patch_probabilities)[
        :, class_index
    ]


def shapley_name(result: Result) -> str:
    return "Shapley value" if result.shapley_error is None else "Estimated Shapley value"


def layer_title(result: Result, layer: Layer, class_index: int) -> str:
    name = result.card.classes[class_index]
    if result.card.task == RISK and layer in (Layer.PROBABILITY, Layer.REGIONAL):
        name = "an earlier event"
    titles = {
        Layer.SHAPLEY: f"{shapley_name(result)} for {name}",
        Layer.ATTENTION: f"Attention for {name}" if result.attends_per_class else "Attention",
        Layer.REGIONAL: f"Regional probability of {name}",
        Layer.SIMILARITY: "Similarity to the chosen patch",
    }
    return titles.get(layer, f"Probability of {name}")


def format_value(layer: Layer, value: float) -> str:
    if layer in (Layer.PROBABILITY, Layer.REGIONAL):
        return format_probability(value)
    if layer is Layer.SIMILARITY:
        return f"{value:.2f}"
    if layer is Layer.ATTENTION:
        return "<0.001×" if value < 0.001 else f"{_two_digits(value)}×"
    return f"{'−' if value < 0 else '+'}{_two_digits(abs(value))}" if value else "0"


def format_probability(value: float) -> str:
    """No model is certain, so rounding never shows it so."""
    return ">99%" if value > 0.99 else "<1%" if value < 0.01 else f"{value:.0%}"


def colour_scale(result: Result, layer: Layer, class_index: int, by_rank: bool) -> ColourScale:
    title, values = layer_title(result, layer, class_index), measure(result, layer, class_index)
    if layer in (Layer.PROBABILITY, Layer.REGIONAL):
        unit = "each patch alone" if layer is Layer.PROBABILITY else "5 × 5"
        return ColourScale(title, unit, lambda v: v, "{:.0%}".format)
    if layer is Layer.SIMILARITY:
        return ColourScale(title, "cosine", lambda v: v.clip(0, 1), "{:.2f}".format)
    if layer is Layer.SHAPLEY:
        unit = (
            "logits"
            if result.card.task == "softmax" and len(result.card.classes) > 2
            else "log-odds"
        )
        unit = "log hazard" if result.card.task == RISK else unit
        if result.shapley_error is not None and result.is_complete:
            error = result.shapley_error[np.abs(values).argmax(), class_index]
            unit += f"; the largest ±{_two_digits(error)}" if error > 0 else ""
        knee, reach = (np.abs(values).max() or 1) / SHAPLEY_RANGE, math.asinh(SHAPLEY_RANGE)
        return ColourScale(
            title,
            unit,
            lambda v: np.arcsinh(v / knee) / reach,
            lambda at: format_value(layer, knee * math.sinh(at * reach)),
            is_signed=True,
        )
    if by_rank:
        ordered, last = np.sort(values), max(len(values) - 1, 1)
        return ColourScale(
            title,
            "percentile in this slide",
            lambda v: np.searchsorted(ordered, v) / last,
            lambda at: f"{100 * at:.0f}",
        )
    span = max(values.max(), 1 / LEAST_ATTENTION) / LEAST_ATTENTION
    return ColourScale(
        title,
        "times the average patch's",
        lambda v: np.log(np.maximum(v / LEAST_ATTENTION, 1)) / math.log(span),
        lambda at: format_value(layer, LEAST_ATTENTION * span**at),
    )


def _two_digits(value: float) -> str:
    if value < 1e-4:
        return f"{value:.0e}".replace("e-0", "e-")
    return f"{value:,.{max(1 - math.floor(math.log10(value)), 0)}f}"
